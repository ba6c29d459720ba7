"""Reads `twin.toml`, which gives a folder a name for `twin://` paths, a scene to open, and child twins."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Place, refusal
from lunco.text import suggest
from lunco.toml import Entry, read_toml

MANIFEST = "twin.toml"
_KEYS = ("name", "version", "description", "uuid", "default_perspective", "children", "journal", "usd")


@dataclass(frozen=True)
class _Manifest:
    name: str
    usd: Entry
    #: The folders of its local children, by the names that it gives them.
    children: Mapping[str, Path]


def is_twin(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST)  # noqa: PTH113 (a folder that cannot be entered is none)


def default_scene(given: Path) -> Path:
    """The scene of a twin that is given as its folder or its manifest. Any other path is given back."""
    if given.is_dir():
        if not is_twin(given):
            remedy = f"Give a USD file. {suggest('', _scenes(given, ['*']))}".strip()
            raise refusal(f"is a folder with no {MANIFEST}", remedy, Place(str(given)))
        given /= MANIFEST
    elif given.name.lower() != MANIFEST:
        return given
    usd, folder = _read(given).usd, given.parent
    if "default_scene" not in usd:
        globs = [each.string() for each in usd.get("scenes", ["*", "*/*"]).items()]
        offer = suggest("", _scenes(folder, globs))
        remedy = f'Add `default_scene = "FILE.usda"` under [usd], or give a scene\'s own path. {offer}'
        raise refusal("names no scene to open", remedy.strip(), Place(str(given)))
    if not (scene := _path(folder, usd["default_scene"])).is_file():
        remedy = suggest(scene.name, _scenes(scene.parent, ["*"]), "Give a path from the twin's folder.")
        raise usd["default_scene"].refusal(f"there is no file {scene}", remedy)
    return scene


def find_twins(folders: Iterable[Path]) -> dict[str, Path]:
    """The twins among `folders` and all their descendants, by name. Of two with one name, the first has it."""
    named, seen = dict[str, Path](), set[Path]()
    pending = [("", folder) for folder in folders if is_twin(folder)]
    for alias, folder in pending:
        if alias:
            named.setdefault(alias, folder)
        if folder not in seen and is_twin(folder):
            seen.add(folder)
            manifest = _read(folder / MANIFEST)
            named.setdefault(manifest.name, folder)
            pending += [(name, child.resolve()) for name, child in manifest.children.items()]
    return named


def _read(file: Path) -> _Manifest:
    top = read_toml(file).table(_KEYS)
    top["version"].string()
    top.get("journal", {}).table(["persist"])
    children = {}
    for child in top.get("children", []).items():
        if child.table(["name", "path", "url"]).one_of(["path", "url"]) == "path":
            children[child["name"].string()] = _path(file.parent, child["path"])
    return _Manifest(top["name"].string(), top.get("usd", {}).table(["default_scene", "scenes"]), children)


def _path(folder: Path, entry: Entry) -> Path:
    return folder / entry.string().replace("\\", "/")


def _scenes(folder: Path, globs: Iterable[str]) -> list[str]:
    try:
        found = [file for glob in globs for file in folder.glob(glob + "/*" * glob.endswith("**"))]
    except (ValueError, NotImplementedError):  # a pattern that pathlib does not take
        return []
    return [file.relative_to(folder).as_posix() for file in found if file.suffix.lower().startswith(".usd")]
