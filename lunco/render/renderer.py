"""Draws a scene from its slots. Positions go to the device relative to the camera, so that far is not coarse."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.live_textures import LiveTexture
from lunco.render.batches import Batches
from lunco.render.buffers import Draw
from lunco.render.framing import View, look_through
from lunco.render.lights import Lights
from lunco.render.materials import make_materials
from lunco.render.passes import bind_group, storage, upload
from lunco.render.placed.members import Sight
from lunco.render.scene import Array
from lunco.render.shadows import Shadows
from lunco.render.sinks import Sinks
from lunco.render.sky import Sky
from lunco.render.target import Canvas, Film, Target
from lunco.render.textures import Textures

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
        self._shadows = Shadows(self._scene, self.materials)
        self.target: Target | None = None
        self._films: dict[tuple[int, int], tuple[Film, Shadows]] = {}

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
            self.target.finish(self._paint(slots, time, view, self.target, self._shadows, only), view.bloom)
        return self.target

    def film(self, size: tuple[int, int]) -> tuple[Film, Shadows]:
        """Camera steps have their own, so that they and other pictures do not make each other's anew."""
        if size not in self._films:
            self._films[size] = Film(size), Shadows(self._scene, self.materials)
        return self._films[size]

    def capture(self, slots: Array, time: float, camera: str, target: LiveTexture) -> None:
        """As `Painter.paint`."""
        film, shadows = self.film(target.spec.size)
        with self._sinks.placements.still():
            view = look_through(self._scene, self._sinks.world_matrices(slots), camera)
            film.finish(self._paint(slots, time, view, film, shadows, None), target.present())

    def _paint(
        self, slots: Array, time: float, view: View, canvas: Canvas, shadows: Shadows, only: Collection[int] | None
    ) -> Any:
        """Gives the encoder, which is still to be submitted."""
        gprims, eye, size = self._scene.gprims, view.pose[:3, 3], canvas.size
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

        opaque = [draw for draw in draws if draw.seen and gprims[draw.gprim].blend == "opaque"]
        blended = [draw for draw in draws if draw.seen and gprims[draw.gprim].blend != "opaque"]
        drawing = canvas.begin(encoder)
        drawing.set_bind_group(0, self._bind_group(shadows))
        self._encode(drawing, opaque)
        self._sky.encode(drawing)
        self._encode(drawing, sorted(blended, key=lambda draw: float(draw.bounds.mean(axis=0) @ back)))
        drawing.end()
        return encoder

    def _bind_group(self, shadows: Shadows) -> Any:
        lights, sky = self._lights, self._sky
        buffers = self._view, self._globals, self.batches.buffer, lights.buffer, lights.lists, shadows.buffer
        return bind_group(self._layout, *buffers, shadows.maps, *shadows.samplers, sky.sharp, sky.blurred, sky.sampler)

    def _encode(self, drawing: Any, draws: Iterable[Draw]) -> None:
        for draw in draws:
            gprim = self._scene.gprims[draw.gprim]
            self.materials[gprim.look.shader].bind(drawing, draw.gprim, gprim, draw.mirrored)
            draw.encode(drawing)

    def read_back(self, slot: int) -> float | None:
        """What the device held for a uniform's or a light's slot in the last picture. None for other slots."""
        found = self._lights.read_back(slot), *(each.read_back(slot) for each in self.materials.values())
        return next((held for held in found if held is not None), None)
