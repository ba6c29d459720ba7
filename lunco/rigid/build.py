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
_FREE = " is free"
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
    model.geom_margin[:] = -1e-9  # so that rounding does not decide whether things that just touch are in contact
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
    elif not body.kinematic:
        # The solver integrates the origin of a free joint, and only the centre of mass moves in a straight line.
        parent = parent.add_body(pos=(pose @ [*body.centre, 1])[:3], quat=_quaternion(pose), simple=0)
        parent.add_freejoint(name=body.path + _FREE)
        pose = np.eye(4)
        pose[:3, 3] = -body.centre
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
    """The authored poses and velocities."""
    mujoco.mj_resetData(model, data)
    for link in scene.links:
        if link.joint and link.joint.kind != "fixed":
            data.joint(link.joint.path).qpos, data.joint(link.joint.path).qvel = coordinate(link.joint), link.rate
        elif not link.joint and not link.body.kinematic:
            free, spin = data.joint(link.body.path + _FREE), link.twist[:3]
            free.qvel = [*(link.twist[3:] + np.cross(spin, free.qpos[:3])), *(link.body.pose[:3, :3].T @ spin)]
