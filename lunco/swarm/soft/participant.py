"""One GPU cloth or soft block in the port graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from lunco.graph import Frame, Participant, PortLayout, PortRegistry, PortSpec, Role, Routine
from lunco.placements import Placed, Placer
from lunco.rigid.poses import Array
from lunco.solvers.deformable.nodes import ATTACHMENT
from lunco.solvers.soft_block.gauge import SOFT_BLOCK
from lunco.swarm.soft.body import SoftBody
from lunco.swarm.soft.rows import MEASURE, NODE, RANGE, STRESS, joined, origin_of

if TYPE_CHECKING:
    from lunco.gpu import Readback
    from lunco.swarm.soft.solver import Solver

_TICK = PortSpec("result_tick", Role.OUTPUT, description="the tick that these outputs describe", integer=True)
_STRAIN = PortSpec("strain", Role.OUTPUT, description="largest principal strain of a face")
_VACUUM = PortLayout([PortSpec("air_density", Role.INPUT, "kg/m3", "0, since cloth on the GPU meets no air")])
_BLOCK = [spec for spec, _ in SOFT_BLOCK.entries.values()]
_PIN = PortLayout(ATTACHMENT.entries[f"outputs:{name}"][0] for name in ("force", "load"))

#: The share of its volume at which a tetrahedron is crushed.
_FLAT = 0.01
_IN_AIR, _NOT_FINITE, _CRUSHED, _LOST = range(1, 5)
_FAULTS = {
    _IN_AIR: ".inputs:air_density is not 0, but cloth on the GPU meets no air",
    _NOT_FINITE: " has a state that is not finite; raise lunco:substeps on the PhysicsScene, or its stiffness",
    _CRUSHED: " is crushed flat or inside out; it is too soft for its load",
    _LOST: f" has gone more than {RANGE:g} m from where it began",
}


class SoftParticipant(Participant, Placer):
    _solver: Solver
    _readback: Readback[int]

    def __init__(self, body: SoftBody, substeps: int, delay: int, dt: float, up: Array) -> None:
        self.name, self.body, self.substeps = body.lattice.path, body, substeps
        self.placed = Placed(meshes={self.name: 0})
        self._delay, self._dt, self._up, self._origin = delay, dt, up, origin_of(body)
        self._air: list[int] = []
        self._at_start: object = None

    def declare(self, ports: PortRegistry) -> None:
        lattice, is_cloth = self.body.lattice, self.body.columns is None
        own = PortLayout([*lattice.ports(), *([_STRAIN] if is_cloth else _BLOCK), _TICK])
        layouts = {self.name: own} | {each.path: _PIN for each in lattice.attachments}
        blocks = [ports.declare(path, layout) + np.arange(len(layout.default)) for path, layout in layouts.items()]
        self._outputs = np.concatenate(blocks)
        self._air = [ports.declare(self.name, _VACUUM)] if is_cloth else []

    def _open(self) -> None:
        from lunco.gpu import Readback
        from lunco.swarm.soft.solver import Solver

        self._solver, self._readback = Solver(self.body, self.substeps, self._dt), Readback()
        self._at_start = self.save()

    def start(self, frame: Frame) -> None:
        if self._at_start:
            self.restore(self._at_start)
        else:
            self._open()
        positions, volume = self.body.lattice.positions, self.body.rest[0].sum()
        still = np.zeros_like(positions)
        frame.slots[self._outputs] = self._summary(frame.tick, positions, still, still, 0.0, volume)

    def advance(self) -> Routine:
        return Routine(self._tick, self._outputs.tolist(), explain=lambda status: self.name + _FAULTS[status])

    def _tick(self, frame: Frame) -> int:
        if frame.slots[self._air].any():
            return _IN_AIR
        self._readback.send(self._solver.tick(), frame.tick + 1, self._solver.results())
        while len(self._readback) > self._delay:
            tick, contents = self._readback.receive()
            if status := self._fault(*(rows := _rows(contents))):
                return status
            self._publish(frame, tick, *rows)
        return 0

    def spoilt(self) -> str:
        """A fault that is still in flight, since the run may end before it arrives."""
        for tick, contents in self._readback.save() if self._at_start else ():
            if status := self._fault(*_rows(contents)):
                return f"in tick {tick}, {self.name}{_FAULTS[status]}"
        return ""

    def _fault(self, nodes: NDArray[np.void], measures: NDArray[np.void]) -> int:
        if (measures["volume"] <= _FLAT * self.body.rest[0]).any():
            return _CRUSHED
        if not all(np.isfinite(each).all() for each in (nodes["rest"], nodes["velocity"], measures["strain"])):
            return _NOT_FINITE
        return _LOST if np.abs(joined(nodes)).max() > RANGE else 0

    def _publish(self, frame: Frame, tick: int, nodes: NDArray[np.void], measures: NDArray[np.void]) -> None:
        strain, volume = measures["strain"].max(), measures["volume"].sum(dtype=float)
        state = joined(nodes) + self._origin, nodes["velocity"].astype(float), nodes["pull"]
        frame.slots[self._outputs] = self._summary(tick, *state, strain, volume)

    def _summary(
        self, tick: int, positions: Array, velocities: Array, pulls: Array, strain: float, volume: float
    ) -> Array:
        """The outputs, in the order in which they are declared."""
        lattice, heights = self.body.lattice, positions @ self._up
        speed, mass = np.linalg.norm(velocities, axis=1).max(), lattice.masses.sum()
        centre = (lattice.masses[:, None] * positions).sum(axis=0) / mass
        found = [heights.min(), heights.max(), centre, speed, mass, positions[lattice.shown].ravel()]
        if (ends := self.body.columns) is None:
            found += [strain, tick]
        else:
            was, now = (np.linalg.norm(x[ends[:, 1]] - x[ends[:, 0]], axis=1) for x in (lattice.positions, positions))
            found += [(was - now).mean(), strain, volume, tick]
        for held in (list(each.nodes) for each in lattice.attachments):
            force = pulls[held].sum(axis=0, dtype=float) + lattice.masses[held].sum() * self.body.gravity
            found += [force, np.linalg.norm(force)]
        return np.hstack(found)

    def place(self, origin: NDArray[np.float64]) -> Any:
        if not self._at_start:
            self._open()
        return self._solver.place(origin)

    def save(self) -> object:
        return self._solver.save(), self._readback.save()

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        from lunco import gpu

        if not within(self.name):
            return {}
        lattice, buffers = self.body.lattice, self._solver.buffers
        return {
            "nodes": gpu.read(buffers["nodes"], NODE, len(lattice.masses)),
            "stresses": gpu.read(buffers["stresses"], STRESS, len(lattice.elements)),
            "results in flight": [(tick, _rows(contents)) for tick, contents in self._readback.save()],
        }

    def restore(self, state: object) -> None:
        buffers, flying = cast(tuple[Any, Any], state)
        self._solver.restore(buffers)
        self._readback.restore(flying)


def _rows(contents: list[bytes]) -> tuple[NDArray[np.void], NDArray[np.void]]:
    return np.frombuffer(contents[0], NODE), np.frombuffer(contents[1], MEASURE)
