"""Puts bodies and joints into the MuJoCo model, and gives them their state at time 0."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.joints import Joint, coordinate
from lunco.rigid.part import Draft
from lunco.rigid.poses import inverse, quaternion
from lunco.rigid.scene import Scene
from lunco.rigid.stiffness import SOLIMP, solref
from lunco.rigid.trees import Link

FREE = " is free"
_FAR = 1e9  # stands for a missing limit


def add_links(draft: Draft, scene: Scene) -> None:
    for link in scene.links:
        draft.bodies[link.body.path] = _add_body(draft, link), link.body.pose


def _sides(link: Link, joint: Joint) -> tuple[int, int]:
    """Which of the joint's bodies is the parent in the tree, and which the child."""
    return (0, 1) if joint.bodies[1] == link.body.path else (1, 0)


def _add_body(draft: Draft, link: Link) -> Any:
    body, joint = link.body, link.joint
    parent, pose = draft.bodies[None][0], body.pose
    if joint:
        up, down = _sides(link, joint)
        parent, parent_pose = draft.bodies[joint.bodies[up]]
        frame = inverse(body.pose) @ joint.poses[down]
        pose = inverse(parent_pose) @ joint.poses[up] @ inverse(frame)
    elif not body.kinematic:
        # The solver integrates the origin of a free joint, and only the centre of mass moves in a straight line.
        parent = parent.add_body(
            name=body.path + FREE, pos=(pose @ [*body.centre, 1])[:3], quat=quaternion(pose), simple=0
        )
        parent.add_freejoint(name=body.path + FREE)
        pose = np.eye(4)
        pose[:3, 3] = -body.centre
    added = parent.add_body(name=body.path, pos=pose[:3, 3], quat=quaternion(pose))
    if body.kinematic:
        added.add_freejoint(name=body.path + FREE)
    moments, axes = np.linalg.eigh(body.inertia)
    added.explicitinertial, added.simple = True, 0
    added.mass, added.ipos = body.mass, body.centre
    added.iquat = quaternion(axes * np.linalg.det(axes))
    added.inertia = np.minimum(moments, (moments[0] + moments[1]) * (1 - 1e-14))  # a flat plate, rounded
    if joint and joint.kind != "fixed":
        low, high = np.clip(joint.limits, -_FAR, _FAR)
        added.add_joint(
            name=joint.path,
            type=mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE,
            pos=frame[:3, 3],
            axis=frame[:3, :3] @ joint.axis * (1 if down else -1),  # so it always measures body1 from body0
            limited=int(any(map(math.isfinite, joint.limits))),
            range=(low, max(high, low + 1e-9)),
            solref_limit=solref(draft.spec),
            solimp_limit=SOLIMP,
        )
    return added


def reset_links(scene: Scene, data: Any) -> None:
    """The authored poses and velocities."""
    for link in scene.links:
        if link.joint and link.joint.kind != "fixed":
            data.joint(link.joint.path).qpos, data.joint(link.joint.path).qvel = coordinate(link.joint), link.rate
        elif not link.joint:
            free, spin = data.joint(link.body.path + FREE), link.twist[:3]
            free.qvel = [*(link.twist[3:] + np.cross(spin, free.qpos[:3])), *(link.body.pose[:3, :3].T @ spin)]
