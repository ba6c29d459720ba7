"""Restates, in memory, the physics that the Rust LunCo reads otherwise than UsdPhysics and lunco do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdPhysics

from lunco.errors import Place
from lunco.ovfmi import expand_programs
from lunco.rigid.joints import SLACK
from lunco.rigid.owners import is_body, owner, pose_of
from lunco.rigid.solids import SOLIDS
from lunco.solvers.amounts import amount
from lunco.stage import Stage, applied_schemas
from lunco.text import elsewhere

#: Only a stage that was written for that simulator applies one of these.
_MARKS = frozenset(f"LunCo{name}API" for name in ("Catalog", "Avatar", "Terrain", "Shadow"))
_WHEEL = frozenset(("PhysxVehicleWheelAPI", "LunCoWheelAPI"))
_BODY, _RADIUS, _STRUT = "PhysicsRigidBodyAPI", "physxVehicleWheel:radius", "lunco:suspension:restLength"
_T = Sdf.ValueTypeNames
_TYPES = {float: _T.Double, bool: _T.Bool, tuple: _T.Point3f, str: _T.Token}


def expand(stage: Stage) -> None:
    """All that lunco adds to a stage before anything reads it."""
    expand_programs(stage)
    marked = any(not _MARKS.isdisjoint(applied_schemas(prim)) for prim in stage.prims)
    for restate in (_terrain, _riders, _wheels, _anchors, _placeholders) if marked else (_wheels,):
        restate(stage, edits := _Edits(stage))
        edits.apply()


class _Edits:
    """What is added is weaker than all that the stage authors, and has the place of the prim that it is added to."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._layers: dict[Sdf.Path, tuple[Sdf.Layer, Mapping[str, Place]]] = {}
        self._removed: dict[Sdf.Path, list[str]] = defaultdict(list)

    def spec(self, prim: Usd.Prim) -> Sdf.PrimSpec:
        if (path := prim.GetPath()) not in self._layers:
            layer = Sdf.Layer.CreateAnonymous("restated.usda")
            layer.defaultPrim = f"_restated{len(self._stage.usd.GetSessionLayer().rootPrims) + len(self._layers)}"
            root, place = Sdf.PrimSpec(layer, layer.defaultPrim, Sdf.SpecifierOver), self._stage.place(str(path))
            self._layers[path] = layer, dict.fromkeys((str(root.path), f"{root.path}/Tyre"), place)
        return self._layers[path][0].rootPrims[0]

    def remove(self, prim: Usd.Prim, *schemas: str) -> None:
        self.spec(prim)
        self._removed[prim.GetPath()] += schemas

    def apply(self) -> None:
        session = self._stage.usd.GetSessionLayer()
        with Sdf.ChangeBlock():
            for path, schemas in self._removed.items():
                spec = Sdf.CreatePrimInLayer(session, path)
                earlier = spec.GetInfo("apiSchemas").deletedItems
                spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(deletedItems=[*earlier, *schemas]))
        if self._layers:
            self._stage.underlay(self._layers)


def _author(spec: Sdf.PrimSpec, values: Mapping[str, Any], *schemas: str) -> None:
    spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=list(schemas)))
    for name, value in values.items():
        single = name.startswith("physics:") and type(value) is float  # as UsdPhysics declares them
        Sdf.AttributeSpec(spec, name, _T.Float if single else _TYPES[type(value)]).default = value


def _placeholders(stage: Stage, edits: _Edits) -> None:
    """A shape that stands for what a script or a download would make is not shown."""
    for prim in stage.prims:
        with stage.reading(prim):
            if stage.number(prim, "lunco:placeholder", 0):
                _author(edits.spec(prim), {"visibility": "invisible"})


def _terrain(stage: Stage, edits: _Edits) -> None:
    """Terrain collides without PhysicsCollisionAPI. What would be streamed has no shape here."""
    for prim in stage.prims:
        if "LunCoTerrainAPI" in applied_schemas(prim) and not prim.HasAPI(UsdPhysics.CollisionAPI):
            mesh = prim.GetTypeName() == "Mesh" and prim.GetAttribute("points").HasAuthoredValue()
            if mesh or prim.GetTypeName() in SOLIDS:
                _author(edits.spec(prim), {}, "PhysicsCollisionAPI")


def _riders(stage: Stage, edits: _Edits) -> None:
    """A body that is switched off rides on the one above it."""
    for prim in stage.prims:
        with stage.reading(prim):
            if prim.HasAPI(UsdPhysics.RigidBodyAPI) and not is_body(stage, prim):
                above = map(stage.usd.GetPrimAtPath, prim.GetPath().GetPrefixes())
                if any(is_body(stage, each) for each in above):
                    edits.remove(prim, _BODY)


def _anchors(stage: Stage, edits: _Edits) -> None:
    """A joint between two prims that has no `localPos0` is at the origin of the second."""
    moved = []
    for joint in (prim for prim in stage.prims if prim.IsA(UsdPhysics.Joint)):
        with stage.reading(joint):
            if stage.number(joint, "physics:jointEnabled", 1) and not stage.vector(joint, "physics:localPos0", 3):
                first, second = (stage.target(joint, f"physics:body{side}") for side in (0, 1))
                if first and (body := owner(stage, second)):
                    (pose, scale), origin = pose_of(stage, first), stage.world(stage.usd.GetPrimAtPath(body))[:3, 3]
                    if np.linalg.norm(reach := origin - pose[:3, 3]) > SLACK:
                        local = pose[:3, :3].T @ reach / scale / stage.metres
                        _author(edits.spec(joint), {"physics:localPos0": tuple(local.tolist())})
                        moved.append(joint)
    if moved:
        message = f"has no physics:localPos0, so it is put at body1's origin, as the Rust LunCo does{elsewhere(moved)}"
        stage.warn(moved[0], message, "Author it: other tools take body0's origin.")


def _wheels(stage: Stage, edits: _Edits) -> None:
    """A PhysX wheel is a solid body if it is on a hinge, and otherwise a ray from the body above it."""
    wheels = [p for p in stage.prims if set(applied_schemas(p)) >= _WHEEL and not p.HasAttribute("lunco:wheel:radius")]
    hinges = {}
    for joint in (prim for prim in stage.prims if wheels and prim.IsA(UsdPhysics.RevoluteJoint)):
        with stage.reading(joint):
            if stage.number(joint, "physics:jointEnabled", 1):
                hinges[stage.target(joint, "physics:body1")] = joint
    for wheel in wheels:
        with stage.reading(wheel):
            if wheel in hinges:
                _solid_wheel(stage, edits, wheel, hinges[wheel])
            else:
                edits.remove(wheel, _BODY, "LunCoSuspensionAPI")
                _ray_wheel(stage, edits, wheel)
        if wheel in hinges or str(wheel.GetPath()) in stage.refused:
            edits.remove(wheel, "LunCoWheelAPI")


def _solid_wheel(stage: Stage, edits: _Edits, wheel: Usd.Prim, hinge: Usd.Prim) -> None:
    spec = edits.spec(wheel)
    mass = amount(stage, wheel, "physxVehicleWheel:mass", None)
    _author(spec, {"physics:mass": mass}, "PhysicsCollisionAPI", "MaterialBindingAPI")
    frictions = {name: stage.vector(wheel, name, 1) for name in ("physics:staticFriction", "physics:dynamicFriction")}
    if any(frictions.values()):
        tyre = Sdf.PrimSpec(spec, "Tyre", Sdf.SpecifierDef, "Material")
        _author(tyre, {name: found[0] for name, found in frictions.items() if found}, "PhysicsMaterialAPI")
        Sdf.RelationshipSpec(spec, "material:binding:physics", custom=False).targetPathList.Append(tyre.path)
    # A drive with no gains marks where a motor acts. As a servo, it would lock the wheel.
    if not any(stage.number(hinge, f"drive:angular:physics:{gain}", 0) for gain in ("stiffness", "damping")):
        stage.value(hinge, "drive:angular:physics:type")
        edits.remove(hinge, "PhysicsDriveAPI:angular")


def _ray_wheel(stage: Stage, edits: _Edits, wheel: Usd.Prim) -> None:
    if not (body := owner(stage, wheel.GetParent())):
        raise stage.refusal(wheel, "is a wheel with no vehicle", "Put it below a rigid body.")
    radius, strut = (amount(stage, wheel, name, None, zero=name != _RADIUS) for name in (_RADIUS, _STRUT))
    if strut <= radius:
        remedy = f"Author a {_STRUT} above the radius, or put the wheel on a PhysicsRevoluteJoint."
        raise stage.refusal(wheel, "has no travel, so its ray cannot reach the ground", remedy)
    friction = amount(stage, wheel, "physics:dynamicFriction", 1.0)
    values = {
        "lunco:wheel:radius": radius,
        "lunco:wheel:travel": strut,  # its spring has no bump stop before the ground reaches the top of the strut
        "lunco:wheel:mass": amount(stage, wheel, "physxVehicleWheel:mass", 0.0, zero=True),
        "lunco:wheel:inertia": amount(stage, wheel, "physxVehicleWheel:moi", None),
        "lunco:wheel:stiffness": amount(stage, wheel, "physxVehicleSuspension:springStrength", None),
        "lunco:wheel:damping": amount(stage, wheel, "physxVehicleSuspension:springDamperRate", None, zero=True),
        "lunco:wheel:brakeTorque": amount(stage, wheel, "physxVehicleWheel:maxBrakeTorque", 0.0, zero=True),
        "lunco:wheel:driven": wheel.HasAttribute("inputs:drive"),
        "lunco:tyre:peakFriction": max(friction, amount(stage, wheel, "physics:staticFriction", 0.0, zero=True)),
        "lunco:tyre:slidingFriction": friction,
    }
    _author(edits.spec(wheel), values)
    _author(edits.spec(stage.usd.GetPrimAtPath(body)), {}, "LunCoVehicleAPI")
