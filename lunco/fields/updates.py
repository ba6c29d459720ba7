"""Reads an update step: its WGSL, and the textures that it binds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pxr import Usd

from lunco.errors import InputError, Place, refusal
from lunco.fields.graph import compile_graph
from lunco.fields.sampling import samplings
from lunco.fields.steps import Step, Update
from lunco.fields.textures import STORABLE, Texture
from lunco.live_textures import BIND, TextureSpec
from lunco.shader import Generated, Kernel, load_kernel
from lunco.shader.kernel import TEXTURE
from lunco.stage import Stage
from lunco.stage.authored import STEP_GRAPH
from lunco.stage.defines import read_defines
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.fields.read import Shelf

_WGSL = Path(__file__).with_name("wgsl")
_SOURCE = "info:wgsl:sourceAsset"
_MOST_TEXTURES, _MOST_PASSES = 8, 256
_SIGNATURE = r"\bfn\s+update\s*\(\s*\w+\s*:\s*vec2(?:i|\s*<\s*i32\s*>)\s*,?\s*\)\s*->\s*vec4(?:f|\s*<\s*f32\s*>)"
_WRITE = "Write `fn update(texel: vec2<i32>) -> vec4<f32>`."


@contextmanager
def blaming(step: str) -> Iterator[None]:
    """An error at a line of WGSL also names the step."""
    try:
        yield
    except InputError as error:
        named = (replace(d, place=replace(d.place, subject=d.place.subject or step)) for d in error.diagnostics)
        raise InputError(*(n if d.place.file else d for n, d in zip(named, error.diagnostics, strict=True))) from None


def read_graph(stage: Stage, prim: Usd.Prim) -> Usd.Prim | None:
    """The NodeGraph that an update step has in place of a file."""
    if prim.GetTypeName() != "LunCoUpdateStep" or not (graph := stage.target(prim, STEP_GRAPH)):
        return None
    if graph.GetTypeName() != "NodeGraph":
        message = f"names {graph.GetPath()}, which is no NodeGraph"
        raise stage.refusal(prim.GetRelationship(STEP_GRAPH), message, "Name one.")
    if stage.asset(prim, _SOURCE):
        raise stage.refusal(prim, "has both a graph and a WGSL file", f"Remove `{STEP_GRAPH}` or `{_SOURCE}`.")
    return graph


def _from_graph(stage: Stage, prim: Usd.Prim, graph: Usd.Prim, step: Step, shelf: Shelf, repeat: int) -> Update:
    compiled = compile_graph(stage, prim, graph, step.target, shelf.named)
    for name in (f"inputs:{name}" for name in compiled.parameters if name != "enabled"):
        if prim.GetAttribute(name) and not graph.GetAttribute(name).GetConnections():
            raise stage.refusal(prim.GetAttribute(name), "is a port of the graph", f"Author it on {graph.GetPath()}.")
    with blaming(step.path):
        kernel = _load(stage, prim, compiled.module, step.target.spec)
        for found in (found for found in TEXTURE.finditer(kernel.own.text) if found[1] not in compiled.textures):
            remedy = "Have the function take it as an argument."
            raise refusal("WGSL that a graph calls cannot declare a texture", remedy, kernel.own.place(found.start()))
        textures = _with_previous(kernel, step, compiled.textures)
    fields = tuple(replace(field, name=name) for field, name in zip(kernel.fields, compiled.parameters, strict=True))
    kernel = replace(kernel, fields=fields)
    return Update(**vars(step), repeat=repeat, kernel=kernel, owner=str(graph.GetPath()), textures=textures)


def read_update(stage: Stage, prim: Usd.Prim, step: Step, shelf: Shelf) -> Update:
    repeat = stage.whole(prim, "lunco:step:repeat", 1, range(1, _MOST_PASSES + 1))
    if graph := read_graph(stage, prim):
        return _from_graph(stage, prim, graph, step, shelf, repeat)
    if not (file := stage.file_at(prim, _SOURCE)):
        raise stage.refusal(
            prim, "has no update", f"Name a WGSL file in `asset {_SOURCE}`, or a NodeGraph in `rel {STEP_GRAPH}`."
        )
    with blaming(step.path):
        kernel = _load(stage, prim, file, step.target.spec)
        textures = _with_previous(kernel, step, _bound(stage, prim, kernel, shelf))
    return Update(**vars(step), repeat=repeat, kernel=kernel, owner=step.path, textures=textures)


def _load(stage: Stage, prim: Usd.Prim, file: Path | Generated, target: TextureSpec) -> Kernel:
    symbols = {
        **read_defines(stage, prim),
        "LUNCO_DOUBLE": str(target.double).lower(),
        "LUNCO_COMPUTE": str(target.format in STORABLE).lower(),
        "LUNCO_FORMAT": target.format,
    }
    own = _WGSL / "abi.wgsl", _WGSL / "pass.wgsl"
    kernel = load_kernel(file, *own, ["update"], stage.assets.find, stage.diagnostics, symbols, textures=True)
    if not (found := re.search(r"\bfn\s+update\b", kernel.own.text)):
        raise refusal("this file has no update", _WRITE, Place(str(file)))
    if not re.search(_SIGNATURE, kernel.own.text):
        raise refusal("update cannot be called", _WRITE, kernel.own.place(found.start()))
    if any(field.name == "enabled" for field in kernel.fields):
        raise refusal("a parameter is named enabled, as the step's own port is", "Rename it.", Place(str(file)))
    return kernel


def _bound(stage: Stage, prim: Usd.Prim, kernel: Kernel, shelf: Shelf) -> dict[str, Texture | None]:
    """The textures that the file declares."""
    declared = {found[1]: kernel.own.place(found.start(1)) for found in TEXTURE.finditer(kernel.own.text)}
    for name in {"previous", "previous_1"} & declared.keys():
        raise refusal("previous is declared for you", "Remove this line.", declared[name])
    for item in (item for item in prim.GetAuthoredProperties() if item.GetName().startswith(BIND)):
        if (name := item.GetName().removeprefix(BIND)) not in declared:
            remedy = f"Declare `var {name}: texture_2d<f32>;` there. {suggest(name, declared) if declared else ''}"
            raise stage.refusal(item, f"names no texture of {kernel.file.name}", remedy.strip())
        if not isinstance(item, Usd.Relationship):
            raise stage.refusal(item, "is an attribute", "Author a `rel` to a LunCoTexture.")
    textures: dict[str, Texture | None] = {}
    for name in declared:
        textures[name] = shelf.named(prim, BIND + name)[0] if stage.target(prim, BIND + name) else None
        if not textures[name]:
            stage.warn(prim, f"binds nothing to {name}, which is one black texel", f"Author `rel {BIND}{name}`.")
    return textures


def _with_previous(kernel: Kernel, step: Step, bound: dict[str, Texture | None]) -> dict[str, Texture | None]:
    """All that an update binds, once it is known to read each in a way that can be done."""
    own, target = kernel.own, step.target.spec
    shadowed = re.search(r"\b(?:let|var|const)\s+previous\b|\bprevious\s*:", own.text)
    reads = None if shadowed else re.search(r"(?<![.\w])previous\b", own.text)
    if not target.double and (reads or step.target in bound.values()):
        message = f"reads its target {target.path}, which has a single buffer, while it writes it"
        place = own.place(reads.start()) if reads else Place()
        raise refusal(message, "Author `bool lunco:texture:doubleBuffered = true` on the texture.", place)
    if (count := len(bound) + bool(reads)) > _MOST_TEXTURES:
        raise refusal(f"reads {count} textures", f"Read up to {_MOST_TEXTURES}, with previous. Use two steps.")
    textures = bound | ({"previous": step.target} if target.double else {})
    for (name, sampler), offset in samplings(own.text, "update").items():
        if sampler.startswith("linear_") and (texture := textures.get(name)) and not texture.spec.filterable:
            message = f"{sampler} cannot filter {texture.spec.path}, which is {texture.spec.format}"
            raise refusal(message, "Use nearest_clamp or load_clamp, or a 16-bit format.", own.place(offset))
    return textures
