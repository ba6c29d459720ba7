"""Colliders' ports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.names import geom_prims, prim_of
from lunco.rigid.part import Part
from lunco.rigid.scene import Scene

_OUT = Role.OUTPUT
COLLIDER = PortLayout(
    [
        PortSpec("contact", _OUT, description="1 while it touches something"),
        PortSpec("contact_force", _OUT, "N", "sum of normal forces"),
        PortSpec("contact_force_peak", _OUT, "N", "largest over the last tick"),
        PortSpec("mass", _OUT, "kg"),
    ]
)


def contact_slots(scene: Scene, ports: PortRegistry) -> dict[str, int]:
    """By collider, what `add_contact` takes, for a part that presses on them outside MuJoCo's contacts."""
    return {each.path: port.slot for each in scene.colliders if (port := ports.find(f"{each.path}.outputs:contact"))}


class Contacts(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("contacts")
        self._colliders = scene.colliders

    def declare(self, ports: PortRegistry) -> None:
        for collider in self._colliders:
            self.give(ports, collider.path, COLLIDER, {"outputs:mass": collider.mass})

    def bind(self, model: Any, data: Any) -> Struct:
        paths = geom_prims(model)
        of_geom = indices(self.slot(path) if path in self.blocks else -1 for path in paths)
        return Struct(len(self.blocks), indices(map(self.slot, self.blocks)), of_geom)

    def explain(self, status: int, model: Any, data: Any) -> str:
        first, second = (prim_of(model.geom(geom).name) for geom in data.contact[status - 1].geom)
        return f"{first} and {second} overlap in a direction that no joint lets them move; part or filter them"
