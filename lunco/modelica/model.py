"""A flat model of scalar variables and equations: what the front end gives and the later passes read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lunco.errors import Diagnostic, ModelError, Place
from lunco.modelica.expression import ZERO, Expr, names_in

Kind = Literal["constant", "parameter", "input", "output", "local"]


@dataclass(frozen=True)
class Variable:
    name: str
    type: Literal["Real", "Integer", "Boolean"]
    kind: Kind
    place: Place
    #: The value of a constant or parameter, or the default of an input.
    binding: Expr | None = None
    start: Expr = ZERO
    fixed: bool = False
    #: A parameter that shaped the equations, so that another value needs another translation.
    structural: bool = False
    unit: str = ""
    description: str = ""
    minimum: Expr | None = None
    maximum: Expr | None = None
    nominal: Expr | None = None


@dataclass(frozen=True)
class Equation:
    left: Expr
    right: Expr
    place: Place

    @property
    def names(self) -> set[str]:
        return names_in(self.left, self.right)


@dataclass(frozen=True)
class Assertion:
    condition: Expr
    message: str
    place: Place


@dataclass(frozen=True)
class Model:
    name: str
    place: Place
    variables: tuple[Variable, ...]
    equations: tuple[Equation, ...]
    initial_equations: tuple[Equation, ...]
    assertions: tuple[Assertion, ...]


def derivative(name: str) -> str:
    return f"der({name})"


def cannot_run(place: Place, message: str, remedy: str) -> ModelError:
    return ModelError(Diagnostic("error", place, message, remedy))


def unsupported(place: Place, what: str) -> ModelError:
    remedy = "Rewrite that part, or export an FMU from another tool and name the .fmu."
    return cannot_run(place, f"not supported: {what}", remedy)
