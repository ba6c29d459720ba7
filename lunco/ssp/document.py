"""One XML file of a system. Its errors name the line, and its URIs stay inside its archive or folder."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lunco.errors import Diagnostics, InputError, Place, refusal
from lunco.fmi.archive import read_xml, unpack
from lunco.graph import PortSpec, Role
from lunco.graph.conversion import Measure, measure_of
from lunco.graph.units import BASES, Unit, parse_unit
from lunco.native import SEAL
from lunco.ssp.system import REALS, TEXTS
from lunco.text import note_file, suggest

DEFAULT_SSD = "SystemStructure.ssd"
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}

#: An lxml element.
Node = Any


def tag(node: Node) -> str:
    return str(node.tag).rpartition("}")[2]


def below(node: Node, path: str) -> list[Node]:
    """The elements at a path, whatever their namespaces."""
    return list(node.iterfind("/".join("{*}" + part for part in path.split("/"))))


def first(node: Node, *tags: str) -> Node | None:
    """The first child with one of these tags."""
    return next((child for child in node if tag(child) in tags), None)


def annotated(node: Node, kind: str, path: str) -> list[Node]:
    return [x for each in below(node, "Annotations/Annotation") if each.get("type") == kind for x in below(each, path)]


def parse_item(text: str, kind: str) -> float | str | bytes:
    """One item of a value of an SSP or FMI type. Raises ValueError."""
    if kind in TEXTS:
        return text if kind == "String" else bytes.fromhex(text)
    if kind == "Boolean" and text.strip() not in _TRUTHS:
        raise ValueError(text)
    return _TRUTHS[text.strip()] if kind == "Boolean" else float(text) if kind in REALS else int(text)


class Location:
    """A file, and the folder that neither it nor what it names may leave."""

    def __init__(self, file: Path, root: Path, shown_root: str) -> None:
        self.file, self.root, self._shown_root = file, root, shown_root
        #: As a user knows it, such as `plant.ssp/resources/a.ssv`.
        self.shown = str(Path(shown_root) / file.relative_to(root))

    @classmethod
    def of(cls, file: Path) -> Location:
        return cls(file.parent.resolve() / file.name, file.parent.resolve(), str(file.parent))

    def beside(self, path: str) -> Location | None:
        file = (self.file.parent / path.replace("\\", "/")).resolve()
        return Location(file, self.root, self._shown_root) if file.is_relative_to(self.root) else None

    def inside(self, name: str) -> Location:
        """An entry at the top of this archive."""
        try:
            folder = unpack(self.file)
        except InputError as error:
            raise refusal(error.diagnostics[0].message, error.diagnostics[0].remedy, Place(self.shown)) from None
        if name not in (names := [entry.name for entry in folder.iterdir()]):
            others = suggest(name, (each for each in names if each.endswith(Path(name).suffix)), "Export it again.")
            raise refusal(f"has no {name}", others, Place(self.shown))
        return Location(folder / name, folder, self.shown)


class Document:
    def __init__(self, location: Location, root: Node, diagnostics: Diagnostics) -> None:
        self.location, self.root, self.diagnostics = location, root, diagnostics

    @classmethod
    def read(cls, location: Location, expected: str, diagnostics: Diagnostics) -> Document:
        document = cls(location, read_xml(location.file, location.shown).getroot(), diagnostics)
        if tag(document.root) != expected:
            raise document.refusal(document.root, f"holds a {tag(document.root)}", f"Name a file with a {expected}.")
        if (version := document.root.get("version", "1.0")).partition(".")[0] not in ("1", "2"):
            raise document.refusal(document.root, f"is SSP {version}", "Export it as SSP 1.0 or 2.0.")
        return document

    def place(self, node: Node) -> Place:
        return Place(self.location.shown, node.sourceline, " ".join(filter(None, (tag(node), node.get("name")))))

    def refusal(self, node: Node, message: str, remedy: str = "Correct it there.") -> InputError:
        return refusal(message, remedy, self.place(node))

    def warn(self, node: Node, message: str, remedy: str = "") -> None:
        self.diagnostics.warning(self.place(node), message, remedy)

    def text(self, node: Node, name: str) -> str:
        if (found := node.get(name)) is None:
            raise self.refusal(node, f"has no `{name}`", "Give it one.")
        return str(found)

    def item(self, node: Node, text: str, kind: str) -> Any:
        try:
            return parse_item(text, kind)
        except ValueError:
            raise self.refusal(node, f"'{text[:80]}' is not a value of type {kind}") from None

    def number(self, node: Node, name: str, default: float | None = None, *, above: float = -math.inf) -> float:
        if default is not None and name not in node.attrib:
            return default
        if not above < (found := float(self.item(node, self.text(node, name), "Real"))) < math.inf:
            raise self.refusal(node, f"`{name}` cannot be {found:g}")
        return found

    def flag(self, node: Node, name: str) -> bool:
        return bool(self.item(node, node.get(name, "false"), "Boolean"))

    def choice(self, node: Node, name: str, default: str | None, choices: Iterable[str]) -> str:
        found = self.text(node, name) if default is None else str(node.get(name, default))
        if found not in (choices := list(choices)):
            raise self.refusal(node, f'{name}="{found}" is not supported', f"Use one of {', '.join(choices)}.")
        return found

    def source(self, node: Node, base: Location | None = None) -> Location:
        """The file that a `source` URI names."""
        uri = self.text(node, "source")
        path = unquote(uri.partition("#")[0])
        remedy = "Put the file inside the archive, or in or below the folder of the .ssd, and name it from there."
        if ":" in path or "\0" in path or path.startswith(("/", "\\")):
            raise self.refusal(node, f"its source {uri} is not a relative path, and nothing is fetched", remedy)
        if not (found := (base or self.location).beside(path)):
            raise self.refusal(node, f"its source {uri} leads out of the system's folder", remedy)
        if not (found.root / SEAL).exists():  # an archive stands for all that is in it
            note_file(found.file)
        if not os.path.isfile(found.file):  # noqa: PTH113 - a name may be too long to ask for
            raise self.refusal(node, f"cannot find its source {uri}", remedy)
        return found

    def part(self, node: Node, inline: str, mime: str, base: Location | None = None) -> Document:
        """What `node` holds at the path `inline`, or names as its source."""
        self.choice(node, "type", mime, [mime])
        held, expected = below(node, inline), inline.rpartition("/")[2]
        if bool(held) == bool(node.get("source")):
            raise self.refusal(node, f"needs either a source or a {expected}", "Give it one of them.")
        if held:
            return Document(self.location, held[0], self.diagnostics)
        return Document.read(self.source(node, base), expected, self.diagnostics)

    @functools.cached_property
    def _definitions(self) -> dict[tuple[str, str], Node]:
        """Its own outrank those of the file that it is written in."""
        paths = ("Units/Unit", "UnitDefinitions/Unit", "Enumerations/Enumeration")
        roots = (self.root.getroottree().getroot(), self.root)
        return {(tag(x), x.get("name")): x for root in roots for path in paths for x in below(root, path)}

    def unit(self, name: str | None) -> Measure | None:
        if not name:
            return None
        if (base := first(self._definitions.get(("Unit", name), ()), "BaseUnit")) is None:
            return Measure(name, parse_unit(name))
        exponents = tuple(self.item(base, base.get(each, "0"), "Integer") for each in BASES)
        if not (factor := self.number(base, "factor", 1.0)):
            raise self.refusal(base, "`factor` cannot be 0")
        unit = Unit(exponents, factor, self.number(base, "offset", 0.0))
        return measure_of(PortSpec("", Role.RELAY, name, base_unit=unit))

    def items(self, enumeration: Node | str | None) -> dict[str, int]:
        """Of an enumeration, or of the one with this name."""
        node = self._definitions.get(("Enumeration", enumeration)) if isinstance(enumeration, str) else enumeration
        listed = [] if node is None else below(node, "Item")
        return {self.text(each, "name"): self.item(each, self.text(each, "value"), "Integer") for each in listed}
