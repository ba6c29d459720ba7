"""Decides which pairs of geoms are tried for contact. pairs.c has the method."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import PortRegistry
from lunco.native import Struct, indices
from lunco.rigid.filters import Kind
from lunco.rigid.names import geom_prims
from lunco.rigid.part import Draft, Part
from lunco.rigid.polyhedra import seams
from lunco.rigid.poses import inverse
from lunco.rigid.scene import Scene

_CONTEXT = "pairs"  # the numeric of the model in which the C finds its context
_ROOM = 4 << 10  # bytes of MuJoCo's memory for each piece of a collider
_MARGIN = 1e-4  # m, by which the boxes of a body's tree are widened


class Pairs(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("pairs")
        self._scene = scene
        self._pieced = [each for each in scene.colliders if each.enabled and each.shape in ("mesh", "outline")]

    @staticmethod
    def is_needed(scene: Scene) -> bool:
        whole = {body.path for body in scene.bodies} | {each.path for each in scene.colliders if not each.body}
        finer = any(path not in whole for pair in scene.filtered for path in pair)
        return bool(finer or scene.filters.rules or any(c.shape in ("mesh", "outline") for c in scene.colliders))

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def extend(self, draft: Draft) -> None:
        draft.spec.add_numeric(name=_CONTEXT, size=1)
        draft.spec.memory += _ROOM * sum(len(each.faces) for each in self._pieced)

    def bind(self, model: Any, data: Any) -> Struct:
        if self._pieced:  # motion.c keeps the trees true when a centre of mass moves
            model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
            model.body_margin[:] = np.maximum(model.body_margin, _MARGIN)
        filters, numbers = self._scene.filters, dict[Kind, int]()
        paths = geom_prims(model)
        kinds = indices(numbers.setdefault(filters.kind(path), len(numbers)) for path in paths)
        allowed = np.array([[filters.kinds_collide(a, b) for a in numbers] for b in numbers], np.uint8)
        of_geom, edges = self._triangles(model)
        context = Struct(
            len(numbers), kinds, allowed, of_geom, edges, int((of_geom >= 0).argmax() if len(edges) else -1)
        )
        model.numeric(_CONTEXT).data[0] = context.address
        return context

    def _triangles(self, model: Any) -> tuple[Any, Any]:
        """The triangle of each geom, and the edges of each triangle in its body's frame."""
        poses = {body.path: body.pose for body in self._scene.bodies}
        of_geom, edges = np.full(model.ngeom, -1, np.int64), [np.zeros((0, 3, 9))]
        for mesh in (each for each in self._pieced if each.shape == "mesh"):
            pose = inverse(poses[mesh.body]) @ mesh.pose if mesh.body else mesh.pose
            points = mesh.points @ pose[:3, :3].T + pose[:3, 3]
            first, count = model.geom(f"{mesh.path} 0").id, len(mesh.faces)
            of_geom[first : first + count] = sum(map(len, edges)) + np.arange(count)
            edges.append(np.concatenate([points[mesh.faces], *seams(points, mesh.faces)], axis=2))
        return of_geom, np.concatenate(edges)
