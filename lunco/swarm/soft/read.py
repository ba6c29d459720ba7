"""Reads cloth and soft blocks for the GPU, and reports what only the CPU's solver does."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
from pxr import Usd

from lunco.rigid.owners import is_body
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.cloth.read import read_cloth
from lunco.solvers.deformable.read import read_elasticity, refuse_attachments
from lunco.solvers.soft_block.gauge import columns
from lunco.solvers.soft_block.read import STUD, read_block
from lunco.solvers.unmet import DEFORMABLES, listed
from lunco.stage import Stage, applied_schemas
from lunco.stage.delay import read_delay
from lunco.swarm.colliders import MET
from lunco.swarm.soft.body import SoftBody
from lunco.swarm.soft.participant import SoftParticipant

_TO_CPU = 'Remove it, or author `token lunco:body:owner = "cpu"`.'
_AIR, _MOST_SUBSTEPS = "meets no air", 2000
#: What cloth on the GPU does, by how the name starts of a property that asks for more.
_CPU_ONLY = {"inputs:wind": _AIR, "lunco:cloth:dragCoefficient": _AIR, "lunco:cloth:tearStrain": "does not tear"}


def read_each(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim], bodies: Collection[str]) -> list[SoftParticipant]:
    found, delay = [], read_delay(stage)
    for prim in prims:
        with stage.reading(prim):
            body = _read(stage, scene, prim)
            if (needed := body.substeps(stage.nominal_dt)) > _MOST_SUBSTEPS:
                message = f"is so stiff for its mass and its mesh that a tick would take {needed:.3g} substeps"
                remedy = f"The limit is {_MOST_SUBSTEPS}. Lower youngsModulus, use larger faces or raise the tick rate."
                raise stage.refusal(prim, message, remedy)
            _report_unmet(stage, scene, prim, bodies)
            found.append(SoftParticipant(body, max(needed, scene.substeps), delay, stage.dt, stage.up))
        refuse_attachments(stage, prim)
    return found


def _read(stage: Stage, scene: Scene, prim: Usd.Prim) -> SoftBody:
    path = str(prim.GetPath())
    met = tuple(each for each in _static(scene, path) if each.shape in MET)
    if "LunCoClothAPI" in applied_schemas(prim):
        _refuse_air_and_tearing(stage, prim)
        lattice, faces, thickness, clearance = read_cloth(stage, scene, prim)
        patches, ends, kind = np.searchsorted(faces, np.arange(faces[-1] + 2)), None, "cloth"
    else:
        lattice, grid = read_block(stage, scene, prim)
        patches, ends, kind = np.arange(0, len(lattice.elements) + 1, 6), columns(lattice, grid, stage.up), "softBlock"
        thickness, clearance = 0.0, STUD
    for attachment in lattice.attachments:
        if attachment.body and is_body(stage, stage.usd.GetPrimAtPath(attachment.body)):
            holder = stage.usd.GetPrimAtPath(attachment.path).GetRelationship("lunco:attachment:body")
            raise stage.refusal(holder, f"names {attachment.body}, but no body can hold what is on the GPU", _TO_CPU)
    young, poisson, damping = map(read_elasticity(stage, prim, kind).__getitem__, ("young", "poisson", "damping"))
    return SoftBody(lattice, patches, young, poisson, damping, clearance, scene.gravity, met, thickness, ends)


def _static(scene: Scene, path: str) -> list[Collider]:
    fixed = (each for each in scene.colliders if each.enabled and not each.body)
    return [each for each in fixed if scene.filters.may_collide(path, each.path)]


def _refuse_air_and_tearing(stage: Stage, prim: Usd.Prim) -> None:
    for item in prim.GetAuthoredProperties():
        for what in (what for start, what in _CPU_ONLY.items() if item.GetName().startswith(start)):
            raise stage.refusal(item, f"is authored, but cloth on the GPU {what}", _TO_CPU)
    if stage.number(prim, "inputs:air_density", 0):
        raise stage.refusal(prim.GetAttribute("inputs:air_density"), f"is not 0, but cloth on the GPU {_AIR}", _TO_CPU)


def _report_unmet(stage: Stage, scene: Scene, prim: Usd.Prim, bodies: Collection[str]) -> None:
    """Beyond what the CPU's solver passes over too, which has been reported."""
    path, passed, fields = str(prim.GetPath()), sorted(bodies), []
    for other in stage.prims:
        schemas, name = applied_schemas(other), str(other.GetPath())
        if "LunCoGravityAPI" in schemas or (
            "LunCoForceFieldAPI" in schemas and other.GetAttribute("lunco:field:type").Get() == "acceleration"
        ):
            fields.append(name)
        if name != path and not set(schemas).isdisjoint(DEFORMABLES):
            passed.append(name)
    passed += [each.path for each in _static(scene, path) if each.shape not in MET]
    remedy = "Leave it to the CPU. If they need not meet, give it PhysicsFilteredPairsAPI and name them there."
    for what, paths in (("passes through", passed), ("is not moved by", fields)):
        if unmet := sorted(other for other in paths if scene.filters.may_collide(path, other)):
            stage.warn(prim, f"is on the GPU, where it {what} {listed(unmet)}", remedy)
