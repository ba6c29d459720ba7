"""Fits a distant light's shadow maps to what the camera sees. Places are from the eye, in world axes and metres."""

from __future__ import annotations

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
class Slice:
    """The view between two depths."""

    #: (8, 3).
    corners: Array
    #: (n, 2, 3): the parts of the boxes that may lie in it.
    contents: Array


def visible_slices(view: View, aspect: float, boxes: Array, most: int) -> list[Slice]:
    """Up to `most` slices of the view, nearest first, that hold all it sees of the boxes."""
    across = np.array(list(itertools.product((-1, 1), repeat=2))) * [view.half_width, view.half_width / aspect]
    edges, ahead = across @ view.pose[:3, :2].T, -view.pose[:3, 2]
    starts, rays = (edges, np.tile(ahead, (4, 1))) if view.orthographic else (np.zeros((4, 3)), edges + ahead)
    enter, leave = _depths_seen(view, starts, rays, boxes)
    seen = enter <= leave * (1 + 1e-9)
    if not seen.any():
        return []
    boxes, enter, leave = boxes[seen], np.minimum(enter, leave)[seen], leave[seen]
    first, last = enter.min(), leave.max()
    if view.orthographic:
        count = min(most, 1 + int((last - first) / (2 * view.half_width)))
        ends = list(np.linspace(first, last, count + 1)[1:])
    else:
        ends = _ladder(first, last, most)
    slices = []
    for near, far in itertools.pairwise([first, *ends[:-1], last]):
        if (inside := (enter <= far) & (leave >= near)).any():
            depths = max(near, enter[inside].min()), min(far, leave[inside].max())
            corners = np.vstack([starts + depth * rays for depth in depths])
            slices.append(Slice(corners, boxes[inside].clip(corners.min(axis=0), corners.max(axis=0))))
    return slices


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
    centre, half = boxes.mean(axis=1) @ axes.T, (boxes[:, 1] - boxes[:, 0]) / 2 @ np.abs(axes.T)
    return np.stack([centre - half, centre + half], axis=1)


def _over(spans: Array, low: Array, high: Array) -> NDArray[np.bool_]:
    """Which boxes reach into another, or between it and the light."""
    return np.asarray((spans[:, 1] >= low).all(axis=1) & (spans[:, 0, :2] <= high[:2]).all(axis=1))


def fit(slices: list[Slice], casters: Array, towards: Array, up: Array, anchor: Array, texels: int) -> list[Cascade]:
    """Sizes come in steps and corners lie whole texels from `anchor`, so edges do not crawl as the camera moves."""
    across = np.cross(up, towards)
    across = across if np.linalg.norm(across) > 1e-6 else np.cross(np.roll(up, 1), towards)
    across /= np.linalg.norm(across)
    axes = np.array([across, np.cross(towards, across), towards])
    spans, origin, cascades = _along(axes, casters), axes[:2] @ anchor, []
    for each in slices:
        # Seen from a low sun the ground is a thin band, and a map that holds no more than that is the sharper.
        corners, contents = each.corners @ axes.T, _along(axes, each.contents).reshape(-1, 3)
        low = np.maximum(corners.min(axis=0), contents.min(axis=0))
        high = np.minimum(corners.max(axis=0), contents.max(axis=0))
        over = _over(spans, low, high)
        if not over.any():
            continue
        low[:2] = np.maximum(low, spans[over, 0].min(axis=0))[:2]
        high = np.minimum(high, spans[over, 1].max(axis=0))
        needed = np.maximum((high - low)[:2], max(1e-6, (high - low)[:2].max() / 16))
        texel = 2 ** (np.ceil(2 * np.log2(needed / (texels - 4 * _MARGIN))) / 2)
        low[:2] = origin + (np.round(((low + high)[:2] / 2 - origin) / texel) - texels / 2) * texel
        high[:2] = low[:2] + texel * texels
        low[2] -= _MARGIN * texel.max()
        over = _over(spans, low, high)
        high[2] = spans[over, 1, 2].max() + _MARGIN * texel.max()
        slack = _ROUNDING * float(np.abs(casters[over]).max())
        cascades.append(Cascade(axes, low, high - low, slack, np.flatnonzero(over)))
    return cascades
