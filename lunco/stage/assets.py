"""Where asset paths point: beside their layer or, for `lunco://`, into the libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lunco.errors import Diagnostics, Place
from lunco.text import SHIPPED, full_path, note_file, require_folders

SCHEME = "lunco://"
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
        #: Every file that has been read or looked for on behalf of the stage.
        self.files: set[Path] = set()
        #: What each asset path has led to.
        self.answers: dict[Question, Path | None] = {}
        self._diagnostics = diagnostics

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
        rooted = asset.startswith(SCHEME) or Path(asset).is_absolute()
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
        return f"It was looked for at {beside / asset}. Correct the path."
