"""Reads joints."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.rigid.joints import COORDINATES, DISTANCE, SLACK, TURNS, UNLIMITED, Drive, Freedom, Joint, Kind, misfit
from lunco.rigid.owners import owner, pose_of
from lunco.rigid.poses import AXES, Array, rotation
from lunco.stage import Stage, applied_schemas

_KINDS: dict[str, Kind] = {
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsSphericalJoint": "spherical",
    "PhysicsDistanceJoint": "distance",
    "PhysicsJoint": "D6",
}
_GEAR = "PhysxPhysicsGearJoint"
_DEGREE = math.radians(1)


def read_joints(stage: Stage) -> list[Joint]:
    """Gears come last."""
    joints: dict[str, Joint] = {}
    found = (prim for prim in stage.prims if prim.IsA(UsdPhysics.Joint) or prim.GetTypeName() == _GEAR)
    for prim in sorted(found, key=lambda prim: prim.GetTypeName() == _GEAR):
        with stage.reading(prim):
            if stage.number(prim, "physics:jointEnabled", 1):
                joint = _gear(stage, prim, joints) if prim.GetTypeName() == _GEAR else _joint(stage, prim)
                joints[joint.path] = joint
    return list(joints.values())


def _joint(stage: Stage, prim: Usd.Prim) -> Joint:
    kind = _KINDS.get(prim.GetTypeName())
    if kind is None:
        raise stage.refusal(prim, f"{prim.GetTypeName()} is not supported", f"Use {', '.join(_KINDS)}.")
    first, second = (stage.target(prim, f"physics:body{side}") for side in (0, 1))
    bodies = owner(stage, first), owner(stage, second)
    if bodies[0] == bodies[1]:
        message = f"joins {bodies[0]} to itself" if bodies[0] else "joins no rigid body"
        raise stage.refusal(prim, message, "Name a prim with PhysicsRigidBodyAPI in physics:body0 or body1.")
    has_axis = kind in ("revolute", "prismatic", "spherical")
    along = "XYZ".index(stage.choice(prim, "physics:axis", "X", AXES)) if has_axis else 0
    freedoms, cone = _ball(stage, prim, along) if kind == "spherical" else (_freedoms(stage, prim, kind, along), None)
    if len(turns := [index for index in TURNS if index in freedoms]) == 1:
        along = turns[0] - 3
    force = stage.kilograms * stage.metres
    ratings = (
        stage.number(prim, "physics:breakForce", math.inf, least=0) * force,
        stage.number(prim, "physics:breakTorque", math.inf, least=0) * force * stage.metres,
    )
    linear, angular = (
        _finite(stage, prim, f"lunco:jointDamping:{name}", least=0) if _has(stage, prim, "JointDamping") else 0
        for name in ("linear", "angular")
    )
    excluded = bool(stage.number(prim, "physics:excludeFromArticulation", 0))
    poses = _frame(stage, prim, first, 0), _frame(stage, prim, second, 1)
    path, axis = str(prim.GetPath()), np.eye(3)[along]
    return _right_handed(Joint(path, kind, bodies, poses, axis, freedoms, cone, ratings, (linear, angular), excluded))


def _has(stage: Stage, prim: Usd.Prim, name: str) -> bool:
    """Whether one of lunco's schemas is applied. Its attributes without it get a warning."""
    schema, prefix = f"LunCo{name}API", f"lunco:{name[0].lower()}{name[1:]}:"
    if schema in applied_schemas(prim):
        return True
    if stray := [each for each in prim.GetAuthoredPropertyNames() if each.startswith(prefix)]:
        stage.warn(prim.GetProperty(stray[0]), "has no effect", f"Apply {schema}.")
    return False


def _finite(stage: Stage, prim: Usd.Prim, name: str, default: float = 0, least: float = -math.inf) -> float:
    if math.isinf(found := stage.number(prim, name, default, least=least)):
        raise stage.refusal(prim.GetAttribute(name), "is infinite", "Author a finite value.")
    return found


def _freedoms(stage: Stage, prim: Usd.Prim, kind: Kind, along: int) -> dict[int, Freedom]:
    if kind in ("revolute", "prismatic"):
        turning = kind == "revolute"
        limits = _range(stage, prim, "physics:lowerLimit", "physics:upperLimit", turning)
        if limits[0] > limits[1]:
            raise stage.refusal(prim.GetAttribute("physics:lowerLimit"), "is above the upper limit", "Swap them.")
        drive = _drive(stage, prim, "angular" if turning else "linear", turning)
        if not turning and _has(stage, prim, "PrismaticSuspension"):
            if drive:
                raise stage.refusal(prim, "has both a drive and a suspension", "Remove one of the two schemas.")
            drive = _leg(stage, prim)
        return {along + 3 * turning: Freedom(limits, drive)}
    if kind == "distance":
        low, high = (stage.number(prim, f"physics:{end}Distance", -1) * stage.metres for end in ("min", "max"))
        free = dict.fromkeys(range(6), Freedom())
        return {DISTANCE: _distance(stage, prim, low, high if high >= 0 else math.inf), **free}
    found = {}
    for index, name in enumerate(COORDINATES if kind == "D6" else ()):
        low, high = _limits(stage, prim, index)
        if index == DISTANCE and (low, high) != UNLIMITED:
            found[index] = _distance(stage, prim, low, high)
        elif index != DISTANCE and low <= high:
            found[index] = Freedom((low, high), _drive(stage, prim, name, index in TURNS))
    return found


def _distance(stage: Stage, prim: Usd.Prim, low: float, high: float) -> Freedom:
    if low > high or high <= 0:
        message = f"allows no distance above 0: the least is {max(low, 0):g} m and the most {high:g} m"
        raise stage.refusal(prim, message, "Raise the most, or use a PhysicsSphericalJoint for a distance of 0.")
    return Freedom((low if low > 0 else -math.inf, high), _drive(stage, prim, "distance", False))


def _ball(stage: Stage, prim: Usd.Prim, along: int) -> tuple[dict[int, Freedom], tuple[float, float] | None]:
    """A swing towards the next axis is a turn about the one after. A cone that is flat or open is two plain limits."""
    first, second = (stage.number(prim, f"physics:coneAngle{n}Limit", -1) * _DEGREE for n in (0, 1))
    cone = (first, second) if min(first, second) > 0 else None
    widths = {3 + (along + 2) % 3: first, 3 + (along + 1) % 3: second}
    found = {}
    for index in TURNS:
        low, high = _limits(stage, prim, index)
        if not cone and (width := widths.get(index, -1)) >= 0:
            low, high = max(low, -width), min(high, width)
        if low <= high:
            found[index] = Freedom((low, high), _drive(stage, prim, COORDINATES[index], True))
    if cone and not widths.keys() <= found.keys():
        raise stage.refusal(prim, "has a cone and locks one of its swings", "Remove the cone, and limit the other.")
    return found, cone


def _range(stage: Stage, prim: Usd.Prim, low: str, high: str, turning: bool) -> tuple[float, float]:
    unit = _DEGREE if turning else stage.metres
    return stage.number(prim, low, -math.inf) * unit, stage.number(prim, high, math.inf) * unit


def _limits(stage: Stage, prim: Usd.Prim, index: int) -> tuple[float, float]:
    name = COORDINATES[index]
    if f"PhysicsLimitAPI:{name}" not in applied_schemas(prim):
        return UNLIMITED
    return _range(stage, prim, f"limit:{name}:physics:low", f"limit:{name}:physics:high", index in TURNS)


def _drive(stage: Stage, prim: Usd.Prim, name: str, turning: bool) -> Drive | None:
    if f"PhysicsDriveAPI:{name}" not in applied_schemas(prim):
        return None
    key, unit = f"drive:{name}:physics:", _DEGREE if turning else stage.metres
    effort = stage.kilograms * stage.metres ** (2 if turning else 1)
    per_inertia = stage.choice(prim, key + "type", "force", ("force", "acceleration")) == "acceleration"
    gain = 1.0 if per_inertia else effort / unit  # angular gains are authored per degree
    return Drive(
        _finite(stage, prim, key + "stiffness", least=0) * gain,
        _finite(stage, prim, key + "damping", least=0) * gain,
        _finite(stage, prim, key + "targetPosition") * unit,
        _finite(stage, prim, key + "targetVelocity") * unit,
        stage.number(prim, key + "maxForce", math.inf, least=0) * effort,
        per_inertia,
    )


def _leg(stage: Stage, prim: Usd.Prim) -> Drive:
    key, force = "lunco:prismaticSuspension:", stage.kilograms * stage.metres
    stiffness, damping = (_finite(stage, prim, key + name, least=0) for name in ("stiffness", "damping"))
    most, crush = (stage.number(prim, key + name, 0, least=0) or math.inf for name in ("maxForce", "yieldForce"))
    rest = _finite(stage, prim, key + "restPosition") * stage.metres
    return Drive(stiffness * stage.kilograms, damping * stage.kilograms, rest, 0, most * force, False, crush * force)


def _gear(stage: Stage, prim: Usd.Prim, joints: Mapping[str, Joint]) -> Joint:
    paths = []
    for side in (0, 1):
        stage.targets(prim, f"physics:body{side}")  # the hinges say which bodies turn
        hinge = stage.target(prim, f"physxGearJoint:hinge{side}")
        paths.append(str(hinge.GetPath()) if hinge else "")
        if paths[-1] not in joints or joints[paths[-1]].kind != "revolute" or len(set(paths)) <= side:
            remedy = "Name two enabled PhysicsRevoluteJoints in physxGearJoint:hinge0 and hinge1."
            raise stage.refusal(prim, f"has no revolute joint of its own as hinge{side}", remedy)
    geared = {paths[0]: 1, paths[1]: -_finite(stage, prim, "physxGearJoint:gearRatio", 1)}
    freedoms = {TURNS[0]: Freedom(UNLIMITED, _drive(stage, prim, "angular", True))}
    return Joint(str(prim.GetPath()), "gear", (None, None), (np.eye(4),) * 2, AXES["X"], freedoms, geared=geared)


def _frame(stage: Stage, prim: Usd.Prim, carrier: Usd.Prim | None, side: int) -> Array:
    """Left-handed if its carrier is mirrored."""
    pose, scale = pose_of(stage, carrier) if carrier else (np.eye(4), np.ones(3))
    turn = stage.vector(prim, f"physics:localRot{side}", 4) or (1, 0, 0, 0)
    if not any(turn):
        raise stage.refusal(prim.GetAttribute(f"physics:localRot{side}"), "is zero", "(1, 0, 0, 0) is no turn.")
    local = np.eye(4)
    local[:3, :3] = np.sign(scale)[:, np.newaxis] * rotation(turn)
    local[:3, 3] = scale * (stage.vector(prim, f"physics:localPos{side}", 3) or 0) * stage.metres
    if not np.isfinite(local).all():
        raise stage.refusal(prim, f"has a physics:localPos{side} or localRot{side} that is not finite", "Correct it.")
    return pose @ local


def _right_handed(joint: Joint) -> Joint:
    """Two mirrored frames make the mirror image of the joint. One alone is flipped so as to fit the other best."""
    mirrored = [np.linalg.det(pose) < 0 for pose in joint.poses]
    if not any(mirrored):
        return joint

    def flipped(*signs: int) -> Joint:
        first, second = (pose * (*signs, 1) if on else pose for pose, on in zip(joint.poses, mirrored, strict=True))
        return replace(joint, poses=(first, second))

    if all(mirrored):
        return replace(flipped(-1, -1, -1), hand=-1)
    return min(
        (flipped(-1, 1, 1), flipped(1, -1, 1), flipped(1, 1, -1), flipped(-1, -1, -1)),
        key=lambda each: (misfit(each)[1] > SLACK, -np.sum(each.poses[0][:3, :3] * each.poses[1][:3, :3])),
    )
