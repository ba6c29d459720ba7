"""What there is to draw, frozen and in SI. Matrices are 4×4, for column points."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lunco.render.optics import Camera, Light
from lunco.shader import Shader

Array = NDArray[np.float64]
Blend = Literal["opaque", "alpha", "additive"]


@dataclass(frozen=True)
class Node:
    """A transformable prim. Its local transform is `outer @ diag(scale) @ inner`."""

    path: str
    #: An earlier node, or -1 for the world.
    parent: int
    outer: Array
    scale: Array
    inner: Array
    #: As authored.
    world: Array

    @property
    def translation(self) -> Array:
        return np.asarray((self.outer @ np.diag([*self.scale, 1.0]) @ self.inner)[:3, 3])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Triangles in a prim's frame. Equal primitives share one."""

    #: Gives an (n, 12) array, three rows a triangle: position, normal, uv and colour. Nothing is tessellated
    #: until something is drawn.
    vertices: Callable[[], NDArray[np.float32]]
    #: The least and the greatest corner.
    bounds: Array


@dataclass(frozen=True)
class Look:
    shader: Shader
    #: For each field of the shader, its value with no wire.
    values: Mapping[str, tuple[float, ...]]
    #: Whether the fields are ports. Those of the built-in surface are not.
    wirable: bool
    #: Further spellings of ports that the gprim authors, such as `inputs:rimColor`, by field.
    aliases: Mapping[str, tuple[str, ...]]
    #: The primvar that gives texture coordinates, without `primvars:`. Empty for the default.
    uv_set: str = ""


@dataclass(frozen=True)
class Gprim:
    path: str
    node: int
    geometry: Geometry
    look: Look
    #: Multiplies the vertex colours.
    colour: tuple[float, ...]
    blend: Blend
    double_sided: bool
    visible: bool
    casts_shadow: bool


@dataclass(frozen=True)
class Scene:
    up: Array
    nodes: tuple[Node, ...]
    gprims: tuple[Gprim, ...]
    lights: tuple[Light, ...]
    cameras: tuple[Camera, ...]
