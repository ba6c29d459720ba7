"""Adds prims to a twin and takes them away, in a layer that lives in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from lunco.errors import Place, refusal
from lunco.simulation.assembly.restating import expand
from lunco.simulation.handles.queries import Vector, _optional
from lunco.simulation.twin import PathLike, Recipe, Twin, compile_twin
from lunco.simulation.values import Value
from lunco.stage import Stage
from lunco.stage.compose import every_choice, select_variant
from lunco.stage.revise import layer_for, revise
from lunco.stage.stage import all_prims, is_xformable, to_world
from lunco.text import suggest

_QUALITY = "quality"
_SWITCHED = ("lunco:texture:scale", "lunco:texture:size", "lunco:step:repeat")


def belongs_to(address: str, path: str) -> bool:
    """Whether a prim or a port belongs to the prim at `path`, or to one below it."""
    return address == path or address.startswith((f"{path}/", f"{path}."))


def with_prim(
    twin: Twin,
    path: str,
    asset: PathLike,
    position: Vector | None,
    orientation: Vector | None,
    velocity: Vector | None,
    values: Mapping[str, Value],
) -> Twin:
    """Raises `InputError`. `twin` is not changed."""
    stage, at, place = twin.stage, _prim_path(path), Place(subject=path)
    if prim := stage.usd.GetPrimAtPath(at):
        why = "is on the stage already" if prim.IsActive() else "is a prim of the stage's own, though not active"
        raise refusal(why, "Choose another path.", place)
    if not at.IsRootPrimPath() and _existing(stage, str(at.GetParentPath())).IsInstance():
        raise refusal("would lie inside an instance", "Choose another parent.", place)
    if not isinstance(values, Mapping):
        raise refusal("`values` must be a dictionary", "Write values={'inputs:name': 1}.", place)
    settings = {_address(path, str(name)): value for name, value in values.items()}
    pose = _optional("position", position, 3), _optional("orientation", orientation, 4)
    speed, reference = _optional("velocity", velocity, 3), _reference(stage, at, asset)

    def edit(usd: Usd.Stage) -> None:
        layer = usd.GetEditTarget().GetLayer()
        with Sdf.ChangeBlock():
            spec = Sdf.CreatePrimInLayer(layer, at)
            original = None if reference.assetPath else layer.GetPrimAtPath(reference.primPath)
            if original and original.specifier == Sdf.SpecifierDef:  # so that it may outlive what was spawned before
                Sdf.CopySpec(layer, original.path, layer, at)
            else:
                spec.specifier, spec.active = Sdf.SpecifierDef, True
                spec.referenceList.Prepend(reference)
        if not (made := usd.GetPrimAtPath(at)):
            raise refusal("lies outside the stage's population mask", "Choose another path.", place)
        made.Load()
        if any(each is not None for each in pose):
            _place(made, *pose, stage)
        if speed is not None:
            _launch(made, speed, stage)

    return _revised(twin, path, edit, {**twin.recipe.settings, **settings})


def without_prim(twin: Twin, path: str) -> Twin:
    """Raises `InputError`. `twin` is not changed."""
    at = _existing(twin.stage, path).GetPath()
    for address, port in sorted(twin.authored.items()):
        if not belongs_to(address, path) and (read := [each for each in port.sources if belongs_to(each, path)]):
            message = f"reads {read[0]}, so {path} cannot be despawned"
            raise refusal(message, f"Despawn {port.prim} first.", twin.stage.place(address, wire=True))
    for prim in twin.stage.prims:
        if prim.IsA(UsdPhysics.Joint) and not prim.GetPath().HasPrefix(at):
            ends = (end for side in "01" for end in prim.GetRelationship(f"physics:body{side}").GetTargets())
            if held := [end for end in ends if end.HasPrefix(at)]:
                remedy = "Despawn a prim that holds both the joint and its bodies."
                raise twin.stage.refusal(prim, f"is a joint on {held[0]}, so {path} cannot be despawned", remedy)

    def edit(usd: Usd.Stage) -> None:
        spec = usd.GetEditTarget().GetLayer().GetPrimAtPath(at)
        if spec and spec.specifier == Sdf.SpecifierDef:
            usd.RemovePrim(at)
        else:
            usd.GetPrimAtPath(at).SetActive(False)

    settings = {address: value for address, value in twin.recipe.settings.items() if not belongs_to(address, path)}
    return _revised(twin, path, edit, settings)


def with_quality(twin: Twin, level: str) -> Twin:
    """Raises `InputError`. `twin` is not changed."""
    if level not in (levels := every_choice(twin.stage.usd, f"{_QUALITY}=*")):
        raise refusal(f"there is no quality level '{level}'", suggest(level, levels))
    chosen = replace(twin, recipe=replace(twin.recipe, quality=level))
    revised = _revised(chosen, "/", lambda _: None, twin.recipe.settings)
    # Whatever else goes on is taken to be what it was.
    remedy = f"Open the stage with variants=['{_QUALITY}={level}']."
    for stage in (twin.stage, revised.stage):
        specs = (spec for prim in stage.usd.TraverseAll() for spec in prim.GetPrimStack())
        for spec in (spec for spec in specs if f"{{{_QUALITY}=" in str(spec.path)):
            others = {*spec.properties.keys(), *spec.ListInfoKeys()} - {*_SWITCHED, "specifier"}
            if others:
                message = f"a level that authors {min(others)} cannot be switched during a run"
                raise refusal(message, remedy, stage.place_of(spec))
    return revised


def _revised(twin: Twin, path: str, edit: Callable[[Usd.Stage], None], settings: Mapping[str, Value]) -> Twin:
    recipe: Recipe = replace(twin.recipe, settings=settings, spawned=Sdf.Layer.CreateAnonymous("spawned.usda"))
    if twin.recipe.spawned:
        recipe.spawned.TransferContent(twin.recipe.spawned)

    def edit_and_choose(usd: Usd.Stage) -> None:
        edit(usd)
        if recipe.quality and any(prim.GetVariantSets().HasVariantSet(_QUALITY) for prim in all_prims(usd)):
            select_variant(usd, f"{_QUALITY}={recipe.quality}")

    stage = revise(recipe.base, recipe.variants, recipe.spawned, edit_and_choose, expand)
    changed = {prim.GetPath() for prim in stage.prims} ^ {prim.GetPath() for prim in twin.stage.prims}
    if others := sorted(other for other in changed if not other.HasPrefix(path)):
        message = f"would come or go with {path}, because it is part of a copy"
        raise refusal(message, "Despawn the copy first.", Place(subject=str(others[0])))
    revised = compile_twin(stage, recipe, twin)
    stage.diagnostics.raise_errors()
    return revised


def _prim_path(path: str) -> Sdf.Path:
    at = Sdf.Path(path) if Sdf.Path.IsValidPathString(path) else Sdf.Path()
    if not (at.IsAbsolutePath() and at.IsPrimPath()) or at.ContainsPrimVariantSelection() or str(at) != path:
        raise refusal(f"{path!r} is not a prim's path", "Write one such as /Rock or /World/Rock_2.")
    return at


def _existing(stage: Stage, path: str) -> Usd.Prim:
    prim = stage.usd.GetPrimAtPath(_prim_path(path))
    if not (prim and prim.IsActive() and prim.IsDefined()):
        raise refusal(f"there is no prim {path}", suggest(path, (str(other.GetPath()) for other in stage.prims)))
    if prim.IsInstanceProxy():
        raise refusal("is inside an instance", "Spawn and despawn whole instances.", Place(subject=path))
    return prim


def _address(path: str, name: str) -> str:
    address = name if name.startswith("/") else f"{path}{'.' if ':' in name.partition('.')[0] else '/'}{name}"
    if not belongs_to(address, path):
        raise refusal(f"is no port of {path}", "Give it a value with `write`.", Place(subject=name))
    return address


def _reference(stage: Stage, at: Sdf.Path, asset: PathLike) -> Sdf.Reference:
    if not isinstance(asset, str | os.PathLike | Sdf.Path):
        raise refusal(f"cannot spawn a {type(asset).__name__}", "Give a USD file, or the path of a prim to copy.")
    name = str(asset)
    if not isinstance(asset, os.PathLike) and name.startswith("/") and "." not in name:
        original = stage.usd.GetPrimAtPath(_prim_path(name)) or _existing(stage, name)
        if at.HasPrefix(original.GetPath()):
            raise refusal(f"would be a copy of {name} inside itself", "Choose another path.", Place(subject=str(at)))
        return Sdf.Reference(primPath=original.GetPath())
    if not (file := stage.assets.find(name, Path.cwd())):
        raise refusal(f"cannot find @{name}@", stage.assets.advice(name, Path.cwd()))
    layer = layer_for(stage, file)
    if not layer.defaultPrim and len(layer.rootPrims) != 1:
        raise refusal("has no defaultPrim", "Name the prim to be spawned in its defaultPrim.", Place(str(file)))
    return Sdf.Reference(layer.identifier, Sdf.Path() if layer.defaultPrim else layer.rootPrims[0].path)


def _place(
    prim: Usd.Prim, position: NDArray[np.float64] | None, orientation: NDArray[np.float64] | None, stage: Stage
) -> None:
    """An outermost op does it, so its scale and animation are kept, and so is whichever of the two is not given."""
    movable, cache = UsdGeom.Xformable(prim), UsdGeom.XformCache(stage.start)
    if not is_xformable(prim) or not (world := to_world(prim, cache)).GetDeterminant():
        why = "is scaled to nothing" if is_xformable(prim) else f"is a {prim.GetTypeName() or 'prim with no type'}"
        remedy = "Put an Xform around it in its asset."
        raise refusal(f"{why}, so it takes no position or orientation", remedy, Place(subject=str(prim.GetPath())))
    if orientation is not None:
        parts = Gf.Transform(world)
        parts.SetRotation(Gf.Rotation(Gf.Quatd(*orientation / np.linalg.norm(orientation))))
        world = parts.GetMatrix()
    if position is not None:
        world.SetTranslateOnly(Gf.Vec3d(*position / stage.metres))
    alone = movable.GetResetXformStack()
    own = [op for op in movable.GetOrderedXformOps() if op.GetName() != "xformOp:transform:spawn"]
    movable.SetXformOpOrder(own, alone)
    parent = Gf.Matrix4d(1) if alone else to_world(prim.GetParent(), cache)
    shift = movable.GetLocalTransformation(stage.start).GetInverse() * world * parent.GetInverse()
    (added := movable.AddTransformOp(opSuffix="spawn")).Set(shift)
    movable.SetXformOpOrder([added, *own], alone)


def _launch(root: Usd.Prim, velocity: NDArray[np.float64], stage: Stage) -> None:
    """Gives it to every body, in the body's own axes, as UsdPhysics has it."""
    usd, below = root.GetStage(), Usd.PrimRange(root, Usd.TraverseInstanceProxies())
    if not (paths := [prim.GetPath() for prim in below if prim.HasAPI(UsdPhysics.RigidBodyAPI)]):
        place = Place(subject=str(root.GetPath()))
        raise refusal("has no rigid body, so it takes no velocity", "Leave the velocity out.", place)
    for path in paths:
        for above in map(usd.GetPrimAtPath, path.GetPrefixes()[:-1]):
            if above.IsInstance():  # what is inside an instance takes no opinions
                above.SetInstanceable(False)
        prim = usd.GetPrimAtPath(path)
        axes = np.array(UsdGeom.XformCache(stage.start).GetLocalToWorldTransform(prim))[:3, :3]
        local = axes @ velocity / np.linalg.norm(axes, axis=1).clip(1e-300) / stage.metres
        UsdPhysics.RigidBodyAPI(prim).CreateVelocityAttr(Gf.Vec3f(*local))
