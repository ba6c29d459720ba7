"""The buffers and kernels that move GPU bodies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco import gpu
from lunco.gpu.device import WIDE_ATOMICS
from lunco.placements import PLACEMENT
from lunco.rigid.materials import Material
from lunco.rigid.poses import Array
from lunco.swarm.layout import STATE, Layout, Rows
from lunco.swarm.settings import REST_SPEED
from lunco.swarm.surroundings import Surroundings

WGSL = Path(__file__).with_name("wgsl")
#: Threads in a workgroup.
WIDTH = 64
MOST_PAIRS = 8
#: For a kernel that strides: the most workgroups on a GPU, and the bodies of a thread on a software adapter. Lavapipe
#: runs all of a kernel's code in each workgroup, even with no work, and silently ends a thread's 65,535th loop pass.
_MANY_GROUPS, _STRIDES_OF_SOFTWARE = 4096, 8
#: Up to this many, there are three buckets or more for a body, so that a walk meets few bodies from far away.
_SPARSE_BUCKETS = 1 << 20
#: The words of `Control` in state.wgsl, before its overlaps.
CONTROL = (
    *("substep", "stale", "building", "crowded", "escaped", "broken", "struck", "supported"),
    *("fallback_tests", "rebuilds", "too_fast", ""),
)
_OWNER = np.dtype(
    [*((name, "f4", 4) for name in ("position", "quat", "velocity", "spin")), ("mobility", "f4", (3, 3, 4))]
)
#: The two irrational steps of the plastic number's sequence, which spread the rows of any block of cells evenly.
_STRIDES = 0.7548776662, 0.5698402910
#: Other names in the WGSL for the same buffers.
_VIEWS = {"only_kind": "kinds", "twinned_sums": "sums", "links": "sums", "atomic_grid": "grid"}
#: What a snapshot holds. The rest is constant, or is written before it is read.
_SAVED = (*STATE, "control", "pairs", "grid", "sums", "crowded")


class Solver:
    def __init__(self, layout: Layout, around: Surroundings) -> None:
        self.layout, count, origin = layout, layout.count, layout.lattice.origin
        obstacles, self._fields = around.obstacles(origin), around.field_table(origin)
        self._moving = len(around.moving)
        #: Whether a body's last pair is its grip on a CPU body.
        self.grips = bool(around.reacting)
        self._paired = int(layout.collides.sum()) > 1
        self._buckets = max(1024, 1 << max(3 * count // 4, min(3 * count, _SPARSE_BUCKETS - 1)).bit_length())
        self._replicas = 1 << max(0, min(5, (512 // (1 + len(around.owners))).bit_length() - 1))
        self._impulse_unit = float(np.float32(layout.lightest * 2.0**-24))
        sizes = {
            **{name: np.dtype(row).itemsize * count for name, row in STATE.items()},
            "control": 4 * (len(CONTROL) + len(layout.crowds) + 1),
            "sums": 32 * (count + len(layout.oversized)),
            "pairs": 16 * MOST_PAIRS * count * bool(layout.collides.any()),
            "grid": 4 * (2 + self._buckets),
            "supported": 4 * count,
            "crowded": 4 * (count // 8),
            "reactions": 64 * self._replicas * (1 + len(around.owners)),
            "owners": 16 + _OWNER.itemsize * max(1, self._moving * layout.settings.substeps),
        }
        tables = {
            "settings": self._settings(MOST_PAIRS - self.grips),
            "kinds": layout.kind_table(around.filters(layout)),
            "oversized": layout.oversized.astype(np.uint32),
            "fields": self._fields,
            **obstacles.tables,
        }
        what = f"the {{}} of {count:,} GPU bodies"
        #: By their names in the WGSL.
        self.buffers = {name: gpu.make_buffer(each, what.format(name)) for name, each in (sizes | tables).items()}
        self.buffers |= {view: self.buffers[name] for view, name in _VIEWS.items()}
        gpu.write(self.buffers["owners"], np.array([self._moving], np.uint32))
        self._reaches = around.reaches
        materials = [*(kind.material for kind, _ in layout.kinds), *(each.material for each in around.colliders)]
        lone = layout.round and len(around.colliders) < 2 and not obstacles.symbols["SURFACES"]
        self.kernels = self._plan({**obstacles.symbols, "LONE": lone}, [each for each in materials if each])
        self._dispatches = gpu.Dispatches(self.kernels)

    def _plan(
        self, shapes: Mapping[str, int | bool], materials: Sequence[Material]
    ) -> list[tuple[gpu.Program, Any, dict[str, int]]]:
        """A substep's programs, each with its bind group and its kernels' workgroups."""
        layout = self.layout
        software, features = gpu.is_software(), gpu.get_device().features
        symbols = {"ROUND": layout.round, "ALIKE": layout.round and len(layout.kinds) == 1, "PLANAR": not software}
        symbols["TWINNED"] = software and features >= WIDE_ATOMICS
        symbols["ROLLING"] = any(each.rolling_friction for each in materials)
        symbols["BOUNCING"] = any(each.restitution for each in materials)
        each = -(-layout.count // WIDTH)
        striding = -(-each // _STRIDES_OF_SOFTWARE) if software else min(each, _MANY_GROUPS)
        pairing = {"fill_grid": striding, "find_pairs": striding, "press_pairs": each, "press_crowded": striding}
        if layout.round and not software:
            pairing = {"fill_grid": striding, "find_and_press": each}
        program = gpu.own_program(WGSL / "pairs.wgsl", **symbols, PAIRED=self._paired)
        plan = [(program, pairing if self._paired else {"fill_grid": 1})]
        symbols |= {"FIELDS": bool(len(self._fields))} | ({} if self._moving else {"STILL": True})
        supporting = {**symbols, **shapes, "SUBGROUPS": "subgroup" in features}
        # One contact takes so few registers that the bodies without any lose less than a second kernel would cost.
        fused = bool(layout.collides.any() and shapes["LONE"] and not shapes["BOUNDED"] and not software)
        program = gpu.own_program(WGSL / "step.wgsl", **(supporting if fused else symbols), FUSED=fused)
        plan.append((program, {"move_bodies": each}))
        if layout.collides.any() and not fused:
            plan.append((gpu.own_program(WGSL / "supports.wgsl", **supporting), {"move_supported": striding}))
        return [(program, program.bind(self.buffers), kernels) for program, kernels in plan]

    def _settings(self, room: int) -> NDArray[np.uint32]:
        layout, settings, lattice = self.layout, self.layout.settings, self.layout.lattice
        h = settings.dt / settings.substeps
        slowest_blow = max(4 * h * float(np.linalg.norm(settings.gravity)), 1e-4 * layout.thinnest / h)
        strides = (round(self._buckets * step) for step in _STRIDES)
        cell = min(math.ceil(layout.cell / (1024 * lattice.quantum)), 1 << 30)
        speeds = slowest_blow, settings.sleep_speed or REST_SPEED, settings.sleep_speed
        return np.concatenate(
            [
                np.array([*settings.gravity, h, *lattice.origin, lattice.quantum], np.float32).view(np.uint32),
                np.array(
                    [layout.count, settings.substeps, room, len(layout.oversized), cell, self._buckets, *strides],
                    np.uint32,
                ),
                np.array([layout.skin, *speeds, self._impulse_unit], np.float32).view(np.uint32),
                np.array([self._replicas, layout.count // 8, len(self._fields), layout.uneven], np.uint32),
            ]
        )

    def load(self, rows: Rows, tick: int = 0) -> None:
        """Set the state of every body. `rows` may have `pairs` too."""
        encoder = gpu.get_device().create_command_encoder()
        for name in ("control", "pairs", "sums", "reactions"):
            encoder.clear_buffer(self.buffers[name])
        gpu.get_device().queue.submit([encoder.finish()])
        for name, content in rows.items():
            gpu.write(self.buffers[name], content)
        gpu.write(self.buffers["control"], np.array([tick * self.layout.settings.substeps % (1 << 32), 1], np.uint32))

    def rows(self, span: range | None = None) -> dict[str, NDArray[Any]]:
        """The present state of some bodies, or of all. It waits for the device."""
        parts = self.parts(range(self.layout.count) if span is None else span)
        return rows_from([gpu.read(buffer, np.uint8, size, offset).tobytes() for buffer, offset, size in parts])

    def parts(self, span: range) -> list[tuple[Any, int, int]]:
        """For a readback of some bodies' state, which `rows_from` takes."""
        sizes = ((name, np.dtype(row).itemsize) for name, row in STATE.items())
        return [(self.buffers[name], size * span.start, size * len(span)) for name, size in sizes]

    def begin_tick(self, encoder: Any, strengths: Array) -> None:
        encoder.clear_buffer(self.buffers["control"], 4 * CONTROL.index("fallback_tests"))
        encoder.clear_buffer(self.buffers["reactions"])
        self._fields["origin"][:, 3] = strengths.clip(-3e38, 3e38)
        gpu.write(self.buffers["fields"], self._fields)

    def show_owners(self, first: int, motions: NDArray[np.void], reacts: NDArray[np.bool_]) -> None:
        """`motions` are the exchange's, from a substep on. `reacts` says which take the reaction."""
        rows, mobility = np.zeros(motions.shape, _OWNER), motions["mobility"]
        rows["position"][..., :3], rows["position"][..., 3] = motions["position"] - self.layout.lattice.origin, 1
        rows["quat"], rows["spin"][..., :3] = motions["quat"][..., [1, 2, 3, 0]], motions["spin"]
        rows["velocity"][..., :3], rows["velocity"][..., 3] = motions["velocity"], reacts
        for number, block in enumerate((mobility[..., :3, :3], mobility[..., :3, 3:], mobility[..., 3:, 3:])):
            rows["mobility"][..., number, :, :3] = block  # WGSL takes these rows as columns
        speeds = np.linalg.norm(motions["velocity"], axis=-1) + np.linalg.norm(motions["spin"], axis=-1) * self._reaches
        gpu.write(self.buffers["owners"], np.array([speeds.max(where=self._reaches > 0, initial=0)], np.float32), 4)
        gpu.write(self.buffers["owners"], rows, 16 + first * self._moving * _OWNER.itemsize)

    def substep(self, computing: Any) -> None:
        self._dispatches.encode(computing)

    def reactions(self, content: bytes) -> tuple[Array, NDArray[np.int64]]:
        """From the buffer of that name: each owner's impulse and moment in this tick, and its count of contacts."""
        words = np.frombuffer(content, np.int64).reshape(-1, self._replicas, 8).sum(axis=1)[1:]
        return words[:, :6] * self._impulse_unit, words[:, 6]

    def save(self) -> dict[str, Any]:
        return {name: gpu.duplicate(self.buffers[name]) for name in _SAVED}

    def restore(self, saved: Mapping[str, Any]) -> None:
        for name, buffer in saved.items():
            gpu.overwrite(self.buffers[name], buffer)

    def place(self, origin: Array) -> Any:
        """As `Placer.place`."""
        layout, buffers = self.layout, self.buffers
        if "placements" not in buffers:
            buffers["placements"] = gpu.make_buffer(PLACEMENT.itemsize * max(1, layout.count), "drawing the GPU bodies")
            buffers["framings"], buffers["viewpoint"] = gpu.make_buffer(layout.framings), gpu.make_buffer(32)
            program = gpu.own_program(WGSL / "place.wgsl")
            self._placing = gpu.Dispatches(
                [(program, program.bind(buffers), {"place_bodies": -(-layout.count // WIDTH)})]
            )
        place = layout.lattice.encode(origin[np.newaxis])
        beyond = np.append(origin - layout.lattice.decode(place)[0], 0).astype(np.float32)
        gpu.write(buffers["viewpoint"], np.append(place, beyond.view(np.uint32)))
        self._placing.submit()
        return buffers["placements"]


def rows_from(contents: Sequence[bytes]) -> dict[str, NDArray[Any]]:
    return {name: np.frombuffer(content, row) for (name, row), content in zip(STATE.items(), contents, strict=True)}
