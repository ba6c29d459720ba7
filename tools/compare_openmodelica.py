"""Runs Modelica models in lunco and in OpenModelica, and compares every variable that both have.

    .venv/bin/python tools/compare_openmodelica.py FILE_OR_FOLDER... [--library DIR] [--keep DIR]

`omc` and `gcc` must be on the PATH. Each model is put inside another that moves its Real inputs about their defaults,
and runs for its `StopTime`, or 1 s. A difference is measured against the variable's largest size during the run.
"""

from __future__ import annotations

import argparse
import csv
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import fmpy
import numpy as np

from lunco.errors import InputError
from lunco.modelica import Source, translate

INTERVALS = 97  # a prime, so that few points fall on events
TOLERANCE = 1e-4
FLOOR = 1e-4  # added to each size, since many variables are zero but for rounding


def full_name(file: Path) -> tuple[str, Path]:
    """The class's name, and the file that loads its whole package."""
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", file.read_text(errors="replace"), flags=re.DOTALL)
    within = re.match(r"\s*within\s+([\w.]+)\s*;", text)
    name = re.search(r"\b(?:model|block|class|package|function|connector|record|type)\s+(\w+)", text)
    packages = within[1].split(".") if within else []
    return ".".join([*packages, name[1] if name else file.stem]), (
        file.parents[len(packages) - 1] / "package.mo" if packages else file
    )


def harness(name: str, inputs: dict[str, float]) -> str:
    moved = [
        f"{key} = {value!r} + {0.1 * abs(value) + 0.1 * (not value)!r}*(1 - cos({2 + number % 5}*time))"
        for number, (key, value) in enumerate(inputs.items())
    ]
    return f"model Harness\n  {name} m({', '.join(moved)});\nend Harness;\n"


def openmodelica(work: Path, loads: list[Path], stop: float) -> dict[str, np.ndarray] | str:
    result, log = work / "Harness_res.csv", work / "omc.log"
    if not log.exists():
        lines = [f"loadFile({json.dumps(str(file))}, uses=false);" for file in (*loads, work / "Harness.mo")]
        lines.append('setCompiler("gcc"); setCXXCompiler("g++");')  # conda-forge's build names ones that it lacks
        run = f'simulate(Harness, stopTime={stop}, numberOfIntervals={INTERVALS}, tolerance=1e-10, outputFormat="csv"'
        (work / "run.mos").write_text(
            "\n".join([*lines, run + ', simflags="-noEventEmit -alarm=40");', "getErrorString();"])
        )
        log.write_text(subprocess.run(["omc", "run.mos"], cwd=work, capture_output=True, text=True, check=False).stdout)
    if not result.exists() or "finished successfully" not in log.read_text():
        return " ".join(re.findall(r"(?:Error:|assert|error\s*\|)[^\n]*", log.read_text())[:1])[:160] or "no result"
    header, *rows = csv.reader(result.read_text().splitlines())
    return dict(zip(header, np.array(rows, float).T, strict=False))


def compare(file: Path, libraries: list[Path], keep: Path) -> tuple[str, str]:
    name, package = full_name(file)
    found = re.search(r"StopTime\s*=\s*([\d.eE+-]+)", file.read_text(errors="replace"))
    stop, work = float(found[1]) if found else 1.0, keep / name
    work.mkdir(parents=True, exist_ok=True)
    folders = [package.parents[package.name == "package.mo"], *libraries]
    try:
        variables = fmpy.read_model_description(translate(Source(file), folders).folder).modelVariables
        inputs = {v.name: float(v.start) for v in variables if (v.causality, v.type) == ("input", "Float64")}
        (work / "Harness.mo").write_text(harness(name, {key: v for key, v in inputs.items() if "[" not in key}))
        built = translate(Source(work / "Harness.mo"), folders).compile()
    except InputError as error:
        return "refused", error.diagnostics[0].message[:200]
    others = [path for folder in libraries for path in (*folder.glob("*/package.mo"), *folder.glob("*.mo"))]
    theirs = openmodelica(work, list(dict.fromkeys([package, *others])), stop)
    names = [v.name for v in fmpy.read_model_description(built).modelVariables if "#" not in v.name]
    said: list[str] = []
    try:
        ours = fmpy.simulate_fmu(
            str(built),
            fmi_type="CoSimulation",
            stop_time=stop,
            output_interval=stop / INTERVALS,
            output=names[1:],
            logger=lambda *parts: said.append(parts[-1].decode()),
        )
    except Exception:
        return "both fail" if isinstance(theirs, str) else "fails", "; ".join(said)[:200]
    if isinstance(theirs, str):
        return "no reference", theirs
    rows = [np.abs(theirs["time"] - time).argmin() for time in ours["time"]]
    shared = np.abs(theirs["time"][rows] - ours["time"]) < 1e-9 * stop
    shared[[0, -1]] = False  # the two tools may stand on either side of an event there
    errors = {
        key: np.abs(ours[key] - theirs[key][rows])[shared].max(initial=0) / (np.abs(theirs[key]).max() + FLOOR)
        for key in names[1:]
        if key in theirs
    }
    if not errors or not shared.any():
        return "no reference", "nothing to compare"
    worst = max(errors, key=lambda key: np.nan_to_num(errors[key], nan=np.inf))
    return "agrees" if errors[worst] < TOLERANCE else "differs", f"{errors[worst]:.1e} in {worst}, of {len(errors)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--library", type=Path, action="append", default=[])
    parser.add_argument("--keep", type=Path, help="a folder in which OpenModelica's results are kept and reused")
    arguments = parser.parse_args()
    files = [file.resolve() for path in arguments.paths for file in (sorted(path.rglob("*.mo")) or [path])]
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for file in (file for file in files if file.name != "package.mo"):
            outcome, detail = compare(
                file, [path.resolve() for path in arguments.library], arguments.keep or Path(scratch)
            )
            tally[outcome] += 1
            print(f"{outcome:12} {full_name(file)[0]}: {detail}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return int(bool(tally["differs"] or tally["fails"]))


if __name__ == "__main__":
    raise SystemExit(main())
