"""A collider, frozen and in SI."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lunco.rigid.materials import Material
from lunco.rigid.poses import Array

Shape = Literal["box", "ellipsoid", "capsule", "cylinder", "cone", "plane"]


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
    material: Material | None
    enabled: bool
