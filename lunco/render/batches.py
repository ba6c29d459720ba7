"""What there is to draw in one picture: the instances on the device, and the draw calls over them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import wgpu

from lunco.errors import refusal
from lunco.gpu import get_device
from lunco.native import indices
from lunco.render.buffers import INSTANCE_BYTES, Buffers, Draw, Instances, instance_rows, make_buffers, write_rows
from lunco.render.draws import Draws
from lunco.render.placed.members import Members, Sight
from lunco.render.placed.sources import SHADOWED
from lunco.render.scene import Array, Geometry, Indices, Mask, Surface
from lunco.render.shapes import Shapes
from lunco.render.sinks import Sinks
from lunco.stage.arrays import box_around, inverses, moved_boxes

_ALIKE = 32  # so many gprims that look alike share their draw calls
_FAR = 4096.0  # m; float32 is good to half a millimetre within twice this


class Batches:
    def __init__(self, sinks: Sinks) -> None:
        self._sinks, self._gprims, self._shapes = sinks, (gprims := sinks.scene.gprims), (shapes := Shapes(sinks))
        self._crowds, count = {}, len(gprims)
        self._firsts: dict[int, int] = {}  # the first instance of each placed crowd
        for number, crowd in shapes.crowds.items():
            if number in sinks.placements.crowds:
                self._firsts[number] = count
            else:
                self._crowds[number] = Instances(gprims[number], crowd, count)
            count += crowd.copies.count
        self._carriers = []  # for each placer of bodies: its kernels, and the row that each gprim follows, or -1
        for source, (nodes, rows) in sinks.placements.carried.items():
            followed = np.full(len(sinks.scene.nodes), -1)
            followed[nodes] = rows
            followed = followed[shapes.nodes]
            followed[[*shapes.deformed, *sinks.placements.meshes]] = -1  # their points are given in the world
            if (followed >= 0).any():
                self._carriers.append((Members(source, followed[followed >= 0]), followed))
        self._colours = np.array([gprim.colour for gprim in gprims]).reshape(-1, 4)
        self._meshes = np.array([gprim.geometry.points is not None for gprim in gprims], bool)
        self._plain = np.ones(len(gprims), bool)
        self._plain[list(shapes.crowds)] = False
        shaped = {*shapes.deformed, *sinks.placements.meshes}
        self._alike = _Alike(sinks, [n for n in np.flatnonzero(self._plain).tolist() if n not in shaped])
        self._shared: dict[Geometry, Buffers] = {}
        #: For each gprim: the buffers of its geometry as authored, whether they are made, and whether they hold any.
        self._authored = np.full(len(gprims), None)
        self._made, self._filled = np.zeros((2, len(gprims)), bool)
        self._own: dict[int, tuple[Surface, bytes, Buffers]] = {}
        limit = get_device().limits["max-storage-buffer-binding-size"] // INSTANCE_BYTES
        if count > limit:
            raise refusal(f"the stage has {count:,} instances, and this GPU takes {limit:,}", "Use fewer.")
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_DST
        #: `lunco_instances` of the prelude.
        self.buffer = get_device().create_buffer(size=INSTANCE_BYTES * max(1, count), usage=usage)

    def prepare(self, slots: Array, from_eye: Array, sight: Sight, only: Collection[int] | None) -> Draws:
        """Uploads the instances. `from_eye` is the nodes' world matrices, less the eye's position."""
        shapes, shown = self._shapes, self._shapes.shown(slots)
        if only is not None:
            shown &= np.isin(np.arange(len(shown)), list(only))
        models = from_eye[shapes.nodes]
        world = self._sinks.world_matrices(slots)[shapes.nodes] if self._sinks.deformations.points else models
        draws: list[Draw] = []
        with np.errstate(over="ignore", invalid="ignore"):
            plain = self._plain_draws(slots, models, world, sight.eye, shown & self._plain)
            for number, instances in self._crowds.items():
                if shown[number] and (mesh := self._buffers(instances.geometry)).n_vertices:
                    spans = instances.upload(self.buffer, slots, models[number], world[number, :3, 3])
                    draws += (Draw(number, mesh, *span) for span in spans)
            for number, first in self._firsts.items():
                if shown[number]:
                    draws += self._sinks.placed_crowds[number].upload(self.buffer, first, slots, sight)
        return plain + Draws.of(draws) if draws else plain

    def _plain_draws(self, slots: Array, models: Array, world: Array, eye: Array, shown: Mask) -> Draws:
        if not shown.any():
            return Draws.of([])
        linear, places, boxes = models[:, :3, :3], models[:, :3, 3].copy(), self._shapes.bounds.copy()
        inverse, determinants = inverses(linear)
        surfaces = {n: self._sinks.deformations.surface(n, slots, world[n]) for n in self._shapes.deformed if shown[n]}
        for number, surface in surfaces.items():
            boxes[number] = box_around(surface.points)
        bounds = moved_boxes(boxes, linear, places)
        skins = {n: mesh for n, mesh in self._sinks.placed_meshes.items() if shown[n]}
        for number, mesh in skins.items():
            bounds[number] = mesh.box(eye)
            boxes[number] = moved_boxes(np.nan_to_num(bounds[number]) - places[number], inverse[number], np.zeros(3))
        origins = _origins(boxes, linear, inverse, places) * self._meshes[:, np.newaxis]
        places += np.einsum("nij,nj->ni", linear, origins)
        for number in np.flatnonzero(origins.any(axis=1) & shown).tolist():
            surfaces.setdefault(number, self._gprims[number].geometry.surface)
        leaders = self._alike.leaders(slots)
        # Some have vertices of their own, and a stray would swell the bounds of the others.
        strays = np.flatnonzero(shown)[
            self._sinks.placements.strays(self._shapes.nodes[shown], bounds[shown], SHADOWED)
        ]
        apart = indices([*surfaces, *skins, *strays])
        leaders[apart] = len(leaders) + apart
        calls = 2 * leaders + (determinants < 0)
        order = np.flatnonzero(shown)[np.argsort(calls[shown], kind="stable")]
        self._write(slots, eye, order, linear[order], inverse[order], places[order], origins[order])
        _, firsts, counts = np.unique(calls[order], return_index=True, return_counts=True)
        lows, highs = np.minimum.reduceat(bounds[order, 0], firsts), np.maximum.reduceat(bounds[order, 1], firsts)
        heads = order[firsts]
        shaped = np.isin(heads, [*surfaces, *skins])
        for number in heads[~shaped & ~self._made[heads]].tolist():
            self._authored[number] = buffers = self._buffers(self._gprims[number].geometry)
            self._made[number], self._filled[number] = True, buffers.n_vertices > 0
        meshes, filled = self._authored[heads], self._filled[heads]
        for row, number in zip(np.flatnonzero(shaped).tolist(), heads[shaped].tolist(), strict=True):
            if number in skins:
                buffers = skins[number].upload(eye, inverse[number], places[number])
            else:
                buffers = self._own_buffers(number, surfaces[number], origins[number])
            meshes[row], filled[row] = buffers, buffers.n_vertices > 0
        spans = firsts, counts, determinants[heads] < 0, np.stack([lows, highs], axis=1)
        return Draws(heads, meshes, *spans, np.ones(len(heads), bool), np.full(len(heads), None)).take(filled)

    def _write(
        self, slots: Array, eye: Array, order: Indices, linear: Array, inverse: Array, places: Array, origins: Array
    ) -> None:
        """The instances of the gprims in `order`. One on a placed body goes in that body's frame, and moves there."""
        carried = [(members, np.flatnonzero(rows[order] >= 0), rows[order]) for members, rows in self._carriers]
        if len(own := indices(n for _, chosen, _ in carried for n in chosen.tolist())):
            local = self._sinks.tree.world(slots)[self._shapes.nodes[order[own]], :3]
            linear[own], inverse[own] = local[..., :3], inverses(local[..., :3])[0]
            places[own] = local[..., 3] + np.einsum("nij,nj->ni", linear[own], origins[own])
        rows = instance_rows(linear, inverse, self._colours[order])
        write_rows(self.buffer, 0, rows, places.T, -np.einsum("nij,nj->in", inverse, places))
        for members, chosen, followed in carried:
            members.carry(eye, self.buffer, chosen, followed[chosen])

    def _buffers(self, geometry: Geometry) -> Buffers:
        if geometry not in self._shared:
            self._shared[geometry] = make_buffers(geometry.surface, np.zeros(3))
        return self._shared[geometry]

    def _own_buffers(self, number: int, surface: Surface, origin: Array) -> Buffers:
        held = self._own.get(number)
        if not (held and held[0] is surface and held[1] == origin.tobytes()):
            self._own[number] = surface, origin.tobytes(), make_buffers(surface, origin)
        return self._own[number][2]


class _Alike:
    """Opaque gprims that differ only in place and colour, for as long as their uniforms agree."""

    def __init__(self, sinks: Sinks, candidates: list[int]) -> None:
        gprims, self._leaders = sinks.scene.gprims, np.arange(len(sinks.scene.gprims))
        groups = defaultdict(list)
        for number in candidates:
            if (gprim := gprims[number]).blend == "opaque":
                key = gprim.geometry, gprim.look.shader, tuple(gprim.look.values.items())
                groups[key, gprim.double_sided, gprim.casts_shadow].append(number)
        for group in groups.values():
            if len(group) >= _ALIKE:
                self._leaders[[n for n in group if gprims[n].look == gprims[group[0]].look]] = group[0]
        led = np.flatnonzero(self._leaders != np.arange(len(gprims)))
        self._owners = np.repeat(led, indices(len(sinks.look_slots[n]) for n in led))
        self._own_slots = indices(slot for n in led for slot in sinks.look_slots[n])
        self._leader_slots = indices(slot for n in self._leaders[led] for slot in sinks.look_slots[n])

    def leaders(self, slots: Array) -> Indices:
        """For each gprim, the first that looks as it does."""
        leaders, apart = self._leaders.copy(), self._owners[slots[self._own_slots] != slots[self._leader_slots]]
        leaders[apart] = apart
        return leaders


def _origins(boxes: Array, linear: Array, inverse: Array, places: Array) -> Array:
    """For each box, a round point from which its nearest vertices are precise in float32. Mostly it is zero."""
    eyes = -np.einsum("nij,nj->ni", inverse, places)
    nearest = eyes.clip(boxes[:, 0], boxes[:, 1])
    grid = np.exp2(np.round(np.log2(_FAR / np.abs(linear).max(axis=(1, 2)).clip(1e-30))))[:, np.newaxis]
    out, away = (np.abs(each).max(axis=1, keepdims=True) for each in (nearest, eyes - nearest))
    return np.where((out > 2 * grid) & (away < out / 16), np.round(nearest / grid) * grid, 0.0)
