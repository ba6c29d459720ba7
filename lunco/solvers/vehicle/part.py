"""The ports and tables of vehicles. wheels.c moves them."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.names import geom_prims
from lunco.rigid.part import Part, table
from lunco.rigid.parts.contacts import contact_slots
from lunco.rigid.scene import Scene
from lunco.solvers.vehicle.description import Vehicle, Wheel

_IN, _OUT = Role.INPUT, Role.OUTPUT
VEHICLE = PortLayout(
    [
        PortSpec("motor_torque", _IN, "N.m", "into the gearbox"),
        PortSpec("gear", _IN, "1", "counted from 1; 0 is neutral", (1.0,)),
        PortSpec("steer", _IN, "1", "clamped to ±1; positive turns left"),
        PortSpec("brake", _IN, "1", "clamped to 0..1"),
        PortSpec("motor_speed", _OUT, "rad/s", "of the gearbox's input; 0 in neutral"),
        PortSpec("forward_speed", _OUT, "m/s", "of the body's origin, world"),
    ]
)
WHEEL = PortLayout(
    [
        PortSpec("grounded", _OUT, description="whether its ray reaches the ground"),
        PortSpec("compression", _OUT, "m", "above its travel, the bump stop acts"),
        PortSpec("steer_angle", _OUT, "rad", "about up"),
        PortSpec("spin_angle", _OUT, "rad", "positive when it has rolled forward"),
        PortSpec("spin", _OUT, "rad/s"),
        PortSpec("load", _OUT, "N", "along the ground's normal"),
        PortSpec("traction", _OUT, "N", "the ground's force on it, forward"),
        PortSpec("side_force", _OUT, "N", "the ground's force on it, to the left"),
        PortSpec("slip", _OUT, "1", "0 when it rolls freely, 1 when it is locked"),
    ]
)
_SIZES = ("radius", "inertia", "travel", "stiffness", "damping", "brake_torque")
_TYRE = ("peak_friction", "peak_slip", "sliding_friction", "relaxation", "rolling_resistance")
#: An input, and what some wheel needs for it to act: the field and its attribute.
_NEEDS = (
    ("motor_torque", "driven", "driven"),
    ("steer", "steered", "steered"),
    ("brake", "brake_torque", "brakeTorque"),
)
_THROWING = 3.0  # m/s, of a depth over a substep. The bump stop gives up to a third of that
_MOTION = 8  # the numbers in wheels.c's Motion


class Vehicles(Part):
    code = Path(__file__).with_name("wheels.c")

    def __init__(self, scene: Scene, vehicles: Sequence[Vehicle]) -> None:
        super().__init__("vehicles")
        self._scene, self._vehicles = scene, vehicles
        self._warned: set[str] = set()

    def declare(self, ports: PortRegistry) -> None:
        self._contacts = contact_slots(self._scene, ports)
        for vehicle in self._vehicles:
            self.give(ports, vehicle.path, VEHICLE)
            for wheel in vehicle.wheels:
                self.give(ports, wheel.path, WHEEL)

    def caveats(self) -> Mapping[int, str]:
        return {
            self.slot(vehicle.path)
            + VEHICLE.offset(f"inputs:{port}"): f"has no effect: no wheel has lunco:wheel:{name}"
            for vehicle in self._vehicles
            for port, need, name in _NEEDS
            if not any(getattr(wheel, need) for wheel in vehicle.wheels)
        }

    def begin(self, frame: Frame) -> None:
        substep, at = frame.dt / self._scene.substeps, WHEEL.offset("outputs:compression")
        for vehicle in (each for each in self._vehicles if each.path not in self._warned):
            depth, path = max((frame.slots[self.slot(w.path) + at] - w.travel, w.path) for w in vehicle.wheels)
            if depth / substep > _THROWING:
                self._warned.add(vehicle.path)
                text = "warning: %s starts %.3g m past its travel, so its bump stop throws the vehicle\n    %s"
                logging.getLogger("lunco").warning(text, path, depth, "Place the vehicle higher.")

    def bind(self, model: Any, data: Any) -> Struct:
        rows, first_wheel, first_ratio = [], 0, 0
        for it in self._vehicles:
            driven = sum(wheel.driven for wheel in it.wheels)
            ranges = first_wheel, len(it.wheels), first_ratio, len(it.ratios)
            numbers = (*it.forward, *it.up, *it.pivot, it.curvature, it.efficiency, it.mobility)
            rows.append(((self.slot(it.path), model.body(it.path).id, *ranges, driven), numbers))
            first_wheel, first_ratio = first_wheel + len(it.wheels), first_ratio + len(it.ratios)
        vehicles = table(rows, counts=(int, 7), numbers=(float, 12))
        wheels = table(
            (self._row(wheel) for it in self._vehicles for wheel in it.wheels), counts=(int, 3), numbers=(float, 14)
        )
        ratios = np.array([ratio for it in self._vehicles for ratio in it.ratios])
        now, after = np.zeros((2, len(wheels), _MOTION))
        self.state = [now, started := indices([0] * len(wheels))]
        return Struct(len(vehicles), vehicles, wheels, ratios, self._grips(model), now, after, started, started.copy())

    def _row(self, wheel: Wheel) -> tuple[Any, ...]:
        numbers = (*wheel.hub, *(getattr(wheel, name) for name in _SIZES + _TYRE))
        return (self.slot(wheel.path), wheel.driven, wheel.steered), numbers

    def _grips(self, model: Any) -> Any:
        """For each geom, the most static and dynamic friction that it allows a tyre, and its contact ports."""
        materials = {collider.path: collider.material for collider in self._scene.colliders}
        rows = []
        for path in geom_prims(model):
            it = materials.get(path)
            rows.append(((it.static_friction, it.dynamic_friction) if it else math.inf, self._contacts.get(path, -1)))
        return table(rows, friction=(float, 2), slot=int)

    def row_names(self) -> Mapping[int, Sequence[str]]:
        paths = [wheel.path for vehicle in self._vehicles for wheel in vehicle.wheels]
        return {0: paths, 1: paths}

    def explain(self, status: int, model: Any, data: Any) -> str:
        vehicle = self._vehicles[status - 1]
        return f"{vehicle.path}.inputs:gear is no whole number from 0 to {len(vehicle.ratios)}, its last gear"
