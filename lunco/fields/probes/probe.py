"""A window of a texture that follows a prim, and is sampled in world units."""

from __future__ import annotations

import logging
import math
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from lunco.errors import refusal
from lunco.fields.probes.gauge import Array, Courier, Follower, Gauge, Result, Setup, layout_of
from lunco.graph import Frame, PortSpec, Role

if TYPE_CHECKING:
    from lunco.gpu.readback import Part

_VALUE = PortSpec("value", Role.OUTPUT, description="of the texture at the probe, bilinear")
_VALID = PortSpec("valid", Role.OUTPUT, "1", "a window has arrived, and the probe is in it", integer=True)
_ROW = 256  # bytes; a copied row is a multiple of it
_SLACK = 1e-9  # of the texture's side, by which rounding may put a point beyond an edge
#: What has happened, what the probe does then, and the remedy.
_EDGE = "reads the nearest edge"
_OFF = "is off its texture", _EDGE, "Keep it over the texture, or have what it feeds heed outputs:valid."
_LEFT = "has left its window", _EDGE, "Author a larger lunco:probe:window, or a shorter delay."
_GONE = "or its texture is on a removed body", "keeps its last value", "Have what it feeds heed outputs:valid."


class _Window(NamedTuple):
    corner: tuple[int, int]
    size: tuple[int, int]
    #: The bytes of a row.
    row: int


class Probe(Gauge):
    """A place on the texture goes from (0, 0) at its top left corner to (1, 1)."""

    def __init__(self, setup: Setup, courier: Courier, window: int) -> None:
        super().__init__(setup, courier)
        self.layout, spec = layout_of([(_VALUE, setup.units)], _VALID), setup.texture.spec
        self._size = min(window, spec.size[0]), min(window, spec.size[1])
        self._texel = struct.Struct(f"<{spec.channels}{spec.dtype.char}")
        self._row = -(-self._size[0] * self._texel.size // _ROW) * _ROW
        self._one = 255 if spec.dtype == np.uint8 else 1
        #: The matrices of the texture and of the probe from which the rest was worked out.
        self._seen: tuple[Array | None, Array | None] = None, None
        self._warned: set[str] = set()

    def attach(self, follow: Callable[[str], Follower]) -> None:
        super().attach(follow)
        self._own = follow(self.setup.path)

    def look(self, encoder: Any, frame: Frame) -> tuple[Any, Part]:
        plane, own = self._plane(frame.slots), self._own(frame.slots)
        if plane is not self._seen[0] or own is not self._seen[1]:
            self._seen = plane, own
            u, v = self._locate(plane.tolist(), own[:3, 3].tolist())
            (width, height), (across, down) = self.setup.texture.spec.size, self._size
            self._on = -_SLACK <= u <= 1 + _SLACK and -_SLACK <= v <= 1 + _SLACK
            self._place = u, v = (u, v) if math.isfinite(u + v) else (0.0, 0.0)
            corner = (
                min(max(math.floor(u * width + 0.5 - across / 2), 0), width - across),
                min(max(math.floor(v * height + 0.5 - down / 2), 0), height - down),
            )
            self._window = _Window(corner, self._size, self._row)
        return self._window, (self.setup.texture.present(), self._window.corner, self._size, self._row)

    def meant(self, result: Result) -> bytes:
        window: _Window = result.note
        rows = np.frombuffer(result.content, np.uint8).reshape(-1, window.row)
        return rows[:, : window.size[0] * self._texel.size].tobytes()

    def _locate(self, plane: Sequence[Sequence[float]], point: Sequence[float]) -> tuple[float, float]:
        """The place in the texture's plane that is nearest to a point. NaN if the texture has no area."""
        xx = xy = yy = along_x = along_y = 0.0
        for (x, y, _, origin), coordinate in zip(plane, point, strict=False):
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            along_x, along_y = along_x + x * (coordinate - origin), along_y + y * (coordinate - origin)
        # Seen edge-on, rounding may leave it a sliver.
        if not (area := xx * yy - xy * xy) > (1e-12 * max(xx, yy) ** 2 if len(point) == 2 else 0):
            return math.nan, math.nan
        x, y = (along_x * yy - along_y * xy) / area, (along_y * xx - along_x * xy) / area
        extent = self.setup.texture.spec.extent
        return 0.5 + x / extent[0], 0.5 - y / extent[1]

    def _blend(self, place: tuple[float, float]) -> tuple[list[float], bool]:
        """The value there in the window that is shown, and whether the window has all that it takes."""
        window, within, spans = self.shown.note, True, []
        for at, size, first, count in zip(place, self.setup.texture.spec.size, window.corner, window.size, strict=True):
            wanted = min(max(at * size - 0.5, 0), size - 1) - first
            held = min(max(wanted, 0), count - 1)
            within &= abs(held - wanted) <= _SLACK * size
            spans.append((low := int(held), low + (held > low), held - low))
        (left, right, across), (top, bottom, down) = spans
        read, content, size, row = self._texel.unpack_from, self.shown.content, self._texel.size, window.row
        corners = [read(content, y * row + x * size) for y in (top, bottom) for x in (left, right)]
        return [
            ((upper := a + (b - a) * across) + (c + (d - c) * across - upper) * down) / self._one
            for a, b, c, d in zip(*corners, strict=True)
        ], within

    def outputs(self, frame: Frame) -> Sequence[float]:
        if self._own.removed or self._plane.removed:
            self._warn(*_GONE, frame.time)
            return *frame.slots[self._first : self._first + len(self.setup.units)], False
        values, within = self._blend(self._place)
        if not (self.initial or (within and self._on)):
            self._warn(*(_LEFT if self._on else _OFF), frame.time)
        return *values, within and self._on and not self.initial

    def _warn(self, message: str, outcome: str, remedy: str, time: float) -> None:
        if message not in self._warned:
            self._warned.add(message)
            text = "warning: %s %s at t = %.6g s, so it %s and is not valid\n    %s"
            logging.getLogger("lunco").warning(text, self.setup.path, message, time, outcome, remedy)

    def sample(self, slots: Array, point: Sequence[float]) -> Array | None:
        """At a point of the world or, with two numbers, where the texture has that x and y."""
        plane, _ = self._plane(slots), self._own(slots)
        if self._own.removed or self._plane.removed:
            return None
        place = self._locate(plane.tolist(), point)
        if not math.isfinite(sum(place)):
            if len(point) == 2:
                message = f"{self.setup.texture.spec.path} is edge-on to the world's XY plane"
                raise refusal(message, "Give x, y and z.")
            raise refusal(f"{self.setup.texture.spec.path} has no area", "Give it a scale that is not 0.")
        return None if self.initial else np.array(self._blend(place)[0])

    def carry(self, previous: Self, frame: Frame) -> None:
        super().carry(previous, frame)
        self._warned = set(previous._warned)
