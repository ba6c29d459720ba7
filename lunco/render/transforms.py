"""The hierarchy of nodes: how one is read, and how all are evaluated from their slots."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from pxr import Gf, Tf, Usd, UsdGeom

from lunco.native import indices
from lunco.render.primvars import warn_of_animation
from lunco.render.scene import Array, Indices, Mask, Node
from lunco.stage import Stage, numbers
from lunco.stage.arrays import unit
from lunco.stage.stage import is_xformable

_Op = UsdGeom.XformOp
_SHOWN = 0.5  # the least value of `visible` that shows a prim
_IDENTITY = np.eye(4)
#: A vector times this is the matrix of the cross product with it, row by row.
_CROSSING = np.cross(np.eye(3), np.eye(3)[:, np.newaxis]).reshape(3, 9)


def read_node(stage: Stage, prim: Usd.Prim, above: int) -> Node:
    path, visible = str(prim.GetPath()), stage.value(prim, "visibility") != "invisible"
    warn_of_animation(stage, prim.GetAttribute("visibility"), "Wire inputs:visible instead.")
    if not is_xformable(prim):
        return Node(path, above, above, _IDENTITY, np.ones(3), _IDENTITY, stage.world(prim), visible, movable=False)
    xformable = UsdGeom.Xformable(prim)
    ops = xformable.GetOrderedXformOps()
    authored = [name for name in prim.GetAuthoredPropertyNames() if name.startswith("xformOp:")]
    order = [name.removeprefix("!invert!") for name in xformable.GetXformOpOrderAttr().Get() or ()]
    if unused := [name for name in authored if name not in order]:
        stage.warn(prim.GetProperty(unused[0]), "has no effect: it is not in xformOpOrder", "List it there.")
    if missing := [name for name in order if name.startswith("xformOp:") and not prim.HasAttribute(name)]:
        raise stage.refusal(
            prim.GetAttribute("xformOpOrder"), f"lists {missing[0]}, which is not authored", "Author it."
        )
    parts, scale, pivot = [Gf.Matrix4d(1.0)], np.ones(3), Gf.Vec3d()
    turns: list[UsdGeom.XformOp] = []
    try:
        for op in ops:
            matrix, kind = op.GetOpTransform(stage.start), op.GetOpType()
            warn_of_animation(stage, op.GetAttr(), "Wire inputs:translation, inputs:rotation or inputs:scale instead.")
            if kind == _Op.TypeScale and len(parts) == 1:
                scale = np.diag(np.array(matrix))[:3]
                parts.append(Gf.Matrix4d(1.0))
                continue
            parts[-1] = matrix * parts[-1]
            if len(parts) == 1 and not op.IsInverseOp():
                pivot = pivot if turns else parts[0].ExtractTranslation()
                turns += [op] * (not op.GetName().startswith("xformOp:translate"))
    except Tf.ErrorException:
        raise stage.refusal(prim.GetProperty(op.GetName()), "has the wrong type", "Correct its type.") from None
    outer, inner = stage.matrix(parts[0]), stage.matrix(parts[1]) if len(parts) > 1 else _IDENTITY
    world = stage.world(prim)
    if not np.isfinite(world).all():
        raise stage.refusal(prim, "has a transform that is not finite", "Correct its xformOps.")
    angles: Sequence[float] = (0.0, 0.0, 0.0)
    if len(turns) == 1 and turns[0].GetOpType() == _Op.TypeRotateXYZ:
        degrees = numbers(turns[0].Get(stage.start), turns[0].GetTypeName())
        angles = [math.radians(angle) for angle in degrees or angles]
    elif turns:
        angles = _angles(outer[:3, :3])
    parent = -1 if xformable.GetResetXformStack() else above
    about = tuple(each * stage.metres for each in pivot)
    return Node(path, parent, above, outer, scale, inner, world, visible, True, tuple(angles), about)


def _angles(linear: Array) -> Sequence[float]:
    """Of the nearest rotation. Two sets of angles give it, and this is the smaller."""
    left, _, right = np.linalg.svd(linear)
    turn = left @ right
    turn[:, 0] *= np.sign(np.linalg.det(turn))
    level = math.hypot(turn[0, 0], turn[1, 0])
    y = math.atan2(-turn[2, 0], level)
    if level < 1e-8:
        return math.atan2(-turn[1, 2], turn[1, 1]), y, 0.0
    x, z = math.atan2(turn[2, 1], turn[2, 2]), math.atan2(turn[1, 0], turn[0, 0])
    other = [math.remainder(angle, math.tau) for angle in (x + math.pi, math.pi - y, z + math.pi)]
    return min([x, y, z], other, key=lambda each: sum(map(abs, each)))


def authored_values(nodes: Sequence[Node]) -> Array:
    """For each node, what its slots start as: translation, scale, rotation and quaternion."""
    rows = np.array([[*node.translation, *node.scale, *node.angles] for node in nodes]).reshape(-1, 9)
    return np.hstack([rows + 0.0, _quaternions(rows[:, 6:]) + 0.0])  # with no negative zeros


class Tree:
    """The hierarchy as arrays, so that a frame costs one product for each level."""

    def __init__(
        self,
        nodes: Sequence[Node],
        node_slots: Sequence[int],
        visible_slots: Sequence[int],
        bodies: Mapping[str, tuple[int, Array]],
        carried: Mapping[str, Array],
    ) -> None:
        """`carried` has the authored pose of each body that a placer moves."""
        self._authored = authored_values(nodes)
        self._slots = indices(node_slots)[:, np.newaxis] + np.arange(self._authored.shape[1])
        self._outer = np.array([node.outer for node in nodes]).reshape(-1, 4, 4)
        self._inner = np.array([node.inner for node in nodes]).reshape(-1, 4, 4)
        self._pivots = np.array([node.pivot for node in nodes]).reshape(-1, 3)
        moved = [(number, *bodies[node.path]) for number, node in enumerate(nodes) if node.path in bodies]
        self._moved = indices(number for number, _, _ in moved)
        self._pose_slots = indices(slot for _, slot, _ in moved)[:, np.newaxis] + np.arange(7)
        self._stretch = np.array([np.linalg.solve(pose, nodes[n].world) for n, _, pose in moved]).reshape(-1, 4, 4)
        self.carried = indices(number for number, node in enumerate(nodes) if node.path in carried)
        stretches = [np.linalg.solve(carried[nodes[n].path], nodes[n].world) for n in self.carried]
        #: The nodes that any solver moves. `carried` has those of the placers.
        self.bodies = np.concatenate([self._moved, self.carried])
        self._carried_stretch = np.array(stretches).reshape(-1, 4, 4)
        self._levels = _levels(indices(-1 if n.path in bodies or n.path in carried else n.parent for n in nodes))
        self._visible_slots = indices(visible_slots)
        self._visible_levels = _levels(indices(node.above for node in nodes))

    def state(self, slots: Array, chosen: Indices) -> bytes:
        """It changes whenever their `local` does."""
        return bytes(slots[self._slots[chosen]])

    def local(self, slots: Array, chosen: Indices | slice = slice(None)) -> Array:
        """Each node's matrix in its parent's frame. Bodies are where they were authored."""
        values, authored = slots[self._slots[chosen]], self._authored[chosen]
        scale = np.column_stack([values[:, 3:6], np.ones(len(values))])
        local = (self._outer[chosen] * scale[:, np.newaxis]) @ self._inner[chosen]
        if len(turned := np.flatnonzero((values[:, 6:] != authored[:, 6:]).any(axis=1))):
            # Either port alone replaces the authored rotation. With both, the angles act inside the quaternion.
            undo = rotations(authored[turned, 9:]).transpose(0, 2, 1)
            change = rotations(unit(values[turned, 9:])) @ undo @ rotations(_quaternions(values[turned, 6:9])) @ undo
            pivots, matrices = self._pivots[chosen][turned], local[turned, :3]
            matrices[:, :, 3] -= pivots
            local[turned, :3] = change @ matrices
            local[turned, :3, 3] += pivots
        local[:, :3, 3] += values[:, :3] - authored[:, :3]
        return np.asarray(local)

    def world(self, slots: Array) -> Array:
        """Each node's matrix in the world or, if it follows a body that a placer moves, in that body's frame."""
        world, poses = self.local(slots), np.tile(_IDENTITY, (len(self._moved), 1, 1))
        rows = slots[self._pose_slots]
        poses[:, :3, :3], poses[:, :3, 3] = rotations(rows[:, 3:]), rows[:, :3]
        world[self._moved] = poses @ self._stretch
        world[self.carried] = self._carried_stretch
        for level, parents in self._levels:
            world[level] = world[parents] @ world[level]
        return world

    def switched_on(self, slots: Array, chosen: Indices | slice = slice(None)) -> Mask:
        """Each node's own visibility."""
        return np.asarray(slots[self._visible_slots[chosen]] >= _SHOWN)

    def visible(self, slots: Array) -> Mask:
        visible = self.switched_on(slots)
        for level, above in self._visible_levels:
            visible[level] &= visible[above]
        return visible


def carriers(nodes: Sequence[Node], bodies: Collection[str], carried: Collection[str]) -> Indices:
    """For each node, the one among the `carried` that it follows, or -1. One of the `bodies` follows none."""
    found: list[int] = []
    for number, node in enumerate(nodes):
        above = -1 if node.parent < 0 or node.path in bodies else found[node.parent]
        found.append(number if node.path in carried else above)
    return indices(found)


def _levels(parents: Indices) -> list[tuple[Indices, Indices]]:
    """The nodes at each depth below the roots, and their parents."""
    depths: list[int] = []
    for parent in parents:
        depths.append(depths[parent] + 1 if parent >= 0 else 0)
    levels = (np.flatnonzero(np.equal(depths, depth)) for depth in range(1, max(depths, default=0) + 1))
    return [(level, parents[level]) for level in levels]


def _quaternions(angles: Array) -> Array:
    """Of turns about x, then y, then z, all fixed axes."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(angles.T / 2), np.sin(angles.T / 2)
    w, x, y, z = cx * cy, sx * cy, cx * sy, -sx * sy
    return np.column_stack([cz * w - sz * z, cz * x - sz * y, cz * y + sz * x, cz * z + sz * w])


def rotations(quaternions: Array) -> Array:
    """From unit quaternions, w first. Zero gives no rotation."""
    cross = (quaternions[:, 1:] @ _CROSSING).reshape(-1, 3, 3)
    return np.asarray(np.eye(3) + 2 * quaternions[:, 0, np.newaxis, np.newaxis] * cross + 2 * cross @ cross)
