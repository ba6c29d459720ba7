"""The ports and tables of all the stage's water. water.c has the physics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.liquids import pose_in_body
from lunco.solvers.water.hulls import hull_of

_OUT = Role.OUTPUT
_CURRENT = vector_port("current", Role.INPUT, "m/s", "world; it carries the waves along")
BODY = PortLayout(
    [
        PortSpec("submerged_volume", _OUT, "m3"),
        vector_port("buoyancy", _OUT, "N", "the water's pressure on it, world"),
        vector_port("buoyancy_center", _OUT, "m", "of the submerged volume, world; the centre of mass while dry"),
        vector_port("water_drag", _OUT, "N", "in the last substep, world"),
    ]
)
PROBE = PortLayout(
    [
        PortSpec("surface_valid", _OUT, "", "whether it is within a water's outline; if not, the others are 0"),
        PortSpec("surface_height", _OUT, "m", "of the surface above or below it, world"),
        PortSpec("immersion", _OUT, "m", "how far it is below the surface"),
        vector_port("water_velocity", _OUT, "m/s", "at the probe, or at the surface below it; world"),
    ]
)


@dataclass(frozen=True)
class Water:
    """In SI. Its frame has its origin on the calm surface; the rows of `axes` are along, across and up."""

    path: str
    origin: Array
    axes: Array
    size: Array
    depth: float
    density: float
    drag: float
    damping: float
    #: The sum over its waves, and the sum at which the steepest breaks.
    amplitude: float
    breaking: float
    shortest: float
    #: For each: its share of the amplitude, wave number, heading's cosine and sine, angular frequency and phase.
    waves: Array
    #: The points that it is drawn with, along and across.
    grid: Array


@dataclass(frozen=True)
class Probe:
    """In the frame of its body, or of the world if it has none."""

    path: str
    body: str | None
    origin: Array


class Waters(Part):
    code = Path(__file__).with_name("water.c")

    def __init__(
        self, scene: Scene, colliders: Sequence[Collider], waters: Sequence[Water], probes: Sequence[Probe]
    ) -> None:
        super().__init__("water")
        self._scene, self._colliders, self._waters, self._probes = scene, colliders, waters, probes
        self._bodies = [body.path for body in scene.bodies]
        self._surfaces: dict[str, int] = {}
        self._probe_slots: list[int] = []

    def declare(self, ports: PortRegistry) -> None:
        for water in self._waters:
            text, limits = "the sum over its waves, which keep their proportions", (0, water.breaking)
            amplitude = PortSpec("amplitude", Role.INPUT, "m", text, (water.amplitude,), limits=limits)
            self.give(ports, water.path, PortLayout([amplitude, _CURRENT]))
            self._surfaces[water.path] = ports.allocate([0.0] * 3 * len(water.grid))
        self._probe_slots = [self.give(ports, probe.path, PROBE) for probe in self._probes]
        for path in self._bodies:
            self.give(ports, path, BODY)

    def deformed(self) -> Mapping[str, int]:
        return self._surfaces

    def row_names(self) -> dict[int, list[str]]:
        return {0: [water.path for water in self._waters], 1: self._bodies}

    def bind(self, model: Any, data: Any) -> Struct:
        shortest = min(water.shortest for water in self._waters)
        shapes, rows = [], []
        for collider in self._colliders:
            pose = pose_in_body(self._scene, collider)
            points, faces = hull_of(collider, pose, shortest)
            shapes.append((points, faces))
            words = (
                self._bodies.index(str(collider.body)),
                len(points),
                points.ctypes.data,
                len(faces),
                faces.ctypes.data,
            )
            rows.append((words, pose[:3, 3], np.linalg.norm(points - pose[:3, 3], axis=1).max()))
        hulls = table(rows, words=(int, 5), middle=(float, 3), radius=float)
        bodies = table(((self.slot(p), model.body(p).id, 0) for p in self._bodies), slot=int, id=int, sums=(float, 33))
        places = zip(self._probe_slots, self._probes, strict=True)
        mounts = ((slot, model.body(probe.body or 0).id, probe.origin) for slot, probe in places)
        probes = table(mounts, slot=int, body=int, origin=(float, 3))
        waters = table(map(self._row, self._waters), words=(int, 6), numbers=(float, 19))
        drifts, memories = np.zeros((len(waters), 3)), np.zeros((len(bodies), 19))
        self.state, self._shapes = [drifts, memories], shapes
        samples = np.zeros((max((len(points) for points, _ in shapes), default=0), 9))
        tables = (member for each in (waters, bodies, hulls, probes) for member in (len(each), each))
        return Struct(*tables, drifts, memories, samples)

    def _row(self, it: Water) -> tuple[Any, ...]:
        slots = self.slot(it.path), self._surfaces[it.path]
        words = (*slots, len(it.waves), it.waves.ctypes.data, len(it.grid), it.grid.ctypes.data)
        return words, (*it.origin, *it.axes.ravel(), *it.size, it.depth, it.density, it.drag, it.damping, it.breaking)

    def explain(self, status: int, model: Any, data: Any) -> str:
        water = self._waters[status - 1]
        return f"{water.path}.inputs:amplitude must be from 0 to {water.breaking:.3g} m, beyond which its waves break"
