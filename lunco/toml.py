"""A TOML file, read strictly: each problem names its line and key."""

from __future__ import annotations

import math
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lunco import limits
from lunco.errors import InputError, Place, refusal
from lunco.text import line_at, read_text, suggest

_SKIPPED = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\.|[^"\\\n])*+"?''' r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*""",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{limits.TOML_NESTING.most}}}")


@dataclass(frozen=True)
class Entry:
    """A value, and the keys that lead to it."""

    file: str
    text: str
    keys: tuple[str, ...]
    value: Any

    @property
    def place(self) -> Place:
        """tomllib keeps no positions, so each key is looked for after the one before it."""
        code, offset = re.sub(r"(?m)^\s*#.*", lambda found: "\n" * found[0].count("\n"), self.text), 0
        for key in self.keys:
            if found := re.compile(rf"""(?<![\w-]){re.escape(key)}(?=["']?[ \t]*[=.\]])""").search(code, offset):
                offset = found.end()
        return Place(self.file, line_at(code, offset) if offset else None, ".".join(self.keys))

    def refusal(self, message: str, remedy: str) -> InputError:
        return refusal(message, remedy, self.place)

    def __contains__(self, key: str) -> bool:
        return key in self.value

    def __getitem__(self, key: str) -> Entry:
        if key not in self.value:
            raise self.refusal(f"has no `{key}`", "Add it.")
        return self.get(key, None)

    def get(self, key: str, default: object) -> Entry:
        return Entry(self.file, self.text, (*self.keys, key), self.value.get(key, default))

    def table(self, known: Collection[str] | None = None) -> Entry:
        """Itself, if it is a table with no key but the `known`."""
        if not isinstance(self.value, dict):
            raise self.refusal("is not a table", f"Write {{ {next(iter(known or ['name']))} = ... }}.")
        for key in self.value:
            if known is not None and key not in known:
                raise self[key].refusal("is not a known key", suggest(key, known))
        return self

    def entries(self) -> Iterator[Entry]:
        return (self[key] for key in self.table().value)

    def one_of(self, keys: Collection[str]) -> str:
        found = [key for key in keys if key in self]
        if len(found) != 1:
            said = f"has both {found[0]} and {found[1]}" if found else "is incomplete"
            raise self.refusal(said, f"Give exactly one of {', '.join(keys)}.")
        return found[0]

    def items(self) -> list[Entry]:
        if not isinstance(self.value, list):
            raise self.refusal("is not a list", "Write its values in [ ].")
        return [Entry(self.file, self.text, self.keys, each) for each in self.value]

    def string(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip() or "\0" in self.value:
            raise self.refusal(f"{self.value!r} is not a name", "Give text in quotes.")
        return self.value

    def number(self, least: float = -math.inf, *, above: float = -math.inf) -> float:
        if type(self.value) not in (int, float) or not abs(self.value) < 1e300:
            raise self.refusal(f"{self.value!r} is not a finite number", "Give one, with no quotes and no unit.")
        if self.value < least or self.value <= above:
            bound = f"of at least {least:g}" if self.value < least else f"above {above:g}"
            raise self.refusal(f"{self.value!r} is too small", f"Give a number {bound}.")
        return float(self.value)

    def whole(self, least: int, most: int) -> int:
        if type(self.value) is not int or not least <= self.value <= most:
            raise self.refusal(f"cannot be {self.value!r}", f"Give a whole number from {least} to {most}.")
        return self.value


def read_toml(path: Path) -> Entry:
    text = read_text(path)
    limits.require_shallow(text, str(path), _SKIPPED, limits.TOML_NESTING)
    code = _SKIPPED.sub(lambda found: "\n" * found[0].count("\n"), text)
    if found := _LONG_KEY.search(code):  # tomllib's time and memory go with the square of a key's length
        raise limits.TOML_NESTING.error(Place(str(path), line_at(code, found.start())))
    try:
        return Entry(str(path), text, (), tomllib.loads(text))
    except ValueError as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error), re.DOTALL)
        remedy = "Correct the text there. Addresses and paths go in straight quotes, with / between folders."
        place = Place(str(path), int(found[2]) if found else None)
        raise refusal(f"TOML syntax error: {found[1] if found else error}", remedy, place) from None
