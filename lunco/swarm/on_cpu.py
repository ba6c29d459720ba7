"""Runs crowds on the rigid solver. Each instance is a body there, whose ports are not listed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import Participant, PortRegistry
from lunco.native import Struct, indices
from lunco.placements import PLACEMENT, Placed, Placer
from lunco.rigid.bodies import Body
from lunco.rigid.names import geom_prims
from lunco.rigid.part import Part, table
from lunco.rigid.parts.contacts import contact_slots
from lunco.rigid.poses import Array, quaternion, rotation
from lunco.rigid.read import warn_of_rolling
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.rigid.trees import free_link
from lunco.stage import Stage
from lunco.stage.arrays import Indices
from lunco.swarm.crowd import Crowd, product, turned
from lunco.swarm.models import Model
from lunco.swarm.ports import CROWD


def instance_path(crowd: Crowd, number: int) -> str:
    return f"{crowd.path}/instance_{number}"


def _members(crowd: Crowd) -> Iterator[tuple[Body, list[tuple[Collider, tuple[str, str, str]]]]]:
    """Each body and its colliders, each of those with the prims that it is a copy of."""
    _, velocities, spins = crowd.centres()
    for number in np.flatnonzero(crowd.alive).tolist():
        path, pose = instance_path(crowd, number), np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotation(tuple(crowd.quat[number])), crowd.position[number]
        model = crowd.models[crowd.model[number]].moved(pose, crowd.scale[number])
        colliders = [
            (
                replace(each, path=f"{path}/shape_{n}" if n else path, body=path),
                (crowd.path, model.body.path, each.path),
            )
            for n, each in enumerate(model.colliders)
        ]
        yield replace(model.body, path=path, velocity=velocities[number], spin=spins[number]), colliders


def with_crowds(stage: Stage, scene: Scene, crowds: Sequence[Crowd]) -> tuple[Scene, Crowds]:
    models = [model for crowd in crowds for model in crowd.models]
    warn_of_rolling(
        stage, [model.body for model in models], list({c.path: c for m in models for c in m.colliders}.values())
    )
    members = [member for crowd in crowds for member in _members(crowd)]
    for body, _ in members:
        if stage.usd.GetPrimAtPath(body.path):
            stage.diagnostics.error(stage.place(body.path), "has the name of an instance", "Rename it.")
    copies = {collider.path: originals for _, own in members for collider, originals in own}
    scene = replace(
        scene,
        links=(*scene.links, *(free_link(body) for body, _ in members)),
        colliders=(*scene.colliders, *(collider for _, own in members for collider, _ in own)),
        filters=replace(scene.filters, copies=copies),
        members=frozenset((*copies, *(body.path for body, _ in members))),
    )
    return scene, Crowds(scene, crowds)


class Crowds(Part):
    """Sums up each crowd in its ports."""

    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene, crowds: Sequence[Crowd]) -> None:
        super().__init__("crowds")
        self._scene, self._crowds = scene, crowds
        self._members = {
            instance_path(crowd, number): row
            for row, crowd in enumerate(crowds)
            for number in np.flatnonzero(crowd.alive).tolist()
        }
        self.rows = Rows(crowds)

    def declare(self, ports: PortRegistry) -> None:
        self._contacts = contact_slots(self._scene, ports)
        for crowd in self._crowds:
            self.give(ports, crowd.path, CROWD)

    def bind(self, model: Any, data: Any) -> Struct:
        ids = indices(model.body(path).id for path in self._members)
        self.rows.bodies = data, ids
        slots = indices(map(self.slot, self.blocks))
        members = table(zip(slots[list(self._members.values())], ids, strict=True), slot=int, id=int)
        rows = {
            each.path: (slots[self._members[each.body]], self._contacts[each.path], _thickness(each))
            for each in self._scene.colliders
            if each.body in self._members
        }
        geoms = table(
            (rows.get(path, (-1, -1, np.inf)) for path in geom_prims(model)), slot=int, contact=int, thick=float
        )
        return Struct(len(slots), slots, len(members), members, geoms)


class Rows(Participant, Placer):
    """Hands the instances to the renderer as the GPU's solver does."""

    name = "crowds on the CPU"

    def __init__(self, crowds: Sequence[Crowd]) -> None:
        firsts = np.cumsum([0, *(len(crowd.model) for crowd in crowds)]).tolist()
        kinds = (indices(model.prototype for model in crowd.models)[crowd.model] for crowd in crowds)
        self.placed = Placed({c.path: (first, own) for c, first, own in zip(crowds, firsts, kinds, strict=False)})
        self._crowds = crowds
        #: Once it runs: MuJoCo's data, and the number there of each instance that is alive.
        self.bodies: tuple[Any, Indices] | None = None

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""

    def place(self, origin: Array) -> Any:
        from lunco.gpu import make_buffer

        return make_buffer(self.on_host(origin))

    def on_host(self, origin: Array) -> np.ndarray:
        alive, scale, quat, position = (
            np.concatenate([getattr(crowd, name) for crowd in self._crowds])
            for name in ("alive", "scale", "quat", "position")
        )
        models = np.vstack([np.array(list(map(_frame, crowd.models)))[crowd.model] for crowd in self._crowds])
        stretch, offset, turn = np.hsplit(models, [3, 6])
        if self.bodies:
            data, ids = self.bodies
            quat[alive] = product(data.xquat[ids], turn[alive] * (1, -1, -1, -1))
            position[alive] = data.xpos[ids] - turned(quat, offset * scale[:, np.newaxis])[alive]
        rows = np.zeros(len(alive), PLACEMENT)
        rows["position"], rows["quat"], rows["shown"] = position - origin, np.roll(quat, -1, axis=1), alive
        rows["scale"] = stretch * scale[:, np.newaxis]
        return rows


def _frame(model: Model) -> list[float]:
    """Its stretch, and its body's position and quaternion in the instance."""
    return [*model.stretch, *model.body.pose[:3, 3], *quaternion(model.body.pose)]


def _thickness(collider: Collider) -> float:
    """About the radius of the largest ball inside it. A flat mesh has none, and does not count."""
    return float(collider.size[0] if collider.shape == "capsule" else collider.size.min()) or np.inf
