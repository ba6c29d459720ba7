"""A GPU cloth or soft block, frozen and in SI, and what its solver works out from that at load."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.solvers.deformable.nodes import Lattice
from lunco.stage.arrays import Indices

#: The most that (substep × an element's own angular frequency)² may be.
_STEADY = 0.5


@dataclass(frozen=True, eq=False)
class SoftBody:
    lattice: Lattice
    #: The first element of each patch, and then the number of elements. A patch is a face of cloth or a block's cell.
    patches: Indices
    #: Pa, a ratio, and s.
    young: float
    poisson: float
    damping: float
    #: In m, that its nodes keep from colliders.
    clearance: float
    gravity: Array
    colliders: tuple[Collider, ...]
    #: Of cloth, in m.
    thickness: float = 0.0
    #: Of a block: the nodes at the two ends of each upright row.
    columns: Indices | None = None

    @property
    def dimensions(self) -> int:
        return int(self.lattice.elements.shape[1]) - 1

    @property
    def moduli(self) -> tuple[float, float]:
        """Stress over strain, in Pa, for a strain that is the same in all directions and for one that has no trace."""
        return self.young / (1 - (self.dimensions - 1) * self.poisson), self.young / (1 + self.poisson)

    @functools.cached_property
    def inverse_masses(self) -> Array:
        """0 for a node that is pinned."""
        found = 1 / self.lattice.masses
        found[[node for each in self.lattice.attachments for node in each.nodes]] = 0
        return found

    @functools.cached_property
    def rest(self) -> tuple[Array, Array]:
        """Of each element: its volume, and a row for each corner but the first with the slope of that corner's share.

        The slopes are in 1/m, along axes of the element's own. A triangle's lie in its plane.
        """
        corners = self.lattice.positions[self.lattice.elements]
        sides = np.linalg.qr((corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1), mode="r")
        if self.dimensions == 2:
            return np.abs(np.linalg.det(sides)) / 2 * self.thickness, np.linalg.inv(sides)
        sides *= np.sign(np.linalg.det(sides))[:, None, None]
        return np.linalg.det(sides) / 6, np.linalg.inv(sides)

    def substeps(self, seconds: float) -> int:
        """The fewest in which one pass over the elements keeps up with their forces."""
        volumes, slopes = self.rest
        slopes = np.concatenate([-slopes.sum(axis=1, keepdims=True), slopes], axis=1)
        give = (self.inverse_masses[self.lattice.elements] * (slopes**2).sum(axis=2)).sum(axis=1) / self.dimensions
        return math.ceil(seconds * math.sqrt(self.moduli[0] * (volumes * give).max() / _STEADY))

    @functools.cached_property
    def colours(self) -> Indices:
        """For each patch, the least number that no earlier patch which shares a node with it has."""
        taken, found = [0] * len(self.lattice.masses), []
        for elements in np.split(self.lattice.elements, self.patches[1:-1]):
            nodes = set(elements.ravel().tolist())
            found.append(colour := _first_free(taken[node] for node in nodes))
            for node in nodes:
                taken[node] |= 1 << colour
        return np.array(found)


def _first_free(masks: Iterable[int]) -> int:
    """The lowest bit that none of them has."""
    union = functools.reduce(int.__or__, masks)
    return (~union & (union + 1)).bit_length() - 1
