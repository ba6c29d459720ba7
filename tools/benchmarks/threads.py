"""Heavy models that do not wait for each other, on two threads and on one."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Mapping
from pathlib import Path

import lunco
from lunco.cli import main
from lunco.cores import usable_cores
from tools.benchmarks.models import stage
from tools.benchmarks.timing import show

_MODELS, _TURNS, _TICKS = 4, 40, 10
#: Twenty masses on stiff springs, which take the solver some sixty steps in a tick.
_STRING = """model Wire input Real u = 1; output Real y = x[20]; Real x[20], v[20];
equation der(x) = v; der(v[1]) = 1e5*(u + x[2] - 2*x[1]); der(v[20]) = 1e5*(x[19] - x[20]);
for i in 2:19 loop der(v[i]) = 1e5*(x[i - 1] + x[i + 1] - 2*x[i]) - 1e3*sin(x[i]); end for; end Wire;"""


def _compare(case: str, models: Mapping[str, str]) -> None:
    path = stage(dict(models), *(f"double inputs:u = {1 + number / 10}" for number in range(len(models))))
    with lunco.open(path, threads=2) as two, lunco.open(path, threads=1) as one:
        best = {two: math.inf, one: math.inf}
        for _, sim in itertools.product(range(_TURNS), best):
            start = time.perf_counter()
            sim.step(_TICKS)
            best[sim] = min(best[sim], (time.perf_counter() - start) / _TICKS)
        assert two.state_hash() == one.state_hash()
    show(f"threads, a tick of {case} on two", best[two], "on one", best[one])


def heavy_models() -> None:
    if usable_cores() < 2:
        print("threads: skipped, since it needs two cores")
        return
    Path("Wire.mo").write_text(_STRING)
    assert main(["fmu", "build", "Wire.mo", "-o", "Wire.fmu"]) == 0
    names = [f"W{number}" for number in range(_MODELS)]
    _compare(f"{_MODELS} Modelica models", dict.fromkeys(names, "Wire.mo"))
    _compare(f"{_MODELS} FMUs in workers", dict.fromkeys(names, "Wire.fmu"))
