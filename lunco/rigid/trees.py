"""Arranges the bodies that joints join into trees. A joint that is in no tree is held by the constraint solver."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Sdf, UsdPhysics

from lunco.rigid.bodies import Body
from lunco.rigid.joints import DISTANCE, SLACK, SLIDES, Joint, coordinates, misfit, motion
from lunco.rigid.poses import Array, inverse
from lunco.stage import Stage


@dataclass(frozen=True)
class Link:
    """A body's place in a tree: it hangs on `joint`, or is free."""

    body: Body
    joint: Joint | None
    #: At time 0: body1's velocity and spin relative to body0, as the joint's coordinates count them;
    rates: Array
    #: the body's spin followed by its velocity at the world's origin;
    twist: Array
    #: and the move that snaps it from its authored pose to where its joints meet.
    shift: Array


def free_link(body: Body) -> Link:
    spin, velocity = (np.zeros(3) if given is None else given for given in (body.spin, body.velocity))
    twist = np.concatenate([spin, velocity - np.cross(spin, (body.pose @ [*body.centre, 1])[:3])])
    return Link(body, None, np.zeros(6), twist, np.eye(4))


def _link(stage: Stage, body: Body, joint: Joint, parent: Link | None, *, in_tree: bool) -> Link:
    """A jointed body with no velocity of its own moves with its parent."""
    up = int(joint.bodies[0] == body.path)
    moved = motion(joint, coordinates(joint))
    shift = joint.poses[up] @ (inverse(moved) if up else moved) @ inverse(joint.poses[1 - up])
    shift = parent.shift @ shift if parent else shift
    first, second = joint.poses
    axes = first[:3, :3] * (-1 if up else 1)
    units = np.block([[0 * axes, axes], [joint.hand * axes, np.cross(second[:3, 3], axes, axis=0)]])
    at_centre = np.hstack([np.cross(np.eye(3), (body.pose @ [*body.centre, 1])[:3]).T, np.eye(3)])
    carried, rates = parent.twist if parent else np.zeros(6), np.zeros(6)
    slides = [index for index in SLIDES if index in joint.freedoms]
    for given, seen, free in (
        (body.spin, np.eye(6)[:3], joint.turns),
        (body.velocity, at_centre, slides + (joint.turns if body.spin is None else [])),
    ):
        if given is not None:
            for some in ([n for n in free if n in SLIDES], [n for n in free if n not in SLIDES]):
                effects = seen @ units[:, some]
                effects[abs(effects) < 1e-6] = 0
                rates[some] = np.linalg.pinv(effects, 1e-6) @ (given - seen @ (carried + units @ rates))
    twist = carried + units @ rates
    for name, given, found in (
        ("velocity", body.velocity, at_centre @ twist),
        ("angularVelocity", body.spin, twist[:3]),
    ):
        if given is not None and not np.allclose(given, found, SLACK, SLACK):
            message = f"is not what {joint.path} allows, so the body starts with the nearest motion that it does"
            stage.diagnostics.warning(stage.place(f"{body.path}.physics:{name}"), message, "Make the two agree.")
    return Link(body, joint if in_tree else None, rates, twist, shift)


def usable(stage: Stage, bodies: Sequence[Body], joints: Sequence[Joint]) -> list[Joint]:
    """Without the joints of bodies that were refused, and those that can move nothing."""
    moves: dict[str | None, bool] = {body.path: not body.kinematic for body in bodies}
    moves[None] = False
    kept = []
    for joint in joints:
        if joint.geared or (set(joint.bodies) <= moves.keys() and any(moves[path] for path in joint.bodies)):
            kept.append(joint)
        elif set(joint.bodies) <= moves.keys():
            message = "has no effect, since neither of its bodies is dynamic"
            stage.diagnostics.warning(stage.place(joint.path), message, "Remove it.")
    return kept


def _spanning(bodies: Sequence[Body], joints: Sequence[Joint]) -> list[Joint]:
    """As many joints as close no loop. The world and the kinematic bodies count as one."""
    leaders: dict[str | None, str | None] = {body.path: None for body in bodies if body.kinematic}

    def leader(path: str | None) -> str | None:
        while path in leaders:
            path = leaders[path]
        return path

    geared, chosen = {path for joint in joints for path in joint.geared}, []
    for joint in sorted(joints, key=lambda j: (j.breakable, j.excluded, j.path not in geared)):
        first, second = map(leader, joint.bodies)
        if first != second and DISTANCE not in joint.freedoms:
            leaders.update({second: first} if second else {first: second})
            chosen.append(joint)
    return chosen


def _is_articulated(stage: Stage, path: str) -> bool:
    above = map(stage.usd.GetPrimAtPath, Sdf.Path(path).GetPrefixes())
    return any(prim.HasAPI(UsdPhysics.ArticulationRootAPI) for prim in above)


def _may_whirl(joint: Joint) -> bool:
    """In a tree, links that roll fast on ball joints can gain energy. Bodies that the solver holds together do not."""
    return all(joint.bodies) and len(joint.turns) > 1


def arrange(stage: Stage, bodies: Sequence[Body], joints: Sequence[Joint]) -> list[Link]:
    """Trees from the world, kinematic bodies and articulation roots, then from what moves or is no body1."""
    by_path, spanning = {body.path: body for body in bodies}, _spanning(bodies, joints)
    touching: dict[str | None, list[Joint]] = defaultdict(list)
    for joint in spanning:
        for path in joint.bodies:
            touching[path].append(joint)
    children = {joint.bodies[1] for joint in spanning}
    links = {body.path: free_link(body) for body in bodies if body.kinematic}

    articulated = {body.path for body in bodies if _is_articulated(stage, body.path)}

    def grow(root: str | None) -> None:
        queue = [root]
        for parent in queue:
            for joint in touching[parent]:
                if (child := joint.bodies[joint.bodies[0] == parent]) and child not in links:
                    if parent in articulated or _is_articulated(stage, joint.path):
                        articulated.add(child)
                    in_tree = not joint.breakable and (child in articulated or not _may_whirl(joint))
                    links[child] = _link(stage, by_path[child], joint, links.get(parent or ""), in_tree=in_tree)
                    queue.append(child)

    def rank(body: Body) -> tuple[float, ...]:
        marked = stage.usd.GetPrimAtPath(body.path).HasAPI(UsdPhysics.ArticulationRootAPI)
        return not marked, body.velocity is None and body.spin is None, body.path in children, -body.mass

    for root in (None, *links):
        grow(root)
    for body in sorted(bodies, key=rank):
        if body.path not in links:
            links[body.path] = free_link(body)
            grow(body.path)
    _report(stage, joints, {joint.path for joint in spanning})
    return list(links.values())


def _report(stage: Stage, joints: Sequence[Joint], spanning: set[str]) -> None:
    for joint in joints:
        gap, angle = misfit(joint)
        if max(gap, angle) > SLACK:
            outcome = "its bodies are snapped together" if joint.path in spanning else "it holds them that way"
            stage.diagnostics.warning(
                stage.place(joint.path),
                f"its two frames are {gap:.3g} m and {math.degrees(angle):.3g}° apart, so {outcome}",
                "Author physics:localPos0, localRot0, localPos1 and localRot1 so that they meet.",
            )
    in_trees = spanning - {joint.path for joint in joints if joint.breakable}
    for joint in joints:
        for path in sorted(joint.geared.keys() - in_trees):
            message = f"cannot turn {path}, which may break or closes a loop"
            remedy = "Remove its break ratings, or set physics:excludeFromArticulation on another joint of the loop."
            stage.diagnostics.error(stage.place(joint.path), message, remedy)
