"""Tessellates USD's primitives. Round ones are profiles turned about z."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import NDArray

from lunco.render.scene import Array, Geometry

_SIDES = 48
_RINGS = 12  # in a quarter circle
_QUAD = [0, 1, 2, 0, 2, 3]


@functools.lru_cache(maxsize=1024)
def primitive(kind: str, x: float, y: float, z: float, axis: str = "Z") -> Geometry:
    """A shape with these half extents, its z turned to `axis`. A capsule's z leaves out its caps."""
    order = np.roll([0, 1, 2], "XYZ".index(axis) - 2)
    reach = np.abs([x, y, z + x if kind == "Capsule" else z])[order]

    def vertices() -> NDArray[np.float32]:
        if kind in ("Cube", "Plane"):
            rows = _box(np.array([x, y, z]), faces=6 if kind == "Cube" else 1)
        else:
            rows = _revolve(_profile(kind, x, z))
        columns = [rows[:, order], rows[:, 3 + order], rows[:, 6:], np.ones((len(rows), 4))]
        return np.hstack(columns).astype(np.float32)

    return Geometry(vertices, np.array([-reach, reach]))


def _box(half: Array, faces: int) -> Array:
    """The first face is +z."""
    rows = []
    for face in range(faces):
        sign, (u, v, normal) = 1 - 2 * (face // 3), np.roll(np.eye(3), face, axis=0)
        for s, t in np.array([(0, 0), (1, 0), (1, 1), (0, 1)])[_QUAD]:
            corner = (2 * s - 1) * sign * u + (2 * t - 1) * v + sign * normal
            rows.append([*(corner * half), *(sign * normal), s, t])
    return np.array(rows)


def _profile(kind: str, radius: float, half: float) -> list[Array]:
    """Strips from bottom to top. A row is a radius, a height, and the normal in those two."""
    if kind in ("Sphere", "Capsule"):
        shift = half if kind == "Capsule" else 0.0
        angles = np.linspace(0, math.pi / 2, _RINGS + 1)
        top = np.column_stack(
            [radius * np.cos(angles), shift + radius * np.sin(angles), np.cos(angles), np.sin(angles)]
        )
        return [np.vstack([top[::-1] * [1, -1, 1, -1], top])]
    bottom = np.array([(0, -half, 0, -1), (radius, -half, 0, -1)])
    if kind == "Cone":
        normal = np.array([2 * half, radius]) / (math.hypot(2 * half, radius) or 1)
        return [bottom, np.array([(radius, -half, *normal), (0, half, *normal)])]
    side = np.array([(radius, -half, 1, 0), (radius, half, 1, 0)])
    return [bottom, side, bottom[::-1] * [1, -1, 1, -1]]


def _revolve(strips: list[Array]) -> Array:
    turn = np.linspace(0, 1, _SIDES + 1)
    cos, sin = np.cos(math.tau * turn), np.sin(math.tau * turn)
    heights = np.vstack(strips)[:, 1]
    rows = []
    for strip in strips:
        radius, height, outward, upward = strip.T[:, :, np.newaxis]
        along = (height - heights.min()) / (np.ptp(heights) or 1)
        columns = (radius * cos, radius * sin, height, outward * cos, outward * sin, upward, turn, along)
        grid = np.stack(np.broadcast_arrays(*columns), axis=-1)
        corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
        rows.append(corners[:, :, _QUAD].reshape(-1, 8))
    return np.vstack(rows)
