"""Adds the line breaks that USD needs around braces and between a dictionary's entries, and other readers do not."""

from __future__ import annotations

import re

_STRING = r""""(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(
    rf"""
      \"\"\".*?\"\"\" | '''.*?''' | {_STRING}
    | @@@[^\n]*?@@@ | @[^@\n]*@ | <[^>\n]*> | \#[^\n]* | //[^\n]* | /\*.*?\*/
    | (?P<bracket>[{{}}()])
    | (?P<entry>\b[A-Za-z]\w*(?:\[\])?(?=[ \t]+(?:[\w:]+ | {_STRING})[ \t]*=))
    | \w+
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD_FOLLOWS = re.compile(r"""[ \t]*[\w"']""")


def with_line_breaks(text: str) -> tuple[str, list[int]]:
    """The text with those breaks, and for each of its lines the number of the line that it comes from."""
    cuts: list[int] = []
    brackets = ""  # those that are open
    for token in _TOKEN.finditer(text):
        bracket = token["bracket"]
        if bracket == "}" or (token["entry"] and brackets.endswith("{") and "(" in brackets):
            cuts.append(token.start())
        if bracket == "{" or (bracket == "}" and _WORD_FOLLOWS.match(text, token.end())):
            cuts.append(token.end())
        if bracket:
            brackets = brackets + bracket if bracket in "({" else brackets[:-1]
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    origins: list[int] = []
    for piece in pieces:
        first = origins[-1] if origins else 1
        origins += range(first, first + piece.count("\n") + 1)
    return "\n".join(pieces), origins
