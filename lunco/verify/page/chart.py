"""The geometry of a requirement's plot, in per cent of its frame from the top left, so that it fits any width."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.simulation import Requirement
from lunco.verify.history import Array
from lunco.verify.requirements import window_ticks
from lunco.verify.verdicts import Verdict

_COLUMNS = 500
_CRAMPED = 0.1  # of the height: a window whose values and bounds take less gets a plot of its own
_NARROW = 0.05  # of the width: likewise

Marks = list[tuple[float, str]]


@dataclass(frozen=True)
class Chart:
    title: str
    points: str
    times: Marks
    values: Marks
    #: Left and right, if the run reaches it.
    window: tuple[float, float] | None
    #: Heights of the bounds that there are.
    most: float | None
    least: float | None
    worst: tuple[float, float] | None


def charts(requirement: Requirement, verdict: Verdict, dt: float) -> list[Chart]:
    """The whole run, and then the window alone if it is too small to be read there."""
    if (series := verdict.series) is None:
        return []
    found = [_chart("The whole run", requirement, verdict, series, 0, dt)]
    if (ticks := window_ticks(requirement, len(series), dt)).size > 1:
        inside = series[ticks[0] : ticks[-1] + 1]
        (low, high), (lowest, highest) = _reach(requirement, inside), _reach(requirement, series)
        if 0 < high / 2 - low / 2 < _CRAMPED * (highest / 2 - lowest / 2) or len(inside) < _NARROW * len(series):
            found.append(_chart("The window, enlarged", requirement, verdict, inside, int(ticks[0]), dt))
    return found


def decimated(series: Array) -> NDArray[np.intp]:
    """The ticks to draw: both ends, and the lowest and highest of each column. So no spike is lost."""
    each = math.ceil(len(series) / _COLUMNS)
    columns = np.pad(series, (0, -len(series) % each), "edge").reshape(-1, each)
    starts = np.arange(len(columns)) * each
    return np.unique(np.hstack([0, starts + columns.argmin(axis=1), starts + columns.argmax(axis=1), len(series) - 1]))


def _reach(requirement: Requirement, series: Array) -> tuple[float, float]:
    ends = [float(series.min()), float(series.max()), *filter(math.isfinite, (requirement.least, requirement.most))]
    return min(ends), max(ends)


class _Axis:
    """It works in units of its largest value, in which no difference overflows."""

    def __init__(self, low: float, high: float, room: float) -> None:
        self._scale = max(abs(low), abs(high), 1e-290) if low or high else 1.0
        low, high = low / self._scale, high / self._scale
        spare = max(room * (high - low), room * 1e-12) if high > low else 0.5
        self._low, self._span = low - spare, high - low + 2 * spare

    def at(self, value: float) -> float:
        return round(min(100, max(0, 100 * (value / self._scale - self._low) / self._span)), 2)

    def marks(self) -> Marks:
        """Round values, with as many digits as tell them apart."""
        rough = self._span / 6 * self._scale
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(times * power for times in (1, 2, 5, 10, 20) if times * power >= rough)
        first, last = (end / (step / self._scale) for end in (self._low, self._low + self._span))
        counts = range(math.ceil(first - 1e-6), math.floor(last + 1e-6) + 1)
        digits = max(6, len(str(int(abs(last)))) + 1)
        return [(self.at(n * step), f"{n * step:.{digits}g}") for n in counts if math.isfinite(n * step)]


def _chart(title: str, requirement: Requirement, verdict: Verdict, series: Array, first: int, dt: float) -> Chart:
    start, end = first * dt, (first + max(1, len(series) - 1)) * dt
    across, up = _Axis(start, end, 0), _Axis(*_reach(requirement, series), 0.12)

    def down(value: float) -> float:
        return round(100 - up.at(value), 2)

    points = (f"{across.at((first + n) * dt):g},{down(float(series[n])):g}" for n in decimated(series).tolist())
    time, worst = verdict.worst_time, verdict.worst
    return Chart(
        title,
        " ".join(points),
        across.marks(),
        [(round(100 - at, 2), text) for at, text in up.marks()],
        (across.at(requirement.since), across.at(requirement.until)) if requirement.since <= end else None,
        down(requirement.most) if math.isfinite(requirement.most) else None,
        down(requirement.least) if math.isfinite(requirement.least) else None,
        None if time is None or worst is None else (across.at(time), down(worst)),
    )
