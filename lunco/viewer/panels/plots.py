"""Ports against time. Those of one unit share a plot, and abandoned branches are dimmed."""

from __future__ import annotations

import itertools

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from lunco.graph import Port
from lunco.viewer import theme
from lunco.viewer.desk import Desk
from lunco.viewer.history import Array
from lunco.viewer.probe import mark
from lunco.viewer.widgets import button, label, short, value_text

_BUCKETS, _MOST_LINES = 1000, 16
_DIMMED = 0.4


def thinned(times: Array, values: Array) -> tuple[Array, Array]:
    """Few enough points to draw in each frame. The least and greatest of each stretch stay, so no spike is lost."""
    if (size := len(times) // _BUCKETS) < 3:
        return times, values
    starts = np.arange(len(times) // size) * size
    rows = values[: len(starts) * size].reshape(-1, size)
    ends = [0, *range(len(starts) * size - 1, len(times))]
    kept = np.unique(np.concatenate([starts + rows.argmin(axis=1), starts + rows.argmax(axis=1), ends]))
    return times[kept], values[kept]


class Plots:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._key: object = None
        self._series: dict[tuple[str, int], tuple[Array, Array]] = {}

    def draw(self) -> None:
        desk, live = self._desk, self._desk.live
        ports = [port for address in desk.plotted if (port := live.twin.ports.find(address))]
        if not ports:
            label(f"Click {icons.ICON_FA_CHART_LINE} beside a port in the inspector to plot it.", theme.DIM)
            return
        key = live.generation, live.touches, live.tick, dict(live.edits), live.branch.number, list(desk.plotted)
        if changed := self._key != key:
            branches = live.branch, *live.abandoned
            self._key, self._series = key, {(p.address, b.number): live.series(p, b) for p in ports for b in branches}
        colours = {port.address: theme.SERIES[number % len(theme.SERIES)] for number, port in enumerate(ports)}
        self._legend(ports, colours)
        units = list(dict.fromkeys(port.spec.unit or "1" for port in ports))
        flags = implot.SubplotFlags_.link_all_x | implot.SubplotFlags_.no_title | implot.SubplotFlags_.no_menus
        with theme.face("plain", 13):
            if implot.begin_subplots("plots", 1, len(units), (-1, -1), flags):
                for unit in units:
                    self._plot(unit, [port for port in ports if (port.spec.unit or "1") == unit], colours, changed)
                implot.end_subplots()

    def _legend(self, ports: list[Port], colours: dict[str, str]) -> None:
        desk, room = self._desk, 0.0
        for port in ports:
            value = value_text(desk.live.read(port, desk.slots), port.spec.unit, 5)[:60]
            text = f"{short(port.address)} {value:>{10 + len(port.spec.unit)}}  {icons.ICON_FA_XMARK}"
            with theme.face("mono", 14):
                if (width := imgui.calc_text_size(text).x + 24) < room:
                    imgui.same_line()
                room = imgui.get_content_region_avail().x - width
                imgui.push_style_color(imgui.Col_.text, theme.rgb(colours[port.address]))
                if button(f"legend {port.address}", text, f"Stop plotting {port.address}"):
                    desk.toggle_plot(port.address)
                imgui.pop_style_color()
        if abandoned := ", ".join(map(str, sorted(branch.number for branch in desk.live.abandoned))):
            text = f"bright: branch {desk.live.branch.number}    dimmed: branch {abandoned}"
            if imgui.calc_text_size(text).x + 12 < room:
                imgui.same_line(spacing=12)
            label(text, theme.DIM, name="legend branches")

    def _plot(self, unit: str, ports: list[Port], colours: dict[str, str], fit: bool) -> None:
        """It fits whenever there is more to show, so it can be zoomed while the twin is paused."""
        if fit:
            implot.set_next_axes_to_fit()
        if not implot.begin_plot(f"##{unit}", flags=implot.Flags_.no_legend | implot.Flags_.no_menus):
            return
        try:
            implot.setup_axes("", "" if unit == "1" else unit)
            implot.setup_axis_format(implot.ImAxis_.x1, "%g s")
            live = self._desk.live
            for branch, port in itertools.product((*live.abandoned, live.branch), ports):
                self._lines(port, branch.number, colours[port.address], thin=fit)
            if live.tick < live.branch.head or live.abandoned:
                implot.plot_inf_lines("now", np.array([live.time]), spec=implot.Spec(line_color=theme.rgb(theme.DIM)))
        finally:
            implot.end_plot()
        mark(f"chart {unit}")

    def _lines(self, port: Port, branch: int, code: str, *, thin: bool) -> None:
        """Those of an abandoned branch have its number at their end."""
        (times, rows), present = self._series[port.address, branch], branch == self._desk.live.branch.number
        for index in range(min(port.width, _MOST_LINES)):
            line = times, np.ascontiguousarray(rows[:, index])
            colour = theme.rgb(code, (1 - 0.7 * index / port.width) * (1 if present else _DIMMED))
            spec = implot.Spec(line_color=colour, line_weight=1.6)
            implot.plot_line(f"{port.address} {index} {branch}", *thinned(*line) if thin else line, spec=spec)
        if not present and len(times):
            implot.annotation(times[-1], rows[-1, 0], theme.rgb(theme.FIELD), (0, 0), True, str(branch))
