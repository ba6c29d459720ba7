"""Puts the GPU solver together for a stage."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.solvers.fields.fields import Fields
from lunco.stage import Stage
from lunco.swarm.bodies import Group
from lunco.swarm.control.commands import Commands
from lunco.swarm.control.emitters import Emitters
from lunco.swarm.control.mirror import Mirror
from lunco.swarm.control.proxies import Proxies, Proxy
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.hooks.rules import Rules
from lunco.swarm.hooks.running import Hooks
from lunco.swarm.hooks.watching import Watches
from lunco.swarm.layout import Layout
from lunco.swarm.lockstep import Lockstep
from lunco.swarm.participant import Swarm
from lunco.swarm.report import Report
from lunco.swarm.settings import Settings
from lunco.swarm.surroundings import Surroundings
from lunco.swarm.unmet import report_unmet


def assemble_swarm(
    stage: Stage,
    scene: Scene,
    parts: Sequence[Part],
    groups: Sequence[Group],
    settings: Settings,
    rules: Rules,
    proxies: Sequence[Proxy],
) -> Swarm:
    """`parts` are those beside the rigid solver, which must also be given the swarm's own."""
    wells = [well for part in parts if isinstance(part, Fields) for well in part.wells]
    fields = [field for part in parts if isinstance(part, Fields) for field in part.fields]
    around = Surroundings(stage, scene, groups, wells, fields, settings.reaction)
    layout = Layout(groups, settings, around.centres(groups))
    report_unmet(stage, groups, around, {each.path for each in proxies})
    report, log = Report(layout, around), EventLog(rules, layout)
    lockstep, emitters, placer = (
        Lockstep(layout, around, report),
        Emitters(layout, around.moving),
        Proxies(proxies, log),
    )
    acting = [Commands(layout, lockstep), emitters, Hooks(rules, log), Watches(rules, log)]
    swarm = Swarm(layout, around, [*acting, log, report, lockstep, Mirror(layout), placer])
    emitters.exchange = swarm.exchange
    swarm.parts += placer.parts
    return swarm
