"""The build cache. Entries are folders named by a hash of their inputs, and hold no absolute path."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from lunco.errors import Place, refusal

_SEAL = ".seal"


def cache_folder() -> Path:
    return Path(os.environ.get("LUNCO_CACHE") or platformdirs.user_cache_dir("lunco")).resolve()


def digest(*parts: str | bytes) -> str:
    """A hash of the parts, which is also a safe folder name."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        total.update(len(data).to_bytes(8, "little") + data)
    return total.hexdigest()[:32]


def cached(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for this key. A missing or damaged entry is built, then moved in whole."""
    entry = cache_folder() / kind / key
    if _intact(entry):
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".building-", dir=entry.parent))
    except OSError as error:
        remedy = "Set LUNCO_CACHE to a folder that you can write to."
        raise refusal(f"the cache is not writable: {error.strerror}", remedy, Place(str(entry.parent))) from None
    try:
        build(scratch)
        (scratch / _SEAL).write_text(_contents(scratch))
        if entry.exists() and not _intact(entry):
            shutil.rmtree(entry, ignore_errors=True)
        try:
            scratch.rename(entry)
        except OSError:
            if not _intact(entry):  # otherwise another process finished first
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return entry


def _contents(folder: Path) -> str:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _SEAL)
    return digest(*(digest(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files))


def _intact(entry: Path) -> bool:
    try:
        return (entry / _SEAL).read_bytes() == _contents(entry).encode()
    except OSError:
        return False
