"""Says where two runs differ in one tick."""

from __future__ import annotations

import numpy as np

from lunco.determinism.messages import Tick
from lunco.determinism.report import Difference
from lunco.graph import Role
from lunco.graph.hashing import GRAPH
from lunco.simulation import Twin
from lunco.text import show_text


def differ(first: Tick, second: Tick) -> bool:
    if first.slots is None or second.slots is None:
        return False
    return first.slots != second.slots or bool(first.digests and second.digests and first.digests != second.digests)


def blame(twin: Twin, tick: int, runs: tuple[str, str], first: Tick, second: Tick) -> Difference:
    """A difference spreads along the wires within its tick. The port that is named got it from no other."""
    ports, pieces = twin.ports, []
    if (one := first.digests) and (other := second.digests):
        pieces = [key for key in one | other if one.get(key) != other.get(key) and key != (GRAPH, "slots")]
    rows = [np.frombuffer(each.slots or b"", np.uint64) for each in (first, second)]
    if len(rows[0]) != len(rows[1]):
        return Difference(tick, tick, runs, GRAPH, ("number of slots",))
    slots = set(np.flatnonzero(rows[0] != rows[1]).tolist())
    needs = {slot: inputs for each in twin.participants for slot, inputs in each.feedthrough().items()}
    listed = {slot: port for port in ports for slot in port.slots if slot in slots}
    wired = {slot for wire in twin.wiring.connections for slot in wire.sink.slots}

    def rank(slot: int) -> tuple[bool, bool, bool]:
        follows = slot in wired or not slots.isdisjoint(needs.get(slot, ()))
        return follows, slot not in listed, slot in listed and listed[slot].role is not Role.OUTPUT

    def pieces_of(participant: str) -> tuple[str, ...]:
        return tuple(what for name, what in pieces if name == participant)

    if not slots:
        participant = min((name for name, _ in pieces), key=lambda name: name == GRAPH, default=GRAPH)
        return Difference(tick, tick, runs, participant, pieces_of(participant) or ("layout of the slots",))
    slot = min(sorted(slots), key=rank)
    participant = (slot < len(ports) and ports.owner_of(slot)) or GRAPH
    if not (port := listed.get(slot)):
        return Difference(tick, tick, runs, participant, pieces_of(participant) or ("slots that no port names",))
    numbers = [row.view(np.float64).item(slot) for row in rows]
    values = tuple(
        repr(number) if port.spec.content == "number" else show_text(each.texts[number])
        for each, number in zip((first, second), numbers, strict=True)
    )
    address = port.address + f"[{slot - port.slot}]" * (port.width > 1)
    return Difference(tick, tick, runs, participant, pieces_of(participant), address, values)
