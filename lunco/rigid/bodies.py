"""Reads bodies and colliders, with UsdPhysics' rules for mass."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from pxr import Usd, UsdPhysics, UsdShade

from lunco.rigid.mass import distribution, volume
from lunco.rigid.scene import AXES, Array, Body, Collider, Shape, rotation, split_scale
from lunco.stage import Stage

_SHAPES: dict[str, Shape] = {
    "Cube": "box",
    "Sphere": "ellipsoid",
    "Capsule": "capsule",
    "Cylinder": "cylinder",
    "Cone": "cone",
    "Plane": "plane",
}
_DENSITY = 1000.0  # kg/m³, as UsdPhysics says
_FRICTION = 0.5
_BARE_RADIUS = 0.1  # m; a body with no shape and no inertia turns like a ball of this size


def is_body(stage: Stage, prim: Usd.Prim) -> bool:
    return bool(prim.HasAPI(UsdPhysics.RigidBodyAPI) and stage.number(prim, "physics:rigidBodyEnabled", 1))


def owner(stage: Stage, prim: Usd.Prim | None) -> str | None:
    """The nearest body at or above a prim. A body that is switched off makes what is below it static."""
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return str(prim.GetPath()) if prim and is_body(stage, prim) else None


def pose_of(stage: Stage, prim: Usd.Prim) -> tuple[Array, Array]:
    """A prim's pose in the world and its scale."""
    world = stage.world(prim)
    if not np.isfinite(world).all() or np.linalg.det(world) == 0:
        raise stage.refusal(prim, "has a transform that is flat or not finite", "Give it a scale other than 0.")
    return split_scale(world)


def read_collider(stage: Stage, prim: Usd.Prim) -> Collider:
    shape = _SHAPES.get(prim.GetTypeName())
    if shape is None:
        what = prim.GetTypeName() or "untyped"
        raise stage.refusal(prim, f"{what} colliders are not supported", f"Use {', '.join(_SHAPES)}.")
    pose, scale = pose_of(stage, prim)
    if not np.allclose(pose[:3, :3] * scale, stage.world(prim)[:3, :3], atol=1e-4 * max(abs(scale))):
        raise stage.refusal(prim, "is sheared by a scale above it", "Scale the collider itself, not its parent.")
    if shape in ("box", "ellipsoid"):
        size = np.abs(scale) * (stage.value(prim, "size") / 2 if shape == "box" else stage.value(prim, "radius"))
    else:
        order = np.roll([0, 1, 2], 2 - list(AXES).index(stage.choice(prim, "axis", "Z", AXES)))
        pose[:3, :3], size = pose[:3, order], np.abs(scale[order])
        if scale[order[2]] < 0:  # mirrored along its own axis
            pose[:3, 1:3] *= -1
        if shape != "plane":
            if np.ptp(size if shape == "capsule" else size[:2]) > 1e-4 * size[0]:
                raise stage.refusal(prim, "is scaled out of round", "Set its radius and height instead.")
            size = size * [stage.value(prim, "radius"), stage.value(prim, "radius"), stage.value(prim, "height") / 2]
    size = size * stage.metres
    if not (np.isfinite(size).all() and size.min() > 0):
        raise stage.refusal(prim, "is a collider with no size", "Give it a positive size.")

    body = owner(stage, prim)
    if shape == "plane" and body:
        raise stage.refusal(prim, "is an infinite plane on a body", "Make it static, or use a thin Cube.")
    material = _material(prim)
    sources = filter(None, (prim, body and stage.usd.GetPrimAtPath(body), material))
    density = next(filter(None, (stage.number(source, "physics:density", 0, least=0) for source in sources)), 0)
    density = density * stage.kilograms / stage.metres**3 or _DENSITY
    mass = stage.number(prim, "physics:mass", 0, least=0) * stage.kilograms or density * volume(shape, size)
    friction = _friction(stage, material) if material else _FRICTION
    enabled = bool(stage.number(prim, "physics:collisionEnabled", 1))
    return Collider(str(prim.GetPath()), body, shape, size, pose, mass, friction, enabled)


def _material(prim: Usd.Prim) -> Usd.Prim | None:
    bound = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
    return bound if bound and bound.HasAPI(UsdPhysics.MaterialAPI) else None


def _friction(stage: Stage, material: Usd.Prim) -> float:
    static = stage.number(material, "physics:staticFriction", 0, least=0)
    friction = stage.number(material, "physics:dynamicFriction", static, least=0)
    if static not in (0, friction):
        stage.warn(
            material.GetAttribute("physics:staticFriction"),
            f"has no effect: dynamicFriction, {friction:g}, serves for both",
            "Author one value for both.",
        )
    return friction


def read_body(stage: Stage, prim: Usd.Prim, colliders: Sequence[Collider]) -> Body:
    pose, scale = pose_of(stage, prim)
    kinematic = bool(stage.number(prim, "physics:kinematicEnabled", 0))
    mass = stage.number(prim, "physics:mass", 0, least=0) * stage.kilograms or sum(c.mass for c in colliders)
    if not mass and not kinematic:
        stage.warn(prim, "has no mass and no collider, so it weighs 1 kg", "Author physics:mass.")
    mass = mass or 1.0
    centre, inertia = distribution(colliders, pose) if colliders else (np.zeros(3), 0.4 * _BARE_RADIUS**2 * np.eye(3))
    inertia = inertia * mass
    authored = stage.vector(prim, "physics:centerOfMass", 3)
    if authored and all(map(math.isfinite, authored)):
        centre = scale * authored * stage.metres
    if any(moments := stage.vector(prim, "physics:diagonalInertia", 3) or ()):
        if min(moments) <= 0 or 2 * max(moments) > sum(moments) * (1 + 1e-6):
            raise stage.refusal(
                prim.GetAttribute("physics:diagonalInertia"),
                f"{moments} is not the inertia of any solid",
                "Each moment must be positive, and no larger than the sum of the other two.",
            )
        axes = stage.vector(prim, "physics:principalAxes", 4) or ()
        turn = np.sign(scale)[:, np.newaxis] * (rotation(axes) if any(axes) else np.eye(3))
        inertia = turn @ np.diag(moments) @ turn.T * stage.kilograms * stage.metres**2
    if not math.isfinite(mass * inertia.sum()):
        raise stage.refusal(prim, "has an infinite mass or inertia", "Author physics:kinematicEnabled instead.")

    def world_vector(name: str, unit: float) -> Array | None:
        local = stage.vector(prim, name, 3)
        if local and kinematic and any(local):
            stage.warn(prim.GetAttribute(name), "has no effect on a kinematic body", "Drive inputs:position.")
        return pose[:3, :3] @ (np.sign(scale) * local) * unit if local and not kinematic else None

    velocity = world_vector("physics:velocity", stage.metres)
    spin = world_vector("physics:angularVelocity", math.radians(1) * float(np.sign(scale[0])))
    return Body(str(prim.GetPath()), pose, kinematic, mass, centre, inertia, velocity, spin)
