"""How much room the gprims take, as the slots have it. A box is its least and its greatest corner."""

from __future__ import annotations

import numpy as np

from lunco.native import indices
from lunco.render.placed.sources import FRAMED
from lunco.render.scene import Array, Indices, Mask
from lunco.render.shapes import Shapes
from lunco.render.sinks import Sinks
from lunco.stage.arrays import box_around, moved_boxes


class Extents:
    def __init__(self, sinks: Sinks) -> None:
        self._sinks, self._shapes = sinks, Shapes(sinks)
        authored = np.array([node.world for node in sinks.scene.nodes]).reshape(-1, 4, 4)[self._shapes.nodes]
        self._authored = moved_boxes(self._shapes.bounds, authored[:, :3, :3], authored[:, :3, 3])

    def shown(self, slots: Array) -> Indices:
        """The numbers of the gprims that are drawn."""
        return np.flatnonzero(self._shapes.shown(slots))

    def subjects(self, slots: Array) -> Indices:
        """Those shown, less stray GPU bodies and less ground: what is flat, and wide beside what is not."""
        shown, placed, boxes = self.shown(slots), self._sinks.placements, self._authored.copy()
        if placed.carried:
            world = self._sinks.world_matrices(slots)[self._shapes.nodes[shown]]
            now = moved_boxes(self._shapes.bounds[shown], world[:, :3, :3], world[:, :3, 3])
            shown = shown[~placed.strays(self._shapes.nodes[shown], now, FRAMED)]
        for number, crowd in self._sinks.placed_crowds.items():
            boxes[number] = crowd.box(slots)
        shown, sizes = shown[np.isfinite(boxes[shown]).all(axis=(1, 2))], np.ptp(boxes, axis=1)
        flat: Mask = sizes @ self._sinks.scene.up < 0.1 * sizes.max(axis=1)
        flat[[*self._sinks.deformations.points, *placed.crowds, *placed.meshes]] = False
        if not len(solid := shown[~flat[shown]]):
            return shown
        widest = 5 * np.ptp(boxes[solid].reshape(-1, 3), axis=0).max()
        return np.asarray(shown[~flat[shown] | (sizes[shown].max(axis=1) < widest)])

    def authored(self, numbers: Indices) -> Array:
        """(n, 3) points whose box holds some gprims as authored. A placed crowd has no authored place."""
        return self._authored[np.setdiff1d(numbers, indices(self._sinks.placements.crowds))].reshape(-1, 3)

    def corners(self, slots: Array, numbers: Indices, frame: Array | None = None) -> Array:
        """(n, 3) points whose box holds some gprims now, in the world or in the frame with this world matrix."""
        shapes, deformations = self._shapes, self._sinks.deformations
        world = self._sinks.world_matrices(slots)[shapes.nodes[numbers]]
        into: Array = np.eye(4) if frame is None else np.asarray(np.linalg.inv(frame), np.float64)
        seen = into @ world
        boxes = moved_boxes(shapes.bounds[numbers], seen[:, :3, :3], seen[:, :3, 3])
        for row in np.flatnonzero(np.isin(numbers, list(deformations.points))):
            if crowd := shapes.crowds.get(number := int(numbers[row])):
                linear, offsets = crowd.place(slots, world[row, :3, :3], world[row, :3, 3])
                points = moved_boxes(crowd.copies.geometry.bounds, linear, offsets.T).reshape(-1, 3) @ into[:3, :3].T
            else:
                points = deformations.surface(number, slots, world[row]).points @ seen[row, :3, :3].T
            boxes[row] = box_around(points) + seen[row, :3, 3]
        for row in np.flatnonzero(np.isin(numbers, [*self._sinks.placed_crowds, *self._sinks.placed_meshes])):
            placed = self._sinks.placed_crowds.get(number := int(numbers[row]))
            box = placed.box(slots) if placed else self._sinks.placed_meshes[number].box()
            boxes[row] = moved_boxes(box, into[:3, :3], into[:3, 3])
        return np.asarray(boxes[np.isfinite(boxes).all(axis=(1, 2))].reshape(-1, 3))
