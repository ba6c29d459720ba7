"""Reads a stage's transforms, gprims, lights and cameras."""

from __future__ import annotations

import numpy as np
from pxr import Gf, Tf, Usd, UsdGeom, UsdLux

from lunco.render.looks import Looks
from lunco.render.meshes import DRAWN, read_geometry
from lunco.render.scene import Blend, Camera, Gprim, Light, Node, Scene
from lunco.stage import Stage, applied_schemas

_LIGHTS = {"DistantLight": "distant", "SphereLight": "sphere", "DomeLight": "dome", "DomeLight_1": "dome"}
_UNIT_RADIUS = 0.5  # m; the sphere light whose intensity is its lumens without `normalize`


def read_scene(stage: Stage) -> Scene:
    nodes: list[Node] = []
    gprims, lights, cameras = [], [], []
    looks = Looks(stage)
    above: dict[object, tuple[int, bool, bool]] = {}  # a prim's node, visibility, and whether it is for renders
    with Tf.DiagnosticTrap() as trap:
        for prim in stage.prims:
            node, visible, rendered = above.get(prim.GetPath().GetParentPath(), (-1, True, True))
            visible &= stage.value(prim, "visibility") != "invisible"
            if (purpose := prim.GetAttribute("purpose")) and purpose.HasAuthoredValue():
                rendered = purpose.Get() in ("default", "render")
            kind = prim.GetTypeName()
            with stage.reading(prim):
                if prim.IsA(UsdGeom.Xformable):
                    nodes.append(_node(stage, prim, node))
                    node = len(nodes) - 1
                if kind in DRAWN:
                    gprims.append(_gprim(stage, prim, node, looks, visible and rendered))
                elif kind in _LIGHTS:
                    lights.append(_light(stage, prim, node, visible))
                elif kind == "Camera":
                    cameras.append(_camera(stage, prim, node))
                elif prim.IsA(UsdGeom.Boundable) or prim.HasAPI(UsdLux.LightAPI):
                    stage.warn(prim, f"is not drawn: {kind} is not supported", f"Use {', '.join((*DRAWN, *_LIGHTS))}.")
                    visible &= kind != "PointInstancer"
                elif kind == "GeomSubset" and prim.HasRelationship("material:binding"):
                    stage.warn(prim, "materials on subsets are not supported", "Split the mesh.")
            above[prim.GetPath()] = node, visible, rendered
        trap.Clear()  # USD warns of bindings without their API schema, and still follows them
    return Scene(stage.up, tuple(nodes), tuple(gprims), tuple(lights), tuple(cameras))


def _node(stage: Stage, prim: Usd.Prim, parent: int) -> Node:
    xformable = UsdGeom.Xformable(prim)
    ops = xformable.GetOrderedXformOps()
    authored = [name for name in prim.GetAuthoredPropertyNames() if name.startswith("xformOp:")]
    order = [name.removeprefix("!invert!") for name in xformable.GetXformOpOrderAttr().Get() or ()]
    if unused := [name for name in authored if name not in order]:
        stage.warn(prim.GetProperty(unused[0]), "has no effect: it is not in xformOpOrder", "List it there.")
    if missing := [name for name in order if name.startswith("xformOp:") and not prim.HasAttribute(name)]:
        raise stage.refusal(
            prim.GetAttribute("xformOpOrder"), f"lists {missing[0]}, which is not authored", "Author it."
        )
    parts, scale = [Gf.Matrix4d(1.0)], np.ones(3)
    try:
        for op in ops:
            matrix = op.GetOpTransform(stage.start)
            if op.GetOpType() == UsdGeom.XformOp.TypeScale and len(parts) == 1:
                scale = np.diag(np.array(matrix))[:3]
                parts.append(Gf.Matrix4d(1.0))
            else:
                parts[-1] = matrix * parts[-1]
    except Tf.ErrorException:
        raise stage.refusal(prim.GetProperty(op.GetName()), "has the wrong type", "Correct its type.") from None
    inner = stage.matrix(parts[1]) if len(parts) > 1 else np.eye(4)
    parent = -1 if xformable.GetResetXformStack() else parent
    world = stage.world(prim)
    if not np.isfinite(world).all():
        raise stage.refusal(prim, "has a transform that is not finite", "Correct its xformOps.")
    return Node(str(prim.GetPath()), parent, stage.matrix(parts[0]), scale, inner, world)


def _gprim(stage: Stage, prim: Usd.Prim, node: int, looks: Looks, visible: bool) -> Gprim:
    look, colour, translucent = looks.of(prim)
    blend: Blend = "alpha" if translucent else "opaque"
    if stage.number(prim, "lunco:surface:additive", 0):
        blend = "additive"
    double_sided = bool(stage.value(prim, "doubleSided"))
    return Gprim(str(prim.GetPath()), node, read_geometry(stage, prim), look, colour, blend, double_sided, visible)


def _light(stage: Stage, prim: Usd.Prim, node: int, visible: bool) -> Light:
    def number(name: str) -> float:
        return stage.number(prim, name, stage.value(prim, name) or 0)

    kind = _LIGHTS[prim.GetTypeName()]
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


def _camera(stage: Stage, prim: Usd.Prim, node: int) -> Camera:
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
