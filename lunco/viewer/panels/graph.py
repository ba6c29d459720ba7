"""The port graph, with the value of each wired port."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from imgui_bundle import imgui

from lunco.explain import lay_out, make_diagram, pens
from lunco.explain.layout import FONT, HEADER, PADDING, ROW, Layout, PlacedBox, Point, Route
from lunco.simulation import Twin
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels.pointer import Surface
from lunco.viewer.probe import mark_area
from lunco.viewer.widgets import label, value_text

_VALUE = 12  # letters kept free in each row
_WIRES = {pens.WIRE: "#66728a", pens.DELAYED: theme.ACCENT, pens.LOOPED: theme.BAD, pens.JOIN: theme.SERIES[5]}
_LEGIBLE = 5  # pixels of text


def _lay_out(twin: Twin) -> Layout:
    diagram = make_diagram(twin)
    padded = (replace(b, rows=tuple(replace(r, text=r.text + " " * _VALUE) for r in b.rows)) for b in diagram.boxes)
    return lay_out(replace(diagram, boxes=tuple(padded)))


class Graph:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._surface = desk, Surface("port graph")
        self._twin: Twin | None = None
        self._layout: Layout | None = None
        #: The point of the layout that is in the middle, and the pixels in one of its units.
        self._centre, self._scale = (0.0, 0.0), 0.0
        self._revealed = ""

    def draw(self) -> None:
        desk, live, surface = self._desk, self._desk.live, self._surface
        if self._twin is not live.twin and not live.errors:  # it reads the layers, which must be those of the run
            self._twin, self._layout = live.twin, _lay_out(live.twin)
        if not (layout := self._layout) or not layout.boxes:
            imgui.set_cursor_pos((12, 12))
            label("The stage has no wires." if layout else "The graph can be drawn once the files load.", theme.DIM)
            return
        surface.place()
        self._move(layout)
        pen = imgui.get_window_draw_list()
        pen.add_rect_filled(surface.corner, imgui.get_item_rect_max(), theme.ink(theme.BACK))
        for route in sorted(layout.routes, key=lambda route: desk.selected in route.arrow.prims):
            self._wire(route)
        for placed in layout.boxes:
            self._box(placed, layout)

    def _move(self, layout: Layout) -> None:
        desk, surface, (width, height) = self._desk, self._surface, self._surface.size
        if desk.asked("whole graph") or not self._scale:
            self._centre = layout.width / 2, layout.height / 2
            self._scale = min(1.0, 0.95 * width / layout.width, 0.95 * height / layout.height)
        if desk.asked("box") or desk.selected != self._revealed:
            self._revealed = desk.selected
            for box in (each for each in layout.boxes if each.box.prim == desk.selected):
                self._centre, self._scale = (box.x + box.width / 2, box.y + box.height / 2), max(self._scale, 1.0)
        old, (right, down) = self._scale, surface.drag or (0, 0)
        self._scale = min(max(old * surface.zoom, 1e-3), 3.0)
        x, y = self._centre[0] - right / old, self._centre[1] - down / old
        if shift := 1 / old - 1 / self._scale:  # what is under the pointer stays there
            x, y = x + (surface.mouse.x - width / 2) * shift, y + (surface.mouse.y - height / 2) * shift
        self._centre = x, y
        self._origin = surface.corner.x + width / 2 - x * self._scale, surface.corner.y + height / 2 - y * self._scale

    def _at(self, x: float, y: float) -> Point:
        return self._origin[0] + x * self._scale, self._origin[1] + y * self._scale

    def _in_sight(self, points: Sequence[Point]) -> bool:
        xs, ys = zip(*points, strict=True)
        return imgui.is_rect_visible((min(xs) - 40, min(ys) - 2), (max(xs) + 40, max(ys) + 2))

    def _wire(self, route: Route) -> None:
        pen, chosen = imgui.get_window_draw_list(), self._desk.selected in route.arrow.prims
        colour, width = theme.ink(theme.AMBER if chosen else _WIRES[pens.pen_for(route.arrow)]), 2 if chosen else 1.2
        for stroke in route.strokes:
            if not self._in_sight(points := [self._at(*point) for point in stroke]):
                continue
            heading = 1
            for (x0, y0), (x1, y1) in itertools.pairwise(points):
                bend = (x0 + x1) / 2
                if x0 == x1 and y0 != y1:  # a U-turn
                    bend, heading = x0 + heading * 24 * self._scale, -heading
                pen.add_bezier_cubic((x0, y0), (bend, y0), (bend, y1), (x1, y1), colour, width, 1 if y0 == y1 else 12)
        if not route.arrow.physical:
            (x, y), size = self._at(*route.strokes[-1][-1]), 4 * self._scale
            pen.add_triangle_filled((x, y), (x - 2 * size, y + size), (x - 2 * size, y - size), colour)

    def _text(self, text: str, x: float, y: float, colour: str, *, ending: bool = False) -> None:
        """`y` is its middle. It starts at `x`, or ends there."""
        if FONT * self._scale >= _LEGIBLE:
            size, (left, middle) = round(1.15 * FONT * self._scale), self._at(x, y)
            corner = round(left - ending * len(text) * size / 2), round(middle - size / 2)
            imgui.get_window_draw_list().add_text(theme.font("mono"), size, corner, theme.ink(colour), text)

    def _box(self, placed: PlacedBox, layout: Layout) -> None:
        desk, box, x, y, pen = self._desk, placed.box, placed.x, placed.y, imgui.get_window_draw_list()
        right = x + placed.width
        low, high, corners = self._at(x, y), self._at(right, y + placed.height), 5 * self._scale
        if not self._in_sight([self._at(x - 200, y), high]):
            return
        tint, chosen = pens.FILLS[box.kind], box.prim == desk.selected
        pen.add_rect_filled(low, high, theme.ink(theme.PANEL), corners)
        pen.add_rect_filled(low, self._at(right, y + HEADER), theme.ink(tint, 0.2), corners)
        pen.add_rect(low, high, theme.ink(theme.AMBER) if chosen else theme.ink(tint, 0.45), corners, 1 + chosen)
        self._text(box.prim, x + PADDING, y + 11, tint)
        if FONT * self._scale < _LEGIBLE and (letters := int((high[0] - low[0] - 2) / 5)) > 3:  # its name alone
            name = box.prim.rpartition("/")[2][:letters]
            pen.add_text(theme.font("mono"), 9, (round(low[0] + 2), round(low[1])), theme.ink(tint), name)
        self._text(box.title, x + PADDING, y + 26, theme.DIM)
        mark_area(f"box {box.prim}", (*low, *self._at(right, y + HEADER)))
        clicked = box.prim if self._surface.clicked and imgui.is_mouse_hovering_rect(low, high) else ""
        for row in box.rows if FONT * self._scale >= _LEGIBLE else ():
            middle, value = placed.rows[row.address], desk.read(row.address)
            text = "" if value is None else value_text(value, digits=2 if isinstance(value, tuple) else 5)
            text = text if len(text) <= _VALUE else f"{text[: _VALUE - 1]}…"
            self._text(row.text, x + PADDING, middle, theme.AMBER if row.address == desk.port else theme.TEXT)
            self._text(text, right - PADDING, middle, theme.GOOD, ending=True)
            self._text(layout.labels.get(row.address, ""), x - 11, middle - 8, theme.DIM, ending=True)
            area = self._at(x, middle - ROW / 2), self._at(right, middle + ROW / 2)
            mark_area(f"row {row.address}", (*area[0], *area[1]), text)
            if clicked and imgui.is_mouse_hovering_rect(*area):
                clicked = row.address
        if clicked:
            desk.select(clicked)
            self._revealed = desk.selected
