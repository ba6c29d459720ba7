"""One level of Catmull-Clark subdivision. Open edges are B-splines, and their corners stay where they are."""

from __future__ import annotations

import functools

import numpy as np

from lunco.render.primvars import Primvar
from lunco.render.scene import Array, Indices, Stencil
from lunco.stage.arrays import totals
from lunco.stage.polygons import Polygons


class Subdivision:
    """Each corner of the cage becomes a quad. The new points are the old ones, then one for each edge and face."""

    def __init__(self, cage: Polygons) -> None:
        self._cage, count = cage, cage.n_points
        self._next, self._previous = cage.beside(1), cage.beside(-1)
        ends = np.sort([cage.corners, cage.corners[self._next]], axis=0)
        keys, self._edges, sharing = np.unique(ends[0] * count + ends[1], return_inverse=True, return_counts=True)
        self._ends = np.array(np.divmod(keys, count))
        self._open = sharing != 2
        self._valence = np.bincount(self._ends.ravel(), minlength=count)
        open_edges = np.bincount(self._ends[:, self._open].ravel(), minlength=count)
        self._inner = (open_edges == 0) & (self._valence > 0)
        self._rim = (open_edges == 2) & (self._valence > 2)
        edges = count + self._edges
        quads = np.column_stack([cage.corners, edges, count + len(keys) + cage.faces, edges[self._previous]])
        self.polygons = Polygons(np.full(len(quads), 4), quads.ravel(), count + len(keys) + len(cage.counts))

    @functools.cached_property
    def stencils(self) -> tuple[Stencil, Stencil]:
        """The first adds the faces' centres to the cage's points. From those, the second gives the new points."""
        cage, count, n_edges = self._cage, self._cage.n_points, len(self._open)
        own, faces, centres = np.arange(count), np.arange(len(cage.counts)), count + cage.faces
        first = _stencil(count + len(faces), (own, own, 1.0), (centres, cage.corners, 1 / cage.counts[cage.faces]))
        near, far, is_open = self._ends.ravel(), self._ends[::-1].ravel(), np.tile(self._open, 2)
        n = np.maximum(self._valence, 1)
        share = self._inner / n**2
        return first, _stencil(
            self.polygons.n_points,
            (own, own, np.where(self._rim, 6 / 8, np.where(self._inner, (n - 2) / n, 1))),
            (near, far, share[near] + (self._rim[near] & is_open) / 8),
            (cage.corners, centres, share[cage.corners]),
            (count + np.tile(np.arange(n_edges), 2), near, np.where(is_open, 1 / 2, 1 / 4)),
            (count + self._edges, centres, ~self._open[self._edges] / 4),
            (count + n_edges + faces, count + faces, 1.0),
        )

    def points(self, rows: Array) -> Array:
        """From values at the cage's points, those at the new points."""
        for targets, sources, weights, size in self.stencils:
            rows = totals(targets, rows[sources] * weights[:, np.newaxis], size)
        return rows

    def primvar(self, primvar: Primvar) -> Primvar:
        """Only `vertex` values are smoothed. The others are linear across a face."""
        rows, interpolation = primvar
        if interpolation == "constant":
            return primvar
        if interpolation == "vertex":
            return Primvar(self.points(rows), interpolation)
        if interpolation == "uniform":
            return Primvar(rows[self._cage.faces], interpolation)
        rows = rows[self._cage.corners] if interpolation == "varying" else rows
        edges = (rows + rows[self._next]) / 2
        quads = np.stack([rows, edges, self._centres(rows)[self._cage.faces], edges[self._previous]], axis=1)
        return Primvar(quads.reshape(-1, rows.shape[1]), "faceVarying")

    def _centres(self, at_corners: Array) -> Array:
        counts = self._cage.counts
        return np.asarray(totals(self._cage.faces, at_corners, len(counts)) / np.maximum(counts, 1)[:, np.newaxis])


def _stencil(size: int, *terms: tuple[Indices, Indices, Array | float]) -> Stencil:
    targets, sources, weights = map(np.concatenate, zip(*(np.broadcast_arrays(*each) for each in terms), strict=True))
    return Stencil(targets, sources, weights, size)
