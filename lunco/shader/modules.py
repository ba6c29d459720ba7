"""Joins a shader and its imports. Each module is included whole and once, and names that clash are kept apart."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lunco import limits
from lunco.errors import Diagnostics, Place, refusal
from lunco.shader.directives import Preprocessor
from lunco.shader.foreign import BEVY_FILES, is_lacking, near
from lunco.shader.source import Source
from lunco.text import read_text, suggest

#: Takes an asset path and the folder of the file that names it to a file, if there is one.
Finder = Callable[[str, Path], Path | None]

#: How the names start that a user's kernel is not meant to reach.
HIDDEN = "lunco_"
#: Modules whose names every shader has without asking.
_SUPPLIED = ("bevy_pbr::forward_io", "bevy_pbr::mesh_view_bindings", "lunco::forward_io")
_REMEDY = 'Write `#import "file.wgsl"`, or `#import lunco::name` for lunco://wgsl/name.wgsl.'
_IMPORT = re.compile(r'(?:"(?P<file>[^"]*)"(?:::(?P<item>\w+))?|(?P<path>\w+(?:::\w+)*))(?:\s+as\s+(?P<alias>\w+))?')
_DECLARATION = re.compile(r"[{}]|\b(?:fn|struct|const|alias|override|var(?:\s*<[^<>]*>)?)\s*\b(?<!\w)(\w+)")
_COLON = re.compile(r"\s*:")
_NAME = re.compile(r"@(?:builtin|interpolate)\s*\([^)]*\)|[.@]\s*\w+|\b(?P<name>[^\W\d]\w*(?:::\w+)*)|(?P<end>\})")


@dataclass(frozen=True)
class Generated:
    """A module that is no file. It has no `#` lines, and reaches another's names only as `alias::name`."""

    source: Source
    imports: Mapping[str, Path | Generated] = field(default_factory=dict)

    @property
    def file(self) -> Path:
        return Path(self.source.origins[0].file)


@dataclass(eq=False)
class _Module:
    file: Path
    source: Source = field(default_factory=Source)
    #: What it declares, and the name that each has in the joined text.
    names: dict[str, str] = field(default_factory=dict)
    #: The modules that it imports, by each way in which it may spell them.
    modules: dict[str, _Module] = field(default_factory=dict)
    #: What it imports by name: the module, the name there, and the import's place.
    items: dict[str, tuple[_Module, str, Place]] = field(default_factory=dict)
    generated: bool = False
    #: For each spelling in `modules` and name in `items`, the path of the module as it was imported.
    paths: dict[str, str] = field(default_factory=dict)
    #: What it needs of another engine, and lunco lacks.
    lacking: dict[str, Place] = field(default_factory=dict)


def link(
    prelude: Path,
    file: Path,
    find: Finder,
    symbols: Mapping[str, str],
    diagnostics: Diagnostics,
    lacking: dict[str, Place] | None = None,
) -> tuple[Source, Source]:
    """The prelude and the file, each after the modules that it imports.

    Other engines' imports that lunco lacks are refused, or else added to `lacking`. The text then cannot compile.
    """
    linker = _Linker(find, symbols, prelude, diagnostics)
    supplied = list(linker.finished)
    root = linker.load(file)
    taken = {"material"} if "Material" in root.names and "material" not in root.names else set()
    _keep_apart([*supplied, root, *linker.finished], taken)
    sources = [_resolve(module, lacking) for module in linker.finished]
    return sum(sources[: len(supplied)], Source()), sum(sources[len(supplied) :], Source())


def link_hosted(
    prelude: Path,
    host: Path,
    file: Path | Generated,
    entries: Sequence[str],
    supplied: Collection[str],
    find: Finder,
    symbols: Mapping[str, str],
    diagnostics: Diagnostics,
) -> tuple[Source, Source, tuple[str, ...]]:
    """As `load_kernel` describes: lunco's text, the user's, and those of `entries` that the file declares."""
    linker = _Linker(find, symbols, prelude, diagnostics)
    first = len(linker.finished)
    root = linker.load(file)
    users, defined = linker.finished[first:], tuple(entry for entry in entries if entry in root.names)
    for entry in defined:
        linker.preprocessor.define(f"DEFINES_{entry}", Place(str(root.file)))
    linker.load(host)
    ours = [module for module in linker.finished if module not in users]
    for module in (module for module in ours if module is not linker.prelude):
        module.names = {name: HIDDEN + name for name in module.names}
    _keep_apart(ours, taken := set(supplied))
    hosting = sum(map(_resolve, ours), Source())
    # A user's `fn round` must not stand in for WGSL's own where the host calls it.
    taken |= set(re.findall(r"\b\w+(?=\s*[(<])|\b(?:[fiu]32|bool)\b", hosting.text)) - set(entries)
    for module in (module for module in users if root.generated and module is not root):
        module.names = {name: f"called_{name}" for name in module.names}  # nor where generated text calls it
    _keep_apart([root, *users], taken)
    return hosting, sum(map(_resolve, users), Source()), defined


def _keep_apart(modules: Sequence[_Module], taken: set[str]) -> None:
    """The first to declare a name keeps it."""
    for module in dict.fromkeys(modules):
        for name in module.names:
            while module.names[name] in taken:
                module.names[name] += "_1"
            taken.add(module.names[name])


def join(file: Path, symbols: Mapping[str, str]) -> Source:
    """A file of lunco's own, after the files beside it that it imports."""
    return link(file, file, lambda name, folder: folder / name, symbols, Diagnostics())[0]


class _Linker:
    def __init__(self, find: Finder, symbols: Mapping[str, str], prelude: Path, diagnostics: Diagnostics) -> None:
        self._find, self.preprocessor = find, Preprocessor(symbols)
        self._modules: dict[Path, _Module] = {}
        self._diagnostics = diagnostics
        self._shaders_in, self._claims = functools.cache(_shaders_in), functools.cache(_claims)
        #: The modules that are being read, outermost first.
        self._importers: list[_Module] = []
        #: Each after those that it imports.
        self.finished: list[_Module] = []
        self.prelude = self.load(prelude)

    def load(self, file: Path | Generated) -> _Module:
        if isinstance(file, Generated):
            modules = {alias: self.load(each) for alias, each in file.imports.items()}
            return self._finish(_Module(file.file, file.source, modules=modules, generated=True))
        if module := self._modules.get(file.resolve()):
            return module
        importer = self._modules[file.resolve()] = _Module(file)
        self._importers.append(importer)
        importer.source = self.preprocessor.read(file, lambda text, place: self._import(importer, text, place))
        self._importers.pop()
        self._adapt(importer)
        return self._finish(importer)

    def _adapt(self, importer: _Module) -> None:
        """For a file that was written for the Rust LunCo, whose `lunco::noise` has another `fbm`."""
        if "bevy_pbr::mesh_bindings" in (modules := {importer.paths.get(name) for name in importer.modules}):
            text = re.sub(r"\bmesh\[([^\[\]]*)\]", r"mesh(\1)", importer.source.text)
            importer.source = Source(text, importer.source.origins)
        if not (ours := importer.modules.get("lunco::noise")):
            return
        unknown = any(module is ours and item not in ours.names for module, item, _ in importer.items.values())
        foreign = unknown or not modules.isdisjoint(BEVY_FILES)
        if foreign and (file := self._find("lunco://wgsl/rust/noise.wgsl", importer.file.parent)):
            theirs = self.load(file)
            importer.modules |= {name: theirs for name, module in importer.modules.items() if module is ours}
            importer.items |= {name: (theirs, *item[1:]) for name, item in importer.items.items() if item[0] is ours}

    def _finish(self, importer: _Module) -> _Module:
        depth = 0
        for found in _DECLARATION.finditer(importer.source.text):
            depth += (found[0] == "{") - (found[0] == "}")
            if found[1] and not depth:
                importer.names[found[1]] = found[1]
        self.finished.append(importer)
        return importer

    def _import(self, importer: _Module, text: str, place: Place) -> None:
        limits.IMPORTS.require(len(self._importers), place)
        for path in _spread(text, place):
            if not (parts := _IMPORT.fullmatch(path)):
                raise refusal(f"cannot read the import {path}", _REMEDY, place)
            if parts["path"]:
                whole, _, last = parts["path"].rpartition("::")
                choices = [(parts["path"], ""), (whole, last)]
                found = next(((m, s, i) for s, i in choices if (m := self._named(s, importer.file.parent))), None)
            else:
                file = self._find(parts["file"], importer.file.parent)
                found = (self.load(file), file.stem, parts["item"]) if file else None
            if not found and parts["path"] and is_lacking(parts["path"], (*_SUPPLIED, *BEVY_FILES)):
                importer.lacking["::".join(parts["path"].split("::")[:2])] = place
                importer.paths |= dict.fromkeys((parts["path"], whole, parts["alias"] or last), parts["path"])
                continue
            if not found:
                meant = near(parts["path"] or "", (*_SUPPLIED, *BEVY_FILES))
                raise refusal(f"cannot find the import {path}", f"Did you mean {meant}?" if meant else _REMEDY, place)
            module, spelling, item = found
            if module in self._importers:
                names = (each.file.name for each in (*self._importers[self._importers.index(module) :], module))
                remedy = "Each is included once. Move what they share into a file of its own."
                self._diagnostics.warning(place, f"these imports form a cycle: {' → '.join(names)}", remedy)
            importer.modules |= dict.fromkeys((spelling, spelling.rpartition("::")[2]), module)
            ways = spelling, spelling.rpartition("::")[2], parts["alias"] or item or spelling
            importer.paths |= dict.fromkeys(ways, spelling)
            if item:
                importer.items[parts["alias"] or item] = module, item, place
            elif parts["alias"]:
                importer.modules[parts["alias"]] = module

    def _named(self, path: str, folder: Path) -> _Module | None:
        """A library's module, or else the file nearby that gives itself this path."""
        if path in _SUPPLIED:
            return self.prelude
        if path.startswith(_SUPPLIED) or not path:
            return None
        if path in BEVY_FILES and (file := self._find(f"lunco://wgsl/{path.replace('::', '/')}.wgsl", folder)):
            return self.load(file)
        library = re.fullmatch(r"lunco::(\w+)", path)
        if library and (file := self._find(f"lunco://wgsl/{library[1]}.wgsl", folder)):
            return self.load(file)
        if path.startswith("lunco::") and not library:
            return None
        nearby = (*self._modules, *self._shaders_in(folder))
        return next((self.load(file) for file in nearby if path in self._claims(file)), None)


def _shaders_in(folder: Path) -> list[Path]:
    return sorted(file.resolve() for file in folder.glob("*.[wW][gG][sS][lL]") if file.is_file())


def _claims(file: Path) -> set[str]:
    return set(re.findall(r"(?m)^[^\S\n]*#define_import_path\s+([\w:]+)", read_text(file)))


def _spread(text: str, place: Place) -> list[str]:
    """`a::{b, c::{d, e as f}}` as `a::b`, `a::c::d` and `a::c::e as f`."""
    text = re.sub(r"(?<!\s)\s*(::|[{},])\s*|(::|[{},])\s*", r"\1\2", text.strip().removesuffix(";"))
    while inner := re.search(r'((?:"[^"]*"|(?<![\w:]))[\w:]*+)\{([^{}]*)\}', text):
        limits.WGSL_LINE.require(len(text) + len(inner[1]) * inner[2].count(","), place)
        spread = ",".join(inner[1] + item for item in inner[2].split(",") if item)
        text = text[: inner.start()] + spread + text[inner.end() :]
    return [path.strip() for path in text.split(",")]


def _visible(module: _Module) -> dict[str, str]:
    """The names that a module has without asking for them one by one. The nearest declaration wins."""
    reached, names = [module], dict[str, str]()
    for each in reached:
        names = each.names | names
        reached += (other for other in each.modules.values() if other not in reached)
    return names


def _member(importer: _Module, spelling: str, module: _Module, name: str, place: Place) -> str:
    if name in (names := _visible(module)):
        return names[name]
    path = importer.paths.get(spelling, "")
    if not is_lacking(f"{path}::{name}", (f"{path}::{each}" for each in names)):
        raise refusal(
            f"{path if path.startswith('bevy_') else module.file.name} has no {name}", suggest(name, names), place
        )
    importer.lacking.setdefault(f"{path}::{name}", place)
    return name


def _resolve(module: _Module, lacking: dict[str, Place] | None = None) -> Source:
    """A module's text, with each name as the joined text has it."""
    source, in_struct = module.source, False
    scope = {} if module.generated else _visible(module)
    scope |= {name: _member(module, name, *item) for name, item in module.items.items()} | module.names

    def rename(found: re.Match[str]) -> str:
        nonlocal in_struct
        in_struct = found[0] == "struct" or (in_struct and not found["end"])
        if not found["name"] or (in_struct and _COLON.match(source.text, found.end())):
            return found[0]
        path, _, name = found[0].rpartition("::")
        if not path:
            return scope.get(name, name)
        if (
            path not in module.modules
            and module.lacking
            and any(f"::{path}::" in f"::{each}::" for each in module.paths)
        ):
            return name
        if path not in module.modules:
            raise refusal(f"{path} is not imported", _REMEDY, source.place(found.start()))
        return _member(module, path, module.modules[path], name, source.place(found.start()))

    text = _NAME.sub(rename, source.text)
    for path, place in module.lacking.items():
        if lacking is None:
            raise refusal(f"lunco has no {path}", _REMEDY, place)
        lacking.setdefault(path, place)
    return Source(text, source.origins)
