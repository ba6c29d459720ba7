"""Thrusters and torquers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Part, table
from lunco.rigid.scene import Scene

FORCE_ACTUATOR = PortLayout([PortSpec("force_command", Role.INPUT, "N", "clamped to 0..maxForce")])
TORQUE_ACTUATOR = PortLayout([PortSpec("torque_command", Role.INPUT, "N.m", "clamped to ±maxTorque")])


class Actuators(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("actuators")
        self._actuators = scene.actuators

    def declare(self, ports: PortRegistry) -> None:
        for actuator in self._actuators:
            self.give(ports, actuator.path, TORQUE_ACTUATOR if actuator.turns else FORCE_ACTUATOR)

    def bind(self, model: Any, data: Any) -> Struct:
        rows = (
            (self.slot(a.path), model.body(a.body).id, a.turns, a.origin, a.direction, a.limit) for a in self._actuators
        )
        actuators = table(rows, slot=int, body=int, turns=int, origin=(float, 3), direction=(float, 3), limit=float)
        return Struct(len(actuators), actuators)
