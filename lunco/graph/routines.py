"""The graph's own routines: count a tick, move wires, play stimulus, record. `kernel.c` has their twins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lunco.graph.connection import Strand
from lunco.graph.tape import HELD, Frame, Routine, kernel
from lunco.native import Struct, address_of, indices

_WIRE = np.dtype([("sink", np.int32), ("source", np.int32), ("factor", np.float64), ("offset", np.float64)])
_TERM = np.dtype([("source", np.int64), ("scale", np.float64)])


@dataclass(frozen=True)
class Stimulus:
    """Values for some slots as a function of time."""

    slots: range
    #: Takes n times in seconds to an (n, len(slots)) array.
    signal: Callable[[NDArray[np.float64]], NDArray[np.float64]]


def count_tick() -> Routine:
    def run(frame: Frame) -> None:
        frame.tick += 1

    return Routine(run, native=lambda: (address_of(kernel().count_tick), Struct()))


def move_wires(strands: Sequence[Strand]) -> Routine:
    def run(frame: Frame) -> None:
        for strand in strands:
            if not frame.flags[strand.sink] & HELD:
                frame.slots[strand.sink] = strand.value(frame.slots)

    def native() -> tuple[int, Struct]:
        wires: list[tuple[int, int, float, float]] = []
        terms: list[tuple[int, float]] = []
        # Where none feeds another their order changes nothing, and that of the sinks suits the cache.
        free = {strand.sink for strand in strands}.isdisjoint(slot for strand in strands for slot in strand.sources)
        for sink, sources, factor, offset, scales in sorted(strands, key=lambda each: each.sink) if free else strands:
            plain = scales == (1.0,)
            wires.append((sink, sources[0] if plain else ~len(sources), factor, offset))
            terms += () if plain else zip(sources, scales, strict=True)
        return address_of(kernel().move_wires), Struct(len(wires), np.array(wires, _WIRE), np.array(terms, _TERM))

    return Routine(run, [strand.sink for strand in strands], native, owner="wires")


def keep(strands: Sequence[Strand]) -> Routine:
    """Moves values into slots that no port names. One that is not finite is reported when it reaches a port."""
    return replace(move_wires(strands), writes=())


def deferred(advance: Routine, allocate: Callable[[Sequence[float]], range]) -> tuple[list[Routine], list[Routine]]:
    """A slow advance runs as its period begins, but what it writes, and a wish to stop, belong to the period's end.

    Gives the routines for the beginning, and those for the end. `allocate` gives slots that no port names.
    """
    outputs = advance.writes
    old, new, (wish,) = allocate([0.0] * len(outputs)), allocate([0.0] * len(outputs)), allocate([0.0])

    def copy(*moves: tuple[Sequence[int], Sequence[int]]) -> list[Routine]:
        strands = [Strand(sink, (source,)) for move in moves for source, sink in zip(*move, strict=True)]
        return [keep(strands)] if strands else []

    def put_off_stop(frame: Frame) -> None:
        frame.slots[wish], frame.stopping = frame.stopping, 0

    def stop_if_wished(frame: Frame) -> None:
        frame.stopping |= bool(frame.slots[wish])

    put_off = Routine(put_off_stop, native=lambda: (address_of(kernel().put_off_stop), Struct(wish)))
    stop = Routine(stop_if_wished, native=lambda: (address_of(kernel().stop_if_wished), Struct(wish)))

    def slowly(*some: Routine) -> list[Routine]:
        return [replace(each, period=advance.period) for each in some]

    beginning = slowly(*copy((outputs, old)), advance, *copy((outputs, new), (old, outputs)), put_off)
    return beginning, slowly(*copy((new, outputs)), stop)


class Table:
    """Values of some slots over a window of ticks, to be played into the slots or recorded from them."""

    def __init__(self, slots: Sequence[int], length: int) -> None:
        self.slots = indices(slots)
        self.rows = np.zeros((length, len(slots)))
        #: The tick of row 0, in a cell that C can read.
        self.first = indices([0])

    def _struct(self) -> Struct:
        return Struct(len(self.slots), self.slots, self.rows, self.first)

    def play(self) -> Routine:
        def run(frame: Frame) -> None:
            free = frame.flags[self.slots] & HELD == 0
            frame.slots[self.slots[free]] = self.rows[frame.tick - self.first[0], free]

        return Routine(
            run, self.slots.tolist(), lambda: (address_of(kernel().play_row), self._struct()), owner="stimulus"
        )

    def record(self) -> Routine:
        def run(frame: Frame) -> None:
            self.rows[frame.tick - self.first[0]] = frame.slots[self.slots]

        return Routine(run, (), lambda: (address_of(kernel().record_row), self._struct()), owner="recording")
