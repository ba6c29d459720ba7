"""Rows for the kernels of `wgsl/orders.wgsl`."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from lunco.gpu import Program
    from lunco.swarm.solver import Solver

POSITION, QUAT, VELOCITY, SPIN, IMPULSE, AT_A_POINT, VALUES, REMOVAL = (1 << bit for bit in range(8))
ORDER = np.dtype(
    [
        *((name, "u4") for name in ("body", "what", "earlier", "emitter")),
        ("place", "u4", 4),
        *((name, "f4", 4) for name in ("quat", "linear", "angular")),
    ]
)


class Orders:
    """One kernel with its rows. It takes nothing of the device until it has some."""

    def __init__(self, solver: Solver, kernel: str, clashes: Any = None) -> None:
        self._solver, self._kernel, self._clashes = solver, kernel, clashes
        self._room = self._count = 0

    @functools.cached_property
    def _program(self) -> Program:
        from lunco import gpu

        return gpu.own_program(Path(__file__).with_name("wgsl") / "orders.wgsl")

    def load(self, rows: NDArray[np.void]) -> None:
        from lunco import gpu

        self._count = len(rows)
        if self._count > self._room:
            self._room = max(64, self._count, min(2 * self._room, 1 << 16))
            self._rows = gpu.make_buffer(16 + ORDER.itemsize * self._room, f"commands for {self._count:,} GPU bodies")
            own = {"framings": gpu.make_buffer(self._solver.layout.framings), "orders": self._rows}
            self._group = self._program.bind(
                self._solver.buffers | own | {"clashes": self._clashes or gpu.make_buffer(4)}
            )
        if self._count:
            gpu.write(self._rows, np.array([self._count], np.uint32))
            gpu.write(self._rows, rows, 16)

    def dispatch(self, computing: Any) -> None:
        from lunco.swarm.solver import WIDTH

        if self._count:
            computing.set_bind_group(0, self._group)
            self._program.dispatch(computing, self._kernel, -(-self._count // WIDTH))

    def run(self, rows: NDArray[np.void]) -> None:
        """Between two ticks."""
        from lunco import gpu

        self.load(rows)
        encoder = gpu.get_device().create_command_encoder()
        self.dispatch(computing := encoder.begin_compute_pass())
        computing.end()
        gpu.get_device().queue.submit([encoder.finish()])
