"""Heavy models are stepped at the same time, and nothing but the clock can tell."""

import gc
import os
import signal
import threading
import time
from pathlib import Path

import pytest

import lunco
from lunco.graph import INCLUDE, crew
from lunco.graph.profile import Profile
from lunco.native import compile_library, library_suffix
from tests.fmi.foreign import foreign
from tests.helpers import GROUND, at, body, gravity, program, wire

SAFE = "bool lunco:program:threadSafe = 1"
#: Its solver takes hundreds of steps in a tick.
FILES = {
    "Hum.mo": """model Hum parameter Real until = 1e9, warn = 1e9; input Real u = 1; output Real y = x + u; Real x, v;
    equation der(x) = v; der(v) = 1e8*(u - x); assert(time < until, "worn out");
    assert(time < warn, "wearing", AssertionLevel.warning); end Hum;"""
}


@pytest.fixture(autouse=True)
def _heavy(monkeypatch):
    """The foreign FMU then sleeps in each step, and waits this many seconds at a meeting."""
    monkeypatch.setenv("HEAVY", "30")


def helpers():
    return {each for each in threading.enumerate() if each.name == "lunco-models"}


def meeting(*lines):
    """The first two steps are the ones that are weighed."""
    return "".join(foreign("plain3", *lines, name=name, fault="meet", when=2 / 60) for name in "AB")


@pytest.mark.parametrize(("lines", "trusted"), [((), False), ((SAFE,), True)])
def test_two_fmus_are_in_their_steps_at_once(simulate, lines, trusted):
    before, sim = helpers(), simulate(meeting(*lines), trust_fmus=trusted, threads=8)
    sim.step(12)
    assert Path("meeting").read_text() == "." * 20
    assert 1 <= len(helpers() - before) <= 2
    sim.close()
    assert helpers() <= before


@pytest.mark.parametrize(
    ("lines", "options"),
    [((), {}), ((SAFE,), {"threads": 1}), ((SAFE,), {"runner": "python"})],
    ids=["not declared safe", "one thread", "the Python runner"],
)
def test_otherwise_they_take_turns(simulate, monkeypatch, lines, options):
    monkeypatch.setenv("HEAVY", "0.01")
    with pytest.raises(lunco.RunError, match="/A: no one came"):
        simulate(meeting(*lines), trust_fmus=True, **{"threads": 2, **options}).step(3)


def test_an_fmu_steps_while_other_participants_advance(simulate):
    class Visitor(lunco.Participant):
        name = "visitor"

        def declare(self, ports):
            pass

        def advance(self):
            def run(frame):
                time.sleep(1e-4)
                for _ in range(30_000 * (frame.tick >= 3)):
                    if Path("meeting").exists() and len(Path("meeting").read_text()) % 2:
                        with Path("meeting").open("a") as file:
                            file.write("v")
                        return
                    time.sleep(1e-3)

            return lunco.Routine(run)

    simulate(foreign("plain3", fault="meet", when=3 / 60), threads=2, participants=[lambda _: [Visitor()]]).step(6)
    assert Path("meeting").read_text() == ".v" * 3


@pytest.mark.parametrize("trusted", [False, True])
def test_an_fmu_sees_what_a_participant_before_it_writes_to_its_input(simulate, trusted):
    class Driver(lunco.Participant):
        name = "/B"

        def declare(self, ports):
            pass

        def advance(self):
            return lunco.Routine(lambda frame: frame.slots.put(slots, frame.tick + 1.0))

    def outputs(threads):
        text = "".join(foreign("plain3", SAFE, name=name) for name in "ACD")
        sim = simulate(text, threads=threads, trust_fmus=trusted, participants=[lambda _: [Driver()]])
        slots[:] = [sim._engine._ports[f"/{name}.inputs:u"].slot for name in "ACD"]
        sim.step(6)
        return [sim.read(f"/{name}.outputs:x") for name in "ACD"]

    slots, before = [], helpers()
    alone = outputs(1)
    assert outputs(2) == alone and alone[0] < alone[1] == alone[2]
    assert helpers() - before, "C and D still share threads"


def test_a_participant_may_write_and_read_ports_while_an_fmu_is_in_its_step(simulate):
    class Meddler(lunco.Participant):
        name = "meddler"

        def declare(self, ports):
            pass

        def advance(self):
            def run(frame):
                if not frame.tick:  # a write would start the run afresh
                    return
                time.sleep(6e-5)
                sim.write("/F.inputs:u", frame.tick + 1.0)
                seen.append(sim.read("/F.outputs:x"))

            return lunco.Routine(run)

    seen = []
    for threads in (1, 2):
        text = foreign("plain3", SAFE) + foreign("plain3", SAFE, name="G")
        sim = simulate(text, threads=threads, trust_fmus=True, participants=[lambda _: [Meddler()]])
        sim.step(100)
    assert seen[:99] == seen[99:] == pytest.approx([(n * (n + 1) / 2 - 1) / 60 for n in range(1, 100)])


def stories(simulate, caplog, text, tell):
    """What `tell` finds and what is logged, on one thread, on three, and in Python."""
    found = []
    for options in ({"threads": 1}, {"threads": 3}, {"runner": "python"}):
        before = helpers()
        sim = simulate(text, FILES, **options)
        caplog.clear()
        told = tell(sim)
        assert bool(helpers() - before) == (options.get("threads") == 3)
        sim.close()
        found.append((told, caplog.messages))
    assert found[0] == found[1] == found[2]
    return found[0]


def test_every_kind_of_model_gives_the_same_bits_and_the_same_log(simulate, caplog):
    slow = "double lunco:program:communicationPeriod = 0.05"
    text = [
        program("Hum", "Hum.mo", "double inputs:warn = 0.1", wire("u", "/Ball.outputs:position_y")),
        program("Slow", "Hum.mo", slow, "double inputs:warn = 0.16", wire("u", "/Hum.outputs:y")),
        foreign("events3", wire("u", "/Hum.outputs:y"), name="Events", fault="chatty", when=0.1),
        foreign("plain2", wire("u", "/Events.outputs:x"), slow, name="Late", fault="chatty", when=0.1),
        foreign("exchange3", wire("u", "/Events.outputs:y"), name="Exchange"),
        foreign(
            "rollback3", wire("u", "/Loop.outputs:y", "/Hum.outputs:y"), "double lunco:factor:u = 0.1", name="Loop"
        ),
        foreign("plain3", name="Ends", fault="terminate", when=0.4),
        gravity(1.62) + GROUND + body("Sphere", "Ball", at((0, 1.05, 0))),
    ]

    def tell(sim):
        hashes, saved = [], None
        while not sim.stopped:
            sim.step()
            hashes.append((sim.state_hash(), sim.read_ports()))
            if sim.tick == 10 and not saved:
                saved = sim.snapshot()
                sim.write("/Exchange.inputs:u", 3.0)
                sim.step(7)
                sim.restore(saved)
            if sim.tick == 13:
                sim.spawn("/Slower", "/Slow")
        return hashes, sim.stopped, sim.events

    (hashes, stopped, _), log = stories(simulate, caplog, "".join(text), tell)
    assert len(hashes) == 24 and "/Ends" in stopped
    assert {"/Hum", "/Slow", "/Events", "/Late"} <= {line.split(": ")[1] for line in log}


@pytest.mark.parametrize(("until", "blamed"), [(0.09, "/Y: "), (9, "/B: it broke")])
def test_the_first_of_several_faults_is_reported_and_the_rest_leave_no_trace(simulate, caplog, until, blamed):
    text = [
        foreign("plain3", name="B", fault="fail", when=5 / 60),
        foreign("plain3", name="C", fault="segfault", when=5 / 60),
        foreign("plain3", "double inputs:u = 1", name="D", fault="chatty", when=5 / 60),
        *(program(name, "Hum.mo", f"double inputs:until = {until}") for name in "YZ"),
    ]

    def tell(sim):
        sim.step(5)
        saved, told = sim.snapshot(), []
        for _ in range(2):
            told.append(sim.state_hash())
            with pytest.raises(lunco.RunError, match=blamed) as caught:
                sim.step()
            told.append((str(caught.value), sim.tick, sim.read_ports()))
            sim.restore(saved) if len(told) == 2 else None
        assert told[:2] == told[2:]
        return told

    assert not any("careful" in line for line in stories(simulate, caplog, "".join(text), tell)[1])


def test_an_fmu_that_was_stepped_in_vain_is_taken_back(simulate):
    """It cannot save its state, and its journal has not heard of the step."""
    text = program("A", "Hum.mo", "double inputs:until = 0.09") + foreign("plain3", "double inputs:u = 1")
    sim = simulate(text + foreign("plain3", name="G", fault="meet", when=9), FILES, threads=3)
    sim.step(5)
    saved = sim.snapshot()
    with pytest.raises(lunco.RunError, match="worn out"):
        sim.step()
    sim.restore(saved)
    sim.write("/G.inputs:u", 1.0)
    assert sim.read("/F.outputs:clock") == pytest.approx(5 / 60)


def test_ctrl_c_is_heard_while_a_helper_waits_for_a_hung_worker(simulate):
    class Waiter(lunco.Participant):
        """Keeps the tape's own thread from taking the step."""

        name = "waiter"

        def declare(self, ports):
            pass

        def advance(self):
            def run(frame):
                time.sleep(1e-4)
                while frame.tick == 4 and not Path("hanging").exists():
                    time.sleep(1e-3)
                if frame.tick == 4:
                    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

            return lunco.Routine(run)

    hangs = foreign("plain3", "double lunco:program:timeout = 1e6", fault="hang", when=4 / 60)
    sim = simulate(hangs, threads=2, participants=[lambda _: [Waiter()]])
    saved = sim.snapshot()
    with pytest.raises(KeyboardInterrupt):
        sim.step(9)
    sim.restore(saved)
    sim.step(4)
    assert sim.read("/F.outputs:clock") == pytest.approx(4 / 60)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux")
def test_helpers_sleep_between_steps_and_leave_with_a_forgotten_simulation(stage):
    before, sim = helpers(), lunco.open(stage(program("A", "Hum.mo") + program("B", "Hum.mo"), FILES), threads=2)
    sim.step(5)
    (helper,) = helpers() - before
    status = Path(f"/proc/self/task/{helper.native_id}/status")
    assert any(time.sleep(0.01) or "(sleeping)" in status.read_text() for _ in range(1000))
    del sim
    gc.collect()
    helper.join(30)
    assert not helper.is_alive()


def test_the_profile_gives_each_model_its_own_time(simulate):
    sim, profile = simulate(meeting(), threads=2), Profile()
    sim._engine.time_with(profile)
    sim.step(20)
    profile.collect()
    lines = {owner: spread.seconds for (owner, _), spread in profile.spreads.items()}
    assert min(lines["/A"], lines["/B"]) > 20e-4, "each has slept that long"
    assert sum(lines.values()) - profile.overlap.seconds == pytest.approx(profile.whole.seconds)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_bad_count_is_refused(refused, threads):
    assert f"cannot run on {threads!r} threads" in refused("", threads=threads)


@pytest.mark.parametrize(("target", "magic"), [("x86_64-windows", b"MZ"), ("aarch64-darwin", b"\xcf\xfa\xed\xfe")])
def test_it_compiles_for_other_platforms(tmp_path, target, magic):
    built = tmp_path / f"graph{library_suffix(target)}"
    compile_library(sorted(Path(crew.__file__).parent.glob("*.c")), built, (INCLUDE,), target)
    assert built.read_bytes().startswith(magic) and b"dismiss" in built.read_bytes()


def test_a_participant_cannot_restart_the_run_from_within_its_first_tick(simulate):
    class Meddler(lunco.Participant):
        name = "meddler"

        def declare(self, ports):
            pass

        def advance(self):
            return lunco.Routine(lambda _: sim.write("/F.inputs:u", 2.0) or int(sim.read("/F.outputs:clock")))

    sim = simulate(foreign("plain3"), participants=[lambda _: [Meddler()]])
    with pytest.raises(lunco.RunError, match="would start the run afresh in mid-tick"):
        sim.step()
