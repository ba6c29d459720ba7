"""From Modelica to an FMU, through the cache."""

from __future__ import annotations

import functools
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template

from lunco.errors import Diagnostic, InputError, ModelError, Place, refusal
from lunco.modelica.front.library import Library
from lunco.modelica.omc import HOW_TO_GET, Export, Omc, export, find_omc
from lunco.modelica.package import write_archive
from lunco.modelica.request import Network, Source, UnsupportedError, sources_of
from lunco.native import PLATFORM, cached, compile_library, digest, fmpy_folder, library_suffix
from lunco.text import counted

_HERE = Path(__file__).parent
_RUNTIME = _HERE / "runtime"
_DESCRIPTION = "modelDescription.xml"


@dataclass(frozen=True)
class Translation:
    """A model as C and XML. Making one needs no C compiler and loads no binary."""

    identifier: str
    #: Holds `modelDescription.xml`.
    folder: Path
    #: Notes and warnings.
    diagnostics: tuple[Diagnostic, ...] = ()

    def compile(self, platform: str = PLATFORM) -> Path:
        """The folder of the unpacked FMU, with a binary for one platform."""

        def build(folder: Path) -> None:
            (folder / self._binary(platform)).parent.mkdir(parents=True)
            shutil.copy(self.folder / _DESCRIPTION, folder)
            sources = [self.folder / "model.c", *sorted(_RUNTIME.glob("*.c"))]
            includes = [_RUNTIME, fmpy_folder() / "c-code"]
            compile_library(sources, folder / self._binary(platform), includes, platform)

        return cached("fmus", digest((self.folder / _DESCRIPTION).read_bytes(), _own_code(), platform), build)

    def _binary(self, platform: str) -> str:
        return f"binaries/{platform}/{self.identifier}{library_suffix(platform)}"

    def package(self, file: Path, platforms: Sequence[str]) -> None:
        """Write a standalone FMU with its sources. The same model gives the same entries."""
        sources = [self.folder / "model.c", *sorted(_RUNTIME.glob("*.[ch]"))]
        listed = "\n".join(f'      <SourceFile name="{path.name}"/>' for path in sources if path.suffix == ".c")
        recipe = Template((_HERE / "templates" / "buildDescription.xml.in").read_text())
        entries = {
            _DESCRIPTION: (self.folder / _DESCRIPTION).read_bytes(),
            "sources/buildDescription.xml": recipe.substitute(identifier=self.identifier, files=listed).encode(),
            **{f"sources/{path.name}": path.read_bytes() for path in sources},
            **{self._binary(each): (self.compile(each) / self._binary(each)).read_bytes() for each in platforms},
        }
        write_archive(file, entries)


def search_path(libraries: Sequence[Path], roots: Sequence[Path], twins: Sequence[Path] = ()) -> list[Path]:
    """Where packages are looked for: the caller's libraries, each twin's folder, MODELICAPATH, `fmus` or `models` in
    each root, and last those that OpenModelica has installed.
    """
    listed = (Path(folder) for folder in os.environ.get("MODELICAPATH", "").split(os.pathsep) if folder)
    home = os.environ.get("APPDATA") or os.environ.get("HOME")
    installed = [Path(home, ".openmodelica", "libraries")] if home else []
    own = (twin / name for twin in twins for name in ("", "fmus", "models"))
    return [*libraries, *own, *listed, *(root / name for root in roots for name in ("fmus", "models")), *installed]


def translate_with(
    compiler: str, request: Source | Network, libraries: Sequence[Path] = (), values: Mapping[str, float] | None = None
) -> Translation | Export:
    """As `translate`, by one of `COMPILERS`."""
    if compiler == "openmodelica":
        return _export(request, libraries, values or {})
    try:
        return translate(request, libraries, values)
    except UnsupportedError as error:
        (reason,) = error.diagnostics
    if compiler == "lunco" or not find_omc():
        how = HOW_TO_GET if compiler == "auto" else 'Choose the compiler "auto" or "openmodelica".'
        raise ModelError(replace(reason, remedy=f"{reason.remedy} Or let OpenModelica compile it. {how}"))
    try:
        made = _export(request, libraries, values or {})
    except InputError as error:
        raise ModelError(
            replace(reason, remedy="OpenModelica was tried, and failed too."), *error.diagnostics
        ) from None
    why = f"is compiled by OpenModelica, since lunco's own compiler refuses it: {reason.place}: {reason.message}"
    return replace(made, diagnostics=(Diagnostic("note", made.omc.place, why), *made.diagnostics))


def _export(request: Source | Network, libraries: Sequence[Path], values: Mapping[str, float]) -> Export:
    from lunco.modelica.passes import full_names

    sources, library = _open(request, libraries)
    place = request.place if isinstance(request, Network) else Place(str(request.file))
    classes, files = full_names(sources, library), [source.file for source in sources]
    if not (program := find_omc()):
        raise ModelError(Diagnostic("error", place, "OpenModelica is asked for, but omc is not found", HOW_TO_GET))
    first: dict[str, Path] = {}
    for name, file in zip(classes, files, strict=True):
        if library.text(first.setdefault(name, file)) != library.text(file):
            message = f"OpenModelica cannot load two classes named {name}, from {first[name]} and {file}"
            raise refusal(message, "Rename one.", place)
    return export(Omc(program, library.reached(files), place), request, classes, values)


def _open(request: Source | Network, libraries: Sequence[Path]) -> tuple[list[Source], Library]:
    sources = sources_of(request)
    return sources, Library([source.file for source in sources], libraries)


def translate(
    request: Source | Network, libraries: Sequence[Path] = (), values: Mapping[str, float] | None = None
) -> Translation:
    """By lunco's own compiler. `values` replace those of parameters, also structural ones."""
    sources, library = _open(request, libraries)
    given = dict(sorted((values or {}).items()))

    def write(folder: Path) -> None:
        # Imported here, so that a warm cache is spared the time that the compiler takes to import.
        from lunco.modelica.describe import identifier_of
        from lunco.modelica.passes import compile_to_text

        model, code, description = compile_to_text(request, library, given)
        (folder / "model.c").write_text(code)
        (folder / _DESCRIPTION).write_bytes(description)
        # A copy of the files in another folder shares this entry, so it holds no folder.
        yielded = [(name, Path(place.file).name, place.line) for name, place in model.yielded.items()]
        (folder / "about.json").write_text(json.dumps([identifier_of(model.name), library.fingerprints(), yielded]))

    # Which library files a model reads is known only once it is translated. So an entry lists them, and if they
    # have changed since, what they are now leads to another entry.
    key = digest(
        _own_code(),
        repr(given),
        wiring_of(request),
        *(
            part
            for source in sources
            for part in (source.file.name, source.class_name or "", library.text(source.file))
        ),
    )
    while True:
        folder = cached("models", key, write)
        identifier, needs, yielded = json.loads((folder / "about.json").read_text())
        if (present := library.fingerprints(list(needs))) == needs:
            return Translation(identifier, folder, tuple(_yield_warnings(yielded, sources)))
        key = digest(key, json.dumps(present))


def _yield_warnings(yielded: Sequence[tuple[str, str, int]], sources: Sequence[Source]) -> Iterator[Diagnostic]:
    """One for each file that sets inputs which have defaults."""
    paths = {source.file.name: str(source.file) for source in sources}
    for file in dict.fromkeys(file for _, file, _ in yielded):
        (line, name), *rest = sorted((line or 0, name) for name, where, line in yielded if where == file)
        more = f" (and so for {counted(len(rest), 'more input')})" if rest else ""
        yield Diagnostic(
            "warning",
            Place(paths.get(file, file), line or None),
            f"{name} has a default and is also set here, so the default is read as a fallback{more}",
            "Standard Modelica counts both. For other tools, set the input in a modifier, or remove its default.",
        )


def wiring_of(request: Source | Network) -> str:
    """What a network is, apart from its files and from where it was authored."""
    if isinstance(request, Source):
        return ""
    joined = [(each.first, each.second) for each in request.connections]
    links = [(each.sink, each.sources, each.factor, each.offset) for each in request.links]
    return repr((request.name, [name for name, _ in request.components], joined, links))


@functools.cache
def _own_code() -> str:
    """A hash of this package, so that a changed compiler builds afresh."""
    files = sorted(path for path in _HERE.rglob("*") if path.suffix in (".py", ".c", ".h", ".in"))
    return digest(*(path.read_bytes() for path in files))
