"""Where asset paths point: beside their layer or, for `lunco://` and `twin://`, into a library or a twin."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Diagnostics, InputError, Place
from lunco.stage.twins import MANIFEST, find_twins, is_twin
from lunco.text import SHIPPED, full_path, note_file, noting_files, require_folders, suggest

SCHEME, _TWIN = "lunco://", "twin://"
SCHEMES = (SCHEME, _TWIN)
_PACKAGE = Path(__file__).resolve().parents[1]
#: An asset path, after the folder that it starts from if it is relative.
Question = tuple[Path | None, str]


@dataclass(frozen=True)
class Packed:
    """Where asset paths point in a pack: to its copies of what they pointed to when it was made."""

    answers: Mapping[Question, Path | None]
    #: For the `lunco://` paths that were not asked for then, and for Modelica packages.
    roots: Sequence[Path]
    packages: Sequence[Path]
    #: Its copy of the shipped library.
    shipped: Path


class Assets:
    """Resolves asset paths for one stage."""

    def __init__(
        self, libraries: Sequence[Path], folder: Path | None, diagnostics: Diagnostics, packed: Packed | None = None
    ) -> None:
        self.libraries, self.packed = require_folders(libraries), packed
        ancestors = packed.roots if packed else (folder, *folder.parents) if folder else ()
        #: Where `lunco://` paths are looked for, in order.
        self.roots = tuple(dict.fromkeys((*self.libraries, *ancestors, SHIPPED)))
        #: The twins that the stage lies in, from the nearest.
        self.twin_folders = tuple(filter(is_twin, ancestors))
        #: Every file that has been read or looked for on behalf of the stage.
        self.files: set[Path] = set()
        #: What each asset path has led to.
        self.answers: dict[Question, Path | None] = {}
        self._diagnostics = diagnostics
        self._manifests: list[Path] = []
        if packed:
            self.note_manifests(file for (_, asset), file in packed.answers.items() if file and asset == MANIFEST)

    def note_manifests(self, files: Iterable[Path]) -> None:
        """Takes in `twin.toml` files that have been read. No layer names them, so a pack has them as answers."""
        for file in sorted(files):
            self._manifests.append(file)
            self.files.add(file)
            self.answers.setdefault((file.parent, MANIFEST), file)

    @functools.cached_property
    def _twins(self) -> dict[str, Path]:
        """Those that the stage lies in or was opened by, those of the libraries, and their children."""
        shelved = (file.parent for library in self.libraries for file in sorted(library.glob(f"*/{MANIFEST}")))
        around = (root for root in self.roots if root not in self.libraries)
        try:
            with noting_files() as read:
                return find_twins([*around, *(file.parent for file in self._manifests), *self.libraries, *shelved])
        except InputError as error:
            self._diagnostics.extend(error.diagnostics)
            return {}
        finally:
            self.note_manifests(read)

    def find(self, asset: str, beside: Path) -> Path | None:
        """The file that `asset` names, if it exists. `beside` is the folder of the file that names it."""
        asset = asset.replace("\\", "/")
        question = self._packed(asset, beside)
        return self.settle(asset, beside, None if question else self._look_for(asset, beside))

    def settle(self, asset: str, beside: Path, found: Path | None) -> Path | None:
        """Notes what a path has been `found` to name. A pack that knows the path has the last word."""
        if self.packed and (question := self._packed(asset, beside)):
            found = self.packed.answers[question]
            found = found and note_file(self._for_own_shader(found, beside))
        rooted = asset.startswith(SCHEMES) or Path(asset).is_absolute()
        self.answers.setdefault((None if rooted else full_path(beside), asset), found and full_path(found))
        return found

    def _packed(self, asset: str, beside: Path) -> Question | None:
        """How a pack has the path, unless one of the caller's libraries has the file."""
        relative = asset.removeprefix(SCHEME).lstrip("/")
        if not self.packed or (asset.startswith(SCHEME) and any((x / relative).is_file() for x in self.libraries)):
            return None
        return next((each for each in ((None, asset), (full_path(beside), asset)) if each in self.packed.answers), None)

    def _for_own_shader(self, copy: Path, beside: Path) -> Path:
        """lunco's own shaders are written for the library of their own release."""
        assert self.packed
        if copy.is_relative_to(self.packed.shipped) and any(map(beside.is_relative_to, (_PACKAGE, SHIPPED / "wgsl"))):
            shipped = SHIPPED / copy.relative_to(self.packed.shipped)
            if shipped.suffix == ".wgsl" and shipped.is_file() and shipped.read_bytes() != copy.read_bytes():
                return shipped
        return copy

    def _look_for(self, asset: str, beside: Path) -> Path | None:
        if asset.startswith(_TWIN):
            name, relative = _in_twin(asset)
            folders = [self._twins[name], self._twins[name] / ".cache"] if name in self._twins else []
            return next(((x / relative).resolve() for x in folders if note_file(x / relative).is_file()), None)
        if not asset.startswith(SCHEME):
            return (beside / asset).resolve() if note_file(beside / asset).is_file() else None
        relative = asset.removeprefix(SCHEME).lstrip("/")
        found = next((root / relative for root in self.roots if note_file(root / relative).is_file()), None)
        shipped = SHIPPED / relative
        copied = found and self.packed and found.is_relative_to(self.packed.shipped)
        if found and not copied and shipped.is_file() and not found.samefile(shipped):
            self._diagnostics.warning(
                Place(str(found)), f"shadows the shipped {asset}", "Rename it unless that is meant."
            )
        return found

    def advice(self, asset: str, beside: Path) -> str:
        """What to tell a user whose `asset` was not found."""
        if asset.startswith(SCHEME):
            return (
                "It was looked for in each --library, in the stage's ancestor folders and in the shipped "
                "library. Correct the path, or pass its library with --library."
            )
        if asset.startswith(_TWIN):
            name, relative = _in_twin(asset)
            if name in self._twins:
                return f"It was looked for at {self._twins[name] / relative}. Correct the path."
            return (
                f"No {MANIFEST} in or above the stage's folder has the name '{name}', or a local child of that name. "
                f"Correct the name, or pass the twin's folder with --library. {suggest(name, self._twins)}"
            ).strip()
        bare = asset.lstrip("/")
        if any((root / bare).is_file() for root in self.roots):
            return f"It was looked for at {beside / asset}. For the one in the library, write @{SCHEME}{bare}@."
        return f"It was looked for at {beside / asset}. Correct the path."


def _in_twin(asset: str) -> tuple[str, str]:
    """The name of the twin, and the path from its folder."""
    name, _, relative = asset.replace("\\", "/").removeprefix(_TWIN).partition("/")
    return name, relative.lstrip("/")
