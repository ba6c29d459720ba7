"""Assembles the solvers of a stage's bodies."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from lunco import rigid, solvers
from lunco.graph import Participant
from lunco.solvers.unmet import DEFORMABLES
from lunco.stage import Stage, applied_schemas
from lunco.swarm.ownership import HOOK_TYPES, Ownership
from lunco.swarm.soft import read_soft_bodies

if TYPE_CHECKING:
    from lunco.rigid.world import World


def read_physics(
    stage: Stage, ownership: Ownership, earlier: tuple[int, int]
) -> tuple[World | None, list[Participant]]:
    """The rigid solver, if there is physics, and all the participants, with it first.

    `earlier` is `Ownership.substeps` from before a spawn.
    """
    world, rest = None, stage.without(ownership.taken)
    found: list[Participant] = [ownership] if ownership.decisions else []
    further, groups = solvers.find_solvers(rest), ownership.groups
    if groups or any(prim.GetTypeName() in HOOK_TYPES for prim in stage.prims):
        from lunco.swarm.hooks.read import read_rules

        found.append(rules := read_rules(stage, groups))
    if scene := rigid.read_scene(stage, needed=bool(further or groups or ownership.on_cpu), taken=ownership.taken):
        from lunco.rigid.world import World

        scene, crowds = ownership.with_crowds(stage, scene)
        own, kept = scene, earlier[1] if earlier[0] == scene.substeps else 0
        if groups:
            from lunco.swarm.assemble import assemble_swarm
            from lunco.swarm.control.proxies import read_proxies, with_proxies
            from lunco.swarm.settings import read_settings

            settings, proxies = read_settings(stage, scene, groups, kept), read_proxies(stage, groups, rules)
            scene, kept = with_proxies(scene, proxies), settings.substeps
        if groups or scene.links:
            ownership.substeps = scene.substeps, kept or scene.substeps
            scene = replace(scene, substeps=ownership.substeps[bool(scene.links)])
        parts = [*solvers.read_solvers(stage, scene, further), *crowds]
        if groups:
            with stage.reading(stage.usd.GetPrimAtPath(groups[0].path)):
                own = replace(own, substeps=scene.substeps)  # GPU bodies do not meet the proxies
                found.append(swarm := assemble_swarm(stage, own, parts, groups, settings, rules, proxies))
                parts += swarm.parts
        world = World(scene, stage.dt, parts)
        found = [world, *found, *(part.rows for part in crowds)]
    found += read_soft_bodies(rest, scene, {*ownership.bodies, *ownership.decisions})
    if scene and (groups or any(applied in DEFORMABLES for prim in stage.prims for applied in applied_schemas(prim))):
        for path in [each.path for each in scene.colliders if each.material and any(each.material.modes)][:1]:
            message = "has a material with a combine mode, which GPU bodies and deformables do not follow"
            stage.diagnostics.warning(stage.place(path), message, "Rely on it only between rigid bodies on the CPU.")
    rigid.report_unread(stage)
    return world, found
