"""Lays the rigid solver's colliders out for `wgsl/colliders.wgsl`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lunco.rigid.materials import Material
from lunco.rigid.polyhedra import ring
from lunco.rigid.poses import Array, quaternion
from lunco.rigid.shapes import Collider, Form
from lunco.stage.arrays import Indices
from lunco.swarm.trees import build_tree

#: The shapes that GPU bodies meet.
MET = ("box", "capsule", "cylinder", "cone", "ellipsoid", "hull", "mesh", "heightfield", "plane")

#: In the order of their constants in the WGSL.
_SHAPES = ("sphere", *MET)
#: What each symbol compiles.
_SYMBOLS = {
    "BOUNDED": set(_SHAPES) - {"plane"},
    "SOLIDS": {"sphere", "box", "capsule"},
    "CYLINDERS": {"cylinder"},
    "CONVEXES": {"cone", "ellipsoid", "hull"},
    "SURFACES": {"mesh", "heightfield"},
    "MESHES": {"mesh"},
    "HEIGHTFIELDS": {"heightfield"},
}
_DEPTH = 1e4  # m of ground below a heightfield
_ROW = np.dtype(
    [(name, "f4", 4) for name in ("position", "quat", "size", "material")] + [("ids", "u4", 4), ("parts", "u4", 4)]
)


@dataclass(frozen=True)
class Obstacles:
    #: The content of each buffer, by its name in the WGSL.
    tables: Mapping[str, NDArray[Any]]
    #: For the WGSL's `#if`, so that shapes which the stage lacks cost nothing.
    symbols: Mapping[str, int | bool]


def material_row(material: Material | None) -> tuple[float, float, float, float]:
    if material is None:
        return -1.0, 0.0, 0.0, 0.0
    return material.static_friction, material.dynamic_friction, material.restitution, material.rolling_friction


def lay_out(
    colliders: Sequence[Collider],
    owner_of: Callable[[Collider], int],
    pose_of: Callable[[Collider], Array],
    filter_of: Callable[[Collider], int],
) -> Obstacles:
    """`pose_of` gives a collider's pose in its owner's frame, and `filter_of` the bits of the classes that it stops."""
    planes = [each for each in colliders if each.shape == "plane"]
    movers = sorted((each for each in colliders if each.shape != "plane" and each.body is not None), key=owner_of)
    static = [each for each in colliders if each.shape != "plane" and each.body is None]

    geometry = _Geometry()
    for pose in map(pose_of, planes):
        geometry.add([[*pose[:3, 2], pose[:3, 2] @ pose[:3, 3]]])
    for owner, group in itertools.groupby(movers, owner_of):
        radii = [np.linalg.norm(_corners(each, pose_of(each)), axis=1).max() for each in group]
        geometry.add([[owner, max(radii), geometry.count + len(radii)]] * len(radii))
    corners = np.reshape([_corners(each, pose_of(each)) for each in static], (-1, 8, 3))
    centres = np.reshape([pose_of(each)[:3, 3] for each in static], (-1, 3))
    tree, order = build_tree(corners.min(axis=1), corners.max(axis=1), centres)
    geometry.add(tree)

    rows = np.zeros(len(colliders) + 1, _ROW)  # wgpu binds no empty array
    for row, collider in zip(rows, [*planes, *movers, *(static[number] for number in order)], strict=False):
        pose = pose_of(collider)
        row["position"][:3], row["quat"], row["size"][:3] = pose[:3, 3], np.roll(quaternion(pose), -1), collider.size
        row["material"] = material_row(collider.material)
        row["ids"][:3] = _SHAPES.index(_shape(collider)), owner_of(collider), filter_of(collider)
        row["parts"] = geometry.parts(collider)
    head = np.array([len(planes), len(planes) + len(movers), len(static), 0], np.uint32)
    tables = {"colliders": np.concatenate([head, rows.view(np.uint32)]), "geometry": np.concatenate(geometry.blocks)}
    shapes = set(map(_shape, colliders))
    return Obstacles(tables, {"MOVERS": bool(movers)} | {name: bool(shapes & of) for name, of in _SYMBOLS.items()})


def _shape(form: Form) -> str:
    return "sphere" if form.shape == "ellipsoid" and np.ptp(form.size) <= 1e-6 * form.size[0] else form.shape


def _corners(form: Form, pose: Array) -> Array:
    """Of the box around it, (8, 3)."""
    high = form.size + np.array([0, 0, form.size[0] if form.shape == "capsule" else 0])
    low = -high - np.array([0, 0, _DEPTH if form.shape == "heightfield" else 0])
    return np.asarray(np.array(list(itertools.product(*zip(low, high, strict=True)))) @ pose[:3, :3].T + pose[:3, 3])


class _Geometry:
    """The rows of the WGSL's `geometry`. Colliders of the same form share theirs."""

    def __init__(self) -> None:
        self.blocks: list[NDArray[np.float32]] = []
        self.count = 0
        self._parts: dict[tuple[str, bytes, bytes, bytes], tuple[int, int, int, int]] = {}

    def add(self, rows: ArrayLike) -> int:
        """The number of the first. They have up to four columns."""
        given = np.asarray(rows)
        self.blocks.append(block := np.zeros((len(given), 4), np.float32))
        block[:, : given.shape[1]] = given
        self.count += len(block)
        return self.count - len(block)

    def parts(self, form: Form) -> tuple[int, int, int, int]:
        """As the WGSL's `Obstacle` has them."""
        key = form.shape, form.size.tobytes(), form.points.tobytes(), form.faces.tobytes()
        if key not in self._parts:
            self._parts[key] = self._add_form(form)
        return self._parts[key]

    def _add_form(self, form: Form) -> tuple[int, int, int, int]:
        points, faces = _facets(form) if form.shape in ("cylinder", "cone") else (form.points, form.faces)
        if form.shape == "heightfield":
            cells = np.column_stack([faces[::2], faces[1::2, 2]])
            across = int(faces[0, 2]) - 2
            return self.add(points[:, 2][cells]), across, len(cells) // across, 0
        if not len(faces):
            return 0, 0, 0, 0
        triangles = points[faces]
        tree, order = build_tree(triangles.min(axis=1), triangles.max(axis=1), triangles.mean(axis=1))
        start = self.add(np.concatenate([tree, triangles[order].reshape(-1, 3)]))
        return (start, len(faces), self.add(points), len(points)) if form.shape == "hull" else (start, len(faces), 0, 0)


def _facets(form: Form) -> tuple[Array, Indices]:
    """Of a cylinder or a cone, with an edge towards x. They only spread a contact that the true shape has given."""
    radius, _, half = form.size
    bottom, top = ring(radius, -half), ring(radius if form.shape == "cylinder" else 0, half)
    sides = len(bottom)
    here, after = np.arange(sides), np.roll(np.arange(sides), -1)
    under, over = np.full(sides, 2 * sides), np.full(sides, 2 * sides + 1)
    fans = [(here, after, here + sides), (after, here, under)]
    if form.shape == "cylinder":
        fans += [(after, after + sides, here + sides), (here + sides, after + sides, over)]
    return np.vstack([bottom, top, (0, 0, -half), (0, 0, half)]), np.vstack([np.column_stack(fan) for fan in fans])
