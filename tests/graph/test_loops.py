"""Algebraic loops, against their closed forms."""

import math

import numpy as np
import pytest

import lunco
from lunco.graph.newton import Point, Unsolved, solve
from tests.helpers import prim, program, trace, warnings_of, wire

CLOCK = program("C", "Clock.mo")


class Block(lunco.Participant):
    """y = function(u, time), in Python. u may be a vector."""

    def __init__(self, name, function, *, width=1, integer="", period=1):
        self.name, self.function, self.width, self.integer, self.period = name, function, width, integer, period
        self.trials = []

    def declare(self, ports):
        ends = (("u", lunco.Role.INPUT), ("y", lunco.Role.OUTPUT))
        specs = [lunco.PortSpec(n, role, default=(0.0,) * self.width, integer=n in self.integer) for n, role in ends]
        first = ports.declare(self.name, lunco.PortLayout(specs))
        self.u, self.y = range(first, first + self.width), range(first + self.width, first + 2 * self.width)

    def feedthrough(self):
        return dict.fromkeys(self.y, self.u)

    def settle(self, inputs, outputs):
        def run(frame):
            self.trials.append(frame.trial)
            with np.errstate(all="ignore"):
                frame.slots[self.y] = self.function(frame.slots[self.u], frame.time)

        return lunco.Routine(run, outputs)


@pytest.fixture
def ring(simulate, runner):
    """Each block feeds the next, and the last feeds the first."""

    def make(*blocks, first=""):
        kind = "double" if blocks[0].width == 1 else f"double{blocks[0].width}"
        prims = [
            prim("Scope", b.name[1:], wire("u", f"{blocks[n - 1].name}.outputs:y", kind=kind), "" if n else first)
            for n, b in enumerate(blocks)
        ]
        return simulate("".join(prims), participants=[lambda usd: blocks], runner=runner)

    return make


def gains(k, *lines):
    """A.y = k (B.y + t + 1) and B.y = 2 A.y."""
    feeds = wire("u", "/B.outputs:y", "/C.outputs:y"), "double lunco:offset:u = 1"
    a = program("A", "Gain.mo", f"double inputs:k = {k}", *feeds)
    return CLOCK + a + program("B", "Gain.mo", wire("u", "/A.outputs:y"), *lines)


@pytest.mark.parametrize("k", [0.25, 0.4999, 3, -50, 1e6])
def test_a_linear_loop_of_any_gain_is_solved_at_every_tick(simulate, runner, k):
    sim = simulate(gains(k) + program("D", "Gain.mo", wire("u", "/B.inputs:u")), runner=runner)
    times, y, after = trace(sim, ["/A.outputs:y", "/D.outputs:y"], 0.2)
    assert y == pytest.approx(k * (times + 1) / (1 - 2 * k), rel=1e-9) and after == pytest.approx(2 * y, rel=1e-9)


def test_check_names_each_loop(stage, cli):
    done = cli("check", stage(gains(3)), "--strict")
    assert done.status == 0 and done.err.startswith("note: stage.usda:")
    assert "for 1 unknown: /A.inputs:u → /A.outputs:y → /B.inputs:u → /B.outputs:y → /A.inputs:u" in done.err


def fixed_point(function, *start):
    def evaluate(guess):
        image = np.atleast_1d(function(*guess)).astype(float)
        return Point(guess, image, np.maximum(abs(guess), abs(image))) if np.isfinite(image).all() else None

    return solve(evaluate, np.array(start, float), np.zeros(len(start), bool), 0.0).guess


@pytest.mark.parametrize("scale", [1e-20, 1, 1e15])
@pytest.mark.parametrize(
    ("function", "start", "root"),
    [
        (np.cos, 0, 0.7390851332151607),  # the Dottie number
        (lambda x: x - np.arctan(x - 1), 30, 1),  # undamped steps diverge
        (lambda x: -np.log(x), 9, 0.5671432904097838),  # the omega constant; a full step leaves the domain
        (lambda x: np.clip(1e5 * (0.3 - x), -1, 1), -1, 0.3 / (1 + 1e-5)),
        (lambda x: x + 1e9 * (2 - np.exp(x)), 0, math.log(2)),
        (lambda x: x - (x**3 - 3 * x - 18), -2, 3),  # the branch that it starts on has ended
        (lambda x: 2 if x > 0.5 else 1, 0, 2),
        (lambda x: 2 * x + 1, 1e-18, -1),
        (lambda x: 3.3 * x, 1, 0),
    ],
)
def test_hard_equations_at_any_scale(function, start, root, scale):
    (found,) = fixed_point(lambda x: scale * function(x / scale), start * scale)
    assert found / scale == pytest.approx(root, rel=1e-12, abs=1e-100)


def test_unknowns_of_very_different_sizes():
    found = fixed_point(lambda p, q: (1e9 * (5 - (q / 1e-9) ** 2 * 0.75), 1e-9 * (3 * p / 1e9 - 4)), 3e9, 3e-9)
    assert found == pytest.approx([2e9, 2e-9], rel=1e-12, abs=0)


@pytest.mark.parametrize("seed", range(40))
def test_linear_systems_in_any_units_with_unknowns_that_cancel_to_zero(seed):
    chance = np.random.default_rng(seed)
    gain, units = chance.normal(size=(5, 5)) * 10 ** chance.uniform(-1, 3), 10 ** chance.uniform(-9, 9, 5)
    root = chance.normal(size=5) * [1, 0, 1, 0, 1]
    load = root - gain @ root
    found = fixed_point(lambda *x: units * (gain @ (x / units) + load), *units * chance.normal(size=5) * (seed % 2))
    assert found / units == pytest.approx(root, abs=1e-12 * np.linalg.cond(np.eye(5) - gain))


def test_a_models_own_rounding_is_not_a_failure():
    for target in np.linspace(0.1, 3, 30):
        (single,) = fixed_point(lambda x, t=target: np.float32(3) * np.float32(x) - np.float32(2 * t), 0)
        assert single == pytest.approx(target, rel=1e-6)


def test_a_difference_of_large_numbers_may_die_away(ring):
    block = Block("/A", lambda u, t: 3 * (293.15 - (293.15 + u - math.exp(-20 * t))))
    times, u = trace(sim := ring(block), ["/A.inputs:u"], 1)
    sim.run(0.25)
    block.trials.clear()
    times, u = np.hstack([(times, u), trace(sim, ["/A.inputs:u"], 1)])
    assert u == pytest.approx(0.75 * np.exp(-20 * times), rel=1e-6, abs=1e-12)
    assert len(block.trials) < 60 * 20  # it does not search everywhere at each tick


@pytest.mark.parametrize(
    "function", [lambda x: x + 0.1, lambda x: x + 1e-15, lambda x: x * x + 0.2501, lambda x: -1 if x > 0 else 1]
)
def test_what_has_no_solution_is_given_none(function):
    with pytest.raises(Unsolved):
        fixed_point(function, 0)


@pytest.mark.parametrize("gap", [1e-2, 1e-4])
def test_a_near_miss_at_a_jump_is_no_solution(gap):
    with pytest.raises(Unsolved):
        fixed_point(lambda x: 1 + gap if x < 1 else 0, 0)


def test_a_singular_loop_stops_the_run(stage, cli, runner):
    done = cli("run", stage(gains(0.5)), "--until", 1, "--runner", runner)
    assert done.status == 1 and "/A.inputs:u → /A.outputs:y → /B.inputs:u" in done.err
    assert "singular" in done.err and "the residual is 1 " in done.err and "at tick 0" in done.err


def test_a_loop_that_loses_its_solution_leaves_no_guess_behind(ring):
    sim = ring(Block("/A", lambda u, t: u * u + t / 2.02), Block("/B", lambda u, t: u))
    saved = sim.snapshot()
    with pytest.raises(lunco.RunError, match=r"algebraic loop /A.inputs:u → .* the residual is .* at tick 31"):
        sim.run(1)
    assert list(sim.read_ports("/[AB]").values()) == pytest.approx([0.5 - math.sqrt(0.25 - 0.5 / 2.02)] * 4)
    sim.restore(saved)
    sim.run(0.25)
    assert sim.read("/A.outputs:y") == pytest.approx(0.5 - math.sqrt(0.25 - 0.25 / 2.02))


@pytest.mark.parametrize("side", [1, -1])
def test_the_authored_value_chooses_a_root_and_its_branch_is_followed(ring, side):
    roots = Block("/B", lambda u, t: u + (u - 9 * t) ** 2 - 1)  # 9t ± 1: both soon pass where either began
    times, u = trace(
        ring(roots, Block("/A", lambda u, t: u), first=f"double inputs:u = {side / 2}"), ["/B.inputs:u"], 1
    )
    assert u == pytest.approx(9 * times + side, abs=1e-12)


def test_reading_and_restoring_change_no_bit(ring):
    sim = ring(Block("/A", lambda u, t: 3 * np.cos(u) + t), Block("/B", lambda u, t: u))
    sim.step(5)
    saved, now = sim.snapshot(), sim.read_ports()
    sim.step(5)
    later = sim.read_ports()
    sim.restore(saved)
    for address in ("/A.inputs:u", "/B.inputs:u"):
        sim.write(address, -40)
        assert sim.read("/A.inputs:u") == pytest.approx(-40)
        sim.release(address)
        assert sim.read_ports() == now
    sim.step(5)
    assert sim.read_ports() == later


def test_a_vector_loop(ring):
    matrix, load = np.array([[2, 1, 0], [-3, 4, 1], [5, 0, -2]]), np.array([1, 2, 3])
    sim = ring(Block("/A", lambda u, t: matrix @ u + load, width=3), Block("/B", lambda u, t: u, width=3))
    assert sim.read("/B.outputs:y") == pytest.approx(np.linalg.solve(np.eye(3) - matrix, load), rel=1e-12)
    assert "3 unknowns" in warnings_of(sim)


def test_a_boolean_in_a_loop_keeps_its_side_while_it_can(simulate, runner):
    files = {
        "P.mo": """model P input Real u; input Boolean high;
                   output Real y = 2*u - sin(time) - (if high then 0.5 else -0.5); end P;""",
        "Q.mo": "model Q input Real u; output Boolean high = u > 0; end Q;",
    }
    plant = program("P", "P.mo", wire("u", "/P.outputs:y"), wire("high", "/Q.outputs:high"))
    sim = simulate(plant + program("Q", "Q.mo", wire("u", "/P.outputs:y")), files, runner=runner)
    times, y = trace(sim, ["/P.outputs:y"], 4.5)
    high = (times > math.pi / 6) & (times < 7 * math.pi / 6)
    assert y == pytest.approx(np.sin(times) + np.where(high, 0.5, -0.5), abs=1e-12)


def test_integers_settle_or_stop_the_run(ring):
    assert ring(Block("/A", lambda u, t: min(u[0] + 1, 40), integer="uy")).read("/A.outputs:y") == 40
    with pytest.raises(lunco.RunError, match="integers or Booleans keep changing"):
        ring(Block("/A", lambda u, t: 1 - u, integer="uy")).step()


def test_a_slow_program_joins_a_loop_on_its_own_ticks(simulate, runner):
    sim = simulate(gains(3, "double lunco:program:communicationPeriod = 0.05"), runner=runner)
    times, a, b = trace(sim, ["/A.outputs:y", "/B.outputs:y"], 0.2)
    assert b == pytest.approx(-1.2 * (np.arange(13) // 3 * 0.05 + 1)) and a == pytest.approx(3 * (b + times + 1))


START = "model Start input Real u; output Real y; initial equation y = u; equation der(y) = 0; end Start;"


def test_an_initial_state_follows_a_loop(simulate, runner):
    sim = simulate(gains(3) + program("S", "S.mo", wire("u", "/A.outputs:y")), {"S.mo": START}, runner=runner)
    sim.step(3)
    assert sim.read("/S.outputs:y") == pytest.approx(-0.6, rel=1e-12)


@pytest.mark.parametrize("k", [0.95, -1, 3, 1e5])
def test_a_loop_through_an_initial_state(simulate, runner, k):
    state = program("S", "S.mo", wire("u", "/G.outputs:y"), "double lunco:offset:u = 4")
    gain = program("G", "Gain.mo", wire("u", "/S.outputs:y"), f"double inputs:k = {k}")
    sim = simulate(state + gain, {"S.mo": START}, runner=runner)
    assert sim.read("/S.outputs:y") == pytest.approx(4 / (1 - k), rel=1e-9)
    sim.write("/G.inputs:k", 1)
    with pytest.raises(lunco.RunError, match=r"among initial values, the algebraic loop .* singular"):
        sim.step()


class Fussy(Block):
    """Fails on a guess that is not positive."""

    recovers = True

    def __init__(self):
        super().__init__("/A", self.logarithm)

    def logarithm(self, u, t):
        if u <= 0:
            raise lunco.RunError("/A: not positive")
        return -np.log(u)

    def recover(self):
        return self.recovers


def test_a_failure_at_a_guess_is_backed_away_from_if_the_participant_can_go_on(ring):
    assert ring(Fussy()).read("/A.outputs:y") == pytest.approx(0.5671432904097838)
    assert ring(Block("/A", lambda u, t: -np.log(u))).read("/A.outputs:y") == pytest.approx(0.5671432904097838)
    (frail := Fussy()).recovers = False
    with pytest.raises(lunco.RunError, match="/A: not positive, at tick 0"):
        ring(frail).step()


def test_a_held_loop_that_is_not_finite_names_its_port(ring):
    sim = ring(Block("/A", lambda u, t: -np.log(u)))
    sim.step()
    sim.write("/A.inputs:u", -1)
    with pytest.raises(lunco.RunError, match=r"/A.outputs:y is not finite \(nan\), at tick 1"):
        sim.step()


def test_events_act_only_on_a_solution_which_is_then_found_again(ring):
    fired = []

    def tripping(u, t):
        if t and not block.trials[-1] and not fired:
            fired.append(u[0])
        return 3 * u - (10 if fired else 2)

    sim = ring(block := Block("/A", tripping))
    sim.step()
    assert fired == pytest.approx([1]) and sim.read("/A.outputs:y") == pytest.approx(5)
    assert block.trials[-2:] == [1, 0]


class Late(Block):
    def feedthrough(self):
        return dict.fromkeys(self.y, ())

    def late(self):
        return dict.fromkeys(self.y, self.u)


def test_a_cycle_through_what_cannot_be_evaluated_again_is_refused_with_its_remedy(ring):
    blocks = Late("/L", lambda u, t: 1), Block("/A", lambda u, t: 2 * u)
    with pytest.raises(lunco.InputError) as caught:
        ring(*blocks)
    assert "/L.inputs:u → /L.outputs:y → /A.inputs:u → /A.outputs:y → /L.inputs:u" in str(caught.value)
    assert "on /L " in str(caught.value)
    sim = ring(*blocks, first=str(caught.value).split("`")[1])
    sim.step()
    assert sim.read("/L.inputs:u") == 2


def test_relays_alone_make_a_loop_or_a_mistake(simulate, refused):
    relays = wire("a", "/R.inputs:b"), wire("b", "/R.inputs:a")
    assert "nothing gives a value: /R.inputs:a → /R.inputs:b" in refused(prim("Scope", "R", *relays))
    scaled = prim("Scope", "R", *relays, "double lunco:factor:a = 3", "double lunco:offset:b = 4")
    assert simulate(scaled).read("/R.inputs:a") == pytest.approx(-6)
