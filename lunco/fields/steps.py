"""What a texture simulation consists of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from lunco.fields.textures import Texture
from lunco.shader import Kernel


@dataclass(frozen=True, eq=False)
class Step:
    path: str
    target: Texture
    #: It runs once after each reset, and not at every step.
    on_reset: bool


@dataclass(frozen=True, eq=False)
class Clear(Step):
    pass


@dataclass(frozen=True, eq=False)
class Copy(Step):
    source: Texture


@dataclass(frozen=True, eq=False)
class Draw(Step):
    camera: str


@dataclass(frozen=True, eq=False)
class Update(Step):
    repeat: int
    kernel: Kernel
    #: The prim on which the fields of its `Parameters` are ports.
    owner: str
    #: By their names in the WGSL, `previous` included. None is one black texel.
    textures: Mapping[str, Texture | None]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A `LunCoTextureSimulation`."""

    path: str
    steps: tuple[Step, ...]
    #: What a reset clears.
    owned: tuple[Texture, ...]
