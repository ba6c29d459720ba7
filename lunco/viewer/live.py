"""A twin as the viewer holds it: keeps what is shown and what runs in step, through edits and saved files."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Diagnostic, InputError, Place, RunError, refusal
from lunco.fields import Fields
from lunco.graph import Event, Frame, Port, Role
from lunco.native import indices
from lunco.simulation import Twin
from lunco.simulation.spawning import with_quality
from lunco.simulation.twin import Runner
from lunco.simulation.values import Reading, Value, checked_write, reading
from lunco.viewer.branch import Branch
from lunco.viewer.edits import acting, applicable, is_driven, put, start_edited
from lunco.viewer.history import Array
from lunco.viewer.loader import Assemble, Loader, quality_levels
from lunco.viewer.playback import Playback


class Live(Playback):
    """After a shader is saved, `twin` is newer than the run, whose values are shown in its slots."""

    def __init__(self, assemble: Assemble, runner: Runner = "auto", layers: Collection[Path] = ()) -> None:
        """Edits may be saved into the stage's override `layers`."""
        self._loader, self._runner = Loader(assemble, layers), runner
        super().__init__(start_edited(twin := self._loader.read({}), runner, {}))
        #: By address, in the order in which they were made.
        self.edits: dict[str, Reading] = {}
        self._saved: dict[str, Reading] = {}
        #: Why the files as they are now could not be loaded. The last good twin is still shown.
        self.errors: tuple[Diagnostic, ...] = ()
        #: Counts the changes of `twin`, so that what is derived from it can be kept in between.
        self.generation = 0
        self._show(twin)

    def _parameters(self) -> dict[str, Reading]:
        """The only edits that must be known when the stage is read."""
        return {a: value for a, value in self.edits.items() if self.twin.ports[a].role is Role.PARAMETER}

    def _show(self, twin: Twin) -> None:
        self.twin, self.errors = twin, ()
        self.generation += 1
        #: Each prim's type by its path. USD's own prims may expire when a file is read again.
        self.prims = {str(prim.GetPath()): str(prim.GetTypeName()) for prim in twin.stage.prims}
        #: The choices of its `quality` variant sets, and those that are selected.
        self.levels, self.level = quality_levels(twin)
        self._sources = _sources(twin, self._run.twin)
        for shown, running in zip(twin.sinks.device_states, self._run.twin.sinks.device_states, strict=True):
            shown.follow(running)
        self._apply_edits()

    def _apply_edits(self) -> None:
        writes, self._fixed = applicable(self.twin, self.edits), self.twin.ports.initial_slots()
        self.edits = {address: self.edits[address] for address in writes}
        for port, numbers in (*self.twin.held, *writes.values()):
            self._fixed[port.slots] = numbers

    def _restart(self, twin: Twin) -> None:
        old, shared = self._run, self._run.twin is twin
        if shared:  # its participants can serve one run only
            old.close()
        run = start_edited(twin, self._runner, self.edits)
        if not shared and run.fault and not (old.fault and not old.tick):
            run.close()
            raise refusal(run.fault)
        self._take_up(run)

    def update(self, now: float) -> None:
        """Once for each frame, with the wall clock in seconds."""
        if self._loader.notice_saves(now):
            self._reload()
        self._play(now, self.twin.stage)

    def _follow_edits(self) -> None:
        looks = {a: value for a, value in self.edits.items() if self.twin.ports[a].role is Role.SINK}
        self.edits = looks | dict(self._run.edits)
        self._apply_edits()

    def _reload(self) -> None:
        try:
            twin = self._loader.read_again(self._parameters())
            if not (self._loader.only_looks_differ and self._adopt(twin)):
                self._restart(twin)
        except InputError as error:
            self.errors = error.diagnostics
            return
        self._loader.unloaded.clear()
        self._show(twin)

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

    def reset(self) -> None:
        """Back to time 0. Edits stay."""
        errors = self.errors
        self._restart(self.twin)
        self._show(self.twin)
        self.errors = errors

    def choose_quality(self, level: str) -> None:
        """The run goes on if it can, and else starts again. Raises `InputError`, and then changes nothing."""
        before, self._loader.quality = self._loader.quality, level
        try:
            if not (twin := self._switch_quality(level)):
                self._restart(twin := self._loader.read(self._parameters()))
        except InputError:
            self._loader.quality = before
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
        return port.role is not Role.OUTPUT and not is_driven(self.twin, port)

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
                self._restart(twin := self._loader.read(self._parameters()))
            except InputError:
                self.edits = before
                raise
            self._show(twin)
            return
        self._apply_edits()
        if port.role is not Role.SINK and edits.get(port.address) != before.get(port.address):
            self._run.change(
                functools.partial(put, port.address, edits.get(port.address)), acting(self.twin, self.edits)
            )

    def save_edits(self, file: Path) -> None:
        """As a layer for `--layer`. Raises `InputError`."""
        self._loader.save(self.twin, self.edits, file)
        self._saved = dict(self.edits)

    @property
    def unsaved(self) -> bool:
        """Whether an edit was made since the last save."""
        return any(self._saved.get(address) != value for address, value in self.edits.items())


def _reset_all(fields: Fields, frame: Frame) -> None:
    for path in fields.recipes:
        fields.reset(path, frame)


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
