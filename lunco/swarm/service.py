"""The interface by which anything joins the GPU solver's tick."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from lunco.graph import Frame, PortRegistry

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

#: A buffer, an offset and a size in bytes.
Part = tuple[Any, int, int]


class Service:
    """What acts on GPU bodies, or reports on them. Services take their turns in the order in which `Swarm` has them.

    A tick is `before`, then `during` ahead of each substep, then `after`. `computing` is a compute pass, in which each
    sets its own bind group. What is written to a buffer arrives before the pass that is being encoded.
    """

    def declare(self, ports: PortRegistry) -> None:
        """It must open no device."""

    def start(self, solver: Solver, frame: Frame) -> None:
        """Go to time 0, or begin after a spawn. It may be called again with the same solver."""

    def before(self, computing: Any, frame: Frame) -> None:
        """`frame.tick` is the tick that is about to advance."""

    def during(self, computing: Any) -> None:
        return

    def after(self, computing: Any, frame: Frame) -> None:
        """The bodies are as at `frame.tick + 1`."""

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        """What to read back of the state at a tick, with a note. It is also called at the start."""
        return None, ()

    def receive(self, frame: Frame, tick: int, note: Any, contents: Sequence[bytes]) -> None:
        """What `look` asked for, once the delay is over. What it asked for at the start comes at once."""

    def reach(self, tick: int) -> None:
        """The run has come to a tick, and `look` has had its turn there. It is not called at a spawn."""

    def spoilt(self) -> str:
        """As `Participant.spoilt`."""
        return ""

    def foresee(self, tick: int, note: Any, contents: Sequence[bytes]) -> str:
        """The fault or the loss that `receive` will find in a readback that is still in flight. It changes nothing."""
        return ""

    def save(self) -> object:
        return None

    def restore(self, state: Any) -> None:
        return

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """As `Participant.fingerprint`. By default, what it saves belongs to no single prim."""
        return {type(self).__name__.lower(): state} if within("/") and (state := self.save()) is not None else {}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        """The same for a readback that is still in flight. It is empty or None if nothing in it is to be hashed."""
        return contents if within("/") else None

    def carry(self, previous: Self) -> None:
        """After a spawn and `start`: go on from the service of this type from before, which it must not change."""

    def carry_note(self, previous: Self, note: Any, contents: Sequence[bytes]) -> tuple[object, Sequence[bytes]]:
        """A readback that was in flight at a spawn. Notes that name things by path need no change."""
        return note, contents
