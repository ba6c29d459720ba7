"""Where the widgets of the last frame are, by name, for programs that drive the viewer."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from imgui_bundle import imgui

from lunco.drafts import replacing

_marks: dict[str, dict[str, Any]] = {}


def mark(name: str, text: str = "") -> None:
    """Name the widget that was just drawn, unless it is scrolled out of sight."""
    if imgui.is_item_visible():
        greyed = bool(imgui.get_item_flags() & imgui.ItemFlags_.disabled)
        low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
        mark_area(name, (low.x, low.y, high.x, high.y), text, greyed)


def mark_area(name: str, rect: tuple[float, float, float, float], text: str = "", greyed: bool = False) -> None:
    """`rect` is left, top, right and bottom, in logical pixels."""
    _marks[name] = {"rect": rect, "text": text, "greyed": greyed}


def publish(**facts: float) -> None:
    """End a frame. If `LUNCO_VIEW_PROBE` names a file, replace it with the frame's marks and `facts`, as JSON."""
    report = {**facts, "widgets": _marks.copy()}
    _marks.clear()
    if name := os.environ.get("LUNCO_VIEW_PROBE"):
        with replacing(Path(name)) as draft:
            draft.write_text(json.dumps(report))
