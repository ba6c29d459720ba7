"""The one interface between the graph and anything that owns ports."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from lunco.graph.ports import PortRegistry
from lunco.graph.tape import Frame, Routine


@dataclass(frozen=True)
class Alarm:
    """An event that happens whenever a slot rises to 0.5 or more."""

    slot: int
    prim: str
    name: str
    severity: str = "info"
    #: The second prim that it concerns, if there is one.
    other: str = ""


class Participant(ABC):
    """A model, a solver or a set of sinks.

    Only `declare` is required. `declare` and `feedthrough` must load no binary and open no device, because
    `lunco check` stops after them.
    """

    #: What errors call it, usually its prim's path. Participants are scheduled in the order of their names.
    name: str
    #: It settles and advances on every `period`-th tick, and its outputs are held in between.
    period: int = 1
    #: It advances before all others, so that every slot that it looks at is still of the settled tick.
    early: bool = False

    @abstractmethod
    def declare(self, ports: PortRegistry) -> None:
        """Declare ports, and keep their slots."""

    def feedthrough(self) -> Mapping[int, Collection[int]]:
        """The output slots that `settle` computes, each with the input slots that it depends on directly."""
        return {}

    def late(self) -> Mapping[int, Collection[int]]:
        """Like `feedthrough`, for outputs that ought to follow inputs at once but do so only after the next advance."""
        return {}

    def alarms(self) -> Iterable[Alarm]:
        """The events that it gives. Called after `declare`."""
        return ()

    def prepare(self) -> None:
        """Compile what only a device can. Raises `InputError`. Called before a run, and before `adopt`."""
        return

    def adoptable(self) -> object:
        """The text of the shaders that `adopt` would replace, so that a saved one can be told from the others."""
        return None

    def adopt(self, newer: Self) -> bool:
        """Shaders were saved: run those of its namesake, newly read, from now on. False if the run must start again."""
        return True

    def start(self, frame: Frame) -> None:
        """Go to time 0, with parameters from the slots. Called again whenever time 0 is given new values."""
        return

    def initialize(self, frame: Frame) -> None:
        """Recompute initial outputs from the inputs. Called until the whole graph stops changing."""
        return

    def begin(self, frame: Frame) -> None:
        """Initialization is over."""
        return

    def settle(self, inputs: Sequence[int], outputs: Sequence[int]) -> Routine:
        """The routine that computes `outputs` from `inputs` and the state. Running it twice changes nothing."""
        raise NotImplementedError(f"{self.name} declares feed-through but does not settle")

    def recover(self) -> bool:
        """Its `settle` routine has failed on a loop's guess. Says whether it may be given another."""
        return False

    def advance(self) -> Routine | None:
        """The routine that moves the state one period on, with inputs held."""
        return None

    def stopped(self) -> str:
        """Why it has set `frame.stopping`, if it has."""
        return ""

    def spoilt(self) -> str:
        """Why the run's results cannot be trusted, though it goes on. `lunco verify` then fails."""
        return ""

    def save(self) -> object:
        """A copy of all state that is not in slots."""
        return None

    def restore(self, state: object) -> None:
        return

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """For `state_hash`: its state outside the slots, in pieces under names that a report can show.

        `within` says whether a prim is to be hashed. It holds for "/" if all are, and for this participant's name if
        one of its ports is. A piece is data, such as numbers, arrays, text, containers and objects that can be pickled,
        with no address in it. It must change nothing. By default the one piece is what `save` gives.
        """
        return {"state": state} if within(self.name) and (state := self.save()) is not None else {}

    def unnamed(self, ports: PortRegistry) -> Mapping[Hashable, Sequence[int]]:
        """Slots with state that are neither ports nor alarms, under keys by which a spawn can keep them."""
        return {}

    def share(self, previous: Self) -> bool:
        """After a spawn: use what its namesake from before has open, if it can, in place of `carry`.

        Called before any routine is asked for. It must not change `previous`. Only one of the two will be closed.
        """
        return False

    def carry(self, previous: Self, frame: Frame) -> None:
        """After a spawn: start in the state of its namesake from before, which it must not change."""
        self.start(frame)
        self.begin(frame)
        self.restore(previous.save())

    def resume(self, frame: Frame) -> None:
        """After `carry`, once the new slots are settled: start those parts of it that the spawn has added."""
        return

    def close(self) -> None:
        return
