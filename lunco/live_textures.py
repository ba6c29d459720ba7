"""How textures that are simulated on the GPU reach the renderer, and how its cameras draw into them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: With a name from the WGSL after it, this is the relationship that names the `LunCoTexture` which is bound there.
BIND = "lunco:bind:"
#: Each with its channels and their NumPy type.
FORMATS = {
    f"{'rgba'[:channels]}{kind}": (channels, np.dtype(dtype))
    for kind, dtype in (("8unorm", "u1"), ("16float", "f2"), ("32float", "f4"))
    for channels in (1, 2, 4)
}


@dataclass(frozen=True)
class TextureSpec:
    """A `LunCoTexture`. Row 0 is the top."""

    path: str
    #: Width and height, in texels.
    size: tuple[int, int]
    format: str
    clear: tuple[float, ...]
    double: bool
    #: How materials sample it: "linear" or "nearest", and "clamp" or "repeat".
    filter: str
    wrap: str
    #: Metres. It covers a rectangle of this size about the origin of its prim's XY plane, with row 0 towards +Y.
    extent: tuple[float, ...]

    @property
    def channels(self) -> int:
        return FORMATS[self.format][0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return FORMATS[self.format][1]

    @property
    def filterable(self) -> bool:
        return self.dtype != np.float32

    @property
    def n_bytes(self) -> int:
        return self.size[0] * self.size[1] * self.channels * self.dtype.itemsize


class LiveTexture(ABC):
    #: Known at load, with no device.
    spec: TextureSpec

    @abstractmethod
    def present(self) -> Any:
        """The wgpu texture with the present tick's texels. It can be sampled, copied from and to, and drawn into.

        If `spec.double`, it is one of two, and may be the other after any step. Before a run it has the clear colour.
        """


class Painter(ABC):
    """Draws what a camera sees."""

    @abstractmethod
    def prepare(self, target: LiveTexture) -> None:
        """Before a run. Raises `InputError` if it could not draw into this."""

    @abstractmethod
    def paint(self, camera: str, slots: NDArray[np.float64], time: float, target: LiveTexture) -> None:
        """Submits the picture of a settled tick to `target.present()`. What was submitted before, it sees."""
