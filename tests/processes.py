"""Starts other processes, waits for them, and finds them in /proc."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.helpers import ROOT

PATIENCE = 120  # seconds; only a failing test waits so long
LUNCO = (sys.executable, "-m", "lunco")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def until(condition, describe=lambda: "the condition", between=lambda: time.sleep(0.02)):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {describe()}"
        between()
    return value


def environment(**more):
    """This one, in which this checkout is what Python imports. A variable that is None is left out."""
    variables = os.environ | {"PYTHONPATH": ROOT} | more
    return {name: str(value) for name, value in variables.items() if value is not None}


def python(*arguments, **variables):
    """Runs to its end, and keeps what it prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True, check=False)


@contextmanager
def running(*command, env=None, **options):
    """A process that is ended with the block, if it has not ended by then."""
    with subprocess.Popen(command, env=env or environment(), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def _status(pid):
    """The fields after its name: its state, its parent, and more."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def children(parent):
    return [int(each.name) for each in Path("/proc").glob("[0-9]*") if _status(each.name)[1:2] == [str(parent)]]


def is_gone(pid):
    return _status(pid)[:1] in ([], ["Z"])
