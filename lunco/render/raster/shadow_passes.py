"""Draws shadow maps in render passes, as the layers of one depth texture."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.render.buffers import Buffers
from lunco.render.draws import Draws, Replay
from lunco.render.materials import DEPTH_FORMAT, VERTICES, Materials
from lunco.render.passes import bind_group, group_layout, module
from lunco.render.raster.work import Frame
from lunco.render.scene import Scene
from lunco.render.shadows import CASCADE_BYTES, Maps
from lunco.shader import Shader

#: The end of the prelude's group 0.
MAP_BINDINGS: list[dict[str, Any]] = [
    {"texture": {"sample_type": "depth", "view_dimension": "2d-array"}},
    {"sampler": {"type": "comparison"}},
    {"sampler": {"type": "non-filtering"}},
]
_CUT_OUT = "lunco_cut_out"  # the function by which surface.wgsl leaves holes in a map


class ShadowPasses:
    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], frame: Frame) -> None:
        device = get_device()
        comparing = device.create_sampler(mag_filter="linear", min_filter="linear", compare="greater-equal")
        self._samplers = comparing, device.create_sampler()
        self._allocate(1, 1)
        buffers = ({"type": "read-only-storage", "has_dynamic_offset": dynamic} for dynamic in (True, False))
        layout = group_layout(wgpu.ShaderStage.VERTEX, *({"buffer": each} for each in buffers))
        self._group = bind_group(layout, {"buffer": frame.cascades, "size": CASCADE_BYTES}, frame.instances)
        self._casters = _Casters(scene, materials, layout)
        self._replays: list[Replay] = []  # for each layer

    def _allocate(self, texels: int, layers: int) -> None:
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
        texture = get_device().create_texture(size=(texels, texels, layers), format=DEPTH_FORMAT, usage=usage)
        #: Those of `MAP_BINDINGS`.
        self.resources = texture.create_view(dimension="2d-array"), *self._samplers
        self._texels = texels
        self._layers = [
            texture.create_view(dimension="2d", base_array_layer=n, array_layer_count=1) for n in range(layers)
        ]

    def encode(self, encoder: Any, maps: Maps) -> None:
        if maps.layers and (maps.texels != self._texels or len(maps.layers) > len(self._layers)):
            self._allocate(maps.texels, len(maps.layers))
        while len(self._replays) < len(maps.layers):
            self._replays.append(Replay(self._casters.setup, color_formats=[], depth_stencil_format=DEPTH_FORMAT))
        for layer, chosen in enumerate(maps.layers):
            depth = {"view": self._layers[layer], "depth_clear_value": 0.0}
            drawing = encoder.begin_render_pass(
                color_attachments=[],
                depth_stencil_attachment={**depth, "depth_load_op": "clear", "depth_store_op": "store"},
            )
            calls = self._casters.joined(maps.casters.take(chosen))
            self._replays[layer].encode(drawing, calls, self._group, [CASCADE_BYTES * layer])
            drawing.end()


class _Casters:
    """How each gprim is drawn into a map."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], layout: Any) -> None:
        self._gprims, self._layout = scene.gprims, layout
        self._solid = self._pipeline("solid")
        self._holed = {
            shader: (own, self._pipeline("holed", own))
            for shader, own in materials.items()
            if f"fn {_CUT_OUT}(" in shader.source.text
        }
        self._whole = np.array([gprim.look.shader not in self._holed for gprim in scene.gprims], bool)

    @functools.cached_property
    def _outline(self) -> Any:
        return self._pipeline("outline")

    def _pipeline(self, entry: str, holed: Materials | None = None) -> Any:
        device, layouts = get_device(), [self._layout, holed.layout] if holed else [self._layout]
        return device.create_render_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            vertex={"module": module("casting.wgsl", "shadow.wgsl"), "entry_point": entry, "buffers": [VERTICES]},
            fragment={"module": holed.module, "entry_point": _CUT_OUT, "targets": []} if holed else None,
            depth_stencil={"format": DEPTH_FORMAT, "depth_write_enabled": True, "depth_compare": "greater"},
        )

    def setup(self, number: int, _: bool, outline: Buffers | None) -> tuple[Any, Any, Buffers | None]:
        if holed := self._holed.get(self._gprims[number].look.shader):
            return holed[1], holed[0].values(number, self._gprims[number]), None
        return self._outline if outline else self._solid, None, outline

    def joined(self, draws: Draws) -> Draws:
        """A map takes nothing from a look without holes, so neighbours that have one mesh share a call."""
        whole, ends, starts = self._whole[draws.gprims], draws.firsts + draws.counts, np.ones(len(draws), bool)
        same = (draws.meshes[1:] == draws.meshes[:-1]) & (draws.outlines[1:] == draws.outlines[:-1])
        starts[1:] = ~(same & whole[1:] & whole[:-1] & (draws.firsts[1:] == ends[:-1]))
        return replace(draws.take(starts), counts=np.add.reduceat(draws.counts, np.flatnonzero(starts)))
