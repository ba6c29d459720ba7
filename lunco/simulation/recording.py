"""A stretch of a run, kept in memory."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import refusal
from lunco.graph import PortRegistry, Role, SimConnection
from lunco.text import counted, suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def select(ports: PortRegistry, connections: Sequence[SimConnection], globs: Sequence[str]) -> list[str]:
    """The addresses that the globs match, in their order. With none: every output and every wired input."""
    if not globs:
        wired = {wire.sink.address for wire in connections}
        return sorted(wired.union(port.address for port in ports if port.role is Role.OUTPUT))
    listed = [port.address for port in ports]
    chosen: dict[str, None] = {}
    for glob in globs:
        matches = [glob] if ports.find(glob) else [a for a in listed if fnmatch.fnmatchcase(a, glob)]
        matches = matches or [port.address for port in ports.of(glob)]
        if not matches:
            raise refusal(f"no port matches {glob}", ports.advice(glob))
        chosen |= dict.fromkeys(matches)
    return list(chosen)


class Recording:
    """What `Simulation.record` has seen. `recording[address]` has a row for each of `times`."""

    def __init__(self, ports: PortRegistry, addresses: Sequence[str]) -> None:
        self._texts = ports.texts
        self._ports = {address: ports[address] for address in addresses}
        self._times: list[NDArray[np.float64]] = [np.empty(0)]
        self._series: dict[str, list[NDArray[Any]]] = {a: [np.empty((0, p.width))] for a, p in self._ports.items()}

    def _take(self, times: NDArray[np.float64], rows: NDArray[np.float64]) -> None:
        self._times.append(times)
        first = 0
        for address, port in self._ports.items():
            values = rows[:, first : first + port.width].copy()
            if port.spec.content != "number":
                texts = [self._texts[handle] for handle in values.flat]
                shown = texts if port.spec.content == "binary" else [t.decode(errors="backslashreplace") for t in texts]
                values = np.array(shown, dtype=object).reshape(values.shape)
            self._series[address].append(values)
            first += port.width

    @property
    def times(self) -> NDArray[np.float64]:
        """Seconds, one for each tick."""
        return _joined(self._times)

    @property
    def units(self) -> Mapping[str, str]:
        """By address. Empty for a port that has none."""
        return {address: port.spec.unit for address, port in self._ports.items()}

    def keys(self) -> list[str]:
        """The addresses, so that `dict(recording)` works."""
        return list(self._ports)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports)

    def __getitem__(self, address: str) -> NDArray[Any]:
        """A read-only array of shape (ticks,), or (ticks, width) for a vector. Strings and binaries are objects."""
        if address not in self._ports:
            raise refusal(f"{address} was not recorded", suggest(str(address), self._ports))
        values = _joined(self._series[address])
        return values[:, 0] if values.shape[1] == 1 else values

    def __repr__(self) -> str:
        span = f" from {self.times[0]:g} to {self.times[-1]:g} s" if len(self.times) else ""
        return f"<Recording of {counted(len(self._ports), 'port')}, {counted(len(self.times), 'tick')}{span}>"

    def plot(self, *addresses: str) -> Figure:
        """A matplotlib figure of these ports, or of all that are numbers, with a panel for each unit."""
        from lunco.simulation.plot import plot

        chosen = addresses or [address for address, port in self._ports.items() if port.spec.content == "number"]
        series = {address: self[address] for address in chosen}
        if not series or any(self._ports[address].spec.content != "number" for address in series):
            raise refusal("only numbers can be plotted", "Name ports that are not strings or binaries.")
        return plot(self.times, series, self.units)


def _joined(batches: list[NDArray[Any]]) -> NDArray[Any]:
    if len(batches) > 1:
        batches[:] = [np.concatenate(batches)]
    batches[0].flags.writeable = False
    return batches[0]
