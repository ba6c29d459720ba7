"""Warnings about wires that are legal but probably not what their author meant."""

from __future__ import annotations

from collections.abc import Mapping

from lunco.graph import PortRegistry, Role, SimConnection
from lunco.simulation.wires.wiring import Wiring
from lunco.stage import AuthoredPort, Stage


def lint_wires(
    stage: Stage,
    authored: Mapping[str, AuthoredPort],
    ports: PortRegistry,
    wiring: Wiring,
    uniforms: set[int],
    caveats: Mapping[int, str],
) -> None:
    """`uniforms` are the slots of shader fields. `caveats` are what to say if an input is driven or an output read."""

    def through_relays(wire: SimConnection) -> list[SimConnection]:
        """A wire and those that reach it through relays."""
        found: dict[int, SimConnection] = {}
        for each in (pending := [wire]):
            if each.sink.slot not in found:
                found[each.sink.slot] = each
                pending += (wiring.into[s.slot] for s in each.sources if s.role is Role.RELAY and s.slot in wiring.into)
        return list(found.values())

    for address, item in authored.items():
        port = ports.find(address) if item.sources or item.signal else None
        if port and port.slot in caveats:
            stage.diagnostics.warning(stage.place(address, wire=True), caveats[port.slot])
    for wire in wiring.connections:
        for source in (each for each in wire.sources if each.role is Role.OUTPUT and each.slot in caveats):
            stage.diagnostics.warning(stage.place(wire.sink.address, wire=True), caveats[source.slot])
        for each in through_relays(wire) if wire.sink.slot in uniforms else ():
            if min(each.factor) < 0:
                stage.diagnostics.warning(
                    stage.place(each.sink.address, wire=True),
                    "has a negative factor on the way into a uniform: a factor converts units, and carries no sign",
                    "If the picture needs it, the joint's axis is backwards. Correct its physics:localRot0.",
                )
