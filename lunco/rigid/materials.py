"""Reads physics materials."""

from __future__ import annotations

from dataclasses import dataclass

from pxr import Usd, UsdPhysics, UsdShade

from lunco.stage import Stage


@dataclass(frozen=True)
class Material:
    #: kg/m³, or 0 if it gives none.
    density: float
    friction: float


def read_material(stage: Stage, prim: Usd.Prim) -> Material:
    density = stage.number(prim, "physics:density", 0, least=0) * stage.kilograms / stage.metres**3
    return Material(density, _friction(stage, prim))


def bound_material(stage: Stage, prim: Usd.Prim) -> Material | None:
    bound = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
    return read_material(stage, bound) if bound and bound.HasAPI(UsdPhysics.MaterialAPI) else None


def _friction(stage: Stage, material: Usd.Prim) -> float:
    static = stage.number(material, "physics:staticFriction", 0, least=0)
    friction = stage.number(material, "physics:dynamicFriction", static, least=0)
    if static not in (0, friction):
        stage.warn(
            material.GetAttribute("physics:staticFriction"),
            f"has no effect: dynamicFriction, {friction:g}, serves for both",
            "Author one value for both.",
        )
    return friction
