"""Tells clicks from drags on a surface in a panel."""

from __future__ import annotations

from imgui_bundle import ImVec2, imgui

from lunco.viewer.probe import mark

_FLAGS = imgui.ButtonFlags_
_ANY_BUTTON = _FLAGS.mouse_button_left | _FLAGS.mouse_button_right | _FLAGS.mouse_button_middle
_SLACK = 4  # pixels that a click may move


class Surface:
    def __init__(self, name: str) -> None:
        self._name, self._dragging, self._last = name, False, ImVec2()

    def place(self, size: tuple[int, int] | None = None) -> None:
        """Take this size or else the room that is left, and see what the mouse does in it."""
        io, room = imgui.get_io(), imgui.get_content_region_avail()
        self.corner = imgui.get_cursor_screen_pos()
        self.size = size or (max(round(room.x), 1), max(round(room.y), 1))
        imgui.invisible_button(self._name, self.size, _ANY_BUTTON)
        mark(self._name)
        #: From the corner, in pixels.
        self.mouse = io.mouse_pos - self.corner
        self.hovered = imgui.is_item_hovered()
        #: What the wheel asks sizes to be multiplied by.
        self.zoom: float = 1.15 ** min(max(io.mouse_wheel, -50), 50) if self.hovered else 1.0
        #: How far it was dragged in this frame, with any button.
        self.drag: tuple[float, float] | None = None
        if imgui.is_item_activated():
            self._dragging, self._last = False, self.mouse
        released, moved = imgui.is_item_deactivated(), self.mouse - self._last
        if (imgui.is_item_active() or released) and imgui.is_mouse_pos_valid():
            self._dragging |= abs(moved.x) + abs(moved.y) > _SLACK
            if self._dragging:
                self.drag, self._last = (moved.x, moved.y), self.mouse
        self.left = imgui.is_mouse_down(0) or imgui.is_mouse_released(0)
        self.clicked = released and self.left and not self._dragging
