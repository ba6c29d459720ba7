"""Lights and cameras, frozen and in SI, and how they are read."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux

from lunco.errors import InputError
from lunco.render.panoramas import SUFFIXES
from lunco.stage import Stage, applied_schemas

Kind = Literal["distant", "sphere", "rect", "disk", "dome"]
LIGHT_KINDS: dict[str, Kind] = {
    "DistantLight": "distant",
    "SphereLight": "sphere",
    "RectLight": "rect",
    "DiskLight": "disk",
    "DomeLight": "dome",
    "DomeLight_1": "dome",
}
#: The share of the light above white that spreads, unless a camera says otherwise.
BLOOM = 0.15

#: For each local light, its sizes, and the area in m² or r² at which its intensity is its lumens without `normalize`.
SIZES = {"sphere": (("radius",), 0.25), "disk": (("radius",), 0.25), "rect": (("width", "height"), 1.0)}
_COMMON = ("intensity", "exposure", "color", "enableColorTemperature", "colorTemperature", "normalize")
_SHAPING = ("shaping:cone:angle", "shaping:cone:softness", "shaping:focus")
_INPUTS = {
    "distant": (*_COMMON, "angle", "shadow:enable"),
    "dome": (*_COMMON, "texture:file", "texture:format"),
    **{kind: (*_COMMON, *sizes, *_SHAPING) for kind, (sizes, _) in SIZES.items()},
}


@dataclass(frozen=True)
class Light:
    path: str
    node: int
    kind: Kind
    #: lx for a distant light, cd/m² for a dome, else lm.
    intensity: float
    colour: tuple[float, ...]
    visible: bool
    #: m: a radius, or a width and a height.
    size: tuple[float, ...] = ()
    #: m; 0 is unlimited.
    reach: float = 0.0
    #: rad, from the axis to the edge of a spot's cone. None if it is not shaped.
    cone: float | None = None
    softness: float = 0.0
    focus: float = 0.0
    #: rad; half the angle that a distant light spans.
    spread: float = 0.0
    shadows: bool = False
    #: A dome's lat-long picture, whether its top is +z rather than +y, and whether the camera sees the dome.
    texture: Path | None = None
    z_pole: bool = False
    background: bool = False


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
    bloom: float
    #: 3×3, from the axes that it looks along to its prim's.
    turn: NDArray[np.float64]
    #: Whether it may be chosen when none is named.
    general: bool


def read_light(stage: Stage, prim: Usd.Prim, node: int, visible: bool) -> Light:
    def number(name: str, least: float = 0.0, default: float = 0.0) -> float:
        fallback = stage.value(prim, f"inputs:{name}")
        return stage.number(prim, f"inputs:{name}", default if fallback is None else fallback, least=least)

    kind = LIGHT_KINDS[prim.GetTypeName()]
    _report_unused(stage, prim, kind)
    intensity = number("intensity") * float(np.exp2(min(number("exposure", -math.inf), 200)))
    colour = np.array(stage.vector(prim, "inputs:color", 3) or (1.0, 1.0, 1.0))
    if number("enableColorTemperature"):
        colour *= UsdLux.BlackbodyTemperatureAsRgb(number("colorTemperature"))
    light = Light(str(prim.GetPath()), node, kind, intensity, tuple(colour), visible)
    if kind == "distant":
        spread = math.radians(min(number("angle"), 180)) / 2
        return replace(light, spread=spread, shadows=bool(number("shadow:enable", default=1)))
    if kind == "dome":
        texture = _panorama(stage, prim)
        pole = stage.choice(prim, "poleAxis", "Y", ("scene", "Y", "Z"))
        skybox = texture is not None and stage.number(prim, "lunco:dome:skybox", 1)
        background = bool(stage.number(prim, "lunco:light:background", skybox))
        z_pole = pole == "Z" or (pole == "scene" and stage.z_up)
        return replace(light, texture=texture, z_pole=z_pole, background=background)
    names, unit_area = SIZES[kind]
    size = tuple(number(name) * stage.metres for name in names)
    shaped = "ShapingAPI" in applied_schemas(prim) or any(prim.HasAttribute(f"inputs:{name}") for name in _SHAPING)
    return replace(
        light,
        intensity=intensity if number("normalize") else intensity * size[0] * size[-1] / unit_area,
        size=size,
        reach=stage.number(prim, "lunco:light:range", 0, least=0) * stage.metres,
        cone=math.radians(number("shaping:cone:angle", default=90)) if shaped else None,
        softness=min(number("shaping:cone:softness"), 1),
        focus=number("shaping:focus"),
    )


def _panorama(stage: Stage, prim: Usd.Prim) -> Path | None:
    try:
        file = stage.file_at(prim, "inputs:texture:file")
    except InputError as error:
        (found,) = error.diagnostics
        stage.warn(prim.GetAttribute("inputs:texture:file"), f"{found.message}, so the dome is even", found.remedy)
        return None
    if file and file.suffix.lower() not in SUFFIXES:
        message = f"has no effect: {file.suffix} files are not read, so the dome is even"
        stage.warn(prim.GetAttribute("inputs:texture:file"), message, f"Convert it to one of {', '.join(SUFFIXES)}.")
    elif file and (layout := stage.value(prim, "inputs:texture:format")) not in ("automatic", "latlong"):
        message = f"is '{layout}', which is not supported, so the dome is even"
        stage.warn(prim.GetAttribute("inputs:texture:format"), message, "Convert the picture to latlong.")
    else:
        return file
    return None


def _report_unused(stage: Stage, prim: Usd.Prim, kind: Kind) -> None:
    """Warns of each UsdLux property that asks for something that is not done."""
    registry = Usd.SchemaRegistry()
    schemas = [prim.GetPrimDefinition(), *map(registry.FindAppliedAPIPrimDefinition, ("ShapingAPI", "ShadowAPI"))]
    used = {f"inputs:{name}" for name in _INPUTS[kind]}
    for each in prim.GetAuthoredProperties():
        name = each.GetName()
        if name in used:
            continue
        if isinstance(each, Usd.Relationship):
            asks = name.startswith(("light:", "collection:", "portals")) and each.GetTargets()
        elif name == "inputs:shadow:enable":
            asks = each.HasAuthoredValue() and each.Get(stage.start)
        else:
            idle = [schema.GetAttributeFallbackValue(name) for schema in schemas if name in schema.GetPropertyNames()]
            authored = idle and name.startswith(("inputs:", "collection:", "treatAs")) and each.HasAuthoredValue()
            asks = authored and each.Get(stage.start) not in (*idle, Sdf.AssetPath())
        if asks:
            why = "only a DistantLight casts shadows" if name == "inputs:shadow:enable" else "it is not supported"
            stage.warn(each, f"has no effect on a {prim.GetTypeName()}: {why}", "Remove it.")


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
    bloom = stage.number(prim, "lunco:camera:bloom", BLOOM, least=0)
    mounted = stage.choice(prim, "lunco:cameraPose", "authored", ("authored", "mounted")) == "mounted"
    sensor = stage.choice(prim, "lunco:cameraRole", "viewport", ("viewport", "sensor")) == "sensor"
    path, turn = str(prim.GetPath()), _aim(stage, prim)
    return Camera(path, node, width / 2, orthographic, near, far, exposure, bloom, turn, not (mounted or sensor))


def _aim(stage: Stage, prim: Usd.Prim) -> NDArray[np.float64]:
    """The turn that has a camera start out upright in its parent's frame, and facing `lunco:cameraLookAt` there."""
    if not (target := stage.vector(prim, "lunco:cameraLookAt", 3)):
        return np.eye(3)
    local = stage.matrix(UsdGeom.Xformable(prim).GetLocalTransformation(stage.start))
    back = local[:3, 3] - np.multiply(target, stage.metres)
    if not 0 < np.linalg.norm(back) < math.inf:
        message = "gives no direction from the camera"
        raise stage.refusal(prim.GetAttribute("lunco:cameraLookAt"), message, "Name a finite point away from it.")
    right = np.cross(stage.up, back)
    right = right if right.any() else np.array([1.0, 0.0, 0.0])
    axes = np.column_stack([right, np.cross(back, right), back])
    left, _, rest = np.linalg.svd(local[:3, :3])
    return np.asarray((left @ rest).T @ (axes / np.linalg.norm(axes, axis=0)))
