import numpy as np
import pytest

from tests.fmi.test_networks import network
from tests.helpers import body, gravity, prim, program, trace, warnings_of, wire

DELAY = "bool lunco:delay:u = true"
CLOCK = program("C", "Clock.mo")
DT = 1 / 60


def test_a_delayed_wire_starts_from_the_authored_value_or_the_default(simulate, runner):
    late = wire("u", "/C.outputs:y"), DELAY
    given = program("A", "Gain.mo", *late, "double inputs:u = 7", "double lunco:factor:u = 3")
    again = program("D", "Gain.mo", wire("u", "/B.inputs:u"), DELAY)
    sim = simulate(CLOCK + given + program("B", "Gain.mo", *late) + again, runner=runner)
    times, a, b, d = trace(sim, ["/A.inputs:u", "/B.inputs:u", "/D.inputs:u"], 0.1)
    assert (list(a), list(b), list(d)) == ([7, *(3 * times[:-1])], [1, *times[:-1]], [1, 1, *times[:-2]])
    assert [each.delayed for each in sim.connections] == [True] * 3 and not sim.diagnostics


@pytest.mark.parametrize("within", [str, network])
def test_a_delay_makes_a_cycle_a_recurrence(simulate, runner, within):
    root = "/Net" if within is network else ""
    sim = simulate(within(program("G", "Gain.mo", wire("u", f"{root}/G.outputs:y"), DELAY)), runner=runner)
    assert list(trace(sim, [f"{root}/G.outputs:y"], 0.1)[1]) == [2, 4, 8, 16, 32, 64, 128] and not sim.diagnostics


def test_writes_act_at_once_on_the_sink_and_a_tick_later_from_the_source(simulate, runner):
    sim = simulate(program("A", "Gain.mo") + program("B", "Gain.mo", wire("u", "/A.outputs:y"), DELAY), runner=runner)
    sim.step()
    sim.write("/A.inputs:u", 5)
    assert sim.read("/B.inputs:u") == 2
    saved = sim.snapshot()
    sim.write("/B.inputs:u", -1)
    assert sim.read("/B.outputs:y") == -2
    sim.step()
    sim.release("/B.inputs:u")
    assert sim.read("/B.inputs:u") == 10
    sim.restore(saved)
    sim.write("/A.inputs:u", 6)
    assert sim.read("/B.inputs:u") == 2
    sim.step()
    assert sim.read("/B.inputs:u") == 12


def test_a_delay_into_a_slow_program_is_one_tick(simulate, runner):
    slow = program("G", "Gain.mo", wire("u", "/C.outputs:y"), DELAY, "double lunco:program:communicationPeriod = 0.05")
    _, y = trace(simulate(CLOCK + slow, runner=runner), ["/G.outputs:y"], 0.1)
    assert y == pytest.approx([2] * 3 + [4 * DT] * 3 + [10 * DT])


def test_a_vector_from_a_body_is_delayed_whole(simulate, runner):
    ball = body("Sphere", "Ball", "vector3f physics:velocity = (1, 2, 3)")
    lines = wire("outputs:p", "/Ball.outputs:position", kind="double3"), "double3 outputs:p = (7, 8, 9)"
    sim = simulate(gravity(0) + ball + prim("Scope", "R", *lines, "bool lunco:delay:p = true"), runner=runner)
    times, *late = trace(sim, ["/R.outputs:p"], 0.1)
    assert np.transpose(late) == pytest.approx(np.vstack([(7, 8, 9), np.outer(times[:-1], (1, 2, 3))]))


def test_delays_that_are_off_misplaced_or_mistyped(simulate, refused):
    wired = wire("u", "/C.outputs:y")
    assert simulate(CLOCK + program("G", "Gain.mo", wired, "bool lunco:delay:u = false")).read("/G.inputs:u") == 0
    assert "its wire is cut" in warnings_of(simulate(CLOCK + program("G", "Gain.mo", wired, "bool lunco:delay:v = 1")))
    assert "always one tick" in refused(CLOCK + program("G", "Gain.mo", wired, "int lunco:delay:u = 3"))
