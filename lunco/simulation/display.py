"""How pictures and simulations show in a notebook."""

from __future__ import annotations

import io
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from lunco.graph import Port
from lunco.simulation.values import Reading

_MOST_ROWS = 40


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """A height × width × 4 array that a notebook shows as a picture. Its slices, sums and so on are plain arrays."""

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _repr_png_(self) -> bytes | None:
        from PIL import Image

        if self.dtype != np.uint8 or self.shape[2:] != (4,) or not self.size:  # as after `astype` or `reshape`
            return None
        file = io.BytesIO()
        Image.fromarray(np.asarray(self)).save(file, "PNG")
        return file.getvalue()


def port_table(caption: str, readings: Sequence[tuple[Port, Reading]]) -> str:
    """HTML with a row for each of the first ports."""
    left = '<td style="text-align: left">'
    rows = [
        f"<tr>{left}{escape(port.address)}</td><td>{escape(_shown(value))}</td>{left}{escape(port.spec.unit)}</td></tr>"
        for port, value in readings[:_MOST_ROWS]
    ]
    if len(readings) > _MOST_ROWS:
        rows.append(f"<tr>{left}and {len(readings) - _MOST_ROWS} more: see <code>read_ports()</code></td></tr>")
    return f"<p><b>{escape(caption)}</b></p><table>{''.join(rows)}</table>"


def _shown(value: Reading) -> str:
    parts = value if isinstance(value, tuple) else [value]
    return ", ".join(f"{part:.6g}" if isinstance(part, float) else repr(part) for part in parts)
