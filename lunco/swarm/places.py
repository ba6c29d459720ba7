"""Positions as 42-bit whole numbers, so that a body far from the origin moves and touches as finely as a near one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.poses import Array

_HALF = 1 << 41
_SHIFTS = np.array([0, 10, 20])


@dataclass(frozen=True, eq=False)
class Lattice:
    #: In the world, a whole number of quanta from its origin. A quantum is a power of two, in m.
    origin: Array
    quantum: float

    @property
    def reach(self) -> float:
        """How far from the origin a body may be along an axis, in m."""
        return (_HALF - 2) * self.quantum

    def holds(self, positions: Array) -> NDArray[np.bool_]:
        return np.asarray((np.abs(positions - self.origin) <= self.reach).all(axis=-1))

    def encode(self, positions: Array) -> NDArray[np.uint32]:
        """(n, 4), as `places` of state.wgsl. What is out of reach goes to the edge."""
        quanta = np.rint(np.clip(positions - self.origin, -self.reach, self.reach) / self.quantum).astype(np.int64)
        quanta += _HALF
        return np.column_stack([quanta & 0xFFFFFFFF, (quanta >> 32 << _SHIFTS).sum(axis=1)]).astype(np.uint32)

    def decode(self, places: NDArray[np.uint32]) -> Array:
        wide = places.astype(np.int64)
        return np.asarray((((wide[:, 3:] >> _SHIFTS & 1023) << 32 | wide[:, :3]) - _HALF) * self.quantum + self.origin)


def choose_lattice(box: Array, thinnest: float, largest: float, reach: float) -> Lattice:
    """For bodies within a box, with radii between these, that may go at least `reach` from its middle. All in m."""
    reach = max(reach, 16 * float(np.ptp(box, axis=0).max()))
    # Two bodies that touch must be under 2³¹ quanta apart.
    quantum = float(2.0 ** np.ceil(np.log2(max(thinnest * 2.0**-19, largest * 2.0**-28, reach / _HALF))))
    return Lattice(np.round(box.mean(axis=0) / quantum) * quantum, quantum)
