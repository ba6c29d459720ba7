"""Reads the shapes that a few numbers describe: cubes, spheres, capsules, cylinders, cones and planes."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from pxr import Usd

from lunco.rigid.mass import Bulk, bulk, moved
from lunco.rigid.owners import pose_of
from lunco.rigid.polyhedra import hull, ring
from lunco.rigid.poses import AXES, Array, inverse
from lunco.rigid.shapes import Form, Shape
from lunco.stage import Stage

SOLIDS: dict[str, Shape] = {
    "Cube": "box",
    "Sphere": "ellipsoid",
    "Capsule": "capsule",
    "Capsule_1": "capsule",
    "Cylinder": "cylinder",
    "Cylinder_1": "cylinder",
    "Cone": "cone",
    "Plane": "plane",
}
_ROUND = 1e-4  # scales that differ by less are the same


def plain(shape: Shape, size: Array, pose: Array) -> Form:
    return Form(shape, size, pose, np.zeros((0, 3)), np.zeros((0, 3), np.int64), 0.0)


def read_solid(stage: Stage, prim: Usd.Prim) -> tuple[Form, Bulk | None]:
    """With its exact bulk, if a hull stands in for it."""
    shape, world = SOLIDS[prim.GetTypeName()], stage.world(prim).copy()
    pose, scale = pose_of(stage, prim)
    sheared = not np.allclose(pose[:3, :3] * scale, world[:3, :3], rtol=0, atol=_ROUND * min(abs(scale)))
    if shape not in ("box", "ellipsoid"):
        order = np.roll([0, 1, 2], 2 - list(AXES).index(stage.choice(prim, "axis", "Z", AXES)))
        pose[:3, :3], world[:3, :3], scale = pose[:3, order], world[:3, order], scale[order]
        if scale[2] < 0:  # mirrored along its own axis
            pose[:3, 1:3] *= -1
    if shape == "plane":
        if sheared:
            axes, lengths = np.linalg.qr(world[:3, :3])
            pose[:3, :3] = axes * np.sign(np.diag(lengths))
            pose[:3, 0] *= np.linalg.det(pose[:3, :3])
        return plain(shape, np.abs(scale) * stage.metres, pose), None

    bottom, top, half = _lengths(stage, prim, shape)
    size, stretch = np.array([bottom, bottom, half]), np.abs(scale)
    oval = shape not in ("box", "ellipsoid") and np.ptp(stretch[: 3 if shape == "capsule" else 2]) > _ROUND * stretch[0]
    if bottom == top and not (sheared or oval):
        return plain(shape, size * stretch, pose), None
    if shape == "ellipsoid":  # it stays one, however it is stretched
        axes, lengths, _ = np.linalg.svd(world[:3, :3])
        pose[:3, :3] = axes * np.linalg.det(axes)
        return plain(shape, size * lengths, pose), None
    points, faces = hull(_outline(shape, bottom, top, half) @ (inverse(pose) @ world)[:3, :3].T)
    low, high = points.min(axis=0), points.max(axis=0)
    pose[:3, 3] += pose[:3, :3] @ (low + high) / 2
    form = replace(plain("hull", (high - low) / 2, pose), points=points - (low + high) / 2, faces=faces)
    exact = bulk(plain(shape, size, pose)) if bottom == top else _tapered(shape, bottom, top, half)
    return form, moved(exact, inverse(pose) @ world)


def _lengths(stage: Stage, prim: Usd.Prim, shape: Shape) -> tuple[float, float, float]:
    """In m, before any scale: the radii at the bottom and the top, and half the height."""
    if shape in ("box", "ellipsoid"):
        bottom = top = half = stage.value(prim, "size") / 2 if shape == "box" else stage.value(prim, "radius")
    else:
        names = ("radiusBottom", "radiusTop") if prim.GetTypeName().endswith("_1") else ("radius", "radius")
        bottom, top, half = stage.value(prim, names[0]), stage.value(prim, names[1]), stage.value(prim, "height") / 2
    if not (math.isfinite(bottom + top + half) and min(bottom, top) >= 0 and min(bottom + top, half) > 0):
        raise stage.refusal(prim, "is a collider with no size", "Give it a positive size.")
    return bottom * stage.metres, top * stage.metres, half * stage.metres


def _profile(shape: Shape, bottom: float, top: float, half: float, steps: int) -> Array:
    """The radii and heights of a round shape, from the bottom up. A capsule is the hull of two balls."""
    if shape != "capsule":
        return np.array([(bottom, -half), (0 if shape == "cone" else top, half)])
    waist = math.asin(np.clip((bottom - top) / (2 * half), -1, 1))  # the latitude at which its side leaves the balls
    caps = [(bottom, -half, -math.pi / 2, waist), (top, half, waist, math.pi / 2)]
    return np.array(
        [
            (radius * math.cos(latitude), height + radius * math.sin(latitude))
            for radius, height, start, end in caps
            if end > start
            for latitude in np.linspace(start, end, steps)
        ]
    )


def _outline(shape: Shape, bottom: float, top: float, half: float) -> Array:
    if shape == "box":
        return np.asarray((2.0 * np.argwhere(np.ones((2, 2, 2))) - 1) * half)
    return np.vstack([ring(radius, height) for radius, height in _profile(shape, bottom, top, half, 13)])


def _tapered(shape: Shape, bottom: float, top: float, half: float) -> Bulk:
    """A sum of discs, by a quadrature that is exact for each frustum of the profile."""
    profile = _profile(shape, bottom, top, half, 2000)
    nodes, weights = np.polynomial.legendre.leggauss(3)
    rises = np.diff(profile, axis=0)
    radii, heights = (profile[:-1] + np.multiply.outer((nodes + 1) / 2, rises)).T
    discs = math.pi * radii**2 * np.outer(rises[:, 1], weights / 2)
    middle, across = np.average(heights, weights=discs), np.average(radii**2 / 4, weights=discs)
    along = np.average((heights - middle) ** 2, weights=discs)
    return float(discs.sum()), np.array([0, 0, middle]), np.diag([across, across, along])
