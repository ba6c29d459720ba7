"""Poses. A pose is a 4×4 without scale, from its own frame to the world, in metres."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

AXES = {"X": np.array([1.0, 0, 0]), "Y": np.array([0, 1.0, 0]), "Z": np.array([0, 0, 1.0])}


def split_scale(matrix: Array) -> tuple[Array, Array]:
    """The nearest pose and the scale along its axes. A mirror shows as a negative x."""
    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    scale[0] *= np.sign(np.linalg.det(matrix[:3, :3]))
    left, _, right = np.linalg.svd(matrix[:3, :3] / np.where(scale == 0, 1, scale))
    pose = matrix.copy()
    pose[:3, :3] = left @ right
    return pose, scale


def inverse(pose: Array) -> Array:
    result = np.eye(4)
    result[:3, :3] = pose[:3, :3].T
    result[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return result


def rotation(quaternion: tuple[float, ...]) -> Array:
    """The rotation matrix of (w, x, y, z), which need not have unit length."""
    w, *vector = np.array(quaternion) / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), vector)
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def quaternion(matrix: Array) -> Array:
    """The (w, x, y, z) of a pose or a rotation matrix, with its largest number positive."""
    turn, products = matrix[:3, :3], np.empty((4, 4))
    products[0, 0] = 1 + np.trace(turn)
    products[0, 1:] = products[1:, 0] = (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    products[1:, 1:] = turn + turn.T + (1 - np.trace(turn)) * np.eye(3)
    row = products[np.argmax(np.diag(products))]
    return np.asarray(row / np.linalg.norm(row))
