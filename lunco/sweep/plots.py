"""Histograms, and results against parameters, coloured by verdict."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from lunco.sweep.journal import Results

#: A colour and a marker for each verdict, which the colour-blind can tell apart too.
_LOOKS = {"PASS": ("#0072b2", "o"), "UNVERIFIED": ("#999999", "s"), "FAIL": ("#d55e00", "X")}
_BROKEN = ("#000000", "^")
_STYLE: Any = {"text.parse_math": False, "font.size": 8, "axes.formatter.limits": (-3, 5)}
_MOST_SIDE = 8  # panels along a side of one picture


@dataclass(frozen=True)
class _Series:
    label: str
    #: NaN where a case has none.
    values: NDArray[np.float64]
    #: If the values are not numbers, what 0, 1 and so on stand for.
    names: Sequence[str] = ()
    logarithmic: bool = False
    margin: bool = False


def _series(name: str, unit: str, values: Sequence[object], *, log: bool = False, margin: bool = False) -> _Series:
    label = f"{name} ({unit})" if unit not in ("", "1") else name
    if all(each is None or type(each) in (int, float) for each in values):
        numbers = np.array(values, float).clip(-1e300, 1e300)  # so that their range is finite
        return _Series(label, numbers, (), log, margin)
    texts = [each if isinstance(each, str) else json.dumps(each) for each in values]
    names = list(dict.fromkeys(texts))
    return _Series(
        label,
        np.array([names.index(each) for each in texts], float),
        [each.removesuffix(".usda")[-24:] for each in names],
    )


def draw_plots(results: Results, folder: Path) -> None:
    rows, columns = results.ordered, results.columns
    verdicts = np.array([row.verdict for row in rows])
    order = sorted(set(verdicts.tolist()), key=lambda each: ([*_LOOKS, each].index(each), each))
    groups = {verdict: verdicts == verdict for verdict in order}
    parameters = [
        _series(name, unit, [row.values[name] for row in rows], log=name in columns.logarithmic)
        for name, unit in columns.parameters.items()
    ]
    metrics = [_series(name, unit, [row.metrics.get(name) for row in rows]) for name, unit in columns.metrics.items()]
    margins = [
        _series(f"{name.rpartition('/')[2]} margin", "", [each[1] for each in found], margin=True)
        for name in columns.requirements
        for found in [[row.requirements.get(name, ("", None)) for row in rows]]
    ]
    metrics, margins = ([each for each in kind if np.isfinite(each.values).any()] for kind in (metrics, margins))
    with rc_context(_STYLE):
        for suffix, page in _pages([*parameters, *metrics, *margins], 5 * _MOST_SIDE):
            figure, panels = _figure(math.ceil(len(page) / 5), min(len(page), 5), groups, shared=False)
            for index, panel in enumerate(panels):
                if index < len(page):
                    _histogram(panel, page[index], groups)
                else:
                    panel.remove()
            figure.savefig(folder / f"histograms{suffix}.png")
        failed = [each for each in margins if (each.values < 0).any()]
        for across, xs in _pages(parameters, _MOST_SIDE):
            for down, ys in _pages([*metrics, *failed] or margins, _MOST_SIDE):
                figure, panels = _figure(len(ys), len(xs), groups, shared=True)
                for panel, (x, y) in zip(panels, ((x, y) for y in ys for x in xs), strict=True):
                    _scatter(panel, x, y, groups)
                figure.savefig(folder / f"scatter{(across or '-1') + down if down else across}.png")


def _pages(series: Sequence[_Series], size: int) -> Iterator[tuple[str, Sequence[_Series]]]:
    for start in range(0, len(series), size):
        yield f"-{start // size + 1}" if start else "", series[start : start + size]


def _figure(down: int, across: int, groups: dict[str, NDArray[np.bool_]], *, shared: bool) -> tuple[Figure, list[Axes]]:
    """Margins are fixed, since a layout engine would take longer than the drawing."""
    width, height = max(5, 1.1 + 2.4 * across), 1.1 + (1.8 if shared else 2.1) * down
    figure = Figure(figsize=(width, height), dpi=100)
    edges = {"left": 0.85 / width, "right": 1 - 0.25 / width, "bottom": 0.7 / height, "top": 1 - 0.45 / height}
    gaps = {"wspace": 0.08, "hspace": 0.15} if shared else {"wspace": 0.3, "hspace": 0.55}
    panels = figure.subplots(down, across, sharey="row" if shared else False, squeeze=False, gridspec_kw=edges | gaps)
    keys = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=f"{verdict} ({own.sum()})")
        for verdict, own in groups.items()
        for colour, marker in [_LOOKS.get(verdict, _BROKEN)]
    ]
    figure.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False)
    return figure, list(panels.flat)


def _label_across(panel: Axes, series: _Series) -> None:
    panel.set_xlabel(series.label)
    if series.names:
        panel.set_xticks(range(len(series.names)), series.names, rotation=15, ha="right", rotation_mode="anchor")
        panel.set_xlim(-0.5, len(series.names) - 0.5)
    elif series.logarithmic:
        panel.set_xscale("log")
        panel.set_xticks(
            ticks := np.geomspace(series.values.min(), series.values.max(), 4), [f"{x:.3g}" for x in ticks]
        )
        panel.minorticks_off()
    else:
        panel.xaxis.set_major_locator(MaxNLocator(4))


def _histogram(panel: Axes, series: _Series, groups: dict[str, NDArray[np.bool_]]) -> None:
    known = np.isfinite(series.values)
    least, most = series.values[known].min(), series.values[known].max()
    if series.names:
        edges = np.add.outer(np.arange(len(series.names)), [-0.4, 0.4]).ravel()
    elif most - least <= 1e-12 * abs(most):
        edges = np.linspace(-1, 1, 22) * (abs(most) / 10 or 1) + most
    else:
        edges = (np.geomspace if series.logarithmic else np.linspace)(least, most, 21)
    below = np.zeros(len(edges) - 1)
    for verdict, own in reversed(groups.items()):  # what did not pass lies on the axis, where a single case shows
        above = below + np.histogram(series.values[own & known], edges)[0]
        panel.stairs(above, edges, baseline=below, fill=True, color=_LOOKS.get(verdict, _BROKEN)[0], linewidth=0)
        below = above
    if series.margin and least <= 0:
        panel.axvline(0, color="black", linewidth=0.8, linestyle="--")
    panel.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    panel.set_ylabel("cases")
    _label_across(panel, series)


def _scatter(panel: Axes, x: _Series, y: _Series, groups: dict[str, NDArray[np.bool_]]) -> None:
    # Cases of one category are spread out, so that they do not hide each other.
    across = x.values + ((np.arange(len(x.values)) * 0.618034 % 1 - 0.5) * 0.4 if x.names else 0)
    for verdict, own in groups.items():
        colour, marker = _LOOKS.get(verdict, _BROKEN)
        size = 3 if verdict == "PASS" else 5
        panel.plot(across[own], y.values[own], marker, color=colour, markersize=size, markeredgewidth=0, alpha=0.8)
        if (missing := own & np.isnan(y.values)).any():  # a case with no result is a mark along the top
            top = np.ones(missing.sum())
            edge = panel.get_xaxis_transform()
            panel.plot(across[missing], top, marker, color=colour, markersize=4, transform=edge, clip_on=False)
    if y.margin:
        panel.axhline(0, color="black", linewidth=0.8, linestyle="--")
    panel.yaxis.set_major_locator(MaxNLocator(4))
    panel.set_ylabel(y.label)
    _label_across(panel, x)
    panel.label_outer()
