"""The tick: observers see the settled graph, everything advances, the graph settles again."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError, refusal
from lunco.graph import routines
from lunco.graph.events import Event, Watch
from lunco.graph.initial import Initializer
from lunco.graph.loops import LoopSolver, routine_of
from lunco.graph.participant import Participant
from lunco.graph.ports import Port, PortRegistry
from lunco.graph.routines import Stimulus, Table
from lunco.graph.schedule import Loop, Schedule
from lunco.graph.tape import FED, HELD, Fault, Frame, KernelTape, PythonTape, Routine

#: Is given n tick numbers and an (n, slots) array of values, which is reused after the call.
Observer = Callable[[NDArray[np.int64], NDArray[np.float64]], None]

_BATCH = 512  # ticks between returns to Python, which is when Ctrl-C is heard
_TRACE_NUMBERS = 1 << 21  # an observer's buffer holds at most this many


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The whole state of one simulation at one tick."""

    owner: object
    tick: int
    slots: NDArray[np.float64]
    flags: NDArray[np.uint8]
    states: tuple[object, ...]
    texts: dict[float, bytes]
    events: tuple[Event, ...]
    alarms: NDArray[np.uint8]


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
    ) -> None:
        self._ports = ports
        self._participants = sorted(participants, key=lambda participant: participant.name)
        self._initial = ports.initial_slots()
        self._stimuli = stimuli
        self._played = Table([slot for stimulus in stimuli for slot in stimulus.slots], _BATCH + 1)
        self._played_until = -1  # the last tick in that table
        self._traces: list[tuple[Table, Observer]] = []
        self._watch = Watch(alarm for participant in self._participants for alarm in participant.alarms())
        self._identity = object()
        self._stale = True
        self._closed = False
        self._fault: str | None = None
        #: Why a participant has ended the run, if one has.
        self.ending = ""
        self._runner = KernelTape if native else PythonTape
        self._plan_advance(schedule)
        memories = [self._allocate(LoopSolver.initial_memory(loop, self._initial)) for loop in schedule.loops]
        self.frame = Frame(self._initial.copy(), dt)
        self.frame.flags[[*self._played.slots, *schedule.strands]] = FED
        loops = [
            LoopSolver(loop, schedule.strands, memory, ports, self.frame, self._runner)
            for loop, memory in zip(schedule.loops, memories, strict=True)
        ]
        self._advance += [loop.remember() for loop in loops]
        solvers = iter(loops)
        self._settle = [self._played.play()] if stimuli else []
        self._settle += [next(solvers).settle() if isinstance(s, Loop) else routine_of(s) for s in schedule.steps]
        self._settle_tape = self._runner(self._settle, self.frame)
        self._initializer = Initializer(ports, self._participants, schedule, loops, self._settle_tape, self.frame)
        self._splice()

    def _allocate(self, values: Iterable[float]) -> range:
        """Further slots, for the engine's own state."""
        first, self._initial = len(self._initial), np.append(self._initial, list(values))
        return range(first, len(self._initial))

    def _plan_advance(self, schedule: Schedule) -> None:
        self._advance = [routines.keep(schedule.delays)] if schedule.delays else []
        self._arrive: list[Routine] = []  # what slow participants have kept back
        # The slowest go first, so that a wish to stop which is put off is their own.
        for participant in sorted(self._participants, key=lambda each: -each.period):
            if (advance := participant.advance()) and participant.period > 1:
                beginning, end = routines.deferred(replace(advance, period=participant.period), self._allocate)
                self._advance += beginning
                self._arrive += end
            elif advance:
                self._advance.append(advance)

    def _splice(self) -> None:
        record = [table.record() for table, _ in self._traces]
        watch = [self._watch.routine()] if self._watch.alarms else []
        tick = [*record, *watch, *self._advance, routines.count_tick(), *self._arrive, *self._settle]
        self._tick_tape = self._runner(tick, self.frame)

    def settled(self) -> NDArray[np.float64]:
        """The slots, consistent with every write so far."""
        if self._stale:
            self._require_running()
            self._stale = False
            self._look_ahead(0)
            if self.frame.tick:
                self._guarded(self._settle_tape.run, 1)
            else:
                self._guarded(self._start)
        return self.frame.slots

    def events(self, first: int = 0) -> tuple[Event, ...]:
        """Every event so far, less the `first` few. A tick that failed half way has none."""
        self.settled()
        present = [] if self._fault and not self.ending else self._watch.present(self.frame)
        return (*self._watch.past[first:], *present[max(0, first - len(self._watch.past)) :])

    def step(self, ticks: int) -> None:
        self._require_running()
        self.settled()
        frame = self.frame
        while ticks and not frame.stopping:
            batch = min(ticks, _BATCH, self._watch.batch, *(len(table.rows) for table, _ in self._traces))
            ticks -= batch
            self._look_ahead(batch)
            first = frame.tick
            for table, _ in self._traces:
                table.first[0] = first
            try:
                self._guarded(self._tick_tape.run, batch)
            finally:
                self._watch.collect(frame.dt)
                for table, observer in self._traces:
                    if frame.tick > first:
                        observer(np.arange(first, frame.tick), table.rows[: frame.tick - first])
            self._ports.texts.tidy(frame.slots)
        if frame.stopping:
            self.ending = "; ".join(filter(None, (participant.stopped() for participant in self._participants)))
            self._fault = f"{self.ending}, {self._when(frame.tick)}"
            logging.getLogger("lunco").warning("note: %s", self._fault)

    def _look_ahead(self, ticks: int) -> None:
        """Have stimulus tabulated from now until `ticks` ahead."""
        tick, table = self.frame.tick, self._played
        if self._stimuli and not table.first[0] <= tick <= self._played_until - ticks:
            times = np.arange(tick, tick + len(table.rows), dtype=np.float64) * self.frame.dt
            table.rows[:] = np.hstack([stimulus.signal(times) for stimulus in self._stimuli])
            table.first[0], self._played_until = tick, tick + len(table.rows) - 1

    def _start(self) -> None:
        self.frame.stopping = False
        np.copyto(self.frame.slots, self._initial, where=self.frame.flags & HELD == 0)
        self._initializer.run()

    def _guarded(self, work: Callable[..., None], *arguments: int) -> None:
        """After any failure in mid-tick, the run can be read but goes no further."""
        try:
            work(*arguments)
        except Fault as fault:
            self._fault = self._describe(fault)
            raise RunError(self._fault) from None
        except RunError as error:
            self._fault = f"{error}, {self._when(self.frame.tick)}"
            raise RunError(self._fault) from None
        except BaseException as error:
            self._fault = f"{type(error).__name__} {self._when(self.frame.tick)}"
            raise

    def _describe(self, fault: Fault) -> str:
        said, tick = fault.describe(self.frame, self._ports.name_of), self.frame.tick
        if fault.status:
            return f"{said}, {self._when(tick)}"
        return f"{said} {self._when(tick + any(fault.routine is other for other in self._advance))}"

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

    def change(self, work: Callable[[Frame], None]) -> None:
        """Let `work` alter a participant's state, and its outputs, between two ticks."""
        self._require_running()
        self.settled()
        work(self.frame)
        self._stale = True

    def release(self, port: Port) -> None:
        self._require_running()
        self.frame.slots[port.slots] = self._initial[port.slots]
        self.frame.flags[port.slots] &= FED
        self._stale = True

    @contextmanager
    def observe(self, slots: Sequence[int], observer: Observer) -> Iterator[None]:
        """Show `observer` every tick from now to the end of the block, each once, as it was when it advanced."""
        trace = Table(slots, max(1, min(_BATCH, _TRACE_NUMBERS // max(1, len(slots))))), observer
        self._traces.append(trace)
        self._splice()
        try:
            yield
            observer(np.array([self.frame.tick]), self.settled()[np.newaxis, trace[0].slots])
        finally:
            self._traces.remove(trace)
            self._splice()

    def snapshot(self) -> Snapshot:
        self._require_running()
        slots = self.settled().copy()
        states = tuple(participant.save() for participant in self._participants)
        flags, texts = self.frame.flags.copy(), self._ports.texts.held_in(slots)
        events, alarms = tuple(self._watch.past), self._watch.up.copy()
        return Snapshot(self._identity, self.frame.tick, slots, flags, states, texts, events, alarms)

    def restore(self, saved: Snapshot) -> None:
        if not isinstance(saved, Snapshot) or saved.owner is not self._identity:
            raise refusal("this is not a snapshot of this simulation", "Pass what its snapshot() returned.")
        self._fault, self.ending = None, ""
        self._require_running()
        for participant, state in zip(self._participants, saved.states, strict=True):
            participant.restore(state)
        self._ports.texts.keep(saved.texts)
        self._watch.past, self._watch.up[:] = list(saved.events), saved.alarms
        self.frame.slots[:], self.frame.flags[:], self.frame.tick = saved.slots, saved.flags, saved.tick
        self.frame.initializing = self.frame.stopping = self._stale = False

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with ExitStack() as stack:
                for participant in self._participants:
                    stack.callback(participant.close)
