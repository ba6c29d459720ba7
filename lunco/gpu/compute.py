"""Compute programs, whose buffers and textures are bound by their names in the WGSL."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import DTypeLike, NDArray

from lunco.errors import refusal
from lunco.gpu.device import get_device, is_software, source_errors
from lunco.shader import Source, join

#: Workgroups along x. A kernel's thread is `id.x + id.y * GROUPS_IN_A_ROW * workgroup size`.
GROUPS_IN_A_ROW = 1 << 15

_RESOURCE = re.compile(
    r"^var<\s*(?P<space>uniform|storage)\s*(?:,\s*(?P<access>\w+)\s*)?>\s*(?P<buffer>\w+)"
    r"|^var (?P<texture>\w+): texture_(?:2d<f32>|storage_2d<(?P<format>\w+), write>)",
    re.MULTILINE,
)
_SETTINGS = re.compile(r"(?<=var<storage, read)> settings: Settings;")
_KERNEL = re.compile(r"@compute\b[^{]*\{")
_BINDING_TYPES = {"uniform": "uniform", "storage, read_write": "storage"}
_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST


def rows_of(groups: int) -> tuple[int, int]:
    """So many workgroups, as so many across and down."""
    return min(groups, GROUPS_IN_A_ROW), -(-groups // GROUPS_IN_A_ROW)


def make_buffer(content: int | NDArray[Any], what: str = "a buffer") -> Any:
    """Of so many zero bytes, or with an array's. An empty one has room for a row, since wgpu binds nothing smaller."""
    device = get_device()
    size = max(16, content if isinstance(content, int) else max(content.nbytes, content.itemsize))
    if size > (limit := device.limits["max-storage-buffer-binding-size"]):
        raise refusal(f"{what} would take {size:,} bytes, and this GPU binds {limit:,}", "Use fewer, or another GPU.")
    try:
        buffer = device.create_buffer(size=-(-size // 16) * 16, usage=_USAGE)
    except wgpu.GPUOutOfMemoryError:
        raise refusal(f"{what} would take {size:,} bytes, which the GPU does not have free", "Use fewer.") from None
    if not isinstance(content, int):
        write(buffer, content)
    return buffer


def write(buffer: Any, content: NDArray[Any], offset: int = 0) -> None:
    """It takes effect before whatever is submitted next."""
    if content.nbytes:
        get_device().queue.write_buffer(buffer, offset, np.ascontiguousarray(content).reshape(-1).view(np.uint8))


def read(buffer: Any, dtype: DTypeLike, count: int | None = None, offset: int = 0) -> NDArray[Any]:
    """Waits for all that has been submitted. `count` is in rows, and `offset` in bytes."""
    row = np.dtype(dtype).itemsize
    size = row * ((buffer.size - offset) // row if count is None else count)
    return np.frombuffer(get_device().queue.read_buffer(buffer, offset, size) if size else b"", dtype)


def duplicate(buffer: Any) -> Any:
    """A copy that stays on the device."""
    overwrite(made := make_buffer(int(buffer.size)), buffer)
    return made


def overwrite(target: Any, source: Any) -> None:
    encoder = get_device().create_command_encoder()
    encoder.copy_buffer_to_buffer(source, 0, target, 0, source.size)
    get_device().queue.submit([encoder.finish()])


def _hoisted(code: str) -> str:
    """Each kernel begins by copying `settings`. Inside any branch or loop, lavapipe would load them lane by lane."""
    code, found = _SETTINGS.subn(r"> bound_settings: Settings; var<private> settings: Settings;", code)
    return _KERNEL.sub(r"\g<0> settings = bound_settings;", code) if found else code


def _binding(found: re.Match[str]) -> tuple[str, dict[str, Any]]:
    """A resource's declaration as it is compiled, and its entry in the layout."""
    if found["format"]:
        return found[0], {"storage_texture": {"format": found["format"]}}
    if found["texture"]:
        return found[0], {"texture": {"sample_type": "unfilterable-float"}}
    # Lavapipe optimises a kernel anew for the values of its uniforms at every dispatch, so it is given none.
    space = f"storage, {found['access'] or 'read'}" if found["space"] == "storage" or is_software() else "uniform"
    return f"var<{space}> {found['buffer']}", {"buffer": {"type": _BINDING_TYPES.get(space, "read-only-storage")}}


class Program:
    """A WGSL module. Each buffer or texture whose `var` starts a line is given a binding of group 0.

    All its kernels share one layout, so a pass binds once. Textures are loaded or stored, never sampled.
    """

    def __init__(self, source: Source, file: Path, *, hoist: bool = False) -> None:
        """Errors are placed in `file` where they can be. `hoist` would let a user's text write to `settings`."""
        self._source, self._file = source, file
        self._pipelines: dict[str, Any] = {}
        #: By name, in the order of their bindings.
        self._entries: dict[str, dict[str, Any]] = {}

        def number(found: re.Match[str]) -> str:
            (declaration, kind), binding = _binding(found), len(self._entries)
            entry = {"binding": binding, "visibility": wgpu.ShaderStage.COMPUTE, **kind}
            self._entries[found["buffer"] or found["texture"]] = entry
            return f"@group(0) @binding({binding}) {declaration}"

        device, code = get_device(), _RESOURCE.sub(number, source.text)
        if hoist and is_software():
            code = _hoisted(code)
        with source_errors(source, file):
            self._module = device.create_shader_module(label=file.name, code=code)
        self._group = device.create_bind_group_layout(entries=list(self._entries.values()))
        self._layout = device.create_pipeline_layout(bind_group_layouts=[self._group])

    def kernel(self, entry: str) -> Any:
        if entry not in self._pipelines:
            stage = {"module": self._module, "entry_point": entry}
            with source_errors(self._source, self._file):
                self._pipelines[entry] = get_device().create_compute_pipeline(layout=self._layout, compute=stage)
        return self._pipelines[entry]

    def bind(self, resources: Mapping[str, Any]) -> Any:
        """The bind group of buffers and of textures' views. Those that it does not name are passed over."""
        entries = [
            {"binding": n, "resource": {"buffer": resources[name]} if "buffer" in entry else resources[name]}
            for n, (name, entry) in enumerate(self._entries.items())
        ]
        return get_device().create_bind_group(layout=self._group, entries=entries)

    def dispatch(self, computing: Any, entry: str, groups: int | tuple[int, int]) -> None:
        """So many workgroups, in rows of `GROUPS_IN_A_ROW`; or so many across and down."""
        if groups:
            grid = groups if isinstance(groups, tuple) else rows_of(groups)
            computing.set_pipeline(self.kernel(entry))
            computing.dispatch_workgroups(*grid)

    def run(self, entry: str, groups: int | tuple[int, int], resources: Mapping[str, Any]) -> None:
        """Submit one kernel by itself."""
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        computing.set_bind_group(0, self.bind(resources))
        self.dispatch(computing, entry, groups)
        computing.end()
        get_device().queue.submit([encoder.finish()])


@functools.lru_cache(maxsize=32)
def own_program(file: Path, **symbols: int | bool) -> Program:
    """One of lunco's own files, with its imports. `symbols` are for its `#if` and `#{NAME}`."""
    return Program(join(file, {name: str(value).lower() for name, value in symbols.items()}), file, hoist=True)
