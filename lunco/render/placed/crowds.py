"""The instances of one gprim of a placed PointInstancer. Round ones get a mesh by their size in the picture."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from lunco.render.buffers import Buffers, Draw, make_buffers
from lunco.render.copies import Crowd, colours_of
from lunco.render.placed.members import Members, Sight
from lunco.render.placed.sources import FRAMED, SHADOWED, Source, matrices_of
from lunco.render.primitives import primitive
from lunco.render.scene import Array, Geometry, Gprim, Indices, Round, Surface
from lunco.render.transforms import Tree
from lunco.stage.arrays import moved_boxes, unit
from lunco.stage.polygons import area_vectors

#: For each coarser mesh: its sides, and the radius in pixels below which it will do. A ball then has 224, 48, 24 and
#: 8 triangles, and its edge is within about half a pixel.
_SIDES, _LIMITS = (16, 8, 6, 4), (28.0, 10.0, 6.0, 2.0)
_FEW = 64  # so many instances keep their own mesh
#: For each bin of members.wgsl: its mesh, whether it is mirrored, and whether it is in view. The farthest come first.
_BINS = [(n % 5, n >= 5, True) for n in range(10)] + [(1, False, False), (3, False, False)]
_ORDER = sorted(range(len(_BINS)), key=lambda n: -_BINS[n][0])


class PlacedCrowd:
    def __init__(self, number: int, gprim: Gprim, tree: Tree, source: Source, first_row: int) -> None:
        assert gprim.copies
        one = Crowd(gprim.copies.single(), tree, None)
        self._number, self._one, self._source, self._sorted = number, one, source, gprim.blend == "alpha"
        self._geometry, chosen = gprim.copies.geometry, gprim.copies.steps[0].chosen
        self._round = self._geometry.round if gprim.copies.count > _FEW else None
        colours = colours_of(gprim.copies, gprim.colour)
        colours = colours[:1] if (colours == colours[0]).all() else colours
        self._rows = first_row + chosen
        self._members = Members(source, self._rows, one.copies.count, colours)
        self._shaped = np.zeros(0)
        self._meshes: dict[int, tuple[Buffers, Buffers | None]] = {}

    def _shape(self, slots: Array) -> None:
        self._source.settle(slots)
        linear, offsets = self._one.place(slots, np.eye(3), np.zeros(3))
        if linear is not self._shaped:
            self._members.shape(self._geometry.bounds, linear, offsets.T)
            self._shaped = linear

    def box(self, slots: Array) -> Array:
        """In the world, less strays. NaN if none is shown."""
        self._shape(slots)
        return self._members.box(FRAMED)

    def along(self, slots: Array, start: Array, step: Array) -> tuple[Array, Array, Indices]:
        """The instances that a ray may meet: their matrices, their places, and which of the instancer's they are in.

        It reads all the rows back, so it is for a click and not for a frame.
        """
        self._source.settle(slots)
        linear, offsets = self._one.place(slots, np.eye(3), np.zeros(3))
        reach = np.linalg.norm(np.abs(moved_boxes(self._geometry.bounds, linear, offsets.T)).max(axis=(0, 1)))
        rows, origin = self._source.read(self._rows, start)
        aside = np.linalg.norm(np.cross(rows["position"] + (origin - start), unit(step)), axis=1)
        near = np.flatnonzero((rows["shown"] != 0) & (aside <= reach * np.abs(rows["scale"]).max(axis=1)))
        poses = matrices_of(rows[near], origin)[0][:, np.newaxis, :3]
        places = np.einsum("nmij,jm->nmi", poses[..., :3].repeat(len(linear), axis=1), offsets) + poses[..., 3]
        return (poses[..., :3] @ linear).reshape(-1, 3, 3), places.reshape(-1, 3), near.repeat(len(linear))

    def upload(self, buffer: Any, first: int, slots: Array, sight: Sight) -> Iterator[Draw]:
        """Into the instances from `first` on."""
        self._shape(slots)
        members, rows = self._members, self._source.rows(sight.eye)
        members.look(sight, self._round.radius if self._round else 0.0, _LIMITS)
        if self._sorted:
            members.sort(rows, sight.eye)
        box, totals = members.scatter(rows, sight.eye, SHADOWED, buffer, first)
        # What is opaque goes nearest first, so that less of what it hides is shaded.
        for n in (n for n in (_ORDER if self._sorted else _ORDER[::-1]) if totals[n]):
            level, mirrored, seen = _BINS[n]
            mesh, outline = self._mesh(level if self._round else 0)
            if mesh.n_vertices:
                yield Draw(self._number, mesh, first + sum(totals[:n]), totals[n], mirrored, box, seen, outline)

    def _mesh(self, level: int) -> tuple[Buffers, Buffers | None]:
        if level not in self._meshes:
            if self._round and level:
                self._meshes[level] = _coarse(self._round, _SIDES[level - 1])
            else:
                self._meshes[level] = make_buffers(self._geometry.surface, np.zeros(3)), None
        return self._meshes[level]


@functools.lru_cache(maxsize=64)
def _coarse(shape: Round, sides: int) -> tuple[Buffers, Buffers]:
    """A mesh, and the outline that stands in for it in shadow maps. Each is grown to cover what the shape does."""
    radius = shape.radius * math.sqrt(4 * math.pi / _areas(primitive("Sphere", 1.0, 1.0, 1.0, "Z", sides)).sum())
    geometry = primitive(shape.kind, radius, radius, shape.half, shape.axis, sides)
    areas = _areas(geometry)
    mesh = geometry.surface._replace(triangles=geometry.surface.triangles[areas > 1e-9 * areas.max()])
    # As `lunco_outline` of casting.wgsl takes it: a polygon in x and y, with the capsule's half axis for a normal.
    turn = math.tau / sides
    angles, shading = (np.arange(sides) + 0.5) * turn, np.zeros((sides, 9), np.float32)
    points = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * math.sqrt(turn / math.sin(turn))
    shading[:, "XYZ".index(shape.axis)] = shape.half if shape.kind == "Capsule" else 0
    fan = np.array([(0, n, n + 1) for n in range(1, sides - 1)])
    return make_buffers(mesh, np.zeros(3)), make_buffers(Surface(points * shape.radius, shading, fan), np.zeros(3))


def _areas(geometry: Geometry) -> Array:
    """Of each triangle."""
    return np.asarray(np.linalg.norm(area_vectors(geometry.surface.points, geometry.surface.triangles), axis=1) / 2)
