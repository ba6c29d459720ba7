"""Writes a laid-out diagram as SVG."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lunco.explain.diagram import Diagram, Kind
from lunco.explain.layout import FONT, HEADER, PADDING, Layout, PlacedBox, Point, lay_out, text_width
from lunco.explain.pens import FAINT, FILLS, INK, LABEL, PENS, Pen, pen_for, printable

_MARGIN, _LEGEND = 20, 64


def as_svg(diagram: Diagram) -> str:
    layout = lay_out(diagram)
    root = Element("svg", xmlns="http://www.w3.org/2000/svg")
    _add(root, "title", diagram.title)
    _add(root, "rect", width="100%", height="100%", fill="white")
    page = _add(root, "g", font_family="DejaVu Sans Mono, Menlo, Consolas, monospace", font_size=FONT, fill=INK)
    legend = _legend(_add(page, "g", transform=f"translate({_MARGIN} {_MARGIN})"), diagram)
    drawing = _add(page, "g", transform=f"translate({_MARGIN} {_MARGIN + _LEGEND})")
    _wires(drawing, layout)
    for placed in layout.boxes:
        _box(drawing, placed, layout)
    width, height = round(max(layout.width, legend) + 2 * _MARGIN), round(layout.height + _LEGEND + 2 * _MARGIN)
    root.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    indent(root, "")
    return tostring(root, encoding="unicode") + "\n"


def _add(parent: Element, tag: str, text: str = "", **attributes: str | float) -> Element:
    values = {key.replace("_", "-"): v if isinstance(v, str) else f"{v:.9g}" for key, v in attributes.items()}
    element = SubElement(parent, tag, values)
    element.text = printable(text)
    return element


def _pen(parent: Element, pen: Pen) -> Element:
    return _add(parent, "g", fill="none", stroke=pen.colour, stroke_width=pen.width, stroke_dasharray=pen.dashes)


def _path(points: Sequence[Point]) -> str:
    """See `Route.strokes`."""
    parts, heading = [f"M{points[0][0]:.0f} {points[0][1]:.0f}"], 1
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        if y0 == y1:
            parts.append(f"H{x1:.0f}")
            continue
        first = second = (x0 + x1) / 2
        if x0 == x1:
            first = second = x0 + heading * min(32, 8 + abs(y1 - y0) / 3)
            heading = -heading
        parts.append(f"C{first:.0f} {y0:.0f} {second:.0f} {y1:.0f} {x1:.0f} {y1:.0f}")
    return "".join(parts)


def _wires(parent: Element, layout: Layout) -> None:
    groups = {pen: _pen(parent, pen) for pen in PENS}
    heads = {}
    for route in layout.routes:
        arrow, pen = route.arrow, pen_for(route.arrow)
        path = _add(groups[pen], "path", d="".join(map(_path, route.strokes)))
        _add(path, "title", f"{arrow.source} {'—' if arrow.physical else '→'} {arrow.sink}")
        if not arrow.physical:
            heads[route.strokes[-1][-1]] = pen
    for (x, y), pen in heads.items():
        _add(parent, "path", d=f"M{x:.0f} {y:.0f}l-8 -3.5v7z", fill=pen.colour)


def _box(parent: Element, placed: PlacedBox, layout: Layout) -> None:
    box, x, y, width = placed.box, placed.x, placed.y, placed.width
    group = _add(parent, "g")
    _add(group, "rect", x=x, y=y, width=width, height=placed.height, fill="white", stroke=FAINT)
    _add(group, "rect", x=x, y=y, width=width, height=HEADER, fill=FILLS[box.kind], stroke=FAINT)
    _add(group, "text", box.prim, x=x + PADDING, y=y + 15, font_weight="bold")
    _add(group, "text", box.title, x=x + PADDING, y=y + 30, fill=FAINT, font_size=FONT - 1)
    anchors = {"in": (PADDING, "start"), "connector": (width / 2, "middle"), "out": (width - PADDING, "end")}
    for row in box.rows:
        (offset, anchor), middle = anchors[row.side], placed.rows[row.address]
        _add(group, "text", row.text, x=x + offset, y=middle + 4, text_anchor=anchor)
        if label := layout.labels.get(row.address):
            _add(group, "text", label, x=x - 11, y=middle - 4, text_anchor="end", fill=LABEL, font_size=FONT - 1)


def _legend(parent: Element, diagram: Diagram) -> float:
    """The title, and what the picture's colours and strokes mean. Returns its width."""
    title = diagram.title + ("" if diagram.arrows else ": no wires")
    _add(parent, "text", title, y=FONT, font_weight="bold")
    kinds, pens = {box.kind for box in diagram.boxes}, set(map(pen_for, diagram.arrows))
    x = 0.0
    entries: list[Kind | Pen] = [*(kind for kind in Kind if kind in kinds), *(pen for pen in PENS if pen in pens)]
    for entry in entries:
        if isinstance(entry, Kind):
            _add(parent, "rect", x=x, y=24, width=24, height=13, fill=FILLS[entry], stroke=FAINT)
        else:
            _add(_pen(parent, entry), "path", d=_path([(x, 31), (x + 24, 31)]))
        text = entry.value if isinstance(entry, Kind) else entry.meaning
        _add(parent, "text", text, x=x + 30, y=35)
        x += round(text_width(text)) + 52
    return max(x, text_width(title))
