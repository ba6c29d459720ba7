"""Reads a rigid body, or the instances of a PointInstancer, into a `Crowd`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from pxr import Usd, UsdGeom, UsdPhysics

from lunco.rigid.colliders import below
from lunco.rigid.owners import is_body, owner, pose_of
from lunco.rigid.poses import Array, inverse, quaternion
from lunco.stage import Stage, applied_schemas
from lunco.stage.arrays import Indices, unit
from lunco.swarm.crowd import UNTURNED, Crowd
from lunco.swarm.emitter import emit
from lunco.swarm.models import Model, read_model, read_prototype
from lunco.swarm.needs import cpu_gear
from lunco.text import counted

MOST_KINDS = 1024
_EVEN = 1e-5  # relative; scales that differ by less are the same
_ARRAYS = ("protoIndices", "positions", "orientations", "orientationsf", "scales", "velocities", "angularVelocities")

#: The root of a prototype, and its rigid body.
Prototype = tuple[Usd.Prim, Usd.Prim]


def read_one(stage: Stage, prim: Usd.Prim) -> Crowd:
    model = read_model(stage, prim)
    pose, still = model.body.pose, np.zeros((1, 3))
    state = (pose[np.newaxis, :3, 3], quaternion(pose)[np.newaxis], still, still, np.ones(1, bool))
    return Crowd(model.body.path, (model.moved(inverse(pose)),), np.zeros(1, np.int64), np.ones(1), *state)


def read_prototypes(stage: Stage, prim: Usd.Prim) -> list[Prototype]:
    if not (roots := stage.targets(prim, "prototypes")):
        raise stage.refusal(prim, "is an emitter with no prototypes", "Name rigid bodies in `rel prototypes`.")
    found = []
    for root in roots:
        bodies = [each for each in below(root) if is_body(stage, each)]
        if len(bodies) != 1:
            message = f"its prototype {root.GetPath()} has {len(bodies) or 'no'} rigid bodies"
            raise stage.refusal(prim, message, "Give each prototype one, or move it to another PointInstancer.")
        for each in below(root):
            what = cpu_gear(each)
            if each.IsA(UsdGeom.PointInstancer) or each.IsA(UsdPhysics.Joint):
                what = each.GetTypeName()
            elif each.HasAPI(UsdPhysics.CollisionAPI) and owner(stage, each) != str(bodies[0].GetPath()):
                what = "a static collider"
            elif each == bodies[0] and stage.number(each, "physics:kinematicEnabled", 0):
                what = "a kinematic body"
            if what:
                message = f"{what} is not supported in a prototype of {prim.GetPath()}"
                raise stage.refusal(each, message, "Use references, which may be instanceable.")
        found.append((root, bodies[0]))
    return found


def read_crowd(stage: Stage, prim: Usd.Prim, prototypes: Sequence[Prototype]) -> Crowd:
    pose, scale = pose_of(stage, prim)
    if not np.allclose(stage.world(prim)[:3, :3], pose[:3, :3] * abs(scale[0]), rtol=0, atol=_EVEN * abs(scale[0])):
        message = "has bodies, but is mirrored or scaled unevenly"
        raise stage.refusal(prim, message, "Scale its prototypes or its instances instead.")
    if stage.value(prim, "accelerations"):
        stage.warn(prim.GetAttribute("accelerations"), "has no effect on bodies", "Use a force field.")
    if "LunCoEmitterAPI" not in applied_schemas(prim):
        return _read_instances(stage, prim, prototypes).moved(pose, scale[0])
    for name in (*_ARRAYS, "ids"):
        if stage.value(prim, name):
            raise stage.refusal(prim.GetAttribute(name), "is authored on an emitter", "Remove it, or LunCoEmitterAPI.")
    models = [read_prototype(stage, *each, number, np.ones(3)) for number, each in enumerate(prototypes)]
    crowd = emit(stage, prim, models)
    if crowd.carrier:
        pose = inverse(pose_of(stage, stage.usd.GetPrimAtPath(crowd.carrier))[0]) @ pose
    return crowd.moved(pose, scale[0])


def _read_instances(stage: Stage, prim: Usd.Prim, prototypes: Sequence[Prototype]) -> Crowd:
    chosen = np.array(stage.value(prim, "protoIndices") or (), np.int64)
    if len(wrong := chosen[(chosen < 0) | (chosen >= len(prototypes))]):
        message = f"names prototype {wrong[0]}, but there {'is' if len(prototypes) == 1 else 'are'} "
        message += counted(len(prototypes), "prototype")
        raise stage.refusal(prim.GetAttribute("protoIndices"), message, "Correct it. The first is number 0.")

    def rows(name: str, default: Sequence[float] | None) -> Array:
        value = stage.value(prim, name) or ()
        if not value and default is not None:
            return np.tile(default, (len(chosen), 1))
        if len(value) != len(chosen):
            message = f"has {counted(len(value), 'value')}, but protoIndices has {len(chosen)}"
            raise stage.refusal(prim.GetAttribute(name), message, "Author one for each instance.")
        found = np.asarray(value).astype(np.float64).reshape(len(chosen), len(default or "xyz"))
        _require(stage, prim, name, np.isfinite(found).all(axis=1), "is not finite")
        return found

    name = "orientationsf" if stage.value(prim, "orientationsf") else "orientations"
    quat = np.roll(rows(name, (*UNTURNED[1:], 1.0)), 1, axis=1)  # USD keeps w last
    _require(stage, prim, name, quat.any(axis=1), "is zero, and so no rotation")
    scales, still = rows("scales", (1.0, 1.0, 1.0)), (0.0, 0.0, 0.0)
    _require(stage, prim, "scales", (scales > 0).all(axis=1), "is not above 0")
    inactive = prim.GetMetadata("inactiveIds")
    ids = np.asarray(stage.value(prim, "ids") or np.arange(len(chosen)))
    if len(ids) != len(chosen):
        rows("ids", None)
    return Crowd(
        str(prim.GetPath()),
        *_models(stage, prim, prototypes, chosen, scales),
        rows("positions", None) * stage.metres,
        unit(quat),
        rows("velocities", still) * stage.metres,
        np.radians(rows("angularVelocities", still)),
        ~np.isin(ids, inactive.GetAppliedItems() if inactive else ()),
    )


def _require(stage: Stage, prim: Usd.Prim, name: str, good: ArrayLike, message: str) -> None:
    if not np.all(good):
        raise stage.refusal(prim.GetAttribute(name), f"value {np.argmin(good)} {message}", "Correct it.")


def _models(
    stage: Stage, prim: Usd.Prim, prototypes: Sequence[Prototype], chosen: Indices, scales: Array
) -> tuple[tuple[Model, ...], Indices, Array]:
    """One for each prototype as it is, and one for each way in which it is stretched. With each instance's scale."""
    models = [read_prototype(stage, *each, number, np.ones(3)) for number, each in enumerate(prototypes)]
    model, scale = chosen.copy(), scales[:, 0].copy()
    uneven = np.flatnonzero((abs(scales - scales[:, :1]) > _EVEN * scales[:, :1]).any(axis=1))
    if not len(uneven):
        return tuple(models), model, scale
    scale[uneven] = np.cbrt(scales[uneven].prod(axis=1))
    stretches, keys = scales[uneven] / scale[uneven, np.newaxis], chosen[uneven]
    for column in np.rint(np.log(stretches[:, :2]) / _EVEN).T:
        values, numbers = np.unique(column, return_inverse=True)
        keys = keys * len(values) + numbers
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) > MOST_KINDS:
        remedy = f"Keep to {MOST_KINDS:,}. Uniform scales may all differ."
        raise stage.refusal(prim.GetAttribute("scales"), f"stretches bodies in {len(firsts):,} ways", remedy)
    model[uneven] = len(models) + numbers
    for number, stretch in zip(chosen[uneven[firsts]].tolist(), stretches[firsts], strict=True):
        root, body = prototypes[number]
        models.append(read_prototype(stage, root, body, number, stretch))
    used = np.bincount(model, minlength=len(models)) > 0
    return tuple(each for each, kept in zip(models, used, strict=True) if kept), (np.cumsum(used) - 1)[model], scale
