"""The calls that an FMU has had since it was made. One that cannot save its state is restored by having them again."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import addressof, c_int64, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lunco.fmi.mailbox import host_library
from lunco.graph import Frame, Routine
from lunco.graph.texts import Texts, handle_of
from lunco.native import Struct, indices

#: Bytes that are kept between one snapshot and the next. Beyond that the journal is given up.
ROOM = 32 << 20
_TEXT = 128  # bytes that keeping a text costs, beside its own
_BATCH = 512  # calls between returns to Python, which is when Ctrl-C is heard


@dataclass(frozen=True)
class Call:
    """What is asked of an FMU, apart from the values. Variables are named by their index in the description."""

    verb: Literal["settle", "advance", "defer", "begin", "look"]
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()


class Page:
    """The records between two snapshots. Branches share the pages from before they parted."""

    def __init__(self, previous: Page | None, records: bytes, texts: dict[float, bytes]) -> None:
        self.previous, self.records, self.texts = previous, records, texts


def _pages(last: Page | None) -> Iterator[Page]:
    while last:
        yield last
        last = last.previous


def _records(last: Page | None) -> bytes:
    return b"".join(reversed([page.records for page in _pages(last)]))


class _State(ctypes.Structure):
    """`Journal` in `host/journal.h`."""

    _fields_ = (
        ("bytes", c_void_p),
        *((name, c_int64) for name in ("size", "room", "latest")),
        ("given", c_void_p),
        ("replaying", c_int64),
        ("head", c_uint64),
    )


class _Reader(ctypes.Structure):
    _fields_ = (
        ("bytes", ctypes.c_char_p),
        ("size", c_int64),
        ("at", c_int64),
        ("expected", c_uint64),
        ("status", c_int64),
    )


class Diverged(Exception):
    """A call that was made again has answered otherwise."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Journal:
    """The tape's routines write it in C. Its memory is only reserved until they do."""

    def __init__(self, n_variables: int) -> None:
        self._memory = mmap.mmap(-1, ROOM, access=mmap.ACCESS_COPY)
        self._given = np.zeros(n_variables)
        self._state = _State(addressof(ctypes.c_char.from_buffer(self._memory)), given=self._given.ctypes.data)
        self.address = addressof(self._state)
        self._calls: dict[Call, int] = {}
        self._turn(None)

    def _turn(self, last: Page | None) -> None:
        self._last, self._state.size, self._state.room = last, 0, len(self._memory)
        self._texts: dict[float, bytes] = {}

    def start(self, values: NDArray[np.float64]) -> None:
        """The FMU has been made anew, with these values."""
        self._given[:] = values
        self._turn(None)

    def number(self, call: Call) -> int:
        return self._calls.setdefault(call, len(self._calls))

    def note(self, call: Call, frame: Frame) -> None:
        """For a call that has no inputs, and that no routine in C makes."""
        host_library().note(self.address, self.number(call), 0, 0, addressof(frame), 0, None, None)

    def sent(self, texts: Iterable[tuple[float, bytes]]) -> None:
        """The bytes behind the handles that the next call is given."""
        for handle, text in texts if not self._state.replaying else ():
            if handle not in self._texts and not self.full:
                self._texts[handle] = text
                self._state.room -= len(text) + _TEXT

    def fetched(self, handles: NDArray[np.float64]) -> None:
        """The texts that the last call gave."""
        host_library().amend(self.address, int(np.float64(handle_of(handles.tobytes())).view(np.uint64)))

    @property
    def full(self) -> bool:
        return bool(self._state.room < 0)

    def save(self) -> Page:
        if self._state.size or not self._last:
            self._turn(Page(self._last, self._memory[: self._state.size], self._texts))
        assert self._last
        return self._last

    def leads_to(self, page: Page) -> bool:
        """Whether the calls so far are the first of those up to `page`."""
        return not self.full and _records(page).startswith(self._so_far())

    def _so_far(self) -> bytes:
        return _records(self._last) + self._memory[: self._state.size]

    def replay(self, page: Page, dt: float, routines: Callable[[Sequence[Call], Texts], Sequence[Routine]]) -> None:
        """Go on to `page`, which it leads to. `routines` have each variable in the slot of its own number."""
        texts, calls, state = Texts(), list(self._calls), self._state
        for each in _pages(page):
            texts.keep(each.texts)
        made, frame, records = routines(calls, texts), Frame(self._given, dt), _records(page)
        natives = [routine.native() if routine.native else (0, Struct(0)) for routine in made]
        table = [
            Struct(function, context.address, call.verb in ("advance", "defer"), len(call.inputs), indices(call.inputs))
            for call, (function, context) in zip(calls, natives, strict=True)
        ]
        pointers = indices(each.address for each in table)
        reader = _Reader(records, len(records), len(self._so_far()), state.head)
        arguments = self.address, addressof(reader), pointers.ctypes.data, addressof(frame), _BATCH
        state.replaying, state.room = True, -1  # if it fails, it leads nowhere
        try:
            while reader.at < reader.size:
                if (number := host_library().replay(*arguments)) >= 0:
                    reader.status = made[number].run(frame) or 0
                if state.head != reader.expected:
                    raise Diverged(reader.status)
        finally:
            state.replaying = False
        self._turn(page)
