"""What a recording holds, whatever its format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Series:
    """A recorded port."""

    address: str
    unit: str = ""
    width: int = 1
    #: number, string or binary.
    content: str = "number"


TIME = Series("time", "s")


def columns(series: Sequence[Series]) -> list[Series]:
    """`time`, then one for each value. A vector has `address[0]` and so on."""
    return [
        Series(each.address if each.width == 1 else f"{each.address}[{index}]", each.unit, 1, each.content)
        for each in (TIME, *series)
        for index in range(each.width)
    ]


@dataclass(frozen=True)
class Rows:
    """Some ticks, with a column for each of `columns`."""

    numbers: NDArray[np.float64]
    #: The columns of strings and binaries. Their numbers mean nothing.
    texts: Mapping[int, Sequence[Any]]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> Rows:
        return Rows(self.numbers[span], {column: texts[span] for column, texts in self.texts.items()})


def joined(heads: Sequence[Series], batches: Sequence[Rows]) -> Rows:
    numbers = np.concatenate([np.empty((0, len(heads))), *(batch.numbers for batch in batches)])
    textual = (column for column, head in enumerate(heads) if head.content != "number")
    return Rows(numbers, {column: [text for batch in batches for text in batch.texts[column]] for column in textual})
