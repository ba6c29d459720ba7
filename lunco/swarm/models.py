"""A body or a prototype as the rigid solver's readers see it, and as the `Kind` that the GPU takes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from lunco.rigid.bodies import Body, read_body
from lunco.rigid.colliders import below, read_collider
from lunco.rigid.owners import owner
from lunco.rigid.poses import Array, inverse, quaternion
from lunco.rigid.shapes import Collider
from lunco.stage import Stage
from lunco.swarm.bodies import Kind

_SHAPES = {"ellipsoid": "sphere", "box": "box", "capsule": "capsule"}
_SAME = 1e-5  # relative; what is authored in single precision differs by less


@dataclass(frozen=True)
class Model:
    """A body and its colliders, in the frame of the prim or of the instance."""

    body: Body
    colliders: tuple[Collider, ...]
    prototype: int = 0
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)

    @property
    def centre(self) -> Array:
        """Of mass."""
        return np.asarray(self.body.pose @ [*self.body.centre, 1])[:3]

    @property
    def reach(self) -> float:
        """The radius of a ball about the centre of mass that holds it."""
        radii = (np.linalg.norm(each.pose[:3, 3] - self.centre) + _radius(each) for each in self.colliders)
        return float(max(radii, default=0))

    def moved(self, pose: Array, scale: float = 1.0) -> Model:
        """Grown about the origin at its density, and then moved."""

        def place(own: Array) -> Array:
            grown = own.copy()
            grown[:3, 3] *= scale
            return pose @ grown

        body = self.body
        velocity, spin = (None if each is None else pose[:3, :3] @ each for each in (body.velocity, body.spin))
        body = replace(body, pose=place(body.pose), mass=body.mass * scale**3, velocity=velocity, spin=spin)
        colliders = (
            replace(
                each,
                pose=place(each.pose),
                size=each.size * scale,
                points=each.points * scale,
                radius=each.radius * scale,
                volume=each.volume * scale**3,
                mass=each.mass * scale**3,
                centre=each.centre * scale,
                inertia=each.inertia * scale**2,
            )
            for each in self.colliders
        )
        body = replace(body, centre=body.centre * scale, inertia=body.inertia * scale**5)
        return replace(self, body=body, colliders=tuple(colliders))

    def misfit(self) -> str:
        """Why the GPU cannot hold it, if it cannot."""
        if self.body.kinematic:
            return "is kinematic"
        if len(self.colliders) != 1:
            return f"has {len(self.colliders) or 'no'} colliders"
        (shape,) = self.colliders
        if shape.shape not in _SHAPES or (shape.shape == "ellipsoid" and np.ptp(shape.size) > _SAME * shape.size[0]):
            return "has a collider that is no sphere, box or capsule"
        if not shape.enabled:
            return "has a collider that is switched off"
        if np.linalg.norm(shape.pose[:3, 3] - self.centre) > _SAME * shape.size.max():
            return "has its centre of mass away from the middle of its collider"
        inertia = self._inertia()
        if abs(inertia - np.diag(np.diag(inertia))).max() > _SAME * inertia.max():
            return "has principal axes that are not those of its collider"
        return ""

    def _inertia(self) -> Array:
        """About the collider's axes."""
        turn = (inverse(self.colliders[0].pose) @ self.body.pose)[:3, :3]
        return np.asarray(turn @ self.body.inertia @ turn.T)

    def kind(self) -> Kind:
        """Of one with no misfit."""
        (shape,) = self.colliders
        return Kind(
            _SHAPES[shape.shape],
            tuple(shape.size.tolist()),
            self.body.mass,
            tuple(np.diag(self._inertia()).tolist()),
            shape.material,
            damping=(self.body.damping[0], self.body.damping[1]),
            offset=tuple(shape.pose[:3, 3].tolist()),
            turn=tuple(quaternion(shape.pose).tolist()),
            stretch=self.stretch,
            prototype=self.prototype,
            collider=shape.path,
        )


def _radius(collider: Collider) -> float:
    x, _, z = collider.size
    if len(collider.points):
        return float(np.linalg.norm(collider.points, axis=1).max() + collider.radius)
    by_shape = {"ellipsoid": collider.size.max(), "capsule": x + z, "box": np.linalg.norm(collider.size)}
    return float(by_shape.get(collider.shape, np.hypot(x, z)))


class _InInstance(Stage):
    """The stage as seen from an instance: the world is the instance's frame, with a stretch but no other scale."""

    def __init__(self, stage: Stage, root: Usd.Prim, stretch: Array) -> None:
        vars(self).update(vars(stage))
        self._parent, self._stretch = root.GetParent(), np.diag([*stretch, 1])

    def world(self, prim: Usd.Prim) -> Array:
        super().world(prim)  # refuses an xformOp of the wrong type
        local = UsdGeom.XformCache(self.start).ComputeRelativeTransform(prim, self._parent)[0]
        return np.asarray(self._stretch @ self.matrix(local))


def read_model(stage: Stage, prim: Usd.Prim) -> Model:
    """Of a rigid body, in the stage's world."""
    solid = (each for each in below(prim) if each.HasAPI(UsdPhysics.CollisionAPI))
    colliders = tuple(read_collider(stage, each) for each in solid if owner(stage, each) == str(prim.GetPath()))
    return Model(read_body(stage, prim, colliders), colliders)


def read_prototype(stage: Stage, root: Usd.Prim, body: Usd.Prim, number: int, stretch: Array) -> Model:
    """`stretch` keeps the volume."""
    model = read_model(_InInstance(stage, root, stretch), body)
    return replace(model, prototype=number, stretch=tuple(stretch.tolist()))
