"""The viewer's colours, fonts and spacing. Lengths are logical pixels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import imgui_bundle
from imgui_bundle import ImVec2, ImVec4, imgui, implot


def rgb(code: str, alpha: float = 1.0) -> ImVec4:
    """From `#rrggbb`."""
    red, green, blue = (level / 255 for level in bytes.fromhex(code[1:]))
    return ImVec4(red, green, blue, alpha)


def ink(code: str, alpha: float = 1.0) -> int:
    """The same, for a draw list."""
    return imgui.color_convert_float4_to_u32(rgb(code, alpha))


BACK, PANEL, FIELD, HOVER, LINE = "#0d0f13", "#171a21", "#252a35", "#323949", "#2b303c"
TEXT, DIM, ACCENT, CHOSEN = "#dde2ea", "#8791a3", "#62aeff", "#264467"
GOOD, AMBER, BAD, ALARM = "#6fd39a", "#ffb84d", "#ff7b72", "#3d1517"
SERIES = (ACCENT, AMBER, GOOD, BAD, "#c49bff", "#5fd7d7", "#f78fc4", "#c9d16b")
SIZE = 15.0

Face = Literal["plain", "bold", "mono"]
_FACES = {"plain": "Roboto/Roboto-Regular.ttf", "bold": "Roboto/Roboto-Bold.ttf", "mono": "Inconsolata-Medium.ttf"}
_FALLBACKS = {"Font_Awesome_6_Free-Solid-900.otf": 0.8, "Roboto/Roboto-Regular.ttf": 1, "Inconsolata-Medium.ttf": 1}
_COLOURS = {
    BACK: "window_bg scrollbar_bg",
    PANEL: "child_bg tab scrollbar_bg title_bg",
    "#1e222b": "popup_bg",
    FIELD: "frame_bg button tab_selected title_bg_active",
    HOVER: "frame_bg_hovered frame_bg_active button_hovered header_hovered tab_hovered scrollbar_grab",
    LINE: "border separator table_border_light table_border_strong",
    CHOSEN: "header header_active button_active text_selected_bg",
    "#3f7cc0": "slider_grab slider_grab_active",
    TEXT: "text",
    DIM: "text_disabled scrollbar_grab_hovered scrollbar_grab_active",
    ACCENT: "check_mark text_link tab_selected_overline",
}


def font(face: Face) -> imgui.ImFont:
    return imgui.get_io().fonts.fonts[list(_FACES).index(face)]


@contextmanager
def face(name: Face, size: float = SIZE) -> Iterator[None]:
    imgui.push_font(font(name), size)
    yield
    imgui.pop_font()


def apply() -> None:
    """To the current contexts of imgui and ImPlot."""
    folder, atlas = Path(imgui_bundle.__file__).with_name("assets") / "fonts", imgui.get_io().fonts
    merged = imgui.ImFontConfig()
    merged.merge_mode = True
    for file in _FACES.values():
        atlas.add_font_from_file_ttf(str(folder / file), SIZE)
        for fallback, scale in _FALLBACKS.items():
            atlas.add_font_from_file_ttf(str(folder / fallback), SIZE * scale, merged)
    style = imgui.get_style()
    style.window_padding, style.frame_padding, style.item_spacing = ImVec2(10, 8), ImVec2(8, 4), ImVec2(6, 5)
    style.cell_padding, style.scrollbar_size, style.disabled_alpha = ImVec2(3, 2), 11, 0.65
    style.frame_rounding = style.grab_rounding = style.tab_rounding = style.popup_rounding = 4
    style.separator_text_border_size, style.separator_text_padding = 1, ImVec2(0, 4)
    for code, names in _COLOURS.items():
        for name in names.split():
            style.set_color_(imgui.Col_[name], rgb(code))
    style.set_color_(imgui.Col_.modal_window_dim_bg, rgb(BACK, 0.6))
    plots = implot.get_style()
    plots.plot_padding, plots.fit_padding = ImVec2(4, 4), ImVec2(0, 0.12)
    colours = {"frame_bg": PANEL, "plot_bg": BACK, "plot_border": LINE, "axis_text": DIM, "axis_grid": HOVER}
    for name, code in colours.items():
        plots.set_color_(implot.Col_[name], rgb(code))
