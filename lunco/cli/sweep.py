"""`lunco sweep`. What is slow to import waits until the workers have been started."""

from __future__ import annotations

import json
import os
import shlex
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lunco.cli.main import FAILED, GOOD, UNVERIFIED
from lunco.cores import usable_cores
from lunco.errors import refusal
from lunco.sweep.journal import Results, Row, read_journal, require_same_basis
from lunco.sweep.process import LocalPool
from lunco.sweep.spec import read_sweep
from lunco.text import SHIPPED, counted

if TYPE_CHECKING:
    from lunco.sweep.plan import Plan
    from lunco.sweep.run import Pool

_MOST_LISTED = 10


def _pool(arguments: Namespace, cases: int) -> Pool:
    if arguments.scheduler is not None:
        from lunco.sweep.cluster import Cluster

        return Cluster(arguments.scheduler)
    if arguments.jobs is not None and arguments.jobs < 1:
        raise refusal(f"cannot run {arguments.jobs} jobs", "Give --jobs 1 or more.")
    return LocalPool(min(arguments.jobs or usable_cores(), cases))


def _find(given: Path) -> Path:
    """A name stands for a shipped sweep. As with stages, what is the user's wins."""
    shipped = SHIPPED / "stages" / f"{given}.toml"
    own = (file for file in (given, Path(f"{given}.toml")) if file.is_file())
    return next(own, shipped if shipped.is_file() else given)


def sweep(arguments: Namespace) -> int:
    described = read_sweep(_find(arguments.file))
    folder, alone = arguments.output or Path("evidence", arguments.file.stem), arguments.case is not None
    if alone and not 0 <= arguments.case < described.count:
        raise refusal(f"there is no case {arguments.case}", f"Give one from 0 to {described.count - 1}.")
    if alone and arguments.json:
        raise refusal("--json is for a whole sweep", "Leave it out, or leave out --case.")
    with closing(_pool(arguments, 1 if alone else described.count)) as pool:
        from lunco.sweep.plan import Plan
        from lunco.sweep.run import JOURNAL, run_sweep

        plan = Plan(described, trust_fmus=arguments.trust_fmus)
        for found in plan.diagnostics:
            print(found, file=sys.stderr)
        if alone:
            return _repeat(plan, pool, arguments.case, folder / JOURNAL)
        try:
            results, summary = run_sweep(plan, pool, folder, restart=arguments.restart)
        except KeyboardInterrupt:
            print(f"note: {folder / JOURNAL} keeps the cases so far; run it again to resume", file=sys.stderr)
            raise
    print(json.dumps(summary, indent=2) if arguments.json else _as_text(results, summary, folder))
    return _status(results.ordered)


def _status(rows: list[Row]) -> int:
    verdicts = {row.verdict for row in rows} - {"PASS"}
    return GOOD if not verdicts else UNVERIFIED if verdicts == {"UNVERIFIED"} else FAILED


def _repeat(plan: Plan, pool: Pool, number: int, journal: Path) -> int:
    """Runs one case, compares it with the journal, and says how any other command can open it."""
    from dataclasses import asdict

    from lunco.sweep.run import run_cases

    if earlier := read_journal(journal) if journal.exists() else None:
        require_same_basis(journal, earlier, plan.basis)
    (row,) = run_cases(plan, pool, [number])
    print(f"case {number}: {row.verdict}  {row.detail}".rstrip())
    margins = {name: f"{verdict}, margin {margin}" for name, (verdict, margin) in row.requirements.items()}
    shown = {**row.values, **row.metrics, **margins}
    for name, value in shown.items():
        print(f"  {name:{max(map(len, shown))}}  {value}")
    same = True
    if earlier and number in earlier.rows:
        same = json.dumps(asdict(row)) == json.dumps(asdict(earlier.rows[number]))
        print(f"It {'is the same as' if same else 'DIFFERS from'} its row in {journal}.")
    task = plan.task(number)
    layers = list(task["layers"])
    if task["overrides"]:
        journal.parent.mkdir(parents=True, exist_ok=True)
        layers.append(journal.with_name(f"case-{number}.usda"))
        layers[-1].write_text(task["overrides"], encoding="utf-8")
    values = {a: value if isinstance(value, str) else json.dumps(value) for a, value in task["values"].items()}
    flags = {
        "--until": [task["until"]] * (task["until"] is not None),
        "--dt": [task["dt"]] * (task["dt"] is not None),
        "--library": map(os.path.relpath, task["libraries"]),
        "--layer": map(os.path.relpath, layers),
        "--variant": task["variants"],
        "--set": [f"{address}={value}" for address, value in values.items()],
    }
    words = [word for flag, given in flags.items() for each in given for word in (flag, str(each))]
    words += ["--trust-fmus"] * task["trust_fmus"]
    print(f"To look into it:\n{shlex.join(['lunco', 'verify', os.path.relpath(task['stage']), *words])}")
    return _status([row]) if same else FAILED


def _rate(fields: dict[str, Any]) -> str:
    text = f"{fields['passed']} of {counted(fields['cases'], 'case')} passed: {fields['rate']:.1%}"
    if fields["rate"] < 1:
        text = text.replace("100.0%", "over 99.9%")
    if bounds := fields["interval"]:  # rounded outward
        text += f", 95% interval {bounds[0] * 1000 // 1 / 1000:.1%} to {-(-bounds[1] * 1000 // 1) / 1000:.1%}"
    return text


def _tally(verdicts: dict[str, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())


def _as_text(results: Results, summary: dict[str, Any], folder: Path) -> str:
    lines = ["Requirements"] if summary["requirements"] else []
    width = max(map(len, summary["requirements"]), default=0)
    for name, own in summary["requirements"].items():
        least = "" if own["case"] is None else f"; least margin {own['least_margin']:.6g}, in case {own['case']}"
        lines.append(f"  {name:{width}}  {_tally(own['verdicts']) or 'never judged'}{least}")
    if others := [row for row in results.ordered if row.verdict != "PASS"]:
        lines += ["", "Cases that did not pass (--case N runs one again)"]
        lines += (f"  {row.case:4}  {row.verdict}  {row.detail}" for row in others[:_MOST_LISTED])
        lines += [f"  and {len(others) - _MOST_LISTED} more"] * (len(others) > _MOST_LISTED)
    if summary["points"]:
        lines += ["", "Points of the grid"]
        lines += (f"  {', '.join(f'{k} = {v}' for k, v in p['values'].items())}: {_rate(p)}" for p in summary["points"])
    lines += ["", f"{_tally(summary['verdicts'])}. The table and the plots are in {folder}", _rate(summary)]
    if summary["method"] == "latin_hypercube":
        lines.append("An interval takes the cases as independent, so for a Latin hypercube it is approximate.")
    return "\n".join(lines).lstrip()
