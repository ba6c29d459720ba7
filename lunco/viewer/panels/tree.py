"""The prims, as a tree that can be searched. Only the rows in sight are drawn."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.graph import Role
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.probe import mark
from lunco.viewer.widgets import label, tip

_ROW, _INDENT, _ARROW = 22, 14, 16
#: By a part of the type's name. The first that fits counts.
_ICONS = {
    "Light": (icons.ICON_FA_LIGHTBULB, theme.AMBER),
    "Camera": (icons.ICON_FA_VIDEO, theme.DIM),
    "Joint": (icons.ICON_FA_LINK, theme.ACCENT),
    "Material": (icons.ICON_FA_PALETTE, theme.SERIES[6]),
    "Shader": (icons.ICON_FA_CODE, theme.SERIES[6]),
    "Requirement": (icons.ICON_FA_CLIPBOARD_CHECK, theme.SERIES[4]),
    "Xform": (icons.ICON_FA_UP_DOWN_LEFT_RIGHT, theme.DIM),
}


def _ancestors(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


class Tree:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._query, self._revealed = desk, "", ""
        self._open = {path for path in desk.live.prims if path.count("/") == 1}
        self._prims: dict[str, str] = {}
        self._rows: list[str] = []
        self._found: dict[str, None] = {}

    def draw(self) -> None:
        desk = self._desk
        if desk.asked("search"):
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(-1)
        hint, flags = f"{icons.ICON_FA_MAGNIFYING_GLASS}  Search prims", imgui.InputTextFlags_.auto_select_all
        stale, self._query = imgui.input_text_with_hint("##search", hint, self._query, flags)
        mark("search", self._query)
        entered = imgui.is_item_deactivated() and imgui.is_key_pressed(imgui.Key.enter)
        if reveal := desk.selected != self._revealed:
            self._revealed = desk.selected
            self._open.update(_ancestors(desk.selected))
        if self._prims is not desk.live.prims:
            self._load()
        elif stale or reveal:
            self._list()
        if entered and self._found:
            desk.select(next(iter(self._found)))
        if imgui.begin_child("rows"):
            self._draw_rows(reveal)
        imgui.end_child()

    def _load(self) -> None:
        self._prims, twin = self._desk.live.prims, self._desk.live.twin
        self._children: dict[str, list[str]] = {}
        for path in self._prims:
            self._children.setdefault(path.rpartition("/")[0], []).append(path)
        self._gprims = {gprim.path for gprim in twin.sinks.scene.gprims}
        self._icon = functools.cache(self._choose_icon)
        self._list()

    def _list(self) -> None:
        """A search shows what has all of its words in its path or type, with the ancestors."""
        words = self._query.lower().split()
        texts = ((path, f"{path} {kind}".lower()) for path, kind in self._prims.items()) if words else ()
        self._found = {path: None for path, text in texts if all(word in text for word in words)}
        shown = {above for path in self._found for above in (path, *_ancestors(path))}
        self._rows, waiting = [], self._children.get("", [])[::-1]
        while waiting:
            path = waiting.pop()
            if not words or path in shown:
                self._rows.append(path)
                waiting += self._children.get(path, [])[::-1] if words or path in self._open else []

    def _draw_rows(self, reveal: bool) -> None:
        rows, selected = self._rows, self._desk.selected
        if not rows:
            label("No prim matches.", theme.DIM)
        if reveal and selected in rows:
            y, height = rows.index(selected) * _ROW, imgui.get_window_height()
            if not 0 <= y - imgui.get_scroll_y() <= height - _ROW:
                imgui.set_scroll_y(y - height / 2)
        imgui.push_style_var(imgui.StyleVar_.item_spacing, (0, 0))
        clipper = imgui.ListClipper()
        clipper.begin(len(rows), _ROW)
        while clipper.step():
            for path in rows[clipper.display_start : clipper.display_end]:
                self._row(path)
        imgui.pop_style_var()

    def _row(self, path: str) -> None:
        desk, corner, pen = self._desk, imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
        x, y = corner.x + 2 + _INDENT * (path.count("/") - 1), corner.y + 3
        searching = bool(self._query.strip())
        folds = path in self._children and not searching
        if imgui.selectable(f"##{path}", path == desk.selected, size=(0, _ROW))[0]:
            if folds and imgui.get_mouse_pos().x < x + _ARROW:
                self._open ^= {path}
                self._list()
            else:
                desk.select(path)
        mark(f"prim {path}")
        tip(self._prims[path])
        if folds:
            arrow = icons.ICON_FA_ANGLE_DOWN if path in self._open else icons.ICON_FA_ANGLE_RIGHT
            pen.add_text((x, y), theme.ink(theme.DIM), arrow)
        glyph, colour = self._icon(path)
        pen.add_text((x + _ARROW, y), theme.ink(colour), glyph)
        colour = theme.DIM if searching and path not in self._found else theme.TEXT
        pen.add_text((x + _ARROW + 20, y), theme.ink(colour), path.rpartition("/")[2])

    def _choose_icon(self, path: str) -> tuple[str, str]:
        if path in self._gprims:
            return icons.ICON_FA_CUBE, theme.SERIES[5]
        computes = any(port.role is not Role.SINK for port in self._desk.live.twin.ports.of(path))
        plain = (icons.ICON_FA_MICROCHIP, theme.GOOD) if computes else (icons.ICON_FA_FOLDER, theme.DIM)
        return next((icon for part, icon in _ICONS.items() if part in self._prims[path]), plain)
