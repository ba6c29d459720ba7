"""Makes a user's fragment shader into a whole WGSL module."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Diagnostics, Place, refusal
from lunco.shader.annotations import annotate
from lunco.shader.directives import MATERIAL_GROUP
from lunco.shader.modules import Finder, link
from lunco.shader.reflect import Field, reflect
from lunco.shader.source import Source

_ENTRY = re.compile(r"@fragment\s+(?:@\w+(?:\([^)]*\))?\s+)*fn\s+(\w+)")
_BINDING = re.compile(
    r"(?:(?:@(?:group|binding)\s*\([^)]*\)\s*){1,2}|\b(?=var\s+\w+\s*:\s*(?:texture_|sampler)))"
    r"var\s*(?:<[^<>]*>\s*)?(?P<name>\w+)\s*:\s*(?P<type>\w+(?:\s*<[^;]*>)?)"
)
_KINDS = {"texture_2d<f32>": "texture", "sampler": "sampler"}
_UNIFORM = re.compile(r"\bvar\s*<\s*uniform\s*>\s*\w+\s*:\s*(\w+)")


@dataclass(frozen=True, eq=False)
class Shader:
    file: Path
    source: Source
    #: The name of its `@fragment` function, or None if it has none.
    entry: str | None
    fields: tuple[Field, ...]
    #: Of `Material`, in bytes.
    size: int
    #: Whether `Material` is bound as uniform memory, and not as storage.
    uniform: bool
    #: "texture" or "sampler" by name, for bindings 1 and up.
    resources: Mapping[str, str]
    #: Other engines' imports that lunco lacks. If there is one, `source` shows the display colour and reads no field.
    lacking: tuple[str, ...] = ()

    @property
    def for_bevy(self) -> bool:
        """Whether it uses one of Bevy's modules that is more than the prelude."""
        return any(Path(file).parent.name == "bevy_pbr" for file in {place.file for place in self.source.origins})


def load_shader(
    file: Path, prelude: Path, find: Finder, diagnostics: Diagnostics, symbols: Mapping[str, str] | None = None
) -> Shader:
    """`prelude` declares what every shader may use. Bindings are supplied or renumbered."""
    lacking: dict[str, Place] = {}
    supplied, own = link(prelude, file, find, symbols or {}, diagnostics, lacking)
    structs = re.findall(r"\bstruct\s+(\w+)", own.text)
    struct = next((name for name in ("Material", *_UNIFORM.findall(own.text)) if name in structs), "Material")
    fields, size, uniform = reflect(own, struct)
    bound = []
    resources: dict[str, str] = {}

    def rebind(found: re.Match[str]) -> str:
        name, kind, lines = found["name"], "".join(found["type"].split()), "\n" * found[0].count("\n")
        if kind == struct:
            bound.append(name)
            return _declaration(name, struct, uniform) + lines
        if kind not in _KINDS and lacking:
            return found[0]
        if kind not in _KINDS:
            remedy = "A shader can bind its Material, texture_2d<f32> and sampler."
            raise refusal(f"cannot bind {name}, a {kind}", remedy, own.place(found.start()))
        resources[name] = _KINDS[kind]
        return f"@group({MATERIAL_GROUP}) @binding({len(resources)}) var {name}: {kind}{lines}"

    own = Source(_BINDING.sub(rebind, own.text), own.origins)
    if fields and not bound:
        own += Source(_declaration("material", struct, uniform) + ";\n", own.origins[-1:])
    entry = _ENTRY.search(own.text)
    annotated = tuple(annotate(fields, file, own, diagnostics if entry and not lacking else Diagnostics()))
    if lacking and entry:
        remedy = "Its gprims show their displayColor, and its uniforms are not drawn."
        diagnostics.warning(next(iter(lacking.values())), f"imports what lunco lacks: {', '.join(lacking)}", remedy)
        supplied, own = link(prelude, Path(__file__).with_name("display.wgsl"), find, {}, diagnostics)
        return Shader(file, supplied + own, "fragment", annotated, size, uniform, resources, tuple(lacking))
    return Shader(file, (supplied + own).directives_first(), entry and entry[1], annotated, size, uniform, resources)


def _declaration(name: str, struct: str, uniform: bool) -> str:
    # Storage has the same layout, without the limits on size and strides. It is second choice because lavapipe
    # reads it as zero just outside a triangle, which spoils derivatives along the edges.
    return f"@group({MATERIAL_GROUP}) @binding(0) var<{'uniform' if uniform else 'storage, read'}> {name}: {struct}"
