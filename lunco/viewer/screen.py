"""Joins imgui to a canvas: events go in, and frames come out."""

from __future__ import annotations

import string
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import wgpu
from imgui_bundle import ImVec2, imgui, implot
from wgpu.utils.imgui import ImguiRenderer, ImguiWgpuBackend

from lunco.gpu import get_device
from lunco.viewer import theme

_KEYS = {
    **ImguiRenderer.KEY_MAP,
    **{spelling: imgui.Key[letter] for letter in string.ascii_lowercase for spelling in (letter, letter.upper())},
    " ": imgui.Key.space,
    "[": imgui.Key.left_bracket,
    "]": imgui.Key.right_bracket,
}
_EVENTS = "pointer_move", "pointer_down", "pointer_up", "pointer_leave", "wheel", "key_down", "key_up", "char", "resize"
_SETTLING = 3  # frames that imgui may need to lay out the result of an event


class Screen:
    def __init__(self, canvas: Any) -> None:
        self._canvas, self._surface = canvas, canvas.get_wgpu_context()
        #: Whether a frame may be left out. A window must be drawn whenever it asks.
        self.keeps_picture = "screen" not in self._surface.present_methods
        # Colours and the picture are sRGB already, so the surface must not encode them again.
        form = self._surface.get_preferred_format(get_device().adapter)
        try:
            self._surface.configure(device=get_device(), format=form.removesuffix("-srgb"))
        except (ValueError, wgpu.GPUError):
            self._surface.configure(device=get_device(), format=form)
        self._imgui = imgui.create_context()
        imgui.set_current_context(self._imgui)
        self._implot = implot.create_context()
        implot.set_current_context(self._implot)
        self._backend = ImguiWgpuBackend(get_device(), self._surface.get_configuration()["format"])
        io = self._io = imgui.get_io()
        io.set_ini_filename(None)
        io.config_input_text_cursor_blink = False
        io.config_error_recovery_enable_assert = io.config_error_recovery_enable_tooltip = False
        io.config_error_recovery_enable_debug_log, io.config_error_recovery = True, True
        theme.apply()
        self._shown: dict[str, tuple[Any, imgui.ImTextureRef]] = {}
        self._last, self._owed = time.monotonic(), _SETTLING
        self._events: deque[dict[str, Any]] = deque()
        self._pointer = -imgui.FLT_MAX, -imgui.FLT_MAX
        canvas.add_event_handler(self._take, *_EVENTS)

    @property
    def unsettled(self) -> bool:
        """Whether another frame may look different although nothing more happens."""
        return self._owed > 0

    def wake(self) -> None:
        self._owed = _SETTLING
        self._canvas.request_draw()

    def _take(self, event: dict[str, Any]) -> None:
        self._events.append(event)
        self.wake()

    def _feed(self) -> None:
        """Give imgui what belongs in one frame, since it sees only the state after all of them.

        A button waits for the move before it, and a shortcut's modifier is not let go in the shortcut's frame.
        """
        moved = False
        while self._events:
            event = self._events[0]
            if "x" in event and (place := (event["x"], event["y"])) != self._pointer:
                self._pointer, moved = place, True
                self._io.add_mouse_pos_event(*place)
            button = event["event_type"] in ("pointer_down", "pointer_up")
            if not (button and moved):
                self._give(self._events.popleft())
            if button or (event["event_type"] == "key_down" and event.get("modifiers")):
                return

    def _give(self, event: dict[str, Any]) -> None:
        io, kind = self._io, event["event_type"]
        if "modifiers" in event:
            for name, key in ImguiRenderer.KEY_MAP_MOD.items():
                io.add_key_event(key, name in event["modifiers"])
        if kind in ("pointer_down", "pointer_up") and 1 <= event["button"] <= 3:
            io.add_mouse_button_event(event["button"] - 1, kind == "pointer_down")
        elif kind == "pointer_leave" and not imgui.is_any_mouse_down():
            self._pointer = -imgui.FLT_MAX, -imgui.FLT_MAX
            io.add_mouse_pos_event(*self._pointer)
        elif kind == "wheel":
            io.add_mouse_wheel_event(event["dx"] / 100, -event["dy"] / 100)
        elif kind in ("key_down", "key_up") and event["key"] in _KEYS:
            io.add_key_event(_KEYS[event["key"]], kind == "key_down")
        elif kind == "char":
            io.add_input_characters_utf8(event.get("data") or "")

    def texture(self, picture: Any, place: str = "") -> imgui.ImTextureRef:
        """How imgui names a texture. Only the latest for each place is kept."""
        if place not in self._shown or self._shown[place][0] is not picture:
            self.forget(place)
            self._shown[place] = picture, self._backend.register_texture(picture.create_view())
        return self._shown[place][1]

    def forget(self, place: str) -> None:
        if place in self._shown:
            self._backend.unregister_texture(self._shown.pop(place)[1])

    def frame(self, widgets: Callable[[], None]) -> None:
        imgui.set_current_context(self._imgui)
        implot.set_current_context(self._implot)
        io, now = self._io, time.monotonic()
        (width, height), (across, down) = self._canvas.get_logical_size(), self._canvas.get_physical_size()
        # A little more, as the backend rounds down.
        io.display_size = ImVec2(width, height)
        io.display_framebuffer_scale = ImVec2((across + 0.01) / width, (down + 0.01) / height)
        io.delta_time, self._last = max(now - self._last, 1e-4), now
        self._owed -= 1
        if not len(self._imgui.input_events_queue):  # imgui too spreads quick events over several frames
            self._feed()
        imgui.new_frame()
        try:
            widgets()
        finally:
            imgui.render()
        if self._events or len(self._imgui.input_events_queue):
            self.wake()
        encoder = get_device().create_command_encoder()
        view = self._surface.get_current_texture().create_view()
        drawing = encoder.begin_render_pass(
            color_attachments=[{"view": view, "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 1)}]
        )
        self._backend.render(imgui.get_draw_data(), drawing)
        drawing.end()
        get_device().queue.submit([encoder.finish()])

    def close(self) -> None:
        self._canvas.remove_event_handler(self._take, *_EVENTS)
        implot.destroy_context(self._implot)
        imgui.destroy_context(self._imgui)
