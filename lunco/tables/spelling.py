"""Numbers as spreadsheets spell them, with a decimal point or a decimal comma."""

from __future__ import annotations

import math
import re

from lunco.errors import refusal

_MARKS = {".": "point", ",": "comma"}
_TRUTHS = {"true": 1.0, "false": 0.0}
_LONGEST = 400
_SPACES = " '\u2019\u00a0\u202f"
#: Read with a decimal point, it is a thousandth of what it is with a decimal comma, or the reverse.
_EITHER = re.compile(r"[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}|[0-9]+:[0-9]{2}")


def _form(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+)"
    return re.compile(rf"[+\-\u2212]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?")


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_PLAIN = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(other + _SPACES)) for mark, other in (".,", ",.")
}


def mark_of(cell: str) -> str:
    """The decimal mark that a cell can only be read with, if there is one."""
    marks = [mark for mark, form in _FORMS.items() if len(cell) <= _LONGEST and form.fullmatch(cell)]
    return marks[0] if len(marks) == 1 else ""


def number(cell: str, mark: str, example: str) -> float:
    """`mark` is the table's decimal mark, if it is known, and `example` is a cell that shows it."""
    if len(cell) <= _LONGEST and _FORMS[mark or "."].fullmatch(cell):
        if (not mark or ("," if mark == "." else ".") in cell) and _EITHER.fullmatch(cell):
            small, large = float(cell.translate(_PLAIN[cell[-4]])), re.sub("[.,]", "", cell)
            remedy = f"Write {large}, or {cell}0 with a fourth decimal."
            raise refusal(f"{cell} is ambiguous: it may be {small:g} or {large}", remedy)
        if math.isfinite(value := float(cell.translate(_PLAIN[mark or "."]))):
            return value
    if cell.lower() in _TRUTHS:
        return _TRUTHS[cell.lower()]
    if example and (other := mark_of(cell)) not in ("", mark):
        message = f"{cell} has a decimal {_MARKS[other]}, but {example} has a decimal {_MARKS[mark]}"
        raise refusal(message, "Use one of them throughout.")
    if _DATE.match(cell):
        raise refusal(f"{cell[:40]!r} is a date or a time of day", "Give a number. Times count from the run's start.")
    raise refusal(f"{cell[:40]!r} is not a finite number", "Correct the cell, or empty it if it has no value.")
