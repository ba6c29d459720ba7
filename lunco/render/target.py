"""The textures of one picture size, and the way from HDR to 8-bit sRGB, or to a simulated texture."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.errors import refusal
from lunco.gpu import get_device
from lunco.render.bloom import Bloom
from lunco.render.materials import DEPTH_FORMAT, HDR_FORMAT, SAMPLES
from lunco.render.passes import bind_group, cover, covering, module, storage, upload

_MOST_PIXELS = 1 << 25  # an 8K frame


@functools.cache
def _tone_mapper() -> Any:
    code = module("post.wgsl")
    fragment = {"module": code, "entry_point": "present", "targets": [{"format": "rgba8unorm"}]}
    return get_device().create_render_pipeline(layout="auto", vertex={"module": code}, fragment=fragment)


@functools.cache
def _developer(format: str) -> Any:
    entries = ({"texture": {"sample_type": kind, "multisampled": True}} for kind in ("unfilterable-float", "depth"))
    return covering("film.wgsl", format, *entries)


class Canvas:
    """What gprims are drawn on."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, longest = size, get_device().limits["max-texture-dimension-2d"]
        if min(size) < 1 or max(size) > longest or size[0] * size[1] > _MOST_PIXELS:
            remedy = f"Give sides from 1 to {longest}, and at most {_MOST_PIXELS:,} pixels."
            raise refusal(f"cannot draw a picture of {size[0]}x{size[1]}", remedy)
        self._samples = self._texture(HDR_FORMAT, SAMPLES).create_view()
        self._depth = self._texture(DEPTH_FORMAT, SAMPLES).create_view()

    def _texture(self, format: str, samples: int = 1) -> Any:
        usage = wgpu.TextureUsage
        uses = usage.RENDER_ATTACHMENT | usage.TEXTURE_BINDING | usage.COPY_SRC * (samples == 1)
        return get_device().create_texture(size=(*self.size, 1), format=format, usage=uses, sample_count=samples)

    def begin(self, encoder: Any) -> Any:
        """A pass that draws on transparent black."""
        return self._begin(encoder, None, "store")

    def _begin(self, encoder: Any, resolved: Any, depth_store: str) -> Any:
        colour = {"view": self._samples, "resolve_target": resolved}
        depth = {"view": self._depth, "depth_clear_value": 0.0}
        return encoder.begin_render_pass(
            color_attachments=[{**colour, "clear_value": (0, 0, 0, 0), "load_op": "clear", "store_op": "store"}],
            depth_stencil_attachment={**depth, "depth_load_op": "clear", "depth_store_op": depth_store},
        )


class Film(Canvas):
    """For a camera step."""

    def finish(self, encoder: Any, texture: Any) -> None:
        pipeline = _developer(texture.format)
        group = bind_group(pipeline.get_bind_group_layout(0), self._samples, self._depth)
        cover(encoder, texture.create_view(), pipeline, group)
        get_device().queue.submit([encoder.finish()])


class Target(Canvas):
    """For a picture that is looked at."""

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(size)
        self._hdr = self._texture(HDR_FORMAT)
        #: sRGB values, in a texture that does not decode them.
        self.picture = self._texture("rgba8unorm")
        self._bloom, self._strength = Bloom(self._hdr.create_view(), size), storage(1)
        bound = self._bloom.glow, self._bloom.sampler, self._samples, self._strength
        self._bind_group = bind_group(_tone_mapper().get_bind_group_layout(0), *bound)

    def begin(self, encoder: Any) -> Any:
        return self._begin(encoder, self._hdr.create_view(), "discard")

    def finish(self, encoder: Any, bloom: float) -> None:
        upload(self._strength, [bloom])
        if bloom:
            self._bloom.encode(encoder)
        cover(encoder, self.picture.create_view(), _tone_mapper(), self._bind_group)
        get_device().queue.submit([encoder.finish()])

    def read(self) -> NDArray[np.uint8]:
        return self._read(self.picture, np.dtype(np.uint8))

    def linear(self) -> NDArray[np.float16]:
        """The last picture before bloom and tone mapping."""
        return self._read(self._hdr, np.dtype(np.float16))

    def _read(self, texture: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        width, height = self.size
        layout = {"bytes_per_row": width * 4 * dtype.itemsize}
        data = get_device().queue.read_texture({"texture": texture}, layout, (width, height, 1))
        return np.frombuffer(data, dtype).reshape(height, width, 4).copy()
