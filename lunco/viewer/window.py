"""The viewer in a window of the desktop."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from lunco.errors import refusal
from lunco.viewer.app import Viewer  # before glfw, so that both use imgui-bundle's copy of the library

_POLL = 0.1  # seconds between looks at the files, while nothing is drawn


def require_display() -> None:
    import glfw

    with warnings.catch_warnings(action="ignore"):
        if not glfw.init() or glfw.get_platform() == glfw.PLATFORM_NULL:
            raise refusal("there is no display to open a window on", "Add --web to use the viewer in a browser.")


def show(make_viewer: Callable[[Any], Viewer]) -> None:
    """Until the window is closed."""
    import glfw
    from imgui_bundle import imgui
    from rendercanvas.glfw import RenderCanvas, loop

    monitor = glfw.get_primary_monitor()
    room = glfw.get_monitor_workarea(monitor)[2:] if monitor else (1600, 900)
    scale = glfw.get_monitor_content_scale(monitor)[0] if monitor and glfw.get_platform() != glfw.PLATFORM_COCOA else 1
    canvas = RenderCanvas(size=(min(1600, room[0] / scale), min(900, room[1] / scale)), max_fps=60)
    viewer = make_viewer(canvas)
    system = imgui.get_platform_io()
    system.platform_get_clipboard_text_fn = lambda _: (glfw.get_clipboard_string(None) or b"").decode(errors="replace")
    system.platform_set_clipboard_text_fn = lambda _, text: glfw.set_clipboard_string(None, text)

    def poll() -> None:
        if not canvas.get_closed():
            viewer.poll()
            loop.call_later(_POLL, poll)

    def quit_on_key(event: dict[str, Any]) -> None:
        if event["key"] == "q" and {"Control", "Meta"} & set(event["modifiers"]):
            loop.call_soon(canvas.close)

    canvas.add_event_handler(quit_on_key, "key_down")
    canvas.request_draw(viewer.draw)
    loop.call_later(_POLL, poll)
    try:
        loop.run()
    finally:
        canvas.close()
        viewer.close()
