"""Errors and diagnostics. Each says where, what is wrong and what to do about it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "note"]
_SHOWN: dict[str, str] = {}


def show_as(folder: Path, archive: str) -> None:
    """From now on, the files of an unpacked archive are named as they are in the archive."""
    _SHOWN[str(folder)] = archive


def _as_shown(text: str) -> str:
    for folder, archive in tuple(_SHOWN.items()):
        text = text.replace(folder + os.sep, archive + os.sep)
    return text


@dataclass(frozen=True)
class Place:
    """A file, a line in it, and the prim or property concerned. Any part may be unknown."""

    file: str = ""
    line: int | None = None
    subject: str = ""

    def __str__(self) -> str:
        file = _as_shown(self.file).removeprefix(f"{Path.cwd()}{os.sep}") + (f":{self.line}" if self.line else "")
        return ": ".join(part for part in (file, self.subject) if part)


NOWHERE = Place()


@dataclass(frozen=True)
class Diagnostic:
    """One problem with the input."""

    severity: Severity
    place: Place
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        text = ": ".join(part for part in (self.severity, str(self.place), self.message) if part)
        return _as_shown(f"{text}\n    {self.remedy}" if self.remedy else text)


class LuncoError(Exception):
    """The base of every error that lunco raises."""


class InputError(LuncoError):
    """A file, an argument or the machine is not as it must be. `diagnostics` holds every problem found."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class ModelError(InputError):
    """A well-formed model that cannot be run: it is unbalanced, singular or uses what is unsupported."""


class RunError(LuncoError):
    """A fault stopped the run."""


def refusal(message: str, remedy: str = "", place: Place = NOWHERE) -> InputError:
    """An `InputError` of one problem, ready to raise."""
    return InputError(Diagnostic("error", place, message, remedy))


class Diagnostics:
    """Collects problems, each once, so that a user sees them all together."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._found)

    def extend(self, diagnostics: Iterable[Diagnostic], fallback: Place = NOWHERE) -> None:
        """Add diagnostics; those that name no file take `fallback` as their place."""
        for found in diagnostics:
            placed = found if found.place.file or fallback == NOWHERE else replace(found, place=fallback)
            self._found[placed] = None

    def error(self, place: Place, message: str, remedy: str = "") -> None:
        self.extend([Diagnostic("error", place, message, remedy)])

    def warning(self, place: Place, message: str, remedy: str = "") -> None:
        self.extend([Diagnostic("warning", place, message, remedy)])

    def raise_errors(self) -> None:
        """Raise one `InputError` with every error so far, if there is any."""
        if errors := [found for found in self if found.severity == "error"]:
            raise InputError(*errors)
