"""Carries the rigid solver's state, by name, into the model that a spawn or a despawn has made."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from lunco.errors import InputError, Place, refusal
from lunco.graph import Frame
from lunco.graph.succession import numbered
from lunco.rigid.part import Part

if TYPE_CHECKING:
    from lunco.rigid.world import Change, World

Names = Sequence[Hashable]

#: What MuJoCo keeps from step to step, with what its rows stand for.
_DATA = {
    "qpos": "qpos",
    "qvel": "dof",
    "qacc_warmstart": "dof",
    "eq_active": "eq",
    "ctrl": "actuator",
    "act": "act",
    "mocap_pos": "mocap",
    "mocap_quat": "mocap",
}


def _rows(model: Any) -> dict[str, Names]:
    """A name for each row of MuJoCo's arrays, by the word that those arrays' names start with."""

    def own(kind: str, count: int) -> list[str]:
        code = getattr(mujoco.mjtObj, f"mjOBJ_{kind}")
        return [mujoco.mj_id2name(model, code, number) or "" for number in range(count)]

    def within(owners: Names, counts: NDArray[Any]) -> Names:
        return [(owner, k) for owner, count in zip(owners, counts.tolist(), strict=True) for k in range(count)]

    names = own("BODY", model.nbody)
    body = numbered(name or (names[model.body_parentid[n]], *model.body_pos[n]) for n, name in enumerate(names))
    jnt = numbered(
        (body[owner], name, kind)
        for owner, name, kind in zip(model.jnt_bodyid, own("JOINT", model.njnt), model.jnt_type.tolist(), strict=True)
    )
    flex, actuator = numbered(own("FLEX", model.nflex)), numbered(own("ACTUATOR", model.nu))
    return {
        "body": body,
        "jnt": jnt,
        "qpos": within(jnt, np.diff(model.jnt_qposadr, append=model.nq)),
        "dof": within(jnt, np.diff(model.jnt_dofadr, append=model.nv)),
        "tree": [jnt[model.dof_jntid[first]] for first in model.tree_dofadr],
        "geom": numbered(zip((body[n] for n in model.geom_bodyid), own("GEOM", model.ngeom), strict=True)),
        "site": numbered(zip((body[n] for n in model.site_bodyid), own("SITE", model.nsite), strict=True)),
        "eq": numbered(own("EQUALITY", model.neq)),
        "tendon": numbered(own("TENDON", model.ntendon)),
        "actuator": actuator,
        "act": within(actuator, model.actuator_actnum),
        "mocap": [body[n] for n in np.flatnonzero(model.body_mocapid >= 0)],
        "flex": flex,
        "flexedge": within(flex, model.flex_edgenum),
        "flexvert": within(flex, model.flex_vertnum),
        "flexelem": within(flex, model.flex_elemnum),
    }


def _pairs(before: Names, after: Names) -> tuple[list[int], list[int]]:
    """The rows that both have."""
    index = {name: row for row, name in enumerate(after)}
    sources = [row for row, name in enumerate(before) if name in index]
    return sources, [index[before[row]] for row in sources]


def row_moves(old: Any, new: Any, kind: str) -> dict[int, int]:
    """For a part that keeps MuJoCo's numbers: the new one of each body, geom, tree or the like that is still there."""
    return dict(zip(*_pairs(_rows(old)[kind], _rows(new)[kind]), strict=True))


def carry_world(old: World, new: World, frame: Frame) -> Change:
    """`new` has not started, and `old` is not changed. Gives what sets the same poses and velocities again.

    Raises `InputError` for what cannot be carried.
    """
    before, after = old.built, new.built
    rows = _rows(before.model), _rows(after.model)
    _require_same_bodies(old, new, rows[0], rows[1])
    for part in new.parts:
        part.reset(after.model, after.data, frame)
    pairs = {field: _pairs(rows[0][kind], rows[1][kind]) for field, kind in _DATA.items()}
    kept = {field: (targets, getattr(before.data, field)[sources]) for field, (sources, targets) in pairs.items()}

    def change(model: Any, data: Any) -> None:
        for field, (targets, values) in kept.items():
            getattr(data, field)[targets] = values

    change(after.model, after.data)
    after.constrained[:] = before.constrained
    fields = _fields(before.model, before.data)
    earlier = dict(zip(_part_names(old), zip(old.parts, before.bound, strict=True), strict=True))
    parts = list(zip(_part_names(new), new.parts, strict=True))
    for name, part in parts:
        if name in earlier:
            previous, initial = earlier[name]
            _carry_part(previous, initial, part, rows, fields)
            part.carry(previous, frame)
    _sum_masses(after.model)
    # Newcomers need outputs. The others' hooks are not to see this tick twice.
    states = [(array, array.copy()) for name, part in parts if name in earlier for array in part.state]
    new.publish(frame)
    for array, state in states:
        array[...] = state
    return change


def _part_names(world: World) -> Names:
    return numbered((type(part), part.name) for part in world.parts)


def _require_same_bodies(old: World, new: World, *rows: Mapping[str, Names]) -> None:
    """A state means the same only if the body has the same mass, hangs on the same joints, and under the same laws."""
    if old.scene.substeps != new.scene.substeps or (old.scene.bodies and any(old.scene.gravity != new.scene.gravity)):
        raise refusal("this would change the gravity or the substeps of the run", "Leave the PhysicsScene as it is.")
    bodies = {body.path: body for body in new.scene.bodies}
    for body in old.scene.bodies:
        now = bodies.get(body.path, body)
        if not np.allclose(
            [now.mass, *now.centre, *now.inertia.flat], [body.mass, *body.centre, *body.inertia.flat], 1e-12, 0
        ):
            remedy = "Spawn and despawn whole bodies. A body's mass has input ports."
            raise refusal("would gain or lose a collider, and so mass", remedy, Place(subject=body.path))

    def hanging(model: Any, names: Mapping[str, Names]) -> dict[Hashable, object]:
        links = zip(names["body"], model.body_parentid, model.body_jntadr, model.body_jntnum, strict=True)
        return {own: (names["body"][above], names["jnt"][first : first + count]) for own, above, first, count in links}

    was, will = hanging(old.built.model, rows[0]), hanging(new.built.model, rows[1])
    for number, name in enumerate(rows[0]["body"]):
        if will.get(name, was[name]) != was[name]:
            path = old.built.model.body(number).name.partition(" ")[0]
            remedy = "Spawn and despawn jointed bodies together, with their joints."
            raise refusal("stays, but would gain or lose the joint that it hangs on", remedy, Place(subject=path))


def _fields(model: Any, data: Any) -> dict[int, str]:
    """What the rows of each of MuJoCo's own arrays stand for, by its address."""
    found = {}
    for owner in (model, data):
        for name in dir(owner):
            if name[0] != "_" and isinstance(array := getattr(owner, name), np.ndarray) and array.size:
                found[array.ctypes.data] = _DATA.get(name, name.partition("_")[0])
    return found


def _carry_part(
    old: Part,
    initial: Sequence[NDArray[Any]],
    new: Part,
    rows: Sequence[Mapping[str, Names]],
    fields: Mapping[int, str],
) -> None:
    """Only what has changed since `bind` is copied, so that slots and MuJoCo's numbers in a table stay the new ones."""
    given = old.row_names(), new.row_names()
    if type(old).save is not Part.save and type(old).carry is Part.carry:
        raise _lost(old)
    for index, (array, start) in enumerate(zip(old.state, initial, strict=True)):
        if array.tobytes() == start.tobytes():
            continue
        pairs, target = None, new.state[index] if len(new.state) == len(old.state) else array[:0]
        if index in given[0] and index in given[1]:
            pairs = _pairs(given[0][index], given[1][index])
        elif len(new.state) == len(old.state):
            kind = fields.get(array.ctypes.data)
            candidates = [(rows[0][each], rows[1][each]) for each in rows[0] if each == kind]
            pairs = _guess(array, target, candidates or [(list(old.blocks), list(new.blocks))], old, new)
        if pairs is None or (pairs[0] and array.shape[1:] != target.shape[1:]):
            raise _lost(old)
        if pairs[0]:
            _copy_changes(array, start, target, *pairs)


def _lost(part: Part) -> InputError:
    remedy = "Author the prim on the stage, and move it with `teleport`."
    return refusal(f"the state of the solver's part '{part.name}' cannot be carried across this change", remedy)


def _guess(
    array: NDArray[Any], target: NDArray[Any], candidates: Sequence[tuple[Names, Names]], old: Part, new: Part
) -> tuple[list[int], list[int]] | None:
    for before, after in candidates:
        if (len(before), len(after)) == (len(array), len(target)):
            return _pairs(before, after)
    same = list(old.blocks) == list(new.blocks) and array.shape == target.shape
    return (list(range(len(array))),) * 2 if same else None


def _copy_changes(
    array: NDArray[Any], start: NDArray[Any], target: NDArray[Any], sources: list[int], targets: list[int]
) -> None:
    for column in array.dtype.names or ():
        _copy_changes(array[column], start[column], target[column], sources, targets)
    if not array.dtype.names:
        target[targets] = np.where(array[sources] != start[sources], array[sources], target[targets])


def _sum_masses(model: Any) -> None:
    """A sum that is right but for rounding keeps its bits."""
    sums = model.body_mass.copy()
    for body in range(model.nbody - 1, 0, -1):
        sums[model.body_parentid[body]] += sums[body]
    np.copyto(model.body_subtreemass, sums, where=~np.isclose(sums, model.body_subtreemass, 1e-9, 0))
