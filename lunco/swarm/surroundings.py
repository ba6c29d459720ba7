"""What GPU bodies meet of the rigid solver's scene: colliders, fields, and the bodies that carry them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.rigid import filters
from lunco.rigid.poses import Array, inverse, quaternion
from lunco.rigid.scene import Scene
from lunco.rigid.shapes import Collider
from lunco.solvers.fields.fields import PATTERNS, Field, Gravity
from lunco.solvers.volumes import SHAPES, Volume
from lunco.stage import Stage
from lunco.swarm.bodies import Group, Kind
from lunco.swarm.colliders import MET, Obstacles, lay_out
from lunco.swarm.layout import Filter, Layout

_FIELD = np.dtype([*((name, "f4", 4) for name in ("origin", "quat", "size", "vector")), ("ids", "u4", 4)])
_MOST_CLASSES = 32


class Surroundings:
    def __init__(
        self,
        stage: Stage,
        scene: Scene,
        groups: Sequence[Group],
        wells: Sequence[Gravity],
        fields: Sequence[Field],
        reaction: bool,
    ) -> None:
        self.scene, self._filters = scene, scene.filters
        self._wells, self._fields = sorted(wells, key=lambda well: -well.priority), fields
        solid = [(group, kind) for group in groups if group.collides for kind in group.kinds]
        self._classes = list(dict.fromkeys(self._class_of(*each) for each in solid))
        if len(self._classes) > _MOST_CLASSES:
            message = (
                f"collision filters sort GPU bodies into {len(self._classes)} classes, and {_MOST_CLASSES} are possible"
            )
            stage.diagnostics.error(stage.place(solid[0][0].path), message, "Use collision groups in place of pairs.")
        self._stops = {each.path: self._bits(self._filters.kind(each.path)) for each in scene.colliders if each.enabled}
        self.colliders = [each for each in scene.colliders if self._stops.get(each.path)]
        for collider in (each for each in self.colliders if each.shape not in MET):
            remedy = "Use another shape. If they need not meet, part them with a collision filter."
            stage.diagnostics.error(stage.place(collider.path), f"GPU bodies cannot meet this {collider.shape}", remedy)

        carrying = {each.body for each in self.colliders} | {each.volume.body for each in wells}
        carrying |= {each.volume.body for each in fields} | {group.carrier for group in groups}
        self._poses = {body.path: body.pose for body in scene.bodies if body.path in carrying}
        #: The CPU bodies whose motion matters, and those among them that are pushed back.
        self.moving = sorted(self._poses)
        dynamic = {body.path for body in scene.bodies if reaction and not body.kinematic}
        self.reacting = dynamic & {each.body for each in self.colliders}
        #: In the order of `wgsl/owners.wgsl`, after the world.
        self.owners = [*self.moving, *(each.path for each in self.colliders if not each.body)]
        self._numbers: dict[str | None, int] = {None: 0} | {path: n for n, path in enumerate(self.owners, 1)}
        #: For each that moves, the furthest that its colliders reach from its origin, in m.
        self.reaches = np.zeros(len(self.moving))
        for each in (each for each in self.colliders if each.body):
            away = np.linalg.norm(each.pose[:3, 3] - self._poses[each.body or ""][:3, 3])
            number, size = (
                self._numbers[each.body] - 1,
                np.linalg.norm(each.size) + each.size[0] * (each.shape == "capsule"),
            )
            self.reaches[number] = max(self.reaches[number], away + size)

    def may_meet(self, group: Group, path: str) -> bool:
        """Whether the collision filters let any of its bodies meet a prim."""
        other = self._filters.kind(path)
        return any(self._filters.kinds_collide(self._class_of(group, kind), other) for kind in group.kinds)

    def _class_of(self, group: Group, kind: Kind) -> filters.Kind:
        originals = group.path, self._filters.owners.get(kind.collider, kind.collider), kind.collider
        return replace(self._filters, copies={"": originals}).kind("" if group.crowd else kind.collider)

    def _bits(self, kind: filters.Kind) -> int:
        met = (n for n, other in enumerate(self._classes[:_MOST_CLASSES]) if self._filters.kinds_collide(kind, other))
        return sum(1 << number for number in met)

    def filters(self, layout: Layout) -> list[Filter]:
        """For each of its kinds."""
        known = {each: Filter(1 << number, self._bits(each)) for number, each in enumerate(self._classes)}
        return [known.get(self._class_of(layout.groups[group], kind), Filter(0, 0)) for kind, group in layout.kinds]

    def centres(self, groups: Sequence[Group]) -> list[Array]:
        """The points of the world that pull, and the bodies that carry emitters."""
        masses = [well.volume for well in self._wells if well.parameter]
        found = [(self._poses.get(each.body or "", np.eye(4)) @ each.pose)[:3, 3] for each in masses]
        return found + [self._poses[group.carrier][:3, 3] for group in groups if group.carrier]

    def obstacles(self, origin: Array) -> Obstacles:
        def pose_of(collider: Collider) -> Array:
            return (
                inverse(self._poses[collider.body]) @ collider.pose if collider.body else _from(origin, collider.pose)
            )

        return lay_out(
            self.colliders,
            lambda each: self._numbers[each.body or each.path],
            pose_of,
            lambda each: self._stops[each.path],
        )

    @property
    def strengths(self) -> list[str]:
        """The address of each field's strength."""
        gravity = [f"{well.volume.path}.inputs:gravity_scale" for well in self._wells]
        return gravity + [f"{field.volume.path}.inputs:strength" for field in self._fields]

    def field_table(self, origin: Array) -> NDArray[np.void]:
        """For `wgsl/fields.wgsl`, without the strengths."""

        def row(volume: Volume, length: float, vector: Sequence[float], *ids: int) -> tuple[Any, ...]:
            pose = volume.pose if volume.body else _from(origin, volume.pose)
            where = (*pose[:3, 3], 0), np.roll(quaternion(pose), -1), (*volume.size, length)
            return *where, vector, (SHAPES.index(volume.shape), self._numbers[volume.body], *ids)

        ranks = sorted({well.priority for well in self._wells})
        rows = [
            row(w.volume, w.radius, (*w.acceleration, w.parameter), len(PATTERNS), 1 + ranks.index(w.priority))
            for w in self._wells
        ]
        rows += [row(f.volume, f.reach, (*f.direction, 0), PATTERNS.index(f.pattern), f.per_mass) for f in self._fields]
        return np.array(rows, _FIELD)


def _from(origin: Array, pose: Array) -> Array:
    moved = pose.copy()
    moved[:3, 3] -= origin
    return moved
