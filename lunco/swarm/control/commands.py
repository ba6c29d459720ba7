"""Keeps commands until their tick, and carries them out."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.graph import Frame
from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices
from lunco.swarm.control.orders import ORDER, REMOVAL, VALUES, Orders
from lunco.swarm.layout import Layout
from lunco.swarm.lockstep import Lockstep
from lunco.swarm.service import Service
from lunco.swarm.states import States, decode

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

#: Beside the bits of `orders`.
FORCE, READ = -1, -2
_MOST_IN_TURN = 1 << 14  # rows of one body in a dispatch; lavapipe silently ends a loop that is four times as long


@dataclass(frozen=True, eq=False)
class Command:
    path: str
    tick: int
    #: Within the group. Each array below has a row for each.
    indices: Indices
    what: int
    point: Array | None = None
    #: With w last, or the custom values.
    quat: Array | None = None
    linear: Array | None = None
    angular: Array | None = None


class Answer:
    """A copy of some bodies' state on its way from the device."""

    def __init__(self, solver: Solver, bodies: Indices, tick: int) -> None:
        from lunco import gpu

        span = range(bodies.min(), bodies.max() + 1) if len(bodies) else range(0)
        self._flying: gpu.Readback[tuple[Layout, Indices, int]] = gpu.Readback()
        encoder = gpu.get_device().create_command_encoder()
        self._flying.send(encoder, (solver.layout, bodies - span.start, tick), solver.parts(span))

    @functools.cached_property
    def states(self) -> States:
        from lunco.swarm.solver import rows_from

        (layout, chosen, tick), contents = self._flying.receive()
        del self._flying
        return decode(layout, {name: rows[chosen] for name, rows in rows_from(contents).items()}, tick)


class Commands(Service):
    """A command is carried out as soon as the run has reached its tick, and that tick's results have been taken."""

    def __init__(self, layout: Layout, lockstep: Lockstep) -> None:
        self._layout, self._lockstep = layout, lockstep
        self._pending: dict[int, list[Command]] = {}
        #: While it is time 0, all that have been given, since a write then starts everything afresh.
        self._first: list[Command] = []
        #: One for the whole run, which outlives this service.
        self.answers: WeakKeyDictionary[Command, Answer] = WeakKeyDictionary()

    def start(self, solver: Solver, frame: Frame) -> None:
        self._solver, self._orders, self._forces = solver, Orders(solver, "obey"), Orders(solver, "push")
        self._pending = {}
        for command in self._first:
            self._pending.setdefault(command.tick, []).append(command)

    def give(self, command: Command, now: int) -> None:
        self._require_in_range(command)
        if command.tick == now:
            self._carry_out([command])
        else:
            self._pending.setdefault(command.tick, []).append(command)
        if not now:
            self._first.append(command)

    def _require_in_range(self, command: Command) -> None:
        lattice = self._layout.lattice
        if command.point is not None and not (held := lattice.holds(command.point)).all():
            message = (
                f"is commanded at {command.point[held.argmin()].tolist()}, which is out of the range of GPU bodies"
            )
            remedy = f"Keep within {lattice.reach:.3g} m of {lattice.origin.round(3).tolist()} along each axis."
            raise refusal(message, remedy, Place(subject=command.path))

    def reach(self, tick: int) -> None:
        if tick:
            self._first = []
        self._carry_out(self._pending.pop(tick, ()))

    def _carry_out(self, commands: Sequence[Command]) -> None:
        """Forces go on waiting, for the substeps."""
        for each in commands:
            if each.what == FORCE:
                self._pending.setdefault(each.tick, []).append(each)
            if each.what not in (READ, VALUES, REMOVAL):
                self._lockstep.commanded = each.tick
        others = (each for each in commands if each.what != FORCE)
        for reading, some in itertools.groupby(others, lambda each: each.what == READ):
            for each in some if reading else ():
                self.answers[each] = Answer(self._solver, self._bodies(each), each.tick)
            if not reading and len(rows := self._rows(list(some))):
                rows = rows[np.argsort(rows["body"], kind="stable")]
                rounds = (np.arange(len(rows)) - np.searchsorted(rows["body"], rows["body"])) // _MOST_IN_TURN
                for number in range(rounds.max() + 1):
                    self._orders.run(rows[rounds == number])

    def _bodies(self, command: Command) -> Indices:
        return command.indices + self._layout.firsts[self._layout.numbers[command.path]]

    def _rows(self, commands: Sequence[Command]) -> NDArray[np.void]:
        rows, at = np.zeros(sum(len(each.indices) for each in commands), ORDER), 0
        for each in commands:
            own, at = rows[at : at + len(each.indices)], at + len(each.indices)
            own["body"], own["what"] = self._bodies(each), max(each.what, 0)
            if each.point is not None:
                own["place"] = self._layout.lattice.encode(each.point)
            for name in ("quat", "linear", "angular"):
                if (values := getattr(each, name)) is not None:
                    own[name][:, : values.shape[1]] = values
        return rows

    def before(self, computing: Any, frame: Frame) -> None:
        rows = _NONE
        if forces := self._pending.pop(frame.tick, None):
            given = self._rows(forces)
            bodies, owners = np.unique(given["body"], return_inverse=True)
            rows = np.zeros(len(bodies), ORDER)
            rows["body"] = bodies
            for name, axis in itertools.product(("linear", "angular"), range(3)):
                rows[name][:, axis] = np.bincount(owners, given[name][:, axis])
        self._forces.load(rows)

    def during(self, computing: Any) -> None:
        self._forces.dispatch(computing)

    def save(self) -> object:
        return {tick: tuple(own) for tick, own in self._pending.items()}, tuple(self._first), self.answers.copy()

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """A request for a state changes none."""
        waiting = (each for tick in sorted(self._pending) for each in self._pending[tick])
        own = [each for each in waiting if each.what != READ and within(each.path)]
        return {"commands": own} if own else {}

    def restore(self, state: Any) -> None:
        self._pending, self._first = {tick: list(own) for tick, own in state[0].items()}, list(state[1])
        self.answers.clear()
        self.answers.update(state[2])

    def carry(self, previous: Self) -> None:
        def kept(commands: Iterable[Command]) -> list[Command]:
            return [each for each in commands if each.path in self._layout.numbers]

        self._pending = {tick: kept(own) for tick, own in previous._pending.items()}
        self._first, self.answers = kept(previous._first), previous.answers
        for command in itertools.chain(self._first, *self._pending.values()):
            self._require_in_range(command)


_NONE = np.zeros(0, ORDER)
