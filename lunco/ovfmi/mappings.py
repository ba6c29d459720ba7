"""Reads `FmuConnection` and `FmuMapping` prims, number by number."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pxr import Sdf, Usd

from lunco.errors import Place
from lunco.ovfmi.models import INSTANCES, Scalar, Variables
from lunco.ovfmi.routes import Cell, cells_of
from lunco.stage import Stage
from lunco.text import counted, suggest

_PARENTS = {"FmuConnection": tuple(INSTANCES), "FmuMapping": ("FmuConnection",)}
_PROPERTIES = {
    **{kind: ("fmi:enabled", name) for kind, (name, _) in INSTANCES.items()},
    "FmuConnection": ("fmi:enabled", "fmi:targets"),
    "FmuMapping": ("fmi:fmuAttribute", "fmi:usdAttribute", "fmi:direction", "fmi:usdMapping"),
}


@dataclass(frozen=True)
class Binding:
    """One number of a variable, and the number of an attribute that it reads or writes."""

    mapping: Usd.Prim
    place: Place
    instance: Sdf.Path
    scalar: Scalar
    cell: Cell
    writes: bool

    @property
    def port(self) -> Sdf.Path:
        return self.instance.AppendProperty(f"{'outputs' if self.writes else 'inputs'}:{self.scalar.port}")


def enabled_instances(stage: Stage) -> list[Usd.Prim]:
    """It reports the schema's prims and properties that are out of place."""
    found = []
    for prim in stage.prims:
        if (kind := prim.GetTypeName()) not in _PROPERTIES:
            continue
        for name in prim.GetAuthoredPropertyNames():
            if name.startswith("fmi:") and name not in _PROPERTIES[kind]:
                stage.warn(prim.GetProperty(name), f"has no effect on an {kind}", suggest(name, _PROPERTIES[kind]))
        with stage.reading(prim):
            if kind in _PARENTS and prim.GetParent().GetTypeName() not in _PARENTS[kind]:
                raise stage.refusal(prim, f"is not the child of an {' or '.join(_PARENTS[kind])}", "Move it there.")
            if kind in INSTANCES and stage.number(prim, "fmi:enabled", 1):
                found.append(prim)
    return found


def read_bindings(stage: Stage, instance: Usd.Prim, variables: Variables) -> list[Binding]:
    found: list[Binding] = []
    for connection in _children(instance, "FmuConnection"):
        with stage.reading(connection):
            if not stage.number(connection, "fmi:enabled", 1):
                continue
            if not (targets := stage.targets(connection, "fmi:targets")):
                raise stage.refusal(connection, "has no target", "Author `rel fmi:targets = </Prim>`.")
            for mapping in _children(connection, "FmuMapping"):
                with stage.reading(mapping):
                    found += list(_bindings(stage, mapping, instance.GetPath(), targets, variables))
    return found


def _children(prim: Usd.Prim, kind: str) -> list[Usd.Prim]:
    return [each for each in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()) if each.GetTypeName() == kind]


def _token(stage: Stage, mapping: Usd.Prim, name: str) -> str:
    if not (isinstance(value := stage.value(mapping, name), str) and value):
        raise stage.refusal(mapping, f"has no {name}", "Author it as a token.")
    return value


def _bindings(
    stage: Stage, mapping: Usd.Prim, instance: Sdf.Path, targets: list[Usd.Prim], variables: Variables
) -> Iterator[Binding]:
    variable, attribute, _ = (_token(stage, mapping, name) for name in _PROPERTIES["FmuMapping"][:3])
    way = stage.choice(mapping, "fmi:direction", "", ("input", "output"))
    if not (scalars := variables[way].get(variable)):
        message = f"the model has no number '{variable}' that can be {'set' if way == 'input' else 'read'}"
        raise stage.refusal(mapping.GetAttribute("fmi:fmuAttribute"), message, suggest(variable, variables[way]))
    if way == "input" and len(targets) > 1:
        message = f"reads one variable from {len(targets)} targets"
        raise stage.refusal(mapping, message, "Put it in an FmuConnection with one target.")
    offset, count = stage.vector(mapping, "fmi:usdMapping", 2) or (0, 0)
    for target in targets:
        cells = cells_of(target, attribute, len(scalars))
        stop = offset + count if count or offset else len(cells)
        if not (0 <= offset < stop <= len(cells) and offset % 1 == count % 1 == 0 and stop - offset == len(scalars)):
            sizes = f"{attribute} has {counted(len(cells), 'number')}, and {variable} has {len(scalars)}"
            item = mapping.GetAttribute("fmi:usdMapping") or mapping
            raise stage.refusal(item, f"selects ({offset:g}, {count:g}), but {sizes}", "Author (first, count).")
        place = stage.place(str(mapping.GetPath()))
        for scalar, cell in zip(scalars, cells[int(offset) : int(stop)], strict=True):
            yield Binding(mapping, place, instance, scalar, cell, way == "output")
