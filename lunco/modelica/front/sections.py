"""What a model's sections add up to, and what equations and algorithms have in common."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lunco.modelica.expression import FALSE, TRUE, Expr, Op, Ref, has, op
from lunco.modelica.front.connections import Connections
from lunco.modelica.front.elaborate import Elaborator
from lunco.modelica.front.statements import read_assertion
from lunco.modelica.front.syntax import Call
from lunco.modelica.front.values import Problem, Value, boolean, flat, pairs, total
from lunco.modelica.model import Assertion, Equation, Reinit, previous


@dataclass
class Sections:
    equations: list[Equation] = field(default_factory=list)
    initial_equations: list[Equation] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    reinits: list[Reinit] = field(default_factory=list)
    #: The variables that a `when` assigns.
    discrete: set[str] = field(default_factory=set)
    connections: Connections = field(default_factory=Connections)

    def add_call(
        self, call: Call, where: Elaborator, guard: Expr, read: Callable[[Expr], Expr] = lambda expr: expr
    ) -> None:
        """An `assert`, `terminate` or `reinit` that acts while `guard` holds. `read` rewrites what it reads."""
        at_event = has(guard, "edge", "initial")
        if assertion := read_assertion(call, where):
            message = tuple(part if isinstance(part, str) else read(part) for part in assertion.message)
            condition = op("if", guard, read(assertion.condition), TRUE)
            self.assertions.append(replace(assertion, condition=condition, message=message, at_event=at_event))
        elif str(call.name) == "reinit" and len(call.arguments) == 2:
            if not at_event:
                raise Problem("reinit belongs in a `when`")
            for state, value in pairs(*map(where.value, call.arguments)):
                if not isinstance(state, Ref):
                    raise Problem("reinit needs a state")
                self.reinits.append(Reinit(guard, state.name, read(value), where.place))
        else:
            where.call(call)  # refuses what is external, such as printing
            raise Problem(f"the result of {call.name} is not used")


def fires(condition: Value, where: Elaborator) -> Expr:
    """True in the one pass of an event in which a `when` condition, or any of a vector, has become true."""
    edges = []
    for each in map(boolean, flat(condition)):
        if each == op("initial"):
            edges.append(each)
        else:
            kept = where.space.define("when", each, where.place)
            starts = any(part == op("initial") for part in _alternatives(each))
            edge = op("edge", kept, Ref(previous(kept.name), kept.type))
            edges.append(op("or", op("initial"), edge) if starts else edge)
    return total("or", edges, FALSE)


def _alternatives(condition: Expr) -> list[Expr]:
    if isinstance(condition, Op) and condition.name == "or":
        return [part for arg in condition.args for part in _alternatives(arg)]
    return [condition]
