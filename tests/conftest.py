import os
import signal
from dataclasses import dataclass

import pytest

import lunco
from lunco.cli import main
from tests.helpers import MODELS, usda


@pytest.fixture(scope="session", autouse=True)
def _cache(tmp_path_factory):
    """A cache of this run's own, shared by its parallel workers."""
    base = tmp_path_factory.getbasetemp()
    os.environ["LUNCO_CACHE"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A run in the background ignores Ctrl-C, and would pass that on to the programs that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stage(tmp_path):
    """Writes `stage.usda` from its prims, beside the common models and any `files`, and gives its name."""

    def write(body, files=None, **metadata):
        for name, text in {**MODELS, "stage.usda": usda(body, **metadata), **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return "stage.usda"

    return write


@pytest.fixture(params=["c", "python"])
def runner(request):
    return request.param


@pytest.fixture
def simulate(stage):
    """Writes a stage and opens it. It is closed when the test ends."""
    opened = []

    def open_stage(body, files=None, metadata=None, **options):
        opened.append(lunco.open(stage(body, files, **(metadata or {})), **options))
        return opened[-1]

    yield open_stage
    for sim in opened:
        sim.close()


@pytest.fixture
def refused(stage):
    """Writes a stage and gives the text of the error that opening it raises."""

    def open_stage(body, files=None, **options):
        with pytest.raises(lunco.InputError) as caught:
            lunco.open(stage(body, files), **options)
        return str(caught.value)

    return open_stage


@pytest.fixture
def small_pictures(monkeypatch):
    """For a `lunco verify` whose pictures nobody looks at. Fewer pixels only make a response harder to find."""
    monkeypatch.setattr("lunco.verify.studio.CLOSE_UP", (96, 72))
    monkeypatch.setattr("lunco.verify.studio.WIDE", (64, 36))


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as leaving:
            status = leaving.code
        return Outcome(status, *capfd.readouterr())

    return run
