"""Reads vehicles and their wheels."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.rigid.bodies import Body
from lunco.rigid.owners import is_body, mount, owner
from lunco.rigid.part import Part
from lunco.rigid.poses import AXES, Array
from lunco.rigid.scene import Scene
from lunco.solvers.amounts import amount
from lunco.solvers.unmet import listed, report_unmet
from lunco.solvers.vehicle.description import Vehicle, Wheel
from lunco.solvers.vehicle.part import Vehicles
from lunco.stage import Stage, applied_schemas

_DIRECTIONS = AXES | {f"-{name}": -axis for name, axis in AXES.items()}


def _wheel(stage: Stage, prim: Usd.Prim, hub: Array) -> Wheel:
    m, kg = stage.metres, stage.kilograms
    radius = amount(stage, prim, "lunco:wheel:radius", None, m)
    peak = amount(stage, prim, "lunco:tyre:peakFriction", 1)
    wheel = Wheel(
        str(prim.GetPath()),
        hub,
        radius,
        inertia=amount(stage, prim, "lunco:wheel:inertia", None, kg * m * m),
        travel=amount(stage, prim, "lunco:wheel:travel", radius, m),
        stiffness=amount(stage, prim, "lunco:wheel:stiffness", None, kg),
        damping=amount(stage, prim, "lunco:wheel:damping", None, kg, zero=True),
        brake_torque=amount(stage, prim, "lunco:wheel:brakeTorque", 0, kg * m * m, zero=True),
        driven=bool(stage.number(prim, "lunco:wheel:driven", 0)),
        steered=bool(stage.number(prim, "lunco:wheel:steered", 0)),
        peak_friction=peak,
        peak_slip=amount(stage, prim, "lunco:tyre:peakSlip", 0.1),
        sliding_friction=amount(stage, prim, "lunco:tyre:slidingFriction", 0.8 * peak, zero=True),
        relaxation=amount(stage, prim, "lunco:tyre:relaxationLength", radius / 2, m),
        rolling_resistance=amount(stage, prim, "lunco:tyre:rollingResistance", 0, zero=True),
    )
    if wheel.peak_slip >= 1:
        attribute = prim.GetAttribute("lunco:tyre:peakSlip")
        raise stage.refusal(attribute, f"is {wheel.peak_slip:g}", "Author less than 1, which is a locked wheel's slip.")
    if wheel.sliding_friction > peak:
        attribute = prim.GetAttribute("lunco:tyre:slidingFriction")
        raise stage.refusal(attribute, f"is above the peak friction, {peak:g}", "Author that or less.")
    return wheel


def _steering(stage: Stage, prim: Usd.Prim, wheels: Sequence[Wheel], forward: Array) -> tuple[Array, float]:
    """The pivot, and the curvature of its path at full lock."""
    pivot = np.mean([wheel.hub for wheel in wheels if not wheel.steered] or [wheel.hub for wheel in wheels], axis=0)
    wheelbase = max((abs((wheel.hub - pivot) @ forward) for wheel in wheels if wheel.steered), default=math.inf)
    if wheelbase < 1e-6:
        remedy = "Steer wheels that are ahead of or behind the others, or correct lunco:vehicle:forwardAxis."
        raise stage.refusal(prim, "has its steered wheels beside the middle of the others, so it cannot turn", remedy)
    if (lock := amount(stage, prim, "lunco:vehicle:maxSteer", 30, zero=True)) >= 90:
        raise stage.refusal(prim.GetAttribute("lunco:vehicle:maxSteer"), f"is {lock:g}", "Author less than 90 degrees.")
    return pivot, math.tan(math.radians(lock)) / wheelbase


def _mobility(body: Body, wheels: Sequence[Wheel], up: Array) -> Array:
    """The accelerations of the points where the wheels stand, for unit forces there: 3n × 3n, in the body's frame."""
    arms = np.vstack([np.cross(np.eye(3), wheel.hub - wheel.radius * up - body.centre) for wheel in wheels])
    moves = np.tile(np.eye(3), (len(wheels), 1))
    return np.asarray(moves @ moves.T / body.mass + arms @ np.linalg.solve(body.inertia, arms.T))


def _strongest_gravity(stage: Stage, scene: Scene, body: Body) -> float:
    """Of the scene's, and that of each gravity volume were it to reach the body at time 0."""
    found = [float(np.linalg.norm(scene.gravity))]
    for well in (prim for prim in stage.prims if "LunCoGravityAPI" in applied_schemas(prim)):
        if str(well.GetPath()) not in stage.refused and owner(stage, well) != body.path:
            parameter, radius = (stage.number(well, f"lunco:gravity:{name}", 0) for name in ("parameter", "radius"))
            distance = max(math.dist(stage.world(well)[:3, 3], body.pose[:3, 3]) / stage.metres, radius) or math.inf
            uniform = math.hypot(*stage.vector(well, "lunco:gravity:acceleration", 3) or ())
            found.append((uniform + parameter / distance**2) * stage.metres)
    return max(found)


def _longest_substep(gravity: float, body: Body, wheels: Sequence[Wheel], up: Array, mobility: Array) -> float:
    """Springs act explicitly, which is stable while (ωh)² + 2 h × damping / mass < 4. Above 1 is kept for bumps."""
    along, weight = np.outer(up, up), body.mass * gravity / len(wheels)
    springs, dampers = np.zeros((2, *mobility.shape))
    for index, wheel in enumerate(wheels):
        own = (slice(3 * index, 3 * index + 3),) * 2
        tyre = weight * wheel.peak_friction / (wheel.peak_slip * wheel.relaxation)
        springs[own], dampers[own] = wheel.stiffness * along + tyre * (np.eye(3) - along), wheel.damping * along
    squared, decay = (np.linalg.eigvals(mobility @ each).real.max() for each in (springs, dampers))
    return float(1 / (decay + math.sqrt(decay**2 + squared)))


def _report_filtered(stage: Stage, scene: Scene, prim: Usd.Prim, body: Body, wheels: Sequence[Wheel]) -> None:
    """What is jointed to it stays beside it, so that counts only if a wheel's ray starts out through its bounds."""
    heights = np.linspace([-it.radius for it in wheels], [it.travel for it in wheels], 65)[..., np.newaxis]
    points = (heights * stage.up + [wheel.hub for wheel in wheels]) @ body.pose[:3, :3].T + body.pose[:3, 3]
    joints = (other for other in stage.prims if other.IsA(UsdPhysics.Joint))
    ends = (joint.GetRelationship(f"physics:body{side}").GetTargets() for joint in joints for side in (0, 1))
    jointed = {str(above) for targets in ends for target in targets for above in target.GetPrefixes()}
    own = [body.path, *(each.path for each in scene.colliders if each.body == body.path)]
    found = []
    for it in scene.colliders:
        if it.enabled and it.body != body.path and not all(scene.filters.may_collide(path, it.path) for path in own):
            crossed = (abs((points - it.pose[:3, 3]) @ it.pose[:3, :3]) <= it.size).all(axis=-1).any()
            found += [it.path] * bool(crossed or not {body.path, it.body} <= jointed)
    if found:
        message = f"has wheels that stand on {listed(found)}, whatever the collision filters or a joint say"
        stage.warn(prim, message, "Keep them out of the wheels' way.")


def _vehicle(stage: Stage, scene: Scene, prim: Usd.Prim, body: Body, wheels: Sequence[Wheel]) -> Vehicle:
    if body.kinematic:
        raise stage.refusal(prim, "is a kinematic vehicle, which no wheel can move", "Remove physics:kinematicEnabled.")
    if not wheels:
        raise stage.refusal(prim, "is a vehicle with no wheels", "Apply LunCoWheelAPI to prims below it.")
    if np.linalg.det(stage.world(prim)) < 0:
        raise stage.refusal(prim, "is a mirrored vehicle, which is not supported", "Give it a positive scale.")
    level = {name: axis for name, axis in _DIRECTIONS.items() if not axis @ stage.up}
    forward = level[stage.choice(prim, "lunco:vehicle:forwardAxis", "Y" if stage.z_up else "-Z", level)]
    ratios = stage.vector(prim, "lunco:vehicle:gearRatios") or (1.0,)
    if not all(0 < abs(ratio) < math.inf for ratio in ratios):
        remedy = "Author finite ratios other than 0. Gear 0 is neutral, and needs none."
        raise stage.refusal(prim.GetAttribute("lunco:vehicle:gearRatios"), f"is {list(ratios)}", remedy)
    if (efficiency := amount(stage, prim, "lunco:vehicle:efficiency", 1)) > 1:
        raise stage.refusal(prim.GetAttribute("lunco:vehicle:efficiency"), f"is {efficiency:g}", "Author 1 or less.")
    mobility = _mobility(body, wheels, stage.up)
    longest = _longest_substep(_strongest_gravity(stage, scene, body), body, wheels, stage.up, mobility)
    if (needed := math.ceil(stage.dt / longest)) > scene.substeps:
        message = f"has springs, dampers or tyres too stiff for {scene.substeps} substeps in a tick"
        raise stage.refusal(
            prim, message, f"Author `int lunco:substeps = {needed}` on the PhysicsScene, or soften them."
        )
    _report_filtered(stage, scene, prim, body, wheels)
    pivot, curvature = _steering(stage, prim, wheels, forward)
    most = float(np.linalg.eigvalsh(mobility).max())
    return Vehicle(body.path, tuple(wheels), forward, stage.up, pivot, curvature, ratios, efficiency, most)


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    report_unmet(stage, scene, prims)
    chassis = {str(prim.GetPath()): prim for prim in prims if "LunCoVehicleAPI" in applied_schemas(prim)}
    mounted: dict[str, list[tuple[Usd.Prim, Array]]] = defaultdict(list)
    for prim in prims:
        with stage.reading(prim):
            if "LunCoWheelAPI" in applied_schemas(prim):
                body, local = mount(stage, prim)
                if body not in chassis or prim == chassis[body]:
                    remedy = "Put it below a rigid body that has LunCoVehicleAPI. A wheel is no body of its own."
                    raise stage.refusal(prim, "is a wheel with no vehicle", remedy)
                mounted[body].append((prim, local[:3, 3]))
    bodies, vehicles = {body.path: body for body in scene.bodies}, []
    for path, prim in chassis.items():
        wheels = []
        for wheel, hub in mounted[path]:
            with stage.reading(wheel):
                wheels.append(_wheel(stage, wheel, hub))
        with stage.reading(prim):
            if not is_body(stage, prim):
                raise stage.refusal(prim, "is a vehicle, but no rigid body", "Apply PhysicsRigidBodyAPI.")
            if path in bodies and len(wheels) == len(mounted[path]):
                vehicles.append(_vehicle(stage, scene, prim, bodies[path], wheels))
        if not (vehicles and vehicles[-1].path == path):  # wires to its ports need no errors of their own
            stage.refused.update([path, *(str(wheel.GetPath()) for wheel, _ in mounted[path])])
    return [Vehicles(scene, vehicles)] if vehicles else []
