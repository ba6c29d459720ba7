"""Reads the sizes and rates that solvers are set with."""

from __future__ import annotations

import math

from pxr import Usd

from lunco.stage import Stage

_EXTREME = 1e30  # products of a few such numbers do not overflow


def amount(
    stage: Stage, prim: Usd.Prim, name: str, default: float | None, unit: float = 1, *, zero: bool = False
) -> float:
    """A finite number in SI, above 0 unless `zero` is allowed. `unit` is the stage's.

    `default` is in SI. With none, the attribute must be authored.
    """
    found = stage.vector(prim, name, 1)
    if found is None:
        if default is None:
            raise stage.refusal(prim, f"has no {name}", f"Author `double {name}`.")
        return default
    if not (0 < found[0] < math.inf or (zero and found[0] == 0)):
        remedy = f"Author a finite number, {'0 or more' if zero else 'above 0'}."
        raise stage.refusal(prim.GetAttribute(name), f"is {found[0]:g}", remedy)
    if found[0] and not 1 / _EXTREME <= found[0] <= _EXTREME:
        remedy = f"Author a number from {1 / _EXTREME:g} to {_EXTREME:g}."
        raise stage.refusal(prim.GetAttribute(name), f"is {found[0]:g}", remedy)
    return found[0] * unit
