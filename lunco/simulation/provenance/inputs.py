"""The files that a twin has read: what they held at the time, and names for them that hold no absolute path."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from pxr import Sdf

from lunco.errors import Place, refusal
from lunco.stage import Stage
from lunco.stage.assets import SCHEME
from lunco.text import SHIPPED

_PACKAGE = Path(__file__).resolve().parents[2]
#: A file of this many bytes is hashed only if someone asks.
_LARGE = 16 << 20


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_shipped(path: Path) -> bool:
    return any(path.is_relative_to(SHIPPED / name) for name in ("stages", "wgsl", "fmus"))


def is_input(file: Path) -> bool:
    """lunco's version stands for its own files."""
    return (is_shipped(file) or not file.is_relative_to(_PACKAGE)) and os.path.isfile(file)  # noqa: PTH113


def _stamp(file: Path) -> tuple[int, int, int]:
    found = file.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


class Inputs:
    """It grows when a spawn reads more."""

    def __init__(self, stage: Stage, known: Mapping[Path, str] | None = None) -> None:
        """`known` files keep those names."""
        root = stage.layers.root_file(stage.usd)
        self._home, self._known = root.parent if root and not known else Path.cwd(), known or {}
        #: The name of the root layer.
        self.stage = self.name(root) if root else "(in memory)"
        self._read: dict[Path, str | tuple[int, int, int]] = {}
        #: The hashes of the layers that are in memory only, or edited there.
        self.unsaved: dict[str, str] = {}
        for number, layer in enumerate(stage.layers.unsaved(), 1):
            name = Sdf.Layer.GetDisplayNameFromIdentifier(layer.identifier)
            self.unsaved[f"(in memory {number}) {Path(name).name}".strip()] = text_hash(layer)

    def update(self, stage: Stage) -> None:
        """Take in what has been read since the last time."""
        used = stage.usd.GetUsedLayers(includeClipLayers=True)  # USD opens value clips by itself
        stage.assets.files.update(Path(layer.realPath) for layer in used if layer.realPath)
        for file in stage.assets.files - self._read.keys():
            with suppress(OSError):  # whoever needs the file reports it
                if is_input(file) and not stage.layers.origin(file):
                    self._read[file] = sha256(file) if (stamp := _stamp(file))[1] < _LARGE else stamp

    def hashes(self) -> dict[Path, str]:
        """The SHA-256 of each file as it was read. A link is listed as well as its target."""
        for file, known in self._read.items():
            if not isinstance(known, str):
                if not file.is_file() or _stamp(file) != known:
                    raise refusal("has changed since the stage was opened", "Open the stage again.", Place(str(file)))
                self._read[file] = sha256(file)
        return {file: str(known) for file, known in sorted(self._read.items())}

    def names(self, more: Collection[Path] = ()) -> dict[Path, str]:
        """Of what was read, and of `more`. A link has the name of its target."""
        named, taken = dict[Path, str](), set(self._known.values())
        for file in dict.fromkeys(file.resolve() for file in (*sorted(self._read), *sorted(more))):
            named[file] = name = self.name(file)
            while file not in self._known and name in taken:
                named[file] = name = f"{name}'"
            taken.add(name)
        return {file: named[file.resolve()] for file in (*self._read, *more)}

    def name(self, file: Path) -> str:
        if (file := file.resolve()) in self._known:
            return self._known[file]
        if is_shipped(file):
            return SCHEME + file.relative_to(SHIPPED).as_posix()
        if file.parts[:2] == self._home.parts[:2]:  # they share more than the root of the file system
            return Path(os.path.relpath(file, self._home)).as_posix()
        return f"(elsewhere) {file.parent.name}/{file.name}"


def text_hash(layer: Sdf.Layer) -> str:
    return hashlib.sha256(layer.ExportToString().encode()).hexdigest()
