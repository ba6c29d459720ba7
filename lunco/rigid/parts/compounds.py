"""The contact ports of a body that is no collider itself: the totals of its colliders'."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lunco.graph import PortLayout, PortRegistry
from lunco.native import Struct, indices
from lunco.rigid.part import Part, table
from lunco.rigid.parts.contacts import COLLIDER, contact_slots
from lunco.rigid.scene import Scene

_TOTALS = PortLayout([spec for name, (spec, _) in COLLIDER.entries.items() if "contact" in name])


def compound_colliders(scene: Scene) -> dict[str, str]:
    """For each collider of such a body, the body."""
    apart = scene.members | {each.path for each in scene.colliders}
    return {each.path: each.body for each in scene.colliders if each.body and each.body not in apart}


class Compounds(Part):
    """It takes its turn after every part that presses on colliders."""

    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("compounds")
        self._scene, self._bodies = scene, compound_colliders(scene)

    def declare(self, ports: PortRegistry) -> None:
        self._own = contact_slots(self._scene, ports)
        for body in dict.fromkeys(self._bodies.values()):
            self.give(ports, body, _TOTALS)

    def caveats(self) -> Mapping[int, str]:
        solid = {each.body for each in self._scene.colliders if each.enabled}
        return {
            self.slot(body) + _TOTALS.offset(name): (
                f"reads {body}.{name}, which stays 0: none of that body's colliders is enabled,"
                " and bodies below it have ports of their own"
            )
            for body in self.blocks
            if body not in solid
            for name in _TOTALS.listed
        }

    def bind(self, model: Any, data: Any) -> Struct:
        pieces = table(((self._own[path], self.slot(body)) for path, body in self._bodies.items()), own=int, body=int)
        return Struct(len(self.blocks), indices(map(self.slot, self.blocks)), len(pieces), pieces)
