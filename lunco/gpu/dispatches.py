"""Kernels that are encoded in the same order again and again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lunco.gpu.compute import GROUPS_IN_A_ROW, Program
from lunco.gpu.device import get_device


class Dispatches:
    """It calls wgpu-native directly, through private names of the release that lunco is pinned to.

    wgpu-py would watch each call for an error, which takes longer than the call. `finish` raises any all the same.
    """

    def __init__(self, plan: Sequence[tuple[Program, Any, Mapping[str, int]]]) -> None:
        """Each program has its bind group, and the workgroups of its kernels."""
        self._plan = plan

    @functools.cached_property
    def _calls(self) -> list[Callable[[Any], None]]:
        from wgpu.backends.wgpu_native._ffi import ffi, lib

        def call(name: str, *arguments: object) -> Callable[[Any], None]:
            function = getattr(lib, f"wgpuComputePassEncoder{name}")
            return lambda computing: function(computing, *arguments)

        calls = []
        for program, group, kernels in self._plan:
            calls.append(call("SetBindGroup", 0, group._internal, 0, ffi.NULL))
            for entry, groups in kernels.items():
                if groups:
                    rows = -(-groups // GROUPS_IN_A_ROW)
                    calls.append(call("SetPipeline", program.kernel(entry)._internal))
                    calls.append(call("DispatchWorkgroups", min(groups, GROUPS_IN_A_ROW), rows, 1))
        return calls

    def encode(self, computing: Any) -> None:
        for call in self._calls:
            call(computing._internal)

    def submit(self) -> None:
        """By themselves."""
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        self.encode(computing)
        computing.end()
        get_device().queue.submit([encoder.finish()])
