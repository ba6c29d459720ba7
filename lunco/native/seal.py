"""Each cache entry has a seal: a file that lists its contents, and that whoever needs the entry keeps open."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

SEAL = ".seal"
#: Sealed files carry this time. One that still does has not been written to, and need not be read.
_STAMP = 946_684_800
_MOST_HELD = 128
_held: dict[Path, IO[Any]] = {}


def content(file: Path) -> str:
    """A hash of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


@contextmanager
def sealing(folder: Path) -> Iterator[None]:
    """Holds a folder while it is filled, then seals it."""
    with (folder / SEAL).open("w") as stream:
        _lock(stream, alone=False)
        yield
        files = _files(folder)
        json.dump({name: [file.stat().st_size, content(file)] for name, file in files.items()}, stream)
        for file in files.values():
            os.utime(file, (_STAMP, _STAMP))


def intact(entry: Path) -> bool:
    try:
        listed, files = json.loads((entry / SEAL).read_bytes()), _files(entry)
        return listed.keys() == files.keys() and all(_same(file, *listed[name]) for name, file in files.items())
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def usage(entry: Path) -> tuple[float, int]:
    """When an entry was last taken up, and its size in bytes."""
    try:
        return (entry / SEAL).stat().st_mtime, sum(size for size, _ in json.loads((entry / SEAL).read_bytes()).values())
    except (OSError, ValueError, TypeError, AttributeError):
        return 0.0, 0


def hold(entry: Path) -> bool:
    """Keep an entry from `remove` while this process lives. False if it has just gone."""
    try:
        stream = (entry / SEAL).open("rb")
    except OSError:
        return False
    if not (_lock(stream, alone=False) and (entry / SEAL).exists()):
        stream.close()
        return False
    with suppress(OSError):  # the cache may be read-only
        os.utime(entry / SEAL)
    if earlier := _held.pop(entry, None):
        earlier.close()
    _held[entry] = stream
    if len(_held) > _MOST_HELD:  # descriptors are scarce, and the oldest is the least likely to be in use
        _held.pop(next(iter(_held))).close()
    return True


def remove(entry: Path, *, if_damaged: bool = False) -> bool:
    """Whether the entry is gone. One that is held stays."""
    gone = entry.with_name(f".removing-{secrets.token_hex(8)}")
    try:
        if sys.platform != "win32" and (entry / SEAL).is_file():
            with (entry / SEAL).open("rb") as stream:
                if not _lock(stream, alone=True):
                    _lock(stream, alone=False, waiting=True)  # for whoever is removing it, and for no holder
                    return not os.path.lexists(entry)
                if if_damaged and intact(entry):
                    return False
                if not os.path.samestat(os.fstat(stream.fileno()), (entry / SEAL).stat()):  # it has been replaced
                    return False
                entry.rename(gone)
        elif if_damaged and intact(entry):
            return False
        else:
            entry.rename(gone)  # Windows refuses this while a file inside is open
    except OSError:
        return not os.path.lexists(entry)
    shutil.rmtree(gone, ignore_errors=True)
    return True


def _lock(stream: IO[Any], *, alone: bool, waiting: bool = False) -> bool:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(stream, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | (0 if waiting else fcntl.LOCK_NB))
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True


def _files(folder: Path) -> dict[str, Path]:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    files.pop(SEAL, None)
    return files


def _same(file: Path, size: int, hashed: str) -> bool:
    found = file.stat()
    return found.st_size == size and (found.st_mtime == _STAMP or content(file) == hashed)
