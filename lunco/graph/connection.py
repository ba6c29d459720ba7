"""A wire."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lunco.graph.ports import Port


class Strand(NamedTuple):
    """One number of a wire, in slots."""

    sink: int
    sources: tuple[int, ...]
    factor: float
    offset: float

    def value(self, slots: NDArray[np.float64]) -> float:
        total = float(slots[self.sources[0]])
        for source in self.sources[1:]:
            total += float(slots[source])
        return total * self.factor + self.offset


@dataclass(frozen=True)
class SimConnection:
    """`sink = sum(sources) × factor + offset`, number by number. One factor or offset serves all numbers."""

    sink: Port
    #: In address order, which fixes the rounding of their sum.
    sources: tuple[Port, ...]
    factor: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)

    def strands(self) -> Iterator[Strand]:
        for index in range(self.sources[0].width):
            yield Strand(
                self.sink.slot + index,
                tuple(source.slot + index for source in self.sources),
                self.factor[index % len(self.factor)],
                self.offset[index % len(self.offset)],
            )
