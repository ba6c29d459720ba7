"""Restoring FMUs that cannot save their state."""

import numpy as np
import pytest

import lunco
from lunco.fmi import journal
from tests.fmi.foreign import KINDS, SAVES, foreign
from tests.fmi.test_foreign import CLOCK, RAMP
from tests.helpers import program, trace, wire

EVENTS = "double inputs:limit = 0.3", "double inputs:period = 0.07"


def forgetful(kind, *lines, **options):
    """The kinds that roll back still do, but none hands its state out."""
    return foreign(kind, *lines, edit=(SAVES[KINDS[kind][0]].split()[1], ""), **options)


def future(sim):
    return trace(sim, list(sim.read_ports("/F")), 0.3).tobytes()


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_it_is_named_and_goes_back_and_forth_between_branches(simulate, caplog, kind, trusted):
    sim = simulate(forgetful(kind, *RAMP, *EVENTS) + CLOCK, trust_fmus=trusted)
    start = sim.snapshot()
    sim.step(7)
    early = sim.snapshot()
    after_early = future(sim)
    sim.write("/F.inputs:gain:k_1", 5)
    sim.step(3)
    late = sim.snapshot()
    after_late = future(sim)
    sim.restore(early)
    sim.write("/F.inputs:u", -1)
    sim.step(30)
    other = sim.snapshot()
    after_other = future(sim)
    assert len({after_early, after_late, after_other}) == 3
    for saved, expected in [(late, after_late), (late, after_late), (other, after_other), (early, after_early)]:
        sim.restore(saved)
        assert future(sim) == expected
    sim.restore(start)
    sim.write("/F.inputs:limit", 9)  # which starts time 0 afresh
    sim.step(2)
    for saved in (start, early, late):
        sim.restore(saved)
    assert future(sim) == after_late
    assert caplog.text.count("note: /F: this FMU cannot save its state") == 1


def test_loops_slow_steps_and_the_python_runner_are_replayed(simulate):
    looped = forgetful("exchange3", wire("u", "/G.outputs:y"), "double inputs:gain:k_1 = 0.25", *EVENTS)
    looped += foreign("events3", wire("u", "/F.outputs:y"), "double lunco:offset:u = 1", name="G")
    slow = forgetful("plain2", *RAMP, "double lunco:program:communicationPeriod = 0.05") + CLOCK
    own = program("F", "Sum.mo", *RAMP, 'token lunco:program:rollback = "never"') + CLOCK
    for prims in (looped, slow, own):
        sim = simulate(prims, runner="python")
        sim.step(7)
        saved, expected = sim.snapshot(), future(sim)
        sim.restore(saved)
        assert future(sim) == expected


def test_texts_are_replayed_after_the_run_has_dropped_them(simulate):
    sim = simulate(forgetful("events3", typed=True))
    for number in range(100):
        sim.write("/F.inputs:String_in", f"word {number}")
        sim.step()
    saved = sim.snapshot()
    sim.write("/F.inputs:String_in", "later")
    sim.step()
    sim.restore(saved)
    sim.step()
    assert sim.read("/F.outputs:String_out") == "word 99"


def test_it_outlives_a_crash_and_a_spawn_and_repeats_no_message(simulate, caplog):
    prims = forgetful("plain3", "double inputs:u = 1", fault="segfault", when=0.5)
    sim = simulate(prims + forgetful("plain2", name="Talker", fault="chatty") + CLOCK)
    sim.run(0.1)
    sim.spawn("/Another", "/C")
    sim.run(0.1)
    saved = sim.snapshot()
    with pytest.raises(lunco.RunError, match="SIGSEGV"):
        sim.run(1)
    assert "careful" in caplog.text
    caplog.clear()
    sim.restore(saved)
    assert not caplog.text
    sim.run(0.1)
    assert sim.read("/F.outputs:x") == pytest.approx(0.3)


@pytest.mark.parametrize("trusted", [True, False])
def test_one_that_answers_otherwise_is_named_and_stops_the_run(simulate, trusted):
    sim = simulate(forgetful("plain2", "double inputs:u = 1", fault="wall_clock", when=0.25), trust_fmus=trusted)
    sim.run(0.2)
    sound = sim.snapshot()
    sim.run(0.2)
    saved = sim.snapshot()
    sim.step()
    with pytest.raises(lunco.RunError, match=r"/F: .* same inputs again it answered otherwise at t = 0.2666"):
        sim.restore(saved)
    with pytest.raises(lunco.RunError, match="a restore has failed"):
        sim.step()
    sim.restore(sound)
    sim.step()
    assert sim.read("/F.outputs:x") == pytest.approx(13 / 60)


def test_the_journal_is_small_and_is_given_up_if_no_snapshot_is_taken(simulate, monkeypatch):
    monkeypatch.setattr(journal, "ROOM", 3000)
    sim = simulate(forgetful("plain3", *RAMP) + CLOCK, trust_fmus=True)
    for _ in range(3):
        sim.step(100)  # each is two heads, two masks and one number: 26 bytes
        saved = sim.snapshot()
    sim.step(200)
    with pytest.raises(lunco.RunError, match=r"/F: this FMU cannot save its state, .* Take snapshots more often"):
        sim.snapshot()
    expected = trace(sim, ["/F.outputs:x"], 0.1)
    sim.restore(saved)
    sim.step(200)
    assert np.array_equal(trace(sim, ["/F.outputs:x"], 0.1), expected)
