"""Solves an algebraic loop as a tick settles. Both runners call this, and run the loop's body their own way."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lunco.errors import RunError
from lunco.graph import routines
from lunco.graph.connection import Strand
from lunco.graph.newton import Point, Unsolved, Vector, solve
from lunco.graph.participant import Participant
from lunco.graph.ports import PortRegistry
from lunco.graph.schedule import Evaluation, Loop, Step
from lunco.graph.tape import HELD, Fault, Frame, PythonTape, Routine
from lunco.graph.tearing import Tear
from lunco.native import indices

_EVENT_ROUNDS = 20


def routine_of(step: Step) -> Routine:
    """For any step but a loop."""
    if isinstance(step, Evaluation):
        routine = step.participant.settle(step.inputs, step.outputs)
        return replace(routine, period=step.participant.period, owner=step.participant.name)
    assert not isinstance(step, Loop)
    return routines.move_wires(step)


class Unknowns:
    """Torn slots, as the vector that is solved for."""

    def __init__(self, tears: Sequence[Tear], strands: Mapping[int, Strand], frame: Frame) -> None:
        """Those that a write holds are left out."""
        self._tears = [tear for tear in tears if not frame.flags[tear.slot] & HELD]
        self._strands, self._frame = [strands[tear.slot] for tear in self._tears], frame
        self.slots = indices(tear.slot for tear in self._tears)
        self.discrete = np.array([tear.discrete for tear in self._tears], np.bool_)

    def read(self) -> Point | None:
        """Compares them with what their wires now send. None if that is not finite."""
        slots = self._frame.slots
        image = [strand.value(slots) for strand in self._strands]
        size = [max(abs(slots.item(strand.sink)), strand.size(slots)) for strand in self._strands]
        finite = all(map(math.isfinite, image + size))
        return Point(slots[self.slots], np.array(image), np.array(size)) if finite else None

    def explain(self, failure: Unsolved, ports: PortRegistry, obstacle: str) -> str:
        """The cycle with the worst residual. `obstacle` is what last went wrong at a guess."""
        point, worst = failure.point, 0
        if point:
            worst = int(np.argmax(np.abs(point.residual) / np.where(point.size > 0, point.size, 1)))
        names = [ports.name_of(slot) for slot in self._tears[worst].cycle]
        text = f"the algebraic loop {' → '.join([*names, names[0]])} was not solved: {failure}"
        if point:
            text += f"; the residual is {point.residual[worst]:.6g} with {names[0]} = {point.guess[worst]:.6g}"
        return f"{text} (at one guess, {obstacle})" if obstacle else text


class _Refused(Exception):
    """A participant cannot be evaluated at a guess, but can be at another."""


class LoopSolver:
    """Every solution starts from the last tick's, which slots keep. So settling twice gives the same bits."""

    def __init__(
        self,
        loop: Loop,
        strands: Mapping[int, Strand],
        memory: Sequence[int],
        ports: PortRegistry,
        frame: Frame,
        runner: Callable[[Sequence[Routine], Frame], PythonTape],
    ) -> None:
        """`memory` is slots of its own, which start as `initial_memory` says."""
        self._loop, self._strands, self._ports, self._frame = loop, strands, ports, frame
        self._rough, *kept = memory
        self._memory = dict(zip((self._rough, *(tear.slot for tear in loop.tears)), kept, strict=True))
        self._slots = indices(loop.slots)
        self._owners: dict[int, Participant] = {}
        body = [self._routine(step) for step in loop.body]
        self._body = runner(body, frame)
        taken = (slot for step in loop.body if isinstance(step, Evaluation) for slot in step.inputs)
        sources = (source for slot in loop.slots & strands.keys() for source in strands[slot].sources)
        self._feeding = indices({*taken, *sources} - loop.slots)
        self._obstacle = ""
        #: Why it was not solved when it last ran. While initializing, a later pass may yet solve it.
        self.failure = ""

    @staticmethod
    def initial_memory(loop: Loop, initial: Vector) -> list[float]:
        """`Point.rough` now and at the last tick, and the last tick's value of each tear."""
        return [0.0, 0.0, *(initial[tear.slot] for tear in loop.tears)]

    def _routine(self, step: Step) -> Routine:
        routine = routine_of(step)
        if not isinstance(step, Evaluation):
            return routine

        def run(frame: Frame) -> int | None:
            try:
                return routine.run(frame)
            except RunError as error:
                if frame.trial and step.participant.recover():
                    raise _Refused(str(error)) from None
                raise

        guarded = replace(routine, run=run)
        self._owners[id(guarded)] = step.participant
        return guarded

    def remember(self) -> Routine:
        """Makes the present solution the one to start from."""
        return routines.keep([Strand(kept, (slot,)) for slot, kept in self._memory.items()])

    def settle(self) -> Routine:
        return Routine(self._settle, owner=f"the algebraic loop at {self._ports.name_of(self._loop.tears[0].slot)}")

    def _settle(self, frame: Frame) -> None:
        unknowns, before = Unknowns(self._loop.tears, self._strands, frame), frame.slots[self._slots]
        self.failure = self._obstacle = ""
        try:
            self._solve(unknowns)
        except BaseException as error:
            frame.slots[self._slots] = before  # no guess is left to be read
            if not isinstance(error, Unsolved):
                raise
            self.failure = unknowns.explain(error, self._ports, self._obstacle)
            if not frame.initializing:
                raise RunError(self.failure) from None

    def _solve(self, unknowns: Unknowns) -> None:
        slots = self._frame.slots

        def evaluate(guess: Vector) -> Point | None:
            slots[unknowns.slots] = guess
            return unknowns.read() if self._try() else None

        slots[self._rough] = slots[self._memory[self._rough]]
        if not unknowns.slots.size:
            self._run(trial=False)
            return
        start = slots[[self._memory[slot] for slot in unknowns.slots]]
        largest = float(np.abs(slots[self._feeding]).max(initial=0))
        for _ in range(_EVENT_ROUNDS):
            found = solve(evaluate, start, unknowns.discrete, largest, rough=bool(slots[self._rough]))
            slots[self._rough] = found.rough
            slots[unknowns.slots] = start = found.guess
            self._run(trial=False)  # events may now act, and move the solution
            if (final := unknowns.read()) and (np.abs(final.residual) <= np.abs(found.residual)).all():
                return
        raise Unsolved("each solution sets off an event that moves it", final)

    def _try(self) -> bool:
        """Runs the body on a guess, and says whether that gave values."""
        try:
            self._run(trial=True)
        except _Refused as refusal:
            self._obstacle = str(refusal)
            return False
        return True

    def _run(self, *, trial: bool) -> None:
        frame = self._frame
        stopping, frame.stopping, frame.trial = frame.stopping, 0, trial  # a tape that is stopping would not start
        try:
            self._body.run(1)
        except Fault as fault:
            said, owner = fault.describe(frame, self._ports.name_of), self._owners.get(id(fault.routine))
            recovers = trial and (not fault.status or (owner and owner.recover()))
            raise _Refused(said) if recovers else RunError(said) from None
        finally:
            frame.stopping, frame.trial = stopping or (frame.stopping and not trial), 0
