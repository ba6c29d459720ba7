"""What an observer is shown."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lunco.graph.ports import PortRegistry
from lunco.graph.routines import Table

#: Is given n tick numbers and an (n, slots) array of values, which is reused after the call.
Observer = Callable[[NDArray[np.int64], NDArray[np.float64]], None]

_MOST_NUMBERS = 1 << 21  # in an observer's buffer


class Trace:
    """An observer and its buffer. It keeps its columns when prims are despawned."""

    def __init__(self, slots: Sequence[int], ticks: int, observer: Observer) -> None:
        self.table = Table(slots, max(1, min(ticks, _MOST_NUMBERS // max(1, len(slots)))))
        self._observer = observer
        # The observer's column for each of the table's, and what stands in the others.
        self._columns, self._blank = list(range(len(slots))), np.zeros(len(slots))

    def show(self, ticks: NDArray[np.int64], rows: NDArray[np.float64]) -> None:
        if len(self._columns) < len(self._blank):
            rows, recorded = np.tile(self._blank, (len(rows), 1)), rows
            rows[:, self._columns] = recorded
        self._observer(ticks, rows)

    def move(self, moved: Mapping[int, int], ports: PortRegistry) -> None:
        """Follow the slots of `ports` to where they have gone. A number that is gone is NaN, and a text is empty."""
        slots = dict(zip(self._columns, self.table.slots.tolist(), strict=True))
        for column, slot in slots.items():
            if slot not in moved:
                port = ports.find(ports.name_of(slot))
                self._blank[column] = 0 if port and port.spec.content != "number" else math.nan
        self._columns = [column for column, slot in slots.items() if slot in moved]
        self.table = Table([moved[slots[column]] for column in self._columns], len(self.table.rows))
