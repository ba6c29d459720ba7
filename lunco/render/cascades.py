"""Fits a distant light's shadow maps to what the camera sees. Places are from the eye, in world axes and metres."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.render.framing import View
from lunco.render.scene import Array

MOST_CASCADES = 8
_RATIO = 3.0  # of one slice's far depth to that of the slice before it
_NEAREST = 2.0  # m; where there are too many slices, those that end nearer go first
_MARGIN = 10  # texels on each side, for the filter of lights.wgsl and for snapping
_ROUNDING = 3e-7  # of a vertex on the device, as a share of its distance from the eye


@dataclass(frozen=True)
class Cascade:
    """A box that one shadow map covers."""

    #: Rows: across, up, and towards the light.
    axes: Array
    #: Its least corner and its size, along the axes.
    low: Array
    size: Array
    #: m; how far rounding may have moved a surface.
    slack: float
    #: The numbers of the boxes that may cast a shadow in it.
    casters: NDArray[np.intp]


@dataclass(frozen=True)
class Slices:
    """Parts of the view, each between two depths."""

    #: (slices, 8, 3).
    corners: Array
    #: (n, 2, 3): the parts of boxes that may lie in each, slice by slice, and where those of each start.
    contents: Array
    starts: NDArray[np.intp]


def visible_slices(view: View, aspect: float, boxes: Array, most: int) -> Slices | None:
    """Up to `most` slices of the view, nearest first, that hold all it sees of the boxes."""
    across = np.array(list(itertools.product((-1, 1), repeat=2))) * [view.half_width, view.half_width / aspect]
    edges, ahead = across @ view.pose[:3, :2].T, -view.pose[:3, 2]
    starts, rays = (edges, np.tile(ahead, (4, 1))) if view.orthographic else (np.zeros((4, 3)), edges + ahead)
    enter, leave = _depths_seen(view, starts, rays, boxes)
    seen = enter <= leave * (1 + 1e-9)
    if not seen.any():
        return None
    boxes, enter, leave = boxes[seen], np.minimum(enter, leave)[seen], leave[seen]
    first, last = enter.min(), leave.max()
    if view.orthographic:
        count = min(most, 1 + int((last - first) / (2 * view.half_width)))
        ends = list(np.linspace(first, last, count + 1)[1:])
    else:
        ends = _ladder(first, last, most)
    depths = np.array([[first, *ends[:-1]], [*ends[:-1], last]])[..., np.newaxis]
    inside = (enter <= depths[1]) & (leave >= depths[0])
    depths, inside = depths[:, inside.any(axis=1)], inside[inside.any(axis=1)]
    near = np.maximum(depths[0], -_greatest(-enter[:, np.newaxis], inside))
    far = np.minimum(depths[1], _greatest(leave[:, np.newaxis], inside))
    corners = np.hstack([starts + depth[..., np.newaxis] * rays for depth in (near, far)])
    slices, members = inside.nonzero()
    limits = (each[slices, np.newaxis] for each in (corners.min(axis=1), corners.max(axis=1)))
    return Slices(corners, boxes[members].clip(*limits), np.searchsorted(slices, np.arange(len(inside))))


def _greatest(rows: Array, chosen: NDArray[np.bool_]) -> Array:
    """For each of several choices among the rows, the greatest in each column."""
    return np.asarray(np.where(chosen[:, np.newaxis], rows.T, -np.inf).max(axis=2))


def _depths_seen(view: View, starts: Array, rays: Array, boxes: Array) -> tuple[Array, Array]:
    """For each box, the depths between which the view's cross-section can touch it."""
    # The section's own box grows linearly with depth, so each of six faces asks that `rate * depth <= room`.
    rate = np.concatenate([rays.min(axis=0), -rays.max(axis=0)])
    room = np.hstack([boxes[:, 1] - starts.min(axis=0), starts.max(axis=0) - boxes[:, 0]])
    rate = np.where(np.abs(rate) < 1e-12, 1e-12, rate)
    depths = _along(-view.pose[np.newaxis, :3, 2], boxes)[..., 0]
    enter = np.maximum((room / rate).max(axis=1, where=rate < 0, initial=view.near), depths[:, 0])
    leave = np.minimum((room / rate).min(axis=1, where=rate > 0, initial=view.far), depths[:, 1])
    return enter, leave


def _ladder(first: float, last: float, most: int) -> list[float]:
    """Where slices end: at fixed depths, so that they stay as things move."""
    ends = [_RATIO**n for n in range(math.floor(math.log(first, _RATIO)) + 1, math.ceil(math.log(last, _RATIO)))]
    ends, spare = [*ends, last], 2
    while len(ends) > most:
        if ends[0] < _NEAREST:
            del ends[0]
        else:  # every other one, from the far end
            spare = spare if spare <= len(ends) else 2
            del ends[-spare]
            spare += 1
    return ends


def _along(axes: Array, boxes: Array) -> Array:
    """The (n, 2, 3) boxes' least and greatest coordinates along other axes."""
    low, high = boxes[:, 0], boxes[:, 1]
    centre, half = (low + high) / 2 @ axes.T, (high - low) / 2 @ np.abs(axes.T)
    return np.stack([centre - half, centre + half], axis=1)


def _over(spans: Array, low: Array, high: Array) -> NDArray[np.bool_]:
    """For each of some other boxes, which reach into it, or between it and the light."""
    above, below = low[..., np.newaxis] <= spans[:, 1].T, high[:, :2, np.newaxis] >= spans[:, 0, :2].T
    return np.asarray(above.all(axis=1) & below.all(axis=1))


@functools.lru_cache(maxsize=32)
def _axes(towards: tuple[float, ...], up: tuple[float, ...]) -> Array:
    across = np.cross(up, towards)
    across = across if np.linalg.norm(across) > 1e-6 else np.cross(np.roll(up, 1), towards)
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(towards, across), towards])


def fit(slices: Slices, casters: Array, towards: Array, up: Array, anchor: Array, texels: int) -> list[Cascade]:
    """Sizes come in steps and corners lie whole texels from `anchor`, so edges do not crawl as the camera moves."""
    axes = _axes(tuple(towards), tuple(up))
    spans, origin = _along(axes, casters), axes[:2] @ anchor
    # Seen from a low sun the ground is a thin band, and a map that holds no more than that is the sharper.
    corners, contents = slices.corners @ axes.T, _along(axes, slices.contents)
    low = np.maximum(corners.min(axis=1), np.minimum.reduceat(contents[:, 0], slices.starts))
    high = np.minimum(corners.max(axis=1), np.maximum.reduceat(contents[:, 1], slices.starts))
    shaded = (over := _over(spans, low, high)).any(axis=1)
    low, high, over = low[shaded], high[shaded], over[shaded]
    low[:, :2] = np.maximum(low[:, :2], -_greatest(-spans[:, 0, :2], over))
    high = np.minimum(high, _greatest(spans[:, 1], over))
    sides = (high - low)[:, :2]
    needed = np.maximum(sides, np.maximum(1e-6, sides.max(axis=1, keepdims=True) / 16))
    texel = 2 ** (np.ceil(2 * np.log2(needed / (texels - 4 * _MARGIN))) / 2)
    low[:, :2] = origin + (np.round(((low + high)[:, :2] / 2 - origin) / texel) - texels / 2) * texel
    high[:, :2] = low[:, :2] + texel * texels
    margin = _MARGIN * texel.max(axis=1)
    low[:, 2] -= margin
    over = _over(spans, low, high)
    top, farthest = _greatest(np.column_stack([spans[:, 1, 2], np.abs(casters).max(axis=(1, 2))]), over).T
    high[:, 2] = top + margin
    slacks = (_ROUNDING * farthest).tolist()
    return [Cascade(axes, *each) for each in zip(low, high - low, slacks, map(np.flatnonzero, over), strict=True)]
