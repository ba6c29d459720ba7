from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from pxr import Usd

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.triggers.trigger import Trigger
from lunco.solvers.volumes import read_volume
from lunco.stage import Stage


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> Iterator[Part]:
    solid = sorted({each.body for each in scene.colliders if each.body and each.enabled})
    for prim in prims:
        with stage.reading(prim):
            volume = read_volume(stage, prim, bounded=True)
            if volume.shape == "cylinder" and not math.isclose(*volume.size[:2], rel_tol=1e-4):
                raise stage.refusal(prim, "is a trigger that is scaled out of round", "Set its radius instead.")
            roots = [f"{each.GetPath()}/" for each in stage.targets(prim, "lunco:trigger:bodies")]
            watched = [path for path in solid if path != volume.body and f"{path}/".startswith(tuple(roots or "/"))]
            if roots and not watched:
                stage.warn(prim.GetRelationship("lunco:trigger:bodies"), "names no body with a collider", "Name one.")
            if volume.body in (None, *(body.path for body in scene.bodies)):
                yield Trigger(volume, watched)
