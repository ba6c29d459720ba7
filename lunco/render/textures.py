"""The images, simulated textures and samplers on the device, each made once for all materials."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import wgpu

from lunco.errors import refusal
from lunco.gpu import get_device, is_software
from lunco.live_textures import TextureSpec
from lunco.render.images import Texture, mipmaps
from lunco.render.live import LiveTextures
from lunco.render.passes import UNFILTERED, bind_group, cover, covering
from lunco.render.scene import Nearest, Resource, Wrap

_MODES = {"repeat": "repeat", "mirror": "mirror-repeat", "clamp": "clamp-to-edge"}
_ANISOTROPY = 16


class Textures:
    def __init__(self) -> None:
        self.made: dict[Resource, Any] = {}
        self._groups: dict[TextureSpec, dict[Any, Any]] = {}  # by the texture that they bind: one of two halves

    def resource(self, wanted: Resource) -> Any:
        """A texture's view, or a sampler."""
        if wanted not in self.made:
            self.made[wanted] = _make(wanted)
        return self.made[wanted]

    def refresh(self, live: LiveTextures) -> list[Any]:
        """Commands that copy the simulated textures for materials, so that a camera may draw into one it sees."""
        if not (copies := [(spec, view) for spec, view in self.made.items() if isinstance(spec, TextureSpec)]):
            return []
        encoder = get_device().create_command_encoder()
        for spec, view in copies:
            pipeline, source, groups = _flipper(spec.format), live.texture(spec), self._groups.setdefault(spec, {})
            if source not in groups:
                if len(groups) > 1:
                    groups.clear()
                groups[source] = bind_group(pipeline.get_bind_group_layout(0), source.create_view())
            cover(encoder, view, pipeline, groups[source])
        return [encoder.finish()]


def layout_entry(resource: Resource) -> dict[str, Any]:
    if isinstance(resource, Texture | TextureSpec):
        return {"texture": {}} if isinstance(resource, Texture) or resource.filterable else UNFILTERED
    return {"sampler": {"type": "non-filtering" if isinstance(resource, Nearest) else "filtering"}}


@functools.cache
def _flipper(format: str) -> Any:
    return covering("flip.wgsl", format, UNFILTERED)


def _make(wanted: Resource) -> Any:
    match wanted:
        case Texture():
            return _upload(wanted)
        case TextureSpec():
            usage = wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.RENDER_ATTACHMENT
            if max(wanted.size) > (limit := get_device().limits["max-texture-dimension-2d"]):
                raise refusal(f"{wanted.path} is wider than the {limit:,} texels of this GPU", "Make it smaller.")
            return get_device().create_texture(size=(*wanted.size, 1), format=wanted.format, usage=usage).create_view()
        case Nearest((u, v)):
            return get_device().create_sampler(address_mode_u=_MODES[u], address_mode_v=_MODES[v])
        case _:
            return _sampler(wanted)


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
    # Some versions of lavapipe blur even a magnified image when asked for anisotropy.
    return get_device().create_sampler(
        address_mode_u=_MODES[wrap[0]],
        address_mode_v=_MODES[wrap[1]],
        mag_filter="linear",
        min_filter="linear",
        mipmap_filter="linear",
        max_anisotropy=1 if is_software() else _ANISOTROPY,
    )
