"""Volumes and inertias of the solid shapes, and of bodies made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lunco.rigid.poses import Array, inverse
from lunco.rigid.shapes import Collider, Shape


def volume(shape: Shape, size: Array) -> float:
    x, y, z = map(float, size)
    disc = math.pi * x * y
    return {
        "box": 8 * x * y * z,
        "ellipsoid": 4 / 3 * disc * z,
        "cylinder": 2 * disc * z,
        "capsule": 2 * disc * z + 4 / 3 * disc * x,
        "cone": 2 / 3 * disc * z,
        "plane": 0.0,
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


def distribution(colliders: Sequence[Collider], pose: Array) -> tuple[Array, Array]:
    """The centroid of the colliders' masses in the frame `pose`, and their inertia about it per kilogram."""
    total = sum(collider.mass for collider in colliders)
    parts = [(collider, inverse(pose) @ collider.pose) for collider in colliders]
    centres = [(local @ [0, 0, -part.size[2] / 2 * (part.shape == "cone"), 1])[:3] for part, local in parts]
    centre = np.average(centres, axis=0, weights=[collider.mass for collider in colliders])
    moments = np.zeros((3, 3))
    for (part, local), own in zip(parts, centres, strict=True):
        turned = local[:3, :3] @ np.diag(_spread(part.shape, part.size)) @ local[:3, :3].T
        moments += part.mass / total * (turned + np.outer(own - centre, own - centre))
    return centre, np.trace(moments) * np.eye(3) - moments
