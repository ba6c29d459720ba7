"""`LunCoEvent` prims: an event whenever a trigger has been up for long enough. `events.c` has the routines' twins."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from ctypes import CDLL
from pathlib import Path
from typing import Any, cast

from numpy.typing import NDArray
from pxr import Usd

from lunco.graph import INCLUDE, Alarm, Frame, Participant, PortLayout, PortRegistry, PortSpec, Role, Routine
from lunco.native import Struct, address_of, indices, load_library
from lunco.stage import Stage

SEVERITIES = ("debug", "info", "warning", "error", "critical")
_LAYOUT = PortLayout(
    [
        PortSpec("trigger", Role.INPUT, description="up at 0.5 or more"),
        PortSpec("active", Role.OUTPUT, description="1 from an event until it is armed again", integer=True),
        PortSpec("count", Role.OUTPUT, description="the events so far", integer=True),
    ]
)


class Trigger(Participant):
    """One `LunCoEvent`. Its outputs follow its input on the same tick."""

    def __init__(self, stage: Stage, prim: Usd.Prim) -> None:
        self.name = str(prim.GetPath())
        self._event = stage.value(prim, "lunco:event:name") or prim.GetName()
        if not isinstance(self._event, str):
            raise stage.refusal(prim.GetAttribute("lunco:event:name"), "is not text", "Author a token.")
        self._severity = stage.choice(prim, "lunco:event:severity", "info", SEVERITIES)
        self._latched = bool(stage.number(prim, "lunco:event:latched", 0))
        seconds = stage.number(prim, "lunco:event:qualificationTime", 0, least=0)
        self._ticks = math.ceil(min(seconds / stage.dt, 1e18) * (1 - 1e-12))
        # As of the last tick: for how many ticks the trigger had been up, and the two outputs.
        self._before = indices([0, 0, 0])

    def declare(self, ports: PortRegistry) -> None:
        self._first = ports.declare(self.name, _LAYOUT)

    def feedthrough(self) -> dict[int, list[int]]:
        return {self._first + 1: [self._first], self._first + 2: [self._first]}

    def alarms(self) -> list[Alarm]:
        return [Alarm(self._first + 1, self.name, self._event, self._severity)]

    def start(self, frame: Frame) -> None:
        self._before[:] = 0

    def settle(self, inputs: Sequence[int], outputs: Sequence[int]) -> Routine:
        def run(frame: Frame) -> None:
            lasted, active, count = self._before.tolist()
            qualified = bool(frame.slots[self._first] >= 0.5) and lasted >= self._ticks
            frame.slots[self._first + 1] = qualified or (self._latched and active)
            frame.slots[self._first + 2] = count + (qualified and not active)

        return Routine(run, outputs, self._native("settle_trigger"))

    def advance(self) -> Routine:
        def run(frame: Frame) -> None:
            trigger, active, count = frame.slots[self._first : self._first + 3]
            self._before[:] = self._before[0] + 1 if trigger >= 0.5 else 0, active, count

        return Routine(run, (), self._native("advance_trigger"))

    def _native(self, function: str) -> Callable[[], tuple[int, Struct]]:
        return lambda: (
            address_of(getattr(trigger_library(), function)),
            Struct(self._first, self._ticks, int(self._latched), self._before),
        )

    def save(self) -> object:
        return self._before.copy()

    def restore(self, state: object) -> None:
        self._before[:] = cast(NDArray[Any], state)


def trigger_library() -> CDLL:
    return load_library(Path(__file__).with_suffix(".c"), (INCLUDE,))


def read_triggers(stage: Stage) -> list[Trigger]:
    found = []
    for prim in stage.prims:
        if prim.GetTypeName() == "LunCoEvent":
            with stage.reading(prim):
                found.append(Trigger(stage, prim))
    return found
