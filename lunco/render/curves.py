"""Reads BasisCurves, and draws them as closed tubes."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from pxr import Usd

from lunco.render.primitives import grid_triangles
from lunco.render.primvars import Primvar, read_integers, read_paint, read_points, read_widths
from lunco.render.scene import Array, Geometry, Indices, Mask, Surface
from lunco.stage import Stage
from lunco.stage.arrays import box_around, runs, unit

_SIDES = 16
_PIECES = 8  # of a cubic segment
_LONGEST_MITRE = 2.0  # radii
#: The rows multiply 1, t, t² and t³, and the columns are a segment's points.
_BASES = {
    "linear": np.array([[1.0, 0], [-1, 1]]),
    "bezier": np.array([[1.0, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]),
    "bspline": np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6,
    "catmullRom": np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2,
}


class _Blend(NamedTuple):
    """For each sample, the rows that it is made of and their weights."""

    rows: Indices
    weights: Array

    def of(self, values: Array) -> Array:
        return np.asarray(np.einsum("nk,nkw->nw", self.weights, values[self.rows]))


class _Samples:
    """Places along all the curves. A periodic curve's last is its first again."""

    def __init__(self, counts: Indices, segments: Indices, basis: str, wrap: str) -> None:
        pieces, self.closed = 1 if basis == "linear" else _PIECES, wrap == "periodic"
        curve, rank = runs(segments * pieces + 1)
        self.along = rank / (segments * pieces)[curve]
        segment = np.minimum(rank // pieces, segments[curve] - 1)[:, np.newaxis]
        t, order = rank[:, np.newaxis] / pieces - segment, np.arange(len(_BASES[basis]))
        weights = t**order @ _BASES[basis]
        rows = segment * (3 if basis == "bezier" else 1) + order
        if wrap == "pinned":  # the point beyond each end is its neighbour, mirrored in that end
            rows -= 1
            for beyond, end, neighbour in ((0, 1, 2), (3, 2, 1)):
                moved = weights[:, beyond] * ((rows[:, beyond] < 0) | (rows[:, beyond] >= counts[curve]))
                weights[:, [beyond, end, neighbour]] += moved[:, np.newaxis] * [-1, 2, -1]

        def blend(rows: Indices, weights: Array, sizes: Indices) -> _Blend:
            return _Blend((np.cumsum(sizes) - sizes)[curve, np.newaxis] + rows % sizes[curve, np.newaxis], weights)

        varying = blend(segment + np.arange(2), np.hstack([1 - t, t]), segments + (not self.closed))
        self._blends = {
            "constant": _Blend(0 * segment, np.ones_like(t)),
            "uniform": _Blend(curve[:, np.newaxis], np.ones_like(t)),
            "varying": varying,
            "faceVarying": varying,
            "vertex": blend(rows, weights, counts),
        }

    def of(self, primvar: Primvar) -> Array:
        return self._blends[primvar.interpolation].of(primvar.rows)


def read_curves(stage: Stage, prim: Usd.Prim) -> Geometry:
    points, counts = read_points(stage, prim), read_integers(stage, prim, "curveVertexCounts")
    if counts.sum() != len(points):
        message = f"has {len(points)} points, but its curveVertexCounts add up to {counts.sum()}"
        raise stage.refusal(prim, message, "Make them agree.")
    basis = stage.choice(prim, "type", "cubic", ("linear", "cubic"))
    if basis == "cubic":
        basis = stage.choice(prim, "basis", "bezier", ("bezier", "bspline", "catmullRom"))
    wrap = stage.choice(prim, "wrap", "nonperiodic", ("nonperiodic", "periodic", "pinned"))
    if wrap == "pinned" and basis in ("linear", "bezier"):
        wrap = "nonperiodic"
    spare = {"periodic": 0, "pinned": 1, "nonperiodic": 1 if basis in ("linear", "bezier") else 3}[wrap]
    segments, over = np.divmod(counts - spare, step := 3 if basis == "bezier" else 1)
    if len(wrong := counts[(segments < 1) | (over > 0)]):
        valid = ", ".join(str(spare + step * n) for n in (1, 2, 3))
        message = f"has the count {wrong[0]}, but a {wrap} {basis} curve has {valid} or more points, in such steps"
        raise stage.refusal(prim.GetAttribute("curveVertexCounts"), message, 'Correct it, or author type = "linear".')
    if prim.GetAttribute("normals").HasAuthoredValue() or prim.HasAttribute("primvars:normals"):
        stage.warn(prim, "is drawn as tubes: ribbons are not supported", "Remove its normals, or use a Mesh.")
    varying = int((segments + (wrap != "periodic")).sum())
    sizes = {"uniform": len(counts), "varying": varying, "faceVarying": varying, "vertex": len(points)}
    widths, paint = read_widths(stage, prim, sizes), read_paint(stage, prim, sizes)
    sampled = functools.cache(lambda: _Samples(counts, segments, basis, wrap))

    def tessellate(moved: Array | None, _: Mask | None) -> Surface:
        samples = sampled()
        colours = np.ones((len(samples.along), 4))
        for primvar, columns in zip(paint, (slice(3), slice(3, 4)), strict=True):
            if primvar:
                colours[:, columns] = samples.of(primvar)
        centres = samples.of(Primvar(points if moved is None else moved, "vertex"))
        return _tubes(samples, centres, np.maximum(samples.of(widths), 0) / 2, colours)

    # Only a Catmull-Rom curve leaves the hull of its points.
    hull = sampled().of(Primvar(points, "vertex")) if basis == "catmullRom" else points
    reach = widths.rows.max() / 2 * (_LONGEST_MITRE if basis == "linear" else 1)
    bounds = box_around(hull) + np.array([[-reach], [reach]])
    return Geometry(tessellate, bounds, points, painted=(paint[0] is not None, paint[1] is not None))


def _tubes(samples: _Samples, centres: Array, radii: Array, colours: Array) -> Surface:
    first, last = samples.along == 0, samples.along == 1
    leaving = unit(np.roll(centres, -1, axis=0) - centres)
    arriving = np.roll(leaving, 1, axis=0)
    arriving[first], leaving[last] = (arriving[last], leaving[first]) if samples.closed else (0, 0)
    tangents = unit(arriving + leaving)
    tangents[~tangents.any(axis=1)] = 0, 0, 1
    turn = np.linspace(0, 1, _SIDES + 1)
    outward = _rings(tangents, math.tau * turn)
    # At a bend the ring lies in the plane between two pieces, where a round tube's section is an ellipse.
    bends = unit(leaving - arriving)
    bends[~(arriving.any(axis=1) & leaving.any(axis=1))] = 0
    stretch = 1 / np.maximum(np.linalg.norm(arriving + leaving, axis=1) / 2, 1 / _LONGEST_MITRE) - 1
    offsets = outward + np.einsum("nsi,ni,n,nj->nsj", outward, bends, stretch, bends, optimize=True)

    # An open end has two more rings, for its cap: one with the cap's normal, and one of no width.
    sample, rank = runs(1 + 2 * ((first | last) & (not samples.closed)))
    rank = np.where(first[sample] & (not samples.closed), rank - 2, rank)
    widths = (radii[sample] * (np.abs(rank) < 2)[:, np.newaxis])[:, np.newaxis]
    shading = np.empty((len(sample), len(turn), 9), np.float32)
    shading[..., :3] = outward[sample]
    shading[rank != 0, :, :3] = (np.sign(rank)[:, np.newaxis] * tangents[sample])[rank != 0, np.newaxis]
    shading[..., 3], shading[..., 4] = turn, samples.along[sample, np.newaxis]
    shading[..., 5:] = colours[sample, np.newaxis]
    joined = ~(last[sample[:-1]] & first[sample[1:]])
    points = centres[sample, np.newaxis] + widths * offsets[sample]
    return Surface(points.reshape(-1, 3), shading.reshape(-1, 9), grid_triangles(np.flatnonzero(joined), len(turn)))


def _rings(tangents: Array, angles: Array) -> Array:
    """Unit vectors round each tangent, with no twist from one ring to the next."""
    u = unit(np.cross(tangents, np.eye(3)[np.abs(tangents).argmin(axis=1)]))
    v = np.cross(tangents, u)
    before, halfway = np.roll(u, 1, axis=0), unit(tangents + np.roll(tangents, 1, axis=0))
    carried = before - 2 * (before * halfway).sum(axis=1, keepdims=True) * halfway
    twist = np.cumsum(np.arctan2((carried * v).sum(axis=1), (carried * u).sum(axis=1)))
    turned = (twist[:, np.newaxis] + angles)[..., np.newaxis]
    return np.asarray(np.cos(turned) * u[:, np.newaxis] + np.sin(turned) * v[:, np.newaxis])
