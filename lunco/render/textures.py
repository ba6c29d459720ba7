"""The images and samplers on the device, each made once for all materials."""

from __future__ import annotations

from typing import Any

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.render.images import Texture, mipmaps
from lunco.render.scene import Wrap

_MODES = {"repeat": "repeat", "mirror": "mirror-repeat", "clamp": "clamp-to-edge"}
_ANISOTROPY = 16


class Textures:
    def __init__(self) -> None:
        self.made: dict[Texture | Wrap, Any] = {}

    def resource(self, wanted: Texture | Wrap) -> Any:
        """A texture's view, or a sampler."""
        if wanted not in self.made:
            self.made[wanted] = _upload(wanted) if isinstance(wanted, Texture) else _sampler(wanted)
        return self.made[wanted]


def _upload(texture: Texture) -> Any:
    device, levels = get_device(), mipmaps(texture)
    narrow = "rgba8unorm-srgb" if texture.srgb else "rgba8unorm"
    made = device.create_texture(
        size=(*levels[0].shape[1::-1], 1),
        mip_level_count=len(levels),
        format=narrow if levels[0].dtype == np.uint8 else "rgba16float",
        usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
    )
    for number, level in enumerate(levels):
        target, layout = {"texture": made, "mip_level": number}, {"bytes_per_row": level[0].nbytes}
        device.queue.write_texture(target, level, layout, (*level.shape[1::-1], 1))
    return made.create_view()


def _sampler(wrap: Wrap) -> Any:
    device = get_device()
    # Some versions of lavapipe blur even a magnified image when asked for anisotropy.
    software = device.adapter.info["adapter_type"] == "CPU"
    return device.create_sampler(
        address_mode_u=_MODES[wrap[0]],
        address_mode_v=_MODES[wrap[1]],
        mag_filter="linear",
        min_filter="linear",
        mipmap_filter="linear",
        max_anisotropy=1 if software else _ANISOTROPY,
    )
