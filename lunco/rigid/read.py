"""Reads a stage's physics, and reports what is authored but has no effect."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from lunco.errors import Place
from lunco.rigid.bodies import is_body, owner, pose_of, read_body, read_collider
from lunco.rigid.joints import arrange, drive_name, read_joint
from lunco.rigid.scene import AXES, Actuator, Array, Collider, Ray, Scene, inverse
from lunco.stage import Stage, applied_schemas

LUNAR_GRAVITY = 1.62  # m/s²
_EARTH_GRAVITY = 9.81  # what UsdPhysics gives a scene with no magnitude
_LONGEST_SUBSTEP = 1 / 480  # s
_RAY_REACH = 100.0  # m

_DIRECTIONS = AXES | {f"+{name}": axis for name, axis in AXES.items()} | {f"-{n}": -a for n, a in AXES.items()}
_MASS = ("mass", "density")
#: The `physics:` attributes that are read, by the schema or type that makes them count.
_READ = {
    "PhysicsScene": ("gravityDirection", "gravityMagnitude"),
    "PhysicsRigidBodyAPI": (
        *("rigidBodyEnabled", "kinematicEnabled", "velocity", "angularVelocity"),
        *(*_MASS, "centerOfMass", "diagonalInertia", "principalAxes"),
    ),
    "PhysicsCollisionAPI": ("collisionEnabled", *_MASS),
    "PhysicsMaterialAPI": ("staticFriction", "dynamicFriction", "density"),
    "PhysicsFilteredPairsAPI": ("filteredPairs",),
    "PhysicsRevoluteJoint": ("axis", "lowerLimit", "upperLimit"),
    "PhysicsPrismaticJoint": ("axis", "lowerLimit", "upperLimit"),
    "PhysicsJoint": (
        *("body0", "body1", "localPos0", "localPos1", "localRot0", "localRot1"),
        *("jointEnabled", "collisionEnabled", "excludeFromArticulation"),
    ),
}


def read_scene(stage: Stage) -> Scene | None:
    """None if the stage has no physics."""
    colliders: dict[str | None, list[Collider]] = defaultdict(list)
    joints, rays, actuators = [], [], []
    filtered: set[tuple[str, ...]] = set()
    for prim in stage.prims:
        schemas = applied_schemas(prim)
        _report_unread(stage, prim, schemas)
        with stage.reading(prim):
            if "PhysicsCollisionAPI" in schemas:
                collider = read_collider(stage, prim)
                colliders[collider.body].append(collider)
            if prim.IsA(UsdPhysics.Joint) and stage.number(prim, "physics:jointEnabled", 1):
                joints.append(read_joint(stage, prim))
                if not stage.number(prim, "physics:collisionEnabled", 0):
                    ends = (stage.target(prim, f"physics:body{side}") for side in (0, 1))
                    filtered.add(tuple(sorted(owner(stage, end) or str(end and end.GetPath()) for end in ends)))
            if "PhysicsFilteredPairsAPI" in schemas:
                for target in prim.GetRelationship("physics:filteredPairs").GetTargets():
                    filtered |= _pairs(stage, prim, stage.usd.GetPrimAtPath(target))
            if "LunCoRaycastAPI" in schemas:
                rays.append(_ray(stage, prim))
            for turns, schema in enumerate(("LunCoForceActuatorAPI", "LunCoTorqueActuatorAPI")):
                if schema in schemas:
                    actuators.append(_actuator(stage, prim, bool(turns)))
    bodies = []
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI) and not is_body(stage, prim) and owner(stage, prim.GetParent()):
                remedy = "Move it out of that body, or remove its PhysicsRigidBodyAPI so that it rides along."
                raise stage.refusal(prim, "is static, but lies below a body that moves", remedy)
            if is_body(stage, prim):
                bodies.append(read_body(stage, prim, colliders[str(prim.GetPath())]))
    shapes = [collider for group in colliders.values() for collider in group]
    if not (bodies or shapes or rays):
        return None
    gravity, substeps = _settings(stage, falling=any(not body.kinematic for body in bodies))
    links = arrange(stage, bodies, joints)
    known = {None, *(body.path for body in bodies)}  # a body that was refused takes its parts with it
    return Scene(
        gravity,
        stage.z_up,
        substeps,
        tuple(links),
        tuple(sorted((shape for shape in shapes if shape.body in known), key=lambda shape: shape.path)),
        tuple(ray for ray in rays if ray.body in known),
        tuple(actuator for actuator in actuators if actuator.body in known),
        frozenset(filtered),
    )


def _settings(stage: Stage, *, falling: bool) -> tuple[Array, int]:
    """Gravity in m/s², and the solver's steps in a tick."""
    scenes = [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)]
    gravity, substeps = -LUNAR_GRAVITY * stage.up, math.ceil(stage.dt / _LONGEST_SUBSTEP - 1e-9)
    if falling and not UsdGeom.StageHasAuthoredMetersPerUnit(stage.usd):
        message = "has no metersPerUnit, so USD takes its lengths as centimetres"
        stage.diagnostics.warning(Place(stage.file), message, "Author `metersPerUnit = 1` for metres.")
    if falling and not scenes:
        message = f"has no PhysicsScene, so gravity is lunar: {LUNAR_GRAVITY} m/s²"
        stage.diagnostics.warning(Place(stage.file), message, "Add a PhysicsScene to choose it.")
    for other in scenes[1:]:
        stage.warn(other, f"has no effect: {scenes[0].GetPath()} is the PhysicsScene", "Keep only one.")
    for scene in scenes[:1]:
        with stage.reading(scene):
            direction = np.array(stage.vector(scene, "physics:gravityDirection", 3) or (0, 0, 0))
            direction = direction / np.linalg.norm(direction) if direction.any() else -stage.up
            magnitude = stage.number(scene, "physics:gravityMagnitude", -math.inf) * stage.metres
            if -math.inf < magnitude < 0:
                message = f"is negative, which UsdPhysics takes as Earth's {_EARTH_GRAVITY} m/s²"
                stage.warn(scene.GetAttribute("physics:gravityMagnitude"), message, "Author a positive number.")
            gravity = direction * (magnitude if magnitude >= 0 else _EARTH_GRAVITY)
            substeps = round(min(stage.number(scene, "lunco:substeps", substeps, least=1), 1e6))
    return gravity, max(1, substeps)


def _pairs(stage: Stage, first: Usd.Prim, second: Usd.Prim) -> set[tuple[str, ...]]:
    """The pairs of bodies, or of static colliders, that two prims stand for."""

    def parts(prim: Usd.Prim) -> set[str]:
        if body := owner(stage, prim):
            return {body}
        below = Usd.PrimRange(prim, Usd.TraverseInstanceProxies()) if prim else ()
        return {str(p.GetPath()) for p in below if p.HasAPI(UsdPhysics.CollisionAPI) and not owner(stage, p)}

    return {(min(a, b), max(a, b)) for a in parts(first) for b in parts(second) if a != b}


def _mount(stage: Stage, prim: Usd.Prim) -> tuple[str | None, Array]:
    """The body that carries a prim, and the prim's transform in that body's frame."""
    body = owner(stage, prim)
    pose_of(stage, prim)  # refuses a flat transform
    frame = inverse(pose_of(stage, stage.usd.GetPrimAtPath(body))[0]) if body else np.eye(4)
    return body, frame @ stage.world(prim)


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _ray(stage: Stage, prim: Usd.Prim) -> Ray:
    body, local = _mount(stage, prim)
    offset = np.array(stage.vector(prim, "lunco:raycast:offset", 3) or (0, 0, 0)) * stage.metres
    axis = _DIRECTIONS[stage.choice(prim, "lunco:raycast:axis", "-Y", _DIRECTIONS)]
    reach = stage.number(prim, "lunco:raycast:maxDistance", _RAY_REACH / stage.metres, least=0) * stage.metres
    return Ray(str(prim.GetPath()), body, (local @ [*offset, 1])[:3], _unit(local[:3, :3] @ axis), reach)


def _actuator(stage: Stage, prim: Usd.Prim, turns: bool) -> Actuator:
    body, local = _mount(stage, prim)
    if body is None:
        raise stage.refusal(prim, "is an actuator with no body to act on", "Put it below a rigid body.")
    way, most = (
        ("lunco:torqueActuator:axis", "lunco:torqueActuator:maxTorque")
        if turns
        else ("lunco:forceActuator:direction", "lunco:forceActuator:maxForce")
    )
    direction = np.array(stage.vector(prim, way, 3) or (0, 0, 0))
    if not direction.any():
        raise stage.refusal(prim, "is an actuator with no direction", f"Author `vector3d {way}`.")
    direction = _unit(direction if turns else local[:3, :3] @ direction)
    limit = stage.number(prim, most, math.inf, least=0)
    return Actuator(str(prim.GetPath()), body, turns, local[:3, 3], direction, limit)


def _report_unread(stage: Stage, prim: Usd.Prim, schemas: list[str]) -> None:
    names = [n for n in prim.GetAuthoredPropertyNames() if n.startswith(("physics:", "physx", "drive:", "limit:"))]
    if not names and not prim.IsA(UsdPhysics.CollisionGroup):
        return
    kinds = [prim.GetTypeName(), *schemas, *(["PhysicsJoint"] if prim.IsA(UsdPhysics.Joint) else [])]
    read = {f"physics:{name}" for kind in kinds for name in _READ.get(kind, ())}
    unread = [
        name
        for name in names
        if name not in read
        and not name.startswith(f"drive:{drive_name(prim)}:physics:")
        and not _is_fallback(stage, prim, name)
    ]
    if unread or prim.IsA(UsdPhysics.CollisionGroup):
        stage.warn(
            prim.GetProperty(unread[0]) if unread else prim,
            f"the solver does not use {', '.join(unread) or 'collision groups'}",
            "It is not supported, or the prim lacks the API schema that it belongs to.",
        )


def _is_fallback(stage: Stage, prim: Usd.Prim, name: str) -> bool:
    value = stage.value(prim, name)
    return value is not None and bool(value == prim.GetPrimDefinition().GetAttributeFallbackValue(name))
