"""Reads a node that calls a function of the user's, from a WGSL file or from the layer."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from pxr import Usd

from lunco.errors import InputError
from lunco.fields.graph.kinds import Kind
from lunco.shader import Generated, Source
from lunco.shader.source import strip_comments
from lunco.stage import Stage
from lunco.text import read_text, suggest

_FILE, _CODE = "info:wgsl:sourceAsset", "info:wgsl:sourceCode"
_NAME = f"{_FILE}:subIdentifier"
_FUNCTION = re.compile(r"\bfn\s+(\w+)\s*\(([^(){}]*)\)\s*(?:->([^{}]*))?\{")
_NUMBERS = re.compile(r"([fiu])32|vec([234])(?:([fiu])|<([fiu])32>)")
_TYPES = "Use f32, i32, u32 or vectors of them. An argument may also be a texture_2d<f32>."


def read_function(stage: Stage, prim: Usd.Prim, alias: str) -> tuple[Kind, Path | Generated]:
    """The node's kind, which calls the function in the module `alias`, and that module."""
    file, code = stage.file_at(prim, _FILE), stage.value(prim, _CODE)
    if bool(file) == bool(code):
        remedy = f"Author either `asset {_FILE}` or `string {_CODE}`."
        raise stage.refusal(prim, "has both a file and code" if file else "has no function", remedy)
    module = file or _inline(stage, prim, str(code))
    text = strip_comments(read_text(module), module) if isinstance(module, Path) else module.source.text
    found = {each[1]: each for each in _FUNCTION.finditer(text)}
    name = str(stage.value(prim, _NAME) or (next(iter(found)) if len(found) == 1 else ""))
    if name not in found:
        message = f"its WGSL has no function {name}" if name else f"its WGSL has {len(found)} functions"
        raise stage.refusal(prim, message, f"Name one in `token {_NAME}`. {suggest(name, found)}".strip())

    def numbers(type_name: str, role: str) -> tuple[int, str]:
        if not (parts := _NUMBERS.fullmatch(type_name)):
            raise stage.refusal(prim, f"{name} {role} {type_name or 'nothing'}, which no node can", _TYPES)
        return int(parts[2] or 1), parts[1] or parts[3] or parts[4]

    inputs, textures, arguments = dict[str, tuple[int, None]](), [], []
    for argument in filter(None, "".join(found[name][2].split()).split(",")):
        key, _, type_name = argument.partition(":")
        if not key.isidentifier() or key == "T":
            raise stage.refusal(prim, f"{name} cannot have an argument named {key}", "Rename it.")
        if type_name == "texture_2d<f32>":
            textures.append(key)
            arguments.append(f"{{{key}}}")
        else:
            width, scalar = numbers(type_name, "takes")
            inputs[key] = width, None
            arguments.append(f"{{{key}}}" if scalar == "f" else f"{type_name}(round({{{key}}}))")
    width, _ = numbers("".join((found[name][3] or "").split()), "returns")
    return Kind(f"{{T}}({alias}::{name}({', '.join(arguments)}))", width, inputs, textures=tuple(textures)), module


def _inline(stage: Stage, prim: Usd.Prim, code: str) -> Generated:
    attribute = prim.GetAttribute(_CODE)
    place = stage.place(str(attribute.GetPath()))
    try:
        text = strip_comments(code, Path(place.file)) + "\n"
    except InputError:
        raise stage.refusal(attribute, "has a comment that never ends", "Close it with */.") from None
    if "#" in text:
        raise stage.refusal(attribute, "cannot have # lines", f"Put the code in a file, and name that in `{_FILE}`.")
    lines = (replace(place, line=place.line and place.line + index) for index in range(text.count("\n")))
    return Generated(Source(text, tuple(lines)))
