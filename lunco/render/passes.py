"""What the renderer's own passes share."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import ArrayLike

from lunco.gpu import get_device


@functools.cache
def module(*names: str) -> Any:
    """Some of the files in `wgsl/`, compiled as one."""
    texts = ((Path(__file__).with_name("wgsl") / name).read_text(encoding="utf-8") for name in names)
    return get_device().create_shader_module(label=names[-1], code="\n".join(texts))


def storage(words: int) -> Any:
    usage = wgpu.BufferUsage
    return get_device().create_buffer(
        size=4 * words, usage=usage.STORAGE | usage.UNIFORM | usage.COPY_DST | usage.COPY_SRC
    )


def upload(buffer: Any, numbers: ArrayLike) -> None:
    """As finite 32-bit floats."""
    if np.size(numbers):
        get_device().queue.write_buffer(buffer, 0, np.clip(numbers, -3e38, 3e38).astype(np.float32))


def bind_group(layout: Any, *resources: Any) -> Any:
    """Binds them in order. A buffer is bound whole."""
    bound = ({"buffer": each} if isinstance(each, wgpu.GPUBuffer) else each for each in resources)
    entries = [{"binding": number, "resource": each} for number, each in enumerate(bound)]
    return get_device().create_bind_group(layout=layout, entries=entries)
