"""The surfaces of colliders as triangles, fine enough to follow the waves."""

from __future__ import annotations

import numpy as np

from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.solvers.liquids import triangles_of
from lunco.stage.arrays import Indices

_EDGES_IN_A_WAVE, _MOST_EDGES_ACROSS = 16, 64


def hull_of(collider: Collider, pose: Array, wavelength: float) -> tuple[Array, Indices]:
    """Points in the frame in which it has this pose, and the outward triangles between them."""
    longest = max(wavelength / _EDGES_IN_A_WAVE, 2 * float(np.linalg.norm(collider.size)) / _MOST_EDGES_ACROSS)
    triangles = _refined(triangles_of(collider, longest), longest * 1.001)
    points, corners = np.unique(triangles.reshape(-1, 3) + 0.0, axis=0, return_inverse=True)
    return np.ascontiguousarray(points @ pose[:3, :3].T + pose[:3, 3]), corners.reshape(-1, 3)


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
