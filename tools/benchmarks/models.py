"""Modelica models and FMUs."""

from __future__ import annotations

import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import lunco
from lunco.cli import main
from tools.benchmarks.timing import show, timed


def stage(models: dict[str, str], *wires: str) -> str:
    prims = (
        f'def Scope "{name}" (prepend apiSchemas = ["LunCoProgramAPI"])\n{{\nasset info:sourceAsset = @{file}@\n'
        f"{line}\n}}"
        for (name, file), line in zip(models.items(), wires or [""] * len(models), strict=True)
    )
    Path("stage.usda").write_text("\n".join(["#usda 1.0", *prims, ""]))
    return "stage.usda"


def compile_time() -> None:
    """From saving a model of 100 equations to its first sample, in a new process, against building its FMU."""
    if not shutil.which("omc"):
        print("compile: skipped, since OpenModelica's omc is not on the PATH")
        return
    compileall.compile_dir(Path(lunco.__file__).parent, quiet=1)  # as pip does when it installs
    saves = iter(range(1, 100))

    def save() -> int:
        number = next(saves)
        lines = [f"Real x{n}(start = {number}, fixed = true); Real q{n};" for n in range(50)] + ["equation"]
        lines += (f"q{n} = sin(x{n}) - {1 + n / 10}*x{(n + 1) % 50}; der(x{n}) = q{n} - x{n};" for n in range(50))
        Path("Ring.mo").write_text("\n".join(["model Ring", *lines, "end Ring;"]))
        return number

    def ours() -> None:
        number, command = save(), [sys.executable, "-m", "lunco", "ports", stage({"M": "Ring.mo"}), "/M"]
        assert subprocess.check_output(command, text=True).split()[:2] == ["/M.outputs:x0", str(number)]

    def ours_running() -> None:
        number = save()
        with lunco.open(stage({"M": "Ring.mo"})) as sim:
            assert sim.read("/M.outputs:x0") == number

    def theirs() -> None:
        save()
        build = 'buildModelFMU(Ring, version="2.0", fmuType="me_cs", platforms={"static"});'
        Path("build.mos").write_text(f'loadFile("Ring.mo", uses=false);\n{build}')
        assert "Ring.fmu" in subprocess.check_output(["omc", "build.mos"], text=True)

    peer = timed(theirs)
    show("compile, in a running process", timed(ours_running), "OpenModelica", peer)
    show("compile, in a new process", timed(ours), "OpenModelica", peer)


def stiff() -> None:
    """10 s of seven lags with rates from 1 to 1e6 per second, driven by a sine and sampled at each tick."""
    rates = 10.0 ** np.arange(7)
    Path("Lags.mo").write_text("""model Lags Real x[7];
        equation for i in 1:6 loop der(x[i]) = 10^(i - 1)*(x[i + 1] - x[i]); end for;
        der(x[7]) = 1e6*(sin(time) - x[7]); end Lags;""")
    jacobian, results = np.diag(-rates) + np.diag(rates[:6], 1), []

    def theirs() -> None:
        def slope(t: float, x: np.ndarray) -> np.ndarray:
            return rates * (np.append(x[1:], np.sin(t)) - x)

        options = {"rtol": 1e-8, "atol": 1e-12, "jac": lambda t, x: jacobian}
        results.append(solve_ivp(slope, (0, 10), np.zeros(7), "LSODA", np.arange(601) / 60, **options).y[0, -1])

    with lunco.open(stage({"M": "Lags.mo"})) as sim:
        start = sim.snapshot()
        ours = timed(lambda: (sim.restore(start), sim.run(10)))
        show("stiff", ours, "SciPy's LSODA", timed(theirs))
        assert np.isclose(sim.read("/M.outputs:x_1"), results[-1], rtol=1e-6)


def isolation() -> None:
    """One FMU with a changing input and a direct output: in a worker, and in this process."""
    Path("Gain.mo").write_text("model Gain input Real u = 1; output Real y = 2*u + time; end Gain;")
    assert main(["fmu", "build", "Gain.mo", "-o", "Gain.fmu"]) == 0
    Path("Clock.mo").write_text("model Clock output Real y = time; end Clock;")
    path, ticks = stage({"C": "Clock.mo", "G": "Gain.fmu"}, "", "double inputs:u.connect = </C.outputs:y>"), 60_000

    def ours(trusted: bool) -> float:
        with lunco.open(path, trust_fmus=trusted) as sim:
            start = sim.snapshot()
            seconds = timed(lambda: (sim.restore(start), sim.step(ticks)))
            assert np.isclose(sim.read("/G.outputs:y"), 3 * sim.time)
        return seconds / ticks

    inside = ours(True)
    show("isolation, a tick in a worker", ours(False), "in this process", inside)
    if hasattr(os, "sched_setaffinity"):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cores)])
        show("isolation, a tick in a worker that shares one core", ours(False), "in this process", inside)
        os.sched_setaffinity(0, cores)
