"""Reads fluids."""

from __future__ import annotations

import math

import numpy as np
from pxr import Sdf, Usd, Vt

from lunco.rigid.owners import owner, pose_of
from lunco.rigid.part import Part
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.amounts import amount
from lunco.solvers.fluid.part import Fluid, Particles
from lunco.solvers.liquids import read_density, read_size, supply
from lunco.solvers.unmet import report_unmet
from lunco.stage import Stage

_MOST_PARTICLES = 100_000
#: For stability, in a substep: the spacings that sound may cross, and the viscosity's share of a spacing squared.
_COURANT, _DIFFUSION = 0.5, 0.08
_MOST_COMPRESSION = 0.05


def read_parts(stage: Stage, scene: Scene, prims: list[Usd.Prim]) -> list[Part]:
    report_unmet(stage, scene, prims)
    parts: list[Part] = []
    for path in [prim.GetPath() for prim in prims]:
        with stage.reading(prim := stage.usd.GetPrimAtPath(path)):
            parts.append(Particles(scene, _fluid(stage, scene, prim)))
    return parts


def _fluid(stage: Stage, scene: Scene, prim: Usd.Prim) -> Fluid:
    if prim.GetTypeName() != "Points" or stage.value(prim, "points"):
        raise stage.refusal(prim, "is a fluid, which makes its own particles", "Make it a Points prim with no points.")
    if body := owner(stage, prim):
        raise stage.refusal(
            prim, f"is a fluid below the body {body}", "Move it out. The body's colliders will hold it."
        )
    pose, scale = pose_of(stage, prim)
    if not np.allclose(scale, 1):
        raise stage.refusal(prim, "is a fluid that is scaled", "Set lunco:fluid:size instead.")
    size = read_size(stage, prim, "lunco:fluid:size", 3) * stage.metres
    spacing = amount(stage, prim, "lunco:fluid:spacing", 0.05, stage.metres)
    block = _block(stage, prim, size, spacing)
    gravity = float(np.linalg.norm(scene.gravity))
    up = -scene.gravity / gravity if gravity else stage.up
    points = block @ pose[:3, :3].T + pose[:3, 3]

    substep = stage.dt / scene.substeps
    sound = amount(stage, prim, "lunco:fluid:soundSpeed", _COURANT * spacing / substep, stage.metres)
    thinnest = 0.1 * spacing * math.sqrt(max(gravity, 1) * spacing)
    viscosity = amount(stage, prim, "lunco:fluid:viscosity", thinnest, stage.metres**2)
    head = gravity * (np.ptp(points @ up) + spacing)
    needed = math.sqrt(head / _MOST_COMPRESSION)
    rate = max(max(sound, needed) / (_COURANT * spacing), viscosity / (_DIFFUSION * spacing**2))
    if rate * substep > 1 + 1e-6:
        remedy = f"Author `int lunco:substeps = {math.ceil(rate * stage.dt)}` on the PhysicsScene, or a wider spacing."
        raise stage.refusal(prim, "needs shorter substeps for its depth, sound speed and viscosity", remedy)
    if sound < needed:
        remedy = f"Author a lunco:fluid:soundSpeed of {needed / stage.metres * 1.01:.3g} or more."
        raise stage.refusal(prim, f"would be compressed by {head / sound**2:.0%} under its own weight", remedy)

    density, walls = read_density(stage, prim, "lunco:fluid:density"), _walls(stage, scene, prim)
    given = stage.vector(prim, "lunco:fluid:velocity", 3) or (0, 0, 0)
    if not np.isfinite(given).all():
        raise stage.refusal(prim.GetAttribute("lunco:fluid:velocity"), f"is {given}", "Author finite numbers.")
    velocity = pose[:3, :3] @ given * stage.metres
    geometry = {
        "points": (Sdf.ValueTypeNames.Point3fArray, Vt.Vec3fArray.FromNumpy(block / stage.metres)),
        "widths": (Sdf.ValueTypeNames.FloatArray, [1.3 * spacing / stage.metres] * len(block)),
    }
    path = str(prim.GetPath())
    supply(stage, prim, geometry)
    return Fluid(path, points, velocity, up, spacing, density, sound, viscosity, walls)


def _block(stage: Stage, prim: Usd.Prim, size: Array, spacing: float) -> Array:
    """A cubic lattice about the prim's origin."""
    counts = np.floor(size / spacing + 1e-4)
    if not 1 <= counts.prod() <= _MOST_PARTICLES:
        remedy = f"Choose a lunco:fluid:spacing that gives from 1 to {_MOST_PARTICLES:,}."
        raise stage.refusal(prim, f"would have {counts.prod():,.0f} particles", remedy)
    if (filled := (counts * spacing / size).prod()) < 0.99:
        stage.warn(prim, f"fills only {filled:.0%} of its size", "Make its sides multiples of lunco:fluid:spacing.")
    return np.asarray((np.indices(counts.astype(int).tolist()).reshape(3, -1).T - (counts - 1) / 2) * spacing)


def _walls(stage: Stage, scene: Scene, prim: Usd.Prim) -> tuple[Collider, ...]:
    ignored = [other.GetPath() for other in stage.targets(prim, "lunco:fluid:ignored")]
    met = (c for c in scene.colliders if c.enabled and scene.filters.may_collide(str(prim.GetPath()), c.path))
    walls = tuple(c for c in met if not any(map(Sdf.Path(c.path).HasPrefix, ignored)))
    for wall in walls:
        if wall.shape == "outline":
            remedy = "Build that from other colliders, or name it in lunco:fluid:ignored."
            raise stage.refusal(prim, f"cannot be held by {wall.path}, which is an outline", remedy)
    return walls
