import math
import random

import numpy as np
import pytest

import lunco
from tests.helpers import prim, program, trace, wire


def test_a_memoryless_chain_agrees_on_the_same_tick_whatever_the_prim_order(simulate, runner):
    chain = [program(name, "Gain.mo", wire("u", f"/{source}.outputs:y")) for name, source in ("AB", "BC", "CD")]
    sim = simulate(
        "".join(chain) + program("D", "Sum.mo", "double inputs:x0 = 1", "double inputs:u = 1"), runner=runner
    )
    times, first, last = trace(sim, ["/D.outputs:y", "/A.outputs:y"], 0.5)
    assert first == pytest.approx(1 + times) and list(last) == list(8 * first)


def test_time_is_the_tick_count_times_dt(simulate, runner):
    sim = simulate(
        program("C", "Clock.mo"), metadata={"customLayerData": '{\ndouble "lunco:tickRate" = 100\n}'}, runner=runner
    )
    times, clock = trace(sim, ["/C.outputs:y"], 12)
    assert sim.tick == 1200 and list(times) == list(clock) == [tick * 0.01 for tick in range(1201)]


def test_a_cycle_is_broken_at_its_state_with_inputs_held(simulate, runner):
    loop = program("S", "Sum.mo", "double inputs:x0 = 1", wire("u", "/G.outputs:y"))
    sim = simulate(loop + program("G", "Gain.mo", "double inputs:k = -3", wire("u", "/S.outputs:y")), runner=runner)
    sim.step(30)
    assert sim.read("/S.outputs:y") == pytest.approx((1 - 3 / 60) ** 30, rel=1e-12)


def test_one_model_can_lie_twice_on_a_path(simulate, runner):
    model = "model Two input Real a; input Real b; output Real p = a + 1; output Real q = 10 * b; end Two;"
    two = program("T", "Two.mo", wire("a", "/C.outputs:y"), wire("b", "/G.outputs:y"))
    gain = program("G", "Gain.mo", wire("u", "/T.outputs:p"))
    sim = simulate(two + gain + program("C", "Clock.mo"), {"Two.mo": model}, runner=runner)
    times, q = trace(sim, ["/T.outputs:q"], 0.1)
    assert q == pytest.approx(20 * (times + 1))


def test_initial_states_follow_wired_inputs(simulate, runner):
    model = "model Lag input Real u; output Real y; initial equation y = log(u); equation der(y) = 0; end Lag;"
    lags = program("A", "Lag.mo", wire("u", "/B.outputs:y")) + program("B", "Lag.mo", wire("u", "/G.outputs:y"))
    sim = simulate(lags + program("G", "Gain.mo", "double inputs:u = 50"), {"Lag.mo": model}, runner=runner)
    assert sim.read("/A.outputs:y") == pytest.approx(math.log(math.log(100)))


def test_a_slower_program_holds_its_outputs(simulate, runner):
    slow = program("S", "Sum.mo", wire("u", "/C.outputs:y"), "float lunco:program:communicationPeriod = 0.1")
    _, held = trace(simulate(slow + program("C", "Clock.mo"), runner=runner), ["/S.outputs:y"], 0.3)
    assert held == pytest.approx([0] * 12 + [0.01] * 6 + [0.03])


def test_a_period_between_ticks_is_refused(refused):
    assert "1.5 ticks" in refused(program("S", "Sum.mo", "double lunco:program:communicationPeriod = 0.025"))


def test_a_non_finite_value_stops_the_run_at_its_port_and_tick(simulate, runner):
    model = {"Root.mo": "model Root output Real y = sqrt(0.505 - time); end Root;"}
    sim = simulate(program("R", "Root.mo") + program("A", "Gain.mo", wire("u", "/R.outputs:y")), model, runner=runner)
    saved, seen = sim.snapshot(), []
    with (
        pytest.raises(lunco.RunError, match=r"/R.outputs:y is not finite \(nan\) at tick 31"),
        sim.observe(["/A.outputs:y"], lambda times, rows: seen.extend(rows[:, 0])),
    ):
        sim.run(1)
    assert len(seen) == 31 and np.isfinite(seen).all()
    with pytest.raises(lunco.RunError, match="has stopped"):
        sim.step()
    sim.restore(saved)
    sim.run(0.25)
    assert sim.read("/R.outputs:y") == pytest.approx(math.sqrt(0.255))


def test_a_wire_that_overflows_is_named(simulate, runner):
    sim = simulate(
        prim("Scope", "R", "double inputs:x = 1e300", wire("outputs:y", "/R.inputs:x"), "double lunco:factor:y = 1e9"),
        runner=runner,
    )
    with pytest.raises(lunco.RunError, match=r"/R.outputs:y is not finite \(inf\) at tick 0"):
        sim.step()


@pytest.mark.parametrize("seed", range(4))
def test_runners_prim_orders_and_batches_give_the_same_bits(simulate, seed):
    chance = random.Random(seed)
    sources = {name: chance.choice(["Gain.mo", "Sum.mo"]) for name in "ABCDEFGHIJ"} | {"A": "Clock.mo"}
    inputs = {
        name: (
            chance.choices([o for o in sources if o < name or sources[o] == "Sum.mo"], k=3),
            f"double lunco:factor:u = {chance.uniform(-0.4, 0.4)}\ndouble lunco:offset:u = {chance.random()}",
        )
        for name in list(sources)[1:]
    }
    results = []
    for runner, batches in (("c", [600]), ("python", [600]), ("c", [1, 7, 513, 79])):
        prims = [program("A", "Clock.mo")]
        for name, (feeds, scaling) in inputs.items():
            feeds = chance.sample(sorted(set(feeds)), len(set(feeds)))
            prims.append(program(name, sources[name], wire("u", *(f"/{o}.outputs:y" for o in feeds)), scaling))
        sim = simulate("".join(chance.sample(prims, len(prims))), runner=runner)
        for batch in batches:
            sim.step(batch)
        results.append({address: value.hex() for address, value in sim.read_ports().items()})
    assert results[0] == results[1] == results[2]


class Counter(lunco.Participant):
    """Adds its input to a total each tick."""

    name = "/Counter"

    def declare(self, ports):
        specs = [lunco.PortSpec("u", lunco.Role.INPUT), lunco.PortSpec("total", lunco.Role.OUTPUT)]
        self.first = ports.declare(self.name, lunco.PortLayout(specs))

    def advance(self):
        def run(frame):
            frame.slots[self.first + 1] += frame.slots[self.first]

        return lunco.Routine(run, writes=[self.first + 1])


def test_a_users_own_participant_joins_the_tape(simulate, runner):
    body = prim("Scope", "Counter", wire("u", "/C.outputs:y")) + program("C", "Clock.mo")
    gain = program("G", "Gain.mo", wire("u", "/Counter.outputs:total"))
    sim = simulate(body + gain, participants=[lambda usd: [Counter()]], runner=runner)
    sim.step(10)
    assert sim.read("/G.outputs:y") == pytest.approx(2 * sum(range(10)) / 60)
