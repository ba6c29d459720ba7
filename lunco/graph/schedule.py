"""Orders wires and participants so that everything is computed after what it depends on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from lunco.graph.connection import SimConnection, Strand
from lunco.graph.participant import Participant
from lunco.graph.tearing import Needs, Tear, find_loops, late_cycles


@dataclass(frozen=True)
class Evaluation:
    """One call on a participant: take these input slots, give these output slots."""

    participant: Participant
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@dataclass(frozen=True)
class Loop:
    """Slots that depend on each other with no state between them."""

    slots: frozenset[int]
    tears: tuple[Tear, ...]
    #: Computes its other slots from the torn ones. It holds no loop.
    body: Sequence[Step]


#: A list of strands is moved in its order.
Step = list[Strand] | Evaluation | Loop


@dataclass(frozen=True)
class Schedule:
    #: What settles a tick.
    steps: Sequence[Step] = ()
    #: Moved just before everything advances. They fill the memories of delayed wires.
    delays: Sequence[Strand] = ()
    #: By sink slot in address order, each wire and what it does as a tick settles.
    wires: Mapping[int, SimConnection] = field(default_factory=dict)
    strands: Mapping[int, Strand] = field(default_factory=dict)
    #: Cycles that cannot be solved, each starting with an input and a `Participant.late` output that follows it.
    late_cycles: Sequence[tuple[int, ...]] = ()

    @property
    def loops(self) -> list[Loop]:
        return [step for step in self.steps if isinstance(step, Loop)]


def make_schedule(participants: Sequence[Participant], connections: Sequence[SimConnection]) -> Schedule:
    """Sort slot by slot, so that a cycle through a state is no cycle."""
    wires: dict[int, SimConnection] = {}
    strands: dict[int, Strand] = {}
    delays: list[Strand] = []
    for wire in sorted(connections, key=lambda each: each.sink.address):
        for index, strand in enumerate(wire.strands()):
            wires[strand.sink] = wire
            strands[strand.sink] = strand if wire.memory is None else Strand(strand.sink, (wire.memory + index,))
            delays += [] if wire.memory is None else [strand._replace(sink=wire.memory + index)]
    needs: dict[int, Collection[int]] = {sink: strand.sources for sink, strand in strands.items()}
    late: dict[int, Collection[int]] = {}
    ordered = sorted(participants, key=lambda participant: participant.name)
    owner: dict[int, int] = {}
    for index, participant in enumerate(ordered):
        outputs = participant.feedthrough()
        needs |= outputs
        late |= participant.late()
        owner |= dict.fromkeys(outputs, index)

    # To the rest of the graph a loop is one node, with a negative number, that gives all its slots.
    sorter, outer = _Sorter(ordered, owner, strands), dict(needs)
    for slots, tears in find_loops(needs, wires):
        body = sorter.sort({slot: needs[slot] for slot in sorted(slots - {tear.slot for tear in tears})})
        node = -1 - len(sorter.loops)
        sorter.loops[node] = Loop(slots, tears, body)
        outer[node] = {source for slot in slots for source in needs[slot]} - slots
        outer |= dict.fromkeys(slots, (node,))
    return Schedule(sorter.sort(outer), delays, wires, strands, list(late_cycles(needs, late)))


@dataclass
class _Sorter:
    participants: Sequence[Participant]
    #: The index of the participant that computes each output.
    owner: Mapping[int, int]
    strands: Mapping[int, Strand]
    loops: dict[int, Loop] = field(default_factory=dict)

    def sort(self, needs: Needs) -> list[Step]:
        """A participant is evaluated once if it can be. It is evaluated in parts only when nothing else is ready."""
        looped = {slot for loop in self.loops.values() for slot in loop.slots}
        remaining = Counter(self.owner[slot] for slot in needs if slot in self.owner and slot not in looped)
        users: dict[int, list[int]] = defaultdict(list)
        waiting = dict.fromkeys(needs, 0)
        for slot, sources in needs.items():
            for source in sources:
                if source in needs:
                    users[source].append(slot)
                    waiting[slot] += 1

        wires: list[int] = []  # sinks whose sources are all known
        loops: list[int] = []  # likewise
        ready: dict[int, list[int]] = defaultdict(list)  # outputs whose inputs are all known, by participant
        complete: list[int] = []  # participants whose remaining outputs are all ready

        def release(slot: int) -> None:
            if slot in looped:
                finish(slot)
            elif slot in self.loops:
                loops.append(slot)
            elif slot in self.strands:
                wires.append(slot)
            else:
                ready[index := self.owner[slot]].append(slot)
                if len(ready[index]) == remaining[index]:
                    complete.append(index)

        def finish(slot: int) -> None:
            del waiting[slot]
            for user in users.get(slot, ()):
                waiting[user] -= 1
                if not waiting[user]:
                    release(user)

        for slot in [slot for slot, count in waiting.items() if not count]:
            release(slot)
        steps: list[Step] = []
        while waiting:
            for sink in wires:  # grows as it goes: a relay's wire may release the next
                finish(sink)
            if wires:
                steps.append([self.strands[sink] for sink in wires])
                wires.clear()
            if loops:
                steps.append(self.loops[node := loops.pop()])
                finish(node)
                continue
            chosen = sorted(complete or (i for i, slots in ready.items() if any(s in users for s in slots)))
            complete.clear()
            for index in chosen:
                given = sorted(ready.pop(index))
                remaining[index] -= len(given)
                taken = sorted({source for slot in given for source in needs[slot]})
                steps.append(Evaluation(self.participants[index], tuple(taken), tuple(given)))
                for slot in given:
                    finish(slot)
        return steps
