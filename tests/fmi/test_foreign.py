"""Hosting, against an FMU that aborts at any illegal call."""

import csv
import logging
from pathlib import Path

import fmpy
import numpy as np
import pytest

import lunco
from tests.fmi.foreign import KINDS, SAME_TICK, TYPES, foreign
from tests.helpers import prim, program, trace, warnings_of, wire

#: With it, u = 1 + t.
RAMP = wire("u", "/C.outputs:y"), "double lunco:offset:u = 1"
CLOCK = program("C", "Clock.mo")
WITH_EVENTS = ["events3", "exchange2", "exchange3"]


@pytest.mark.parametrize("kind", SAME_TICK)
def test_outputs_follow_inputs_on_the_same_tick_wherever_and_however_it_runs(simulate, kind):
    prims = foreign(kind, *RAMP, "double inputs:gain:k_1 = 3") + CLOCK
    prims += foreign(kind, wire("u", "/F.outputs:y"), name="G")
    runs = []
    for options in ({}, {"trust_fmus": True}, {"runner": "python"}):
        sim = simulate(prims, **options)
        runs.append(trace(sim, ["/G.outputs:y", "/F.outputs:x", "/F.outputs:der_x"], 0.5))
    times, y, x, rate = runs[0]
    assert y == pytest.approx(6 * (1 + times)) and rate == pytest.approx(1 + times) and not sim.diagnostics
    assert x == pytest.approx(times + times * (times - sim.dt) / 2, abs=1e-9)
    assert np.array_equal(runs[0], runs[1]) and np.array_equal(runs[0], runs[2])


@pytest.mark.parametrize("kind", ["plain2", "plain3"])
def test_an_fmu_that_cannot_be_evaluated_again_costs_a_tick_and_says_so(simulate, cli, kind):
    sim = simulate(foreign(kind, *RAMP) + CLOCK)
    assert "costs one tick of delay on y" in warnings_of(sim)
    assert "costs a tick" in cli("why", "stage.usda", "/F.outputs:y", "--at", 0.1).out
    times, y = trace(sim, ["/F.outputs:y"], 0.1)
    assert y == pytest.approx([2, *(2 * (1 + times[:-1]))])


@pytest.mark.parametrize(
    ("kind", "line", "head", "how"),
    [
        ("rollback2", "", "", "FMI 2 co-simulation with rollback, in a worker"),
        ("rollback2", 'token lunco:program:interface = "modelExchange"', "", "model exchange"),
        ("rollback2", 'token lunco:program:rollback = "never"', "", "model exchange"),
        ("rollback2", "", 'generationTool="OpenModelica Compiler"', "model exchange"),
        ("plain2", "", "", "model exchange"),
        ("plain2", 'token lunco:program:interface = "coSimulation"', "", "FMI 2 co-simulation, in"),
    ],
)
def test_the_interface_is_chosen_and_shown(stage, cli, kind, line, head, how):
    path = stage(foreign(kind, line, also=["ModelExchange"], head=head))
    assert how in cli("why", path, "/F.outputs:x").out


@pytest.mark.parametrize("kind", WITH_EVENTS)
def test_state_and_time_events_act_at_their_own_times(simulate, kind):
    sim = simulate(foreign(kind, "double inputs:u = 1", "double inputs:limit = 0.2345", "double inputs:period = 0.1"))
    times, x, chimes = trace(sim, ["/F.outputs:x", "/F.outputs:chimes"], 1)
    assert x == pytest.approx(times % 0.2345, abs=1e-9)
    assert chimes.tolist() == [tick // 6 for tick in range(61)]


@pytest.mark.parametrize("kind", SAME_TICK)
def test_an_input_event_acts_once_and_on_its_tick(simulate, kind):
    sim = simulate(foreign(kind, "double inputs:u.timeSamples = {0: 0, 6: 0, 6.1: 1, 12: 1, 12.1: 0, 18: 0, 18.1: 1}"))
    _, u, edges = trace(sim, ["/F.inputs:u", "/F.outputs:edges"], 1)
    assert edges.tolist() == np.cumsum(np.diff(u, prepend=0) > 0).tolist() and edges[-1] == 2


@pytest.mark.parametrize("kind", ["rollback2", "exchange2", "rollback3", "events3"])
@pytest.mark.parametrize("trusted", [False, True])
def test_every_type_makes_the_round_trip(simulate, kind, trusted):
    values = {"Integer": -(2**31), "Boolean": 1, "Enumeration": 3, "Float32": 0.25, "Binary": b"\0a\xff"}
    values |= {f"Int{n}": -(2 ** (n - 1)) for n in (8, 16, 32)} | {f"UInt{n}": 2**n - 1 for n in (8, 16, 32)}
    values |= {"Int64": -(2**52) - 1, "UInt64": 2**52 + 1, "String": 'Größe, 100%s "q"\n' * 600}
    types = TYPES[KINDS[kind][0]]
    usd = {"String": "string", "Binary": "uchar[]"}
    wires = [wire(f"{each}_in", f"/F.outputs:{each}_out", kind=usd.get(each, "double")) for each in types]
    sim = simulate(foreign(kind, typed=True) + foreign(kind, *wires, name="G", typed=True), trust_fmus=trusted)
    assert sim.read("/G.outputs:String_out") == "start"
    sim.step(2)
    for each in types:
        sim.write(f"/F.inputs:{each}_in", values[each])
    for _ in range(2):
        assert {each: sim.read(f"/G.outputs:{each}_out") for each in types} == {each: values[each] for each in types}
        sim.step()


def test_texts_are_authored_relayed_set_listed_and_recorded(stage, cli):
    wired = wire("String_in", "/Relay.inputs:name", kind="string"), "uchar[] inputs:Binary_in = [1, 171]"
    path = stage(foreign("events3", *wired, typed=True) + prim("Scope", "Relay", 'string inputs:name = "=1+1"'))
    assert '"=1+1"' in cli("why", path, "/F.outputs:String_out").out
    assert '"value": "01ab"' in cli("ports", path, "--json").out
    assert '"007"' in cli("ports", path, "--set", "/F.inputs:String_in=007").out
    done = cli(
        "run", path, "--until", 0.05, "--record", "/F.outputs:[SB][ti]*_out", "--set", "/F.inputs:Binary_in=c0de"
    )
    assert list(csv.reader(done.out.splitlines()))[-1] == ["0.05", "'=1+1", "c0de"]


def test_texts_that_no_slot_holds_are_dropped_but_a_snapshot_keeps_its_own(simulate):
    sim = simulate(foreign("events3", typed=True), trust_fmus=True)
    sim.write("/F.inputs:String_in", "kept")
    saved = sim.snapshot()
    for number in range(300):
        sim.write("/F.inputs:String_in", f"text {number}")
        sim.step()
    assert len(sim.ports.texts._passing) < 100
    sim.restore(saved)
    sim.step()
    assert sim.read("/F.outputs:String_out") == "kept"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("double inputs:String_in = 1", "is a double, but the port takes a string"),
        ('string inputs:u = "1"', "is a string, but the port takes numbers"),
        (wire("u", "/F.outputs:String_out"), "takes a number, but /F.outputs:String_out is a string"),
        ("int inputs:UInt8_in = 256", "from 0 to 255"),
        ("double inputs:resource = 1", "the FMU computes resource"),
        ("double inputs:steps = 1", "the model has no such input or parameter"),
        ('token lunco:program:interface = "modelExchange"', "the FMU has only coSimulation"),
        ("double lunco:program:communicationPeriod = 0.01", "a multiple or a whole fraction of the tick"),
    ],
)
def test_what_an_fmu_cannot_take_is_refused(refused, line, said):
    assert said in refused(foreign("events3", line, typed=True))


def test_a_wire_that_leaves_a_types_range_stops_the_run(simulate):
    sim = simulate(
        foreign("events3", wire("Int8_in", "/C.outputs:y"), "double lunco:factor:Int8_in = 600", typed=True) + CLOCK
    )
    with pytest.raises(lunco.RunError, match="/F: the integer input Int8_in is out of range, at tick 13"):
        sim.run(1)


@pytest.mark.parametrize("kind", ["events3", "rollback3", "plain3"])
def test_so_does_one_that_is_out_of_range_from_the_start(simulate, kind):
    lines = wire("Int8_in", "/F.outputs:x"), "double lunco:offset:Int8_in = 300"
    with pytest.raises(lunco.RunError, match="/F: the integer input Int8_in is out of range"):
        simulate(foreign(kind, *lines, typed=True)).step(2)


def test_a_structural_parameter_sizes_the_arrays(simulate):
    assert simulate(foreign("events3", arrays=True)).read("/F.outputs:b:too") == (2, 4)
    sim = simulate(foreign("events3", "double[] inputs:a = [1, 2, 3]", arrays=True), values={"/F.inputs:n": 3})
    sim.step()
    sim.write("/F.inputs:a_2", 10)
    assert sim.read("/F.outputs:b") == (2, 20, 6) and sim.read("/F.outputs:b[3]") == 6 and not sim.diagnostics
    with pytest.raises(lunco.InputError, match="Give it when the stage is opened"):
        sim.write("/F.inputs:n", 4)
    sim = simulate(foreign("events3", "int inputs:n = 3", arrays=True))
    assert "start values of a are for another size" in warnings_of(sim) and sim.read("/F.outputs:b") == (0, 0, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_start_values_start_time_tolerance_resources_and_tuning(simulate, kind):
    settings = "double lunco:program:startTime = 100", "double lunco:program:tolerance = 1e-5"
    sim = simulate(foreign(kind, "double inputs:x = 5", "double inputs:u = 1", *settings))
    assert [sim.read(f"/F.outputs:{name}") for name in ("clock", "x", "resource", "tolerance")] == [100, 5, 42, 1e-5]
    sim.run(0.5)
    sim.write("/F.inputs:gain:k_1", 7)
    sim.step()
    assert [sim.read(f"/F.outputs:{n}") for n in ("clock", "x", "y")] == pytest.approx(
        [100 + sim.time, 5 + sim.time, 7]
    )


def test_base_units_convert_on_wires(simulate):
    source = {"M.mo": 'model M output Real d(unit = "cm") = 150; end M;'}
    sim = simulate(program("M", "M.mo") + foreign("events3", wire("u", "/M.outputs:d")), source)
    assert sim.read("/F.inputs:u") == pytest.approx(2)


@pytest.mark.parametrize(("period", "steps", "clock"), [(1 / 240, 28, 7 / 60), (3 / 60, 2, 6 / 60)])
def test_a_model_may_be_faster_or_slower_than_the_tick(simulate, period, steps, clock):
    sim = simulate(foreign("plain2", f"double lunco:program:communicationPeriod = {period}"))
    sim.step(7)
    assert (sim.read("/F.outputs:steps"), sim.read("/F.outputs:clock")) == (steps, pytest.approx(clock))


@pytest.mark.parametrize(("kind", "line"), [("plain3", ""), ("rollback2", 'token lunco:program:rollback = "always"')])
def test_a_discarded_step_is_taken_again_in_parts(simulate, kind, line):
    sim = simulate(foreign(kind, line, "double inputs:u = 1", fault="short_steps"))
    sim.step(6)
    assert (sim.read("/F.outputs:x"), sim.read("/F.outputs:steps")) == (pytest.approx(0.1), 24)


def test_a_discard_that_cannot_be_retried_stops_the_run_with_the_remedy(simulate):
    with pytest.raises(lunco.RunError, match=r'/F: the FMU discarded .* from t = 0.1 s.*rollback = "always"'):
        simulate(foreign("rollback2", fault="short_steps", when=0.1)).run(1)


@pytest.mark.parametrize("kind", KINDS)
def test_an_fmu_may_end_the_run(stage, cli, kind):
    done = cli("run", stage(foreign(kind, *RAMP, fault="terminate", when=0.1) + CLOCK), "--until", 1)
    assert done.status == 0 and done.out.splitlines()[-1].startswith("0.1,")


@pytest.mark.parametrize("kind", SAME_TICK)
def test_a_snapshot_between_slow_steps_gives_the_same_future(simulate, kind):
    slow = "double lunco:program:communicationPeriod = 0.05", "double inputs:limit = 0.3", "double inputs:period = 0.07"
    sim = simulate(foreign(kind, *RAMP, *slow) + CLOCK)
    sim.step(7)
    saved, addresses = sim.snapshot(), list(sim.read_ports("/F"))
    first = trace(sim, addresses, 1)
    sim.restore(saved)
    assert np.array_equal(trace(sim, addresses, 1), first)


@pytest.mark.parametrize("kind", ["rollback2", "exchange3"])
def test_a_snapshot_is_restored_in_an_fmu_that_cannot_start_without_its_wired_input(simulate, kind):
    sim = simulate(foreign(kind, *RAMP, fault="needs_input") + CLOCK)
    sim.run(0.5)
    sim.restore(sim.snapshot())
    sim.run(0.5)
    assert sim.read("/F.outputs:y") == pytest.approx(4)


def test_a_crash_in_a_snapshot_is_said_to_be_there(simulate):
    sim = simulate(foreign("events3", fault="bad_state"))
    with pytest.raises(lunco.RunError, match="/F: the FMU crashed with signal SIGABRT while restoring its state"):
        sim.restore(sim.snapshot())


def test_messages_carry_the_prim_and_are_limited(simulate, caplog):
    sim = simulate(foreign("plain2", "double inputs:u = 501", fault="chatty"))
    sim.run(5)
    assert caplog.text.count("warning: /F: careful, with u = 501") == 99 and "only with --verbose" in caplog.text
    assert caplog.text.count("/F: y is 1002 at t = 0 s, outside its range of -inf to 1000") == 1
    with caplog.at_level(logging.DEBUG, "lunco"):
        simulate(foreign("plain3")).step()
    assert "note: /F: a step" in caplog.text


def test_a_parameter_that_the_fmu_ignores_is_found_out(simulate):
    with pytest.raises(lunco.RunError, match=r"given 3 for gain.k\[1\], but kept 2"):
        simulate(foreign("plain2", "double inputs:gain:k_1 = 3", fault="deaf")).step()


def test_what_would_silently_differ_is_reported(simulate):
    options = {
        "body": '<DefaultExperiment startTime="5"/>',
        "edit": ("modelId", 'fixedInternalStepSize="0.01" modelId'),
    }
    said = warnings_of(simulate(foreign("events3", "double lunco:program:timeout = 9", **options), trust_fmus=True))
    assert (
        "own experiment starts at 5 s" in said
        and "solver's step is 0.01 s" in said
        and "timeout: has no effect" in said
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"platform": "x86-windows"}, "x86-windows"),
        ({"edit": ('Version="3.0"', 'Version="1.0"')}, "is an FMI 1.0 FMU, with co-simulation for "),
        ({"edit": ("CoSimulation", "ScheduledExecution")}, "only scheduled execution"),
        (
            {"edit": ("<ModelVariables>", '<ModelVariables><Clock name="c" valueReference="99" causality="input"/>')},
            "input clocks",
        ),
        ({"edit": ('start="2"', 'start="two"')}, "has a faulty modelDescription.xml"),
        ({"edit": ('Identifier="F"', 'Identifier="../F"')}, "is no modelIdentifier"),
    ],
)
def test_unusable_fmus_are_refused_with_what_they_offer(refused, options, said):
    assert said in refused(foreign("events3", **options))


def test_check_loads_no_binary(stage, cli):
    path = stage(foreign("rollback2", code=b"junk"))
    assert cli("check", path, "--strict").status == 0
    assert "/F: its binary, or a library that it needs, cannot be loaded" in cli("ports", path).err
    assert "could not be instantiated" in cli("ports", stage(foreign("rollback2", edit=("{1}", "{2}")))).err


@pytest.mark.parametrize("interface", ["coSimulation", "modelExchange"])
def test_an_fmu_that_lunco_built_runs_in_fmpy_alone_and_as_a_file(stage, cli, interface):
    path = stage(program("S", "Sum.fmu", "double inputs:u = 3", f'token lunco:program:interface = "{interface}"'))
    assert cli("fmu", "build", "Sum.mo", "-o", "Sum.fmu").status == 0
    assert fmpy.simulate_fmu("Sum.fmu", stop_time=2, start_values={"u": 3})["y"][-1] == pytest.approx(6)
    with lunco.open(path) as sim:
        sim.run(1)
        saved = sim.snapshot()
        sim.run(4)
        sim.restore(saved)
        sim.run(1)
        assert sim.read("/S.outputs:y") == pytest.approx(6)


def test_cvode_follows_a_stiff_model_and_a_bouncing_ball(simulate):
    text = """model M Real h(start = 1, fixed = true), v(start = 0, fixed = true), s(start = 0, fixed = true);
    equation der(h) = v; der(v) = -10; der(s) = 1e6*(cos(time) - s); when h < 0 then reinit(v, -0.5*pre(v)); end when;
    end M;"""
    Path("M.mo").write_text(text)
    sim = simulate(program("M", "M.mo", 'token lunco:program:interface = "modelExchange"'))
    sim.run(0.75)
    flight, speed = 0.75 - 0.2**0.5, 0.5 * 20**0.5
    assert sim.read("/M.outputs:h") == pytest.approx(speed * flight - 5 * flight**2, abs=1e-5)
    assert sim.read("/M.outputs:s") == pytest.approx(np.cos(0.75) + 1e-6 * np.sin(0.75), abs=1e-7)


def test_an_fmu_that_declares_event_mode_and_refuses_it_is_rolled_back(simulate, monkeypatch, caplog):
    monkeypatch.setenv("NO_EVENT_MODE", "1")
    times, y = trace(simulate(foreign("events3", *RAMP) + CLOCK), ["/F.outputs:y"], 0.1)
    assert y == pytest.approx(2 * (1 + times)) and "run without Event Mode" in caplog.text


@pytest.mark.parametrize("kind", SAME_TICK)
def test_a_loop_of_gain_4_is_solved_through_foreign_fmus_and_no_guess_sets_off_an_event(simulate, kind):
    """u = 4 u - 1 - t / 10, so u stays under the 0.5 at which edges would count."""
    back = wire("u", "/G.outputs:y", "/Push.inputs:by")
    push = prim(
        "Scope", "Push", wire("by", "/C.outputs:y"), "double lunco:factor:by = -0.1", "double lunco:offset:by = -1"
    )
    sim = simulate(foreign(kind, back) + foreign(kind, wire("u", "/F.outputs:y"), name="G") + push + CLOCK)
    times, u, edges = trace(sim, ["/F.inputs:u", "/F.outputs:edges"], 0.5)
    assert u == pytest.approx((1 + times / 10) / 3, rel=1e-12) and not edges.any()


@pytest.mark.parametrize("kind", ["rollback2", "events3", "exchange2"])
def test_a_loop_backs_off_from_a_guess_that_an_fmu_refuses(simulate, kind):
    """With y = 2 u, the loop is u³ = 0.001 and then u³ = 1. Newton's first step from 0.1 goes to 33."""
    text = "model M input Real y; output Real u = y/2 - y^3/8 + (if time > 0.05 then 1 else 0.001); end M;"
    picky = foreign(kind, wire("u", "/M.outputs:u"), "double inputs:u = 0.1", fault="picky", when=0.01)
    sim = simulate(picky + program("M", "M.mo", wire("y", "/F.outputs:y"), "double inputs:y = 0.2"), {"M.mo": text})
    sim.run(0.1)
    assert sim.read("/F.inputs:u") == pytest.approx(1)


def test_a_loop_through_an_fmu_that_cannot_be_evaluated_again_needs_a_delay(simulate, refused):
    lines = wire("u", "/F.outputs:y"), "double inputs:u = 1"
    assert "bool lunco:delay:u = true" in refused(foreign("plain2", *lines))
    assert simulate(foreign("plain2", *lines, "bool lunco:delay:u = true")).read("/F.outputs:y") == 2
