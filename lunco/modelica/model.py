"""A flat model of scalar variables and equations: what the front end gives and the later passes read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from lunco.errors import Diagnostic, ModelError, Place
from lunco.modelica.expression import REAL, Expr, Ref, names_in
from lunco.modelica.request import UnsupportedError

#: A hidden variable is one that the translation adds.
Kind = Literal["constant", "parameter", "input", "output", "local", "hidden"]
#: The kinds that do not vary during a run.
FIXED = ("constant", "parameter")


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    kind: Kind
    place: Place
    #: The value of a constant or parameter, or the default of an input.
    binding: Expr | None = None
    start: Expr | None = None
    fixed: bool = False
    #: Whether it is declared `discrete`, or a `when` gives it.
    discrete: bool = False
    #: A parameter that is final or has shaped the equations, so that another value needs another translation.
    structural: bool = False
    unit: str = ""
    description: str = ""
    minimum: Expr | None = None
    maximum: Expr | None = None
    nominal: Expr | None = None

    @property
    def continuous(self) -> bool:
        return self.type == REAL and not self.discrete and self.kind not in FIXED


@dataclass(frozen=True)
class Equation:
    left: Expr
    right: Expr
    place: Place
    #: The one variable that it may give, if it comes from a `when` or an algorithm.
    gives: str = ""

    @property
    def names(self) -> set[str]:
        return names_in(self.left, self.right)


@dataclass(frozen=True)
class Assertion:
    """An `assert`, or a `terminate`, which is one whose failure ends the run well."""

    condition: Expr
    message: tuple[str | Expr, ...]
    level: Literal["error", "warning", "terminate"]
    #: Whether it stands in a `when`, and so is looked at in each pass of an event.
    at_event: bool = False

    def rewritten(self, change: Callable[[Expr], Expr]) -> Assertion:
        message = tuple(part if isinstance(part, str) else change(part) for part in self.message)
        return replace(self, condition=change(self.condition), message=message)


@dataclass(frozen=True)
class Reinit:
    condition: Expr
    state: str
    value: Expr
    place: Place


@dataclass(frozen=True)
class Assign:
    name: str
    value: Expr


@dataclass(frozen=True)
class If:
    condition: Expr
    body: tuple[Statement, ...]
    otherwise: tuple[Statement, ...]


@dataclass(frozen=True)
class While:
    condition: Expr
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Jump:
    #: `break` or `return`.
    kind: str


Statement = Assign | If | While | Jump | Assertion


@dataclass(frozen=True)
class Function:
    inputs: tuple[str, ...]
    outputs: tuple[Expr, ...]
    body: tuple[Statement, ...]


def statements_in(body: Sequence[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, If | While):
            yield from statements_in(statement.body + (statement.otherwise if isinstance(statement, If) else ()))


def expressions_in(body: Sequence[Statement]) -> Iterator[Expr]:
    for statement in statements_in(body):
        if not isinstance(statement, Jump):
            yield statement.value if isinstance(statement, Assign) else statement.condition
        if isinstance(statement, Assertion):
            yield from (part for part in statement.message if not isinstance(part, str))


@dataclass(frozen=True)
class Model:
    name: str
    place: Place
    variables: tuple[Variable, ...]
    equations: tuple[Equation, ...]
    initial_equations: tuple[Equation, ...]
    assertions: tuple[Assertion, ...]
    reinits: tuple[Reinit, ...]
    functions: Mapping[str, Function]
    #: The inputs of components whose defaults have given way, and where each is set.
    yielded: Mapping[str, Place] = field(default_factory=dict)

    def rewritten(self, change: Callable[[Expr], Expr]) -> Model:
        """With `change` applied to each whole expression of its equations and actions."""

        def each(equations: Sequence[Equation]) -> tuple[Equation, ...]:
            return tuple(replace(e, left=change(e.left), right=change(e.right)) for e in equations)

        return replace(
            self,
            equations=each(self.equations),
            initial_equations=each(self.initial_equations),
            assertions=tuple(assertion.rewritten(change) for assertion in self.assertions),
            reinits=tuple(replace(r, condition=change(r.condition), value=change(r.value)) for r in self.reinits),
        )


def derivative(name: str) -> str:
    return f"der({name})"


def previous(name: str) -> str:
    return f"pre({name})"


def is_variable(reference: Ref) -> bool:
    """Not time, a derivative or a previous value."""
    return reference.name != "time" and not reference.name.startswith(("der(", "pre("))


def cannot_run(place: Place, message: str, remedy: str) -> ModelError:
    return ModelError(Diagnostic("error", place, message, remedy))


def unsupported(place: Place, what: str) -> ModelError:
    return UnsupportedError(Diagnostic("error", place, f"not supported: {what}", "Rewrite that part."))
