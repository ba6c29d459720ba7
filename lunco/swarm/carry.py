"""Keeps the survivors' state through a spawn or a despawn."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco import gpu
from lunco.stage.arrays import Indices
from lunco.swarm.layout import CLEARANCE, KIND, PAIRS, PAIRS_SHIFT, Layout, Rows
from lunco.swarm.solver import MOST_PAIRS, Solver

_OTHER = 0x3FFFFFF


def survivors(before: Layout, after: Layout) -> Indices:
    """For each body from before, its number now, or -1."""
    numbers = np.full(before.count, -1)
    for group in before.groups:
        if group.path in after.numbers and len(old := before.span(group.path)) == len(new := after.span(group.path)):
            numbers[old.start : old.stop] = np.arange(new.start, new.stop)
    return numbers


def carried_rows(previous: Solver, after: Layout, owners: Indices) -> Rows:
    """`owners` has the new number of each owner from before, or 0. It is empty unless some react, before and after."""
    before, old, new = previous.layout, previous.rows(), dict(after.initial_rows())
    numbers = survivors(before, after)
    sources = np.flatnonzero(numbers >= 0)
    targets = numbers[sources]
    kinds = new["spins"][:, 3] & KIND
    for name, rows in old.items():
        new[name][targets] = rows[sources]
    new["spins"][:, 3] = new["spins"][:, 3] & ~np.uint32(KIND) | kinds
    new["places"][targets] = after.lattice.encode(before.lattice.decode(old["places"][sources]))
    new["notes"] &= ~np.uint32(PAIRS | CLEARANCE)
    if before.collides.any() and after.collides.any():
        new["pairs"] = _pairs(previous, after, numbers, old["notes"], new["notes"], owners)
    return new


def _pairs(
    previous: Solver, after: Layout, numbers: Indices, old_notes: NDArray[Any], notes: NDArray[Any], owners: Indices
) -> NDArray[np.uint32]:
    """What contacts remember. The pairs are found again before they act, so one whose other body has gone is idle."""
    count, sources = previous.layout.count, np.flatnonzero(numbers >= 0)
    old = gpu.read(previous.buffers["pairs"], "4u4", MOST_PAIRS * count).reshape(MOST_PAIRS, count, 4)[:, sources]
    counts, grips = (old_notes[sources] & PAIRS) >> PAIRS_SHIFT, old[-1].copy()
    others = numbers[np.where(np.arange(MOST_PAIRS)[:, np.newaxis] < counts, old[..., 0] & _OTHER, 0)]
    old[..., 0] = old[..., 0] & ~np.uint32(_OTHER) | np.where(others < 0, _OTHER, others).astype(np.uint32)
    if len(owners):
        old[-1], old[-1, :, 0] = grips, owners[grips[:, 0]]
    pairs = np.zeros((MOST_PAIRS, after.count, 4), np.uint32)
    pairs[:, numbers[sources]] = old
    notes[numbers[sources]] |= counts << PAIRS_SHIFT
    return pairs
