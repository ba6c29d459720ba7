"""Lays out the ports of looks: the fields of WGSL materials, and the primvars that materials read."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from lunco.graph import PortLayout, PortRegistry
from lunco.render.scene import Gprim
from lunco.shader import Shader, port_spec


@functools.lru_cache(maxsize=256)
def _layout(shader: Shader, aliases: tuple[tuple[str, tuple[str, ...]], ...], without: frozenset[str]) -> PortLayout:
    return PortLayout(
        replace(port_spec(field), aliases=(f"primvars:{field.name}", *dict(aliases).get(field.name, ())))
        for field in shader.fields
        if field.name not in without
    )


def declare_looks(ports: PortRegistry, gprims: Sequence[Gprim]) -> list[Sequence[int]]:
    """For each gprim, the slot of each number of its shader's fields."""
    distinct = {gprim.path: gprim for gprim in gprims}  # a prim in several prototypes has one set of ports
    fields = {path: _declare_fields(ports, gprim) for path, gprim in distinct.items()}
    for gprim, slots in zip(distinct.values(), fields.values(), strict=True):
        for primvar in gprim.look.primvars:
            address = f"{primvar.prim}.{primvar.spec.aliases[0]}"
            if not ports.find(address):  # inputs, subsets and descendants may share it
                ports.declare(primvar.prim, PortLayout([primvar.spec]))
            for offset, slot in enumerate(ports[address].slots[: len(primvar.spec.default)], primvar.offset):
                slots[primvar.field][offset] = slot
    return [[slot for field in fields[gprim.path].values() for slot in field] for gprim in gprims]


def _declare_fields(ports: PortRegistry, gprim: Gprim) -> dict[str, list[int]]:
    look, first = gprim.look, {}
    if look.wirable:
        layout = _layout(look.shader, tuple(look.aliases.items()), frozenset(each.field for each in look.primvars))
        values = {name: look.values[name.removeprefix("inputs:")] for name in layout.listed}
        base = ports.declare(gprim.path, layout, values)
        first = {name.removeprefix("inputs:"): base + layout.offset(name) for name in values}
    first |= {name: ports.allocate(value) for name, value in look.values.items() if name not in first}
    return {name: list(range(first[name], first[name] + len(value))) for name, value in look.values.items()}
