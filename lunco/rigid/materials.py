"""Reads physics materials."""

from __future__ import annotations

from dataclasses import dataclass

from pxr import Usd, UsdPhysics, UsdShade

from lunco.stage import Stage

#: How two materials' numbers make one. Of two modes, the later counts.
_MODES = ("average", "min", "multiply", "max")


@dataclass(frozen=True)
class Material:
    #: kg/m³, or 0 if it gives none.
    density: float
    static_friction: float
    dynamic_friction: float
    restitution: float
    #: The torque that resists rolling, over the normal force and the radius. Only GPU bodies feel it.
    rolling_friction: float = 0.0
    #: For friction and for restitution, by number. Only the rigid solver's contacts follow them.
    modes: tuple[int, ...] = (0, 0)


def read_material(stage: Stage, prim: Usd.Prim) -> Material:
    density = stage.number(prim, "physics:density", 0, least=0) * stage.kilograms / stage.metres**3
    static = stage.number(prim, "physics:staticFriction", 0, least=0)
    dynamic = stage.number(prim, "physics:dynamicFriction", static, least=0)
    if 0 < static < dynamic:
        message = f"is below dynamicFriction, so {dynamic:g} serves for both"
        stage.warn(prim.GetAttribute("physics:staticFriction"), message, "Author at least that.")
    if (restitution := stage.number(prim, "physics:restitution", 0, least=0)) > 1:
        raise stage.refusal(prim.GetAttribute("physics:restitution"), f"is {restitution:g}", "Author 0 to 1.")
    rolling = stage.number(prim, "lunco:gpu:rollingFriction", 0, least=0)
    modes = tuple(
        _MODES.index(stage.choice(prim, f"physxMaterial:{name}CombineMode", _MODES[0], _MODES))
        for name in ("friction", "restitution")
    )
    return Material(density, max(static, dynamic), dynamic, restitution, rolling, modes)


def bound_material(stage: Stage, prim: Usd.Prim) -> Material | None:
    bound = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
    return read_material(stage, bound) if bound and bound.HasAPI(UsdPhysics.MaterialAPI) else None
