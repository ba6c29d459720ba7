"""A file that only ever ends at the end of a piece, as long as its process lives."""

from __future__ import annotations

import errno
import os
import zlib
from pathlib import Path
from typing import NamedTuple


class Mark(NamedTuple):
    size: int
    crc32: int


class GrowingFile:
    """It is a hidden draft until `publish`, so what was at `path` stays until there is something to replace it."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        self._draft = self.path.with_name(f".lunco-{os.getpid()}-{id(self):x}.part")
        self.file = self._draft.open("wb", buffering=0)
        self.mark = Mark(0, 0)

    def add(self, piece: bytes) -> None:
        """All of it reaches the operating system, or none."""
        rest = memoryview(piece)
        try:
            while rest:
                rest = rest[self.file.write(rest) :]
        except BaseException:
            self.cut(self.mark)
            raise
        self.mark = Mark(self.mark.size + len(piece), zlib.crc32(piece, self.mark.crc32))

    def cut(self, mark: Mark) -> None:
        self.file.truncate(self.file.seek(mark.size))
        self.mark = mark

    def publish(self) -> None:
        self._draft.replace(self.path)

    def close(self) -> None:
        self.file.close()
        self._draft.unlink(missing_ok=True)
