"""Puts colliders into the MuJoCo model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from lunco.rigid.part import Draft
from lunco.rigid.polyhedra import normals, ring, skin
from lunco.rigid.poses import Array, inverse, quaternion
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.rigid.stiffness import SOLIMP, solref

#: Bits of a geom's `contype`. Static and kinematic colliders are unyielding, and pass through each other.
MOVING, UNYIELDING = 1, 2
_GEOM = mujoco.mjtGeom
_OVERLAP = 2e-6  # of a triangle's size, so that rounding leaves no crack for a ray
_BEDROCK = 1.0  # m of ground below a heightfield's lowest point


def add_colliders(draft: Draft, scene: Scene) -> None:
    """A geom's name is its prim's path, and then perhaps a space and more. A static collider is a body of its own.

    Every geom but a heightfield is convex: a mesh is a thin prism for each triangle, and an outline a capsule for each
    segment. Those are named by their numbers.
    """
    spec, made = draft.spec, draft.bodies
    moving = {body.path for body in scene.bodies if not body.kinematic}
    for collider in scene.colliders:
        body, pose = made[collider.body]
        if collider.body is None:
            made[collider.path] = (body := body.add_body(name=collider.path)), pose
        for settings in _geoms(spec, collider, inverse(pose) @ collider.pose) if collider.enabled else ():
            body.add_geom(**settings, solref=solref(spec), solimp=SOLIMP)
    for path, (body, _) in made.items():
        for geom in body.geoms:
            geom.contype, geom.conaffinity = (MOVING, MOVING | UNYIELDING) if path in moving else (UNYIELDING, MOVING)
    for first, second in sorted(scene.filtered):
        if first in made and second in made:
            spec.add_exclude(bodyname1=first, bodyname2=second)


def _geoms(spec: Any, collider: Collider, pose: Array) -> Iterator[dict[str, Any]]:
    path, shape, points, (x, y, z) = collider.path, collider.shape, collider.points, collider.size
    placed = {"name": path, "pos": pose[:3, 3], "quat": quaternion(pose)}

    def convex(name: str, corners: Array) -> dict[str, Any]:
        middle = corners.mean(axis=0)  # MuJoCo keeps the corners in single precision
        spec.add_mesh(name=name, uservert=(corners - middle).ravel())
        return placed | {"name": name, "pos": (pose @ [*middle, 1])[:3], "type": _GEOM.mjGEOM_MESH, "meshname": name}

    if shape == "mesh":
        backs = -skin(points) * normals(points, collider.faces)
        for number, (front, back) in enumerate(zip(points[collider.faces], backs, strict=True)):
            wider = front + _OVERLAP * (front - front.mean(axis=0))
            yield convex(f"{path} {number}", np.vstack([wider, front + back]))
    elif shape == "outline":
        for number, ends in enumerate(points[collider.faces] @ pose[:3, :3].T + pose[:3, 3]):
            size = (collider.radius, 0, 0)
            yield {"name": f"{path} {number}", "type": _GEOM.mjGEOM_CAPSULE, "fromto": ends.ravel(), "size": size}
    elif shape == "heightfield":
        columns, heights = int(collider.faces[0, 2] - 1), points[:, 2] - points[:, 2].min()
        reach = (x, y, heights.max() or 1, _BEDROCK)
        spec.add_hfield(name=path, size=reach, nrow=len(points) // columns, ncol=columns, userdata=heights)
        yield placed | {
            "pos": (pose @ [0, 0, points[:, 2].min(), 1])[:3],
            "type": _GEOM.mjGEOM_HFIELD,
            "hfieldname": path,
        }
    elif shape in ("hull", "cone"):
        yield convex(path, points if shape == "hull" else np.vstack([(0, 0, z), ring(x, -z)]))
    else:
        name = "sphere" if shape == "ellipsoid" and np.allclose(collider.size, x, rtol=1e-9) else shape
        size = {"capsule": (x, z, 0), "cylinder": (x, z, 0), "plane": (0, 0, 1)}.get(name, (x, y, z))
        yield placed | {"type": getattr(_GEOM, f"mjGEOM_{name.upper()}"), "size": size}
