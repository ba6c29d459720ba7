"""The variables of an `FmuInstance`, or the connectors of an `SspInstance`, with their ports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pxr import Usd

from lunco.errors import Diagnostics
from lunco.fmi.archive import unpack
from lunco.fmi.description import read_description
from lunco.fmi.placement import place, port_name
from lunco.fmi.read import FMU_SUFFIXES
from lunco.graph import PortLayout, Role
from lunco.graph.conversion import Measure, measure_of
from lunco.ssp.read import SUFFIXES, read_structure
from lunco.ssp.resolve import resolve
from lunco.ssp.system import PARAMETERS, TEXTS, unique
from lunco.stage import Stage

#: For each type of instance, the attribute that names its file, and the suffixes that the file may have.
INSTANCES = {"FmuInstance": ("fmi:fmu", FMU_SUFFIXES), "SspInstance": ("fmi:ssp", SUFFIXES)}


@dataclass(frozen=True)
class Scalar:
    """One number of a variable."""

    #: Its port, without `inputs:` or `outputs:`.
    port: str
    measure: Measure | None
    #: It takes a value at time 0, and no wire.
    fixed: bool = False


#: By direction, the numbers of each variable that may be mapped so.
Variables = Mapping[str, Mapping[str, list[Scalar]]]


def read_model(stage: Stage, prim: Usd.Prim) -> tuple[Path, Variables]:
    name, suffixes = INSTANCES[prim.GetTypeName()]
    if not (file := stage.file_at(prim, name)):
        raise stage.refusal(prim, "names no model", f"Author `asset {name} = @Model{suffixes[0]}@`.")
    if file.suffix.lower() not in suffixes:
        raise stage.refusal(prim.GetAttribute(name), f"names {file.name}", f"Name a {' or '.join(suffixes)} file.")
    if name == "fmi:ssp":
        return file, _connectors(file)
    description = read_description(unpack(file))
    layout = place(description, "").layout
    names = {each for variable in description.variables for each in (variable.name, *variable.spec.aliases)}
    return file, {way: _variables(layout, f"{way}s:", names) for way in ("input", "output")}


def _variables(layout: PortLayout, side: str, names: set[str]) -> dict[str, list[Scalar]]:
    at = {offset: spec for spec, offset in map(layout.entries.__getitem__, layout.listed)}
    found = {}
    for name in names | {each.rpartition("[")[0] for each in names}:
        if (entry := layout.entries.get(side + name)) and entry[0].content == "number":
            specs = [at[entry[1] + index] for index in range(len(entry[0].default))]
            found[name] = [Scalar(each.name, measure_of(each), each.role is Role.PARAMETER) for each in specs]
    return found


def _connectors(file: Path) -> Variables:
    """Its warnings are given when it is expanded."""
    root = read_structure(file, Diagnostics()).root
    resolve(root, Diagnostics())
    found: dict[str, dict[str, list[Scalar]]] = {"input": {}, "output": {}}
    taken: set[str] = set()
    for each in sorted(root.used(), key=lambda each: port_name(each.name) != each.name):
        port = each.port or unique(port_name(each.name), taken)
        if not (each.array or each.type in TEXTS):
            found["input" if each.receives else "output"][each.name] = [
                Scalar(port, each.unit, each.kind in PARAMETERS)
            ]
    return found
