"""Rays that are cast each tick."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.scene import Scene

_OUT = Role.OUTPUT
RAY = PortLayout(
    [
        PortSpec("ray_distance", _OUT, "m", "0 on a miss"),
        PortSpec("ray_hit_valid", _OUT),
        vector_port("ray_hit_position", _OUT, "m", "world"),
        vector_port("ray_hit_normal", _OUT, "1", "world"),
        PortSpec("ray_sample_time", _OUT, "s"),
    ]
)


class Rays(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("rays")
        self._rays = scene.rays

    def declare(self, ports: PortRegistry) -> None:
        for ray in self._rays:
            self.give(ports, ray.path, RAY)

    def bind(self, model: Any, data: Any) -> Struct:
        rows = ((self.slot(r.path), model.body(r.body or 0).id, r.origin, r.direction, r.reach) for r in self._rays)
        rays = table(rows, slot=int, body=int, origin=(float, 3), direction=(float, 3), reach=float)
        return Struct(len(rays), rays)
