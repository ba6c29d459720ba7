"""Turns the rising edges of alarms into events. `kernel.c` has the twin of `Watch.routine`."""

from __future__ import annotations

import bisect
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.graph.participant import Alarm
from lunco.graph.succession import numbered
from lunco.graph.tape import Frame, Routine, kernel
from lunco.native import Struct, address_of, indices

_ROOM = 1 << 20  # edges that may wait for Python


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened, stamped with the first tick whose ports show it."""

    tick: int
    #: Seconds.
    time: float
    name: str
    prim: str
    #: The second prim that it concerns, or empty.
    other: str
    #: debug, info, warning, error or critical.
    severity: str

    def __str__(self) -> str:
        prims = f"{self.prim} and {self.other}" if self.other else self.prim
        return f"{self.time:.6g} s (tick {self.tick}): {self.severity}: {self.name}: {prims}"


#: The state of a `Watch`.
Seen = tuple[tuple[Event, ...], tuple[Event, ...], NDArray[np.uint8]]


def _name(item: Alarm | Event) -> tuple[str, str, str]:
    return item.prim, item.name, item.other


class Watch:
    """Sees each tick as it was when it advanced. Until then a write may still change the present tick's events."""

    def __init__(self, alarms: Iterable[Alarm]) -> None:
        self.alarms = sorted(alarms, key=_name)
        #: The events of the ticks that have advanced.
        self.past: list[Event] = []
        #: The present tick's events of prims that have since been despawned.
        self.left: list[Event] = []
        #: Whether each alarm was up on the last tick.
        self.up = np.zeros(len(self.alarms), np.uint8)
        #: The most ticks that may pass between calls of `collect`. An alarm rises on every other tick at most.
        self.batch = 2 * max(1, _ROOM // max(1, len(self.alarms)))
        self._slots = indices(alarm.slot for alarm in self.alarms)
        self._edges = np.empty((self.batch // 2 * len(self.alarms), 2), np.int64)
        self._waiting = indices([0])

    def _rising(self, frame: Frame) -> NDArray[np.intp]:
        return np.flatnonzero((frame.slots[self._slots] >= 0.5) > self.up)

    def routine(self) -> Routine:
        def run(frame: Frame) -> None:
            rising = self._rising(frame)
            edges = self._edges[self._waiting[0] :][: len(rising)]
            edges[:, 0], edges[:, 1] = frame.tick, rising
            self._waiting += len(rising)
            self.up[:] = frame.slots[self._slots] >= 0.5

        context = Struct(len(self.alarms), self._slots, self.up, self._edges, self._waiting)
        return Routine(run, (), lambda: (address_of(kernel().watch_alarms), context), owner="events")

    def collect(self, dt: float) -> None:
        """Move what the routine has seen into `past`."""
        if self._waiting[0] or self.left:
            seen = [self._event(index, tick, dt) for tick, index in self._edges[: self._waiting[0]].tolist()]
            self.past += sorted(self.left + seen, key=lambda event: (event.tick, _name(event))) if self.left else seen
            self._waiting[0], self.left = 0, []

    def waiting(self, before: int, dt: float) -> list[Event]:
        """For another thread: the start of what `collect` will add, as far as the tick `before`."""
        edges = [] if self.left else self._edges[: self._waiting[0]].tolist()
        return [self._event(index, tick, dt) for tick, index in edges if tick < before]

    def index(self, tick: int) -> int:
        """Where `past` reaches this tick."""
        return bisect.bisect_left(self.past, tick, key=lambda event: event.tick)

    def present(self, frame: Frame) -> list[Event]:
        """The events of the tick that has not advanced yet."""
        rising = [self._event(index, frame.tick, frame.dt) for index in self._rising(frame).tolist()]
        return sorted(self.left + rising, key=_name)

    def carry(self, previous: Watch, frame: Frame) -> None:
        """Go on from the watch before a spawn, whose frame this is."""
        before, after = (numbered(map(_name, watch.alarms)) for watch in (previous, self))
        up: dict[Hashable, int] = dict(zip(before, previous.up.tolist(), strict=True))
        self.up[:] = [up.get(name, 0) for name in after]
        staying = set(after)
        gone = (index for index in previous._rising(frame).tolist() if before[index] not in staying)
        self.past = list(previous.past)
        self.left = previous.left + [previous._event(index, frame.tick, frame.dt) for index in gone]

    def save(self) -> Seen:
        return tuple(self.past), tuple(self.left), self.up.copy()

    def restore(self, seen: Seen) -> None:
        self.past, self.left, self.up[:] = list(seen[0]), list(seen[1]), seen[2]

    def _event(self, index: int, tick: int, dt: float) -> Event:
        alarm = self.alarms[index]
        return Event(tick, tick * dt, alarm.name, alarm.prim, alarm.other, alarm.severity)
