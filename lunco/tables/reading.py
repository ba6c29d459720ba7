"""Opens a stored recording, and mends one whose run was killed."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lunco.errors import Place, refusal
from lunco.graph import Event
from lunco.tables.csv_format import read_events, read_rows, warn, whole_part
from lunco.tables.description import COMPLETE, UNKNOWN, Description, Names, Outcome, parse_description
from lunco.tables.growing import GrowingFile
from lunco.tables.rows import Rows, columns, joined
from lunco.text import counted, read_text


def _names(path: Path) -> Names:
    names = Names(path.with_suffix("") if path.suffix == ".journal" else path)
    if not (names.table.is_file() or (names.is_parquet and names.journal.is_file())):
        raise refusal("no such file", "Check the path.", Place(str(path)))
    return names


def _description(names: Names) -> Description:
    return parse_description(read_text(names.manifest), names.manifest)


def read(path: Path) -> tuple[Description, Rows, list[Event] | str]:
    """In place of events that are not there, it says why."""
    names = _names(path)
    if names.is_parquet:
        from lunco.tables.parquet_format import read_journal, read_parquet

        if names.journal.exists():
            description = _description(names)
            rows = joined(columns(description.series), list(read_journal(names.journal, description)))
        else:
            description, rows = read_parquet(names.table)
    elif names.manifest.exists():
        description = _description(names)
        _, rows = read_rows(names.table, description.series, description.outcome.crc32)
    else:
        series, rows = read_rows(names.table, None, None)
        warn(path, f"has no {names.manifest.name} beside it, so its units, events and status are unknown")
        return Description(series, {}, Outcome(UNKNOWN)), rows, f"there is no {names.manifest}"
    if (outcome := description.outcome).status != COMPLETE:
        why = outcome.reason or "its run was killed, or still goes on"
        warn(path, f"has the status {outcome.status}, after {counted(len(rows), 'tick')}: {why}")
    if outcome.events == 0:
        return description, rows, []
    if not names.events.exists():
        return description, rows, f"there is no {names.events}"
    return description, rows, read_events(names.events, outcome.events_crc32)


def _trim(file: Path) -> tuple[int, int]:
    """Cut a torn line off. Gives the rows that remain, and the checksum."""
    size, lines, crc32 = whole_part(file)
    if not lines:
        raise refusal("has no whole line", "Restore it from a copy.", Place(str(file)))
    os.truncate(file, size)
    return lines - 1, crc32


def recover(path: Path) -> tuple[Outcome, bool]:
    """Make the files whole, in constant memory. Also says whether that was needed."""
    names = _names(path)
    names.require_idle()
    if names.is_parquet:
        from lunco.tables.parquet_format import convert, read_footer

        if not names.journal.exists():
            return read_footer(names.table).outcome, False
    description = _description(names)
    outcome = description.outcome
    if not names.is_parquet:
        if outcome.ticks is not None:
            return outcome, False
        ticks, crc32 = _trim(names.table)
        outcome = replace(outcome, ticks=ticks, crc32=crc32)
    if outcome.events is None:
        outcome = replace(outcome, reason="its run was killed")
        if names.events.exists():
            events, crc32 = _trim(names.events)
            outcome = replace(outcome, events=events, events_crc32=crc32)
    description = replace(description, outcome=outcome)
    if names.is_parquet:
        description = convert(names, description)
    with closing(GrowingFile(names.manifest)) as file:
        file.add(description.encode())
        file.publish()
    if names.is_parquet:
        names.journal.unlink()
    if outcome.events == 0:
        names.events.unlink(missing_ok=True)
    return description.outcome, True
