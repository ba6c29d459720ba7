"""What the rigid solver offers to a solver that runs elsewhere: its bodies' motion, and a way to push them."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Collection, Generator, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortRegistry
from lunco.native import Struct, address_of
from lunco.rigid.linkage import FREE, scalar_joints
from lunco.rigid.part import Part, table
from lunco.rigid.scene import Scene

_MET, _FAILED, _RECOUNTED = range(3)
#: Of a body's origin, in the world. `mobility` takes an impulse and a moment to the changes of velocity and spin,
#: as one contact must reckon with them.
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
        self, scene: Scene, carriers: Sequence[str], reacting: Collection[str], meet: Callable[[int], bool]
    ) -> None:
        """If any of the `carriers` is `reacting`, `meet` is called at the start of each substep.

        It fills `impulses` and `contacts`. Or it corrects `contacts` and gives False, to be called again.
        """
        super().__init__("exchange")
        self._scene, self._carriers, self._reacting, self._meet = scene, carriers, reacting, meet
        #: At the start of each substep of the last tick.
        self.motions = np.zeros((scene.substeps, len(carriers)), _MOTION)
        #: For the present substep: N·s, and N·m·s about each carrier's origin.
        self.impulses = np.zeros((len(carriers), 6))
        #: How many may act on each in the next substep, and 1 once bodies have been put in place, until it is cleared.
        self.contacts, self.disturbed = np.zeros(len(carriers), np.int64), np.zeros(1, np.int64)
        self._failure: BaseException = RuntimeError()
        next(serving := self._serve())
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(serving.send)

    def _serve(self) -> Generator[int, int, None]:
        """No exception may pass through C. A function would meet a pending Ctrl-C before it had reached its `try`."""
        outcome = _MET
        while True:
            try:
                while True:
                    outcome = _MET if self._meet((yield outcome)) else _RECOUNTED
            except GeneratorExit:
                return
            except BaseException as error:
                self._failure, outcome = error, _FAILED

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def bind(self, model: Any, data: Any) -> Struct:
        self.state = [self.impulses, self.contacts, self.disturbed]
        driven = {body.path: model.joint(body.path + FREE).dofadr[0] for body in self._scene.bodies if body.kinematic}
        rows = ((model.body(path).id, path in self._reacting, driven.get(path, -1)) for path in self._carriers)
        carriers = table(rows, id=int, reacts=int, driven=int)
        firm = (
            (model.joint(name).id, not (drive and drive.crush))
            for joint in (link.joint for link in self._scene.links if link.joint)
            for index, name in scalar_joints(joint).items()
            if not (drive := joint.freedoms[index].drive) or math.isinf(drive.limit)
        )
        drives = table(firm, joint=int, sprung=float)
        scratch = np.zeros(model.nC), np.zeros(model.nv), np.zeros(6 * model.nv)
        meet = address_of(self._callback) if self._reacting else 0
        return Struct(len(carriers), carriers, len(drives), drives, self.motions, *self.state, *scratch, meet, 0)

    def row_names(self) -> Mapping[int, Sequence[Hashable]]:
        return {0: self._carriers, 1: self._carriers, 2: ()}

    def explain(self, status: int, model: Any, data: Any) -> str:
        raise self._failure
