"""WGSL text that remembers where each line came from."""

from __future__ import annotations

import bisect
import functools
import re
from dataclasses import dataclass
from pathlib import Path

from lunco import limits
from lunco.errors import Place, refusal
from lunco.text import line_at

_LINKS = re.compile(r"(?P<operator>[-+*/%&|^!~\[]|<<|>>|\.(?=[^\W\d]))|\b(?:else|fn)\b|[;,{]")
_DIRECTIVE = re.compile(r"^[^\S\n]*(?:diagnostic\s*\(|(?:enable|requires)\s+\w)[^;]*;", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    """WGSL with its comments blanked. Line n came from `origins[n - 1]`."""

    text: str = ""
    origins: tuple[Place, ...] = ()

    def __add__(self, other: Source) -> Source:
        return Source(self.text + other.text, self.origins + other.origins)

    def place(self, offset: int) -> Place:
        return self.origins[bisect.bisect_left(self._line_ends, offset)]

    def directives_first(self) -> Source:
        """WGSL wants `diagnostic`, `enable` and `requires` at the top, where in joined text another file is."""
        found = {" ".join(each[0].split()): self.place(each.end()) for each in _DIRECTIVE.finditer(self.text)}
        rest = Source(_DIRECTIVE.sub(lambda each: blank(each[0]), self.text), self.origins)
        return Source("".join(f"{line}\n" for line in found), tuple(found.values())) + rest

    def require_shallow(self) -> None:
        """naga recurses at each bracket, operator and `else`, and overflows its stack after some thousands."""
        if line := limits.too_deep(self.text):
            raise limits.BRACKETS.error(self.origins[line - 1])
        if (offset := _overlong_chain(self.text)) is not None:
            raise limits.CHAIN.error(self.place(offset))

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]


@functools.lru_cache(maxsize=32)
def _overlong_chain(text: str) -> int | None:
    operators = elses = 0
    for found in _LINKS.finditer(text):
        operators = operators + 1 if found["operator"] else 0
        elses = 0 if found[0] == "fn" else elses + (found[0] == "else")
        if max(operators, elses) > limits.CHAIN.most:
            return found.start()
    return None


def blank(text: str) -> str:
    """Spaces in place of all but the line ends."""
    return re.sub(r"[^\n]", " ", text)


@functools.lru_cache(maxsize=32)  # every shader of a stage reads the same library
def strip_comments(text: str, file: Path) -> str:
    """Block comments nest in WGSL."""
    pieces: list[str] = []
    kept_from = depth = opened = position = 0
    while found := re.compile(r"/\*|\*/" if depth else r'/\*|//[^\n]*|"[^"\n]*"').search(text, position):
        position = found.end()
        if found[0].startswith('"'):
            continue
        opened = opened if depth else found.start()
        depth += {"/*": 1, "*/": -1}.get(found[0], 0)
        if not depth:
            pieces += text[kept_from:opened], blank(text[opened:position])
            kept_from = position
    if depth:
        raise refusal("this comment never ends", "Close it with */.", Place(str(file), line_at(text, opened)))
    return "".join(pieces) + text[kept_from:]
