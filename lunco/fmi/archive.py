"""Opens the archives and XML of FMUs and SSP systems, which are untrusted files."""

from __future__ import annotations

import codecs
import re
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree

from lunco.errors import InputError, Place, refusal
from lunco.native import SEAL, cached, file_digest
from lunco.text import decoded

_MAX_BYTES = 8 << 30
_MAX_ENTRIES = 50_000
#: An archive may unpack to `_MAX_RATIO` times its size, or to `_ALWAYS_BYTES` if that is more.
_MAX_RATIO, _ALWAYS_BYTES = 200, 64 << 20
_MAX_XML_BYTES = 256 << 20
_AGAIN = "Export it again."


def unpack(file: Path) -> Path:
    """The folder in the cache that holds the contents of an `.fmu` or `.ssp`. It stays while this process lives."""

    def extract(folder: Path) -> None:
        with zipfile.ZipFile(file) as archive:
            for name, entry in _entries(archive, file).items():
                _extract(archive, entry, folder / name)

    try:
        if not stat.S_ISREG(file.stat().st_mode):
            raise refusal("is not a file", "Name the archive itself.", Place(str(file)))
        return cached("archives", file_digest(file), extract, foreign=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error) or "it ends early"
        raise refusal(f"cannot be unpacked: {reason}", _AGAIN, Place(str(file))) from None


def inner_path(name: str) -> str | None:
    """A path from a foreign file, with `/` between its parts, or None if it could lead out of its folder."""
    name = name.replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    # Windows reads a colon as a drive or a stream, and drops the dots and spaces that end a name.
    leaves = name.startswith("/") or ":" in name or any(not part.strip(". ") for part in parts)
    return None if leaves else "/".join(parts)


def _entries(archive: zipfile.ZipFile, file: Path) -> dict[str, zipfile.ZipInfo]:
    """The entries by their path in the folder. All are checked before any is written."""

    def refused(message: str, remedy: str = _AGAIN) -> InputError:
        return refusal(message, remedy, Place(str(file)))

    listed, packed = archive.infolist(), file.stat().st_size
    size = sum(entry.file_size for entry in listed)
    if len(listed) > _MAX_ENTRIES:
        raise refused(f"has {len(listed)} entries, and the limit is {_MAX_ENTRIES}", "Export it with fewer files.")
    if size > _MAX_BYTES:
        raise refused(f"unpacks to {size >> 20} MiB, and the limit is {_MAX_BYTES >> 20}", "Export a smaller one.")
    if size > max(_ALWAYS_BYTES, _MAX_RATIO * packed):
        message = f"unpacks to {size // packed} times its size, and the limit is {_MAX_RATIO}"
        raise refused(message, "If you trust it, pack it again without compression.")
    entries, files = {}, dict[str, tuple[int, int]]()
    for entry in listed:
        name, shown = inner_path(entry.filename), repr(entry.filename[:200])
        if name is None:
            raise refused(f"has an entry outside its own folder: {shown}")
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise refused(f"has a symbolic link or a device: {shown}", "Pack the file itself in its place.")
        if entry.flag_bits & 1:
            raise refused(f"has an encrypted entry: {shown}", "Pack it again without a password.")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # no others unpack in bounded steps
            raise refused(f"has an entry that is not packed by deflate, as the standard requires: {shown}")
        if name.count("/") > 100:
            raise refused(f"has an entry that is nested too deeply: {shown}")
        content = entry.file_size, entry.CRC
        if not _is_folder(entry) and files.setdefault(name, content) != content:  # CMake may pack a file twice
            raise refused(f"has two entries named {shown}, which differ")
        if name.casefold() != SEAL:  # as in an archive of a folder from the cache
            entries[name] = entry
    return entries


def _is_folder(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.endswith(("/", "\\")) or stat.S_ISDIR(entry.external_attr >> 16)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    if _is_folder(entry):
        path.mkdir(parents=True, exist_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # zipfile stops at the declared size, and checks the sum. "x" fails where two names are one to the file system.
    with archive.open(entry) as packed, path.open("xb") as unpacked:
        shutil.copyfileobj(packed, unpacked, 1 << 20)
        if unpacked.tell() != entry.file_size:
            raise zipfile.BadZipFile(f"{entry.filename!r} is not of the size that its header gives")
    if entry.external_attr >> 16 & 0o111:
        path.chmod(0o755)


class _Prolog:
    """A parser target that stops at a document type, before any of it is read, or else at the first element."""

    typed = False

    def doctype(self, *_: object) -> None:
        self.typed = True
        raise StopIteration

    def start(self, *_: object) -> None:
        raise StopIteration

    def close(self) -> None:
        """lxml requires it."""


def _is_mislabelled(data: bytes) -> bool:
    """Whether the declaration may be wrong. An editor that saves a file in another encoding leaves `UTF-8` standing."""
    if b"\0" in data[:4]:
        return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and data[2:4] != b"\0\0"
    declared = re.match(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""", data[:200])
    return not declared or declared[1].lower().startswith(b"utf")


def read_xml(file: Path, shown: str = "") -> Any:
    """An lxml `ElementTree`, without comments. Errors name the file as `shown`, if that is given."""
    shown, prolog = shown or str(file), _Prolog()
    safe: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}
    try:
        if (size := file.stat().st_size) > _MAX_XML_BYTES:
            raise refusal(f"is {size >> 20} MiB of XML, and the limit is {_MAX_XML_BYTES >> 20}", _AGAIN, Place(shown))
        data = file.read_bytes()
        if _is_mislabelled(data):
            data, safe["encoding"] = decoded(data).encode(), "utf-8"
        with suppress(StopIteration):
            etree.fromstring(data, etree.XMLParser(target=prolog, **safe))
        if prolog.typed:
            before = data.replace(b"\0", b"").partition(b"<!DOCTYPE")  # the zeros are those of UTF-16 and UTF-32
            place = Place(shown, before[0].count(b"\n") + 1 if before[1] else 1)
            raise refusal("has a document type, which can define entities", "Remove the <!DOCTYPE>.", place)
        return etree.fromstring(data, etree.XMLParser(remove_comments=True, remove_pis=True, **safe)).getroottree()
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", _AGAIN, Place(shown)) from None
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise refusal("is past the limit of 256 nested elements", _AGAIN, Place(shown, error.lineno)) from None
        raise refusal(f"is not well-formed XML: {error.msg}", _AGAIN, Place(shown, error.lineno)) from None
