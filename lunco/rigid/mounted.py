"""Reads the rays and actuators that bodies carry."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from pxr import Usd

from lunco.rigid.owners import mount
from lunco.rigid.poses import AXES, Array
from lunco.stage import Stage, applied_schemas

_RAY_REACH = 100.0  # m

_DIRECTIONS = AXES | {f"+{name}": axis for name, axis in AXES.items()} | {f"-{n}": -a for n, a in AXES.items()}


@dataclass(frozen=True)
class Ray:
    """In the frame of its body, or of the world if it has none."""

    path: str
    body: str | None
    origin: Array
    direction: Array
    reach: float


@dataclass(frozen=True)
class Actuator:
    """Pushes along `direction` at `origin`, or turns about `direction`, in its body's frame."""

    path: str
    body: str
    turns: bool
    origin: Array
    direction: Array
    limit: float


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _ray(stage: Stage, prim: Usd.Prim) -> Ray:
    body, local = mount(stage, prim)
    offset = np.array(stage.vector(prim, "lunco:raycast:offset", 3) or (0, 0, 0)) * stage.metres
    axis = _DIRECTIONS[stage.choice(prim, "lunco:raycast:axis", "-Y", _DIRECTIONS)]
    reach = stage.number(prim, "lunco:raycast:maxDistance", _RAY_REACH / stage.metres, least=0) * stage.metres
    return Ray(str(prim.GetPath()), body, (local @ [*offset, 1])[:3], _unit(local[:3, :3] @ axis), reach)


def _actuator(stage: Stage, prim: Usd.Prim, turns: bool) -> Actuator:
    body, local = mount(stage, prim)
    if body is None:
        raise stage.refusal(prim, "is an actuator with no body to act on", "Put it below a rigid body.")
    way, most = (
        ("lunco:torqueActuator:axis", "lunco:torqueActuator:maxTorque")
        if turns
        else ("lunco:forceActuator:direction", "lunco:forceActuator:maxForce")
    )
    direction = np.array(stage.vector(prim, way, 3) or (0, 0, 0))
    if not direction.any():
        raise stage.refusal(prim, "is an actuator with no direction", f"Author `vector3d {way}`.")
    direction = _unit(direction if turns else local[:3, :3] @ direction)
    limit = stage.number(prim, most, math.inf, least=0)
    return Actuator(str(prim.GetPath()), body, turns, local[:3, 3], direction, limit)


def read_mounted(stage: Stage) -> tuple[list[Ray], list[Actuator]]:
    rays, actuators = [], []
    for prim in stage.prims:
        schemas = applied_schemas(prim)
        with stage.reading(prim):
            if "LunCoRaycastAPI" in schemas:
                rays.append(_ray(stage, prim))
            for turns, schema in enumerate(("LunCoForceActuatorAPI", "LunCoTorqueActuatorAPI")):
                if schema in schemas:
                    actuators.append(_actuator(stage, prim, bool(turns)))
    return rays, actuators
