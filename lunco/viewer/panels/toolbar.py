"""The clock's controls, the camera's, and the time."""

from __future__ import annotations

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.viewer import theme
from lunco.viewer.desk import SPEEDS, Desk
from lunco.viewer.widgets import button, choice, combo, label, tip

_SQUARE, _SECTION = 34, 18


def draw(desk: Desk) -> None:
    _transport(desk)
    imgui.same_line(spacing=_SECTION)
    _clock(desk)
    imgui.same_line(spacing=_SECTION)
    wide = imgui.get_window_width() > 1150
    imgui.set_cursor_pos_x(max(imgui.get_cursor_pos_x(), imgui.get_window_width() - (596 if wide else 364)))
    _views(desk, wide)


def _transport(desk: Desk) -> None:
    live = desk.live
    if button(
        "reset", icons.ICON_FA_BACKWARD_STEP, "Start again, with the edits and a new timeline (R)", width=_SQUARE
    ):
        desk.later(live.reset)
    imgui.same_line()
    imgui.begin_disabled(bool(live.ending))
    glyph, hint = (icons.ICON_FA_PAUSE, "Pause") if live.playing else (icons.ICON_FA_PLAY, "Play")
    if button("play", glyph, f"{hint} (Space)", on=live.playing, width=48):
        desk.later(desk.toggle_play)
    imgui.same_line()
    if button("step", icons.ICON_FA_FORWARD_STEP, "One tick (Right)", width=_SQUARE):
        desk.later(live.step)
    imgui.end_disabled()
    imgui.same_line()
    imgui.set_next_item_width(56)
    if combo("speed", f"{live.speed:g}×", "Speed ([ and ])"):
        for speed in SPEEDS:
            if choice(f"speed {speed:g}", f"{speed:g}×", speed == live.speed):
                live.speed = speed
        imgui.end_combo()


def _clock(desk: Desk) -> None:
    live, duration = desk.live, desk.live.twin.stage.duration
    with theme.face("mono"):
        imgui.align_text_to_frame_padding()
        label(f"{live.time:8.3f} s", name="time")
        tip(f"Tick {live.tick}, of {live.twin.stage.dt:.6g} s each")
        if duration:
            imgui.same_line()
            label(f"of {duration:g} s", theme.DIM)
        imgui.same_line(spacing=_SECTION)
        if live.seeking:
            label("seeking", theme.AMBER, name="state")
        elif live.playing:
            behind = 0 < live.real_time_factor < 0.9 * live.speed
            label(f"{live.real_time_factor:.2f}× real time", theme.AMBER if behind else theme.GOOD, name="state")
            tip("Simulated seconds in a second of the wall clock")
        else:
            label(*(("ended", theme.BAD) if live.ending else ("paused", theme.DIM)), name="state")


def _views(desk: Desk, wide: bool) -> None:
    def tool(name: str, glyph: str, hint: str, on: bool = False) -> bool:
        pressed = button(
            name, f"{glyph}  {name.title()}" if wide else glyph, hint, on=on, width=92 if wide else _SQUARE
        )
        imgui.same_line()
        return pressed

    camera = desk.camera
    imgui.set_next_item_width(154)
    if combo("camera", f"{icons.ICON_FA_VIDEO}  {camera.through.rpartition('/')[2] or 'Free'}", "Camera (C)"):
        if choice("camera free", "Free", not camera.through):
            desk.set_free()
        for path in camera.choices:
            if choice(f"camera {path}", path, path == camera.through):
                camera.look_through(path)
        imgui.end_combo()
    imgui.same_line()
    if tool("frame", icons.ICON_FA_EXPAND, "Frame the selection (F)"):
        desk.frame(desk.selected)
    hint = f"Following {camera.following} (L)" if camera.following else "Follow the selection (L)"
    if tool("follow", icons.ICON_FA_CROSSHAIRS, hint, bool(camera.following)):
        desk.toggle_follow()
    if tool("graph", icons.ICON_FA_DIAGRAM_PROJECT, "The port graph (G)", desk.graph_shown):
        desk.graph_shown = not desk.graph_shown
    if tool("save", icons.ICON_FA_FLOPPY_DISK, "Save the edits as a layer (Ctrl+S)", desk.live.unsaved):
        desk.wanted.add("save")
    if button("help", icons.ICON_FA_QUESTION, "Keys and mouse (H)", width=_SQUARE):
        desk.wanted.add("help")
