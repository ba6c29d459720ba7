"""Heavy models, on two threads and on one."""

from __future__ import annotations

import itertools
import math
import time
from pathlib import Path

import lunco
from lunco.cli import main
from lunco.cores import usable_cores
from tools.benchmarks.models import stage
from tools.benchmarks.opening import fleet
from tools.benchmarks.timing import show

_MODELS, _TURNS, _TICKS = 4, 100, 5
#: Twenty masses on stiff springs.
_WIRE = """model Wire input Real u = 1; output Real y = x[20]; Real x[20], v[20];
equation der(x) = v; der(v[1]) = 1e5*(u + x[2] - 2*x[1]); der(v[20]) = 1e5*(x[19] - x[20]);
for i in 2:19 loop der(v[i]) = 1e5*(x[i - 1] + x[i + 1] - 2*x[i]) - 1e3*sin(x[i]); end for; end Wire;"""


def _models(file: str, count: int) -> str:
    inputs = (f"double inputs:u = {1 + number / 10}" for number in range(count))
    return stage({f"W{number}": file for number in range(count)}, *inputs)


def _compare(case: str, path: str | Path, *layers: str) -> None:
    """In many short turns, of which the best counts."""
    with lunco.open(path, layers=layers, threads=2) as two, lunco.open(path, layers=layers, threads=1) as one:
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
    Path("Wire.mo").write_text(_WIRE)
    assert main(["fmu", "build", "Wire.mo", "-o", "Wire.fmu"]) == 0
    _compare(f"{_MODELS} Modelica models", _models("Wire.mo", _MODELS))
    _compare(f"{_MODELS} FMUs in workers", _models("Wire.fmu", _MODELS))
    _compare("an FMU in a worker and ten landers", fleet(10), _models("Wire.fmu", 1))
