"""Bodies as a stage places them, before a solver is chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.poses import Array, quaternion
from lunco.stage.arrays import Indices
from lunco.swarm.bodies import Group
from lunco.swarm.models import Model

UNTURNED = (1.0, 0.0, 0.0, 0.0)


def product(first: Array, second: Array) -> Array:
    """Of quaternions with w first: the second turn, and then the first."""
    (a, b, c, d), (w, x, y, z) = first.T, second.T
    real, i = a * w - b * x - c * y - d * z, a * x + b * w + c * z - d * y
    return np.stack([real, i, a * y - b * z + c * w + d * x, a * z + b * y - c * x + d * w], axis=-1)


def turned(quats: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(quats[..., 1:], vectors)
    return np.asarray(vectors + quats[..., :1] * twice + np.cross(quats[..., 1:], twice))


@dataclass(frozen=True, eq=False)
class Crowd:
    """The instances of a PointInstancer or an emitter. A rigid body is read as a crowd of one."""

    path: str
    models: tuple[Model, ...]
    #: For each body: its number in `models`, and its scale.
    model: Indices
    scale: Array
    #: Of each body's own frame, in SI, with w first.
    position: Array
    quat: Array
    velocity: Array
    spin: Array
    alive: NDArray[np.bool_]
    #: As in `Group`.
    rate: float | None = None
    carrier: str | None = None
    sites: int = 0

    def moved(self, pose: Array, scale: float) -> Crowd:
        turn = pose[:3, :3].T
        return replace(
            self,
            scale=self.scale * scale,
            position=self.position @ (turn * scale) + pose[:3, 3],
            quat=self.quat @ product(quaternion(pose), np.eye(4)),
            velocity=self.velocity @ (turn * scale),
            spin=self.spin @ turn,
        )

    def in_world(self, vectors: list[Array | None]) -> Array:
        """For each body, a vector of its model, in the axes of `position`."""
        table = np.array([np.zeros(3) if each is None else each for each in vectors]).reshape(-1, 3)
        return turned(self.quat, table[self.model]) if table.any() else np.zeros_like(self.position)

    def centres(self) -> tuple[Array, Array, Array]:
        """The position, velocity and spin of each centre of mass. A model's own motion adds to its instance's."""
        arms = self.in_world([each.centre for each in self.models]) * self.scale[:, np.newaxis]
        velocity = self.velocity + self.in_world([each.body.velocity for each in self.models])
        if arms.any():
            velocity += np.cross(self.spin, arms)
        return self.position + arms, velocity, self.spin + self.in_world([each.body.spin for each in self.models])

    def group(self, *, crowd: bool) -> Group:
        kinds = tuple(each.kind() for each in self.models)
        position, velocity, spin = self.centres()
        quat = self.quat
        if any(kind.turn != UNTURNED for kind in kinds):
            quat = product(quat, np.array([kind.turn for kind in kinds])[self.model])
        state = (position, quat, velocity, spin, self.alive)
        group = Group(self.path, crowd, kinds, self.model, self.scale, *state)
        return replace(group, rate=self.rate, carrier=self.carrier, sites=self.sites)
