from __future__ import annotations

from collections.abc import Sequence

from pxr import Usd, UsdPhysics

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.sleep.sleep import Sleep
from lunco.stage import Stage, applied_schemas

_SPEED = 1e-3  # m/s


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    joints = (prim for prim in stage.prims if prim.IsA(UsdPhysics.Joint))
    ends = (prim.GetRelationship(f"physics:body{side}").GetTargets() for prim in joints for side in (0, 1))
    jointed = {str(above) for targets in ends for target in targets for above in target.GetPrefixes()}
    free = {body.path for body in scene.bodies if not body.kinematic} - jointed
    given = ((body.path, each) for body in scene.bodies for each in (body.velocity, body.spin))
    moving = {path for path, each in given if each is not None and each.any()}  # their startsAsleep is reported
    sleepers: dict[str, bool] = {}
    speed = _SPEED
    for prim in prims:
        path = str(prim.GetPath())
        with stage.reading(prim):
            if "LunCoSleepAPI" in applied_schemas(prim):
                if not prim.IsA(UsdPhysics.Scene):
                    raise stage.refusal(prim, "has LunCoSleepAPI, but is no PhysicsScene", "Apply it to the scene.")
                speed = stage.number(prim, "lunco:sleep:speed", _SPEED / stage.metres, least=0) * stage.metres
                sleepers = dict.fromkeys(free, False) | sleepers
            elif path in free and path not in moving and stage.number(prim, "physics:startsAsleep", 0):
                sleepers[path] = True
    return [Sleep(dict(sorted(sleepers.items())), speed)] if sleepers else []
