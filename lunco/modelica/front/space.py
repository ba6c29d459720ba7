"""Variables, and the spaces that hold them: the model, a function's frame, or the constants of packages."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.errors import Place, refusal
from lunco.modelica.evaluate import Undefined, evaluate
from lunco.modelica.expression import BOOLEAN, INTEGER, Expr, Num, Ref
from lunco.modelica.front.syntax import Class, Component, Term
from lunco.modelica.front.values import (
    NotConstant,
    Problem,
    Record,
    Text,
    Value,
    assignable,
    at,
    scalar,
    shape_of,
    size_text,
)
from lunco.modelica.model import Equation, Function, Variable
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.modelica.front.scopes import Node, Scope


@dataclass(eq=False)
class Binding:
    """A value that is worked out when it is first needed."""

    work: Callable[[], Value]
    place: Place
    #: Whether it is one field of a record's value.
    part: bool = False
    #: Whether a value for the whole record was given further out.
    outranked: bool = False
    #: The instance in whose class it is written.
    author: Node | None = None

    @functools.cached_property
    def value(self) -> Value:
        with at(self.place):
            return self.work()

    def element(self, index: tuple[int, ...], shape: tuple[int, ...]) -> Binding:
        def work() -> Any:
            if not isinstance(self.value, np.ndarray) or self.value.shape[: len(shape)] != shape:
                raise Problem(f"{size_text(shape_of(self.value))} is given to {size_text(shape)}", "Use `each`.")
            return self.value[index]

        return replace(self, work=work)

    def field(self, name: str) -> Binding:
        def work() -> Value:
            if not isinstance(self.value, Record) or name not in self.value.fields:
                raise Problem(f"a record with the field {name} is needed here")
            return self.value.fields[name]

        return Binding(work, self.place, part=True, author=self.author)


@dataclass(eq=False)
class Var:
    """One scalar variable: the element at `index` of a declaration of `shape`."""

    name: str
    type: str
    prefixes: frozenset[str]
    written: Component
    owner: Node
    #: Its attributes, and its value under "".
    bindings: Mapping[str, Binding]
    index: tuple[int, ...]
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        self.space = self.owner.space
        self.space.variables[self.name] = self

    def attribute(self, key: str) -> Any:
        """An attribute's value, or the variable's own for "". None if it has none."""
        if key == "" and self.name in self.space.overrides:
            return Num(self.space.overrides[self.name], self.type)
        if key not in self.bindings:
            return None
        with self.space.shared.resolving(self, key):
            value = self.bindings[key].value
        given = shape_of(value)
        with at(self.bindings[key].place):
            if given != self.shape[len(self.shape) - len(given) if key else 0 :]:
                raise Problem(f"{size_text(given)} is given to {self.written.name}, which is {size_text(self.shape)}")
            value = value[self.index[len(self.index) - len(given) :]] if isinstance(value, np.ndarray) else value
            if key in ("", "start", "min", "max", "nominal") and self.type != "String":
                return assignable(self.type, scalar(value))
        return value

    @property
    def given(self) -> Any:
        """What a parameter or constant stands for."""
        return self.attribute("") or self.attribute("start")

    def value(self) -> Value:
        """What a reference to it means."""
        if self.type == "String":
            return self.given or Text(())
        if "constant" in self.prefixes or self.space is self.space.constants:
            if self.given is None:
                raise Problem(f"{self.name} has no value")
            return self.given  # type: ignore[no-any-return]
        return Ref(self.name, self.type)

    @property
    def fixed(self) -> bool:
        given = self.attribute("fixed")
        return self.space.truth(given) if given else bool(self.prefixes & {"parameter", "constant"})


@dataclass(eq=False)
class Shared:
    """What all spaces of one translation have in common."""

    elaborate: Callable[[Term, Scope], Value]
    functions: dict[str, Function] = field(default_factory=dict)
    #: The variants of each function that have been made.
    variants: dict[Any, list[Any]] = field(default_factory=dict)
    #: The literals of each enumeration, by its name as a type.
    enumerations: dict[str, tuple[str, ...]] = field(default_factory=dict)
    root: Scope = field(init=False)
    constants: Space = field(init=False)
    #: How many times a class has been instantiated or extended.
    instances: int = 0
    _pending: dict[tuple[Var, str], None] = field(default_factory=dict)

    @contextmanager
    def resolving(self, variable: Var, aspect: str) -> Iterator[None]:
        """While something of a variable is worked out. If that needs itself, the cycle is named."""
        if (key := (variable, aspect)) in self._pending:
            pending = list(self._pending)
            names = dict.fromkeys(each.name for each, _ in pending[pending.index(key) :])
            message = f"these values are circular: {' → '.join([*names, variable.name])}"
            raise refusal(message, "Give one of them a value of its own.", variable.written.place)
        self._pending[key] = None
        try:
            yield
        finally:
            del self._pending[key]

    def function_name(self) -> str:
        """A new name, which C can spell."""
        return self.constants.fresh("function").replace("#", "")


class Space:
    """The model's variables."""

    def __init__(self, shared: Shared, overrides: Mapping[str, float] | None = None) -> None:
        self.shared, self.overrides = shared, overrides or {}
        self.elaborate = shared.elaborate
        self.variables: dict[str, Var] = {}
        #: The parameters whose values the translation has used.
        self.structural: set[str] = set()
        #: Variables that the translation adds, and their equations.
        self.auxiliaries: list[Variable] = []
        self.equations: list[Equation] = []
        self._known: dict[str, tuple[float, set[str]]] = {}
        self._numbers = itertools.count(1)

    @property
    def root(self) -> Scope:
        return self.shared.root

    @property
    def constants(self) -> Space:
        return self.shared.constants

    def type_name(self, written: Class) -> str:
        if written.literals is None:
            return written.name
        name = f"enumeration({', '.join(written.literals)})"
        self.shared.enumerations[name] = written.literals
        return name

    def literal(self, written: Class, identifier: str) -> Num:
        literals = written.literals or ()
        if identifier not in literals:
            raise Problem(f"{written.name} has no {identifier}", suggest(identifier, literals))
        return Num(literals.index(identifier) + 1.0, self.type_name(written))

    def fresh(self, hint: str) -> str:
        """A name that no Modelica variable can have."""
        return f"{hint}#{next(self._numbers)}"

    def define(self, hint: str, value: Expr, place: Place) -> Ref:
        """A new hidden variable that equals `value`."""
        name = Ref(self.fresh(hint), value.type)
        self.auxiliaries.append(Variable(name.name, value.type, "hidden", place))
        self.equations.append(Equation(name, value, place))
        return name

    def constant(self, expr: Expr) -> float:
        """An expression's value now. The parameters that it rests on become structural."""
        used: set[str] = set()
        value = self._evaluate(expr, used)
        self.structural |= used
        return value

    def _evaluate(self, expr: Expr, used: set[str]) -> float:
        try:
            return evaluate(expr, lambda name: self._lookup(name, used), self.shared.functions)
        except Undefined as error:
            raise NotConstant(f"a size, index or condition that has no value before the run ({error})") from None

    def _lookup(self, name: str, used: set[str]) -> float:
        if name not in self._known:
            variable, own = self.variables.get(name), {name}
            if not (variable and "parameter" in variable.prefixes and variable.fixed):
                raise Undefined(f"it depends on {name}")
            with self.shared.resolving(variable, "as a number"):
                self._known[name] = self._evaluate(variable.given or Num(0.0), own), own
        used |= self._known[name][1]
        return self._known[name][0]

    def whole(self, value: Value) -> int:
        return int(self.constant(scalar(value, INTEGER)))

    def truth(self, value: Value) -> bool:
        return bool(self.constant(scalar(value, BOOLEAN)))

    def varies(self, expr: Expr) -> bool:
        """Whether an expression is better left to run time. If not, `constant` gives its value."""
        try:
            self._evaluate(expr, set())
        except NotConstant:
            return True
        return False
