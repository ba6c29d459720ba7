"""Reads ropes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from pxr import Usd

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.amounts import amount
from lunco.solvers.deformable.nodes import Nodes
from lunco.solvers.deformable.read import read_each, read_lattice, read_points, to_world
from lunco.solvers.rope.links import Links
from lunco.stage import Stage


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    return read_each(stage, scene, prims, _read)


def _read(stage: Stage, scene: Scene, prim: Usd.Prim) -> list[Part]:
    points = to_world(stage, prim, read_points(stage, prim, "BasisCurves"))
    form = stage.value(prim, "type"), stage.value(prim, "wrap"), stage.vector(prim, "curveVertexCounts")
    if form != ("linear", "nonperiodic", (len(points),)):
        remedy = f'Author `type = "linear"`, `wrap = "nonperiodic"` and `curveVertexCounts = [{len(points)}]`.'
        raise stage.refusal(prim, "is not one open, linear curve, which a rope must be", remedy)
    widths = set(stage.vector(prim, "widths") or ())
    if len(widths) != 1 or not 0 < min(widths) < math.inf:
        raise stage.refusal(
            prim, "does not have one width, which a rope must", "Author `widths` with one value above 0."
        )
    radius = min(widths) / 2 * stage.metres * abs(float(np.linalg.det(stage.world(prim)[:3, :3]))) ** (1 / 3)
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if lengths.min() <= 2 * radius:
        link = int(np.argmin(lengths))
        message = f"has its points {link} and {link + 1} no further apart than it is wide"
        raise stage.refusal(prim, message, "Use fewer points, or a smaller width.")
    lengths *= amount(stage, prim, "lunco:rope:length", lengths.sum(), stage.metres) / lengths.sum()
    links = np.array([(link, link + 1) for link in range(len(lengths))])
    lattice = read_lattice(stage, scene, prim, points, links, math.pi * radius**2 * lengths)
    stiffness = amount(stage, prim, "lunco:rope:stiffness", 1e5, stage.kilograms * stage.metres)
    damping = amount(stage, prim, "lunco:rope:damping", 0.01, zero=True)
    return [Nodes(scene, lattice, radius=radius), Links(lattice, lengths, stiffness, damping, scene.z_up)]
