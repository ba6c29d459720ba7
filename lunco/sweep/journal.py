"""The results so far, as JSON lines: a header, then a line for each case as it ends."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lunco.errors import Place, refusal
from lunco.sweep.draws import Value

FORMAT = 1
_RESTART = "Give another folder with -o, or drop these results with --restart."


@dataclass(frozen=True)
class Columns:
    """The names of what a row holds, each with its unit."""

    parameters: dict[str, str]
    metrics: dict[str, str]
    requirements: list[str]
    #: The parameters that are grids, and those that are log-uniform.
    grids: list[str]
    logarithmic: list[str]
    #: How the others were drawn.
    method: str


@dataclass(frozen=True)
class Row:
    case: int
    values: dict[str, Value]
    verdict: str
    detail: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    #: The verdict and the margin of each.
    requirements: dict[str, tuple[str, float | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    #: A hash or a version of everything that they depend on, by name.
    basis: dict[str, str]
    columns: Columns
    rows: dict[int, Row] = field(default_factory=dict)

    @property
    def ordered(self) -> list[Row]:
        return [self.rows[case] for case in sorted(self.rows)]


def read_journal(file: Path) -> Results | None:
    """None if it has no header yet. A last line with no end was being written, and does not count."""
    results = None
    for number, line in enumerate(file.read_bytes().split(b"\n")[:-1], 1):
        place = Place(str(file), number)
        try:
            fields = json.loads(line)
            if results:
                results.rows[fields["case"]] = Row(**fields)
            elif fields["format"] > FORMAT:
                message = f"has format {fields['format']}, and this lunco reads up to {FORMAT}"
                raise refusal(message, "Upgrade lunco.", place)
            else:
                results = Results(dict(fields["basis"]), Columns(**fields["columns"]))
        except (ValueError, LookupError, TypeError):
            raise refusal("is damaged, or is no sweep's journal", _RESTART, place) from None
    return results


def changes(before: dict[str, str], now: dict[str, str]) -> str:
    """What differs between two bases, in a few words."""
    names = sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def require_same_basis(file: Path, earlier: Results, basis: dict[str, str]) -> None:
    if changed := changes(earlier.basis, basis):
        raise refusal(f"holds results from before a change to {changed}", _RESTART, Place(str(file)))


@contextmanager
def keep_journal(file: Path, results: Results, *, restart: bool) -> Iterator[Callable[[Row], None]]:
    """Adds the file's rows to `results`, and gives a function that adds one to both."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                remedy = "Wait for it, or give another folder with -o."
                raise refusal("another sweep is writing here", remedy, Place(str(file.parent))) from None

        def write(fields: object) -> None:
            stream.write(json.dumps(fields).encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())

        def add(row: Row) -> None:
            write(asdict(row))
            results.rows[row.case] = row

        if not restart and (earlier := read_journal(file)) and earlier.rows:
            require_same_basis(file, earlier, results.basis)
            results.rows.update(earlier.rows)
            stream.truncate(file.read_bytes().rfind(b"\n") + 1)
        else:
            stream.truncate(0)
            write({"format": FORMAT, "basis": results.basis, "columns": asdict(results.columns)})
        yield add
