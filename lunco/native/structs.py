"""Hands tables from Python to C."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def indices(values: Iterable[int]) -> NDArray[np.int64]:
    """An `int64_t` array."""
    return np.fromiter(values, np.int64)


def address_of(function: Any) -> int:
    """The address of a ctypes function."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Struct:
    """A C struct of 8-byte members, in the order given. An array becomes a pointer, and is kept alive."""

    def __init__(self, *members: int | float | NDArray[Any]) -> None:
        self._members = members
        self._words = np.zeros(len(members), np.int64)
        for index, member in enumerate(members):
            if isinstance(member, np.ndarray):
                if not member.flags.c_contiguous:
                    raise ValueError(f"member {index} of a C struct is not contiguous")
                self._words[index] = member.ctypes.data
            elif isinstance(member, float):
                self._words.view(np.float64)[index] = member
            else:
                self._words[index] = member
        self.address: int = self._words.ctypes.data
