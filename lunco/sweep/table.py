"""The results as CSV: a row for each case, with all digits."""

from __future__ import annotations

import csv
import json
from typing import TextIO

from lunco.sweep.journal import Results
from lunco.tables.csv_format import guarded


def _safe(value: object) -> object:
    if isinstance(value, str):
        return guarded(value)
    return json.dumps(value) if isinstance(value, bool | list) else value


def write_table(results: Results, stream: TextIO) -> None:
    columns = results.columns
    judged = [f"{name} {part}" for name in columns.requirements for part in ("verdict", "margin")]
    lines: list[list[object]] = [["case", *columns.parameters, *columns.metrics, "verdict", *judged, "detail"]]
    for row in results.ordered:
        values = [*map(row.values.get, columns.parameters), *map(row.metrics.get, columns.metrics)]
        margins = [part for name in columns.requirements for part in row.requirements.get(name, (None, None))]
        lines.append([row.case, *values, row.verdict, *margins, row.detail])
    csv.writer(stream).writerows(map(_safe, line) for line in lines)
