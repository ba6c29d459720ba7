"""Where single prims are, at a cost that grows only with what moves them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lunco.native import indices
from lunco.placements import PLACEMENT, Placer
from lunco.render import Sinks
from lunco.render.placed.sources import matrices_of
from lunco.render.scene import Array

_POSE, _TRANSFORM = 7, 13  # slots of a body, and of a node
_NEAR = 64.0  # m; from an origin within this, float32 is good to 4 µm


class _Driven:
    """A node's matrix in its parent's frame."""

    def __init__(self, sinks: Sinks, node: int) -> None:
        self._sinks, self._node, self._first = sinks, indices([node]), sinks.node_slots[node]
        self._shape: list[float] = []
        self.slots = range(self._first, self._first + _TRANSFORM)

    def matrix(self, slots: Array) -> Array:
        values = slots[self._first : self._first + _TRANSFORM]
        if (shape := values[3:].tolist()) != self._shape:
            # With its translation taken as 0, so that the result does not depend on when this was done.
            (centred := slots.copy())[self._first : self._first + 3] = 0
            self._shape, self._centred = shape, self._sinks.tree.local(centred, self._node)[0]
        matrix = self._centred.copy()
        matrix[:3, 3] += values[:3]
        return np.asarray(matrix)


class _Body:
    """The pose of a body on the CPU."""

    def __init__(self, first: int) -> None:
        self.slots = range(first, first + _POSE)

    def matrix(self, slots: Array) -> Array:
        a, b, c, w, x, y, z = slots[self.slots.start : self.slots.stop].tolist()
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), a],
                [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), b],
                [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), c],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )


class _Carried:
    """The pose of a body on the GPU, for which it waits."""

    def __init__(self, placer: Placer, path: str) -> None:
        self._placer, (self._row, self.authored) = placer, placer.placed.bodies[path]
        self.alive = True

    def matrix(self) -> Array:
        pose = self._read(start := self.authored[:3, 3])
        return self._read(pose[:3, 3]) if np.abs(pose[:3, 3] - start).max() > _NEAR else pose

    def _read(self, origin: Array) -> Array:
        from lunco.gpu import read

        row = read(self._placer.place(origin), PLACEMENT, 1, self._row * PLACEMENT.itemsize)
        matrices, shown = matrices_of(row, origin)
        self.alive = bool(shown[0])
        return np.asarray(matrices[0])


class _Chain:
    """A prim's matrix in the world: the product of its links, from the root down. It is a `Follower`."""

    def __init__(self, carrier: _Carried | None, links: Sequence[_Driven | _Body | Array]) -> None:
        self._carrier, self._links = carrier, links
        watched = [[] if isinstance(link, np.ndarray) else link.slots for link in links]
        self._slots = indices(slot for slots in watched for slot in slots)
        #: For each link, where its slots begin among the bytes of all.
        self._starts = [8 * sum(map(len, watched[:n])) for n in range(len(links))]
        self._seen: bytes | None = None
        #: For each link, the product from there down.
        self._products = [np.eye(4)] * (len(links) + 1)

    @property
    def removed(self) -> bool:
        return bool(self._carrier and not self._carrier.alive)

    def __call__(self, slots: Array) -> Array:
        seen, products = self._seen, self._products
        if (now := slots[self._slots].tobytes()) != seen:
            for n in reversed(range(len(self._links))):
                link, start = self._links[n], self._starts[n]
                if seen is None or now[start:] != seen[start:]:
                    products[n] = (link if isinstance(link, np.ndarray) else link.matrix(slots)) @ products[n + 1]
            self._seen = now
        return self._carrier.matrix() @ products[0] if self._carrier else products[0]


class Following:
    def __init__(self, sinks: Sinks, bodies: Mapping[str, tuple[int, Array]], placers: Sequence[Placer]) -> None:
        """`bodies` is as for `Sinks`, which must have declared its ports."""
        self._sinks, self._bodies = sinks, bodies
        self._placers = {path: each for each in placers for path in each.placed.bodies}
        self._numbers = {node.path: number for number, node in enumerate(sinks.scene.nodes)}

    def follow(self, path: str) -> _Chain:
        links: list[_Driven | _Body | Array] = []
        number = self._numbers.get(path, -1)  # a prim that is no node has been refused
        while number >= 0:
            node = self._sinks.scene.nodes[number]
            if node.path in self._placers:
                carrier = _Carried(self._placers[node.path], node.path)
                return _Chain(carrier, [np.asarray(np.linalg.solve(carrier.authored, node.world), float), *links])
            if node.path in self._bodies:
                first, pose = self._bodies[node.path]
                return _Chain(None, [_Body(first), np.asarray(np.linalg.solve(pose, node.world), float), *links])
            links.insert(0, _Driven(self._sinks, number))
            number = node.parent
        return _Chain(None, links)
