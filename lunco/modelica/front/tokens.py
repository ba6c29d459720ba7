"""Splits Modelica text into tokens."""

from __future__ import annotations

import re

from lunco import limits
from lunco.errors import InputError, Place, refusal

KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """algorithm and annotation block break class connect connector constant constrainedby discrete each else
        elseif elsewhen encapsulated end enumeration equation expandable extends external false final flow for
        function if import impure in inner input loop model not operator or outer output package parameter partial
        protected public pure record redeclare replaceable return stream then true type when while within""",
    )
)
_TOKEN = re.compile(
    r"""(?P<space>(?:\s+|//[^\n]*|/\*.*?\*/)*+)
    (?: (?P<name>[A-Za-z_]\w*|'(?:[^'\\]|\\.)+')
      | (?P<number>(?:\d+(?:\.(?![*/^])\d*)?|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<string>"(?:[^"\\]++|\\.)*+")
      | (?P<symbol>\.[-+*/^]|:=|<=|>=|<>|==|.|\Z) )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


class Tokens:
    """A cursor. `kind` is "name", "number" or "string", or else the keyword or symbol itself; "" ends the file."""

    def __init__(self, text: str, file: str) -> None:
        self._file, self._position = file, 0
        self._tokens: list[tuple[str, str, int]] = []
        line, depth = 1, 0
        for found in _TOKEN.finditer(text):
            group = found.lastgroup or "symbol"
            word = found[group]
            line += found["space"].count("\n")
            if group == "symbol":
                if word in ('"', "'") or text.startswith("/*", found.start(group)):
                    what, closer = ("comment", "*/") if word == "/" else ("quotation", word)
                    message = f"Modelica syntax error: this {what} never ends"
                    raise refusal(message, f"Close it with {closer}.", Place(file, line))
                depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
                if depth > limits.BRACKETS.most:
                    raise limits.BRACKETS.error(Place(file, line))
            self._tokens.append((word if group == "symbol" or word in KEYWORDS else group, word, line))
            line += word.count("\n")

    @property
    def kind(self) -> str:
        return self._tokens[self._position][0]

    def peek(self, ahead: int = 0) -> str:
        """The text of a token."""
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)][1]

    @property
    def place(self) -> Place:
        return Place(self._file, self._tokens[self._position][2])

    def take(self) -> str:
        if not self.kind:
            raise self.error("more")
        self._position += 1
        return self._tokens[self._position - 1][1]

    def accept(self, *kinds: str) -> str:
        """Take the token if it is of one of these kinds. Gives its text, or ""."""
        return self.take() if self.kind in kinds else ""

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            raise self.error(f"a {kind}" if kind in ("name", "string") else f"`{kind}`", after=kind == ";")
        return self.take()

    def string(self) -> str:
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), self.expect("string")[1:-1])

    def error(self, wanted: str, *, after: bool = False) -> InputError:
        """With `after`, the fault is on the line of the token before."""
        found = f"`{self.peek()[:40]}`" if self.kind else "the end of the file"
        place = Place(self._file, self._tokens[max(0, self._position - after)][2])
        return refusal(f"Modelica syntax error: expected {wanted} before {found}", "Correct the text there.", place)
