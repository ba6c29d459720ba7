"""The rigid solver as a participant."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import mujoco
import numpy as np

from lunco.graph import INCLUDE, Frame, Participant, PortLayout, PortRegistry, Role, Routine
from lunco.native import Struct, address_of, load_library
from lunco.rigid import ports as layouts
from lunco.rigid import step, tables
from lunco.rigid.build import build_model, reset
from lunco.rigid.joints import coordinate
from lunco.rigid.scene import Actuator, Array, Body, Drive, Joint, Scene

_SERVO_RATE = math.tau * 3  # rad/s
_SERVO_DAMPING_RATIO = 2
_NO_DRIVE = Drive(0, 0, 0, 0, math.inf, per_inertia=False)

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_MASS_ARRAYS = ("body_mass", "body_subtreemass", "body_inertia", "body_iquat", "body_ipos")
_FUNCTIONS = (
    *("mj_step", "mj_kinematics", "mj_comPos", "mj_comVel"),
    *("mj_objectVelocity", "mj_contactForce", "mj_ray", "mju_eig3"),
)


class World(Participant):
    """Every body, joint, collider, ray and actuator. Its outputs describe the last completed step."""

    name = "rigid solver"

    def __init__(self, scene: Scene, dt: float) -> None:
        self.scene, self._dt = scene, dt
        self._bodies = [link.body for link in scene.links]
        self._joints = [link.joint for link in scene.links if link.joint and link.joint.kind != "fixed"]
        self._anchors = {path for link in scene.links if link.joint for path in link.joint.bodies}
        self._slots: dict[tuple[str, PortLayout], int] = {}

    def _layout(self, body: Body) -> PortLayout:
        if not body.kinematic:
            return layouts.BODY
        return layouts.ANCHOR if body.path in self._anchors else layouts.KINEMATIC_BODY

    @staticmethod
    def _actuator_layout(actuator: Actuator) -> PortLayout:
        return layouts.TORQUE_ACTUATOR if actuator.turns else layouts.FORCE_ACTUATOR

    def declare(self, ports: PortRegistry) -> None:
        def declare(path: str, layout: PortLayout, values: dict[str, Iterable[float]]) -> None:
            kept = {name: list(map(float, value)) for name, value in values.items() if name in layout.entries}
            self._slots[path, layout] = ports.declare(path, layout, kept)

        for body in self._bodies:
            own = {"mass": [body.mass], "inertia": np.diag(body.inertia), "com": body.centre}
            values: dict[str, Any] = {f"{side}:{key}": own[key] for key in own for side in ("inputs", "outputs")}
            declare(body.path, self._layout(body), values | {"inputs:position": body.pose[:3, 3]})
            if self._layout(body) is layouts.ANCHOR:
                names = set(layouts.KINEMATIC_BODY.entries) - set(layouts.ANCHOR.entries)
                reason = "is not supported on a kinematic body that carries a joint"
                ports.withhold(body.path, names, reason, "Move the body with a driven prismatic joint.")
        for joint in self._joints:
            target = [joint.drive.target if joint.drive else coordinate(joint)]
            inputs = (name for name in layouts.JOINTS[joint.kind].listed if name.startswith("inputs:"))
            declare(joint.path, layouts.JOINTS[joint.kind], dict.fromkeys(inputs, target))
        for collider in self.scene.colliders:
            declare(collider.path, layouts.COLLIDER, {"outputs:mass": [collider.mass]})
        for ray in self.scene.rays:
            declare(ray.path, layouts.RAY, {})
        for actuator in self.scene.actuators:
            declare(actuator.path, self._actuator_layout(actuator), {})

    def poses(self) -> dict[str, tuple[int, Array]]:
        """For each body: the first of the seven slots with its position and quaternion, and its authored pose."""
        return {body.path: (self._slots[body.path, self._layout(body)], body.pose) for body in self._bodies}

    def prims(self) -> set[str]:
        return {path for path, _ in self._slots}

    def placed(self) -> set[str]:
        """The prims whose place the solver has taken from the stage, and which nothing else may move."""
        return {path for path, layout in self._slots if layout not in layouts.JOINTS.values()}

    def caveats(self) -> dict[int, str]:
        """For some input slots, what a user who wires them may not expect."""
        found = {}
        for joint in self._joints:
            if joint.drive and (joint.drive.stiffness or joint.drive.damping):
                slot = self._slots[joint.path, layouts.JOINTS[joint.kind]] + step.SERVO_TARGET
                found[slot] = "replaces the drive's gains by a 3 Hz servo; inputs:drive_target keeps them"
        for body in self._bodies:
            if self._layout(body) is layouts.KINEMATIC_BODY:
                first = self._slots[body.path, layouts.KINEMATIC_BODY] + step.NEW_POSITION
                found |= dict.fromkeys(range(first, first + 3), "moves the body in jumps that carry no riders")
        return found

    @functools.cached_property
    def _tables(self) -> tables.Tables:
        config = mujoco.MjLogConfig.get()
        config.logto_console = config.logto_file = False  # its warnings become errors with a body and a tick
        config.set()
        scene, slot = self.scene, self._slots
        model = build_model(scene, self._dt)
        self._authored_masses = [getattr(model, name).copy() for name in _MASS_ARRAYS]
        rows = {body.path: row for row, body in enumerate(self._bodies)}
        bodies = [
            (slot[b.path, layout], model.body(b.path).id, layout is not layouts.ANCHOR, b.inertia.flat[[1, 2, 5]], 0)
            for b in self._bodies
            for layout in [self._layout(b)]
        ]
        rays = [
            (slot[r.path, layouts.RAY], model.body(r.body).id if r.body else 0, r.origin, r.direction, r.reach)
            for r in scene.rays
        ]
        actuators = [
            (
                *(slot[a.path, self._actuator_layout(a)], rows[a.body], a.origin),
                *((0, a.direction, (-a.limit, a.limit)) if a.turns else (a.direction, 0, (0, a.limit))),
            )
            for a in scene.actuators
        ]
        return tables.Tables(
            model,
            mujoco.MjData(model),
            scene.substeps,
            scene.z_up,
            np.array(bodies, tables.BODY),
            np.array([self._joint_row(model, joint) for joint in self._joints], tables.JOINT),
            np.array([(slot[model.geom(n).name, layouts.COLLIDER],) for n in range(model.ngeom)], tables.COLLIDER),
            np.array(rays, tables.RAY),
            np.array(actuators, tables.ACTUATOR),
        )

    def _joint_row(self, model: Any, joint: Joint) -> tuple[Any, ...]:
        made, drive = model.joint(joint.path), joint.drive or _NO_DRIVE
        inertia = 1 / model.dof_invweight0[made.dofadr[0]]
        servo = np.array([_SERVO_RATE**2, 2 * _SERVO_DAMPING_RATIO * _SERVO_RATE]) * inertia
        gains = np.array([drive.stiffness, drive.damping]) * (inertia if drive.per_inertia else 1)
        if joint.drive and not gains.any():
            gains = servo * [not drive.velocity, 1]  # a drive that asks for a speed has no position to hold
        limit = max(drive.limit, 1e-300)  # 0 would read as "not saturated"
        return (self._slots[joint.path, layouts.JOINTS[joint.kind]], made.id, gains, servo, drive.velocity, limit, 0)

    def start(self, frame: Frame) -> None:
        own = self._tables
        self._set_masses(self._authored_masses)
        reset(self.scene, own.model, own.data)
        step.publish(own, frame, 0)
        for joint, row in zip(self._joints, own.joints, strict=True):
            # No step has been completed, so the effort is that of the drive as authored, whatever the inputs.
            drive, outputs = joint.drive or _NO_DRIVE, frame.slots[row["slot"] :]
            errors = drive.target - outputs[step.COORDINATE], drive.velocity - outputs[step.RATE]
            outputs[step.EFFORT] = np.clip(row["gains"] @ errors, -drive.limit, drive.limit)
            outputs[step.EFFORT_PEAK] = abs(outputs[step.EFFORT])

    def _set_masses(self, arrays: list[Array]) -> None:
        for name, values in zip(_MASS_ARRAYS, arrays, strict=True):
            getattr(self._tables.model, name)[:] = values

    def advance(self) -> Routine:
        writes = [
            base + offset
            for (_, layout), base in self._slots.items()
            for spec, offset in map(layout.entries.__getitem__, layout.listed)
            if spec.role is Role.OUTPUT
        ]
        return Routine(functools.partial(step.advance, self._tables), writes, self._native, self._explain)

    def _native(self) -> tuple[int, Struct]:
        own, package = self._tables, Path(mujoco.__file__).parent
        engine = ctypes.CDLL(str(next(path for path in package.glob("*mujoco*") if path.is_file())))
        library = load_library(Path(__file__).with_name("step.c"), (INCLUDE, package / "include"))
        library.catch_errors(engine.mju_setLogHandler)
        groups = (own.bodies, own.joints, own.colliders, own.rays, own.actuators)
        return address_of(library.advance), Struct(
            *(own.model._address, own.data._address, own.substeps, own.z_up),
            np.zeros(own.model.nq + 2 * own.model.nv),
            *(member for group in groups for member in (len(group), group)),
            *(address_of(getattr(engine, name)) for name in _FUNCTIONS),
        )

    def _explain(self, status: int) -> str:
        if status >= tables.BAD_MASS:
            return f"{self._bodies[status - tables.BAD_MASS].path} was given a mass or inertia that is not positive"
        model, data, kinds = self._tables.model, self._tables.data, mujoco.mjtWarning
        if status == tables.WEDGED:
            first, second = (model.geom(geom).name for geom in data.contact[step.wedged(self._tables)].geom)
            return f"{first} and {second} overlap in a direction that no joint lets them move; part or filter them"
        for kind in (kinds.mjWARN_BADQPOS, kinds.mjWARN_BADQACC, kinds.mjWARN_BADQVEL, kinds.mjWARN_INERTIA):
            if data.warning[kind].number:
                firsts = model.jnt_qposadr if kind == kinds.mjWARN_BADQPOS else model.jnt_dofadr
                name = model.joint(np.searchsorted(firsts, data.warning[kind].lastinfo, "right") - 1).name.split()[0]
                return f"the rigid solver became unstable at {name}: its position or motion is over 1e10, or not finite"
        said = [mujoco.mju_warningText(kind, found.lastinfo) for kind, found in enumerate(data.warning) if found.number]
        return f"the rigid solver failed: {' '.join(said) or 'it is out of memory or met a singular system'}"

    def save(self) -> object:
        model = self._tables.model
        state = np.zeros(mujoco.mj_stateSize(model, _STATE))
        mujoco.mj_getState(model, self._tables.data, state, _STATE)
        return [state, *(getattr(model, name).copy() for name in _MASS_ARRAYS)]

    def restore(self, state: object) -> None:
        values, *masses = cast(list[Array], state)
        self._set_masses(masses)
        mujoco.mj_resetData(self._tables.model, self._tables.data)
        mujoco.mj_setState(self._tables.model, self._tables.data, values, _STATE)
