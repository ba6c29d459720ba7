"""A joint as the coordinates that it leaves free, and the poses that they stand for. `read_joints.py` reads them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lunco.rigid.poses import Array, inverse, quaternion, rotation

SLACK = 1e-3  # m or rad by which a joint's two frames may disagree without a warning
#: A joint's coordinates, by number, as UsdPhysics names them.
COORDINATES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ", "distance")
SLIDES, TURNS, DISTANCE = range(3), range(3, 6), 6
UNLIMITED = (-math.inf, math.inf)

Kind = Literal["fixed", "revolute", "prismatic", "spherical", "distance", "D6", "gear"]


@dataclass(frozen=True)
class Drive:
    """Exerts `stiffness × (target − x) + damping × (velocity − v)`, up to `limit`, in m and N or rad and N·m."""

    stiffness: float
    damping: float
    target: float
    velocity: float
    limit: float
    #: Whether the gains are per unit of the inertia that the joint moves.
    per_inertia: bool
    #: Given for a leg: the spring's force at which its target gives way for good.
    crush: float | None = None


@dataclass(frozen=True)
class Freedom:
    limits: tuple[float, float] = UNLIMITED
    drive: Drive | None = None


@dataclass(frozen=True)
class Joint:
    path: str
    kind: Kind
    #: None stands for the world.
    bodies: tuple[str | None, str | None]
    #: The joint's frame as each body carries it, in the authored pose.
    poses: tuple[Array, Array]
    #: Of those frames. A turn is a twist about it, and then a swing of it.
    axis: Array
    #: By coordinate. A slide or turn that is missing is locked.
    freedoms: Mapping[int, Freedom] = field(default_factory=dict)
    #: The half-widths in rad of an elliptic cone of swing, towards the next axis and the one after.
    cone: tuple[float, float] | None = None
    #: The force and the torque that break it.
    ratings: tuple[float, float] = (math.inf, math.inf)
    #: In 1/s, of sliding and of turning.
    damping: tuple[float, float] = (0, 0)
    excluded: bool = False
    #: −1 if both bodies are mirrored. Their frames' axes are then reversed, and slides are measured against them.
    hand: int = 1
    #: A gear's coordinate is the sum of these joints' angles, each times its factor.
    geared: Mapping[str, float] = field(default_factory=dict)

    @property
    def limits(self) -> tuple[float, float]:
        """Of its first freedom."""
        return next(iter(self.freedoms.values()), Freedom()).limits

    @property
    def drive(self) -> Drive | None:
        """Of its first freedom."""
        return next(iter(self.freedoms.values()), Freedom()).drive

    @property
    def turns(self) -> list[int]:
        return [index for index in TURNS if index in self.freedoms]

    @property
    def twist(self) -> int:
        """The coordinate that turns about `axis`."""
        return 3 + int(np.argmax(self.axis))

    @property
    def breakable(self) -> bool:
        return min(self.ratings) < math.inf


def coordinates(joint: Joint) -> Array:
    """The slides and turns of body1 from body0 in the authored pose, with 0 for those that are locked."""
    relative = inverse(joint.poses[0]) @ joint.poses[1]
    turn = quaternion(relative)
    angle = math.remainder(2 * math.atan2(turn[1:] @ joint.axis, turn[0]), math.tau)
    low, high = joint.freedoms.get(joint.twist, Freedom()).limits
    angle = next((a for a in (angle, angle + math.tau, angle - math.tau) if low - SLACK <= a <= high + SLACK), angle)
    pointing = relative[:3, :3] @ joint.axis
    normal = np.cross(joint.axis, pointing)
    sine = float(np.linalg.norm(normal))
    swing = math.atan2(sine, joint.axis @ pointing) * (normal / sine if sine else np.roll(joint.axis, 1))
    found = np.concatenate([joint.hand * relative[:3, 3], swing + angle * joint.axis])
    return np.where([index in joint.freedoms for index in range(6)], found, 0.0)


def motion(joint: Joint, amounts: Array) -> Array:
    """The pose of the joint's second frame in its first."""

    def turned(vector: Array) -> Array:
        half = float(np.linalg.norm(vector)) / 2
        return rotation((math.cos(half), *(np.sinc(half / math.pi) * vector / 2)))

    result, twist = np.eye(4), amounts[3:] * joint.axis
    result[:3, :3], result[:3, 3] = turned(amounts[3:] - twist) @ turned(twist), joint.hand * amounts[:3]
    return result


def misfit(joint: Joint) -> tuple[float, float]:
    """The metres and radians between the authored pose and the nearest that the joint's locks allow."""
    apart = inverse(joint.poses[0] @ motion(joint, coordinates(joint))) @ joint.poses[1]
    return math.hypot(*apart[:3, 3]), math.acos(min(1, max(-1, (np.trace(apart) - 2) / 2)))
