"""The textures of one picture size, and the tone mapping from HDR to 8-bit sRGB."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.errors import refusal
from lunco.gpu import get_device
from lunco.render.materials import DEPTH_FORMAT, HDR_FORMAT, SAMPLES

_MOST_PIXELS = 1 << 25  # an 8K frame


@functools.cache
def _tone_mapper() -> Any:
    device = get_device()
    module = device.create_shader_module(code=(Path(__file__).with_name("wgsl") / "tonemap.wgsl").read_text())
    return device.create_render_pipeline(
        layout="auto", vertex={"module": module}, fragment={"module": module, "targets": [{"format": "rgba8unorm"}]}
    )


class Target:
    def __init__(self, size: tuple[int, int]) -> None:
        device, self.size = get_device(), size
        longest = device.limits["max-texture-dimension-2d"]
        if min(size) < 1 or max(size) > longest or size[0] * size[1] > _MOST_PIXELS:
            remedy = f"Give sides from 1 to {longest}, and at most {_MOST_PIXELS:,} pixels."
            raise refusal(f"cannot draw a picture of {size[0]}x{size[1]}", remedy)
        usage = wgpu.TextureUsage

        def texture(kind: str, more: int, samples: int = 1) -> Any:
            return device.create_texture(
                size=(*size, 1), format=kind, usage=usage.RENDER_ATTACHMENT | more, sample_count=samples
            )

        self._samples, self._depth = texture(HDR_FORMAT, 0, SAMPLES), texture(DEPTH_FORMAT, 0, SAMPLES)
        self._hdr = texture(HDR_FORMAT, usage.TEXTURE_BINDING | usage.COPY_SRC)
        #: sRGB values, in a texture that does not decode them.
        self.picture = texture("rgba8unorm", usage.COPY_SRC | usage.TEXTURE_BINDING)
        self._bind_group = device.create_bind_group(
            layout=_tone_mapper().get_bind_group_layout(0),
            entries=[{"binding": 0, "resource": self._hdr.create_view()}],
        )

    def begin(self, encoder: Any) -> Any:
        """A pass that draws on black."""
        colour = {"view": self._samples.create_view(), "resolve_target": self._hdr.create_view()}
        depth = {"view": self._depth.create_view(), "depth_clear_value": 0.0}
        return encoder.begin_render_pass(
            color_attachments=[{**colour, "clear_value": (0, 0, 0, 1), "load_op": "clear", "store_op": "discard"}],
            depth_stencil_attachment={**depth, "depth_load_op": "clear", "depth_store_op": "discard"},
        )

    def finish(self, encoder: Any) -> None:
        attachment = {"view": self.picture.create_view(), "load_op": "clear", "store_op": "store"}
        mapping = encoder.begin_render_pass(color_attachments=[attachment])
        mapping.set_pipeline(_tone_mapper())
        mapping.set_bind_group(0, self._bind_group)
        mapping.draw(3)
        mapping.end()
        get_device().queue.submit([encoder.finish()])

    def read(self) -> NDArray[np.uint8]:
        return self._read(self.picture, np.dtype(np.uint8))

    def linear(self) -> NDArray[np.float16]:
        """The last picture before tone mapping."""
        return self._read(self._hdr, np.dtype(np.float16))

    def _read(self, texture: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
        width, height = self.size
        layout = {"bytes_per_row": width * 4 * dtype.itemsize}
        data = get_device().queue.read_texture({"texture": texture}, layout, (width, height, 1))
        return np.frombuffer(data, dtype).reshape(height, width, 4).copy()
