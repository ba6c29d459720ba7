"""Does the heavy `Errand`s of a tick on several threads. `crew.c` is the other half.

The tape still runs every routine in its order, on the caller's thread, and a routine only finds its work done. So it
changes no result whether an errand is run, or where, and the clock may decide that.
"""

from __future__ import annotations

import ctypes
import functools
import threading
import weakref
from collections.abc import Sequence
from ctypes import addressof, c_int64, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.graph.tape import INCLUDE, Frame, Routine
from lunco.native import Struct, address_of, indices, load_library

_LOCKS = indices(
    address_of(getattr(ctypes.pythonapi, f"PyThread_{name}"))
    for name in ("allocate_lock", "acquire_lock_timed", "release_lock", "free_lock")
)


@functools.cache
def crew_library() -> ctypes.CDLL:
    library = load_library(Path(__file__).with_name("crew.c"), (INCLUDE,))
    for function, second in ((library.help, c_int64), (library.gather, c_void_p), (library.recall, c_int64)):
        function.restype, function.argtypes = c_int64, [c_void_p, second]
    return library


class _Shared(ctypes.Structure):
    """`Crew` in `crew.c`. It keeps alive what it points at."""

    _fields_ = (
        *((name, c_int64) for name in ("locks", "n_errands", "errands", "queue", "helpers")),
        *((name, c_int64) for name in ("most", "hired", "wanted", "times", "last_row")),
        ("rest", c_int64 * 30),
    )

    def __init__(self, routines: Sequence[Routine], most: int) -> None:
        self._natives = [(*each.errand.native(), each.errand.late) for each in routines if each.errand]
        rows = [(prepare, work, context.address, late, 0, 0) for prepare, work, context, late in self._natives]
        self._tables = np.array(rows, np.int64), np.zeros(len(rows), np.int64), np.zeros(most, np.int64)
        super().__init__(_LOCKS.ctypes.data, len(rows), *(table.ctypes.data for table in self._tables), most)


class Crew:
    """It starts a helper when there is first work for one, and has `threads - 1` at most."""

    def __init__(self, advance: Sequence[Routine], threads: int) -> None:
        """Some of the routines must have errands."""
        having = sorted((each for each in advance if each.errand), key=lambda each: not _is_urgent(each))
        #: Whose each errand is.
        self.owners = [each.owner for each in having]
        self._library, self._shared = crew_library(), _Shared(having, min(threads - 1, len(having)))
        self._helpers: list[threading.Thread] = []
        self._times: NDArray[np.int64] | None = None
        self._dismiss = weakref.finalize(self, self._library.dismiss, ctypes.byref(self._shared))

    def around(self, advance: Sequence[Routine], first: int) -> list[Routine]:
        """Those routines, with its own among them. The errands take their inputs just before the `first`."""
        context = Struct(addressof(self._shared))
        post = Routine(self._hire, native=lambda: (address_of(self._library.post), context))
        routines = [*advance[:first], post, *advance[first:], self._gather(late=True)]
        if urgent := [number for number, each in enumerate(routines) if _is_urgent(each)]:
            routines.insert(urgent[0], self._gather(late=False))
        return routines

    def _hire(self, _: Frame) -> None:
        shared = self._shared
        for number in range(shared.hired, shared.wanted):
            shared.hired += 1  # first, so that after Ctrl-C no number is given twice
            arguments = ctypes.byref(shared), number
            helper = threading.Thread(target=self._library.help, args=arguments, name="lunco-models", daemon=True)
            try:
                helper.start()
            except RuntimeError:  # the system has no more
                shared.most = number
                return
            self._helpers.append(helper)

    def _gather(self, *, late: bool) -> Routine:
        context = Struct(addressof(self._shared), late)

        def run(_: Frame) -> None:
            while self._library.gather(context.address, None):
                pass

        return Routine(run, native=lambda: (address_of(self._library.gather), context))

    def wait(self, frame: Frame) -> None:
        """Until all errands are done."""
        self._gather(late=True).run(frame)

    def time_into(self, times: NDArray[np.int64] | None) -> None:
        """Each errand's nanoseconds go to its column. The rows are a ring of ticks, a power of two long."""
        self._times = times
        self._shared.times, self._shared.last_row = (0, 0) if times is None else (times.ctypes.data, len(times) - 1)

    def recall(self, *, patiently: bool) -> None:
        """Wait until no errand of a failed tick is out. Without patience, or after Ctrl-C, they are abandoned."""
        try:
            while patiently and self._library.recall(addressof(self._shared), False):
                pass
        finally:
            self._library.recall(addressof(self._shared), True)

    def close(self) -> None:
        self.recall(patiently=False)
        self._dismiss()
        for helper in self._helpers:
            helper.join()


def _is_urgent(routine: Routine) -> bool:
    return bool(routine.errand and not routine.errand.late)
