"""Makes a picture of a simulated texture on the GPU. Only its extremes, and single texels, are read back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import ArrayLike, NDArray

from lunco import gpu
from lunco.fields.textures import decode
from lunco.live_textures import LiveTexture

_WGSL = Path(__file__).with_name("wgsl")
_GROUP, _BLOCK = 8, 16  # the side of a workgroup, and of the texels that one thread surveys


@dataclass(frozen=True)
class Survey:
    #: Of each channel's finite values. NaN if it has none.
    least: NDArray[np.float32]
    greatest: NDArray[np.float32]
    #: The texels with a NaN or an infinity in any channel.
    not_finite: int

    def range(self, channels: Sequence[int]) -> tuple[float, float]:
        """From the least value to the greatest. If all are the same, it reaches from there to 0; if all are 0, to 1."""
        ends = [end for end in np.r_[self.least[list(channels)], self.greatest[list(channels)]] if not np.isnan(end)]
        low, high = float(min(ends, default=0)), float(max(ends, default=0))
        return (low, high) if low < high else (low, 0.0) if low < 0 else (0.0, high or 1.0)


def survey(texture: LiveTexture) -> Survey:
    found = gpu.make_buffer(36)
    _run("survey.wgsl", "survey_block", texture, np.divide(texture.spec.size, _BLOCK), survey=found)
    words = gpu.read(found, np.uint32, 9)
    keys = np.array([~words[4:8], words[:4]])
    least, greatest = np.where(keys >> 31, keys & 0x7FFFFFFF, ~keys).view(np.float32)
    return Survey(least, greatest, int(words[8]))


def texel(texture: LiveTexture, x: int, y: int) -> NDArray[np.float32]:
    spec, source = texture.spec, {"texture": texture.present(), "origin": (x, y, 0)}
    layout = {"bytes_per_row": spec.channels * spec.dtype.itemsize}
    return decode(spec, gpu.get_device().queue.read_texture(source, layout, (1, 1, 1)))


def make_picture(size: tuple[int, int]) -> Any:
    usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.TEXTURE_BINDING
    return gpu.get_device().create_texture(size=(*size, 1), format="rgba8unorm", usage=usage)


def paint(
    picture: Any, texture: LiveTexture, channels: Sequence[int], values: tuple[float, float], part: Sequence[float]
) -> None:
    """One channel is grey, and more are red, green and blue. `values` are those of black and white.

    `part` is left, top, width and height, in texels.
    """
    colours = np.zeros((3, 4))
    colours[range(3 if len(channels) == 1 else len(channels)), channels] = 1
    scale, (low, high) = 2.0 ** -min(max(math.frexp(max(map(abs, values)))[1], -120), 120), values
    pixel = np.divide(part[2:], picture.size[:2])
    shown = np.r_[colours.ravel(), part[:2], pixel, scale, low * scale, (high - low) * scale, 0].astype(np.float32)
    _run("paint.wgsl", "paint", texture, picture.size[:2], shown=gpu.make_buffer(shown), picture=picture.create_view())


def _run(file: str, entry: str, texture: LiveTexture, threads: ArrayLike, **resources: Any) -> None:
    across, down = map(math.ceil, np.divide(threads, _GROUP))
    gpu.own_program(_WGSL / file).run(entry, (across, down), {"source": texture.present().create_view(), **resources})
