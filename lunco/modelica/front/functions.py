"""Calls. A function is translated once for each size of its arguments, into statements on scalars."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.modelica.evaluate import Undefined
from lunco.modelica.expression import INTEGER, Expr, Op, names_in, op
from lunco.modelica.front import builtins
from lunco.modelica.front.scopes import Definition, Modifier, Node
from lunco.modelica.front.space import Binding, Space, Var
from lunco.modelica.front.statements import assigned_in, translate_statements
from lunco.modelica.front.syntax import Component, Name
from lunco.modelica.front.values import Lacking, Problem, Record, Value, leaves, map_leaves, scalar, shape_of, tabulate
from lunco.modelica.model import Assign, Function
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.modelica.front.elaborate import Elaborator


class Frame(Space):
    """A function's variables. A size may rest on an argument's value, which this variant then assumes."""

    def __init__(self, caller: Space) -> None:
        super().__init__(caller.shared)
        self.caller = caller
        #: The values assumed of some inputs.
        self.assumed: dict[str, float] = {}
        self.assigned: set[str] = set()
        self.passed: set[str] = set()

    def _lookup(self, name: str, used: set[str]) -> float:
        variable = self.variables.get(name)
        if not variable or _declared(name) in self.assigned or variable.attribute("") is None:
            raise Undefined(f"it depends on {name}")
        if _declared(name) in self.passed:
            return self.assumed.setdefault(name, self.caller.constant(variable.attribute("")))
        return self._evaluate(variable.attribute(""), used)

    def varies(self, expr: Expr) -> bool:
        """What rests on an argument is left to run time where it can be, so that one variant serves all callers."""
        for name in names_in(expr) - self.assumed.keys():
            given = self.variables[name].attribute("") if name in self.variables else None
            if given is None or _declared(name) in self.passed | self.assigned or self.varies(given):
                return True
        return False


def _declared(name: str) -> str:
    return name.replace("[", ".").partition(".")[0]


@dataclass(eq=False)
class _Variant:
    name: str
    #: The positions of assumed scalars among the arguments, with their values.
    assumed: dict[int, float] = field(default_factory=dict)
    outputs: list[Value] = field(default_factory=list)
    reused: bool = False


def call(
    definition: Definition, positional: Sequence[Value], named: Mapping[str, Value], where: Elaborator
) -> list[Value]:
    """The outputs of a function, or the value of a record's or an enumeration's constructor."""
    written = list(definition.bases())[-1].syntax
    if written.literals is not None and len(positional) == 1:
        literals = where.read(definition)
        return [op("select", scalar(positional[0], INTEGER), *leaves(literals))]
    if written.kind not in ("function", "record"):
        raise Problem(f"{written.name} is not a function")
    members = {key: m.written for key, m in definition.package.members.items() if isinstance(m.written, Component)}
    if written.kind == "record":
        inputs = [key for key, each in members.items() if not each.prefixes & {"constant", "final", "protected"}]
    else:
        inputs = [key for key, each in members.items() if "input" in each.prefixes]
    if len(positional) > len(inputs):
        raise Problem(f"{written.name} has only {len(inputs)} inputs")
    given = dict(zip(inputs, positional, strict=False))
    for key in named:
        if key not in inputs or key in given:
            raise Problem(f"{written.name} has no further input {key}", suggest(key, inputs))
    given = {key: value for key in inputs if (value := (given | dict(named)).get(key)) is not None}
    if written.kind == "record":
        return [where.read(Node(definition, _passing(given, where), where.space.constants, written.name + "."))]

    # An array given to an input of fewer dimensions calls the function for each element.
    extra = {key: shape_of(value)[: len(shape_of(value)) - _rank(definition, key)] for key, value in given.items()}
    if shapes := set(extra.values()) - {()}:
        if len(shapes) > 1:
            raise Problem(f"the arguments of {written.name} differ in size")

        def one(index: tuple[int, ...]) -> Value:
            parts = {key: np.asarray(value)[index] if extra[key] else value for key, value in given.items()}
            return call(definition, (), parts, where)[0]

        return [tabulate(shapes.pop(), one)]
    if external := next(
        (s.definition.syntax.external for s in definition.package.scopes if s.definition.syntax.external), None
    ):
        order = [str(term) if isinstance(term, Name) else "" for term in external.arguments] or inputs
        if str(external.name) not in builtins.ELEMENTARY or not set(order) <= given.keys():
            raise Lacking(f"external functions ({written.name})")
        return [builtins.elementary(str(external.name), *(given[key] for key in order))]

    arguments = tuple(leaf for value in given.values() for leaf in leaves(value))
    variant = _variant(definition, given, arguments, where)
    positions = itertools.count()
    return [
        map_leaves(lambda out: Op(f"{variant.name}:{next(positions)}", arguments, out.type), output)
        for output in variant.outputs
    ]


def _rank(definition: Definition, key: str) -> int:
    member = definition.package.members[key]
    assert isinstance(member.written, Component)
    kinds = member.scope.definition_of(member.written.type).bases()
    return len(member.written.dimensions) + sum(len(kind.syntax.dimensions) for kind in kinds)


def _passing(given: Mapping[str, Value], where: Elaborator) -> Modifier:
    def passed(value: Value) -> Modifier:
        return Modifier(where.place, Binding(lambda: value, where.place))

    return Modifier(where.place, arguments={key: passed(value) for key, value in given.items()})


def _signature(value: Value) -> Any:
    if isinstance(value, Record):
        return tuple((key, _signature(part)) for key, part in value.fields.items())
    if isinstance(value, np.ndarray):
        return value.shape, tuple(map(_signature, value.flat))
    return getattr(value, "type", value)


def _variant(
    definition: Definition, given: Mapping[str, Value], arguments: Sequence[Expr], where: Elaborator
) -> _Variant:
    shared, written = where.space.shared, definition.syntax
    variants = shared.variants.setdefault((definition, *((key, _signature(v)) for key, v in given.items())), [])
    for variant in variants:
        if all(where.space.constant(arguments[position]) == value for position, value in variant.assumed.items()):
            variant.reused = True
            return variant  # type: ignore[no-any-return]

    frame = Frame(where.space)
    node = Node(definition, _passing(given, where), frame)
    bodies = [(scope, body) for scope in node.scopes for _, body in scope.definition.syntax.sections]
    frame.passed, frame.assigned = set(given), {name for _, body in bodies for name in assigned_in(body)}
    parts = dict(node.components())
    inputs = [variable for key in given for variable in variables_of(parts[key], given[key])]
    passed = {variable.name: variable.attribute("") for variable in inputs}  # which checks their types and sizes
    for key, made in parts.items():
        if "input" in node.members[key].written.prefixes:
            if key in frame.assigned:
                raise Problem(f"{written.name} assigns to its input {key}")
            if any(variable.attribute("") is None for variable in variables_of(made)):
                raise Problem(f"{written.name} needs its input {key}")

    def assumptions() -> dict[int, float]:
        return {n: frame.assumed[variable.name] for n, variable in enumerate(inputs) if variable.name in frame.assumed}

    inside = type(where)(node.scopes[-1], written.place)
    outputs = [inside.read(made) for key, made in parts.items() if "output" in node.members[key].written.prefixes]
    variant = _Variant(shared.function_name(), assumptions(), outputs)
    variants.append(variant)  # before its body, which may call it
    try:
        statements = [
            s for scope, body in bodies for s in translate_statements(body, type(where)(scope, written.place))
        ]
        starts = {name: v.given for name, v in list(frame.variables.items()) if name not in passed}
        starts = {name: value for name, value in starts.items() if value and frame.variables[name].type != "String"}
        if variant.reused and variant.assumed != assumptions():
            raise Lacking(f"recursion in which sizes depend on values ({written.name})")
    except BaseException:
        variants.remove(variant)
        raise
    variant.assumed = assumptions()
    order = graphlib.TopologicalSorter({name: sorted(names_in(value)) for name, value in starts.items()}).static_order()
    opening = [Assign(name, starts[name]) for name in order if name in starts]
    results = tuple(leaf for output in outputs for leaf in leaves(output))
    shared.functions[variant.name] = Function(tuple(passed), results, (*opening, *statements))
    return variant


def variables_of(made: Any, like: Value | None = None) -> Iterator[Var]:
    """The numeric variables of a component, in the order of the numbers of `like` if that is given."""
    if isinstance(made, np.ndarray):
        for index in np.ndindex(made.shape):
            yield from variables_of(made[index], like[index] if isinstance(like, np.ndarray) else None)
    elif isinstance(made, Node):
        parts = dict(made.components())
        fields = like.fields if isinstance(like, Record) else dict.fromkeys(parts)
        if fields.keys() != parts.keys():
            raise Problem("a record meets something with other fields")
        for key, part in fields.items():
            yield from variables_of(parts[key], part)
    elif made.type != "String":
        yield made
