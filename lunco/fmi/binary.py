"""Finds the binary of a foreign FMU for this machine."""

from __future__ import annotations

from pathlib import Path

import fmpy

from lunco.errors import refusal
from lunco.fmi.description import Description
from lunco.native import library_suffix


def require_binary(folder: Path, description: Description) -> None:
    needed = fmpy.platform if description.version == 2 else fmpy.platform_tuple
    if not (folder / "binaries" / needed / (description.identifier + library_suffix())).is_file():
        offered = ", ".join(sorted(path.name for path in folder.glob("binaries/*"))) or "none"
        raise refusal(f"has no binary for {needed}; it has {offered}", f"Export it for {needed}.")
