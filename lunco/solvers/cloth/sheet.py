"""Wind and tearing, and cloth's own ports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.graph import Alarm, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Part, table, vector_port
from lunco.solvers.deformable.nodes import Lattice

_IN, _OUT = Role.INPUT, Role.OUTPUT


class Sheet(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(
        self, lattice: Lattice, faces: NDArray[np.int64], whole: NDArray[np.int64], drag: float, tear_strain: float
    ) -> None:
        """`faces` and `whole` are by triangle."""
        super().__init__(lattice.path)
        self._lattice, self._faces, self._whole = lattice, faces, whole
        self._constants = float(drag), float(tear_strain)

    def declare(self, ports: PortRegistry) -> None:
        specs = [
            vector_port("wind", _IN, "m/s", "the air's velocity, world"),
            PortSpec("air_density", _IN, "kg/m3", "0 is a vacuum", (1.225,)),
            vector_port("wind_force", _OUT, "N", "of the air on the whole cloth, world"),
            PortSpec("strain", _OUT, description="largest principal strain of a face that is left"),
            PortSpec("torn", _OUT, description="how many faces have torn away"),
            PortSpec("faces", _OUT, description="1 for each that is left", default=(1.0,) * int(self._faces[-1] + 1)),
        ]
        self.give(ports, self.name, PortLayout(specs))

    def _output(self, name: str) -> int:
        first, layout = self.blocks[self.name]
        return first + layout.offset(f"outputs:{name}")

    def torn(self) -> Mapping[str, int]:
        return {self.name: self._output("faces")}

    def alarms(self) -> Iterator[Alarm]:
        yield Alarm(self._output("torn"), self.name, "torn", "warning")

    def bind(self, model: Any, data: Any) -> Struct:
        lattice = self._lattice
        corners = lattice.positions[lattice.elements]
        sides = corners[:, 1:] - corners[:, :1]
        rest = np.linalg.inv(sides @ sides.transpose(0, 2, 1)).reshape(-1, 4)
        rows = zip(lattice.elements, self._faces, rest, strict=True)
        triangles = table(rows, nodes=(int, 3), face=int, rest=(float, 4))
        flex = lattice.flex(model)
        stiffness = model.flex_stiffness[model.flex_stiffnessadr[flex] :][: 21 * len(triangles)]
        self.state = [stiffness]
        return Struct(
            self.slot(self.name),
            *lattice.first(model),
            *self._constants,
            len(triangles),
            triangles,
            self._whole,
            stiffness,
        )

    def explain(self, status: int, model: Any, data: Any) -> str:
        if status == 1:
            return f"{self.name}.inputs:air_density is negative"
        return f"{self.name} is too light for its wind at this substep; raise lunco:substeps on the PhysicsScene"
