"""From a `.mo` file to an FMU, through the cache.

sources   find the class and its packages
frontend  parse and flatten (rumoca)
system    mark events, match, sort and solve
emit      write C             describe  write modelDescription.xml
"""

from __future__ import annotations

import functools
import importlib.util
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lunco.modelica.sources import Sources, content_key, gather
from lunco.native import LIBRARY_SUFFIX, PLATFORM, cached, compile_library, digest

_HERE = Path(__file__).parent
_RUNTIME = _HERE / "runtime"
_FILES = ("modelDescription.xml", "model.c")


@dataclass(frozen=True)
class Translation:
    """A model as C and XML. Making one needs no C compiler and loads no binary."""

    class_name: str
    #: Holds `modelDescription.xml`.
    folder: Path

    def compile(self) -> Path:
        """The folder of the unpacked FMU, with a binary for this machine."""
        contents = [(self.folder / name).read_bytes() for name in _FILES]
        return cached("fmus", digest(*contents, _own_code(), PLATFORM), self._compile)

    def _compile(self, folder: Path) -> None:
        fmpy = importlib.util.find_spec("fmpy")
        assert fmpy and fmpy.origin
        binary = folder / "binaries" / PLATFORM / f"model{LIBRARY_SUFFIX}"
        binary.parent.mkdir(parents=True)
        shutil.copy(self.folder / "modelDescription.xml", folder)
        sources = [self.folder / "model.c", *sorted(_RUNTIME.glob("*.c"))]
        compile_library(sources, binary, [_RUNTIME, Path(fmpy.origin).with_name("c-code")])


def translate(
    file: Path,
    class_name: str | None = None,
    libraries: Sequence[Path] = (),
    modifiers: Mapping[str, str] | None = None,
) -> Translation:
    """Translate a class of `file`, by default its first model. `modifiers` give parameters as Modelica text."""
    sources = gather(file, class_name, libraries)
    changes = dict(sorted((modifiers or {}).items()))
    packages = map(content_key, sources.packages.values())
    key = digest(sources.class_name, file.name, repr(changes), _own_code(), *packages)
    return Translation(sources.class_name, cached("models", key, functools.partial(_write, sources, changes)))


def _write(sources: Sources, modifiers: Mapping[str, str], folder: Path) -> None:
    # Imported here, so that a warm cache needs neither rumoca nor the time that these take to import.
    from lunco.modelica.describe import describe
    from lunco.modelica.emit import emit_c
    from lunco.modelica.frontend import flatten
    from lunco.modelica.system import build_system

    system = build_system(flatten(sources, modifiers))
    token = digest(emit_c(system, ""))
    (folder / "model.c").write_text(emit_c(system, token))
    (folder / "modelDescription.xml").write_bytes(describe(system, token))


@functools.cache
def _own_code() -> str:
    """A hash of this package, so that a changed compiler builds afresh."""
    files = sorted(path for path in _HERE.rglob("*") if path.suffix in (".py", ".c", ".h", ".in"))
    return digest(*(path.read_bytes() for path in files))
