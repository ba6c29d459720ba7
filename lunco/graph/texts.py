"""Strings and binaries. A slot holds a handle to one, so wires and snapshots move them as they move numbers."""

from __future__ import annotations

import hashlib

import numpy as np
from numpy.typing import NDArray

_SPARE = 64  # texts that may pile up before the unused ones are dropped


def handle_of(text: bytes) -> float:
    """A number made from the content alone, so that it is the same in every run. Nothing is 0.

    It has 62 bits of a hash: it is a double of either sign whose exponent keeps it finite.
    """
    bits = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")
    return float(np.uint64(bits & ~(1 << 62) | 1 << 61).view(np.float64)) if text else 0.0


class Texts:
    """The bytes behind handles. A string is UTF-8."""

    def __init__(self) -> None:
        self._lasting: dict[float, bytes] = {0.0: b""}
        self._passing: dict[float, bytes] = {}
        self._in_use = 0

    def add(self, text: bytes, *, lasting: bool = False) -> float:
        """The handle. A text that is not `lasting` is kept only while a slot holds it."""
        (self._lasting if lasting else self._passing)[handle := handle_of(text)] = text
        return handle

    def __getitem__(self, handle: float) -> bytes:
        return self._lasting[handle] if handle in self._lasting else self._passing[handle]

    def held_in(self, slots: NDArray[np.float64]) -> dict[float, bytes]:
        """What must be kept with a copy of the slots."""
        handles = np.array(list(self._passing))
        return {handle: self._passing[handle] for handle in handles[np.isin(handles, slots)].tolist()}

    def keep(self, texts: dict[float, bytes]) -> None:
        self._passing |= texts

    def tidy(self, slots: NDArray[np.float64]) -> None:
        if len(self._passing) > self._in_use + _SPARE:
            self._passing = self.held_in(slots)
            self._in_use = len(self._passing)
