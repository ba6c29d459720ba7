"""Builds the trees of bounds that `wgsl/trees.wgsl` walks."""

from __future__ import annotations

import numpy as np

from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices

_FAR = 1e18


def build_tree(low: Array, high: Array, centres: Array) -> tuple[Array, Indices]:
    """From the (n, 3) corners of each item's bounds: the two corners of each node, and the items in the leaves' order.

    Node n has the children 2n and 2n + 1, and node 0 is not used. The leaves are a power of two, and the last are
    empty. Each node is split where its items' `centres` spread most.
    """
    count = len(low)
    depth = max(count - 1, 0).bit_length()
    order = np.arange(1 << depth)
    places = np.full((3, len(order)), np.nan, np.float32)  # which sorts last
    places[:, :count] = centres.T
    for level in range(depth):
        nodes = order.reshape(1 << level, -1)
        held = places[:, nodes]
        axis = np.argmax(np.fmax.reduce(held, axis=2) - np.fmin.reduce(held, axis=2), axis=0)
        order = np.take_along_axis(nodes, np.argsort(held[axis, np.arange(len(nodes))], kind="stable"), 1).ravel()
    bounds = np.empty((2 << depth, 2, 3))
    bounds[:] = [[_FAR], [-_FAR]]
    bounds[1 << depth :][:count] = np.stack([low, high], axis=1)[order[:count]]
    for level in reversed(range(depth)):
        children = bounds[2 << level : 4 << level]
        bounds[1 << level : 2 << level, 0] = np.minimum(children[::2, 0], children[1::2, 0])
        bounds[1 << level : 2 << level, 1] = np.maximum(children[::2, 1], children[1::2, 1])
    return bounds.reshape(-1, 3), order[:count]
