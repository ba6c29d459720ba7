"""A stretch of a run, kept in memory."""

from __future__ import annotations

import copy
import fnmatch
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.graph import Event, PortRegistry, Role, SimConnection
from lunco.tables.description import COMPLETE, Description, Outcome
from lunco.tables.rows import Rows, columns, joined
from lunco.text import counted, suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def select(ports: PortRegistry, connections: Sequence[SimConnection], globs: Sequence[str]) -> list[str]:
    """The addresses that the globs match, in their order. With none: every output and every wired input."""
    if not globs:
        wired = {wire.sink.address for wire in connections}
        return sorted(wired.union(port.address for port in ports if port.role is Role.OUTPUT))
    listed = [] if all(map(ports.find, globs)) else [port.address for port in ports]
    chosen: dict[str, None] = {}
    for glob in globs:
        matches = [glob] if ports.find(glob) else [a for a in listed if fnmatch.fnmatchcase(a, glob)]
        matches = matches or [port.address for port in ports.of(glob)]
        if not matches:
            raise refusal(f"no port matches {glob}", ports.advice(glob))
        chosen |= dict.fromkeys(matches)
    return list(chosen)


class Kept:
    """Keeps a recording in memory."""

    def __init__(self, description: Description) -> None:
        self.description, self._heads = description, columns(description.series)
        self.batches: list[Rows] = []
        self.events: list[Event] = []
        #: Why its events are not known, if they are not.
        self.lack = ""

    def add(self, rows: Rows, events: Sequence[Event]) -> None:
        self.batches += [rows] if len(rows) else []
        self.events += events

    def close(self, status: str, reason: str) -> None:
        outcome = Outcome(status, reason, sum(map(len, self.batches)), len(self.events))
        self.description = replace(self.description, outcome=outcome)

    def rows(self) -> Rows:
        if len(self.batches) != 1:
            self.batches = [joined(self._heads, self.batches)]
        self.batches[0].numbers.flags.writeable = False
        return self.batches[0]


class Recording:
    """From `Simulation.record` or `lunco.read_recording`. `recording[address]` has a row for each of `times`."""

    def __init__(self, kept: Kept) -> None:
        self._kept = kept
        self._ports = {each.address: each for each in kept.description.series}
        firsts = itertools.accumulate((each.width for each in self._ports.values()), initial=1)
        self._firsts = dict(zip(self._ports, firsts, strict=False))

    @property
    def times(self) -> NDArray[np.float64]:
        """Seconds, one for each tick."""
        return self._kept.rows().numbers[:, 0]

    @property
    def units(self) -> Mapping[str, str]:
        """By address. Empty for a port that has none."""
        return {address: port.unit for address, port in self._ports.items()}

    @property
    def events(self) -> tuple[Event, ...]:
        """In the order of tick, prim and name. It is refused if a stored recording has lost its file of them."""
        if self._kept.lack:
            raise refusal(f"the events are not known, since {self._kept.lack}", "Keep a recording's files together.")
        return tuple(sorted(self._kept.events, key=lambda event: (event.tick, event.prim, event.name, event.other)))

    @property
    def status(self) -> str:
        """complete, interrupted, fault, write_failed, unfinished; or unknown, for a CSV with no manifest."""
        return self._kept.description.outcome.status

    @property
    def manifest(self) -> dict[str, Any]:
        """The hashes of the inputs, the versions, `dt` and the device; and `status` with its `reason`."""
        return copy.deepcopy(self._kept.description.as_dict())

    def keys(self) -> list[str]:
        """The addresses, so that `dict(recording)` works."""
        return list(self._ports)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports)

    def __getitem__(self, address: str) -> NDArray[Any]:
        """A read-only array of shape (ticks,), or (ticks, width) for a vector. Strings and binaries are objects."""
        if address not in self._ports:
            raise refusal(f"{address} was not recorded", suggest(str(address), self._ports))
        rows, first, port = self._kept.rows(), self._firsts[address], self._ports[address]
        values: NDArray[Any] = rows.numbers[:, first : first + port.width]
        if port.content != "number":
            values = np.array([rows.texts[first + index] for index in range(port.width)], dtype=object).T
            values.flags.writeable = False
        return values[:, 0] if values.shape[1] == 1 else values

    def __repr__(self) -> str:
        span = f" from {self.times[0]:g} to {self.times[-1]:g} s" if len(self.times) else ""
        span += f", {self.status}" if self.status != COMPLETE else ""
        return f"<Recording of {counted(len(self._ports), 'port')}, {counted(len(self.times), 'tick')}{span}>"

    def plot(self, *addresses: str) -> Figure:
        """A matplotlib figure of these ports, or of all that are numbers, with a panel for each unit."""
        from lunco.simulation.recordings.plot import plot

        chosen = addresses or [address for address, port in self._ports.items() if port.content == "number"]
        series = {address: self[address] for address in chosen}
        if not series or any(self._ports[address].content != "number" for address in series):
            raise refusal("only numbers can be plotted", "Name ports that are not strings or binaries.")
        return plot(self.times, series, self.units)


def read_recording(path: str | os.PathLike[str]) -> Recording:
    """Open a .csv or .parquet file of `lunco run` or `Simulation.record_to`, in memory.

    One whose run was killed, or still goes on, opens as far as it is whole. The `lunco` logger warns of any `status`
    but complete, and of a file that has been changed.
    """
    from lunco.tables.reading import read

    try:
        description, rows, events = read(Path(path))
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", "Check the path.", Place(str(error.filename))) from None
    kept = Kept(description)
    kept.add(rows, [] if isinstance(events, str) else events)
    kept.lack = events if isinstance(events, str) else ""
    return Recording(kept)
