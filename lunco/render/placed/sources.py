"""Which rows of which `Placer` each gprim follows. The device is opened only when rows are asked for."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from lunco.errors import refusal
from lunco.native import indices
from lunco.placements import PLACEMENT, Placer
from lunco.render.keyframes import DeviceState, Kept
from lunco.render.scene import Array, Indices, Mask, Scene, Texels
from lunco.render.transforms import rotations

if TYPE_CHECKING:
    from lunco.render.placed.members import Members

#: Beyond so many times its spread from the middle of a crowd, a body is left out of framing, and out of shadows.
FRAMED, SHADOWED = 4.0, 32.0


class Rows(NamedTuple):
    buffer: Any
    #: The point of the world from which its positions count.
    origin: Array


class Source(ABC):
    """Gives rows of `PLACEMENT`."""

    #: A point of the world near which its things start.
    anchor: Array

    @abstractmethod
    def rows(self, origin: Array) -> Rows:
        """Good until the next call. Those of a keyframe have an origin of their own."""

    def settle(self, slots: Array) -> None:
        """Before a crowd asks for its rows, in case they depend on the slots."""
        return

    def read(self, chosen: Indices, origin: Array) -> tuple[np.ndarray, Array]:
        """Some rows on the CPU, and their origin."""
        from lunco.gpu import read

        buffer, origin = self.rows(origin)
        first = int(chosen.min())
        rows = read(buffer, PLACEMENT, int(chosen.max()) + 1 - first, first * PLACEMENT.itemsize)
        return rows[chosen - first], origin


class PlacerSource(Source, DeviceState):
    def __init__(self, placer: Placer, anchor: Array) -> None:
        self._own, self.anchor = placer, anchor
        self._placer = placer

    def rows(self, origin: Array) -> Rows:
        return Rows(*self.shown.content) if self.shown else Rows(self._placer.place(origin), origin)

    @functools.cached_property
    def _probe(self) -> Members | None:
        """Some of all its rows, if it has any."""
        from lunco.render.placed.members import Members

        count = self.rows(self.anchor).buffer.size // PLACEMENT.itemsize
        return Members(self, np.arange(0, count, 1 + count // 4096)) if count else None

    def keep(self) -> Kept:
        from lunco.gpu import duplicate

        buffer, origin = self.rows(self._probe.middle() if self._probe else self.anchor)
        return Kept(Rows(duplicate(buffer), origin), buffer.size)

    def follow(self, running: Self) -> None:
        self._placer = running._own


def matrices_of(rows: np.ndarray, origin: Array) -> tuple[Array, Mask]:
    """A row that is not finite is not shown, and lies at the origin."""
    numbers = rows.view(np.float32).reshape(-1, 12)[:, :11].astype(np.float64)
    finite = np.isfinite(numbers).all(axis=1)
    numbers[~finite] = 0
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3] = rotations(numbers[:, [7, 4, 5, 6]]) * numbers[:, np.newaxis, 8:]
    matrices[:, :3, 3] = numbers[:, :3] + origin
    return matrices, numbers[:, 3] != 0


def bulk(points: Array) -> tuple[Array, float]:
    """The middle of some points, and the distance from it along an axis within which nine in ten lie."""
    columns, last = np.sort(points.T), len(points) - 1
    middle = (columns[:, last // 2] + columns[:, (last + 1) // 2]) / 2
    return middle, float(np.sort(np.abs(points - middle).max(axis=1))[math.ceil(0.9 * last)])


class Placements:
    def __init__(self, scene: Scene, placers: Sequence[Placer], carriers: Indices) -> None:
        """`carriers` has, for each node, the node of the placed body that it follows, or -1."""
        self.sources: list[PlacerSource] = []
        #: By the number of a gprim: the source, or the textures, and the first row of its instancer, and of its points.
        self.crowds: dict[int, tuple[Source | Texels, int]] = {}
        self.meshes: dict[int, tuple[Source, int]] = {}
        #: For each source that moves bodies: the nodes that follow one, and the row of each.
        self.carried: dict[Source, tuple[Indices, Indices]] = {}
        self._poses: list[tuple[Indices, Array, Mask]] | None = None
        self._still = False
        for placer in placers:
            self._add(scene, placer, carriers)
        from_textures = {each.node: each for each in scene.texels}
        for number, gprim in enumerate(scene.gprims):
            if gprim.node in from_textures and gprim.copies and gprim.rendered:
                self.crowds[number] = from_textures[gprim.node], 0

    def _add(self, scene: Scene, placer: Placer, carriers: Indices) -> None:
        placed, paths = placer.placed, [node.path for node in scene.nodes]
        named = {*placed.instancers, *placed.bodies, *placed.meshes}
        if not (places := [node.world[:3, 3] for node in scene.nodes if node.path in named]):
            return
        self.sources.append(source := PlacerSource(placer, np.median(places, axis=0)))
        rows = indices(placed.bodies[paths[n]][0] if n >= 0 and paths[n] in placed.bodies else -1 for n in carriers)
        if len(nodes := np.flatnonzero(rows >= 0)):
            self.carried[source] = nodes, rows[nodes]
        unmatched = set(placed.meshes)
        for number, gprim in enumerate(scene.gprims):
            node = scene.nodes[gprim.node]
            path = node.path if node.movable else paths[node.above]  # a subset follows its mesh
            if path in placed.instancers and gprim.copies and gprim.rendered:
                self.crowds[number] = source, placed.instancers[path][0]
            elif path in placed.meshes and gprim.geometry.skin and gprim.geometry.n_faces:
                self.meshes[number] = source, placed.meshes[path]
                unmatched.discard(path)
        if unmatched:
            raise refusal(f"{min(unmatched)} cannot be drawn from a simulation", "Use a Mesh that draws something.")

    @functools.cached_property
    def _bodies(self) -> list[tuple[Indices, Members]]:
        from lunco.render.placed.members import Members

        return [(nodes, Members(source, rows)) for source, (nodes, rows) in self.carried.items()]

    def poses(self) -> list[tuple[Indices, Array, Mask]]:
        """Nodes that follow bodies, with each one's body: its matrix in the world, and whether it is shown.

        They are read back for cameras, lights, bounds and picking. What is drawn does not go through them.
        """
        if self.carried and (self._poses is None or not self._still):
            self._poses = [(nodes, *members.poses()) for nodes, members in self._bodies]
        return self._poses or []

    @contextmanager
    def still(self) -> Iterator[None]:
        """Nothing moves within the block, so poses are read back once."""
        self._poses, self._still = None, True
        try:
            yield
        finally:
            self._still = False

    def strays(self, nodes: Indices, boxes: Array, spreads: float) -> Mask:
        """Which of some nodes follow a body that is far from the other bodies. Each has a box."""
        far = np.zeros(len(nodes), bool)
        for carried, _ in self.carried.values():
            if (own := np.isin(nodes, carried)).any():
                middle, spread = bulk(centres := boxes[own].mean(axis=1))
                far[own] = np.abs(centres - middle).max(axis=1) > spreads * (spread + np.ptp(boxes[own], axis=1).max())
        return far
