"""What the renderer's own passes share."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import ArrayLike

from lunco.gpu import get_device

#: The layout entry of a texture of any float format.
UNFILTERED: dict[str, Any] = {"texture": {"sample_type": "unfilterable-float"}}


def text_of(*names: str) -> str:
    """Of some of the files in `wgsl/`."""
    return "\n".join((Path(__file__).with_name("wgsl") / name).read_text(encoding="utf-8") for name in names)


@functools.cache
def module(*names: str) -> Any:
    """Those files, compiled as one."""
    return get_device().create_shader_module(label=names[-1], code=text_of(*names))


def group_layout(stages: int, *entries: dict[str, Any]) -> Any:
    """Of a group that has these bindings in order."""
    numbered = [{"binding": n, "visibility": stages, **entry} for n, entry in enumerate(entries)]
    return get_device().create_bind_group_layout(entries=numbered)


def covering(name: str, format: str, *entries: dict[str, Any]) -> Any:
    """The pipeline of a file in `wgsl/` that has one fragment function, for `cover`."""
    device, code = get_device(), module("cover.wgsl", name)
    return device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[group_layout(wgpu.ShaderStage.FRAGMENT, *entries)]),
        vertex={"module": code},
        fragment={"module": code, "targets": [{"format": format}]},
    )


def cover(encoder: Any, view: Any, pipeline: Any, group: Any) -> None:
    """A pass that gives every pixel of a view a new value."""
    drawing = encoder.begin_render_pass(color_attachments=[{"view": view, "load_op": "clear", "store_op": "store"}])
    drawing.set_pipeline(pipeline)
    drawing.set_bind_group(0, group)
    drawing.draw(3)
    drawing.end()


def tiles(size: tuple[int, int]) -> tuple[int, int]:
    """The workgroups of 8 × 8 that cover a picture."""
    return -(-size[0] // 8), -(-size[1] // 8)


def storage(words: int) -> Any:
    usage = wgpu.BufferUsage
    return get_device().create_buffer(
        size=4 * words, usage=usage.STORAGE | usage.UNIFORM | usage.COPY_DST | usage.COPY_SRC
    )


def upload(buffer: Any, numbers: ArrayLike) -> None:
    """As finite 32-bit floats."""
    if np.size(numbers):
        get_device().queue.write_buffer(buffer, 0, np.clip(numbers, -3e38, 3e38).astype(np.float32))


class KeptGroup:
    """A bind group that stays the same object for as long as its resources do, as a render bundle needs."""

    def __init__(self, layout: Any) -> None:
        self._layout = layout
        self._resources: tuple[Any, ...] = ()

    def of(self, *resources: Any) -> Any:
        if resources != self._resources:
            self._group, self._resources = bind_group(self._layout, *resources), resources
        return self._group


def bind_group(layout: Any, *resources: Any) -> Any:
    """Binds them in order. A buffer is bound whole."""
    bound = ({"buffer": each} if isinstance(each, wgpu.GPUBuffer) else each for each in resources)
    entries = [{"binding": number, "resource": each} for number, each in enumerate(bound)]
    return get_device().create_bind_group(layout=layout, entries=entries)
