"""One texture: its picture, the texel under the pointer, and how values become colours."""

from __future__ import annotations

from typing import Any

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.live_textures import LiveTexture, TextureSpec
from lunco.viewer import preview, theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels.pointer import Surface
from lunco.viewer.probe import mark
from lunco.viewer.screen import Screen
from lunco.viewer.widgets import button, choice, combo, label, link, tip

_NARROWEST, _LEAST, _THINNEST = 230, 96, 24  # pixels: of a card, and of its picture's longer and shorter side
_FEWEST = 4  # texels across, at the greatest zoom
_LARGEST = float(np.finfo(np.float32).max)
_FIXED = imgui.WindowFlags_.no_scrollbar | imgui.WindowFlags_.no_scroll_with_mouse


class Card:
    def __init__(self, desk: Desk, screen: Screen, path: str) -> None:
        self._desk, self._screen, self._path = desk, screen, path
        self._surface = Surface(f"texture {path}")
        #: The letters of the channels that are shown.
        self._channels = ""
        #: The values of black and white, if they were typed; and by widget, what is being typed.
        self._typed: tuple[float, float] | None = None
        self._texts: dict[str, str] = {}
        #: The part that is shown, as fractions of the texture: its top left corner, and its side.
        self._corner, self._side = np.zeros(2), 1.0
        self._surveyed: object = None
        self._painted: object = None
        self._picture: Any = None

    def draw(self, texture: LiveTexture, width: float, height: float) -> None:
        """It fits that room if it can, and costs nothing while it is scrolled out of sight."""
        frame, gap = imgui.get_frame_height_with_spacing(), imgui.get_style().item_spacing.y
        tall = max(height - 2 * frame - gap, _LEAST)
        scale = min(tall / texture.spec.size[1], max(min(width, 2 * tall), _LEAST) / texture.spec.size[0])
        across, down = (max(round(side * scale), _THINNEST) for side in texture.spec.size)
        if imgui.begin_child(
            self._path, (max(across, min(max(width, 180), _NARROWEST)), tall + 2 * frame + gap), 0, _FIXED
        ):
            self._fill(texture, (across, down))
        imgui.end_child()

    def _fill(self, texture: LiveTexture, size: tuple[int, int]) -> None:
        desk, live, spec = self._desk, self._desk.live, texture.spec
        if self._surveyed != (state := (live.generation, live.touches, live.tick, live.ending, desk.slots.tobytes())):
            self._survey, self._surveyed = preview.survey(texture), state
        if count := self._survey.not_finite:
            label(f"{icons.ICON_FA_TRIANGLE_EXCLAMATION} {count:,}", theme.BAD, name=f"not finite {self._path}")
            tip("Texels with a NaN or an infinity. They are magenta")
            imgui.same_line()
        if link(f"select {self._path}", self._path.rpartition("/")[2], self._path):
            desk.select(self._path)
        imgui.same_line()
        label(f"{spec.size[0]}×{spec.size[1]} {spec.format}", theme.DIM, name=f"shape {self._path}")
        channels = self._choose_channels(spec)
        values = self._choose_range(self._survey.range(channels))
        self._surface.place(size)
        self._obey_mouse(spec)
        part = np.r_[self._corner * spec.size, np.multiply(self._side, spec.size)].tolist()
        ratio, corner = imgui.get_io().display_framebuffer_scale.x, self._surface.corner
        pixels = round(size[0] * ratio), round(size[1] * ratio)
        if self._painted != (painted := (state, channels, values, part, pixels)):
            if not self._picture or self._picture.size[:2] != pixels:
                self._picture = preview.make_picture(pixels)
            preview.paint(self._picture, texture, channels, values, part)
            self._painted = painted
        far = corner.x + size[0], corner.y + size[1]
        imgui.get_window_draw_list().add_image(self._screen.texture(self._picture, self._path), corner, far)
        if self._surface.hovered:
            self._tell_texel(texture)

    def _choose_channels(self, spec: TextureSpec) -> list[int]:
        letters = "rgba"[: spec.channels]
        if self._channels not in (choices := list(dict.fromkeys([letters[:3], *letters]))):
            self._channels = choices[0]
        if len(choices) > 1:
            imgui.set_next_item_width(38)
            if combo(f"channels {self._path}", self._channels, "The channels that are shown"):
                for each in choices:
                    if choice(f"channels {self._path} {each}", each, each == self._channels):
                        self._channels = each
                imgui.end_combo()
            imgui.same_line(spacing=3)
        return [letters.index(letter) for letter in self._channels]

    def _choose_range(self, automatic: tuple[float, float]) -> tuple[float, float]:
        if button(f"auto {self._path}", "auto", "From the least value to the greatest", on=not self._typed):
            self._typed = None if self._typed else automatic
        imgui.same_line(spacing=3)
        width = min((imgui.get_content_region_avail().x - 3) / 2, 100)
        for index, (end, hint) in enumerate((("low", "The value of black"), ("high", "The value of white"))):
            if index:
                imgui.same_line(spacing=3)
            name, ends = f"{end} {self._path}", list(self._typed or automatic)
            imgui.set_next_item_width(width)
            shown = f"{ends[index]:.5g}"
            changed, text = imgui.input_text(f"##{name}", shown, imgui.InputTextFlags_.auto_select_all)
            mark(name, shown)
            tip(f"{hint}: {ends[index]:.9g}")
            if changed:
                self._texts[name] = text
            if imgui.is_item_deactivated() and name in self._texts:
                self._take_end(ends, index, self._texts.pop(name))
        return self._typed or automatic

    def _take_end(self, ends: list[float], index: int, text: str) -> None:
        try:
            ends[index] = float(text)
        except ValueError:
            ends[index] = np.nan
        if not abs(ends[index]) <= _LARGEST:
            self._desk.tell(f"{self._path}: '{text}' is no number that a texture can hold.", bad=True)
        elif ends[0] == ends[1]:
            self._desk.tell(f"{self._path}: black and white cannot both be {text}.", bad=True)
        else:
            self._typed = ends[0], ends[1]

    def _pointed(self) -> Any:
        """The middle of the pointer's pixel, as fractions of the picture."""
        return (np.floor([self._surface.mouse.x, self._surface.mouse.y]) + 0.5) / self._surface.size

    def _obey_mouse(self, spec: TextureSpec) -> None:
        surface = self._surface
        if surface.zoom != 1:
            side = min(max(self._side / surface.zoom**2, _FEWEST / max(spec.size)), 1)
            self._corner, self._side = self._corner + self._pointed() * (self._side - side), side
        if surface.drag:
            self._corner -= np.divide(surface.drag, surface.size) * self._side
        self._corner = np.clip(self._corner, 0, 1 - self._side)

    def _tell_texel(self, texture: LiveTexture) -> None:
        size = np.array(texture.spec.size)
        x, y = np.clip((self._corner + self._pointed() * self._side) * size, 0, size - 1).astype(int).tolist()
        digits = 8 if texture.spec.dtype == np.float32 else 5
        values = zip("rgba", preview.texel(texture, x, y).tolist(), strict=False)
        text = "\n".join([f"texel {x}, {y}", *(f"{letter} {value:.{digits}g}" for letter, value in values)])
        imgui.begin_tooltip()
        with theme.face("mono"):
            label(text, name="texel")
        imgui.end_tooltip()
