"""A soft body's buffers on the device, and the kernels of its tick."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco import gpu
from lunco.placements import PLACEMENT
from lunco.rigid.poses import Array
from lunco.swarm.colliders import lay_out
from lunco.swarm.soft.body import SoftBody
from lunco.swarm.soft.rows import ELEMENT, MEASURE, NODE, SETTINGS, STRESS, origin_of, split

_WGSL, _GROUP = Path(__file__).with_name("wgsl"), 64
#: The halves of `move_nodes`, in their order.
_FINISH, _PREDICT = 0, 1


class Solver:
    def __init__(self, body: SoftBody, substeps: int, dt: float) -> None:
        self._body, self._substeps, self._origin = body, substeps, origin_of(body)
        shift = np.zeros((4, 4))
        shift[:3, 3] = self._origin
        obstacles = lay_out(body.colliders, lambda _: 0, lambda collider: collider.pose - shift, lambda _: 1)
        order = np.argsort(body.colours, kind="stable")
        tables = {
            **obstacles.tables,
            "settings": _settings(body, dt / substeps),
            "nodes": self._nodes(),
            "elements": _elements(body),
            "patches": np.column_stack([body.patches[:-1], body.patches[1:]])[order].astype(np.uint32),
            "shown": body.lattice.shown.astype(np.uint32),
        }
        sizes = {
            "owners": 1024,
            "eye": 32,
            "stresses": len(body.lattice.elements) * STRESS.itemsize,
            "measures": len(body.lattice.elements) * MEASURE.itemsize,
            "placements": len(body.lattice.shown) * PLACEMENT.itemsize,
        }
        contents: dict[str, Any] = {**tables, **sizes}
        self.buffers = {name: gpu.make_buffer(each, body.lattice.path) for name, each in contents.items()}
        self._moving = gpu.own_program(_WGSL / "move.wgsl", **{**obstacles.symbols, "ROUND": True})
        self._straining = gpu.own_program(_WGSL / "strain.wgsl", CLOTH=body.dimensions == 2)
        self._first, self._between, self._last = (
            self._bind(self._moving, *halves) for halves in ((_PREDICT, 2), (_FINISH, 2), (_FINISH, 1))
        )
        counts = np.bincount(body.colours).tolist()
        self._colours = [
            (self._bind(self._straining, end - count, end), count)
            for end, count in zip(np.cumsum(counts).tolist(), counts, strict=True)
        ]

    def _nodes(self) -> NDArray[np.void]:
        rows = np.zeros(len(self._body.lattice.masses), NODE)
        rows["steps"], rows["rest"] = split(self._body.lattice.positions - self._origin)
        rows["inverse_mass"] = self._body.inverse_masses
        return rows

    def _bind(self, program: gpu.Program, first: int, end: int) -> Any:
        return program.bind({**self.buffers, "span": gpu.make_buffer(np.array([first, end], np.uint32))})

    def tick(self) -> Any:
        """An encoder with a tick in it, ready to be submitted."""
        lattice, encoder = self._body.lattice, gpu.get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()

        def dispatch(program: gpu.Program, entry: str, group: Any, threads: int) -> None:
            computing.set_bind_group(0, group)
            program.dispatch(computing, entry, -(-threads // _GROUP))

        for substep in range(self._substeps):
            dispatch(self._moving, "move_nodes", self._between if substep else self._first, len(lattice.masses))
            for group, count in self._colours:
                dispatch(self._straining, "solve", group, count)
        dispatch(self._moving, "move_nodes", self._last, len(lattice.masses))
        dispatch(self._straining, "measure", self._colours[0][0], len(lattice.elements))
        computing.end()
        return encoder

    def results(self) -> list[tuple[Any, int, int]]:
        """The `NODE` and `MEASURE` rows, as parts for a `Readback`."""
        lattice = self._body.lattice
        return [
            (self.buffers["nodes"], 0, len(lattice.masses) * NODE.itemsize),
            (self.buffers["measures"], 0, len(lattice.elements) * MEASURE.itemsize),
        ]

    def place(self, origin: Array) -> Any:
        steps, rest = np.zeros(4, np.int32), np.zeros(4, np.float32)
        steps[:3], rest[:3] = split(origin - self._origin)
        gpu.write(self.buffers["eye"], np.concatenate([steps, rest.view(np.int32)]))
        program = gpu.own_program(_WGSL / "place.wgsl")
        program.run("place", -(-len(self._body.lattice.shown) // _GROUP), self.buffers)
        return self.buffers["placements"]

    def save(self) -> dict[str, Any]:
        return {name: gpu.duplicate(self.buffers[name]) for name in ("nodes", "stresses")}

    def restore(self, saved: dict[str, Any]) -> None:
        for name, buffer in saved.items():
            gpu.overwrite(self.buffers[name], buffer)


def _settings(body: SoftBody, substep: float) -> NDArray[np.void]:
    lattice = body.lattice
    friction = -1.0 if lattice.friction is None else lattice.friction
    counts = len(lattice.masses), len(lattice.elements), len(lattice.shown)
    slowing = -np.expm1(-lattice.drag * substep)
    return np.array(
        [(body.gravity, substep, *body.moduli, body.damping, slowing, body.clearance, friction, *counts)], SETTINGS
    )


def _elements(body: SoftBody) -> NDArray[np.void]:
    rows, size = np.zeros(len(body.lattice.elements), ELEMENT), body.dimensions
    rows["corners"][:, : size + 1] = body.lattice.elements
    rows["volume"], rows["slopes"][:, :size, :size] = body.rest
    return rows
