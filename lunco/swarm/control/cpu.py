"""Turns the states of instances into those of the CPU's rigid bodies, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lunco.graph import PortRegistry
from lunco.rigid.poses import Array, quaternion
from lunco.stage.arrays import Indices
from lunco.swarm.crowd import Crowd, product, turned
from lunco.swarm.on_cpu import instance_path
from lunco.swarm.states import States


def _framings(crowd: Crowd) -> tuple[Array, Array]:
    """For each instance, its rigid body's position and quaternion in it."""
    rows = np.array([[*model.body.pose[:3, 3], *quaternion(model.body.pose)] for model in crowd.models])[crowd.model]
    return rows[:, :3] * crowd.scale[:, np.newaxis], rows[:, 3:]


def states_on_cpu(crowd: Crowd, ports: PortRegistry, slots: Array, tick: int) -> States:
    count, (offset, turn) = len(crowd.alive), _framings(crowd)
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


def teleports(crowd: Crowd, now: States, chosen: Indices, given: Sequence[Array | None]) -> Iterator[tuple[Any, ...]]:
    """For each that is alive, its body's path and state. `given` is of the instances, and what it lacks is kept."""
    kept = now.position, now.quat, now.velocity, now.angvel
    position, quat, velocity, spin = (old[chosen] if new is None else new for old, new in zip(kept, given, strict=True))
    offset, turn = (each[chosen] for each in _framings(crowd))
    arm = turned(quat, offset)
    rows = zip(chosen.tolist(), position + arm, product(quat, turn), velocity + np.cross(spin, arm), spin, strict=True)
    return ((instance_path(crowd, number), *state) for number, *state in rows if crowd.alive[number])
