import json
from pathlib import Path

import pytest

from lunco.sweep.case import run_case


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("lunco.sweep.plots.draw_plots", lambda *_: None)


@pytest.fixture
def ran(monkeypatch, no_plots):
    """Cases run in this process, last first, which spares the start of others. Lists their numbers."""
    numbers = []

    class Here:
        def __init__(self, jobs):
            pass

        def run(self, tasks):
            for number, task in reversed(list(tasks)):
                numbers.append(number)
                yield number, json.loads(json.dumps(run_case(json.loads(json.dumps(task)), Path.cwd())))

        def close(self):
            pass

    monkeypatch.setattr("lunco.cli.sweep.LocalPool", Here)
    return numbers
