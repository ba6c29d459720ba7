"""The physics of a stage, frozen and in SI. A pose is a 4×4 without scale, from its own frame to the world."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Shape = Literal["box", "ellipsoid", "capsule", "cylinder", "cone", "plane"]

AXES = {"X": np.array([1.0, 0, 0]), "Y": np.array([0, 1.0, 0]), "Z": np.array([0, 0, 1.0])}


@dataclass(frozen=True)
class Collider:
    path: str
    #: None if it is static.
    body: str | None
    shape: Shape
    #: Half extents in m. Round shapes lie along z, and a capsule's z leaves out its caps.
    size: Array
    pose: Array
    mass: float
    friction: float
    enabled: bool


@dataclass(frozen=True)
class Body:
    path: str
    pose: Array
    kinematic: bool
    mass: float
    #: In the body's frame: m, and kg·m² about the centre of mass.
    centre: Array
    inertia: Array
    #: Of the centre of mass, in the world: m/s and rad/s. None if not authored.
    velocity: Array | None
    spin: Array | None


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


@dataclass(frozen=True)
class Joint:
    path: str
    kind: Literal["fixed", "revolute", "prismatic"]
    #: None stands for the world.
    bodies: tuple[str | None, str | None]
    #: The joint's frame as each body carries it, in the authored pose.
    poses: tuple[Array, Array]
    axis: Array
    limits: tuple[float, float]
    drive: Drive | None


@dataclass(frozen=True)
class Link:
    """A body's place in a tree: it hangs on `joint`, or is free."""

    body: Body
    joint: Joint | None
    #: At time 0: the joint's rate, and the body's spin followed by its velocity at the world's origin.
    rate: float
    twist: Array


@dataclass(frozen=True)
class Ray:
    """In the frame of its body, or of the world if it has none."""

    path: str
    body: str | None
    origin: Array
    direction: Array
    reach: float


@dataclass(frozen=True)
class Actuator:
    """Pushes along `direction` at `origin`, or turns about `direction`, in its body's frame."""

    path: str
    body: str
    turns: bool
    origin: Array
    direction: Array
    limit: float


@dataclass(frozen=True)
class Scene:
    gravity: Array
    z_up: bool
    substeps: int
    #: Parents come before their children.
    links: tuple[Link, ...]
    colliders: tuple[Collider, ...]
    rays: tuple[Ray, ...]
    actuators: tuple[Actuator, ...]
    #: Pairs of bodies or static colliders that pass through each other.
    filtered: frozenset[tuple[str, ...]]


def split_scale(matrix: Array) -> tuple[Array, Array]:
    """The nearest pose and the scale along its axes. A mirror shows as a negative x."""
    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    scale[0] *= np.sign(np.linalg.det(matrix[:3, :3]))
    left, _, right = np.linalg.svd(matrix[:3, :3] / np.where(scale == 0, 1, scale))
    pose = matrix.copy()
    pose[:3, :3] = left @ right
    return pose, scale


def inverse(pose: Array) -> Array:
    result = np.eye(4)
    result[:3, :3] = pose[:3, :3].T
    result[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return result


def rotation(quaternion: tuple[float, ...]) -> Array:
    """The rotation matrix of (w, x, y, z), which need not have unit length."""
    w, *vector = np.array(quaternion) / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), vector)
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)
