"""Reads cloth."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.amounts import amount
from lunco.solvers.cloth.sheet import Sheet
from lunco.solvers.deformable.nodes import Lattice, Nodes
from lunco.solvers.deformable.read import (
    read_each,
    read_elasticity,
    read_indices,
    read_lattice,
    read_points,
    to_world,
)
from lunco.stage import Stage

_STRETCH_ONLY = 2  # of MjsFlex.elastic2d


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    return read_each(stage, scene, prims, _read)


def _triangles(stage: Stage, prim: Usd.Prim, count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The points of each, and the face that it comes from."""
    corners = read_indices(stage, prim, "faceVertexIndices", count)
    sizes = np.array(stage.vector(prim, "faceVertexCounts") or (), np.int64)
    if sizes.sum() != len(corners) or not np.isin(sizes, (3, 4)).all():
        remedy = "Author faceVertexCounts of 3 or 4 that add up to the length of faceVertexIndices."
        raise stage.refusal(prim, "is not made of triangles and quads, which cloth must be", remedy)
    if stage.vector(prim, "holeIndices"):
        raise stage.refusal(prim.GetAttribute("holeIndices"), "is not supported on cloth", "Remove those faces.")
    faces = np.split(corners, np.cumsum(sizes)[:-1])
    triangles = [face[[0, n - 1, n]] for face in faces for n in range(2, len(face))]
    return np.array(triangles), np.repeat(np.arange(len(sizes)), sizes - 2)


def read_cloth(stage: Stage, scene: Scene, prim: Usd.Prim) -> tuple[Lattice, NDArray[np.int64], float, float]:
    """Also the face of each triangle, the thickness and the clearance."""
    points = to_world(stage, prim, read_points(stage, prim, "Mesh"))
    triangles, faces = _triangles(stage, prim, len(points))
    sides = points[triangles] - points[np.roll(triangles, 1, axis=1)]
    areas, lengths = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2, np.linalg.norm(sides, axis=2)
    if (slivers := areas <= 0.01 * lengths.max(axis=1) ** 2).any():
        raise stage.refusal(prim, f"has a sliver in its face {faces[slivers][0]}", "Mesh it more evenly.")
    thickness = amount(stage, prim, "lunco:cloth:thickness", 0.0005, stage.metres)
    narrowest = float((2 * areas / lengths.max(axis=1)).min())
    clearance = amount(stage, prim, "lunco:cloth:clearance", min(0.005, narrowest / 4), stage.metres)
    if 2 * clearance >= narrowest:
        remedy = f"Author less than {narrowest / 2 / stage.metres:.3g}, or use larger faces."
        raise stage.refusal(prim.GetAttribute("lunco:cloth:clearance"), "makes neighbouring faces collide", remedy)
    return read_lattice(stage, scene, prim, points, triangles, areas * thickness), faces, thickness, clearance


def _read(stage: Stage, scene: Scene, prim: Usd.Prim) -> list[Part]:
    lattice, faces, thickness, clearance = read_cloth(stage, scene, prim)
    elasticity = read_elasticity(stage, prim, "cloth")
    nodes = Nodes(
        scene, lattice, clearance, radius=0.9 * clearance, thickness=thickness, elastic2d=_STRETCH_ONLY, **elasticity
    )
    drag = amount(stage, prim, "lunco:cloth:dragCoefficient", 1.2, zero=True)
    limit = amount(stage, prim, "lunco:cloth:tearStrain", math.inf)
    return [nodes, Sheet(lattice, faces, nodes.whole, drag, limit)]
