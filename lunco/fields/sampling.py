"""Finds which sampler meets which texture in WGSL, through any calls of functions."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

_TOKEN = re.compile(r"\w+\s*\(|[()\[\],]")
_FUNCTION = re.compile(r"\bfn\s+(\w+)\s*\(([^{]*)\{")
_BUILT_IN = re.compile(r"texture(Sample|Gather)\w*")


def samplings(text: str, entry: str) -> dict[tuple[str, str], int]:
    """Each texture and sampler that a call of `entry` uses together, with the offset of the call that pairs them."""
    heads = list(_FUNCTION.finditer(text))
    ends = [head.start() for head in heads[1:]] + [len(text)]
    functions = {head[1]: (head, end) for head, end in zip(heads, ends, strict=True)}
    known: dict[str, dict[tuple[str, str], int]] = {}

    def pairs(name: str) -> dict[tuple[str, str], int]:
        """In the function's own terms: its parameters, and the module's variables."""
        if name in known:
            return dict(known[name])
        found = known[name] = {}
        for called, arguments, offset in _calls(text, functions[name][0].end(), functions[name][1]):
            if called in functions:
                given = dict(zip(re.findall(r"(\w+)\s*:", functions[called][0][2]), arguments, strict=False))
                for (texture, sampler), inner in pairs(called).items():
                    at = offset if given.keys() & {texture, sampler} else inner
                    found[given.get(texture, texture), given.get(sampler, sampler)] = at
            elif _BUILT_IN.fullmatch(called) and len(named := arguments[called == "textureGather" :]) > 1:
                found[named[0], named[1]] = offset
        return found

    return pairs(entry) if entry in functions else {}


def _calls(text: str, start: int, end: int) -> Iterator[tuple[str, list[str], int]]:
    """Each with its name, its arguments and its offset."""
    # A comma between the brackets of a type parts no arguments.
    text = re.sub(r"\barray\s*<[^(){};]*>", lambda found: found[0].replace(",", " "), text[start:end])
    pending: list[tuple[str, int, list[int]]] = []
    for token in _TOKEN.finditer(text):
        if token[0][-1] in "([":
            pending.append((token[0][:-1].strip(), token.start(), [token.end()]))
        elif pending:
            pending[-1][2].append(token.end())
            if token[0] != ",":
                name, offset, cuts = pending.pop()
                yield name, [text[a : b - 1].strip("() \t\n") for a, b in itertools.pairwise(cuts)], start + offset
