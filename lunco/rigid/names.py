"""A name in the MuJoCo model is a prim's path, and then perhaps a space and more."""

from __future__ import annotations

from typing import Any


def prim_of(name: str) -> str:
    return name.partition(" ")[0]


def geom_prims(model: Any) -> list[str]:
    """The prim of each geom, in MuJoCo's order."""
    return [prim_of(model.geom(geom).name) for geom in range(model.ngeom)]
