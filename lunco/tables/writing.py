"""Writes a recording as the run goes, so that it is whole however the run ends."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from lunco.errors import Place, RunError, refusal
from lunco.graph import Event
from lunco.tables.csv_format import EVENT_COLUMNS, encode_events, encode_line, encode_rows, warn
from lunco.tables.description import COMPLETE, WRITE_FAILED, Description, Names, Outcome, claim
from lunco.tables.growing import GrowingFile
from lunco.tables.rows import Rows, Series, columns
from lunco.text import counted


class StreamWriter:
    """The CSV alone, for stdout or a pipe."""

    def __init__(self, stream: TextIO, series: Sequence[Series]) -> None:
        self._stream = stream
        stream.write(encode_line(head.address for head in columns(series)).decode())

    def add(self, rows: Rows, events: Sequence[Event]) -> None:
        self._stream.write(encode_rows(rows).decode() if len(rows) else "")
        self._stream.flush()

    def close(self, status: str, reason: str) -> None:
        """The stream is its owner's."""


class FileWriter:
    """An earlier recording of the name is replaced when the first tick has been written."""

    def __init__(self, path: Path, description: Description) -> None:
        self._names = names = Names(path.absolute())  # the working folder may change during the run
        self._place = Place(str(path))
        self._description, heads = description, columns(description.series)
        self._ticks = self._count = 0
        self._failure = ""
        self._encode: Callable[[Rows], bytes] = encode_rows
        header = encode_line(head.address for head in heads)
        if names.is_parquet:
            from lunco.tables.parquet_format import Journal

            journal = Journal(heads)
            header, self._encode = journal.header(), journal.encode
        manifest = description.encode()
        #: The room that Parquet needs beyond that of its numbers.
        self._footer = 4 * len(manifest) + (1 << 16)
        if path.exists() and not path.is_file():
            raise refusal("is not a plain file", "Name a file.", self._place)
        with ExitStack() as stack:
            try:
                names.require_idle()
                path.parent.mkdir(parents=True, exist_ok=True)
                files = names.journal if names.is_parquet else names.table, names.events, names.manifest
                opened = [stack.enter_context(closing(GrowingFile(file))) for file in files]
                for file, start in zip(opened, (header, encode_line(EVENT_COLUMNS), manifest), strict=True):
                    file.add(start)
            except OSError as error:
                message = f"cannot be written: {error.strerror}"
                raise refusal(message, "Check the path and the disk.", self._place) from None
            self._rows, self._events, self._manifest = opened
            claim(self._manifest.file)
            self._files = stack.pop_all()

    def add(self, rows: Rows, events: Sequence[Event]) -> None:
        """If the disk has no room for all, the ticks that fit are kept, and nothing is taken after them."""
        if not self._failure:
            try:
                self._fit(rows, events)
            except OSError as error:
                self._failure = error.strerror or str(error)
        if self._failure:
            kept = f"It holds the first {counted(self._ticks, 'tick')}." if self._ticks else "Nothing was recorded."
            raise RunError(f"{self._place}: {self._failure}\n    {kept}")

    def _fit(self, rows: Rows, events: Sequence[Event]) -> None:
        mark = self._events.mark
        try:
            self._events.add(encode_events(events))
            if len(rows):
                self._rows.add(self._with_room(self._encode(rows)))
        except OSError:
            self._events.cut(mark)
            if not (half := len(rows) // 2):
                raise
            self._fit(rows[:half], [each for each in events if each.time < rows.numbers[half, 0]])
            self._fit(rows[half:], [each for each in events if each.time >= rows.numbers[half, 0]])
            return
        if len(rows) and not self._ticks:
            self._publish()
        self._ticks, self._count = self._ticks + len(rows), self._count + len(events)

    def _with_room(self, piece: bytes) -> bytes:
        """A journal stops while the disk still has room for the Parquet file that is made from it."""
        needed = 1.05 * (self._rows.mark.size + 2 * len(piece)) + self._footer
        if self._names.is_parquet and shutil.disk_usage(self._rows.path.parent).free < needed:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return piece

    def _publish(self) -> None:
        """In this order, a manifest never lies beside another run's ticks."""
        self._manifest.path.unlink(missing_ok=True)
        if self._names.is_parquet:
            self._names.table.resolve().unlink(missing_ok=True)
        for file in (self._rows, self._events, self._manifest):
            file.publish()

    def close(self, status: str, reason: str) -> None:
        with self._files:
            if not self._ticks:
                return
            if self._failure:
                status, reason = WRITE_FAILED, self._failure
            crc32 = None if self._names.is_parquet else self._rows.mark.crc32
            outcome = Outcome(status, reason, self._ticks, self._count, crc32, self._events.mark.crc32)
            try:
                self._finish(outcome)
            except OSError as error:
                message = f"cannot be finished: {error.strerror or error}"
                remedy = f"Its ticks are safe. Make room, and run `lunco recover {self._place}`."
                if status == COMPLETE:
                    raise RunError(f"{self._place}: {message}\n    {remedy}") from None
                warn(self._names.table, message, remedy)

    def _finish(self, outcome: Outcome) -> None:
        self._manifest.file.seek(0)
        self._manifest.file.write(outcome.head())
        if not self._count:
            self._events.path.unlink(missing_ok=True)
        if self._names.is_parquet:
            from lunco.tables.parquet_format import convert

            convert(self._names, replace(self._description, outcome=outcome))
            self._rows.path.unlink()
