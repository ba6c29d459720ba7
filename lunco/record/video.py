"""A run as a video. Each frame shows the nearest tick, so the frame rate never touches the run."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from lunco.errors import RunError
from lunco.graph import Engine
from lunco.record.webp import webp_writer
from lunco.render import Extents, View, frame, view_from
from lunco.signals import uninterrupted
from lunco.simulation import Twin
from lunco.simulation.twin import Runner


@dataclass(frozen=True)
class Shot:
    """Seconds of the run, and how they are drawn. The width and height in `size` are even."""

    start: float
    end: float
    fps: Fraction
    size: tuple[int, int]

    @property
    def frames(self) -> int:
        return max(1, math.ceil(round((self.end - self.start) * self.fps, 6)))

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def states(self, engine: Engine) -> Iterator[NDArray[np.float64]]:
        """Runs the engine, and gives the slots at each frame. A model that ends the run ends the shot."""
        for index in range(self.frames):
            engine.step(round((self.start + index / self.fps) / engine.frame.dt) - engine.frame.tick)
            yield engine.settled()
            if engine.ending:
                return


def steady_view(twin: Twin, runner: Runner, shot: Shot) -> View:
    """One automatic view that holds the whole shot. It spends `twin` on a silent run to find where things go."""
    scene, log = twin.sinks.scene, logging.getLogger("lunco")
    extents, reach = Extents(twin.sinks), np.empty((0, 3))
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with closing(twin.start(runner)) as engine, suppress(RunError):  # the run that is drawn reports the fault
            for slots in tqdm(shot.states(engine), "framing", shot.frames, leave=False, unit="frame", delay=1):
                points = np.vstack([reach, extents.corners(slots, extents.subjects(slots))])
                reach = np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else points
    finally:
        log.setLevel(level)
    return frame(scene, reach, shot.aspect)


def record_video(twin: Twin, runner: Runner, shot: Shot, camera: View | str | None, path: Path) -> None:
    """Run `twin` and write a video, with progress on stderr. `camera` is a fixed view, or as for `view_from`."""
    sinks, renderer = twin.sinks, twin.renderer

    def view(slots: NDArray[np.float64]) -> View:
        if isinstance(camera, View):
            return camera
        return view_from(sinks, slots, camera, shot.aspect)

    with closing(twin.start(runner)) as engine, _writer(path, shot) as add:
        view(engine.settled())  # a wrong camera is refused before any waiting
        with tqdm(desc=path.name, total=shot.frames, unit="frame") as progress:
            for slots in shot.states(engine):
                with uninterrupted():  # else a driver's callback could swallow Ctrl-C, or a packet be lost
                    add(renderer.draw(slots, engine.frame.time, view(slots), shot.size))
                    progress.update()


def _writer(path: Path, shot: Shot) -> AbstractContextManager[Callable[[NDArray[np.uint8]], None]]:
    if path.suffix.lower() == ".webp":
        return webp_writer(path, shot.frames, shot.size, shot.fps)
    from lunco.record.mp4 import mp4_writer

    return mp4_writer(path, shot.size, shot.fps)
