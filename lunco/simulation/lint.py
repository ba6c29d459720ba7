"""Warnings about wires that are legal but probably not what their author meant."""

from __future__ import annotations

from collections.abc import Mapping

from lunco.graph import PortRegistry, Role, SimConnection
from lunco.graph.units import parse_unit
from lunco.simulation.wiring import Wiring
from lunco.stage import AuthoredPort, Stage


def lint_wires(
    stage: Stage,
    authored: Mapping[str, AuthoredPort],
    ports: PortRegistry,
    wiring: Wiring,
    uniforms: set[int],
    caveats: Mapping[int, str],
) -> None:
    """`uniforms` are the slots of shader fields. `caveats` are what to say if a slot is driven."""

    def through_relays(wire: SimConnection, *, scaled: bool) -> list[SimConnection]:
        """A wire and those that reach it through relays. Unless `scaled`, those that convert are left out."""
        found, seen = [], set()
        for each in (pending := [wire]):
            item = authored[each.sink.address]
            if each.sink.slot not in seen and (scaled or not (item.factor or item.offset)):
                seen.add(each.sink.slot)
                found.append(each)
                pending += (wiring.into[s.slot] for s in each.sources if s.role is Role.RELAY and s.slot in wiring.into)
        return found

    for address, item in authored.items():
        port = ports.find(address) if item.sources or item.signal else None
        if port and port.slot in caveats:
            stage.diagnostics.warning(stage.place(address, wire=True), caveats[port.slot])
    equations = [  # the wires that a network has absorbed
        SimConnection(sink, tuple(filter(None, map(ports.find, item.sources))))
        for address, item in authored.items()
        if item.sources and (sink := ports.find(address)) and sink.role is Role.OUTPUT
    ]
    for wire in (*wiring.connections, *equations):
        sink = wire.sink
        for each in through_relays(wire, scaled=True) if sink.slot in uniforms else ():
            if min(each.factor) < 0:
                stage.diagnostics.warning(
                    stage.place(each.sink.address, wire=True),
                    "has a negative factor on the way into a uniform: a factor converts units, and carries no sign",
                    "If the picture needs it, the joint's axis is backwards. Correct its physics:localRot0.",
                )
        chain = through_relays(wire, scaled=False) if sink.spec.unit else []
        for unit in sorted({source.spec.unit for each in chain for source in each.sources} - {"", sink.spec.unit}):
            sent, taken = parse_unit(unit), parse_unit(sink.spec.unit)
            if not (sent and taken and sent.is_like(taken)):
                stage.diagnostics.warning(
                    stage.place(sink.address, wire=True),
                    f"is in {sink.spec.unit} but receives {unit}, which is not converted",
                    f"Author the conversion as lunco:factor:{sink.spec.name}, even if it is 1.",
                )
