"""Puts the panels in the window."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from imgui_bundle import ImVec2, imgui

from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels import edits, keys, messages, timeline, toolbar
from lunco.viewer.panels.graph import Graph
from lunco.viewer.panels.inspector import Inspector
from lunco.viewer.panels.plots import Plots
from lunco.viewer.panels.textures import Textures
from lunco.viewer.panels.tree import Tree
from lunco.viewer.panels.viewport import Viewport
from lunco.viewer.panels.why import Why
from lunco.viewer.probe import mark
from lunco.viewer.screen import Screen
from lunco.viewer.widgets import label

Draw = Callable[[], None]
Fail = Callable[[Exception], object]

_BAR, _GAP, _LEAST = 40.0, 4.0, 40.0
_FIXED = imgui.WindowFlags_.no_scrollbar | imgui.WindowFlags_.no_scroll_with_mouse
_ROOT = _FIXED | imgui.WindowFlags_.no_decoration | imgui.WindowFlags_.no_move | imgui.WindowFlags_.no_nav
_ROOT |= imgui.WindowFlags_.no_bring_to_front_on_focus | imgui.WindowFlags_.no_background


class Layout:
    def __init__(self, desk: Desk, screen: Screen) -> None:
        self._desk, self.viewport = desk, Viewport(desk, screen)
        self._tree, self._inspector, self._graph = Tree(desk), Inspector(desk), Graph(desk)
        self._why, self._saving = Why(desk), edits.SaveDialog(desk)
        self._below: dict[str, Draw] = {
            "Plots": Plots(desk).draw,
            "Edits": lambda: edits.draw(desk),
            "Messages": lambda: messages.draw(desk),
        }
        self._textures = Textures(desk, screen)
        below = 330.0 if self._textures.present else 250.0
        self._sizes = {"tree": 250.0, "inspector": 420.0, "below": below, "why": 250.0}

    def draw(self, fail: Fail) -> None:
        """A panel that raises is given to `fail`, and the others are still drawn."""
        desk, (width, height), self._fail = self._desk, imgui.get_io().display_size, fail
        self.viewport.draft = False
        left, right = min(self._sizes["tree"], 0.3 * width), min(self._sizes["inspector"], 0.4 * width)
        below, top = min(self._sizes["below"], 0.7 * height - _BAR), _BAR + _GAP
        x0, x1, y = round(left), round(width - right), round(height - below)
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size((width, height))
        imgui.push_style_var(imgui.StyleVar_.window_border_size, 0)
        imgui.begin("lunco", flags=_ROOT)
        imgui.pop_style_var()
        keys.obey(desk)
        self._pane("toolbar", (0, 0, width, _BAR), lambda: toolbar.draw(desk))
        self._pane("tree", (0, top, x0, height), self._tree.draw)
        y0 = y - _GAP - timeline.height(desk)
        self._pane("middle", (x0 + _GAP, top, x1 - _GAP, y0), self._middle, padded=False)
        self._pane("timeline", (x0 + _GAP, y0, x1 - _GAP, y - _GAP), lambda: timeline.draw(desk))
        counts = {"Edits": len(desk.live.edits), "Messages": messages.count(desk)}
        tabs = {"Textures": self._textures.draw, **self._below} if self._textures.present else self._below
        self._pane("below", (x0 + _GAP, y, x1 - _GAP, height), lambda: self._tabs(tabs, counts))
        y1 = round(height - min(self._sizes["why"], 0.7 * height - _BAR)) if desk.port else height + _GAP
        self._pane("inspector", (x1, top, width, y1 - _GAP), self._inspector.draw)
        mouse = imgui.get_mouse_pos()
        self._splitter("tree", (x0, top), (_GAP, height - top), mouse.x)
        self._splitter("inspector", (x1 - _GAP, top), (_GAP, height - top), width - mouse.x)
        self._splitter("below", (x0 + _GAP, y - _GAP), (x1 - x0 - 2 * _GAP, _GAP), height - mouse.y)
        if desk.port and y1 < height:
            self._pane("why", (x1, y1, width, height), self._why.draw)
            self._splitter("why", (x1, y1 - _GAP), (width - x1, _GAP), height - mouse.y)
        self._guarded(self._saving.draw)
        keys.draw_help(desk)
        imgui.end()

    def _middle(self) -> None:
        corner, room = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
        self._guarded(self._graph.draw if self._desk.graph_shown else self.viewport.draw)
        messages.draw_over(self._desk, corner, room)

    def _pane(self, name: str, rect: tuple[float, float, float, float], draw: Draw, *, padded: bool = True) -> None:
        imgui.set_cursor_screen_pos(rect[:2])
        size = ImVec2(max(rect[2] - rect[0], 1), max(rect[3] - rect[1], 1))
        if imgui.begin_child(name, size, imgui.ChildFlags_.always_use_window_padding if padded else 0, _FIXED):
            self._guarded(draw)
        imgui.end_child()

    def _guarded(self, draw: Draw) -> None:
        state = imgui.internal.ErrorRecoveryState()
        imgui.internal.error_recovery_store_state(state)
        try:
            draw()
        except Exception as error:
            imgui.internal.error_recovery_try_to_recover_state(state)
            self._fail(error)
            label("This cannot be drawn. See Messages.", theme.BAD)

    def _tabs(self, tabs: Mapping[str, Draw], counts: Mapping[str, int]) -> None:
        if imgui.begin_tab_bar("tabs", imgui.TabBarFlags_.draw_selected_overline):
            for name, draw in tabs.items():
                text = f"{name} ({counts[name]})" if counts.get(name) else name
                flags = imgui.TabItemFlags_.set_selected if self._desk.asked(name) else 0
                shown, _ = imgui.begin_tab_item(f"{text}###{name}", flags=flags)
                mark(f"tab {name}", text)
                if shown:
                    if imgui.begin_child(name):
                        self._guarded(draw)
                    imgui.end_child()
                    imgui.end_tab_item()
            imgui.end_tab_bar()

    def _splitter(self, name: str, corner: tuple[float, float], size: tuple[float, float], dragged: float) -> None:
        imgui.set_cursor_screen_pos(corner)
        imgui.invisible_button(f"splitter {name}", (max(size[0], 1), max(size[1], 1)))
        mark(f"splitter {name}")
        if imgui.is_item_active() or imgui.is_item_hovered():
            low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
            imgui.get_window_draw_list().add_rect_filled(low, high, theme.ink(theme.ACCENT))
        if imgui.is_item_active() and imgui.is_mouse_pos_valid():
            self._sizes[name] = max(dragged, _LEAST)
