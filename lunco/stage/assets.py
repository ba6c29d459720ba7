"""Where asset paths point: beside their layer or, for `lunco://`, into the libraries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from lunco.errors import Diagnostics, Place
from lunco.text import SHIPPED, note_file, require_folders

SCHEME = "lunco://"


class Assets:
    """Resolves asset paths for one stage."""

    def __init__(self, libraries: Sequence[Path], folder: Path | None, diagnostics: Diagnostics) -> None:
        self.libraries = require_folders(libraries)
        ancestors = (folder, *folder.parents) if folder else ()
        #: Where `lunco://` paths are looked for, in order.
        self.roots = tuple(dict.fromkeys((*self.libraries, *ancestors, SHIPPED)))
        #: Every file that has been read or looked for on behalf of the stage.
        self.files: set[Path] = set()
        self._diagnostics = diagnostics

    def find(self, asset: str, beside: Path) -> Path | None:
        """The file that `asset` names, if it exists. `beside` is the folder of the file that names it."""
        asset = asset.replace("\\", "/")
        if not asset.startswith(SCHEME):
            return (beside / asset).resolve() if note_file(beside / asset).is_file() else None
        relative = asset.removeprefix(SCHEME).lstrip("/")
        found = next((root / relative for root in self.roots if note_file(root / relative).is_file()), None)
        shipped = SHIPPED / relative
        if found and shipped.is_file() and not found.samefile(shipped):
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
