"""The surfaces of colliders as triangles, fine enough to follow the waves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.rigid.mass import volume
from lunco.rigid.poses import Array
from lunco.solvers.liquids import mesh_triangles

_SIDES = 32
_EDGES_IN_A_WAVE, _MOST_EDGES_ACROSS = 12, 64


def hull_of(model: Any, geom: int, wavelength: float) -> tuple[Array, NDArray[np.int64]]:
    """Points in the geom's frame, and the outward triangles between them."""
    triangles = _triangles(model, geom)
    longest = max(wavelength / _EDGES_IN_A_WAVE, 2 * model.geom_rbound[geom] / _MOST_EDGES_ACROSS)
    points, corners = np.unique(_refined(triangles, longest).reshape(-1, 3), axis=0, return_inverse=True)
    return points, corners.reshape(-1, 3)


def _triangles(model: Any, geom: int) -> Array:
    """A round shape's are moved outward until they hold its true volume."""
    import mujoco

    kind, size = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower(), model.geom_size[geom]
    radius, half = size[:2]
    latitudes = np.linspace(0, math.pi / 2, _SIDES // 4 + 1)
    dome = np.column_stack([np.cos(latitudes).round(15), np.sin(latitudes)])
    lid = np.array([(1.0, 1), (0, 1)])
    if kind == "mesh":
        return mesh_triangles(model, geom)
    if kind == "box":
        return np.asarray(_turned(lid, np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])) * size)
    turns = np.arange(_SIDES) * math.tau / _SIDES
    circle = np.column_stack([np.cos(turns), np.sin(turns)])
    if kind == "cylinder":
        wider = radius * math.sqrt(turns[1] / math.sin(turns[1]))
        return _turned(lid * (wider, half), circle)
    if kind == "capsule":
        found, true = _turned(dome * radius + (0, half), circle), volume("capsule", np.array([radius, radius, half]))
    elif kind in ("sphere", "ellipsoid"):
        radii = size if kind == "ellipsoid" else np.full(3, radius)
        found, true = _turned(dome, circle) * radii, volume("ellipsoid", radii)
    else:
        raise RunError(f"{model.geom(geom).name} is a {kind}, which cannot float. Use a convex collider.")
    return np.asarray(found * np.cbrt(true / (np.linalg.det(found).sum() / 6)))


def _turned(upper: Array, ring: Array) -> Array:
    """The solid that has these radii and heights from its middle to its top, and their mirror image below."""
    profile = np.vstack([upper[::-1] * (1, -1), upper])
    points = np.array([[(*(radius * way), height) for way in ring] for radius, height in profile])
    beside = np.roll(points, -1, axis=1)
    halves = ((points[:-1], beside[:-1], beside[1:]), (points[:-1], beside[1:], points[1:]))
    triangles = np.vstack([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in halves])
    return np.asarray(triangles[np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)).any(axis=1)])


def _refined(triangles: Array, longest: float) -> Array:
    """Edges are halved until they are short, which neighbours do alike, so the surface stays closed."""
    done = []
    while len(triangles):
        lengths = np.linalg.norm(np.roll(triangles, -1, axis=1) - triangles, axis=2)
        fine = lengths.max(axis=1) <= longest
        done.append(triangles[fine])
        order = (lengths[~fine].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[~fine], order[..., None], axis=1).swapaxes(0, 1)
        triangles = np.vstack([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    return np.vstack(done)
