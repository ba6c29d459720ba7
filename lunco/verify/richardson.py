"""Estimates the numerical error of a requirement's margin from a run and a run at half its step."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lunco.simulation import Requirement
from lunco.verify.history import Array
from lunco.verify.requirements import window_ticks

#: At first order, a run is wrong by twice what half the step changes. Two runs cannot confirm the order, and this
#: factor covers any from 0.59 up.
SAFETY = 1.5
_GAIN = 2 * SAFETY
#: The parts of a window in which peaks are compared. A peak may move by one part and still be the same.
_PARTS = 32


class Series(NamedTuple):
    #: At every tick, from tick 0.
    values: Array
    dt: float


class _Window(NamedTuple):
    times: Array
    values: Array


def margin_error(requirement: Requirement, coarse: Series, fine: Series) -> float:
    """That of the `coarse` run. Both have a tick in the window."""
    first, second = _window(requirement, coarse, edges=False), _window(requirement, fine, edges=True)
    sides = [(sign, bound) for sign, bound in ((1, requirement.least), (-1, requirement.most)) if math.isfinite(bound)]
    own, again = (np.array([sign * (each.values - bound) for sign, bound in sides]) for each in (first, second))
    if not requirement.always:  # it holds if "always outside" does not
        own, again = -own.min(axis=0, keepdims=True), -again.min(axis=0, keepdims=True)
    # Each bound has its own, so that a change from near one to near the other does not cancel.
    least, refined = own.min(axis=1), again.min(axis=1)
    margin, spread = float(least.min()), _GAIN * np.abs(least - refined)
    error = float(spread[least.argmin()] if margin < 0 else margin - (least - spread).min())
    if margin > 0:  # any tick can undo that, so a peak that is not yet the worst counts too
        for before, after in zip(own, again, strict=True):
            error = max(error, margin - _lowest(_Window(first.times, before), _Window(second.times, after)))
        if not requirement.always and (leap := _leap(requirement, first)) > 1.1 * _leap(requirement, second):
            error = max(error, leap)  # a jump that shrinks with the step is a passage between two ticks
    return error


def _window(requirement: Requirement, series: Series, *, edges: bool) -> _Window:
    """With `edges`, also the values at ends that lie between ticks, which both runs may miss alike."""
    ticks = window_ticks(requirement, len(series.values), series.dt).astype(float)
    ends = (requirement.since / series.dt, requirement.until / series.dt) if edges else ()
    ticks = np.union1d(ticks, [end for end in ends if end < len(series.values) - 1 and abs(end - round(end)) > 1e-6])
    return _Window(ticks * series.dt, np.interp(ticks, np.arange(len(series.values)), series.values))


def _lowest(coarse: _Window, fine: _Window) -> float:
    """The least margin to which a part of the window extrapolates, where half the step has lowered it."""
    count = min(_PARTS, len(coarse.times))
    cuts = np.linspace(coarse.times[0], coarse.times[-1], count + 1)[1:-1]
    before, after = np.full((2, count + 2), np.inf)
    for lows, window in ((before, coarse), (after, fine)):
        np.minimum.at(lows, np.searchsorted(cuts, window.times) + 1, window.values)
    near, after = np.minimum.reduce([before[:-2], before[1:-1], before[2:]]), after[1:-1]
    lowered = (after < near) & np.isfinite(near)
    return float((near[lowered] - _GAIN * (near[lowered] - after[lowered])).min(initial=np.inf))


def _leap(requirement: Requirement, window: _Window) -> float:
    """The longest step from one tick to the next that goes from beyond one bound to beyond the other."""
    side = (window.values > requirement.most).astype(int) - (window.values < requirement.least)
    return float(np.abs(np.diff(window.values))[np.abs(np.diff(side)) == 2].max(initial=0))
