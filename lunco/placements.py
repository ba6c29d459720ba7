"""How what is simulated on the GPU hands its poses to the renderer, without a trip through the CPU."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: A row of the buffer that `Placer.place` gives, as three `vec4<f32>`. It takes a point of its own frame to the world:
#: first `scale`, then `quat` (x, y, z, w), then `position`, which is in metres. With a `shown` of 0 it is not drawn.
PLACEMENT = np.dtype([("position", "f4", 3), ("shown", "f4"), ("quat", "f4", 4), ("scale", "f4", 3), ("spare", "f4")])


@dataclass(frozen=True)
class Placed:
    """The prims that a `Placer` moves, by path."""

    #: Of a PointInstancer: its first row, and the prototype of each instance. The rows stand in for its authored
    #: instances and for its own transform.
    instancers: Mapping[str, tuple[int, NDArray[np.int64]]] = field(default_factory=dict)
    #: Of a body: its row, and its authored pose without scale, for which the row stands in. What is below it follows.
    bodies: Mapping[str, tuple[int, NDArray[np.float64]]] = field(default_factory=dict)
    #: Of a Mesh: the row of its first point. Only `position` counts.
    meshes: Mapping[str, int] = field(default_factory=dict)


class Placer(ABC):
    #: Known at load, with no device.
    placed: Placed

    @abstractmethod
    def place(self, origin: NDArray[np.float64]) -> Any:
        """A storage buffer of `PLACEMENT` rows for the present tick, with positions counted from a point of the world.

        It is good until the next call. It changes nothing in the run. It is also called after a fault, and after
        `close`, and then gives the last rows.
        """

    def on_host(self, origin: NDArray[np.float64]) -> NDArray[np.void] | None:
        """The same rows as an array, if they can be had without the device."""
        return None
