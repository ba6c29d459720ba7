"""UsdPhysics bodies, colliders and joints, with rays and actuators, on MuJoCo.

`lunco.rigid.world` imports MuJoCo, so it is imported only for a stage that has physics.
"""

from lunco.rigid.read import read_scene, report_unread

__all__ = ["read_scene", "report_unread"]
