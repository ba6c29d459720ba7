"""Reports what GPU bodies pass over on their stage."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from lunco.graph import PortRegistry
from lunco.rigid.part import Part
from lunco.rigid.parts.compounds import compound_colliders
from lunco.rigid.parts.contacts import COLLIDER
from lunco.solvers.unmet import DEFORMABLES, listed
from lunco.stage import Stage, applied_schemas
from lunco.swarm.bodies import Group
from lunco.swarm.surroundings import Surroundings

_UNMET = {
    "LunCoWaterAPI": "does not float in",
    **dict.fromkeys(("LunCoFluidAPI", *DEFORMABLES), "passes through"),
    "LunCoTriggerAPI": "is not counted by",
    "LunCoRaycastAPI": "is not seen by",
    "LunCoVehicleAPI": "does not carry the wheels of",
    "LunCoCharacterAPI": "does not carry the legs of",
}
#: What finds a body that has a query proxy.
_PROXIED = (_UNMET["LunCoRaycastAPI"],)


def report_unmet(stage: Stage, groups: Sequence[Group], around: Surroundings, proxied: Collection[str]) -> None:
    """What a collision filter parts, or a trigger does not watch, is meant not to meet and gets no warning."""
    others = []
    for prim in stage.prims:
        for kind in sorted(_UNMET.keys() & applied_schemas(prim)):
            watching = kind == "LunCoTriggerAPI" and prim.GetRelationship("lunco:trigger:bodies")
            if not (watching and watching.GetTargets()):  # it has given the CPU all that it names
                others.append((str(prim.GetPath()), _UNMET[kind]))
    remedy = (
        'Author lunco:body:owner = "cpu". If they need not meet, give it PhysicsFilteredPairsAPI and name them there.'
    )
    for group in (each for each in groups if each.collides):
        found: dict[str, list[str]] = {}
        for path, what in others:
            if around.may_meet(group, path) and not (group.path in proxied and what in _PROXIED):
                found.setdefault(what, []).append(path)
        for what, paths in found.items():
            stage.warn(stage.usd.GetPrimAtPath(group.path), f"is on the GPU, where it {what} {listed(paths)}", remedy)


class Uncounted(Part):
    """Has the warnings for wires from the contact ports of what GPU bodies may touch."""

    def __init__(self, around: Surroundings) -> None:
        super().__init__("uncounted")
        self._around = around

    def declare(self, ports: PortRegistry) -> None:
        self._ports = ports

    def caveats(self) -> Mapping[int, str]:
        compounds = compound_colliders(self._around.scene)
        return {
            port.slot: (
                f"reads {path}.{name}, which does not count GPU bodies;"
                f" {each.body or each.path}.outputs:reaction has their force"
            )
            for each in self._around.colliders
            for path in (each.path, compounds.get(each.path, each.path))
            for name in COLLIDER.listed
            if "contact" in name and (port := self._ports.find(f"{path}.{name}"))
        }
