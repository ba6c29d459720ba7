"""Carries out the `#` lines of one file: conditions and symbols. Imports are handed to the caller."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lunco import limits
from lunco.errors import Place, refusal
from lunco.shader.source import Source, strip_comments
from lunco.text import read_text, suggest

MATERIAL_GROUP = 1
#: What the vertex stage provides, by the names that Bevy's shaders test.
_PROVIDED = ("POSITIONS", "NORMALS", "UVS", "UVS_A", "COLORS", "OUTPUT_INSTANCE_INDEX")
_ENGINE = {"MATERIAL_BIND_GROUP": str(MATERIAL_GROUP), **{f"VERTEX_{name}": "true" for name in _PROVIDED}}

_DIRECTIVE = re.compile(r"\s*#(?!\{)(\w*)\s*(.*)")
_SYMBOL = re.compile(r"#\{(\w*)\}")
_NAMES = ("import", "define", "define_import_path", "ifdef", "ifndef", "if", "else", "endif", "error")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass
class _Branch:
    opened: Place
    active: bool
    #: Whether no later branch of this condition can be taken.
    done: bool
    last: bool = False


class Preprocessor:
    """A symbol holds from its `#define` onwards, in whatever file is read next."""

    def __init__(self, symbols: Mapping[str, str]) -> None:
        self._symbols = {**symbols, **_ENGINE}
        self._missed: dict[str, Place] = {}
        self._added = 0  # characters, by symbols

    def read(self, file: Path, on_import: Callable[[str, Place], None]) -> Source:
        """The lines of a file that its conditions keep."""
        lines = enumerate(strip_comments(read_text(file), file).split("\n"), 1)
        kept: dict[Place, str] = {}
        branches: list[_Branch] = []
        for number, line in lines:
            place, active = Place(str(file), number), not branches or branches[-1].active
            if not (directive := _DIRECTIVE.fullmatch(line.rstrip())):
                if active:
                    kept[place] = self._substitute(line, place)
                continue
            name, argument = directive.groups()
            if name not in _NAMES:
                raise refusal(f"#{name} is not supported", suggest(name, _NAMES), place)
            unclosed = argument.count("{") - argument.count("}") if name == "import" else 0
            while unclosed > 0 and len(argument) <= limits.WGSL_LINE.most:
                if not (following := next(lines, None)):
                    raise refusal("this import never ends", "Close it with }.", place)
                argument += " " + following[1]
                unclosed += following[1].count("{") - following[1].count("}")
            limits.WGSL_LINE.require(len(argument), place)
            if name.startswith("if"):
                taken = active and self._holds(name, argument, place)
                branches.append(_Branch(place, taken, taken or not active))
                limits.CONDITIONS.require(len(branches), place)
            elif name in ("else", "endif"):
                self._turn(branches, name, argument, place)
            elif active and name == "define":
                self.define(argument, place)
            elif active and name == "error":
                raise refusal(f"#error {argument}".strip(), "The file asks to stop here.", place)
            elif active and name == "import":
                if limits.too_deep(argument):
                    raise limits.BRACKETS.error(place)
                on_import(argument, place)
        if branches:
            raise refusal("this condition never ends", "Close it with #endif.", branches[-1].opened)
        source = Source("".join(f"{line}\n" for line in kept.values()), tuple(kept))
        source.require_shallow()
        return source

    def _turn(self, branches: list[_Branch], name: str, argument: str, place: Place) -> None:
        if not branches or (name == "else" and branches[-1].last):
            raise refusal(f"this #{name} belongs to no condition", "Remove it, or open one with #ifdef.", place)
        if name == "endif":
            branches.pop()
            return
        branch = branches[-1]
        kind, _, rest = " ".join(argument.split()).partition(" ")
        branch.active = not branch.done and (not argument or self._holds(kind, rest, place))
        branch.done, branch.last = branch.done or branch.active, not argument

    def _holds(self, kind: str, argument: str, place: Place) -> bool:
        if kind in ("ifdef", "ifndef") and argument.isidentifier():
            if argument not in self._symbols:
                self._missed.setdefault(argument, place)
            return (argument in self._symbols) == (kind == "ifdef")
        if kind == "if" and (parts := re.fullmatch(r"(\w+)\s*([=!<>]=|[<>])\s*(\S+)", argument)):
            sides = (_integer(side, place) for side in (self._value(parts[1], place), parts[3]))
            return bool(_COMPARISONS[parts[2]](*sides))
        raise refusal("cannot read this condition", "Write #ifdef NAME, #ifndef NAME or #if NAME >= 2.", place)

    def define(self, argument: str, place: Place) -> None:
        if not (parts := re.fullmatch(r"([A-Za-z_]\w*)(?:\s+(.*))?", argument)):
            raise refusal("cannot read this #define", "Write #define NAME, or #define NAME value.", place)
        name, value = parts[1], self._substitute(parts[2] or "true", place)
        if (missed := self._missed.get(name)) and missed.file != place.file:
            raise refusal(f"defines {name} too late for {missed}", "Move it above the imports.", place)
        if self._symbols.setdefault(name, value) != value:
            raise refusal(f"{name} is already {self._symbols[name]}", f"Put this inside #ifndef {name}.", place)

    def _substitute(self, line: str, place: Place) -> str:
        if "#{" not in line:
            return line
        added = sum(len(self._value(name, place)) for name in _SYMBOL.findall(line))
        limits.WGSL_LINE.require(added, place)
        self._added += added
        limits.SOURCE_SIZE.require(self._added / 2**20, place)
        return _SYMBOL.sub(lambda found: self._symbols[found[1]], line)

    def _value(self, name: str, place: Place) -> str:
        if name not in self._symbols:
            remedy = "Define it with #define, or in the prim's info:wgsl:defines."
            raise refusal(f"the symbol {name} is not defined", remedy, place)
        return self._symbols[name]


def _integer(text: str, place: Place) -> int:
    if not (found := re.fullmatch(r"(-?\d{1,18})[iu]?", {"true": "1", "false": "0"}.get(text, text))):
        raise refusal(f"cannot compare {text}", "#if compares integers, true and false.", place)
    return int(found[1])
