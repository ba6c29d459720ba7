"""A simulated texture on the device, which is opened at first use."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.live_textures import LiveTexture, TextureSpec
from lunco.text import counted

#: The formats that a compute shader can write on every device.
STORABLE = ("rgba8unorm", "rgba16float", "r32float", "rg32float", "rgba32float")


class Texture(LiveTexture):
    def __init__(self, spec: TextureSpec, place: Place, image: NDArray[np.float32] | None = None) -> None:
        """`image` is what it starts with, in place of its clear colour, as `read` would give it."""
        self.spec, self._place, self.image = spec, place, image
        #: Which half is the present.
        self.front = 0

    @functools.cached_property
    def halves(self) -> list[Any]:
        made, encoder = [self._make() for _ in range(1 + self.spec.double)], make_encoder()
        self._begin(encoder, made[0])
        submit(encoder)
        return made

    @functools.cached_property
    def _uploaded(self) -> Any:
        self._upload(made := self._make(), cast(NDArray[np.float32], self.image))
        return made

    def _begin(self, encoder: Any, half: Any) -> None:
        if self.image is None:
            _clear(encoder, half.create_view(), self.spec.clear)
        else:
            encoder.copy_texture_to_texture({"texture": self._uploaded}, {"texture": half}, half.size)

    @functools.cached_property
    def views(self) -> list[Any]:
        return [half.create_view() for half in self.halves]

    def _make(self) -> Any:
        import wgpu

        from lunco.gpu import NoAdapterError, get_device

        try:
            device, spec, usage = get_device(), self.spec, wgpu.TextureUsage
        except NoAdapterError as error:
            why = error.diagnostics[0]
            raise NoAdapterError(replace(why, place=self._place, message=f"needs the GPU, but {why.message}")) from None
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

    def reset(self, encoder: Any) -> None:
        """To its image, or else its clear colour."""
        self._begin(encoder, self.present())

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
        self._upload(self.present(), texels)

    def _upload(self, half: Any, texels: NDArray[np.floating]) -> None:
        from lunco.gpu import get_device

        stored = np.ascontiguousarray(np.rint(texels * 255) if self.spec.dtype == np.uint8 else texels, self.spec.dtype)
        layout = {"bytes_per_row": stored[0].nbytes}
        get_device().queue.write_texture({"texture": half}, stored, layout, (*self.spec.size, 1))

    def spoilt(self) -> str:
        """Says where it holds what is no number, or has overflowed. It waits for the device."""
        if (spec := self.spec).dtype == np.uint8:
            return ""
        texels = self.read()
        # Some GPUs store the greatest finite value for whatever is greater.
        wrong = ~(np.abs(texels) < limits(spec)[1]) & (texels != np.array(spec.clear[: spec.channels], np.float32))
        if not wrong.any():
            return ""
        row, column, _ = first = np.unravel_index(wrong.argmax(), wrong.shape)
        what = "is not a number" if np.isnan(texels[first]) else f"has overflowed {spec.format}"
        count = counted(int(wrong.any(axis=2).sum()), "texel")
        return f"{spec.path} {what} at texel ({column}, {row}), with {count} spoilt in all."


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
