"""Brings each tick's events, counts and faults back from the device."""

from __future__ import annotations

import copy
import logging
from collections import deque
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lunco.errors import RunError
from lunco.graph import Event, Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.swarm.hooks.accounts import EVENT, Accounts
from lunco.swarm.hooks.history import Batch, Events, History, gather
from lunco.swarm.hooks.rules import Rules
from lunco.swarm.layout import Layout
from lunco.swarm.service import Part, Service
from lunco.text import counted

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

_SCENE = PortLayout([PortSpec("events_lost", Role.OUTPUT, description="of GPU bodies, so far", integer=True)])
#: Rows that are read back each tick, at least.
_FIRST_ROWS = 1024


@dataclass(eq=False)
class _Sent:
    """Only the rows that a tick is likely to need come back with it. The rest wait in `spare`, a copy on the device."""

    accounts: Accounts
    spare: Any = None


class EventLog(Service):
    """It comes after the services that emit, and before any that asks what was `delivered`."""

    def __init__(self, rules: Rules, layout: Layout) -> None:
        self.accounts, self._rules, self._scene = Accounts(rules, layout), rules, layout.settings.prim
        self._active = any(paths for rule in rules.everyone for paths in rule.passes.values())
        self._warned: set[str] = set()
        self._forget()

    def _forget(self) -> None:
        self._history, self._lost, self._spoilt = History(), 0, ""
        self._history.names = frozenset(name for name, _ in self.accounts.names)
        self._expected, self._emitted = _FIRST_ROWS, False
        #: Those in flight that have a copy, and copies to use again.
        self._waiting: deque[_Sent] = deque()
        self._spares: list[Any] = []

    def events(self, path: str, name: str | None = None, since: int = 0) -> Events:
        """Of a group, from a tick on. It is refused if any of those ticks' events are missing."""
        return self._history.events(path, name, since)

    def listed(self, addresses: Container[str], first: int, last: int, dt: float) -> list[Event]:
        """Of the ticks `first` to `last`, those whose count port is among `addresses`. A gap is an event too."""
        rules = self.accounts.rules
        chosen = {(name, r.path) for r in rules for name, p in r.events.items() if f"{r.path}.outputs:{p}" in addresses}
        return self._history.listed(chosen, first, last, dt) if chosen else []

    def delivered(self, path: str, tick: int, name: str | None = None) -> Events:
        """Of a group, for the tick that `receive` was just called with. A tick that overflowed has none."""
        batches = self._history.batches
        return gather([batches[-1]] if batches and batches[-1].tick == tick else [], path, name)

    def declare(self, ports: PortRegistry) -> None:
        self._lost_slot = ports.declare(self._scene, _SCENE) if self._scene else None

    def open(self) -> dict[str, Any]:
        """The buffers that events.wgsl writes, by name."""
        from lunco import gpu

        if not hasattr(self, "_buffers"):
            rows = gpu.make_buffer(EVENT.itemsize * max(1, self.accounts.capacity), "the events of a tick")
            self._buffers = {"ledger": gpu.make_buffer(4 * self.accounts.words), "events": rows}
        return self._buffers

    def start(self, solver: Solver, frame: Frame) -> None:
        self._forget()
        self._counts = {
            (name, rule.path): self._rules.slots[rule.path] + rule.layout.offset(f"outputs:{port}")
            for rule in self.accounts.rules
            for name, port in rule.events.items()
        }

    def after(self, computing: Any, frame: Frame) -> None:
        from lunco import gpu

        if self._active:
            gpu.write(self.open()["ledger"], np.zeros(self.accounts.words, np.uint32))  # ahead of the whole pass
            self._emitted = True

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        from lunco import gpu

        if not self._emitted:
            return None, ()
        self._emitted, sent, rows = False, _Sent(self.accounts), self._buffers["events"]
        if self._expected < self.accounts.capacity:
            sent.spare = self._spares.pop() if self._spares else gpu.make_buffer(int(rows.size))
            encoder.copy_buffer_to_buffer(rows, 0, sent.spare, 0, rows.size)
            self._waiting.append(sent)
        size = EVENT.itemsize * min(self._expected, self.accounts.capacity)
        return sent, [(self._buffers["ledger"], 0, 4 * self.accounts.words), (rows, 0, size)]

    def receive(self, frame: Frame, tick: int, note: _Sent | None, contents: Sequence[bytes]) -> None:
        if note:
            ledger = np.frombuffer(contents[0], np.uint32).tolist()
            if any(ledger):
                self._count(frame, tick, note.accounts, ledger)
                if batch := _batch(tick, note, ledger[0], contents[1]):
                    self._history.add(batch)
            self._expected = max(_FIRST_ROWS, 2 * ledger[0], self._expected // 2)
            if self._waiting and self._waiting[0] is note:
                self._spares.append(self._waiting.popleft().spare)
        if self._lost_slot is not None:
            frame.slots[self._lost_slot] = self._lost

    def _count(self, frame: Frame, tick: int, accounts: Accounts, ledger: Sequence[int]) -> None:
        if fault := accounts.fault(tick, ledger):
            raise RunError(f"{fault}, as was found")
        for event, count in accounts.counts(ledger):
            if (slot := self._counts.get(event)) is not None:
                frame.slots[slot] += count
        for loss in accounts.losses(ledger):
            self._lose(tick, *loss)

    def _lose(self, tick: int, count: int, why: str, remedy: str) -> None:
        message = _loss(tick, count, why)
        self._lost, self._spoilt = self._lost + count, self._spoilt or f"{message}. {remedy}"
        self._history.lose(tick, f"were lost, since {why}")
        if remedy not in self._warned:
            self._warned.add(remedy)
            logging.getLogger("lunco").warning("warning: %s\n    %s", message, remedy)

    def spoilt(self) -> str:
        return self._spoilt

    def foresee(self, tick: int, note: _Sent | None, contents: Sequence[bytes]) -> str:
        if not note:
            return ""
        ledger = np.frombuffer(contents[0], np.uint32).tolist()
        losses = (f"{_loss(tick, count, why)}. {remedy}" for count, why, remedy in note.accounts.losses(ledger))
        return note.accounts.fault(tick, ledger) or next(losses, "")

    def save(self) -> tuple[History, int, str]:
        self._waiting.clear()  # the snapshot has those copies now, so they are not used again
        return self._history.copy(), self._lost, self._spoilt

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """Earlier events than the last tick's are a record, on which the run does not depend."""
        if not within("/"):
            return {}
        batches = self._history.batches
        return {"events": (self._lost, (batches[-1].tick, batches[-1].rows) if batches else None)}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        if not note:
            return None
        ledger = np.frombuffer(contents[0], np.uint32).tolist()
        batch = _batch(0, note, ledger[0], contents[1])
        counts = [(event, count) for event, count in note.accounts.counts(ledger) if count and within(event[1])]
        return [each for each in (ledger if within("/") else counts, batch and _own(batch, within)) if each]

    def restore(self, state: tuple[History, int, str]) -> None:
        self._waiting.clear()
        self._history, self._lost, self._spoilt = state[0].copy(), *state[1:]

    def carry(self, previous: Self) -> None:
        names, self._warned = self._history.names, set(previous._warned)
        self._history, self._lost, self._spoilt = previous._history.copy(), previous._lost, previous._spoilt
        self._history.names |= names
        if previous.accounts.bodies.keys() - self.accounts.bodies.keys():
            self._history.batches = deque(replace(b, bodies=self._staying(b.bodies)) for b in self._history.batches)

    def carry_note(self, previous: Self, note: Any, contents: Sequence[bytes]) -> tuple[object, Sequence[bytes]]:
        if note:
            note = _Sent(copy.copy(note.accounts), note.spare)
            note.accounts.bodies = self._staying(note.accounts.bodies)
        return note, contents

    def _staying(self, bodies: Mapping[str, range]) -> Mapping[str, range]:
        """A prim that takes the path of a despawned one does not take its events."""
        gone = bodies.keys() - self.accounts.bodies.keys()
        return {path: span for path, span in bodies.items() if path not in gone} if gone else bodies


def _batch(tick: int, sent: _Sent, count: int, content: bytes) -> Batch | None:
    from lunco import gpu

    accounts, rows = sent.accounts, np.frombuffer(content, EVENT)
    if not 0 < count <= accounts.capacity:  # if more, which of them won a row was a race, so none is kept
        return None
    rows = rows[:count] if count <= len(rows) else gpu.read(sent.spare, EVENT, count)
    order = np.lexsort((rows["turn"], accounts.ranks[rows["name"]], rows["body"]))
    return Batch(tick, rows[order], accounts.bodies, accounts.names)


def _own(batch: Batch, within: Callable[[str], bool]) -> object:
    """For a fingerprint."""
    if within("/"):
        return [batch.rows]
    return [events for path in batch.bodies if within(path) and (events := gather([batch], path, None))]


def _loss(tick: int, count: int, why: str) -> str:
    return f"tick {tick} lost {counted(count, 'event')} of GPU bodies, since {why}"
