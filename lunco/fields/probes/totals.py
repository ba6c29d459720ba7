"""The sum, mean, extremes and integral of a texture. The GPU tallies squares, which are joined here in float64."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.fields.probes.gauge import Array, Courier, Gauge, Setup, layout_of
from lunco.graph import Frame, PortSpec, Role

if TYPE_CHECKING:
    from lunco.gpu import Program
    from lunco.gpu.readback import Part

#: As in totals.wgsl: the texels along a square's side, and the bytes of its tally.
_SIDE, _TALLY = 128, 48
_OUT = Role.OUTPUT
_PLAIN = (
    PortSpec("sum", _OUT, description="of all texels", relative=True),
    PortSpec("mean", _OUT, description="of all texels"),
    PortSpec("minimum", _OUT, description="of all texels"),
    PortSpec("maximum", _OUT, description="of all texels"),
)
_INTEGRAL = PortSpec("integral", _OUT, description="over the texture's area in the world", relative=True)


class Totals(Gauge):
    def __init__(self, setup: Setup, courier: Courier) -> None:
        super().__init__(setup, courier)
        wholes = [(each, setup.units) for each in _PLAIN]
        self.layout = layout_of([*wholes, (_INTEGRAL, [_times_area(unit) for unit in setup.units])])
        width, height = setup.texture.spec.size
        self._squares = -(-width // _SIDE), -(-height // _SIDE)
        self._seen: Array | None = None

    @functools.cached_property
    def _bound(self) -> tuple[Program, Any, list[Any]]:
        """The program, the buffer of tallies, and a bind group for each half of the texture."""
        from lunco import gpu

        program = gpu.own_program(Path(__file__).with_suffix(".wgsl"))
        tallies = gpu.make_buffer(_TALLY * math.prod(self._squares))
        return (
            program,
            tallies,
            [program.bind({"source": view, "tallies": tallies}) for view in self.setup.texture.views],
        )

    def look(self, encoder: Any, frame: Frame) -> tuple[Any, Part]:
        texture, (program, tallies, groups) = self.setup.texture, self._bound
        if (plane := self._plane(frame.slots)) is not self._seen:
            (a, x), (b, y), (c, z) = plane[:3, :2].tolist()
            self._seen = plane
            self._area = math.hypot(b * z - c * y, c * x - a * z, a * y - b * x) * math.prod(texture.spec.extent)
        computing = encoder.begin_compute_pass()
        computing.set_bind_group(0, groups[texture.front])
        program.dispatch(computing, "tally", self._squares)
        computing.end()
        return (self._area, math.prod(texture.spec.size)), (tallies, 0, tallies.size)

    def outputs(self, frame: Frame) -> Sequence[float]:
        spec, (area, texels) = self.setup.texture.spec, self.shown.note
        tallies = np.frombuffer(self.shown.content, np.float32).reshape(-1, 3, 4)[:, :, : spec.channels]
        with np.errstate(invalid="ignore"):
            sums, least, most = np.array(tallies.transpose(1, 2, 0), np.float64, order="C")
            total = sums.sum(axis=1)
            # A GPU's min and max pass over a NaN, but its sum does not.
            extremes = np.where(np.isnan(total), np.nan, [least.min(axis=1), most.max(axis=1)])
            mean = total / texels
            return [*total, *mean, *extremes.flat, *mean * area]


def _times_area(unit: str) -> str:
    if unit.endswith("/m2"):
        return unit.removesuffix("/m2")
    return "m2" if unit == "1" else unit and f"m2.{unit}"
