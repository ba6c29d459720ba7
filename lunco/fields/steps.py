"""What a texture simulation consists of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


def upstream(texture: Texture, recipes: Sequence[Recipe]) -> dict[Step, str]:
    """The steps whose work reaches a texture, nearest first, each with the path of its simulation."""
    found, pending = dict[Step, str](), [texture]
    for written in pending:
        for step, path in ((step, each.path) for each in recipes for step in each.steps if step.target is written):
            found[step] = path
            read = (
                step.textures.values() if isinstance(step, Update) else [step.source] if isinstance(step, Copy) else ()
            )
            pending += (each for each in read if each and each not in pending)
    return found
