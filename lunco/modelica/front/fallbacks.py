"""Lets the default of a component's input give way to an equation that sets the input. The standard counts both."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lunco.errors import Place
from lunco.modelica.expression import Ref
from lunco.modelica.front.connections import Connections
from lunco.modelica.front.scopes import Node
from lunco.modelica.front.space import Var
from lunco.modelica.matching import match, solvable
from lunco.modelica.model import Equation, Model, derivative


def yield_defaults(
    model: Model, variables: Iterable[Var], written: Mapping[Node, Sequence[Equation]], connections: Connections
) -> Model:
    """Without the defaults that it has no room for, so unchanged if it is valid. `written` has each node's equations.

    An input on the left of an equation is the first to lose its default; then one on the right, or in a connection.
    Where the choice would be arbitrary all stay, and the model is refused as unbalanced.
    """
    inner = {each.name for each in model.variables if each.kind == "local"}
    defaulted = {each.name: each for each in variables if each.name in inner and _has_default(each)}
    assigned: dict[str, Place] = {}
    equated = {name: place for name, each in defaulted.items() if (place := connections.place_of(each))}
    for node, equations in written.items():
        for equation in equations:
            for side, found in ((equation.left, assigned), (equation.right, equated)):
                if isinstance(side, Ref) and side.name in defaulted and _component(defaulted[side.name]) is not node:
                    found.setdefault(side.name, equation.place)
    # A balanced model of a higher index has equations that match nothing too, and it needs all its defaults.
    if not (places := equated | assigned) or len(model.equations) <= len(unknowns := _unknowns(model)):
        return model
    defaults: dict[str, int] = {}
    for number, equation in enumerate(model.equations):  # bindings come first
        if isinstance(equation.left, Ref):
            defaults.setdefault(equation.left.name, number)
    firm = _candidates(model, unknowns, without={defaults[name] for name in places})

    def unmatched(*order: str) -> set[str]:
        matched = set(match([*firm, *([name] for name in order)]).values())
        return {name for number, name in enumerate(order, len(firm)) if number not in matched}

    others = [name for name in equated if name not in assigned]
    if (spare := unmatched(*others, *assigned)) != unmatched(*reversed(others), *reversed(assigned)):
        return model
    dropped = {defaults[name] for name in spare}
    return replace(
        model,
        variables=tuple(replace(each, binding=None) if each.name in spare else each for each in model.variables),
        equations=tuple(each for number, each in enumerate(model.equations) if number not in dropped),
        yielded={name: place for name, place in places.items() if name in spare},
    )


def _component(variable: Var) -> Node:
    """The model or block whose interface a variable is part of."""
    node = variable.owner
    while node.parent and node.kind in ("connector", "record"):
        node = node.parent
    return node


def _has_default(variable: Var) -> bool:
    """Whether it is an input with a value from its own component, and not from a modifier further out."""
    binding, component = variable.bindings.get(""), _component(variable)
    is_open = "input" in variable.prefixes and not variable.prefixes & {"final", "protected"}
    return bool(is_open and component.parent and binding and binding.author is component)


def _unknowns(model: Model) -> set[str]:
    used = {name for equation in model.equations for name in equation.names}
    varying = (each.name for each in model.variables if each.kind in ("local", "output", "hidden"))
    names = (derivative(name) if derivative(name) in used else name for name in varying)
    return {name for name in names if "#" not in name or name in used}  # an initial algorithm's have no equation


def _candidates(model: Model, unknowns: set[str], without: set[int]) -> list[list[str]]:
    """The unknowns that each equation could give."""
    discrete = {each.name for each in model.variables if not each.continuous}
    return [
        sorted(unknowns & ({each.gives} if each.gives else solvable(each, discrete)))
        for number, each in enumerate(model.equations)
        if number not in without
    ]
