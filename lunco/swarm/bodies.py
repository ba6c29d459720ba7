"""GPU bodies as a stage describes them, frozen and in SI."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lunco.rigid.materials import Material
from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices

#: Each in the order of its constants in the WGSL.
SHAPES = ("sphere", "box", "capsule")
SOLVERS = ("full", "simplified", "noCollision", "custom", "space")

#: What comes back each tick: nothing; events; also poses and velocities; also the custom values.
Sync = Literal["none", "events", "state", "full"]


@dataclass(frozen=True)
class Kind:
    """What bodies have in common that differ only by a uniform scale. All is for a scale of 1.

    The solver knows a body by the frame of its shape, whose origin is the centre of mass. Ports, commands and pictures
    know it by its own frame: the prim's, or the instance's.
    """

    shape: str
    #: Half extents in m. A sphere's are all its radius. A capsule lies along z, and its z leaves out the caps.
    size: tuple[float, float, float]
    #: In kg, and kg·m² about the shape's axes. They grow with the third and the fifth power of the scale.
    mass: float
    inertia: tuple[float, float, float]
    material: Material | None = None
    gravity_scale: float = 1.0
    #: GM in m³/s² of a mass at the world's origin, whose pull the space solver puts in place of gravity.
    attraction: float = 0.0
    #: 1/s, at which its velocity and its spin decay.
    damping: tuple[float, float] = (0.0, 0.0)
    #: The shape's frame in the body's own, without scale: m, and a quaternion with w first.
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turn: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)
    #: For drawing an instance: its scale along the world's metres, and the number of its prototype.
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)
    prototype: int = 0
    #: The collider's prim, for collision filters and messages.
    collider: str = ""

    @property
    def radius(self) -> float:
        """Of the ball around it."""
        x, _, z = self.size
        return {"sphere": x, "capsule": x + z}.get(self.shape, float(np.linalg.norm(self.size)))

    @property
    def thickness(self) -> float:
        """The radius of the largest ball inside it."""
        return min(self.size) if self.shape == "box" else self.size[0]


@dataclass(frozen=True, eq=False)
class Group:
    """The bodies of one prim: a rigid body, a PointInstancer or an emitter."""

    path: str
    #: Whether it is a PointInstancer or an emitter. If not, it has one body, whose scale is 1.
    crowd: bool
    kinds: tuple[Kind, ...]
    #: For each body: its number in `kinds`, and its scale.
    kind: Indices
    scale: Array
    #: Of each body's shape, in the world: (n, 3) m, (n, 4) with w first, (n, 3) m/s and (n, 3) rad/s.
    position: Array
    quat: Array
    velocity: Array
    spin: Array
    #: False for an instance that is not active, or that an emitter has yet to let out.
    alive: NDArray[np.bool_]
    solver: str = "full"
    #: The path of the hook that moves them, if the solver is "custom".
    custom_solver: str = ""
    sync: Sync = "events"
    #: An emitter that lets its bodies out in order, at `inputs:rate` bodies a second, which starts at this.
    rate: float | None = None
    #: The CPU body that carries such an emitter. The bodies' states are then in that body's frame.
    carrier: str | None = None
    #: How many sites such an emitter goes round.
    sites: int = 0
    asleep: bool = False

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def collides(self) -> bool:
        return self.solver not in ("noCollision", "custom")
