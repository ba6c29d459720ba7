"""How late results come back from the GPU."""

from __future__ import annotations

from pxr import UsdPhysics

from lunco.stage import Stage

_NAME, _DEFAULT, _LONGEST = "lunco:gpu:delay", 2, 16


def read_delay(stage: Stage) -> int:
    """In ticks, from the PhysicsScene."""
    for scene in [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)][:1]:
        with stage.reading(scene):
            if (ticks := stage.number(scene, _NAME, _DEFAULT)) not in range(_LONGEST + 1):
                remedy = f"Author a whole number of ticks, from 0 to {_LONGEST}."
                raise stage.refusal(scene.GetAttribute(_NAME), f"is {ticks:g}", remedy)
            return int(ticks)
    return _DEFAULT
