"""What there is to draw, frozen and in SI. Matrices are 4×4, for column points."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lunco.graph import PortSpec
from lunco.live_textures import TextureSpec
from lunco.render.images import Texture
from lunco.render.optics import Camera, Light
from lunco.shader import Shader

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Blend = Literal["opaque", "alpha", "additive"]
#: A sampler: repeat, mirror or clamp, along u and along v.
Wrap = tuple[str, str]


@dataclass(frozen=True)
class Nearest:
    """A sampler that does not filter."""

    wrap: Wrap


#: What a shader binds: an image, a simulated texture or a sampler.
Resource = Texture | TextureSpec | Wrap | Nearest


@dataclass(frozen=True)
class Node:
    """A prim that can be moved or hidden. Its local transform is `outer @ diag(scale) @ inner`."""

    path: str
    #: The earlier nodes from which it inherits its transform and its visibility, or -1 for none.
    parent: int
    above: int
    outer: Array
    scale: Array
    inner: Array
    #: As authored.
    world: Array
    #: As authored on the prim itself.
    visible: bool
    #: A Scope or a GeomSubset is not.
    movable: bool
    #: The rotation in `outer`: radians about x, then y, then z, round a pivot in the parent's frame.
    angles: tuple[float, ...] = (0.0, 0.0, 0.0)
    pivot: tuple[float, ...] = (0.0, 0.0, 0.0)

    @property
    def local(self) -> Array:
        return np.asarray((self.outer * [*self.scale, 1.0]) @ self.inner)

    @property
    def translation(self) -> Array:
        return self.local[:3, 3]


class Surface(NamedTuple):
    """Triangles in a prim's frame."""

    #: (vertices, 3).
    points: Array
    #: (vertices, 9): normal, uv and colour.
    shading: NDArray[np.float32]
    #: (triangles, 3) vertices, anticlockwise from the front.
    triangles: Indices


class Stencil(NamedTuple):
    """Weighted sums: each term adds a row of the input, times its weight, to a row of the output."""

    targets: Indices
    sources: Indices
    weights: Array
    #: The rows of the output.
    size: int


class Skin(NamedTuple):
    """How a mesh's vertices follow from its points."""

    #: In turn, from the authored points to the subdivided ones.
    points: tuple[Stencil, ...]
    #: (triangles, 3) of those.
    triangles: Indices
    #: In turn, from the area vectors of those to the normals.
    normals: tuple[Stencil, ...]
    #: (vertices, 2): the point and the normal of each.
    vertices: Indices


class Round(NamedTuple):
    """A Sphere or a Capsule, which can be tessellated more coarsely. Lengths are in m."""

    kind: str
    radius: float
    half: float
    axis: str


@dataclass(frozen=True, eq=False)
class Geometry:
    """A shape in a prim's frame. Equal primitives share one, and so do native instances."""

    #: Takes other points than the authored ones, and which faces are left, or None for either.
    tessellate: Callable[[Array | None, Mask | None], Surface]
    #: The least and the greatest corner, as authored.
    bounds: Array
    #: What a simulation may replace. A primitive has neither.
    points: Array | None = None
    n_faces: int | None = None
    #: Whether its vertices have their own colours, and their own opacities.
    painted: tuple[bool, bool] = (False, False)
    #: Only a mesh has the one, and only a Sphere or a Capsule the other.
    skin: Callable[[], Skin] | None = None
    round: Round | None = None

    @functools.cached_property
    def surface(self) -> Surface:
        """As authored. Nothing is tessellated until it is needed."""
        return self.tessellate(None, None)


@dataclass(frozen=True, eq=False)
class Instancer:
    #: (instances, 4, 4), in its own frame.
    matrices: Array
    #: (instances, 4), with NaN for what it does not author.
    colours: Array


@dataclass(frozen=True)
class Texels:
    """The textures from which a PointInstancer takes an instance for each texel, row by row."""

    node: int
    positions: TextureSpec
    orientations: TextureSpec | None = None
    directions: TextureSpec | None = None
    #: An instance grows along its z by this, times the length of its direction.
    stretch: float = 0.0

    @property
    def count(self) -> int:
        return math.prod(self.positions.size)


class Step(NamedTuple):
    """From an instancer down to a gprim, or to another instancer, in one of its prototypes."""

    instancer: Instancer
    #: The instances that show that prototype.
    chosen: Indices
    #: Those whose transforms lie on the way, the prototype's root first.
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Copies:
    """How a gprim is instanced."""

    #: The outermost first.
    steps: tuple[Step, ...]
    #: Of one instance.
    geometry: Geometry
    #: Whether the prototype authors its colour, and its opacity.
    own_paint: tuple[bool, bool]

    @property
    def count(self) -> int:
        return math.prod(len(step.chosen) for step in self.steps)

    def single(self) -> Copies:
        """Those in the first instance of the outermost instancer."""
        outermost, *inner = self.steps
        return replace(self, steps=(outermost._replace(chosen=outermost.chosen[:1]), *inner))


@dataclass(frozen=True)
class Primvar:
    """A primvar that a look reads, as a port."""

    #: The gprim, or the ancestor on which it is wired.
    prim: str
    spec: PortSpec
    #: The field that it goes into, and the first of that field's numbers.
    field: str
    offset: int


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
    #: Ports that stand in for some of the numbers of `values`.
    primvars: tuple[Primvar, ...] = ()
    #: The shader's textures and samplers, in the order of their bindings.
    resources: tuple[Resource, ...] = ()


@dataclass(frozen=True)
class Gprim:
    """What is drawn with one look: a gprim, a subset of a mesh, or the instances of either.

    For instances, `node` is the outermost instancer and `geometry.bounds` holds them all, or just one if a placer
    moves them. A prim that is in several prototypes has a `Gprim` for each.
    """

    path: str
    node: int
    geometry: Geometry
    look: Look
    #: Multiplies the vertex colours.
    colour: tuple[float, ...]
    blend: Blend
    double_sided: bool
    #: As authored. A wire may change that, unless it is not `rendered`.
    visible: bool
    casts_shadow: bool
    #: Whether its purpose is to be seen. A prototype with no instances is not rendered either.
    rendered: bool
    copies: Copies | None = None


@dataclass(frozen=True)
class Scene:
    up: Array
    nodes: tuple[Node, ...]
    gprims: tuple[Gprim, ...]
    lights: tuple[Light, ...]
    cameras: tuple[Camera, ...]
    texels: tuple[Texels, ...] = ()

    @functools.cached_property
    def places(self) -> Array:
        """Of the gprims, as authored."""
        return np.array([self.nodes[gprim.node].world[:3, 3] for gprim in self.gprims]).reshape(-1, 3)

    @property
    def first_camera(self) -> str | None:
        """The one for a picture that names none."""
        return next((camera.path for camera in self.cameras if camera.general), None)
