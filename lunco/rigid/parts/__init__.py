"""The parts that every scene may have. `lunco.solvers` has the others."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.rigid.part import Part
from lunco.rigid.parts.actuators import Actuators
from lunco.rigid.parts.compounds import Compounds, compound_colliders
from lunco.rigid.parts.contacts import Contacts
from lunco.rigid.parts.impacts import Impacts
from lunco.rigid.parts.joints import Joints
from lunco.rigid.parts.kinematic import Kinematic
from lunco.rigid.parts.motion import Motion
from lunco.rigid.parts.pairs import Pairs
from lunco.rigid.parts.rays import Rays
from lunco.rigid.parts.whirling import Whirling
from lunco.rigid.scene import Scene


def all_parts(scene: Scene, further: Sequence[Part]) -> list[Part]:
    """In the order of their turns. Where two want one name on one prim, the first has it."""
    kinematic = [body for body in scene.bodies if body.kinematic]
    balls = [link for link in scene.links if link.joint and len(link.joint.turns) > 1]
    optional = ((Kinematic, kinematic), (Rays, scene.rays), (Actuators, scene.actuators), (Whirling, balls))
    needed = (kind(scene) for kind, items in (*optional, (Pairs, Pairs.is_needed(scene))) if items)
    totals = [Compounds(scene)] if compound_colliders(scene) else []
    return [Motion(scene), Joints(scene), Contacts(scene), *needed, *further, Impacts(scene), *totals]
