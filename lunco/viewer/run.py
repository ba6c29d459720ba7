"""One run from time 0, with the recent past of every slot."""

from __future__ import annotations

import math
from contextlib import ExitStack, suppress

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.simulation import Twin
from lunco.simulation.twin import Runner

Array = NDArray[np.float64]

_MOST_NUMBERS, _MOST_TICKS = 1 << 24, 36_000


class Run:
    def __init__(self, twin: Twin, runner: Runner) -> None:
        self.twin, self.engine = twin, twin.start(runner)
        count = len(twin.ports)
        self._rows = np.zeros((min(_MOST_TICKS, max(600, _MOST_NUMBERS // max(count, 1))), count))
        self._stack = ExitStack()
        self._stack.callback(lambda: self.engine.close())
        self._stack.enter_context(self.engine.observe(range(count), self._keep))
        #: What has stopped it for good, if anything has.
        self.fault = ""

    def _keep(self, ticks: NDArray[np.int64], rows: Array) -> None:
        self._rows[ticks % len(self._rows)] = rows

    @property
    def tick(self) -> int:
        return self.engine.frame.tick

    @property
    def over(self) -> bool:
        return bool(self.fault or self.engine.ending)

    def step(self, ticks: int) -> None:
        """A fault is kept, not raised. With no ticks, it only settles."""
        try:
            if not self.over:
                self.engine.step(ticks)
        except RunError as error:
            self.fault = str(error)

    def become(self, twin: Twin) -> None:
        """Go on in a twin with the same ports. If that fails, nothing has changed."""
        self.engine = self.engine.succeed(twin.ports, twin.participants, twin.schedule, twin.wiring.stimuli, ())
        self.twin = twin

    def first_tick(self) -> int:
        """The earliest that is still kept."""
        return max(0, self.tick - len(self._rows))

    def at(self, tick: int) -> Array:
        """The slots at a tick; NaN if it is no longer kept. After a fault, now is the last tick that was whole."""
        self.step(0)
        if tick >= self.tick and not (self.fault and self.tick):
            return self.engine.frame.slots[: self._rows.shape[1]]
        tick = min(tick, self.tick - 1)
        row: Array = self._rows[tick % len(self._rows)]
        return row if tick >= self.first_tick() else row * math.nan

    def past(self, slots: NDArray[np.int64]) -> tuple[Array, Array]:
        """Times, and a row of these slots for each, up to now."""
        ticks = np.arange(self.first_tick(), self.tick + 1)
        rows = np.vstack([self._rows[np.ix_(ticks[:-1] % len(self._rows), slots)], self.at(self.tick)[slots]])
        return ticks.astype(np.float64) * self.engine.frame.dt, rows

    def close(self) -> None:
        with suppress(RunError):
            self._stack.close()
