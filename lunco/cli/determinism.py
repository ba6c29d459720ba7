"""`lunco determinism`."""

from __future__ import annotations

import sys
from argparse import Namespace

from lunco.cli.commands import _end, stage_options, warned_twin
from lunco.cli.main import FAILED, GOOD, UNVERIFIED
from lunco.determinism.compare import compare
from lunco.determinism.messages import Job
from lunco.errors import refusal
from lunco.simulation.simulation import MOST_TICKS


def determinism(arguments: Namespace) -> int:
    twin = warned_twin(arguments)
    twin.stage.diagnostics.raise_errors()
    if (end := _end(arguments, twin)) / twin.stage.dt > MOST_TICKS:
        raise refusal(f"cannot run for {end:g} seconds", "Give an earlier --until.")
    job = Job(str(arguments.stage), stage_options(arguments), round(end / twin.stage.dt), arguments.verbose)
    shown = sys.stderr.isatty()

    def progress(tick: int) -> None:
        if shown and not tick % 10:
            print(f"tick {tick} of {job.ticks}", end="\r", file=sys.stderr)

    try:
        report = compare(twin, job, arguments.runner, progress)
    finally:
        print("\033[K" * shown, end="", file=sys.stderr, flush=True)
    print(report.as_json() if arguments.json else report.as_text())
    return {"same": GOOD, "unverified": UNVERIFIED}.get(report.result, FAILED)
