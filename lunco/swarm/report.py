"""The ports of crowds, of the solver and of what GPU bodies press on."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lunco.errors import RunError
from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.rigid.part import vector_port
from lunco.rigid.poses import Array
from lunco.swarm.layout import Layout
from lunco.swarm.ports import CROWD, CROWD_PORTS
from lunco.swarm.service import Part, Service
from lunco.swarm.surroundings import Surroundings

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

_OUT = Role.OUTPUT
_COUNTERS = {
    "substeps": "of GPU bodies in a tick",
    "oversized_bodies": "too large for the grid, and tried by every body",
    "grid_overflow": "bodies with more neighbours than they can keep",
    "fallback_tests": "pairs of such bodies that were tried in the last tick",
    "rebuilds": "times that the neighbours were found in the last tick",
    "too_fast": "bodies that go further than their radius in a substep",
    "escaped": "bodies that have gone out of range, and were removed",
}
#: On the PhysicsScene. The crowd's are of all GPU bodies.
_SOLVER = PortLayout(
    [
        *CROWD_PORTS,
        *(PortSpec(name, _OUT, description=text, integer=True) for name, text in _COUNTERS.items()),
    ]
)
_FORCE = vector_port("reaction", _OUT, "N", "of GPU bodies on it, mean over a tick, world")
_STATIC = PortLayout([_FORCE])
_MOVING = PortLayout([_FORCE, vector_port("reaction_torque", _OUT, "N.m", "about its origin, world")])
_RUN = 2048  # bodies that one workgroup sums
_DEEP = 0.5


@dataclass(frozen=True)
class _Sender:
    """What it takes to read a readback, which may have been sent before a spawn."""

    solver: Solver
    owners: Sequence[str]
    #: The first run of each crowd, of the other bodies, and their count.
    runs: Sequence[int]
    #: What has been despawned since. Its path may be in use again.
    gone: frozenset[str] = frozenset()


class Report(Service):
    def __init__(self, layout: Layout, around: Surroundings) -> None:
        self._layout, self._around = layout, around
        self._warned: set[str] = set()
        self._escaped_before = 0

    def declare(self, ports: PortRegistry) -> None:
        layout, moving = self._layout, set(self._around.moving)
        self._crowds = {group.path: ports.declare(group.path, CROWD) for group in layout.crowds}
        self._scene = ports.declare(layout.settings.prim, _SOLVER) if layout.settings.prim else None
        solid = {each.body or each.path for each in self._around.colliders}
        self._owners = {
            path: (ports.declare(path, each), len(each.default))
            for path in self._around.owners
            for each in [_MOVING if path in moving else _STATIC]
            if path in solid
        }

    def start(self, solver: Solver, frame: Frame) -> None:
        from lunco import gpu
        from lunco.swarm.solver import WGSL

        edges = [*self._layout.firsts[: len(self._crowds) + 1], self._layout.count]
        spans = [
            [(at, min(at + _RUN, end)) for at in range(first, end, _RUN)] for first, end in itertools.pairwise(edges)
        ]
        runs = np.array([run for span in spans for run in span], np.uint32).reshape(-1, 2)
        self._sender = _Sender(solver, self._around.owners, np.cumsum([0, *map(len, spans)]).tolist())
        self._tallies, self._program = gpu.make_buffer(80 * max(1, len(runs))), gpu.own_program(WGSL / "tally.wgsl")
        self._group = self._program.bind(solver.buffers | {"runs": gpu.make_buffer(runs), "tallies": self._tallies})

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        computing, buffers = encoder.begin_compute_pass(), self._sender.solver.buffers
        computing.set_bind_group(0, self._group)
        self._program.dispatch(computing, "tally", self._sender.runs[-1])
        computing.end()
        parts = [(each, 0, each.size) for each in (self._tallies, buffers["control"], buffers["reactions"])]
        return (self._sender, self._escaped_before), parts

    def receive(self, frame: Frame, tick: int, note: tuple[_Sender, int], contents: Sequence[bytes]) -> None:
        from lunco.swarm.solver import CONTROL

        sender, escaped_before = note
        layout, words = sender.solver.layout, np.frombuffer(contents[1], np.uint32)
        counts = dict(zip(CONTROL, words.tolist(), strict=False))
        if fault := self.foresee(tick, note, contents):
            raise RunError(f"{fault}, as was found")
        tallies = np.frombuffer(contents[0], np.float32).reshape(-1, 5, 4)[: sender.runs[-1]].astype(float)
        overlaps = words[len(CONTROL) :].view(np.float32)
        for number, group in enumerate(layout.crowds):
            if (slot := self._crowds.get(group.path)) is not None and group.path not in sender.gone:
                own = tallies[sender.runs[number] : sender.runs[number + 1]]
                frame.slots[slot : slot + len(CROWD.default)] = *_summary(own, layout), overlaps[number], tick
        counts |= {"substeps": layout.settings.substeps, "oversized_bodies": len(layout.oversized)}
        counts |= {"grid_overflow": counts["crowded"], "escaped": escaped_before + counts["escaped"]}
        if self._scene is not None:
            values = *_summary(tallies, layout), overlaps.max(), tick, *map(counts.__getitem__, _COUNTERS)
            frame.slots[self._scene : self._scene + len(values)] = values
        self._latest = tallies, layout
        #: On each owner, in the tick that was last received.
        self.impulses = dict(zip(sender.owners, sender.solver.reactions(contents[2])[0], strict=True))
        for path, impulse in self.impulses.items():
            if path in self._owners and path not in sender.gone:
                slot, width = self._owners[path]
                frame.slots[slot : slot + width] = impulse[:width] / frame.dt
        self._warn(layout, counts, float(overlaps.max()), tick * frame.dt)

    def extent(self) -> tuple[float, Array | None]:
        """As last received: the top speed, and the corners of the box around the centres, if there are any."""
        values = _summary(*self._latest)
        return values[-7], np.reshape(values[-6:], (2, 3)) if values[0] else None

    def foresee(self, tick: int, note: tuple[_Sender, int], contents: Sequence[bytes]) -> str:
        from lunco.swarm.solver import CONTROL

        words = np.frombuffer(contents[1], np.uint32)
        for name, what in (
            ("broken", "had a velocity that is not finite"),
            ("struck", "was struck at over 1,000 m/s, which is more than GPU contacts can take"),
        ):
            if word := int(words[CONTROL.index(name)]):
                return f"{note[0].solver.layout.name_of(~word & 0xFFFFFFFF)} {what} by tick {tick}"
        return ""

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        return {"escaped before a spawn": self._escaped_before} if within("/") else {}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        sender: _Sender = note[0]
        tallies, impulses = np.frombuffer(contents[0], np.float32).reshape(-1, 20), sender.solver.reactions(contents[2])
        crowds = enumerate(group.path for group in sender.solver.layout.crowds)
        own: list[object] = [(path, tallies[sender.runs[n] : sender.runs[n + 1]]) for n, path in crowds if within(path)]
        own += (each for each in zip(sender.owners, *impulses, strict=True) if within(each[0]) and each[1].any())
        return [own, *contents[:2], note[1]] if within("/") else own

    def _warn(self, layout: Layout, counts: dict[str, int], overlap: float, time: float) -> None:
        more = "More lunco:substeps on the PhysicsScene make contacts stiffer and steps shorter."
        for happened, message, remedy in (
            (overlap > _DEEP, "a GPU body overlaps something by over half its radius", more),
            (counts["too_fast"], "a GPU body is fast enough to pass through another", more),
            (
                counts["escaped"],
                f"a GPU body has gone {layout.lattice.reach:.3g} m, which is out of range, and was removed",
                "Stop it with a collider, or remove it with a hook.",
            ),
        ):
            if happened and remedy + message[:16] not in self._warned:
                self._warned.add(remedy + message[:16])
                logging.getLogger("lunco").warning("warning: %s, at t = %.6g s\n    %s", message, time, remedy)

    def carry(self, previous: Self) -> None:
        from lunco import gpu
        from lunco.swarm.solver import CONTROL

        escaped = gpu.read(previous._sender.solver.buffers["control"], np.uint32)[CONTROL.index("escaped")]
        self._warned, self._escaped_before = set(previous._warned), previous._escaped_before + int(escaped)

    def carry_note(self, previous: Self, note: Any, contents: Sequence[bytes]) -> tuple[object, Sequence[bytes]]:
        gone = {*previous._crowds, *previous._owners} - {*self._crowds, *self._owners}
        return (replace(note[0], gone=note[0].gone | gone), *note[1:]), contents


def _summary(tallies: Array, layout: Layout) -> list[float]:
    """The ports of `CROWD`, but for the last two."""
    counts, moments, motion = tallies[:, :3].sum(axis=0)
    if not counts[0]:
        return [0.0] * (len(CROWD.default) - 2)
    origin = layout.lattice.origin
    bounds = *origin + tallies[:, 3, :3].min(axis=0), *origin + tallies[:, 4, :3].max(axis=0)
    return [*counts, *origin + moments[:3] / counts[3], *motion[:3], moments[3], tallies[:, 2, 3].max(), *bounds]
