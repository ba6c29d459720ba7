"""Geometry of triangle meshes: hulls, seams and what they enclose."""

from __future__ import annotations

import math

import numpy as np

from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices, unit
from lunco.stage.polygons import area_vectors

_FLAT = 1e-6  # of its size


def skin(points: Array) -> float:
    """How thick a surface is made, in m."""
    return min(1e-3, 0.01 * float(np.ptp(points, axis=0).max()))


def dimensions(points: Array) -> int:
    """1 if they lie on a line, 2 if in a plane."""
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return int((spread > _FLAT * spread[0]).sum())


def hull(points: Array) -> tuple[Array, Indices]:
    """The corners and triangles of the convex hull. Points in a plane make a thin plate."""
    import mujoco  # for its Qhull

    middle = points.mean(axis=0)
    if dimensions(points) < 3:
        across = np.linalg.svd(points - middle, full_matrices=False)[2][2] * skin(points) / 2
        points = np.vstack([points + across, points - across])
    single, first = np.unique(((points - middle) / np.ptp(points, axis=0).max()).astype(np.float32), True, axis=0)
    spec = mujoco.MjSpec()
    spec.add_mesh(name="hull", uservert=single.ravel())
    used, faces = np.unique(spec.compile().mesh_face, return_inverse=True)
    return points[first[used]], faces.reshape(-1, 3)


def weld(points: Array, triangles: Indices) -> tuple[Array, Indices]:
    """With one point for each place, and without unused points or triangles that have no area."""
    a, b, c = points[triangles].transpose(1, 0, 2)
    longest = np.linalg.norm([b - a, c - b, a - c], axis=2).max(axis=0)
    kept = triangles[np.linalg.norm(np.cross(b - a, c - a), axis=1) > _FLAT * longest**2]
    places, numbers = np.unique(points[kept.ravel()] + 0.0, axis=0, return_inverse=True)
    return places, numbers.reshape(-1, 3)


def normals(points: Array, triangles: Indices) -> Array:
    return unit(area_vectors(points, triangles))


def is_closed(triangles: Indices) -> bool:
    """Whether every edge is run along as often one way as the other."""
    starts, ends, count = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel(), triangles.max() + 1
    return np.array_equal(np.sort(starts * count + ends), np.sort(ends * count + starts))


def seams(points: Array, triangles: Indices) -> tuple[Array, Array]:
    """For the edge from each corner, (n, 3, 3): the way out of its triangle, and the way into the next or zero."""
    ends = np.roll(triangles, -1, axis=1)
    out = unit(np.cross(points[ends] - points[triangles], normals(points, triangles)[:, np.newaxis]))
    edges = (np.minimum(triangles, ends) * len(points) + np.maximum(triangles, ends)).ravel()
    order, onward = np.argsort(edges, kind="stable"), np.zeros((len(edges), 3))
    twins = np.flatnonzero(np.diff(edges[order]) == 0)
    first, second = order[twins], order[twins + 1]
    onward[first], onward[second] = -out.reshape(-1, 3)[second], -out.reshape(-1, 3)[first]
    return out, onward.reshape(-1, 3, 3)


def is_convex(points: Array, triangles: Indices) -> bool:
    """Whether it is one closed surface, with no hole through it and no valley."""
    if not is_closed(triangles) or 2 * len(points) - len(triangles) != 4:
        return False
    rise = np.einsum("nki,ni->nk", seams(points, triangles)[1], normals(points, triangles))
    return bool(rise.max() < _FLAT and enclosed(points, triangles)[0] > 0)


def enclosed(points: Array, triangles: Indices) -> tuple[float, Array, Array]:
    """The volume within a closed surface, its centroid, and the mean of r·rᵀ from there. Inside out, it is negative."""
    corners = points[triangles]
    volumes, sums = np.linalg.det(corners) / 6, corners.sum(axis=1)  # of tetrahedra with the origin
    volume = float(volumes.sum())
    if abs(volume) <= 1e-12 * np.abs(points).max() ** 3:
        return 0.0, np.zeros(3), np.zeros((3, 3))
    centre = volumes @ sums / (4 * volume)
    squares = np.einsum("n,nki,nkj->ij", volumes, corners, corners) + np.einsum("n,ni,nj->ij", volumes, sums, sums)
    return volume, centre, squares / (20 * volume) - np.outer(centre, centre)


def ring(radius: float, height: float, sides: int = 64) -> Array:
    """Points round the z axis."""
    turns = np.linspace(0, math.tau, sides, endpoint=False)
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns), np.full(sides, height)])
