"""Reads a stage's transforms, gprims, instancers, lights and cameras."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdLux

from lunco.live_textures import LiveTexture
from lunco.placements import Placer
from lunco.render.binds import Binds
from lunco.render.copies import bounds_of, colours_of
from lunco.render.gprims import DRAWN, Gprims, has_material
from lunco.render.instancers import read_instancer, read_particles, read_texels
from lunco.render.optics import LIGHT_KINDS, Camera, Light, read_camera, read_light
from lunco.render.scene import Copies, Geometry, Gprim, Indices, Instancer, Node, Scene, Step, Texels
from lunco.render.transforms import read_node
from lunco.stage import Stage
from lunco.stage.stage import DEFINED, is_xformable

_MOST_INSTANCES = 10_000_000  # of one gprim
_PAINT = ("primvars:displayColor", "primvars:displayOpacity")


class _Inherited(NamedTuple):
    """What a prim has from those above it."""

    node: int = -1
    visible: bool = True
    #: Whether its purpose is to be seen.
    rendered: bool = True
    #: The nearest PointInstancer above it, below which nothing is drawn but as an instance.
    instancer: Sdf.Path = Sdf.Path.emptyPath


def read_scene(
    stage: Stage, placers: Sequence[Placer] = (), textures: Mapping[str, LiveTexture] | None = None
) -> Scene:
    binds = Binds(stage, {path: texture.spec for path, texture in (textures or {}).items()})
    with Tf.DiagnosticTrap() as trap:
        scene = _Reader(stage, placers, binds).read()
        trap.Clear()  # USD warns of bindings without their API schema, and still follows them
    return scene


class _Reader:
    def __init__(self, stage: Stage, placers: Sequence[Placer], binds: Binds) -> None:
        self._stage, self._source, self._binds = stage, Gprims(stage, binds), binds
        self._placed = {path: kinds for each in placers for path, (_, kinds) in each.placed.instancers.items()}
        self._nodes: list[Node] = []
        self._texels: list[Texels] = []
        self._lights: list[Light] = []
        self._cameras: list[Camera] = []
        self._inherited: dict[Sdf.Path, _Inherited] = {}
        self._gprims: dict[Sdf.Path, Gprim] = {}
        self._particles: dict[Sdf.Path, Instancer] = {}
        self._instancers: dict[Sdf.Path, tuple[Instancer, list[tuple[Usd.Prim, Indices]]]] = {}
        self._defined = {prim.GetPath(): prim for prim in stage.prims}
        #: For the root of each prototype, all that is in it.
        self._prototypes = _prototypes(stage)

    def read(self) -> Scene:
        stage = self._stage
        prims = self._defined | {prim.GetPath(): prim for each in self._prototypes.values() for prim in each}
        seen = (path for path, prim in prims.items() if prim.IsA(UsdGeom.Boundable) or prim.HasAPI(UsdLux.LightAPI))
        holders = {above for path in seen for above in path.GetPrefixes()}
        for path in sorted(prims):
            self._read_prim(prims[path], path in holders)
        drawn: dict[str, list[Gprim]] = defaultdict(list)
        for path in (*self._gprims, *self._instancers):
            if self._is_in_place(path):
                with stage.reading(prims[path]):
                    for gprim in self._expand(path, (), ()):
                        drawn[gprim.path].append(gprim)
        gprims = (
            each
            for gprim in self._gprims.values()
            for each in drawn[gprim.path] or [replace(gprim, visible=False, rendered=False)]
        )
        nodes, lights, cameras = tuple(self._nodes), tuple(self._lights), tuple(self._cameras)
        return Scene(stage.up, nodes, tuple(gprims), lights, cameras, tuple(self._texels))

    def _is_in_place(self, path: Sdf.Path) -> bool:
        return path in self._defined and self._inherited[path].instancer.isEmpty

    def _read_prim(self, prim: Usd.Prim, holds_something: bool) -> None:
        stage, path, kind = self._stage, prim.GetPath(), prim.GetTypeName()
        node, visible, rendered, instancer = self._inherited.get(path.GetParentPath(), _Inherited())
        instancer = path.GetParentPath() if prim.GetParent().IsA(UsdGeom.PointInstancer) else instancer
        if (purpose := prim.GetAttribute("purpose")) and purpose.HasAuthoredValue():
            rendered = purpose.Get() in ("default", "render")
        self._inherited[path] = _Inherited(node, visible, rendered, instancer)
        with stage.reading(prim):
            subset = kind == "GeomSubset" and has_material(prim)
            if subset and not prim.GetParent().IsA(UsdGeom.Mesh):
                stage.warn(prim, "its material is not drawn: only a Mesh has subsets", "Move it below a Mesh.")
                return
            if subset or is_xformable(prim) or (holds_something and prim.IsA(UsdGeom.Imageable)):
                self._nodes.append(read_node(stage, prim, node))
                node, visible = len(self._nodes) - 1, visible and self._nodes[-1].visible
                self._inherited[path] = _Inherited(node, visible, rendered, instancer)
            if subset or kind in DRAWN:
                if kind == "Points":
                    self._particles[path] = read_particles(stage, prim)
                if gprim := self._source.read(prim, node, visible, rendered):
                    self._gprims[path] = gprim
            elif kind == "PointInstancer":
                self._read_texels(prim, node)
                self._instancers[path] = read_instancer(stage, prim, self._placed.get(str(path)))
            elif kind in LIGHT_KINDS:
                if any(above in self._prototypes for above in path.GetPrefixes()):
                    stage.warn(prim, "is not instanced: a PointInstancer copies no lights", "Reference it instead.")
                if self._is_in_place(path):
                    self._lights.append(read_light(stage, prim, node, visible))
            elif kind == "Camera":
                self._cameras.append(read_camera(stage, prim, node))
            elif prim.IsA(UsdGeom.Boundable) or prim.HasAPI(UsdLux.LightAPI):
                known = ", ".join((*DRAWN, "PointInstancer", *LIGHT_KINDS))
                message, place = f"is not drawn: {kind} is not supported", stage.place(str(prim.GetPath()))
                stage.diagnostics.not_run("prims that are not drawn", kind, place, message, f"Use {known}.")

    def _read_texels(self, prim: Usd.Prim, node: int) -> None:
        if found := read_texels(self._stage, prim, node, self._binds):
            if any(above in self._prototypes for above in prim.GetPath().GetPrefixes()):
                message = "takes its instances from a texture, so it cannot be in a prototype"
                raise self._stage.refusal(prim, message, "Move it out.")
            self._texels.append(found[0])
            self._placed[str(prim.GetPath())] = found[1]

    def _expand(self, path: Sdf.Path, steps: tuple[Step, ...], through: tuple[Sdf.Path, ...]) -> Iterator[Gprim]:
        """What a gprim or an instancer draws, when `steps` lead to it `through` instancers and their prototypes."""
        if path in self._gprims:
            if path in self._particles:
                particles = self._particles[path]
                steps, through = (*steps, Step(particles, np.arange(len(particles.matrices)), ())), (*through, path)
            yield self._copied(path, steps, through) if steps else self._gprims[path]
        if path in through[::2] and path in self._instancers:
            raise self._stage.refusal(self._stage.usd.GetPrimAtPath(path), "is in its own prototype", "Move it out.")
        instancer, prototypes = self._instancers.get(path, (None, []))
        for prototype, chosen in prototypes:
            root = prototype.GetPath()
            for member in (each.GetPath() for each in self._prototypes[root]):
                node, _, _, above = self._inherited[member]
                if instancer and (above.isEmpty or not above.HasPrefix(root)):
                    nodes: list[int] = []
                    while node >= 0 and Sdf.Path(self._nodes[node].path).HasPrefix(root):
                        nodes, node = [node, *nodes], self._nodes[node].above
                    step = Step(instancer, chosen, tuple(nodes))
                    yield from self._expand(member, (*steps, step), (*through, path, root))

    def _copied(self, path: Sdf.Path, steps: tuple[Step, ...], through: tuple[Sdf.Path, ...]) -> Gprim:
        gprim, usd = self._gprims[path], self._stage.usd
        # A colour authored in a prototype is stronger than its instancer's. Points have theirs as instances.
        inside = [usd.GetPrimAtPath(each) for each in path.GetPrefixes() if each.HasPrefix(through[-1])]
        colour, opacity = (
            path not in self._particles and any((a := p.GetAttribute(name)) and a.HasAuthoredValue() for p in inside)
            for name in _PAINT
        )
        copies = Copies(steps, gprim.geometry, (colour, opacity))
        if copies.count > _MOST_INSTANCES:
            message = f"makes {copies.count:,} instances of {path}"
            raise self._stage.refusal(usd.GetPrimAtPath(through[0]), message, f"Keep to {_MOST_INSTANCES:,}.")
        outermost = self._inherited[through[0]]
        rendered = bool(copies.count) and all(self._inherited[each].rendered for each in (path, *through[::2]))
        visible = outermost.visible and all(self._nodes[node].visible for step in steps for node in step.nodes)
        translucent = gprim.blend == "opaque" and (colours_of(copies, gprim.colour)[:, 3] < 1).any()
        held = copies.single().steps if str(through[0]) in self._placed else steps
        return replace(
            gprim,
            node=outermost.node,
            geometry=Geometry(gprim.geometry.tessellate, bounds_of(held, gprim.geometry.bounds, self._nodes)),
            blend="alpha" if translucent else gprim.blend,
            visible=visible and rendered,
            rendered=rendered,
            copies=copies,
        )


def _prototypes(stage: Stage) -> dict[Sdf.Path, list[Usd.Prim]]:
    """They are often put below an `over` or a `class`, where the stage's own list does not go."""
    found: dict[Sdf.Path, list[Usd.Prim]] = {}
    waiting = list(stage.prims)
    while waiting:
        if (prim := waiting.pop()).IsA(UsdGeom.PointInstancer):
            for path in UsdGeom.PointInstancer(prim).GetPrototypesRel().GetTargets():
                if path not in found and (root := stage.usd.GetPrimAtPath(path)):
                    below = (
                        each for child in root.GetFilteredChildren(DEFINED) for each in Usd.PrimRange(child, DEFINED)
                    )
                    found[path] = [root, *below] if root.IsActive() else []
                    waiting += found[path]
    return found
