"""The states of a crowd that the CPU owns, from its instances' ports."""

from __future__ import annotations

import numpy as np

from lunco.graph import PortRegistry
from lunco.rigid.poses import Array, quaternion
from lunco.swarm.crowd import Crowd, product, turned
from lunco.swarm.on_cpu import instance_path
from lunco.swarm.states import States


def framings(crowd: Crowd) -> tuple[Array, Array]:
    """For each instance, its rigid body's position and quaternion in it."""
    rows = np.array([[*model.body.pose[:3, 3], *quaternion(model.body.pose)] for model in crowd.models])[crowd.model]
    return rows[:, :3] * crowd.scale[:, np.newaxis], rows[:, 3:]


def states_on_cpu(crowd: Crowd, ports: PortRegistry, slots: Array, tick: int) -> States:
    count, (offset, turn) = len(crowd.alive), framings(crowd)
    position, quat = crowd.position + turned(crowd.quat, offset), product(crowd.quat, turn)
    rows, flags = np.hstack([position, quat, np.zeros((count, 6))]), np.zeros((2, count), bool)

    def is_up(address: str) -> bool:
        return bool((port := ports.find(address)) and slots[port.slot])

    for number in np.flatnonzero(crowd.alive).tolist():
        path, shapes = instance_path(crowd, number), range(len(crowd.models[crowd.model[number]].colliders))
        rows[number] = slots[ports[f"{path}.outputs:position_x"].slot :][:13]
        touches = any(is_up(f"{path}{f'/shape_{n}' if n else ''}.outputs:contact") for n in shapes)
        flags[:, number] = is_up(f"{path}.outputs:asleep"), touches
    position, quat, velocity, spin = np.hsplit(rows, [3, 7, 10])
    quat = product(quat, turn * (1, -1, -1, -1))
    arm = turned(quat, offset)
    motion = position - arm, quat, velocity - np.cross(spin, arm), spin
    return States(tick, *motion, np.zeros((count, 4)), crowd.alive.copy(), flags[0], flags[1])
