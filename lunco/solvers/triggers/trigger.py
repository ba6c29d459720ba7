from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import Alarm, Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.part import Draft, Part, table
from lunco.rigid.poses import quaternion
from lunco.solvers.volumes import Volume

TRIGGER = PortLayout(
    [
        PortSpec("occupied", Role.OUTPUT, description="1 while a body overlaps it"),
        PortSpec("count", Role.OUTPUT, description="the bodies that overlap it"),
        PortSpec("entries", Role.OUTPUT, description="how often a body has entered"),
    ]
)


class Trigger(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, volume: Volume, watched: Sequence[str]) -> None:
        super().__init__(f"{volume.path} trigger")
        self._volume, self._watched = volume, watched

    def declare(self, ports: PortRegistry) -> None:
        self.give(ports, self._volume.path, TRIGGER)
        self._flags = ports.allocate([0.0] * 2 * len(self._watched))

    def alarms(self) -> Iterator[Alarm]:
        for number, body in enumerate(self._watched):
            for offset, name in enumerate(("enter", "exit")):
                yield Alarm(self._flags + 2 * number + offset, self._volume.path, name, other=body)

    def row_names(self) -> dict[int, Sequence[str]]:
        return {0: self._watched}

    def carry(self, previous: Trigger, frame: Frame) -> None:
        """The next tick counts a body that was spawned inside."""
        known = set(previous._watched)
        self.state[0][[row for row, path in enumerate(self._watched) if path not in known]] = 0

    def extend(self, draft: Draft) -> None:
        """A geom that collides with nothing. Rays pass what is wholly transparent."""
        volume = self._volume
        is_ball = volume.shape == "ellipsoid" and np.allclose(volume.size, volume.size[0], rtol=1e-9)
        draft.bodies[volume.body][0].add_geom(
            name=f"trigger {volume.path}",
            type=getattr(mujoco.mjtGeom, "mjGEOM_SPHERE" if is_ball else f"mjGEOM_{volume.shape.upper()}"),
            size=volume.size[[0, 2, 1]] if volume.shape == "cylinder" else volume.size,
            pos=volume.pose[:3, 3],
            quat=quaternion(volume.pose),
            contype=0,
            conaffinity=0,
            rgba=(0, 0, 0, 0),
        )

    def bind(self, model: Any, data: Any) -> Struct:
        #: For each body: whether it is inside, has been during this tick, and has ever entered.
        marks = np.zeros((len(self._watched), 3), np.int64)
        self.state = [marks]
        bodies = table(((model.body(path).id,) for path in self._watched), id=int)
        own = model.geom(f"trigger {self._volume.path}").id
        return Struct(self.slot(self._volume.path), self._flags, own, len(bodies), bodies, marks)
