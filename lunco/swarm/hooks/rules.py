"""Hooks and watch rules as a stage describes them, and the participant that has their ports."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lunco.errors import Diagnostics, InputError
from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.shader import Kernel, Source

if TYPE_CHECKING:
    from lunco.gpu import Program

WGSL = Path(__file__).with_name("wgsl")
#: In the order in which they run.
ENTRIES = ("solve", "condition")
#: Each in the order of its numbers in the WGSL.
MODES = ("onEnter", "onExit", "whileTrue", "once")
PAYLOADS = ("none", "position", "velocity", "spin", "contact", "custom")
_PARTS = {
    "position": (("positionX", "positionY", "positionZ", "distance"), "m"),
    "velocity": (("velocityX", "velocityY", "velocityZ", "speed"), "m/s"),
    "spin": (("spinX", "spinY", "spinZ", "spin"), "rad/s"),
    "contact": (("touching", "asleep"), ""),
    "custom": (("customX", "customY", "customZ", "customW"), ""),
}
#: What a rule can watch: its number among the floats of all payloads, and its unit.
QUANTITIES = {
    name: (4 * PAYLOADS.index(payload) + part, unit)
    for payload, (names, unit) in _PARTS.items()
    for part, name in enumerate(names)
}


@dataclass(frozen=True, eq=False)
class Rule:
    """What hooks and watches have in common."""

    path: str
    inputs: Sequence[PortSpec]
    #: The name of each event's count port, by the event's.
    events: Mapping[str, str]
    #: How many a body may give in one pass.
    most: int
    #: For each pass that it makes, by its kernel, the paths of the groups.
    passes: Mapping[str, Sequence[str]]

    @functools.cached_property
    def layout(self) -> PortLayout:
        """Inputs come first."""
        counts = (
            PortSpec(port, Role.OUTPUT, description=f"{name} events so far", integer=True)
            for name, port in self.events.items()
        )
        return PortLayout([*self.inputs, *counts])


@dataclass(frozen=True, eq=False)
class Hook(Rule):
    kernel: Kernel
    order: float
    seed: int

    @functools.cached_property
    def program(self) -> Program:
        """Opens the device."""
        program = _compiled(self.kernel.source, self.kernel.file)
        for entry in self.kernel.entries:
            program.kernel(self.kernel.name(f"run_{entry}"))
        return program


@dataclass(frozen=True, eq=False)
class Watch(Rule):
    quantity: str
    mode: str
    payload: str


@functools.lru_cache(maxsize=64)
def _compiled(source: Source, file: Path) -> Program:
    """Prims that share a file share its program, and so do the twins before and after a spawn."""
    from lunco.gpu import Program

    return Program(source, file)


class Rules(Participant):
    """It has the ports even while there is no body to act on. The GPU solver's services read and write them."""

    name = "hooks and watches"

    def __init__(self, hooks: Sequence[Hook], watches: Sequence[Watch], capacity: int | None) -> None:
        #: In the order in which they run.
        self.hooks = sorted(hooks, key=lambda hook: (hook.order, hook.path))
        self.watches = watches
        #: Events in a tick, if the scene says how many.
        self.capacity = capacity

    @property
    def everyone(self) -> list[Rule]:
        return sorted((*self.hooks, *self.watches), key=lambda rule: rule.path)

    def declare(self, ports: PortRegistry) -> None:
        #: The first slot of each prim.
        self.slots = {rule.path: ports.declare(rule.path, rule.layout) for rule in self.everyone}

    def prepare(self) -> None:
        problems = Diagnostics()
        for hook in (hook for hook in self.hooks if any(hook.passes.values())):
            try:
                _ = hook.program
            except InputError as error:
                problems.extend(error.diagnostics)
        problems.raise_errors()

    def adoptable(self) -> object:
        return [hook.kernel.source.text for hook in self.hooks]

    def adopt(self, newer: Self) -> bool:
        def ports(rules: Rules) -> list[object]:
            return [[(each.name, each.default, each.limits) for each in hook.inputs] for hook in rules.hooks]

        def bodies(rules: Rules) -> list[object]:
            return [(hook.path, hook.passes) for hook in rules.hooks]

        if fits := (ports(self), bodies(self)) == (ports(newer), bodies(newer)):
            self.hooks = newer.hooks
        return fits
