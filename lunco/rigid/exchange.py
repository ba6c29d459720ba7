"""What the rigid solver offers to a solver that runs elsewhere: its bodies' motion, and a way to push them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortRegistry
from lunco.native import Struct, address_of
from lunco.rigid.part import Part, table

#: Of a body's origin, in the world. `mobility` takes an impulse and a moment to the changes of velocity and spin.
_MOTION = np.dtype(
    [
        ("position", float, 3),
        ("quat", float, 4),
        ("velocity", float, 3),
        ("spin", float, 3),
        ("mobility", float, (6, 6)),
    ]
)


class Exchange(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(
        self, carriers: Sequence[str], reacting: Collection[str], substeps: int, meet: Callable[[int], None]
    ) -> None:
        """If any of the `carriers` is `reacting`, `meet` is called at the start of each substep, to fill `impulses`."""
        super().__init__("exchange")
        self._carriers, self._reacting, self._meet = carriers, reacting, meet
        #: At the start of each substep of the last tick.
        self.motions = np.zeros((substeps, len(carriers)), _MOTION)
        #: For the present substep: N·s, and N·m·s about each carrier's origin.
        self.impulses = np.zeros((len(carriers), 6))
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self._call)
        self._failure: BaseException = RuntimeError()

    def _call(self, substep: int) -> int:
        """No exception may pass through C."""
        try:
            self._meet(substep)
        except BaseException as error:
            self._failure = error
            return 1
        return 0

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def bind(self, model: Any, data: Any) -> Struct:
        self.state = [self.impulses]
        carriers = table(((model.body(path).id, path in self._reacting) for path in self._carriers), id=int, reacts=int)
        meet = address_of(self._callback) if self._reacting else 0
        return Struct(len(carriers), carriers, self.motions, self.impulses, np.zeros(12 * model.nv), meet, 0)

    def row_names(self) -> Mapping[int, Sequence[Hashable]]:
        return {0: self._carriers}

    def explain(self, status: int, model: Any, data: Any) -> str:
        raise self._failure
