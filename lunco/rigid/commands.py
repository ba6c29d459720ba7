"""Changes of state between two steps. A refused one changes nothing."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np

from lunco.errors import Place, refusal
from lunco.rigid.poses import Array, quaternion, rotation
from lunco.rigid.queries import posed


def teleport(
    model: Any,
    data: Any,
    path: str,
    position: Array | None,
    quat: Array | None,
    velocity: Array | None,
    spin: Array | None,
) -> None:
    """All is of the body's origin, in the world. What is None is kept. What hangs on the body comes along."""
    body = model.body(path).id
    carrier = model.body_rootid[body]
    joint = model.body_jntadr[carrier]
    is_root = body == carrier or (model.body_parentid[body] == carrier and not model.body_mass[carrier])
    if not is_root or joint < 0 or model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE or _is_tied(model, data, body):
        remedy = "Teleport the free body that it hangs on, or drive its joint."
        raise refusal("is held by a joint, so it cannot be teleported", remedy, Place(subject=path))
    pose, rates = data.qpos[model.jnt_qposadr[joint] :][:7], data.qvel[model.jnt_dofadr[joint] :][:6]
    offset = model.body_pos[body] * (body != carrier)  # from the joint to the origin
    old = rotation(tuple(pose[3:]))
    new = old if quat is None else rotation(tuple(quat))
    position = pose[:3] + old @ offset if position is None else position
    velocity = rates[:3] + old @ np.cross(rates[3:], offset) if velocity is None else velocity
    spin = old @ rates[3:] if spin is None else spin
    pose[:3], pose[3:] = position - new @ offset, pose[3:] if quat is None else quaternion(new)
    rates[:3], rates[3:] = velocity - np.cross(spin, new @ offset), new.T @ spin


def _is_tied(model: Any, data: Any, body: int) -> bool:
    """Whether an equality, or the tendon of a joint that is in no tree, joins its tree to anything else."""
    for first in model.tendon_adr[model.tendon_frictionloss > 0]:
        if model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_SITE:
            roots = model.body_rootid[model.site_bodyid[model.wrap_objid[first : first + 2]]]
            if (roots == model.body_rootid[body]).sum() == 1:
                return True
    for number in np.flatnonzero(data.eq_active):
        ends = np.array([model.eq_obj1id[number], model.eq_obj2id[number]])
        owners = {mujoco.mjtObj.mjOBJ_BODY: np.arange(model.nbody), mujoco.mjtObj.mjOBJ_SITE: model.site_bodyid}
        bodies = owners.get(mujoco.mjtObj(model.eq_objtype[number]))
        if bodies is not None and (model.body_rootid[bodies[ends]] == model.body_rootid[body]).sum() == 1:
            return True
    return False


def impulse(model: Any, data: Any, path: str, linear: Array, angular: Array, point: Array | None) -> Array:
    """The change of `qvel`. All is in the world. With no point, at the centre of mass."""
    body, momentum, change = model.body(path).id, np.zeros((1, model.nv)), np.zeros((1, model.nv))
    with posed(model, data) as scratch:
        at = scratch.xipos[body] if point is None else point
        mujoco.mj_applyFT(model, scratch, linear, angular, at, body, momentum[0])
        mujoco.mj_solveM(model, scratch, change, momentum)
    return np.asarray(change[0])


def add_velocity(model: Any, data: Any, change: Array) -> None:
    data.qvel += change
