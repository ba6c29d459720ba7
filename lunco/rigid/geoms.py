"""Puts colliders into the MuJoCo model."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.part import Draft
from lunco.rigid.poses import Array, inverse, quaternion
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.rigid.stiffness import SOLIMP, solref

_CONE_SIDES = 64
#: Bits of a geom's `contype`. Static and kinematic colliders are unyielding, and pass through each other.
MOVING, UNYIELDING = 1, 2


def add_colliders(draft: Draft, scene: Scene) -> None:
    """A geom's name is its prim's path, and then perhaps a space and more. A static collider is a body of its own."""
    spec, made = draft.spec, draft.bodies
    moving = {body.path for body in scene.bodies if not body.kinematic}
    for collider in scene.colliders:
        body, pose = made[collider.body]
        if collider.body is None:
            made[collider.path] = (body := body.add_body(name=collider.path)), pose
        if collider.enabled:
            _add_geom(spec, body, collider, inverse(pose) @ collider.pose)
    for path, (body, _) in made.items():
        for geom in body.geoms:
            geom.contype, geom.conaffinity = (MOVING, MOVING | UNYIELDING) if path in moving else (UNYIELDING, MOVING)
    for first, second in sorted(scene.filtered):
        if first in made and second in made:
            spec.add_exclude(bodyname1=first, bodyname2=second)


def _add_geom(spec: Any, body: Any, collider: Collider, pose: Array) -> None:
    x, y, z = collider.size
    geom = body.add_geom(name=collider.path, pos=pose[:3, 3], quat=quaternion(pose), solref=solref(spec), solimp=SOLIMP)
    name = "sphere" if collider.shape == "ellipsoid" and np.allclose(collider.size, x, rtol=1e-9) else collider.shape
    if name == "cone":
        turns = np.linspace(0, math.tau, _CONE_SIDES, endpoint=False)
        points = [(0, 0, z), *((x * math.cos(turn), y * math.sin(turn), -z) for turn in turns)]
        spec.add_mesh(name=collider.path, uservert=np.ravel(points))
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, collider.path
    else:
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}")
        geom.size = {"capsule": (x, z, 0), "cylinder": (x, z, 0), "plane": (0, 0, 1)}.get(name, (x, y, z))
