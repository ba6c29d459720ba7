"""Arithmetic on many vectors, matrices and boxes at once. A box is its least and its greatest corner."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


def unit(vectors: Array) -> Array:
    """Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1)[..., np.newaxis])


def runs(counts: Indices) -> tuple[Indices, Indices]:
    """For items in runs of these lengths: the run of each, and its place in that run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def totals(groups: Indices, rows: Array, count: int) -> Array:
    """The sum of the rows in each of `count` groups."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T]).astype(np.float64, copy=False)


def box_around(points: Array) -> Array:
    return np.array([[column.min(), column.max()] for column in points.T]).T if len(points) else np.zeros((2, 3))


def moved_boxes(boxes: Array, linear: Array, places: Array) -> Array:
    """The boxes, (n, 2, 3), that hold one box or n boxes after n transforms."""
    low, high = boxes[..., 0, :], boxes[..., 1, :]
    centres = np.einsum("...ij,...j", linear, (low + high) / 2) + places
    reach = np.einsum("...ij,...j", np.abs(linear), (high - low) / 2)
    return np.stack([centres - reach, centres + reach], axis=-2)


def inverses(linear: Array) -> tuple[Array, Array]:
    """Of (n, 3, 3), with the determinants. What is squashed flat gets its adjugate, which still turns its normal."""
    cyclic = np.tile(linear.transpose(2, 1, 0), (2, 2, 1))
    adjugate = cyclic[1:4, 1:4] * cyclic[2:5, 2:5] - cyclic[1:4, 2:5] * cyclic[2:5, 1:4]
    determinants = (adjugate[0] * cyclic[0, :3]).sum(axis=0)
    return (adjugate / np.where(determinants != 0, determinants, 1)).transpose(2, 0, 1), determinants
