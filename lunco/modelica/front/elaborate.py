"""Works out what an expression comes to, with arrays and records taken apart into scalars."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lunco.errors import InputError, Place
from lunco.modelica.expression import BOOLEAN, FALSE, INTEGER, REAL, TIME, TRUE, Expr, Num, names_in, op
from lunco.modelica.front import builtins, functions, operators
from lunco.modelica.front.scopes import Absent, Definition, Node, Scope, member_of
from lunco.modelica.front.space import Space, Var
from lunco.modelica.front.syntax import COLON, Call, Comprehension, Literal, Name, Operation, Term
from lunco.modelica.front.values import (
    Array,
    Lacking,
    NotConstant,
    Problem,
    Record,
    Text,
    Value,
    boolean,
    common_type,
    each,
    integer,
    leaves,
    map_leaves,
    pairs,
    scalar,
    shape_of,
    stack,
    tabulate,
)


def elaborate(term: Term, scope: Scope) -> Value:
    return Elaborator(scope, scope.definition.syntax.place).value(term)


@dataclass(frozen=True)
class Elaborator:
    scope: Scope
    place: Place
    iterators: Mapping[str, Value] = field(default_factory=dict)
    #: What `end` stands for in a subscript.
    end: int | None = None

    @property
    def space(self) -> Space:
        return self.scope.node.space

    def with_iterator(self, name: str, value: Value) -> Elaborator:
        return replace(self, iterators={**self.iterators, name: value})

    def at(self, place: Place) -> Elaborator:
        return replace(self, place=place)

    def value(self, term: Term) -> Value:
        match term:
            case Literal(str(text)):
                return Text((text,))
            case Literal(number):
                return Num(float(number), {bool: BOOLEAN, int: INTEGER}.get(type(number), REAL))
            case Name():
                return self.read(self.resolve(term), term)
            case Call():
                results = self.call(term)
                if not results:
                    raise Problem(f"{term.name} has no value")
                return results[0]
            case Comprehension(item, iterators):
                # The last iterator is the outermost dimension.
                *inner, (name, values) = iterators
                body = Comprehension(item, tuple(inner)) if inner else item
                return stack([self.with_iterator(name, value).value(body) for value in self.items(values)])
            case Operation("if", (condition, yes, no)):
                return self._conditional(boolean(self.value(condition)), yes, no)
            case Operation("range", bounds):
                return self._range(*(scalar(self.value(bound)) for bound in bounds))
            case Operation("end") if self.end is not None:
                return integer(self.end)
            case Operation("index", (array, *subscripts)):
                return self.read(self._subscript(self.value(array), subscripts))
            case Operation("{}", items):
                return stack([self.value(item) for item in items])
            case Operation("[;]" | "[,]" as kind, items):
                return operators.join([self.value(item) for item in items], int(kind == "[,]"), least=2)
            case Operation(operator, operands) if operands and operator not in ("()", "function"):
                return operators.apply(operator, [self.value(operand) for operand in operands])
        assert isinstance(term, Operation)
        what = {"function": "functions as arguments", ":": "a `for` with no range"}.get(term.operator)
        raise Lacking(what or f"`{term.operator}` here")

    def items(self, term: Term) -> list[Value]:
        values = self.value(term)
        if not isinstance(values, np.ndarray) or values.ndim != 1:
            raise Problem("`for` needs a vector")
        return list(values)

    def sides(self, left: Term, right: Term) -> list[tuple[Expr, Expr]]:
        """The scalars that `left = right` matches up, also where `left` lists the outputs of a call."""
        if not (isinstance(left, Operation) and left.operator == "()" and isinstance(right, Call)):
            return pairs(self.value(left), self.value(right))
        results = self.call(right)
        if len(left.operands) > len(results):
            raise Problem(f"{right.name} has only {len(results)} outputs")
        wanted = zip(left.operands, results, strict=False)
        return [pair for t, result in wanted if t != Operation("skip") for pair in pairs(self.value(t), result)]

    def call(self, call: Call) -> list[Value]:
        name, declared = str(call.name).lstrip("."), None
        if builtins.is_builtin(name):
            try:  # a library may have a function of its own by that name
                declared = self.scope.find(name) if call.name.parts[0][0] else None
            except Problem:
                declared = None
            if not isinstance(declared, Definition) or list(declared.bases())[-1].syntax.kind != "function":
                return [builtins.call(name, call, self)]
        if name.startswith("Connections."):
            raise Lacking("overconstrained connections")
        definition = self.scope.definition_of(call.name)
        arguments = [self.value(argument) for argument in call.arguments]
        return functions.call(definition, arguments, {key: self.value(term) for key, term in call.named}, self)

    def resolve(self, name: Name) -> Any:
        """The variables or instances that a name stands for."""
        (first, subscripts), *rest = name.parts
        if first in self.iterators:
            found: Any = self.iterators[first]
        elif first == "time" and first not in self.scope.names:
            found = TIME
        else:
            found = self.scope.find(first) if first else self.space.root.node
        found = self._subscript(found, subscripts)
        for identifier, subscripts in rest:

            def step(owner: Any, key: str = identifier, terms: Sequence[Term] = subscripts) -> Any:
                if owner is Absent:
                    return Absent
                return self._subscript(owner.fields[key] if _has(owner, key) else member_of(owner, key), terms)

            found = each(step, found)
        return found

    def read(self, found: Any, name: object = "this") -> Value:
        """The value of what `resolve` gives."""
        if isinstance(found, np.ndarray):
            return np.asarray(each(lambda part: self.read(part, name), found))
        if isinstance(found, Var):
            value = found.value()
            if found.space not in (self.space, self.space.constants) and names_in(*leaves(value)):
                raise Problem(f"{name} is outside this function", "Pass it as an input.")
            return value
        if isinstance(found, Node):
            return Record({key: self.read(part, name) for key, part in found.components()})
        if found is Absent:
            raise Problem(f"{name} is conditional and absent, so it can only be connected")
        if isinstance(found, Definition):
            *_, base = found.bases()
            if base.syntax.name == BOOLEAN:
                return stack([FALSE, TRUE])
            if base.syntax.literals is None:
                raise Problem(f"{name} is a class, not a value")
            return stack([self.space.literal(base.syntax, literal) for literal in base.syntax.literals])
        return found  # type: ignore[no-any-return]

    def _subscript(self, array: Any, subscripts: Sequence[Term], axis: int = 0) -> Any:
        if not subscripts or array is Absent:
            return array
        if len(shape_of(array)) <= axis:
            raise Problem("there are too many subscripts")
        size, (first, *rest) = array.shape[axis], subscripts
        if first == COLON:
            return self._subscript(array, rest, axis + 1)
        array = self._subscript(array, rest, axis + 1)
        index = replace(self, end=size).value(first)
        if shape_of(index) == (0,):
            return np.take(array, [], axis)
        options = np.moveaxis(array, axis, 0)
        picked = each(lambda one: self._pick(options, scalar(one)), index)
        return np.moveaxis(picked, 0, axis) if shape_of(index) else picked

    def _pick(self, options: Array, index: Expr) -> Any:
        if index.type == REAL:
            raise Problem("a subscript must be an Integer")
        index = op("+", index, integer(1)) if index.type == BOOLEAN else index
        if self.space.varies(index):
            values = [self.read(option) for option in options]
            if not values:
                raise Problem("an empty array has no elements")
            return map_leaves(lambda *choices: op("select", index, *choices), *values)
        if not 1 <= (position := int(self.space.constant(index))) <= len(options):
            raise Problem(f"the subscript {position} is outside 1 to {len(options)}")
        return options[position - 1]

    def _conditional(self, condition: Expr, yes: Term, no: Term) -> Value:
        """Both branches if they fit together, so that a parameter can choose without another translation."""

        def both(a: Expr, b: Expr) -> Expr:
            common_type(a, b)
            return op("if", condition, a, b)

        variables = self.space.variables
        settled = isinstance(condition, Num) or any(
            name in variables and "evaluate" in variables[name].prefixes for name in names_in(condition)
        )
        if settled and (choice := self.decide(condition)) is not None:
            return self.value(yes if choice else no)
        try:
            merged = map_leaves(both, self.value(yes), self.value(no))
        except (Problem, InputError):
            if (choice := self.decide(condition)) is None:
                raise
            return self.value(yes if choice else no)
        # What is differentiated decides what is a state.
        differentiates = any(name.startswith("der(") for name in names_in(*leaves(merged)))
        if differentiates and (choice := self.decide(condition)) is not None:
            return self.value(yes if choice else no)
        return merged

    def decide(self, condition: Expr) -> bool | None:
        """A condition's value if parameters fix it, which makes them structural."""
        try:
            return self.space.truth(condition)
        except NotConstant:
            return None

    def _range(self, first: Expr, step: Expr, last: Expr) -> Array:
        common_type(first, last)
        kind = REAL if REAL in (first.type, step.type, last.type) else first.type
        start, stride, stop = map(self.space.constant, (first, step, last))
        if not stride or not math.isfinite((stop - start) / stride):
            raise Problem("this range has no end")
        count = max(0, math.floor((stop - start) / stride + 1e-10) + 1)
        return np.asarray(tabulate([count], lambda index: Num(start + index[0] * stride, kind)))


def _has(owner: Any, key: str) -> bool:
    return isinstance(owner, Record) and key in owner.fields
