"""Values over the frames of a bake, of which only the changes are kept, and how they go into a layer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Sdf

from lunco.render.scene import Array

#: Frames, each with the value that begins there.
Keys = Sequence[tuple[int, Any]]
#: About the bytes that USD needs for a time sample, beside its value.
SAMPLE = 64


@dataclass(frozen=True)
class Moment:
    """One frame of the run."""

    slots: Array
    #: (nodes, 4, 4), as the bake places them.
    world: Array


class Tracks:
    """One value for each of some things."""

    def __init__(self, count: int, tolerance: float = 0.0) -> None:
        """A change of no more than `tolerance` times a value's largest number is rounding."""
        self.keys: list[list[tuple[int, Any]]] = [[] for _ in range(count)]
        self._tolerance, self._frames = tolerance, 0
        self._last: Any = None

    def add(self, values: Any) -> None:
        """The next frame, with a row for each thing."""
        if not self.keys:
            return
        flat = values.reshape(len(values), -1)
        if self._last is None:
            self._last, changed = flat.copy(), np.ones(len(flat), bool)
        elif self._tolerance:
            changed = np.abs(flat - self._last).max(axis=1) > self._tolerance * np.abs(flat).max(axis=1)
        else:
            changed = (flat != self._last).any(axis=1)
        self._last[changed] = flat[changed]
        for row, value in zip(np.flatnonzero(changed), values[changed], strict=True):
            self.keys[row].append((self._frames, value))
        self._frames += 1


class Pen:
    """Authors attributes in a layer, over whatever it or a weaker layer has."""

    def __init__(self, layer: Sdf.Layer, codes: Sequence[float]) -> None:
        """`codes` has the time code of each frame."""
        self.layer, self._codes = layer, codes

    def prim(self, path: str | Sdf.Path) -> Sdf.PrimSpec:
        return Sdf.CreatePrimInLayer(self.layer, path)

    def set(self, path: str | Sdf.Path, name: str, kind: Sdf.ValueTypeName, value: Any) -> Sdf.AttributeSpec:
        prim = self.prim(path)
        if name in prim.attributes:
            prim.RemoveProperty(prim.attributes[name])
        uniform = name == "xformOpOrder"
        spec = Sdf.AttributeSpec(prim, name, kind, Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying)
        spec.default = value
        return spec

    def play(
        self, path: str, name: str, kind: Sdf.ValueTypeName, keys: Keys, convert: Callable[[Any], Any]
    ) -> Sdf.AttributeSpec:
        """The first value is the default too. One that never changes has no samples."""
        spec = self.set(path, name, kind, convert(keys[0][1]))
        attribute = spec.path
        for frame, value in _with_holds(keys, convert) if len(keys) > 1 else ():
            self.layer.SetTimeSample(attribute, self._codes[frame], value)
        return spec


def _with_holds(keys: Keys, convert: Callable[[Any], Any]) -> Iterator[tuple[int, Any]]:
    """USD interpolates, so a value that has stood still is repeated on the frame before it changes."""
    before, held = -1, None
    for frame, value in keys:
        if frame > before + 1:
            yield frame - 1, held
        before, held = frame, convert(value)
        yield frame, held


class Channel(ABC):
    """One kind of thing that a run changes in pictures."""

    #: By prim: the most bytes that a frame adds. These are the prims that it may author on.
    costs: dict[str, int]

    @abstractmethod
    def sample(self, now: Moment) -> None: ...

    @abstractmethod
    def write(self, pen: Pen) -> None: ...
