"""Draws a scene from its slots. Positions go to the device relative to the camera, so that far is not coarse."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.live_textures import LiveTexture
from lunco.render.batches import Batches
from lunco.render.framing import View, look_through
from lunco.render.lights import Lights
from lunco.render.materials import make_materials
from lunco.render.passes import storage, upload
from lunco.render.placed.members import Sight
from lunco.render.raster.choice import Rasteriser
from lunco.render.raster.hardware import Film, Hardware, frame_layout
from lunco.render.raster.work import Frame, Work
from lunco.render.scene import Array
from lunco.render.shadows import Shadows
from lunco.render.sinks import Sinks
from lunco.render.sky import Sky
from lunco.render.target import Target, require_size
from lunco.render.textures import Textures

_VIEW, _GLOBALS = 52, 4  # floats in the structs of prelude.wgsl


class Renderer:
    def __init__(self, sinks: Sinks) -> None:
        """Compiles every shader, and raises one `InputError` for all that fail."""
        self._sinks, self._scene = sinks, sinks.scene
        self.batches, self._shadows, sky = Batches(sinks), Shadows(self._scene), Sky(self._scene.lights)
        self._lights = lights = Lights(sinks.lights, sky.layers)
        self._textures = Textures()
        self.materials = make_materials(sinks, frame_layout(), self._textures)
        buffers = self.batches.buffer, lights.buffer, lights.lists, self._shadows.buffer
        self._frame = Frame(storage(_VIEW), storage(_GLOBALS), *buffers, sky.sharp, sky.blurred, sky.sampler)
        self.rasteriser = Rasteriser(self._scene, self.materials, self._textures, self._frame)
        self._opaque = np.array([gprim.blend == "opaque" for gprim in self._scene.gprims], bool)
        self.target: Target | None = None
        self._films: dict[tuple[int, int], tuple[Film, Hardware]] = {}

    def draw(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None = None
    ) -> NDArray[np.uint8]:
        """A (height, width, 4) sRGB picture of the visible gprims, or of those among them numbered in `only`."""
        return self.paint(slots, time, view, size, only).read()

    def paint(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None = None
    ) -> Target:
        """Like `draw`, but leaves the picture on the device, as the target's `picture`."""
        require_size(size)
        with self._sinks.placements.still():
            encoder, work = self._prepare(slots, time, view, size, only)
        canvas = self.rasteriser.draw(encoder, work)
        if self.target is None or self.target.canvas is not canvas:
            self.target = Target(canvas)
        self.target.finish(encoder, view.bloom)
        get_device().queue.submit([encoder.finish()])
        return self.target

    def film(self, size: tuple[int, int]) -> tuple[Film, Hardware]:
        """Camera steps have their own, so that they and other pictures do not make each other's anew.

        They are always drawn by the hardware, so that the choice of a rasteriser changes no result.
        """
        if size not in self._films:
            require_size(size)
            self._films[size] = Film(size), Hardware(self._scene, self.materials, self._frame)
        return self._films[size]

    def capture(self, slots: Array, time: float, camera: str, target: LiveTexture) -> None:
        """As `Painter.paint`."""
        film, hardware = self.film(target.spec.size)
        with self._sinks.placements.still():
            view = look_through(self._scene, self._sinks.world_matrices(slots), camera)
            encoder, work = self._prepare(slots, time, view, film.size, None)
        hardware.draw(encoder, work, film)
        film.develop(encoder, target.present())
        get_device().queue.submit([encoder.finish()])

    def _prepare(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None
    ) -> tuple[Any, Work]:
        """Uploads all that shaders read. Gives an encoder to go on with, and what is to be drawn."""
        eye, world = view.pose[:3, 3], self._sinks.world_matrices(slots)
        world[:, :3, 3] -= eye
        aspect, back, turn = size[0] / size[1], view.pose[:3, 2], np.eye(4)
        turn[:3, :3] = view.pose[:3, :3].T
        clip_from_eye = view.projection(aspect) @ turn
        sight = Sight(eye, clip_from_eye, size[0] / (2 * view.half_width), view.orthographic)
        upload(self._frame.globals, [time])
        for materials in self.materials.values():
            materials.upload(slots)
        suns = self._lights.place(slots, world, self._sinks.visible(slots))
        lighting = self._lights.list_by_tile(view, aspect)
        matrices = *clip_from_eye.T.flat, *view.projection(aspect).T.flat
        upload(self._frame.view, [*matrices, *eye, view.exposure, *back, view.orthographic, *size, *lighting])
        copying, encoder = self._textures.refresh(self._sinks.textures), get_device().create_command_encoder()

        # A crowd on the device is waited for here, and the device is then idle. So all that can be is done before.
        everything = self.batches.prepare(slots, world, sight, None)
        draws = everything if only is None else self.batches.prepare(slots, world, sight, only)
        if copying:
            get_device().queue.submit(copying)
        # Shadow maps are fitted to everything, so that leaving a gprim out does not move the edges of others' shadows.
        maps = self._shadows.fit(draws, everything, suns, view, size)
        self._lights.upload(maps.of_lights)

        opaque = self._opaque[draws.gprims]
        blended = draws.take(draws.seen & ~opaque)
        farthest_first = np.argsort((blended.bounds.mean(axis=1) * back).sum(axis=1), kind="stable")
        return encoder, Work(size, maps, draws.take(draws.seen & opaque), blended.take(farthest_first))

    def read_back(self, slot: int) -> float | None:
        """What the device held for a uniform's or a light's slot in the last picture. None for other slots."""
        found = self._lights.read_back(slot), *(each.read_back(slot) for each in self.materials.values())
        return next((held for held in found if held is not None), None)
