"""Reads an emitter, and makes its bodies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pxr import Usd

from lunco.rigid.owners import owner
from lunco.solvers.amounts import amount
from lunco.stage import Stage
from lunco.stage.arrays import Array, Indices
from lunco.swarm.crowd import UNTURNED, Crowd
from lunco.swarm.models import Model
from lunco.swarm.sites import MOST_ACROSS, lowest_sites
from lunco.text import counted

MOST_BODIES = 8_000_000
_OWN = "lunco:emitter:"
_SPACING = 1.1  # diameters
#: Each draws from a stream of its own, so that one setting does not disturb what the others give.
_STREAMS = ("prototype", "scale", "site", "cycle", "jitter", "orientation", "velocity", "spin")


class _Emitter:
    def __init__(self, stage: Stage, prim: Usd.Prim) -> None:
        self.stage, self.prim = stage, prim
        self.count, self.seed = self._whole("count", None, MOST_BODIES), self._whole("seed", 0, 2**53)

    def _whole(self, name: str, default: int | None, most: int) -> int:
        if default is None and self.stage.vector(self.prim, _OWN + name, 1) is None:
            raise self.stage.refusal(self.prim, f"has no {_OWN}{name}", f"Author `int {_OWN}{name}`.")
        value = self.stage.number(self.prim, _OWN + name, default or 0)
        self.require(name, 0 <= value <= most and value == int(value), f"Author a whole number from 0 to {most:,}.")
        return int(value)

    def require(self, name: str, good: object, remedy: str) -> None:
        if not good:
            message = f"is {self.stage.value(self.prim, _OWN + name)}"
            raise self.stage.refusal(self.prim.GetAttribute(_OWN + name), message, remedy)

    def vector(self, name: str, *default: float) -> Array:
        found = np.array(self.stage.vector(self.prim, _OWN + name, len(default)) or default)
        self.require(name, np.isfinite(found).all(), "Author finite numbers.")
        return found

    def amount(self, name: str, default: float, unit: float = 1) -> float:
        return amount(self.stage, self.prim, _OWN + name, default, unit, zero=True)

    def chances(self, stream: str, width: int = 1) -> Array:
        """A row from 0 to 1 for each body. NumPy keeps a generator's raw bits the same in every release."""
        bits = np.random.PCG64([self.seed, _STREAMS.index(stream)]).random_raw(self.count * width)
        return np.asarray((bits >> 11) * 2.0**-53).reshape(self.count, width)

    def scatter(self, stream: str, most: float) -> Array:
        return most * (2 * self.chances(stream, 3) - 1) if most else np.zeros((self.count, 3))

    def prototypes(self, count: int) -> tuple[Array, Indices]:
        weights = self.vector("weights", *[1.0] * count)
        self.require("weights", weights.min() >= 0 < weights.max(), "Author 0 or more for each, and not 0 for all.")
        edges = np.cumsum(weights / weights.max())
        return weights, np.searchsorted(edges[:-1] / edges[-1], self.chances("prototype")[:, 0], "right")

    def orientations(self) -> Array:
        """Evenly over all rotations."""
        if not self.stage.number(self.prim, _OWN + "randomOrientation", 1):
            return np.tile(UNTURNED, (self.count, 1))
        share, first, second = self.chances("orientation", 3).T * [[1], [math.tau], [math.tau]]
        near, far = np.sqrt(share), np.sqrt(1 - share)
        return np.column_stack([near * np.cos(first), near * np.sin(first), far * np.cos(second), far * np.sin(second)])

    def centres(self, radius: float, *, reused: bool) -> tuple[Array, int]:
        """With the number of sites."""
        stage, prim = self.stage, self.prim
        if stage.vector(prim, _OWN + "size", 3) is None:
            raise stage.refusal(prim, f"has no {_OWN}size", f"Author `double3 {_OWN}size`.")
        size, spacing = (
            self.vector("size", 0, 0, 0) * stage.metres,
            self.amount("spacing", _SPACING * 2 * radius, stage.metres),
        )
        least = f"Author {2 * radius / stage.metres:.7g} or more, or bodies would overlap."
        self.require("spacing", spacing >= 2 * radius * (1 - 1e-6), least)
        remedy = f"Author sides above 0, and below {MOST_ACROSS:,} spacings."
        self.require("size", 0 < size.min() <= size.max() < MOST_ACROSS * spacing, remedy)
        self.require("jitter", (jitter := self.amount("jitter", 1)) <= 1, "Author 0 to 1.")
        shape = stage.choice(prim, _OWN + "shape", "box", ("box", "cylinder", "sphere"))
        play, order = jitter * max(spacing / 2 - radius, 0), [0, 1, 2] if stage.z_up else [0, 2, 1]
        reach = radius + play * (1 if shape == "box" else math.sqrt(3))
        sites = lowest_sites(shape, size[order] / 2 / spacing, reach / spacing, self.chances("site")[:, 0])
        if len(sites) < (min(self.count, 1) if reused else self.count):
            message = f"is {self.count:,}, but the volume holds {counted(len(sites), 'site')}"
            remedy = f"Make {_OWN}size larger, or {_OWN}spacing or the bodies smaller."
            raise stage.refusal(prim.GetAttribute(_OWN + "count"), message, remedy)
        distinct = len(sites)
        if reused:
            cycle = np.argsort(self.chances("cycle")[: len(sites), 0], kind="stable")
            sites = sites[np.resize(cycle, self.count)]
        return np.asarray(sites[:, order] * spacing + self.scatter("jitter", play)), distinct


def _rate(stage: Stage, prim: Usd.Prim) -> float | None:
    attribute = prim.GetAttribute("inputs:rate")
    return amount(stage, prim, "inputs:rate", 0, zero=True) if attribute and attribute.IsAuthored() else None


def emit(stage: Stage, prim: Usd.Prim, models: Sequence[Model]) -> Crowd:
    """In the emitter's own frame."""
    emitter, rate = _Emitter(stage, prim), _rate(stage, prim)
    weights, chosen = emitter.prototypes(len(models))
    low, high = emitter.vector("scaleRange", 1, 1)
    emitter.require("scaleRange", 0 < low <= high, "Author the least scale, above 0, and then the greatest.")
    if not (radius := high * max(each.reach for each, weight in zip(models, weights, strict=True) if weight)):
        raise stage.refusal(prim, "is an emitter whose prototypes have no collider", "Apply PhysicsCollisionAPI.")
    centres, sites = emitter.centres(radius, reused=rate is not None)
    crowd = Crowd(
        str(prim.GetPath()),
        tuple(models),
        chosen,
        low + (high - low) * emitter.chances("scale")[:, 0],
        centres,
        emitter.orientations(),
        emitter.vector("velocity", 0, 0, 0) * stage.metres
        + emitter.scatter("velocity", emitter.amount("velocitySpread", 0, stage.metres)),
        emitter.scatter("spin", emitter.amount("spinSpread", 0, math.radians(1))),
        np.full(emitter.count, rate is None),
        rate,
        None if rate is None else owner(stage, prim),
        sites,
    )
    if not any(each.centre.any() for each in models):
        return crowd
    arms = crowd.in_world([each.centre for each in models]) * crowd.scale[:, np.newaxis]
    return replace(crowd, position=crowd.position - arms, velocity=crowd.velocity - np.cross(crowd.spin, arms))
