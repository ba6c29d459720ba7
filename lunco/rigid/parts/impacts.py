"""Rigid contacts and limits, with friction and restitution. impacts.c has the method."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortRegistry
from lunco.native import Struct, indices
from lunco.rigid.linkage import FREE
from lunco.rigid.materials import Material
from lunco.rigid.names import geom_prims, prim_of
from lunco.rigid.part import Part
from lunco.rigid.scene import Scene

_UNBOUND = Material(density=0, static_friction=0.5, dynamic_friction=0.5, restitution=0)
#: m or rad. What is this near is known to the solver, so that what rests stays in contact.
_NEAR = 1e-5


class Impacts(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("impacts")
        self._scene = scene

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def bind(self, model: Any, data: Any) -> Struct:
        model.geom_margin[:] = model.jnt_margin[:] = model.tendon_margin[:] = _NEAR
        materials = {collider.path: collider.material for collider in self._scene.colliders}
        bound = map(materials.get, geom_prims(model))
        surfaces = [
            (own.static_friction, own.dynamic_friction, own.restitution, *own.modes, each is not None)
            for each in bound
            for own in [each or _UNBOUND]
        ]
        # A slower impact does not bounce: gravity alone would keep a resting body at it.
        slowest = max(1e-3, 4 * float(np.linalg.norm(self._scene.gravity)) * model.opt.timestep)
        kinematic = np.zeros(model.nv, np.uint8)
        for path in (body.path for body in self._scene.bodies if body.kinematic):
            kinematic[model.joint(path + FREE).dofadr[0] :][:6] = 1
        self.state = [giving := indices([0])]
        scratch = *np.zeros((3, model.nv)), np.zeros((model.ntree + 1, 4))
        return Struct(np.array(surfaces, float), slowest, *scratch, kinematic, giving, 0, 0)

    def row_names(self) -> dict[int, tuple[()]]:
        return {0: ()}

    def explain(self, status: int, model: Any, data: Any) -> str:
        first, second = (prim_of(model.geom(geom).name) for geom in data.contact[status - 1].geom)
        return (
            f"the contact of {first} and {second} gives way: a body is crushed by a kinematic one, "
            "or bears over 100,000 times its own mass"
        )
