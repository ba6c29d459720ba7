"""Compute passes that cost little time to encode."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

from lunco.gpu.compute import Program, rows_of
from lunco.gpu.device import get_device


class QuickPass:
    """Calls wgpu-native directly, through private names of the release that lunco is pinned to.

    wgpu-py would watch each call for an error, which takes longer than the call. `finish` raises any all the same.
    """

    def __init__(self, computing: Any) -> None:
        self._pass = computing._internal

    def bind(self, number: int, group: Any, *offsets: int) -> None:
        lib.wgpuComputePassEncoderSetBindGroup(self._pass, number, group._internal, len(offsets), offsets or ffi.NULL)

    def dispatch(self, kernel: Any, across: int, down: int = 1) -> None:
        lib.wgpuComputePassEncoderSetPipeline(self._pass, kernel._internal)
        lib.wgpuComputePassEncoderDispatchWorkgroups(self._pass, across, down, 1)


class Dispatches:
    """Kernels that are encoded in the same order again and again."""

    def __init__(self, plan: Sequence[tuple[Program, Any, Mapping[str, int]]]) -> None:
        """Each program has its bind group, and the workgroups of its kernels."""
        self._plan = plan

    @functools.cached_property
    def _calls(self) -> list[tuple[Any, list[tuple[Any, int, int]]]]:
        return [
            (group, [(program.kernel(entry), *rows_of(groups)) for entry, groups in kernels.items() if groups])
            for program, group, kernels in self._plan
        ]

    def encode(self, computing: Any) -> None:
        quick = QuickPass(computing)
        for group, calls in self._calls:
            quick.bind(0, group)
            for call in calls:
                quick.dispatch(*call)

    def submit(self) -> None:
        """By themselves."""
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        self.encode(computing)
        computing.end()
        get_device().queue.submit([encoder.finish()])
