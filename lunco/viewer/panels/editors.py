"""The widget for one port's value: a slider, a colour or a field to type in."""

from __future__ import annotations

from collections.abc import Iterable

from imgui_bundle import imgui

from lunco.graph import Port
from lunco.shader.reflect import Field
from lunco.simulation.values import Reading, Value
from lunco.text import Typed
from lunco.viewer.desk import Desk
from lunco.viewer.probe import mark
from lunco.viewer.widgets import tip, value_text

_WIDEST = 1e9  # of a slider's ends; limits beyond it are those of a type, not of a quantity
_DIGITS = 7
_PICKER = imgui.ColorEditFlags_.no_inputs | imgui.ColorEditFlags_.no_options | imgui.ColorEditFlags_.no_tooltip


def as_typed(value: Reading, digits: int | None = None) -> str:
    """As `--set` takes it. Without `digits`, numbers are exact."""
    if isinstance(value, tuple):
        return ",".join(as_typed(part, digits) for part in value)
    if isinstance(value, str | bytes):
        return value.hex() if isinstance(value, bytes) else value
    return repr(value) if digits is None else value_text(value, digits=digits)


def _retyped(value: Reading, typed: str) -> Value:
    """The parts of a vector that were left alone keep the digits that were not shown."""
    parts = [part.strip() for part in typed.split(",")]
    if not isinstance(value, tuple) or len(parts) != len(value):
        return Typed(typed)
    if isinstance(value[0], str):
        return parts
    exact, shown = (as_typed(value, digits).split(",") for digits in (None, _DIGITS))
    kept = (old if new == seen else new for old, seen, new in zip(exact, shown, parts, strict=True))
    return Typed(",".join(kept))


def _rounded(numbers: Iterable[float]) -> list[float]:
    """Without the noise of imgui's float32."""
    return [float(f"{number:.6g}") for number in numbers]


def _encode(linear: float) -> float:
    return 12.92 * linear if linear <= 0.0031308 else 1.055 * float(linear ** (1 / 2.4)) - 0.055


def _decode(srgb: float) -> float:
    return srgb / 12.92 if srgb <= 0.04045 else float(((srgb + 0.055) / 1.055) ** 2.4)


class Editors:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        #: By widget, what is being typed or dragged and is not yet an edit.
        self._texts: dict[str, str] = {}
        self._numbers: dict[str, list[float]] = {}

    def draw(self, port: Port, field: Field | None) -> None:
        """`field` is the shader's, if the port is a uniform."""
        value = self._desk.live.read(port, self._desk.slots)
        numbers = [part for part in (value if isinstance(value, tuple) else [value]) if isinstance(part, float)]
        low, high = field.range if field and field.range else port.spec.limits
        if port.width in (3, 4) and "".join(port.spec.components).startswith("rgb"):
            self._colour(port, numbers)
            imgui.same_line(spacing=3)
        elif 0 < len(numbers) <= 4 and -_WIDEST < low < high < _WIDEST:
            self._sliders(port, numbers, low, high, port.spec.integer or bool(field and field.widget == "int"))
            return
        self._text(port, value)

    def _edit(self, port: Port, value: Value) -> None:
        self._desk.later(lambda: self._desk.live.edit(port.address, value))

    def _drag(self, port: Port, changed: list[float] | None) -> None:
        """What restarts the run waits until the mouse lets go."""
        if changed is not None:
            self._numbers[port.address] = changed
        held = self._desk.live.restarts(port) and imgui.is_any_item_active()
        if port.address in self._numbers and not held:
            self._edit(port, self._numbers.pop(port.address))

    def _sliders(self, port: Port, numbers: list[float], low: float, high: float, whole: bool) -> None:
        numbers, changed = list(self._numbers.get(port.address, numbers)), False
        width = (imgui.get_content_region_avail().x + 3) / len(numbers) - 3
        for index, number in enumerate(numbers):
            if index:
                imgui.same_line(spacing=3)
            imgui.set_next_item_width(width)
            name, text = f"value {port.address}{f' {index}' if index else ''}", value_text(number, digits=5)
            moved, new = imgui.slider_float(f"##{name}", number, low, high, "%.0f" if whole else "%.5g")
            mark(name, text)
            if moved:
                numbers[index], changed = float(round(new)) if whole else _rounded([new])[0], True
        self._drag(port, numbers if changed else None)

    def _colour(self, port: Port, numbers: list[float]) -> None:
        """Ports are linear, and the picker is sRGB."""
        numbers = self._numbers.get(port.address, numbers)
        changed, picked = imgui.color_edit3(f"##colour {port.address}", list(map(_encode, numbers[:3])), _PICKER)
        mark(f"colour {port.address}")
        self._drag(port, [*_rounded(map(_decode, picked)), *numbers[3:]] if changed else None)

    def _text(self, port: Port, value: Reading) -> None:
        name = f"value {port.address}"
        shown = as_typed(value, _DIGITS).encode(errors="replace").decode()
        imgui.set_next_item_width(-imgui.FLT_MIN)
        changed, text = imgui.input_text(f"##{name}", shown, imgui.InputTextFlags_.auto_select_all)
        mark(name, shown)
        tip(value_text(value, port.spec.unit, 15))
        if changed or imgui.is_item_activated():
            self._texts[name] = text
        if imgui.is_item_deactivated() and (typed := self._texts.pop(name, shown)) != shown:
            self._edit(port, _retyped(value, typed))
