"""Reads soft blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.deformable.nodes import Lattice, Nodes
from lunco.solvers.deformable.read import most_nodes, read_each, read_elasticity, read_lattice, read_points, to_world
from lunco.solvers.soft_block.gauge import Gauge
from lunco.stage import Stage

_NEO_HOOKEAN = 1  # of MjsFlex.elastic3d
STUD = 5e-5  # m


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    return read_each(stage, scene, prims, _read)


def _tetrahedra(grid: NDArray[np.int64]) -> NDArray[np.int64]:
    """Six to a cell, around its diagonal. Neighbouring cells mirror each other, so that no direction is favoured."""
    found = []
    for cell in np.ndindex(*(size - 1 for size in grid.shape)):
        odd = np.array(cell) % 2
        for order in itertools.permutations(np.diag(1 - 2 * odd)):
            found.append(grid[tuple(np.cumsum([cell + odd, *order], axis=0).T)])
    return np.array(found)


def read_block(stage: Stage, scene: Scene, prim: Usd.Prim) -> tuple[Lattice, NDArray[np.int64]]:
    """Also the nodes by their place in the box, which has a plane at every coordinate that a point of the mesh has."""
    points = read_points(stage, prim, "Mesh")
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    shares = np.round((points - low) / np.where(size, size, 1), 5)
    planes, places = zip(*(np.unique(column, return_inverse=True) for column in shares.T), strict=True)
    shape, outer = tuple(map(len, planes)), np.isin(shares, (0, 1))
    if len(np.unique(shares[outer.all(axis=1)], axis=0)) < 8 or not outer.any(axis=1).all():
        remedy = "Author a box along the prim's axes: its eight corners, and any further points on its faces."
        raise stage.refusal(prim, "is not a box, which a soft block must be", remedy)
    if math.prod(shape) > (most := most_nodes(stage, prim)):
        message = f"needs {math.prod(shape)} nodes, and the limit is {most}"
        raise stage.refusal(prim, message, "Use fewer points, in straight rows.")
    grid = np.arange(math.prod(shape)).reshape(shape)
    positions = to_world(stage, prim, low + size * np.array(list(itertools.product(*planes))))
    corner = shares[outer.all(axis=1)][0]  # the cuts start from the mesh's first corner, whichever way its axes point
    elements = _tetrahedra(np.flip(grid, tuple(np.flatnonzero(corner).tolist())))
    volumes = np.linalg.det(positions[elements[:, 1:]] - positions[elements[:, :1]]) / 6
    elements[volumes < 0] = elements[volumes < 0][:, [0, 2, 1, 3]]
    return read_lattice(stage, scene, prim, positions, elements, np.abs(volumes), grid[places]), grid


def _read(stage: Stage, scene: Scene, prim: Usd.Prim) -> list[Part]:
    lattice, grid = read_block(stage, scene, prim)
    elasticity = read_elasticity(stage, prim, "softBlock")
    alone = mujoco.mjtFlexSelf.mjFLEXSELF_NONE
    nodes = Nodes(scene, lattice, STUD, radius=0, selfcollide=alone, elastic3d=_NEO_HOOKEAN, **elasticity)
    return [nodes, Gauge(lattice, grid, stage.up)]
