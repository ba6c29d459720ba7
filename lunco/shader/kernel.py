"""Makes a user's compute functions into a whole WGSL module, with the kernels of lunco's that call them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lunco.errors import Diagnostics, Place, refusal
from lunco.shader.annotations import annotate
from lunco.shader.modules import HIDDEN, Finder, Generated, link_hosted
from lunco.shader.reflect import Field, reflect
from lunco.shader.source import Source, blank

_BINDING = re.compile(r"\bvar\s*(?:<\s*(?:uniform|storage)|\s\w+\s*:\s*(?:texture_|sampler))")
#: The declaration of a texture, with any binding that its author gave it. The group is its name.
TEXTURE = re.compile(r"(?:@(?:group|binding)\s*\([^)]*\)\s*)*\bvar\s+(\w+)\s*:\s*texture_2d\s*<\s*f32\s*>")
_STRUCT, _VARIABLE = "Parameters", "parameters"


@dataclass(frozen=True, eq=False)
class Kernel:
    file: Path
    source: Source
    #: The part of `source` that is the user's, with what it imports.
    own: Source
    #: The functions that the host may call, and that the file defines.
    entries: tuple[str, ...]
    #: Of `Parameters`, and its size in bytes.
    fields: tuple[Field, ...]
    size: int

    def name(self, hosts: str) -> str:
        """What `source` calls something of the host's, such as a kernel."""
        return HIDDEN + hosts

    def buffers(self, host: Mapping[str, Any], parameters: Any) -> dict[str, Any]:
        """For `Program.bind`. `host` has those of the host and the prelude, by the names in their files."""
        return {**host, **{self.name(name): each for name, each in host.items()}, _VARIABLE: parameters}


def load_kernel(
    file: Path | Generated,
    prelude: Path,
    host: Path,
    entries: Sequence[str],
    find: Finder,
    diagnostics: Diagnostics,
    symbols: Mapping[str, str] | None = None,
    constants: Mapping[str, int] | None = None,
    *,
    textures: bool = False,
) -> Kernel:
    """The file sees what `prelude` itself declares, `constants` as u32, and its `Parameters` as `parameters`.

    `host` has the kernels, which call those of `entries` for which the symbol `DEFINES_name` is defined. Its names, and
    those that it or the prelude import, get the prefix `HIDDEN`. With `textures`, the file may declare some.
    """
    supplied = {_VARIABLE, *(constants or ())}
    hosting, own, defined = link_hosted(prelude, host, file, entries, supplied, find, symbols or {}, diagnostics)
    if bound := _BINDING.search(TEXTURE.sub(lambda found: blank(found[0]), own.text) if textures else own.text):
        remedy = f"Remove it. Values go in `struct {_STRUCT}`, which is bound for you as `{_VARIABLE}`."
        what = "anything but a texture_2d<f32>" if textures else "a buffer, a texture or a sampler"
        raise refusal(f"this file cannot bind {what}", remedy, own.place(bound.start()))
    fields, size, uniform = reflect(own, _STRUCT)
    if isinstance(file, Generated):
        file = file.file
    else:
        fields = annotate(fields, file, own, diagnostics, _STRUCT)
    lines = [f"const {name} = {value}u;\n" for name, value in (constants or {}).items()]
    if fields:
        lines.append(f"var<{'uniform' if uniform else 'storage, read'}> {_VARIABLE}: {_STRUCT};\n")
    source = hosting + Source("".join(lines), (Place(str(file)),) * len(lines)) + own
    return Kernel(file, source.directives_first(), own, defined, tuple(fields), size)
