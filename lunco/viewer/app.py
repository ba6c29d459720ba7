"""The viewer on a canvas: when to draw, and what to do when drawing fails."""

from __future__ import annotations

import logging
import sys
import time
from pathlib import Path
from typing import Any

from lunco.viewer import probe
from lunco.viewer.desk import Desk
from lunco.viewer.layout import Layout
from lunco.viewer.live import Live
from lunco.viewer.screen import Screen


class Viewer:
    """Shows `live` on any rendercanvas canvas. Closing it closes neither of them."""

    def __init__(self, canvas: Any, live: Live) -> None:
        self._canvas, self._live = canvas, live
        self._screen, self.desk = Screen(canvas), Desk(live)
        self._layout = Layout(self.desk, self._screen)
        canvas.set_title(f"{Path(live.twin.stage.file).name} - lunco")
        self._frames = 0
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
        return live.playing or self._screen.unsettled or self._layout.viewport.draft

    def draw(self) -> None:
        """Poll, and draw a frame. It asks the canvas for another while anything is changing."""
        if not (busy := self.poll()) and self._screen.keeps_picture:
            return
        try:
            self.desk.refresh()
            self._screen.frame(lambda: self._layout.draw(self._fail))
        except Exception as error:
            if type(error).__name__ == "DrawCancelled":  # the canvas's own way to skip a frame
                raise
            self._fail(error)
            return
        self._frames += 1
        idle = not (self._live.playing or self._screen.unsettled or self._layout.viewport.draft)
        probe.publish(frame=self._frames, paints=self._layout.viewport.paints, tick=self._live.tick, idle=idle)
        if busy:
            self._canvas.request_draw()

    def _fail(self, error: Exception) -> bool:
        """Report it, unless it has been. Says whether it was new."""
        text = f"error: the viewer failed: {type(error).__name__}: {error}\n    The run and its edits are kept."
        if new := text not in self._failures:
            self._failures.add(text)
            self.desk.tell(text, bad=True)
            print(text, file=sys.stderr)
            logging.getLogger("lunco").debug("where it failed", exc_info=error)
        return new

    def close(self) -> None:
        logging.getLogger("lunco").removeHandler(self.desk)
        self._screen.close()
