"""The compute rasteriser's pipelines: its own, and one of each look for each way in which it is drawn."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.render.materials import HDR_FORMAT, Materials
from lunco.render.passes import bind_group, group_layout, module, text_of
from lunco.render.raster.table import DRAW, HIDING, TWO_SIDED, WEIGHED
from lunco.render.raster.work import FRAME_BINDINGS
from lunco.render.scene import Gprim, Resource, Scene
from lunco.render.textures import Textures, layout_entry
from lunco.shader import Shader
from lunco.shader.fragment import NeedsHardwareError, as_function

_GEOMETRY = "casting.wgsl", "raster/triangles.wgsl"
#: The prelude's declarations that shade.wgsl replaces.
_OF_MAPS = re.compile(r"@group\(0\)[^;]*\blunco_map_\w+[^;]*;|\bfn lunco_map_\w+\([^{}]*\{[^{}]*\}")
_READ, _WRITE = ({"buffer": {"type": kind}} for kind in ("read-only-storage", "storage"))


@functools.cache
def layouts() -> tuple[Any, Any, Any]:
    """Of the three groups, where no look is bound. Group 2 is that of triangles.wgsl and nearest.wgsl."""
    job = {"buffer": {"type": "uniform", "has_dynamic_offset": True}}
    resolved = {"storage_texture": {"format": HDR_FORMAT, "access": "write-only"}}
    frame, look, work = (
        group_layout(wgpu.ShaderStage.COMPUTE, *entries)
        for entries in (FRAME_BINDINGS, [], [job, *[_READ] * 3, *[_WRITE] * 5, resolved])
    )
    return frame, look, work


def _pipeline(code: Any, entry: str, look: Any) -> Any:
    device, (frame, _, work) = get_device(), layouts()
    layout = device.create_pipeline_layout(bind_group_layouts=[frame, look, work])
    return device.create_compute_pipeline(layout=layout, compute={"module": code, "entry_point": entry})


@functools.cache
def own_kernel(entry: str) -> Any:
    return _pipeline(module("prelude.wgsl", "sky.wgsl", *_GEOMETRY, "raster/nearest.wgsl"), entry, layouts()[1])


class Looks:
    """Gprims with one shader and the same textures have one look, if both or neither are opaque."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], textures: Textures) -> None:
        """Raises `NeedsHardwareError` for the first shader that cannot be run in a kernel."""
        #: For each look: its kernel, and its group 1.
        self.kernels: list[tuple[Any, Any]] = []
        #: As `Table` takes it.
        self.of_gprims = np.zeros(len(scene.gprims), DRAW)
        numbers: dict[tuple[Shader, tuple[Resource, ...], bool], int] = {}
        compiled: dict[tuple[Shader, bool], tuple[Any, Any]] = {}
        for number, gprim in enumerate(scene.gprims):
            shader, resources, opaque = key = gprim.look.shader, gprim.look.resources, gprim.blend == "opaque"
            own = materials[shader]
            if key not in numbers:
                if (shader, opaque) not in compiled:
                    compiled[shader, opaque] = _compile(own, resources, opaque)
                kernel, layout = compiled[shader, opaque]
                numbers[key] = len(self.kernels)
                self.kernels.append((kernel, bind_group(layout, own.buffer, *map(textures.resource, resources))))
            row = own.offsets[number] // own.stride
            self.of_gprims[["flags", "layer_or_look", "row"]][number] = _flags(gprim, own), numbers[key], row


def _flags(gprim: Gprim, materials: Materials) -> int:
    colour = (materials.blends[gprim.blend] or {"color": {}})["color"]
    weighed, hiding = colour.get("src_factor") == "src-alpha", colour.get("dst_factor") == "one-minus-src-alpha"
    return int(TWO_SIDED * gprim.double_sided | WEIGHED * weighed | HIDING * hiding)


def _compile(materials: Materials, resources: tuple[Resource, ...], opaque: bool) -> tuple[Any, Any]:
    """The kernel, and the layout of its group 1."""
    name = materials.shader.file.name
    try:
        plain = as_function(materials.shader, materials.stride)
        if opaque and plain.decides_depth:
            raise NeedsHardwareError("is opaque, and discards or writes depth")
        text = _OF_MAPS.sub("", plain.text) + text_of(*_GEOMETRY, "raster/shade.wgsl")
        code = get_device().create_shader_module(label=name, code=text)
        layout = group_layout(wgpu.ShaderStage.COMPUTE, _READ, *map(layout_entry, resources))
        return _pipeline(code, "lunco_opaque" if opaque else "lunco_blended", layout), layout
    except NeedsHardwareError as error:
        raise NeedsHardwareError(f"{name} {error}") from None
    except wgpu.GPUValidationError as error:
        raise NeedsHardwareError(f"{name} does not compile as a kernel") from error
