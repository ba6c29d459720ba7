"""Unit strings as Modelica and FMI write them, in SI base units."""

from __future__ import annotations

import functools
import math
import re
from dataclasses import dataclass, replace

BASES = ("kg", "m", "s", "A", "K", "mol", "cd", "rad")

_PREFIXES = dict(zip("YZEPTGMk", range(24, 0, -3), strict=True)) | dict(
    zip("munpfazy", range(-3, -25, -3), strict=True)
)
_PREFIXES |= {"h": 2, "da": 1, "d": -1, "c": -2, "µ": -6}
#: A factor and a definition for each name.
_DERIVED = {
    "g": (1e-3, "kg"),
    "sr": (1, "rad2"),
    "Hz": (1, "1/s"),
    "N": (1, "kg.m/s2"),
    "Pa": (1, "N/m2"),
    "J": (1, "N.m"),
    "W": (1, "J/s"),
    "C": (1, "A.s"),
    "V": (1, "W/A"),
    "F": (1, "C/V"),
    "Ohm": (1, "V/A"),
    "S": (1, "A/V"),
    "Wb": (1, "V.s"),
    "T": (1, "Wb/m2"),
    "H": (1, "Wb/A"),
    "lm": (1, "cd.sr"),
    "lx": (1, "lm/m2"),
    "min": (60, "s"),
    "h": (3600, "s"),
    "d": (86400, "s"),
    "l": (1e-3, "m3"),
    "L": (1e-3, "m3"),
    "t": (1e3, "kg"),
    "bar": (1e5, "Pa"),
    "deg": (math.pi / 180, "rad"),
    "rev": (math.tau, "rad"),
    "rpm": (1, "rev/min"),
    "Wh": (1, "W.h"),
    "Ah": (1, "A.h"),
    "Nm": (1, "N.m"),
    "%": (0.01, "1"),
    "degC": (1, "K"),
    "degF": (5 / 9, "K"),
    "degRk": (5 / 9, "K"),
    "ohm": (1, "Ohm"),
    "in": (0.0254, "m"),
    "ft": (0.3048, "m"),
    "lbf": (4.4482216152605, "N"),
    "psi": (1, "lbf/in2"),
}
#: Kelvins at a scale's zero. In a compound such as `degC/s` a temperature is a difference, and has none.
_ZEROS = {"degC": 273.15, "degF": 459.67 * 5 / 9}
#: These take no prefix, or a pint would be a picotonne.
_BARE = {"1", "%", "kg", "t", "min", "h", "d", "rev", "rpm", "in", "ft", "degRk", *_ZEROS}
_FACTOR = re.compile(r"([A-Za-zµ%]+|1)\^?([+-]?\d{1,2})?")


@dataclass(frozen=True)
class Unit:
    """`value × factor + offset` is the value in base units, whose exponents are in the order of `BASES`."""

    exponents: tuple[int, ...] = (0,) * len(BASES)
    factor: float = 1.0
    offset: float = 0.0

    def times(self, other: Unit, power: int) -> Unit:
        exponents = tuple(a + b * power for a, b in zip(self.exponents, other.exponents, strict=True))
        return Unit(exponents, self.factor * other.factor**power)

    def without_angle(self) -> Unit:
        return replace(self, exponents=(*self.exponents[:-1], 0))

    def is_like(self, other: Unit) -> bool:
        """Whether a number means the same in both."""
        same = self.exponents == other.exponents and math.isclose(self.offset, other.offset)
        return same and math.isclose(self.factor, other.factor)


@functools.lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit | None:
    """`kg.m/s2` or `J/(kg.K)`. None if it is not understood."""
    text = text.strip().replace("°", "deg")
    result = Unit()
    for position, group in enumerate(text.split("/")):
        for word in re.split(r"[.*·]", re.sub(r"^\((.*)\)$", r"\1", group.strip())):
            found = _FACTOR.fullmatch(word)
            if not (found and (named := _named(found[1]))):
                return None
            try:
                result = result.times(named, int(found[2] or 1) * (-1 if position else 1))
            except (OverflowError, ZeroDivisionError):
                return None
    return replace(result, offset=_ZEROS.get(text, 0.0)) if 0 < result.factor < math.inf else None


def _named(name: str, prefixed: bool = False) -> Unit | None:
    if prefixed and name in _BARE:
        return None
    if name in BASES or name == "1":
        return Unit(tuple(int(base == name) for base in BASES))
    if name in _DERIVED:
        factor, definition = _DERIVED[name]
        return Unit(factor=factor).times(parse_unit(definition) or Unit(), 1)
    for prefix, power in () if prefixed else _PREFIXES.items():
        if name.startswith(prefix) and (rest := _named(name.removeprefix(prefix), True)):
            return Unit(factor=10.0**power).times(rest, 1)
    return None
