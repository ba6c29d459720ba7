"""What the panels share: the twin's values in this frame, the selection, the camera, and things to do."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from lunco.errors import InputError
from lunco.native import indices
from lunco.render import Extents
from lunco.render.scene import Array, Indices
from lunco.simulation import Twin
from lunco.simulation.values import Reading
from lunco.text import is_within
from lunco.viewer.camera import Camera
from lunco.viewer.live import Live

SPEEDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 100.0)
_NOTICE = 5.0  # seconds for which one is shown


class Desk(logging.Handler):
    """It also keeps what the `lunco` logger says."""

    def __init__(self, live: Live) -> None:
        super().__init__()
        self.live, self.camera = live, Camera()
        #: A prim's path, and the address of the port that Why explains. Either may be empty.
        self.selected = self.port = ""
        #: The addresses of the plotted ports.
        self.plotted: list[str] = []
        #: The tabs, dialogs and fields that should come to the front.
        self.wanted: set[str] = set()
        #: Each a logging level and a text.
        self.log: deque[tuple[int, str]] = deque(maxlen=500)
        #: The picture's width over its height.
        self.aspect = 1.5
        #: Whether the port graph has the picture's place.
        self.graph_shown = False
        self._notice = "", False, 0.0
        self._actions: list[Callable[[], object]] = []
        self._twin: Twin | None = None
        self.refresh()
        if not self.camera.through:
            self.frame("")

    def refresh(self) -> None:
        """Read the twin, before a frame."""
        twin = self.live.twin
        self.slots = self.live.slots()
        self.world = twin.sinks.world_matrices(self.slots)
        if twin is not self._twin:
            self.extents = Extents(twin.sinks)
            self.camera.load(twin.sinks.scene, self.world, first=self._twin is None)
            if self._twin:
                self.selected = self.selected if self.selected in self.live.prims else ""
                self.port = self.port if twin.ports.find(self.port) else ""
            self._twin = twin
        self.camera.track(self.world)

    def read(self, address: str) -> Reading | None:
        port = self.live.twin.ports.find(address)
        return self.live.read(port, self.slots) if port else None

    def later(self, action: Callable[[], object]) -> None:
        """Do it between frames, as it may replace the twin."""
        self._actions.append(action)

    def act(self) -> bool:
        """Do what was put off. Says whether there was anything."""
        pending = bool(self._actions)
        while self._actions:
            try:
                self._actions.pop(0)()
            except InputError as error:
                self.tell(str(error), bad=True)
        return pending

    def emit(self, record: logging.LogRecord) -> None:
        self.log.append((record.levelno, record.getMessage()))

    def tell(self, text: str, *, bad: bool = False) -> None:
        """Show it over the picture for a while, and keep it among the messages."""
        self._notice = text, bad, time.monotonic() + _NOTICE
        self.log.append((logging.ERROR if bad else logging.INFO, text))

    @property
    def notice(self) -> tuple[str, bool] | None:
        """The text, and whether it is bad news."""
        return self._notice[:2] if time.monotonic() < self._notice[2] else None

    def asked(self, name: str) -> bool:
        """Whether it is wanted. It then no longer is."""
        found = name in self.wanted
        self.wanted.discard(name)
        return found

    def select(self, path: str) -> None:
        """A prim, or a port and its prim."""
        self.selected = path.partition(".")[0]
        if "." in path and self.live.twin.ports.find(path):
            self.port = path
            self.wanted.add("row")

    def toggle_plot(self, address: str) -> None:
        if address in self.plotted:
            self.plotted.remove(address)
        else:
            self.plotted.append(address)
            self.wanted.add("Plots")

    def toggle_play(self) -> None:
        self.live.playing = not self.live.playing and not self.live.ending

    def change_speed(self, steps: int) -> None:
        nearest = int(np.abs(np.subtract(SPEEDS, self.live.speed)).argmin())
        self.live.speed = SPEEDS[min(max(nearest + steps, 0), len(SPEEDS) - 1)]

    def gprims(self, path: str) -> Indices:
        """The numbers of those at or below a prim that can be seen."""
        gprims = self.live.twin.sinks.scene.gprims
        return indices(n for n in self.extents.shown(self.slots).tolist() if is_within(gprims[n].path, path))

    def frame(self, path: str) -> None:
        """Fill the picture with a prim. With no path, with everything but the ground."""
        if self.graph_shown:
            self.wanted.add("box" if path else "whole graph")
            return
        points = self.extents.corners(self.slots, self.gprims(path) if path else self.extents.subjects(self.slots))
        if not len(points) and (node := self.camera.node_of(path)) is not None:
            points = self.world[node, np.newaxis, :3, 3]
        self.camera.frame(points, self.aspect)

    def set_free(self) -> None:
        """Leave the stage's camera, to orbit the selection or else what is ahead."""
        if not self.camera.through:
            return
        pose, node = self.camera.view().pose, self.camera.node_of(self.selected)
        gprims = self.live.twin.sinks.scene.gprims
        nodes = [gprims[number].node for number in self.gprims("")] if node is None else [node]
        offsets: Array = self.world[nodes, :3, 3] - pose[:3, 3]
        depths = -offsets @ pose[:3, 2]
        ahead = depths[depths > 0.8 * np.linalg.norm(offsets, axis=1)]
        self.camera.set_free(pose[:3, 3] - pose[:3, 2] * np.median(ahead) if len(ahead) else None)

    def toggle_follow(self) -> None:
        """Follow the selection or, if it is followed already or there is none, nothing."""
        path = "" if self.camera.following == self.selected else self.selected
        if path:
            self.set_free()
        self.camera.follow(path)

    def next_camera(self) -> None:
        camera = self.camera
        if rest := camera.choices[camera.choices.index(camera.through) + 1 if camera.through else 0 :]:
            camera.look_through(rest[0])
        else:
            self.set_free()
