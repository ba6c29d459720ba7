"""Bakes what has a value for each point or instance: deformed geometry and crowds."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, Vt

from lunco.placements import PLACEMENT, Placer
from lunco.record.bake.tracks import Channel, Moment, Pen, Tracks
from lunco.render.primvars import read_integers
from lunco.render.scene import Array, Indices, Texels
from lunco.simulation import Twin
from lunco.stage import Stage

_T = Sdf.ValueTypeNames
#: These describe the authored points, and would be wrong for any others.
_STALE = ("normals", "primvars:normals", "velocities", "accelerations", "angularVelocities", "extent")

#: Gives rows of `PLACEMENT` whose positions count from a point of the world.
Reader = Callable[[Moment, Array], np.ndarray]


def _block(pen: Pen, prim: Usd.Prim, *names: str) -> None:
    for name in names:
        if (attribute := prim.GetAttribute(name)) and attribute.HasAuthoredValue():
            pen.set(prim.GetPath(), name, attribute.GetTypeName(), Sdf.ValueBlock())


def _integers(values: Indices) -> Vt.IntArray:
    return Vt.IntArray.FromNumpy(values.astype(np.int32))


class Points(Channel):
    """Of a Mesh, BasisCurves or Points, or the positions of a PointInstancer."""

    def __init__(self, stage: Stage, path: str, node: int, count: int, read: Callable[[Moment], Array]) -> None:
        """`read` gives them from the prim's origin, in the world's axes."""
        self._stage, self._path, self.node, self._read = stage, path, node, read
        self._points, self.costs = Tracks(1), {path: 12 * count}

    def sample(self, now: Moment) -> None:
        local = self._read(now) @ np.linalg.pinv(now.world[self.node, :3, :3]).T
        self._points.add((local / self._stage.metres).astype(np.float32)[np.newaxis])

    def write(self, pen: Pen) -> None:
        prim, (keys,) = self._stage.usd.GetPrimAtPath(self._path), self._points.keys
        _block(pen, prim, *_STALE)
        instancer = prim.IsA(UsdGeom.PointInstancer)
        pen.play(self._path, "positions" if instancer else "points", _T.Point3fArray, keys, Vt.Vec3fArray.FromNumpy)
        if not instancer and len(keys[0][1]):
            widths = self._stage.value(prim, "primvars:widths") or self._stage.value(prim, "widths") or [0]
            margin = np.float32(np.max(widths) / 2)
            boxes = [(frame, np.array([each.min(axis=0) - margin, each.max(axis=0) + margin])) for frame, each in keys]
            pen.play(self._path, "extent", _T.Float3Array, boxes, Vt.Vec3fArray.FromNumpy)


class Tears(Channel):
    """A face that is gone is a hole."""

    def __init__(self, stage: Stage, path: str, faces: slice) -> None:
        self._stage, self._path, self._faces = stage, path, faces
        self._gone, self.costs = Tracks(1), {path: faces.stop - faces.start}

    def sample(self, now: Moment) -> None:
        self._gone.add(now.slots[np.newaxis, self._faces] == 0)

    def write(self, pen: Pen) -> None:
        holes = read_integers(self._stage, self._stage.usd.GetPrimAtPath(self._path), "holeIndices")

        def listed(gone: Any) -> Vt.IntArray:
            return _integers(np.union1d(holes, np.flatnonzero(gone)))

        if (keys := self._gone.keys[0])[-1][1].any():
            pen.play(self._path, "holeIndices", _T.IntArray, keys, listed)


class Instances(Channel):
    """Of a PointInstancer that a solver or a texture places. The bake gives it the world's axes and scale."""

    def __init__(self, stage: Stage, path: str, node: int, kinds: Indices, read: Reader) -> None:
        self._stage, self._path, self.node, self._kinds, self._read = stage, path, node, kinds, read
        self._tracks = {name: Tracks(1) for name in ("position", "quat", "scale", "shown")}
        self._last = np.zeros(len(kinds), PLACEMENT)
        self._last["quat"][:, 3] = self._last["scale"] = 1
        self.costs = {path: 36 * len(kinds)}

    def sample(self, now: Moment) -> None:
        rows = self._read(now, now.world[self.node, :3, 3])
        finite = np.isfinite(rows.view(np.float32).reshape(-1, 12)[:, :11]).all(axis=1)
        shown = finite & (rows["shown"] != 0)
        # One that is gone stays where it was last seen, or USD would show it on its way to nowhere.
        self._last = np.where(shown | (finite & (not self._tracks["shown"].keys[0])), rows, self._last)
        self._last["shown"] = shown
        for name, tracks in self._tracks.items():
            tracks.add(self._last[name][np.newaxis])

    def write(self, pen: Pen) -> None:
        stage, path, count = self._stage, self._path, len(self._kinds)
        prim, keys = stage.usd.GetPrimAtPath(path), {name: each.keys[0] for name, each in self._tracks.items()}
        _block(pen, prim, *_STALE)
        if len(ids := read_integers(stage, prim, "ids")) != count:
            ids = np.arange(count)
            _block(pen, prim, "ids")
        hidden = np.isin(ids, read_integers(stage, prim, "invisibleIds"))
        pen.set(path, "protoIndices", _T.IntArray, _integers(self._kinds))
        vectors = Vt.Vec3fArray.FromNumpy
        pen.play(path, "positions", _T.Point3fArray, keys["position"], lambda each: vectors(each / stage.metres))
        pen.play(path, "scales", _T.Float3Array, keys["scale"], vectors)
        pen.play(path, "orientationsf", _T.QuatfArray, keys["quat"], Vt.QuatfArray.FromNumpy)
        # Older tools know only the half-precision ones.
        pen.play(path, "orientations", _T.QuathArray, keys["quat"], lambda q: Vt.QuathArray.FromNumpy(q.astype("f2")))

        def unseen(shown: Any) -> Vt.Int64Array:
            return Vt.Int64Array.FromNumpy(ids[hidden | (shown == 0)].astype(np.int64))

        pen.play(path, "invisibleIds", _T.Int64Array, keys["shown"], unseen)


def shapes_of(twin: Twin) -> Iterator[Points | Tears | Instances]:
    stage, scene, deformations = twin.stage, twin.sinks.scene, twin.sinks.deformations
    numbers = {node.path: number for number, node in enumerate(scene.nodes)}

    def owner(gprim: int) -> int:
        node = scene.nodes[number := scene.gprims[gprim].node]
        return number if node.movable else node.above  # a subset follows its mesh

    for node, slots in {owner(gprim): slots for gprim, slots in deformations.points.items()}.items():
        count = (slots.stop - slots.start) // 3
        yield Points(stage, scene.nodes[node].path, node, count, functools.partial(_in_slots, slots, node))
    for node, slots in {owner(gprim): slots for gprim, slots in deformations.faces.items()}.items():
        yield Tears(stage, scene.nodes[node].path, slots)
    for placer in (each for each in twin.participants if isinstance(each, Placer)):
        for path, (first, kinds) in placer.placed.instancers.items():
            if len(kinds):
                yield Instances(
                    stage, path, numbers[path], kinds, functools.partial(_placed, placer, first, len(kinds))
                )
        for path, first in placer.placed.meshes.items():
            node, count = numbers[path], len(stage.value(stage.usd.GetPrimAtPath(path), "points"))
            yield Points(stage, path, node, count, functools.partial(_placed_points, placer, first, count, node))
    for texels in scene.texels:
        path = scene.nodes[texels.node].path
        kinds = np.resize(read_integers(stage, stage.usd.GetPrimAtPath(path), "protoIndices"), texels.count)
        yield Instances(stage, path, texels.node, kinds, _texel_reader(twin, texels))


def _in_slots(slots: slice, node: int, now: Moment) -> Array:
    return np.asarray(now.slots[slots].reshape(-1, 3) - now.world[node, :3, 3])


def _placed(placer: Placer, first: int, count: int, _: Moment, origin: Array) -> np.ndarray:
    if (rows := placer.on_host(origin)) is not None:
        return rows[first : first + count]
    from lunco.gpu import read

    return read(placer.place(origin), PLACEMENT, count, first * PLACEMENT.itemsize)


def _placed_points(placer: Placer, first: int, count: int, node: int, now: Moment) -> Array:
    return _placed(placer, first, count, now, now.world[node, :3, 3])["position"].astype(np.float64)


def _texel_reader(twin: Twin, texels: Texels) -> Reader:
    from lunco.render.placed.texels import TexelSource

    source = TexelSource(texels, twin.sinks.textures, twin.sinks.world_matrices)

    def read(now: Moment, origin: Array) -> np.ndarray:
        source.settle(now.slots)
        return source.read(np.arange(texels.count), origin)[0]

    return read
