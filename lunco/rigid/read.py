"""Reads a stage's physics, and reports what is authored but has no effect."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from lunco import limits
from lunco.errors import Place
from lunco.rigid.bodies import Body, Load, read_body
from lunco.rigid.colliders import read_collider, refuse_instanced_physics
from lunco.rigid.filters import read_filters
from lunco.rigid.materials import read_material
from lunco.rigid.mounted import read_mounted
from lunco.rigid.owners import is_body, owner
from lunco.rigid.poses import Array
from lunco.rigid.read_joints import read_joints
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.rigid.trees import arrange, usable
from lunco.stage import Stage, applied_schemas
from lunco.stage.foreign import DRIVETRAINS, topic_of
from lunco.stage.stage import PHYSICS
from lunco.text import elsewhere

LUNAR_GRAVITY = 1.62  # m/s²
_EARTH_GRAVITY = 9.81  # what UsdPhysics gives a scene with no magnitude
_LONGEST_SUBSTEP = 1 / 480  # s
_ROVER_SUBSTEP = 1 / 3840  # s; the Rust simulator's, for which its rovers' springs are chosen
_WHEEL_MASS = "lunco:wheel:mass"


def read_scene(stage: Stage, *, needed: bool = False, taken: Collection[str] = ()) -> Scene | None:
    """None if the stage has no physics, unless the scene is `needed` for another solver.

    The bodies and colliders at the paths in `taken` are not its own. The collision filters know them all the same.
    """
    colliders: dict[str | None, list[Collider]] = defaultdict(list)
    loads: dict[str | None, list[Load]] = defaultdict(list)
    own = stage.without(taken).prims if taken else stage.prims
    moving = [prim for prim in own if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
    if len(moving) > limits.BODIES.most:
        raise limits.BODIES.error(stage.place(str(moving[limits.BODIES.most].GetPath())))
    for prim in own:
        with stage.reading(prim):
            if prim.HasAPI(UsdPhysics.MaterialAPI):
                read_material(stage, prim)  # one that nothing is bound to is checked too
            if prim.IsA(UsdGeom.PointInstancer):
                refuse_instanced_physics(stage, prim)
            if "PhysicsCollisionAPI" in applied_schemas(prim):
                collider = read_collider(stage, prim)
                colliders[collider.body].append(collider)
            if "LunCoWheelAPI" in applied_schemas(prim) and (mass := stage.number(prim, _WHEEL_MASS, 0, least=0)):
                loads[owner(stage, prim)].append((mass * stage.kilograms, stage.world(prim)[:3, 3]))
    joints, filtered, (rays, actuators) = read_joints(stage), read_filters(stage), read_mounted(stage)
    bodies = []
    for prim in own:
        with stage.reading(prim):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI) and not is_body(stage, prim) and owner(stage, prim.GetParent()):
                remedy = "Move it out of that body, or remove its PhysicsRigidBodyAPI so that it rides along."
                raise stage.refusal(prim, "is static, but lies below a body that moves", remedy)
            if is_body(stage, prim):
                bodies.append(read_body(stage, prim, colliders[path := str(prim.GetPath())], loads[path]))
    shapes = [collider for group in colliders.values() for collider in group]
    warn_of_rolling(stage, bodies, shapes)
    gravity, substeps = _settings(stage, falling=needed or any(not body.kinematic for body in bodies))
    if not (bodies or shapes or rays or needed):
        return None
    joints = usable(stage, bodies, joints)
    links = arrange(stage, bodies, joints)
    known = {None, *(body.path for body in bodies)}  # a body that was refused takes its parts with it
    return Scene(
        gravity,
        stage.z_up,
        substeps,
        tuple(links),
        tuple(sorted((shape for shape in shapes if shape.body in known), key=lambda shape: shape.path)),
        tuple(ray for ray in rays if ray.body in known),
        tuple(actuator for actuator in actuators if actuator.body in known),
        filtered,
        joints=tuple(joints),
    )


def warn_of_rolling(stage: Stage, bodies: Sequence[Body], shapes: Sequence[Collider]) -> None:
    """Once, however many bodies have rolling friction."""
    dynamic = {body.path for body in bodies if not body.kinematic}
    rolling = [
        each.path for each in shapes if each.body in dynamic and each.material and each.material.rolling_friction
    ]
    if rolling:
        message = f"has lunco:gpu:rollingFriction, which the CPU's solver does not feel{elsewhere(rolling)}"
        stage.diagnostics.warning(stage.place(min(rolling)), message, "Let the GPU own it, or bind another material.")


def _settings(stage: Stage, *, falling: bool) -> tuple[Array, int]:
    """Gravity in m/s², and the solver's steps in a tick."""
    scenes = [prim for prim in stage.prims if prim.IsA(UsdPhysics.Scene)]
    sprung = any({"LunCoWheelAPI", "PhysxVehicleSuspensionAPI"} <= set(applied_schemas(prim)) for prim in stage.prims)
    longest = _ROVER_SUBSTEP if sprung else _LONGEST_SUBSTEP
    gravity, substeps = -LUNAR_GRAVITY * stage.up, math.ceil(stage.nominal_dt / longest - 1e-9)
    if falling and not UsdGeom.StageHasAuthoredMetersPerUnit(stage.usd):
        message = "has no metersPerUnit, so USD takes its lengths as centimetres"
        stage.diagnostics.warning(Place(stage.file), message, "Author `metersPerUnit = 1` for metres.")
    if falling and not scenes:
        message = f"has no PhysicsScene, so gravity is lunar: {LUNAR_GRAVITY} m/s²"
        stage.diagnostics.warning(Place(stage.file), message, "Add a PhysicsScene to choose it.")
    for other in scenes[1:]:
        stage.warn(other, f"has no effect: {scenes[0].GetPath()} is the PhysicsScene", "Keep only one.")
    for scene in scenes[:1]:
        with stage.reading(scene):
            direction = np.array(stage.vector(scene, "physics:gravityDirection", 3) or (0, 0, 0))
            direction = direction / np.linalg.norm(direction) if direction.any() else -stage.up
            magnitude = stage.number(scene, "physics:gravityMagnitude", -math.inf) * stage.metres
            if -math.inf < magnitude < 0:
                message = f"is negative, which UsdPhysics takes as Earth's {_EARTH_GRAVITY} m/s²"
                stage.warn(scene.GetAttribute("physics:gravityMagnitude"), message, "Author a positive number.")
            gravity = direction * (magnitude if magnitude >= 0 else _EARTH_GRAVITY)
            substeps = round(min(stage.number(scene, "lunco:substeps", substeps, least=1), 1e6))
    return gravity, max(1, substeps)


def report_unread(stage: Stage) -> None:
    """Physics attributes that no reader has asked for, unless they hold their fallbacks. One warning for each set."""
    found: dict[str, list[Usd.Property]] = defaultdict(list)
    for prim in stage.prims:
        names = [n for n in prim.GetAuthoredPropertyNames() if n.startswith(PHYSICS)]
        if not names or str(prim.GetPath()) in stage.refused or _is_off(prim):
            continue
        unread = [name for name in names if not stage.was_read(prim, name) and not _is_fallback(stage, prim, name)]
        if foreign := list(filter(topic_of, unread)):
            path, message = str(prim.GetPath()), f"the solver does not use {', '.join(foreign)}"
            remedy = "They are PhysX's. lunco's own vehicles apply LunCoVehicleAPI."
            stage.diagnostics.not_run(DRIVETRAINS, path, stage.place(f"{path}.{foreign[0]}"), message, remedy)
        if unread := [name for name in unread if name not in foreign]:
            found[", ".join(unread)].append(prim.GetProperty(unread[0]))
    for unused, items in found.items():
        remedy = "It is not supported, or the prim lacks the API schema that it belongs to."
        stage.warn(items[0], f"the solver does not use {unused}{elsewhere(items)}", remedy)


def _is_off(prim: Usd.Prim) -> bool:
    """The other settings of what is switched off are no mistake."""
    switches = (prim.GetAttribute(f"physics:{name}Enabled") for name in ("joint", "rigidBody"))
    return any(switch and switch.Get() is False for switch in switches)


def _is_fallback(stage: Stage, prim: Usd.Prim, name: str) -> bool:
    value = stage.value(prim, name)
    if name == "physics:collisionEnabled" and value is False:  # true of what is no collider, too
        return True
    return value is not None and bool(value == prim.GetPrimDefinition().GetAttributeFallbackValue(name))
