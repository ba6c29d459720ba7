"""Cloth and soft blocks that the GPU owns."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from lunco.graph import Participant
from lunco.rigid.scene import Scene
from lunco.solvers.deformable import is_on_gpu
from lunco.stage import Stage


def read_soft_bodies(stage: Stage, scene: Scene | None, bodies: Collection[str]) -> Sequence[Participant]:
    """`bodies` are the rigid bodies and crowds. The CPU's solvers have already refused an owner that is misspelt."""
    prims = [prim for prim in stage.prims if str(prim.GetPath()) not in stage.refused and is_on_gpu(stage, prim)]
    if not (scene and prims):
        return []
    from lunco.swarm.soft.read import read_each

    return read_each(stage, scene, prims, bodies)
