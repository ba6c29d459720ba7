"""The tick: observers see the settled graph, everything advances, the graph settles again."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError, refusal
from lunco.graph.crew import Crew
from lunco.graph.events import Event, Seen, Watch
from lunco.graph.hashing import GRAPH, Digests, Hasher, digest_of
from lunco.graph.participant import Participant
from lunco.graph.plan import BATCH, Plan
from lunco.graph.ports import Port, PortRegistry
from lunco.graph.profile import Profile
from lunco.graph.routines import Stimulus, count_tick
from lunco.graph.schedule import Schedule
from lunco.graph.succession import match, slots_by_name
from lunco.graph.tape import FED, HELD, Fault, Frame, KernelTape, PythonTape
from lunco.graph.traces import Observer, Trace
from lunco.native import indices


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The whole state of one simulation at one tick."""

    owner: object
    #: The spawns and despawns before it.
    revision: int
    tick: int
    slots: NDArray[np.float64]
    flags: NDArray[np.uint8]
    states: tuple[object, ...]
    texts: dict[float, bytes]
    events: Seen


class Engine:
    """Runs participants on a schedule."""

    def __init__(
        self,
        ports: PortRegistry,
        participants: Sequence[Participant],
        schedule: Schedule,
        stimuli: Sequence[Stimulus],
        dt: float,
        *,
        native: bool,
        threads: int = 1,
    ) -> None:
        """Only the `native` runner uses more than one thread."""
        self._ports = ports
        self._participants = sorted(participants, key=lambda participant: participant.name)
        for participant in self._participants:
            participant.prepare()
        self._runner = KernelTape if native else PythonTape
        self._plan = Plan(ports, self._participants, schedule, stimuli, dt, self._runner)
        self.frame, self._threads, advance = self._plan.frame, threads, self._plan.advance
        shares = native and threads > 1 and len(advance) > 1 and any(routine.errand for routine in advance)
        self._crew = Crew(advance, threads) if shares else None
        self._traces: list[Trace] = []
        self._watch = Watch(alarm for participant in self._participants for alarm in participant.alarms())
        self._identity, self._revision = object(), 0
        self._successor: Engine | None = None
        #: Called with the tick when a step is about to leave it. It says in how many ticks at most to call it again.
        self.before_leaving: Callable[[int], int] = lambda _: BATCH
        self._hashers: dict[str, Hasher] = {}
        self._profile: Profile | None = None
        self._stepping = False
        #: The tick at which the batch under way began.
        self._batch_from: int | None = None
        self._stale = True
        self._closed = False
        self._fault: str | None = None
        #: Why a participant has ended the run, if one has.
        self.ending = ""
        self._splice()

    def _splice(self) -> None:
        record = [trace.table.record() for trace in self._traces]
        watch = [self._watch.routine()] if self._watch.alarms else []
        advance, crew, profile = self._plan.advance, self._crew, self._profile
        advance = crew.around(advance, self._plan.errands_from) if crew else advance
        before, after = [*record, *watch, *advance, count_tick()], self._plan.arrive
        tick = profile.timed(before, after) if profile else before + after
        if crew:
            crew.time_into(profile.errand_times(crew.owners) if profile else None)
        self._tick_tape = self._runner(tick, self.frame)

    def time_with(self, profile: Profile | None) -> None:
        """From now until a spawn or despawn."""
        self._profile = profile
        self._splice()

    def settled(self) -> NDArray[np.float64]:
        """The slots, consistent with every write so far."""
        if self._stale:
            self._require_running()
            if self._batch_from is not None:  # a participant has written and reads in mid-tick
                if not self.frame.tick:
                    raise RunError("a write and a read would start the run afresh in mid-tick, so use frame.slots")
                if self._crew:
                    self._crew.wait(self.frame)
            self._stale = False
            self._plan.look_ahead(0)
            if self.frame.tick:
                self._guarded(self._plan.settle.run, 1)
            else:
                self._guarded(self._plan.start)
        return self.frame.slots

    def events(self, most: int = sys.maxsize) -> tuple[Event, ...]:
        """The latest events. A tick that failed half way has none."""
        self.settled()
        present = [] if self._fault and not self.ending else self._watch.present(self.frame)
        return (*self._watch.past[-most:], *present)[-most:]

    @property
    def fault(self) -> str:
        """What has stopped the run in mid-tick, if anything has."""
        return "" if self.ending else self._fault or ""

    def events_since(self, tick: int, *, present: bool) -> list[Event]:
        """Those of the ticks that have advanced; with `present`, of this one too."""
        return self._watch.past[self._watch.index(tick) :] + (self._watch.present(self.frame) if present else [])

    def forget_events(self, before: int, most: int) -> bool:
        """Drop those before a tick, if more than `most` are kept. Says whether any were dropped."""
        count = self._watch.index(before) if len(self._watch.past) > most else 0
        del self._watch.past[:count]
        return bool(count)

    def hurry(self, trace: Trace) -> list[Event]:
        """From another thread: end the batch under way early, and meanwhile show `trace` its complete ticks.

        They are shown again when the batch ends, and the observer must hold that call up until this one returns.
        It gives the first of their events.
        """
        first, last = self._batch_from, self.frame.tick
        if first is None or first != self._batch_from:
            return []
        self._tick_tape.pause()
        if last > first:
            trace.show(np.arange(first, last), trace.table.rows[: last - first])
        return self._watch.waiting(last, self.frame.dt)

    def step(self, ticks: int) -> None:
        self._require_running()
        self.settled()
        frame = self.frame
        while ticks and not frame.stopping:
            first = frame.tick
            batch = min(ticks, BATCH, self._watch.batch, self.before_leaving(first))
            for trace in self._traces:
                trace.table.first[0], batch = first, min(batch, len(trace.table.rows))
            self._plan.look_ahead(batch)
            try:
                self._batch_from = first
                self._guarded(self._tick_tape.run, batch)
            except BaseException as error:
                if self._crew:
                    self._crew.recall(patiently=isinstance(error, Exception))
                raise
            finally:
                self._batch_from = None
                self._watch.collect(frame.dt)
                if self._traces:
                    self._show(first)
            ticks -= frame.tick - first
            self._ports.texts.tidy(frame.slots)
        if frame.stopping:
            self.ending = "; ".join(filter(None, (participant.stopped() for participant in self._participants)))
            self._fault = f"{self.ending}, {self._when(frame.tick)}"
            logging.getLogger("lunco").warning("note: %s", self._fault)

    def _show(self, first: int) -> None:
        self._stepping, last = True, self.frame.tick
        try:
            for trace in self._traces if last > first else ():
                trace.show(np.arange(first, last), trace.table.rows[: last - first])
        finally:
            self._stepping = False

    def _guarded(self, work: Callable[..., None], *arguments: object) -> None:
        """After any failure in mid-tick, the run can be read but goes no further."""
        try:
            try:
                return work(*arguments)
            except Fault as fault:
                self._fault = self._describe(fault)  # which may raise what a callback has caught
        except RunError as error:
            self._fault = f"{error}, {self._when(self.frame.tick)}"
        except BaseException as error:
            self._fault = f"{type(error).__name__} {self._when(self.frame.tick)}"
            raise
        raise RunError(self._fault) from None

    def _describe(self, fault: Fault) -> str:
        said, tick = fault.describe(self.frame, self._ports.name_of), self.frame.tick
        if fault.status:
            return f"{said}, {self._when(tick)}"
        return f"{said} {self._when(tick + any(fault.routine is other for other in self._plan.advance))}"

    def _when(self, tick: int) -> str:
        return f"at tick {tick} (t = {tick * self.frame.dt:.6g} s)"

    def _require_running(self) -> None:
        if self._closed:
            raise RunError("the simulation is closed")
        if self._fault:
            raise RunError(f"the run has stopped: {self._fault}. Restore a snapshot or open the stage again.")

    def hold(self, port: Port, values: Sequence[float]) -> None:
        self._require_running()
        self.frame.slots[port.slots] = values
        self.frame.flags[port.slots] |= HELD
        self._stale = True

    def hold_slot(self, slot: int, value: float) -> None:
        """`hold` for one number, without the cost of NumPy's indexing by a range."""
        self._require_running()
        self.frame.slots[slot] = value
        self.frame.flags.data[slot] |= HELD
        self._stale = True

    def change(self, work: Callable[[Frame], None]) -> None:
        """Let `work` alter a participant's state, and its outputs, between two ticks."""
        self._require_running()
        self.settled()
        work(self.frame)
        self._stale = True

    def release(self, port: Port) -> None:
        self._require_running()
        self.frame.slots[port.slots] = self._plan.initial[port.slots]
        self.frame.flags[port.slots] &= FED
        self._stale = True

    @contextmanager
    def observe(self, slots: Sequence[int], observer: Observer) -> Iterator[Trace]:
        """Show `observer` every tick from now to the end of the block, each once, as it was when it advanced."""
        trace = Trace(slots, BATCH, observer)
        self._traces.append(trace)
        self._splice()
        try:
            yield trace
            last = self._latest()
            trace.show(np.array([last.frame.tick]), last.settled()[np.newaxis, trace.table.slots])
        finally:
            self._latest()._traces.remove(trace)
            self._latest()._splice()

    def _latest(self) -> Engine:
        engine = self
        while engine._successor:
            engine = engine._successor
        return engine

    def digests(self, root: str = "/") -> Digests:
        """Of the state of the prims at and below `root`. A run that a model has ended still has one."""
        if self._closed or not self.ending:
            self._require_running()
        n_slots, watch = len(self.settled()), self._watch
        if root not in self._hashers:
            self._hashers[root] = Hasher(root, self._ports, self._participants, self._plan.kept, n_slots)
        hasher = self._hashers[root]
        up = watch.up[indices(n for n, alarm in enumerate(watch.alarms) if hasher.within(alarm.prim))]
        return hasher.digests(self.frame) | {(GRAPH, "alarms"): digest_of(up)}

    def snapshot(self) -> Snapshot:
        self._require_running()
        slots = self.settled().copy()
        states = tuple(participant.save() for participant in self._participants)
        flags, texts = self.frame.flags.copy(), self._ports.texts.held_in(slots)
        events = self._watch.save()
        return Snapshot(self._identity, self._revision, self.frame.tick, slots, flags, states, texts, events)

    def restore(self, saved: Snapshot) -> None:
        if not isinstance(saved, Snapshot) or saved.owner is not self._identity:
            raise refusal("this is not a snapshot of this simulation", "Pass what its snapshot() returned.")
        if saved.revision != self._revision:
            raise refusal(
                "this snapshot is from before a spawn or a despawn, or another quality level",
                "Take another after each of those.",
            )
        self._fault, self.ending = None, ""
        self._require_running()
        try:
            for participant, state in zip(self._participants, saved.states, strict=True):
                participant.restore(state)
        except BaseException as error:  # some are at one tick, and some at another
            self._fault, self._stale = f"a restore has failed: {str(error) or type(error).__name__}", False
            raise
        self._ports.texts.keep(saved.texts)
        self._watch.restore(saved.events)
        self.frame.slots[:], self.frame.flags[:], self.frame.tick = saved.slots, saved.flags, saved.tick
        self.frame.initializing = self.frame.stopping = self._stale = False

    def require_idle(self, deed: str = "spawn or despawn") -> None:
        """It is running, settled and between steps."""
        self._require_running()
        if self._stepping:
            raise refusal(f"an observer cannot {deed}", "Do so between steps.")
        self.settled()

    def succeed(
        self,
        ports: PortRegistry,
        participants: Sequence[Participant],
        schedule: Schedule,
        stimuli: Sequence[Stimulus],
        held: Iterable[tuple[Port, Sequence[float]]],
    ) -> Engine:
        """The engine that goes on from here after a spawn, with `held` values. If that fails, this one goes on."""
        earlier = {(type(each), each.name): each for each in self._participants}
        namesakes = [(each, earlier.get((type(each), each.name))) for each in participants]
        shared = {id(each): previous for each, previous in namesakes if previous and each.share(previous)}
        try:
            native = self._runner is KernelTape
            after = Engine(ports, participants, schedule, stimuli, self.frame.dt, native=native, threads=self._threads)
            moved = match(slots_by_name(self._ports, self._participants), slots_by_name(ports, after._participants))
            for port, values in held:
                after.hold(port, values)
            after._stale, others = False, [pair for pair in namesakes if id(pair[0]) not in shared]
            after._guarded(after._plan.take_up, self._plan, moved, others)
        except BaseException:
            _close(each for each in participants if id(each) not in shared)
            self._stale = bool(self.frame.tick)  # a loop may have left a guess in what the two share
            raise
        after._identity, after._revision, after._traces = self._identity, self._revision + 1, self._traces
        after._watch.carry(self._watch, self.frame)
        for trace in self._traces:
            trace.move(moved, self._ports)
        after._splice()
        self._successor = after
        self._close_but(set(map(id, shared.values())))
        return after

    def close(self) -> None:
        if not self._closed:
            self._close_but(())

    def _close_but(self, going_on: Container[int]) -> None:
        self._closed = True
        if self._crew:
            self._crew.close()
        _close(each for each in self._participants if id(each) not in going_on)


def _close(participants: Iterable[Participant]) -> None:
    with ExitStack() as stack:
        for participant in participants:
            stack.callback(participant.close)
