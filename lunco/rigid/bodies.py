"""Reads bodies, with UsdPhysics' rules for mass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Usd

from lunco.rigid.animation import read_animation
from lunco.rigid.mass import distribution, offset_inertia, read_distribution
from lunco.rigid.owners import pose_of
from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.stage import Stage

_BARE_RADIUS = 0.1  # m; a body with no shape and no inertia turns like a ball of this size
_LEAST_INERTIA = 1e-15  # kg·m², MuJoCo's
#: A point mass that a body carries besides its own: kg, and where it is in the world.
Load = tuple[float, Array]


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
    #: 1/s, at which its velocity and its spin decay.
    damping: tuple[float, ...] = (0.0, 0.0)


def read_body(stage: Stage, prim: Usd.Prim, colliders: Sequence[Collider], loads: Sequence[Load] = ()) -> Body:
    pose, scale = pose_of(stage, prim)
    kinematic = bool(stage.number(prim, "physics:kinematicEnabled", 0))
    mass = stage.number(prim, "physics:mass", 0, least=0) * stage.kilograms or sum(c.mass for c in colliders)
    if not mass and not kinematic:
        stage.warn(prim, "has no mass and no collider, so it weighs 1 kg", "Author physics:mass.")
    mass = mass or 1.0
    centre, inertia = distribution(colliders, pose) if colliders else (np.zeros(3), 0.4 * _BARE_RADIUS**2 * np.eye(3))
    own_centre, own_inertia = read_distribution(stage, prim)
    if own_centre is not None:
        centre, inertia = own_centre, inertia + offset_inertia(own_centre - centre) * bool(colliders)
    inertia = inertia * mass if own_inertia is None else own_inertia
    for load, point in loads:
        arm, total = pose[:3, :3].T @ (point - pose[:3, 3]) - centre, mass + load
        mass, centre, inertia = total, centre + arm * load / total, inertia + offset_inertia(arm) * mass * load / total
    if not math.isfinite(mass * inertia.sum()):
        raise stage.refusal(prim, "has an infinite mass or inertia", "Author physics:kinematicEnabled instead.")
    if (least := min(mass, np.linalg.eigvalsh(inertia)[0])) <= _LEAST_INERTIA:
        message = f"is too small for the solver: a mass or inertia of {least:.3g} in SI is not above {_LEAST_INERTIA:g}"
        raise stage.refusal(prim, message, "Make it larger or heavier, or author physics:diagonalInertia.")

    def world_vector(name: str, unit: float) -> Array | None:
        local = stage.vector(prim, name, 3)
        return pose[:3, :3] @ (np.sign(scale) * local) * unit if local else None

    velocity = world_vector("physics:velocity", stage.metres)
    spin = world_vector("physics:angularVelocity", math.radians(1) * float(np.sign(scale[0])))
    animation = read_animation(stage, prim) if kinematic else np.zeros((0, 7))
    rates = (stage.number(prim, f"physxRigidBody:{kind}Damping", 0, least=0) for kind in ("linear", "angular"))
    damping = (0.0, 0.0) if kinematic else tuple(rates)  # unread, it is reported
    return Body(str(prim.GetPath()), pose, kinematic, mass, centre, inertia, velocity, spin, animation, damping)
