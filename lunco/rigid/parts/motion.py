"""Bodies' ports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.linkage import reset_links
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.scene import Scene


def _mass_properties(role: Role) -> list[PortSpec]:
    return [
        PortSpec("mass", role, "kg"),
        vector_port("inertia", role, "kg.m2", "about the centre of mass, body axes", ("xx", "yy", "zz")),
        vector_port("com", role, "m", "centre of mass, body frame"),
    ]


_OUT, _IN = Role.OUTPUT, Role.COMMAND
_STATE = [
    vector_port("position", _OUT, "m", "of the body's origin, world"),
    vector_port("quat", _OUT, "1", "orientation, body to world", "wxyz"),
    vector_port("velocity", _OUT, "m/s", "of the body's origin, world"),
    vector_port("angvel", _OUT, "rad/s", "world"),
    vector_port("acceleration", _OUT, "m/s2", "velocity differenced over the last tick, world"),
    PortSpec("speed", _OUT, "m/s"),
    *(PortSpec(name, _OUT, "rad") for name in ("yaw", "pitch", "roll")),
    PortSpec("state_valid", _OUT, default=(1.0,)),
    PortSpec("acceleration_valid", _OUT, description="0 until a tick has been completed"),
    *_mass_properties(_OUT),
]

BODY = PortLayout(
    [
        *_STATE,
        vector_port("force", _IN, "N", "at the centre of mass, world"),
        vector_port("torque", _IN, "N.m", "world"),
        vector_port("force_local", _IN, "N", "at the centre of mass, body axes"),
        *_mass_properties(_IN),
    ]
)
KINEMATIC_BODY = PortLayout(_STATE)

_MASS_ARRAYS = ("body_mass", "body_subtreemass", "body_inertia", "body_iquat", "body_ipos")


class Motion(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("bodies")
        self._scene = scene

    def declare(self, ports: PortRegistry) -> None:
        for body in self._scene.bodies:
            own = {"mass": [body.mass], "inertia": np.diag(body.inertia), "com": body.centre}
            values: dict[str, Any] = {f"{side}:{key}": own[key] for key in own for side in ("inputs", "outputs")}
            self.give(ports, body.path, KINEMATIC_BODY if body.kinematic else BODY, values)

    def bind(self, model: Any, data: Any) -> Struct:
        self.state = [getattr(model, name) for name in _MASS_ARRAYS]
        ends = (model.body_bvhadr + model.body_bvhnum)[[model.body(b.path).id for b in self._scene.bodies]]
        self.state.append(model.bvh_aabb[: ends.max(initial=0)])
        rows = (
            (self.slot(b.path), model.body(b.path).id, not b.kinematic, b.inertia.flat[[1, 2, 5]], b.damping)
            for b in self._scene.bodies
        )
        bodies = table(rows, slot=int, id=int, has_inputs=int, products=(float, 3), damping=(float, 2))
        return Struct(self._scene.z_up, len(bodies), bodies)

    def reset(self, model: Any, data: Any, frame: Frame) -> None:
        reset_links(self._scene, data)

    def explain(self, status: int, model: Any, data: Any) -> str:
        return f"{self._scene.bodies[status - 1].path} was given a mass or inertia that is not positive"
