"""The regions in which triggers and fields act."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from pxr import Usd

from lunco.rigid.owners import mount
from lunco.rigid.poses import AXES, Array, split_scale
from lunco.stage import Stage, applied_schemas

#: In the order of `enum Shape` in fields.c.
SHAPES = ("everywhere", "box", "ellipsoid", "cylinder")
_BY_TYPE = {"Cube": "box", "Sphere": "ellipsoid", "Cylinder": "cylinder", "Xform": "everywhere"}


@dataclass(frozen=True)
class Volume:
    path: str
    #: The body that carries it, if one does.
    body: str | None
    shape: str
    #: In that body's frame, or the world's. A cylinder lies along z.
    pose: Array
    #: Half extents in m.
    size: Array
    #: Takes a direction from the prim's own axes to that frame.
    turn: Array


def read_volume(stage: Stage, prim: Usd.Prim, *, bounded: bool) -> Volume:
    shape = _BY_TYPE.get(prim.GetTypeName())
    if not shape or (bounded and shape == "everywhere"):
        remedy = "Use a Cube, a Sphere or a Cylinder" + ("." if bounded else ", or an Xform for all of space.")
        raise stage.refusal(prim, f"a {prim.GetTypeName() or 'prim with no type'} cannot be a volume", remedy)
    if bounded and "PhysicsCollisionAPI" in applied_schemas(prim):
        stage.warn(prim, "is also a solid collider, so nothing can enter it", "Remove its PhysicsCollisionAPI.")
    body, matrix = mount(stage, prim)
    pose, scale = split_scale(matrix)
    if not np.allclose(pose[:3, :3] * scale, matrix[:3, :3], atol=1e-4 * max(abs(scale))):
        raise stage.refusal(prim, "is a volume that a scale above it shears", "Scale the prim itself.")
    turn, size = pose[:3, :3] * np.sign(scale), np.abs(scale) * stage.metres

    def length(name: str) -> float:
        return stage.number(prim, name, stage.value(prim, name), least=0)

    if shape == "cylinder":
        order = np.roll([0, 1, 2], 2 - list(AXES).index(stage.choice(prim, "axis", "Z", AXES)))
        pose[:3, :3], size = pose[:3, order], size[order] * [length("radius"), length("radius"), length("height") / 2]
    elif shape != "everywhere":
        size = size * (length("size") / 2 if shape == "box" else length("radius"))
    if not 0 < size.min() <= size.max() < np.inf:
        raise stage.refusal(prim, "is a volume with no size", "Give it a positive, finite size.")
    return Volume(str(prim.GetPath()), body, shape, pose, size, turn)
