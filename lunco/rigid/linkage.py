"""Puts bodies and joints into the MuJoCo model, and gives them their state at time 0."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.joints import COORDINATES, SLIDES, Joint, coordinates, motion
from lunco.rigid.part import Draft
from lunco.rigid.poses import Array, inverse, quaternion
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
    if joint:
        _add_joints(draft, added, joint, frame, down)
    return added


def scalar_joints(joint: Joint) -> dict[int, str]:
    """The names of the model's slides and hinge for a joint in a tree. Several turns are a ball with its path."""
    own = [index for index in SLIDES if index in joint.freedoms] + (joint.turns if len(joint.turns) == 1 else [])
    return {index: f"{joint.path} {COORDINATES[index]}" if len(joint.freedoms) > 1 else joint.path for index in own}


def _add_joints(draft: Draft, child: Any, joint: Joint, frame: Array, down: int) -> None:
    """They always measure body1 from body0, so where body0 is the child they run backwards."""
    kinds = mujoco.mjtJoint
    wanted: list[dict[str, Any]] = []
    for index, name in scalar_joints(joint).items():
        limits = joint.freedoms[index].limits
        low, high = np.clip(limits, -_FAR, _FAR)
        wanted.append(
            {
                "name": name,
                "type": kinds.mjJNT_SLIDE if index in SLIDES else kinds.mjJNT_HINGE,
                "axis": frame[:3, index % 3] * (1 if down else -1) * (joint.hand if index in SLIDES else 1),
                "limited": int(any(map(math.isfinite, limits))),
                "range": (low, max(high, low + 1e-9)),
            }
        )
    if len(joint.turns) > 1:
        wanted.append({"name": joint.path, "type": kinds.mjJNT_BALL})
    for each in wanted if down else reversed(wanted):
        child.add_joint(pos=frame[:3, 3], solref_limit=solref(draft.spec), solimp_limit=SOLIMP, **each)


def reset_links(scene: Scene, data: Any) -> None:
    """The authored poses and velocities."""
    for link in scene.links:
        if link.joint:
            _reset_joint(link, link.joint, data)
        else:
            body, free, spin = link.body, data.joint(link.body.path + FREE), link.twist[:3]
            pose = link.shift @ body.pose
            free.qpos = [*(pose @ [*body.centre * (not body.kinematic), 1])[:3], *quaternion(pose)]
            free.qvel = [*(link.twist[3:] + np.cross(spin, free.qpos[:3])), *(pose[:3, :3].T @ spin)]


def _reset_joint(link: Link, joint: Joint, data: Any) -> None:
    amounts, down = coordinates(joint), _sides(link, joint)[1]
    for index, name in scalar_joints(joint).items():
        data.joint(name).qpos, data.joint(name).qvel = amounts[index], link.rates[index]
    if len(joint.turns) > 1:
        ball, turn = data.joint(joint.path), motion(joint, amounts)[:3, :3]
        first, frame = (link.body.pose[:3, :3].T @ joint.poses[side][:3, :3] for side in (0, down))
        ball.qpos = quaternion(frame @ (turn if down else turn.T) @ frame.T)
        ball.qvel = first @ link.rates[3:] * (1 if down else -1)
