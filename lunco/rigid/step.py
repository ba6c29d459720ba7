"""One tick of the rigid solver: inputs in, substeps, outputs out.

This is the reference for `step.c`. Both do the same arithmetic in the same order, so sums are spelt out.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from lunco.graph import Frame
from lunco.rigid import ports
from lunco.rigid.scene import Array
from lunco.rigid.tables import BAD_MASS, GENTLE, IMMOVABLE, SOLVER_ERROR, UNSTABLE, WEDGED, Tables

POSITION, QUAT, VELOCITY, ANGVEL, ACCELERATION, SPEED, ACCELERATION_VALID, MASS = (
    ports.BODY.offset(f"outputs:{name}")
    for name in ("position", "quat", "velocity", "angvel", "acceleration", "speed", "acceleration_valid", "mass")
)
FORCE, FORCE_LOCAL, NEW_MASS = (ports.BODY.offset(f"inputs:{name}") for name in ("force", "force_local", "mass"))
NEW_POSITION = ports.KINEMATIC_BODY.offset("inputs:position")
COORDINATE, RATE, EFFORT, EFFORT_PEAK, SERVO_TARGET, DRIVE_TARGET = range(6)
CONTACT, CONTACT_FORCE, CONTACT_PEAK = range(3)


def advance(tables: Tables, frame: Frame) -> int:
    slots = frame.slots
    if status := _take_inputs(tables, slots):
        return status
    slots[tables.joints["slot"] + EFFORT_PEAK] = slots[tables.colliders["slot"] + CONTACT_PEAK] = 0
    try:
        for _ in range(tables.substeps):
            _apply_wrenches(tables, slots)
            if not _step_within_limits(tables, frame):
                return UNSTABLE
            if wedged(tables) is not None:
                return WEDGED
            _measure_contacts(tables, slots)
        publish(tables, frame, frame.tick + 1)
    except mujoco.FatalError:
        return SOLVER_ERROR
    return 0


def _cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _rotate(matrix: Array, vector: Array) -> Array:
    return np.asarray(matrix[0::3] * vector[0] + matrix[1::3] * vector[1] + matrix[2::3] * vector[2])


def _take_inputs(tables: Tables, slots: Array) -> int:
    model, data = tables.model, tables.data
    for row, body in enumerate(tables.bodies):
        own, mocap = slots[body["slot"] :], model.body_mocapid[body["id"]]
        if body["has_inputs"] and mocap >= 0:
            data.mocap_pos[mocap] = own[NEW_POSITION : NEW_POSITION + 3]
        elif body["has_inputs"]:
            if not _take_mass(tables, body["id"], body["products"], own[NEW_MASS:][:7], own[MASS:][:7]):
                return BAD_MASS + row
            body["local"] = [*own[FORCE_LOCAL : FORCE_LOCAL + 3], 0, 0, 0]
    for actuator in tables.actuators:
        body = tables.bodies[actuator["body"]]
        command = min(max(slots[actuator["slot"]], actuator["range"][0]), actuator["range"][1])
        arm = actuator["origin"] - model.body_ipos[body["id"]]
        body["local"][:3] += command * actuator["force"]
        body["local"][3:] += command * (_cross(arm, actuator["force"]) + actuator["torque"])
    return 0


def _take_mass(tables: Tables, body: int, products: Sequence[float], wanted: Array, present: Array) -> bool:
    """`wanted` and `present` are a mass, three moments and a centre."""
    model = tables.model
    if not wanted[0] > 0:
        return False
    if (wanted[1:4] != present[1:4]).any():
        (xx, yy, zz), (xy, xz, yz) = wanted[1:4], products
        tensor = np.array([xx, xy, xz, xy, yy, yz, xz, yz, zz])
        mujoco.mju_eig3(model.body_inertia[body], np.zeros(9), model.body_iquat[body], tensor)
        if not model.body_inertia[body].min() > 0:
            return False
    model.body_mass[body], model.body_ipos[body], change = wanted[0], wanted[4:], wanted[0] - present[0]
    while body and change:
        model.body_subtreemass[body] += change
        body = model.body_parentid[body]
    present[:] = wanted
    return True


def _apply_wrenches(tables: Tables, slots: Array) -> None:
    """Forces in body axes turn with the body from substep to substep."""
    model, data = tables.model, tables.data
    if tables.bodies["local"].any():
        mujoco.mj_kinematics(model, data)
    for body in tables.bodies:
        if body["has_inputs"] and model.body_mocapid[body["id"]] < 0:
            wrench, turn = data.xfrc_applied[body["id"]], data.xmat[body["id"]]
            wrench[:] = slots[body["slot"] + FORCE :][:6]
            if body["local"].any():
                wrench += [*_rotate(turn, body["local"][:3]), *_rotate(turn, body["local"][3:])]


def _drive(joint: np.void, frame: Frame) -> tuple[float, float, float, float]:
    """The stiffness, damping, target and target velocity in force."""
    if frame.flags[joint["slot"] + SERVO_TARGET]:
        return joint["servo"][0], joint["servo"][1], frame.slots[joint["slot"] + SERVO_TARGET], 0.0
    return joint["gains"][0], joint["gains"][1], frame.slots[joint["slot"] + DRIVE_TARGET], joint["velocity"]


def _effort(tables: Tables, joint: np.void, frame: Frame) -> float:
    """The spring law at the end of a step, which is the force that the implicit integrator has applied."""
    model, data = tables.model, tables.data
    stiffness, damping, target, velocity = _drive(joint, frame)
    position, rate = data.qpos[model.jnt_qposadr[joint["id"]]], data.qvel[model.jnt_dofadr[joint["id"]]]
    return float(stiffness * (target - position) + damping * (velocity - rate))


def _is_smooth(tables: Tables, frame: Frame) -> bool:
    """With no contact and no stiff drive, Runge-Kutta serves. It keeps the energy that the implicit method loses."""
    model, h = tables.model, tables.model.opt.timestep
    for joint in tables.joints:
        stiffness, damping, *_ = _drive(joint, frame)
        give = model.dof_invweight0[model.jnt_dofadr[joint["id"]]]
        if h * h * stiffness * give > GENTLE * GENTLE or h * damping * give > GENTLE:
            return False
    return not frame.slots[tables.colliders["slot"] + CONTACT].any()


def _step_within_limits(tables: Tables, frame: Frame) -> bool:
    """One substep. It is taken again if it meets a contact or a stop by surprise, or a drive passes its limit."""
    model, data = tables.model, tables.data
    before = data.qpos.copy(), data.qvel.copy(), data.qacc_warmstart.copy()
    tables.joints["saturated"] = 0
    smooth = _is_smooth(tables, frame)
    while True:
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4 if smooth else mujoco.mjtIntegrator.mjINT_DISCRETE
        for joint in tables.joints:
            stiffness, damping, target, velocity = (0, 0, 0, 0) if joint["saturated"] else _drive(joint, frame)
            number, dof = joint["id"], model.jnt_dofadr[joint["id"]]
            model.jnt_stiffness[number], model.qpos_spring[model.jnt_qposadr[number]] = stiffness, target
            model.dof_damping[dof], data.qfrc_applied[dof] = damping, damping * velocity + joint["saturated"]
        mujoco.mj_step(model, data)
        if data.warning.number.any():
            return False
        over = [j for j in tables.joints if not j["saturated"] and abs(_effort(tables, j, frame)) > j["limit"]]
        if smooth and data.nefc:
            smooth, over = False, []
        elif not over:
            break
        for joint in over:
            joint["saturated"] = math.copysign(joint["limit"], _effort(tables, joint, frame))
        data.qpos, data.qvel, data.qacc_warmstart = before
    for joint in tables.joints:
        own = frame.slots[joint["slot"] :]
        own[EFFORT] = joint["saturated"] or _effort(tables, joint, frame)
        own[EFFORT_PEAK] = max(own[EFFORT_PEAK], abs(own[EFFORT]))
    return True


def wedged(tables: Tables) -> int | None:
    """A contact whose colliders overlap in a direction in which their joints cannot move."""
    data = tables.data
    return next((n for n, row in enumerate(data.contact.efc_address) if row >= 0 and data.efc_R[row] < IMMOVABLE), None)


def _measure_contacts(tables: Tables, slots: Array) -> None:
    first, force = tables.colliders["slot"], np.zeros(6)
    slots[first + CONTACT] = slots[first + CONTACT_FORCE] = 0
    for number, contact in enumerate(tables.data.contact):
        mujoco.mj_contactForce(tables.model, tables.data, number, force)
        for geom in contact.geom:
            slots[first[geom] + CONTACT] = 1
            slots[first[geom] + CONTACT_FORCE] += force[0]
    slots[first + CONTACT_PEAK] = np.maximum(slots[first + CONTACT_PEAK], slots[first + CONTACT_FORCE])


def publish(tables: Tables, frame: Frame, tick: int) -> None:
    """Write the state at `tick` to the outputs. After a step MuJoCo's poses lag, so they are worked out anew."""
    model, data, slots = tables.model, tables.data, frame.slots
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_comVel(model, data)
    twist, normal = np.zeros(6), np.zeros(3)
    for body in tables.bodies:
        own, number = slots[body["slot"] :], body["id"]
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, number, twist, 0)
        if tick and model.body_mocapid[number] >= 0:
            twist[3:] = (data.xpos[number] - own[POSITION : POSITION + 3]) / frame.dt
        if tick:
            own[ACCELERATION : ACCELERATION + 3] = (twist[3:] - own[VELOCITY : VELOCITY + 3]) / frame.dt
            own[ACCELERATION_VALID] = 1
        own[POSITION : POSITION + 3], own[QUAT : QUAT + 4] = data.xpos[number], data.xquat[number]
        own[VELOCITY : VELOCITY + 3], own[ANGVEL : ANGVEL + 3] = twist[3:], twist[:3]
        own[SPEED] = math.sqrt(twist[3] * twist[3] + twist[4] * twist[4] + twist[5] * twist[5])
        own[SPEED + 1 : SPEED + 4] = _yaw_pitch_roll(data.xquat[number], tables.z_up)
    for joint in tables.joints:
        slots[joint["slot"] + COORDINATE] = data.qpos[model.jnt_qposadr[joint["id"]]]
        slots[joint["slot"] + RATE] = data.qvel[model.jnt_dofadr[joint["id"]]]
    for ray in tables.rays:
        own, turn = slots[ray["slot"] :], data.xmat[ray["body"]]
        origin, direction = (data.xpos[ray["body"]] + _rotate(turn, ray["origin"]), _rotate(turn, ray["direction"]))
        distance = mujoco.mj_ray(model, data, origin, direction, None, True, ray["body"], None, normal)
        own[:8] = [distance, 1, *(origin + distance * direction), *normal] if 0 <= distance <= ray["reach"] else 0
        own[8] = tick * frame.dt


def _yaw_pitch_roll(quaternion: Array, z_up: bool) -> tuple[float, float, float]:
    """Yaw about up, then pitch about x, then roll. A Z-up stage gives the angles of its Y-up twin."""
    w, x, y, z = quaternion
    if z_up:
        y, z = z, -y
    across, upright = 2 * (x * y + w * z), 1 - 2 * (x * x + z * z)
    return (
        math.atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y)),
        math.atan2(2 * (w * x - y * z), math.sqrt(across * across + upright * upright)),
        math.atan2(across, upright),
    )
