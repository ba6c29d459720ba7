"""The domes' pictures on the device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.render.optics import Light
from lunco.render.panoramas import Panorama, blurred, read_panorama, resized

_MOST_ROWS = 4096
_BRIGHTEST = 6e4  # that 16 bits hold


class Sky:
    def __init__(self, lights: Sequence[Light]) -> None:
        device = get_device()
        files = list(dict.fromkeys(light.texture for light in lights if light.texture))
        pictures = [read_panorama(file) for file in files]
        gains = [max(1.0, float(picture.max()) / _BRIGHTEST) for picture in pictures]
        pictures = [picture / gain for picture, gain in zip(pictures, gains, strict=True)]
        #: For each file, its layer, and what its texels are to be multiplied by.
        self.layers = {file: (layer, gains[layer]) for layer, file in enumerate(files)}
        rows = min(max(map(len, pictures), default=1), _MOST_ROWS, device.limits["max-texture-dimension-2d"] // 2)
        levels = (rows - 1).bit_length()
        #: `lunco_sky` and `lunco_blurred_sky` of the prelude.
        self.sharp = _texture([[resized(each, 1 << n) for each in pictures] for n in range(levels, -1, -1)])
        self.blurred = _texture([[layer for each in pictures for layer in blurred(each)]])
        self.sampler = device.create_sampler(
            address_mode_u="repeat", mag_filter="linear", min_filter="linear", mipmap_filter="linear"
        )


def _texture(levels: list[list[Panorama]]) -> Any:
    """A view of an array texture, from each mip level's layers."""
    device = get_device()
    arrays = [np.array(layers) if layers else np.zeros((1, 1, 1, 3)) for layers in levels]
    texture = device.create_texture(
        size=arrays[0].shape[2::-1],
        format="rgba16float",
        mip_level_count=len(arrays),
        usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
    )
    for level, array in enumerate(arrays):
        texels = np.zeros((*array.shape[:3], 4), np.float16)
        texels[..., :3] = array
        layout = {"bytes_per_row": texels.strides[1], "rows_per_image": texels.shape[1]}
        device.queue.write_texture({"texture": texture, "mip_level": level}, texels, layout, texels.shape[2::-1])
    return texture.create_view(dimension="2d-array")
