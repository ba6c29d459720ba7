"""Reads joints, and arranges the bodies that they join into trees."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pxr import Usd

from lunco.rigid.bodies import owner, pose_of
from lunco.rigid.scene import AXES, Array, Body, Drive, Joint, Link, inverse, rotation
from lunco.stage import Stage, applied_schemas

_KINDS: dict[str, Literal["fixed", "revolute", "prismatic"]] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
}
_SLACK = 1e-3  # m or rad by which a joint's two frames may disagree without a warning


def drive_name(prim: Usd.Prim) -> str | None:
    """The instance of `PhysicsDriveAPI` that acts on this prim, if it is a joint that has it."""
    name = {"PhysicsRevoluteJoint": "angular", "PhysicsPrismaticJoint": "linear"}.get(prim.GetTypeName())
    return name if f"PhysicsDriveAPI:{name}" in applied_schemas(prim) else None


def read_joint(stage: Stage, prim: Usd.Prim) -> Joint:
    kind = _KINDS.get(prim.GetTypeName())
    if kind is None:
        raise stage.refusal(prim, f"{prim.GetTypeName()} is not supported", f"Use {', '.join(_KINDS)}.")
    first, second = (stage.target(prim, f"physics:body{side}") for side in (0, 1))
    bodies = owner(stage, first), owner(stage, second)
    if bodies[0] == bodies[1]:
        message = f"joins {bodies[0]} to itself" if bodies[0] else "joins no rigid body"
        raise stage.refusal(prim, message, "Name a prim with PhysicsRigidBodyAPI in physics:body0 or body1.")
    unit = math.radians(1) if kind == "revolute" else stage.metres
    limits = (
        stage.number(prim, "physics:lowerLimit", -math.inf) * unit,
        stage.number(prim, "physics:upperLimit", math.inf) * unit,
    )
    if limits[0] > limits[1]:
        raise stage.refusal(prim.GetAttribute("physics:lowerLimit"), "is above the upper limit", "Swap them.")
    axis = AXES[stage.choice(prim, "physics:axis", "X", AXES)]
    poses = _frame(stage, prim, first, 0), _frame(stage, prim, second, 1)
    joint = Joint(str(prim.GetPath()), kind, bodies, poses, axis, limits, _drive(stage, prim, unit))
    apart = inverse(poses[0] @ motion(joint, coordinate(joint))) @ poses[1]
    gap, twist = math.hypot(*apart[:3, 3]), math.acos(min(1, max(-1, (np.trace(apart) - 2) / 2)))
    if max(gap, twist) > _SLACK:
        stage.warn(
            prim,
            f"its two frames are {gap:.3g} m and {math.degrees(twist):.3g}° apart, so its bodies are snapped together",
            "Author physics:localPos0, localRot0, localPos1 and localRot1 so that they meet.",
        )
    return joint


def _frame(stage: Stage, prim: Usd.Prim, carrier: Usd.Prim | None, side: int) -> Array:
    pose, scale = pose_of(stage, carrier) if carrier else (np.eye(4), np.ones(3))
    if scale[0] < 0:
        raise stage.refusal(prim, "joins a mirrored prim", "Mirror the geometry below the body instead.")
    turn = stage.vector(prim, f"physics:localRot{side}", 4) or (1, 0, 0, 0)
    if not any(turn):
        raise stage.refusal(prim.GetAttribute(f"physics:localRot{side}"), "is zero", "(1, 0, 0, 0) is no turn.")
    local = np.eye(4)
    local[:3, :3] = rotation(turn)
    local[:3, 3] = scale * (stage.vector(prim, f"physics:localPos{side}", 3) or 0) * stage.metres
    return pose @ local


def _drive(stage: Stage, prim: Usd.Prim, unit: float) -> Drive | None:
    name = drive_name(prim)
    if name is None:
        return None
    key = f"drive:{name}:physics:"
    effort = stage.kilograms * stage.metres ** (2 if name == "angular" else 1)
    per_inertia = stage.choice(prim, key + "type", "force", ("force", "acceleration")) == "acceleration"
    gain = 1.0 if per_inertia else effort / unit  # angular gains are authored per degree
    return Drive(
        stage.number(prim, key + "stiffness", 0, least=0) * gain,
        stage.number(prim, key + "damping", 0, least=0) * gain,
        stage.number(prim, key + "targetPosition", 0) * unit,
        stage.number(prim, key + "targetVelocity", 0) * unit,
        stage.number(prim, key + "maxForce", math.inf, least=0) * effort,
        per_inertia,
    )


def coordinate(joint: Joint) -> float:
    """How far body1 stands from body0 along or about the axis, in the authored pose."""
    relative = inverse(joint.poses[0]) @ joint.poses[1]
    if joint.kind != "revolute":
        return float(joint.axis @ relative[:3, 3]) if joint.kind == "prismatic" else 0.0
    across = np.roll(joint.axis, 1)
    turned = relative[:3, :3] @ across
    angle = math.atan2(np.cross(across, turned) @ joint.axis, across @ turned)
    low, high = joint.limits
    turns = (angle, angle + math.tau, angle - math.tau)
    return next((turn for turn in turns if low - _SLACK <= turn <= high + _SLACK), angle)


def motion(joint: Joint, amount: float) -> Array:
    """The pose of the joint's second frame in its first."""
    result = np.eye(4)
    if joint.kind == "revolute":
        result[:3, :3] = rotation((math.cos(amount / 2), *(math.sin(amount / 2) * joint.axis)))
    else:
        result[:3, 3] = amount * joint.axis
    return result


def _link(stage: Stage, body: Body, joint: Joint | None, parent: Link | None) -> Link:
    """A jointed body with no velocity of its own moves with its parent."""
    centre = (body.pose @ [*body.centre, 1])[:3]
    spin, velocity = (np.zeros(3) if given is None else given for given in (body.spin, body.velocity))
    if not joint:
        return Link(body, None, 0.0, np.concatenate([spin, velocity - np.cross(spin, centre)]))

    def at_centre(twist: Array) -> Array:
        return np.asarray(twist[3:] + np.cross(twist[:3], centre))

    twist, rate = parent.twist if parent else np.zeros(6), 0.0
    if joint.kind != "fixed":
        up = int(joint.bodies[0] == body.path)
        axis = joint.poses[up][:3, :3] @ joint.axis * (-1 if up else 1)
        turning = joint.kind == "revolute"
        unit = np.concatenate([axis, np.cross(joint.poses[up][:3, 3], axis)] if turning else [0 * axis, axis])
        if turning and body.spin is not None:
            rate = float(axis @ (spin - twist[:3]))
        elif body.velocity is not None and (swing := at_centre(unit)) @ swing > 1e-12:
            rate = float(swing @ (velocity - at_centre(twist)) / (swing @ swing))
        twist = twist + rate * unit
    for name, given, found in (
        ("velocity", body.velocity, at_centre(twist)),
        ("angularVelocity", body.spin, twist[:3]),
    ):
        if given is not None and not np.allclose(given, found, _SLACK, _SLACK):
            message = f"is not what {joint.path} allows, so the body starts with the nearest motion that it does"
            stage.diagnostics.warning(stage.place(f"{body.path}.physics:{name}"), message, "Make the two agree.")
    return Link(body, joint, rate, twist)


def arrange(stage: Stage, bodies: Sequence[Body], joints: Sequence[Joint]) -> list[Link]:
    """Trees from the world, then from kinematic bodies, then from a body with a velocity or that is no body1."""
    by_path = {body.path: body for body in bodies}
    touching: dict[str | None, list[Joint]] = defaultdict(list)
    for joint in joints:
        if all(path is None or path in by_path for path in joint.bodies):
            for path in joint.bodies:
                touching[path].append(joint)
    children = {joint.bodies[1] for joint in joints}
    links = {body.path: _link(stage, body, None, None) for body in bodies if body.kinematic}
    used: set[str] = set()

    def grow(root: str | None) -> None:
        queue = [root]
        for parent in queue:
            for joint in touching[parent]:
                child = joint.bodies[joint.bodies[0] == parent]
                if joint.path in used:
                    continue
                used.add(joint.path)
                if child is None or child in links:
                    remedy = "Closed loops are not supported. Remove one joint of the loop."
                    stage.diagnostics.error(stage.place(joint.path), "closes a loop of joints", remedy)
                else:
                    links[child] = _link(stage, by_path[child], joint, links.get(parent or ""))
                    queue.append(child)

    for root in (None, *links):
        grow(root)
    for body in sorted(bodies, key=lambda b: (b.velocity is None and b.spin is None, b.path in children, -b.mass)):
        if body.path not in links:
            links[body.path] = _link(stage, body, None, None)
            grow(body.path)
    return list(links.values())
