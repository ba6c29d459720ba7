"""`lunco determinism`."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lunco.determinism import child, compare
from lunco.graph import tape
from lunco.simulation import Simulation
from tests.determinism.stages import ON_THE_GPU, WGSL
from tests.fmi.foreign import foreign
from tests.helpers import prim, wire
from tests.processes import children, is_gone, running, until

#: An FMU's faults begin in the step from 0.2 s, whose result is in tick 13.
WHEN, TICK = 0.2, 13


@pytest.fixture
def ways(monkeypatch):
    """Chooses the runs beside the reference."""

    def choose(*names):
        monkeypatch.setattr(compare, "WAYS", tuple(way for way in compare.WAYS if way.name in ("reference", *names)))

    return choose


@pytest.fixture
def here(monkeypatch):
    """The runs take turns in this process, which is quicker."""

    class Run:
        def __init__(self, job, way, stack):
            told = []
            told.append(child._Run(job, way, told.append).go())
            self.next = iter(told).__next__

    monkeypatch.setattr(compare, "Process", Run)


@pytest.fixture
def judge(stage, cli):
    def run(body, *options, files=None, until=0.5):
        done = cli("determinism", stage(body, files), "--until", until, "--json", *options)
        return done.status, json.loads(done.out)

    return run


def test_an_fmu_that_reads_the_wall_clock(stage, cli, ways):
    ways("python")
    follower = foreign("events3", wire("u", "/F.outputs:x"), name="A")
    done = cli("determinism", stage(follower + foreign("plain3", fault="wall_clock", when=WHEN)), "--until", 1e6)
    *_, verdict, port, first, second = done.out.splitlines()
    assert (done.status, port.strip()) == (1, "/F.outputs:x")
    assert verdict == f"DIFFERS  first at tick {TICK} (t = 0.216667 s), in /F"
    assert float(first.removeprefix("      reference")) != float(second.removeprefix("      python"))
    assert "serialised state: /A\n/F is hashed by its variables only: it cannot serialise" in done.out


@pytest.mark.parametrize("other", ["python", "batched"])
def test_hidden_state_that_diverges_before_the_outputs(judge, ways, here, other):
    ways(other)
    status, report = judge(foreign("rollback3", fault="hidden_clock", when=WHEN))
    found = report["difference"]
    assert (status, found["tick"], found["earliest"], report["ticks"]) == (1, TICK, TICK, TICK - 1)
    assert (found["participant"], found["state"], found["port"]) == ("/F", ["serialised state"], None)


def test_without_the_hidden_state_the_outputs_show_it_later(judge, ways, here):
    ways("batched")
    status, report = judge(foreign("plain3", fault="hidden_clock", when=WHEN))
    assert (status, report["difference"]["tick"], report["difference"]["port"]) == (1, 2 * TICK - 1, "/F.outputs:x")
    assert report["fmus"]["/F"]["hashed"] == "variables"


def test_gpu_bodies_and_textures_agree_in_other_processes(judge, simulate, ways):
    ways("rendered")
    status, report = judge(ON_THE_GPU, files=WGSL, until=0.2)
    assert (status, report["result"], report["ticks"], len(report["runs"])) == (0, "same", 12, 2)
    sim = simulate(ON_THE_GPU, WGSL)
    sim.step(12)
    assert report["hash"] == sim.state_hash() and sim.read("/Low.outputs:count") > 0


def test_batches_are_real_and_a_picture_that_feeds_back_is_found(judge, ways, here, monkeypatch):
    ways("batched", "rendered")
    batches, run = [], tape.KernelTape.run
    monkeypatch.setattr(tape.KernelTape, "run", lambda self, ticks: batches.append(ticks) or run(self, ticks))
    monkeypatch.setattr(Simulation, "render", lambda sim, size: sim.tick == 5 and sim.write("/F.inputs:u", 1))
    status, report = judge(foreign("events3"), until=10)
    assert max(batches) == 512
    assert (status, report["difference"]["tick"], report["difference"]["runs"][1]) == (1, 6, "rendered")


@pytest.mark.parametrize(
    ("fault", "status", "result", "tick"), [("fail", 1, "fault", TICK), ("terminate", 0, "stopped", TICK - 1)]
)
def test_all_runs_end_at_the_same_tick(judge, ways, here, fault, status, result, tick):
    """The FMU asks to stop at the end of the step that reaches its time."""
    ways("python", "batched")
    found, report = judge(foreign("rollback3", fault=fault, when=WHEN))
    assert (found, report["difference"], report[result]["tick"]) == (status, None, tick)
    assert "/F" in report[result]["message"]


def test_a_fault_in_one_run_only(judge, ways, here, monkeypatch):
    ways("batched")
    go = child._Run.go

    def unlucky(run):
        if run._way.name == "batched":
            run._job = replace(run._job, options={**run._job.options, "values": {"/F.inputs:when": WHEN}})
        return go(run)

    monkeypatch.setattr(child._Run, "go", unlucky)
    monkeypatch.setattr(compare, "differ", lambda *_: False)  # the parameter would give it away at tick 0
    status, report = judge(foreign("plain3", fault="fail", when=9))
    first, second = report["difference"]["values"]
    assert (status, report["difference"]["tick"], first) == (1, TICK, "goes on") and "it broke" in second


def test_a_crashed_run(judge, ways):
    ways()
    status, report = judge(foreign("plain3", fault="exit", when=WHEN), "--trust-fmus")
    assert (status, report["result"], report["crash"]["tick"]) == (1, "crash", TICK - 1)
    assert report["crash"]["message"].startswith("exited with status 3")


def test_what_the_machine_lacks_is_named(judge, ways, monkeypatch, tmp_path):
    ways("rendered")
    for name, value in {
        "CC": "none",
        "LUNCO_CACHE": tmp_path,
        "VK_DRIVER_FILES": "/no",
        "VK_ICD_FILENAMES": "/no",
    }.items():
        monkeypatch.setenv(name, str(value))
    status, report = judge(prim("LunCoEvent", "E"))
    assert (status, report["result"], report["ticks"]) == (3, "unverified", 30)
    assert report["not_compared"] == [
        "the C kernel: CC names none, which is not found",
        "rendering: no GPU adapter was found",
    ]


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="it finds the processes in /proc")
def test_ctrl_c_leaves_no_process(stage):
    def below(pid):
        return [each for own in children(pid) for each in (own, *below(own))]

    one_run = (
        "from lunco.determinism import compare as c; c.WAYS = c.WAYS[:1]; from lunco.cli import main; exit(main())"
    )
    command = [sys.executable, "-c", one_run, "determinism", stage(foreign("plain3", fault="hang")), "--until", "1"]
    with running(*command, stderr=subprocess.PIPE) as process:
        until(lambda: Path("hanging").exists() or process.poll() is not None)
        started = below(process.pid)
        os.kill(process.pid, signal.SIGINT)
        assert process.communicate()[1].endswith("interrupted\n") and process.returncode == 130
    assert len(started) == 2 and until(lambda: all(map(is_gone, started)))
