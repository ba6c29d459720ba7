"""Joints' ports, drives and reactions, and the holding of whatever the trees do not hold. rows.c has the method."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import Alarm, PortRegistry
from lunco.native import Struct
from lunco.rigid.joints import DISTANCE, Joint, coordinates
from lunco.rigid.linkage import FREE, reset_links
from lunco.rigid.part import Draft, Part, table
from lunco.rigid.parts.joints.axes import axes_of, gives, start_distance
from lunco.rigid.parts.joints.ports import layout_of, prefix, shown
from lunco.rigid.poses import Array, inverse
from lunco.rigid.scene import Scene

_JOINT_PORTS = ("outputs:reaction_force", "inputs:drive_strength", "outputs:broken", "outputs:swing", "outputs:crushed")
#: The structs of joints.h.
_JOINT = {
    "slots": (int, len(_JOINT_PORTS)),
    "axes": (int, 2),
    "bodies": (int, 2),
    **dict.fromkeys(("child", "twist", "winds", "posed"), int),
    "hinges": (int, 2),
    "factors": (float, 2),
    "hand": float,
    "frames": (float, (2, 12)),
    **dict.fromkeys(("cone", "ratings"), (float, 2)),
    "rest": (float, 5),
}
_AXIS = {
    **dict.fromkeys(("joint", "measures", "slot", "id", "tendon", "locked"), int),
    "limits": (float, 2),
    "give": float,
    **dict.fromkeys(("gains", "servo"), (float, 2)),
    **dict.fromkeys(("target", "velocity", "limit", "crush", "viscosity", "value", "held"), float),
    "rest": (float, 12),
}


class Joints(Part):
    code = Path(__file__).parent

    def __init__(self, scene: Scene) -> None:
        super().__init__("joints")
        self._scene, self._joints = scene, scene.joints
        self._children = {link.joint.path: link.body.path for link in scene.links if link.joint}
        self._axes = {joint.path: axes_of(joint, in_tree=joint.path in self._children) for joint in scene.joints}
        self._poses: dict[str | None, Array] = {body.path: body.pose for body in scene.bodies}
        self._poses[None] = np.eye(4)

    def declare(self, ports: PortRegistry) -> None:
        for joint in self._joints:
            values: dict[str, float] = {}
            starts = [*coordinates(joint), start_distance(joint)]
            for index, name in shown(joint).items():
                drive = joint.freedoms[index].drive
                inputs = (f"inputs:{name}", f"inputs:{prefix(joint, name)}drive_target")
                values |= dict.fromkeys(inputs, drive.target if drive else starts[index])
                values[f"inputs:{prefix(joint, name)}drive_velocity"] = drive.velocity if drive else 0.0
            self.give(ports, joint.path, layout_of(joint), values)

    def _port(self, joint: Joint, name: str) -> int:
        first, layout = self.blocks[joint.path]
        return first + layout.offset(name) if name in layout.entries else -1

    def placed(self) -> Iterable[str]:
        return ()

    def caveats(self) -> Mapping[int, str]:
        text = "replaces the drive's gains by a 3 Hz servo; inputs:{}drive_target keeps them"
        return {
            self._port(joint, f"inputs:{name}"): text.format(prefix(joint, name))
            for joint in self._joints
            for index, name in shown(joint).items()
            if (drive := joint.freedoms[index].drive) and (drive.stiffness or drive.damping)
        }

    def alarms(self) -> Iterator[Alarm]:
        breakable = (joint for joint in self._joints if joint.breakable)
        return (Alarm(self._port(joint, "outputs:broken"), joint.path, "broken", "warning") for joint in breakable)

    def row_names(self) -> dict[int, list[tuple[str, int]]]:
        return {1: [(joint.path, n) for joint in self._joints for n in range(len(self._axes[joint.path]))]}

    def extend(self, draft: Draft) -> None:
        for joint in self._joints:
            numbers = [n for n, axis in enumerate(self._axes[joint.path]) if not axis.joint]
            sites = [f"{joint.path} end {side}" for side in (0, 1) if numbers and not joint.geared]
            for path, name in zip(joint.bodies, sites, strict=False):
                draft.bodies[path][0].add_site(name=name)
            for number in numbers:
                draft.spec.option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE  # so that a row of zeros keeps its place
                tendon = draft.spec.add_tendon(name=f"{joint.path} {number}", frictionloss=1, limited=1, range=(0, 1))
                for name in sites:
                    tendon.wrap_site(name)
                for path, factor in joint.geared.items():
                    tendon.wrap_joint(path, factor)

    def bind(self, model: Any, data: Any) -> Struct:
        self._weigh(model, data)
        joint_rows: list[tuple[Any, ...]] = []
        axis_rows: list[tuple[Any, ...]] = []
        for joint in self._joints:
            carried = (inverse(self._poses[path]) @ pose for path, pose in zip(joint.bodies, joint.poses, strict=True))
            frames = np.array([pose[:3, [3, 0, 1, 2]].T.ravel() for pose in carried])
            first = len(axis_rows)
            axis_rows += self._axis_rows(model, data, joint, frames, len(joint_rows))
            joint_rows.append(self._joint_row(model, joint, frames, first))
        joints, axes = table(joint_rows, **_JOINT), table(axis_rows, **_AXIS)
        self.state = [joints, axes, model.tendon_frictionloss]  # `teleport` reads the last
        axis_of, tied = np.full(model.ntendon, -1, np.int64), np.flatnonzero(axes["tendon"] >= 0)
        axis_of[axes["tendon"][tied]] = tied
        model.tendon_frictionloss[axes["tendon"][tied]] = axes["locked"][tied]
        room = np.zeros(model.nv), np.zeros(model.nv + 6 * model.nbody + 3 * len(tied))
        return Struct(len(joints), joints, len(axes), axes, axis_of, *room)

    def _weigh(self, model: Any, data: Any) -> None:
        """Factors the inertia at time 0 into `data`, with kinematic bodies that nothing moves."""
        armature = model.dof_armature.copy()
        for body in self._scene.bodies:
            if body.kinematic:
                model.dof_armature[model.joint(body.path + FREE).dofadr[0] + np.arange(6)] = 1e30
        reset_links(self._scene, data)
        for work in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_factorM):
            work(model, data)
        model.dof_armature[:] = armature

    def _joint_row(self, model: Any, joint: Joint, frames: Array, first: int) -> tuple[Any, ...]:
        axes, child = self._axes[joint.path], self._children.get(joint.path)
        return (
            [self._port(joint, name) for name in _JOINT_PORTS],
            (first, len(axes)),
            [model.body(path or 0).id for path in joint.bodies],
            joint.bodies.index(child) if child else -1,
            joint.twist - 3,
            len(joint.turns) == 1,
            not (joint.geared or all(axis.joint for axis in axes)),
            [model.joint(path).id for path in joint.geared] or 0,
            list(joint.geared.values()) or 0,
            joint.hand,
            frames,
            joint.cone or 0,
            joint.ratings,
            0,
        )

    def _axis_rows(self, model: Any, data: Any, joint: Joint, frames: Array, number: int) -> Iterator[tuple[Any, ...]]:
        axes, starts = self._axes[joint.path], coordinates(joint)
        for n, (axis, give) in enumerate(zip(axes, gives(model, data, joint, frames, axes), strict=True)):
            yield (
                number,
                axis.measures,
                self._port(joint, f"outputs:{axis.port}"),
                model.joint(axis.joint).id if axis.joint else -1,
                -1 if axis.joint else model.tendon(f"{joint.path} {n}").id,
                axis.locked,
                axis.freedom.limits,
                give,
                *axis.law(joint, 1 / give),
                starts[axis.measures] if axis.measures < DISTANCE else 0,
                math.nan,
                0,
            )

    def explain(self, status: int, model: Any, data: Any) -> str:
        number, apart = divmod(status - 1, 2)
        if apart:
            return f"{self._joints[number].path} was pulled apart: its bodies move too fast or are forced from it"
        return f"{self._joints[number].path} was given a drive_strength that is negative or not finite"
