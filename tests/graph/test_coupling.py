"""Whole systems: mixed periods, the order of convergence, and the same bits however a stage is arranged."""

import math
import random

import numpy as np
import pytest

from tests.graph.test_loops import gains
from tests.graph.test_tick import Counter
from tests.helpers import prim, program, trace, wire


def every(ticks):
    return f"double lunco:program:communicationPeriod = {ticks / 60}"


def test_periods_that_do_not_divide_each_other_sample_and_hold(simulate, runner):
    slow = program("A", "Gain.mo", wire("u", "/C.outputs:y"), every(3))
    slower = program("S", "Sum.mo", wire("u", "/A.outputs:y"), every(5))
    sim = simulate(program("C", "Clock.mo") + slow + slower, runner=runner)
    _, total = trace(sim, ["/S.outputs:y"], 0.5)
    taken = [2 * (tick // 3 * 3) / 60 for tick in range(0, 30, 5)]
    assert total == pytest.approx([sum(taken[: tick // 5]) * 5 / 60 for tick in range(31)])


def test_a_slow_controller_on_a_fast_plant(simulate, runner):
    control = program("G", "Gain.mo", "double inputs:k = -3", wire("u", "/S.outputs:y"), every(6))
    sim = simulate(control + program("S", "Sum.mo", "double inputs:x0 = 1", wire("u", "/G.outputs:y")), runner=runner)
    _, x = trace(sim, ["/S.outputs:y"], 0.5)
    assert x == pytest.approx([0.7 ** (tick // 6) * (1 - 0.05 * (tick % 6)) for tick in range(31)])


def test_a_write_inside_a_period_waits_for_the_next(simulate, runner):
    sim = simulate(program("S", "Sum.mo", "double inputs:u = 1", every(6)), runner=runner)
    sim.step(2)
    saved = sim.snapshot()
    for _ in range(2):
        sim.write("/S.inputs:u", 10)
        assert trace(sim, ["/S.outputs:y"], 10 / 60)[1] == pytest.approx([0] * 4 + [0.1] * 6 + [1.1])
        sim.restore(saved)


def test_what_a_slow_advance_writes_appears_when_its_period_ends(simulate, runner):
    (counter := Counter()).period = 4
    sim = simulate(prim("Scope", "Counter", "double inputs:u = 1"), participants=[lambda usd: [counter]], runner=runner)
    assert list(trace(sim, ["/Counter.outputs:total"], 9 / 60)[1]) == [0] * 4 + [1] * 4 + [2] * 2


def test_a_slow_program_does_not_end_the_run_before_its_time(simulate, runner):
    model = 'model E Real x(start = 0); equation der(x) = 1; when x > 0.7 then terminate("done"); end when; end E;'
    sim = simulate(program("E", "E.mo", every(30)) + gains(3), {"E.mo": model}, runner=runner)
    sim.run(2)
    assert sim.tick == 60 and "done" in sim.stopped and sim.read("/E.outputs:x") == pytest.approx(0.7)
    assert sim.read("/A.outputs:y") == pytest.approx(-1.2)  # a loop is solved on the last tick too


MASSES = {
    "Left.mo": """model Left input Real f; output Real x(start = 1, fixed = true);
                  output Real v(start = 0, fixed = true); equation der(x) = v; der(v) = -4*x + f; end Left;""",
    "Right.mo": """model Right input Real x1; output Real f = 6*(x - x1);
                   output Real x(start = 0, fixed = true); Real v(start = 0, fixed = true);
                   equation der(x) = v; der(v) = -4*x - f; end Right;""",
}


def test_a_split_oscillator_converges_at_first_order(simulate):
    """Unit masses on springs of 4, joined by one of 6, have modes of 2 and 4 rad/s. Held inputs err by O(dt)."""
    halves = program("L", "Left.mo", wire("f", "/R.outputs:f")) + program("R", "Right.mo", wire("x1", "/L.outputs:x"))
    errors = []
    for rate in (200, 400, 800, 1600):
        t, left, right = trace(simulate(halves, MASSES, dt=1 / rate), ["/L.outputs:x", "/R.outputs:x"], 2)
        together, apart = np.cos(2 * t) / 2, np.cos(4 * t) / 2
        errors.append(max(abs(left - together - apart).max(), abs(right - together + apart).max()))
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx([1, 1, 1], abs=0.03)
    # Half a tick of lag in a spring of 6 is a damper of 3 dt on each mode, which over 2 s alters it by 3 dt.
    assert errors[-1] < 1.5 * 3 / 1600


KINDS = {
    "Soft.mo": 'model Soft input Real u(unit = "m"); output Real y(unit = "dm") = 30*u + sin(u); end Soft;',
    "Slow.mo": """model Slow input Real u(unit = "cm"); output Real y(unit = "mm", start = 5, fixed = true);
                  equation der(y) = sin(u) - y; end Slow;""",
}


@pytest.mark.parametrize("seed", range(5))
def test_shuffling_prims_and_wires_changes_no_bit(simulate, seed):
    chance = random.Random(seed)
    kinds = {"A": "Soft.mo", "B": "Soft.mo", "C": "Slow.mo"} | {
        n: chance.choice([*KINDS, "Soft.mo", ""]) for n in "DEFGH"
    }
    feeds = {name: set(chance.sample(sorted(kinds), chance.randint(1, 3))) for name in kinds}
    feeds["A"] |= {"B", "C"}
    feeds["C"] |= {name for name in kinds if not kinds[name]}  # a relay must be read
    feeds["B"] |= {"A"}
    options = ["bool lunco:delay:u = true", f"double lunco:factor:u = {chance.uniform(-0.9, 0.9)}", ""]
    extras = {name: chance.choice(options) for name in "DEFGH"} | {"A": "", "B": "", "C": options[0]}
    results = []
    for runner in ("c", "python", "c", "python"):
        prims = []
        for name in chance.sample(sorted(kinds), len(kinds)):
            sources = [f"/{o}.{'outputs:y' if kinds[o] else 'inputs:u'}" for o in sorted(feeds[name])]
            lines = [wire("u", *chance.sample(sources, len(sources))), extras[name]]
            chance.shuffle(lines)
            prims.append(program(name, kinds[name], *lines) if kinds[name] else prim("Scope", name, *lines))
        sim = simulate("".join(prims), KINDS, runner=runner)
        results.append(trace(sim, sorted(sim.read_ports()), 0.25))
    assert any("algebraic loop" in each.message for each in sim.diagnostics)
    assert any(each.conversions for each in sim.connections) and math.isfinite(results[0].sum())
    assert len({each.tobytes() for each in results}) == 1 and np.ptp(results[0][1]) > 0
