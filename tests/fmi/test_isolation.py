"""FMUs that crash, exit, hang or fail, and what is left afterwards."""

import gc
import itertools
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import lunco
from lunco.fmi import Program
from tests.fmi.foreign import foreign
from tests.helpers import program, wire
from tests.processes import LUNCO, children, environment, is_gone, linux, running, until

RAMP = wire("u", "/C.outputs:y")
CLOCK = program("C", "Clock.mo")
IMPATIENT = "double lunco:program:timeout = 2"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (
            "segfault",
            "/F: the FMU crashed with signal SIGSEGV in its step from t = 0.5 s (its last messages: last words",
        ),
        ("exit", "/F: the FMU called exit(3) in its step from t = 0.5 s (its last messages: last words"),
        ("hang", "/F: the FMU did not answer in 2 s (lunco:program:timeout) in its step from t = 0.5 s (its last mess"),
        ("fail", "/F: it broke, with u = 0.5"),
        ("fatal", "/F: all is lost"),
    ],
)
def test_a_fault_ends_the_run_with_the_prim_and_tick_and_keeps_the_recording(stage, cli, fault, said):
    path = stage(foreign("plain2", RAMP, IMPATIENT, fault=fault, when=0.5) + CLOCK)
    done = cli("run", path, "--until", 1, "--record", "/F.outputs:clock", "-o", "out.csv")
    assert done.status == 1 and said in done.err and "at tick 31" in done.err
    rows = [list(map(float, line.split(","))) for line in Path("out.csv").read_text().splitlines()[1:]]
    assert rows == [pytest.approx([tick / 60] * 2) for tick in range(31)]


@pytest.mark.parametrize(
    ("kind", "fault"), [("events3", "segfault"), ("exchange2", "fail"), ("rollback2", "terminate")]
)
def test_a_snapshot_outlives_the_instance(simulate, kind, fault):
    sim = simulate(foreign(kind, "double inputs:u = 1", fault=fault, when=0.5))
    sim.run(0.2)
    saved = sim.snapshot()
    with pytest.raises(lunco.RunError):
        for _ in range(60):
            sim.step()
    sim.restore(saved)
    sim.run(0.1)
    assert sim.read("/F.outputs:x") == pytest.approx(0.3)


def test_a_crash_while_freeing_loses_no_result(stage, cli, caplog):
    done = cli("run", stage(foreign("events3", fault="crash_on_free")), "--until", 0.1)
    assert done.status == 0 and len(done.out.splitlines()) == 8 and "SIGABRT, while it was being freed" in caplog.text


def test_what_an_fmu_prints_stays_out_of_the_results(stage, cli):
    done = cli("run", stage(foreign("events3", fault="chatty")), "--until", 0.1)
    assert "chatter" in done.err and "chatter" not in done.out


def test_a_tick_is_one_exchange(simulate):
    sim = simulate(foreign("events3", RAMP) + CLOCK)
    sim.step(9)  # the first steps are weighed for threads, in an exchange of their own
    box = next(each for each in sim._twin.participants if isinstance(each, Program) and each.file)._instance.channel.box
    before = box.asked
    sim.step(100)
    assert box.asked - before == 100


@linux
def test_who_gets_a_worker(simulate):
    def workers(prims, **options):
        before = children(os.getpid())
        simulate(prims, **options).step()
        return len(set(children(os.getpid())) - set(before))

    once = ("modelId", 'canBeInstantiatedOnlyOncePerProcess="true" modelId')
    assert workers(foreign("events3") + CLOCK) == 1
    assert workers(foreign("events3") + CLOCK, trust_fmus=True) == 0
    assert workers(foreign("events3", "bool lunco:program:isolated = false")) == 1
    assert workers(program("C", "Clock.mo", "bool lunco:program:isolated = true")) == 1
    assert workers(foreign("events3", edit=once) + foreign("events3", name="G", edit=once), trust_fmus=True) == 2


@linux
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_hung_worker_and_its_children_end_with_their_parent(stage, sent, status):
    command = [*LUNCO, "run", stage(foreign("events3", fault="child")), "--until", "1"]
    Path("scratch").mkdir()
    with running(*command, env=environment(TMPDIR=Path("scratch").resolve()), stdout=subprocess.DEVNULL) as parent:
        assert until(Path("hanging").exists)
        left = [*children(parent.pid), int(Path("child.pid").read_text())]
        parent.send_signal(sent)
        assert parent.wait(20) == status and len(left) == 2
    assert until(lambda: all(map(is_gone, left)))
    assert not list(Path("scratch").iterdir())


@linux
def test_2000_cycles_leak_no_memory_descriptor_folder_or_process(stage, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = stage(
        foreign("exchange2", "double inputs:u = 1") + foreign("rollback3", wire("u", "/F.outputs:x"), name="G")
    )
    cache = Path(os.environ["LUNCO_CACHE"])

    def cycles(count):
        for cycle in range(count):
            with lunco.open(path, trust_fmus=cycle % 40 > 0) as sim:
                sim.step(2)
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        maps = Path("/proc/self/maps").read_text()
        held = (len(list(Path("/proc/self/fd").iterdir())), maps.count(str(cache)), maps.count("memfd:lunco"))
        return pages * os.sysconf("SC_PAGE_SIZE"), (*held, sorted(tmp_path.iterdir()), children(os.getpid()))

    sizes, things = zip(*(cycles(200) for _ in range(11)), strict=True)
    # A leak is in every batch, while a table of Python's own may double in one.
    growth = sorted(after - before for before, after in itertools.pairwise(sizes))[:-1]
    assert things[-1] == things[0] and sum(growth) < 2e3 * 1800  # the least that could leak, an FMU's state, is 20 kB
