"""Errors, warnings, events and the log: in their panel, and the urgent ones over the picture."""

from __future__ import annotations

import logging

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.widgets import label

_SHOWN = 3  # errors over the picture
_EVENTS = 200  # in the panel
_LEVELS = {name.lower(): level for name, level in logging.getLevelNamesMapping().items()}


def _messages(desk: Desk) -> list[tuple[int, str]]:
    """Those that hold now, then events and the log, each with its latest first."""
    live = desk.live
    return [
        *((logging.ERROR, str(error)) for error in live.errors),
        *([(logging.ERROR, f"The run has ended: {live.ending}")] if live.ending else []),
        *((logging.WARNING, str(found)) for found in live.twin.stage.diagnostics),
        *((_LEVELS[event.severity], f"event at {event}") for event in reversed(live.events(_EVENTS))),
        *reversed(desk.log),
    ]


def count(desk: Desk) -> int:
    return sum(level >= logging.WARNING for level, _ in _messages(desk))


def draw(desk: Desk) -> None:
    if not (found := _messages(desk)):
        label("There are no errors, warnings or events.", theme.DIM)
    with theme.face("mono", 14):
        for number, (level, text) in enumerate(found):
            colour = theme.BAD if level >= logging.ERROR else theme.AMBER if level >= logging.WARNING else theme.DIM
            label(text, colour, wrap=True, name=f"message {number}")


def draw_over(desk: Desk, corner: imgui.ImVec2, room: imgui.ImVec2) -> None:
    """Banners at the top of an area."""
    live, width = desk.live, room.x - 24
    imgui.set_cursor_screen_pos((corner.x + 12, corner.y + 12))
    imgui.begin_group()
    if live.errors:
        more = [f"and {len(live.errors) - _SHOWN} more in Messages"] if len(live.errors) > _SHOWN else []
        text = "\n".join([*map(str, live.errors[:_SHOWN]), *more])
        _banner("errors", "The files do not load. This is the last good state.", text, width)
    if live.ending:
        remedy = "Scrub back, or press R" if live.tick > live.first_tick else "Press R"
        _banner("ending", f"The run has ended. {remedy} to start again.", live.ending, width)
    if notice := desk.notice:
        text, bad = notice
        _banner("notice", "", text, min(width, imgui.calc_text_size(text).x * 1.25 + 30), bad=bad)
    imgui.dummy((0, 0))
    imgui.end_group()


def _banner(name: str, title: str, text: str, width: float, *, bad: bool = True) -> None:
    imgui.push_style_color(imgui.Col_.child_bg, theme.rgb(theme.ALARM if bad else theme.PANEL, 0.94))
    imgui.push_style_color(imgui.Col_.border, theme.rgb(theme.BAD if bad else theme.GOOD))
    imgui.push_style_var(imgui.StyleVar_.child_rounding, 5)
    flags = imgui.ChildFlags_.borders | imgui.ChildFlags_.auto_resize_y
    if imgui.begin_child(name, (max(width, 1), 0), flags, imgui.WindowFlags_.no_inputs):
        if title:
            with theme.face("bold"):
                label(f"{icons.ICON_FA_TRIANGLE_EXCLAMATION}  {title}", theme.BAD, wrap=True)
        with theme.face("mono", 14):
            label(text, wrap=True, name=name)
    imgui.end_child()
    imgui.pop_style_var()
    imgui.pop_style_color(2)
