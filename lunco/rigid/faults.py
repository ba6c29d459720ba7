"""Puts the rigid solver's own failures in words."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

from lunco.rigid.names import prim_of

_RESTLESS = 3


def explain_failure(status: int, model: Any, data: Any) -> str:
    if status == _RESTLESS:
        return "the rigid solver cannot complete a substep: its drives and contacts keep undoing each other"
    kinds = mujoco.mjtWarning
    for kind in (kinds.mjWARN_BADQPOS, kinds.mjWARN_BADQACC, kinds.mjWARN_BADQVEL, kinds.mjWARN_INERTIA):
        if data.warning[kind].number:
            firsts = model.jnt_qposadr if kind == kinds.mjWARN_BADQPOS else model.jnt_dofadr
            body = model.jnt_bodyid[np.searchsorted(firsts, data.warning[kind].lastinfo, "right") - 1]
            name = prim_of(model.body(body).name)
            return f"the rigid solver became unstable at {name}: its position or motion is over 1e10, or not finite"
    said = [mujoco.mju_warningText(kind, found.lastinfo) for kind, found in enumerate(data.warning) if found.number]
    return f"the rigid solver failed: {' '.join(said) or 'it is out of memory or met a singular system'}"
