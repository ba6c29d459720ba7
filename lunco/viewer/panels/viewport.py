"""The picture of the twin, the mouse in it, and the mark on the selection."""

from __future__ import annotations

import itertools
import time
from typing import Any

import numpy as np
from imgui_bundle import imgui

from lunco.gpu import is_software
from lunco.render import View
from lunco.render.picking import pick
from lunco.render.scene import Array
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels.pointer import Surface
from lunco.viewer.probe import mark_area
from lunco.viewer.screen import Screen
from lunco.viewer.widgets import label

_TURN = 0.006  # radians for a pixel of drag
_DRAFT_PIXELS, _REST = 150_000, 0.3  # a software adapter draws so few, until nothing has changed for so many seconds
_BOX = np.array(list(itertools.product((0, 1), repeat=3)))
_EDGES = np.array([(corner, corner ^ bit) for corner in range(8) for bit in (1, 2, 4)])


class Viewport:
    def __init__(self, desk: Desk, screen: Screen) -> None:
        self._desk, self._screen = desk, screen
        self._software = is_software()
        #: How often the picture has been painted, and whether a finer one is still to come.
        self.paints, self.draft = 0, False
        self._state: object = None
        self._changed, self._size = 0.0, (0, 0)
        self._picture: Any = None
        self._marked: object = None
        self._box: Array = np.zeros((0, 3))
        self._surface = Surface("picture")

    def draw(self) -> None:
        desk = self._desk
        self._surface.place()
        corner, (width, height) = self._surface.corner, self._surface.size
        desk.aspect = width / height
        self._obey_mouse()
        view, ratio = desk.camera.view(), imgui.get_io().display_framebuffer_scale.x
        self._paint(view, (max(round(width * ratio), 1), max(round(height * ratio), 1)))
        far_corner = corner.x + width, corner.y + height
        imgui.get_window_draw_list().add_image(self._screen.texture(self._picture), corner, far_corner)
        if not ((scene := desk.live.twin.sinks.scene).lights and scene.gprims):
            dark = "The stage has no lights, so only what glows can be seen."
            text = dark if scene.gprims else "The stage has no shapes. G shows its port graph."
            imgui.set_cursor_screen_pos((corner.x + 12, corner.y + height - 26))
            label(text, theme.DIM, name="no lights")
        if desk.selected:
            self._mark_selection(view, np.array([corner.x + width / 2, corner.y + height / 2]), width)

    def _obey_mouse(self) -> None:
        desk, camera, surface = self._desk, self._desk.camera, self._surface
        if surface.drag or surface.zoom != 1:
            desk.set_free()
            camera.zoom(surface.zoom)
        if surface.drag and surface.left and not imgui.get_io().key_shift:
            camera.orbit(*(pixels * _TURN for pixels in surface.drag))
        elif surface.drag:
            camera.pan(*(pixels / surface.size[0] for pixels in surface.drag))
        elif surface.clicked:
            hit = pick(desk.live.twin.sinks, desk.slots, camera.view(), surface.size, surface.mouse.x, surface.mouse.y)
            desk.select(hit.path if hit else "")

    def _paint(self, view: View, size: tuple[int, int]) -> None:
        desk, live, now = self._desk, self._desk.live, time.monotonic()
        lens = [part.tobytes() if isinstance(part, np.ndarray) else part for part in vars(view).values()]
        state = live.generation, live.touches, live.time, desk.slots.tobytes(), lens, size
        if changed := state != self._state:
            self._changed = now
        shrink = (_DRAFT_PIXELS / (size[0] * size[1])) ** 0.5
        if self._software and shrink < 0.9 and (live.playing or now - self._changed < _REST):
            size, self.draft = (max(round(size[0] * shrink), 1), max(round(size[1] * shrink), 1)), True
        if changed or size != self._size:
            self._picture = live.twin.renderer.paint(desk.slots, live.time, view, size).picture
            self._state, self._size, self.paints = state, size, self.paints + 1

    def _selection_box(self) -> Array:
        """Eight corners in the world, along the prim's own axes. They coincide for a prim with nothing to see."""
        desk = self._desk
        node, frame = desk.camera.node_of(desk.selected), np.eye(4)
        if node is not None and abs(np.linalg.det(desk.world[node])) > 1e-30:
            frame = desk.world[node]
        if len(points := desk.extents.corners(desk.slots, desk.gprims(desk.selected), frame)):
            box = np.array([points.min(axis=0), points.max(axis=0)])[_BOX, [0, 1, 2]]
            return np.asarray(box @ frame[:3, :3].T + frame[:3, 3])
        return np.zeros((0, 3)) if node is None else np.tile(desk.world[node, :3, 3], (8, 1))

    def _mark_selection(self, view: View, centre: Array, width: int) -> None:
        """Brackets at the corners of its box, and its name. They are drawn over the picture, not into it."""
        if self._marked != (key := (self._desk.selected, self.paints)):
            self._marked, self._box = key, self._selection_box()
        if not len(self._box):
            return
        ends = ((self._box - view.pose[:3, 3]) @ view.pose[:3, :3])[_EDGES]
        ends[:, 1] = ends[:, 0] + 0.25 * (ends[:, 1] - ends[:, 0])
        if not len(ends := ends[(ends[..., 2] < -view.near).all(axis=1)]):
            return
        flat = ends[..., :2] / (1 if view.orthographic else -ends[..., 2:])
        lines = np.clip(centre + flat * [1, -1] * width / (2 * view.half_width), -1e5, 1e5)
        pen, amber = imgui.get_window_draw_list(), theme.ink(theme.AMBER)
        for start, end in lines.tolist():
            pen.add_line(start, end, amber, 1.5)
        (left, top), (right, bottom) = lines.min(axis=(0, 1)).tolist(), lines.max(axis=(0, 1)).tolist()
        if max(right - left, bottom - top) < 6:
            pen.add_circle((left, top), 6, amber, thickness=1.5)
        name = self._desk.selected.rpartition("/")[2]
        size = imgui.calc_text_size(name)
        x, y = round((left + right - size.x) / 2), round(top - size.y - 12)
        pen.add_rect_filled((x - 6, y - 2), (x + size.x + 6, y + size.y + 3), theme.ink(theme.BACK, 0.8), 4)
        pen.add_text((x, y), amber, name)
        mark_area("selection", (left, top, right, bottom), self._desk.selected)
