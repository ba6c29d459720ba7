"""What a picture needs beside the slots lies on the device, and only for now. This keeps it for some earlier ticks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

_MOST_BYTES = 1 << 29
_FEWEST, _MOST = 4, 256  # keyframes; the fewest are kept whatever their size


class Kept(NamedTuple):
    content: Any
    #: On the device.
    n_bytes: int


class DeviceState(ABC):
    """Something of a run that is on the device, and that pictures show."""

    #: What pictures show in place of the present, if anything.
    shown: Kept | None = None

    @abstractmethod
    def keep(self) -> Kept:
        """A copy of the present."""

    @abstractmethod
    def follow(self, running: Self) -> None:
        """From now on, show the present of its like in another twin of the same stage."""


class Keyframes:
    """The states at tick 0 and at even steps from there. When there are too many, the step doubles."""

    def __init__(self, states: Sequence[DeviceState]) -> None:
        self._states, self._step = states, 1
        self.needed = bool(states)
        self._kept: dict[int, list[Kept]] = {}

    @property
    def ticks(self) -> list[int]:
        return sorted(self._kept)

    def offer(self, tick: int) -> int:
        """The run is at this tick. Says in how many ticks to offer again, at the latest."""
        if tick % self._step == 0:
            self.keep(tick)
            size = sum(each.n_bytes for each in self._kept[tick])
            if len(self._kept) >= min(_MOST, max(_FEWEST, _MOST_BYTES // max(1, size))):
                self._step *= 2
                self._kept = {at: kept for at, kept in self._kept.items() if at % self._step == 0}
        return self._step - tick % self._step

    def keep(self, tick: int) -> None:
        """Keep the present as this tick, whatever the step."""
        self._kept[tick] = [state.keep() for state in self._states]

    @contextmanager
    def showing(self, tick: int) -> Iterator[None]:
        """Within the block, pictures are of a tick that was kept. With no states, any tick will do."""
        try:
            for state, kept in zip(self._states, self._kept[tick] if self.needed else (), strict=True):
                state.shown = kept
            yield
        finally:
            for state in self._states:
                state.shown = None
