"""Reads a Mesh. Its arrays are checked at once, and it is tessellated when it is first drawn."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from pxr import Sdf, Usd, UsdGeom

from lunco.render.primvars import Primvar, check_range, read_integers, read_paint, read_points, read_primvar
from lunco.render.scene import Array, Geometry, Indices, Mask, Skin, Stencil, Surface
from lunco.render.subdivision import Subdivision
from lunco.stage import Stage
from lunco.stage.arrays import box_around, totals, unit
from lunco.stage.polygons import Polygons, area_vectors
from lunco.text import suggest

_UV_SETS = ("st", "st0", "st_0", "uv", "UVMap", "map1")
_MOST_QUADS = 500_000  # that subdivision may make


class _Layout(NamedTuple):
    """What stays the same when the points move."""

    levels: list[Subdivision]
    polygons: Polygons
    #: For each triangle: its points, its vertices, its face among `polygons`, and its face as authored.
    points: Indices
    vertices: Indices
    faces: Indices
    authored: Indices
    #: For each interpolation, the row that each vertex takes.
    lookup: dict[str, Indices]
    shading: np.ndarray


class Mesh:
    def __init__(self, stage: Stage, prim: Usd.Prim, uv_set: str) -> None:
        self._points = points = read_points(stage, prim)
        counts, corners = (read_integers(stage, prim, name) for name in ("faceVertexCounts", "faceVertexIndices"))
        if (counts < 0).any():
            raise stage.refusal(prim.GetAttribute("faceVertexCounts"), f"has the count {counts.min()}", "Correct it.")
        if counts.sum() != len(corners):
            message = f"has {len(corners)} faceVertexIndices, but its faceVertexCounts add up to {counts.sum()}"
            raise stage.refusal(prim, message, "Make them agree.")
        check_range(stage, prim.GetAttribute("faceVertexIndices"), corners, len(points), "point")
        self._counts, self._corners, self.n_faces = counts, corners, len(counts)
        holes = read_integers(stage, prim, "holeIndices")
        check_range(stage, prim.GetAttribute("holeIndices"), holes, len(counts), "face")
        self._solid = np.ones(len(counts), bool)
        self._solid[holes] = False
        self._handed = -1 if stage.choice(prim, "orientation", "", ("leftHanded", "rightHanded"))[0] == "l" else 1
        scheme = stage.choice(prim, "subdivisionScheme", "", ("catmullClark", "loop", "bilinear", "none"))
        self._levels = _levels(stage, prim, scheme, len(corners))
        sizes = {"uniform": len(counts), "varying": len(points), "vertex": len(points), "faceVarying": len(corners)}
        self._normals = None if self._levels else read_primvar(stage, prim, "normals", 3, sizes)
        self._uv = read_primvar(stage, prim, _uv_name(stage, prim, uv_set), 2, sizes)
        self._paint = read_paint(stage, prim, sizes)
        self._smooth = self._normals.interpolation != "uniform" if self._normals else scheme in ("catmullClark", "loop")

    def geometry(self, faces: Mask | None = None) -> Geometry:
        """Of the whole mesh, or of some faces."""

        def tessellate(points: Array | None, present: Mask | None) -> Surface:
            if faces is None:
                return self._surface(points, present)[0]
            surface, authored = self._at_rest if points is None and present is None else self._surface(points, present)
            used, triangles = np.unique(surface.triangles[faces[authored]], return_inverse=True)
            return Surface(surface.points[used], surface.shading[used], triangles.reshape(-1, 3))

        own = self._points if faces is None else self._points[self._corners[np.repeat(faces, self._counts)]]
        painted = self._paint[0] is not None, self._paint[1] is not None
        bounds = box_around(own if len(own) else self._points)
        return Geometry(tessellate, bounds, self._points, self.n_faces, painted, functools.partial(self._skin, faces))

    def _skin(self, faces: Mask | None) -> Skin:
        """It gives the same vertices as `tessellate`."""
        layout, polygons = self._layout, self._layout.polygons
        kept = self._solid[layout.authored]
        normals = [Stencil(layout.faces[kept], np.arange(kept.sum()), np.ones(kept.sum()), len(polygons.counts))]
        if self._smooth:
            normals.append(Stencil(polygons.corners, polygons.faces, np.ones(len(polygons.faces)), polygons.n_points))
        vertices = np.column_stack([layout.lookup["vertex"], layout.lookup["vertex" if self._smooth else "uniform"]])
        if faces is not None:
            vertices = vertices[np.unique(layout.vertices[kept & faces[layout.authored]])]
        points = tuple(stencil for level in layout.levels for stencil in level.stencils)
        return Skin(points, layout.points[kept], tuple(normals), vertices)

    @functools.cached_property
    def _at_rest(self) -> tuple[Surface, Indices]:
        return self._surface(None, None)

    @functools.cached_property
    def _layout(self) -> _Layout:
        polygons, points = Polygons(self._counts, self._corners, len(self._points)), self._points
        levels, primvars, authored = [], [self._normals, self._uv, *self._paint], np.arange(self.n_faces)
        for _ in range(self._levels):
            levels.append(level := Subdivision(polygons))
            primvars = [each and level.primvar(each) for each in primvars]
            authored, polygons, points = authored[polygons.faces], level.polygons, level.points(points)
        triangles = polygons.triangulate(points)[:, :: self._handed]
        if self._smooth and not any(each and each.interpolation in ("uniform", "faceVarying") for each in primvars):
            vertices, lookup = polygons.corners[triangles], {"vertex": np.arange(len(points))}
        else:  # a vertex for each corner
            vertices = triangles
            lookup = {"vertex": polygons.corners, "uniform": polygons.faces}
            lookup["faceVarying"] = np.arange(len(polygons.corners))
        lookup |= {"varying": lookup["vertex"], "constant": np.zeros(1, np.int64)}
        shading = np.zeros((len(lookup["vertex"]), 9), np.float32)
        shading[:, 5:] = 1
        for each, start in zip(primvars, (0, 3, 5, 8), strict=True):
            if each:
                shading[:, start : start + each.rows.shape[1]] = each.rows[lookup[each.interpolation]]
        faces = polygons.faces[triangles[:, 0]]
        return _Layout(levels, polygons, polygons.corners[triangles], vertices, faces, authored[faces], lookup, shading)

    def _surface(self, moved: Array | None, present: Mask | None) -> tuple[Surface, Indices]:
        """With the authored face of each triangle."""
        layout, points = self._layout, self._points if moved is None else moved
        for level in layout.levels:
            points = level.points(points)
        kept = (self._solid if present is None else self._solid & present)[layout.authored]
        shading = layout.shading
        if moved is not None or not self._normals:
            polygons, shading = layout.polygons, shading.copy()
            areas = totals(layout.faces[kept], area_vectors(points, layout.points[kept]), len(polygons.counts))
            normals = Primvar(areas, "uniform")
            if self._smooth:
                normals = Primvar(totals(polygons.corners, areas[polygons.faces], len(points)), "vertex")
            shading[:, :3] = unit(normals.rows)[layout.lookup[normals.interpolation]]
        return Surface(points[layout.lookup["vertex"]], shading, layout.vertices[kept]), layout.authored[kept]


def read_subset(stage: Stage, prim: Usd.Prim, taken: Mask) -> Mask:
    """The faces of a GeomSubset. They are added to those that are `taken`, of which it may name none."""
    stage.choice(prim, "elementType", "face", ("face",))
    chosen = read_integers(stage, prim, "indices")
    check_range(stage, prim.GetAttribute("indices"), chosen, len(taken), "face")
    if len(shared := chosen[taken[chosen]]):
        message = f"names face {shared[0]}, to which another subset binds a material"
        raise stage.refusal(prim.GetAttribute("indices"), message, "Keep each face in one of them.")
    faces = np.zeros_like(taken)
    faces[chosen] = taken[chosen] = True
    return faces


def _levels(stage: Stage, prim: Usd.Prim, scheme: str, n_corners: int) -> int:
    """Catmull-Clark is also USD's fallback, which most who leave the scheme out do not mean."""
    attribute = prim.GetAttribute("subdivisionScheme")
    if scheme in ("none", "bilinear") or not attribute.HasAuthoredValue():
        return 0
    if scheme == "loop":
        reason = "Loop subdivision is not supported"
    elif any(len(read_integers(stage, prim, name)) for name in ("creaseIndices", "cornerIndices")):
        reason = "creases and sharp corners are not supported"
    elif (rule := stage.value(prim, "interpolateBoundary")) != "edgeAndCorner":
        reason = f"the interpolateBoundary '{rule}' is not supported"
    elif n_corners > _MOST_QUADS:
        reason = f"it would have over {_MOST_QUADS:,} faces"
    else:
        return 2 if 4 * n_corners <= _MOST_QUADS else 1
    stage.warn(attribute, f"the cage is drawn, not subdivided: {reason}", 'Subdivide it beforehand, and author "none".')
    return 0


def _uv_name(stage: Stage, prim: Usd.Prim, wanted: str) -> str:
    found = {each.GetPrimvarName(): each for each in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues()}
    typed = [name for name, each in found.items() if each.GetTypeName().role == Sdf.ValueRoleNames.TextureCoordinate]
    if wanted not in ("", "st", *found):
        stage.warn(prim, f"has no primvars:{wanted}, which its material reads", suggest(wanted, found, "Author it."))
    return next((name for name in (wanted, *_UV_SETS, *typed) if name in found), "st")
