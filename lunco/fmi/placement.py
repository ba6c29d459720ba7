"""Gives an FMU's variables names that USD can spell, on the prim that they belong to."""

from __future__ import annotations

import functools
import itertools
import re
from dataclasses import dataclass, replace

from lunco.fmi.description import Description
from lunco.fmi.variables import Variable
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

    variables = [description.variables[number] for number in names]
    specs = [named(each.spec, name, each) for each, name in zip(variables, names.values(), strict=True)]
    groups = []  # the elements of an array are also one port
    arrays = [re.sub(r"\[[\d,]+\]$", "", name) for name in names.values()]
    kinds = [(array, each.causality == "start") for array, each in zip(arrays, variables, strict=True)]
    for (array, _), run in itertools.groupby(enumerate(names.values()), lambda entry: kinds[entry[0]]):
        (first, name), *others = run
        parts = specs[first : first + 1 + len(others)]
        if name != array and len({part.role for part in parts}) == 1:
            default, computed = tuple(part.default[0] for part in parts), any(part.computed for part in parts)
            aliases = tuple(alias.rpartition("[")[0] for alias in variables[first].spec.aliases)
            whole = replace(parts[0], default=default, computed=computed, aliases=aliases)
            groups.append((named(whole, array, variables[first]), first))
    return Placement(PortLayout(specs, groups), tuple(names))
