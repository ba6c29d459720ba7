"""The stage's texture simulations with their controls, and beside them its textures."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.fields import Fields
from lunco.fields.steps import Draw, Recipe, Step, Update
from lunco.graph import Frame
from lunco.live_textures import TextureSpec
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels.texture_card import Card
from lunco.viewer.probe import mark
from lunco.viewer.screen import Screen
from lunco.viewer.widgets import button, choice, combo, label, link, tip

_CONTROLS, _SQUARE = 230, 34
_ALIVE = 0.35


class Textures:
    def __init__(self, desk: Desk, screen: Screen) -> None:
        self._desk, self._screen = desk, screen
        self._cards: dict[str, Card] = {}

    @property
    def present(self) -> bool:
        return bool((fields := self._desk.live.fields) and fields.textures)

    def draw(self) -> None:
        live = self._desk.live
        if not (fields := live.fields):
            return
        if fields.recipes or live.levels:
            if imgui.begin_child("simulations", (min(_CONTROLS, imgui.get_content_region_avail().x / 2), 0)):
                self._quality()
                for recipe in fields.recipes.values():
                    self._simulation(fields, recipe)
            imgui.end_child()
            imgui.same_line(spacing=12)
        for path in self._cards.keys() - fields.textures.keys():
            del self._cards[path]
            self._screen.forget(path)
        if imgui.begin_child("textures", window_flags=imgui.WindowFlags_.horizontal_scrollbar):
            height = imgui.get_window_height() - imgui.get_style().scrollbar_size - 2
            for path, texture in fields.textures.items():
                if path not in self._cards:
                    self._cards[path] = Card(self._desk, self._screen, path)
                self._cards[path].draw(texture, imgui.get_window_width(), height)
                imgui.same_line(spacing=12)
        imgui.end_child()

    def _quality(self) -> None:
        live = self._desk.live
        if not live.levels:
            return
        imgui.set_next_item_width(-1)
        if combo("quality", f"Quality: {live.level}", "Another level resets the simulations"):
            for level in live.levels:
                if choice(f"quality {level}", level, level == live.level) and level != live.level:
                    self._desk.later(functools.partial(live.choose_quality, level))
            imgui.end_combo()

    def _simulation(self, fields: Fields, recipe: Recipe) -> None:
        desk, path = self._desk, recipe.path
        if link(f"simulation {path}", path.rpartition("/")[2], path):
            desk.select(path)
        imgui.same_line()
        count = desk.slots[desk.live.twin.ports[f"{path}.outputs:step"].slot]
        label(f"step {count:,.0f}", theme.DIM, name=f"steps {path}")
        self._switch(f"{path}.inputs:paused", functools.partial(_pause_button, path))
        owned = [each.spec for each in recipe.owned]
        seeded = [spec for spec in owned if spec.double] or owned
        names = ", ".join(spec.path for spec in seeded)
        deeds: tuple[tuple[str, str, str, Callable[[Fields, Frame], None]], ...] = (
            ("step", icons.ICON_FA_FORWARD_STEP, "One step. The clock stays", lambda own, at: own.step(path, at)),
            ("reset", icons.ICON_FA_ROTATE_LEFT, "Reset. The clock stays", lambda own, at: own.reset(path, at)),
            ("seed", icons.ICON_FA_DICE, f"Seed with 0 and 1: {names}", functools.partial(_seed, seeded)),
        )
        imgui.begin_disabled(bool(desk.live.ending))
        for name, glyph, hint, work in deeds:
            imgui.same_line()
            if button(f"{name} {path}", glyph, hint, width=_SQUARE):
                desk.later(functools.partial(desk.live.touch, work))
        imgui.end_disabled()
        label(_gpu_time(fields, path), theme.DIM, wrap=True, name=f"gpu time {path}")
        for step in recipe.steps:
            self._switch(f"{step.path}.inputs:enabled", functools.partial(_enabled_box, step))
            imgui.same_line()
            if link(f"select {step.path}", step.path.rpartition("/")[2], f"Writes {step.target.spec.path}"):
                desk.select(step.path)
            imgui.same_line()
            label(_describe(step), theme.DIM, name=f"kind {step.path}")
        imgui.spacing()

    def _switch(self, address: str, widget: Callable[[bool], bool]) -> None:
        """An input that is on from 0.5 up. Switching it back takes the edit back."""
        desk, live = self._desk, self._desk.live

        def is_on() -> bool:
            return bool(live.slots()[live.twin.ports[address].slot] >= 0.5)

        def put(on: bool) -> None:
            live.revert(address)
            if is_on() != on:
                live.edit(address, float(on))

        port = live.twin.ports[address]
        imgui.begin_disabled(bool(live.ending) or not live.editable(port))
        if widget(on := bool(desk.slots[port.slot] >= 0.5)):
            desk.later(lambda: put(not on))
        imgui.end_disabled()
        if not live.editable(port):
            tip(f"{address} is driven")


def _pause_button(path: str, paused: bool) -> bool:
    hint = "Let it go on" if paused else "Hold it while the clock runs"
    return button(f"pause {path}", icons.ICON_FA_PAUSE, hint, on=paused, width=_SQUARE)


def _enabled_box(step: Step, enabled: bool) -> bool:
    pressed, _ = imgui.checkbox(f"##enabled {step.path}", enabled)
    mark(f"enabled {step.path}", "on" if enabled else "off")
    return pressed


def _describe(step: Step) -> str:
    kind = "camera" if isinstance(step, Draw) else type(step).__name__.lower()
    repeat = f" ×{step.repeat}" if isinstance(step, Update) and step.repeat > 1 else ""
    return f"{kind}{repeat}{', on reset' if step.on_reset else ''}"


def _gpu_time(fields: Fields, path: str) -> str:
    if not fields.stopwatch.available:
        return "GPU time: not available on this adapter"
    seconds = fields.stopwatch.look(path)
    return "GPU time: after a step" if seconds is None else f"GPU time: {1000 * seconds:.3f} ms a tick"


def _seed(specs: list[TextureSpec], fields: Fields, frame: Frame) -> None:
    """The same texels each time."""
    generator = np.random.default_rng(0)
    for spec in specs:
        texels = np.ones((*spec.size[::-1], spec.channels), np.float16)
        texels[..., :3] = generator.random((*texels.shape[:2], 1), np.float32) < _ALIVE
        fields.write(spec.path, texels, frame)
