"""Reads a stage's transforms, gprims, lights and cameras."""

from __future__ import annotations

import numpy as np
from pxr import Gf, Tf, Usd, UsdGeom, UsdLux

from lunco.render.looks import Looks
from lunco.render.meshes import DRAWN, read_geometry
from lunco.render.optics import LIGHT_KINDS, read_camera, read_light
from lunco.render.scene import Blend, Gprim, Node, Scene
from lunco.stage import Stage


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
                elif kind in LIGHT_KINDS:
                    lights.append(read_light(stage, prim, node, visible))
                elif kind == "Camera":
                    cameras.append(read_camera(stage, prim, node))
                elif prim.IsA(UsdGeom.Boundable) or prim.HasAPI(UsdLux.LightAPI):
                    stage.warn(
                        prim, f"is not drawn: {kind} is not supported", f"Use {', '.join((*DRAWN, *LIGHT_KINDS))}."
                    )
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
    shadowless = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("doNotCastShadows")
    casts = not (shadowless and np.any(shadowless.Get(stage.start)))
    geometry = read_geometry(stage, prim)
    return Gprim(str(prim.GetPath()), node, geometry, look, colour, blend, double_sided, visible, casts)
