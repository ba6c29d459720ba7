"""Makes a user's fragment shader into a whole WGSL module."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Diagnostics, refusal
from lunco.shader.annotations import annotate
from lunco.shader.directives import MATERIAL_GROUP
from lunco.shader.modules import Finder, link
from lunco.shader.reflect import Field, reflect
from lunco.shader.source import Source

_ENTRY = re.compile(r"@fragment\s+(?:@\w+(?:\([^)]*\))?\s+)*fn\s+(\w+)")
_BINDING = re.compile(r"((?:@(?:group|binding)\s*\([^)]*\)\s*)+)var\s*(?:<[^>]*>)?\s*(\w+)\s*:\s*(\w+)")


@dataclass(frozen=True, eq=False)
class Shader:
    file: Path
    source: Source
    #: The name of its `@fragment` function, or None if it has none.
    entry: str | None
    fields: tuple[Field, ...]
    #: Of `Material`, in bytes.
    size: int


def load_shader(
    file: Path, prelude: Path, find: Finder, diagnostics: Diagnostics, symbols: Mapping[str, str] | None = None
) -> Shader:
    """`prelude` declares what every shader may use. The binding of `Material` is supplied or replaced."""
    supplied, own = link(prelude, file, find, symbols or {})
    fields, size = reflect(own)
    bound = []

    def rebind(found: re.Match[str]) -> str:
        if found[3] != "Material":
            remedy = "Material is the only resource that a shader can bind. Textures are not supported."
            raise refusal(f"cannot bind {found[2]}", remedy, own.place(found.start()))
        bound.append(found[2])
        return _declaration(found[2]) + "\n" * found[0].count("\n")

    own = Source(_BINDING.sub(rebind, own.text), own.origins)
    if fields and not bound:
        own += Source(_declaration("material") + ";\n", own.origins[-1:])
    entry = _ENTRY.search(own.text)
    return Shader(file, supplied + own, entry and entry[1], tuple(annotate(fields, file, own, diagnostics)), size)


def _declaration(name: str) -> str:
    # Storage has the layout of uniform memory without its limits on size and on the stride of arrays.
    return f"@group({MATERIAL_GROUP}) @binding(0) var<storage, read> {name}: Material"
