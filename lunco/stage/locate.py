"""Finds the line on which a `.usda` file authors a prim or property. USD itself does not keep lines."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""
      \b(?:def|over|class)\s+(?:[\w.]+\s+)?["'](?P<prim>[^"'\n]+)["']
    | \bvariantSet\s+["'](?P<set>[^"'\n]+)["']
    | \"\"\".*?\"\"\" | '''.*?''' | (?P<string>"(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*')
    | @[^@\n]*@ | <[^>\n]*> | \#[^\n]* | //[^\n]* | /\*.*?\*/
    | (?P<bracket>[{}()])
    | (?P<name>[^\W\d][\w:]*(?:\.connect)?)
    """,
    re.VERBOSE | re.DOTALL,
)


def index_lines(text: str) -> dict[str, int]:
    """The first line of each prim and property by its path in the layer, as `/A{set=x}B`. Wires end in `.connect`."""
    lines: dict[str, int] = {}
    scopes = [""]  # for each open brace, the prim, variant set or variant that it belongs to
    pending, parentheses, line, seen = "", 0, 1, 0
    for token in _TOKEN.finditer(text):
        line, seen = line + text.count("\n", seen, token.start()), token.start()
        if token["bracket"] in ("(", ")"):
            parentheses += 1 if token["bracket"] == "(" else -1
        elif parentheses:
            continue
        elif token["prim"]:
            pending = f"{scopes[-1]}{'' if scopes[-1].endswith('}') else '/'}{token['prim']}"
            lines.setdefault(pending, line)
        elif token["set"]:
            pending = f"{scopes[-1]}{{{token['set']}="
        elif token["string"] and scopes[-1].endswith("="):
            pending = f"{scopes[-1]}{token['string'][1:-1]}}}"
            lines.setdefault(pending, line)
        elif token["bracket"] == "{":
            scopes.append(pending or scopes[-1])
            pending = ""
        elif token["bracket"] == "}" and len(scopes) > 1:
            scopes.pop()
        elif token["name"]:
            lines.setdefault(f"{scopes[-1]}.{token['name']}", line)
    return lines
