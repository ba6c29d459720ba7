"""What the water and the fluid share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from lunco.native import digest
from lunco.rigid.mass import volume
from lunco.rigid.polyhedra import ring
from lunco.rigid.poses import Array, inverse
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider, Form
from lunco.solvers.amounts import amount
from lunco.stage import Stage

_FRESH_WATER = 1000.0  # kg/m³
_SIDES, _LARGEST = 32, 1e12


def read_density(stage: Stage, prim: Usd.Prim, name: str) -> float:
    return amount(stage, prim, name, _FRESH_WATER, stage.kilograms / stage.metres**3)


def read_size(stage: Stage, prim: Usd.Prim, name: str, count: int) -> Array:
    """Lengths that must be authored, in the stage's units."""
    size = np.array(stage.vector(prim, name, count) or [0])
    if not (0 < size.min() <= size.max() < _LARGEST):
        raise stage.refusal(
            prim,
            "has no size that can be used",
            f"Author `double{count} {name}`, with lengths above 0 and below {_LARGEST:g}.",
        )
    return size


def supply(stage: Stage, prim: Usd.Prim, values: Mapping[str, tuple[Sdf.ValueTypeName, Any]]) -> None:
    """Give a prim the geometry that it is drawn with, beneath whatever is authored."""
    path, layer = prim.GetPath(), Sdf.Layer.CreateAnonymous()
    spec = Sdf.PrimSpec(layer, f"Liquid_{digest(str(path))}", Sdf.SpecifierOver)
    layer.defaultPrim = spec.name
    for name, (kind, value) in values.items():
        Sdf.AttributeSpec(spec, name, kind).default = value
    stage.underlay({path: (layer, {str(spec.path): stage.place(str(path))})})


def pose_in_body(scene: Scene, collider: Collider) -> Array:
    """In the world, if it is static."""
    pose = next((body.pose for body in scene.bodies if body.path == collider.body), np.eye(4))
    return inverse(pose) @ collider.pose


def triangles_of(form: Form, longest: float = math.inf) -> Array:
    """Its outward triangles in its own frame: faces × 3 × 3. A round shape's hold its true volume.

    Those of a box, whose edges are at most `longest`, and those of a ball are the same whichever axis is up.
    """
    if len(form.points):
        return np.asarray(form.points[form.faces])
    if form.shape == "box":
        return _cube(np.ceil(np.maximum(2 * form.size / longest - 1e-6, 1)).astype(int).tolist()) * form.size
    radius, _, half = form.size
    if form.shape == "ellipsoid":
        cube = np.tan(_cube([_SIDES // 4] * 3) * math.pi / 4)
        found = cube / np.linalg.norm(cube, axis=2, keepdims=True) * form.size
    elif form.shape == "cone":
        found = _turned(np.array([(0, -half), (radius, -half), (0, half)]))
    else:
        latitudes = np.linspace(0, math.pi / 2, _SIDES // 4 + 1 if form.shape == "capsule" else 2)
        heights = half + radius * np.sin(latitudes) * (form.shape == "capsule")
        top = np.column_stack([radius * np.cos(latitudes).round(15), heights])
        found = _turned(np.vstack([top[::-1] * (1, -1), top]))
    growth = volume(form.shape, form.size) / (np.linalg.det(found).sum() / 6)
    return np.asarray(found * (np.sqrt([growth, growth, 1]) if form.shape in ("cone", "cylinder") else np.cbrt(growth)))


def _cube(cells: list[int]) -> Array:
    """From -1 to 1, with so many cells along each axis, and four triangles about the middle of each."""
    fan = np.array([[(0, 0), (x, y), (-y, x)] for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))])
    sides = []
    for axis in range(3):
        counts = [cells[(axis + 1) % 3], cells[(axis + 2) % 3]]
        middles = 2 * np.indices(counts).reshape(2, -1).T + 1 - counts
        flat = (middles[:, np.newaxis, np.newaxis] + fan).reshape(-1, 3, 2) / counts
        side = np.roll(np.insert(flat, 0, 1, axis=2), axis, axis=2)
        sides += [side, -side[:, [0, 2, 1]]]
    return np.vstack(sides)


def _turned(profile: Array) -> Array:
    """The solid with these radii and heights, from its bottom to its top."""
    points = np.array([ring(radius, height, _SIDES) for radius, height in profile])
    beside = np.roll(points, -1, axis=1)
    halves = ((points[:-1], beside[:-1], beside[1:]), (points[:-1], beside[1:], points[1:]))
    found = np.vstack([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in halves])
    return np.asarray(found[np.cross(found[:, 1] - found[:, 0], found[:, 2] - found[:, 0]).any(axis=1)])
