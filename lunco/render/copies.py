"""Works out where the instances of a gprim are."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from lunco.native import indices
from lunco.render.scene import Array, Copies, Node, Step
from lunco.render.transforms import Tree
from lunco.stage.arrays import box_around, moved_boxes


def bounds_of(steps: Sequence[Step], bounds: Array, nodes: Sequence[Node]) -> Array:
    """Around all the instances of a box as authored, in the outermost instancer's frame."""
    for step in reversed(steps):
        matrices = step.instancer.matrices[step.chosen] @ _product([nodes[node].local for node in step.nodes])
        bounds = box_around(moved_boxes(bounds, matrices[:, :3, :3], matrices[:, :3, 3]).reshape(-1, 3))
    return bounds


def colours_of(copies: Copies, colour: Sequence[float]) -> Array:
    """(instances, 4). The innermost instancer that has a colour gives it, unless the prototype has its own."""
    colours = np.full((1, 4), np.nan)
    for step in copies.steps:
        inner = step.instancer.colours[step.chosen]
        colours = np.where(np.isnan(inner), colours[:, np.newaxis], inner).reshape(-1, 4)
    return np.where(np.isnan(colours) | np.repeat(copies.own_paint, (3, 1)), colour, colours)


class Crowd:
    """The instances of one gprim. While only their positions change, `place` gives the same array of matrices."""

    def __init__(self, copies: Copies, tree: Tree, driven: slice | None) -> None:
        """The slots in `driven` hold the world positions of the outermost instancer's instances."""
        self.copies, self._steps, self._tree, self._driven = copies, copies.steps, tree, driven
        self._nodes = indices(node for step in self._steps for node in step.nodes)
        self._key = b""

    def shown(self, slots: Array) -> bool:
        """Whether everything from the prototypes' roots down to the gprim is visible."""
        return bool(self._tree.switched_on(slots, self._nodes).all())

    def place(self, slots: Array, linear: Array, origin: Array) -> tuple[Array, Array]:
        """Each instance's matrix, (n, 3, 3), and its position from `origin`, both in world axes.

        `linear` and `origin` are the instancer's world matrix. Positions are (3, n).
        """
        outermost = self._steps[0]
        if (key := linear.tobytes() + self._tree.state(slots, self._nodes)) != self._key:
            local, matrices = self._tree.local(slots, self._nodes), np.eye(4)[np.newaxis]
            for step in reversed(self._steps):
                local, own = np.split(local, [len(local) - len(step.nodes)])
                matrices = step.instancer.matrices[step.chosen, np.newaxis] @ (_product(list(own)) @ matrices)
                matrices = matrices.reshape(-1, 4, 4)
            matrices = np.tensordot(linear, matrices[:, :3], (1, 1))
            self._key, self._linear = key, matrices[..., :3].transpose(1, 0, 2)
            self._offsets = np.ascontiguousarray(matrices[..., 3])
            self._authored = linear @ outermost.instancer.matrices[outermost.chosen, :3, 3].T
        if self._driven is None:
            return self._linear, self._offsets
        positions = slots[self._driven].reshape(-1, 3)
        moves = positions.take(outermost.chosen, axis=0).T - origin[:, np.newaxis] - self._authored
        return self._linear, (self._offsets.reshape(*moves.shape, -1) + moves[..., np.newaxis]).reshape(3, -1)


def _product(matrices: Sequence[Array]) -> Array:
    return functools.reduce(np.matmul, matrices, np.eye(4))
