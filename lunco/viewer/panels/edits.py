"""The list of edits, and the dialog that saves them as an override layer."""

from __future__ import annotations

import functools
from pathlib import Path

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.errors import InputError
from lunco.text import counted
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.probe import mark
from lunco.viewer.widgets import button, icon, label, link, value_text

_TITLE = "Save as an override layer"


def draw(desk: Desk) -> None:
    live = desk.live
    if not live.edits:
        label("What you change in the inspector is listed here. The stage's files stay as they are.", theme.DIM)
    for address, value in live.edits.items():
        if icon(f"undo {address}", icons.ICON_FA_ROTATE_LEFT, "Revert", theme.AMBER):
            desk.later(functools.partial(live.revert, address))
        imgui.same_line()
        if link(f"edit {address}", address):
            desk.select(address)
        imgui.same_line()
        with theme.face("mono"):
            label(f"= {value_text(value, live.twin.ports[address].spec.unit)}")


class SaveDialog:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._problem = desk, ""
        self._file = f"{Path(desk.live.twin.stage.file).stem}.edits.usda"

    def draw(self) -> None:
        desk = self._desk
        if desk.asked("save"):
            if desk.live.edits:
                self._problem = ""
                imgui.open_popup(_TITLE)
            else:
                desk.tell("There are no edits to save.")
        imgui.set_next_window_pos(imgui.get_main_viewport().get_center(), pivot=(0.5, 0.5))
        imgui.set_next_window_size((460, 0))
        if not imgui.begin_popup_modal(_TITLE, flags=imgui.WindowFlags_.no_resize)[0]:
            return
        label(f"{counted(len(desk.live.edits), 'edit')}. What else the file holds is kept.", theme.DIM)
        if imgui.is_window_appearing():
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(-1)
        _, self._file = imgui.input_text("##file", self._file, imgui.InputTextFlags_.auto_select_all)
        mark("save file", self._file)
        if self._problem:
            label(self._problem, theme.BAD, wrap=True, name="save problem")
        if button("save confirm", "Save", on=True, width=90) or imgui.is_key_pressed(imgui.Key.enter, False):
            self._save()
        imgui.same_line()
        if button("save cancel", "Cancel", width=90) or imgui.is_key_pressed(imgui.Key.escape):
            imgui.close_current_popup()
        imgui.end_popup()

    def _save(self) -> None:
        try:
            self._desk.live.save_edits(Path(self._file).expanduser())
        except InputError as error:
            self._problem = str(error)
        else:
            self._desk.tell(f"Saved. Use it with --layer {self._file}")
            imgui.close_current_popup()
