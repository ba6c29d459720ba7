"""Notices when the files of a twin are saved."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

_INTERVAL = 0.1  # seconds between looks

Stamp = tuple[int, int, int] | None


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Watch:
    """It looks rather than listens, which also works on network drives and with editors that replace a file."""

    def __init__(self) -> None:
        self._known: dict[Path, Stamp] = {}
        self._seen: dict[Path, Stamp] = {}
        self._next = 0.0

    def add(self, files: Iterable[Path]) -> None:
        self._known = {file: _stamp(file) for file in files} | self._known

    def accept(self, file: Path) -> None:
        """Its present content is no news."""
        if file in self._known:
            self._known[file] = _stamp(file)

    def changed(self, now: float) -> set[Path]:
        """Files are given once they are the same at two looks, so that half a save is not read."""
        if now < self._next:
            return set()
        self._next = now + _INTERVAL
        before, self._seen = self._seen, {file: _stamp(file) for file in self._known}
        if before != self._seen:
            return set()
        known, self._known = self._known, dict(self._seen)
        return {file for file, stamp in self._seen.items() if stamp != known[file]}
