"""Reads a gprim or a subset: its geometry, its look and how it is blended."""

from __future__ import annotations

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from lunco.render.binds import Binds
from lunco.render.curves import read_curves
from lunco.render.looks import Looks
from lunco.render.meshes import Mesh, read_subset
from lunco.render.primitives import PRIMITIVES, primitive, read_primitive
from lunco.render.scene import Blend, Geometry, Gprim, Mask
from lunco.stage import Stage
from lunco.stage.stage import DEFINED

DRAWN = ("Mesh", *PRIMITIVES, "BasisCurves", "Points")
_MANY_POINTS = 1000  # from here on their balls are coarser


def has_material(subset: Usd.Prim) -> bool:
    names = (each.GetName() for each in subset.GetAuthoredRelationships() if each.GetTargets())
    return any(name.startswith("material:binding") and not name.endswith(":physics") for name in names)


class Gprims:
    """Native instances share their geometry, so it is read once."""

    def __init__(self, stage: Stage, binds: Binds) -> None:
        self._stage, self._looks = stage, Looks(stage, binds)
        self._meshes: dict[tuple[Sdf.Path, str], Mesh] = {}
        self._faces: dict[Sdf.Path, Mask] = {}
        self._geometries: dict[tuple[Sdf.Path, str], Geometry] = {}

    def read(self, prim: Usd.Prim, node: int, visible: bool, rendered: bool) -> Gprim | None:
        """None for a subset of a mesh that could not be read."""
        stage, is_subset = self._stage, prim.IsA(UsdGeom.Subset)
        owner = prim.GetParent() if is_subset else prim
        if is_subset and _shared(prim) not in self._faces:
            return None
        look, colour, translucent = self._looks.of(prim)
        if (key := (_shared(prim), look.uv_set)) not in self._geometries:
            self._geometries[key] = self._geometry(prim, owner, look.uv_set)
        geometry = self._geometries[key]
        colour = tuple(np.where(np.repeat(geometry.painted, (3, 1)), 1.0, colour).tolist())
        blend: Blend = "alpha" if translucent or geometry.painted[1] else "opaque"
        if stage.number(prim, "lunco:surface:additive", stage.number(owner, "lunco:surface:additive", 0)):
            blend = "additive"
        shadowless = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("doNotCastShadows")
        casts = not (shadowless and np.any(shadowless.Get(stage.start)))
        two_sides = bool(stage.value(owner, "doubleSided"))
        path = str(prim.GetPath())
        return Gprim(path, node, geometry, look, colour, blend, two_sides, visible and rendered, casts, rendered)

    def _geometry(self, prim: Usd.Prim, owner: Usd.Prim, uv_set: str) -> Geometry:
        stage, kind = self._stage, owner.GetTypeName()
        if kind == "BasisCurves":
            return read_curves(stage, prim)
        if kind == "Points":
            many = len(stage.value(prim, "points") or ()) >= _MANY_POINTS
            return primitive("Sphere", 0.5, 0.5, 0.5, sides=12 if many else 32)
        if kind != "Mesh":
            return read_primitive(stage, prim)
        if (key := (_shared(owner), uv_set)) not in self._meshes:
            self._meshes[key] = Mesh(stage, owner, uv_set)
        mesh = self._meshes[key]
        if subsets := [c for c in prim.GetFilteredChildren(DEFINED) if c.IsA(UsdGeom.Subset) and has_material(c)]:
            taken = np.zeros(mesh.n_faces, bool)
            self._faces |= {_shared(each): read_subset(stage, each, taken) for each in subsets}
            self._faces[_shared(prim)] = ~taken
        return mesh.geometry(self._faces.get(_shared(prim)))


def _shared(prim: Usd.Prim) -> Sdf.Path:
    """The same for a gprim or a subset in all native instances of one prototype."""
    if prim.IsA(UsdGeom.Subset):
        return _shared(prim.GetParent()).AppendChild(prim.GetName())
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()
