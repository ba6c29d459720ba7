"""Draws a scene from its slots. Positions go to the device relative to the camera, so that far is not coarse."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.live_textures import LiveTexture
from lunco.render.batches import Batches
from lunco.render.buffers import Buffers
from lunco.render.draws import Replay
from lunco.render.framing import View, look_through
from lunco.render.lights import Lights
from lunco.render.materials import DEPTH_FORMAT, HDR_FORMAT, SAMPLES, Materials, make_materials
from lunco.render.passes import KeptGroup, storage, upload
from lunco.render.placed.members import Sight
from lunco.render.scene import Array, Scene
from lunco.render.shadows import Shadows
from lunco.render.sinks import Sinks
from lunco.render.sky import Sky
from lunco.render.target import Canvas, Film, Target
from lunco.render.textures import Textures
from lunco.shader import Shader

_VIEW, _GLOBALS = 52, 4  # floats in the structs of prelude.wgsl
#: Group 0 of the prelude.
_BINDINGS: list[dict[str, Any]] = [
    *[{"buffer": {"type": "uniform"}}] * 2,
    *[{"buffer": {"type": "read-only-storage"}}] * 4,
    {"texture": {"sample_type": "depth", "view_dimension": "2d-array"}},
    {"sampler": {"type": "comparison"}},
    {"sampler": {"type": "non-filtering"}},
    *[{"texture": {"view_dimension": "2d-array"}}] * 2,
    {"sampler": {}},
]


class _Passes:
    """What one series of pictures keeps from each to the next."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], layout: Any) -> None:
        self.shadows, self.group = Shadows(scene, materials), KeptGroup(layout)
        setup = functools.partial(_setup, scene, materials)
        self.opaque, self.blended = (
            Replay(setup, color_formats=[HDR_FORMAT], depth_stencil_format=DEPTH_FORMAT, sample_count=SAMPLES)
            for _ in range(2)
        )


def _setup(
    scene: Scene, materials: Mapping[Shader, Materials], number: int, mirrored: bool, _: Buffers | None
) -> tuple[Any, Any, None]:
    gprim = scene.gprims[number]
    own = materials[gprim.look.shader]
    return own.pipeline(gprim.blend, gprim.double_sided, mirrored), own.values(number, gprim), None


class Renderer:
    def __init__(self, sinks: Sinks) -> None:
        """Compiles every shader, and raises one `InputError` for all that fail."""
        self._sinks, self._scene = sinks, sinks.scene
        stages = wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT
        self._layout = get_device().create_bind_group_layout(
            entries=[{"binding": n, "visibility": stages, **entry} for n, entry in enumerate(_BINDINGS)]
        )
        self._view, self._globals = storage(_VIEW), storage(_GLOBALS)
        self.batches = Batches(sinks)
        self._sky = Sky(self._scene.lights, self._layout)
        self._lights = Lights(sinks.lights, self._sky.layers)
        self._textures = Textures()
        self.materials = make_materials(sinks, self._layout, self._textures)
        self._passes = _Passes(self._scene, self.materials, self._layout)
        self._opaque = np.array([gprim.blend == "opaque" for gprim in self._scene.gprims], bool)
        self.target: Target | None = None
        self._films: dict[tuple[int, int], tuple[Film, _Passes]] = {}

    def draw(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None = None
    ) -> NDArray[np.uint8]:
        """A (height, width, 4) sRGB picture of the visible gprims, or of those among them numbered in `only`."""
        return self.paint(slots, time, view, size, only).read()

    def paint(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None = None
    ) -> Target:
        """Like `draw`, but leaves the picture on the device, as the target's `picture`."""
        if self.target is None or self.target.size != size:
            self.target = Target(size)
        with self._sinks.placements.still():
            self.target.finish(self._paint(slots, time, view, self.target, self._passes, only), view.bloom)
        return self.target

    def film(self, size: tuple[int, int]) -> tuple[Film, _Passes]:
        """Camera steps have their own, so that they and other pictures do not make each other's anew."""
        if size not in self._films:
            self._films[size] = Film(size), _Passes(self._scene, self.materials, self._layout)
        return self._films[size]

    def capture(self, slots: Array, time: float, camera: str, target: LiveTexture) -> None:
        """As `Painter.paint`."""
        film, passes = self.film(target.spec.size)
        with self._sinks.placements.still():
            view = look_through(self._scene, self._sinks.world_matrices(slots), camera)
            film.finish(self._paint(slots, time, view, film, passes, None), target.present())

    def _paint(
        self, slots: Array, time: float, view: View, canvas: Canvas, passes: _Passes, only: Collection[int] | None
    ) -> Any:
        """Gives the encoder, which is still to be submitted."""
        shadows, eye, size = passes.shadows, view.pose[:3, 3], canvas.size
        world = self._sinks.world_matrices(slots)
        world[:, :3, 3] -= eye
        aspect, back, turn = size[0] / size[1], view.pose[:3, 2], np.eye(4)
        turn[:3, :3] = view.pose[:3, :3].T
        clip_from_eye = view.projection(aspect) @ turn
        sight = Sight(eye, clip_from_eye, size[0] / (2 * view.half_width), view.orthographic)
        # Shadow maps are fitted to everything, so that leaving a gprim out does not move the edges of others' shadows.
        everything = self.batches.prepare(slots, world, sight, None)
        draws = everything if only is None else self.batches.prepare(slots, world, sight, only)
        upload(self._globals, [time])
        for materials in self.materials.values():
            materials.upload(slots)

        encoder = get_device().create_command_encoder()
        self._textures.refresh(encoder, self._sinks.textures)
        suns = self._lights.place(slots, world, self._sinks.visible(slots))
        shadow_layers = shadows.encode(encoder, self.batches.buffer, draws, everything, suns, view, size)
        lighting = self._lights.upload(shadow_layers, view, aspect)
        matrices = *clip_from_eye.T.flat, *view.projection(aspect).T.flat
        upload(self._view, [*matrices, *eye, view.exposure, *back, view.orthographic, *size, *lighting])

        opaque, group = self._opaque[draws.gprims], passes.group.of(*self._resources(shadows))
        blended = draws.take(draws.seen & ~opaque)
        farthest_first = np.argsort((blended.bounds.mean(axis=1) * back).sum(axis=1), kind="stable")
        drawing = canvas.begin(encoder)
        passes.opaque.encode(drawing, draws.take(draws.seen & opaque), group)
        drawing.set_bind_group(0, group)
        self._sky.encode(drawing)
        passes.blended.encode(drawing, blended.take(farthest_first), group)
        drawing.end()
        return encoder

    def _resources(self, shadows: Shadows) -> tuple[Any, ...]:
        lights, sky = self._lights, self._sky
        buffers = self._view, self._globals, self.batches.buffer, lights.buffer, lights.lists, shadows.buffer
        return *buffers, shadows.maps, *shadows.samplers, sky.sharp, sky.blurred, sky.sampler

    def read_back(self, slot: int) -> float | None:
        """What the device held for a uniform's or a light's slot in the last picture. None for other slots."""
        found = self._lights.read_back(slot), *(each.read_back(slot) for each in self.materials.values())
        return next((held for held in found if held is not None), None)
