"""Makes discontinuities explicit, so that the integrator never steps across one."""

from __future__ import annotations

from dataclasses import replace

from lunco.modelica.expression import ZERO, Expr, Num, Op, op
from lunco.modelica.model import Model

RELATIONS = ("<", "<=", ">", ">=")


def mark_events(model: Model) -> tuple[Model, int]:
    """Wrap each relation and rounding in `hold(k, ...)`, which changes only at events. Also their count."""
    held: dict[Expr, Expr] = {}

    def mark(expr: Expr, events: bool) -> Expr:
        if not isinstance(expr, Op):
            return expr
        if expr.name == "noEvent":
            return mark(expr.args[0], False)
        if expr.name in ("div", "mod", "rem", "integer"):
            return mark(_by_rounding(expr), events)
        expr = Op(expr.name, tuple(mark(arg, events) for arg in expr.args))
        if events and expr.name in (*RELATIONS, "floor", "ceil", "trunc"):
            return held.setdefault(expr, Op("hold", (Num(len(held)), expr)))
        return expr

    def marked(equations: tuple, events: bool) -> tuple:  # type: ignore[type-arg]
        return tuple(replace(e, left=mark(e.left, events), right=mark(e.right, events)) for e in equations)

    variables = tuple(
        replace(v, binding=v.binding and mark(v.binding, False), start=mark(v.start or ZERO, False))
        for v in model.variables
    )
    model = replace(
        model,
        variables=variables,
        equations=marked(model.equations, True),
        initial_equations=marked(model.initial_equations, False),
        assertions=tuple(replace(a, condition=mark(a.condition, False)) for a in model.assertions),
    )
    return model, len(held)


def _by_rounding(call: Op) -> Expr:
    if call.name == "integer":
        return Op("floor", call.args)
    x, y = call.args
    quotient = Op("floor" if call.name == "mod" else "trunc", (op("/", x, y),))
    return quotient if call.name == "div" else op("-", x, op("*", quotient, y))
