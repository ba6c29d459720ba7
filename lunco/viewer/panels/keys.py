"""The keyboard's shortcuts, and the help that lists them."""

from __future__ import annotations

from collections.abc import Callable

from imgui_bundle import imgui
from imgui_bundle.imgui import Key

from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.widgets import label

_SHORTCUTS: tuple[tuple[int, str, str, Callable[[Desk], object]], ...] = (
    (Key.space, "Space", "Play or pause", lambda desk: desk.later(desk.toggle_play)),
    (Key.right_arrow, "Right", "One tick", lambda desk: desk.later(desk.live.step)),
    (Key.left_arrow, "Left", "One tick back", lambda desk: desk.later(desk.live.step_back)),
    (Key.home, "Home", "Rewind to the first tick", lambda desk: desk.later(lambda: desk.live.seek(0))),
    (Key.end, "End", "To the latest tick", lambda desk: desk.later(desk.live.seek_head)),
    (Key.r, "R", "Start again, with the edits", lambda desk: desk.later(desk.live.reset)),
    (Key.left_bracket, "[", "Slower", lambda desk: desk.change_speed(-1)),
    (Key.right_bracket, "]", "Faster", lambda desk: desk.change_speed(1)),
    (Key.f, "F", "Frame the selection", lambda desk: desk.frame(desk.selected)),
    (Key.a, "A", "Frame everything", lambda desk: desk.frame("")),
    (Key.l, "L", "Follow the selection, or stop", Desk.toggle_follow),
    (Key.c, "C", "The next camera", Desk.next_camera),
    (Key.g, "G", "The port graph, or the picture", lambda desk: setattr(desk, "graph_shown", not desk.graph_shown)),
    (Key.up_arrow, "Up", "Select the parent", lambda desk: desk.select(desk.selected.rpartition("/")[0])),
    (Key.escape, "Esc", "Select nothing", lambda desk: desk.select("")),
    (Key.mod_ctrl | Key.f, "Ctrl+F", "Search the prims", lambda desk: desk.wanted.add("search")),
    (Key.mod_ctrl | Key.s, "Ctrl+S", "Save the edits as a layer", lambda desk: desk.wanted.add("save")),
    (Key.h, "H", "This help", lambda desk: desk.wanted.add("help")),
)
_OTHERS = (
    ("Ctrl+Q", "Close the window"),
    ("Click", "Select"),
    ("Drag", "Orbit"),
    ("Right or Shift drag", "Pan"),
    ("Wheel", "Zoom"),
    ("Ctrl+click a slider", "Type its value"),
)


def obey(desk: Desk) -> None:
    if imgui.get_io().want_text_input or imgui.is_popup_open("", imgui.PopupFlags_.any_popup):
        return
    for chord, _, _, action in _SHORTCUTS:
        if imgui.is_key_chord_pressed(chord):
            action(desk)


def draw_help(desk: Desk) -> None:
    """Esc, H or a click outside closes it."""
    if opening := desk.asked("help"):
        imgui.open_popup("help")
    imgui.set_next_window_pos(imgui.get_main_viewport().get_center(), pivot=(0.5, 0.5))
    imgui.push_style_var(imgui.StyleVar_.window_padding, (24, 18))
    if imgui.begin_popup("help"):
        with theme.face("bold", 18):
            label("Keys and mouse", name="help title")
        imgui.spacing()
        for keys, meaning in (*(each[1:3] for each in _SHORTCUTS), *_OTHERS):
            label(keys, theme.ACCENT)
            imgui.same_line(180)
            label(meaning)
        if not opening and any(imgui.is_key_pressed(key, False) for key in (Key.escape, Key.h)):
            imgui.close_current_popup()
        imgui.end_popup()
    imgui.pop_style_var()
