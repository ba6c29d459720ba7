"""Reads characters."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pxr import Usd

from lunco.rigid.owners import is_body
from lunco.rigid.part import Part
from lunco.rigid.scene import Scene
from lunco.rigid.trees import Link
from lunco.solvers.amounts import amount
from lunco.solvers.character.part import Character, Characters
from lunco.solvers.unmet import report_unmet
from lunco.stage import Stage


def _character(stage: Stage, scene: Scene, prim: Usd.Prim, link: Link) -> Character:
    def setting(name: str, default: float, unit: float = 1, below: float = math.inf) -> float:
        """The default, the bound and the result are in SI."""
        if (value := amount(stage, prim, f"lunco:character:{name}", default, unit, zero=True)) >= below:
            remedy = f"Author less than {below / unit:g}."
            raise stage.refusal(prim.GetAttribute(f"lunco:character:{name}"), f"is {value / unit:g}", remedy)
        return value

    body, m = link.body, stage.metres
    if body.kinematic or link.joint:
        remedy = "Remove physics:kinematicEnabled, and any joint that it hangs on."
        raise stage.refusal(prim, "is a character, but is not free to move", remedy)
    shapes = [collider for collider in scene.colliders if collider.body == body.path and collider.enabled]
    if [shape.shape for shape in shapes] != ["capsule"]:
        remedy = "Give it one Capsule with PhysicsCollisionAPI, and no other collider."
        raise stage.refusal(prim, "is a character whose shape is not one capsule", remedy)
    if abs(shapes[0].pose[:3, 2] @ stage.up) < 1 - 1e-9:
        remedy = f'Author `uniform token axis = "{"Z" if stage.z_up else "Y"}"` on the Capsule, and do not tilt it.'
        raise stage.refusal(prim, "is a character whose capsule is not upright", remedy)
    half_height = float(shapes[0].size[0] + shapes[0].size[2])
    return Character(
        body.path,
        shapes[0].path,
        half_height,
        step_height=setting("stepHeight", half_height / 3, m, below=half_height),
        slope_cosine=math.cos(math.radians(setting("maxSlope", 45, below=85))),
        acceleration=setting("acceleration", 10, m),
        air_acceleration=setting("airAcceleration", 2, m),
        jump_speed=setting("jumpSpeed", 3, m),
        push_mass=setting("maxPushMass", body.mass, stage.kilograms),
    )


def read_parts(stage: Stage, scene: Scene, prims: Sequence[Usd.Prim]) -> list[Part]:
    report_unmet(stage, scene, prims)
    links, characters = {link.body.path: link for link in scene.links}, []
    for prim in prims:
        with stage.reading(prim):
            if not is_body(stage, prim):
                raise stage.refusal(prim, "is a character, but no rigid body", "Apply PhysicsRigidBodyAPI.")
            if link := links.get(str(prim.GetPath())):
                characters.append(_character(stage, scene, prim, link))
    return [Characters(characters, stage.up)] if characters else []
