"""Every port of the selected prim."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from lunco.explain.values import scaling
from lunco.graph import Port, Role
from lunco.shader.reflect import Field
from lunco.swarm.hooks.rules import Rules
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.panels.editors import Editors
from lunco.viewer.probe import mark
from lunco.viewer.widgets import icon, label, link, short, tip, value_text

_GROUPS = {
    Role.SINK: "Look",
    Role.INPUT: "Inputs",
    Role.COMMAND: "Inputs",
    Role.RELAY: "Relays",
    Role.OUTPUT: "Outputs",
    Role.PARAMETER: "Parameters",
}
_PLACEMENT = ("translation", "rotation", "orient", "scale", "visib")


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


@dataclass(frozen=True)
class _Row:
    port: Port
    field: Field | None
    editable: bool
    #: Each source's address, and what its wire does to it.
    sources: tuple[tuple[str, str], ...]


class Inspector:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._editors = desk, Editors(desk)
        self._key: object = None
        self._seeking = False  # whether this frame scrolls to the explained port
        self._groups: dict[str, list[_Row]] = {}

    def draw(self) -> None:
        desk, path = self._desk, self._desk.selected
        if not path:
            label("Nothing is selected.", theme.DIM, name="selected")
            label("Click a thing in the picture, or a prim in the tree, to see its ports.", theme.DIM, wrap=True)
            return
        if self._key != (key := (path, desk.live.generation)):
            self._key, self._groups = key, self._read(path)
        self._seeking = desk.asked("row")
        with theme.face("bold", 19):
            label(path.rpartition("/")[2])
        label(path, theme.DIM, name="selected")
        imgui.same_line(spacing=10)
        label(desk.live.prims.get(path, ""), theme.SERIES[5])
        if imgui.begin_child(path):
            if not self._groups:
                label("This prim has no ports.", theme.DIM)
            for title, rows in self._groups.items():
                self._group(title, rows)
        imgui.end_child()

    def _read(self, path: str) -> dict[str, list[_Row]]:
        live, twin = self._desk.live, self._desk.live.twin
        looks = (gprim.look for gprim in twin.sinks.scene.gprims if gprim.path == path)
        fields = {field.name: field for look in looks for field in look.shader.fields}
        hooks = (hook for each in twin.participants if isinstance(each, Rules) for hook in each.hooks)
        parameters = {field.name: field for hook in hooks if hook.path == path for field in hook.kernel.fields}
        groups: dict[str, list[_Row]] = {title: [] for title in (*_GROUPS.values(), "Placement")}
        for listed in twin.ports.of(path):
            # A colour that is listed by its components gets a picker too.
            whole = twin.ports.find(listed.address[:-2]) if listed.address.endswith("color_r") else None
            for port in filter(None, (whole, listed, *self._parts(listed))):
                field = (fields if port.role is Role.SINK else parameters).get(port.spec.name)
                inner = (wire for wire in twin.wiring.equations if wire.sink.slot in port.slots)
                wires = (*twin.wiring.feeding(port), *inner)
                sources = tuple((s.address, scaling(w.factor, w.offset, 5)) for w in wires for s in w.sources)
                places = port.role is Role.SINK and not field and port.spec.name.startswith(_PLACEMENT)
                groups["Placement" if places else _GROUPS[port.role]].append(
                    _Row(port, field, live.editable(port), sources)
                )
        return {title: rows for title, rows in groups.items() if rows}

    def _parts(self, port: Port) -> list[Port]:
        """The components of a vector that has wires into only some, so that the others can be edited."""
        live = self._desk.live
        if port.width == 1 or port.role is Role.OUTPUT or live.editable(port):
            return []
        parts = [part for name in port.spec.components if (part := live.twin.ports.find(f"{port.address}_{name}"))]
        return parts if any(map(live.editable, parts)) else []

    def _group(self, title: str, rows: list[_Row]) -> None:
        with theme.face("bold", 13):
            imgui.push_style_color(imgui.Col_.text, theme.rgb(theme.DIM))
            imgui.separator_text(title.upper())
            imgui.pop_style_color()
        if imgui.begin_table(title, 4):
            stretch, fixed = imgui.TableColumnFlags_.width_stretch, imgui.TableColumnFlags_.width_fixed
            for flags, width in ((stretch, 1.0), (stretch, 1.4), (fixed, 44), (fixed, 40)):
                imgui.table_setup_column("", flags, width)
            height = imgui.get_frame_height() + 2 * imgui.get_style().cell_padding.y
            for row in rows:
                imgui.table_next_row(min_row_height=height)
                imgui.table_next_column()
                plain = row.port.width == 1 and not row.sources and not self._seeking
                if plain and not imgui.is_rect_visible((1, height)) and not imgui.is_any_item_active():
                    continue  # a model may have thousands
                for column, cell in enumerate((self._name, self._value, self._unit, self._tools)):
                    imgui.table_set_column_index(column)
                    imgui.align_text_to_frame_padding()
                    cell(row)
            imgui.end_table()

    def _name(self, row: _Row) -> None:
        desk, port = self._desk, row.port
        driven = not row.editable and port.role is not Role.OUTPUT
        colour = theme.AMBER if port.address in desk.live.edits else theme.DIM if driven else theme.TEXT
        imgui.push_style_color(imgui.Col_.text, theme.rgb(colour))
        explained = desk.live.twin.ports.find(desk.port)
        chosen = bool(explained and explained.slot in port.slots)
        if imgui.selectable(f"{port.spec.name}###{port.address}", chosen)[0]:
            desk.port = port.address
        imgui.pop_style_color()
        mark(f"port {port.address}")
        if chosen and self._seeking and not imgui.is_item_visible():
            imgui.set_scroll_here_y()
        restarts = "Editing it restarts the run." if desk.live.restarts(port) else ""
        tip("\n".join(filter(None, (port.address, port.spec.description, restarts, "Click to see why."))))

    def _value(self, row: _Row) -> None:
        desk, port = self._desk, row.port
        with theme.face("mono"):
            if port.role is Role.OUTPUT:
                value = desk.live.read(port, desk.slots)
                imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + imgui.get_style().frame_padding.x)
                label(
                    _clipped(value_text(value, digits=7 if port.width == 1 else 4), 80),
                    wrap=True,
                    name=f"value {port.address}",
                )
                tip(_clipped(value_text(value, port.spec.unit, 15), 2000))
                return
            imgui.begin_disabled(not row.editable)
            self._editors.draw(port, row.field)
            imgui.end_disabled()
        with theme.face("plain", 13):
            for source, arithmetic in row.sources:
                text, hint = f"{icons.ICON_FA_ARROW_LEFT} {short(source)}", f"Driven by {source} {arithmetic}"
                if link(f"source {port.address} {source}", text, hint):
                    desk.select(source)
            if not row.editable and not row.sources:
                label("time samples", theme.DIM, name=f"source {port.address}")

    def _unit(self, row: _Row) -> None:
        if row.port.spec.unit not in ("", "1"):
            label(row.port.spec.unit, theme.DIM, name=f"unit {row.port.address}")
            tip(row.port.spec.unit)

    def _tools(self, row: _Row) -> None:
        desk, address = self._desk, row.port.address
        colour = theme.ACCENT if address in desk.plotted else "#566074"
        if row.port.spec.content == "number" and icon(f"plot {address}", icons.ICON_FA_CHART_LINE, "Plot", colour):
            desk.toggle_plot(address)
        if address in desk.live.edits:
            imgui.same_line(spacing=0)
            if icon(f"revert {address}", icons.ICON_FA_ROTATE_LEFT, "Revert", theme.AMBER):
                desk.later(functools.partial(desk.live.revert, address))
