"""Volumes and inertias of the solid shapes, and of bodies made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from pxr import Usd

from lunco.rigid.owners import pose_of
from lunco.rigid.polyhedra import enclosed, hull, is_closed
from lunco.rigid.poses import Array, inverse, rotation
from lunco.rigid.shapes import Collider, Form, Shape
from lunco.stage import Stage

#: A volume, its centroid, and the mean of r·rᵀ over it, measured from the centroid.
Bulk = tuple[float, Array, Array]


def volume(shape: Shape, size: Array) -> float:
    """Of a shape that its size describes."""
    x, y, z = map(float, size)
    disc = math.pi * x * y
    return {
        "box": 8 * x * y * z,
        "ellipsoid": 4 / 3 * disc * z,
        "cylinder": 2 * disc * z,
        "capsule": 2 * disc * z + 4 / 3 * disc * x,
        "cone": 2 / 3 * disc * z,
    }[shape]


def _spread(shape: Shape, size: Array) -> Array:
    """The mean of x², y² and z² over the solid, measured from its centroid."""
    if shape == "capsule":
        radius, half = size[0], size[2]
        caps = 2 * radius / (2 * radius + 3 * half)  # their share of the volume
        across = radius**2 * ((1 - caps) / 4 + caps / 5)
        along = (1 - caps) * half**2 / 3 + caps * (half**2 + 3 / 4 * half * radius + radius**2 / 5)
        return np.array([across, across, along])
    shares = {"box": 1 / 3, "ellipsoid": 1 / 5, "cylinder": (1 / 4, 1 / 4, 1 / 3), "cone": 3 / 20}
    return np.asarray(size**2 * np.asarray(shares[shape]))


def is_open(form: Form) -> bool:
    """Whether it is a surface with no inside."""
    if form.shape == "mesh":
        return not (is_closed(form.faces) and enclosed(form.points, form.faces)[0])
    return form.shape in ("plane", "heightfield")


def bulk(form: Form) -> Bulk:
    """An open surface is taken as its hull, and an outline as round bars."""
    if form.shape == "outline":
        return combined([_bar(start, end, form.radius) for start, end in form.points[form.faces]])
    if len(form.points):
        return enclosed(*(hull(form.points) if is_open(form) else (form.points, form.faces)))
    centre = np.array([0, 0, -form.size[2] / 2 * (form.shape == "cone")])
    return volume(form.shape, form.size), centre, np.diag(_spread(form.shape, form.size))


def _bar(start: Array, end: Array, radius: float) -> Bulk:
    length = float(np.linalg.norm(end - start))
    along = np.outer(end - start, end - start)
    return math.pi * radius**2 * length, (start + end) / 2, along / 12 + radius**2 / 4 * (np.eye(3) - along / length**2)


def moved(part: Bulk, transform: Array) -> Bulk:
    """After a 4×4, which may stretch it."""
    linear = transform[:3, :3]
    return part[0] * abs(float(np.linalg.det(linear))), (transform @ [*part[1], 1])[:3], linear @ part[2] @ linear.T


def combined(parts: Sequence[Bulk]) -> Bulk:
    """Masses may stand for the volumes."""
    weights, centres, spreads = (np.array(column) for column in zip(*parts, strict=True))
    centre = np.average(centres, axis=0, weights=weights)
    arms = centres - centre
    return float(weights.sum()), centre, np.average(spreads + np.einsum("ni,nj->nij", arms, arms), 0, weights)


def inertia_of(spread: Array) -> Array:
    return np.asarray(np.trace(spread) * np.eye(3) - spread)


def offset_inertia(arm: Array) -> Array:
    """Per kilogram, what an inertia gains when it is taken about a point this far from the centroid."""
    return inertia_of(np.outer(arm, arm))


def distribution(colliders: Sequence[Collider], pose: Array) -> tuple[Array, Array]:
    """The centroid of the colliders' masses in the frame `pose`, and their inertia about it per kilogram."""
    parts = [
        moved(
            (each.mass, each.centre, np.trace(each.inertia) / 2 * np.eye(3) - each.inertia), inverse(pose) @ each.pose
        )
        for each in colliders
    ]
    _, centre, spread = combined(parts)
    return centre, inertia_of(spread)


def read_distribution(stage: Stage, prim: Usd.Prim) -> tuple[Array | None, Array | None]:
    """The centre of mass and the inertia in kg·m² that a prim authors, in the frame of its pose."""
    scale, centre, inertia = pose_of(stage, prim)[1], None, None
    authored = stage.vector(prim, "physics:centerOfMass", 3)
    if authored and all(map(math.isfinite, authored)):
        centre = scale * authored * stage.metres
    if any(moments := stage.vector(prim, "physics:diagonalInertia", 3) or ()):
        if min(moments) <= 0 or 2 * max(moments) > sum(moments) * (1 + 1e-6):
            raise stage.refusal(
                prim.GetAttribute("physics:diagonalInertia"),
                f"{moments} is not the inertia of any solid",
                "Each moment must be positive, and no larger than the sum of the other two.",
            )
        axes = stage.vector(prim, "physics:principalAxes", 4) or ()
        turn = np.sign(scale)[:, np.newaxis] * (rotation(axes) if any(axes) else np.eye(3))
        inertia = turn @ np.diag(moments) @ turn.T * stage.kilograms * stage.metres**2
    return centre, inertia
