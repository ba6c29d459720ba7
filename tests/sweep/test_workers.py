"""Real processes, and a real Dask cluster on loopback: what crashes, hangs or is killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.fmi.foreign import FAULTS, foreign
from tests.helpers import prim, usda
from tests.processes import LUNCO, children, environment, is_gone, linux, until
from tests.sweep.common import BALL, GAIN, column, numbers, toml

pytestmark = linux
SEGFAULT, HANG = (FAULTS.index(name) + 1 for name in ("segfault", "hang"))


def faults(*numbers):
    return f'[vary.fault]\naddress = "/F.inputs:fault"\ngrid = {list(numbers)}\n'


def test_a_crash_and_a_hang_are_rows_and_the_rest_go_on(stage, cli):
    stage(GAIN + foreign("plain2"))
    file = toml(faults(HANG, SEGFAULT, 0) + '[metrics]\n"$y^$" = { final = "/G.outputs:y" }', "until = 1\ntimeout = 6")
    assert cli("sweep", file, "--jobs", 2, "--trust-fmus").status == 1
    assert column("verdict") == ["TIMEOUT", "CRASH", "PASS"] and "SIGSEGV" in column("detail")[1]
    for name in ("histograms", "scatter"):
        colours = {colour[:3] for _, colour in Image.open(f"evidence/s/{name}.png").getcolors(10**6)}
        assert (0, 0x72, 0xB2) in colours


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_an_interrupted_sweep_leaves_no_process_and_resumes(stage, cli, request, how):
    stage(GAIN + foreign("plain2"))
    command = ["sweep", toml(faults(0, HANG)), "--jobs", "1", "--trust-fmus"]
    journal, hanging = Path("evidence/s/journal.jsonl"), Path("hanging")
    with subprocess.Popen([*LUNCO, *command], env=environment()) as sweep:
        try:
            assert until(lambda: hanging.exists() and journal.read_text().count("\n") == 2)
            if how == signal.SIGKILL:  # a process that someone else kills costs no case
                hanging.unlink()
                os.kill(*children(sweep.pid), signal.SIGKILL)
                assert until(hanging.exists)
            (worker,) = children(sweep.pid)
            ran = request.getfixturevalue("ran")
            assert "another sweep is writing here" in cli(*command).err
        finally:
            sweep.send_signal(how)
    assert sweep.returncode == (130 if how == signal.SIGINT else -how) and until(lambda: is_gone(worker))
    request.getfixturevalue("monkeypatch").setattr("lunco.sweep.case._judged", lambda *_: {"verdict": "FAIL"})
    cli(*command)
    assert ran == [1] and column("verdict") == ["PASS", "FAIL"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and two workers by their folders. Each has an empty cache and no compiler."""
    started = {}

    def start(name, *arguments):
        (folder := tmp_path / name).mkdir()
        own = environment(LUNCO_CACHE=folder / "cache", TMPDIR=folder, CC="no-compiler")
        own["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = "0"  # so it blames a case for the first lost worker
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *local,
            "--scheduler-file",
            str(tmp_path / "scheduler.json"),
        ]
        started[folder] = subprocess.Popen(command, cwd=folder, env=own, stderr=subprocess.DEVNULL)

    try:
        start("scheduler", "scheduler", "--port", "0")
        for name in ("one", "two"):
            start(name, "worker", "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client.scheduler.address, dict(list(started.items())[1:])
    finally:
        for process in started.values():
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_table(stage, cli, cluster, no_plots, monkeypatch):
    from lunco.sweep import cluster as module

    address, workers = cluster
    other = "model Gain parameter Integer n = 1; input Real u = 1; Real x[n] = fill(u, n); output Real y = sum(x);"
    swap = usda(prim("over", "G", "uniform asset info:sourceAsset = @Other.mo@", "int inputs:n = 6"))
    stage(GAIN + BALL + foreign("plain2"), {"Other.mo": f"{other} end Gain;", "other.usda": swap})
    text = """[samples]\ncount = 3\nseed = 1
        [vary.model]\nlayer = true\ngrid = ["none", "other.usda"]
        [vary.up]\naddress = "/Ball.physics:velocity[1]"\nnormal = { mean = 0, sd = 1 }
        [metrics]\ny = { final = "/G.outputs:y" }\nv = { final = "/Ball.outputs:velocity_y" }"""
    add, killed = module.Cluster._collect, []

    def kill_one(self, leave):
        """While it runs a case."""
        if not killed and len(self._running) == 4:
            folder, worker = next(iter(workers.items()))
            assert until(lambda: list(folder.glob("lunco-sweep-*")))
            worker.kill()
            killed.append(worker.wait())
        return add(self, leave)

    monkeypatch.setattr(module.Cluster, "_collect", kill_one)
    done = cli("sweep", toml(text), "--scheduler", address)
    assert killed and done.status == 1, done.err
    assert column("verdict") == ["PASS", "FAIL"] * 3 and numbers("y") == [2, 6] * 3
    assert numbers("v") == pytest.approx([up - 2 for up in numbers("up")])
    cli("sweep", "s.toml", "--jobs", 1, "-o", "local")
    assert Path("local/results.csv").read_bytes() == Path("evidence/s/results.csv").read_bytes()

    ours = module.software()
    monkeypatch.setattr(module, "software", lambda: {**ours, "lunco": "9.9"})
    done = cli("sweep", "s.toml", "--scheduler", address, "--restart")
    assert done.status == 2 and f"lunco is {ours['lunco']} there and 9.9 here" in done.err
