"""What a rasteriser is given, and what it leaves."""

from __future__ import annotations

from typing import Any, NamedTuple

import wgpu

from lunco.gpu import get_device
from lunco.render.draws import Draws
from lunco.render.materials import HDR_FORMAT
from lunco.render.shadows import Maps

#: Group 0 of the prelude, before the shadow maps.
FRAME_BINDINGS: list[dict[str, Any]] = [
    *[{"buffer": {"type": "uniform"}}] * 2,
    *[{"buffer": {"type": "read-only-storage"}}] * 4,
    *[{"texture": {"view_dimension": "2d-array"}}] * 2,
    {"sampler": {}},
]


class Frame(NamedTuple):
    """The resources of `FRAME_BINDINGS`."""

    view: Any
    globals: Any
    instances: Any
    lights: Any
    light_lists: Any
    cascades: Any
    sky: Any
    blurred_sky: Any
    sky_sampler: Any


class Work(NamedTuple):
    size: tuple[int, int]
    maps: Maps
    opaque: Draws
    #: Farthest first.
    blended: Draws


class Canvas:
    """What gprims are drawn on."""

    #: The samples' colours, and the file in `wgsl/` through which post.wgsl reads them.
    samples: Any
    reader: str

    def __init__(self, size: tuple[int, int], usage: int) -> None:
        """`usage` is how `resolved` is written."""
        usage |= wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_SRC
        self.size = size
        #: A texture with the mean of each pixel's samples.
        self.resolved = get_device().create_texture(size=(*size, 1), format=HDR_FORMAT, usage=usage)
        self.resolved_view = self.resolved.create_view()
