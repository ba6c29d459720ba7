"""Joins a shader and its imports into one text that remembers where each line came from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Place, refusal
from lunco.text import line_at, read_text

#: Takes an asset path and the folder of the file that names it to a file, if there is one.
Finder = Callable[[str, Path], Path | None]

MATERIAL_GROUP = 1
#: Modules whose names every shader has without asking.
_SUPPLIED = ("bevy_pbr::forward_io", "bevy_pbr::mesh_view_bindings", "lunco::forward_io")
_DIRECTIVE = re.compile(r"^[ \t]*#(?!\{)(\w*)[ \t]*((?:[^\n{]|\{(?:[^{}]|\{[^{}]*\})*\})*)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    """WGSL with its comments blanked. Line n came from `origins[n - 1]`."""

    text: str = ""
    origins: tuple[Place, ...] = ()

    def __add__(self, other: Source) -> Source:
        return Source(self.text + other.text, self.origins + other.origins)

    def place(self, offset: int) -> Place:
        return self.origins[line_at(self.text, offset) - 1]


def as_source(text: str, file: Path) -> Source:
    text += "\n"
    return Source(text, tuple(Place(str(file), line + 1) for line in range(text.count("\n"))))


def blank(text: str) -> str:
    """Spaces in place of all but the line ends."""
    return re.sub(r"[^\n]", " ", text)


def strip_comments(text: str, file: Path) -> str:
    """Block comments nest in WGSL."""
    pieces: list[str] = []
    kept_from = depth = opened = position = 0
    while found := re.compile(r"/\*|\*/" if depth else r'/\*|//[^\n]*|"[^"\n]*"').search(text, position):
        position = found.end()
        if found[0].startswith('"'):
            continue
        opened = opened if depth else found.start()
        depth += {"/*": 1, "*/": -1}.get(found[0], 0)
        if not depth:
            pieces += text[kept_from:opened], blank(text[opened:position])
            kept_from = position
    if depth:
        raise refusal("this comment never ends", "Close it with */.", Place(str(file), line_at(text, opened)))
    return "".join(pieces) + text[kept_from:]


def expand(file: Path, find: Finder, seen: set[Path]) -> Source:
    """A file after the modules that it imports. Each module is included whole and once."""
    seen.add(file.resolve())
    text = strip_comments(read_text(file), file).replace("#{MATERIAL_BIND_GROUP}", str(MATERIAL_GROUP))
    source = Source()
    for directive in _DIRECTIVE.finditer(text):
        place = Place(str(file), line_at(text, directive.start()))
        if directive[1] not in ("import", "define_import_path"):
            raise refusal(f"#{directive[1]} is not supported", "Only #import is.", place)
        for module in _imported(directive[2], file, find, place) if directive[1] == "import" else ():
            if module.resolve() not in seen:
                source += expand(module, find, seen)
    return source + as_source(_DIRECTIVE.sub(lambda found: blank(found[0]), text), file)


def _imported(argument: str, file: Path, find: Finder, place: Place) -> Iterator[Path]:
    remedy = 'Write `#import "file.wgsl"`, or `#import lunco::name` for lunco://wgsl/name.wgsl.'
    if quoted := re.match(r'"([^"]*)"', argument):
        if not (module := find(quoted[1], file.parent)):
            raise refusal(f"cannot find the import {quoted[0]}", remedy, place)
        yield module
        return
    for path in _paths(re.sub(r"\s+|;", "", argument)):
        if path.startswith(_SUPPLIED):
            continue
        package, _, rest = path.partition("::")
        name, _, item = rest.partition("::")
        module = find(f"lunco://wgsl/{name}.wgsl", file.parent) if package == "lunco" else None
        if not module:
            raise refusal(f"cannot find the import {path}", remedy, place)
        if item and not re.search(rf"\b(fn|struct|const|alias)\s+{re.escape(item)}\b", read_text(module)):
            raise refusal(f"lunco::{name} has no {item}", f"See {module} for what it has.", place)
        yield module


def _paths(argument: str) -> list[str]:
    """`a::{b,c::{d,e}}` as `a::b`, `a::c::d` and `a::c::e`."""
    while inner := re.search(r"([\w:]*)\{([^{}]*)\}", argument):
        spread = ",".join(inner[1] + item for item in inner[2].split(",") if item)
        argument = argument[: inner.start()] + spread + argument[inner.end() :]
    return argument.split(",")
