"""Hands a run's ticks and events to whatever keeps them, and says how the run ended."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.graph import Event, PortRegistry
from lunco.graph.traces import Trace
from lunco.signals import uninterrupted
from lunco.tables.description import COMPLETE, FAULT, INTERRUPTED
from lunco.tables.rows import Rows, Series, columns

if TYPE_CHECKING:
    from lunco.simulation.simulation import Simulation

#: Seconds of wall clock for which a complete tick may wait.
_PATIENCE = 0.25
#: The events that the engine keeps while they are streamed.
_MOST_EVENTS = 1 << 16


class Keeper(Protocol):
    def add(self, rows: Rows, events: Sequence[Event]) -> None: ...

    def close(self, status: str, reason: str) -> None: ...


def series_of(ports: PortRegistry, addresses: Sequence[str]) -> list[Series]:
    return [Series(a, port.spec.unit, port.width, port.spec.content) for a in addresses for port in [ports[a]]]


class Recorder:
    """While streaming, a thread passes on the complete ticks of a batch that is slow or stuck."""

    def __init__(
        self,
        sim: Simulation,
        series: Sequence[Series],
        keeper: Keeper,
        *,
        streaming: bool,
        announce: Callable[[Event], None] | None = None,
    ) -> None:
        self._sim, self._keeper, self._streaming, self._announce = sim, keeper, streaming, announce
        self._addresses = dict.fromkeys(each.address for each in series)
        self._textual = {n: head.content for n, head in enumerate(columns(series)) if head.content != "number"}
        self._lock, self._done = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        #: The tick at which the batch under way began, and how many of its ticks and events the thread has passed on.
        self._early = sim.tick, 0, 0
        self._peeked: Rows | None = None
        self._failure: Exception | None = None
        self._leaving = False

    @contextmanager
    def running(self) -> Iterator[None]:
        sim = self._sim
        try:
            slots = [slot for address in self._addresses for slot in sim.ports[address].slots]
            with sim._engine.observe(slots, self._see) as trace, ExitStack() as stack:
                if self._streaming:
                    self._thread = threading.Thread(target=self._hurry, args=[trace], daemon=True)
                    self._thread.start()
                    stack.callback(self._thread.join)
                    stack.callback(self._done.set)
                yield
                self._leaving = True
        except BaseException as error:
            self._end(FAULT if isinstance(error, RunError) else INTERRUPTED, _reason(error))
            raise
        self._end(FAULT if sim._engine.fault else COMPLETE, sim._engine.fault or sim.stopped)

    def _end(self, status: str, reason: str) -> None:
        with uninterrupted():
            try:
                # The tick that failed has no row, but its events may be what explains the fault.
                tick, _, sent = self._early
                if status != COMPLETE and (events := self._sim._engine.events_since(tick, present=False)[sent:]):
                    self._pass(Rows(np.empty((0, 0)), {}), events)
            except (RunError, OSError):
                pass  # the keeper has failed, and the error under way or its status says so
            finally:
                self._keeper.close(status, reason)

    def _rows(self, ticks: NDArray[np.int64], values: NDArray[np.float64]) -> Rows:
        numbers = np.empty((len(ticks), 1 + values.shape[1]))
        numbers[:, 0], numbers[:, 1:] = ticks * self._sim.dt, values
        texts: dict[int, list[Any]] = {}
        for column, content in self._textual.items():
            found = [self._sim.ports.texts[handle] for handle in numbers[:, column].tolist()]
            texts[column] = found if content == "binary" else [text.decode(errors="backslashreplace") for text in found]
        return Rows(numbers, texts)

    def _see(self, ticks: NDArray[np.int64], values: NDArray[np.float64]) -> None:
        engine, first, last = self._sim._engine, int(ticks[0]), int(ticks[-1])
        if threading.current_thread() is self._thread:
            self._peeked = self._rows(ticks, values)
        elif not (self._leaving and engine.fault):
            with uninterrupted(), self._lock:
                if self._failure:
                    raise self._failure
                rows, sent = self._early[1:] if self._early[0] == first else (0, 0)
                events = [e for e in engine.events_since(first, present=self._leaving) if e.tick <= last][sent:]
                self._early = last + 1, 0, 0
                self._pass(self._rows(ticks[rows:], values[rows:]), events, self._of_gpu_bodies(first, last))
                if self._streaming and engine.forget_events(first, _MOST_EVENTS):
                    self._sim._events_from = first

    def _hurry(self, trace: Trace) -> None:
        try:
            while not self._done.wait(_PATIENCE):
                with self._lock:
                    events, self._peeked, peeked = self._sim._engine.hurry(trace), None, self._peeked
                    if peeked:
                        first = round(peeked.numbers[0, 0] / self._sim.dt)
                        rows, sent = self._early[1:] if self._early[0] == first else (0, 0)
                        self._early = first, len(peeked), max(sent, len(events))
                        self._pass(peeked[rows:], events[sent:])
        except Exception as error:
            self._failure = error

    def _pass(self, rows: Rows, events: Sequence[Event], more: Sequence[Event] = ()) -> None:
        self._keeper.add(rows, [*events, *more])
        if self._announce:
            for event in events:
                self._announce(event)

    def _of_gpu_bodies(self, first: int, last: int) -> list[Event]:
        """Those that arrived in these ticks, and whose count is recorded."""
        if not self._sim._twin.ownership.groups:
            return []
        from lunco.swarm.hooks.log import EventLog
        from lunco.swarm.participant import Swarm

        swarm = next(each for each in self._sim._twin.participants if isinstance(each, Swarm))
        delay = swarm.layout.settings.delay
        return swarm.service(EventLog).listed(self._addresses, first - delay, last - delay, self._sim.dt)


def _reason(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return str(error) or "Ctrl-C"
    return str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
