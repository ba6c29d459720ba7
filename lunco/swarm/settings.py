"""What the PhysicsScene says about GPU bodies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pxr import UsdPhysics

from lunco.errors import Place
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.stage import Stage, applied_schemas
from lunco.stage.delay import read_delay
from lunco.swarm.bodies import Group

#: m/s, as for CPU bodies.
REST_SPEED = 1e-3
#: A substep, over the time sqrt(radius / gravity). Under ten bodies' weight, two then overlap by 1.6% of a radius.
_SUBSTEP_SHARE = 0.012
_MOST_CHOSEN, _MOST_SUBSTEPS = 128, 4096


@dataclass(frozen=True)
class Settings:
    #: The PhysicsScene, if there is one.
    prim: str | None
    gravity: Array
    dt: float
    substeps: int
    delay: int = 2
    #: Whether dynamic CPU bodies feel GPU bodies.
    reaction: bool = True
    #: m/s. With 0, nothing falls asleep.
    sleep_speed: float = 0.0


def read_settings(stage: Stage, scene: Scene, groups: Sequence[Group], kept: int = 0) -> Settings:
    """`kept` are the substeps of the bodies that were there before a spawn, if any were."""
    prim = next((prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)), None)
    substeps = scene.substeps
    if not (prim and (attribute := prim.GetAttribute("lunco:substeps")) and attribute.HasAuthoredValue()):
        substeps = max(substeps, min(_needed_substeps(stage.nominal_dt, scene.gravity, groups), _MOST_CHOSEN))
    if 0 < kept < substeps:
        message = f"GPU bodies need {substeps} substeps, but a spawn keeps the run's {kept}, so their contacts are soft"
        place = stage.place(str(prim.GetPath())) if prim else Place(stage.file)
        stage.diagnostics.warning(place, message, f"Author `int lunco:substeps = {substeps}` on the PhysicsScene.")
    substeps = kept or substeps
    if prim:
        with stage.reading(prim):
            if substeps > _MOST_SUBSTEPS:
                remedy = f"Author {_MOST_SUBSTEPS} or fewer, or shorten the tick."
                raise stage.refusal(prim, f"asks for {substeps} substeps of GPU bodies", remedy)
            speed = stage.number(prim, "lunco:sleep:speed", REST_SPEED / stage.metres, least=0) * stage.metres
            reaction = bool(stage.number(prim, "lunco:gpu:reaction", 1))
            speed *= "LunCoSleepAPI" in applied_schemas(prim)
            return Settings(str(prim.GetPath()), scene.gravity, stage.dt, substeps, read_delay(stage), reaction, speed)
    return Settings(None, scene.gravity, stage.dt, min(substeps, _MOST_SUBSTEPS))


def _needed_substeps(dt: float, gravity: Array, groups: Sequence[Group]) -> int:
    """A contact's stiffness grows with the square of their number."""
    rates = [0.0]
    for group in (each for each in groups if each.collides and len(each)):
        weights = np.array([abs(kind.gravity_scale) / kind.thickness for kind in group.kinds])[group.kind] / group.scale
        rates.append(math.sqrt(float(np.linalg.norm(gravity) * weights.max())))
    return math.ceil(min(dt * max(rates) / _SUBSTEP_SHARE, 1e9))
