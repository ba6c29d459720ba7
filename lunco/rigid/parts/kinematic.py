"""Kinematic bodies follow their inputs, else their animation, else their velocity."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, Role
from lunco.native import Struct
from lunco.rigid.linkage import FREE
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.poses import quaternion
from lunco.rigid.scene import Scene

INPUTS = PortLayout(
    [
        vector_port("position", Role.COMMAND, "m", "of the body's origin at the end of the tick, world"),
        vector_port("quat", Role.COMMAND, "1", "orientation at the end of the tick, body to world", "wxyz"),
        vector_port("velocity", Role.COMMAND, "m/s", "of the body's origin, world; acts while position is not given"),
        vector_port("angvel", Role.COMMAND, "rad/s", "world; acts while quat is not given"),
    ]
)
_HEAVY = 1e6  # times all other inertia


class Kinematic(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("kinematic bodies")
        self._links = [link for link in scene.links if link.body.kinematic]

    def declare(self, ports: PortRegistry) -> None:
        for link in self._links:
            pose, spin = link.body.pose, link.twist[:3]
            values = (pose[:3, 3], quaternion(pose), link.twist[3:] + np.cross(spin, pose[:3, 3]), spin)
            self.give(ports, link.body.path, INPUTS, {"inputs:position": np.concatenate(values)})

    def bind(self, model: Any, data: Any) -> Struct:
        bodies = [link.body for link in self._links]
        joints = [model.joint(body.path + FREE) for body in bodies]
        own = [joint.dofadr[0] + n for joint in joints for n in range(6)]
        others = np.delete(model.dof_M0, own)
        model.dof_armature[own] = _HEAVY * model.dof_M0.sum()
        if others.size:  # the solver measures its error against the inertia that it moves
            model.opt.tolerance *= others.mean() / model.dof_armature.max()
        firsts = np.cumsum([0, *(len(body.animation) for body in bodies)])
        rows = (
            (self.slot(body.path), joint.id, first, len(body.animation), 0)
            for body, joint, first in zip(bodies, joints, firsts, strict=False)
        )
        records = table(rows, slot=int, joint=int, first=int, n_poses=int, scratch=(float, 20))
        return Struct(len(records), records, np.vstack([body.animation for body in bodies]))

    def is_led(self, path: str, frame: Frame, *, turning: bool) -> bool:
        """Whether an input or an animation says where it is, or which way it faces, at the end of the next tick."""
        position, quat, velocity, angvel = np.split(frame.flags[self.slot(path) :][:13], (3, 7, 10))
        pose, rate = (quat, angvel) if turning else (position, velocity)
        animated = any(len(link.body.animation) for link in self._links if link.body.path == path)
        return bool(pose.any() or (animated and not rate.any()))

    def explain(self, status: int, model: Any, data: Any) -> str:
        return f"{self._links[status - 1].body.path} was given a quaternion of length 0"
