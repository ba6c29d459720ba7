"""Finds a foreign FMU's binary for this machine, or compiles one from its sources."""

from __future__ import annotations

import functools
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lunco.errors import Diagnostic, InputError, Place, refusal
from lunco.fmi.archive import inner_path, read_xml
from lunco.native import PLATFORM, SEAL, cached, compile_foreign, digest, fmpy_folder, library_suffix

_HEADERS = fmpy_folder() / "c-code"
_RECIPE = "sources/buildDescription.xml"
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_REMEDY = f"Export it with a binary for {PLATFORM}."


@dataclass(frozen=True)
class _Recipe:
    """Each C file with the options that lunco has made for it, and the FMU's own options, which are not used."""

    units: tuple[tuple[Path, tuple[str, ...]], ...]
    ignored: tuple[str, ...] = ()


def with_binary(
    file: Path, folder: Path, version: int, identifiers: Sequence[str]
) -> tuple[Callable[[], Path] | None, list[Diagnostic]]:
    """A function that gives the unpacked `file` with a binary for the first identifier at least, and warnings.

    Nothing is compiled until that function is called. There is none if `folder` has that binary.
    """
    import fmpy  # slow, and a stage of Modelica models has no need of it

    needed = fmpy.platform if version == 2 else fmpy.platform_tuple
    binaries = {name: Path("binaries", needed, name + library_suffix()) for name in identifiers}
    missing = [name for name, binary in binaries.items() if not (folder / binary).is_file()]
    if identifiers[0] not in missing:
        return None, []
    recipes = {name: _read_recipe(file, folder, name) for name in missing}
    if not recipes[identifiers[0]].units:
        offered = ", ".join(sorted({path.parent.name for path in folder.glob("binaries/*/*")})) or "none"
        lacks = binaries[identifiers[0]].name if any(folder.glob(f"binaries/{needed}/*")) else "binary"
        sources = "no list of sources for it" if any(folder.glob("sources/*")) else "no sources to compile"
        remedy = f"Export it for {needed}, or with its C sources."
        raise refusal(f"has no {lacks} for {needed}; it has {offered}, and {sources}", remedy)

    def build(scratch: Path) -> None:
        for each in folder.iterdir():
            if each.name not in (SEAL, "sources"):
                (shutil.copytree if each.is_dir() else shutil.copy)(each, scratch / each.name)
        (scratch / "binaries" / needed).mkdir(parents=True, exist_ok=True)
        for name, recipe in recipes.items():
            common = [f"-I{folder / 'sources'}", f"-I{_HEADERS}", *_unprefixed(name, version)]
            units = [(source, [*options, *common]) for source, options in recipe.units]
            if units and (errors := compile_foreign(units, scratch / binaries[name])):
                errors = errors.replace(f"{folder}{os.sep}", "")
                raise refusal(f"its sources do not compile:\n{errors}", _REMEDY, Place(str(file)))

    warnings = [
        Diagnostic("warning", Place(str(file)), f"is compiled without its compilerOptions: {options}", _REMEDY)
        for recipe in recipes.values()
        for options in recipe.ignored
    ]
    key = digest((folder / SEAL).read_bytes(), PLATFORM, Path(__file__).read_bytes())
    return functools.cache(lambda: cached("archives", key, build, foreign=True)), warnings


def _unprefixed(identifier: str, version: int) -> list[str]:
    """Sources may put the identifier before the name of each FMI function. These definitions take it off again."""
    functions = re.findall(r"FullName\((fmi\w+)\)", (_HEADERS / f"fmi{version}Functions.h").read_text())
    return [f"-D{identifier}_{name}={name}" for name in functions if _NAME.fullmatch(identifier)]


def _read_recipe(file: Path, folder: Path, identifier: str) -> _Recipe:
    listing = _RECIPE if (folder / _RECIPE).is_file() else "modelDescription.xml"
    shown = f"{file}/{listing}"
    root = read_xml(folder / listing, shown).getroot()

    def refused(element: Any, message: str) -> InputError:
        return refusal(message, _REMEDY, Place(shown, element.sourceline))

    def inside(element: Any) -> Path:
        if (name := inner_path(element.get("name", ""))) is None:
            raise refused(element, f"{element.get('name')!r} is outside the folder of the sources")
        return folder / "sources" / name

    def c_files(elements: list[Any]) -> list[Path]:
        for element in elements:
            if not (path := inside(element)).is_file():
                raise refused(element, f"the source file {element.get('name')!r} is missing")
            if path.suffix not in (".c", ".h", ".inc"):
                raise refused(element, f"{path.name} is not C, which is all that lunco compiles")
        return list(dict.fromkeys(path for path in map(inside, elements) if path.suffix == ".c"))

    def definition(element: Any) -> str:
        name, value = element.get("name", ""), element.get("value")
        if not _NAME.fullmatch(name) or not (value or "").isprintable():
            raise refused(element, f"{name!r} is not a valid preprocessor definition")
        return f"-D{name}" if value is None else f"-D{name}={value}"

    if listing != _RECIPE:
        lists = root.xpath("*[@modelIdentifier = $name]/SourceFiles[File]", name=identifier)
        return _Recipe(tuple((path, ()) for each in lists[:1] for path in c_files(each.findall("File"))))
    own = root.xpath("BuildConfiguration[@modelIdentifier = $name]", name=identifier) or root.xpath(
        "BuildConfiguration[last() = 1]"  # the only one, under whatever name
    )
    fitting = [each for platform in (PLATFORM, None) for each in own if each.get("platform") == platform]
    if not fitting:
        return _Recipe(())
    for library in fitting[0].iterfind("Library"):
        if library.get("name") not in ("m", "pthread"):
            raise refused(library, f"the sources need the library {library.get('name')}, which lunco does not link")
    units, groups = [], fitting[0].findall("SourceFileSet")
    for group in groups:
        required = group.xpath("PreprocessorDefinition[not(@optional = 'true' or @optional = '1')]")
        options = (*map(definition, required), *(f"-I{inside(each)}" for each in group.iterfind("IncludeDirectory")))
        units += [(path, options) for path in c_files(group.findall("SourceFile"))]
    return _Recipe(tuple(units), tuple(filter(None, (group.get("compilerOptions") for group in groups))))
