"""A soft block's own ports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Part, table
from lunco.rigid.poses import Array
from lunco.solvers.deformable.nodes import Lattice

_OUT = Role.OUTPUT
SOFT_BLOCK = PortLayout(
    [
        PortSpec("compression", _OUT, "m", "mean loss of height between the faces that began as top and bottom"),
        PortSpec("strain", _OUT, description="largest change of length over length, of an edge of its lattice"),
        PortSpec("volume", _OUT, "m3"),
    ]
)


def columns(lattice: Lattice, grid: NDArray[np.int64], up: Array) -> NDArray[np.int64]:
    """The nodes at the two ends of each upright row."""
    edges = lattice.positions[[grid[-1, 0, 0], grid[0, -1, 0], grid[0, 0, -1]]] - lattice.positions[0]
    upright = int(np.argmax(np.abs(edges @ up) / np.linalg.norm(edges, axis=1)))
    return grid.take([0, -1], upright).swapaxes(upright, 2).reshape(-1, 2)


class Gauge(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, lattice: Lattice, grid: NDArray[np.int64], up: Array) -> None:
        """`grid` has the nodes by their place in the box."""
        super().__init__(lattice.path)
        self._lattice, self._columns = lattice, columns(lattice, grid, up)

    def declare(self, ports: PortRegistry) -> None:
        self.give(ports, self.name, SOFT_BLOCK)

    def _spans(self, pairs: NDArray[np.int64]) -> tuple[int, NDArray[np.void]]:
        ends = self._lattice.positions[pairs]
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        return len(pairs), table(zip(pairs, lengths, strict=True), nodes=(int, 2), length=float)

    def bind(self, model: Any, data: Any) -> Struct:
        elements = self._lattice.elements
        edges = np.unique(np.sort(elements[:, np.transpose(np.triu_indices(4, 1))].reshape(-1, 2)), axis=0)
        return Struct(
            self.slot(self.name),
            self._lattice.first(model)[0],
            *self._spans(self._columns),
            *self._spans(edges),
            len(elements),
            np.ascontiguousarray(elements),
        )

    def explain(self, status: int, model: Any, data: Any) -> str:
        return f"{self.name} is crushed inside out; it is too soft for its load"
