"""What a step needs to know of each body, joint, collider, ray and actuator. `step.c` has the same structs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_INDEX, _NUMBER = np.int64, np.float64


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype([("slot", _INDEX), *fields.items()])


#: `products` are the inertia's xy, xz and yz. `local` is scratch: this tick's force and torque in body axes.
BODY = _record(id=_INDEX, has_inputs=_INDEX, products=(_NUMBER, 3), local=(_NUMBER, 6))
#: Gains are (stiffness, damping). `saturated` is scratch: the effort while the limit holds it, else 0.
JOINT = _record(id=_INDEX, gains=(_NUMBER, 2), servo=(_NUMBER, 2), velocity=_NUMBER, limit=_NUMBER, saturated=_NUMBER)
#: One for each geom, in MuJoCo's order.
COLLIDER = _record()
RAY = _record(body=_INDEX, origin=(_NUMBER, 3), direction=(_NUMBER, 3), reach=_NUMBER)
#: `body` is a row of the body table. A command of 1 gives `force` at `origin`, and `torque`.
ACTUATOR = _record(body=_INDEX, origin=(_NUMBER, 3), force=(_NUMBER, 3), torque=(_NUMBER, 3), range=(_NUMBER, 2))

#: Why a step failed. BAD_MASS has the body's row added.
UNSTABLE, SOLVER_ERROR, WEDGED, BAD_MASS = 1, 2, 3, 4
#: A drive is gentle if a substep is this small a part of its time constants.
GENTLE = 0.1
#: Just above MuJoCo's floor for a contact's softness, which it reaches if no force can open the contact.
IMMOVABLE = 2e-15


@dataclass(frozen=True)
class Tables:
    model: Any
    data: Any
    substeps: int
    z_up: bool
    bodies: NDArray[np.void]
    joints: NDArray[np.void]
    colliders: NDArray[np.void]
    rays: NDArray[np.void]
    actuators: NDArray[np.void]
