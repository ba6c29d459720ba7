"""Colliders' ports."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.names import geom_prims, prim_of
from lunco.rigid.part import Part
from lunco.rigid.scene import Scene

_OUT = Role.OUTPUT
_FLUSH = 1e-4  # m of overlap up to which welded colliders only lie side by side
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


def _welded_overlaps(scene: Scene, model: Any, paths: list[str]) -> set[str]:
    """The colliders that overlap another body's, where fixed joints make the two one. MuJoCo tries no such pair."""
    movable = {each.path for each in scene.colliders if each.body and each.shape != "heightfield"}
    welds: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for geom, path in enumerate(paths):
        if path in movable:
            welds[model.body_weldid[model.geom_bodyid[geom]]][path].append(geom)
    pairs = [
        pair
        for weld in welds.values()
        if len({model.geom_bodyid[geoms[0]] for geoms in weld.values()}) > 1
        for pair in combinations(weld.items(), 2)
    ]
    if not pairs:
        return set()
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    centres, radii, found = data.geom_xpos, model.geom_rbound, set[str]()
    for (first, own), (second, others) in pairs:
        if model.geom_bodyid[own[0]] != model.geom_bodyid[others[0]] and scene.filters.may_collide(first, second):
            near = (
                (geom, others[index])
                for geom in own
                for index in np.flatnonzero(
                    np.linalg.norm(centres[others] - centres[geom], axis=1) < radii[others] + radii[geom]
                )
            )
            if any(mujoco.mj_geomDistance(model, data, *pair, _FLUSH, None) < -_FLUSH for pair in near):
                found |= {first, second}
    return found


class Contacts(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(self, scene: Scene) -> None:
        super().__init__("contacts")
        self._scene = scene

    def declare(self, ports: PortRegistry) -> None:
        for collider in self._scene.colliders:
            self.give(ports, collider.path, COLLIDER, {"outputs:mass": collider.mass})

    def bind(self, model: Any, data: Any) -> Struct:
        paths = geom_prims(model)
        of_geom = indices(self.slot(path) if path in self.blocks else -1 for path in paths)
        overlapping = _welded_overlaps(self._scene, model, paths)
        welded = indices(path in overlapping for path in self.blocks)
        return Struct(len(self.blocks), indices(map(self.slot, self.blocks)), of_geom, welded)

    def explain(self, status: int, model: Any, data: Any) -> str:
        first, second = (prim_of(model.geom(geom).name) for geom in data.contact[status - 1].geom)
        return f"{first} and {second} overlap in a direction that no joint lets them move; part or filter them"
