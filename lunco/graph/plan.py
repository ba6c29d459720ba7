"""Turns a schedule into the routines of a tick, with the slots that they need beyond the ports."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lunco.graph import routines
from lunco.graph.initial import Initializer
from lunco.graph.loops import LoopSolver, routine_of
from lunco.graph.participant import Participant
from lunco.graph.ports import PortRegistry
from lunco.graph.routines import Stimulus, Table
from lunco.graph.schedule import Loop, Schedule
from lunco.graph.tape import FED, HELD, Frame, PythonTape, Routine
from lunco.native import indices

#: Ticks between returns to Python, which is when Ctrl-C is heard.
BATCH = 512


class Plan:
    """What stays the same from one spawn to the next. `participants` are in the order of their names."""

    def __init__(
        self,
        ports: PortRegistry,
        participants: Sequence[Participant],
        schedule: Schedule,
        stimuli: Sequence[Stimulus],
        dt: float,
        runner: Callable[[Sequence[Routine], Frame], PythonTape],
    ) -> None:
        #: The value of each slot before anything has run.
        self.initial = ports.initial_slots()
        #: Its own slots, each by what it keeps and the slot that it keeps it for.
        self.kept: dict[tuple[Hashable, int | None], int] = {}
        #: What runs before the tick is counted.
        self.advance = [routines.keep(schedule.delays)] if schedule.delays else []
        #: What runs after that: slow participants publish what they have kept back, and the graph settles.
        self.arrive: list[Routine] = []
        self._stimuli = stimuli
        self._played = Table([slot for stimulus in stimuli for slot in stimulus.slots], BATCH + 1)
        self._played_until = -1  # the last tick in that table
        fences = []
        # The slowest go first, so that a wish to stop which is put off is their own.
        for participant in sorted(participants, key=lambda each: (not each.early, -each.period)):
            count = len(self.advance)
            self._add_advance(participant)
            if len(self.advance) > count and not type(participant).__module__.startswith("lunco."):
                fences.append(len(self.advance))
        #: The place in `advance` at which the errands may take their inputs.
        self.errands_from = self._keep_errands_within(fences)
        memories = [self._allocate(LoopSolver.initial_memory(loop, self.initial)) for loop in schedule.loops]
        for loop, memory in zip(schedule.loops, memories, strict=True):
            keys = [(n, loop.tears[0].slot) for n in range(2)] + [(2, tear.slot) for tear in loop.tears]
            self.kept.update(zip(keys, memory, strict=True))
        delayed = (sink for sink, wire in schedule.wires.items() if wire.delayed)
        self.kept.update((("delay", sink), schedule.strands[sink].sources[0]) for sink in delayed)
        self.frame = Frame(self.initial.copy(), dt)
        self.frame.flags[[*self._played.slots, *schedule.strands]] = FED
        loops = [
            LoopSolver(loop, schedule.strands, memory, ports, self.frame, runner)
            for loop, memory in zip(schedule.loops, memories, strict=True)
        ]
        self.advance += [loop.remember() for loop in loops]
        solvers = iter(loops)
        settle = [self._played.play()] if stimuli else []
        settle += [next(solvers).settle() if isinstance(s, Loop) else routine_of(s) for s in schedule.steps]
        self.arrive += settle
        #: Settles the present tick again.
        self.settle = runner(settle, self.frame)
        self._initializer = Initializer(ports, participants, schedule, loops, self.settle, self.frame)

    def _allocate(self, values: Iterable[float]) -> range:
        first, self.initial = len(self.initial), np.append(self.initial, list(values))
        return range(first, len(self.initial))

    def _add_advance(self, participant: Participant) -> None:
        if not (advance := participant.advance()):
            return
        advance = replace(advance, owner=participant.name)
        if participant.period == 1:
            self.advance.append(advance)
            return
        beginning, end = routines.deferred(replace(advance, period=participant.period), self._allocate)
        kept = range(len(self.initial) - len(advance.writes) - 1, len(self.initial))
        owed: list[tuple[Hashable, int | None]] = [("owed", slot) for slot in advance.writes]
        self.kept.update(zip([*owed, (participant.name, None)], kept, strict=True))
        self.advance += beginning
        self.arrive += end

    def _keep_errands_within(self, fences: Sequence[int]) -> int:
        """A user's participant may write any slot, so errands are kept only between two such, where most are."""
        advance = self.advance
        stretches = [range(*ends) for ends in pairwise([0, *fences, len(advance)])]
        best = max(stretches, key=lambda stretch: sum(bool(advance[at].errand) for at in stretch))
        advance[:] = [replace(each, errand=None) if at not in best else each for at, each in enumerate(advance)]
        return best.start

    def look_ahead(self, ticks: int) -> None:
        """Have stimulus tabulated from now until `ticks` ahead."""
        if not self._stimuli:
            return
        tick, table = self.frame.tick, self._played
        if not table.first[0] <= tick <= self._played_until - ticks:
            times = np.arange(tick, tick + len(table.rows), dtype=np.float64) * self.frame.dt
            table.rows[:] = np.hstack([stimulus.signal(times) for stimulus in self._stimuli])
            table.first[0], self._played_until = tick, tick + len(table.rows) - 1

    def start(self) -> None:
        """Work out time 0, from the initial values and those that are held."""
        self.frame.stopping = False
        np.copyto(self.frame.slots, self.initial, where=self.frame.flags & HELD == 0)
        self._initializer.run()

    def take_up(
        self, before: Plan, moved: Mapping[int, int], namesakes: Sequence[tuple[Participant, Participant | None]]
    ) -> None:
        """Go on from the plan before a spawn, whose slots have `moved`.

        Newcomers start as at time 0. Whatever that, or `carry`, writes in the others' slots is taken back.
        """
        frame, pairs = self.frame, dict(moved)
        for (kind, owner), slot in before.kept.items():
            if (key := (kind, None if owner is None else moved.get(owner, -1))) in self.kept:
                pairs[slot] = self.kept[key]
        targets, values = indices(pairs.values()), before.frame.slots[indices(pairs)]
        frame.tick, frame.slots[targets] = before.frame.tick, values
        frame.flags[targets] |= before.frame.flags[indices(pairs)] & HELD
        self.look_ahead(0)
        for participant, previous in namesakes:
            if previous:
                participant.carry(previous, frame)
        frame.slots[targets] = values
        replace(self._initializer, participants=[each for each, previous in namesakes if not previous]).run()
        for (kind, owner), slot in self.kept.items():
            if kind == "owed":
                frame.slots[slot] = frame.slots[owner]
        frame.slots[targets] = values
        self.settle.run(1)
        for participant in (each for each, previous in namesakes if previous):
            participant.resume(frame)
        self.settle.run(1)
