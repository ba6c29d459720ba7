from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pxr import Usd

from lunco.rigid.owners import mount
from lunco.rigid.part import Part
from lunco.rigid.poses import Array, split_scale
from lunco.rigid.scene import Scene
from lunco.solvers.fields.fields import PATTERNS, Field, Fields, Gravity, Probe
from lunco.solvers.volumes import Volume, read_volume
from lunco.stage import Stage, applied_schemas


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    wells, fields, probes = [], [], []
    known = {None, *(body.path for body in scene.bodies)}
    for prim in prims:
        schemas = applied_schemas(prim)
        with stage.reading(prim):
            if mount(stage, prim)[0] not in known:
                continue
            if "LunCoGravityAPI" in schemas:
                wells.append(_gravity(stage, prim))
            if "LunCoForceFieldAPI" in schemas:
                fields.append(_field(stage, prim))
            if "LunCoEnvironmentProbeAPI" in schemas:
                probes.append(_probe(stage, prim))
    sun = next((str(prim.GetPath()) for prim in stage.prims if prim.GetTypeName() == "DistantLight"), None)
    return [Fields(scene, wells, fields, probes, sun)]


def _vector(stage: Stage, prim: Usd.Prim, name: str, volume: Volume) -> Array:
    return volume.turn @ (stage.vector(prim, name, 3) or (0, 0, 0))


def _gravity(stage: Stage, prim: Usd.Prim) -> Gravity:
    volume = read_volume(stage, prim, bounded=False)
    return Gravity(
        volume,
        _vector(stage, prim, "lunco:gravity:acceleration", volume) * stage.metres,
        stage.number(prim, "lunco:gravity:parameter", 0, least=0) * stage.metres**3,
        stage.number(prim, "lunco:gravity:radius", 0, least=0) * stage.metres,
        stage.number(prim, "lunco:gravity:priority", 0),
    )


def _field(stage: Stage, prim: Usd.Prim) -> Field:
    volume = read_volume(stage, prim, bounded=False)
    pattern = stage.choice(prim, "lunco:field:pattern", "uniform", PATTERNS)
    direction = _vector(stage, prim, "lunco:field:direction", volume)
    if pattern != "radial" and not direction.any():
        raise stage.refusal(prim, f"is a {pattern} field with no direction", "Author `vector3d lunco:field:direction`.")
    if pattern == "radial" and direction.any():
        stage.warn(prim.GetAttribute("lunco:field:direction"), "has no effect on a radial field", "Remove it.")
    handed = np.linalg.det(volume.turn) if pattern == "vortex" else 1
    return Field(
        volume,
        pattern,
        handed * direction / (np.linalg.norm(direction) or 1),
        stage.choice(prim, "lunco:field:type", "force", ("force", "acceleration")) == "acceleration",
        stage.number(prim, "lunco:field:range", 0, least=0) * stage.metres,
    )


def _probe(stage: Stage, prim: Usd.Prim) -> Probe:
    body, matrix = mount(stage, prim)
    pose, scale = split_scale(matrix)
    earth = stage.target(prim, "lunco:probe:earth")
    return Probe(
        str(prim.GetPath()), body, pose[:3, 3], pose[:3, :3] * np.sign(scale), earth and stage.world(earth)[:3, 3]
    )
