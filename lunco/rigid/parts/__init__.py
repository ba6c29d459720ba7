"""The parts that every scene may have. `lunco.solvers` has the others."""

from __future__ import annotations

from lunco.rigid.part import Part
from lunco.rigid.parts.actuators import Actuators
from lunco.rigid.parts.contacts import Contacts
from lunco.rigid.parts.drives import Drives
from lunco.rigid.parts.motion import Motion
from lunco.rigid.parts.rays import Rays
from lunco.rigid.scene import Scene


def standard_parts(scene: Scene) -> list[Part]:
    """Where two want one name on one prim, the first has it."""
    optional = ((Rays, scene.rays), (Actuators, scene.actuators))
    return [Motion(scene), Drives(scene), Contacts(scene), *(kind(scene) for kind, items in optional if items)]
