"""Text and numbers as the page and the JUnit file show them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lunco.verify.verdicts import Verdict

#: What XML cannot carry, and the marks that would turn the text around them backwards.
_UNFIT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def legible(text: str) -> str:
    """With control characters spelt out, as `\\x1b`."""
    return _UNFIT.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def quantity(value: float, unit: str = "", digits: int = 6) -> str:
    return f"{value + 0.0:.{digits}g} {unit}".rstrip()


def digits_apart(value: float, limits: Iterable[float]) -> int:
    """Six significant digits, or as many as keep a value from reading as a limit that it is not."""
    others = [limit for limit in limits if limit != value]
    return next((n for n in range(6, 17) if all(f"{value:.{n}g}" != f"{limit:.{n}g}" for limit in others)), 17)


def margin_of(verdict: Verdict) -> str:
    """`+12.5 N`, or `+12.5 ± 0.3 N` with its numerical error. Empty if there is none."""
    if verdict.margin is None:
        return ""
    error = "" if verdict.error is None else f" ± {verdict.error:.2g}"
    return f"{'+' * (verdict.margin > 0)}{quantity(verdict.margin, digits=5)}{error} {verdict.unit}".rstrip()
