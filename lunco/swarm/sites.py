"""The sites of a cubic lattice that lie in a volume. Lengths are in spacings, and the last axis is up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lunco.stage.arrays import Array, Indices

#: Along one side. Three such numbers of 20 bits make one key.
MOST_ACROSS = 1 << 20
_ROUNDING = 1e-6  # lets in a body that just fits, though sizes were authored in single precision


def _rows(shape: str, half: Array, radius: float, across: Indices) -> Iterator[Indices]:
    """For some layers at a time, from the bottom up: how many sites each row along the first axis has."""
    # A ball of this radius stays inside a round volume if its centre is inside one that is smaller in proportion.
    round_axes = {"box": 0, "cylinder": 2, "sphere": 3}[shape]
    room = half - radius
    if round_axes:
        room[:round_axes] = half[:round_axes] * (1 - radius / half[:round_axes].min())
    room = np.maximum(room, 0) + _ROUNDING
    y, z = (((np.arange(across[n]) - (across[n] - 1) / 2) / room[n]) ** 2 * (n < round_axes) for n in (1, 2))
    step = max(1, MOST_ACROSS // len(y))
    for first in range(0, len(z), step):
        left = 1 - y - z[first : first + step, np.newaxis]
        reach = room[0] * np.sqrt(np.maximum(left, 0))
        lost = np.maximum(np.ceil((across[0] - 1) / 2 - reach), 0).astype(np.int64)
        yield np.maximum(across[0] - 2 * lost, 0) * (left >= 0)


def lowest_sites(shape: str, half: Array, radius: float, chances: Array) -> Array:
    """As many sites as there are `chances`, or all that hold a ball of `radius`, in Morton order.

    Whole layers are taken from the bottom up. The chances, from 0 to 1, spread the rest over the next layer.
    """
    across = np.floor(2 * (half - radius) + 1 + _ROUNDING).astype(np.int64)
    if across.min() < 1:
        return np.zeros((0, 3))
    wanted, total, tables, offset = len(chances), 0, [], 0
    for table in _rows(shape, half, radius, across):
        filled = np.flatnonzero(table)
        tables.append(np.stack([filled + offset, table.ravel()[filled]]))
        offset += table.size
        if (total := total + int(table.sum())) > wanted:
            break
    row, length = np.hstack(tables)
    ends, numbers = np.cumsum(length), np.arange(min(wanted, total))
    if total > wanted:
        layers = row // across[1]
        last = np.flatnonzero(layers == layers[np.searchsorted(ends, wanted, "right")])
        start, stop = ends[last[0]] - length[last[0]], ends[last[-1]]
        edges = np.linspace(start, stop, wanted - start + 1).astype(np.int64)
        numbers[start:] = edges[:-1] + (np.diff(edges) * chances[: wanted - start]).astype(np.int64)
    at = np.searchsorted(ends, numbers, "right")
    along = numbers - ends[at] + (across[0] + length[at]) // 2
    cells = np.stack([along, row[at] % across[1], row[at] // across[1]])
    keys = _spread(cells[0]) | _spread(cells[1]) << 1 | _spread(cells[2]) << 2
    return np.asarray(cells.T[np.argsort(keys)] - (across - 1) / 2)


def _spread(numbers: Indices) -> Indices:
    """With two zeros between each two bits."""
    table = np.arange(1024)
    table = np.sum([(table >> bit & 1) << 3 * bit for bit in range(10)], axis=0)
    return np.asarray(table[numbers & 1023] | table[numbers >> 10] << 30)
