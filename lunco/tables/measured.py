"""A table of values over time, as a spreadsheet, a logger or `lunco run` saves it."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.errors import InputError, Place, refusal
from lunco.graph.units import Unit, parse_unit
from lunco.tables.spelling import mark_of, number
from lunco.text import counted, full_path, note_file, read_text

MOST_BYTES, MOST_CELLS = 64_000_000, 5_000_000
_MOST_TITLE_LINES = 200
#: Three years. A table that starts later has the times of a clock.
_LATEST_START = 1e8
_SECOND = parse_unit("s") or Unit()
_TIME_UNITS = {"sec": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms", "minutes": "min", "hours": "h"}
#: A unit in brackets ends a heading. Digits straight after a name are an index.
_HEADING = re.compile(r"(.*?[^\s])(?:(?!\[[0-9,]+\]$)\s?\[([^\[\];]*)\]|\s?\(((?:[^();]|\([^();]*\))*)\))")
_POWERS = str.maketrans({"²": "2", "³": "3", "\u03bc": "µ", "º": "°"})

Array = NDArray[np.float64]
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Column:
    #: Counted from 0.
    index: int
    name: str
    unit: str
    #: Its heading.
    place: Place


class Measured:
    """The headings and cells of a file. Cells are read as numbers only in the columns that are asked for."""

    def __init__(self, file: Path) -> None:
        self.file = file = full_path(file)
        if note_file(file).is_file() and file.stat().st_size > MOST_BYTES:
            raise self._too_large(f"{MOST_BYTES // 10**6} MB")
        if "\0" in (text := read_text(file)):
            raise refusal("is not text", "Save it as CSV.", Place(str(file)))
        line, self._delimiter = self._find_header(text)
        rows = self._split(text, line)
        _, headings = next(rows)
        time = _time_index(headings)
        assert time is not None
        self._rows = list(itertools.islice(rows, most := MOST_CELLS // len(headings)))
        if len(self._rows) == most and next(rows, None):
            raise self._too_large(f"{MOST_CELLS:,} cells")
        columns = [self._column(index, heading, line) for index, heading in enumerate(headings)]
        self._require_shape(columns)
        if self._rows and _is_units(self._rows[0][1], time):
            at, units = self._rows.pop(0)
            columns = [self._with_unit(each, units[each.index], at) if each.name else each for each in columns]
        if not self._rows:
            raise refusal("has no row below its header", "Add the values.", Place(str(file), line))
        self._time = columns[time]
        #: All but the time, and those whose names start with `#`.
        self.columns = [each for each in columns if each.index != time and each.name[:1] not in ("", "#")]

    def _too_large(self, limit: str) -> InputError:
        return refusal(
            f"has more than {limit}", "Keep only the rows and columns that are needed.", Place(str(self.file))
        )

    def _find_header(self, text: str) -> tuple[int, str]:
        """Of the lines with a heading for time, the last before the numbers start. A title may have one too."""
        found, time = None, 0
        for line, content in enumerate(itertools.islice(io.StringIO(text), _MOST_TITLE_LINES), 1):
            splits = {each: _cells(content, each) for each in "\t;,"}
            if found and re.match(r"[-+.,]?[0-9]", "".join(splits[found[1]][time : time + 1])):
                break
            for delimiter, cells in splits.items():
                if sum(map(bool, cells)) > 1 and (index := _time_index(cells)) is not None:
                    found, time = (line, delimiter), index
                    break
        if not found:
            remedy = "Head one column `time` and each other with a port, between commas, semicolons or tabs."
            raise refusal("has no header with a column named time, and another", remedy, Place(str(self.file), 1))
        return found

    def _split(self, text: str, first: int) -> Iterator[_Row]:
        """The rows from a line on, but for empty ones and comments."""
        lines = itertools.islice(io.StringIO(text), first - 1, None)
        reader, line = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True), first
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                if any(cells) and (line == first or not cells[0].startswith("# ")):
                    if reader.line_num + first - 1 > line and "".join(raw).count(self._delimiter) >= len(raw) - 1:
                        raise csv.Error("a quote is not closed on its line")
                    yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise refusal(f"is not CSV: {error}", "Correct its quotes.", Place(str(self.file), line)) from None

    def _column(self, index: int, heading: str, line: int) -> Column:
        name, unit = _name_and_unit(heading)
        name = name.lstrip("# ") if _is_time(name) else name
        subject = f"column {index + 1}" + (f" ({name[:200]})" if name else "")
        return Column(index, name, unit, Place(str(self.file), line, subject))

    def _with_unit(self, column: Column, cell: str, line: int) -> Column:
        unit = _unit(cell)
        if unit and column.unit not in ("", unit):
            message = f"is in {unit} here, and in {column.unit} in its heading"
            raise refusal(message, "Keep one of them.", replace(column.place, line=line))
        return replace(column, unit=unit or column.unit)

    def _require_shape(self, columns: Sequence[Column]) -> None:
        width = max(each.index for each in columns if each.name) + 1
        unnamed = [each for each in columns[:width] if not each.name]
        for line, cells in self._rows:
            if len(cells) < width or any(cells[width:]):
                commas = self._delimiter == "," and len(cells) > width
                remedy = "With decimal commas, put semicolons between the cells." if commas else "Mend the line."
                message = f"has {counted(len(cells), 'cell')}, and the header has {width}"
                raise refusal(message, remedy, Place(str(self.file), line))
            for each in unnamed:
                if cells[each.index]:
                    remedy = "Head it with a port, or with # to leave it out."
                    raise refusal("has a value, but no heading", remedy, replace(each.place, line=line))

    def place(self, column: Column, row: int) -> Place:
        return replace(column.place, line=self._rows[row][0])

    def read(self, columns: Sequence[Column]) -> tuple[Array, list[Array]]:
        """Each row's time in seconds, and the values of the columns. An empty cell is NaN."""
        wanted = [self._time, *columns]
        cells = (row[each.index] for _, row in self._rows for each in wanted)
        example = next((cell for cell in cells if ("." in cell or "," in cell) and mark_of(cell)), "")
        mark = mark_of(example) or "." * (self._delimiter == ",")
        times, *values = (self._numbers(each, mark, example) for each in wanted)
        return self._seconds(times), values

    def _numbers(self, column: Column, mark: str, example: str) -> Array:
        found: list[float] = []
        try:
            for _, row in self._rows:
                found.append(number(cell, mark, example) if (cell := row[column.index]) else np.nan)
        except InputError as error:
            raise InputError(replace(error.diagnostics[0], place=self.place(column, len(found)))) from None
        return np.array(found)

    def _seconds(self, times: Array) -> Array:
        time = self._time
        if not (unit := _time_unit(time.unit or "s")):
            raise refusal(f"is in {time.unit}, which is no unit of time", "Use s, ms, us, min, h or d.", time.place)
        for row in np.flatnonzero(np.isnan(times))[:1]:
            raise refusal("is empty, but its row has values", "Give the row a time.", self.place(time, row))
        for row in np.flatnonzero(times[1:] <= times[:-1])[:1]:
            (line, before), (_, now) = self._rows[row : row + 2]
            how = "repeats" if times[row] == times[row + 1] else f"is less than {before[time.index]},"
            message = f"{now[time.index]} {how} the time of line {line}"
            remedy = "Times must rise. For a jump, put two rows a moment apart."
            raise refusal(message, remedy, self.place(time, row + 1))
        if float(times[0]) * unit.factor > _LATEST_START:
            message = f"starts at {float(times[0]) * unit.factor:g} s, which looks like the time of a clock"
            raise refusal(message, "Subtract the time at which the run starts.", self.place(time, 0))
        with np.errstate(over="ignore"):
            return times * unit.factor


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


def _name_and_unit(heading: str) -> tuple[str, str]:
    heading = " ".join(unicodedata.normalize("NFKC", heading).split())
    found = _HEADING.fullmatch(heading) if len(heading) < 1000 else None
    return (found[1], _unit(found[2] or found[3] or "")) if found else (heading, "")


def _unit(text: str) -> str:
    text = (text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text).strip().translate(_POWERS)
    return "" if text == "-" else text


def _is_time(name: str) -> bool:
    """NumPy starts a header with `# `."""
    return name.removeprefix("# ").lower() == "time" or name.removeprefix("# ") == "t"


def _time_index(headings: Sequence[str]) -> int | None:
    """`t` counts only where there is no `time`."""
    names = [_name_and_unit(heading)[0] for heading in headings]
    found = [index for index, name in enumerate(names) if _is_time(name)]
    return min(found, key=lambda index: len(names[index]) < len("time"), default=None)


def _time_unit(text: str) -> Unit | None:
    unit = parse_unit(_TIME_UNITS.get(text.lower(), text))
    return unit if unit and unit.exponents == _SECOND.exponents else None


def _is_units(cells: Sequence[str], time: int) -> bool:
    if unit := _unit(cells[time]):
        return bool(_time_unit(unit))
    return cells[time] == "-" or any(parse_unit(_unit(cell)) for cell in cells if cell != "1")
