"""Uniforms, lights, transforms and visibility as ports. They only receive, so a picture never changes a run."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.live_textures import LiveTexture
from lunco.placements import Placer
from lunco.render.deformations import Deformations
from lunco.render.keyframes import DeviceState
from lunco.render.light_ports import LightPorts
from lunco.render.live import LiveTextures
from lunco.render.look_ports import declare_looks
from lunco.render.placed.sources import Placements
from lunco.render.scene import Array, Mask, Scene, Texels
from lunco.render.transforms import Tree, authored_values, carriers

if TYPE_CHECKING:
    from lunco.render.placed.crowds import PlacedCrowd
    from lunco.render.placed.skins import PlacedMesh

TRANSFORM = PortLayout(
    [
        PortSpec("translation", Role.SINK, "m", "parent frame", (0.0,) * 3, "xyz", split=True),
        PortSpec("scale", Role.SINK, "1", "", (1.0,) * 3, "xyz", split=True),
        PortSpec("rotation", Role.SINK, "rad", "about x, then y, then z", (0.0,) * 3, "xyz", split=True),
        PortSpec("orient", Role.SINK, "1", "quaternion, w first", (1.0, 0.0, 0.0, 0.0), "wxyz"),
    ]
)
VISIBILITY = PortLayout([PortSpec("visible", Role.SINK, "1", "from 0.5 up", (1.0,))])


class Sinks(Participant):
    """Holds the slots of a scene. A picture is a function of the slots, the time and `device_states`."""

    name = "render sinks"

    def __init__(
        self,
        scene: Scene,
        bodies: Mapping[str, tuple[int, Array]],
        placed: Collection[str],
        deformed: Mapping[str, int] | None = None,
        torn: Mapping[str, int] | None = None,
        placers: Sequence[Placer] = (),
        textures: Mapping[str, LiveTexture] | None = None,
    ) -> None:
        """`bodies` has each body's pose slots and authored pose. Nothing may move a prim that is `placed`.

        `deformed` has the first slot of the points of a Mesh, BasisCurves or Points, or of the positions of a
        PointInstancer: x, y and z of each, in the world, in metres. `torn` has the first slot of the faces of a
        Mesh: one each, which is 0 once the face is gone. The scene must have been read with the same `placers`
        and `textures`.
        """
        self.deformations = Deformations(scene, deformed or {}, torn or {})
        self.scene = scene
        self._bodies = bodies
        self._carried = {path: pose for each in placers for path, (_, pose) in each.placed.bodies.items()}
        self.placements = Placements(scene, placers, carriers(scene.nodes, bodies, self._carried))
        self.textures = LiveTextures(scene, textures or {})
        self.device_states: Sequence[DeviceState] = [*self.placements.sources, *[self.textures] * bool(textures)]
        on_device = (path for each in placers for path in (*each.placed.instancers, *each.placed.meshes))
        #: The prims that nothing else may move, each with what places it.
        self._placed = dict.fromkeys(placed, "the rigid solver and its joints place")
        self._placed |= dict.fromkeys((*self._carried, *on_device), "a solver on the GPU places")
        #: The first slot of each node.
        self.node_slots: list[int] = []
        #: For each gprim, the slot of each number of its shader's fields.
        self.look_slots: list[Sequence[int]] = []
        self._visible_slots: list[int] = []
        self.lights = LightPorts(scene)

    def declare(self, ports: PortRegistry) -> None:
        self.first_slot = len(ports)
        self.look_slots = declare_looks(ports, self.scene.gprims)
        self.lights.declare(ports)
        above = {path[:end]: path for path in sorted(self._placed) for end in _prefix_ends(path)}
        for node, values in zip(self.scene.nodes, authored_values(self.scene.nodes).tolist(), strict=True):
            if not node.movable:
                self.node_slots.append(ports.allocate(values))
            elif node.path in above:
                held = node.path if node.path in self._placed else above[node.path]
                reason = f"would move {held}, which {self._placed[held]}"
                remedy = "Drive a joint or a force instead, or wire a prim below it that has no physics."
                ports.withhold(node.path, TRANSFORM.entries, reason, remedy)
                self.node_slots.append(ports.allocate(values))
            else:
                self.node_slots.append(ports.declare(node.path, TRANSFORM, {"inputs:translation": values}))
            self._visible_slots.append(ports.declare(node.path, VISIBILITY, {"inputs:visible": [float(node.visible)]}))

    def uniform_slots(self) -> set[int]:
        """The slots of all shader fields."""
        return {slot for slots in self.look_slots for slot in slots}

    def moving_slots(self) -> list[int]:
        """The slots that a picture depends on and that are no sinks: poses, suns and deformed geometry."""
        poses = (first + n for first, _ in self._bodies.values() for n in range(7))
        return [*poses, *self.lights.moving_slots(), *self.deformations.slots()]

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self.scene.nodes, self.node_slots, self._visible_slots, self._bodies, self._carried)

    @functools.cached_property
    def placed_crowds(self) -> dict[int, PlacedCrowd]:
        """By the number of a gprim. If there is one, this opens the device."""
        if not (found := self.placements.crowds):
            return {}
        from lunco.render.placed.crowds import PlacedCrowd
        from lunco.render.placed.texels import TexelSource

        made = {each: TexelSource(each, self.textures, self.world_matrices) for each in self.scene.texels}
        return {
            n: PlacedCrowd(n, self.scene.gprims[n], self.tree, made[of] if isinstance(of, Texels) else of, first)
            for n, (of, first) in found.items()
        }

    @functools.cached_property
    def placed_meshes(self) -> dict[int, PlacedMesh]:
        """Likewise."""
        if not (found := self.placements.meshes):
            return {}
        from lunco.render.placed.skins import PlacedMesh

        return {n: PlacedMesh(self.scene.gprims[n].geometry, *rows) for n, rows in found.items()}

    def world_matrices(self, slots: Array) -> Array:
        """(nodes, 4, 4), in float64."""
        world = self.tree.world(slots)
        for nodes, poses, _ in self.placements.poses():
            world[nodes] = poses @ world[nodes]
        return world

    def visible(self, slots: Array) -> Mask:
        """For each node, whether it and all above it are visible."""
        visible = self.tree.visible(slots)
        for nodes, _, shown in self.placements.poses():
            visible[nodes] &= shown
        return visible


def _prefix_ends(path: str) -> list[int]:
    return [*(end for end, letter in enumerate(path) if letter == "/" and end), len(path)]
