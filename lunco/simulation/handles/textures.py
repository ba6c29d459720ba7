"""Handles on textures and their simulations. They hold a path, so they outlast a spawn or a restore."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lunco.errors import refusal
from lunco.fields import Fields
from lunco.fields.probes import Probe
from lunco.fields.textures import limits
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.simulation.simulation import Simulation


class _Handle:
    _kind: str

    def __init__(self, simulation: Simulation, path: str) -> None:
        self._simulation, self.path = simulation, str(path)
        self._fields()

    def __repr__(self) -> str:
        return f"<{self._kind} {self.path}>"

    def _among(self, fields: Fields) -> Collection[str]:
        raise NotImplementedError

    def _fields(self) -> Fields:
        fields = self._simulation._twin.fields
        if not fields or self.path not in self._among(fields):
            paths = self._among(fields) if fields else ()
            remedy = suggest(self.path, paths) if paths else "The stage has none."
            raise refusal(f"{self.path} is no {self._kind}", remedy)
        self._simulation._engine.settled()
        return fields


class Texture(_Handle):
    """The texels of a `LunCoTexture`. Get one from `Simulation.texture`."""

    _kind = "LunCoTexture"

    def _among(self, fields: Fields) -> Collection[str]:
        return fields.textures

    def read(self) -> NDArray[np.float32]:
        """The present texels as (height, width, channels), with row 0 at the top. It waits for the GPU."""
        return self._fields().textures[self.path].read()

    def write(self, texels: ArrayLike) -> None:
        """Replace every texel, until a reset. With one channel, the last axis may be left out."""
        texture = (fields := self._fields()).textures[self.path]
        spec, (least, most) = texture.spec, limits(texture.spec)
        try:
            given = np.atleast_3d(np.asarray(texels, np.float64))
        except (TypeError, ValueError):
            raise refusal(f"{self.path} takes numbers", "Give an array of them.") from None
        if given.shape != (shape := (*spec.size[::-1], spec.channels)):
            raise refusal(f"{self.path} has the shape {shape}, not {np.shape(texels)}", "Give rows, top first.")
        if not ((least <= given) & (given <= most)).all():
            raise refusal(f"{self.path} is {spec.format}", f"Give values from {least:g} to {most:g}.")
        self._simulation._engine.change(lambda frame: fields.write(self.path, given, frame))


class TextureProbe(_Handle):
    """The window of texels around a `LunCoTextureProbe`. Get one from `Simulation.probe`."""

    _kind = "LunCoTextureProbe"

    def _among(self, fields: Fields) -> dict[str, Probe]:
        return {each.setup.path: each for each in fields.courier.gauges if isinstance(each, Probe)}

    def sample(self, x: float, y: float, z: float | None = None) -> NDArray[np.float64] | None:
        """The channels at a point of the world, in metres, from the window that the ports show.

        Outside the window it is the nearest edge. Before the first window, or on a removed body, it is None.
        """
        point = [x, y] if z is None else [x, y, z]
        if not all(isinstance(each, Real) and math.isfinite(each) for each in point):
            raise refusal(f"{self.path} cannot be sampled at {tuple(point)}", "Give two or three finite numbers.")
        probe = self._among(self._fields())[self.path]
        return probe.sample(self._simulation._engine.settled(), list(map(float, point)))


class TextureSimulation(_Handle):
    """The controls of a `LunCoTextureSimulation`. Get one from `Simulation.texture_simulation`."""

    _kind = "LunCoTextureSimulation"

    def _among(self, fields: Fields) -> Collection[str]:
        return fields.recipes

    @property
    def steps(self) -> int:
        """Since the last reset."""
        return int(cast(float, self._simulation.read(f"{self.path}.outputs:step")))

    @property
    def paused(self) -> bool:
        """Setting it holds `inputs:paused`, as a write does."""
        return cast(float, self._simulation.read(f"{self.path}.inputs:paused")) >= 0.5

    @paused.setter
    def paused(self, value: bool) -> None:
        self._simulation.write(f"{self.path}.inputs:paused", float(value))

    def reset(self) -> None:
        """Clear the textures that it owns, and run its `onReset` steps. The clock stays where it is."""
        fields = self._fields()
        self._simulation._engine.change(lambda frame: fields.reset(self.path, frame))

    def step(self) -> None:
        """Run one step now, even if it is paused. The clock stays where it is."""
        fields = self._fields()
        self._simulation._engine.change(lambda frame: fields.step(self.path, frame))
