"""The layer that takes a bake's samples, made so that stock USD composes from it the stage that was run."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from pxr import Ar, Sdf, Usd, UsdGeom, UsdPhysics

from lunco.record.bake.tracks import Pen
from lunco.simulation import Twin
from lunco.simulation.provenance.inputs import sha256
from lunco.stage import Stage, applied_schemas
from lunco.stage.assets import SCHEMES
from lunco.stage.vocabulary import movable_types

_T = Sdf.ValueTypeNames
_ARTICULATION = "PhysicsArticulationRootAPI"


def base_layer(twin: Twin, touched: Collection[str], file: Path) -> Sdf.Layer:
    """An overlay on the stage's own layers or, if only lunco can compose those, a flat copy of them.

    The `touched` prims can take opinions in it.
    """
    stage, packed = twin.stage, bool(twin.recipe.pack)  # a pack's files lie in a cache, which the bake must outlive
    session = stage.usd.GetSessionLayer()
    flat = packed or any(layer.anonymous and layer != session for layer in stage.usd.GetUsedLayers())
    pen = Pen(Sdf.Layer.CreateAnonymous("bake.usdc"), ())
    pen.layer.TransferContent(session)  # it has the override layers and the choices of variants
    prims = {prim.GetPath(): prim for prim in stage.prims}
    prims |= {Sdf.Path(node.path): stage.usd.GetPrimAtPath(node.path) for node in twin.sinks.scene.nodes}
    _stop_physics(pen, prims.values())
    for node in twin.sinks.scene.nodes:
        # Stock USD passes over the transform of a type that it does not know.
        above = prims[Sdf.Path(twin.sinks.scene.nodes[node.above].path)] if node.above >= 0 else None
        if above and above.GetTypeName() in movable_types():
            pen.prim(above.GetPath()).typeName = "Xform"
    for prim in prims.values():
        for name, path in _assets(stage, prim, file, flat=flat, packed=packed):
            pen.set(prim.GetPath(), name, _T.Asset, Sdf.AssetPath(path))
    edited = [path for path in prims if pen.layer.GetPrimAtPath(path)]
    for above in {above for path in (*map(Sdf.Path, touched), *edited) for above in path.GetPrefixes()[:-1]}:
        if stage.usd.GetPrimAtPath(above).IsInstance():  # what is inside an instance takes no opinions
            pen.prim(above).instanceable = False
    root = stage.usd.GetRootLayer()
    layer = Usd.Stage.Open(root, pen.layer).Flatten(addSourceFileComment=False) if flat else pen.layer
    for key in set(root.pseudoRoot.ListInfoKeys()) - {"subLayers", "subLayerOffsets", "layerRelocates"}:
        layer.pseudoRoot.SetInfo(key, root.pseudoRoot.GetInfo(key))
    layer.timeCodesPerSecond = stage.rate
    layer.pseudoRoot.SetInfo("upAxis", UsdGeom.GetStageUpAxis(stage.usd))
    layer.pseudoRoot.SetInfo("metersPerUnit", stage.metres)
    if not flat:
        offsets = list(layer.subLayerOffsets)
        layer.subLayerPaths = [_relative(Path(each), file) for each in (*layer.subLayerPaths, root.realPath)]
        for number, offset in enumerate(offsets):
            layer.subLayerOffsets[number] = offset
    return layer


def _stop_physics(pen: Pen, prims: Collection[Usd.Prim]) -> None:
    """A tool that simulates would otherwise move the bodies itself."""
    for prim in prims:
        if prim.HasAPI(UsdPhysics.RigidBodyAPI):
            pen.set(prim.GetPath(), "physics:rigidBodyEnabled", _T.Bool, False)
        if prim.IsA(UsdPhysics.Joint):
            pen.set(prim.GetPath(), "physics:jointEnabled", _T.Bool, False)
        if _ARTICULATION in applied_schemas(prim):
            pen.prim(prim.GetPath()).SetInfo("apiSchemas", Sdf.TokenListOp.Create(deletedItems=[_ARTICULATION]))


def _assets(stage: Stage, prim: Usd.Prim, file: Path, *, flat: bool, packed: bool) -> Iterator[tuple[str, str]]:
    """The asset attributes that stock USD would not find from `file`, each with a path that it does."""
    for attribute in prim.GetAuthoredAttributes():
        name = attribute.GetName()
        if attribute.GetTypeName() != _T.Asset or not (value := attribute.Get(stage.start)) or not value.path:
            continue
        if not (flat or value.path.startswith(SCHEMES)) or attribute.GetNumTimeSamples():
            continue
        # Models and shaders mean nothing to another tool, and keep the names that lunco knows them by.
        if name.startswith("info:") and (packed or value.path.startswith(SCHEMES)):
            yield from [(name, value.path)] * flat
        elif Ar.IsPackageRelativePath(value.resolvedPath) and not packed:
            package, inner = Ar.SplitPackageRelativePathOuter(value.resolvedPath)
            yield name, Ar.JoinPackageRelativePath(_relative(Path(package), file), inner)
        elif authored := stage.asset(prim, name):
            found = stage.assets.find(*authored)
            if found and packed:
                (folder := file.with_name(f"{file.stem}_files")).mkdir(exist_ok=True)
                found = Path(shutil.copyfile(found, folder / f"{sha256(found)[:12]}_{found.name}"))
            if found or "://" not in authored[0]:  # a pattern of tiles names no one file
                yield name, _relative(found or authored[1] / authored[0], file)


def _relative(target: Path, file: Path) -> str:
    try:
        path = Path(os.path.relpath(target.resolve(), file.parent)).as_posix()
    except ValueError:  # on another drive
        return target.resolve().as_posix()
    return path if path.startswith("../") else f"./{path}"
