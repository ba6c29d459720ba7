"""Runs users' custom solvers, and then their conditions, at the end of each tick."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.graph import Frame
from lunco.shader import Packer
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.hooks.rules import ENTRIES, Hook, Rules
from lunco.swarm.service import Service

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

#: `World` of abi.wgsl.
_WORLD = np.dtype([("gravity", "f4", 3), ("dt", "f4"), ("time", "f4"), ("tick", "u4", 2)])


class Hooks(Service):
    """It has no state: a body's memory is the solver's."""

    def __init__(self, rules: Rules, log: EventLog) -> None:
        self._rules, self._log = rules, log

    def start(self, solver: Solver, frame: Frame) -> None:
        self._solver = solver
        #: What `_passes` were planned for. A viewer may swap the hooks.
        self._hooks: Sequence[Hook] = ()

    def _plan(self) -> None:
        from lunco import gpu
        from lunco.swarm.solver import WIDTH

        self._hooks, self._world = self._rules.hooks, gpu.make_buffer(_WORLD.itemsize)
        turns = gpu.make_buffer(self._solver.layout.framings[:, 4:8])
        shared = self._solver.buffers | self._log.open() | {"world": self._world, "turns": turns}
        self._parameters, self._passes = {}, []
        for hook in self._hooks:
            first, fields = self._rules.slots[hook.path], hook.kernel.fields
            slots = range(first, first + sum(len(field.numbers) for field in fields))
            self._parameters[hook.path] = gpu.make_buffer(hook.kernel.size), Packer(fields, [slots], hook.kernel.size)
        for entry, hook in ((entry, hook) for entry in ENTRIES for hook in self._hooks if hook.passes.get(entry)):
            spans = self._log.accounts.spans((hook, path, _key(hook, path)) for path in hook.passes[entry])
            buffers = hook.kernel.buffers(shared | {"spans": gpu.make_buffer(spans)}, self._parameters[hook.path][0])
            workgroups = -(-int(spans["thread"][-1]) // WIDTH)
            self._passes.append((hook, hook.program.bind(buffers), hook.kernel.name(f"run_{entry}"), workgroups))

    def after(self, computing: Any, frame: Frame) -> None:
        from lunco import gpu

        if not self._rules.hooks:
            return
        if self._hooks is not self._rules.hooks:
            self._plan()
        tick, gravity = frame.tick + 1, self._solver.layout.settings.gravity
        gpu.write(self._world, np.array([(gravity, frame.dt, tick * frame.dt, divmod(tick, 1 << 32)[::-1])], _WORLD))
        for buffer, packer in self._parameters.values():
            gpu.write(buffer, packer.pack(frame.slots))
        for hook, group, kernel, workgroups in self._passes:
            computing.set_bind_group(0, group)
            hook.program.dispatch(computing, kernel, workgroups)


def _key(hook: Hook, group: str) -> list[int]:
    digest = hashlib.blake2b(f"{hook.seed} {hook.path} {group}".encode(), digest_size=8).digest()
    return [int(word) for word in np.frombuffer(digest, "<u4")]
