"""Takes the pictures that verdicts rest on, from recorded states. Each tick is one of the history's `pictured`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from lunco.native import indices
from lunco.render import Extents, View, frame, view_from
from lunco.simulation import Twin
from lunco.text import is_within
from lunco.verify.history import Array, History
from lunco.verify.verdicts import Figure

Picture = NDArray[np.uint8]

CLOSE_UP, WIDE = (320, 240), (1280, 720)
#: The key under which a picture holds its own file name, by which a later run knows it from a user's.
SIGNATURE = "lunco verify"
_SIDES = [(0.5, 0.15, 1), (-0.5, 0.15, -1), (1, 0.6, -0.5), (-1, 0.6, 0.5), (0.2, -1, 0.4)]
_NEIGHBOURHOOD = 4.0  # m around a light


def changed_pixels(first: Picture, second: Picture) -> int:
    return int((first != second).any(axis=2).sum())


class Studio:
    def __init__(self, twin: Twin, history: History, folder: Path) -> None:
        self._sinks, self._renderer, self._history, self._folder = twin.sinks, twin.renderer, history, folder
        self.scene, self._extents = twin.sinks.scene, Extents(twin.sinks)
        self.read_back = self._renderer.read_back
        self.saved: dict[Path, Figure] = {}
        self._recent: dict[object, Picture] = {}

    def below(self, path: str) -> list[int]:
        """The numbers of the gprims at or below a prim."""
        return [n for n, gprim in enumerate(self.scene.gprims) if is_within(gprim.path, path)]

    def views(
        self, states: Sequence[Array], tick: int, gprims: Collection[int], node: int | None = None
    ) -> Iterator[View]:
        """Close-ups from all round, of some gprims in all the states or else of the space around a node."""
        with self._history.keyframes.showing(tick):
            points = np.vstack([self._extents.corners(state, indices(gprims)) for state in states])
            if not gprims and node is not None:
                points = self._sinks.world_matrices(states[0])[node, :3, 3] + _NEIGHBOURHOOD * np.array([[-1], [1]])
        return (frame(self.scene, points, CLOSE_UP[0] / CLOSE_UP[1], side) for side in _SIDES)

    def shoot(
        self,
        state: Array,
        tick: int,
        view: View | None,
        only: Collection[int] | None = None,
        size: tuple[int, int] | None = None,
    ) -> Picture:
        """With no view, through the stage's own camera."""
        size = size or CLOSE_UP
        with self._history.keyframes.showing(tick):
            view = view or view_from(self._sinks, state, None, size[0] / size[1])
            return self._renderer.draw(state, tick * self._history.dt, view, size, only)

    def pair(self, states: Sequence[Array], tick: int, view: View | None) -> list[Picture]:
        """Close-ups of the whole scene. Ports that idle together ask for the same ones, which are drawn once."""
        keys = [(state.tobytes(), tick, view and view.pose.tobytes()) for state in states]
        self._recent = {
            key: self._recent[key] if key in self._recent else self.shoot(state, tick, view)
            for key, state in zip(keys, states, strict=True)
        }
        return [self._recent[key] for key in keys]

    def save(self, name: str, subject: str, tick: int, panels: Mapping[str, Picture]) -> None:
        """Side by side. Each panel comes under its caption."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / (re.sub(r"[^\w.]+", "-", name + subject).strip("-")[-200:] + ".png")
        (signed := PngInfo()).add_text(SIGNATURE, path.name)
        Image.fromarray(np.hstack(list(panels.values()))).convert("RGB").save(path, pnginfo=signed)
        self.saved[path] = Figure(path, subject, tick * self._history.dt, tuple(panels))

    def save_moment(self, name: str, tick: int, caption: str, subject: str = "") -> None:
        self.save(name, subject, tick, {caption: self.shoot(self._history.state(tick), tick, None, size=WIDE)})
