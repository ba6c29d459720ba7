"""Ticks and events as CSV, with all digits."""

from __future__ import annotations

import array
import csv
import io
import itertools
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from lunco.errors import Diagnostic, InputError, Place, refusal
from lunco.graph import Event
from lunco.tables.rows import Rows, Series, columns
from lunco.text import counted, decoded, show_text

EVENT_COLUMNS = ("tick", "time", "name", "prim", "other", "severity")
#: A spreadsheet would run a cell that starts so, or drop its apostrophe.
_GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")
_QUOTED = re.compile('[",\r\n]')


def guarded(text: str) -> str:
    """Text that a spreadsheet takes as text."""
    return "'" * text.startswith(_GUARDED) + text


def _cell(text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return text.hex().encode()
    text = guarded(text)
    return ('"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text).encode(errors="backslashreplace")


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.startswith(_GUARDED, 1) else cell


def encode_line(texts: Iterable[str]) -> bytes:
    return b",".join(map(_cell, texts)) + b"\n"


def encode_rows(rows: Rows) -> bytes:
    """orjson gives the shortest digits that read back to the bit, ten times as fast as `repr` does."""
    numbers = np.ascontiguousarray(rows.numbers)
    lines = [orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] for row in numbers]
    odd = ~np.isfinite(numbers)
    for index in np.flatnonzero(odd.any(axis=1)).tolist():
        lines[index] = lines[index].replace(b"null", b"%a") % tuple(numbers[index, odd[index]].tolist())
    for index, line in enumerate(lines if rows.texts else ()):
        cells = line.split(b",")
        for column, texts in rows.texts.items():
            cells[column] = _cell(texts[index])
        lines[index] = b",".join(cells)
    return b"\n".join([*lines, b""])


def encode_events(events: Iterable[Event]) -> bytes:
    return b"".join(
        b"%d,%a," % (each.tick, each.time) + encode_line((each.name, each.prim, each.other, each.severity))
        for each in events
    )


def warn(file: Path, message: str, remedy: str = "") -> None:
    logging.getLogger("lunco").warning("%s", Diagnostic("warning", Place(str(file)), message, remedy))


def whole_part(file: Path) -> tuple[int, int, int]:
    """Of a file of ours that may be torn: the bytes, the lines of the table and the CRC-32 up to its last whole one."""
    whole, size, crc32, quotes = (0, 0, 0), 0, 0, 0
    with file.open("rb") as stream:
        for line in stream:
            size, crc32, quotes = size + len(line), zlib.crc32(line, crc32), quotes + line.count(b'"')
            if line.endswith(b"\n") and quotes % 2 == 0:
                whole = size, whole[1] + 1, crc32
    return whole


class _Sheet:
    """The header and the whole lines of a file, also as a spreadsheet saves it."""

    def __init__(self, file: Path, crc32: int | None) -> None:
        self._file, data = file, file.read_bytes()
        if crc32 is not None and (now := zlib.crc32(data)) != crc32:
            if zlib.crc32(b"\n", now) == crc32:
                data += b"\n"
            else:
                message = "has changed since it was recorded, so its manifest does not vouch for it"
                warn(file, message, "A spreadsheet saves 15 digits at most.")
        if not data.startswith((b"\xff\xfe", b"\xfe\xff")):  # a torn character must not decide the encoding
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1] + b"?" * (not data.endswith((b"\n", b"\r")))
        self._text = decoded(data)
        if found := re.match(r'\s*(sep=.\s+)?"?(time|tick)"?([;\t])', self._text):
            message = f"has {found[3]!r} between its cells, so its decimal points may have been taken for thousands"
            raise self.refusal(message, "Use the file that lunco wrote, or import and save it in an English locale.", 1)
        self.line = 0
        self._lines = self._read()
        self.header = [name.strip() for name in next(self._lines, [])]
        while self.header and not self.header[-1]:
            self.header.pop()

    def refusal(self, message: str, remedy: str, line: int | None = None) -> InputError:
        return refusal(message, remedy, Place(str(self._file), line or self.line))

    def _read(self) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), min(len(self._text), 2**31 - 1)))
        stream = io.StringIO(self._text, newline="")
        reader = csv.reader(itertools.takewhile(lambda line: line.endswith(("\n", "\r")), stream), strict=True)
        torn = not self._text.endswith(("\n", "\r"))
        try:
            for cells in reader:
                self.line = reader.line_num
                if any(map(str.strip, cells)):
                    yield cells
        except csv.Error as error:
            if not (torn := "unexpected end" in str(error)):
                raise self.refusal(f"is not CSV: {error}", "Correct its quotes.", reader.line_num) from None
        if torn and self.line:
            message = f"what follows line {self.line} has no end and may be cut short, so it is left out"
            warn(self._file, message, "If it is whole, end it with a line break.")

    def cells(self, names: Sequence[str]) -> Iterator[list[str]]:
        """Each line's, in these columns. They may have been moved, and others added."""
        places, times = {name: index for index, name in enumerate(self.header)}, Counter(self.header)
        if wrong := next((name for name in names if times[name] != 1), None):
            message = f"its header has {counted(times[wrong], 'column')} named {wrong}, and must have one"
            raise self.refusal(message, "Restore the header as the first line, or open a copy without the manifest.")
        width, order = len(self.header), [places[name] for name in names]
        for cells in self._lines:
            if len(cells) < width or any(cells[width:]):
                raise self.refusal(f"has {counted(len(cells), 'cell')}, and the header has {width}", "Mend the line.")
            yield [cells[index] for index in order]


def _guess_series(sheet: _Sheet) -> list[Series]:
    if sheet.header[:1] != ["time"] or len(set(sheet.header)) < len(sheet.header):
        message = "does not start with a whole line of `time` and then each address once"
        raise sheet.refusal(message, "Name a file that `lunco run` wrote, with nothing above its header.")
    series: list[Series] = []
    for stem, group in itertools.groupby(sheet.header[1:], lambda name: re.sub(r"\[\d+\]$", "", name)):
        names = list(group)
        is_vector = len(names) > 1 and names == [f"{stem}[{index}]" for index in range(len(names))]
        series += [Series(stem, width=len(names))] if is_vector else map(Series, names)
    return series


def read_rows(file: Path, series: Sequence[Series] | None, crc32: int | None) -> tuple[Sequence[Series], Rows]:
    """With no `series`, the header gives them, and all are numbers."""
    sheet = _Sheet(file, crc32)
    hint = "" if series else " Columns of text need the manifest beside the file."
    series = _guess_series(sheet) if series is None else series
    heads = columns(series)
    parsers: list[Any] = [{"string": _text, "binary": bytes.fromhex}.get(head.content, float) for head in heads]
    texts: dict[int, list[Any]] = {column: [] for column, head in enumerate(heads) if head.content != "number"}
    numbers = array.array("d")
    for cells in sheet.cells([head.address for head in heads]):
        try:
            plain = cells.copy()
            for column, found in texts.items():
                found.append(parsers[column](cells[column]))
                plain[column] = "0"
            numbers.extend(map(float, plain))
        except ValueError:
            for head, parse, cell in zip(heads, parsers, cells, strict=True):
                try:
                    parse(cell)
                except ValueError:
                    message = f"{head.address} is {show_text(cell)}, which is not a {head.content}"
                    raise sheet.refusal(message, f"Correct the cell.{hint}") from None
    return series, Rows(np.array(numbers).reshape(-1, len(heads)), texts)


def read_events(file: Path, crc32: int | None) -> list[Event]:
    sheet = _Sheet(file, crc32)
    try:
        return [Event(int(tick), float(time), *map(_text, rest)) for tick, time, *rest in sheet.cells(EVENT_COLUMNS)]
    except ValueError:
        raise sheet.refusal("does not start with a tick and a time", "Mend the line.") from None
