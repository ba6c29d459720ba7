"""Expected values are the units' definitions."""

import math

import pytest

import lunco
from lunco.graph import Conversion
from lunco.graph.units import Unit, parse_unit
from tests.fmi.test_networks import network
from tests.helpers import body, gravity, prim, program, warnings_of, wire


class Ends(lunco.Participant):
    """/S.outputs:a, b and so on give values in units, and /T.inputs:u takes them."""

    name = "/S"

    def __init__(self, sent, taken):
        self.sent, self.taken = sent, taken

    def declare(self, ports):
        def spec(name, role, unit, value):
            return lunco.PortSpec(name, role, default=(value,), **(unit if isinstance(unit, dict) else {"unit": unit}))

        outputs = [spec("abc"[n], lunco.Role.OUTPUT, unit, value) for n, (value, unit) in enumerate(self.sent)]
        ports.declare("/S", lunco.PortLayout(outputs))
        ports.declare("/T", lunco.PortLayout([spec("u", lunco.Role.INPUT, self.taken, 0.0)]))


@pytest.fixture
def carry(simulate):
    def run(sent, taken, *lines, relay=None, **options):
        sources = [f"/S.outputs:{name}" for name in "abc"[: len(sent)]]
        between = ""
        if relay is not None:  # two relays, the later in address order first on the path
            between = prim("Scope", "R", wire("z", *sources), wire("outputs:y", "/R.inputs:z"), relay)
            sources = ["/R.outputs:y"]
        prims = prim("Scope", "S") + between + prim("Scope", "T", wire("u", *sources), *lines)
        sim = simulate(prims, participants=[lambda usd: [Ends(sent, taken)]], **options)
        return sim.read("/T.inputs:u"), warnings_of(sim)

    return run


PER_SECOND = parse_unit("1/s")
RISE = {"unit": "degC", "relative": True}


@pytest.mark.parametrize(
    ("sent", "taken", "expected"),
    [
        ([(20, "degC")], "K", 293.15),
        ([(300, "K")], "degC", 26.85),
        ([(100, "degC")], "degF", 212),
        ([(-40, "°F")], "degC", -40),
        ([(9, "degF/s")], "K/min", 300),
        ([(10, RISE)], "degF", 18),
        ([(180, "deg")], "rad", math.pi),
        ([(60, "rpm")], "rad/s", math.tau),
        ([(2, "kHz")], "1/s", 2000),
        ([(50, "%")], "1", 0.5),
        ([(1, "ft")], "mm", 304.8),
        ([(1, "km"), (5, "mm"), (2, "m")], "m", 1002.005),
        ([(300, "K"), (5, RISE)], "degC", 31.85),
        ([(3, "km")], "", 3),
        ([(3, "")], "km", 3),
        ([(3, "furlong")], "furlong", 3),
        ([(1, {"unit": "furlong", "base_unit": Unit(parse_unit("m").exponents, 201.168)})], "m", 201.168),
        ([(1, {"unit": "t", "base_unit": Unit(parse_unit("kg").exponents, 907.18474)})], "kg", 907.18474),
        ([(math.tau, {"unit": "rad/s", "base_unit": PER_SECOND})], "rpm", 60),
    ],
)
@pytest.mark.parametrize("relay", [None, ""])
def test_units_of_one_dimension_convert(carry, sent, taken, expected, relay):
    assert carry(sent, taken, relay=relay) == (pytest.approx(expected, rel=1e-14), "")


@pytest.mark.parametrize(
    ("sent", "taken", "expected", "said"),
    [
        ([(3, "N")], "m", 3, "is in m but receives N, which is not converted: their dimensions differ"),
        ([(3, "Hz")], "rad/s", 3, "radians or turns"),
        ([(3, "rpm")], "Hz", 3, "radians or turns"),
        ([(3, "deg")], "1", 3, "radians or turns"),
        ([(3, {"unit": "rad/s", "base_unit": PER_SECOND})], "Hz", 3, "radians or turns"),
        ([(3, "furlong")], "m", 3, "furlong is not a unit that lunco knows"),
        ([(3, "pt")], "kg", 3, "pt is not a unit"),
        ([(3, "km/(s/h)")], "m/s2", 3, "is not a unit"),
        ([(1, "km"), (5, "mm")], "", 1000.005, "so they are summed in m"),
        ([(1, "N"), (5, "m")], "", 6, "sums N and m"),
        ([(1, "degC"), (2, "degC")], "K", 549.3, "different zeros"),
    ],
)
def test_what_is_in_doubt_is_warned_of(carry, sent, taken, expected, said):
    value, warnings = carry(sent, taken)
    assert value == pytest.approx(expected) and said in warnings and "lunco:factor:u" in warnings


def test_a_relay_that_sums_a_bare_number_is_in_doubt(carry):
    assert "not all its terms have a unit" in carry([(1, "km"), (2, "")], "m", relay="")[1]


def test_an_authored_factor_or_offset_is_the_whole_conversion(carry):
    assert carry([(2, "km")], "m", "double lunco:factor:u = 1") == (2, "")
    assert carry([(2, "degC")], "K", "double lunco:offset:u = 273") == (275, "")
    assert carry([(2, "km")], "m", relay="double lunco:factor:z = 1000") == (2000, "")
    assert carry([(2, "km")], "N", "double lunco:factor:u = 3", relay="") == (6, "")


def test_the_same_unit_changes_no_bit(carry, runner):
    assert carry([(0.1, "degF")], "degF", runner=runner) == (0.1, "")
    assert carry([(0.1, "km/h"), (0.2, "km.h-1")], "km/h", runner=runner) == (0.1 + 0.2, "")


METER = """model Meter
  input Real p[3](unit = {"mm", "km", "m"}); input Real t(unit = "degF"); input Real d(unit = "mm");
  output Real warm(unit = "degC") = 20 + time; output Real far(unit = "km") = 2; output Real near(unit = "m") = 3;
  Real x(start = 0, fixed = true);
equation der(x) = t; end Meter;"""


def test_each_number_of_a_vector_converts_once(simulate, runner):
    ball = body("Sphere", "Ball", "vector3f physics:velocity = (1, 2, 3)")
    meter = program("M", "Meter.mo", wire("p", "/Ball.outputs:position", kind="double3"))
    marker = prim("Xform", "X", wire("translation", "/M.inputs:p", kind="double3"))
    sim = simulate(gravity(0) + ball + meter + marker, {"Meter.mo": METER}, runner=runner)
    sim.run(1)
    assert sim.read("/M.inputs:p") == pytest.approx((1000, 0.002, 3))
    assert sim.read("/X.inputs:translation") == pytest.approx((1, 2, 3)) and not sim.diagnostics
    assert sim.connections[0].factor == (1,) and list(sim.connections[0].conversions.values()) == [
        Conversion("m", "mm", 1000, 0),
        Conversion("m", "km", 0.001, 0),
    ]


def test_an_equation_of_a_network_converts(simulate):
    wires = wire("t", "/Net/A.outputs:warm"), wire("d", "/Net/A.outputs:far", "/Net/A.outputs:near")
    sim = simulate(network(program("A", "Meter.mo"), program("B", "Meter.mo", *wires)), {"Meter.mo": METER})
    sim.run(1)
    assert sim.read("/Net/B.outputs:x") == pytest.approx(68 + 1.8 / 2, rel=1e-9)  # not held between ticks
    assert sim.read("/Net/B.inputs:d") == 2003000 and "/Net/B.inputs:d: is held between ticks" in warnings_of(sim)
