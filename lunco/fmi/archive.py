"""Unpacks an `.fmu` into the cache, under a plain name that any FMU can find its resources by."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

import fmpy

from lunco.errors import refusal
from lunco.fmi.description import Description
from lunco.native import cached, digest, library_suffix

_MAX_BYTES = 8 << 30


def unpack(file: Path) -> Path:
    def extract(folder: Path) -> None:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise refusal(f"unpacks to over {_MAX_BYTES >> 30} GiB", "Export a smaller FMU.")
            for name in archive.namelist():
                if not (folder / name).resolve().is_relative_to(folder):
                    raise refusal(f"has an entry outside its own folder: {name}", "Export the FMU again.")
            archive.extractall(folder)

    try:
        return cached("archives", digest(file.read_bytes()), extract)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, OSError) as error:
        raise refusal(f"cannot be unpacked as an FMU: {error}", "Export the FMU again.") from None


def require_binary(folder: Path, description: Description) -> None:
    needed = fmpy.platform if description.version == 2 else fmpy.platform_tuple
    if not (folder / "binaries" / needed / (description.identifier + library_suffix())).is_file():
        offered = ", ".join(sorted(path.name for path in folder.glob("binaries/*"))) or "none"
        raise refusal(f"has no binary for {needed}; it has {offered}", f"Export it for {needed}.")
