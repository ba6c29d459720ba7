"""Bodies' states as users see them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.poses import Array
from lunco.swarm.crowd import product, turned
from lunco.swarm.layout import ALIVE, ASLEEP, KIND, TOUCHING, Layout, Rows


@dataclass(frozen=True, eq=False)
class States:
    """Of some bodies at one tick, with a row each. All is of a body's origin, in the world and in SI."""

    tick: int
    position: Array
    #: w first.
    quat: Array
    velocity: Array
    angvel: Array
    custom: Array
    alive: NDArray[np.bool_]
    asleep: NDArray[np.bool_]
    touching: NDArray[np.bool_]


def decode(layout: Layout, rows: Rows, tick: int) -> States:
    """`rows` has the same bodies from each buffer of `STATE`. A sleeper's velocity is 0."""
    flags = rows["spins"][:, 3]
    asleep, framings = flags & ASLEEP != 0, layout.framings[flags & KIND].astype(float)
    quat = product(
        np.roll(rows["quats"], 1, axis=1).astype(float), np.roll(framings[:, 4:8], 1, axis=1) * [1, -1, -1, -1]
    )
    quat /= np.linalg.norm(quat, axis=1, keepdims=True)
    arm = turned(quat, framings[:, :3] * rows["motions"][:, 3:])
    velocity, spin = (
        np.where(asleep[:, None], 0, each[:, :3]).astype(float) for each in (rows["motions"], rows["spins"].view("f4"))
    )
    position, custom = layout.lattice.decode(rows["places"]) - arm, rows["customs"].astype(float)
    touching = rows["notes"] & TOUCHING != 0
    return States(
        tick, position, quat, velocity - np.cross(spin, arm), spin, custom, flags & ALIVE != 0, asleep, touching
    )
