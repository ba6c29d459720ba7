"""The tape: a list of routines, run by Python (the reference) or by the C kernel, with the same bits."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.native import Struct, address_of, indices, load_library

#: The folder with `frame.h`, for participants that have routines in C.
INCLUDE = Path(__file__).with_name("include")

#: A write holds the slot, so wires and stimulus leave it alone.
HELD = 1
#: A wire or stimulus feeds the slot.
FED = 2
#: The owner of the routines that are no one else's.
TAPE = "the tape"


class Frame(ctypes.Structure):
    """The slots and the clock, as routines see them. Mirrors `frame.h`."""

    _fields_ = (
        ("_slots", ctypes.c_void_p),
        ("_flags", ctypes.c_void_p),
        ("tick", ctypes.c_int64),
        ("dt", ctypes.c_double),
        ("initializing", ctypes.c_int64),
        ("stopping", ctypes.c_int64),
        ("trial", ctypes.c_int64),
    )
    tick: int
    dt: float
    #: While time 0 is being worked out, values may pass through infinity and NaN.
    initializing: int
    #: A routine sets this to end the run, well, once the present tick is complete.
    stopping: int
    #: While a loop is being solved, inputs are guesses, and no event may act on them for good.
    trial: int

    def __init__(self, slots: NDArray[np.float64], dt: float) -> None:
        self.slots = slots
        #: HELD and FED for each slot. An input with neither has its initial value.
        self.flags = np.zeros(len(slots), np.uint8)
        super().__init__(slots.ctypes.data, self.flags.ctypes.data, 0, dt, 0, 0, 0)

    @property
    def time(self) -> float:
        return self.tick * self.dt


@dataclass(frozen=True)
class Errand:
    """The slow part of an advance, which the kernel may have done beforehand, on another thread, beside anything else.

    The participant's routines must then give what they would have given without it, messages and failures too. If the
    tick fails before they have run, its state is of no tick until it is restored.
    """

    #: Gives two C functions and their context. `int64_t prepare(void *, const Frame *)` runs on the tape's thread
    #: once its inputs are final. It copies what the work needs from the slots, and says whether there is any.
    #: `int64_t work(void *, const _Atomic int64_t *abandoned)` may then touch only what is its participant's alone.
    #: A long wait in it should end once `*abandoned` is set. It returns 0 or, if it knows better than a clock around
    #: the call, the nanoseconds that it was busy.
    native: Callable[[], tuple[int, int, Struct]]
    #: The advance can run while the work does, and only settling needs it done.
    late: bool = False


@dataclass(frozen=True)
class Routine:
    """One operation of the tape."""

    #: Does the work. It returns 0 or None, or a status that stops the run.
    run: Callable[[Frame], int | None]
    #: The slots that it writes. A non-finite value in one stops the run.
    writes: Sequence[int] = ()
    #: Gives a C function `int64_t (void *context, Frame *)` that does the same, and its context.
    native: Callable[[], tuple[int, Struct]] | None = None
    #: Says what a status means.
    explain: Callable[[int], str] = "stopped with status {}".format
    period: int = 1
    #: Whose time it is, in a profile. The engine sets it for participants.
    owner: str = TAPE
    #: For an advance that may be worth a thread.
    errand: Errand | None = None


class Fault(Exception):
    """A routine failed with `status`, or wrote a non-finite value if that is 0."""

    def __init__(self, routine: Routine, status: int) -> None:
        super().__init__(status)
        self.routine, self.status = routine, status

    def describe(self, frame: Frame, name_of: Callable[[int], str]) -> str:
        if self.status:
            return self.routine.explain(self.status)
        slot = next(slot for slot in self.routine.writes if not np.isfinite(frame.slots[slot]))
        return f"{name_of(slot)} is not finite ({frame.slots[slot]})"


def kernel() -> ctypes.CDLL:
    return load_library(Path(__file__).with_name("kernel.c"), (INCLUDE,))


class _Cursor(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in ("passes", "position", "status", "pausing"))


class PythonTape:
    """The readable runner, and the one for machines with no C compiler."""

    def __init__(self, routines: Sequence[Routine], frame: Frame) -> None:
        self._routines = routines
        self._writes = [indices(sorted(routine.writes)) for routine in routines]  # in order, for the cache
        self._frame = frame
        self._cursor = _Cursor()

    def pause(self) -> None:
        """From another thread: `run` returns when the pass under way is complete."""
        self._cursor.pausing = 1

    def run(self, passes: int) -> None:
        self._cursor.pausing = 0
        for _ in range(passes):
            if self._frame.stopping:
                return
            for position, routine in enumerate(self._routines):
                if self._frame.tick % routine.period == 0:
                    self._call(position)
            if self._cursor.pausing:
                return

    def _call(self, position: int) -> None:
        frame, routine = self._frame, self._routines[position]
        status = routine.run(frame) or 0
        if status or not (frame.initializing or np.isfinite(frame.slots[self._writes[position]]).all()):
            raise Fault(routine, status)


class KernelTape(PythonTape):
    """Runs in C. At a routine that has no C form it returns to Python, which calls it and resumes."""

    _NEEDS_PYTHON, _FAULT = 1, 2

    def __init__(self, routines: Sequence[Routine], frame: Frame) -> None:
        super().__init__(routines, frame)
        self._natives = [routine.native() if routine.native else (0, Struct()) for routine in routines]
        rows = [
            (function, context.address, routine.period, len(writes), writes.ctypes.data)
            for routine, (function, context), writes in zip(routines, self._natives, self._writes, strict=True)
        ]
        self._operations = np.array(rows, np.int64)
        self._run = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(address_of(kernel().run_tape))
        self._arguments = (
            self._operations.ctypes.data,
            len(routines),
            ctypes.addressof(frame),
            ctypes.addressof(self._cursor),
        )

    def run(self, passes: int) -> None:
        cursor = self._cursor
        cursor.passes, cursor.position, cursor.pausing = passes, 0, 0
        while (outcome := self._run(*self._arguments)) == self._NEEDS_PYTHON:
            self._call(cursor.position)
            cursor.position += 1
        if outcome == self._FAULT:
            raise Fault(self._routines[cursor.position], cursor.status)
