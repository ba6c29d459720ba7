import json
import math

import numpy as np
import pytest

import lunco
from tests.helpers import LANDER, prim, program, trace, warnings_of, wire


def part(name, kind, *lines, **joined):
    """`p="R.n"` joins the connector p to the connector n of /Net/R."""
    connectors = [
        wire(f"connectors:{key}", "/Net/" + end.replace(".", ".connectors:"), kind="token")
        for key, end in joined.items()
    ]
    return program(name, f"lunco://fmus/LunCo/{kind}.mo", *lines, *connectors)


def network(*members):
    return prim(
        "Scope", "Net", "rel collection:components:includes = </Net>", *members, apis=["CollectionAPI:components"]
    )


GROUND = part("G", "Electrical/Ground")
SOURCE = part("V", "Electrical/VoltageSource", "double inputs:setpoint = 10", n="G.p")
RC = [
    GROUND,
    SOURCE,
    part("R", "Electrical/Resistor", "double inputs:resistance = 100", p="V.p"),
    part("C", "Electrical/Capacitor", p="R.n", n="G.p"),
]


def test_members_are_one_model_with_ports_at_their_own_paths(simulate, runner):
    outputs = wire("outputs:level", "/Net/C.outputs:voltage")
    sim = simulate(network(outputs, *RC), values={"/Net/C.inputs:capacitance": 2e-3}, runner=runner)
    times, voltage, current = trace(sim, ["/Net.outputs:level", "/Net/R.outputs:current"], 1)
    assert voltage == pytest.approx(10 * (1 - np.exp(-5 * times))) and current == pytest.approx(
        0.1 * np.exp(-5 * times)
    )
    sim.write("/Net/V.inputs:setpoint", 0)
    assert sim.read("/Net/R.outputs:p:i") == pytest.approx(-voltage[-1] / 100) and not sim.diagnostics


def test_a_wire_between_members_is_an_equation_even_in_a_loop(simulate, cli):
    scaling = "double lunco:factor:setpoint = -300\ndouble lunco:offset:setpoint = 8"
    source = part("V", "Electrical/VoltageSource", wire("setpoint", "/Net/R.outputs:current"), scaling, n="G.p")
    sim = simulate(network(GROUND, source, *RC[2:]))
    times, voltage = trace(sim, ["/Net/C.outputs:voltage"], 1)
    assert voltage == pytest.approx(8 * (1 - np.exp(-times / 0.4)))  # as with 300 Ohm more
    assert sim.read("/Net/V.inputs:setpoint") == pytest.approx(8 - 6 * math.exp(-2.5))
    ports = json.loads(cli("ports", "stage.usda", "/Net/V", "--json").out)["ports"]
    assert ports["/Net/V.outputs:setpoint"]["sources"] == ["/Net/R.outputs:current"]


def test_a_switched_inductor_freewheels_through_its_diode(simulate):
    sim = simulate(
        network(
            GROUND,
            SOURCE,
            part("S", "Electrical/Switch", "int inputs:closed.timeSamples = {0: 1, 24: 0}", p="V.p"),
            part("A", "Sensors/Ammeter", p="S.n"),
            part("L", "Electrical/Inductor", "double inputs:inductance = 10", p="A.n", n="G.p"),
            part("D", "Electrical/Diode", p="G.p", n="S.n"),
            part("U", "Sensors/Voltmeter", p="S.n", n="G.p"),
        )
    )
    sim.run(2)
    peak = 1e4 * -math.expm1(-1e-4)
    assert sim.read("/Net/A.outputs:current") == pytest.approx((peak + 60) * math.exp(-1e-3) - 60)
    assert sim.read("/Net/U.outputs:voltage") == pytest.approx(-0.6 - 0.01 * sim.read("/Net/A.outputs:current"))


ROOM = [
    part("M", "Thermal/Mass", "double inputs:heat_capacity = 10"),
    part("W", "Thermal/Conductor", a="M.port", b="Out.port"),
    part("Out", "Thermal/Sink"),
    part("T", "Sensors/Thermometer", "double inputs:time_constant = 0.001", port="M.port"),
]


def test_a_thermostat_keeps_to_its_band(simulate):
    band = "double inputs:low = 299\ndouble inputs:high = 301"
    stat = part("K", "Control/Thermostat", band, wire("u", "/Net/M.outputs:temperature"))
    heater = part(
        "H", "Thermal/Heater", wire("heat", "/Net/K.outputs:on"), "double lunco:factor:heat = 20", port="M.port"
    )
    times, temperature = trace(simulate(network(*ROOM, stat, heater)), ["/Net/M.outputs:temperature"], 30)
    later = temperature[times > 6]
    assert 299 <= later.min() < 299.02 and 300.98 < later.max() <= 301


def test_a_pid_removes_the_offset_within_its_limits(simulate):
    gains = [f"double inputs:{key} = {value}" for key, value in {"kp": 20, "ki": 10, "kd": 1, "high": 30}.items()]
    target = part("R", "Control/Lag", "double inputs:u = 300")
    pid = part(
        "K",
        "Control/PID",
        *gains,
        wire("setpoint", "/Net/R.outputs:y"),
        wire("measurement", "/Net/T.outputs:temperature"),
        "double inputs:low = 0",
    )
    heater = part("H", "Thermal/Heater", wire("heat", "/Net/K.outputs:y"), port="M.port")
    _, power = trace(simulate(network(*ROOM, target, pid, heater)), ["/Net/K.outputs:y"], 60)
    assert (power.min(), power.max(), power[-1]) == (0, 30, pytest.approx(300 - 293.15))


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ([*RC[:3], part("C", "Electrical/Capacitor", p="R.m", n="G.p")], "/Net/C.connectors:p: R has no m"),
        ([*RC[:3], part("C", "Electrical/Capacitor", p="X.n", n="G.p")], "no connector of this network"),
        ([*RC, part("X", "Electrical/Resistor", "token connectors:nn", p="R.n")], "the model has no such connector"),
        ([*RC, part("M", "Thermal/Mass", port="R.n")], "these connectors differ"),
        ([*RC, part("D", "Electrical/Capacitor", p="R.n", n="G.p")], "constrain C.voltage, D.voltage"),
        ([*RC, part("L", "Control/Lag", "double lunco:program:communicationPeriod = 1")], "different communication"),
        ([*RC, part("L", "Control/Lag", wire("uu", "/Net/R.outputs:power"))], "nothing consumes or forwards it"),
    ],
)
def test_refusals(refused, members, said):
    text = refused(network(*members))
    assert said in text and text.count("error:") == 1


def test_units_are_checked_on_a_wire_between_members(simulate):
    heater = part("H", "Thermal/Heater", wire("heat", "/Net/Out.inputs:temperature"), port="M.port")
    assert "is in W but receives K" in warnings_of(simulate(network(*ROOM, heater)))


def test_what_cannot_join_is_reported(simulate):
    loose = program("X", "lunco://fmus/LunCo/Electrical/Resistor.mo", "token connectors:p")
    assert "/Net/X: is not run: none of its connectors" in warnings_of(simulate(network(*RC, loose)))
    assert "/X: is not run: it has connectors, but is in no network" in warnings_of(simulate(loose))


def test_the_landers_bus_obeys_kirchhoff_and_its_battery_pays_for_it():
    names = [
        f"{member}.outputs:{port}"
        for member in ("Battery", "Harness", "Avionics", "Pumps")
        for port in ("current", "voltage")
    ]
    with lunco.open(LANDER) as sim:
        times, battery, terminal, _, drop, avionics, bus, pumps, _ = trace(
            sim, [f"/Lander/Power/{n}" for n in names], None
        )
        charge = sim.read("/Lander/Power/Battery.outputs:charge")
    assert pumps.max() > 50 and battery + avionics + pumps == pytest.approx(0 * times, abs=1e-9)
    assert terminal == pytest.approx(drop + bus) and avionics * bus == pytest.approx(150 + 0 * times)
    assert (1 - charge) * 20 * 3600 == pytest.approx(-np.trapezoid(battery, times), rel=1e-4)


def test_the_landers_heat_is_conserved_and_its_bells_show_their_temperature():
    with lunco.open(LANDER) as sim:
        _, bells, shown = trace(
            sim, ["/Lander/Thermal/Bells.outputs:temperature", "/Lander/Nozzle2/Bell.inputs:temperature"], None
        )
        heat = {
            name: sim.read(f"/Lander/Thermal/{name}.outputs:energy")
            for name in ("Jets", "Avionics", "BellSurface", "Radiator")
        }
        deck, burnt = sim.read("/Lander/Thermal/Deck.outputs:temperature"), sim.read("/Lander/Tank.outputs:used")
    assert (heat["Jets"], heat["Avionics"]) == pytest.approx((90000 * burnt, 150 * 20))
    stored = 1200 * (bells[-1] - 293.15) + 90000 * (deck - 293.15)
    assert stored == pytest.approx(heat["Jets"] + heat["Avionics"] - heat["BellSurface"] - heat["Radiator"], rel=1e-9)
    assert bells.max() > 1000 and list(shown) == list(bells)


def test_a_member_may_name_the_source_of_its_roots_input(simulate, refused):
    panel = prim("Scope", "Panel", "double outputs:volts = 4", "double outputs:other = 1")
    source = part("V", "Electrical/VoltageSource", wire("setpoint", "/Panel.outputs:volts"), n="G.p")
    sim = simulate(panel + network(wire("volts", "/Panel.outputs:volts"), GROUND, source, *RC[2:]))
    assert sim.read("/Net/R.outputs:current") == pytest.approx(4 / 100) and not sim.diagnostics
    unused = network(wire("volts", "/Panel.outputs:other"), GROUND, source, *RC[2:])
    assert "nothing consumes" in refused(panel + unused)
