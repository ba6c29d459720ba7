"""The build cache. Entries are folders named by a hash of their inputs, and hold no absolute path."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from lunco.errors import Place, refusal
from lunco.native import seal

#: Entries of foreign code that nothing holds are dropped, oldest first, to keep under this many bytes.
_FOREIGN_BYTES = 4 << 30
_SCRATCH = ".building-"
_PLAIN = re.compile(r"[\w./\\:~-]+", re.ASCII)


def cache_folder() -> Path:
    return Path(os.environ.get("LUNCO_CACHE") or platformdirs.user_cache_dir("lunco")).resolve()


def _plain_folder() -> Path:
    """The cache, unless a URI or a makefile would have to escape its path: then a private temporary folder."""
    folder = cache_folder()
    if not _PLAIN.fullmatch(str(folder)):
        user = 0 if sys.platform == "win32" else os.getuid()
        other = Path(tempfile.gettempdir()).resolve() / f"lunco-{user}"
        with suppress(OSError):
            other.mkdir(0o700, exist_ok=True)
            found = other.lstat()
            private = sys.platform == "win32" or (found.st_uid, found.st_mode) == (user, stat.S_IFDIR | 0o700)
            if private and _PLAIN.fullmatch(str(other)):
                return other
    return folder


def digest(*parts: str | bytes) -> str:
    """A hash of the parts, which is also a safe folder name."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8, "little") + data)
    return total.hexdigest()[:32]


def file_digest(file: Path) -> str:
    """A hash of a file. That of a large one is remembered for as long as the file is untouched."""
    found = file.stat()
    # A file that was written a moment ago could be written again with no change to its times.
    if found.st_size < 4 << 20 or time.time() - max(found.st_mtime, found.st_ctime) < 3:
        return seal.content(file)
    key = digest(repr((file.resolve(), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)))
    return (cached("digests", key, lambda folder: (folder / "hex").write_text(seal.content(file))) / "hex").read_text()


def cached(kind: str, key: str, build: Callable[[Path], object], *, foreign: bool = False) -> Path:
    """The folder that `build` fills for this key. A missing or changed entry is built, then moved in whole.

    `foreign` code runs from its entry and may write there. So that entry has a plain path and is held until this
    process ends. If it has changed while something holds it, a fresh one is made beside it.
    """
    home = (_plain_folder() if foreign else cache_folder()) / kind
    for copy in itertools.count():
        entry = home / (f"{key}-{copy}" if copy else key)
        if not seal.intact(entry):
            # Another process may put a whole entry here at any moment, and be using it the next.
            if not os.path.lexists(entry) or seal.remove(entry, if_damaged=True):
                _build(entry, build)
                _sweep(entry, _FOREIGN_BYTES if foreign else None)
            elif not seal.intact(entry):
                continue
        if not foreign or seal.hold(entry):
            break
    return entry


def _build(entry: Path, build: Callable[[Path], object]) -> None:
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=entry.parent))
    except OSError as error:
        remedy = "Set LUNCO_CACHE to a folder that you can write to."
        raise refusal(f"the cache is not writable: {error.strerror}", remedy, Place(str(entry.parent))) from None
    try:
        with seal.sealing(scratch):
            build(scratch)
        try:
            scratch.rename(entry)
        except OSError:
            if not entry.is_dir():  # otherwise another process finished first
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _sweep(newest: Path, room: int | None) -> None:
    """Drop what killed processes left half built, and the entries beside `newest` that exceed the `room`."""
    for scratch in newest.parent.glob(".*"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > 60:  # a younger one may not be held yet
                seal.remove(scratch)
    if room is not None:
        entries = [(*seal.usage(entry), entry) for entry in newest.parent.glob("[!.]*")]
        excess = sum(size for _, size, _ in entries) - room
        for _, size, entry in sorted(entries):
            if excess > 0 and entry != newest and seal.remove(entry):
                excess -= size
