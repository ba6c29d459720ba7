"""The shadow maps of the distant lights: the layers of one depth texture."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.render.buffers import Buffers
from lunco.render.cascades import MOST_CASCADES, Cascade, fit, visible_slices
from lunco.render.draws import Draws, Replay
from lunco.render.framing import View
from lunco.render.materials import DEPTH_FORMAT, VERTICES, Materials
from lunco.render.passes import KeptGroup, module, storage, upload
from lunco.render.scene import Array, Mask, Scene
from lunco.shader import Shader

_CUT_OUT = "lunco_cut_out"  # the function by which surface.wgsl leaves holes in a map
_CASCADE = 64  # floats in LuncoCascade, which is padded so that an offset can select one
_LAYERS = 24  # that several lights share, unless there are more lights still
_TEXELS = 512, 3072  # the least and the greatest side of a map


class Shadows:
    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials]) -> None:
        device, self._scene = get_device(), scene
        #: `lunco_cascades`, `lunco_shadow_sampler` and `lunco_texel_sampler` of the prelude.
        self.buffer = storage(_CASCADE * max(_LAYERS, sum(light.shadows for light in scene.lights)))
        comparing = device.create_sampler(mag_filter="linear", min_filter="linear", compare="greater-equal")
        self.samplers = comparing, device.create_sampler()
        self._allocate(1, 1)
        # A point that stays with the scene, wherever the origin is.
        self._anchor = np.median(scene.places, axis=0) if scene.gprims else np.zeros(3)
        buffers = [{"type": "read-only-storage", "has_dynamic_offset": dynamic} for dynamic in (True, False)]
        self._layout = device.create_bind_group_layout(
            entries=[{"binding": n, "visibility": wgpu.ShaderStage.VERTEX, "buffer": b} for n, b in enumerate(buffers)]
        )
        self._group, self._casters = KeptGroup(self._layout), _Casters(scene, materials, self._layout)
        self._replays: list[Replay] = []  # for each layer

    def _allocate(self, texels: int, layers: int) -> None:
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
        texture = get_device().create_texture(size=(texels, texels, layers), format=DEPTH_FORMAT, usage=usage)
        #: `lunco_shadow_maps` of the prelude.
        self.maps = texture.create_view(dimension="2d-array")
        self._texels = texels
        self._layers = [
            texture.create_view(dimension="2d", base_array_layer=n, array_layer_count=1) for n in range(layers)
        ]

    def encode(
        self,
        encoder: Any,
        instances: Any,
        draws: Draws,
        receivers: Draws,
        suns: Mapping[int, Array],
        view: View,
        size: tuple[int, int],
    ) -> dict[int, range]:
        """`suns` has the direction of each light that casts shadows, by number. Gives the layers of each."""
        casting = draws.take(self._casters.casts[draws.gprims] & _finite(draws)) if suns else None
        if not casting:
            return {}
        texels = int(np.clip(-(-3 * max(size) // 1024) * 512, *_TEXELS))
        most = min(MOST_CASCADES, max(1, _LAYERS // len(suns)))
        boxes = receivers.bounds[_finite(receivers)]
        slices = visible_slices(view, size[0] / size[1], boxes, most)
        casters, anchor = casting.bounds, self._anchor - view.pose[:3, 3]
        cascades: list[Cascade] = []
        layers = {}
        for number, towards in suns.items():
            own = fit(slices, casters, towards, self._scene.up, anchor, texels)
            layers[number] = range(len(cascades), len(cascades) + len(own))
            cascades += own
        if cascades and (texels != self._texels or len(cascades) > len(self._layers)):
            self._allocate(texels, len(cascades))
        upload(self.buffer, [_row(cascade) for cascade in cascades])
        group = self._group.of({"buffer": self.buffer, "offset": 0, "size": 4 * _CASCADE}, instances)
        while len(self._replays) < len(cascades):
            self._replays.append(Replay(self._casters.setup, color_formats=[], depth_stencil_format=DEPTH_FORMAT))
        for layer, cascade in enumerate(cascades):
            depth = {"view": self._layers[layer], "depth_clear_value": 0.0}
            drawing = encoder.begin_render_pass(
                color_attachments=[],
                depth_stencil_attachment={**depth, "depth_load_op": "clear", "depth_store_op": "store"},
            )
            calls = self._casters.joined(casting.take(cascade.casters))
            self._replays[layer].encode(drawing, calls, group, [4 * _CASCADE * layer])
            drawing.end()
        return layers


class _Casters:
    """Which gprims are drawn into a map, and how."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], layout: Any) -> None:
        self._gprims, self._layout = scene.gprims, layout
        self._solid = self._pipeline("solid")
        self._holed = {
            shader: (own, self._pipeline("holed", own))
            for shader, own in materials.items()
            if f"fn {_CUT_OUT}(" in shader.source.text
        }
        #: For each gprim.
        self.casts = np.array([gprim.blend == "opaque" and gprim.casts_shadow for gprim in scene.gprims], bool)
        self._whole = np.array([gprim.look.shader not in self._holed for gprim in scene.gprims], bool)

    @functools.cached_property
    def _outline(self) -> Any:
        return self._pipeline("outline")

    def _pipeline(self, entry: str, holed: Materials | None = None) -> Any:
        device, layouts = get_device(), [self._layout, holed.layout] if holed else [self._layout]
        return device.create_render_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            vertex={"module": module("shadow.wgsl"), "entry_point": entry, "buffers": [VERTICES]},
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


def _finite(draws: Draws) -> Mask:
    return np.asarray(np.isfinite(draws.bounds).all(axis=(1, 2)))


def _row(cascade: Cascade) -> Array:
    row = np.zeros(_CASCADE)
    row[:12] = (np.column_stack([cascade.axes, -cascade.low]) / cascade.size[:, np.newaxis]).flat
    row[12:16] = *cascade.size, cascade.slack
    return row
