"""Reads colliders."""

from __future__ import annotations

import numpy as np
from pxr import Usd

from lunco.rigid.mass import volume
from lunco.rigid.materials import bound_material
from lunco.rigid.owners import owner, pose_of
from lunco.rigid.poses import AXES
from lunco.rigid.shapes import Collider, Shape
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
    material = bound_material(stage, prim)
    sources = filter(None, (prim, body and stage.usd.GetPrimAtPath(body)))
    density = next(filter(None, (stage.number(source, "physics:density", 0, least=0) for source in sources)), 0)
    density = density * stage.kilograms / stage.metres**3 or (material and material.density) or _DENSITY
    mass = stage.number(prim, "physics:mass", 0, least=0) * stage.kilograms or density * volume(shape, size)
    enabled = bool(stage.number(prim, "physics:collisionEnabled", 1))
    return Collider(str(prim.GetPath()), body, shape, size, pose, mass, material, enabled)
