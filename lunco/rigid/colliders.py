"""Reads colliders."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from lunco.rigid.mass import bulk, inertia_of, is_open, moved, offset_inertia, read_distribution
from lunco.rigid.materials import Material, bound_material
from lunco.rigid.meshes import read_mesh
from lunco.rigid.owners import owner, pose_of
from lunco.rigid.poses import inverse
from lunco.rigid.shapes import Collider
from lunco.rigid.solids import SOLIDS, read_solid
from lunco.stage import Stage
from lunco.stage.stage import DEFINED

_MESHES = ("Mesh", "BasisCurves")
_DENSITY = 1000.0  # kg/m³, as UsdPhysics says


def read_collider(stage: Stage, prim: Usd.Prim) -> Collider:
    kind = prim.GetTypeName()
    if kind not in (*SOLIDS, *_MESHES):
        remedy = f"Apply PhysicsCollisionAPI to a {', '.join(SOLIDS)}, {' or '.join(_MESHES)}."
        raise stage.refusal(prim, f"{kind or 'untyped'} colliders are not supported", remedy)
    form, exact = read_solid(stage, prim) if kind in SOLIDS else (read_mesh(stage, prim), None)
    path, body, material = str(prim.GetPath()), owner(stage, prim), bound_material(stage, prim)
    if form.shape == "plane" and body:
        raise stage.refusal(prim, "is an infinite plane on a body", "Make it static, or use a thin Cube.")
    carrier = stage.usd.GetPrimAtPath(body or path)
    dynamic = body and not stage.number(carrier, "physics:kinematicEnabled", 0)
    if form.shape == "heightfield" and dynamic:
        raise stage.refusal(prim, "is a heightfield on a dynamic body", "Remove LunCoHeightfieldAPI.")
    hollow = is_open(form)
    volume, centre, spread = (0.0, np.zeros(3), np.zeros((3, 3))) if hollow and not body else exact or bulk(form)
    volume, inertia = abs(volume), inertia_of(spread)
    density = _density(stage, prim, body, material)
    if not (mass := stage.number(prim, "physics:mass", 0, least=0) * stage.kilograms):
        mass = density * volume
        if hollow and dynamic and not stage.number(carrier, "physics:mass", 0):
            stage.warn(prim, f"is not closed, so it weighs as its hull does: {mass:g} kg", "Author physics:mass.")
    if body not in (None, path):  # a body's own are read with the body
        frame = inverse(form.pose) @ pose_of(stage, prim)[0]
        own_centre, own_inertia = read_distribution(stage, prim)
        if own_centre is not None:
            own_centre = (frame @ [*own_centre, 1])[:3]
            centre, inertia = own_centre, inertia + offset_inertia(own_centre - centre)
        inertia = inertia if own_inertia is None else moved((mass, centre, own_inertia / mass), frame)[2]
    return Collider(
        **vars(form),
        path=path,
        body=body,
        volume=volume,
        mass=mass,
        centre=centre,
        inertia=inertia,
        material=material,
        enabled=bool(stage.number(prim, "physics:collisionEnabled", 1)),
    )


def _density(stage: Stage, prim: Usd.Prim, body: str | None, material: Material | None) -> float:
    """The collider's own, its body's, or its material's."""
    sources = filter(None, (prim, body and stage.usd.GetPrimAtPath(body)))
    density = max([stage.number(source, "physics:density", 0, least=0) for source in sources], key=bool)
    return density * stage.kilograms / stage.metres**3 or (material and material.density) or _DENSITY


def below(root: Usd.Prim) -> Iterator[Usd.Prim]:
    """A prim and all that is defined in it, even if it lies below an `over` or a `class`."""
    yield root
    for child in root.GetFilteredChildren(DEFINED):
        yield from Usd.PrimRange(child, DEFINED)


def prototypes_of(stage: Stage, instancer: Usd.Prim) -> list[Usd.Prim]:
    """Those that are on the stage."""
    found = map(stage.usd.GetPrimAtPath, UsdGeom.PointInstancer(instancer).GetPrototypesRel().GetTargets())
    return [prim for prim in found if prim and prim.IsActive()]


def refuse_instanced_physics(stage: Stage, prim: Usd.Prim) -> None:
    """For a PointInstancer that is no crowd of bodies."""
    for each in (each for root in prototypes_of(stage, prim) for each in below(root)):
        if each.HasAPI(UsdPhysics.RigidBodyAPI) or each.HasAPI(UsdPhysics.CollisionAPI):
            message = f"static colliders in a PointInstancer are not supported, and {each.GetPath()} is one"
            raise stage.refusal(prim, message, "Use references, which may be instanceable.")
