"""Makes discontinuities explicit, so that the integrator never steps across one."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lunco.modelica.expression import (
    BOOLEAN,
    FALSE,
    INEQUALITIES,
    REAL,
    TRUE,
    Expr,
    Num,
    Op,
    Ref,
    names_in,
    op,
    rewrite,
)
from lunco.modelica.model import Model, Variable, previous


@dataclass(frozen=True)
class Sample:
    """The variables of one `sample(start, interval)`. The runtime sets `active` and `count`."""

    active: str
    count: str
    start: str
    interval: str


def mark_events(model: Model) -> tuple[Model, int, list[Sample]]:
    """Wrap each relation and rounding of something continuous in `hold(k, ...)`, which changes only at events.

    Gives the model, the number of holds, and its samples.
    """
    steady = {name for v in model.variables if not v.continuous for name in (v.name, previous(v.name))}
    held: dict[Expr, Expr] = {}
    samples: dict[Expr, Sample] = {}
    added: list[Variable] = []

    def mark(expr: Expr, events: bool = True) -> Expr:
        if not isinstance(expr, Op):
            return expr
        if expr.name == "noEvent":
            return mark(expr.args[0], False)
        if expr.name in ("div", "mod", "rem", "integer"):
            return mark(_by_rounding(expr), events)
        if expr.name == "sample":
            if expr not in samples:
                samples[expr] = sample = Sample(*(f"sample#{len(samples)}.{part}" for part in Sample.__match_args__))
                for name, value in zip((sample.start, sample.interval), expr.args, strict=True):
                    added.append(Variable(name, REAL, "parameter", model.place, value, fixed=True, structural=True))
            return Ref(samples[expr].active, BOOLEAN)
        expr = Op(expr.name, tuple(mark(arg, events) for arg in expr.args), expr.type)
        if events and expr.name in (*INEQUALITIES, "floor", "ceil", "trunc") and not names_in(expr) <= steady:
            return held.setdefault(expr, Op("hold", (Num(len(held)), expr), expr.type))
        return expr

    # An assert is only looked at after a step, so its relations need no events.
    running = replace(model, initial_equations=(), assertions=()).rewritten(mark)
    assertions = tuple(each.rewritten(lambda expr: mark(expr, False)) for each in model.assertions)
    running = replace(
        running, variables=(*model.variables, *added), initial_equations=model.initial_equations, assertions=assertions
    )
    return running, len(held), list(samples.values())


def _by_rounding(call: Op) -> Expr:
    if call.name == "integer":
        return Op("floor", call.args, call.type)
    x, y = call.args
    quotient = Op("floor" if call.name == "mod" else "trunc", (op("/", x, y),), call.type)
    return quotient if call.name == "div" else op("-", x, op("*", quotient, y))


def at_start(model: Model) -> Model:
    """At time 0 `initial()` is true, and no other `when` acts."""

    def change(node: Expr) -> Expr:
        return {"initial": TRUE, "edge": FALSE}.get(node.name, node) if isinstance(node, Op) else node

    return model.rewritten(lambda expr: rewrite(expr, change))


def after_start(model: Model) -> Model:
    return model.rewritten(lambda expr: rewrite(expr, lambda node: FALSE if node == op("initial") else node))
