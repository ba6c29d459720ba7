"""Draws the camera steps of texture simulations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lunco.live_textures import LiveTexture, Painter
from lunco.render.scene import Array

if TYPE_CHECKING:
    from lunco.render.renderer import Renderer


class Cameras(Painter):
    def __init__(self, renderer: Callable[[], Renderer]) -> None:
        """`renderer` is not called unless there is a camera step."""
        self._renderer = renderer

    def prepare(self, target: LiveTexture) -> None:
        self._renderer().film(target.spec.size)

    def paint(self, camera: str, slots: Array, time: float, target: LiveTexture) -> None:
        self._renderer().capture(slots, time, camera, target)
