"""How long the GPU takes over a simulation's step, by its own timestamps."""

from __future__ import annotations

import statistics
from collections import defaultdict, deque
from typing import Any

import numpy as np

_KEPT = 15  # steps, of which the median is given


class Stopwatch:
    """Each look has one more step timed. So with no one looking it encodes nothing, and it never touches a texture."""

    def __init__(self) -> None:
        #: By simulation, the queries and the buffer that they are resolved into.
        self._queries: dict[str, tuple[Any, Any]] = {}
        self._wanted: set[str] = set()
        self._timed: set[str] = set()
        self._seconds: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_KEPT))

    @property
    def available(self) -> bool:
        from lunco.gpu import get_device

        return "timestamp-query" in get_device().features

    def look(self, path: str) -> float | None:
        """The seconds of a step, once one has been timed. It waits for that step."""
        import wgpu

        from lunco import gpu
        from lunco.gpu.device import timestamp_period

        if not self.available:
            return None
        if path not in self._queries:
            device, usage = gpu.get_device(), wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
            queries = device.create_query_set(type="timestamp", count=2)
            self._queries[path] = queries, device.create_buffer(size=16, usage=usage)
        if path in self._timed:
            self._timed.remove(path)
            start, stop = gpu.read(self._queries[path][1], np.uint64).tolist()
            if 0 < start <= stop:  # a GPU may drop a timestamp, or start its counter again
                self._seconds[path].append((stop - start) * timestamp_period())
        self._wanted.add(path)
        return statistics.median(self._seconds[path]) if self._seconds[path] else None

    def start(self, encoder: Any, path: str) -> None:
        if path in self._wanted:
            from lunco.gpu import is_software

            self._stamp(encoder, path, 0)
            if is_software():  # once lavapipe has drawn anything, it takes a timestamp only when that is asked for
                queries, buffer = self._queries[path]
                encoder.resolve_query_set(queries, 0, 1, buffer, 0)

    def stop(self, encoder: Any, path: str) -> None:
        """The encoder may be a later one than `start` had."""
        if path in self._wanted:
            self._stamp(encoder, path, 1)
            queries, buffer = self._queries[path]
            encoder.resolve_query_set(queries, 0, 2, buffer, 0)
            self._wanted.remove(path)
            self._timed.add(path)

    def _stamp(self, encoder: Any, path: str, index: int) -> None:
        writes = {"query_set": self._queries[path][0], "beginning_of_pass_write_index": index}
        encoder.begin_compute_pass(timestamp_writes=writes).end()
