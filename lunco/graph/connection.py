"""A wire."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lunco.graph.conversion import Conversion
from lunco.graph.ports import Port


class Strand(NamedTuple):
    """One number of a wire, in slots. By default it is a copy of one source."""

    sink: int
    sources: tuple[int, ...]
    factor: float = 1.0
    offset: float = 0.0
    #: What each source is multiplied by before they are summed.
    scales: tuple[float, ...] = (1.0,)

    def value(self, slots: NDArray[np.float64]) -> float:
        total = 0.0
        for source, scale in zip(self.sources, self.scales, strict=True):
            total += slots.item(source) * scale
        return total * self.factor + self.offset

    def size(self, slots: NDArray[np.float64]) -> float:
        """What the value would be if none of its terms cancelled."""
        terms = (abs(slots.item(source) * scale) for source, scale in zip(self.sources, self.scales, strict=True))
        return sum(terms) * abs(self.factor) + abs(self.offset)


@dataclass(frozen=True)
class SimConnection:
    """`sink = sum(sources) × factor + offset`, number by number. One factor or offset serves all numbers."""

    sink: Port
    #: In address order, which fixes the rounding of their sum.
    sources: tuple[Port, ...]
    factor: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)
    #: By the slot of a source's number, how its unit is converted before the sum. Empty if a factor or offset is
    #: authored.
    conversions: Mapping[int, Conversion] = field(default_factory=dict, hash=False)
    #: For a delayed wire, the first of the slots that keep its value from one tick to the next.
    memory: int | None = None
    #: The sink has an authored value too. A delay starts from it, and so does the search for a loop's solution.
    seeded: bool = False

    @property
    def delayed(self) -> bool:
        """Whether the sink gets what the sources gave one tick earlier."""
        return self.memory is not None

    def strands(self) -> Iterator[Strand]:
        """Its arithmetic, whether or not it is delayed."""
        for index in range(self.sources[0].width):
            sources = tuple(source.slot + index for source in self.sources)
            conversions = [self.conversions.get(slot) for slot in sources]
            yield Strand(
                self.sink.slot + index,
                sources,
                self.factor[index % len(self.factor)],
                self.offset[index % len(self.offset)] + sum(each.offset for each in conversions if each),
                tuple(each.factor if each else 1.0 for each in conversions),
            )
