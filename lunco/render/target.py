"""The way from a canvas to 8-bit sRGB: bloom, through a chain of ever smaller pictures, and tone mapping."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.errors import refusal
from lunco.gpu import QuickPass, get_device
from lunco.render.materials import HDR_FORMAT
from lunco.render.passes import module, storage, tiles, upload
from lunco.render.raster.work import Canvas

_MOST_PIXELS = 1 << 25  # an 8K frame
_SMALLEST = 12  # pixels along the longer side, so that a glow is as wide in a picture of any size
#: The bindings of post.wgsl.
_BINDINGS = "source", "bilinear", "level", "narrower", "bloom", "picture", "samples"


def require_size(size: tuple[int, int]) -> None:
    longest = get_device().limits["max-texture-dimension-2d"]
    if min(size) < 1 or max(size) > longest or size[0] * size[1] > _MOST_PIXELS:
        remedy = f"Give sides from 1 to {longest}, and at most {_MOST_PIXELS:,} pixels."
        raise refusal(f"cannot draw a picture of {size[0]}x{size[1]}", remedy)


@functools.cache
def _kernel(entry: str, reader: str) -> Any:
    stage = {"module": module(reader, "post.wgsl"), "entry_point": entry}
    return get_device().create_compute_pipeline(layout="auto", compute=stage)


def _texture(size: tuple[int, int], format: str = HDR_FORMAT) -> Any:
    usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_SRC
    return get_device().create_texture(size=(*size, 1), format=format, usage=usage)


class Target:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.size = canvas, canvas.size
        #: sRGB values, in a texture that does not decode them.
        self.picture = _texture(self.size, "rgba8unorm")
        self._strength, self._sampler = (
            storage(1),
            get_device().create_sampler(mag_filter="linear", min_filter="linear"),
        )
        size, levels = self.size, list[Any]()
        while not levels or max(size) >= 2 * _SMALLEST:
            levels.append(_texture(size := ((size[0] + 1) // 2, (size[1] + 1) // 2)))
        self._bloom = [self._step("excess", source=canvas.resolved, level=levels[0])]
        self._bloom += (self._step("shrink", source=large, level=small) for large, small in itertools.pairwise(levels))
        glow = levels.pop()
        for own in reversed(levels):
            self._bloom.append(self._step("grow", source=glow, narrower=own, level=(glow := _texture(own.size[:2]))))
        self._present = self._step(
            "present", source=glow, bloom=self._strength, samples=canvas.samples, picture=self.picture
        )

    def _step(self, entry: str, **bound: Any) -> tuple[Any, Any, tuple[int, int]]:
        """A kernel, its bind group and its workgroups. It has a thread for each texel of the last that is bound."""
        kernel = _kernel(entry, self.canvas.reader)
        entries = [
            {
                "binding": _BINDINGS.index(name),
                "resource": each.create_view() if isinstance(each, wgpu.GPUTexture) else each,
            }
            for name, each in ({"bilinear": self._sampler} | bound).items()
        ]
        group = get_device().create_bind_group(layout=kernel.get_bind_group_layout(0), entries=entries)
        return kernel, group, tiles([*bound.values()][-1].size[:2])

    def finish(self, encoder: Any, bloom: float) -> None:
        upload(self._strength, [bloom])
        quick = QuickPass(computing := encoder.begin_compute_pass())
        for kernel, group, workgroups in [*self._bloom * bool(bloom), self._present]:
            quick.bind(0, group)
            quick.dispatch(kernel, *workgroups)
        computing.end()

    def read(self) -> NDArray[np.uint8]:
        return self._read(self.picture, np.dtype(np.uint8))

    def linear(self) -> NDArray[np.float16]:
        """The last picture before bloom and tone mapping."""
        return self._read(self.canvas.resolved, np.dtype(np.float16))

    def _read(self, texture: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        width, height = self.size
        layout = {"bytes_per_row": width * 4 * dtype.itemsize}
        data = get_device().queue.read_texture({"texture": texture}, layout, (width, height, 1))
        return np.frombuffer(data, dtype).reshape(height, width, 4).copy()
