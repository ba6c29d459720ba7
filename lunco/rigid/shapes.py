"""A collider, frozen and in SI."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from lunco.rigid.materials import Material
from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices

Shape = Literal["box", "ellipsoid", "capsule", "cylinder", "cone", "plane", "hull", "mesh", "heightfield", "outline"]


@dataclass(frozen=True)
class Form:
    """A shape in a frame of its own, whose origin is the middle of its bounds."""

    shape: Shape
    #: Half extents in m. Round shapes lie along z, and a capsule's z leaves out its caps.
    size: Array
    pose: Array
    #: (n, 3) in m, of the shapes from "hull" on. A heightfield's are in rows along x, and its heights are z.
    points: Array
    #: The points of each triangle, which runs anticlockwise seen from outside, or of each segment of an outline.
    faces: Indices
    #: In m, of an outline's segments.
    radius: float


@dataclass(frozen=True)
class Collider(Form):
    path: str
    #: None if it is static.
    body: str | None
    #: m³. A static surface that is not closed has none.
    volume: float
    mass: float
    #: In its own frame: m, and m² about that centre for each kilogram.
    centre: Array
    inertia: Array
    material: Material | None
    enabled: bool
