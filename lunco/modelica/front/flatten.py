"""Walks the instances of a class and collects one flat `Model`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lunco.modelica.expression import REAL, TRUE, Num, Ref, op
from lunco.modelica.front.algorithms import read_algorithm
from lunco.modelica.front.elaborate import Elaborator
from lunco.modelica.front.equations import read_equations
from lunco.modelica.front.fallbacks import yield_defaults
from lunco.modelica.front.scopes import NO_MODIFIER, Definition, Node
from lunco.modelica.front.sections import Sections
from lunco.modelica.front.space import Shared, Space, Var
from lunco.modelica.front.values import Problem, at, flat
from lunco.modelica.model import Equation, Kind, Model, Variable


def flatten(
    name: str, definition: Definition, shared: Shared, overrides: Mapping[str, float], *, open_inputs: bool = False
) -> Model:
    """`overrides` replace the values of parameters. With `open_inputs`, the inputs of components are the model's."""
    place = replace(definition.syntax.place, subject=name)
    space, into = Space(shared, overrides), Sections()
    with at(place):
        root = Node(definition, NO_MODIFIER, space)
        parts: dict[Any, None] = {}
        while len(parts) < len(parts := dict.fromkeys(_walk(root))):  # an `outer` may add an `inner` to the root
            for node in parts:
                for key in list(node.members) if isinstance(node, Node) else ():
                    if "outer" in node.members[key].written.prefixes:
                        node.get(key)
        written = {node: _read_sections(node, into) for node in parts if isinstance(node, Node)}
        found = [part for part in parts if isinstance(part, Var) and part.type != "String"]
        into.equations += into.connections.equations(found)
        variables = [_variable(each, _kind(each, into, open_inputs), into) for each in found]
        for each in found:
            if "final" in each.prefixes and each.name in overrides:
                with at(each.written.place):
                    raise Problem(f"{each.name} is final, so it cannot be given a value")
        bindings = [
            Equation(Ref(each.name, each.type), each.binding, source.bindings[""].place)
            for each, source in zip(variables, found, strict=True)
            if each.binding and each.kind in ("local", "output")
        ]
        model = Model(
            name,
            place,
            tuple(
                replace(v, structural=v.structural or v.name in space.structural) for v in variables + space.auxiliaries
            ),
            (*bindings, *into.equations, *space.equations),
            tuple(into.initial_equations),
            tuple(into.assertions),
            tuple(into.reinits),
            shared.functions,
        )
        return yield_defaults(model.rewritten(into.connections.resolve), found, written, into.connections)


def _walk(node: Node) -> Iterator[Node | Var]:
    yield node
    for _, made in node.components():
        for part in flat(made):
            yield from _walk(part) if isinstance(part, Node) else [part]


def _read_sections(node: Node, into: Sections) -> list[Equation]:
    """Returns the equations that it has added, but for initial ones."""
    before = len(into.equations)
    for scope in node.scopes:
        for heading, clauses in scope.definition.syntax.sections:
            initial = heading.startswith("initial")
            where = Elaborator(scope, clauses[0].place if clauses else scope.definition.syntax.place)
            if heading.endswith("algorithm"):
                found = read_algorithm(clauses, where, into, initial=initial)
            else:
                found = read_equations(clauses, where, into, op("initial") if initial else TRUE)
            (into.initial_equations if initial else into.equations).extend(found)
    return into.equations[before:]


def _kind(variable: Var, into: Sections, open_inputs: bool) -> Kind:
    if "constant" in variable.prefixes:
        return "constant"
    if "parameter" in variable.prefixes:
        return "parameter"
    depth, node = 0, variable.owner
    while node.parent:
        depth, node = depth + (node.kind not in ("connector", "record")), node.parent
    exposed = depth == 0 or (open_inputs and depth == 1 and not into.connections.is_connected(variable))
    if exposed and "protected" not in variable.prefixes:
        return "input" if "input" in variable.prefixes else "output" if "output" in variable.prefixes else "local"
    return "local"


def _variable(variable: Var, kind: Kind, into: Sections) -> Variable:
    literals = variable.space.shared.enumerations.get(variable.type)
    with at(variable.written.place):
        declared = "discrete" in variable.prefixes and "input" not in variable.prefixes
        if declared and variable.type == REAL and variable.name not in into.discrete and kind in ("local", "output"):
            raise Problem(f"{variable.name} is discrete, but no `when` gives it", "Remove `discrete`.")
        return Variable(
            variable.name,
            variable.type,
            kind,
            variable.written.place,
            binding=variable.attribute(""),
            start=variable.attribute("start") or (Num(1.0, variable.type) if literals else None),
            fixed=variable.fixed,
            discrete="discrete" in variable.prefixes or variable.name in into.discrete,
            structural="final" in variable.prefixes and kind == "parameter",
            unit=str(variable.attribute("unit") or ""),
            description=variable.written.description,
            minimum=variable.attribute("min") or (Num(1.0) if literals else None),
            maximum=variable.attribute("max") or (Num(float(len(literals))) if literals else None),
            nominal=variable.attribute("nominal"),
        )
