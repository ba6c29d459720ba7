"""Judges a requirement on every tick of its window."""

from __future__ import annotations

import math

import numpy as np

from lunco.simulation import Requirement, Twin
from lunco.verify.history import History
from lunco.verify.verdicts import Finding, Status

_ROUNDING = 1e-6  # of a tick


def judge_requirement(twin: Twin, history: History, requirement: Requirement, *, finished: bool) -> Finding:
    """`finished` says whether the run reached its end without a fault."""
    port = twin.ports[requirement.address]
    wires = twin.wiring.feeding(port)
    if not wires:
        return Status.UNVERIFIED, "nothing is wired to its inputs:value"
    if any(held.slot == port.slot for held, _ in twin.held):
        return Status.UNVERIFIED, "its inputs:value is held by --set"
    first, last = requirement.since / history.dt - _ROUNDING, requirement.until / history.dt + _ROUNDING
    ticks = np.flatnonzero((first <= np.arange(history.ticks)) & (np.arange(history.ticks) <= last))
    ended = f"the run ended at {history.when(history.ticks - 1)}"
    if not ticks.size:
        return Status.UNVERIFIED, f"no tick falls in its window: {ended}"
    values = history.series(port)[ticks, 0]
    margins = np.minimum(values - requirement.least, requirement.most - values)
    telling = int(margins.argmin() if requirement.always else margins.argmax())
    holds = bool(margins[telling] >= 0)

    (wire,) = wires
    unit = f" {wire.sources[0].spec.unit}".rstrip() if (wire.factor, wire.offset) == ((1,), (0,)) else ""
    unit = "" if unit == " 1" else unit
    limits = (("at least", requirement.least), ("at most", requirement.most))
    bound = " and ".join(f"{words} {limit:g}" for words, limit in limits if math.isfinite(limit))
    detail = (
        f"{'always' if requirement.always else 'eventually'} {bound}{unit}: "
        f"{'worst' if requirement.always else 'best'} {values[telling]:.6g} at {history.when(int(ticks[telling]))}"
    )
    covered = finished if math.isinf(last) else last < history.ticks
    if not covered and holds == requirement.always:  # the rest of the window could still decide
        return Status.UNVERIFIED, f"{detail}, but {ended}, inside its window"
    return Status.PASS if holds else Status.FAIL, detail
