"""Opens a `.lunco` pack, which is an untrusted file."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lunco.errors import Diagnostic, InputError, Place, refusal, show_as
from lunco.fmi.archive import inner_path, unpack
from lunco.fmi.prebuilt import Build, Order
from lunco.native import PLATFORM, SEAL, file_digest, offer_libraries
from lunco.simulation.packs.routines import fingerprint
from lunco.simulation.provenance.inputs import sha256
from lunco.simulation.values import Value
from lunco.stage.assets import Packed
from lunco.text import Typed, note_file

SUFFIX = ".lunco"
FORMAT = 1
INDEX = "pack.json"
#: The folders of the files that came from the shipped library, and of lunco's own compiled C.
LIBRARY, ROUTINES = "library", "routines"
_AGAIN = "Get a whole copy, or make it again with `lunco pack`."


@dataclass(frozen=True)
class Pack:
    """Its paths lead into the unpacked copy, which is in the cache and is never written to."""

    file: Path
    sha256: str
    folder: Path
    stage: Path
    #: The options that it was made with. Of the libraries, only the names are left.
    dt: float | None
    values: Mapping[str, Value]
    layers: Sequence[Path]
    variants: Sequence[str]
    libraries: Sequence[str]
    assets: Packed
    #: What the manifest calls each file.
    names: Mapping[Path, str]
    fmus: Mapping[Order, Build]
    platform: str
    versions: Mapping[str, str]
    #: The `fingerprint` of the lunco that made it.
    routines: str
    #: Its tables of stimulus.
    tables: Sequence[Path] = ()

    def binaries(self, *, trusted: bool, libraries: bool) -> tuple[Mapping[Order, Build], list[Diagnostic]]:
        """Offers its routines. Gives the FMUs that can be used, and warnings about what has to be built again."""
        why, fmus = [], self.fmus
        if self.platform != PLATFORM:
            why.append(f"was made for {self.platform}, so its models and lunco's routines are built from their sources")
            fmus = {}
        else:
            offer_libraries(self.folder / ROUTINES, str(self.file), trusted=trusted)
            if self.routines != fingerprint():
                maker = f"lunco {self.versions.get('lunco', 'of another version')}"
                why.append(f"was made by a {maker} whose routines differ from this one's, so those are built again")
        if fmus and libraries:
            why.append("has its models built from their sources, since --library may change them")
            fmus = {}
        if fmus and not trusted and os.name != "posix":
            why.append("has its models built from their sources, since Windows has no workers for untrusted FMUs")
            fmus = {}
        remedy = "That needs a C compiler, and results may differ from those where it was made."
        return fmus, [Diagnostic("warning", Place(str(self.file)), each, remedy) for each in why]


def open_pack(file: Path, shown: Path | None = None) -> Pack:
    """Errors name it as `shown`, if that is given."""
    place = Place(str(shown or file))
    if not note_file(file).is_file():
        raise refusal("no such file", "Give the path of a pack.", place)
    try:
        folder = unpack(file)
    except InputError as error:
        found = error.diagnostics[0]
        raise (
            InputError(replace(found, place=place, remedy=_AGAIN)) if found.place.file == str(file) else error
        ) from None
    show_as(folder, str(place))
    if not (folder / INDEX).is_file():
        raise refusal(f"is not a pack: it has no {INDEX}", "Make one with `lunco pack`.", place)
    try:
        index = json.loads((folder / INDEX).read_bytes())
        if (version := _a(int, index["format"])) > FORMAT:
            message = f"is a pack of format {version}, and this lunco reads up to {FORMAT}"
            raise refusal(message, "Install a later lunco.", place)
        _require_whole(folder, _a(dict, index["entries"]))
        return _read(index, shown or file, sha256(file), folder)
    except KeyError as error:
        raise refusal(f"is damaged: {INDEX} lacks {error}", _AGAIN, place) from None
    except (ValueError, TypeError, RecursionError) as error:
        raise refusal(f"is damaged: {error}", _AGAIN, place) from None


def _a(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{INDEX} has {str(value)[:60]!r} in the wrong place")
    return value


def _require_whole(folder: Path, entries: Mapping[str, str]) -> None:
    """An edited source would no longer be what its FMU was built from."""
    present = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()} - {SEAL, INDEX}
    for name in sorted(present ^ entries.keys()):
        raise ValueError(f"{name!r} is {'missing' if name in entries else f'not listed in {INDEX}'}")
    for name, hashed in entries.items():
        if not _a(str, hashed).startswith(file_digest(folder / name)):
            raise ValueError(f"{name!r} has been changed since it was packed")


def _read(index: Any, file: Path, hashed: str, folder: Path) -> Pack:
    def inside(name: str) -> Path:
        if not inner_path(_a(str, name)) or "\0" in name:
            raise ValueError(f"{INDEX} names {name[:200]!r}, which is outside the pack")
        return folder / str(inner_path(name))

    def listed(name: str) -> Path:
        if (path := inside(name)) and name not in index["entries"]:
            raise ValueError(f"{name[:200]!r} is missing")
        return path

    def paths(names: Any) -> tuple[Path, ...]:
        return tuple(map(inside, _a(list, names)))

    def words(texts: Any) -> list[str]:
        return [_a(str, each) for each in _a(list, texts)]

    def build(entry: Any) -> Build:
        built = inside(entry["folder"])
        return Build(lambda: built, frozenset(paths(entry["read"])))

    options = index["options"]
    answers = {
        (None if beside is None else inside(beside), _a(str, asset)): None if target is None else listed(target)
        for beside, asset, target in index["assets"]
    }
    return Pack(
        file=file,
        sha256=hashed,
        folder=folder,
        stage=listed(index["stage"]),
        dt=_a(float | int | None, options["dt"]),
        values={address: _decoded(value) for address, value in _a(dict, options["set"]).items()},
        layers=paths(options["layers"]),
        variants=words(options["variants"]),
        libraries=words(options["libraries"]),
        assets=Packed(answers, paths(index["roots"]), paths(index["packages"]), folder / LIBRARY),
        names={inside(entry): _a(str, name) for entry, name in _a(dict, index["names"]).items()},
        fmus={Order(paths(each["files"]), _a(str, each["terms"])): build(each) for each in index["fmus"]},
        platform=_a(str, index["platform"]),
        versions={name: _a(str, version) for name, version in _a(dict, index["versions"]).items()},
        routines=_a(str, index["routines"]),
        tables=paths(_a(dict, options).get("inputs", [])),
    )


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return Typed(_a(str, value["typed"])) if "typed" in value else bytes.fromhex(value["hex"])
    return list(map(_decoded, value)) if isinstance(value, list) else _a(str | int | float, value)
