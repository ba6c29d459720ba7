"""`lunco run --profile`. No test depends on how long anything takes."""

import re
import time

import numpy as np
import pytest

import lunco
from lunco.graph.profile import MEASURING, PASSES, WAITS, Profile, Spread
from tests.helpers import GROUND, ROOT, at, body, gravity, program, wire

CHAIN = program("Clock", "Clock.mo") + program("Gain", "Gain.mo", wire("u", "/Clock.outputs:y"))


def names(text):
    return re.findall(r"(?m)^(?: +[\d.]+ [nµm]?s){3} +[\d.]+%  +(.*)$", text)


def test_it_names_each_owner_and_changes_no_result(stage, cli, runner):
    file = stage(CHAIN + gravity(9.8) + GROUND + body("Sphere", "Ball", at((0, 2, 0))))
    plain, timed = (cli("run", file, "--until", 5, "--runner", runner, *more) for more in ([], ["--profile"]))
    assert timed.status == 0 and timed.out == plain.out and "profile" not in plain.err
    assert "profile: 300 ticks" in timed.err
    assert {"whole tick", "/Clock", "/Gain", "rigid solver", "wires", "recording"} <= set(names(timed.err))


def test_gpu_passes_and_waits_are_listed_under_their_owner(cli):
    from lunco.gpu import get_device, readback

    command = "run", ROOT / "stages/swarm/orbits.usda", "--until", 0.1
    wait = readback.wait_for_copy
    timed, plain = cli(*command, "--profile"), cli(*command)
    assert timed.status == 0 and timed.out == plain.out
    found = names(timed.err)
    assert found[found.index("swarm") :][1:3] == [WAITS, PASSES]
    assert readback.wait_for_copy is wait and get_device().queue.submit.__self__ is get_device().queue


def test_a_fault_keeps_the_complete_ticks(stage, cli):
    file = stage(program("M", "M.mo"), {"M.mo": "model M output Real y = 1/(time - 0.5); end M;"})
    done = cli("run", file, "--until", 1, "--dt", 0.125, "--profile")
    assert done.status == 1 and "profile: 3 ticks" in done.err


def test_no_ticks_and_bakes(stage, cli):
    assert "no tick was completed" in cli("run", stage(CHAIN), "--until", 0, "--profile").err
    done = cli("run", stage(CHAIN), "--until", 1, "--profile", "-o", "run.usdc")
    assert done.status == 2 and "--profile does not time a bake" in done.err


def test_time_goes_to_whoever_moved_the_clock(simulate, monkeypatch):
    clock, profile = [1], Profile()

    class Busy(lunco.Participant):
        def __init__(self, name, period, nanoseconds):
            self.name, self.period, self.nanoseconds = name, period, nanoseconds

        def declare(self, ports):
            pass

        def advance(self):
            def run(frame):
                clock[0] += self.nanoseconds + 70
                profile.charge()(MEASURING, 70e-9)
                profile.charge()(WAITS, 0.25e-9 * self.nanoseconds)

            return lunco.Routine(run)

    sim = simulate("", runner="python", participants=[lambda _: [Busy("a", 1, 4000), Busy("b", 10, 90_000)]])
    monkeypatch.setattr(time, "perf_counter_ns", lambda: clock[0])
    sim._engine.time_with(profile)
    sim.step(600)
    profile.collect()
    assert profile.ticks == 600
    for spread, expected in (
        (profile.spreads["a", ""], [4, 4, 4]),
        (profile.spreads["b", ""], [0, 90, 9]),
        (profile.spreads["b", WAITS], [0, 22.5, 2.25]),
        (profile.whole, [4, 94, 13]),
    ):
        found = [spread.quantile(0.5, 600), spread.quantile(0.95, 600), spread.seconds / 600]
        assert 1e6 * np.array(found) == pytest.approx(expected, rel=0.011)


def test_quantiles_agree_with_numpy():
    seconds, spread = np.random.default_rng(1).lognormal(-9, 2, (20, 500)), Spread()
    for some in seconds:
        spread.add(some)
    for share in (0.5, 0.95):
        expected = np.quantile(seconds, share, method="inverted_cdf")
        assert spread.quantile(share, seconds.size) == pytest.approx(expected, rel=0.011)
