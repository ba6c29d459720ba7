"""UsdPhysics bodies, colliders and joints, with rays and actuators, on MuJoCo."""

from lunco.rigid.read import read_scene
from lunco.rigid.world import World

__all__ = ["World", "read_scene"]
