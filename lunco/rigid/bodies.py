"""Reads bodies, with UsdPhysics' rules for mass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Usd

from lunco.rigid.animation import read_animation
from lunco.rigid.mass import distribution
from lunco.rigid.owners import pose_of
from lunco.rigid.poses import Array, rotation
from lunco.rigid.shapes import Collider
from lunco.stage import Stage

_BARE_RADIUS = 0.1  # m; a body with no shape and no inertia turns like a ball of this size


@dataclass(frozen=True)
class Body:
    path: str
    pose: Array
    kinematic: bool
    mass: float
    #: In the body's frame: m, and kg·m² about the centre of mass.
    centre: Array
    inertia: Array
    #: Of the centre of mass, in the world: m/s and rad/s. None if not authored.
    velocity: Array | None
    spin: Array | None
    #: A kinematic body's position and quaternion at each tick, if it is animated.
    animation: Array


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
        return pose[:3, :3] @ (np.sign(scale) * local) * unit if local else None

    velocity = world_vector("physics:velocity", stage.metres)
    spin = world_vector("physics:angularVelocity", math.radians(1) * float(np.sign(scale[0])))
    animation = read_animation(stage, prim) if kinematic else np.zeros((0, 7))
    return Body(str(prim.GetPath()), pose, kinematic, mass, centre, inertia, velocity, spin, animation)
