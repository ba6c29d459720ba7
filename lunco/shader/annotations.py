"""Reads the `//!@` lines of a shader."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lunco.errors import Diagnostics, Place
from lunco.shader.reflect import Field
from lunco.shader.source import Source
from lunco.text import line_at, read_text, suggest

_LINE = re.compile(r'//!@(\w+)[^\S\n]*(\w*)([^"\n]*)(?:"([^"\n]*)")?')
_FORMS = {
    "ui": '//!@ui name [int] low high "label", //!@ui name color "label", or //!@ui name "label"',
    "default": "//!@default name a,b,c with as many numbers as the field has",
    "engine": "//!@engine display_color",
}


def annotate(
    fields: Sequence[Field], file: Path, source: Source, diagnostics: Diagnostics, struct: str = "Material"
) -> list[Field]:
    """Lines of `file` that a condition has left out of `source` do not count."""
    text, kept = read_text(file), set(source.origins)
    by_name = {field.name: field for field in fields}
    for line in _LINE.finditer(text):
        keyword, name, words = line[1], line[2], line[3].partition("//")[0].replace(",", " ").split()
        place = Place(str(file), line_at(text, line.start()))
        if place not in kept:
            continue
        if keyword not in _FORMS:
            diagnostics.warning(place, f"//!@{keyword} has no effect", suggest(keyword, _FORMS))
        elif keyword == "engine" and struct != "Material":
            diagnostics.warning(place, "//!@engine has no effect outside a Material", "Remove it.")
        elif name not in by_name:
            diagnostics.warning(place, f"{struct} has no field '{name}'", suggest(name, by_name))
        else:
            try:
                by_name[name] = _apply(by_name[name], keyword, words, line[4] or "")
            except ValueError:
                diagnostics.warning(place, f"this //!@{keyword} has no effect", f"Write {_FORMS[keyword]}.")
    return list(by_name.values())


def _apply(field: Field, keyword: str, words: list[str], label: str) -> Field:
    if keyword == "engine":
        if field.name != "display_color" or len(field.numbers) not in (3, 4):
            raise ValueError
        return replace(field, engine=True)
    widget = words.pop(0) if keyword == "ui" and words[:1] in (["int"], ["color"]) else ""
    numbers = tuple(map(float, words))
    if keyword == "default":
        if field.type.startswith("vec4") and len(numbers) == 3:
            numbers = (*numbers, 1.0)
        if len(numbers) != len(field.numbers) or not all(map(math.isfinite, numbers)):
            raise ValueError
        return replace(field, default=numbers)
    if not numbers:
        return replace(field, widget=widget or "number", label=label)
    low, high = numbers
    return replace(field, widget=widget or "slider", range=(low, high), label=label)
