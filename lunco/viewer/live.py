"""A twin as the viewer holds it: played on the wall clock, edited, and reloaded when its files are saved."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Diagnostic, InputError, Place, RunError, refusal
from lunco.fields import Fields
from lunco.graph import Engine, Event, Frame, Port, Role
from lunco.native import indices
from lunco.simulation import Twin
from lunco.simulation.spawning import with_quality
from lunco.simulation.twin import Runner
from lunco.simulation.values import Reading, Value, checked_write, reading
from lunco.text import noting_files
from lunco.viewer.branch import Branch
from lunco.viewer.history import Array
from lunco.viewer.overrides import save_overrides
from lunco.viewer.pace import Pace
from lunco.viewer.run import Run
from lunco.viewer.watch import Watch

#: Files that decide only how things look, or that a run can adopt.
_LOOKS = (".wgsl", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".tga", ".webp", ".hdr", ".exr")
_BUDGET = 0.1  # wall-clock seconds of ticks in one frame


class Assemble(Protocol):
    def __call__(self, values: Mapping[str, Value], /, *variants: str) -> Twin:
        """Reads the stage with further values and variant choices."""


class Live:
    """After a shader is saved, `twin` is newer than the run, whose values are shown in its slots."""

    def __init__(self, assemble: Assemble, runner: Runner = "auto", layers: Collection[Path] = ()) -> None:
        """Edits may be saved into the stage's override `layers`."""
        self._assemble, self._runner, self._layers = assemble, runner, {layer.resolve() for layer in layers}
        self._watch, self._pace = Watch(), Pace()
        self._unloaded: set[Path] = set()
        #: By address, in the order in which they were made.
        self.edits: dict[str, Reading] = {}
        self._saved: dict[str, Reading] = {}
        self.playing, self.speed = False, 1.0
        #: Why the files as they are now could not be loaded. The last good twin is still shown.
        self.errors: tuple[Diagnostic, ...] = ()
        #: Counts the changes of `twin`, so that what is derived from it can be kept in between.
        self.generation = 0
        #: Counts what the tick does not show: what is done to the textures, and leaps on the timeline.
        self.touches = 0
        self._goal: int | None = None
        #: The quality level that was chosen here, if one was.
        self._quality = ""
        self._run = self._start(twin := self._read(self.edits))
        self._show(twin)

    def _read(self, edits: Mapping[str, Reading]) -> Twin:
        """Only a parameter's edit must be known when the stage is read."""
        parameters = {a: value for a, value in edits.items() if self.twin.ports[a].role is Role.PARAMETER}
        with noting_files() as files:
            try:
                twin = self._assemble(parameters, *([f"quality={self._quality}"] if self._quality else []))
                if gone := [address for address in parameters if not twin.ports.find(address)]:
                    return self._read({a: value for a, value in edits.items() if a not in gone})
                twin.stage.diagnostics.raise_errors()
                _ = twin.renderer
                for participant in twin.participants:
                    participant.prepare()
            finally:
                self._watch.add(files)
        self._own_files = files - self._layers
        return twin

    def _start(self, twin: Twin) -> Run:
        run = Run(twin, self._runner)
        run.first_edits = self._acting(twin)
        try:
            for port, numbers in self._applicable(twin).values():
                if port.role is not Role.SINK:
                    run.engine.hold(port, numbers)
            run.step(0)
        except BaseException:
            run.close()
            raise
        return run

    def _applicable(self, twin: Twin) -> dict[str, tuple[Port, tuple[float, ...]]]:
        """The edits whose ports are still there, and still free."""
        found = {}
        for address, value in self.edits.items():
            try:
                if not _is_driven(twin, (write := checked_write(twin.ports, address, value))[0]):
                    found[address] = write
            except InputError:
                continue
        return found

    def _show(self, twin: Twin) -> None:
        self.twin, self.errors = twin, ()
        self.generation += 1
        #: Each prim's type by its path. USD's own prims may expire when a file is read again.
        self.prims = {str(prim.GetPath()): str(prim.GetTypeName()) for prim in twin.stage.prims}
        #: The choices of its `quality` variant sets, and those that are selected.
        self.levels, self.level = _levels(twin)
        self._sources = _sources(twin, self._run.twin)
        for shown, running in zip(twin.sinks.device_states, self._run.twin.sinks.device_states, strict=True):
            shown.follow(running)
        self._apply_edits()

    def _apply_edits(self) -> None:
        applicable, self._fixed = self._applicable(self.twin), self.twin.ports.initial_slots()
        self.edits = {address: self.edits[address] for address in applicable}
        for port, numbers in (*self.twin.held, *applicable.values()):
            self._fixed[port.slots] = numbers

    def _restart(self, twin: Twin) -> None:
        old, shared = self._run, self._run.twin is twin
        if shared:  # its participants can serve one run only
            old.close()
        self._run = self._start(twin)
        if not shared and self._run.fault and not (old.fault and not old.tick):
            failed, self._run = self._run, old
            failed.close()
            raise refusal(failed.fault)
        old.close()
        self._pace.stop()
        self._goal = None

    def update(self, now: float) -> None:
        """Once for each frame, with the wall clock in seconds."""
        if changed := self._watch.changed(now):
            self._unloaded |= changed
            self._reload()
        stage, deadline = self.twin.stage, time.monotonic() + _BUDGET
        self._approach(deadline)
        if not self.playing or self.seeking:
            self._pace.stop()
            return
        ticks, end = self._pace.due(now, self.time, self.speed, stage.dt), round((stage.duration or 0) / stage.dt)
        before_end = self.tick < end
        self._advance(min(ticks, end - self.tick) if before_end else ticks, deadline)
        self.playing = not (self._run.over or (before_end and self.tick == end))

    def _advance(self, ticks: int, deadline: float = math.inf) -> None:
        before, batch = self._run.edits, 1
        while ticks > 0 and not self._run.over and time.monotonic() < deadline:
            self._run.step(batch := min(ticks, batch))
            ticks, batch = ticks - batch, min(2 * batch, 64)
        if self._run.edits is not before:
            self._follow_edits()

    def _follow_edits(self) -> None:
        """Show the edits of the tick that the run has come to."""
        looks = {a: value for a, value in self.edits.items() if self.twin.ports[a].role is Role.SINK}
        self.edits = looks | dict(self._run.edits)
        self._apply_edits()

    def seek(self, tick: int) -> None:
        """Pause, and go to the nearest tick that this branch has had. If that takes long, `update` goes on with it."""
        self._leap(tick, None)

    def step_back(self) -> None:
        self.seek(self.goal - 1)

    def seek_head(self) -> None:
        self.seek(self.branch.head)

    def switch(self, branch: Branch) -> None:
        """Take up an abandoned branch, at this tick or at its last."""
        if branch in self.abandoned:
            self._leap(self.goal, branch)

    def drop(self, branch: Branch) -> None:
        self._run.abandoned = [each for each in self.abandoned if each is not branch]
        self.touches += 1

    def _leap(self, tick: int, branch: Branch | None) -> None:
        self.playing, self._goal = False, self._run.head_for(tick, branch)
        self.touches += 1
        self._follow_edits()
        self._approach(time.monotonic() + _BUDGET)

    def _approach(self, deadline: float = math.inf) -> None:
        """Whatever acts on the run first lets it reach the tick that was asked for."""
        self._advance(self.goal - self.tick, deadline)
        if self._run.over or self.tick >= self.goal:
            self._goal = None

    @property
    def seeking(self) -> bool:
        return self._goal is not None

    @property
    def goal(self) -> int:
        """The tick that it is on its way to, or else at."""
        return self.tick if self._goal is None else self._goal

    @property
    def first_tick(self) -> int:
        """The earliest that it can go back to. If that is not 0, `barrier` says why."""
        return self._run.first_tick

    @property
    def barrier(self) -> str:
        return self._run.barrier

    @property
    def branch(self) -> Branch:
        return self._run.branch

    @property
    def abandoned(self) -> list[Branch]:
        return self._run.abandoned

    def _reload(self) -> None:
        try:
            twin = self._read_again()
            if any(file.suffix.lower() not in _LOOKS for file in self._unloaded) or not self._adopt(twin):
                self._restart(twin)
        except InputError as error:
            self.errors = error.diagnostics
            return
        self._unloaded.clear()
        self._show(twin)

    def _read_again(self) -> Twin:
        """A chosen quality level is given up if the stage no longer has it."""
        try:
            return self._read(self.edits)
        except InputError:
            if not self._quality or self._quality in _levels(self._assemble({}))[0]:
                raise
        self._quality = ""
        return self._read(self.edits)

    def _adopt(self, twin: Twin) -> bool:
        pairs = zip(self._run.twin.participants, twin.participants, strict=False)
        rewritten = [each.adoptable() for each in twin.participants] != [
            each.adoptable() for each in self.twin.participants
        ]
        if rewritten:
            self._approach()
        fits = all(type(running) is type(newer) and running.adopt(newer) for running, newer in pairs)
        if rewritten:
            self._run.forget("a hook or an update rule was saved")
        return fits

    def step(self, ticks: int = 1) -> None:
        """And pause."""
        self.playing = False
        self._approach()
        self._advance(ticks)

    def reset(self) -> None:
        """Back to time 0. Edits stay."""
        errors = self.errors
        self._restart(self.twin)
        self._show(self.twin)
        self.errors = errors

    def choose_quality(self, level: str) -> None:
        """The run goes on if it can, and else starts again. Raises `InputError`, and then changes nothing."""
        before, self._quality = self._quality, level
        try:
            if not (twin := self._switch_quality(level)):
                self._restart(twin := self._read(self.edits))
        except InputError:
            self._quality = before
            raise
        self._show(twin)

    def _switch_quality(self, level: str) -> Twin | None:
        """As `Simulation.set_quality`. Gives the twin in which the run goes on, if there can be one."""
        self._approach()
        run = self._run
        run.step(0)
        if run.over or self.errors:
            return None
        try:
            twin = with_quality(self.twin, level)
            if [(p.address, p.slots) for p in twin.ports] != [(p.address, p.slots) for p in run.twin.ports]:
                return None
            _ = twin.renderer
            run.become(twin)
        except (InputError, RunError):
            return None
        self.touch(_reset_all)
        return twin

    @property
    def fields(self) -> Fields | None:
        """The run's own. Those of `twin` may never have run."""
        return self._run.twin.fields

    def touch(self, work: Callable[[Fields, Frame], None]) -> None:
        """Let `work` alter the textures or their simulations, unless the run is over."""
        self._approach()
        self._run.step(0)
        if (fields := self.fields) and not self._run.over:
            self.touches += 1
            self._run.change(lambda _, engine: engine.change(functools.partial(work, fields)), self._run.edits)

    @property
    def tick(self) -> int:
        return self._run.tick

    @property
    def time(self) -> float:
        return self._run.engine.frame.time

    @property
    def real_time_factor(self) -> float:
        return self._pace.factor

    @property
    def ending(self) -> str:
        """The fault, or the model's request, that has ended the run. Empty while it can go on."""
        if self._run.fault and self.twin.sinks.device_states:
            return (
                f"{self._run.fault}\nWhat the GPU simulates is shown as the fault left it, which may be a tick later."
            )
        return self._run.fault or self._run.engine.ending

    def events(self, most: int) -> tuple[Event, ...]:
        """The run's latest events."""
        self._run.step(0)
        return self._run.engine.events(most)

    def slots(self, tick: int | None = None) -> Array:
        """The slots of `twin` now, or at an earlier tick that is still kept."""
        found = self._run.at(self.tick if tick is None else tick)
        return np.where(self._sources < 0, self._fixed, found[self._sources] if len(found) else 0)

    def read(self, port: Port, slots: Array) -> Reading:
        """A port of `twin` in what `slots` gave."""
        return reading(self._run.twin.ports, port, slots)

    def series(self, port: Port, branch: Branch | None = None) -> tuple[Array, Array]:
        """The times of a branch, by default the present one, and the port's numbers at each."""
        sources = self._sources[port.slots]
        times, rows = self._run.past(sources, branch or self.branch)
        return times, np.where(sources < 0, self._fixed[port.slots], rows)

    def editable(self, port: Port) -> bool:
        return port.role is not Role.OUTPUT and not _is_driven(self.twin, port)

    def restarts(self, port: Port) -> bool:
        """Whether editing it starts the run again."""
        return port.role is Role.PARAMETER and not port.spec.tunable

    def edit(self, address: str, value: Value) -> None:
        """Raises `InputError`, and then changes nothing."""
        port, numbers = checked_write(self.twin.ports, address, value)
        if not self.editable(port):
            raise refusal("is driven, so it cannot be edited", "Edit its source.", Place(subject=address))
        self._approach()
        slots = self._fixed.copy()
        slots[port.slots] = numbers
        others = {other: kept for other, kept in self.edits.items() if other != address}
        self._change(port, others | {address: reading(self.twin.ports, port, slots)})

    def revert(self, address: str) -> None:
        """Take an edit back."""
        self._approach()
        if address in self.edits:
            self._change(self.twin.ports[address], {a: value for a, value in self.edits.items() if a != address})

    def _change(self, port: Port, edits: dict[str, Reading]) -> None:
        before, self.edits = self.edits, edits
        if self.restarts(port):
            try:
                self._restart(twin := self._read(edits))
            except InputError:
                self.edits = before
                raise
            self._show(twin)
            return
        self._apply_edits()
        if port.role is not Role.SINK and edits.get(port.address) != before.get(port.address):
            self._run.change(functools.partial(_put, port.address, edits.get(port.address)), self._acting(self.twin))

    def _acting(self, twin: Twin) -> dict[str, Reading]:
        """The edits that the run feels. The others are of looks, and hold at every tick."""
        return {a: self.edits[a] for a, (port, _) in self._applicable(twin).items() if port.role is not Role.SINK}

    def save_edits(self, file: Path) -> None:
        """As a layer for `--layer`. Raises `InputError`."""
        save_overrides(self.twin, self.edits, file, self._own_files)
        self._watch.accept(file.resolve())
        self._saved = dict(self.edits)

    @property
    def unsaved(self) -> bool:
        """Whether an edit was made since the last save."""
        return any(self._saved.get(address) != value for address, value in self.edits.items())

    def close(self) -> None:
        self._run.close()


def _put(address: str, value: Reading | None, twin: Twin, engine: Engine) -> None:
    """Make an edit in a run, or with no value take it back."""
    if value is not None:
        engine.hold(*checked_write(twin.ports, address, value))
        return
    engine.release(port := twin.ports[address])
    for held, numbers in twin.held:
        if held.slots == port.slots and held.role is not Role.PARAMETER:
            engine.hold(held, numbers)


def _reset_all(fields: Fields, frame: Frame) -> None:
    for path in fields.recipes:
        fields.reset(path, frame)


def _levels(twin: Twin) -> tuple[list[str], str]:
    """The choices that every `quality` variant set has, and those that are selected."""
    owners = (prim for prim in twin.stage.prims if prim.HasVariantSets())
    sets = [prim.GetVariantSet("quality") for prim in owners if prim.GetVariantSets().HasVariantSet("quality")]
    shared = set.intersection(*(set(each.GetVariantNames()) for each in sets)) if sets else set()
    return sorted(shared), ", ".join(sorted({each.GetVariantSelection() or "none" for each in sets}))


def _is_driven(twin: Twin, port: Port) -> bool:
    """By a wire, by time samples, or by an equation of a network."""
    wiring = twin.wiring
    played = (slot for stimulus in wiring.stimuli for slot in stimulus.slots)
    linked = (slot for wire in wiring.equations for slot in wire.sink.slots)
    return bool(wiring.feeding(port)) or not set(port.slots).isdisjoint((*played, *linked))


def _sources(shown: Twin, running: Twin) -> NDArray[np.int64]:
    """For each slot of the one, the slot of the other that gives its value; -1 for an unwired sink.

    The two differ only in their looks. Those are declared after every other participant, and before the relays.
    """
    sources = indices(range(len(shown.ports)))
    sources[min(shown.sinks.first_slot, running.sinks.first_slot) :] = -1
    for port in shown.ports:
        other = running.ports.find(port.address)
        for slot, source in zip(port.slots, other.slots if other else (), strict=False):
            sources[slot] = source if port.role is not Role.SINK or slot in shown.wiring.into else -1
    return sources
