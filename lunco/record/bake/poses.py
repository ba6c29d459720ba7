"""Bakes transforms and visibility."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from pxr import Gf, Sdf, UsdGeom

from lunco.native import indices
from lunco.record.bake.tracks import SAMPLE, Channel, Moment, Pen, Tracks
from lunco.render.scene import Array, Mask
from lunco.render.transforms import authored_values
from lunco.rigid.animation import animated_ops
from lunco.simulation import Twin

_T = Sdf.ValueTypeNames
#: What a float32 quaternion leaves in the stretch of a rigid body.
_ROUNDING = 1e-6


class Poses(Channel):
    """A transform is a translation, a rotation and a stretch, so that USD turns a prim rigidly between samples."""

    def __init__(self, twin: Twin, slots: Array, fed: Mask, pinned: Collection[int], shaped: Collection[int]) -> None:
        """`fed` marks the slots that can change. `pinned` nodes are put by their world matrices, as bodies are.

        The points of `shaped` nodes are counted from where the run has those nodes.
        """
        self._stage, self._sinks = twin.stage, twin.sinks
        nodes, tree = twin.sinks.scene.nodes, twin.sinks.tree
        own = indices(twin.sinks.node_slots)[:, np.newaxis] + np.arange(13)
        driven = (fed[own] | (slots[own] != authored_values(nodes))).any(axis=1)
        placed = {*pinned, *tree.bodies.tolist()}
        # A run leaves an animated prim where it starts. USD would move it, and with it what the solvers place.
        holders = {above for n in (*placed, *shaped) for above in Sdf.Path(nodes[n].path).GetPrefixes()}
        self._animated = {
            n
            for n, node in enumerate(nodes)
            if node.movable
            and (driven[n] or Sdf.Path(node.path) in holders)
            and any(animated_ops(twin.stage.usd.GetPrimAtPath(node.path)))
        }
        self._nodes = indices(sorted({*placed, *self._animated, *np.flatnonzero(driven).tolist()}))
        self._placed = np.isin(self._nodes, list(placed))
        self._parents = indices(nodes[n].parent for n in self._nodes[self._placed])
        self._scales = own[:, 3:6]
        count = len(self._nodes)
        self._places, self._turns, self._stretches = (
            Tracks(count, 1e-14),
            Tracks(count, 1e-14),
            Tracks(count, _ROUNDING),
        )
        self.costs = {nodes[n].path: 3 * SAMPLE + 80 for n in self._nodes}

    def sample(self, now: Moment) -> None:
        if not len(self._nodes):
            return
        tree, unscaled = self._sinks.tree, now.slots.copy()
        unscaled[self._scales] = 1  # a scale of 0 would hide the rotation
        local, plain = tree.local(now.slots, self._nodes), tree.local(unscaled, self._nodes)
        above = np.where((self._parents < 0)[:, np.newaxis, np.newaxis], np.eye(4), now.world[self._parents])
        own = now.world[self._nodes[self._placed]]
        undo = np.linalg.pinv(above[:, :3, :3])
        own[:, :3, 3] -= above[:, :3, 3]
        local[self._placed, :3] = plain[self._placed, :3] = undo @ own[:, :3]
        left, _, right = np.linalg.svd(plain[:, :3, :3])
        turns = left @ right
        turns[:, :, 0] *= np.sign(np.linalg.det(turns))[:, np.newaxis]
        self._places.add(local[:, :3, 3])
        self._turns.add(turns)
        self._stretches.add(turns.transpose(0, 2, 1) @ local[:, :3, :3])

    def write(self, pen: Pen) -> None:
        metres, nodes = self._stage.metres, self._sinks.scene.nodes
        tracks = zip(self._nodes, self._places.keys, self._turns.keys, self._stretches.keys, strict=True)
        for number, places, turns, stretches in tracks:
            path = nodes[number].path
            first = np.column_stack([turns[0][1] @ stretches[0][1], places[0][1]])
            still = len(places) == len(turns) == len(stretches) == 1 and number not in self._animated
            if still and np.allclose(first, nodes[number].local[:3], rtol=1e-12, atol=1e-12):
                continue
            order = ["xformOp:translate:baked", "xformOp:orient:baked"]
            pen.play(path, order[0], _T.Double3, places, lambda place: Gf.Vec3d(*(place / metres).tolist()))
            pen.play(path, order[1], _T.Quatd, _quaternions(turns), lambda quat: quat)
            matrices = np.array([matrix for _, matrix in stretches])
            if np.abs(matrices * (1 - np.eye(3))).max() > _ROUNDING * np.abs(matrices).max():
                order.append("xformOp:transform:baked")
                pen.play(path, order[2], _T.Matrix4d, stretches, _matrix)
            else:
                order.append("xformOp:scale:baked")
                pen.play(path, order[2], _T.Double3, stretches, lambda each: Gf.Vec3d(*each.diagonal().tolist()))
            reset = UsdGeom.Xformable(self._stage.usd.GetPrimAtPath(path)).GetResetXformStack()
            pen.set(path, "xformOpOrder", _T.TokenArray, ["!resetXformStack!"] * reset + order)


def _matrix(linear: Array) -> Gf.Matrix4d:
    return Gf.Matrix4d(Gf.Matrix3d(*linear.T.ravel().tolist()), Gf.Vec3d())


def _quaternions(turns: list[tuple[int, Any]]) -> list[tuple[int, Gf.Quatd]]:
    """Each has the sign that is nearer to the one before, for tools that blend them number by number."""
    found, last = [], Gf.Quatd(1)
    for frame, turn in turns:
        quat = _matrix(turn).ExtractRotationQuat()
        last = quat if Gf.Dot(quat, last) >= 0 else -quat
        found.append((frame, last))
    return found


class Visibility(Channel):
    def __init__(self, twin: Twin, slots: Array, fed: Mask) -> None:
        self._sinks, nodes, tree = twin.sinks, twin.sinks.scene.nodes, twin.sinks.tree
        driven = tree.switched_on(slots) != [node.visible for node in nodes]
        driven |= fed[indices(twin.ports[f"{node.path}.inputs:visible"].slot for node in nodes)]
        driven[tree.carried] = True
        self._nodes = np.flatnonzero(driven)
        self._shown = Tracks(len(self._nodes))
        self._usd = twin.stage.usd
        self.costs = {nodes[n].path: SAMPLE * (n not in tree.carried) for n in self._nodes}

    def sample(self, now: Moment) -> None:
        shown = self._sinks.tree.switched_on(now.slots)
        for nodes, _, alive in self._sinks.placements.poses():
            shown[nodes] &= alive
        self._shown.add(shown[self._nodes])

    def write(self, pen: Pen) -> None:
        for number, keys in zip(self._nodes, self._shown.keys, strict=True):
            node = self._sinks.scene.nodes[number]
            authored = self._usd.GetPrimAtPath(node.path).GetAttribute("visibility")
            if len(keys) > 1 or keys[0][1] != node.visible or (authored and authored.GetNumTimeSamples()):
                pen.play(node.path, "visibility", _T.Token, keys, lambda on: "inherited" if on else "invisible")
