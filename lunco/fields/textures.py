"""A simulated texture on the device, which is opened at first use."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.live_textures import LiveTexture, TextureSpec

#: The formats that a compute shader can write on every device.
STORABLE = ("rgba8unorm", "rgba16float", "r32float", "rg32float", "rgba32float")


class Texture(LiveTexture):
    def __init__(self, spec: TextureSpec, place: Place) -> None:
        self.spec, self._place = spec, place
        #: Which half is the present.
        self.front = 0

    @functools.cached_property
    def halves(self) -> list[Any]:
        made, encoder = [self._make() for _ in range(1 + self.spec.double)], make_encoder()
        _clear(encoder, made[0].create_view(), self.spec.clear)
        submit(encoder)
        return made

    @functools.cached_property
    def views(self) -> list[Any]:
        return [half.create_view() for half in self.halves]

    def _make(self) -> Any:
        import wgpu

        from lunco.gpu import get_device

        device, spec, usage = get_device(), self.spec, wgpu.TextureUsage
        if max(spec.size) > (limit := device.limits["max-texture-dimension-2d"]):
            message = f"is {max(spec.size):,} texels across, and this GPU takes {limit:,}"
            raise refusal(message, "Make it smaller.", self._place)
        uses = usage.TEXTURE_BINDING | usage.COPY_SRC | usage.COPY_DST | usage.RENDER_ATTACHMENT
        try:
            uses |= usage.STORAGE_BINDING * (spec.format in STORABLE)
            return device.create_texture(label=spec.path, size=(*spec.size, 1), format=spec.format, usage=uses)
        except wgpu.GPUOutOfMemoryError:
            message = f"would take {spec.n_bytes:,} bytes, which the GPU does not have free"
            raise refusal(message, "Make it smaller.", self._place) from None

    def present(self) -> Any:
        return self.halves[self.front]

    @property
    def back(self) -> int:
        """The half that a pass writes. A pass writes every texel, so what lies there is no part of the state."""
        return (self.front + 1) % len(self.halves)

    def clear(self, encoder: Any) -> None:
        _clear(encoder, self.views[self.front], self.spec.clear)

    def copy_from(self, encoder: Any, source: Any) -> None:
        encoder.copy_texture_to_texture({"texture": source}, {"texture": self.present()}, source.size)

    def duplicate(self, encoder: Any) -> Any:
        """A copy that stays on the device."""
        encoder.copy_texture_to_texture({"texture": self.present()}, {"texture": (made := self._make())}, made.size)
        return made

    def read(self) -> NDArray[np.float32]:
        """(height, width, channels). It waits for the device."""
        from lunco.gpu import get_device

        spec, size = self.spec, (*self.spec.size, 1)
        layout = {"bytes_per_row": spec.n_bytes // size[1]}
        return decode(spec, get_device().queue.read_texture({"texture": self.present()}, layout, size)).reshape(
            size[1], size[0], -1
        )

    def write(self, texels: NDArray[np.floating]) -> None:
        """As `read` gives them, and within the format's range."""
        from lunco.gpu import get_device

        stored = np.ascontiguousarray(np.rint(texels * 255) if self.spec.dtype == np.uint8 else texels, self.spec.dtype)
        layout = {"bytes_per_row": stored[0].nbytes}
        get_device().queue.write_texture({"texture": self.present()}, stored, layout, (*self.spec.size, 1))


def decode(spec: TextureSpec, content: bytes) -> NDArray[np.float32]:
    """The numbers that some of a texture's bytes stand for."""
    return np.frombuffer(content, spec.dtype).astype(np.float32) / np.float32(255 if spec.dtype == np.uint8 else 1)


def limits(spec: TextureSpec) -> tuple[float, float]:
    """The least and the greatest value of a channel."""
    return (0.0, 1.0) if spec.dtype == np.uint8 else (float(np.finfo(spec.dtype).min), float(np.finfo(spec.dtype).max))


def make_encoder() -> Any:
    from lunco.gpu import get_device

    return get_device().create_command_encoder()


def submit(encoder: Any) -> None:
    from lunco.gpu import get_device

    get_device().queue.submit([encoder.finish()])


def begin_drawing(encoder: Any, view: Any, colour: tuple[float, ...] = (0, 0, 0, 0)) -> Any:
    attachment = {"view": view, "clear_value": colour, "load_op": "clear", "store_op": "store"}
    return encoder.begin_render_pass(color_attachments=[attachment])


def _clear(encoder: Any, view: Any, colour: tuple[float, ...]) -> None:
    begin_drawing(encoder, view, colour).end()
