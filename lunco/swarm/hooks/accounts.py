"""Where each hook and watch keeps its counts on the device, and which bodies its threads take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lunco.swarm.hooks.rules import Rule, Rules
from lunco.swarm.layout import Layout

#: As in events.wgsl: a row of `events`, and the words of a prim's account before its counts.
EVENT = np.dtype([*((name, "u4") for name in ("body", "name", "turn", "kind")), ("payload", "f4", 4)])
_FAULTS = (
    "gave {} a value that is not finite, or an orientation of length 0",
    "changed a member of {} that can only be read",
    "emitted an event that it does not declare for {}",
)
_EXCESS, _COUNTS = 3, 4
_SPAN = np.dtype([("thread", "u4"), ("body", "u4"), ("key", "u4", 2), ("account", "u4", 4)])
_MOST_EVENTS = 262_144


class Accounts:
    """It is also what it takes to read a readback, which may have been sent before a spawn."""

    def __init__(self, rules: Rules, layout: Layout) -> None:
        self.layout, self.rules = layout, rules.everyone
        self.bodies: Mapping[str, range] = {group.path: layout.span(group.path) for group in layout.groups}
        self._heard = {group.path for group in layout.groups if group.sync != "none"}
        #: The name and the prim of each declared event, by its number.
        self.names: list[tuple[str, str]] = []
        #: Of each prim: its first word in `ledger`, and the number of its first event.
        self.firsts: dict[str, tuple[int, int]] = {}
        self.words, wanted = 1, 0
        for rule in self.rules:
            self.firsts[rule.path] = self.words, len(self.names)
            self.names += ((name, rule.path) for name in rule.events)
            self.words += _COUNTS + len(rule.events)
            heard = (path for paths in rule.passes.values() for path in paths if path in self._heard)
            wanted += rule.most * bool(rule.events) * sum(len(self.bodies[path]) for path in heard)
        self.capacity = min(wanted, rules.capacity or _MOST_EVENTS)
        #: Each event's place among them all, in the order of name and prim.
        self.ranks = np.argsort(sorted(range(len(self.names)), key=self.names.__getitem__))

    def _words(self, ledger: Sequence[int]) -> Iterator[tuple[Rule, Sequence[int]]]:
        for rule in self.rules:
            yield rule, ledger[(first := self.firsts[rule.path][0]) : first + _COUNTS + len(rule.events)]

    def fault(self, tick: int, ledger: Sequence[int]) -> str:
        """The first in a tick's ledger, if it has any."""
        for rule, words in self._words(ledger):
            for word, fault in zip(words, _FAULTS, strict=False):
                if word:
                    return f"{rule.path} {fault.format(self.layout.name_of(~word & 0xFFFFFFFF))} in tick {tick}"
        return ""

    def counts(self, ledger: Sequence[int]) -> Iterator[tuple[tuple[str, str], int]]:
        """Of each event, by its name and prim."""
        for rule, words in self._words(ledger):
            yield from zip(((name, rule.path) for name in rule.events), words[_COUNTS:], strict=True)

    def losses(self, ledger: Sequence[int]) -> Iterator[tuple[int, str, str]]:
        """How many events were lost, why, and the remedy."""
        for rule, words in self._words(ledger):
            if words[_EXCESS]:
                why = f"{rule.path} emitted more than {rule.most} for a body"
                yield words[_EXCESS], why, f"Raise lunco:hook:eventsPerBody on {rule.path}."
        if ledger[0] > self.capacity:
            remedy = "Raise lunco:gpu:eventCapacity on the PhysicsScene, or emit fewer."
            yield ledger[0], f"the buffer holds {self.capacity:,}", remedy

    def spans(self, work: Iterable[tuple[Rule, str, Sequence[int]]]) -> NDArray[np.void]:
        """The table for some rules, each with a group and a key. Its last row has the number of threads."""
        rows, thread = [], 0
        for rule, path, key in work:
            if bodies := self.bodies[path]:
                account = *self.firsts[rule.path], len(rule.events), rule.most * (path in self._heard)
                rows.append((thread, bodies.start, key, account))
                thread += len(bodies)
        return np.array([*rows, (thread, 0, (0, 0), (0, 0, 0, 0))], _SPAN)
