"""Draws a scene from its slots. Positions go to the device relative to the camera, so that far is not coarse."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.render.batches import Batches, Draw
from lunco.render.framing import View
from lunco.render.materials import make_materials
from lunco.render.scene import Array
from lunco.render.sinks import Sinks
from lunco.render.target import Target

# The structs of prelude.wgsl, in floats. A light starts as its slots do: intensity, colour, radius.
_VIEW, _GLOBALS, _LIGHT = 24, 4, 12
_KINDS = {"distant": 1, "sphere": 2, "dome": 3}


class Renderer:
    def __init__(self, sinks: Sinks) -> None:
        """Compiles every shader, and raises one `InputError` for all that fail."""
        device = get_device()
        self._sinks, self._scene = sinks, sinks.scene
        sizes = (_VIEW, _GLOBALS, _LIGHT * max(1, len(self._scene.lights)))
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_DST | wgpu.BufferUsage.COPY_SRC
        self._buffers = [device.create_buffer(size=4 * size, usage=usage) for size in sizes]
        self.batches = Batches(sinks)
        bound = (*self._buffers[:2], self.batches.buffer, self._buffers[2])
        stages = wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT
        layout = device.create_bind_group_layout(
            entries=[{"binding": n, "visibility": stages, "buffer": {"type": "read-only-storage"}} for n in range(4)]
        )
        self._bind_group = device.create_bind_group(
            layout=layout, entries=[{"binding": n, "resource": {"buffer": b}} for n, b in enumerate(bound)]
        )
        self.materials = make_materials(sinks, layout)
        self.target: Target | None = None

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
        gprims, eye = self._scene.gprims, view.pose[:3, 3]
        world = self._sinks.world_matrices(slots)
        world[:, :3, 3] -= eye
        draws = self.batches.prepare(slots, world, only)
        turn = np.eye(4)
        turn[:3, :3] = view.pose[:3, :3].T
        self._upload(
            [
                *(view.projection(size[0] / size[1]) @ turn).T.flat,
                *eye,
                view.exposure,
                *view.pose[:3, 2],
                view.orthographic,
            ],
            [time, 0, 0, 0],
            self._lights(slots, world),
        )
        for materials in self.materials.values():
            materials.upload(slots)

        def order(draw: Draw) -> tuple[bool, float]:
            """Opaque first, and the rest from back to front."""
            blended = gprims[draw.gprim].blend != "opaque"
            return blended, float(draw.bounds.mean(axis=0) @ view.pose[:3, 2]) if blended else 0.0

        encoder = get_device().create_command_encoder()
        drawing = self.target.begin(encoder)
        drawing.set_bind_group(0, self._bind_group)
        for draw in sorted(draws, key=order):
            gprim = gprims[draw.gprim]
            self.materials[gprim.look.shader].bind(drawing, draw.gprim, gprim, draw.mirrored)
            draw.encode(drawing)
        drawing.end()
        self.target.finish(encoder)
        return self.target

    def _upload(self, *contents: Any) -> None:
        for buffer, values in zip(self._buffers, contents, strict=True):
            if np.size(values):
                get_device().queue.write_buffer(buffer, 0, np.clip(values, -3e38, 3e38).astype(np.float32))

    def _lights(self, slots: Array, world: Array) -> Array:
        rows = np.zeros((len(self._scene.lights), _LIGHT))
        for number, (light, first) in enumerate(zip(self._scene.lights, self._sinks.lights.slots, strict=True)):
            given = 5 if light.kind == "sphere" else 4
            rows[number, :given] = slots[first : first + given]
            rows[number, 5:7] = light.reach, _KINDS[light.kind] * light.visible
            distant = light.kind == "distant"
            rows[number, 8:11] = (
                self._sinks.lights.towards_sun(number, slots, world) if distant else world[light.node, :3, 3]
            )
        return rows

    def read_back(self, slot: int) -> float | None:
        """What the device held for a uniform's or a light's slot in the last picture. None for other slots."""
        for number, (light, first) in enumerate(zip(self._scene.lights, self._sinks.lights.slots, strict=True)):
            if first <= slot < first + (5 if light.kind == "sphere" else 4):
                rows = np.frombuffer(get_device().queue.read_buffer(self._buffers[2]), np.float32)
                return float(rows[number * _LIGHT + slot - first])
        return next((held for m in self.materials.values() if (held := m.read_back(slot)) is not None), None)
