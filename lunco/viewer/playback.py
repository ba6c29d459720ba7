"""Moves a run along its timeline: on the wall clock, by steps, or to another tick or branch."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod

from lunco.stage import Stage
from lunco.viewer.branch import Branch
from lunco.viewer.pace import Pace
from lunco.viewer.run import Run

_BUDGET = 0.1  # wall-clock seconds of ticks in one frame


class Playback(ABC):
    def __init__(self, run: Run) -> None:
        self._run, self._pace = run, Pace()
        self._goal: int | None = None
        self.playing, self.speed = False, 1.0
        #: Counts what the tick does not show: what is done to the textures, and leaps on the timeline.
        self.touches = 0

    @abstractmethod
    def _follow_edits(self) -> None:
        """Show the edits of the tick that the run has come to."""

    def _play(self, now: float, stage: Stage) -> None:
        """Run the ticks that are due by the wall clock. It pauses once at the end of the stage's time range."""
        deadline = time.monotonic() + _BUDGET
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

    def _take_up(self, run: Run) -> None:
        """Go on with a new run, and close the old one."""
        old, self._run, self._goal = self._run, run, None
        old.close()
        self._pace.stop()

    def step(self, ticks: int = 1) -> None:
        """And pause."""
        self.playing = False
        self._approach()
        self._advance(ticks)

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

    @property
    def tick(self) -> int:
        return self._run.tick

    @property
    def time(self) -> float:
        return self._run.engine.frame.time

    @property
    def real_time_factor(self) -> float:
        return self._pace.factor

    def close(self) -> None:
        self._run.close()
