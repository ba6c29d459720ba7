"""Finds classes in files and folders, and reads each file only when a name leads to it."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lunco.native import digest
from lunco.text import read_text

_WITHIN = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+within\s+([\w.\s]*);", re.DOTALL)
_WORD = re.compile(r""""(?:[^"\\]++|\\.)*+"|//[^\n]*|/\*.*?\*/|(\w+)""", re.DOTALL)
_MOST_SCANNED = 200


class Library:
    """The files that the classes of one translation may come from."""

    def __init__(self, files: Sequence[Path], folders: Sequence[Path]) -> None:
        """A file's own folder, or the one that holds its outermost package, comes before `folders`."""
        self.text = functools.cache(read_text)
        self._folders = list(dict.fromkeys([*map(self._home, files), *folders]))
        self._found: dict[str, Path | None] = {}

    def _home(self, file: Path) -> Path:
        found = _WITHIN.match(self.text(file))
        packages = re.findall(r"\w+", found[1]) if found else []
        folder = file.parent.parent if file.stem == "package" else file.parent
        for name in reversed(packages):
            if folder.name.split(" ")[0] != name:
                return file.parent  # a copy from outside its package
            folder = folder.parent
        return folder

    def locate(self, name: str) -> Path | None:
        """The file that holds just the class with this full name, or the `package.mo` of its folder."""
        if name not in self._found:
            package, _, last = name.rpartition(".")
            outer = self.locate(package) if package else None
            folders = ([outer.parent] if outer and outer.stem == "package" else []) if package else self._folders
            places = (path for folder in folders for path in _candidates(folder, last, top=not package))
            self._found[name] = next(filter(os.path.isfile, places), None) if re.fullmatch(r"\w+", last) else None
        return self._found[name]

    def reached(self, files: Sequence[Path]) -> list[Path]:
        """The files and top-level packages to load for `files`, for a compiler that cannot look them up itself."""
        stems = {re.split(r"[ .]", path.name)[0] for folder in self._folders for path in (folder, *folder.glob("*"))}
        found, waiting = dict[str, Path](), list(files)
        for file in waiting:
            members = list(file.parent.rglob("*.[mM][oO]")) if file.stem == "package" else [file]
            for member in members if len(members) < _MOST_SCANNED else [file]:  # a large library says what it `uses`
                for name in sorted(stems.intersection(_WORD.findall(self.text(member))) - found.keys()):
                    if top := self.locate(name):
                        found[name] = top
                        waiting.append(top)
        packages = [top.parent for top in found.values() if top.stem == "package"]
        alone = [file for file in files if not any(map(file.is_relative_to, packages))]
        return [*(top for top in found.values() if top not in alone), *dict.fromkeys(alone)]  # the last loaded wins

    def fingerprints(self, names: Sequence[str] | None = None) -> dict[str, str]:
        """What stands behind some names now; by default, behind all that have been asked for."""
        files = {name: self.locate(name) for name in (list(self._found) if names is None else names)}
        return {name: digest(file.name, self.text(file)) if file else "" for name, file in sorted(files.items())}


def _candidates(folder: Path, name: str, *, top: bool) -> list[Path]:
    """A library's folder may carry its version, as `Modelica 4.1.0` does, and may itself be what the user named."""
    found = []
    for end in (".mo", ".MO"):
        found += [folder / name / f"package{end}", folder / f"{name}{end}"]
        if top:
            found += sorted(folder.glob(f"{name} */package{end}"), reverse=True) + sorted(folder.glob(f"{name} *{end}"))
            found += [folder / f"package{end}"] if folder.name.split(" ")[0] == name else []
    return found
