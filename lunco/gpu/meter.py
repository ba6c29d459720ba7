"""Times every submission to the device and every wait for it, on behalf of a profile."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import readback
from lunco.gpu.device import get_device, is_software, timestamp_period
from lunco.graph.profile import MEASURING, PASSES, WAITS, Profile

_ROOM = 1024  # submissions whose timestamps may wait on the device
_STRIDE = 256  # bytes, to which a resolved query is aligned


@contextmanager
def metered(profile: Profile) -> Iterator[None]:
    """Meanwhile it stands in for the calls that submit and wait, so that they have nothing to check otherwise."""
    queue = get_device().queue
    stand_ins: list[tuple[object, str, Callable[..., Any]]] = [
        (owner, name, _timed(getattr(owner, name), profile))
        for owner, name in ((readback, "wait_for_copy"), (queue, "read_buffer"), (queue, "read_texture"))
    ]
    if "timestamp-query" in get_device().features:
        passes = _Passes(profile)
        stand_ins.append((queue, "submit", passes.submit))
        profile.before_collecting = passes.fetch
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in stand_ins]
    try:
        for each in stand_ins:
            setattr(*each)
        yield
    finally:
        for each in originals:
            setattr(*each)


def _timed(wait: Callable[..., Any], profile: Profile) -> Callable[..., Any]:
    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = wait(*arguments, **options)
        seconds = time.perf_counter() - start
        profile.charge()(WAITS, seconds)
        return result

    return timed


class _Passes:
    """Both timestamps go in the submission that they enclose, so the time for which the GPU idles is not counted."""

    def __init__(self, profile: Profile) -> None:
        device, usage = get_device(), wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        self._profile, self._submit = profile, device.queue.submit
        self._read = device.queue.read_buffer
        self._queries = device.create_query_set(type="timestamp", count=2)
        self._resolved = device.create_buffer(size=_ROOM * _STRIDE, usage=usage)
        self._charges: list[Callable[[str, float], None]] = []
        self._software, self._fetching = is_software(), False

    def submit(self, commands: Sequence[Any]) -> None:
        if self._fetching or not commands:
            self._submit(commands)
            return
        start, charge = time.perf_counter(), self._profile.charge()
        if len(self._charges) == _ROOM:
            self.fetch()
        enclosed = [self._stamp(0), *commands, self._stamp(1)]
        self._charges.append(charge)
        charge(MEASURING, time.perf_counter() - start)
        self._submit(enclosed)

    def _stamp(self, index: int) -> Any:
        encoder = get_device().create_command_encoder()
        writes = {"query_set": self._queries, "beginning_of_pass_write_index": index}
        encoder.begin_compute_pass(timestamp_writes=writes).end()
        if index or self._software:  # once lavapipe has drawn anything, it takes a timestamp only when asked for it
            encoder.resolve_query_set(self._queries, 0, index + 1, self._resolved, _STRIDE * len(self._charges))
        return encoder.finish()

    def fetch(self) -> None:
        if not self._charges:
            return
        charges, self._charges, self._fetching = self._charges, [], True
        try:
            counts = np.frombuffer(self._read(self._resolved, 0, _STRIDE * len(charges)), np.uint64)
        finally:
            self._fetching = False
        period = timestamp_period()
        for charge, (start, stop) in zip(charges, counts.reshape(len(charges), -1)[:, :2].tolist(), strict=True):
            if 0 < start <= stop:  # a GPU may drop a timestamp, or start its counter again
                charge(PASSES, (stop - start) * period)
