"""Which body a prim belongs to, and where it stands."""

from __future__ import annotations

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.rigid.poses import Array, inverse, split_scale
from lunco.stage import Stage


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


def mount(stage: Stage, prim: Usd.Prim) -> tuple[str | None, Array]:
    """The body that carries a prim, and the prim's transform in that body's frame."""
    body = owner(stage, prim)
    pose_of(stage, prim)  # refuses a flat transform
    frame = inverse(pose_of(stage, stage.usd.GetPrimAtPath(body))[0]) if body else np.eye(4)
    return body, frame @ stage.world(prim)
