"""Lays out a struct, such as `Material`, by the rules of the WGSL specification."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from lunco import limits
from lunco.errors import Place, refusal
from lunco.shader.source import Source

_SCALARS = {"f": "f32", "i": "i32", "u": "u32"}
_MEMBER = re.compile(r"\s*((?:@\w+\s*\([^)]*\)\s*)*)(\w+)\s*:\s*(\S.*)", re.DOTALL)
_DECLARATIONS = (
    re.compile(r"\b(?P<kind>struct)\s+(?P<name>\w+)\s*\{(?P<body>[^{}]*)\}"),
    re.compile(r"\b(?P<kind>alias|const)\s+(?P<name>\w+)\s*(?::\s*\w+\s*)?=(?P<body>[^;]*)"),
)
_LARGEST_UNIFORM = 1 << 14


@dataclass(frozen=True)
class Field:
    """A member of such a struct, and what its annotations say."""

    name: str
    type: str
    #: The byte offset and the type (f32, i32 or u32) of each number in it. Matrices go column by column.
    numbers: tuple[tuple[int, str], ...]
    default: tuple[float, ...] | None = None
    label: str = ""
    #: "slider", "int", "color", "number", or empty without a `//!@ui` line.
    widget: str = ""
    range: tuple[float, float] | None = None
    #: Whether the renderer fills it.
    engine: bool = False

    @property
    def vector(self) -> bool:
        return self.type.startswith("vec")


@dataclass(frozen=True)
class _Layout:
    align: int
    size: int
    numbers: tuple[tuple[int, str], ...]
    #: Whether it may be a member in uniform memory, where matrices, arrays and structs lie on 16 bytes.
    uniform: bool = True


#: The structs that have been laid out as members, by name.
_Known = dict[str, _Layout]


def reflect(source: Source, name: str = "Material") -> tuple[list[Field], int, bool]:
    """The fields of a struct, if there is one, its size in bytes, and whether uniform memory can hold it."""
    found = _struct(source, name)
    if not found:
        return [], 0, True
    fields, layout = _lay_out_struct(source, found, 0, {})
    return fields, layout.size, layout.uniform and layout.size <= _LARGEST_UNIFORM


def _struct(source: Source, name: str) -> re.Match[str] | None:
    return _declared(source.text).get(("struct", name))


@functools.lru_cache(maxsize=1)
def _declared(text: str) -> dict[tuple[str, str], re.Match[str]]:
    """The first struct, alias and const of each name."""
    found = (each for pattern in _DECLARATIONS for each in pattern.finditer(text))
    return {(each["kind"], each["name"]): each for each in reversed(list(found))}


def _round_up(align: int, size: int) -> int:
    return -(-size // align) * align


def split(text: str) -> Iterator[tuple[int, str]]:
    """The parts between top-level commas, each with the offset of its first letter."""
    depth = start = 0
    for position, character in enumerate(text + ","):
        depth += (character in "<(") - (character in ">)")
        if character == "," and (not depth or position == len(text)):
            if (part := text[start:position]).strip():
                yield position - len(part.lstrip()), part.strip()
            start = position + 1


def _lay_out_struct(source: Source, struct: re.Match[str], depth: int, known: _Known) -> tuple[list[Field], _Layout]:
    fields: list[Field] = []
    names: set[str] = set()
    offset, struct_align, uniform, count = 0, 4, True, 0
    for start, text in split(struct["body"]):
        place = source.place(struct.start("body") + start)
        member = _MEMBER.fullmatch(text)
        if not member or re.search("[:;]", member[3]):
            raise refusal("WGSL syntax error in this member", "Write `name: type,` for each.", place)
        if member[2] in names:
            raise refusal(f"this struct has two members named {member[2]}", "Rename one.", place)
        names.add(member[2])
        type_name = re.sub(r"\s+", "", member[3])
        layout = _lay_out(source, type_name, place, depth, known)
        limits.STRUCT_NUMBERS.require(count := count + len(layout.numbers), place)
        given = {key: _count(source, n, place) for key, n in re.findall(r"@(\w+)\s*\(([^)]*)\)", member[1])}
        if given.get("size", layout.size) < layout.size:
            raise refusal(f"@size is less than the {layout.size} bytes of this member", "Enlarge or remove it.", place)
        align = given.get("align", layout.align)
        offset, struct_align = _round_up(align, offset), max(struct_align, align)
        fields.append(Field(member[2], type_name, tuple((offset + at, kind) for at, kind in layout.numbers)))
        offset += given.get("size", layout.size)
        uniform &= layout.uniform and not given
    if depth and not fields:
        raise refusal("this struct has no members", "Give it one.", source.place(struct.start()))
    numbers = tuple(number for field in fields for number in field.numbers)
    uniform &= not depth or struct_align % 16 == 0
    return fields, _Layout(struct_align, _round_up(struct_align, offset), numbers, uniform)


def _lay_out(source: Source, name: str, place: Place, depth: int, known: _Known) -> _Layout:
    if depth > limits.STRUCT_DEPTH.most:
        message = f"the type {name[:80]} contains itself, or lies over {limits.STRUCT_DEPTH.most} types deep"
        raise refusal(message, limits.STRUCT_DEPTH.remedy, place)
    if name in _SCALARS.values():
        return _Layout(4, 4, ((0, name),))
    if vector := re.fullmatch(r"vec([234])(?:([fiu])|<(\w+)>)", name):
        count, scalar = int(vector[1]), _lay_out(source, vector[3] or _SCALARS[vector[2]], place, depth + 1, known)
        return _Layout(8 if count == 2 else 16, 4 * count, _repeat(scalar, count, place).numbers)
    if matrix := re.fullmatch(r"mat([234])x([234])(f|<\w+>)", name):
        return _repeat(_lay_out(source, f"vec{matrix[2]}{matrix[3]}", place, depth + 1, known), int(matrix[1]), place)
    if (array := re.fullmatch(r"array<(.*)>", name)) and len(parts := [p for _, p in split(array[1])]) == 2:
        return _repeat(_lay_out(source, parts[0], place, depth + 1, known), _count(source, parts[1], place), place)
    if alias := _declared(source.text).get(("alias", name)):
        return _lay_out(source, re.sub(r"\s+", "", alias["body"]), place, depth + 1, known)
    if struct := _struct(source, name):
        if name not in known:
            known[name] = _lay_out_struct(source, struct, depth + 1, known)[1]
        return known[name]
    remedy = "Use f32, i32 or u32, or vectors, matrices, structs and fixed arrays of them."
    raise refusal(f"this struct cannot hold the type {name}", remedy, place)


def _repeat(element: _Layout, count: int, place: Place) -> _Layout:
    limits.STRUCT_NUMBERS.require(count * len(element.numbers), place)
    stride = _round_up(element.align, element.size)
    numbers = tuple((index * stride + at, kind) for index in range(count) for at, kind in element.numbers)
    return _Layout(element.align, count * stride, numbers, element.uniform and element.align % 16 == 0)


def _count(source: Source, text: str, place: Place) -> int:
    named = _declared(source.text).get(("const", text.strip()))
    literal = re.fullmatch(
        r"\s*([1-9]\d{0,8}|0[xX]0*[1-9a-fA-F][\da-fA-F]{0,6})[iu]?\s*", named["body"] if named else text
    )
    if not literal:
        raise refusal(f"cannot work out the count {text}", "Write a positive integer, or a const that is one.", place)
    return int(literal[1], 0)
