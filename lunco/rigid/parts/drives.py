"""Joints' ports and drives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.joints import Drive, Joint, coordinate
from lunco.rigid.part import Part, table
from lunco.rigid.scene import Scene

_SERVO_RATE = math.tau * 3  # rad/s
_SERVO_DAMPING_RATIO = 2
_NO_DRIVE = Drive(0, 0, 0, 0, math.inf, per_inertia=False)
_OUT, _IN = Role.OUTPUT, Role.COMMAND


def _joint(coordinate: str, unit: str, effort: str, effort_unit: str) -> PortLayout:
    return PortLayout(
        [
            PortSpec(coordinate, _OUT, unit, "body1 relative to body0"),
            PortSpec("velocity", _OUT, f"{unit}/s"),
            PortSpec(effort, _OUT, effort_unit, "what the drive exerts on body1 along the axis"),
            PortSpec(f"{effort}_peak", _OUT, effort_unit, "largest magnitude over the last tick"),
            PortSpec(coordinate, _IN, unit, "target of a 3 Hz servo that replaces the drive's gains"),
            PortSpec("drive_target", _IN, unit, "target of the authored drive"),
        ]
    )


JOINTS = {"revolute": _joint("angle", "rad", "torque", "N.m"), "prismatic": _joint("displacement", "m", "force", "N")}


class Drives(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("joints")
        self._joints = [link.joint for link in scene.links if link.joint and link.joint.kind != "fixed"]

    def declare(self, ports: PortRegistry) -> None:
        for joint in self._joints:
            target = [joint.drive.target if joint.drive else coordinate(joint)]
            inputs = (name for name in JOINTS[joint.kind].listed if name.startswith("inputs:"))
            self.give(ports, joint.path, JOINTS[joint.kind], dict.fromkeys(inputs, target))

    def placed(self) -> Iterable[str]:
        return ()

    def caveats(self) -> Mapping[int, str]:
        text = "replaces the drive's gains by a 3 Hz servo; inputs:drive_target keeps them"
        geared = (each for each in self._joints if each.drive and (each.drive.stiffness or each.drive.damping))
        return {self.slot(joint.path) + JOINTS["revolute"].offset("inputs:angle"): text for joint in geared}

    def bind(self, model: Any, data: Any) -> Struct:
        numbers = dict.fromkeys(("target", "velocity", "limit", "saturated"), float)
        rows = (self._row(model, joint) for joint in self._joints)
        joints = table(rows, slot=int, id=int, gains=(float, 2), servo=(float, 2), **numbers)
        return Struct(len(joints), joints)

    def _row(self, model: Any, joint: Joint) -> tuple[Any, ...]:
        made, drive = model.joint(joint.path), joint.drive or _NO_DRIVE
        inertia = 1 / model.dof_invweight0[made.dofadr[0]]
        servo = np.array([_SERVO_RATE**2, 2 * _SERVO_DAMPING_RATIO * _SERVO_RATE]) * inertia
        gains = np.array([drive.stiffness, drive.damping]) * (inertia if drive.per_inertia else 1)
        if joint.drive and not gains.any():
            gains = servo * [not drive.velocity, 1]  # a drive that asks for a speed has no position to hold
        limit = max(drive.limit, 1e-300)  # 0 would read as "not saturated"
        return self.slot(joint.path), made.id, gains, servo, drive.target, drive.velocity, limit, 0
