"""Programs as the components of an export."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path

from lunco.errors import Diagnostic
from lunco.fmi import Program
from lunco.fmi.archive import unpack
from lunco.fmi.hosting import PREFIX, Feedthrough
from lunco.graph import PortRegistry, Role
from lunco.modelica import Source, translate
from lunco.ssp.document import Location
from lunco.ssp.fmu import Model
from lunco.ssp.system import SETTINGS, Connector, Element
from lunco.stage import Stage


class Components:
    def __init__(self, stage: Stage, ports: PortRegistry, programs: Sequence[Program], scratch: Path) -> None:
        self._stage, self._ports, self._scratch = stage, ports, scratch
        self._model = functools.cache(lambda folder: Model(Location.of(folder / "modelDescription.xml")))
        self.variable_at: dict[int, Connector] = {}
        #: The slots that take a value.
        self.taking: dict[int, None] = {}
        #: By the program's path.
        self.elements = {program.name: self._component(program) for program in programs}

    def _component(self, program: Program) -> Element:
        stage, prim = self._stage, self._stage.usd.GetPrimAtPath(min(program.placements))
        fmu = program.file or program.folder()
        variables = self._model(fmu if fmu.is_dir() else unpack(fmu)).variables()
        element = Element(program.name.rpartition("/")[2], fmu=fmu, variables=variables)
        for path, placement in program.placements.items():
            for name in placement.layout.listed:
                spec, offset = placement.layout.entries[name]
                if (port := self._ports[f"{path}.{name}"]).spec is not spec:
                    continue  # a body has this name
                for slot, number in zip(port.slots, placement.variables[offset:], strict=False):
                    own = program.description.variables[number].name
                    self.variable_at[slot] = variable = variables.get(own) or variables[own.rpartition("[")[0]]
                    if variable.array:  # a structural parameter may have resized it, and its last element tells
                        variable.size = tuple(map(int, own[len(variable.name) + 1 : -1].split(",")))
                    if port.role is not Role.OUTPUT and variable.settable:
                        self.taking[slot] = None
        for each in variables.values():
            if each.kind == "output":  # an input is listed once it is wired: some tools zero a listed one that is not
                element.connectors[each.name] = each
        for key, kind in SETTINGS.items():
            if (attribute := prim.GetAttribute(PREFIX + key)) and attribute.HasAuthoredValue():
                name = attribute.GetName()
                element.settings[key] = kind(stage.value(prim, name) if kind is str else stage.number(prim, name, 0))
        if kept := sorted(element.settings):
            stage.warn(prim, f"only lunco keeps its {', '.join(kept)}", "Set the same in any other tool.")
        exchange = program.hosting.feedthrough is Feedthrough.MODEL_EXCHANGE
        element.settings["interface"] = "modelExchange" if exchange else "coSimulation"
        if list(program.placements) != [program.name]:
            message = "is exported as one FMU, whose variables start with the names of its members"
            stage.diagnostics.extend([Diagnostic("note", stage.place(program.name), message)])
        return element

    def adder(self, count: int) -> Element:
        """`y = u1 + u2 + …`, since an SSP connector has one source."""
        name, terms = f"Sum{count}", [f"u{n + 1}" for n in range(count)]
        file = self._scratch / f"{name}.mo"
        file.write_text(
            f"model {name} input Real {', '.join(terms)}; output Real y; equation y = {' + '.join(terms)}; end {name};"
        )
        folder = translate(Source(file)).compile()
        return Element(
            "Sum", description="Adds the sources of one wire.", fmu=folder, variables=self._model(folder).variables()
        )
