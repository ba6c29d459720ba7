"""The state of GPU bodies, without the orders that racing threads leave in lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco import gpu
from lunco.swarm.carry import OTHER
from lunco.swarm.layout import KIND, PAIRS, PAIRS_SHIFT, Rows
from lunco.swarm.solver import MOST_PAIRS, Solver

_OF_SEARCH = np.uint32(0xFFFFFF)  # in a note: the way gone, the clearance and the count of pairs
_LINK = 7  # of a body's words in `sums`


def fingerprint(solver: Solver, within: Callable[[str], bool]) -> dict[str, object]:
    """The grid's chains and the list of crowded bodies are left out. They hold what the places and the notes say."""
    layout, whole = solver.layout, within("/")
    spans = {group.path: layout.span(group.path) for group in layout.groups if within(group.path)}
    if not (spans or whole):
        return {}
    rows = solver.rows()
    pairs = _pairs(solver, rows["notes"])
    if not whole:
        return {f"bodies of {path}": [own_rows(rows, span), _memories(pairs, span)] for path, span in spans.items()}
    count = layout.count + len(layout.oversized)
    sums = gpu.read(solver.buffers["sums"], np.int32, 8 * count)
    sums = sums.reshape(count, 8) if gpu.is_software() else sums.reshape(8, count).T
    return {
        **{f"bodies' {name}": each for name, each in rows.items()},
        "contacts": pairs,
        "sums": sums[:, :_LINK],
        "counters": gpu.read(solver.buffers["control"], np.uint32),
    }


def own_rows(rows: Rows, span: range) -> dict[str, NDArray[Any]]:
    """Some bodies' rows, without the bits that other bodies' presence changes."""
    own = {name: each[span.start : span.stop].copy() for name, each in rows.items()}
    own["spins"][:, 3] &= ~np.uint32(KIND)
    own["notes"] &= ~_OF_SEARCH
    return own


def _pairs(solver: Solver, notes: NDArray[np.uint32]) -> Sequence[NDArray[np.uint32]]:
    """Each body's pairs in the order of the other body, with zeros for none, and then its grip on a CPU body."""
    if not solver.layout.collides.any():
        return np.zeros((0, len(notes), 4), np.uint32), np.zeros((len(notes), 0), np.uint32)
    table = gpu.read(solver.buffers["pairs"], "4u4", MOST_PAIRS * len(notes)).reshape(MOST_PAIRS, -1, 4)
    listed = np.arange(MOST_PAIRS)[:, np.newaxis] < (notes & PAIRS) >> PAIRS_SHIFT
    order = np.argsort(np.where(listed, table[..., 0] & OTHER, OTHER), axis=0)[..., np.newaxis]
    return np.take_along_axis(table * listed[..., np.newaxis], order, axis=0), table[-1] * solver.grips


def _memories(pairs: Sequence[NDArray[np.uint32]], span: range) -> object:
    """What some bodies remember of their contacts, without the numbers of what they touch."""
    own = pairs[0][:, span.start : span.stop].swapaxes(0, 1)
    remembering = own[..., 0] > OTHER
    rows = own[remembering]
    return remembering.sum(axis=1), rows[:, 0] & ~OTHER, rows[:, 1:], pairs[1][span.start : span.stop, 1:]
