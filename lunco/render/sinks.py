"""Uniforms, lights and transforms as ports. They only receive, so a picture never changes a run."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.native import indices
from lunco.render.light_ports import LightPorts
from lunco.render.looks import port_spec
from lunco.render.scene import Array, Scene
from lunco.shader import Shader

TRANSFORM = PortLayout(
    [
        PortSpec("translation", Role.SINK, "m", "parent frame", (0.0,) * 3, "xyz", split=True),
        PortSpec("scale", Role.SINK, "1", "", (1.0,) * 3, "xyz", split=True),
    ]
)


@functools.lru_cache(maxsize=256)
def _uniform_layout(shader: Shader, aliases: tuple[tuple[str, tuple[str, ...]], ...]) -> PortLayout:
    return PortLayout(replace(port_spec(field), aliases=dict(aliases).get(field.name, ())) for field in shader.fields)


class Sinks(Participant):
    """Holds the slots of a scene. A picture is a function of the slots and the time alone."""

    name = "render sinks"

    def __init__(self, scene: Scene, bodies: Mapping[str, tuple[int, Array]], placed: Collection[str]) -> None:
        """`bodies` has each body's pose slots and authored pose. Nothing may move a prim that is `placed`."""
        self.scene = scene
        self._bodies, self._placed = bodies, placed
        #: The first slot of each node and gprim.
        self.node_slots: list[int] = []
        self.gprim_slots: list[int] = []
        self.lights = LightPorts(scene)

    def declare(self, ports: PortRegistry) -> None:
        self.first_slot = len(ports)
        for gprim in self.scene.gprims:
            look = gprim.look
            if look.wirable:
                layout = _uniform_layout(look.shader, tuple(look.aliases.items()))
                first = ports.declare(gprim.path, layout, {f"inputs:{name}": v for name, v in look.values.items()})
            else:
                first = ports.allocate([number for value in look.values.values() for number in value])
            self.gprim_slots.append(first)
        self.lights.declare(ports)
        above = {path[:end]: path for path in sorted(self._placed) for end in _prefix_ends(path)}
        for node in self.scene.nodes:
            values = [*map(float, node.translation), *map(float, node.scale)]
            if node.path in above:
                held = node.path if node.path in self._placed else above[node.path]
                reason = f"would move {held}, which the rigid solver and its joints place"
                remedy = "Drive a joint or a force instead, or wire a prim below it that has no physics."
                ports.withhold(node.path, TRANSFORM.entries, reason, remedy)
                self.node_slots.append(ports.allocate(values))
            else:
                self.node_slots.append(ports.declare(node.path, TRANSFORM, {"inputs:translation": values}))

    def uniform_slots(self) -> set[int]:
        """The slots of all shader fields."""
        counts = (sum(map(len, gprim.look.values.values())) for gprim in self.scene.gprims)
        return {first + n for first, count in zip(self.gprim_slots, counts, strict=True) for n in range(count)}

    def moving_slots(self) -> list[int]:
        """The slots that a picture depends on and that are no sinks: the poses of bodies, and the suns."""
        return [*(first + n for first, _ in self._bodies.values() for n in range(7)), *self.lights.moving_slots()]

    @functools.cached_property
    def _tree(self) -> _Tree:
        return _Tree(self.scene, self.node_slots, self._bodies)

    def world_matrices(self, slots: Array) -> Array:
        """(nodes, 4, 4), in float64."""
        return self._tree.evaluate(slots)


def _prefix_ends(path: str) -> list[int]:
    return [*(end for end, letter in enumerate(path) if letter == "/" and end), len(path)]


class _Tree:
    """The transform hierarchy as arrays, so that a frame costs one product for each level."""

    def __init__(self, scene: Scene, node_slots: list[int], bodies: Mapping[str, tuple[int, Array]]) -> None:
        nodes = scene.nodes
        self._slots = indices(node_slots)[:, np.newaxis] + np.arange(6)
        self._outer = np.array([node.outer for node in nodes]).reshape(-1, 4, 4)
        self._inner = np.array([node.inner for node in nodes]).reshape(-1, 4, 4)
        self._translation = np.array([node.translation for node in nodes]).reshape(-1, 3)
        moved = [(number, *bodies[node.path]) for number, node in enumerate(nodes) if node.path in bodies]
        self._moved = indices(number for number, _, _ in moved)
        self._pose_slots = indices(slot for _, slot, _ in moved)[:, np.newaxis] + np.arange(7)
        self._stretch = np.array([np.linalg.solve(pose, nodes[n].world) for n, _, pose in moved]).reshape(-1, 4, 4)
        self._parents = indices(-1 if node.path in bodies else node.parent for node in nodes)
        depths: list[int] = []
        for parent in self._parents:
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        self._levels = [np.flatnonzero(np.equal(depths, depth)) for depth in range(1, max(depths, default=0) + 1)]

    def evaluate(self, slots: Array) -> Array:
        values = slots[self._slots]
        scale = np.column_stack([values[:, 3:], np.ones(len(values))])
        world = (self._outer * scale[:, np.newaxis]) @ self._inner
        world[:, :3, 3] += values[:, :3] - self._translation
        world[self._moved] = _poses(slots[self._pose_slots]) @ self._stretch
        for level in self._levels:
            world[level] = world[self._parents[level]] @ world[level]
        return np.asarray(world)


def _poses(rows: Array) -> Array:
    """Matrices from rows of a position and a unit quaternion."""
    cross = np.cross(np.eye(3), rows[:, np.newaxis, 4:])
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3] += 2 * rows[:, 3, np.newaxis, np.newaxis] * cross + 2 * cross @ cross
    poses[:, :3, 3] = rows[:, :3]
    return poses
