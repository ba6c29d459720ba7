"""Lights and cameras, frozen and in SI, and how they are read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdLux

from lunco.stage import Stage, applied_schemas

LIGHT_KINDS = {"DistantLight": "distant", "SphereLight": "sphere", "DomeLight": "dome", "DomeLight_1": "dome"}
_UNIT_RADIUS = 0.5  # m; the sphere light whose intensity is its lumens without `normalize`


@dataclass(frozen=True)
class Light:
    path: str
    node: int
    kind: Literal["distant", "sphere", "dome"]
    #: lx, lm or cd/m², by its kind.
    intensity: float
    colour: tuple[float, ...]
    radius: float
    #: m; 0 is unlimited.
    reach: float
    visible: bool


@dataclass(frozen=True)
class Camera:
    path: str
    node: int
    #: The tangent of half the horizontal angle or, if orthographic, half the width in m.
    half_width: float
    orthographic: bool
    near: float
    far: float
    #: What luminance in cd/m² is multiplied by. None if it is not authored.
    exposure: float | None


def read_light(stage: Stage, prim: Usd.Prim, node: int, visible: bool) -> Light:
    def number(name: str) -> float:
        return stage.number(prim, name, stage.value(prim, name) or 0)

    kind = LIGHT_KINDS[prim.GetTypeName()]
    intensity = number("inputs:intensity") * float(np.exp2(number("inputs:exposure")))
    radius = number("inputs:radius") * stage.metres if kind == "sphere" else 0.0
    if kind == "sphere" and not number("inputs:normalize"):
        intensity *= (radius / _UNIT_RADIUS) ** 2
    colour = np.array(stage.vector(prim, "inputs:color", 3) or (1.0, 1.0, 1.0))
    if number("inputs:enableColorTemperature"):
        colour *= UsdLux.BlackbodyTemperatureAsRgb(number("inputs:colorTemperature"))
    if "ShapingAPI" in applied_schemas(prim) or stage.value(prim, "inputs:texture:file"):
        stage.warn(prim, "shines evenly: shaping and textures on lights are not supported", "Remove them.")
    reach = stage.number(prim, "lunco:light:range", 0, least=0) * stage.metres
    return Light(str(prim.GetPath()), node, kind, intensity, tuple(colour), radius, reach, visible)  # type: ignore[arg-type]


def read_camera(stage: Stage, prim: Usd.Prim, node: int) -> Camera:
    usd = UsdGeom.Camera(prim)
    lens = usd.GetCamera(stage.start)
    orthographic = lens.projection == Gf.Camera.Orthographic
    near, far = lens.clippingRange.min * stage.metres, lens.clippingRange.max * stage.metres
    if not (0 < near < far and lens.horizontalAperture > 0 and lens.focalLength > 0):
        raise stage.refusal(
            prim, "has a lens that sees nothing", "Give it a positive aperture, focal length and range."
        )
    width = lens.horizontalAperture * (Gf.Camera.APERTURE_UNIT * stage.metres if orthographic else 1 / lens.focalLength)
    exposed = any(name.startswith("exposure") for name in prim.GetAuthoredPropertyNames())
    exposure = usd.ComputeLinearExposureScale(stage.start) if exposed else None
    return Camera(str(prim.GetPath()), node, width / 2, orthographic, near, far, exposure)
