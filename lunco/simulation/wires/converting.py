"""Follows units along a stage's wires, and gives each wire its conversions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lunco.graph import Conversion, PortRegistry, Role, SimConnection
from lunco.graph.conversion import Agreement, Measure, measure_of, reconcile
from lunco.stage import AuthoredPort, Stage


def convert_units(
    stage: Stage, authored: Mapping[str, AuthoredPort], ports: PortRegistry, wires: Sequence[SimConnection]
) -> list[SimConnection]:
    """A port with no unit, such as a relay, passes on the unit that it receives, unless its wire is scaled."""
    measures: dict[int, Measure | None] = {}
    plain: dict[int, tuple[SimConnection, tuple[int, ...]]] = {}  # by sink slot, with the source slots
    for wire in wires:
        if not authored[wire.sink.address].scaled:
            plain |= {strand.sink: (wire, strand.sources) for strand in wire.strands()}
            for port in (wire.sink, *wire.sources):
                measures |= zip(port.slots, map(measure_of, ports.specs_of(port)), strict=True)
    declared = dict(measures)

    def agree(slot: int) -> Agreement:
        wire, sources = plain[slot]
        return reconcile([measures[source] for source in sources], declared[slot], relay=wire.sink.role is Role.RELAY)

    readers: dict[int, list[int]] = {}
    for slot in (pending := [slot for slot in plain if not declared[slot]]):
        for source in plain[slot][1]:
            readers.setdefault(source, []).append(slot)
    seen = set()  # so that units which chase each other round a cycle come to rest
    for slot in pending:  # grows as it goes
        if (measure := agree(slot).measure) != measures[slot] and (slot, measures[slot], measure) not in seen:
            seen.add((slot, measures[slot], measure))
            measures[slot] = measure
            pending += readers.get(slot, ())

    def converted(wire: SimConnection) -> SimConnection:
        item = authored[wire.sink.address]
        conversions: dict[int, Conversion] = {}
        for strand in () if item.scaled else wire.strands():
            agreement = agree(strand.sink)
            conversions |= {s: each for s, each in zip(strand.sources, agreement.conversions, strict=True) if each}
            for doubt in agreement.doubts:
                remedy = f"Author the conversion as lunco:factor:{item.name.partition(':')[2]}, even if it is 1."
                stage.diagnostics.warning(stage.place(item.address, wire=True), doubt, remedy)
        return replace(wire, conversions=conversions) if conversions else wire

    return list(map(converted, wires))
