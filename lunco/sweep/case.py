"""Runs one case from a newly assembled twin, so that no case depends on those before it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import InputError, RunError
from lunco.gpu import NoAdapterError
from lunco.native import NoCompilerError, offer_libraries
from lunco.simulation import Simulation, Twin, assemble
from lunco.simulation.packs.reading import ROUTINES, open_pack
from lunco.sweep.process import Outcome, Task
from lunco.verify import Status, judge

_FOLDERS = re.compile(r"(?<![^\s@'(])[^\s@'(]*/(?=[^/\s]+\.(?:usd[acz]?|mo|fmu|wgsl|ssp|lunco)\b)")


class _Metrics:
    """Each is a statistic, an address, which of its numbers, and a time."""

    def __init__(self, wanted: dict[str, Sequence[Any]]) -> None:
        self._wanted = wanted
        self._batches: list[NDArray[np.float64]] = []

    @contextmanager
    def watch(self, sim: Simulation) -> Iterator[None]:
        addresses = [address for _, address, _, _ in self._wanted.values()]
        starts = np.cumsum([0, *(sim.ports[address].width for address in addresses)])
        columns = [start + each[2] for start, each in zip(starts, self._wanted.values(), strict=False)]
        with sim.observe(addresses, lambda _, rows: self._batches.append(rows[:, columns])):
            yield

    def values(self, dt: float) -> dict[str, float]:
        found = {}
        for column, (name, (statistic, _, _, at)) in enumerate(self._wanted.items()):
            series = np.concatenate([batch[:, column] for batch in self._batches]).tolist()
            if statistic == "mean":
                found[name] = math.fsum(series) / len(series)
            elif statistic in ("min", "max"):
                found[name] = min(series) if statistic == "min" else max(series)
            elif (tick := -1 if statistic == "final" else round(at / dt)) < len(series):
                found[name] = series[tick]
        return found


def _portable(text: str) -> str:
    """On one line, and without the folders of the machine that ran it."""
    return " ".join(_FOLDERS.sub("", text).split())


def refused(error: InputError) -> Outcome:
    first = error.diagnostics[0]
    if isinstance(error, NoCompilerError | NoAdapterError) or "LUNCO_CACHE" in first.remedy:
        return {"unable": [first.message, first.remedy]}
    return {"verdict": "REFUSED", "detail": _portable(": ".join(filter(None, (first.place.subject, first.message))))}


def run_case(task: Task, folder: Path) -> Outcome:
    """What is wrong with the machine is no result: it comes back as `unable`, and stops the sweep."""
    try:
        if task.get("own_pack"):  # the sweep has built these routines itself, whoever made the stage's FMUs
            offer_libraries(open_pack(Path(task["stage"])).folder / ROUTINES, task["stage"], trusted=True)
        layers = list(task["layers"])
        if task["overrides"]:
            layers.append(folder / "case.usda")
            layers[-1].write_text(task["overrides"], encoding="utf-8")
        options = {name: task[name] for name in ("dt", "values", "variants", "libraries", "trust_fmus")}
        twin = assemble(task["stage"], layers=layers, threads=1, **options)  # the cases fill the cores
        twin.stage.diagnostics.raise_errors()
        warnings = [(w.place.subject, w.message) for w in twin.stage.diagnostics if w.severity == "warning"]
        return {**_judged(twin, task), "warnings": warnings}
    except InputError as error:
        return refused(error)
    except RunError as error:
        return {"verdict": "FAULT", "detail": _portable(str(error))}
    except OSError as error:
        return {"unable": [f"a case cannot run: {error}", "Check the disk of the machine that runs it."]}


def _judged(twin: Twin, task: Task) -> Outcome:
    metrics = _Metrics(task["metrics"])
    report = judge(twin, until=task["until"], watch=metrics.watch if task["metrics"] else nullcontext)
    verdicts = [each for each in report.verdicts if each.kind == "requirement"]
    requirements = {each.subject: [str(each.status), each.margin] for each in verdicts}
    if faults := [each for each in report.verdicts if each.kind == "run" and each.status is Status.FAIL]:
        return {"verdict": "FAULT", "detail": _portable(faults[0].detail), "requirements": requirements}
    reasons = [f"{each.subject}: {each.detail}" for each in verdicts if each.status is report.status is not Status.PASS]
    return {
        "verdict": str(report.status),
        "detail": _portable("; ".join(reasons)) if verdicts else "the stage has no requirement",
        "metrics": metrics.values(twin.stage.dt),
        "requirements": requirements,
    }
