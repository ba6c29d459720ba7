"""Reads bodies of water and their probes."""

from __future__ import annotations

import math

import numpy as np
from pxr import Sdf, Usd, Vt

from lunco.rigid.mass import bulk, is_open
from lunco.rigid.owners import mount, owner, pose_of
from lunco.rigid.part import Part
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.amounts import amount
from lunco.solvers.liquids import read_density, read_size, supply
from lunco.solvers.unmet import listed, report_unmet
from lunco.solvers.water.part import Probe, Water, Waters
from lunco.stage import Stage, applied_schemas

_DEEP = 1000.0  # m
_STEEPEST = 0.142  # Miche's limit on a wave's height over its length, in deep water
_CELLS_IN_A_WAVE, _MOST_CELLS = 16, 128


def read_parts(stage: Stage, scene: Scene, prims: list[Usd.Prim]) -> list[Part]:
    report_unmet(stage, scene, prims)
    waters, probes = [], []
    kinds = {prim.GetPath(): applied_schemas(prim) for prim in prims}
    for path, schemas in kinds.items():
        with stage.reading(prim := stage.usd.GetPrimAtPath(path)):
            if "LunCoWaterAPI" in schemas:
                waters.append(_water(stage, scene, prim))
            elif any("LunCoWaterAPI" in others for others in kinds.values()):
                body, local = mount(stage, prim)
                probes.append(Probe(str(path), body, local[:3, 3]))
            else:
                raise stage.refusal(prim, "is a water probe on a stage with no water", "Add a Mesh with LunCoWaterAPI.")
    solids = _solids(stage, scene) if waters else []
    for water in waters:
        if parted := [each.path for each in solids if not scene.filters.may_collide(water.path, each.path)]:
            message = f"acts on {listed(parted)}, whatever the collision filters say"
            stage.warn(stage.usd.GetPrimAtPath(water.path), message, "Take it out of that filter.")
    return [Waters(scene, solids, waters, probes)] if waters else []


def _solids(stage: Stage, scene: Scene) -> list[Collider]:
    """The colliders that displace water."""
    solids = []
    for collider in (each for each in scene.colliders if each.body and each.enabled):
        if collider.shape == "outline" or is_open(collider) or bulk(collider)[0] < 0:
            remedy = 'Make it a closed mesh that faces outward, or author physics:approximation = "convexHull".'
            stage.diagnostics.warning(stage.place(collider.path), "has no inside, so water does not act on it", remedy)
        else:
            solids.append(collider)
    return solids


def _water(stage: Stage, scene: Scene, prim: Usd.Prim) -> Water:
    if prim.GetTypeName() != "Mesh" or stage.value(prim, "points"):
        raise stage.refusal(prim, "is water, which makes its own surface", "Make it a Mesh with no points.")
    if body := owner(stage, prim):
        raise stage.refusal(prim, f"is water, which {body} cannot carry", "Move it out, or use LunCoFluidAPI.")
    if not (gravity := float(np.linalg.norm(scene.gravity))):
        raise stage.refusal(prim, "is water, which needs gravity", "Author physics:gravityMagnitude above 0.")
    (pose, scale), up = pose_of(stage, prim), -scene.gravity / gravity
    if not (np.allclose(pose[:3, :3] @ stage.up, up, atol=1e-5) and np.allclose(scale, 1)):
        raise stage.refusal(prim, "is water that is scaled or not level", "Only move it, or turn it about gravity.")
    across = np.cross(up, pose[:3, 0])
    axes = np.array([np.cross(across, up), across, up])
    size = read_size(stage, prim, "lunco:water:size", 2) * stage.metres
    depth = amount(stage, prim, "lunco:water:depth", _DEEP, stage.metres)
    amplitudes, lengths, headings, phases = _waves(stage, prim)
    numbers = math.tau / lengths
    shoaling = np.tanh(numbers * depth)
    steepness = float((2 * amplitudes / (_STEEPEST * lengths * shoaling)).max(initial=0))
    if steepness > 1:
        remedy = f"Make the waves longer, the water deeper, or the amplitudes {steepness:.3g} times smaller."
        raise stage.refusal(prim.GetAttribute("lunco:water:amplitudes"), "has a wave so steep that it breaks", remedy)
    total, rates = float(amplitudes.sum()), np.sqrt(gravity * numbers * shoaling)
    shortest = float(lengths.min(initial=math.inf))
    return Water(
        str(prim.GetPath()),
        pose[:3, 3],
        axes,
        size,
        depth,
        read_density(stage, prim, "lunco:water:density"),
        amount(stage, prim, "lunco:water:drag", 1, zero=True),
        amount(stage, prim, "lunco:water:damping", 1, zero=True),
        total,
        total / steepness if total else 0,
        shortest,
        np.column_stack([amplitudes / (total or 1), numbers, np.cos(headings), np.sin(headings), rates, phases]),
        _surface(stage, prim, size, shortest),
    )


def _waves(stage: Stage, prim: Usd.Prim) -> list[Array]:
    """Amplitudes and lengths in m, then headings and phases in rad."""
    count = len(stage.vector(prim, "lunco:water:wavelengths") or ())
    columns: list[Array] = []
    for name in ("amplitudes", "wavelengths", "headings", "phases"):
        given, is_length = stage.vector(prim, f"lunco:water:{name}"), len(columns) < 2
        column = np.zeros(count) if given is None else np.array(given)
        if len(column) != count or not np.isfinite(column).all() or (is_length and (column <= 0).any()):
            remedy = f"Author one finite number{' above 0' * is_length} for each of the {count} wavelengths."
            raise stage.refusal(prim.GetAttribute(f"lunco:water:{name}") or prim, f"has unusable {name}", remedy)
        columns.append(column * stage.metres if is_length else np.radians(column))
    return columns


def _surface(stage: Stage, prim: Usd.Prim, size: Array, shortest: float) -> Array:
    """Gives the prim a grid to be drawn with, and returns its points along and across the water."""
    wanted = np.ceil(size / shortest * _CELLS_IN_A_WAVE - 1e-6)
    if wanted.max() > 4 * _MOST_CELLS:
        message = f"is drawn with {_MOST_CELLS} cells a side, too few to show its waves of {shortest:g} m"
        stage.warn(prim, message, "Make it smaller, or leave out its shortest waves.")
    cells = np.clip(wanted, 1, _MOST_CELLS).astype(int)
    grid = (np.indices(cells + 1).reshape(2, -1).T / cells - 0.5) * size
    corners = np.arange(len(grid)).reshape(cells + 1)[:-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, cells[1] + 1, cells[1] + 2, 1])
    points = grid @ np.array([(1, 0, 0), np.cross(stage.up, (1, 0, 0))]) / stage.metres
    kinds = Sdf.ValueTypeNames
    geometry = {
        "points": (kinds.Point3fArray, Vt.Vec3fArray.FromNumpy(points)),
        "faceVertexCounts": (kinds.IntArray, [4] * len(faces)),
        "faceVertexIndices": (kinds.IntArray, faces.ravel().tolist()),
    }
    supply(stage, prim, geometry)
    return np.ascontiguousarray(grid)
