"""Reads the geometry of a gprim."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from lunco.render.primitives import primitive
from lunco.render.scene import Array, Geometry
from lunco.stage import Stage

Indices = NDArray[np.int64]

DRAWN = ("Mesh", "Cube", "Sphere", "Cylinder", "Cone", "Capsule", "Plane")


def read_geometry(stage: Stage, prim: Usd.Prim) -> Geometry:
    kind = prim.GetTypeName()
    if kind == "Mesh":
        return _read_mesh(stage, prim)

    def half(name: str) -> float:
        return stage.number(prim, name, stage.value(prim, name), least=0) * stage.metres / 2

    if kind in ("Cube", "Sphere"):
        size = half("size") if kind == "Cube" else 2 * half("radius")
        return primitive(kind, size, size, size)
    axis = stage.choice(prim, "axis", "Z", ("X", "Y", "Z"))
    if kind == "Plane":  # USD lays the width along x, or along z for the axis X
        across = half("width"), half("length")
        return primitive(kind, *(across if axis == "Z" else across[::-1]), 0.0, axis)
    return primitive(kind, 2 * half("radius"), 2 * half("radius"), half("height"), axis)


def _read_mesh(stage: Stage, prim: Usd.Prim) -> Geometry:
    def array(name: str, dtype: type) -> NDArray[np.generic]:
        value = stage.value(prim, name)
        return np.array([] if value is None else value, dtype)

    points = np.asarray(array("points", float), np.float64).reshape(-1, 3) * stage.metres
    counts, corners = (np.asarray(array(name, int), np.int64) for name in ("faceVertexCounts", "faceVertexIndices"))
    if counts.sum() != len(corners) or (counts < 0).any():
        message = f"has {len(corners)} faceVertexIndices, but its faceVertexCounts add up to {counts.sum()}"
        raise stage.refusal(prim, message, "Make them agree.")
    if ((corners < 0) | (corners >= len(points))).any() or not np.isfinite(points).all():
        raise stage.refusal(prim, "has a face on a point that is missing or not finite", "Correct its points.")
    faces = np.repeat(np.arange(len(counts)), counts)
    lookup = {"constant": 0 * faces, "uniform": faces, "faceVarying": np.arange(len(corners))}

    def by_corner(name: str, values: object, interpolation: str, width: int) -> Array | None:
        if values is None:
            return None
        rows, wanted = np.array(values, np.float64), lookup.get(interpolation, corners)
        if rows.size != len(rows) * width or len(rows) <= wanted.max(initial=-1):
            stage.warn(prim, f"its {name} do not fit their interpolation, {interpolation}", "They are left out.")
            return None
        return np.asarray(rows.reshape(-1, width)[wanted])

    def primvar(name: str, width: int) -> Array | None:
        found = UsdGeom.PrimvarsAPI(prim).GetPrimvar(name)
        if not found or found.GetInterpolation() == "constant":
            return None
        return by_corner(f"primvars:{name}", found.ComputeFlattened(stage.start), found.GetInterpolation(), width)

    normals = primvar("normals", 3)
    if normals is None:
        normals = by_corner("normals", stage.value(prim, "normals"), UsdGeom.Mesh(prim).GetNormalsInterpolation(), 3)
    given = [(primvar("st", 2), 2, 0.0), (primvar("displayColor", 3), 3, 1.0), (primvar("displayOpacity", 1), 1, 1.0)]
    extras = [np.full((len(corners), width), fill) if rows is None else rows for rows, width, fill in given]
    smooth = stage.value(prim, "subdivisionScheme") not in ("none", "bilinear")
    handed = -1 if stage.value(prim, "orientation") == "leftHanded" else 1
    holes = array("holeIndices", int)

    def vertices() -> NDArray[np.float32]:
        triangles, areas = _triangulate(points[corners], counts)
        shading = normals
        if shading is None:
            shading = handed * areas[faces]
            if smooth:
                summed = np.zeros_like(points)
                np.add.at(summed, corners, shading)
                shading = summed[corners]
            shading = shading / np.maximum(np.linalg.norm(shading, axis=1, keepdims=True), 1e-300)
        kept = triangles[~np.isin(faces[triangles[:, 0]], holes), ::handed]
        return np.hstack([points[corners], shading, *extras])[kept.ravel()].astype(np.float32)

    return Geometry(vertices, np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else np.zeros((2, 3)))


def _triangulate(corners: Array, counts: Indices) -> tuple[Indices, Array]:
    """Triangles as indices of corners, and each face's area vector. A face is a fan if that covers it."""
    starts, sizes = np.cumsum(counts) - counts, np.maximum(counts - 2, 0)
    face = np.repeat(np.arange(len(counts)), sizes)
    rank = np.arange(len(face)) - (np.cumsum(sizes) - sizes)[face]
    triangles = starts[face, np.newaxis] + np.column_stack([0 * rank, rank + 1, rank + 2])
    a, b, c = corners[triangles.T]
    turns, areas = np.cross(b - a, c - a), np.zeros((len(counts), 3))
    np.add.at(areas, face, turns)
    for concave in np.unique(face[np.sum(turns * areas[face], axis=1) < 0]):
        outline = corners[starts[concave] :][: counts[concave]]
        triangles[face == concave] = starts[concave] + np.array(_clip_ears(outline, areas[concave]))
    return triangles, areas


def _clip_ears(outline: Array, normal: Array) -> list[list[int]]:
    left, triangles = list(range(len(outline))), []

    def is_ear(triangle: list[int]) -> bool:
        own, others = outline[triangle], outline[[n for n in left if n not in triangle]]
        edges = np.roll(own, -1, axis=0) - own
        inside = (np.cross(edges, others[:, np.newaxis] - own) @ normal >= 0).all(axis=1)
        return bool(np.cross(edges[0], edges[1]) @ normal > 0 and not inside.any())

    while len(left) > 2:
        candidates = [[left[n - 2], left[n - 1], left[n]] for n in range(len(left))]
        triangles.append(next(filter(is_ear, candidates), candidates[0]))
        left.remove(triangles[-1][1])
    return triangles
