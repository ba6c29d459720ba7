"""A vehicle, frozen and in SI."""

from __future__ import annotations

from dataclasses import dataclass

from lunco.rigid.poses import Array


@dataclass(frozen=True)
class Wheel:
    path: str
    #: Where its centre is with the spring unloaded, in the body's frame.
    hub: Array
    radius: float
    inertia: float
    travel: float
    stiffness: float
    damping: float
    brake_torque: float
    driven: bool
    steered: bool
    peak_friction: float
    peak_slip: float
    sliding_friction: float
    relaxation: float
    rolling_resistance: float


@dataclass(frozen=True)
class Vehicle:
    path: str
    wheels: tuple[Wheel, ...]
    #: In the body's frame. Every turn has its centre to the left or right of `pivot`.
    forward: Array
    up: Array
    pivot: Array
    #: 1/m, of the pivot's path at full lock.
    curvature: float
    ratios: tuple[float, ...]
    efficiency: float
    #: 1/kg: the most that forces at the wheels accelerate the body there.
    mobility: float
