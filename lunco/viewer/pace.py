"""Turns wall-clock time into whole ticks."""

from __future__ import annotations

import math
from collections import deque

#: The most wall-clock seconds that one frame makes up for. Beyond that the twin falls behind.
CATCH_UP = 0.25
_WINDOW = 1.0  # seconds over which the real-time factor is measured


class Pace:
    def __init__(self) -> None:
        self._owed = 0.0
        self._marks: deque[tuple[float, float]] = deque()  # wall-clock and simulated seconds

    def stop(self) -> None:
        self._owed = 0.0
        self._marks.clear()

    def due(self, now: float, time: float, speed: float, dt: float) -> int:
        """The ticks to run, given the wall clock and the simulated time so far."""
        elapsed = now - self._marks[-1][0] if self._marks else 0.0
        self._marks.append((now, time))
        while len(self._marks) > 3 and now - self._marks[1][0] > _WINDOW:
            self._marks.popleft()
        self._owed += min(elapsed, CATCH_UP) * speed / dt
        ticks = math.floor(self._owed + 1e-9)
        self._owed -= ticks
        return ticks

    @property
    def factor(self) -> float:
        """Simulated seconds in a wall-clock second, lately. A mark's ticks are run after it is made."""
        marks = self._marks
        wall = marks[-2][0] - marks[0][0] if len(marks) > 2 else 0.0
        return (marks[-1][1] - marks[1][1]) / wall if wall > 0 else 0.0
