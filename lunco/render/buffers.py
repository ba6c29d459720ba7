"""Vertices, instances and draw calls, laid out for the device."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import wgpu

from lunco.errors import refusal
from lunco.gpu import get_device
from lunco.render.copies import Crowd, colours_of
from lunco.render.scene import Array, Gprim, Surface
from lunco.stage.arrays import inverses, moved_boxes

INSTANCE_BYTES = 144  # of LuncoInstance


class Buffers(NamedTuple):
    vertices: Any
    indices: Any
    #: Three for each triangle.
    n_vertices: int
    #: Whether a kernel writes its vertices anew for each picture.
    changing: bool = False


class Draw(NamedTuple):
    """One draw call. Every pass goes through the same list."""

    #: Its number in the scene. Where several that look alike share the call, the number of one.
    gprim: int
    mesh: Buffers
    first_instance: int
    n_instances: int
    mirrored: bool
    #: The least and the greatest corner of all its instances, from the eye, in world axes.
    bounds: Array
    #: False if it is out of view, and only casts shadows.
    seen: bool = True
    #: What may stand in for its mesh in a shadow map, through `lunco_outline` of casting.wgsl.
    outline: Buffers | None = None


class Instances:
    """A crowd's rows of the buffer. When only the eye or the positions move, only positions are worked out."""

    def __init__(self, gprim: Gprim, crowd: Crowd, first: int) -> None:
        self.geometry, self._crowd, self._first = crowd.copies.geometry, crowd, first
        self._colours, self._sorted = colours_of(crowd.copies, gprim.colour), gprim.blend == "alpha"
        self._linear = self._offsets = self._origin = np.zeros(0)

    def upload(self, buffer: Any, slots: Array, model: Array, origin: Array) -> list[tuple[int, int, bool, Array]]:
        """The first instance, the count, the mirroring and the bounds of each draw call."""
        linear, offsets = self._crowd.place(slots, model[:3, :3], origin)
        if linear is not self._linear:
            inverse, determinants = inverses(linear)
            mirrored = determinants < 0
            self._order = np.argsort(mirrored, kind="stable") if mirrored.any() else slice(None)
            self._linear, self._n_mirrored, self._offsets = linear, int(mirrored.sum()), np.zeros(0)
            self._rows = instance_rows(linear[self._order], inverse[self._order], self._colours[self._order])
            self._inverse = np.ascontiguousarray(inverse[self._order].transpose(1, 2, 0))
            self._reach = np.ascontiguousarray(
                moved_boxes(self.geometry.bounds, linear, np.zeros(3)).transpose(1, 2, 0)
            )
        upright, place = len(linear) - self._n_mirrored, model[:3, 3]
        if offsets is not self._offsets:
            self._box = np.array([(self._reach[0] + offsets).min(axis=1), (self._reach[1] + offsets).max(axis=1)])
        if offsets is not self._offsets or (place != self._origin).any():
            self._offsets, self._origin = offsets, place
            places = offsets[:, self._order] + place[:, np.newaxis]
            rows, back = self._rows, -np.einsum("ijn,jn->in", self._inverse, places)
            if self._sorted:
                order = np.lexsort((-(places**2).sum(axis=0), np.arange(len(rows)) >= upright))
                rows, places, back = rows[order], places[:, order], back[:, order]
            write_rows(buffer, self._first, rows, places, back)
        spans = (self._first, upright, False), (self._first + upright, self._n_mirrored, True)
        return [(*span, self._box + place) for span in spans if span[1]]


def instance_rows(linear: Array, inverse: Array, colours: Array) -> np.ndarray:
    """LuncoInstances, as (n, 9, 4), that lack their positions."""
    rows = np.zeros((len(linear), 9, 4), np.float32)
    rows[:, :3, :3], rows[:, 4:7, :3] = linear.transpose(0, 2, 1), inverse.transpose(0, 2, 1)
    rows[:, 3, 3], rows[:, 7, 3], rows[:, 8] = 1, 1, colours
    return rows


def write_rows(buffer: Any, first: int, rows: np.ndarray, places: Array, back: Array) -> None:
    """`places` and `back`, both (3, n), are the last columns of the two matrices."""
    rows[:, 3, :3], rows[:, 7, :3] = places.T, back.T
    get_device().queue.write_buffer(buffer, first * INSTANCE_BYTES, rows)


def make_buffers(surface: Surface, origin: Array) -> Buffers:
    if not len(surface.triangles):
        return Buffers(None, None, 0)
    rows, device = np.empty((len(surface.points), 12), np.float32), get_device()
    rows[:, :3], rows[:, 3:] = surface.points - origin, surface.shading
    if (size := max(rows.nbytes, 4 * surface.triangles.size)) > (limit := device.limits["max-buffer-size"]):
        raise refusal(f"a gprim needs a buffer of {size:,} bytes, and this GPU takes {limit:,}", "Split the gprim.")
    triangles = np.ascontiguousarray(surface.triangles, np.uint32)
    usage = wgpu.BufferUsage
    return Buffers(
        device.create_buffer_with_data(data=rows, usage=usage.VERTEX | usage.STORAGE | usage.COPY_SRC),
        device.create_buffer_with_data(data=triangles, usage=usage.INDEX | usage.COPY_SRC),
        triangles.size,
    )
