"""Gives an FMU's variables names that USD can spell, on the prim that they belong to."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from lunco.fmi.description import Description
from lunco.fmi.variables import Variable
from lunco.graph import PortLayout, PortSpec, Role

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_ELEMENT = re.compile(rf"(.+)\[({_NUMBER}(?:,{_NUMBER})*)\]")
_Index = tuple[int, ...]


@dataclass(frozen=True)
class Placement:
    """The ports of one prim. Slot `i` of the layout is the variable `variables[i]`."""

    layout: PortLayout
    variables: tuple[int, ...]


def port_name(variable: str) -> str:
    """`a.b[1]` is `a:b_1`, and `der(x)` is `der_x`."""
    parts = (re.sub(r"\W+", "_", part.rstrip(")]"), flags=re.ASCII) for part in variable.split("."))
    return ":".join(part if re.match(r"[A-Za-z_]", part) else "_" + part for part in parts)


#: Prims that name one FMU share its placement, which goes when its description does.
_PLACED: WeakKeyDictionary[Description, dict[tuple[str, frozenset[str]], Placement]] = WeakKeyDictionary()


def place(description: Description, component: str, linked: frozenset[str] = frozenset()) -> Placement:
    """All variables, or those of one component under their names in it. `linked` ones were inputs of the component."""
    known = _PLACED.setdefault(description, {})
    if (component, linked) not in known:
        known[component, linked] = _place(description, component, linked)
    return known[component, linked]


def _place(description: Description, component: str, linked: frozenset[str]) -> Placement:
    inside = re.compile(rf"(der\()?{re.escape(component)}\." if component else "()")
    names = {
        number: (found[1] or "") + variable.name[found.end() :]
        for number, variable in enumerate(description.variables)
        if (found := inside.match(variable.name))
    }
    taken = set(names.values())

    spellings: dict[str, str] = {}  # a start value's port is spelled as its variable is

    def named(spec: PortSpec, name: str, variable: Variable) -> PortSpec:
        spelling = port_name(name)
        while spelling != name and spelling in taken:  # both x[1] and x_1 may exist
            spelling += "_"
        taken.add(spelling := spellings.setdefault(name, spelling))
        sides = ["outputs"] if spec.role is Role.OUTPUT and variable.name not in linked else ["inputs", "outputs"]
        sides = ["inputs"] if variable.causality == "start" else sides
        others = [each for alias in spec.aliases for each in (port_name(alias), alias) if each not in taken]
        aliases = tuple(f"{side}:{each}" for side in sides for each in (spelling, name, *others))
        return replace(spec, name=spelling, aliases=aliases)

    arrays = _arrays(names, description.variables)
    numbers = [number for elements in arrays.values() for number in elements.values()]
    specs = [named((each := description.variables[number]).spec, names[number], each) for number in numbers]
    groups, first = [], 0  # the elements of an array are also one port
    for (array, _), elements in arrays.items():
        parts, head = specs[first : first + len(elements)], description.variables[numbers[first]]
        alike = len({(part.role, part.content) for part in parts}) == 1
        if alike and elements.keys() == arrays[array, False].keys() and _is_whole(elements):
            whole = replace(
                parts[0],
                default=tuple(part.default[0] for part in parts),
                computed=any(part.computed for part in parts),
                tunable=all(part.tunable for part in parts),
                aliases=tuple(alias.rpartition("[")[0] for alias in head.spec.aliases),
            )
            groups.append((named(whole, array.removesuffix("[]"), head), first))
        first += len(elements)
    return Placement(PortLayout(specs, groups), tuple(numbers))


def _arrays(names: Mapping[int, str], variables: Sequence[Variable]) -> dict[tuple[str, bool], dict[_Index, int]]:
    """Each array's elements row by row, apart from their start values. A scalar is one element with no index.

    Some tools list a matrix by columns, and others put each element's derivative after it.
    """
    arrays: dict[tuple[str, bool], dict[_Index, int]] = {}
    for number, name in names.items():
        found = _ELEMENT.fullmatch(name)
        array, index = (found[1] + "[]", tuple(map(int, found[2].split(",")))) if found else (name, ())
        arrays.setdefault((array, variables[number].causality == "start"), {})[index] = number
    return {key: dict(sorted(elements.items())) for key, elements in arrays.items()}


def _is_whole(indices: Collection[_Index]) -> bool:
    """Whether they are all those of an array that counts from 0 or 1."""
    axes = [set(axis) for axis in zip(*indices, strict=False)]
    gapless = all(min(axis) <= 1 and max(axis) - min(axis) < len(axis) for axis in axes)
    return bool(axes) and gapless and math.prod(map(len, axes)) == len(indices)
