"""Why a port has its value: the trace of `lunco why`, with a link for each port."""

from __future__ import annotations

import textwrap
import time
from dataclasses import replace

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.explain import as_text, trace_at
from lunco.explain.trace import Step, Trace
from lunco.explain.values import show
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.widgets import icon, label, link, short

_PAUSE = 0.25  # seconds between traces while the twin plays
_LINE = 60  # letters


class Why:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._next = desk, 0.0
        self._key: object = None
        self._trace: Trace | None = None

    def draw(self) -> None:
        imgui.align_text_to_frame_padding()
        with theme.face("bold"):
            label("Why")
        imgui.same_line(imgui.get_window_width() - 28)
        if icon("close why", icons.ICON_FA_XMARK, "Close"):
            self._desk.port = ""
            return
        if imgui.begin_child("trace", window_flags=imgui.WindowFlags_.horizontal_scrollbar):
            self._draw_trace()
        imgui.end_child()

    def _draw_trace(self) -> None:
        desk, live = self._desk, self._desk.live
        if live.errors:  # a trace reads the layers, which are no longer those of the run
            label("Values can be traced again once the files load.", theme.DIM)
            return
        key = desk.port, live.generation, live.touches, live.tick, dict(live.edits)
        fresh = live.playing and time.monotonic() < self._next and self._trace and self._trace.root.address == desk.port
        if not self._trace or (key != self._key and not fresh):
            self._trace = trace_at(live.twin, desk.port, live.tick, live.slots)
            self._key, self._next = key, time.monotonic() + _PAUSE
        edited = {slot for address in live.edits for slot in live.twin.ports[address].slots}
        self._step(self._trace, self._trace.root, edited)
        for line in as_text(replace(self._trace, root=replace(self._trace.root, causes=()))).splitlines():
            if line.startswith("variant "):
                label(line, theme.DIM)

    def _step(self, trace: Trace, step: Step, edited: set[int]) -> None:
        top, pen = imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
        if link(f"why {step.address}", short(step.address), step.address):
            self._desk.selected = step.address.partition(".")[0]
        imgui.same_line()
        with theme.face("mono"):
            earlier = f" at tick {step.tick}" if step.tick != trace.root.tick else ""
            label(f"= {show(step.value, step.unit)}{earlier}", name=f"why value {step.address}")
        imgui.indent(14)
        port = self._desk.live.twin.ports.find(step.address)
        with theme.face("plain", 13):
            if port and edited.issuperset(port.slots):
                label("edited in the viewer", theme.AMBER, name=f"why reason {step.address}")
            else:
                alone = as_text(replace(trace, root=replace(step, causes=()), selections=())).splitlines()
                reason = "\n".join(line.strip() for line in alone[2:]) or step.summary
                if port and not edited.isdisjoint(port.slots):
                    reason += "\npartly edited in the viewer"
                reason = "\n".join(textwrap.fill(line, _LINE) for line in reason.splitlines())
                label(reason, theme.DIM, name=f"why reason {step.address}")
        for number, cause in enumerate(step.causes):
            imgui.push_id(number)
            self._step(trace, cause, edited)
            imgui.pop_id()
        imgui.unindent(14)
        if step.causes:
            bottom = imgui.get_cursor_screen_pos().y - 6
            pen.add_line((top.x + 5, top.y + 20), (top.x + 5, bottom), theme.ink(theme.HOVER))
