"""Plays a bake with stock USD alone, in a process of its own: `play.py FILE` prints what it shows, as JSON."""

import json
import sys

import numpy as np
from pxr import Sdf, Usd, UsdGeom


def plain(value):
    if isinstance(value, Sdf.AssetPath):
        return value.resolvedPath
    try:
        return np.array(value, float).tolist() if value is not None else None
    except (TypeError, ValueError):
        return str(value)


def shown(stage, code):
    found = {}
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        path = str(prim.GetPath())
        found |= {f"{path}.{each.GetName()}": plain(each.Get(code)) for each in prim.GetAuthoredAttributes()}
        if prim.IsA(UsdGeom.Imageable):
            world = np.array(UsdGeom.Imageable(prim).ComputeLocalToWorldTransform(code))
            found[path] = world.T.tolist()
        if prim.IsA(UsdGeom.PointInstancer):
            instancer = UsdGeom.PointInstancer(prim)
            instances = np.array(instancer.ComputeInstanceTransformsAtTime(code, code)).reshape(-1, 4, 4)
            found[f"{path} instances"] = (instances @ world).transpose(0, 2, 1).tolist()
    return found


if __name__ == "__main__":
    stage = Usd.Stage.Open(sys.argv[1])
    assert "lunco" not in sys.modules
    assert not stage.GetCompositionErrors()
    layer, start, rate = stage.GetRootLayer(), stage.GetStartTimeCode(), stage.GetTimeCodesPerSecond()
    attributes = (each for prim in stage.Traverse() for each in prim.GetAuthoredAttributes())
    counts = {str(each.GetPath()): layer.GetNumTimeSamplesForPath(each.GetPath()) for each in attributes}
    facts = {
        "codes": [start, stage.GetEndTimeCode(), rate],
        "units": [UsdGeom.GetStageMetersPerUnit(stage), UsdGeom.GetStageUpAxis(stage)],
        "layers": list(layer.subLayerPaths),
        "data": layer.customLayerData,
        "samples": {path: count for path, count in counts.items() if count},
        "at": [shown(stage, start + rate * float(seconds)) for seconds in sys.argv[2:]],
    }
    print(json.dumps(facts))
