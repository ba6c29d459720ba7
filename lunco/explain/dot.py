"""Writes a diagram in Graphviz's DOT language, and leaves the layout to Graphviz."""

from __future__ import annotations

import html

from lunco.explain.diagram import Diagram
from lunco.explain.pens import FAINT, FILLS, LABEL, pen_for, printable

_ALIGN = {"in": "left", "connector": "center", "out": "right"}


def as_dot(diagram: Diagram) -> str:
    lines = [
        "digraph ports {",
        f"  graph [rankdir=LR, ranksep=0.9, labelloc=t, fontname=monospace, label=<{_text(diagram.title)}>];",
        "  node [shape=plain, fontname=monospace, fontsize=11];",
        f'  edge [fontname=monospace, fontsize=10, fontcolor="{LABEL}", arrowsize=0.7];',
    ]
    ends, labels = {}, {}
    for box in diagram.boxes:  # a prim's path has neither quotes nor backslashes
        lines.append(f'  "{box.prim}" [label=<<table border="1" cellborder="0" cellspacing="0" color="{FAINT}">')
        head = f"<b>{_text(box.prim)}</b><br/>{_text(box.title or box.kind.value)}"
        lines.append(f'    <tr><td bgcolor="{FILLS[box.kind]}">{head}</td></tr>')
        for number, row in enumerate(box.rows):
            lines.append(f'    <tr><td port="p{number}" align="{_ALIGN[row.side]}">{_text(row.text)}</td></tr>')
            ends[row.address], labels[row.address] = f'"{box.prim}":p{number}', row.label
        lines.append("  </table>>];")
    for arrow in diagram.arrows:
        pen = pen_for(arrow)
        style = f'color="{pen.colour}", penwidth={pen.width}, style={pen.style}'
        if arrow.physical:
            lines.append(f"  {ends[arrow.source]} -> {ends[arrow.sink]} [{style}, dir=none];")
        else:
            label = f", label=<{_text(labels[arrow.sink])}>" if labels[arrow.sink] else ""
            lines.append(f"  {ends[arrow.source]}:e -> {ends[arrow.sink]}:w [{style}{label}];")
    return "\n".join([*lines, "}", ""])


def _text(text: str) -> str:
    """For an HTML-like label, in which Graphviz also expands backslash escapes."""
    return html.escape(printable(text)).replace("\\", "\\\\")
