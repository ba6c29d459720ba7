"""The pass rate, and how far it can be trusted."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from lunco.sweep.journal import Results, Row

CONFIDENCE = 0.95


def _least_rate(passed: int, cases: int) -> float:
    """The rate at which `passed` or more passes have the probability of one tail."""
    if not passed:
        return 0.0
    factorials = np.concatenate([[0], np.log(np.arange(1, cases + 1)).cumsum()])
    counts = np.arange(passed, cases + 1)
    ways = factorials[cases] - factorials[counts] - factorials[cases - counts]
    low, high = 0.0, 1.0
    for _ in range(50):
        rate = (low + high) / 2
        tail = np.exp(ways + counts * np.log(rate) + (cases - counts) * np.log1p(-rate)).sum()
        low, high = (rate, high) if tail < (1 - CONFIDENCE) / 2 else (low, rate)
    return low


def interval(passed: int, cases: int) -> tuple[float, float]:
    """Clopper and Pearson's exact interval."""
    return _least_rate(passed, cases), 1 - _least_rate(cases - passed, cases)


def _rate(rows: Sequence[Row], *, random: bool) -> dict[str, Any]:
    passed = sum(row.verdict == "PASS" for row in rows)
    bounds = interval(passed, len(rows)) if random else None
    return {"cases": len(rows), "passed": passed, "rate": passed / len(rows), "interval": bounds}


def summarize(results: Results) -> dict[str, Any]:
    """A grid is no random sample, so with one there is an interval only at each of its points."""
    rows, columns = results.ordered, results.columns
    points: dict[str, list[Row]] = defaultdict(list)
    for row in rows if columns.grids and columns.method else ():
        points[json.dumps({name: row.values[name] for name in columns.grids})].append(row)
    return {
        **_rate(rows, random=bool(columns.method) and not columns.grids),
        "method": columns.method or "grid",
        "confidence": CONFIDENCE,
        "verdicts": dict(sorted(Counter(row.verdict for row in rows).items())),
        "points": [{"values": json.loads(key), **_rate(own, random=True)} for key, own in points.items()],
        "requirements": {name: _requirement(rows, name) for name in columns.requirements},
    }


def _requirement(rows: Sequence[Row], name: str) -> dict[str, Any]:
    judged = [(*row.requirements[name], row.case) for row in rows if name in row.requirements]
    margins = [(margin, case) for _, margin, case in judged if margin is not None]
    least, case = min(margins, default=(None, None))
    return {"verdicts": dict(sorted(Counter(each[0] for each in judged).items())), "least_margin": least, "case": case}
