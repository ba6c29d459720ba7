"""`lunco run` into a table, and `lunco recover`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lunco.cli.main import GOOD
from lunco.signals import terminable
from lunco.tables import reading
from lunco.tables.description import Description, Names
from lunco.tables.writing import FileWriter, StreamWriter
from lunco.text import counted

if TYPE_CHECKING:
    from lunco.simulation import Simulation


@contextmanager
def recording(sim: Simulation, addresses: Sequence[str], output: Path | None) -> Iterator[None]:
    """Stream the block's ticks to a file, a named pipe or stdout, and list its events on stderr."""
    from lunco.simulation.provenance.manifest import manifest
    from lunco.simulation.recordings.recorder import Keeper, Recorder, series_of

    series = series_of(sim.ports, addresses)
    with terminable(), ExitStack() as stack:
        writer: Keeper
        if output is None:
            writer = StreamWriter(sys.stdout, series)
        elif not Names(output).is_parquet and output.exists() and not output.is_file():
            writer = StreamWriter(stack.enter_context(output.open("w", encoding="utf-8", newline="")), series)
        else:
            writer = FileWriter(output, Description(series, manifest(sim._twin)))
        recorder = Recorder(
            sim, series, writer, streaming=True, announce=lambda event: print(f"event at {event}", file=sys.stderr)
        )
        with recorder.running():
            yield


def recover(arguments: Namespace) -> int:
    outcome, needed = reading.recover(arguments.file)
    status = f"{outcome.status} ({outcome.reason})" if outcome.reason else outcome.status
    done = "recovered" if needed else "is whole already, with"
    print(f"{arguments.file}: {done} {counted(outcome.ticks or 0, 'tick')}; status: {status}")
    return GOOD
