"""What a run did, tick by tick, kept on disk so that its length does not matter."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Iterable
from typing import IO

import numpy as np
from numpy.typing import NDArray

from lunco.graph import Port
from lunco.render.keyframes import Keyframes

Array = NDArray[np.float64]

BETWEEN_KEYFRAMES = "only between the ticks at which the GPU's state was kept for pictures"


class History:
    """Follows some slots. The others must be constant, or of no interest."""

    def __init__(self, slots: Iterable[int], dt: float, keyframes: Keyframes) -> None:
        self.slots = sorted({0, *slots})
        self.dt, self.keyframes = dt, keyframes
        self.ticks = 0
        #: All slots, at some tick.
        self.rest: Array = np.zeros(0)
        self._columns = {slot: column for column, slot in enumerate(self.slots)}
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115

    def append(self, ticks: NDArray[np.int64], rows: Array) -> None:
        self._file.write(rows.tobytes())
        self.ticks += len(ticks)

    @functools.cached_property
    def _rows(self) -> Array:
        with self._file:
            self._file.flush()
            return np.memmap(self._file, np.float64, "r", shape=(self.ticks, len(self.slots)))

    @functools.cached_property
    def pictured(self) -> NDArray[np.int64]:
        """The ticks that can be drawn: all, unless pictures need something that is kept only in keyframes."""
        ticks = np.arange(self.ticks)
        return np.intersect1d(ticks, self.keyframes.ticks) if self.keyframes.needed else ticks

    def series(self, port: Port) -> Array:
        """(ticks, width)."""
        return np.asarray(self._rows[:, [self._columns[slot] for slot in port.slots]])

    def state(self, tick: int) -> Array:
        slots = self.rest.copy()
        slots[self.slots] = self._rows[tick]
        return slots

    def when(self, tick: int) -> str:
        return f"t = {tick * self.dt:.4g} s"

    def close(self) -> None:
        self._file.close()
