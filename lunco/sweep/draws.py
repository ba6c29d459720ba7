"""Distributions, and random numbers that are a function of their name and number, not of a generator's state."""

from __future__ import annotations

import bisect
import functools
import hashlib
import itertools
import json
import math
from dataclasses import dataclass
from statistics import NormalDist

Value = bool | int | float | str | list[float]


def fraction(*key: int | str) -> float:
    """Uniform in (0, 1): the first 52 bits of the SHA-256 of the key as JSON."""
    bits = int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()[:8], "big") >> 12
    return (bits + 0.5) / 2**52


@functools.lru_cache(256)
def strata(count: int, *key: int | str) -> list[int]:
    """The numbers below `count`, shuffled."""
    return sorted(range(count), key=lambda index: fraction(*key, "stratum", index))


@dataclass(frozen=True)
class Uniform:
    least: float
    most: float
    logarithmic: bool = False

    def quantile(self, share: float) -> float:
        if self.logarithmic:
            value = math.exp(math.log(self.least) * (1 - share) + math.log(self.most) * share)
        else:
            value = self.least + (self.most - self.least) * share
        return min(max(value, self.least), self.most)


@dataclass(frozen=True)
class Normal:
    mean: float
    sd: float
    least: float = -math.inf
    most: float = math.inf

    def _below(self, value: float) -> float:
        return math.erfc((self.mean - value) / self.sd / math.sqrt(2)) / 2

    def quantile(self, share: float) -> float:
        if self.least > self.mean:  # probabilities near 1 have no digits left, so the tail is mirrored
            return -Normal(-self.mean, self.sd, -self.most, -self.least).quantile(1 - share)
        low, high = self._below(self.least), self._below(self.most)
        value = NormalDist(self.mean, self.sd).inv_cdf(min(max(low + (high - low) * share, 1e-300), 1 - 2**-53))
        return min(max(value, self.least), self.most)


@dataclass(frozen=True)
class Choice:
    values: list[Value]
    weights: list[float]

    def quantile(self, share: float) -> Value:
        edges = list(itertools.accumulate(self.weights))
        return self.values[bisect.bisect_left(edges, share * edges[-1])]


@dataclass(frozen=True)
class Grid:
    values: list[Value]


Spread = Uniform | Normal | Choice | Grid
