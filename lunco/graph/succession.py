"""Finds the slots that two compilations of one stage, before and after a spawn, have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from lunco.graph.participant import Participant
from lunco.graph.ports import PortRegistry

#: Some slots, under a name that means the same before and after.
Named = tuple[Hashable, Sequence[int]]


def numbered(keys: Iterable[Hashable]) -> list[Hashable]:
    """Keys made distinct: each with how often it has come before."""
    seen: Counter[Hashable] = Counter()
    found: list[Hashable] = []
    for key in keys:
        found.append((key, seen[key]))
        seen[key] += 1
    return found


def _named(ports: PortRegistry, participants: Sequence[Participant]) -> Iterator[Named]:
    for prim, layout, first in ports.blocks():
        for name in layout.listed:
            spec, offset = layout.entries[name]
            yield (prim, name), range(first + offset, first + offset + len(spec.default))
    for participant in participants:
        for alarm in participant.alarms():
            yield ("alarm", alarm.prim, alarm.name, alarm.other), (alarm.slot,)
        for key, slots in participant.unnamed(ports).items():
            yield ("unnamed", participant.name, key), slots


def slots_by_name(ports: PortRegistry, participants: Sequence[Participant]) -> dict[Hashable, Sequence[int]]:
    named = list(_named(ports, participants))
    return dict(zip(numbered(key for key, _ in named), (slots for _, slots in named), strict=True))


def match(before: Mapping[Hashable, Sequence[int]], after: Mapping[Hashable, Sequence[int]]) -> dict[int, int]:
    """Where each slot has gone that is still there."""
    moved: dict[int, int] = {}
    for key, slots in before.items():
        if len(others := after.get(key, ())) == len(slots):
            moved.update(zip(slots, others, strict=True))
    return moved
