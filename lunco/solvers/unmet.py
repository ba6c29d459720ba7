"""Reports what a solver passes over on its own stage."""

from __future__ import annotations

from collections.abc import Iterable

from pxr import Usd

from lunco.rigid.scene import Scene
from lunco.stage import Stage, applied_schemas

DEFORMABLES = ("LunCoRopeAPI", "LunCoClothAPI", "LunCoSoftBlockAPI")
_GRAVITY = {"LunCoGravityAPI": "feels the PhysicsScene's gravity, and not that of"}
_LIQUID = {
    **_GRAVITY,
    **dict.fromkeys(DEFORMABLES, "does not act on"),
    "LunCoForceFieldAPI": "is not moved by",
}
_UNPUSHED = "puts its weight, but not the push of its legs, on"
_UNSEEN = {"LunCoTriggerAPI": "is not counted by", "LunCoRaycastAPI": "is not seen by"}
#: By a prim's schema and then another's, what the first does in place of meeting the second.
_UNMET = {
    "LunCoWaterAPI": _LIQUID,
    "LunCoFluidAPI": _LIQUID | _UNSEEN | dict.fromkeys(("LunCoWaterAPI", "LunCoFluidAPI"), "passes through"),
    **{kind: _UNSEEN | {"LunCoForceFieldAPI": "is not moved by"} for kind in DEFORMABLES},
    "LunCoVehicleAPI": dict.fromkeys(DEFORMABLES, "has wheels that pass through"),
    "LunCoCharacterAPI": {
        "LunCoGravityAPI": "creeps down slopes in the gravity of",
        **dict.fromkeys(("LunCoClothAPI", "LunCoSoftBlockAPI"), _UNPUSHED),
    },
}
_NAMED = 3


def report_unmet(stage: Stage, scene: Scene, prims: Iterable[Usd.Prim]) -> None:
    """A pair that the collision filters part is meant not to meet, and gets no warning."""
    kinds = {other: set(applied_schemas(other)) for other in stage.prims}
    for prim in prims:
        path, found = str(prim.GetPath()), dict[str, list[str]]()
        unmet = {other: what for own in sorted(kinds[prim] & _UNMET.keys()) for other, what in _UNMET[own].items()}
        for other, schemas in kinds.items() if unmet else ():
            for kind in sorted(schemas & unmet.keys()):
                if _is_unmet(prim, other, kind, kinds[prim]) and scene.filters.may_collide(path, str(other.GetPath())):
                    found.setdefault(unmet[kind], []).append(str(other.GetPath()))
        for what, paths in found.items():
            remedy = "If they need not meet at all, give it PhysicsFilteredPairsAPI and name them there."
            if what == _UNPUSHED:
                remedy = "Do not rely on their level forces while it stands on them."
            stage.warn(prim, f"{what} {listed(paths)}", remedy)


def _is_unmet(prim: Usd.Prim, other: Usd.Prim, kind: str, own: set[str]) -> bool:
    """Two of a kind are reported once, and deformables do feel a field that acts per unit of mass."""
    if kind in own:
        return bool(other.GetPath() < prim.GetPath())
    per_mass = (
        kind == "LunCoForceFieldAPI" and (it := other.GetAttribute("lunco:field:type")) and it.Get() == "acceleration"
    )
    return not per_mass or own.isdisjoint(DEFORMABLES)


def listed(paths: list[str]) -> str:
    return ", ".join(paths[:_NAMED]) + (f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else "")
