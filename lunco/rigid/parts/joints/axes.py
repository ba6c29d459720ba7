"""What the solver must do for each joint: the axes that it measures, drives, limits or locks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.joints import DISTANCE, SLACK, SLIDES, TURNS, Drive, Freedom, Joint
from lunco.rigid.linkage import scalar_joints
from lunco.rigid.parts.joints.ports import shown
from lunco.rigid.poses import Array

CONE, GEAR, SPIN = 7, 8, 9  # beyond a joint's coordinates, as in joints.h
_SERVO_RATE = math.tau * 3  # rad/s
_SERVO_DAMPING_RATIO = 2
_NO_DRIVE = Drive(0, 0, 0, 0, math.inf, per_inertia=False)


@dataclass(frozen=True)
class Axis:
    measures: int
    freedom: Freedom
    #: The name of its coordinate's port, and that of the model's slide or hinge. With no joint it gets a tendon.
    port: str = ""
    joint: str = ""
    locked: bool = False
    #: In 1/s.
    damping: float = 0

    def law(self, joint: Joint, inertia: float) -> tuple[Any, ...]:
        """The fields of joints.h from `gains` to `viscosity`."""
        drive = self.freedom.drive or _NO_DRIVE
        servo = np.array([_SERVO_RATE**2, 2 * _SERVO_DAMPING_RATIO * _SERVO_RATE]) * inertia
        gains = np.array([drive.stiffness, drive.damping]) * (inertia if drive.per_inertia else 1)
        if self.freedom.drive and not (gains.any() or drive.crush or joint.geared):
            gains = servo * [not drive.velocity, 1]  # a drive that asks for a speed has no position to hold
        limit = max(drive.limit, 1e-200)  # 0 would read as "not saturated"
        return gains, servo, drive.target, drive.velocity, limit, drive.crush or math.inf, self.damping * inertia


def axes_of(joint: Joint, *, in_tree: bool) -> list[Axis]:
    ports, scalars = shown(joint), scalar_joints(joint) if in_tree else {}
    if joint.geared:
        return [Axis(GEAR, Freedom(drive=joint.drive), "angle", locked=not joint.drive)]
    axes = []
    for index, name in ports.items():
        freedom = joint.freedoms[index]
        low, high = freedom.limits
        if index in scalars:
            axes.append(Axis(index, freedom, name, scalars[index], damping=joint.damping[index in TURNS]))
        elif index == DISTANCE and low == high and abs(start_distance(joint) - low) < SLACK:  # a rod
            axes.append(Axis(index, Freedom(), name, locked=True))
        else:
            axes.append(Axis(index, freedom, name))
    for index in range(6):
        if index not in joint.freedoms:
            if not in_tree or (index in TURNS and len(joint.turns) == 2):
                axes.append(Axis(index, Freedom(), locked=True))
        elif index not in scalars and (rate := joint.damping[index in TURNS]):
            axes.append(Axis(index if index in SLIDES else SPIN + index - 3, Freedom(), damping=rate))
    return axes + ([Axis(CONE, Freedom((-math.inf, 0)))] if joint.cone else [])


def start_distance(joint: Joint) -> float:
    return math.dist(joint.poses[0][:3, 3], joint.poses[1][:3, 3])


def gives(model: Any, data: Any, joint: Joint, frames: Array, axes: list[Axis]) -> list[float]:
    """For each axis, one over the inertia that it moves in the present pose. Other joints in no tree are left out."""
    if joint.geared:
        row = np.zeros((1, model.nv))
        row[0, [model.joint(path).dofadr[0] for path in joint.geared]] = list(joint.geared.values())
        return [float(_mobility(model, data, row)[0, 0])]
    bodies = [data.body(path or 0) for path in joint.bodies]
    start, point = (body.xpos + body.xmat.reshape(3, 3) @ frame[:3] for body, frame in zip(bodies, frames, strict=True))
    jacobians = np.zeros((2, 2, 3, model.nv))
    for body, jacobian in zip(bodies, jacobians, strict=True):
        mujoco.mj_jac(model, data, *jacobian, point, body.id)
    to_frame = frames[0, 3:].reshape(3, 3) @ bodies[0].xmat.reshape(3, 3).T
    alone = _mobility(model, data, (to_frame @ (jacobians[1] - jacobians[0])).reshape(6, -1))
    locked = [axis.measures for axis in axes if axis.locked and axis.measures < DISTANCE]
    held = alone - alone[:, locked] @ np.linalg.pinv(alone[np.ix_(locked, locked)], 1e-9) @ alone[locked]
    line = to_frame @ (point - start)
    found = []
    for axis in axes:
        index = joint.turns[0] if axis.measures == CONE else axis.measures
        along = np.eye(6)[index if index < DISTANCE else (index - SPIN + 3) * (index != DISTANCE)]
        if index == DISTANCE and line.any():
            along = np.concatenate([line / np.linalg.norm(line), np.zeros(3)])
        # A lock may have nothing to move in this pose, and something in the next.
        whole = max(np.diag(alone)[:3].max() if along[:3].any() else np.diag(alone)[3:].max(), 1e-6 * alone.max()) or 1
        own = along @ held @ along
        found.append(float(own if own > 1e-9 * whole and not axis.locked else whole))
    return found


def _mobility(model: Any, data: Any, jacobian: Array) -> Array:
    solved = np.zeros_like(jacobian)
    if model.nv:
        mujoco.mj_solveM(model, data, solved, jacobian)
    return jacobian @ solved.T
