"""Gives an FMU's variables names that USD can spell, on the prim that they belong to."""

from __future__ import annotations

import functools
import itertools
import re
from dataclasses import dataclass, replace

from lunco.fmi.description import Description
from lunco.graph import PortLayout, PortSpec, Role


@dataclass(frozen=True)
class Placement:
    """The ports of one prim. Slot `i` of the layout is the variable `variables[i]`."""

    layout: PortLayout
    variables: tuple[int, ...]


def port_name(variable: str) -> str:
    """`a.b[1]` is `a:b_1`, and `der(x)` is `der_x`."""
    parts = (re.sub(r"\W+", "_", part.rstrip(")]"), flags=re.ASCII) for part in variable.split("."))
    return ":".join(part if re.match(r"[A-Za-z_]", part) else "_" + part for part in parts)


@functools.lru_cache(maxsize=256)
def place(description: Description, component: str, linked: frozenset[str] = frozenset()) -> Placement:
    """All variables, or those of one component under their names in it. `linked` ones were inputs of the component."""
    inside = re.compile(rf"(der\()?{re.escape(component)}\." if component else "()")
    names = {
        number: (found[1] or "") + variable.name[found.end() :]
        for number, variable in enumerate(description.variables)
        if (found := inside.match(variable.name))
    }
    taken = set(names.values())

    def named(spec: PortSpec, name: str, variable: str) -> PortSpec:
        spelling = port_name(name)
        while spelling != name and spelling in taken:  # both x[1] and x_1 may exist
            spelling += "_"
        taken.add(spelling)
        sides = ("outputs",) if spec.role is Role.OUTPUT and variable not in linked else ("inputs", "outputs")
        return replace(
            spec, name=spelling, aliases=tuple(f"{side}:{each}" for side in sides for each in (spelling, name))
        )

    variables = [description.variables[number] for number in names]
    specs = [named(each.spec, name, each.name) for each, name in zip(variables, names.values(), strict=True)]
    groups = []  # the elements of an array are also one port
    arrays = [re.sub(r"\[[\d,]+\]$", "", name) for name in names.values()]
    for array, run in itertools.groupby(enumerate(names.values()), lambda entry: arrays[entry[0]]):
        (first, name), *others = run
        parts = specs[first : first + 1 + len(others)]
        if name != array and len({part.role for part in parts}) == 1:
            whole = replace(
                parts[0], default=tuple(part.default[0] for part in parts), computed=any(p.computed for p in parts)
            )
            groups.append((named(whole, array, variables[first].name), first))
    return Placement(PortLayout(specs, groups), tuple(names))
