"""What there is to draw in one picture: the instances on the device, and the draw calls over them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import wgpu

from lunco.gpu import get_device
from lunco.native import indices
from lunco.render.scene import Array, Geometry
from lunco.render.sinks import Sinks

_INSTANCE = 36  # floats in LuncoInstance


class Draw(NamedTuple):
    """One draw call. Every pass goes through the same list."""

    #: Its number in the scene.
    gprim: int
    vertices: Any
    n_vertices: int
    first_instance: int
    n_instances: int
    mirrored: bool
    #: The least and the greatest corner of all its instances, from the eye, in world axes.
    bounds: Array

    def encode(self, render_pass: Any) -> None:
        render_pass.set_vertex_buffer(0, self.vertices)
        render_pass.draw(self.n_vertices, self.n_instances, 0, self.first_instance)


class Batches:
    def __init__(self, sinks: Sinks) -> None:
        self._gprims = gprims = sinks.scene.gprims
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_DST
        #: `lunco_instances` of the prelude.
        self.buffer = get_device().create_buffer(size=4 * _INSTANCE * max(1, len(gprims)), usage=usage)
        self._nodes = indices(gprim.node for gprim in gprims)
        self._colours = np.array([gprim.colour for gprim in gprims]).reshape(-1, 4)
        self._bounds = np.array([gprim.geometry.bounds for gprim in gprims]).reshape(-1, 2, 3)
        self._vertices: dict[Geometry, tuple[Any, int]] = {}

    def prepare(self, slots: Array, from_eye: Array, only: Collection[int] | None) -> list[Draw]:
        """Uploads the instances. `from_eye` is the nodes' world matrices, less the eye's position."""
        models = from_eye[self._nodes]
        matrices = (each.transpose(0, 2, 1).reshape(-1, 16) for each in (models, np.linalg.pinv(models)))
        if len(models):
            rows = np.hstack([*matrices, self._colours])
            get_device().queue.write_buffer(self.buffer, 0, np.clip(rows, -3e38, 3e38).astype(np.float32))
        mirrored = (np.linalg.det(models) < 0).tolist()
        centres = np.einsum("nij,nj->ni", models[:, :3, :3], self._bounds.mean(axis=1)) + models[:, :3, 3]
        reach = np.einsum("nij,nj->ni", np.abs(models[:, :3, :3]), np.ptp(self._bounds, axis=1) / 2)
        bounds = np.stack([centres - reach, centres + reach], axis=1)
        return [
            Draw(number, *vertices, number, 1, mirrored[number], bounds[number])
            for number in (range(len(self._gprims)) if only is None else only)
            if (gprim := self._gprims[number]).visible and (vertices := self._vertex_buffer(gprim.geometry))[1]
        ]

    def _vertex_buffer(self, geometry: Geometry) -> tuple[Any, int]:
        if geometry not in self._vertices:
            rows = geometry.vertices()
            usage = wgpu.BufferUsage.VERTEX
            self._vertices[geometry] = (
                len(rows) and get_device().create_buffer_with_data(data=rows, usage=usage),
                len(rows),
            )
        return self._vertices[geometry]
