"""Where a tick's time goes. The clock is read by routines of its own, so a tape without them pays nothing."""

from __future__ import annotations

import ctypes
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.graph.tape import INCLUDE, TAPE, Frame, Routine
from lunco.native import Struct, address_of, load_library

#: What `Profile.charge` takes: a part of the owner's time, work beside it, and the cost of measuring those.
WAITS, PASSES, MEASURING = "waits for the GPU", "GPU passes", "measuring"

_ROWS = 256  # ticks whose times are kept one by one. A power of two
_BINS_IN_OCTAVE, _OCTAVES = 32, 44


def clock_library() -> ctypes.CDLL:
    return load_library(Path(__file__).with_name("profile.c"), (INCLUDE,))


class Spread:
    """Any number of durations, in constant memory. The total is exact, and quantiles are right to 1.1%."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._counts = np.zeros(_BINS_IN_OCTAVE * _OCTAVES, np.int64)

    def add(self, seconds: NDArray[np.float64]) -> None:
        self.seconds += float(seconds.sum())
        bins = np.rint(_BINS_IN_OCTAVE * np.log2(np.maximum(1e9 * seconds, 1))).astype(np.intp)
        np.add.at(self._counts, np.minimum(bins, len(self._counts) - 1), 1)

    def quantile(self, share: float, count: int) -> float:
        """Of `count` durations, of which those that were not added are 0."""
        index = int(np.searchsorted(self._counts.cumsum() + (count - self._counts.sum()), share * count))
        return 1e-9 * 2 ** (index / _BINS_IN_OCTAVE) if index else 0.0


class Profile:
    """The time that each owner of routines takes in a tick. A tick that fails is left out."""

    def __init__(self) -> None:
        self.ticks = 0
        self.whole = Spread()
        #: What the owners' times add up to beyond `whole`, because threads spent it at once.
        self.overlap = Spread()
        #: By owner and kind. The kind of the owner's own time is empty.
        self.spreads: defaultdict[tuple[str, str], Spread] = defaultdict(Spread)
        #: Called before ticks are summed up, to bring in the durations that are still to be charged.
        self.before_collecting: Callable[[], None] = lambda: None
        self._owners: list[str] = []  # of the time between each two columns
        self._stamps = np.zeros((_ROWS, 1), np.int64)
        self._errands: dict[str, NDArray[np.int64]] = {}
        self._charged: defaultdict[tuple[str, str], NDArray[np.float64]] = defaultdict(lambda: np.zeros(_ROWS))

    def timed(self, before: Sequence[Routine], after: Sequence[Routine]) -> list[Routine]:
        """A tick's routines with the clock's among them. The last of `before` counts the tick."""
        self.collect()
        runs = [
            (owner, list(run), counted)
            for counted, some in enumerate([before[:-1], [before[-1], *after]])
            for owner, run in itertools.groupby(some, lambda routine: routine.owner)
        ]
        self._owners, self._stamps = [owner for owner, _, _ in runs], np.zeros((_ROWS, len(runs) + 1), np.int64)
        tape = [Routine(lambda _: self.collect(), period=_ROWS), self._stamp(0, 0)]
        for column, (_, run, counted) in enumerate(runs, 1):
            tape += [*run, self._stamp(column, counted)]
        return tape

    def errand_times(self, owners: Sequence[str]) -> NDArray[np.int64]:
        """For `Crew.time_into`. An errand is its owner's time, though it passes while the tape's own routines run."""
        times = np.zeros((_ROWS, len(owners)), np.int64)
        self._errands = dict(zip(owners, times.T, strict=True))
        return times

    def _stamp(self, column: int, counted: int) -> Routine:
        stamps = self._stamps

        def run(frame: Frame) -> None:
            stamps[(frame.tick - counted) % _ROWS, column] = time.perf_counter_ns()

        def native() -> tuple[int, Struct]:
            context = Struct(stamps.reshape(-1)[column:], stamps.shape[1], _ROWS - 1, counted)
            return address_of(clock_library().stamp), context

        return Routine(run, native=native)

    def charge(self) -> Callable[[str, float], None]:
        """From within a routine: what adds seconds of a kind to its owner's tick, now or in `before_collecting`."""
        rows = np.flatnonzero((self._stamps[:, 0] != 0) & (self._stamps[:, -1] == 0))
        if not len(rows):
            return lambda kind, seconds: None
        owner = self._owners[np.count_nonzero(self._stamps[rows[-1]]) - 1]

        def add(kind: str, seconds: float) -> None:
            self._charged[owner, kind][rows[-1]] += seconds

        return add

    def collect(self) -> None:
        """Between two ticks: sum up those that are complete."""
        self.before_collecting()
        complete = self._stamps[:, -1] != 0
        spans = 1e-9 * np.diff(self._stamps[complete])
        own: defaultdict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(spans)))
        for owner, span in zip(self._owners, spans.T, strict=True):
            own[owner] += span
        for (owner, kind), seconds in self._charged.items():
            if kind == MEASURING:
                own[owner] -= seconds[complete]
            else:
                self.spreads[owner, kind].add(seconds[complete])
        self.whole.add(sum(own.values(), np.zeros(len(spans))))
        for owner, times in self._errands.items():
            own[owner] += 1e-9 * times[complete]
            own[TAPE] -= 1e-9 * times[complete]
            times[:] = 0
        if self._errands:
            self.overlap.add(np.maximum(-own[TAPE], 0))
            own[TAPE] = np.maximum(own[TAPE], 0)
        for owner, seconds in own.items():
            self.spreads[owner, ""].add(seconds)
        self.ticks += len(spans)
        self._stamps[:] = 0
        self._charged.clear()
