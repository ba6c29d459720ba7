"""Runs every FMU in some folders in lunco, through each of its interfaces, beside FMPy and its reference result.

    .venv/bin/python tools/compare_fmus.py FOLDER...

A reference is `NAME_out.csv`, beside `NAME.fmu` or inside it. Each runs its default experiment, cut to 2,000
steps. A difference is measured against the output's largest size in the run, or 1 if that is more. Rows that fall on an
event, where a result has two values, may match either.
The exit status is 1 if lunco fails, or is over 1e-5 from both.
"""

from __future__ import annotations

import argparse
import csv
import io
import json
import logging
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import fmpy
import numpy as np

import lunco

#: Times, and for each output a row of numbers or a text at each time.
Result = tuple[np.ndarray, dict[str, list[Any]]]
MOST_STEPS = 2000


def run_lunco(file: Path, interface: str, outputs: list[str], start: float, step: float, steps: int) -> Result:
    lines = [
        '#usda 1.0\ndef Scope "M" (prepend apiSchemas = ["LunCoProgramAPI"])\n{',
        f"asset info:sourceAsset = @@@{file}@@@",
        f"token lunco:program:interface = {json.dumps(interface[0].lower() + interface[1:])}",
        f"double lunco:program:startTime = {start!r}",
        *["double lunco:program:tolerance = 1e-10"] * (interface == "ModelExchange"),
        "}\n",
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stage.usda").write_text("\n".join(lines))
        with lunco.open(Path(folder, "stage.usda"), dt=step) as sim:
            rows = [[sim.read(f"/M.outputs:{name}") for name in outputs]]
            while sim.tick < steps and not sim.stopped:
                sim.step()
                rows.append([sim.read(f"/M.outputs:{name}") for name in outputs])
    return start + step * np.arange(len(rows)), dict(zip(outputs, map(list, zip(*rows, strict=True)), strict=True))


def run_fmpy(file: Path, interface: str, outputs: list[str], start: float, step: float, steps: int) -> Result:
    options: dict[str, Any] = {"relative_tolerance": 1e-10} if interface == "ModelExchange" else {}
    if fmpy.read_model_description(file, validate=False).fmiVersion.startswith("3") and not options:
        events = fmpy.read_model_description(file).coSimulation.hasEventMode
        options = {"use_event_mode": events, "early_return_allowed": events}
    run = partial(
        fmpy.simulate_fmu, str(file), False, start, start + step * steps, output_interval=step, fmi_type=interface
    )
    try:
        table = run(**options)
    except Exception:  # some FMUs declare Event Mode, and then refuse it
        table = run()
    return table["time"], {name: table[name].tolist() for name in outputs if name in table.dtype.names}


def read_reference(file: Path) -> Result | None:
    name = f"{file.stem}_out.csv"
    with zipfile.ZipFile(file) as archive:
        inside = [archive.read(entry).decode() for entry in archive.namelist() if entry.endswith(name)]
    texts = [beside.read_text() for beside in [file.with_name(name)] if beside.is_file()] or inside
    if not texts:
        return None
    header, *rows = csv.reader(io.StringIO(texts[0]))
    times, *columns = zip(*rows, strict=True)
    return np.array(times, float), dict(zip(header[1:], map(list, columns), strict=True))


def numbers(value: Any) -> np.ndarray:
    words = value.replace("true", "1").replace("false", "0").split() if isinstance(value, str) else value
    return np.array(words, float).ravel()


def difference(ours: Result, theirs: Result | None) -> float | None:
    """None if they have no output or no time in common."""
    found = []
    for name in ours[1].keys() & (theirs[1].keys() if theirs else ()):
        own, other = ours[1][name], theirs[1][name]
        is_text = isinstance(own[0], str | bytes)
        scale = 1 if is_text else max(1, *(abs(numbers(value)).max() for value in other))
        for time, value in zip(ours[0], own, strict=True):
            rows = np.flatnonzero(np.isclose(theirs[0], time, rtol=1e-12, atol=1e-12))
            if rows.size and is_text:
                found.append(
                    float((value.hex() if isinstance(value, bytes) else value) not in [other[n] for n in rows])
                )
            elif rows.size:
                found.append(min(abs(numbers(value) - numbers(other[n])).max() for n in rows) / scale)
    return max(found, default=None)


def compare(file: Path, model: Any, interface: str) -> tuple[float | None, float | None]:
    experiment, reference = model.defaultExperiment, read_reference(file)
    start, stop, step = (float(getattr(experiment, key, None) or 0) for key in ("startTime", "stopTime", "stepSize"))
    outputs = [variable.name for variable in model.modelVariables if variable.causality == "output"]
    if not step and reference and reference[1].keys() & set(outputs):
        step = float(np.median(np.diff(reference[0])))
    step = step or 0.01
    arguments = file, interface, outputs, start, step, min(round(((stop or start + 1) - start) / step), MOST_STEPS)
    ours = run_lunco(*arguments)
    return difference(ours, reference), difference(ours, run_fmpy(*arguments))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    logging.getLogger("lunco").setLevel(logging.ERROR)
    print("| FMU | FMI | Interface | From its reference | From FMPy |\n|---|---|---|---|---|")
    failed = False
    for file in sorted(file.resolve() for folder in parser.parse_args().folders for file in folder.rglob("*.fmu")):
        model = fmpy.read_model_description(file, validate=False)
        offered = {"CoSimulation": model.coSimulation, "ModelExchange": model.modelExchange}
        for interface in [name for name, present in offered.items() if present] or ["CoSimulation"]:
            try:
                found = compare(file, model, interface)
                failed |= min((each for each in found if each is not None), default=0) > 1e-5
                cells = ["–" if each is None else f"{each:.2g}" for each in found]
            except lunco.InputError as error:
                cells = ["refused: " + error.diagnostics[0].message, ""]
            except Exception as error:  # FMPy raises plain Exception
                failed |= isinstance(error, lunco.RunError)
                cells = [f"{'lunco' if isinstance(error, lunco.RunError) else 'FMPy'} failed: {error}", ""]
            print("|", " | ".join([file.stem, model.fmiVersion, interface, *cells]), "|", flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
