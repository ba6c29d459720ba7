"""Draws a scene from its slots. Positions go to the device relative to the camera, so that far is not coarse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from lunco.errors import Diagnostics, InputError
from lunco.gpu import get_device
from lunco.native import indices
from lunco.render.framing import View
from lunco.render.materials import Materials
from lunco.render.scene import Array, Geometry
from lunco.render.sinks import Sinks
from lunco.render.target import Target
from lunco.shader import Shader

# The structs of prelude.wgsl, in floats. A light starts as its slots do: intensity, colour, radius.
_VIEW, _GLOBALS, _INSTANCE, _LIGHT = 24, 4, 36, 12
_KINDS = {"distant": 1, "sphere": 2, "dome": 3}


class Renderer:
    def __init__(self, sinks: Sinks) -> None:
        """Compiles every shader, and raises one `InputError` for all that fail."""
        device = get_device()
        self._sinks, self._scene = sinks, sinks.scene
        gprims = self._scene.gprims
        sizes = (_VIEW, _GLOBALS, _INSTANCE * max(1, len(gprims)), _LIGHT * max(1, len(self._scene.lights)))
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_DST | wgpu.BufferUsage.COPY_SRC
        self._buffers = [device.create_buffer(size=4 * size, usage=usage) for size in sizes]
        stages = wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT
        layout = device.create_bind_group_layout(
            entries=[{"binding": n, "visibility": stages, "buffer": {"type": "read-only-storage"}} for n in range(4)]
        )
        self._bind_group = device.create_bind_group(
            layout=layout, entries=[{"binding": n, "resource": {"buffer": b}} for n, b in enumerate(self._buffers)]
        )
        users: dict[Shader, dict[int, int]] = defaultdict(dict)
        for number, gprim in enumerate(gprims):
            users[gprim.look.shader][number] = sinks.gprim_slots[number]
        self.materials: dict[Shader, Materials] = {}
        problems = Diagnostics()
        for shader, first_slots in users.items():
            try:
                self.materials[shader] = Materials(shader, first_slots, layout)
                first = gprims[min(first_slots)]
                self.materials[shader].pipeline(first.blend, first.double_sided, False)
            except InputError as error:
                problems.extend(error.diagnostics)
        problems.raise_errors()
        self._nodes = indices(gprim.node for gprim in gprims)
        self._colours = np.array([gprim.colour for gprim in gprims]).reshape(-1, 4)
        self._vertices: dict[Geometry, tuple[Any, int]] = {}
        self.target: Target | None = None

    def draw(
        self, slots: Array, time: float, view: View, size: tuple[int, int], only: Collection[int] | None = None
    ) -> NDArray[np.uint8]:
        """A (height, width, 4) sRGB picture of the visible gprims, or of those among them numbered in `only`."""
        if self.target is None or self.target.size != size:
            self.target = Target(size)
        gprims, eye = self._scene.gprims, view.pose[:3, 3]
        world = self._sinks.world_matrices(slots)
        world[:, :3, 3] -= eye
        models = world[self._nodes]
        volumes = np.linalg.det(models)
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
            np.hstack(
                [*(m.transpose(0, 2, 1).reshape(-1, 16) for m in (models, np.linalg.pinv(models))), self._colours]
            ),
            self._lights(slots, world),
        )
        for materials in self.materials.values():
            materials.upload(slots)

        def order(number: int) -> tuple[bool, float]:
            """Opaque first, and the rest from back to front."""
            blended = gprims[number].blend != "opaque"
            centre = models[number] @ [*gprims[number].geometry.bounds.mean(axis=0), 1] if blended else np.zeros(3)
            return blended, float(centre[:3] @ view.pose[:3, 2])

        encoder = get_device().create_command_encoder()
        drawing = self.target.begin(encoder)
        drawing.set_bind_group(0, self._bind_group)
        for number in sorted(range(len(gprims)) if only is None else only, key=order):
            gprim = gprims[number]
            if gprim.visible and (vertices := self._vertex_buffer(gprim.geometry))[1]:
                materials = self.materials[gprim.look.shader]
                drawing.set_pipeline(materials.pipeline(gprim.blend, gprim.double_sided, bool(volumes[number] < 0)))
                drawing.set_bind_group(1, materials.bind_group, [materials.offsets[number]])
                drawing.set_vertex_buffer(0, vertices[0])
                drawing.draw(vertices[1], 1, 0, number)
        drawing.end()
        return self.target.finish(encoder)

    def _upload(self, *contents: Any) -> None:
        for buffer, values in zip(self._buffers, contents, strict=True):
            if np.size(values):
                get_device().queue.write_buffer(buffer, 0, np.clip(values, -3e38, 3e38).astype(np.float32))

    def _lights(self, slots: Array, world: Array) -> Array:
        rows = np.zeros((len(self._scene.lights), _LIGHT))
        for number, (light, first) in enumerate(zip(self._scene.lights, self._sinks.light_slots, strict=True)):
            given = 5 if light.kind == "sphere" else 4
            rows[number, :given] = slots[first : first + given]
            rows[number, 5:7] = light.reach, _KINDS[light.kind] * light.visible
            distant = light.kind == "distant"
            rows[number, 8:11] = self._sinks.towards_sun(number, slots, world) if distant else world[light.node, :3, 3]
        return rows

    def _vertex_buffer(self, geometry: Geometry) -> tuple[Any, int]:
        if geometry not in self._vertices:
            rows = geometry.vertices()
            usage = wgpu.BufferUsage.VERTEX
            self._vertices[geometry] = (
                len(rows) and get_device().create_buffer_with_data(data=rows, usage=usage),
                len(rows),
            )
        return self._vertices[geometry]

    def read_back(self, slot: int) -> float | None:
        """What the device held for a uniform's or a light's slot in the last picture. None for other slots."""
        for number, (light, first) in enumerate(zip(self._scene.lights, self._sinks.light_slots, strict=True)):
            if first <= slot < first + (5 if light.kind == "sphere" else 4):
                rows = np.frombuffer(get_device().queue.read_buffer(self._buffers[3]), np.float32)
                return float(rows[number * _LIGHT + slot - first])
        return next((held for m in self.materials.values() if (held := m.read_back(slot)) is not None), None)
