"""Reads the shapes that are made of points: meshes, heightfields and outlines."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom

from lunco.rigid.materials import bound_material
from lunco.rigid.owners import pose_of
from lunco.rigid.polyhedra import dimensions, hull, is_convex, skin, weld
from lunco.rigid.poses import Array, inverse
from lunco.rigid.shapes import Form, Shape
from lunco.rigid.solids import plain
from lunco.stage import Stage, applied_schemas
from lunco.stage.arrays import Indices
from lunco.stage.polygons import Polygons

_COARSER = ("convexDecomposition", "meshSimplification")
_APPROXIMATIONS = ("none", "convexHull", "boundingSphere", "boundingCube", *_COARSER)
_EVEN = 1e-3  # of a cell, by which a heightfield's point may miss its place


def read_mesh(stage: Stage, prim: Usd.Prim) -> Form:
    """The form of a Mesh or BasisCurves."""
    pose = pose_of(stage, prim)[0]
    linear = (inverse(pose) @ stage.world(prim))[:3, :3]
    points = _array(stage, prim, "points").reshape(-1, 3) * stage.metres @ linear.T
    if not (len(points) and np.isfinite(points).all() and np.ptp(points, axis=0).any()):
        raise stage.refusal(prim, "is a collider with no size", "Give it points that are finite and apart.")
    if prim.GetAttribute("points").ValueMightBeTimeVarying():
        stage.warn(prim.GetAttribute("points"), "collides as it is at the start", "Keep one sample.")
    low, high = points.min(axis=0), points.max(axis=0)
    pose[:3, 3] += pose[:3, :3] @ (low + high) / 2
    points, size = points - (low + high) / 2, np.maximum(high - low, skin(points)) / 2
    _warn_of_subsets(stage, prim)

    def made(shape: Shape, corners: Array, faces: Indices) -> Form:
        return replace(plain(shape, size, pose), points=corners, faces=faces)

    if "LunCoHeightfieldAPI" in applied_schemas(prim):
        return _heightfield(stage, prim, points, size, pose)
    kind = stage.choice(prim, "physics:approximation", "none", _APPROXIMATIONS)
    if kind == "boundingCube":
        return plain("box", size, pose)
    if kind == "boundingSphere":
        return plain("ellipsoid", np.full(3, np.linalg.norm(points, axis=1).max()), pose)
    if kind == "convexHull":
        if dimensions(points) < 2:
            raise stage.refusal(prim, "has no hull: its points lie on a line", "Use a Capsule.")
        return made("hull", *hull(points))
    if kind in _COARSER:
        message = f"{kind} is not computed: the exact shape stands in"
        stage.warn(prim.GetAttribute("physics:approximation"), message, 'Author "none", or several convex hulls.')
    if prim.IsA(UsdGeom.BasisCurves):
        radius = _width(stage, prim) / 2 * abs(float(np.linalg.det(linear))) ** (1 / 3)
        return replace(made("outline", points, _segments(stage, prim, points)), size=size + radius, radius=radius)
    points, faces = weld(points, _triangles(stage, prim, points))
    if not len(faces):
        raise stage.refusal(prim, "is a collider with no faces", 'Author some, or the approximation "convexHull".')
    backwards = (stage.value(prim, "orientation") == "leftHanded") != (np.linalg.det(linear) < 0)
    faces = faces[:, ::-1] if backwards else faces
    return made("hull" if is_convex(points, faces) else "mesh", points, faces)


def _array(stage: Stage, prim: Usd.Prim, name: str) -> Array:
    value = stage.value(prim, name)
    return np.array(() if value is None else value, np.float64)


def _triangles(stage: Stage, prim: Usd.Prim, points: Array) -> Indices:
    names = ("faceVertexCounts", "faceVertexIndices", "holeIndices")
    counts, corners, holes = (_array(stage, prim, name).astype(np.int64) for name in names)
    valid, reason = UsdGeom.Mesh.ValidateTopology(corners.tolist(), counts.tolist(), len(points))
    if not valid or (counts < 0).any():
        raise stage.refusal(prim, f"has faces that are not valid: {reason or 'a count is negative'}", "Correct them.")
    polygons = Polygons(counts, corners, len(points))
    triangles = polygons.triangulate(points)
    return corners[triangles[~np.isin(polygons.faces[triangles[:, 0]], holes)]]


def _warn_of_subsets(stage: Stage, prim: Usd.Prim) -> None:
    for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        if child.IsA(UsdGeom.Subset) and bound_material(stage, child) not in (None, bound_material(stage, prim)):
            stage.warn(child, "the solver does not use a subset's physics material", "Make it a Mesh of its own.")


def _width(stage: Stage, prim: Usd.Prim) -> float:
    widths = np.unique(_array(stage, prim, "widths"))
    if len(widths) != 1 or not 0 < widths[0] < np.inf:
        raise stage.refusal(prim, "is a collider, so it needs one width throughout", "Author `widths = [0.05]`.")
    return float(widths[0]) * stage.metres


def _segments(stage: Stage, prim: Usd.Prim, points: Array) -> Indices:
    if stage.value(prim, "type") != "linear":
        raise stage.refusal(prim, "cubic curves are not supported as colliders", 'Author `type = "linear"`.')
    counts = _array(stage, prim, "curveVertexCounts").astype(np.int64)
    if counts.sum() != len(points) or counts.min() < 2:
        message = f"has {len(points)} points, but its curveVertexCounts are {counts.tolist()}"
        raise stage.refusal(prim, message, "Make them agree, with two or more in each curve.")
    curves = Polygons(counts, np.arange(len(points)), len(points))
    segments = np.column_stack([curves.corners, curves.beside(1)])
    kept = (segments[:, 1] > segments[:, 0]) | (stage.value(prim, "wrap") == "periodic")
    if not (kept := kept & np.ptp(points[segments], axis=1).any(axis=1)).any():
        raise stage.refusal(prim, "is a collider with no size", "Give it points that are apart.")
    return np.asarray(segments[kept])


def _heightfield(stage: Stage, prim: Usd.Prim, points: Array, size: Array, pose: Array) -> Form:
    """Its heights are along the prim's own up axis, which becomes z."""
    order = [0, 1, 2] if stage.z_up else [2, 0, 1]
    pose[:3, :3], points, size = pose[:3, order], points[:, order], size[order]
    gaps = np.diff(np.sort(points[:, :2], axis=0), axis=0)
    shape = (gaps > gaps.max(axis=0) / 2).sum(axis=0) + 1
    places = (points[:, :2] / size[:2] + 1) / 2 * (shape - 1)
    cells = np.rint(places).astype(np.int64) @ [1, shape[0]]
    uneven = np.abs(places - np.rint(places)).max() > _EVEN
    if shape.min() < 2 or uneven or not np.array_equal(np.sort(cells), np.arange(shape.prod())):
        remedy = "Give it one point at each place of an even grid across the up axis, or remove LunCoHeightfieldAPI."
        raise stage.refusal(prim, "is a heightfield, but its points are no grid", remedy)
    if len(_array(stage, prim, "holeIndices")):
        raise stage.refusal(prim, "is a heightfield, which cannot have holes", "Remove LunCoHeightfieldAPI.")
    grid = np.arange(len(points)).reshape(shape[::-1])
    a, b, c, d = (corner.ravel() for corner in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    faces = np.column_stack([a, b, c, a, c, d]).reshape(-1, 3)
    return replace(plain("heightfield", size, pose), points=points[np.argsort(cells)], faces=faces)
