"""Hashes of the state, which depend on no address, no order of slots and no order of a set."""

from __future__ import annotations

import dataclasses
import enum
import functools
import hashlib
import pickle
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from lunco.errors import Place, refusal
from lunco.graph.participant import Participant
from lunco.graph.ports import PortRegistry
from lunco.graph.tape import HELD, Frame
from lunco.native import indices
from lunco.text import is_within

#: A hash for each piece of state, by its participant's name and its own. The engine goes by `GRAPH`.
Digests = dict[tuple[str, str], bytes]
GRAPH = "port graph"


def digest_of(value: object) -> bytes:
    """Raises `TypeError` for what is not made of data."""
    hashed = hashlib.sha256()
    _feed(hashed.update, value)
    return hashed.digest()


def _feed(take: Callable[[Any], None], value: Any) -> None:
    """Each value comes with its kind and its length, so that no two give the same bytes."""
    if isinstance(value, np.ndarray):
        if value.dtype.names:  # by fields, so without the padding between them
            _feed(take, [value[name] for name in value.dtype.names])
        elif value.dtype.hasobject:
            _feed(take, value.tolist())
        else:
            take(f"array{value.dtype.str}{value.shape}".encode())
            take(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif isinstance(value, enum.Enum):
        _feed(take, value.name)
    elif isinstance(value, np.generic):
        _feed(take, np.asarray(value) if value.dtype.kind not in "biuf" or value.itemsize > 8 else value.item())
    elif isinstance(value, bytes | bytearray | memoryview):
        take(b"bytes%d:" % len(content := bytes(value)) + content)
    elif value is None or isinstance(value, int | float | complex | str | range):
        take(f"{value!a};".encode())
    elif isinstance(value, Set | Mapping):
        members = value.items() if isinstance(value, Mapping) else value
        take(b"unordered%d:" % len(value) + b"".join(sorted(map(digest_of, members))))
    elif isinstance(value, list | tuple | deque):
        take(b"ordered%d:" % len(value))
        for member in value:
            _feed(take, member)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        _feed(take, [getattr(value, field.name) for field in dataclasses.fields(value)])
    elif callable(value):  # a class or a function, as in what `pickle` is told
        if not hasattr(value, "__qualname__") or getattr(value, "__closure__", None):
            raise TypeError(f"a {type(value).__name__} may hold state")
        _feed(take, value.__qualname__)
    elif isinstance(value, np.random.Generator):  # what it would be pickled with has the entropy that it began with
        _feed(take, value.bit_generator.state)
    else:
        reduced = value.__reduce_ex__(4)
        _feed(take, [list(each) if isinstance(each, Iterator) else each for each in reduced])


def _paths(key: Hashable) -> Iterator[str]:
    if isinstance(key, tuple):
        yield from (path for part in key for path in _paths(part))
    elif isinstance(key, str) and key.startswith("/"):
        yield key


def path_in(key: Hashable) -> str:
    """The first prim's path in a key of nested tuples, or else the root's."""
    return next(_paths(key), "/").partition(" ")[0]


class Hasher:
    """For the prims at and below `root`."""

    def __init__(
        self,
        root: str,
        ports: PortRegistry,
        participants: Sequence[Participant],
        kept: Mapping[tuple[Hashable, int | None], int],
        n_slots: int,
    ) -> None:
        """`kept` are the engine's own slots, each by what it keeps and the slot that it keeps it for."""
        self.within = within = functools.cache(lambda path: is_within(path, root))
        blocks = sorted((block for block in ports.blocks() if within(block[0])), key=lambda block: block[0])
        owners = {ports.owner_of(first) for _, _, first in blocks}
        self._asked = [(each, self._scope(each.name, each.name in owners)) for each in participants]
        named: list[tuple[object, Sequence[int]]] = [
            ((prim, " ".join(layout.listed)), range(first, first + len(layout.default)))
            for prim, layout, first in blocks
        ]
        others: list[tuple[object, Sequence[int]]] = []
        for each, scope in self._asked:
            others += (((a.prim, a.name, a.other), [a.slot]) for a in each.alarms() if within(a.prim))
            unnamed = each.unnamed(ports).items()
            others += (
                (key, slots) for key, slots in unnamed if scope(path if (path := path_in(key)) != "/" else each.name)
            )
        named += sorted(others, key=lambda other: repr(other[0]))
        slots = [slot for _, some in named for slot in some]
        place = {slot: number for number, slot in enumerate(slots)}
        memories = sorted(
            (place[owner], repr(kind), slot)
            for (kind, owner), slot in kept.items()
            if owner in place and owner is not None
        )
        slots += [slot for _, _, slot in memories]
        if root == "/":
            slots += np.setdiff1d(np.arange(n_slots), slots).tolist()
        self._slots = indices(slots)
        self._names = digest_of([[name for name, _ in named], [memory[:2] for memory in memories]])

    def _scope(self, name: str, has_ports: bool) -> Callable[[str], bool]:
        return lambda path: (has_ports and path == name) or self.within(path if path.startswith("/") else "/")

    def digests(self, frame: Frame) -> Digests:
        found = {
            (GRAPH, "slots"): digest_of([self._names, frame.tick, frame.dt, frame.slots[self._slots]]),
            (GRAPH, "held inputs"): digest_of(frame.flags[self._slots] & HELD),
        }
        for participant, scope in self._asked:
            for what, value in participant.fingerprint(scope).items():
                try:
                    digest = digest_of(value)
                except (TypeError, RecursionError, pickle.PicklingError) as error:
                    remedy = "Give the participant a `fingerprint` of numbers, arrays and text."
                    place = Place(subject=participant.name)
                    raise refusal(f"its {what} cannot be hashed: {error}", remedy, place) from None
                # Several may have one name.
                found[participant.name, what] = found.get((participant.name, what), b"") + digest
        return found
