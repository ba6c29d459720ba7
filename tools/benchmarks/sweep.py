"""The landing dispersion from the command line, with its start, its checks and its plots."""

import subprocess
import sys
import time
from pathlib import Path

from lunco.text import SHIPPED
from tools.benchmarks.timing import show


def _seconds(*options: str) -> float:
    command = [sys.executable, "-m", "lunco", "sweep", str(SHIPPED / "stages/dispersion/landing.toml"), *options]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return time.perf_counter() - start


def two_workers() -> None:
    """Each is run once, since it takes minutes."""
    _seconds("--case", "0", "-o", "warm")  # compiles the models
    one, two = (_seconds("--jobs", jobs, "-o", f"jobs{jobs}") for jobs in "12")
    assert Path("jobs1/results.csv").read_bytes() == Path("jobs2/results.csv").read_bytes()
    show("sweep", two, "with one worker", one)
    print(f"sweep: two workers are {one / two:.2f} times as fast as one")
