"""The course of a kinematic body whose transform, or an ancestor's, has time samples or a spline."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from pxr import Usd, UsdGeom

from lunco.rigid.poses import Array, quaternion, split_scale
from lunco.stage import Stage

_MOST_TICKS = 1_000_000


def animated_ops(prim: Usd.Prim) -> Iterator[Usd.Attribute]:
    while prim and not prim.IsPseudoRoot():
        if xformable := UsdGeom.Xformable(prim):
            ops = (op.GetAttr() for op in xformable.GetOrderedXformOps())
            yield from (op for op in ops if op.ValueMightBeTimeVarying() or op.HasSpline())
            if xformable.GetResetXformStack():
                return
        prim = prim.GetParent()


def read_animation(stage: Stage, prim: Usd.Prim) -> Array:
    """A position and a quaternion for each tick from 0 to the last sample. No rows if it is not animated."""
    if not (ops := list(animated_ops(prim))):
        return np.zeros((0, 7))
    end = stage.start + (stage.duration or 0) * stage.rate
    times = (
        time
        for op in ops
        for time in ([end, *op.GetSpline().GetKnots().keys()] if op.HasSpline() else op.GetTimeSamples())
    )
    ticks = math.ceil(max(0, max(times) - stage.start) / stage.rate / stage.dt)
    if ticks > _MOST_TICKS:
        raise stage.refusal(prim, f"is animated for over {_MOST_TICKS:,} ticks", "Wire inputs:position from a model.")
    xformable, rows = UsdGeom.Xformable(prim), []
    _, authored = split_scale(stage.world(prim))
    for tick in range(ticks + 1):
        code = round(stage.start + tick * stage.dt * stage.rate, 9)
        pose, scale = split_scale(stage.matrix(xformable.ComputeLocalToWorldTransform(code)))
        if not np.allclose(scale, authored, rtol=1e-3):
            raise stage.refusal(prim, "is a body whose scale is animated", "Animate only its position and rotation.")
        rows.append([*pose[:3, 3], *quaternion(pose)])
    stage.heeded.update(op.GetPath() for op in ops if op.GetPrim() == prim)
    return np.array(rows)
