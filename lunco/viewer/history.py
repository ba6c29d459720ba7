"""The slots of a run's past ticks, for plots, in bounded memory."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Integers = NDArray[np.int64]

_MOST_BYTES, _MOST_BLOCKS = 32 << 20, 160
_BLOCK_TICKS, _BLOCK_NUMBERS = 256, 1 << 17


def most_crowded(ticks: Sequence[int], now: int) -> int:
    """The inner one of these rising ticks whose loss leaves the smallest gap, for its distance from now."""
    return min(range(1, len(ticks) - 1), key=lambda n: (ticks[n + 1] - ticks[n - 1]) / (abs(now - ticks[n]) + 1))


@dataclass(frozen=True)
class _Block:
    """Some ticks. Only the slots that vary in them have a column of `values`."""

    ticks: Integers
    first: Array
    varying: Integers
    values: Array
    #: If not, each pair of rows has the least and the greatest value of the ticks from one to the other.
    exact: bool = True

    @staticmethod
    def of(ticks: Integers, rows: Array) -> _Block:
        varying = np.flatnonzero((rows.view(np.int64) != rows[0].view(np.int64)).any(axis=0))
        return _Block(ticks, rows[0].copy(), varying, rows[:, varying])

    def columns(self, slots: Integers) -> Array:
        rows = np.tile(self.first[slots], (len(self.ticks), 1))
        if len(self.varying):
            places = np.minimum(np.searchsorted(self.varying, slots), len(self.varying) - 1)
            found = self.varying[places] == slots
            rows[:, found] = self.values[:, places[found]]
        return rows

    def before(self, tick: int) -> _Block:
        count = int(np.searchsorted(self.ticks, tick))
        count -= 0 if self.exact else count % 2
        return replace(self, ticks=self.ticks[:count], values=self.values[:count])

    @property
    def n_bytes(self) -> int:
        return sum(each.nbytes for each in (self.ticks, self.first, self.varying, self.values))


def _merged(one: _Block, other: _Block) -> _Block:
    """With half the rows. The extremes stay, in their order, so no spike is lost."""
    slots = np.arange(len(one.first))
    ticks, rows = [], []
    for block in (one, other):
        fours = np.minimum(np.arange(math.ceil(len(block.ticks) / 4) * 4), len(block.ticks) - 1).reshape(-1, 4)
        values = block.columns(slots)[fours]
        extremes = np.sort(np.stack([values.argmin(axis=1), values.argmax(axis=1)], axis=1), axis=1)
        rows.append(np.take_along_axis(values, extremes, axis=1).reshape(-1, len(slots)))
        ticks.append(block.ticks[fours[:, ::3]].ravel())
    return replace(_Block.of(np.concatenate(ticks), np.concatenate(rows)), exact=False)


class History:
    """Every tick before `end`: the latest exactly, and older ones ever coarser."""

    def __init__(self, n_slots: int) -> None:
        self.end = 0
        self._blocks: list[_Block] = []
        #: The ticks just before `end`, which are not yet a block.
        self._open = np.zeros((min(_BLOCK_TICKS, max(4, _BLOCK_NUMBERS // max(n_slots, 1))), n_slots))
        self._n_open = 0

    def add(self, ticks: Integers, rows: Array) -> None:
        """Ticks that it has already are passed over."""
        rows = rows[ticks >= self.end]
        while len(rows):
            part, rows = np.split(rows, [len(self._open) - self._n_open])
            self._open[self._n_open :][: len(part)] = part
            self._n_open, self.end = self._n_open + len(part), self.end + len(part)
            if self._n_open == len(self._open):
                self._blocks, self._n_open = self._all(), 0
                self._thin()

    def _all(self) -> list[_Block]:
        if not self._n_open:
            return self._blocks
        return [*self._blocks, _Block.of(np.arange(self.end - self._n_open, self.end), self._open[: self._n_open])]

    @property
    def n_bytes(self) -> int:
        return sum(block.n_bytes for block in self._blocks)

    def _thin(self) -> None:
        blocks = self._blocks
        while len(blocks) > 2 and self._open.size and (len(blocks) > _MOST_BLOCKS or self.n_bytes > _MOST_BYTES):
            later = most_crowded([int(block.ticks[0]) for block in blocks], self.end)
            blocks[later - 1 : later + 1] = [_merged(blocks[later - 1], blocks[later])]

    def before(self, tick: int) -> History:
        """A history of the ticks before this one, which shares their memory."""
        made = History(self._open.shape[1])
        made._blocks, made.end = [kept for block in self._all() if len((kept := block.before(tick)).ticks)], tick
        return made

    def at(self, tick: int) -> Array | None:
        """The slots, if they are still known exactly."""
        if not 0 <= tick < self.end:
            return None
        if tick >= self.end - self._n_open:
            row: Array = self._open[tick - self.end + self._n_open]
            return row
        number = bisect.bisect(self._blocks, tick, key=lambda block: int(block.ticks[0])) - 1
        if number < 0 or not (block := self._blocks[number]).exact or tick > block.ticks[-1]:
            return None
        row = block.first.copy()
        row[block.varying] = block.values[tick - block.ticks[0]]
        return row

    def series(self, slots: Integers) -> tuple[Integers, Array]:
        """Ticks, and a row of these slots for each."""
        ticks = [*(block.ticks for block in self._blocks), np.arange(self.end - self._n_open, self.end)]
        rows = [*(block.columns(slots) for block in self._blocks), self._open[: self._n_open, slots]]
        return np.concatenate(ticks), np.concatenate(rows)
