"""Geometry that a simulation drives, through slots that it owns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from lunco.errors import refusal
from lunco.render.scene import Array, Gprim, Scene, Surface


class Deformations:
    def __init__(self, scene: Scene, deformed: Mapping[str, int], torn: Mapping[str, int]) -> None:
        self._gprims = scene.gprims
        #: By the number of a gprim: the slots of its points or of its instancer's positions, and of its faces.
        self.points: dict[int, slice] = {}
        self.faces: dict[int, slice] = {}
        unmatched = [dict(deformed), dict(torn)]
        for number, gprim in enumerate(scene.gprims if deformed or torn else ()):
            node = scene.nodes[gprim.node]
            path = (node if node.movable else scene.nodes[node.above]).path  # a subset follows its mesh
            for given, left, found, size in zip(
                (deformed, torn), unmatched, (self.points, self.faces), _sizes(gprim), strict=True
            ):
                if path in given and size is not None:
                    found[number] = slice(given[path], given[path] + size)
                    left.pop(path, None)
        for left, wanted in zip(unmatched, ("Mesh, BasisCurves, Points or PointInstancer", "Mesh"), strict=True):
            if left:
                raise refusal(f"{min(left)} cannot be drawn from a simulation", f"Use a {wanted} that draws something.")

    def slots(self) -> Iterator[int]:
        for start, stop in sorted({(each.start, each.stop) for each in (*self.points.values(), *self.faces.values())}):
            yield from range(start, stop)

    def surface(self, number: int, slots: Array, world: Array) -> Surface:
        """A gprim's shape now, in its own frame. `world` is its matrix."""
        geometry, points, faces = self._gprims[number].geometry, self.points.get(number), self.faces.get(number)
        if not (points or faces):
            return geometry.surface
        local = (slots[points].reshape(-1, 3) - world[:3, 3]) @ np.linalg.pinv(world[:3, :3]).T if points else None
        return geometry.tessellate(local, slots[faces] != 0 if faces else None)


def _sizes(gprim: Gprim) -> tuple[int | None, int | None]:
    """How many slots its points and its faces take."""
    if gprim.copies:
        return 3 * len(gprim.copies.steps[0].instancer.matrices), None
    return None if gprim.geometry.points is None else gprim.geometry.points.size, gprim.geometry.n_faces
