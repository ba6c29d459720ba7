"""An offscreen canvas whose size and input come from a page. What the page sends is checked here."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rendercanvas.offscreen import OffscreenRenderCanvas

_MOST_PIXELS = 4096  # on a side; a larger window is drawn coarser
_MOST_WAITING = 2048  # events
_FAR = 1e5  # logical pixels: no pointer, wheel or window goes further
_BUTTONS = (1, 2, 3)  # left, right, middle
_MODIFIERS = ("Alt", "Control", "Meta", "Shift")
_KEYS = {
    *_MODIFIERS,
    *("ArrowDown", "ArrowLeft", "ArrowRight", "ArrowUp", "End", "Home", "PageDown", "PageUp"),
    *("Backspace", "Delete", "Enter", "Escape", "Insert", "Tab"),
    *(f"F{number}" for number in range(1, 13)),
    *map(chr, range(32, 127)),
}


class PageCanvas(OffscreenRenderCanvas):  # type: ignore[misc]
    def __init__(self) -> None:
        #: The title and the cursor, for the page to show.
        self.trim = {"title": "lunco", "cursor": "default"}
        #: Input for the next frame.
        self.waiting: deque[dict[str, Any]] = deque(maxlen=_MOST_WAITING)
        self._place = {"x": 0.0, "y": 0.0}
        self._buttons: set[int] = set()
        self._keys: set[str] = set()
        super().__init__(size=(1280, 720), title="lunco")

    def _rc_set_title(self, title: str) -> None:
        self.trim["title"] = title

    def _rc_set_cursor(self, cursor: str) -> None:
        self.trim["cursor"] = cursor

    def frame(self) -> NDArray[np.uint8] | None:
        """Deliver input, and draw. There is no picture until a draw has succeeded."""
        while self.waiting:
            self.submit_event(self.waiting.popleft())
        self._process_events()
        picture = self.draw()
        return None if picture is None else np.array(picture)  # the canvas reuses its array

    def receive(self, event: Mapping[str, Any]) -> None:
        """Raises ValueError for what is no event of the page's."""
        kind, held = event.get("type"), event.get("modifiers", [])
        if not isinstance(held, list):
            raise ValueError("modifiers are a list")
        modifiers = tuple(name for name in _MODIFIERS if name in held)
        if kind == "resize":
            self._resize(_number(event, "width", 1), _number(event, "height", 1), _number(event, "ratio", 0.1, 16))
        elif kind in ("pointer_move", "pointer_down", "pointer_up", "double_click", "wheel"):
            turn = {name: _number(event, name) for name in ("dx", "dy") if kind == "wheel"}
            button = 0 if kind in ("pointer_move", "wheel") else _BUTTONS[_BUTTONS.index(event.get("button", 0))]
            self._place = {name: _number(event, name) for name in ("x", "y")}
            self._point(kind, button, modifiers, **turn)
        elif kind in ("key_down", "key_up") and isinstance(key := event.get("key"), str):
            if key in _KEYS:
                self._press(kind, key, modifiers)
        elif kind == "text" and isinstance(text := event.get("text"), str):
            if text := "".join(filter(str.isprintable, text)):
                self.waiting.append({"event_type": "char", "data": text, "char_str": text, "modifiers": ()})
        elif kind == "pointer_leave":
            self.waiting.append({"event_type": kind})
        elif kind == "blur":
            self.let_go()
        else:
            raise ValueError("unknown event")

    def let_go(self) -> None:
        """Release every button and key, since a page that has gone will not."""
        for button in sorted(self._buttons):
            self._point("pointer_up", button, ())
        for key in sorted(self._keys):
            self._press("key_up", key, ())

    def _resize(self, width: float, height: float, ratio: float) -> None:
        ratio = min(ratio, _MOST_PIXELS / max(width, height))
        self.set_pixel_ratio(ratio)
        self.set_logical_size(width, height)

    def _point(self, kind: str, button: int, modifiers: tuple[str, ...], **turn: float) -> None:
        if kind == "pointer_down":
            self._buttons.add(button)
        elif kind == "pointer_up":
            self._buttons.discard(button)
        state = {**self._place, "buttons": tuple(sorted(self._buttons)), "modifiers": modifiers}
        self.waiting.append({"event_type": kind, "button": button, "ntouches": 0, "touches": {}, **state, **turn})

    def _press(self, kind: str, key: str, modifiers: tuple[str, ...]) -> None:
        (self._keys.add if kind == "key_down" else self._keys.discard)(key)
        self.waiting.append({"event_type": kind, "key": key, "modifiers": modifiers})


def _number(event: Mapping[str, Any], name: str, least: float = -_FAR, most: float = _FAR) -> float:
    value = event.get(name)
    if not isinstance(value, int | float) or not least <= value <= most:
        raise ValueError(f"{name} is not a number from {least} to {most}")
    return float(value)
