"""The rows of a soft body's buffers, as `wgsl/rows.wgsl` has them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.poses import Array
from lunco.swarm.soft.body import SoftBody

#: A position is a whole number of these, in m, and a rest. So float32 loses no slow motion, however far a node goes.
STEP = 2.0**-10
#: How far from its origin a node may go, in m.
RANGE = 1e6

SETTINGS = np.dtype(
    [
        ("gravity", "f4", 3),
        *((name, "f4") for name in ("substep", "bulk", "shear", "damping", "slowing", "clearance", "friction")),
        *((name, "u4") for name in ("nodes", "elements", "shown")),
    ]
)
NODE = np.dtype(
    {
        "names": ["steps", "rest", "inverse_mass", "velocity", "pull", "hold"],
        "formats": ["3i4", "3f4", "f4", "3f4", "3f4", "3f4"],
        "offsets": [0, 16, 28, 32, 48, 64],
        "itemsize": 80,
    }
)
ELEMENT = np.dtype([("corners", "u4", 4), ("slopes", "f4", (3, 4)), ("volume", "f4"), ("spare", "f4", 3)])
STRESS = np.dtype([("own", "f4", (3, 4)), ("world", "f4", (3, 4))])
MEASURE = np.dtype([("strain", "f4"), ("volume", "f4")])


def origin_of(body: SoftBody) -> Array:
    """The point of the world from which its nodes and colliders are counted."""
    return np.asarray(body.lattice.positions.mean(axis=0))


def split(positions: Array) -> tuple[Array, Array]:
    """As steps and a rest."""
    steps = np.rint(positions.clip(-RANGE, RANGE) / STEP)
    return steps, positions - steps * STEP


def joined(nodes: NDArray[np.void]) -> Array:
    return np.asarray(nodes["steps"] * STEP + nodes["rest"])
