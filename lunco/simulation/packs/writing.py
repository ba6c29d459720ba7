"""Writes a twin as one `.lunco` file."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lunco import fmi
from lunco.drafts import replacing
from lunco.errors import Diagnostic, InputError, Place, refusal
from lunco.fmi.archive import inner_path
from lunco.fmi.loader import package_folders
from lunco.fmi.prebuilt import Build, Order
from lunco.native import PLATFORM, SEAL
from lunco.rigid.world import World
from lunco.simulation.packs.gathering import named_assets, whole_packages, with_variants
from lunco.simulation.packs.reading import FORMAT, INDEX, LIBRARY, ROUTINES, SUFFIX, Pack, open_pack
from lunco.simulation.packs.routines import build_routines, fingerprint
from lunco.simulation.provenance.inputs import is_input, is_shipped, sha256
from lunco.simulation.provenance.manifest import versions
from lunco.simulation.twin import PathLike, Twin, read_twin
from lunco.stage.assets import SCHEMES
from lunco.text import SHIPPED, Typed, full_path


def write_pack(twin: Twin, path: PathLike) -> list[Diagnostic]:
    """The same twin gives the same bytes. Gives warnings about the variants that could not be packed whole."""
    path, warnings = Path(path), list[Diagnostic]()
    root = _require_packable(twin, path)
    twins = with_variants(twin, warnings)
    read = {file for each in twins for file in each.recipe.inputs.hashes()}
    authored, named = named_assets(twin.stage)
    files = {file for file in read | named | whole_packages(read) if is_input(file)}
    layout = _Layout(files, root, twin.recipe.pack)
    entries = {layout.entry(file): file for file in sorted(files)}
    fmus = _add_fmus(twins, layout, entries, warnings)
    rigid = any(isinstance(each, World) for one in twins for each in one.participants)
    entries |= {f"{ROUTINES}/{file.parent.name}/{file.name}": file for file in build_routines(rigid=rigid)}
    index: dict[str, Any] = _index(twin, root, layout, files) | {
        "assets": _answers(twins, layout, files, authored),
        "fmus": fmus,
    }
    index["entries"] = hashes = {name: sha256(file) for name, file in sorted(entries.items())}
    for file, hashed in twin.recipe.inputs.hashes().items():
        if hashes.get(layout.entry(file)) != hashed:
            raise refusal("has changed since the stage was opened", "Open the stage again.", Place(str(file)))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        _write(draft, index, entries)
        _require_closed(twin, open_pack(draft, path))
    return warnings


def _require_packable(twin: Twin, path: Path) -> Path:
    """Gives the file of its root layer."""
    recipe, place = twin.recipe, Place(twin.stage.file)
    if path.suffix.lower() != SUFFIX or path.is_dir():
        raise refusal(f"only a {SUFFIX} file can be written", f"Name a {SUFFIX} file.", Place(str(path)))
    twin.stage.diagnostics.raise_errors()
    if recipe.from_memory or not (root := twin.stage.layers.root_file(twin.stage.usd)):
        raise refusal("a stage in memory cannot be packed", "Save it, and open it by its path.", place)
    if recipe.spawned:
        raise refusal("has changed during its run, so it cannot be packed", "Pack it as it was opened.", place)
    if recipe.participants:
        remedy = "Pack it without them, and give them again when the pack is opened."
        raise refusal("has participants in Python, which a pack cannot hold", remedy, place)
    return root


class _Layout:
    """Where files go. They keep their places relative to each other, as packages and imports need."""

    def __init__(self, files: Iterable[Path], root: Path, earlier: Pack | None) -> None:
        self._earlier = earlier
        groups: dict[tuple[str, ...], list[Path]] = {}
        for folder in sorted({file.parent for file in files}):
            if not self._fixed(folder):
                while any(folder.glob("package.[mM][oO]")) and len(folder.parts) > 2:  # its name is the package's
                    folder = folder.parent
                groups.setdefault(folder.parts[:2], []).append(folder)
        names = (f"files-{number}" for number in itertools.count(1))
        free = (name for name in names if not (earlier and (earlier.folder / name).exists()))
        self._tops = {
            group: (
                Path(os.path.commonpath(folders)),
                "files" if group == root.parts[:2] and not earlier else next(free),
            )
            for group, folders in groups.items()
        }

    def _fixed(self, path: Path) -> str | None:
        if self._earlier and self._earlier.folder in path.parents:
            return path.relative_to(self._earlier.folder).as_posix()
        if is_shipped(path):
            top = f"{LIBRARY}-{fingerprint()[:8]}" if self._earlier else LIBRARY
            return f"{top}/{path.relative_to(SHIPPED).as_posix()}"
        return None

    def folder(self, path: Path) -> str | None:
        """None for one that is above or beside all that is packed."""
        top, name = self._tops.get((path := full_path(path)).parts[:2], (None, ""))
        return self._fixed(path) or (
            Path(name, path.relative_to(top)).as_posix() if top and path.is_relative_to(top) else None
        )

    def entry(self, file: Path) -> str:
        name = f"{self.folder((file := full_path(file)).parent)}/{file.name}"
        if inner_path(name) != name or not name.isprintable():
            remedy = "Rename the file or its folder: no colon, backslash or unprintable character."
            raise refusal("has a path that not every system can unpack", remedy, Place(str(file)))
        return name

    def folders(self, paths: Iterable[Path], files: Collection[Path]) -> list[str]:
        """Those that hold one of the `files`, in their order."""
        holding = {parent for file in files for parent in file.parents}
        names = (self.folder(path) for path in map(full_path, paths) if path in holding)
        return list(dict.fromkeys(filter(None, names)))


def _add_fmus(
    twins: Sequence[Twin], layout: _Layout, entries: dict[str, Path], warnings: list[Diagnostic]
) -> list[dict[str, Any]]:
    """Builds each FMU that needs it, and adds its files to the `entries`."""
    asked: dict[Order, Build] = {}
    listed: dict[str, dict[str, Any]] = {}
    for twin in reversed(twins):
        asked |= twin.recipe.builds.asked
    packed = set(entries.values())
    for order, build in asked.items():
        try:
            folder = build.folder()
        except InputError as error:
            if order in twins[0].recipe.builds.asked:
                raise
            warnings += [replace(each, severity="warning") for each in error.diagnostics]
            continue
        row: dict[str, Any] = {
            "files": [layout.entry(file) for file in order.files],
            "terms": order.terms,
            "read": sorted(layout.entry(file) for file in build.read if file in packed),
        }
        listed[json.dumps(row)] = row | {"folder": folder}
    rows = [row for _, row in sorted(listed.items())]
    for number, row in enumerate(rows, 1):
        folder, row["folder"] = row["folder"], f"fmus/{number}"
        built = (file for file in folder.rglob("*") if file.is_file() and file.name != SEAL)
        entries |= {f"{row['folder']}/{file.relative_to(folder).as_posix()}": file for file in built}
    return rows


def _answers(twins: Sequence[Twin], layout: _Layout, files: Collection[Path], authored: Collection[str]) -> list[Any]:
    """Where each asset path leads. An absolute one that no layer holds was made by lunco, and is made afresh."""
    answers = {}
    for (beside, asset), target in (item for each in twins for item in each.stage.assets.answers.items()):
        folder = beside and layout.folder(beside)
        if (folder if beside else asset in authored or asset.startswith(SCHEMES)) and (not target or target in files):
            answers[folder, asset] = target and layout.entry(target)
    return sorted(([*key, target] for key, target in answers.items()), key=str)


def _index(twin: Twin, root: Path, layout: _Layout, files: Collection[Path]) -> dict[str, Any]:
    recipe, names = twin.recipe, twin.recipe.inputs.names(files)
    return {
        "format": FORMAT,
        "platform": PLATFORM,
        "versions": versions(),
        "routines": fingerprint(),
        "stage": layout.entry(root),
        "options": {
            "dt": recipe.dt,
            "set": {address: _encoded(value) for address, value in recipe.settings.items()},
            "inputs": [layout.entry(table.file) for table in recipe.tables],
            "layers": list(map(layout.entry, recipe.layers)),
            "variants": list(recipe.variants),
            "libraries": recipe.library_names,
        },
        "roots": list(dict.fromkeys([*layout.folders(twin.stage.assets.roots, files), LIBRARY])),
        "packages": layout.folders(package_folders(twin.stage.assets), files),
        "names": dict(sorted((layout.entry(file), name) for file, name in names.items())),
    }


def _encoded(value: Any) -> Any:
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(plain, Typed | bytes):
        return {"typed": str(plain)} if isinstance(plain, Typed) else {"hex": plain.hex()}
    return plain if isinstance(plain, str | int | float) else list(map(_encoded, plain))


def _write(file: Path, index: Mapping[str, Any], entries: Mapping[str, Path]) -> None:
    def header(name: str, mode: int = 0o644) -> zipfile.ZipInfo:
        entry = zipfile.ZipInfo(name)
        entry.create_system, entry.external_attr, entry.compress_type = 3, mode << 16, zipfile.ZIP_DEFLATED
        return entry

    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(header(INDEX), json.dumps(index, indent=1))
        for name, source in sorted(entries.items()):
            found = source.stat()
            entry = header(name, 0o755 if name.startswith("fmus/") and found.st_mode & 0o100 else 0o644)
            entry.file_size = found.st_size
            with source.open("rb") as reading, archive.open(entry, "w") as writing:
                shutil.copyfileobj(reading, writing, 1 << 20)


def _require_closed(twin: Twin, pack: Pack) -> None:
    """Reads the twin from its pack, which must take the same files, and none from outside."""
    programs = [each for each in twin.participants if isinstance(each, fmi.Program)]
    if all(each.file or each.description.own for each in programs):  # then the sources are proven too, and quickly
        pack = replace(pack, fmus={})
    again = read_twin(pack.stage, pack, probe=False)
    remedy = "Name it by a relative path, in or near the stage's folder, and not through a link."
    inputs, before = again.recipe.inputs, twin.recipe.inputs
    outside = [file for file in inputs.hashes() if not file.is_relative_to(pack.folder) and not is_shipped(file)]
    found = set(inputs.names().values())
    for file in (*outside, *(file for file, name in before.names().items() if name not in found)):
        raise refusal("cannot be packed: the pack would not find its own copy", remedy, Place(str(file)))
    again.stage.diagnostics.raise_errors()
