"""Reads a PointInstancer, and Points, which are instances of a ball."""

from __future__ import annotations

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from lunco.live_textures import BIND
from lunco.render.binds import Binds
from lunco.render.primvars import check_range, read_integers, read_points, read_primvar, read_widths
from lunco.render.scene import Array, Indices, Instancer, Mask, Texels
from lunco.stage import Stage
from lunco.text import counted

_STRETCH = "lunco:instancer:stretch"
_MOST_TEXELS = 10_000_000


def read_instancer(
    stage: Stage, prim: Usd.Prim, placed: Indices | None
) -> tuple[Instancer, list[tuple[Usd.Prim, Indices]]]:
    """With each prototype, and those of its instances that are active and visible.

    If a placer moves the instances, `placed` has the prototype of each.
    """
    usd, kinds = UsdGeom.PointInstancer(prim), read_integers(stage, prim, "protoIndices") if placed is None else placed
    targets = usd.GetPrototypesRel().GetTargets()
    prototypes = [stage.usd.GetPrimAtPath(target) for target in targets]
    for target, prototype in zip(targets, prototypes, strict=True):
        if not prototype:
            raise stage.refusal(usd.GetPrototypesRel(), f"names {target}, which is not on the stage", "Correct it.")
    check_range(stage, usd.GetProtoIndicesAttr(), kinds, len(prototypes), "prototype")
    matrices, shown = _authored(stage, prim, len(kinds)) if placed is None else _placed(stage, prim, len(kinds))
    chosen = [(each, np.flatnonzero(shown & (kinds == number))) for number, each in enumerate(prototypes)]
    return _instancer(stage, prim, matrices), chosen


def read_texels(stage: Stage, prim: Usd.Prim, node: int, binds: Binds) -> tuple[Texels, Indices] | None:
    """If it takes its instances from a texture: with the prototype of each."""
    bound = binds.on(prim, ("positions", "orientations", "directions"), "a PointInstancer")
    if stage.vector(prim, _STRETCH) and "directions" not in bound:
        stage.warn(prim.GetAttribute(_STRETCH), "has no effect", f"Author `rel {BIND}directions`.")
    if not bound:
        return None
    if not (positions := bound.get("positions")):
        raise stage.refusal(prim, f"binds {min(bound)}, but no positions", f"Author `rel {BIND}positions`.")
    if len(bound) == 3:
        raise stage.refusal(prim, "binds both orientations and directions", "Remove one.")
    for name, spec in bound.items():
        if spec.size != positions.size:
            message = f"names {spec.path}, whose size is not that of {positions.path}"
            raise stage.refusal(prim.GetRelationship(BIND + name), message, "Give the two one size.")
        if name == "orientations" and spec.channels < 4:
            raise stage.refusal(prim.GetRelationship(BIND + name), f"is {spec.format}", "Use an rgba format.")
    below = (each for root in stage.targets(prim, "prototypes") for each in Usd.PrimRange.AllPrims(root))
    if body := next((each for each in below if each.HasAPI(UsdPhysics.RigidBodyAPI)), None):
        message = f"takes its instances from a texture, but {body.GetPath()} is a rigid body"
        raise stage.refusal(prim, message, "Remove the bind, or the physics.")
    sizes = np.linalg.svd(stage.world(prim)[:3, :3], compute_uv=False)
    if sizes[2] < 0.999 * sizes[0]:
        message = "is scaled unevenly, which moves the instances of a texture but does not distort them"
        stage.warn(prim, message, "Scale its prototypes instead.")
    stretch = stage.number(prim, _STRETCH, 0, least=0)
    texels = Texels(node, positions, bound.get("orientations"), bound.get("directions"), stretch)
    if texels.count > _MOST_TEXELS:
        raise stage.refusal(prim, f"makes {texels.count:,} instances", f"Keep to {_MOST_TEXELS:,}.")
    return texels, np.resize(read_integers(stage, prim, "protoIndices"), texels.count)


def _placed(stage: Stage, prim: Usd.Prim, count: int) -> tuple[Array, Mask]:
    """The matrices take no memory. Which instances are active is the placer's to say."""
    ids = read_integers(stage, prim, "ids")
    hidden = np.isin(ids if len(ids) == count else np.arange(count), read_integers(stage, prim, "invisibleIds"))
    return np.broadcast_to(np.eye(4), (count, 4, 4)), ~hidden


def _authored(stage: Stage, prim: Usd.Prim, count: int) -> tuple[Array, Mask]:
    usd, positions = UsdGeom.PointInstancer(prim), read_points(stage, prim, "positions")
    for name in ("positions", "orientations", "orientationsf", "scales", "ids"):
        size = len(stage.value(prim, name) or ())
        if size != count and (size or name == "positions"):
            message = f"has {counted(size, 'value')}, but protoIndices has {count}"
            raise stage.refusal(prim.GetAttribute(name), message, "Author one for each instance.")
    matrices, shown = np.zeros((0, 4, 4)), np.ones(count, bool)
    if count:
        found = usd.ComputeInstanceTransformsAtTime(stage.start, stage.start, usd.ExcludeProtoXform, usd.IgnoreMask)
        matrices = np.array(found).reshape(-1, 4, 4).transpose(0, 2, 1).copy()
        if len(matrices) != count or not np.isfinite(matrices).all():
            raise stage.refusal(prim, "has orientations or scales that give no finite transforms", "Correct them.")
        matrices[:, :3, 3] = positions
        shown &= np.array(usd.ComputeMaskAtTime(stage.start) or True)
    return matrices, shown


def read_particles(stage: Stage, prim: Usd.Prim) -> Instancer:
    """For a ball of diameter 1."""
    points = read_points(stage, prim)
    matrices = np.tile(np.eye(4), (len(points), 1, 1))
    matrices[:, :3, :3] *= read_widths(stage, prim, _sizes(len(points))).rows[:, np.newaxis]
    matrices[:, :3, 3] = points
    return _instancer(stage, prim, matrices)


def _sizes(count: int) -> dict[str, int]:
    return dict.fromkeys(("uniform", "varying", "vertex", "faceVarying"), count)


def _instancer(stage: Stage, prim: Usd.Prim, matrices: Array) -> Instancer:
    colours = np.broadcast_to(np.nan, (len(matrices), 4))
    for name, start, width in (("displayColor", 0, 3), ("displayOpacity", 3, 1)):
        if primvar := read_primvar(stage, prim, name, width, _sizes(len(matrices))):
            colours = colours.copy()
            colours[:, start : start + width] = primvar.rows
    return Instancer(matrices, colours)
