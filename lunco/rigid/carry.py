"""Carries the rigid solver's state, by name, into the model that a spawn or a despawn has made."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.graph import Frame
from lunco.graph.succession import numbered
from lunco.rigid.names import prim_of
from lunco.rigid.part import Part

if TYPE_CHECKING:
    from lunco.rigid.world import Change, World

Names = Sequence[Hashable]
Table = NDArray[Any]
#: Rows before, and the same rows after.
Pairs = tuple[list[int], list[int]]

#: What MuJoCo keeps from step to step, with what its rows stand for.
DATA = {
    "qpos": "qpos",
    "qvel": "dof",
    "qacc_warmstart": "dof",
    "eq_active": "eq",
    "ctrl": "actuator",
    "act": "act",
    "mocap_pos": "mocap",
    "mocap_quat": "mocap",
}


def row_names(model: Any) -> dict[str, Names]:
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


def _pairs(before: Names, after: Names) -> Pairs:
    """The rows that both have."""
    index = {name: row for row, name in enumerate(after)}
    sources = [row for row, name in enumerate(before) if name in index]
    return sources, [index[before[row]] for row in sources]


def row_moves(old: Any, new: Any, kind: str) -> dict[int, int]:
    """For a part that keeps MuJoCo's numbers: the new one of each body, geom, tree or the like that is still there."""
    return dict(zip(*_pairs(row_names(old)[kind], row_names(new)[kind]), strict=True))


def carry_world(old: World, new: World, frame: Frame) -> Change:
    """`new` has not started, and `old` is not changed. Gives what sets the same poses and velocities again.

    Raises `InputError` for what cannot be carried.
    """
    before, after = old.built, new.built
    rows = row_names(before.model), row_names(after.model)
    _require_same_bodies(old, new, rows[0], rows[1])
    for part in new.parts:
        part.reset(after.model, after.data, frame)
    pairs = {field: _pairs(rows[0][kind], rows[1][kind]) for field, kind in DATA.items()}
    kept = {field: (targets, getattr(before.data, field)[sources]) for field, (sources, targets) in pairs.items()}

    def change(model: Any, data: Any) -> None:
        for field, (targets, values) in kept.items():
            getattr(data, field)[targets] = values

    change(after.model, after.data)
    after.constrained[:] = before.constrained
    new.publish(frame)  # for the newcomers; what it does to the others' state is undone
    fields = array_kinds(before.model, before.data)
    earlier = dict(zip(_part_names(old), zip(old.parts, before.bound, strict=True), strict=True))
    namesakes = []
    for name, part, bound in zip(_part_names(new), new.parts, after.bound, strict=True):
        if name in earlier:
            previous, first = earlier[name]
            namesakes.append((previous, part))
            for index, (sources, targets) in _row_pairs(previous, first, part, rows, fields):
                _copy_rows(
                    previous.state[index][sources], first[index][sources], part.state[index], bound[index], targets
                )
    _sum_masses(after.model)
    mujoco.mj_kinematics(after.model, after.data)
    for previous, part in namesakes:
        part.carry(previous, frame)
    return change


def _part_names(world: World) -> Names:
    return numbered((type(part), part.name) for part in world.parts)


def _require_same_bodies(old: World, new: World, *rows: Mapping[str, Names]) -> None:
    """A state means the same only if the body has the same mass, hangs on the same joints, and under the same laws."""
    stepped = old.scene.substeps != new.scene.substeps and bool(old.scene.bodies) == bool(new.scene.bodies)
    if stepped or (old.scene.bodies and any(old.scene.gravity != new.scene.gravity)):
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
            path = prim_of(old.built.model.body(number).name)
            remedy = "Spawn and despawn jointed bodies together, with their joints."
            raise refusal("stays, but would gain or lose the joint that it hangs on", remedy, Place(subject=path))


def array_kinds(model: Any, data: Any) -> dict[int, str]:
    """What the rows of each of MuJoCo's own arrays stand for, by its address."""
    found = {}
    for owner in (model, data):
        for name in dir(owner):
            if name[0] != "_" and isinstance(array := getattr(owner, name), np.ndarray) and array.size:
                found[array.ctypes.data] = DATA.get(name, name.partition("_")[0])
    return found


def _row_pairs(
    old: Part, first: Sequence[Table], new: Part, rows: Sequence[Mapping[str, Names]], fields: Mapping[int, str]
) -> Iterator[tuple[int, Pairs]]:
    """For each array of a part's state, which rows go where. One that still is as it was at `first` may be left out."""
    lost = refusal(
        f"the state of the solver's part '{old.name}' cannot be carried across this change",
        "Author the prim on the stage, and move it with `teleport`.",
    )
    if len(old.state) != len(new.state) or (type(old).save is not Part.save and type(old).carry is Part.carry):
        raise lost
    given, prims = (old.row_names(), new.row_names()), (list(old.blocks), list(new.blocks))
    for index, (array, target) in enumerate(zip(old.state, new.state, strict=True)):
        kind = fields.get(array.ctypes.data, "")
        before, after = (rows[0][kind], rows[1][kind]) if kind in rows[0] else prims
        if index in given[0] and index in given[1]:
            before, after = given[0][index], given[1][index]
        elif (len(before), len(after)) != (len(array), len(target)) or array.shape[1:] != target.shape[1:]:
            if array.shape == target.shape and (prims[0] == prims[1] or len(array) == 1):
                before = after = range(len(array))
            elif array.tobytes() == first[index].tobytes():
                continue
            else:
                raise lost
        if (pairs := _pairs(before, after))[0]:
            yield index, pairs


def _copy_rows(values: Table, first: Table, target: Table, bound: Table, rows: list[int]) -> None:
    """Only what has changed since `bind` is copied, so that slots and MuJoCo's numbers in a table stay the new ones."""
    for column in values.dtype.names or ():
        _copy_rows(values[column], first[column], target[column], bound[column], rows)
    if not values.dtype.names:
        target[rows] = np.where(values != first, values, bound[rows])


def _sum_masses(model: Any) -> None:
    """A sum that is right but for rounding keeps its bits."""
    sums = model.body_mass.copy()
    for body in range(model.nbody - 1, 0, -1):
        sums[model.body_parentid[body]] += sums[body]
    np.copyto(model.body_subtreemass, sums, where=~np.isclose(sums, model.body_subtreemass, 1e-9, 0))
