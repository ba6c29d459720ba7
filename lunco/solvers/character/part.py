"""The ports and tables of characters. walking.c moves them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct
from lunco.rigid.carry import row_moves
from lunco.rigid.linkage import FREE
from lunco.rigid.part import Draft, Part, table, vector_port
from lunco.rigid.poses import Array

CHARACTER = PortLayout(
    [
        vector_port("walk", Role.INPUT, "m/s", "level velocity over the ground, world; its upward part is not used"),
        vector_port("walk_local", Role.INPUT, "m/s", "the same in the body's axes; the two add"),
        PortSpec("turn", Role.INPUT, "rad/s", "about up, relative to the ground"),
        PortSpec("jump", Role.INPUT, description="from 0.5 up, it jumps whenever it is grounded"),
        PortSpec(
            "grounded", Role.OUTPUT, description="whether it stands on ground that is not too steep, or on a step"
        ),
        vector_port("ground_velocity", Role.OUTPUT, "m/s", "of what it stands on, or last stood on; world"),
    ]
)
_REACH = 0.05  # of its height: how far around itself it knows of surfaces
_UNTURNABLE = 100  # times its inertia, so that a contact does not turn it within a substep
_STANCE, _CARRIER = 6, 2  # the numbers in walking.c's Stance, and the one that is a body's


@dataclass(frozen=True)
class Character:
    """In SI."""

    path: str
    collider: str
    half_height: float
    step_height: float
    slope_cosine: float
    acceleration: float
    air_acceleration: float
    jump_speed: float
    push_mass: float


class Characters(Part):
    code = Path(__file__).with_name("walking.c")

    def __init__(self, characters: Sequence[Character], up: Array) -> None:
        super().__init__("characters")
        self._characters, self._up = characters, up

    def declare(self, ports: PortRegistry) -> None:
        for character in self._characters:
            self.give(ports, character.path, CHARACTER)

    def extend(self, draft: Draft) -> None:
        for character in self._characters:
            geom = draft.spec.geom(character.collider)
            geom.condim, geom.priority = 1, 2  # no friction, whatever it touches; a deformable has priority 1
            geom.gap = _REACH * 2 * character.half_height

    def bind(self, model: Any, data: Any) -> Struct:
        rows = []
        for it in self._characters:
            body, joint = model.body(it.path), model.joint(it.path + FREE)
            model.dof_armature[joint.dofadr[0] + 3 :][:3] = _UNTURNABLE * body.mass[0] * it.half_height**2
            rows.append((self.slot(it.path), body.id, model.geom(it.collider).id, joint.id, astuple(it)[2:], 0))
        characters = table(rows, slot=int, body=int, geom=int, joint=int, settings=(float, 7), scratch=(float, 5))
        now, after = np.zeros((2, len(rows), _STANCE))
        self.state, self._model = [now], model
        return Struct(len(characters), characters, self._up, now, after)

    def carry(self, previous: Characters, frame: Frame) -> None:
        bodies = row_moves(previous._model, self._model, "body")
        for path, stance in zip(self.blocks, self.state[0], strict=True):
            if path in previous.blocks:
                stance[_CARRIER] = bodies.get(int(stance[_CARRIER]), -1)
