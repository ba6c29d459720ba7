"""The fields of a reflected struct as ports, and their slots as its bytes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lunco.graph import PortSpec, Role
from lunco.native import indices
from lunco.shader.reflect import Field

_TYPES: dict[str, Any] = {"f32": np.float32, "i32": np.int32, "u32": np.uint32}


def port_spec(field: Field, role: Role = Role.SINK) -> PortSpec:
    width = len(field.numbers)
    kinds = {kind for _, kind in field.numbers}
    return PortSpec(
        field.name,
        role,
        description=field.label,
        default=field.default or (0.0,) * width,
        components=("rgba" if field.widget == "color" else "xyzw") if field.vector else (),
        colour=field.vector and width == 4,
        integer="f32" not in kinds,
        limits=(0, 2**32 - 1) if kinds == {"u32"} else PortSpec.limits,
    )


class Packer:
    """Rows of one struct, `stride` bytes apart. `slots` has a row for each, with the slot of each of its numbers."""

    def __init__(self, fields: Sequence[Field], slots: ArrayLike, stride: int) -> None:
        numbers, sources = [number for field in fields for number in field.numbers], np.array(slots, np.intp)
        self.words = np.zeros((len(sources), stride // 4), np.uint32)
        self._columns = {}  # by type: which words, from which slots
        for kind, dtype in _TYPES.items():
            if len(chosen := indices(position for position, (_, own) in enumerate(numbers) if own == kind)):
                self._columns[dtype] = indices(numbers[position][0] // 4 for position in chosen), sources[:, chosen]

    def pack(self, slots: NDArray[np.float64]) -> NDArray[np.uint32]:
        """Fills `words`. A value is brought into its type's range, and an integer's is rounded."""
        for dtype, (words, sources) in self._columns.items():
            values = slots[sources] if dtype is np.float32 else np.rint(slots[sources])
            limits = np.finfo(dtype) if dtype is np.float32 else np.iinfo(dtype)
            self.words.view(dtype)[:, words] = np.clip(values, limits.min, limits.max)
        return self.words

    def find(self, slot: int) -> tuple[int, Any] | None:
        """The byte at which a slot's value lies, and its NumPy type."""
        for dtype, (words, sources) in self._columns.items():
            for row, column in np.argwhere(sources == slot):
                return 4 * int(row * self.words.shape[1] + words[column]), dtype
        return None
