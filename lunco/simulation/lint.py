"""Warnings about wires that are legal but probably not what their author meant."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lunco.graph import Port, PortRegistry, Role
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

    def scaled(port: Port) -> bool:
        return bool(authored[port.address].factor or authored[port.address].offset)

    def units_into(port: Port, seen: frozenset[int]) -> set[str]:
        """The declared units that reach a port through relays with no conversion on the way."""
        wire = wiring.into.get(port.slot)
        if not wire or scaled(wire.sink) or port.slot in seen:
            return set()
        relayed = (units_into(s, seen | {port.slot}) if s.role is Role.RELAY else {s.spec.unit} for s in wire.sources)
        return set().union(*relayed) - {""}

    for address, item in authored.items():
        port = ports.find(address) if item.sources or item.signal else None
        if port and port.slot in caveats:
            stage.diagnostics.warning(stage.place(address, wire=True), caveats[port.slot])
    for wire in wiring.connections:
        sink, problems = wire.sink, []
        if sink.slot in uniforms and min(wire.factor) < 0:
            problems.append(
                (
                    "has a negative factor: a factor converts units, and carries no sign",
                    "If the picture needs it, the joint's axis is backwards. Correct its physics:localRot0.",
                )
            )
        for unit in sorted(units_into(sink, frozenset()) if sink.spec.unit else ()):
            if _spelling(unit) != _spelling(sink.spec.unit):
                remedy = f"Author the conversion as lunco:factor:{sink.spec.name}, even if it is 1."
                problems.append((f"is in {sink.spec.unit} but receives {unit}, which is not converted", remedy))
        for message, remedy in problems:
            stage.diagnostics.warning(stage.place(sink.address, wire=True), message, remedy)


def _spelling(unit: str) -> str:
    return re.sub(r"[\s^.*·]", "", unit)
