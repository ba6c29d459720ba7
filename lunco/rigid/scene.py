"""The physics of a stage, frozen and in SI."""

from __future__ import annotations

from dataclasses import dataclass

from lunco.rigid.bodies import Body
from lunco.rigid.filters import Filters
from lunco.rigid.joints import Joint
from lunco.rigid.mounted import Actuator, Ray
from lunco.rigid.poses import Array
from lunco.rigid.shapes import Collider
from lunco.rigid.trees import Link


@dataclass(frozen=True)
class Scene:
    gravity: Array
    z_up: bool
    substeps: int
    #: Parents come before their children.
    links: tuple[Link, ...]
    colliders: tuple[Collider, ...]
    rays: tuple[Ray, ...]
    actuators: tuple[Actuator, ...]
    filters: Filters
    #: Those of the links, and those that are in no tree.
    joints: tuple[Joint, ...] = ()
    #: The paths of the bodies and colliders that are instances in a crowd, and so no prims.
    members: frozenset[str] = frozenset()

    @property
    def filtered(self) -> frozenset[tuple[str, ...]]:
        """The pairs that are named as passing through each other. `filters.may_collide` knows the groups too."""
        return self.filters.pairs

    @property
    def bodies(self) -> list[Body]:
        return [link.body for link in self.links]
