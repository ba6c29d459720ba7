"""Series against time. matplotlib is slow to import, so this is imported only to plot."""

from __future__ import annotations

import io
from collections.abc import Mapping

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray

_MOST_LABELS = 10  # in a panel's legend: as many as there are colours


class _Plot(Figure):
    """Shows in a notebook without pyplot, whose figures are global and would show twice."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


@rc_context({"text.parse_math": False})
def plot(times: NDArray[np.float64], series: Mapping[str, NDArray[np.float64]], units: Mapping[str, str]) -> Figure:
    kinds = list(dict.fromkeys(units[address] for address in series))
    figure = _Plot(figsize=(10, 0.6 + 2.2 * len(kinds)), layout="constrained")
    panels = figure.subplots(len(kinds), sharex=True, squeeze=False)[:, 0]
    for address, values in series.items():
        labels = address if values.ndim == 1 else [f"{address}[{index}]" for index in range(values.shape[1])]
        panels[kinds.index(units[address])].plot(times, values, label=labels, linewidth=1.2)
    for unit, panel in zip(kinds, panels, strict=True):
        lines = panel.get_lines()
        title = f"the first {_MOST_LABELS} of {len(lines)}" if len(lines) > _MOST_LABELS else None
        panel.legend(
            handles=lines[:_MOST_LABELS],
            title=title,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=8,
        )
        panel.set_ylabel("" if unit == "1" else unit)
        panel.margins(x=0)
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel("time (s)")
    return figure
