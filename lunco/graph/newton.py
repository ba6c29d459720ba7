"""Finds guesses that come back unchanged: damped Newton for real numbers, substitution for discrete ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_EPSILON = float(np.finfo(np.float64).eps)
_TIGHT = 1e-14  # of a wire's size: a residual that is only rounding
_CLOSE = 1e-10  # a residual that is not worth shortening a step for
_LOOSE = 1e-6  # the most that is put down to a model's own noise, such as single precision
_ITERATIONS, _HALVINGS, _SWITCHES = 100, 40, 1000


@dataclass(frozen=True)
class Point:
    """One trip round a loop."""

    guess: Vector
    #: What the wires send back.
    image: Vector
    #: For each, the larger of the guess and of the terms that were summed, which sets the size of rounding.
    size: Vector
    #: Of a solution: the loop is known to be too rough near zero for a relative tolerance.
    rough: bool = False

    @property
    def residual(self) -> Vector:
        return self.image - self.guess


#: None where the loop has no finite value.
Evaluate = Callable[[Vector], Point | None]


class Unsolved(Exception):
    """`point` is where the search came to rest, if the loop could be evaluated at all."""

    def __init__(self, reason: str, point: Point | None) -> None:
        super().__init__(reason)
        self.point = point


def solve(
    evaluate: Evaluate, start: Vector, discrete: NDArray[np.bool_], largest: float, *, rough: bool = False
) -> Point:
    """The solution that `start` leads to. `largest` is the largest magnitude that the loop works with.

    Discrete values stay as they are while the others are solved for, and then change one at a time. `rough` is that
    of the last solution, and saves searching everywhere again.
    """
    newton, visits = _Newton(evaluate, np.flatnonzero(~discrete), largest, rough), Counter[bytes]()
    with np.errstate(all="ignore"):
        for _ in range(_SWITCHES):
            point, failure = newton.search(_foothold(evaluate, start, discrete))
            if not (wrong := np.flatnonzero(discrete & (point.image != point.guess))).size:
                if failure:
                    raise Unsolved(failure, point)
                return replace(point, rough=newton.rough)
            start = point.guess.copy()
            start[wrong[0]] = point.image[wrong[0]]
            visits[mode := start[discrete].tobytes()] += 1
            if visits[mode] > 2:
                break
    raise Unsolved("its integers or Booleans keep changing", point)


def _foothold(evaluate: Evaluate, start: Vector, discrete: NDArray[np.bool_]) -> Point:
    """The start, or the nearest guess to it at which the loop has a value."""
    if point := evaluate(start):
        return point
    for shift in (sign * 4.0**power for power in range(-5, 11) for sign in (1, -1)):
        guess = start + shift * np.where(start == 0, 1, np.abs(start))
        if point := evaluate(np.where(discrete, np.rint(guess), guess)):
            return point
    raise Unsolved("no guess gives it a value", None)


def _filled(scale: Vector, otherwise: Vector | float) -> Vector:
    return np.where(scale > 0, scale, otherwise)


@dataclass(frozen=True)
class _Slopes:
    """A loop made linear, at one point."""

    #: Of the Jacobian of the residual.
    inverse: Vector
    #: How much each unknown moves the others' images, in magnitude.
    coupling: Vector
    #: The size of each unknown that the probes assumed.
    scale: Vector
    #: The probes were so short that a jump between them would pass for rounding.
    fine: bool

    def spread(self, guess: Vector, size: Vector) -> Vector:
        """The magnitudes whose rounding reaches each unknown. One that others cancel to zero still has theirs."""
        reach = np.abs(self.inverse) @ (size + self.coupling @ np.abs(guess))
        return np.zeros_like(guess) if self.fine else np.maximum(reach, np.abs(guess) / 10)


class _Newton:
    """Works on the `free` unknowns. Every test is relative, except the last resort in `search`."""

    def __init__(self, evaluate: Evaluate, free: NDArray[np.intp], largest: float, rough: bool) -> None:
        self._evaluate, self._free, self.rough = evaluate, free, rough
        self._floor = max(1e-12, _TIGHT * largest)

    def search(self, first: Point) -> tuple[Point, str]:
        """A solution, or where the descent from `first` ended and why. A branch that has ended is left for another."""
        point, failure = self._descend(first)
        for shift in self._leaps(first) if failure else ():
            if (other := self._moved(first, shift)) and not (found := self._descend(other))[1]:
                return found
        # A value near zero that a model works out as a difference of large ones has noise far beyond its own size.
        if failure and self._is_noise(point, self._floor):
            self.rough, failure = True, ""
        return point, failure

    def _leaps(self, point: Point) -> Iterator[Vector]:
        residual = point.residual[self._free]
        yield residual
        for power in range(-1, 4):
            reach = np.copysign(4.0**power * self._wide(point), residual)
            yield from (reach, -reach)

    def _moved(self, point: Point, shift: Vector) -> Point | None:
        guess = point.guess.copy()
        guess[self._free] += shift
        return self._evaluate(guess) if np.isfinite(guess).all() else None

    def _wide(self, point: Point) -> Vector:
        size = point.size[self._free]
        return _filled(size, size.max() or 1.0)

    def _within(self, point: Point, values: Vector, tolerance: float) -> bool:
        return bool((np.abs(values) <= tolerance * point.size[self._free]).all())

    def _descend(self, point: Point) -> tuple[Point, str]:
        last: _Slopes | None = None
        ratio, failure, free = 1.0, "it does not converge", self._free
        for _ in range(_ITERATIONS):
            residual = point.residual[free]
            if self._within(point, residual, _TIGHT):
                return point, ""
            singular, noise = True, self.rough and self._is_noise(point, self._floor)
            for slopes in self._candidates(point, last, reuse=ratio < 1e-3):
                singular, step = False, -slopes.inverse @ residual
                rounding = (np.abs(step) <= _TIGHT * slopes.spread(point.guess[free], point.size[free])).all()
                if rounding and slopes is last:
                    return point, ""
                close = noise or rounding or self._within(point, np.maximum(abs(residual), abs(step)), _CLOSE)
                if found := self._along(point, step, slopes, 1 if close else _HALVINGS):
                    (point, ratio), last = found, slopes
                    break
                if close:
                    return point, ""
            else:
                failure = "it is singular (its gain is 1)" if singular else "no step reduces its residual"
                break
        return point, "" if self._is_noise(point, 0.0) else failure

    def _candidates(self, point: Point, last: _Slopes | None, *, reuse: bool) -> Iterator[_Slopes]:
        """Slopes to try in turn, because a probe may drown in rounding, or span a bend."""
        if last and reuse:
            yield last
        guess, size, wide = np.abs(point.guess[self._free]), point.size[self._free], self._wide(point)
        own, broad = _filled(guess, wide), np.full_like(wide, wide.max())
        for scale, fraction in ((own, 1e-7), (wide, 1e-7), (wide, 1e-3), (wide, 1e-13), (broad, 1e-7), (broad, 0.1)):
            least = 1e-3 * last.spread(guess, size) if last else 0.0
            if slopes := self._slopes(point, np.maximum(scale, least), fraction):
                yield (last := slopes)

    def _slopes(self, point: Point, scale: Vector, fraction: float) -> _Slopes | None:
        """By finite differences. None if the loop has a gain of 1, as far as they can tell."""
        free, identity = self._free, np.eye(len(self._free))
        gains = np.empty_like(identity)
        for column, shift in enumerate(identity * scale * fraction):
            if not (probe := self._moved(point, shift) or self._moved(point, -shift)):
                return None
            gains[:, column] = (probe.image - point.image)[free] / (probe.guess - point.guess)[free[column]]
        jacobian = gains * scale / scale[:, np.newaxis] - identity
        try:
            if np.abs(np.linalg.eigvals(jacobian)).min() > max(1e-10, 50 * _EPSILON / fraction):
                inverse = np.linalg.inv(jacobian) * scale[:, np.newaxis] / scale
                return _Slopes(inverse, np.abs(gains) * (1 - identity), scale, fine=fraction < 1e-7)
        except np.linalg.LinAlgError:  # gains that are not finite
            pass
        return None

    def _along(self, point: Point, step: Vector, slopes: _Slopes, tries: int) -> tuple[Point, float] | None:
        """Halves the step until what is left of it shrinks, which no choice of units affects. Says by what ratio."""
        guess = point.guess[self._free]
        weights = np.maximum(slopes.scale, np.abs(guess + step))
        length = np.linalg.norm(step / weights)
        for share in (0.5**halvings for halvings in range(tries)):
            if (guess + share * step == guess).all():
                break
            if other := self._moved(point, share * step):
                ratio = float(np.linalg.norm(slopes.inverse @ other.residual[self._free] / weights) / length)
                if ratio <= 1 - share / 10:
                    return other, ratio
        return None

    def _is_noise(self, point: Point, floor: float) -> bool:
        """Whether a residual that will not shrink is small, and coarse slopes put a solution as near."""
        residual, scale = point.residual[self._free], np.maximum(self._wide(point), floor / _LOOSE)
        if (np.abs(residual) > _LOOSE * scale).any() or not (slopes := self._slopes(point, scale, 1e-3)):
            return False
        return bool((np.abs(slopes.inverse @ residual) <= _LOOSE * scale).all())
