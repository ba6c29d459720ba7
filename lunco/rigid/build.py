"""Builds the MuJoCo model of a scene, and its state at time 0."""

from __future__ import annotations

import math
from typing import Any

import mujoco
import numpy as np

from lunco.errors import RunError
from lunco.rigid.joints import coordinate
from lunco.rigid.scene import Array, Collider, Joint, Link, Scene, inverse

_CONE_SIDES = 64
_FAR = 1e9  # stands for a missing limit
# Contacts and limits give way by under a thousandth of what the load would move them in their time constant.
_SOLIMP = (0.999, 0.9999, 0.001, 0.5, 2)


def build_model(scene: Scene, dt: float) -> Any:
    """Bodies, joints and geoms are named by their prims' paths. A static collider is a body of its own."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.memory = (16 << 20) + (256 << 10) * len(scene.colliders)
    option = spec.option
    option.timestep = dt / scene.substeps
    option.gravity = scene.gravity
    option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE  # implicit in stiffness: stiff legs stay stable
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = 10
    disable, enable = mujoco.mjtDisableBit, mujoco.mjtEnableBit
    # Mass properties change during a run, so nothing may rely on their compiled values: the midphase keeps
    # boxes about the centre of mass, and the approximate constraint diagonal keeps inverse masses.
    option.disableflags = disable.mjDSBL_AUTORESET | disable.mjDSBL_FILTERPARENT | disable.mjDSBL_MIDPHASE
    option.enableflags = enable.mjENBL_DIAGEXACT
    solref = (2 * option.timestep, 1)

    made: dict[str | None, tuple[Any, Array]] = {None: (spec.worldbody, np.eye(4))}
    for link in scene.links:
        made[link.body.path] = _add_body(made, link, solref), link.body.pose
    for collider in scene.colliders:
        body, pose = made[collider.body]
        if collider.body is None:
            made[collider.path] = (body := body.add_body(name=collider.path)), pose
        if collider.enabled:
            _add_geom(spec, body, collider, inverse(pose) @ collider.pose, solref)
    for first, second in sorted(scene.filtered):
        if first in made and second in made:
            spec.add_exclude(bodyname1=first, bodyname2=second)
    try:
        model = spec.compile()
    except ValueError as error:
        raise RunError(f"the rigid solver refused the scene: {error}") from None
    model.body_sameframe[:] = model.geom_sameframe[:] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
    return model


def _quaternion(matrix: Array) -> Array:
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, matrix[:3, :3].flatten())
    return quaternion


def _sides(link: Link, joint: Joint) -> tuple[int, int]:
    """Which of the joint's bodies is the parent in the tree, and which the child."""
    return (0, 1) if joint.bodies[1] == link.body.path else (1, 0)


def _add_body(made: dict[str | None, tuple[Any, Array]], link: Link, solref: tuple[float, float]) -> Any:
    body, joint = link.body, link.joint
    parent, pose = made[None][0], body.pose
    if joint:
        up, down = _sides(link, joint)
        parent, parent_pose = made[joint.bodies[up]]
        frame = inverse(body.pose) @ joint.poses[down]
        pose = inverse(parent_pose) @ joint.poses[up] @ inverse(frame)
    added = parent.add_body(name=body.path, pos=pose[:3, 3], quat=_quaternion(pose), mocap=body.kinematic)
    moments, axes = np.linalg.eigh(body.inertia)
    added.explicitinertial, added.simple = True, 0
    added.mass, added.ipos = body.mass, body.centre
    added.iquat = _quaternion(axes * np.linalg.det(axes))
    added.inertia = np.minimum(moments, (moments[0] + moments[1]) * (1 - 1e-14))  # a flat plate, rounded
    if joint and joint.kind != "fixed":
        low, high = np.clip(joint.limits, -_FAR, _FAR)
        added.add_joint(
            name=joint.path,
            type=mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE,
            pos=frame[:3, 3],
            axis=frame[:3, :3] @ joint.axis * (1 if down else -1),  # so it always measures body1 from body0
            limited=int(any(map(math.isfinite, joint.limits))),
            range=(low, max(high, low + 1e-9)),
            solref_limit=solref,
            solimp_limit=_SOLIMP,
        )
    elif not joint and not body.kinematic:
        added.add_freejoint()
    return added


def _add_geom(spec: Any, body: Any, collider: Collider, pose: Array, solref: tuple[float, float]) -> None:
    x, y, z = collider.size
    geom = body.add_geom(name=collider.path, pos=pose[:3, 3], quat=_quaternion(pose), solref=solref, solimp=_SOLIMP)
    geom.friction[0], geom.condim = collider.friction, 3 if collider.friction else 1
    name = "sphere" if collider.shape == "ellipsoid" and np.allclose(collider.size, x, rtol=1e-9) else collider.shape
    if name == "cone":
        turns = np.linspace(0, math.tau, _CONE_SIDES, endpoint=False)
        points = [(0, 0, z), *((x * math.cos(turn), y * math.sin(turn), -z) for turn in turns)]
        spec.add_mesh(name=collider.path, uservert=np.ravel(points))
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, collider.path
    else:
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}")
        geom.size = {"capsule": (x, z, 0), "cylinder": (x, z, 0), "plane": (0, 0, 1)}.get(name, (x, y, z))


def reset(scene: Scene, model: Any, data: Any) -> None:
    """The authored poses and velocities. A jointed body with no velocity of its own moves with its parent."""
    mujoco.mj_resetData(model, data)
    twists: dict[str | None, Array] = {None: np.zeros(6)}  # spin, then the velocity of the world's origin
    for link in scene.links:
        body, joint = link.body, link.joint
        centre = (body.pose @ [*body.centre, 1])[:3]
        spin = np.zeros(3) if body.spin is None else body.spin
        velocity = np.zeros(3) if body.velocity is None else body.velocity
        twist = np.concatenate([spin, velocity - np.cross(spin, centre)])
        if joint:
            up, down = _sides(link, joint)
            carried, twist = twists[joint.bodies[up]], twists[joint.bodies[up]]
            if joint.kind != "fixed":
                axis = joint.poses[up][:3, :3] @ joint.axis * (1 if down else -1)
                turning = joint.kind == "revolute"
                unit = np.concatenate([axis, np.cross(joint.poses[up][:3, 3], axis)] if turning else [0 * axis, axis])
                swing = unit[3:] + np.cross(unit[:3], centre)  # of the centre, for a unit rate
                rate = 0.0
                if turning and body.spin is not None:
                    rate = float(axis @ (spin - carried[:3]))
                elif body.velocity is not None and swing @ swing > 1e-12:
                    rate = float(swing @ (velocity - carried[3:] - np.cross(carried[:3], centre)) / (swing @ swing))
                data.joint(joint.path).qpos, data.joint(joint.path).qvel = coordinate(joint), rate
                twist = carried + rate * unit
        elif not body.kinematic:
            first = model.body(body.path).dofadr[0]
            data.qvel[first : first + 3] = twist[3:] + np.cross(spin, body.pose[:3, 3])
            data.qvel[first + 3 : first + 6] = body.pose[:3, :3].T @ spin
        twists[body.path] = twist
