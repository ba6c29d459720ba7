"""Who owns each port of a twin, and what each slot depends on. Nothing here loads a binary."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from lunco.fields import Fields
from lunco.fields.probes import Gauge
from lunco.fmi import Program
from lunco.graph import Participant, Port, Role, SimConnection
from lunco.rigid.world import World
from lunco.simulation import Twin
from lunco.ssp import SystemParameters


def _prims_of(participant: Participant) -> Iterable[str]:
    if isinstance(participant, World | Fields):
        return participant.prims()
    return [participant.setup.path if isinstance(participant, Gauge) else participant.name]


class Relations:
    def __init__(self, twin: Twin) -> None:
        self.twin = twin
        #: The inputs that each output follows on the same tick, and those that it follows a step late.
        self.direct: dict[int, Collection[int]] = {}
        self.late: dict[int, Collection[int]] = {}
        #: The program that has ports on each prim.
        self.programs: dict[str, Program] = {}
        #: The wires between parameters, which were followed when the stage was opened.
        self.passed: list[SimConnection] = []
        #: The twin's authored ports, with those wires still on them.
        self.authored = dict(twin.authored)
        self._owners: dict[str, Participant] = {}
        for participant in twin.participants:
            if isinstance(participant, SystemParameters):
                self.passed = participant.wires(twin.ports)
                self.authored |= participant.followed
            self.direct |= participant.feedthrough()
            self.late |= participant.late()
            if isinstance(participant, Program):
                self.programs |= dict.fromkeys(participant.placements, participant)
            else:
                self._owners = dict.fromkeys(_prims_of(participant), participant) | self._owners
        #: The wire, or the equation of a network, into each slot.
        unmoved = (*twin.wiring.equations, *self.passed)
        self.into = {s.sink: wire for wire in unmoved for s in wire.strands()} | twin.wiring.into
        #: The number of the algebraic loop that each slot is in.
        self.loops = {slot: number for number, loop in enumerate(twin.schedule.loops) for slot in loop.slots}

    def owner(self, port: Port) -> Participant | None:
        """None for a relay, and for a port that a user's participant has put on a prim of another name."""
        if port.role is Role.RELAY:
            return None
        if port.role is Role.SINK:
            return self.twin.sinks
        program, name = self.programs.get(port.prim), port.address.partition(".")[2].partition("[")[0]
        if program and (entry := program.placements[port.prim].layout.entries.get(name)):
            shadowed = port.prim in self._owners and entry[0] is not self.twin.ports[f"{port.prim}.{name}"].spec
            return self._owners[port.prim] if shadowed else program
        return self._owners.get(port.prim)

    def port_at(self, slot: int) -> Port:
        """The port that is this one slot. A number of a vector with no name of its own is `address[index]`."""
        port = self.twin.ports[self.twin.ports.name_of(slot)]
        address = port.address if port.width == 1 else f"{port.address}[{slot - port.slot}]"
        return Port(address, replace(port.spec, default=(0.0,)), slot)

    def source_of(self, program: Program, prim: str) -> str:
        """The asset that a program's prim names, as it is authored. Of a full path, as in the cache, the name."""
        stage = self.twin.stage
        asset = stage.asset(stage.usd.GetPrimAtPath(prim), "info:sourceAsset")
        source = asset[0] if asset else program.description.model_name
        return Path(source).name if Path(source).is_absolute() else source
