"""How late results come back from the GPU."""

from __future__ import annotations

from pxr import UsdPhysics

from lunco.stage.stage import Stage

#: In ticks.
DELAYS = range(17)
_DEFAULT = 2


def read_delay(stage: Stage) -> int:
    """In ticks, from the PhysicsScene."""
    for scene in [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)][:1]:
        with stage.reading(scene):
            return stage.whole(scene, "lunco:gpu:delay", _DEFAULT, DELAYS)
    return _DEFAULT
