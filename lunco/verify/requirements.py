"""Judges a requirement on every tick of its window."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import NDArray

from lunco.graph import Role, SimConnection
from lunco.simulation import Requirement, Twin
from lunco.verify.evidence import Evidence
from lunco.verify.verdicts import Status, Verdict
from lunco.verify.wording import digits_apart

_ROUNDING = 1e-6  # of a tick


def judge_requirement(evidence: Evidence, requirement: Requirement, *, finished: bool) -> Verdict:
    """`finished` says whether the run reached its end without a fault."""
    twin, history, address = evidence.twin, evidence.history, requirement.address
    port = twin.ports[address]
    wires = twin.wiring.feeding(port)
    unit = _unit(twin, wires[0]) if wires else ""
    unit = "" if unit == "1" else unit
    verdict = functools.partial(Verdict, "requirement", requirement.name, "holds", unit=unit)
    if history is None:
        return verdict(Status.UNVERIFIED, f"wiring present, result UNVERIFIED: {evidence.lacking}")
    if gap := evidence.gap(address):
        return verdict(Status.UNVERIFIED, gap)
    if not wires or any(map(evidence.is_cut, evidence.origins(address))):
        return verdict(Status.UNVERIFIED, "nothing is wired through to its inputs:value")
    if held := [
        each
        for each in evidence.chain(address)
        if evidence.is_held(each) and (each == address or twin.ports[each].role is Role.RELAY)
    ]:
        return verdict(Status.UNVERIFIED, f"{held[0]} is held, so what is wired to it was not judged")
    series = history.series(port)[:, 0]
    ticks, last = window_ticks(requirement, history.ticks, history.dt), requirement.until / history.dt + _ROUNDING
    ended = f"the run ended at {history.when(history.ticks - 1)}"
    if not ticks.size:
        return verdict(Status.UNVERIFIED, f"no tick falls in its window: {ended}", series=series)
    values = series[ticks]
    margins = np.minimum(values - requirement.least, requirement.most - values)
    telling = int(margins.argmin() if requirement.always else margins.argmax())
    holds = bool(margins[telling] >= 0)

    limits = (("at least", requirement.least), ("at most", requirement.most))
    digits = 6 if holds else digits_apart(values[telling], (requirement.least, requirement.most))
    bound = " and ".join(f"{words} {limit:.{digits}g}" for words, limit in limits if math.isfinite(limit))
    detail = (
        f"{'always' if requirement.always else 'eventually'} {bound}{unit and ' '}{unit}: "
        f"{'worst' if requirement.always else 'best'} {values[telling]:.{digits}g} "
        f"at {history.when(int(ticks[telling]))}"
    )
    covered = finished if math.isinf(last) else last < history.ticks
    status = Status.PASS if holds else Status.FAIL
    if not covered and holds == requirement.always:  # the rest of the window could still decide
        status, detail = Status.UNVERIFIED, f"{detail}, but {ended}, inside its window"
    time = int(ticks[telling]) * history.dt
    return verdict(status, detail, float(values[telling]), time, float(margins[telling]), series=series)


def window_ticks(requirement: Requirement, count: int, dt: float) -> NDArray[np.intp]:
    """Those of a run's ticks that lie in the window."""
    ticks = np.arange(count)
    return np.flatnonzero((requirement.since / dt - _ROUNDING <= ticks) & (ticks <= requirement.until / dt + _ROUNDING))


def _unit(twin: Twin, wire: SimConnection) -> str:
    """The unit that a wire delivers to a port that has none, through any relays. Empty for a bare number."""
    seen = set()
    while wire.sink.slot not in seen and (wire.factor, wire.offset) == ((1,), (0,)):
        seen.add(wire.sink.slot)
        source = wire.sources[0]
        if wire.conversions:
            return next(iter(wire.conversions.values())).taken
        if source.spec.unit or source.width > 1 or (above := twin.wiring.into.get(source.slot)) is None:
            return source.spec.unit
        if above.sink.width > 1:  # its numbers may each have their own
            break
        wire = above
    return ""
