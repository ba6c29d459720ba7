"""One FMU instance: its start, its routines on the tape, and its saved state."""

from __future__ import annotations

import copy
import ctypes
import functools
import logging
import math
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.fmi.channel import Channel
from lunco.fmi.description import Description
from lunco.fmi.hosting import Feedthrough, Hosting
from lunco.fmi.journal import ROOM, Call, Diverged, Journal, Page
from lunco.fmi.mailbox import Clock, Link, Verb, host_library
from lunco.fmi.variables import TYPES
from lunco.graph import Errand, Frame, Routine
from lunco.graph.texts import Texts
from lunco.native import PLATFORM, Struct, address_of, fmpy_folder, indices, library_suffix

_FMI2_PLATFORMS = {"x86_64-linux": "linux64", "x86_64-windows": "win64", "x86_64-darwin": "darwin64"}
_DISCARD, _ERROR = 2, 3
_EXACT = 2.0**53  # whole numbers up to this survive as doubles


@dataclass(frozen=True)
class _Start:
    """The values at time 0, from which an equal instance can be made."""

    values: NDArray[np.float64]
    texts: dict[float, bytes]
    step: float
    #: Seconds of the run at which it starts: 0, unless it was spawned.
    time: float
    dt: float


@dataclass(frozen=True)
class Saved:
    start: _Start
    #: The FMU's own or, if it cannot save that, the calls that it has had.
    state: bytes | Page
    clock: bytes
    entries: NDArray[np.void]


class Instance:
    """Variables are named by their index in the description. Nothing is loaded until `start`."""

    def __init__(
        self,
        name: str,
        description: Description,
        hosting: Hosting,
        folder: Callable[[], Path],
        slots: NDArray[np.int64],
        texts: Texts,
        authored: Collection[int],
    ) -> None:
        self._name, self._description, self._hosting, self._folder = name, description, hosting, folder
        self._variables, self._slots, self._texts = description.variables, slots, texts
        self._authored = authored
        self._link = Link()
        self._channel: Channel | None = None
        self._start: _Start | None = None
        self._journal = None if hosting.can_snapshot else Journal(len(self._variables))
        self._link.journal = self._journal.address if self._journal else None
        self._running = False
        self._inputs = self._having("input")
        self._held = self._inputs + [n for n, each in enumerate(self._variables) if each.spec.tunable]

    def _having(self, *causalities: str) -> list[int]:
        return [number for number, each in enumerate(self._variables) if each.causality in causalities]

    def _heads(self, numbers: Collection[int]) -> list[int]:
        """The whole variables that these belong to, each as its first element, by type."""
        heads, chosen, head = set(), set(numbers), 0
        for number, variable in enumerate(self._variables):
            head = number if variable.count else head
            if number in chosen:
                heads.add(head)
        return sorted(heads, key=lambda number: (TYPES.index(self._variables[number].type), number))

    def _texts_among(self, heads: Sequence[int]) -> list[int]:
        """The strings and binaries, in the order in which they are packed."""
        known = self._variables
        return [head + k for head in heads if known[head].spec.content != "number" for k in range(known[head].count)]

    @property
    def channel(self) -> Channel:
        assert self._channel
        return self._channel

    def _load(self) -> None:
        description, hosting, folder = self._description, self._hosting, self._folder()
        names = (PLATFORM, _FMI2_PLATFORMS.get(PLATFORM, "darwin64" if "darwin" in PLATFORM else PLATFORM))
        binaries = [folder / "binaries" / name / (hosting.interface.identifier + library_suffix()) for name in names]
        self._channel = channel = Channel(self._name, description, hosting, self._link)
        box, entries = channel.box, channel.entries
        box.version, box.feedthrough, box.substeps = description.version, hosting.feedthrough, hosting.substeps
        box.variable_steps, box.retry = hosting.interface.variable_steps, hosting.retry
        box.n_entries, box.n_states, box.n_indicators = len(entries), description.n_states, description.n_indicators
        box.start_time, box.tolerance = hosting.start_time, hosting.tolerance
        entries["reference"] = [each.reference for each in self._variables]
        entries["type"] = [TYPES.index(each.type) for each in self._variables]
        entries["count"] = [each.count for each in self._variables]
        entries["early"][list(description.early)] = True
        entries["low"], entries["high"] = np.reshape([self._watched(n) for n in range(len(entries))], (-1, 2)).T
        box.n_hold = len(held := self._heads(self._held))
        entries["to_hold"][: len(held)] = held
        resources, sundials = folder / "resources", fmpy_folder() / "sundials" / PLATFORM
        settings: tuple[Path | str, ...] = (
            next(filter(Path.is_file, binaries), binaries[0]),
            self._name,
            description.token,
            resources.as_uri() if description.version == 2 else f"{resources}{os.sep}",
            *(sundials / f"sundials_{part}{library_suffix()}" for part in ("core", "cvode")),
        )
        channel.put_texts(map(os.fsencode, settings))
        channel.ask(Verb.LOAD)

    def _watched(self, number: int) -> tuple[float, float]:
        """The values that give no warning. A solver may overshoot a bound a little."""
        variable = self._variables[number]
        low, high = variable.spec.limits
        if self._description.own or variable.causality not in ("input", "output") or variable.type == "Boolean":
            return -math.inf, math.inf
        if variable.spec.integer:
            return max(low, 1 - _EXACT) - 0.5, min(high, _EXACT - 2) + 0.5
        return low - 1e-6 * max(1, abs(low)), high + 1e-6 * max(1, abs(high))

    def start(self, frame: Frame, step: float) -> None:
        """A fresh instance in Initialization Mode, with parameters and inputs from the slots."""
        first = frame.tick + -frame.tick % self._hosting.period
        self._begin_with(self._start_at(frame.slots[self._slots], step, first * frame.dt, frame.dt))

    def moved(self, slots: NDArray[np.int64]) -> Instance:
        """The same running FMU, with its variables in other slots."""
        other = copy.copy(self)
        other._slots = slots
        return other

    def _start_at(self, values: NDArray[np.float64], step: float, time: float, dt: float) -> _Start:
        given = (n for n, each in enumerate(self._variables) if each.spec.content != "number")
        return _Start(values, {values[n]: self._texts[values[n]] for n in given}, step, time, dt)

    def _begin_with(self, start: _Start) -> None:
        self._start, self._running = start, False
        if self._channel and self._link.lost:
            self.close()
        if not self._channel:
            try:
                self._load()
            except BaseException:
                self.close()
                raise
        channel, entries, time = self.channel, self.channel.entries, self._hosting.start_time + start.time
        if self._journal:
            self._journal.start(start.values)
        self._instantiate()
        channel.box.clock = Clock(time, math.inf, False, time, start.step)
        entries["value"] = entries["held"] = entries["current"] = start.values
        changed = self._changed(start)
        if structural := changed.intersection(self._having("structuralParameter")):
            self._give(Verb.CONFIGURE, structural, start)
        channel.box.start_time = time
        self._give(Verb.INITIALIZE, changed.intersection(self._having("parameter", "start")), start)
        channel.box.start_time = self._hosting.start_time  # steps are counted from tick 0
        # Every input is set, since a binary may not start it where its description says.
        self._give(Verb.SETTLE, [n for n in self._inputs if n in changed or abs(start.values[n]) < _EXACT], start)

    def _instantiate(self) -> None:
        """Some FMUs declare Event Mode, and then refuse it. Another way will do if it keeps the schedule true."""
        box, interface = self.channel.box, self._hosting.interface
        try:
            self.channel.ask(Verb.INSTANTIATE)
        except RunError as error:
            rolls_back = interface.can_roll_back and interface.variable_steps
            direct = any(self._description.needs.values())
            if box.feedthrough != Feedthrough.EVENT_MODE or self._link.lost or (direct and not rolls_back):
                raise
            box.feedthrough = Feedthrough.ROLLBACK if direct else Feedthrough.DELAYED
            self.channel.ask(Verb.INSTANTIATE)
            logging.getLogger("lunco").warning("warning: %s. It is run without Event Mode", error)

    def _changed(self, start: _Start) -> set[int]:
        """An authored value counts even if the description starts there, since the binary may not."""
        defaults = np.array([each.spec.default[0] for each in self._variables])
        same = (start.values == defaults) | (np.isnan(start.values) & np.isnan(defaults))
        return {*np.flatnonzero(~same).tolist(), *self._description.unbound, *self._authored}

    def _give(self, verb: Verb, numbers: Collection[int], start: _Start) -> None:
        channel, heads = self.channel, self._heads(numbers)
        channel.box.n_set, channel.box.n_get = len(heads), 0
        channel.entries["to_set"][: len(heads)] = heads
        channel.entries["current"][heads] = math.nan
        if texts := self._texts_among(heads):
            channel.put_texts(start.texts[start.values[number]] for number in texts)
        channel.ask(verb)

    def begin(self, frame: Frame) -> None:
        """Leave Initialization Mode. A new instance will need the inputs that the wires have brought by now."""
        assert self._start
        self._leave_initialization()
        if self._journal:  # which has those inputs
            self._journal.note(Call("begin"), frame)
            return
        values = self._start.values.copy()
        values[self._inputs] = frame.slots[self._slots[self._inputs]]
        self._start = self._start_at(values, self._start.step, self._start.time, frame.dt)

    def _leave_initialization(self) -> None:
        self.channel.box.n_get = 0
        self.channel.ask(Verb.BEGIN)
        self._running = True

    def check_parameters(self, frame: Frame) -> None:
        """Some FMUs accept a value for a parameter and keep their own."""
        assert self._start
        given = self._changed(self._start).intersection(self._having("parameter"))
        if self._description.own or not (heads := [n for n in self._heads(given) if not self._texts_among([n])]):
            return
        entries, wanted = self.channel.entries, self._start.values
        self._look(heads)
        if self._journal:
            self._journal.note(Call("look", outputs=tuple(heads)), frame)
        for number in sorted(given):
            if not math.isclose(found := entries["value"][number], wanted[number], rel_tol=1e-6):
                name = self._variables[number].name
                raise RunError(f"{self._name}: the FMU was given {wanted[number]:g} for {name}, but kept {found:g}")

    def _look(self, heads: Sequence[int]) -> None:
        """Get variables into the entries alone."""
        self.channel.box.n_set, self.channel.box.n_get = 0, len(heads)
        self.channel.entries["to_get"][: len(heads)] = heads
        self.channel.ask(Verb.SETTLE)

    def _number(self, call: Call) -> int:
        return self._journal.number(call) if self._journal else 0

    def _selection(self, heads: Sequence[int], numbers: Sequence[int]) -> tuple[int | NDArray[np.int64], ...]:
        """Its three lists lie together, for the cache."""
        lists = indices([*heads, *numbers, *self._slots[indices(numbers)]])
        return len(heads), lists, len(numbers), lists[len(heads) :], lists[len(heads) + len(numbers) :]

    def settle(self, inputs: Sequence[int], outputs: Sequence[int], writes: Sequence[int]) -> Routine:
        taken, given = self._heads(inputs), self._heads(outputs)
        numeric = [number for number in outputs if self._variables[number].spec.content == "number"]
        context = Struct(
            ctypes.addressof(self._link),
            *self._selection(taken, inputs),
            *self._selection(given, numeric),
            len(inputs) == len(self._inputs),
            self._number(Call("settle", tuple(inputs), tuple(outputs))),
        )
        return self._routine("settle", context, self._texts_among(taken), self._texts_among(given), writes)

    def advance(self, *, deferred: bool) -> Routine:
        """A `deferred` step is taken by the next settling."""
        texts = self._texts_among(self._heads(self._held))
        selection = self._selection((), self._held)
        exact = self._description.own  # others may insist on equal steps
        call = self._number(Call("defer" if deferred else "advance", tuple(self._held)))
        period = self._hosting.period
        context = Struct(ctypes.addressof(self._link), *selection, period, exact, deferred and not texts, call)
        routine = self._routine("advance", context, texts, (), ())

        def errand() -> tuple[int, int, Struct]:
            return address_of(host_library().prepare_step), address_of(host_library().step_ahead), context

        return (
            replace(routine, errand=Errand(errand, late=deferred))
            if self._hosting.thread_safe and not texts
            else routine
        )

    def _routine(
        self, function: str, context: Struct, sent: Sequence[int], fetched: Sequence[int], writes: Sequence[int]
    ) -> Routine:
        """Both runners call the same C. Python is needed only to pack and unpack texts."""

        def run(frame: Frame) -> int:
            if sent:
                texts = [(each, self._texts[each]) for each in frame.slots[self._slots[indices(sent)]].tolist()]
                self.channel.put_texts(text for _, text in texts)
                if self._journal:
                    self._journal.sent(texts)
            status: int = getattr(host_library(), function)(context.address, ctypes.addressof(frame))
            if fetched and not status:
                frame.slots[self._slots[indices(fetched)]] = list(map(self._texts.add, self.channel.take_texts()))
                if self._journal:
                    self._journal.fetched(frame.slots[self._slots[indices(fetched)]])
            return status

        def native() -> tuple[int, Struct]:
            return address_of(getattr(host_library(), function)), context

        return Routine(run, writes, None if sent or fetched else native, self.explain)

    def explain(self, status: int) -> str:
        return self.channel.explain(status)

    def can_go_on(self) -> bool:
        """Whether a failure of the last request, if it failed, has left the FMU fit for another."""
        if not self._channel or self._link.lost or ((box := self.channel.box).status and box.clock.step_due):
            return False
        undone = box.feedthrough in (Feedthrough.DIRECT, Feedthrough.ROLLBACK)
        return bool(box.status <= (_ERROR if undone else _DISCARD))

    def stopped(self) -> str:
        if not (self._channel and self.channel.box.ended):
            return ""
        if self._hosting.feedthrough is Feedthrough.DIRECT:  # terminate is the one event that lunco's FMUs log
            said = [text for _, category, text in self.channel.messages() if category == b"logEvents"]
            return f"{self._name} ended the run: terminate, {''.join(said[-1:])}"
        return f"{self._name} ended the run: the FMU asked to stop at t = {self.channel.box.clock.time:.9g} s"

    def save(self) -> Saved:
        assert self._start
        if not self._journal:
            self.channel.ask(Verb.SAVE)
        elif self._journal.full:
            raise RunError(
                f"{self._name}: this FMU cannot save its state, and more than {ROOM >> 20} MiB of its inputs have gone "
                "by without a snapshot, so they were not kept. Take snapshots more often"
            )
        state = self._journal.save() if self._journal else self.channel.take()
        return Saved(self._start, state, bytes(self.channel.box.clock), self.channel.entries.copy())

    def restore(self, saved: Saved) -> None:
        """Only a healthy instance of lunco's own is taken back in time. Any other is first made anew."""
        if self._link.ahead:
            self.channel.forget_step()
            self._running = False
        healthy = self._running and self.can_go_on() and not (self.channel.box.status or self.channel.box.ended)
        if isinstance(saved.state, Page):
            self._replay(saved.start, saved.state, may_go_on=healthy and self._start is saved.start)
            self.channel.entries[:] = saved.entries
            return
        if not (healthy and self._hosting.feedthrough is Feedthrough.DIRECT and self._start is saved.start):
            self._begin_with(saved.start)
            self._leave_initialization()
        channel = self.channel
        channel.put(saved.state)
        channel.ask(Verb.RESTORE)
        channel.box.clock, channel.entries[:] = Clock.from_buffer_copy(saved.clock), saved.entries

    def serialised(self) -> bytes:
        self.channel.ask(Verb.SAVE)
        return self.channel.take()

    def progress(self) -> object:
        """What the host knows and no slot shows: the FMU's clock, and the inputs of a step that is due."""
        clock, entries = self.channel.box.clock, self.channel.entries
        return clock.time, clock.next_event, entries["held"][self._held] if clock.step_due else None

    def double(self, environment: tuple[tuple[str, str], ...]) -> Instance:
        """Another instance in a worker of its own, as this one began. The caller closes it."""
        assert self._start
        hosting = replace(self._hosting, isolated=True, environment=environment)
        other = Instance(self._name, self._description, hosting, self._folder, self._slots, self._texts, self._authored)
        try:
            other._begin_with(self._start)
            other._leave_initialization()
        except BaseException:
            other.close()
            raise
        return other

    def _replay(self, start: _Start, page: Page, *, may_go_on: bool) -> None:
        assert self._journal
        if not (may_go_on and self._journal.leads_to(page)):
            with self.channel.hushed() if self._channel and not self._link.lost else nullcontext():
                self._begin_with(start)
        try:
            with self.channel.hushed():
                self._journal.replay(page, start.dt, self._again)
        except Diverged as error:
            outcome = f"failed ({self.explain(error.status)})" if error.status else "answered otherwise"
            raise RunError(
                f"{self._name}: this FMU cannot save its state, and when it was given the same inputs again it "
                f"{outcome} at t = {self.channel.box.clock.time:.9g} s. It depends on something else, such as the "
                "wall clock, a file or a random seed, so it cannot be restored"
            ) from None
        self._running = True

    def _again(self, calls: Sequence[Call], texts: Texts) -> list[Routine]:
        """The routine of each call, with each variable in the slot of its own number."""
        double = self.moved(indices(range(len(self._variables))))
        double._texts = texts

        def by_hand(call: Call, frame: Frame) -> None:
            assert self._journal
            self._leave_initialization() if call.verb == "begin" else self._look(call.outputs)
            self._journal.note(call, frame)

        def routine(call: Call) -> Routine:
            if call.verb in ("begin", "look"):
                return Routine(functools.partial(by_hand, call))
            if call.verb == "settle":
                return double.settle(call.inputs, call.outputs, ())
            return double.advance(deferred=call.verb == "defer")

        return list(map(routine, calls))

    def close(self) -> None:
        if channel := self._channel:
            self._channel = None
            channel.close()
