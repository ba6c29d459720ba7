"""Results that come back from the device a fixed number of ticks late, however long the copy takes."""

from __future__ import annotations

import itertools
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import wgpu

from lunco.gpu.device import get_device, is_software

Note = TypeVar("Note")
#: A buffer, an offset and a size, both multiples of 4. Or a texture, a corner, a width and height, and the bytes that
#: each row is given, a multiple of 256. What comes before a texture must be a multiple of 16 bytes.
Part = tuple[Any, int, int] | tuple[Any, tuple[int, int], tuple[int, int], int]
_SPINS, _NAP = 200, 5e-5  # polls before it starts to sleep between them, and for how many seconds


@dataclass
class _Parcel(Generic[Note]):
    note: Note
    sizes: Sequence[int]
    staging: Any
    contents: list[bytes] | None = None


class Readback(Generic[Note]):
    """A queue of copies in flight. Each has a note, such as its tick, that comes back with it."""

    def __init__(self) -> None:
        self._flying: deque[_Parcel[Note]] = deque()
        self._spare: list[Any] = []
        self._software = is_software()

    def __len__(self) -> int:
        return len(self._flying)

    def send(self, encoder: Any, note: Note, parts: Sequence[Part]) -> None:
        """Submits the encoder, with a copy of each part."""
        sizes = [part[2] if len(part) == 3 else part[2][1] * part[3] for part in parts]
        needed, at = max(4, sum(sizes)), 0
        if not self._spare or (staging := self._spare.pop()).size < needed:
            usage = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
            staging = get_device().create_buffer(size=needed, usage=usage)
        for part, size in zip(parts, sizes, strict=True):
            if len(part) == 4:
                rows = {"buffer": staging, "offset": at, "bytes_per_row": part[3]}
                encoder.copy_texture_to_buffer({"texture": part[0], "origin": (*part[1], 0)}, rows, (*part[2], 1))
            elif size:
                encoder.copy_buffer_to_buffer(part[0], part[1], staging, at, size)
            at += size
        get_device().queue.submit([encoder.finish()])
        self._flying.append(_Parcel(note, sizes, staging))

    def receive(self) -> tuple[Note, list[bytes]]:
        """The oldest copy's parts. It waits for them."""
        parcel = self._flying.popleft()
        return parcel.note, self._land(parcel)

    def _land(self, parcel: _Parcel[Note]) -> list[bytes]:
        if parcel.contents is None:
            overtaking = bool(self._flying) and not self._software
            wait_for_copy(parcel.staging, max(4, sum(parcel.sizes)), overtaking=overtaking)
            whole, at, parcel.contents = parcel.staging.read_mapped(copy=False), 0, []
            for size in parcel.sizes:
                parcel.contents.append(bytes(whole[at : at + size]))
                at += size
            parcel.staging.unmap()
            self._spare.append(parcel.staging)
        return parcel.contents

    def save(self) -> list[tuple[Note, list[bytes]]]:
        """All that is in flight, for a snapshot."""
        return [(parcel.note, self._land(parcel)) for parcel in self._flying]

    def restore(self, saved: Sequence[tuple[Note, list[bytes]]]) -> None:
        self.save()
        self._flying = deque(_Parcel(note, (), None, contents) for note, contents in saved)


def wait_for_copy(buffer: Any, size: int, *, overtaking: bool) -> None:
    """Waits for the copy into a buffer; with `overtaking`, for nothing that was submitted after it.

    wgpu's own polling thread waits for all that has been submitted, which would leave a GPU idle every few ticks. So
    this stands in for it, through private names of the release that lunco is pinned to.
    """
    device, done = get_device(), list[bool]()
    token = SimpleNamespace(set_done=lambda: done.append(True))
    thread, device._poller = device._poller, SimpleNamespace(get_token=lambda: token)
    try:
        # Plain READ submits once more, which is only needed for writes that are still queued.
        promise = buffer.map_async("READ_NOSYNC", 0, size)
        device._poll(False)
        for spin in itertools.count():
            if done or not overtaking:
                break
            if spin > _SPINS:
                time.sleep(_NAP)
            device._poll(False)
    finally:
        device._poller = thread
        if not done:
            device._poll(True)  # after Ctrl-C too, or wgpu would later call a callback that is gone
    promise.sync_wait()
