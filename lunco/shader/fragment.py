"""Rewrites a fragment shader as a plain function, which a kernel calls for the four pixels of a quad at once."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from lunco.shader.directives import MATERIAL_GROUP
from lunco.shader.load import Shader
from lunco.shader.reflect import split

_ATTRIBUTE = r"@\s*\w+\s*(?:\([^()]*\))?\s*"
_MEMBER = re.compile(rf"((?:{_ATTRIBUTE})*)(?:(\w+)\s*:\s*)?(.*)", re.DOTALL)
_MATERIAL = re.compile(rf"@group\({MATERIAL_GROUP}\) @binding\(0\) var<[^>]*> (\w+): (\w+)")
_IMPLICIT = re.compile(r"\b(?:(dpdx|dpdy|fwidth)(?:Fine|Coarse)?|(textureSample|textureSampleBias))\s*\(")
_PRIVATE = re.compile(r"\bvar\s*<\s*private\b[^>]*>\s*(\w+)([^;]*);")
_LOOP = re.compile(r"\b(?:loop|for|while)\b[^{]*\{")
#: A discarded pixel runs on, for its neighbours' derivatives. But the discard may have been the only way out of a loop.
_LEAVE = "if lunco_discarded { lunco_turns += 1u; if lunco_turns > 256u { break; } }"
_OWN = "lunco_fn_"
_MOST_COPIED = 4096  # bytes of `Material`, which each thread holds
#: What the function is given, by the attributes that ask for it.
_INPUTS = {
    "@builtin(position)": "in.position",
    "@builtin(front_facing)": "front",
    **{
        f"@location({number})": f"in.{name}"
        for number, name in enumerate(("world_position", "world_normal", "uv", "color", "from_eye", "local_position"))
    },
    "@location(6)@interpolate(flat)": "in.instance_index",
}
_OUTPUTS = {"@location(0)": "color", "@builtin(frag_depth)": "depth"}
_CALLER = """
struct LuncoFragment {{ color: vec4<f32>, depth: f32, discarded: bool }}
const LUNCO_WRITES_DEPTH = {writes_depth};
var<private> lunco_discarded: bool;
var<private> lunco_turns: u32;
var<private> lunco_onward: vec2<f32>;
var<private> lunco_derived: bool;
fn lunco_deriving() -> vec2<f32> {{ lunco_derived = true; return lunco_onward; }}
fn lunco_fragment(lunco_in: VertexOutput, lunco_front: bool, lunco_row: u32) -> LuncoFragment {{
    {loads}
    lunco_discarded = false;
    lunco_turns = 0u;
    let lunco_out = {call};
    return LuncoFragment({color}, {depth}, lunco_discarded);
}}
"""


class NeedsHardwareError(Exception):
    """Says what a shader does that only a fragment stage can."""


class Plain(NamedTuple):
    #: It has `lunco_fragment`, whose caller first sets `lunco_onward`: for x and y, 1 in a quad's first pixel, else -1.
    #: Taking a derivative sets `lunco_derived`.
    text: str
    #: Whether it discards or writes depth, so that where it is cannot be known before it has run.
    decides_depth: bool


def as_function(shader: Shader, stride: int) -> Plain:
    """`stride` is the bytes from one gprim's `Material` to the next, in the buffer at binding 0."""
    text = shader.source.text
    head = re.search(rf"@fragment\s+(?:{_ATTRIBUTE})*fn\s+{shader.entry}\s*\(", text)
    assert head
    inside, closed = _bracketed(text, head.end())
    opened = text.index("{", closed)
    result = text[closed:opened].strip().removeprefix("->").strip()
    given = [_member(each) for _, each in split(inside)]
    arguments = ", ".join(_argument(text, marks, kind) for marks, _, kind in given)
    marks, _, kind = _member(result)
    members = [(marks, "", kind)] if marks else _members(text, kind)
    outputs = {_known(_OUTPUTS, marks): ".".join(filter(None, ["lunco_out", name])) for marks, name, _ in members}
    if "color" not in outputs:
        raise NeedsHardwareError("gives no colour")
    if shader.size > _MOST_COPIED:
        raise NeedsHardwareError(f"has a Material of over {_MOST_COPIED:,} bytes")

    plain = f"fn {shader.entry}({', '.join(f'{name}: {kind}' for _, name, kind in given)}) -> {kind} "
    text = _with_quads(_set_apart(text[: head.start()] + plain + text[opened:]))
    text, discards = re.subn(r"\bdiscard\b", "lunco_discarded = true", text)
    if discards:
        text = _LOOP.sub(rf"\g<0> {_LEAVE}", text)
    # A thread shades many fragments, and each starts with the first values of its variables.
    loads = [f"{name} = lunco_initial_{name};" for name, _ in _PRIVATE.findall(text)]
    text = _PRIVATE.sub(r"\g<0> var<private> lunco_initial_\1\2;", text)
    bound = _MATERIAL.findall(text)
    loads += (f"{name} = lunco_rows[lunco_row].value;" for name, _ in bound)
    text = _MATERIAL.sub(r"var<private> \1: \2", text)
    if bound:
        text += f"struct LuncoRow {{ @size({stride}) value: {bound[0][1]} }}\n"
        text += f"@group({MATERIAL_GROUP}) @binding(0) var<storage, read> lunco_rows: array<LuncoRow>;\n"
    text += _CALLER.format(
        writes_depth=str("depth" in outputs).lower(),
        loads=" ".join(loads),
        call=f"{_OWN}{shader.entry}({arguments})",
        **{"depth": "0.0"} | outputs,
    )
    return Plain(text, bool(discards) or "depth" in outputs)


def _bracketed(text: str, start: int) -> tuple[str, int]:
    """What lies in the bracket that opens just before `start`, and the offset after its end."""
    depth = 1
    for found in re.compile(r"[()]").finditer(text, start):
        depth += 1 if found[0] == "(" else -1
        if not depth:
            return text[start : found.start()], found.end()
    raise NeedsHardwareError("has an open bracket")


def _member(text: str) -> tuple[str, str, str]:
    """Its attributes without spaces, its name and its type."""
    found = _MEMBER.fullmatch(text)
    assert found
    return "".join(found[1].split()), found[2] or "", found[3].strip()


def _members(text: str, struct: str) -> list[tuple[str, str, str]]:
    if not (found := re.search(rf"\bstruct\s+{re.escape(struct)}\s*\{{([^{{}}]*)\}}", text)):
        raise NeedsHardwareError(f"takes or gives {struct or 'nothing'}")
    return [_member(each) for _, each in split(found[1])]


def _known(table: dict[str, str], marks: str) -> str:
    if marks not in table:
        raise NeedsHardwareError(f"uses {marks}")
    return table[marks]


def _argument(text: str, marks: str, kind: str) -> str:
    if marks:
        return "lunco_" + _known(_INPUTS, marks)
    return f"{kind}({', '.join(_argument(text, own, kind) for own, _, kind in _members(text, kind))})"


def _set_apart(text: str) -> str:
    """Renames its functions, since one that is named like WGSL's own would stand in for that in what is added."""
    names = set(re.findall(r"\bfn\s+(?!lunco_)(\w+)", text))
    return re.sub(r"(?<![@\w])\w+(?=\s*\()", lambda found: _OWN * (found[0] in names) + found[0], text)


def _with_quads(text: str) -> str:
    """Derivatives become differences within the quad. WGSL has no generic functions, so each is written out."""
    private, writers = _PRIVATE.search(text), set(re.findall(r"\bfn\s+(\w+)[^{]*\bptr\s*<", text))
    for found in reversed(list(_IMPLICIT.finditer(text))):
        inside, end = _bracketed(text, found.end())
        if private or re.search(r"[(,]\s*&", inside) or writers.intersection(re.findall(r"\w+", inside)):
            raise NeedsHardwareError(f"calls {found[0].rstrip('( ')} on what may have side effects")
        text = text[: found.start()] + _EXPLICIT[found[1] or found[2]](*_arguments(inside)) + text[end:]
    return text


def _arguments(text: str) -> list[str]:
    """Commas inside brackets, and in a type such as `array<f32, 2>`, part nothing."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(r"\barray\s*<[^()]*>|[(),]", text + ","):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == "," and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [part for part in parts if part]


def _along(axis: str, value: str) -> str:
    return f"((quadSwap{axis.upper()}({value}) - ({value})) * lunco_deriving().{axis})"


def _sample(image: str, sampler: str, uv: str, bias: str, *offset: str) -> str:
    gradients = (f"{_along(axis, uv)} * exp2(f32({bias}))" for axis in "xy")
    return f"textureSampleGrad({', '.join([image, sampler, uv, *gradients, *offset])})"


_EXPLICIT: dict[str, Callable[..., str]] = {
    "dpdx": lambda value: _along("x", value),
    "dpdy": lambda value: _along("y", value),
    "fwidth": lambda value: f"(abs{_along('x', value)} + abs{_along('y', value)})",
    "textureSample": lambda image, sampler, uv, *offset: _sample(image, sampler, uv, "0", *offset),
    "textureSampleBias": _sample,
}
