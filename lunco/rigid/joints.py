"""Reads joints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.rigid.owners import owner, pose_of
from lunco.rigid.poses import AXES, Array, inverse, rotation
from lunco.stage import Stage, applied_schemas

_KINDS: dict[str, Literal["fixed", "revolute", "prismatic"]] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
}
SLACK = 1e-3  # m or rad by which a joint's two frames may disagree without a warning


@dataclass(frozen=True)
class Drive:
    """Exerts `stiffness × (target − x) + damping × (velocity − v)`, up to `limit`, in m and N or rad and N·m."""

    stiffness: float
    damping: float
    target: float
    velocity: float
    limit: float
    #: Whether the gains are per unit of the inertia that the joint moves.
    per_inertia: bool


@dataclass(frozen=True)
class Joint:
    path: str
    kind: Literal["fixed", "revolute", "prismatic"]
    #: None stands for the world.
    bodies: tuple[str | None, str | None]
    #: The joint's frame as each body carries it, in the authored pose.
    poses: tuple[Array, Array]
    axis: Array
    limits: tuple[float, float]
    drive: Drive | None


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
    stage.value(prim, "physics:excludeFromArticulation")  # every joint is exact, so it changes nothing
    axis = AXES[stage.choice(prim, "physics:axis", "X", AXES)]
    poses = _frame(stage, prim, first, 0), _frame(stage, prim, second, 1)
    joint = Joint(str(prim.GetPath()), kind, bodies, poses, axis, limits, _drive(stage, prim, unit))
    apart = inverse(poses[0] @ motion(joint, coordinate(joint))) @ poses[1]
    gap, twist = math.hypot(*apart[:3, 3]), math.acos(min(1, max(-1, (np.trace(apart) - 2) / 2)))
    if max(gap, twist) > SLACK:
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
    return next((turn for turn in turns if low - SLACK <= turn <= high + SLACK), angle)


def motion(joint: Joint, amount: float) -> Array:
    """The pose of the joint's second frame in its first."""
    result = np.eye(4)
    if joint.kind == "revolute":
        result[:3, :3] = rotation((math.cos(amount / 2), *(math.sin(amount / 2) * joint.axis)))
    else:
        result[:3, 3] = amount * joint.axis
    return result


def read_joints(stage: Stage) -> list[Joint]:
    joints = []
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.IsA(UsdPhysics.Joint) and stage.number(prim, "physics:jointEnabled", 1):
                joints.append(read_joint(stage, prim))
    return joints
