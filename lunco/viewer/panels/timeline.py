"""The run from time 0 to as far as it has come, to scrub in, and its branches."""

from __future__ import annotations

import functools

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.viewer import theme
from lunco.viewer.branch import Branch
from lunco.viewer.desk import Desk
from lunco.viewer.probe import mark
from lunco.viewer.widgets import button, icon, label, short, tip, value_text

_ROW, _PADDING, _SQUARE = 28.0, 11.0, 30


def height(desk: Desk) -> float:
    return _PADDING + _ROW * (2 if desk.live.abandoned else 1)


def draw(desk: Desk) -> None:
    live = desk.live
    imgui.begin_disabled(live.tick <= live.first_tick)
    if button("back", icons.ICON_FA_ANGLE_LEFT, "One tick back (Left)", width=_SQUARE):
        desk.later(live.step_back)
    imgui.end_disabled()
    imgui.same_line(spacing=12)
    _track(desk, max(imgui.get_content_region_avail().x - _SQUARE - 12, 1))
    imgui.same_line(spacing=12)
    imgui.begin_disabled(live.tick >= live.branch.head)
    if button("latest", icons.ICON_FA_ANGLES_RIGHT, "To the latest tick (End)", width=_SQUARE):
        desk.later(live.seek_head)
    imgui.end_disabled()
    if live.abandoned:
        _branches(desk)


def _track(desk: Desk, width: float) -> None:
    live, stage, branch = desk.live, desk.live.twin.stage, desk.live.branch
    span = max(round((stage.duration or 0) / stage.dt), 1, *(each.head for each in (branch, *live.abandoned)))
    corner, pen = imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
    imgui.invisible_button("timeline", (width, imgui.get_frame_height()))
    mark("timeline", f"{live.first_tick} to {branch.head} of {span}")
    middle, goal = corner.y + imgui.get_frame_height() / 2, live.goal
    if imgui.is_mouse_pos_valid():
        pointed = round(min(max((imgui.get_mouse_pos().x - corner.x) / width, 0), 1) * span)
        barred = f"\nIt cannot go back so far: {live.barrier}" if pointed < live.first_tick else ""
        tip(f"{pointed * stage.dt:.6g} s, tick {pointed}{barred}")
        if imgui.is_item_active() and (min(max(pointed, live.first_tick), branch.head) != goal or live.playing):
            desk.later(functools.partial(live.seek, pointed))

    def place(tick: int) -> float:
        return corner.x + width * tick / span

    def bar(first: int, last: int, colour: int, top: float = -3, bottom: float = 3) -> None:
        pen.add_rect_filled((place(first), middle + top), (place(last), middle + bottom), colour, 2)

    bar(0, span, theme.ink(theme.FIELD))
    bar(live.first_tick, branch.head, theme.ink(theme.CHOSEN))
    bar(live.first_tick, live.tick, theme.ink(theme.ACCENT))
    for number, other in enumerate(sorted(live.abandoned, key=lambda each: each.number)):
        bar(other.parted, other.head, theme.ink(theme.DIM, 0.7), 5 + 3 * number, 7 + 3 * number)
    marks = dict.fromkeys((round(place(change.tick)) for change in branch.changes), theme.AMBER)
    for x, colour in (marks | ({round(place(branch.head)): theme.BAD} if branch.ending else {})).items():
        pen.add_rect_filled((x - 1, middle - 11), (x + 2, middle + 3), theme.ink(colour))
    pen.add_circle_filled((place(goal), middle), 6, theme.ink(theme.TEXT if goal == live.tick else theme.DIM))


def _branches(desk: Desk) -> None:
    live = desk.live
    imgui.align_text_to_frame_padding()
    label(icons.ICON_FA_CODE_BRANCH, theme.DIM)
    for branch in sorted((live.branch, *live.abandoned), key=lambda each: each.number):
        imgui.same_line()
        present, name = branch is live.branch, f"branch {branch.number}"
        hint = f"{'This is the present branch' if present else 'Switch to it'}. {_story(desk, branch)}"
        if button(name, name.title(), hint, on=present) and not present:
            desk.later(functools.partial(live.switch, branch))
        if not present:
            imgui.same_line(spacing=0)
            if icon(f"drop {name}", icons.ICON_FA_XMARK, f"Drop {name}"):
                desk.later(functools.partial(live.drop, branch))


def _story(desk: Desk, branch: Branch) -> str:
    dt, edits = desk.live.twin.stage.dt, branch.changes[-1].edits if branch.changes else {}
    lines = [f"{short(address)} = {value_text(value)}" for address, value in edits.items()]
    return "\n".join([f"It runs from {branch.parted * dt:.6g} s to {branch.head * dt:.6g} s.", *lines, branch.ending])
