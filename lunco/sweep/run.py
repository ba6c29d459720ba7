"""Runs the cases that the journal lacks, and then writes the results."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from lunco.drafts import replacing
from lunco.errors import Place, refusal
from lunco.sweep.journal import FORMAT, Results, Row, keep_journal
from lunco.sweep.plan import Plan
from lunco.sweep.process import Outcome, Task
from lunco.sweep.rates import summarize
from lunco.sweep.table import write_table

JOURNAL = "journal.jsonl"
_WRITTEN = re.compile(r"results\.csv|(summary|manifest)\.json|(histograms|scatter)(-\d+)*\.png|case-\d+\.usda")


class Pool(Protocol):
    def run(self, tasks: Iterable[tuple[int, Task]]) -> Iterator[tuple[int, Outcome]]: ...

    def close(self) -> None: ...


def run_cases(plan: Plan, pool: Pool, numbers: Iterable[int]) -> Iterator[Row]:
    said = {found.message for found in plan.diagnostics}
    for number, outcome in pool.run((number, plan.task(number)) for number in numbers):
        plan.require_unchanged()
        if unable := outcome.get("unable"):
            raise refusal(unable[0], unable[1], Place(subject=f"case {number}"))
        for subject, message in outcome.pop("warnings", ()):
            if message not in said:
                said.add(message)
                tqdm.write(f"warning: case {number}: {subject}: {message}", sys.stderr)
        yield Row(number, plan.sweep.case(number), **outcome)


def run_sweep(plan: Plan, pool: Pool, folder: Path, *, restart: bool) -> tuple[Results, dict[str, Any]]:
    """The results, and their summary."""
    sweep, results = plan.sweep, Results(plan.basis, plan.columns)
    written = [file for file in folder.glob("*") if _WRITTEN.fullmatch(file.name)]
    if not (folder / JOURNAL).exists() and (others := [file for file in written if file.suffix != ".usda"]):
        raise refusal("is no sweep's, and would be replaced", "Give another folder with -o.", Place(str(others[0])))
    with keep_journal(folder / JOURNAL, results, restart=restart) as add:
        if results.rows:
            print(f"note: the journal has {len(results.rows)} of {sweep.count} cases", file=sys.stderr)
        for file in () if results.rows else written:
            file.unlink()
        about = {"format": FORMAT, "sweep": sweep.entry.text, "basis": results.basis, "twins": plan.manifests}
        _write_json(folder / "manifest.json", about)
        missing = [number for number in range(sweep.count) if number not in results.rows]
        with tqdm(total=sweep.count, initial=len(results.rows), unit="case", leave=False, disable=None) as progress:
            for row in run_cases(plan, pool, missing) if missing else ():
                add(row)
                progress.update()
        with (
            replacing(folder / "results.csv") as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
        ):
            write_table(results, stream)
        _write_json(folder / "summary.json", summary := {"format": FORMAT, **summarize(results)})
        from lunco.sweep.plots import draw_plots

        draw_plots(results, folder)
    return results, summary


def _write_json(file: Path, fields: dict[str, Any]) -> None:
    with replacing(file) as draft:
        draft.write_text(json.dumps(fields, indent=2) + "\n")
