"""Checks all watch rules at the end of each tick, after the hooks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lunco.graph import Frame
from lunco.native import indices
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.hooks.rules import MODES, PAYLOADS, QUANTITIES, WGSL, Rules
from lunco.swarm.service import Service

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

#: `Rule` of watch.wgsl.
_RULE = np.dtype([("centre", "f4", 3), ("quantity", "u4"), ("bounds", "f4", 2), ("mode", "u4"), ("payload", "u4")])
_AXES = ("positionX", "positionY", "positionZ")
_LARGEST = 3e38


class Watches(Service):
    def __init__(self, rules: Rules, log: EventLog) -> None:
        self._rules, self._log = rules, log
        self._work = [(watch, path, (n, 0)) for n, watch in enumerate(rules.watches) for path in watch.passes["watch"]]
        edges = list(itertools.accumulate((len(log.accounts.bodies[path]) for _, path, _ in self._work), initial=0))
        #: The threads of each watch and group.
        self._threads = {(watch.path, path): range(*edges[n : n + 2]) for n, (watch, path, _) in enumerate(self._work)}
        self._count = edges[-1]

    def start(self, solver: Solver, frame: Frame) -> None:
        from lunco import gpu

        if not self._count:
            return
        watches, self._origin = self._rules.watches, solver.layout.lattice.origin
        rows = [(0, QUANTITIES[x.quantity][0], 0, MODES.index(x.mode), PAYLOADS.index(x.payload)) for x in watches]
        self._table = np.array(rows, _RULE)
        firsts = indices(self._rules.slots[watch.path] for watch in watches)[:, np.newaxis]
        self._centred = np.array([watch.quantity == "distance" for watch in watches])
        self._bounds, self._centres = firsts + np.arange(2), firsts[self._centred] + np.arange(2, 5)
        # A bound loses the origin while it is still a double, so that it is fine far from the world's.
        origins = dict(zip(_AXES, self._origin, strict=True))
        self._offsets = np.array([[origins.get(watch.quantity, 0.0)] for watch in watches])
        self._latches, self._rows = gpu.make_buffer(4 * self._count, "the watch rules"), gpu.make_buffer(self._table)
        spans = gpu.make_buffer(self._log.accounts.spans(self._work))
        own = {"latches": self._latches, "rules": self._rows, "spans": spans}
        self._program = gpu.own_program(WGSL / "watch.wgsl")
        self._group = self._program.bind(solver.buffers | self._log.open() | own)

    def after(self, computing: Any, frame: Frame) -> None:
        from lunco import gpu
        from lunco.swarm.solver import WIDTH

        if self._count:
            self._table["bounds"] = (frame.slots[self._bounds] - self._offsets).clip(-_LARGEST, _LARGEST)
            self._table["centre"][self._centred] = (frame.slots[self._centres] - self._origin).clip(-1e18, 1e18)
            gpu.write(self._rows, self._table)
            computing.set_bind_group(0, self._group)
            self._program.dispatch(computing, "watch", -(-self._count // WIDTH))

    def save(self) -> object:
        from lunco import gpu

        return gpu.duplicate(self._latches) if self._count else None

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        from lunco import gpu

        own = {key: threads for key, threads in self._threads.items() if any(map(within, key))}
        if not (own and self._count):
            return {}
        latches = gpu.read(self._latches, np.uint32)
        return {"latches of watches": {key: latches[each.start : each.stop] for key, each in own.items()}}

    def restore(self, state: Any) -> None:
        from lunco import gpu

        if self._count:
            gpu.overwrite(self._latches, state)

    def carry(self, previous: Self) -> None:
        from lunco import gpu

        if self._count and previous._count:
            before, latches = gpu.read(previous._latches, np.uint32), np.zeros(self._count, np.uint32)
            for key, new in self._threads.items():
                if len(old := previous._threads.get(key, range(0))) == len(new):
                    latches[new.start : new.stop] = before[old.start : old.stop]
            gpu.write(self._latches, latches)
