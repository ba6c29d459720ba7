"""Finds what a pixel shows, by casting a ray in float64. It needs no GPU."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lunco.render.framing import View
from lunco.render.scene import Array
from lunco.render.sinks import Sinks


class Hit(NamedTuple):
    path: str
    #: In the world, in metres.
    point: Array


def pick(sinks: Sinks, slots: Array, view: View, size: tuple[int, int], x: float, y: float) -> Hit | None:
    """What is `x` pixels from the left edge and `y` from the top. A glow counts only with nothing solid behind it."""
    across = np.array([2 * x - size[0], size[1] - 2 * y, 0]) * view.half_width / size[0]
    start, step = (across, np.array([0, 0, -1.0])) if view.orthographic else (np.zeros(3), across - [0, 0, 1])
    start, step = view.pose[:3, :3] @ start + view.pose[:3, 3], view.pose[:3, :3] @ step
    world, found = sinks.world_matrices(slots), []
    for gprim in sinks.scene.gprims:
        matrix = world[gprim.node]
        if gprim.visible and np.linalg.det(matrix[:3, :3]):
            origin, direction = np.linalg.solve(matrix[:3, :3], np.column_stack([start - matrix[:3, 3], step])).T
            corners = gprim.geometry.vertices()[:, :3].astype(float).reshape(-1, 3, 3)
            depths = _depths(corners - origin, direction, gprim.double_sided)
            if len(depths := depths[(depths >= view.near) & (depths <= view.far)]):
                found.append((gprim.blend == "additive", depths.min(), gprim.path))
    if not found:
        return None
    _, depth, path = min(found)
    return Hit(path, start + depth * step)


def _depths(corners: Array, direction: Array, double_sided: bool) -> Array:
    """Where a ray from the origin meets triangles, in multiples of `direction`."""
    weights = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)) @ direction
    met = ((weights <= 0).all(axis=1) | (double_sided & (weights >= 0).all(axis=1))) & weights.any(axis=1)
    along = corners[met] @ direction / (direction @ direction)
    return np.asarray((weights[met] * along).sum(axis=1) / weights[met].sum(axis=1))
