"""Lays the rigid solver's colliders out for `wgsl/colliders.wgsl`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.materials import Material
from lunco.rigid.poses import Array, quaternion
from lunco.rigid.shapes import Collider

#: The shapes that GPU bodies meet.
MET = ("plane",)

_ROW = np.dtype([("position", "f4", 4), ("quat", "f4", 4), ("size", "f4", 4), ("material", "f4", 4), ("ids", "u4", 4)])


@dataclass(frozen=True)
class Obstacles:
    #: The content of each buffer, by its name in the WGSL.
    tables: Mapping[str, NDArray[Any]]
    #: For the WGSL's `#if`, so that shapes which the stage lacks cost nothing.
    symbols: Mapping[str, int | bool]


def material_row(material: Material | None) -> tuple[float, float, float, float]:
    if material is None:
        return -1.0, 0.0, 0.0, 0.0
    return material.static_friction, material.dynamic_friction, material.restitution, material.rolling_friction


def lay_out(
    colliders: Sequence[Collider],
    owner_of: Callable[[Collider], int],
    pose_of: Callable[[Collider], Array],
    filter_of: Callable[[Collider], int],
) -> Obstacles:
    """`pose_of` gives a collider's pose in its owner's frame, and `filter_of` the bits of the classes that it stops."""
    rows = np.zeros(len(colliders), _ROW)
    for row, collider in zip(rows, colliders, strict=True):
        pose = pose_of(collider)
        row["position"][:3], row["quat"], row["size"][:3] = pose[:3, 3], np.roll(quaternion(pose), -1), collider.size
        row["material"] = material_row(collider.material)
        row["ids"][:3] = MET.index(collider.shape), owner_of(collider), filter_of(collider)
    head = np.array([len(rows), 0, 0, 0], np.uint32)
    return Obstacles({"colliders": np.concatenate([head, np.append(rows, np.zeros(1, _ROW)).view(np.uint32)])}, {})
