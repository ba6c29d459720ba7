"""Arranges the bodies that joints join into trees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lunco.rigid.bodies import Body
from lunco.rigid.joints import SLACK, Joint
from lunco.rigid.poses import Array
from lunco.stage import Stage


@dataclass(frozen=True)
class Link:
    """A body's place in a tree: it hangs on `joint`, or is free."""

    body: Body
    joint: Joint | None
    #: At time 0: the joint's rate, and the body's spin followed by its velocity at the world's origin.
    rate: float
    twist: Array


def _link(stage: Stage, body: Body, joint: Joint | None, parent: Link | None) -> Link:
    """A jointed body with no velocity of its own moves with its parent."""
    centre = (body.pose @ [*body.centre, 1])[:3]
    spin, velocity = (np.zeros(3) if given is None else given for given in (body.spin, body.velocity))
    if not joint:
        return Link(body, None, 0.0, np.concatenate([spin, velocity - np.cross(spin, centre)]))

    def at_centre(twist: Array) -> Array:
        return np.asarray(twist[3:] + np.cross(twist[:3], centre))

    twist, rate = parent.twist if parent else np.zeros(6), 0.0
    if joint.kind != "fixed":
        up = int(joint.bodies[0] == body.path)
        axis = joint.poses[up][:3, :3] @ joint.axis * (-1 if up else 1)
        turning = joint.kind == "revolute"
        unit = np.concatenate([axis, np.cross(joint.poses[up][:3, 3], axis)] if turning else [0 * axis, axis])
        if turning and body.spin is not None:
            rate = float(axis @ (spin - twist[:3]))
        elif body.velocity is not None and (swing := at_centre(unit)) @ swing > 1e-12:
            rate = float(swing @ (velocity - at_centre(twist)) / (swing @ swing))
        twist = twist + rate * unit
    for name, given, found in (
        ("velocity", body.velocity, at_centre(twist)),
        ("angularVelocity", body.spin, twist[:3]),
    ):
        if given is not None and not np.allclose(given, found, SLACK, SLACK):
            message = f"is not what {joint.path} allows, so the body starts with the nearest motion that it does"
            stage.diagnostics.warning(stage.place(f"{body.path}.physics:{name}"), message, "Make the two agree.")
    return Link(body, joint, rate, twist)


def arrange(stage: Stage, bodies: Sequence[Body], joints: Sequence[Joint]) -> list[Link]:
    """Trees from the world, then from kinematic bodies, then from a body with a velocity or that is no body1."""
    by_path = {body.path: body for body in bodies}
    touching: dict[str | None, list[Joint]] = defaultdict(list)
    for joint in joints:
        if all(path is None or path in by_path for path in joint.bodies):
            for path in joint.bodies:
                touching[path].append(joint)
    children = {joint.bodies[1] for joint in joints}
    links = {body.path: _link(stage, body, None, None) for body in bodies if body.kinematic}
    used: set[str] = set()

    def grow(root: str | None) -> None:
        queue = [root]
        for parent in queue:
            for joint in touching[parent]:
                child = joint.bodies[joint.bodies[0] == parent]
                if joint.path in used:
                    continue
                used.add(joint.path)
                if child is None or child in links:
                    remedy = "Closed loops are not supported. Remove one joint of the loop."
                    stage.diagnostics.error(stage.place(joint.path), "closes a loop of joints", remedy)
                else:
                    links[child] = _link(stage, by_path[child], joint, links.get(parent or ""))
                    queue.append(child)

    for root in (None, *links):
        grow(root)
    for body in sorted(bodies, key=lambda b: (b.velocity is None and b.spin is None, b.path in children, -b.mass)):
        if body.path not in links:
            links[body.path] = _link(stage, body, None, None)
            grow(body.path)
    return list(links.values())
