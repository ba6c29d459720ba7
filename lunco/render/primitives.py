"""Reads and tessellates USD's primitives. Round ones are profiles turned about z."""

from __future__ import annotations

import functools
import math

import numpy as np
from pxr import Usd

from lunco.render.scene import Array, Geometry, Indices, Mask, Round, Surface
from lunco.stage import Stage

PRIMITIVES = ("Cube", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Plane")
_SIDES = 48
_QUAD = [0, 1, 2, 0, 2, 3]


def read_primitive(stage: Stage, prim: Usd.Prim) -> Geometry:
    def half(name: str) -> float:
        return stage.number(prim, name, stage.value(prim, name), least=0) * stage.metres / 2

    kind = prim.GetTypeName()
    if kind in ("Cube", "Sphere"):
        size = half("size") if kind == "Cube" else 2 * half("radius")
        return primitive(kind, size, size, size)
    axis = stage.choice(prim, "axis", "Z", ("X", "Y", "Z"))
    if kind == "Plane":  # USD lays the width along x, or along z for the axis X
        across = half("width"), half("length")
        return primitive(kind, *(across if axis == "Z" else across[::-1]), 0.0, axis)
    if kind == "Cylinder_1":
        return primitive("Cylinder", 2 * half("radiusBottom"), 2 * half("radiusTop"), half("height"), axis)
    return primitive(kind, 2 * half("radius"), 2 * half("radius"), half("height"), axis)


@functools.lru_cache(maxsize=1024)
def primitive(kind: str, x: float, y: float, z: float, axis: str = "Z", sides: int = _SIDES) -> Geometry:
    """A shape with these half extents, its z turned to `axis`. A capsule's z leaves out its caps.

    A cylinder's x and y are its radii at the bottom and the top.
    """
    order = np.roll([0, 1, 2], "XYZ".index(axis) - 2)
    across = (max(x, y),) * 2 if kind == "Cylinder" else (x, y)
    reach = np.abs([*across, z + x if kind == "Capsule" else z])[order]

    def tessellate(_points: Array | None, _faces: Mask | None) -> Surface:
        if kind in ("Cube", "Plane"):
            rows, triangles = _box(np.array([x, y, z]), faces=6 if kind == "Cube" else 1)
        else:
            rows, triangles = _revolve(_profile(kind, x, y, z, sides), sides)
        shading = np.hstack([rows[:, 3 + order], rows[:, 6:], np.ones((len(rows), 4))])
        return Surface(rows[:, order], shading.astype(np.float32), triangles)

    shape = Round(kind, x, z, axis) if kind in ("Sphere", "Capsule") and x > 0 else None
    return Geometry(tessellate, np.array([-reach, reach]), round=shape)


def grid_triangles(rows: Indices, width: int) -> Indices:
    """In a grid of vertices, those that join each of `rows` to the next."""
    firsts = (rows[:, np.newaxis] * width + np.arange(width - 1))[..., np.newaxis]
    return np.asarray(firsts + np.array([0, 1, width + 1, width])[_QUAD]).reshape(-1, 3)


def _box(half: Array, faces: int) -> tuple[Array, Indices]:
    """The first face is +z."""
    rows = []
    for face in range(faces):
        sign, (u, v, normal) = 1 - 2 * (face // 3), np.roll(np.eye(3), face, axis=0)
        for s, t in ((0, 0), (1, 0), (0, 1), (1, 1)):
            corner = (2 * s - 1) * sign * u + (2 * t - 1) * v + sign * normal
            rows.append([*(corner * half), *(sign * normal), s, t])
    return np.array(rows), grid_triangles(2 * np.arange(faces), 2)


def _profile(kind: str, radius: float, top_radius: float, half: float, sides: int) -> list[Array]:
    """Strips from bottom to top. A row is a radius, a height, and the normal in those two."""
    if kind in ("Sphere", "Capsule"):
        shift = half if kind == "Capsule" else 0.0
        angles = np.linspace(sides % 4 / 4 * math.tau / sides, math.pi / 2, sides // 4 + 1)
        top = np.column_stack(
            [radius * np.cos(angles), shift + radius * np.sin(angles), np.cos(angles), np.sin(angles)]
        )
        return [np.vstack([top[::-1] * [1, -1, 1, -1], top if shift or sides % 4 else top[1:]])]
    top_radius *= kind != "Cone"
    normal = np.array([2 * half, radius - top_radius]) / (math.hypot(2 * half, radius - top_radius) or 1)
    bottom = np.array([(0, -half, 0, -1), (radius, -half, 0, -1)])
    top = np.array([(top_radius, half, 0, 1), (0, half, 0, 1)])
    side = np.array([(radius, -half, *normal), (top_radius, half, *normal)])
    return [bottom, side, top] if top_radius else [bottom, side]


def _revolve(strips: list[Array], sides: int) -> tuple[Array, Indices]:
    turn = np.linspace(0, 1, sides + 1)
    cos, sin = np.cos(math.tau * (turn % 1)), np.sin(math.tau * (turn % 1))
    radius, height, outward, upward = np.vstack(strips).T[:, :, np.newaxis]
    along = (height - height.min()) / (np.ptp(height) or 1)
    columns = (radius * cos, radius * sin, height, outward * cos, outward * sin, upward, turn, along)
    joined = np.delete(np.arange(len(radius)), np.cumsum([len(strip) for strip in strips]) - 1)
    return np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 8), grid_triangles(joined, len(turn))
