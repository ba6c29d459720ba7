"""The viewer on a canvas: when to draw, and what to do when drawing fails."""

from __future__ import annotations

import logging
import sys
import time
from pathlib import Path
from typing import Any

import wgpu

from lunco.viewer import probe
from lunco.viewer.desk import Desk
from lunco.viewer.layout import Layout
from lunco.viewer.live import Live
from lunco.viewer.screen import Screen

_FIRST_PAUSE = 0.1  # seconds after a failed frame. It doubles, as a lost device stays lost.


class Viewer:
    """Shows `live` on any rendercanvas canvas. Closing it closes neither of them."""

    def __init__(self, canvas: Any, live: Live) -> None:
        self._canvas, self._live = canvas, live
        self._screen, self.desk = Screen(canvas), Desk(live)
        self._layout = Layout(self.desk, self._screen)
        canvas.set_title(f"{Path(live.twin.stage.file).name} - lunco")
        self._frames, self._retry, self._pause = 0, 0.0, _FIRST_PAUSE
        self._seen: object = None
        self._failures: set[str] = set()
        logging.getLogger("lunco").addHandler(self.desk)

    def poll(self) -> bool:
        """Run the ticks that are due, and look for saved files. Says whether a new frame would look different.

        It draws nothing, so the run goes on while the window is hidden or cannot be drawn.
        """
        live, desk = self._live, self.desk
        try:
            acted = desk.act()
            twin = live.twin
            live.update(time.monotonic())
            if live.twin is not twin:
                desk.tell("Reloaded")
        except Exception as error:
            acted = self._fail(error)
        state = live.generation, live.tick, live.playing, live.errors, live.ending, desk.notice, list(desk.log)[-1:]
        if acted or state != self._seen:
            self._seen = state
            self._screen.wake()
        return live.playing or live.seeking or self._screen.unsettled or self._layout.viewport.draft

    def draw(self) -> None:
        """Poll, and draw a frame. It asks the canvas for another while anything is changing.

        `DrawCancelled` tells the canvas that there is nothing to present.
        """
        if not (busy := self.poll()) and self._screen.keeps_picture:
            return
        if time.monotonic() < self._retry:
            self._canvas.request_draw()
            raise wgpu.DrawCancelled
        try:
            self.desk.refresh()
            self._screen.frame(lambda: self._layout.draw(self._fail))
        except Exception as error:
            if not isinstance(error, wgpu.DrawCancelled):
                self._fail(error)
                self._retry, self._pause = time.monotonic() + self._pause, 2 * self._pause
            self._screen.wake()
            raise wgpu.DrawCancelled from error
        self._frames, self._pause = self._frames + 1, _FIRST_PAUSE
        idle = not (self._live.playing or self._live.seeking or self._screen.unsettled or self._layout.viewport.draft)
        probe.publish(frame=self._frames, paints=self._layout.viewport.paints, tick=self._live.tick, idle=idle)
        if busy:
            self._canvas.request_draw()

    def _fail(self, error: Exception) -> bool:
        """Report it, unless it has been. Says whether it was new."""
        why = " ".join(f"{type(error).__name__}: {error}".split())
        text = f"error: the viewer failed: {why}\n    The run goes on. Unsaved edits are printed when you leave."
        if new := text not in self._failures:
            self._failures.add(text)
            self.desk.tell(text, bad=True)
            print(text, file=sys.stderr)
            logging.getLogger("lunco").debug("where it failed", exc_info=error)
        return new

    def close(self) -> None:
        logging.getLogger("lunco").removeHandler(self.desk)
        self._screen.close()
