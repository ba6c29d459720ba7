"""Works out time 0, when a state may depend on an input, and so close a cycle that no later tick has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.graph.loops import LoopSolver, Unknowns
from lunco.graph.newton import Point, Unsolved, Vector, solve
from lunco.graph.participant import Participant
from lunco.graph.ports import PortRegistry
from lunco.graph.schedule import Schedule
from lunco.graph.tape import HELD, Frame, PythonTape
from lunco.graph.tearing import Tear, find_loops

_PASSES = 100  # beyond one for each participant


@dataclass(frozen=True)
class Initializer:
    ports: PortRegistry
    participants: Sequence[Participant]
    schedule: Schedule
    loops: Sequence[LoopSolver]
    settle: PythonTape
    frame: Frame

    def run(self) -> None:
        """The slots must hold their initial values."""
        frame, initial = self.frame, self.frame.slots.copy()
        frame.initializing = True
        for participant in self.participants:
            participant.start(frame)
        restless = self._repeat()
        tears = self._tear(np.flatnonzero(restless | ~np.isfinite(frame.slots)).tolist())
        if (unknowns := Unknowns(tears, self.schedule.strands, frame)).slots.size:
            try:
                restless = self._solve(unknowns, initial)
            except Unsolved as failure:
                if failure.point:
                    raise RunError(f"among initial values, {unknowns.explain(failure, self.ports, '')}") from None
                restless = self._repeat()  # what is not finite will be named
        if restless.any():
            names = ", ".join(self.ports.name_of(slot) for slot in np.flatnonzero(restless)[:6])
            raise RunError(f"initial values depend on each other and do not converge: {names}")
        for loop in self.loops:
            if loop.failure:
                raise RunError(loop.failure)
            loop.remember().run(frame)
        frame.initializing = False
        for participant in self.participants:
            participant.begin(frame)
        self.settle.run(1)

    def _repeat(self) -> NDArray[np.bool_]:
        """Settles and initializes in turn until nothing changes. If that fails, marks the slots that still do."""
        slots = self.frame.slots
        restless = np.zeros(len(slots), np.bool_)
        for number in range(len(self.participants) + _PASSES):
            before = slots.copy()
            self.settle.run(1)
            for participant in self.participants:
                participant.initialize(self.frame)
            with np.errstate(all="ignore"):
                changed = ~np.isclose(slots, before, rtol=1e-14, atol=0, equal_nan=True)
            if not changed.any():
                return changed
            restless |= changed & (number > len(self.participants))
        return restless

    def _tear(self, suspects: Collection[int]) -> list[Tear]:
        """Cuts the cycles among some wires, supposing that each output depends on all its participant's inputs."""
        strands = self.schedule.strands
        needs: dict[int, Collection[int]] = {slot: strands[slot].sources for slot in suspects if slot in strands}
        if not needs:
            return []

        def prim(slot: int) -> str:
            return self.ports.name_of(slot).partition(".")[0]

        owners = {prim(slot): each.name for each in self.participants for slot in each.feedthrough()}
        inputs = defaultdict(list)
        for slot in needs:
            inputs[owners.get(prim(slot), prim(slot))].append(slot)
        for source in {source for sources in needs.values() for source in sources} - strands.keys():
            needs[source] = inputs[owners.get(prim(source), prim(source))] if source in suspects else ()
        return [tear for _, tears in find_loops(needs, self.schedule.wires) for tear in tears]

    def _solve(self, unknowns: Unknowns, initial: Vector) -> NDArray[np.bool_]:
        """With the torn slots held, repetition comes to rest, and Newton's method can choose their values."""
        frame = self.frame

        def evaluate(guess: Vector) -> Point | None:
            frame.slots[unknowns.slots] = guess
            return None if self._repeat().any() or any(loop.failure for loop in self.loops) else unknowns.read()

        frame.flags[unknowns.slots] |= HELD
        try:
            frame.slots[unknowns.slots] = solve(evaluate, initial[unknowns.slots], unknowns.discrete, 0.0).guess
            return self._repeat()
        finally:
            frame.flags[unknowns.slots] ^= HELD
