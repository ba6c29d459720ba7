"""Orders wires and participants so that everything is computed after what it depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lunco.graph.connection import SimConnection, Strand
from lunco.graph.participant import Participant


@dataclass(frozen=True)
class Evaluation:
    """One call on a participant: take these input slots, give these output slots."""

    participant: Participant
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(frozen=True)
class Schedule:
    #: What settles a tick. A list of strands is moved in its order.
    steps: Sequence[list[Strand] | Evaluation] = ()
    #: Moved just before everything advances. They fill the memories of delayed wires.
    delays: Sequence[Strand] = ()


class CycleError(Exception):
    """Slots that depend on each other with no state between them, in the direction that values flow."""

    def __init__(self, slots: Sequence[int]) -> None:
        super().__init__(slots)
        self.slots = slots


def make_schedule(participants: Sequence[Participant], connections: Sequence[SimConnection]) -> Schedule:
    """Sort slot by slot, so that a cycle through a state is no cycle.

    A participant is evaluated once if it can be. It is evaluated in parts only when nothing else is ready.
    """
    strands: dict[int, Strand] = {}
    delays: list[Strand] = []
    for wire in connections:
        for index, strand in enumerate(wire.strands()):
            if wire.memory is None:
                strands[strand.sink] = strand
            else:
                delays.append(strand._replace(sink=wire.memory + index))
                strands[strand.sink] = Strand(strand.sink, (wire.memory + index,))
    needs: dict[int, Collection[int]] = {sink: strand.sources for sink, strand in strands.items()}
    ordered = sorted(participants, key=lambda participant: participant.name)
    owner: dict[int, int] = {}
    remaining: list[int] = []
    for index, participant in enumerate(ordered):
        outputs = participant.feedthrough()
        needs |= outputs
        owner |= dict.fromkeys(outputs, index)
        remaining.append(len(outputs))

    users: dict[int, list[int]] = defaultdict(list)
    waiting = dict.fromkeys(needs, 0)
    for slot, sources in needs.items():
        for source in sources:
            if source in needs:
                users[source].append(slot)
                waiting[slot] += 1

    wires: list[int] = []  # sinks whose sources are all known
    ready: dict[int, list[int]] = defaultdict(list)  # outputs whose inputs are all known, by participant
    complete: list[int] = []  # participants whose remaining outputs are all ready

    def release(slot: int) -> None:
        if slot in strands:
            wires.append(slot)
            return
        ready[owner[slot]].append(slot)
        if len(ready[owner[slot]]) == remaining[owner[slot]]:
            complete.append(owner[slot])

    def finish(slot: int) -> None:
        del waiting[slot]
        for user in users.get(slot, ()):
            waiting[user] -= 1
            if not waiting[user]:
                release(user)

    for slot in [slot for slot, count in waiting.items() if not count]:
        release(slot)
    schedule: list[list[Strand] | Evaluation] = []
    while waiting:
        for sink in wires:  # grows as it goes: a relay's wire may release the next
            finish(sink)
        if wires:
            schedule.append([strands[sink] for sink in wires])
            wires.clear()
        chosen = sorted(complete or (i for i, slots in ready.items() if any(s in users for s in slots)))
        complete.clear()
        if waiting and not chosen:
            raise CycleError(_cycle(needs, [slot for slot, count in waiting.items() if count]))
        for index in chosen:
            given = sorted(ready.pop(index))
            remaining[index] -= len(given)
            taken = sorted({source for slot in given for source in needs[slot]})
            schedule.append(Evaluation(ordered[index], tuple(taken), tuple(given)))
            for slot in given:
                finish(slot)
    return Schedule(schedule, delays)


def _cycle(needs: dict[int, Collection[int]], stuck: Sequence[int]) -> list[int]:
    import networkx  # slow to import, and needed only for the error

    graph = networkx.DiGraph((source, slot) for slot in sorted(stuck) for source in needs[slot])
    return [source for source, _ in networkx.find_cycle(graph)]
