"""The ports and tables of one fluid. fluid.c has the physics."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.solvers.liquids import geoms_of, mesh_triangles

_OUT = Role.OUTPUT
FLUID = PortLayout(
    [
        PortSpec("count", _OUT, "", "of particles"),
        PortSpec("mass", _OUT, "kg"),
        PortSpec("volume", _OUT, "m3", "each particle's mass over its density, summed"),
        PortSpec("level", _OUT, "m", "the mean height of its free surface, world"),
        PortSpec("level_spread", _OUT, "m", "the standard deviation of that height"),
        vector_port("centroid", _OUT, "m", "world"),
        vector_port("velocity", _OUT, "m/s", "of the centroid, world"),
        PortSpec("kinetic_energy", _OUT, "J"),
        PortSpec("density_error", _OUT, "1", "the largest compression of any particle"),
        vector_port("force", _OUT, "N", "on all colliders, as a mean over the last tick; world"),
    ]
)
#: As in fluid.h: the room for pairs for each particle, and the doubles in a Pair and in a Particle.
_PAIRS, _PAIR, _PARTICLE = 80, 5, 44
_FASTER = "Raise lunco:substeps, and lunco:fluid:soundSpeed if it is authored."
_FAULTS = (
    "{fluid} is crushed or has exploded. " + _FASTER,
    "{fluid} starts inside {wall}. Move one of them, or make the fluid smaller.",
    "{fluid} was driven into {wall}. " + _FASTER,
    "{wall} is too light for the particles of {fluid}. Make its body heavier, or lower lunco:fluid:soundSpeed.",
)


@dataclass(frozen=True)
class Fluid:
    """In SI and in the world."""

    path: str
    points: Array
    velocity: Array
    up: Array
    spacing: float
    density: float
    sound: float
    viscosity: float
    walls: tuple[Collider, ...]


class Particles(Part):
    code = Path(__file__).parent

    def __init__(self, fluid: Fluid) -> None:
        super().__init__(fluid.path)
        self._fluid, self._points, self._culprit = fluid, 0, indices([0])

    def declare(self, ports: PortRegistry) -> None:
        self.give(ports, self.name, FLUID)
        self._points = ports.allocate(self._fluid.points.ravel().tolist())

    def deformed(self) -> Mapping[str, int]:
        return {self.name: self._points}

    def bind(self, model: Any, data: Any) -> Struct:
        it, count = self._fluid, len(self._fluid.points)
        geoms = [geom for _, geom in geoms_of(model, it.walls, it.path)]
        self._planes = [_planes(model, geom) for geom in geoms]
        rows = ((geom, len(planes), planes.ctypes.data, 0) for geom, planes in zip(geoms, self._planes, strict=True))
        walls = table(rows, geom=int, n_planes=int, planes=int, sums=(float, 8))
        self.state = [it.points.copy(), np.tile(it.velocity, (count, 1)), np.zeros(3)]
        buckets = 2 << count.bit_length()
        return Struct(
            self.slot(self.name),
            self._points,
            count,
            *map(float, (it.spacing, it.density, it.sound, it.viscosity, *it.up)),
            *self.state,
            len(walls),
            walls,
            np.zeros((count, _PARTICLE)),
            np.zeros((count * _PAIRS, _PAIR)),
            np.full((count, 3), np.inf),
            buckets,
            np.zeros(buckets + 1, np.int64),
            np.zeros((count, 7)),
            np.zeros(count + 1, np.int64),
            np.zeros(count * _PAIRS, np.int32),
            self._culprit,
            0,
        )

    def explain(self, status: int, model: Any, data: Any) -> str:
        wall = model.geom(int(self._culprit[0])).name.partition(" ")[0] if status > 1 else ""
        return _FAULTS[status - 1].format(fluid=self.name, wall=wall)


def _planes(model: Any, geom: int) -> Array:
    """The outward normal and the offset of each face of a convex mesh."""
    if model.geom_dataid[geom] < 0:
        return np.zeros((0, 4))
    a, b, c = mesh_triangles(model, geom).swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1, keepdims=True)
    planes = np.column_stack([normals, (normals * a).sum(axis=1)])
    sound = areas[:, 0] > 1e-6 * areas.max()  # a sliver's normal is noise
    return np.ascontiguousarray(planes[sound] / areas[sound])
