"""Finds what a pixel shows, by casting a ray in float64. It needs the GPU only for what a placer moves."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lunco.render.framing import View
from lunco.render.scene import Array, Surface
from lunco.render.shapes import Shapes
from lunco.render.sinks import Sinks
from lunco.stage.arrays import inverses, unit


class Hit(NamedTuple):
    #: A gprim or a GeomSubset. For instances, the PointInstancer or the Points.
    path: str
    #: In the world, in metres.
    point: Array
    #: Its place in that prim's arrays, if it is an instance.
    instance: int | None = None


def pick(sinks: Sinks, slots: Array, view: View, size: tuple[int, int], x: float, y: float) -> Hit | None:
    """What is `x` pixels from the left edge and `y` from the top. A glow counts only with nothing solid behind it."""
    across = np.array([2 * x - size[0], size[1] - 2 * y, 0]) * view.half_width / size[0]
    start, step = (across, np.array([0, 0, -1.0])) if view.orthographic else (np.zeros(3), across - [0, 0, 1])
    start, step = view.pose[:3, :3] @ start + view.pose[:3, 3], view.pose[:3, :3] @ step
    shapes, scene = Shapes(sinks), sinks.scene
    world = sinks.world_matrices(slots)[shapes.nodes]
    entries = _Rays(world[:, :3, :3], start - world[:, :3, 3], step).entries(shapes.bounds)
    entries[[*shapes.crowds, *shapes.deformed, *sinks.placements.meshes]] = 0  # their authored bounds may not hold
    best, hit = (True, math.inf), None
    for number in sorted(np.flatnonzero(shapes.shown(slots) & (entries < math.inf)).tolist(), key=entries.item):
        gprim, linear, places = scene.gprims[number], world[[number], :3, :3], world[[number], :3, 3]
        glows, nearest = gprim.blend == "additive", entries[[number]]
        if (glows, nearest[0]) >= best:
            continue
        if copies := gprim.copies:
            if placed := sinks.placed_crowds.get(number):
                linear, places, outer = placed.along(slots, start, step)
                starts = start - places
            else:
                linear, offsets = shapes.crowds[number].place(slots, linear[0], places[0])
                starts, outer = start - places - offsets.T, np.arange(copies.count) // copies.single().count
            surface, rays = copies.geometry.surface, _Rays(linear, starts, step)
            nearest = rays.entries(copies.geometry.bounds)
        elif mesh := sinks.placed_meshes.get(number):
            surface, rays = mesh.surface(start, world[number]), _Rays(linear, start - places, step)
        else:
            surface, rays = (
                sinks.deformations.surface(number, slots, world[number]),
                _Rays(linear, start - places, step),
            )
        for index in np.argsort(nearest)[: (nearest < math.inf).sum()]:
            if (glows, nearest[index]) >= best:
                break
            depths = rays.depths(index, surface, gprim.double_sided)
            depth = depths[(depths >= view.near) & (depths <= view.far)].min(initial=math.inf)
            if depth < math.inf and (glows, depth) < best:
                best, hit = (glows, depth), Hit(scene.nodes[gprim.node].path, start + depth * step)
                if copies:
                    hit = hit._replace(instance=int(copies.steps[0].chosen[outer[index]]))
    return hit


class _Rays:
    """One ray, in many frames. Distances are in multiples of its step."""

    def __init__(self, linear: Array, starts: Array, step: Array) -> None:
        """Each of `starts` is from the origin of its frame."""
        inverse, _ = inverses(linear)
        self._starts, self._steps = np.einsum("nij,nj->ni", inverse, starts), inverse @ step

    def entries(self, boxes: Array) -> Array:
        """How far it is to the box in each frame; infinite for a miss."""
        slack = 1e-9 * (np.abs(boxes).max(axis=(-2, -1))[..., np.newaxis] + np.abs(self._starts))
        with np.errstate(all="ignore"):
            low = (boxes[..., 0, :] - slack - self._starts) / self._steps
            high = (boxes[..., 1, :] + slack - self._starts) / self._steps
        entry, leaving = np.fmin(low, high).max(axis=1).clip(0), np.fmax(low, high).min(axis=1)
        return np.where((entry <= leaving) & self._steps.any(axis=1), entry, math.inf)

    def depths(self, frame: int, surface: Surface, double_sided: bool) -> Array:
        """How far it is to each triangle that it meets."""
        step = self._steps[frame]
        if not step.any():
            return np.zeros(0)
        right = unit(np.cross(step, np.eye(3)[np.abs(step).argmin()]))
        axes = np.array([right, np.cross(unit(step), right), step / (step @ step)])
        x, y, z = axes @ (surface.points - self._starts[frame]).T
        sides = np.packbits([x > 0, x < 0, y > 0, y < 0], axis=0)[0][surface.triangles]
        corners = surface.triangles[(sides[:, 0] & sides[:, 1] & sides[:, 2]) == 0]
        second, third = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
        weights = x[second] * y[third] - y[second] * x[third]
        met = ((weights <= 0).all(axis=1) | (double_sided & (weights >= 0).all(axis=1))) & weights.any(axis=1)
        return np.asarray((weights * z[corners])[met].sum(axis=1) / weights[met].sum(axis=1))
