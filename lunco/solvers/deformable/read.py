"""Reads what every deformable has: points, mass, friction and attachments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from lunco.rigid.materials import bound_material
from lunco.rigid.owners import owner, pose_of
from lunco.rigid.part import Part
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.solvers.amounts import amount
from lunco.solvers.deformable import is_on_gpu
from lunco.solvers.deformable.nodes import Attachment, Lattice
from lunco.solvers.unmet import DEFORMABLES, report_unmet
from lunco.stage import Stage, applied_schemas

_DENSITY = 1000.0  # kg/m³, as in UsdPhysics
_MODULI = {"cloth": 1e6, "softBlock": 1e5}  # Pa
_UNDAMPED = 1e-30  # s; with 0, MuJoCo warns of a limp flex
_MOST_NODES, _MOST_ON_GPU = 5000, 250_000


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    """A deformable reads its own attachments, so only the strays are left."""
    for prim in prims:
        with stage.reading(prim):
            if set(applied_schemas(prim.GetParent())).isdisjoint(DEFORMABLES):
                raise stage.refusal(prim, "has nothing to attach", "Make it a child of a rope, cloth or soft block.")
    return []


def read_each(
    stage: Stage, scene: Scene, prims: Sequence[Usd.Prim], read: Callable[[Stage, Scene, Usd.Prim], list[Part]]
) -> list[Part]:
    report_unmet(stage, scene, prims)
    parts = []
    for prim in prims:
        with stage.reading(prim):
            parts += [] if is_on_gpu(stage, prim) else read(stage, scene, prim)
        refuse_attachments(stage, prim)
    return parts


def refuse_attachments(stage: Stage, prim: Usd.Prim) -> None:
    """A deformable that was refused takes them with it."""
    if str(prim.GetPath()) in stage.refused:
        stage.refused.update(str(child.GetPath()) for child in _attachments(prim))


def most_nodes(stage: Stage, prim: Usd.Prim) -> int:
    return _MOST_ON_GPU if is_on_gpu(stage, prim) else _MOST_NODES


def read_elasticity(stage: Stage, prim: Usd.Prim, kind: str) -> dict[str, float]:
    """A material as the attributes of an `MjsFlex`."""
    ratio = f"lunco:{kind}:poissonsRatio"
    if (poisson := amount(stage, prim, ratio, 0.3, zero=True)) > 0.45 + 1e-6:
        remedy = "Author 0 to 0.45. Above that, the elements lock and are too stiff."
        raise stage.refusal(prim.GetAttribute(ratio), f"is {poisson:g}", remedy)
    return {
        "young": amount(stage, prim, f"lunco:{kind}:youngsModulus", _MODULI[kind], stage.kilograms / stage.metres),
        "poisson": poisson,
        "damping": amount(stage, prim, f"lunco:{kind}:damping", 0.01, zero=True) or _UNDAMPED,
    }


def read_points(stage: Stage, prim: Usd.Prim, kind: str) -> Array:
    """In metres in the prim's frame, which must be a `kind` that no other solver has."""
    if prim.GetTypeName() != kind:
        raise stage.refusal(prim, f"is not a {kind}, which this kind of deformable needs", f"Define it as a {kind}.")
    rivals = [s for s in applied_schemas(prim) if s in (*DEFORMABLES, "PhysicsRigidBodyAPI", "PhysicsCollisionAPI")]
    if len(rivals) > 1:
        raise stage.refusal(prim, f"has {' and '.join(rivals)}", "Keep one. A deformable collides by itself.")
    points, most = np.array(stage.vector(prim, "points") or ()), most_nodes(stage, prim)
    if not 6 <= len(points) <= 3 * most or not np.isfinite(points).all():
        raise stage.refusal(prim, f"has {len(points) // 3} points", f"Author 2 to {most} finite points.")
    if prim.GetAttribute("points").ValueMightBeTimeVarying():
        stage.warn(prim.GetAttribute("points"), "has time samples, but the solver moves the points", "Remove them.")
    return np.asarray(points.reshape(-1, 3) * stage.metres)


def to_world(stage: Stage, prim: Usd.Prim, points: Array) -> Array:
    pose_of(stage, prim)  # refuses a flat transform
    world = stage.world(prim)
    return np.asarray(points @ world[:3, :3].T + world[:3, 3])


def read_indices(stage: Stage, prim: Usd.Prim, name: str, count: int) -> NDArray[np.int64]:
    """Numbers of points, of which there are `count`."""
    found = stage.vector(prim, name)
    if not found or not all(0 <= each < count and each.is_integer() for each in found):
        remedy = f"Author `int[] {name}` with numbers from 0 to {count - 1}."
        raise stage.refusal(prim.GetAttribute(name) or prim, "names no point, or one that does not exist", remedy)
    return np.array(found, np.int64)


def read_lattice(
    stage: Stage,
    scene: Scene,
    prim: Usd.Prim,
    positions: Array,
    elements: NDArray[np.int64],
    volumes: Array,
    shown: NDArray[np.int64] | None = None,
) -> Lattice:
    """Each element's mass is shared among its corners."""
    path, material = str(prim.GetPath()), bound_material(stage, prim)
    shown = np.arange(len(positions)) if shown is None else shown
    density = amount(stage, prim, "physics:density", 0, stage.kilograms / stage.metres**3, zero=True)
    mass = amount(stage, prim, "physics:mass", 0, stage.kilograms, zero=True)
    mass = mass or (density or (material and material.density) or _DENSITY) * volumes.sum()
    shares = np.bincount(elements.ravel(), np.repeat(volumes, elements.shape[1]), len(positions))
    if not shares.all():
        raise stage.refusal(prim, f"uses its point {np.argmin(shares)} in no face", "Remove that point.")
    if material and material.restitution:
        stage.warn(prim, "has a material with restitution, which a deformable does not use", "Author its damping.")
    attachments = [_read_attachment(stage, scene, child, shown) for child in _attachments(prim)]
    held = [node for each in attachments for node in each.nodes]
    if len(held) > len(set(held)):
        raise stage.refusal(prim, "has a point that is attached twice", "Name each point in one attachment, once.")
    drag = amount(stage, prim, "lunco:deformable:drag", 0, zero=True)
    friction = material.dynamic_friction if material else None
    return Lattice(path, positions, mass * shares / shares.sum(), elements, shown, friction, drag, tuple(attachments))


def _attachments(prim: Usd.Prim) -> list[Usd.Prim]:
    children = prim.GetFilteredChildren(Usd.TraverseInstanceProxies())
    return sorted((child for child in children if child.GetTypeName() == "LunCoAttachment"), key=Usd.Prim.GetPath)


def _read_attachment(stage: Stage, scene: Scene, prim: Usd.Prim, shown: NDArray[np.int64]) -> Attachment:
    nodes = shown[read_indices(stage, prim, "lunco:attachment:points", len(shown))]
    target = stage.target(prim, "lunco:attachment:body")
    body = owner(stage, target)
    if target and not body:
        body = str(target.GetPath())
        if all(body != collider.path for collider in scene.colliders):
            remedy = "Name a rigid body or a collider, or nothing to hold the points still."
            raise stage.refusal(
                prim.GetRelationship("lunco:attachment:body"), f"names {body}, which is no body", remedy
            )
    return Attachment(str(prim.GetPath()), body, tuple(dict.fromkeys(nodes.tolist())))
