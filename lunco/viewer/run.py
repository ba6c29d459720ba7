"""One run from time 0, which can go back to any tick and branch there."""

from __future__ import annotations

import itertools
import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

import numpy as np

from lunco.errors import RunError
from lunco.graph import Engine
from lunco.simulation import Twin
from lunco.simulation.twin import Runner
from lunco.simulation.values import Reading
from lunco.viewer.branch import Branch, Change, Checkpoint
from lunco.viewer.history import Array, History, Integers

_LOG = logging.getLogger("lunco")
_MOST_ABANDONED = 4
#: Between snapshots there are at least so many ticks, which took at least so many times as long as a snapshot.
_SPACING, _THRIFT = 16, 10


class Run:
    """The engine is at some tick of `branch`, and has had every change of it up to and at that tick."""

    def __init__(self, twin: Twin, runner: Runner) -> None:
        self.twin, self.engine = twin, twin.start(runner)
        self._count = len(twin.ports)
        self._stack = ExitStack()
        self._stack.callback(lambda: self.engine.close())
        self._stack.enter_context(self.engine.observe(range(self._count), self._keep))
        #: What has stopped it, if anything has.
        self.fault = ""
        self._numbers = itertools.count(1)
        self.branch = Branch(next(self._numbers), History(self._count))
        self.abandoned: list[Branch] = []
        #: The edits that it was started with.
        self.first_edits: Mapping[str, Reading] = {}
        #: Why it cannot go back before `first_tick`, if that is not 0.
        self.barrier = ""
        self._done = 0  # changes
        self._owed = 0.0  # seconds of ticks before the next snapshot
        self._can_save, self._doubted, self._adrift = True, False, False

    def _keep(self, ticks: Integers, rows: Array) -> None:
        self.branch.history.add(ticks, rows)

    @property
    def tick(self) -> int:
        return self.engine.frame.tick

    @property
    def first_tick(self) -> int:
        """The earliest that it can go back to."""
        return self.branch.checkpoints[0].tick if self.branch.checkpoints else self.tick

    @property
    def over(self) -> bool:
        return bool(self.fault or self.engine.ending)

    @property
    def edits(self) -> Mapping[str, Reading]:
        """Those that are in force at this tick."""
        return self.branch.changes[self._done - 1].edits if self._done else self.first_edits

    def step(self, ticks: int) -> None:
        """It repeats the changes that it passes. A fault is kept, not raised. With no ticks, it settles."""
        branch, last = self.branch, self.tick + ticks
        self._attempt(lambda: self.engine.step(0))
        while self.tick < last and not self.over:
            before = branch.latest(self.tick)
            if not before or (self.tick - before.tick >= _SPACING and self._owed <= 0):
                self._save()
            coming = branch.changes[self._done].tick if self._done < len(branch.changes) else last
            began = time.monotonic()
            self._attempt(lambda: self.engine.step(min(coming, last, self.tick + 512) - self.tick))  # noqa: B023
            self._owed -= time.monotonic() - began
            self._catch_up()

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            if not self.over:
                work()
        except RunError as error:
            self.fault = str(error)

    def _catch_up(self) -> None:
        """Make the changes of this tick. Each is settled, since a model may count what passes between two."""
        branch = self.branch
        while self._done < len(branch.changes) and (change := branch.changes[self._done]).tick <= self.tick:
            self._done += 1
            self._attempt(lambda: change.work(self.twin, self.engine))
            self._attempt(lambda: self.engine.step(0))
        if self.tick >= branch.head:
            branch.head, branch.ending = self.tick, self.fault or self.engine.ending
        elif not self._doubted and (before := branch.history.at(self.tick)) is not None:
            now = self.engine.frame.slots[: self._count]
            if len(differing := np.flatnonzero(before.view(np.int64) != now.view(np.int64))):
                self._doubted, name = True, self.twin.ports.name_of(int(differing[0]))
                _LOG.warning(
                    "warning: at tick %d, %s is not what it was the first time, so the twin does not repeat itself. "
                    "The plots show the first time",
                    *(self.tick, name),
                )

    def _save(self) -> None:
        latest = self.branch.latest(self.tick)
        if self.over or not self._can_save or (latest and (latest.tick, latest.done) == (self.tick, self._done)):
            return
        began = time.monotonic()
        try:
            self.branch.keep(Checkpoint.of(self.engine.snapshot(), self._done))
        except RunError as error:
            self._can_save, self.barrier = False, self.barrier or str(error)
            _LOG.warning("warning: the timeline takes no more snapshots: %s", error)
        self._owed = _THRIFT * (time.monotonic() - began)

    def change(self, work: Callable[[Twin, Engine], None], edits: Mapping[str, Reading]) -> None:
        """Do it now, and whenever this tick is passed again. If the branch goes on from here, that is abandoned."""
        if self._adrift:  # a restore has failed, so now is no tick of the branch
            return
        if self.tick < self.branch.head:
            self._abandon(self.branch.fork(next(self._numbers), self.tick, self._done))
        self.branch.changes.insert(self._done, Change(self.tick, work, edits))
        self._catch_up()

    def _abandon(self, successor: Branch) -> None:
        self.branch.thin(self.tick, abandoned=True)
        self.abandoned = [*(each for each in self.abandoned if each is not successor), self.branch]
        self.branch = successor
        if len(self.abandoned) > _MOST_ABANDONED:
            _LOG.warning(
                "note: branch %d is dropped, as only %d are kept", self.abandoned.pop(0).number, _MOST_ABANDONED
            )

    def head_for(self, tick: int, branch: Branch | None = None) -> int:
        """Go to where stepping reaches this tick soonest, in this branch or an abandoned one.

        Gives the nearest tick that can be reached.
        """
        self.step(0)
        if self.tick == self.branch.head and not self._adrift and (branch or tick < self.tick):
            self.branch.tip = None if self.fault else self.engine.frame.slots[: self._count].copy()
            self._save()
        if branch:
            self._abandon(branch)
        tick = min(max(tick, self.first_tick), self.branch.head)
        start = self.branch.latest(tick)
        if start and (branch or self._adrift or not start.tick <= self.tick <= tick):
            self.fault, self._adrift = "", False
            try:
                self.engine.restore(start.snapshot)
            except RunError as error:
                self.fault, self._adrift, self._done = str(error), True, min(self._done, len(self.branch.changes))
            else:
                self._done = start.done
                self._catch_up()
        return tick

    def forget(self, why: str) -> None:
        """The rules have changed, so no other tick could be had again as it was. The plots keep the past."""
        if self.abandoned or self.tick < self.branch.head:
            _LOG.warning("note: the other branches and the ticks after %d are dropped: %s", self.tick, why)
        self.branch, self.abandoned = self.branch.fork(self.branch.number, self.tick, self._done), []
        self.branch.checkpoints, self.branch.parted, self.barrier = [], 0, why
        self._catch_up()

    def become(self, twin: Twin) -> None:
        """Go on in a twin with the same ports. If that fails, nothing has changed."""
        self.engine = self.engine.succeed(twin.ports, twin.participants, twin.schedule, twin.wiring.stimuli, ())
        self.twin = twin
        self.forget("the quality was changed")

    def at(self, tick: int) -> Array:
        """The slots at a tick; NaN if it is no longer kept. After a fault, now is the last tick that was whole."""
        self.step(0)
        if tick >= self.tick and not (self.fault and self.tick):
            return self.engine.frame.slots[: self._count]
        row = self.branch.history.at(min(tick, self.tick - 1))
        return np.full(self._count, math.nan) if row is None else row

    def past(self, slots: Integers, branch: Branch) -> tuple[Array, Array]:
        """Times, and a row of these slots for each, up to the branch's head."""
        ticks, rows = branch.history.series(slots)
        tip = self.at(self.tick) if branch is self.branch and self.tick == branch.head else branch.tip
        if tip is not None:
            ticks, rows = np.append(ticks, branch.head), np.vstack([rows, tip[slots]])
        return ticks.astype(np.float64) * self.engine.frame.dt, rows

    def close(self) -> None:
        with suppress(RunError):
            self._stack.close()
