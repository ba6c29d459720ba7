"""The variables of a flat model, as `omc` prints it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from lunco.modelica.omc.tool import WRAPPER, Omc

IDENTIFIER = r"(?:[A-Za-z_]\w*|'(?:[^'\\]|\\.)+')"
NAME = rf"{IDENTIFIER}(?:\[[^\]]*\])?(?:\.{IDENTIFIER}(?:\[[^\]]*\])?)*"
_STRING = re.compile(r"""('(?:[^'\\]|\\.)+')|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_DECLARATION = re.compile(
    rf"^  ((?:[a-z]+ )*?)(Real|Integer|Boolean|String|enumeration\(.*?\)) ({NAME})(.*);$", re.MULTILINE
)


@dataclass(frozen=True)
class Variable:
    prefixes: tuple[str, ...]
    #: Real, Integer, Boolean, String or `enumeration(a, b)`.
    type: str
    #: Each is an expression, or empty.
    binding: str
    start: str

    def number(self, expression: str) -> float | None:
        """The value of an expression of this type, if it is a literal."""
        if self.type.startswith("enumeration") and not expression.isdigit():
            literals, last = re.findall(IDENTIFIER, self.type)[1:], expression.rpartition(".")[2]
            return literals.index(last) + 1 if "." in expression and last in literals else None
        if re.fullmatch(r"-?\d[\d.]*(e[-+]?\d+)?", expression):
            return float(expression)
        return {"true": 1, "false": 0}.get(expression)

    def literal(self, value: float) -> str:
        if self.type == "Boolean":
            return "true" if value >= 0.5 else "false"
        return repr(float(value)) if self.type == "Real" else str(round(value))


def flatten(omc: Omc, wrapper: str, *, evaluated: bool = False) -> tuple[dict[str, Variable], Path]:
    """Each scalar by name, and the cache entry. If `evaluated`, parameters are replaced by their values."""

    def keep(work: Path, entry: Path) -> bool:
        text = (work / "flat").read_text("utf-8", "replace") if (work / "flat").is_file() else ""
        _, found, text = f"\n{_STRING.sub(lambda each: each[1] or '', text)}".partition(f"\nclass {WRAPPER}")
        (entry / "flat").write_text(text, "utf-8")
        return bool(found)

    options = ['setCommandLineOptions("-d=evaluateAllParameters")'] if evaluated else []
    entry = omc.run(wrapper, [*options, f"flat := instantiateModel({WRAPPER})", 'writeFile("flat", flat)'], keep)
    variables = {}
    for prefixes, kind, name, rest in _DECLARATION.findall((entry / "flat").read_text("utf-8")):
        *attributes, binding = _split(rest)
        start = next((each.removeprefix("start = ") for each in attributes if each.startswith("start = ")), "")
        variables[name] = Variable(tuple(prefixes.split()), kind, binding.removeprefix("=").strip(), start)
    return variables, entry


def _split(rest: str) -> list[str]:
    """`(a = f(1, 2), b = 3) = c` gives each attribute, and last `= c`."""
    parts, depth, begin = [], 0, 1
    for mark in re.finditer(r"'(?:[^'\\]|\\.)+'|[(){},]", rest if rest.startswith("(") else ""):
        depth += (mark[0] in ("(", "{")) - (mark[0] in (")", "}"))
        if depth == 0 or (depth, mark[0]) == (1, ","):
            parts.append(rest[begin : mark.start()].strip())
            begin = mark.end()
        if depth == 0:
            break
    return [*parts, rest[begin if parts else 0 :].strip()]
