"""The folder of evidence: what goes into it, and what of an earlier run must go first."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL.PngImagePlugin import PngImageFile

from lunco.errors import Place, refusal
from lunco.simulation import Twin
from lunco.verify.junit import as_junit
from lunco.verify.page import PAGE, index_page, report_page
from lunco.verify.studio import SIGNATURE
from lunco.verify.verdicts import FORMAT, Levels, Report

__all__ = ["PAGE", "clear", "save_levels", "save_report"]

_JSON, _JUNIT = "verdicts.json", "junit.xml"


def save_report(report: Report, twin: Twin, folder: Path, command: Sequence[str], level: str = "") -> None:
    """A level's JUnit cases are in the folder above only, so that CI counts them once."""
    files = {_JSON: report.as_json(), PAGE: report_page(report, twin, command, level)}
    _write(folder, files if level else files | {_JUNIT: as_junit({"": report})})


def save_levels(levels: Levels, folder: Path, command: Sequence[str]) -> None:
    _write(folder, {_JSON: levels.as_json(), PAGE: index_page(levels, command), _JUNIT: as_junit(levels.reports)})


def _write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text + "\n", encoding="utf-8")


def clear(folder: Path) -> None:
    """Remove an earlier run's evidence, and nothing else. A run that then breaks off leaves no old pass behind."""
    earlier = _earlier(folder / _JSON)
    listed = {Path(path).name for path in _names(earlier.get("pictures"))}
    for picture in list(folder.glob("*.png")):
        if picture.name in listed or _is_signed(picture):
            picture.unlink()
    if not earlier:
        return
    for each in list(folder.iterdir()):
        if each.name in _names(earlier.get("levels")) and each.is_dir() and not each.is_symlink():
            clear(each)
            with suppress(OSError):  # it holds the user's files too
                each.rmdir()
    for name in (PAGE, _JUNIT, _JSON):
        (folder / name).unlink(missing_ok=True)


def _earlier(file: Path) -> dict[str, Any]:
    try:
        earlier = json.loads(file.read_bytes())
    except OSError:
        return {}
    except ValueError:  # cut short, but the page beside it is as old
        return {"format": FORMAT}
    if not isinstance(earlier, dict):
        return {}
    if isinstance(version := earlier.get("format"), int) and version > FORMAT:
        message = f"is of format {version}, and this lunco knows formats up to {FORMAT}"
        raise refusal(message, "Upgrade lunco, or give -o another folder.", Place(str(file)))
    return earlier


def _names(listed: object) -> list[str]:
    return [each for each in listed if isinstance(each, str)] if isinstance(listed, list | dict) else []


def _is_signed(picture: Path) -> bool:
    """Whether it is a picture of ours under the name that we gave it. A run that broke off has listed none."""
    with suppress(OSError, SyntaxError, ValueError), PngImageFile(picture) as image:
        return bool(image.info.get(SIGNATURE) == picture.name)
    return False
