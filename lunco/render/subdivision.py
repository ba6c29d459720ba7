"""One level of Catmull-Clark subdivision. Open edges are B-splines, and their corners stay where they are."""

from __future__ import annotations

import numpy as np

from lunco.render.primvars import Primvar
from lunco.render.scene import Array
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

    def points(self, rows: Array) -> Array:
        """From values at the cage's points, those at the new points."""
        cage, ends = self._cage, self._ends
        faces = self._centres(rows[cage.corners])
        edges = rows[ends].mean(axis=0)
        beside = totals(self._edges, faces[cage.faces], len(edges))
        edges = np.where(self._open[:, np.newaxis], edges, edges / 2 + beside / 4)
        n = np.maximum(self._valence, 1)[:, np.newaxis]
        around = totals(ends.ravel(), rows[ends[::-1].ravel()], len(rows))
        around += totals(cage.corners, faces[cage.faces], len(rows))
        along = totals(ends[:, self._open].ravel(), rows[ends[::-1, self._open].ravel()], len(rows))
        moved = np.where(self._inner[:, np.newaxis], (rows * (n - 2) + around / n) / n, rows)
        moved = np.where(self._rim[:, np.newaxis], (6 * rows + along) / 8, moved)
        return np.vstack([moved, edges, faces])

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
