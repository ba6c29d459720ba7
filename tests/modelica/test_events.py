"""How a model's events meet the tick."""

import pytest

import lunco
from tests.helpers import program, trace, wire


def test_a_sample_on_a_tick_sees_that_ticks_input(simulate, runner):
    sampler = program("S", "lunco://fmus/LunCo/Sensors/Sampler.mo", wire("u", "/C.outputs:y"))
    _, held = trace(simulate(sampler + program("C", "Clock.mo"), runner=runner), ["/S.outputs:y"], 1)
    assert held == pytest.approx([tick // 6 / 10 for tick in range(61)])


def test_reading_between_writes_fires_no_event(model, runner):
    sim = model("input Real u = 0; output Integer n; equation when u > 1 then n = pre(n) + 1; end when;", runner=runner)
    counts = []
    for values in ([2, 0, 2, 0], [2], [3], [0], [2]):
        sim.step()
        for value in values:
            sim.write("/M.inputs:u", value)
            counts.append(sim.read("/M.outputs:n"))
    assert counts == [1, 0, 1, 0, 1, 1, 1, 2]


def test_an_input_acts_through_pre_on_the_same_tick(simulate):
    text = "model P input Real u; Boolean a = u > 0.505; output Real y = if pre(a) then 1 else 0; end P;"
    prims = program("A", "P.mo", wire("u", "/Z.outputs:y")) + program("Z", "Gain.mo", wire("u", "/C.outputs:y"))
    times, y = trace(simulate(prims + program("C", "Clock.mo"), {"P.mo": text}), ["/A.outputs:y"], 0.5)
    assert list(y) == list(2 * times > 0.505)


def test_a_sampled_delay_breaks_a_cycle(simulate):
    text = """model D input Real u; output Real y; discrete Real z(start = 1);
    equation when sample(0, 0.1) then y = pre(z); z = u; end when; end D;"""
    prims = program("D", "D.mo", wire("u", "/G.outputs:y")) + program("G", "Gain.mo", wire("u", "/D.outputs:y"))
    sim = simulate(prims, {"D.mo": text})
    sim.run(0.5)
    assert sim.read("/D.outputs:y") == 2**5


TERMINATES = 'Real x; equation der(x) = 1; when x > 0.505 then terminate("full at " + String(x)); end when;'


def test_terminate_ends_the_run_well(model, runner, cli):
    sim = model(TERMINATES, runner=runner)
    times, x = trace(sim, ["/M.outputs:x"], 2)
    assert (len(times), x[-1]) == (32, pytest.approx(0.505)) and "M.mo:2: full at 0.505" in sim.stopped
    with pytest.raises(lunco.RunError, match="/M ended the run"):
        sim.step()
    done = cli("run", "stage.usda", "--until", 2, "--runner", runner)
    assert done.status == 0 and len(done.out.splitlines()) == 33


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('Real x; equation der(x) = 1; assert(x < 0.505, "x is " + String(x > 0));', "M.mo:2: x is true.*tick 30"),
        ('Real x = time; equation when x > 0.505 then assert(false, "late"); end when;', "late, at t = 0.505"),
        ('initial equation assert(1 > 2, "at once");', "at once.*tick 0"),
        (
            'function f input Real x; output Real y = x; algorithm assert(x < 1, "big"); end f; Real y = f(time);',
            "M.mo:2: big, at t = 1",
        ),
        ("Real y(start = 1); equation y^2 = 0.505 - time;", "the equations for y have no solution.*t = 0.5"),
        ("Real y(start = 1); equation 1/max(1, y) = 0*time;", "the equations for y have no solution"),
        ("Real x, y; equation x + y = time; 2*x + 2*y = 1;", "are singular"),
        ("Boolean b; equation b = not pre(b);", "an event does not settle"),
        ("parameter Real t[2] = {1, 2}; Real y = t[1 + integer(2*time)];", "the subscript 3 is outside 1 to 2"),
    ],
)
def test_faults_say_what_and_when(model, runner, text, said):
    with pytest.raises(lunco.RunError, match=said):
        model(text, runner=runner).run(2)


def test_a_warning_is_logged_once_and_the_run_goes_on(model, caplog):
    model('Real x = time; equation assert(x < 0.5, "warm", AssertionLevel.warning);').run(1)
    assert [record.message for record in caplog.records] == ["warning: /M: M.mo:2: warm"]


def test_a_ball_that_stops_bouncing_comes_to_rest(model):
    sim = model("""Real h(start = 1), v; Boolean flying(start = true), impact = h <= 0; discrete Real w;
        equation der(h) = v; der(v) = if flying then -9.81 else 0;
        when {h <= 0 and v <= 0, impact} then
          w = if edge(impact) then -0.7*pre(v) else 0; flying = w > 0; reinit(v, w);
        end when;""")
    sim.run(4)
    assert (sim.read("/M.outputs:flying"), sim.read("/M.outputs:h")) == (0, pytest.approx(0, abs=1e-6))


def test_a_ball_with_no_state_of_rest_does_not_fall_through_unnoticed(model):
    sim = model(
        "Real h(start = 1), v; equation der(h) = v; der(v) = -9.81; when h <= 0 then reinit(v, -0.7*v); end when;"
    )
    with pytest.raises(lunco.RunError, match=r"events pile up at t = 2\.558"):
        sim.run(4)


def test_restore_is_exact_with_a_loop_stiffness_and_events(model):
    sim = model("""Real x, z, y; Integer n;
        equation der(z) = 1e6*(y - z); y^3 + y = sin(5*time) + x; der(x) = -z + 0.1*n;
        when z > 0.2 then n = pre(n) + 1; end when;""")
    sim.run(0.7)
    saved = sim.snapshot()
    first = trace(sim, ["/M.outputs:x", "/M.outputs:y"], 2)
    sim.restore(saved)
    assert trace(sim, ["/M.outputs:x", "/M.outputs:y"], 2).tobytes() == first.tobytes()
