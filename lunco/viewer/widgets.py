"""Small things that several panels draw."""

from __future__ import annotations

import textwrap

from imgui_bundle import imgui

from lunco.explain.values import show
from lunco.simulation.values import Reading
from lunco.text import show_text
from lunco.viewer import theme
from lunco.viewer.probe import mark


def value_text(value: Reading, unit: str = "", digits: int = 6) -> str:
    parts = value if isinstance(value, tuple) else (value,)
    return show([show_text(part) if isinstance(part, str | bytes) else part for part in parts], unit, digits)


def short(address: str) -> str:
    """`Spring.force` for `/Lander/Spring.outputs:force`."""
    prim, _, name = address.partition(".")
    return f"{prim.rpartition('/')[2]}.{name.partition(':')[2]}"


def label(text: str, colour: str = theme.TEXT, *, wrap: bool = False, name: str = "") -> None:
    imgui.push_style_color(imgui.Col_.text, theme.rgb(colour))
    imgui.push_text_wrap_pos(0 if wrap else -1)
    imgui.text_unformatted(text.encode(errors="replace").decode())
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()
    if name:
        mark(name, text)


def tip(text: str) -> None:
    """For the widget that was just drawn."""
    if text and imgui.is_item_hovered(imgui.HoveredFlags_.allow_when_disabled) and not imgui.is_any_item_active():
        imgui.begin_tooltip()
        label("\n".join(textwrap.fill(line, 100) for line in text.splitlines()))
        imgui.end_tooltip()


def button(name: str, text: str, hint: str = "", *, on: bool = False, width: float = 0) -> bool:
    imgui.push_style_color(imgui.Col_.button, theme.rgb(theme.CHOSEN if on else theme.FIELD))
    pressed = imgui.button(f"{text}###{name}", (width, 0))
    imgui.pop_style_color()
    mark(name, text)
    tip(hint)
    return pressed


def icon(name: str, glyph: str, hint: str, colour: str = theme.DIM) -> bool:
    """A button with no frame."""
    imgui.push_style_color(imgui.Col_.button, 0)
    imgui.push_style_color(imgui.Col_.text, theme.rgb(colour))
    imgui.push_style_var_x(imgui.StyleVar_.frame_padding, 0)
    pressed = imgui.button(f"{glyph}###{name}", (20, 0))
    imgui.pop_style_var()
    imgui.pop_style_color(2)
    mark(name)
    tip(hint)
    return pressed


def link(name: str, text: str, hint: str = "") -> bool:
    pressed = imgui.text_link(f"{text}###{name}")
    mark(name, text)
    tip(hint)
    return pressed


def combo(name: str, text: str, hint: str) -> bool:
    opened = imgui.begin_combo(f"##{name}", text, imgui.ComboFlags_.no_arrow_button | imgui.ComboFlags_.height_large)
    if not opened:
        mark(name, text)
        tip(hint)
    return opened


def choice(name: str, text: str, chosen: bool) -> bool:
    pressed, _ = imgui.selectable(text, chosen)
    mark(name)
    return pressed
