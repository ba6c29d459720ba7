"""Turns a model into two runnable systems, one for time 0 and one for afterwards."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lunco.modelica.events import mark_events
from lunco.modelica.expression import Expr, Num, Ref, names_in
from lunco.modelica.model import Equation, Model, Variable, derivative, unsupported
from lunco.modelica.sort import Assignment, sort

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "not": operator.not_,
    "abs": abs,
    "min": min,
    "max": max,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "sign": lambda a: (a > 0) - (a < 0),
}


@dataclass(frozen=True)
class System:
    """A sorted model. A name's index in `names` is its place in the value array and its value reference."""

    model: Model
    names: tuple[str, ...]
    states: tuple[str, ...]
    #: The starting values of what a host may set: free parameters and inputs.
    settable: Mapping[str, float]
    initial: tuple[Assignment, ...]
    continuous: tuple[Assignment, ...]
    holds: int

    def constant(self, expr: Expr | None) -> float | None:
        """The value of an attribute such as `min`, if no parameter can change it."""
        fixed = {v.name: v for v in self.model.variables if v.kind == "constant" or v.structural}
        return _evaluate(expr, fixed) if expr else None


def build_system(model: Model) -> System:
    model, holds = mark_events(model)
    variables = {variable.name: variable for variable in model.variables}
    used = {name for equation in model.equations for name in equation.names}
    varying = [v for v in model.variables if v.kind in ("local", "output")]
    states = [v.name for v in varying if derivative(v.name) in used]
    rates = [derivative(name) for name in states]
    names = ("time", *variables, *rates)
    for equation in (*model.equations, *model.initial_equations):
        if strays := equation.names.difference(names):
            raise unsupported(equation.place, f"{min(strays)}, the derivative of what is not a state")
    discrete = {v.name for v in model.variables if v.type != "Real"}
    algebraic = [v.name for v in varying if derivative(v.name) not in used]
    continuous = sort(model.equations, [*rates, *algebraic], discrete, model.place)

    settable = _settable(variables)
    computed = [v for v in model.variables if v.kind in ("constant", "parameter") and v.name not in settable]
    given = [_starts(v) for v in (*computed, *varying) if v.fixed or (v in computed and v.binding)]
    initial = sort(
        [*model.equations, *model.initial_equations, *given],
        [*(v.name for v in (*computed, *varying)), *rates],
        discrete,
        model.place,
        fallbacks=[_starts(variables[name]) for name in states if not variables[name].fixed],
    )
    return System(model, names, tuple(states), settable, tuple(initial), tuple(continuous), holds)


def _value(variable: Variable) -> Expr:
    bound = variable.binding is not None and variable.kind not in ("local", "output")
    return variable.binding if variable.binding and bound else variable.start


def _starts(variable: Variable) -> Equation:
    return Equation(Ref(variable.name), _value(variable), variable.place)


def _settable(variables: Mapping[str, Variable]) -> dict[str, float]:
    """Inputs, and the parameters that no other parameter gives and no input's default has used up."""
    values = {name: v for name, v in variables.items() if v.kind in ("constant", "parameter")}
    constants = {name: v for name, v in values.items() if v.kind == "constant"}
    found: dict[str, float] = {}
    used: set[str] = set()
    for variable in variables.values():
        if variable.kind == "input":
            default = _evaluate(_value(variable), values)
            if default is None:
                raise unsupported(variable.place, f"an input default that is not constant ({variable.name})")
            found[variable.name] = default
            pending = names_in(_value(variable))
            while pending:
                used |= pending
                pending = names_in(*(_value(values[name]) for name in pending)) - used
    for name, variable in values.items():
        if variable.kind == "parameter" and variable.fixed and not variable.structural and name not in used:
            value = _evaluate(_value(variable), constants)
            if value is not None:
                found[name] = value
    return found


def _evaluate(expr: Expr, known: Mapping[str, Variable]) -> float | None:
    """The value of an expression of numbers and `known` variables, or None."""

    def value(node: Expr) -> float:
        if isinstance(node, Num):
            return node.value
        if isinstance(node, Ref):
            return value(_value(known[node.name]))
        if node.name == "if":
            return value(node.args[1] if value(node.args[0]) else node.args[2])
        return float((_OPERATORS.get(node.name) or getattr(math, node.name))(*map(value, node.args)))

    try:
        return value(expr)
    except (KeyError, AttributeError, ArithmeticError, ValueError, RecursionError):
        return None


def dependencies(assignments: Iterable[Assignment], sources: Sequence[str]) -> dict[str, frozenset[str]]:
    """For each assigned name, the `sources` that reach it."""
    found = {name: frozenset([name]) for name in sources}
    for assignment in assignments:
        found[assignment.name] = frozenset().union(*(found.get(n, ()) for n in names_in(assignment.value)))
    return found
