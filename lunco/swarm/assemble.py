"""Puts the GPU solver together for a stage."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.fields.fields import Fields
from lunco.stage import Stage
from lunco.swarm.bodies import Group
from lunco.swarm.layout import Layout
from lunco.swarm.lockstep import Lockstep
from lunco.swarm.participant import Swarm
from lunco.swarm.report import Report
from lunco.swarm.settings import Settings
from lunco.swarm.surroundings import Surroundings
from lunco.swarm.unmet import report_unmet


def assemble_swarm(
    stage: Stage, scene: Scene, parts: Sequence[Part], groups: Sequence[Group], settings: Settings
) -> Swarm:
    """`parts` are those beside the rigid solver, which must also be given the swarm's own."""
    wells = [well for part in parts if isinstance(part, Fields) for well in part.wells]
    fields = [field for part in parts if isinstance(part, Fields) for field in part.fields]
    around = Surroundings(stage, scene, groups, wells, fields, settings.reaction)
    layout = Layout(groups, settings, around.centres(groups))
    report_unmet(stage, groups, around)
    report = Report(layout, around)
    return Swarm(layout, around, [report, Lockstep(layout, around, report)])
