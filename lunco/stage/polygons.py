"""The faces of a mesh, and how they are cut into triangles."""

from __future__ import annotations

import numpy as np

from lunco.stage.arrays import Array, Indices, runs, totals, unit


class Polygons:
    """A corner is one use of a point by a face."""

    def __init__(self, counts: Indices, corners: Indices, n_points: int) -> None:
        #: The number of corners of each face, and the point of each corner.
        self.counts, self.corners, self.n_points = counts, corners, n_points
        self.starts = np.cumsum(counts) - counts
        #: The face of each corner, and the corner's place in it.
        self.faces, self.ranks = runs(counts)

    def beside(self, step: int) -> Indices:
        """For each corner, the one that is `step` further round its face."""
        return np.asarray(self.starts[self.faces] + (self.ranks + step) % self.counts[self.faces])

    def triangulate(self, points: Array) -> Indices:
        """(n, 3) corners. A face is a fan if that covers it."""
        sizes = np.maximum(self.counts - 2, 0)
        face, rank = runs(sizes)
        triangles: Indices = self.starts[face, np.newaxis] + np.column_stack([0 * rank, rank + 1, rank + 2])
        if sizes.max(initial=0) < 2:
            return triangles
        turns = area_vectors(points, self.corners[triangles])
        normals = totals(face, turns, len(sizes))
        concave = np.unique(face[np.einsum("ni,ni->n", turns, normals[face]) < 0])
        firsts = np.cumsum(sizes) - sizes
        quads = concave[self.counts[concave] == 4]  # these take their other diagonal
        triangles[firsts[quads], 2] += 1
        triangles[firsts[quads] + 1, 0] += 1
        for each in concave[self.counts[concave] > 4]:
            outline = points[self.corners[self.starts[each] :][: self.counts[each]]]
            triangles[firsts[each] :][: sizes[each]] = self.starts[each] + _clip_ears(outline, normals[each])
        return triangles


def area_vectors(points: Array, triangles: Indices) -> Array:
    """Normal to each triangle by the right hand, and twice its area long."""
    a, b, c = (points.take(column, axis=0) for column in triangles.T)
    return np.asarray(np.cross(b - a, c - a))


def _clip_ears(outline: Array, normal: Array) -> Indices:
    """The outline may touch itself, as one that is cut through to a hole does."""
    normal = unit(normal)
    across = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin()]))
    flat = (outline - outline[0]) @ (across + 1j * np.cross(normal, across))
    left, triangles, at, misses = list(range(len(flat))), [], 0, 0
    slack = 1e-12 * np.abs(flat).max() ** 2
    while len(left) > 2:
        at %= len(left)
        triangle = [left[at - 2], left[at - 1], left[at]]
        a, b, c = flat[triangle]
        turn = ((b - a).conjugate() * (c - a)).imag
        ear = abs(turn) <= slack
        if turn > slack:
            others = flat[left]
            inside = (others != a) & (others != b) & (others != c)
            for start, end in ((a, b), (b, c), (c, a)):
                inside &= ((end - start).conjugate() * (others - start)).imag >= -slack
            ear = not inside.any()
        if ear or misses > len(left):  # an outline that crosses itself may have no ear
            triangles.append(triangle)
            del left[at - 1]
            misses = 0
        else:
            misses += 1
        at += 1
    return np.array(triangles)
