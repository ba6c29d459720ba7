"""Errors and diagnostics. Each says where, what is wrong and what to do about it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning", "note"]
_SHOWN: dict[str, str] = {}
_FEW = 3
_LONG = 40  # characters; a summary names a prim with a longer path by its last part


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
    #: For a warning of what lunco knowingly does not run: the feature, and what a summary calls this use of it.
    not_run: tuple[str, str] | None = None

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
        """More than a few warnings of what is not run become one summary, which comes last."""
        if len(skipped := [found for found in self._found if found.not_run]) <= _FEW:
            return _folded(self._found)
        return iter([*_folded(found for found in self._found if not found.not_run), _summary(skipped)])

    def listed(self, *, verbose: bool) -> list[Diagnostic]:
        """With `verbose`, nothing is summed up."""
        return list(self._found if verbose else self)

    def extend(self, diagnostics: Iterable[Diagnostic], fallback: Place = NOWHERE) -> None:
        """Add diagnostics; those that name no file take `fallback` as their place."""
        for found in diagnostics:
            placed = found if found.place.file or fallback == NOWHERE else replace(found, place=fallback)
            self._found[placed] = None

    def error(self, place: Place, message: str, remedy: str = "") -> None:
        self.extend([Diagnostic("error", place, message, remedy)])

    def warning(self, place: Place, message: str, remedy: str = "") -> None:
        self.extend([Diagnostic("warning", place, message, remedy)])

    def not_run(self, topic: str, name: str, place: Place, message: str, remedy: str = "") -> None:
        """A warning that may be summed up, as `name` under `topic`."""
        self.extend([Diagnostic("warning", place, message, remedy, (topic, name))])

    def raise_errors(self) -> None:
        """Raise one `InputError` with every error so far, if there is any."""
        if errors := [found for found in self if found.severity == "error"]:
            raise InputError(*errors)


def _folded(diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """A line of an asset that is used many times gives its warning once."""
    groups: dict[object, list[Diagnostic]] = {}
    for found in diagnostics:
        place, foldable = found.place, found.severity == "warning" and found.place.line and found.place.subject
        prim, _, name = place.subject.partition(".")
        said = found.message.replace(f"{prim}/", "")
        groups.setdefault((place.file, place.line, name, said) if foldable else found, []).append(found)
    for first, *others in groups.values():
        if len(others) > 1:
            yield replace(first, message=f"{first.message} (here and on {len(others)} other prims)")
        else:
            yield from (first, *others)


def _summary(skipped: Iterable[Diagnostic]) -> Diagnostic:
    """One line for each topic."""
    topics: dict[str, dict[str, None]] = {}
    for topic, name in filter(None, (found.not_run for found in skipped)):
        topics.setdefault(topic, {})[name if len(name) <= _LONG else name.rpartition("/")[2]] = None
    lines = []
    for topic, names in topics.items():
        more = f" and {len(names) - _FEW} more" if len(names) > _FEW else ""
        lines.append(f"{topic}: {', '.join(list(names)[:_FEW])}{more}")
    message = "lunco does not run these, and runs the rest without them (--verbose lists each)"
    return Diagnostic("warning", NOWHERE, message, "\n    ".join(lines))
