"""The events that have arrived, as far back as they are kept."""

from __future__ import annotations

import copy
import itertools
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.graph import Event
from lunco.swarm.hooks.accounts import EVENT
from lunco.text import suggest

_MOST_EVENTS, _MOST_TICKS = 1 << 20, 1 << 16


@dataclass(frozen=True, eq=False)
class Events:
    """Of the bodies of one prim, with a row each, in the order of tick, body and name."""

    path: str
    tick: NDArray[np.int64]
    #: The body's place in its crowd.
    index: NDArray[np.int64]
    name: NDArray[np.str_]
    #: The path of the hook or watch that gave it.
    source: NDArray[np.str_]
    payload_kind: NDArray[np.int64]
    #: Four numbers each.
    payload: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.tick)


@dataclass(frozen=True, eq=False)
class Batch:
    """One tick's rows of `EVENT`, sorted, with what their numbers meant at the time."""

    tick: int
    rows: NDArray[np.void]
    bodies: Mapping[str, range]
    names: Sequence[tuple[str, str]]


def gather(batches: Iterable[Batch], path: str, name: str | None) -> Events:
    parts, ticks = [np.zeros(0, EVENT)], [np.zeros(0, np.int64)]
    names: list[tuple[str, str]] = []
    offsets: dict[int, int] = {}
    for batch in batches:
        bodies = batch.bodies.get(path, range(0))
        rows = batch.rows[slice(*np.searchsorted(batch.rows["body"], [bodies.start, bodies.stop]))].copy()
        if id(batch.names) not in offsets:
            offsets[id(batch.names)] = len(names)
            names += batch.names
        rows["body"] -= bodies.start
        rows["name"] += offsets[id(batch.names)]
        parts.append(rows)
        ticks.append(np.full(len(rows), batch.tick))
    rows, tick, table = np.concatenate(parts), np.concatenate(ticks), np.array(names, str).reshape(-1, 2)
    if name is not None:
        chosen = (table[:, 0] == name)[rows["name"]]
        rows, tick = rows[chosen], tick[chosen]
    index, kind = rows["body"].astype(np.int64), rows["kind"].astype(np.int64)
    name_of, source_of = table.T
    return Events(
        path, tick, index, name_of[rows["name"]], source_of[rows["name"]], kind, rows["payload"].astype(float)
    )


class History:
    def __init__(self) -> None:
        self.batches: deque[Batch] = deque()
        self._count = 0
        self.names: frozenset[str] = frozenset()
        #: The last tick whose events are not all here, and why.
        self._gap = -1, ""

    def copy(self) -> History:
        made = copy.copy(self)
        made.batches = self.batches.copy()
        return made

    def add(self, batch: Batch) -> None:
        self.batches.append(batch)
        self._count += len(batch.rows)
        while len(self.batches) > 1 and (self._count > _MOST_EVENTS or len(self.batches) > _MOST_TICKS):
            oldest = self.batches.popleft()
            self._count -= len(oldest.rows)
            self.lose(oldest.tick, "are no longer kept")

    def lose(self, tick: int, why: str) -> None:
        self._gap = max(self._gap, (tick, why))

    def listed(self, chosen: Collection[tuple[str, str]], first: int, last: int, dt: float) -> list[Event]:
        """As the engine's events, if their name and source are among `chosen`."""
        found = []
        if first <= (gap := self._gap[0]) <= last and gap >= 0:
            found.append(Event(gap, gap * dt, "events_lost", "/", "", "warning"))
        recent = list(itertools.takewhile(lambda batch: batch.tick >= first, reversed(self.batches)))
        for batch in (each for each in reversed(recent) if each.tick <= last):
            rows = batch.rows[np.array([pair in chosen for pair in batch.names])[batch.rows["name"]]]
            for path in batch.bodies:
                own = gather([replace(batch, rows=rows)], path, None)
                found += (
                    Event(batch.tick, batch.tick * dt, name, f"{path}[{index}]", source, "info")
                    for name, index, source in zip(
                        own.name.tolist(), own.index.tolist(), own.source.tolist(), strict=True
                    )
                )
        return found

    def events(self, path: str, name: str | None, since: int) -> Events:
        if name is not None and not (isinstance(name, str) and name in self.names):
            raise refusal(f"no hook or watch has an event {name!r}", suggest(str(name), self.names, "Declare it."))
        if isinstance(since, bool) or not isinstance(since, int | np.integer) or since < 0:
            raise refusal(f"cannot give the events since tick {since!r}", "Give a whole number, 0 or more.")
        if since <= (tick := self._gap[0]):
            remedy = f"Ask with since={tick + 1}, and learn the rest from the bodies' state."
            raise refusal(f"events of tick {tick} {self._gap[1]}", remedy, Place(subject=path))
        recent = list(itertools.takewhile(lambda batch: batch.tick >= since, reversed(self.batches)))
        return gather(reversed(recent), path, name)
