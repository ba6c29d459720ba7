"""A recording's manifest: that of its twin, with the ports and with how the run ended."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from lunco import limits
from lunco.errors import Place, refusal
from lunco.tables.rows import Series

FORMAT = 1
COMPLETE, INTERRUPTED, FAULT, WRITE_FAILED = "complete", "interrupted", "fault", "write_failed"
UNFINISHED, UNKNOWN = "unfinished", "unknown"
#: The first line has this length, so that it can be written again on a full disk.
_HEAD = 1024


@dataclass(frozen=True)
class Outcome:
    """How a run ended. The counts and checksums are unknown until it has."""

    status: str = UNFINISHED
    reason: str = ""
    ticks: int | None = None
    events: int | None = None
    crc32: int | None = None
    events_crc32: int | None = None

    def head(self) -> bytes:
        reason = self.reason
        while len(line := json.dumps(asdict(self) | {"reason": reason})[:-1] + ",") >= _HEAD:
            reason = reason[: len(reason) // 2] + "…"
        return line.ljust(_HEAD - 1).encode() + b"\n"


@dataclass(frozen=True)
class Description:
    series: Sequence[Series]
    #: The twin's manifest.
    origin: Mapping[str, Any]
    outcome: Outcome = Outcome()

    def _fixed(self) -> dict[str, Any]:
        return {**self.origin, "recording": {"format": FORMAT, "ports": [vars(each).copy() for each in self.series]}}

    def as_dict(self) -> dict[str, Any]:
        return asdict(self.outcome) | self._fixed()

    def encode(self) -> bytes:
        return self.outcome.head() + json.dumps(self._fixed(), indent=1)[2:].encode() + b"\n"


def parse_description(text: str | bytes, file: Path) -> Description:
    place = Place(str(file))
    try:
        found = json.loads(text)
        own = found.pop("recording")
        if own["format"] > FORMAT:
            message = f"is a recording of format {own['format']}, and this lunco reads up to {FORMAT}"
            raise refusal(message, "Update lunco.", place)
        series = [Series(str(p["address"]), str(p["unit"]), range(p["width"]).stop, p["content"]) for p in own["ports"]]
        limits.COLUMNS.require(sum(abs(each.width) for each in series), place)
        return Description(series, found, Outcome(**{key: found.pop(key) for key in asdict(Outcome())}))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        message = f"is not the manifest of a recording ({type(error).__name__}: {error})"
        raise refusal(message, "Restore it. With none beside it, a CSV opens without units.", place) from None


@dataclass(frozen=True)
class Names:
    """The files of the recording at `table`."""

    table: Path

    def __post_init__(self) -> None:
        if self.table.suffix.lower() not in (".csv", ".parquet"):
            raise refusal(
                "only .csv and .parquet hold recordings",
                "Name such a file. For a bake, `lunco run` takes .usdc or .usda.",
                Place(str(self.table)),
            )

    @property
    def is_parquet(self) -> bool:
        return self.table.suffix.lower() == ".parquet"

    @property
    def manifest(self) -> Path:
        return Path(f"{self.table}.json")

    @property
    def events(self) -> Path:
        return Path(f"{self.table}.events.csv")

    @property
    def journal(self) -> Path:
        return Path(f"{self.table}.journal")

    def require_idle(self) -> None:
        if self.manifest.is_file():
            with self.manifest.open("rb") as file:
                if not claim(file):
                    raise refusal("a run is still writing it", "Wait for that run, or stop it.", Place(str(self.table)))


def claim(manifest: IO[bytes]) -> bool:
    """Mark a recording as being written until this file is closed, or its process dies. False if another has."""
    if sys.platform != "win32":  # where an open file cannot be replaced anyway
        import fcntl

        try:
            fcntl.flock(manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True
