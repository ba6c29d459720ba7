"""Uniforms, lights, transforms and visibility as ports. They only receive, so a picture never changes a run."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.render.deformations import Deformations
from lunco.render.light_ports import LightPorts
from lunco.render.looks import port_spec
from lunco.render.scene import Array, Mask, Scene
from lunco.render.transforms import Tree, authored_values
from lunco.shader import Shader

TRANSFORM = PortLayout(
    [
        PortSpec("translation", Role.SINK, "m", "parent frame", (0.0,) * 3, "xyz", split=True),
        PortSpec("scale", Role.SINK, "1", "", (1.0,) * 3, "xyz", split=True),
        PortSpec("rotation", Role.SINK, "rad", "about x, then y, then z", (0.0,) * 3, "xyz", split=True),
        PortSpec("orient", Role.SINK, "1", "quaternion, w first", (1.0, 0.0, 0.0, 0.0), "wxyz"),
    ]
)
VISIBILITY = PortLayout([PortSpec("visible", Role.SINK, "1", "from 0.5 up", (1.0,))])


@functools.lru_cache(maxsize=256)
def _uniform_layout(shader: Shader, aliases: tuple[tuple[str, tuple[str, ...]], ...]) -> PortLayout:
    return PortLayout(replace(port_spec(field), aliases=dict(aliases).get(field.name, ())) for field in shader.fields)


class Sinks(Participant):
    """Holds the slots of a scene. A picture is a function of the slots and the time alone."""

    name = "render sinks"

    def __init__(
        self,
        scene: Scene,
        bodies: Mapping[str, tuple[int, Array]],
        placed: Collection[str],
        deformed: Mapping[str, int] | None = None,
        torn: Mapping[str, int] | None = None,
    ) -> None:
        """`bodies` has each body's pose slots and authored pose. Nothing may move a prim that is `placed`.

        `deformed` has the first slot of the points of a Mesh, BasisCurves or Points, or of the positions of a
        PointInstancer: x, y and z of each, in the world, in metres. `torn` has the first slot of the faces of a
        Mesh: one each, which is 0 once the face is gone.
        """
        self.deformations = Deformations(scene, deformed or {}, torn or {})
        self.scene = scene
        self._bodies, self._placed = bodies, placed
        #: The first slot of each node and gprim.
        self.node_slots: list[int] = []
        self.gprim_slots: list[int] = []
        self._visible_slots: list[int] = []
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
        firsts: dict[str, int] = {}  # a prim that is instanced more than once still has one set of ports
        pairs = zip(self.scene.gprims, self.gprim_slots, strict=True)
        self.gprim_slots = [firsts.setdefault(gprim.path, first) for gprim, first in pairs]
        self.lights.declare(ports)
        above = {path[:end]: path for path in sorted(self._placed) for end in _prefix_ends(path)}
        for node, values in zip(self.scene.nodes, authored_values(self.scene.nodes).tolist(), strict=True):
            if not node.movable:
                self.node_slots.append(ports.allocate(values))
            elif node.path in above:
                held = node.path if node.path in self._placed else above[node.path]
                reason = f"would move {held}, which the rigid solver and its joints place"
                remedy = "Drive a joint or a force instead, or wire a prim below it that has no physics."
                ports.withhold(node.path, TRANSFORM.entries, reason, remedy)
                self.node_slots.append(ports.allocate(values))
            else:
                self.node_slots.append(ports.declare(node.path, TRANSFORM, {"inputs:translation": values}))
            self._visible_slots.append(ports.declare(node.path, VISIBILITY, {"inputs:visible": [float(node.visible)]}))

    def uniform_slots(self) -> set[int]:
        """The slots of all shader fields."""
        counts = (sum(map(len, gprim.look.values.values())) for gprim in self.scene.gprims)
        return {first + n for first, count in zip(self.gprim_slots, counts, strict=True) for n in range(count)}

    def moving_slots(self) -> list[int]:
        """The slots that a picture depends on and that are no sinks: poses, suns and deformed geometry."""
        poses = (first + n for first, _ in self._bodies.values() for n in range(7))
        return [*poses, *self.lights.moving_slots(), *self.deformations.slots()]

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self.scene.nodes, self.node_slots, self._visible_slots, self._bodies)

    def world_matrices(self, slots: Array) -> Array:
        """(nodes, 4, 4), in float64."""
        return self.tree.world(slots)

    def visible(self, slots: Array) -> Mask:
        """For each node, whether it and all above it are visible."""
        return self.tree.visible(slots)


def _prefix_ends(path: str) -> list[int]:
    return [*(end for end, letter in enumerate(path) if letter == "/" and end), len(path)]
