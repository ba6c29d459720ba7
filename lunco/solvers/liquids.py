"""What the water and the fluid share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from lunco.errors import RunError
from lunco.native import digest
from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.stage import Stage

_FRESH_WATER = 1000.0  # kg/m³


def positive(stage: Stage, prim: Usd.Prim, name: str, default: float, unit: float) -> float:
    """In SI, as the default is. `unit` is the stage's unit for it."""
    value = stage.number(prim, name, default / unit)
    if not 0 < value < math.inf:
        raise stage.refusal(prim.GetAttribute(name), f"is {value:g}", "Author a finite number above 0.")
    return value * unit


def read_density(stage: Stage, prim: Usd.Prim, name: str) -> float:
    return positive(stage, prim, name, _FRESH_WATER, stage.kilograms / stage.metres**3)


def read_size(stage: Stage, prim: Usd.Prim, name: str, count: int) -> Array:
    """Lengths that must be authored, in the stage's units."""
    size = np.array(stage.vector(prim, name, count) or [0])
    if not (np.isfinite(size).all() and size.min() > 0):
        raise stage.refusal(prim, "has no size", f"Author `double{count} {name}`, with lengths above 0.")
    return size


def supply(stage: Stage, prim: Usd.Prim, values: Mapping[str, tuple[Sdf.ValueTypeName, Any]]) -> None:
    """Give a prim the geometry that it is drawn with, beneath whatever is authored."""
    path, layer = prim.GetPath(), Sdf.Layer.CreateAnonymous()
    spec = Sdf.PrimSpec(layer, f"Liquid_{digest(str(path))}", Sdf.SpecifierOver)
    layer.defaultPrim = spec.name
    for name, (kind, value) in values.items():
        Sdf.AttributeSpec(spec, name, kind).default = value
    stage.underlay({path: (layer, {str(spec.path): stage.place(str(path))})})


def geoms_of(model: Any, colliders: Iterable[Collider], liquid: str) -> list[tuple[Collider, int]]:
    """The geoms that stand for each collider."""
    named: dict[str, list[int]] = {}
    for geom in range(model.ngeom):
        named.setdefault(model.geom(geom).name.partition(" ")[0], []).append(geom)
    found = []
    for collider in colliders:
        if collider.path not in named:
            raise RunError(f"{liquid} cannot act on {collider.path}, which is no solid. Use a convex collider.")
        found += [(collider, geom) for geom in named[collider.path]]
    return found


def mesh_triangles(model: Any, geom: int) -> Array:
    """The corners of a mesh geom's faces, in the geom's frame: faces × 3 × 3."""
    mesh = model.geom_dataid[geom]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return np.asarray(model.mesh_vert[model.mesh_vertadr[mesh] + faces], float)
