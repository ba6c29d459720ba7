"""Draws in render passes."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import wgpu

from lunco.gpu import get_device
from lunco.render.buffers import Buffers
from lunco.render.draws import Replay
from lunco.render.materials import DEPTH_FORMAT, HDR_FORMAT, SAMPLES, Materials
from lunco.render.passes import KeptGroup, bind_group, cover, covering, group_layout, module
from lunco.render.raster.shadow_passes import MAP_BINDINGS, ShadowPasses
from lunco.render.raster.work import FRAME_BINDINGS, Canvas, Frame, Work
from lunco.render.scene import Scene
from lunco.shader import Shader


@functools.cache
def frame_layout() -> Any:
    """Of the prelude's group 0."""
    return group_layout(wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT, *FRAME_BINDINGS, *MAP_BINDINGS)


@functools.cache
def _sky() -> Any:
    """Fills what nothing opaque has covered."""
    device, code = get_device(), module("prelude.wgsl", "cover.wgsl", "sky.wgsl")
    return device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[frame_layout()]),
        vertex={"module": code, "entry_point": "vertex"},
        depth_stencil={"format": DEPTH_FORMAT, "depth_write_enabled": False, "depth_compare": "equal"},
        multisample={"count": SAMPLES},
        fragment={"module": code, "targets": [{"format": HDR_FORMAT}]},
    )


@functools.cache
def _developer(format: str) -> Any:
    entries = ({"texture": {"sample_type": kind, "multisampled": True}} for kind in ("unfilterable-float", "depth"))
    return covering("film.wgsl", format, *entries)


class Attachments(Canvas):
    reader = "sample_texture.wgsl"

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(size, wgpu.TextureUsage.RENDER_ATTACHMENT)
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
        self.samples, self._depth = (
            get_device().create_texture(size=(*size, 1), format=format, usage=usage, sample_count=SAMPLES).create_view()
            for format in (HDR_FORMAT, DEPTH_FORMAT)
        )

    def begin(self, encoder: Any) -> Any:
        """A pass that draws on transparent black."""
        return self._begin(encoder, self.resolved_view, "discard")

    def _begin(self, encoder: Any, resolved: Any, depth_store: str) -> Any:
        colour = {"view": self.samples, "resolve_target": resolved}
        depth = {"view": self._depth, "depth_clear_value": 0.0}
        return encoder.begin_render_pass(
            color_attachments=[{**colour, "clear_value": (0, 0, 0, 0), "load_op": "clear", "store_op": "store"}],
            depth_stencil_attachment={**depth, "depth_load_op": "clear", "depth_store_op": depth_store},
        )


class Film(Attachments):
    """For a camera step."""

    def begin(self, encoder: Any) -> Any:
        return self._begin(encoder, None, "store")

    def develop(self, encoder: Any, texture: Any) -> None:
        pipeline = _developer(texture.format)
        group = bind_group(pipeline.get_bind_group_layout(0), self.samples, self._depth)
        cover(encoder, texture.create_view(), pipeline, group)


class Hardware:
    """Keeps what one series of pictures can use again."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], frame: Frame) -> None:
        self._frame, self._group = frame, KeptGroup(frame_layout())
        self._sky = _sky() if any(light.background for light in scene.lights) else None
        self.shadows = ShadowPasses(scene, materials, frame)
        setup = functools.partial(_setup, scene, materials)
        self.opaque, self.blended = (
            Replay(setup, color_formats=[HDR_FORMAT], depth_stencil_format=DEPTH_FORMAT, sample_count=SAMPLES)
            for _ in range(2)
        )

    def draw(self, encoder: Any, work: Work, canvas: Attachments) -> None:
        self.shadows.encode(encoder, work.maps)
        group = self._group.of(*self._frame, *self.shadows.resources)
        drawing = canvas.begin(encoder)
        self.opaque.encode(drawing, work.opaque, group)
        if self._sky:
            drawing.set_bind_group(0, group)
            drawing.set_pipeline(self._sky)
            drawing.draw(3)
        self.blended.encode(drawing, work.blended, group)
        drawing.end()


def _setup(
    scene: Scene, materials: Mapping[Shader, Materials], number: int, mirrored: bool, _: Buffers | None
) -> tuple[Any, Any, None]:
    gprim = scene.gprims[number]
    own = materials[gprim.look.shader]
    return own.pipeline(gprim.blend, gprim.double_sided, mirrored), own.values(number, gprim), None
