"""Makes a picture of a simulated texture on the GPU. Only its extremes, and single texels, are read back."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco import gpu
from lunco.fields.textures import decode
from lunco.live_textures import LiveTexture

_GROUP, _BLOCK = 8, 16  # as in preview.wgsl
_BINDINGS: dict[int, dict[str, Any]] = {
    0: {"texture": {"sample_type": "unfilterable-float"}},
    1: {"buffer": {"type": "storage"}},
    2: {"buffer": {"type": "read-only-storage"}},
    3: {"storage_texture": {"format": "rgba8unorm"}},
}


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
    _run("survey_block", texture, {1: {"buffer": found}}, [math.ceil(side / _BLOCK) for side in texture.spec.size])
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
    _run("paint", texture, {2: {"buffer": gpu.make_buffer(shown)}, 3: picture.create_view()}, picture.size[:2])


def _run(entry: str, texture: LiveTexture, others: Mapping[int, Any], threads: Sequence[int]) -> None:
    device, resources = gpu.get_device(), {0: texture.present().create_view(), **others}
    layout, pipeline = _kernel(entry, *resources)
    entries = [{"binding": number, "resource": resource} for number, resource in resources.items()]
    encoder = device.create_command_encoder()
    computing = encoder.begin_compute_pass()
    computing.set_pipeline(pipeline)
    computing.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    computing.dispatch_workgroups(*(math.ceil(count / _GROUP) for count in threads))
    computing.end()
    device.queue.submit([encoder.finish()])


@functools.cache
def _kernel(entry: str, *bindings: int) -> tuple[Any, Any]:
    device = gpu.get_device()
    module = device.create_shader_module(code=Path(__file__).with_suffix(".wgsl").read_text(encoding="utf-8"))
    entries = [{"binding": number, "visibility": wgpu.ShaderStage.COMPUTE, **_BINDINGS[number]} for number in bindings]
    group = device.create_bind_group_layout(entries=entries)
    layout = device.create_pipeline_layout(bind_group_layouts=[group])
    return group, device.create_compute_pipeline(layout=layout, compute={"module": module, "entry_point": entry})
