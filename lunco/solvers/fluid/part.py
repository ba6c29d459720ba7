"""The ports and tables of one fluid. fluid.c has the physics."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.parts.contacts import contact_slots
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.liquids import pose_in_body, triangles_of
from lunco.stage.arrays import unit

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
#: The shapes that walls.c has formulas for, in its order. Any other is triangles.
_EXACT = ("plane", "box", "ellipsoid", "capsule", "cylinder")
_FASTER = "Raise lunco:substeps, and lunco:fluid:soundSpeed if it is authored."
_FAULTS = (
    "{fluid} is crushed or has exploded. " + _FASTER,
    "{fluid} starts inside or behind {wall}. Move one of them, or make the fluid smaller.",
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

    def __init__(self, scene: Scene, fluid: Fluid) -> None:
        super().__init__(fluid.path)
        self._scene, self._fluid, self._points, self._culprit = scene, fluid, 0, indices([0])

    def declare(self, ports: PortRegistry) -> None:
        self.give(ports, self.name, FLUID)
        self._contacts = contact_slots(self._scene, ports)
        self._points = ports.allocate(self._fluid.points.ravel().tolist())

    def deformed(self) -> Mapping[str, int]:
        return {self.name: self._points}

    def row_names(self) -> Mapping[int, Sequence[Hashable]]:
        return dict.fromkeys((0, 1), range(len(self._fluid.points))) | {2: range(3)}

    def bind(self, model: Any, data: Any) -> Struct:
        it, count = self._fluid, len(self._fluid.points)
        self._faces = [(faces, np.zeros(len(faces), np.int64)) for faces in map(_faces, it.walls)]
        rows = []
        for wall, (faces, near) in zip(it.walls, self._faces, strict=True):
            pose, shape = pose_in_body(self._scene, wall), (*_EXACT, wall.shape).index(wall.shape)
            words = (
                model.body(wall.body or 0).id,
                shape,
                len(faces),
                self._contacts[wall.path],
                faces.ctypes.data,
                near.ctypes.data,
            )
            rows.append((words, wall.size, pose[:3, 3], pose[:3, :3].T.ravel(), 0))
        walls = table(rows, words=(int, 6), size=(float, 3), origin=(float, 3), axes=(float, 9), scratch=(float, 21))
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
        wall = self._fluid.walls[int(self._culprit[0])].path if status > 1 else ""
        return _FAULTS[status - 1].format(fluid=self.name, wall=wall)


def _faces(wall: Collider) -> Array:
    """For each triangle: its corners, its normal, and the centre and the radius of a ball about it."""
    if wall.shape in _EXACT:
        return np.zeros((0, 16))
    corners = triangles_of(wall)
    normals, centres = (
        unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])),
        corners.mean(axis=1),
    )
    radii = np.linalg.norm(corners - centres[:, np.newaxis], axis=2).max(axis=1)
    return np.ascontiguousarray(np.column_stack([corners.reshape(-1, 9), normals, centres, radii]))
