"""Values as text. Everything that the explanations print of a value goes through `show`."""

from __future__ import annotations

from collections.abc import Sequence


def show(value: Sequence[float | str], unit: str = "", digits: int = 8) -> str:
    """`2.5 m`, or `(1, 0, 0) m` for a vector."""
    numbers = ", ".join(each if isinstance(each, str) else f"{each + 0.0:.{digits}g}" for each in value)  # -0 is 0
    text = numbers if len(value) == 1 else f"({numbers})"
    return text if unit in ("", "1") else f"{text} {unit}"


def scaling(factor: Sequence[float], offset: Sequence[float], digits: int = 8) -> str:
    """`× 2 − 1`, without the parts that change nothing."""
    parts = [f"× {show(factor, digits=digits)}"] if set(factor) != {1} else []
    if len(offset) == 1 and offset[0] < 0:
        parts.append(f"− {show([-offset[0]], digits=digits)}")
    elif any(offset):
        parts.append(f"+ {show(offset, digits=digits)}")
    return " ".join(parts)
