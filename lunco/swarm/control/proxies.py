"""Kinematic CPU colliders that stand in for GPU bodies, at their delayed poses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.errors import RunError
from lunco.graph import Frame, PortRegistry
from lunco.native import Struct
from lunco.rigid.linkage import FREE
from lunco.rigid.part import Part
from lunco.rigid.poses import Array, quaternion, rotation
from lunco.rigid.scene import Scene
from lunco.rigid.trees import free_link
from lunco.stage import Stage
from lunco.swarm.bodies import Group
from lunco.swarm.control.mirror import PORTS
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.hooks.rules import PAYLOADS, Rules, Watch
from lunco.swarm.models import Model, read_model
from lunco.swarm.service import Service
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

_PROXY, _PLACE_ON = "lunco:gpu:queryProxy", "lunco:gpu:placeOn"
_AWAY = np.array([5.3e7, 6.1e7, 5.9e7])  # m: where that of a removed body waits


@dataclass(frozen=True)
class Proxy:
    #: Of the GPU body.
    path: str
    model: Model
    #: The event that places it. If there is none, the body's ports do.
    event: str

    @property
    def name(self) -> str:
        """The path of its body and its collider."""
        return f"{self.path}/proxy"


def read_proxies(stage: Stage, groups: Sequence[Group], rules: Rules) -> list[Proxy]:
    found = []
    for group in groups:
        with stage.reading(prim := stage.usd.GetPrimAtPath(group.path)):
            event, wanted = stage.value(prim, _PLACE_ON) or "", prim.GetAttribute(_PROXY)
            if not isinstance(event, str):
                raise stage.refusal(prim.GetAttribute(_PLACE_ON), "is not text", "Author a token.")
            if not stage.number(prim, _PROXY, 0):
                if event and not (wanted and wanted.HasAuthoredValue()):
                    stage.warn(prim.GetAttribute(_PLACE_ON), "has no effect", f"Author `bool {_PROXY} = true`.")
                continue
            if group.crowd:
                raise stage.refusal(wanted, "is for a single body, not a crowd", "Remove it, or let the CPU own it.")
            if not event and group.sync not in PORTS:
                remedy = f'Author `token lunco:gpu:sync = "state"`, or name an event in {_PLACE_ON}.'
                raise stage.refusal(wanted, "has nothing to place it", remedy)
            if event and event not in (known := _placing_events(group, rules)):
                message = f"is {event}, but no hook or watch gives that event with a position for {group.path}"
                raise stage.refusal(prim.GetAttribute(_PLACE_ON), message, suggest(event, known, "Add a LunCoWatch."))
            found.append(Proxy(group.path, read_model(stage, prim), event))
            if taken := stage.usd.GetPrimAtPath(found[-1].name):
                raise stage.refusal(taken, "has the name of a query proxy", "Rename it.")
    return found


def _placing_events(group: Group, rules: Rules) -> set[str]:
    """A hook chooses its payload as it runs."""
    return {
        event
        for rule in rules.everyone
        if group.sync != "none" and any(group.path in paths for paths in rule.passes.values())
        for event in rule.events
        if not isinstance(rule, Watch) or rule.payload == "position"
    }


def with_proxies(scene: Scene, proxies: Sequence[Proxy]) -> Scene:
    """For the CPU's solvers only. Collision filters take a proxy for its body."""
    if not proxies:
        return scene
    bodies = (replace(p.model.body, path=p.name, kinematic=True, velocity=None, spin=None) for p in proxies)
    colliders = (replace(p.model.colliders[0], path=p.name, body=p.name) for p in proxies)
    copies = {p.name: (p.path, p.path, p.model.colliders[0].path) for p in proxies}
    return replace(
        scene,
        links=(*scene.links, *map(free_link, bodies)),
        colliders=(*scene.colliders, *colliders),
        filters=replace(scene.filters, copies={**scene.filters.copies, **copies}),
        members=scene.members | copies.keys(),
    )


class _Reach(Part):
    """Gives access to the rigid solver's state."""

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def bind(self, model: Any, data: Any) -> Struct:
        self.model, self.data = model, data
        return Struct()


class Proxies(Service):
    """Its turn is after those of the services that it follows."""

    def __init__(self, proxies: Sequence[Proxy], log: EventLog) -> None:
        self._proxies, self._log, self._rigid = proxies, log, _Reach("query proxies")
        #: For the rigid solver.
        self.parts: list[Part] = [self._rigid] if proxies else []

    def declare(self, ports: PortRegistry) -> None:
        self._rates = {each.path: ports[f"{each.name}.inputs:velocity_x"].slot for each in self._proxies}
        self._followed = [
            (each, [ports[f"{each.path}.outputs:{name}"].slot for name in ("position_x", "alive", "result_tick")])
            for each in self._proxies
            if not each.event
        ]

    def start(self, solver: Solver, frame: Frame) -> None:
        self._starting = True

    def receive(self, frame: Frame, tick: int, note: Any, contents: Sequence[bytes]) -> None:
        import mujoco

        if self._starting or not self._proxies:
            self._starting = False
            return
        for proxy, (state, alive, result_tick) in self._followed:
            if frame.slots[result_tick] == tick:
                position, quat, rates = np.split(frame.slots[state : state + 13], [3, 7])
                self._place(frame, proxy, position if frame.slots[alive] else _AWAY, quat, rates * frame.slots[alive])
        for proxy in (each for each in self._proxies if each.event):
            if len(events := self._log.delivered(proxy.path, tick, proxy.event)):
                if events.payload_kind[-1] != PAYLOADS.index("position"):
                    raise RunError(f"{events.source[-1]} gave {proxy.event} with no position to place {proxy.name} at")
                pose = proxy.model.body.pose
                origin = events.payload[-1, :3] - proxy.model.centre + pose[:3, 3]
                self._place(frame, proxy, origin, quaternion(pose), np.zeros(6))
        mujoco.mj_kinematics(self._rigid.model, self._rigid.data)  # for queries

    def _place(self, frame: Frame, proxy: Proxy, position: Array, quat: Array, rates: Array) -> None:
        """Through the next tick it goes on at these rates."""
        joint = self._rigid.data.joint(proxy.name + FREE)
        joint.qpos[:3], joint.qpos[3:] = position, quat
        joint.qvel[:3], joint.qvel[3:] = rates[:3], rates[3:] @ rotation(tuple(quat))
        frame.slots[self._rates[proxy.path] :][:6] = rates
