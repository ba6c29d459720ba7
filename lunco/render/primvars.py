"""Reads arrays and primvars, and checks their sizes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pxr import Usd, UsdGeom

from lunco.render.scene import Array, Indices
from lunco.stage import Stage
from lunco.text import counted


class Primvar(NamedTuple):
    #: A row for each point, face or whatever else the interpolation says.
    rows: Array
    interpolation: str


def read_integers(stage: Stage, prim: Usd.Prim, name: str) -> Indices:
    value = stage.value(prim, name)
    return np.array(() if value is None else value, np.int64)


def read_points(stage: Stage, prim: Usd.Prim, name: str = "points") -> Array:
    """(n, 3), in metres."""
    value = stage.value(prim, name)
    points = np.array(() if value is None else value, np.float64).reshape(-1, 3) * stage.metres
    if not np.isfinite(points).all():
        first = np.argwhere(~np.isfinite(points))[0, 0]
        raise stage.refusal(prim.GetAttribute(name), f"point {first} is not finite", "Correct it.")
    warn_of_animation(stage, prim.GetAttribute(name), "Keep one sample.")
    return points


def warn_of_animation(stage: Stage, attribute: Usd.Attribute, remedy: str) -> None:
    if attribute and attribute.ValueMightBeTimeVarying() and attribute.GetPath() not in stage.heeded:
        stage.warn(attribute, "is drawn as it is at the start: its animation is not played", remedy)
        stage.heeded.add(attribute.GetPath())


def check_range(stage: Stage, attribute: Usd.Attribute, chosen: Indices, count: int, noun: str) -> None:
    if len(wrong := chosen[(chosen < 0) | (chosen >= count)]):
        message = f"names {noun} {wrong[0]}, but there {'is' if count == 1 else 'are'} {counted(count, noun)}"
        raise stage.refusal(attribute, message, "Correct it. The first is number 0.")


def read_primvar(stage: Stage, prim: Usd.Prim, name: str, width: int, sizes: Mapping[str, int]) -> Primvar | None:
    """`sizes` has the number of values for each interpolation. One that does not fit is reported and left out.

    For `normals` and `widths`, the attribute of that name stands in for the primvar.
    """
    primvar, chosen = UsdGeom.PrimvarsAPI(prim).GetPrimvar(name), None
    if primvar and primvar.HasAuthoredValue():
        attribute, interpolation = primvar.GetAttr(), primvar.GetInterpolation()
        if primvar.IsIndexed():
            chosen = read_integers(stage, prim, primvar.GetIndicesAttr().GetName())
    elif name in ("normals", "widths") and (attribute := prim.GetAttribute(name)):
        interpolation = attribute.GetMetadata("interpolation") or "vertex"
    else:
        return None
    if (value := stage.value(prim, attribute.GetName())) is None or not (rows := np.asarray(value)).size:
        return None
    count = len(rows) if attribute.GetTypeName().isArray else 1
    given = count if chosen is None else len(chosen)
    if given == 1 and name == "widths":
        interpolation = "constant"
    wanted = {"constant": 1, **sizes}.get(interpolation)
    if rows.dtype.kind not in "iuf" or rows.size != count * width:
        fault = f"is a {attribute.GetTypeName()}, but each value needs {counted(width, 'number')}"
    elif wanted is None:
        fault = f"has the interpolation '{interpolation}', which is none of constant, {', '.join(sizes)}"
    elif given != wanted:
        fault = f"has {counted(given, 'value')}, but its interpolation, {interpolation}, needs {wanted}"
    elif chosen is not None and ((chosen < 0) | (chosen >= count)).any():
        fault = f"has an index outside its {counted(count, 'value')}"
    elif not np.isfinite(rows).all():
        fault = "has a value that is not finite"
    else:
        rows = rows.astype(np.float64).reshape(count, width)
        return Primvar(rows if chosen is None else rows[chosen], interpolation)
    stage.warn(attribute, fault, "Correct it. Until then it is not drawn as authored.")
    return None


def read_paint(stage: Stage, prim: Usd.Prim, sizes: Mapping[str, int]) -> tuple[Primvar | None, Primvar | None]:
    """`displayColor` and `displayOpacity`, where they are not constant."""
    found = read_primvar(stage, prim, "displayColor", 3, sizes), read_primvar(stage, prim, "displayOpacity", 1, sizes)
    colour, opacity = (each if each and each.interpolation != "constant" else None for each in found)
    return colour, opacity


def read_widths(stage: Stage, prim: Usd.Prim, sizes: Mapping[str, int]) -> Primvar:
    """In metres."""
    widths = read_primvar(stage, prim, "widths", 1, sizes)
    if not widths:
        if sizes["vertex"]:
            stage.warn(prim, "is drawn 1 cm wide: it has no widths", "Author widths.")
        return Primvar(np.array([[0.01]]), "constant")
    if (widths.rows < 0).any():
        raise stage.refusal(prim, f"has the width {widths.rows.min():g}", "Author 0 or more.")
    return widths._replace(rows=widths.rows * stage.metres)
