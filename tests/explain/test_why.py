import json
from pathlib import Path

import numpy as np
import pytest

import lunco
from lunco import explain
from lunco.simulation import assemble
from tests.helpers import LANDER, body, gravity, prim, program, usda, wire

CLOCK = program("C", "Clock.mo")


def walk(step):
    yield step
    for cause in step["causes"]:
        yield from walk(cause)


@pytest.fixture
def why(cli):
    """Gives the root of the trace, after checking that every wire in it adds up."""

    def ask(*arguments):
        outcome = cli("why", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        root = json.loads(outcome.out)["root"]
        for step in walk(root):
            if sums := step["arithmetic"]:
                assert [term["value"] for term in sums["terms"]] == [cause["value"] for cause in step["causes"]]
                total = sum(np.multiply(term["value"], term["factor"]) + term["offset"] for term in sums["terms"])
                assert step["value"] == pytest.approx(total * sums["factor"] + sums["offset"], rel=1e-9), step
        return root

    return ask


def lines_of(step):
    """The text of the line that each opinion points at."""
    return [Path(o["layer"]).read_text().splitlines()[o["line"] - 1].strip() for o in step["opinions"]]


def test_a_sum_is_traced_through_a_relay_and_a_model(stage, cli, why):
    scaling = "double lunco:factor:u = 3\ndouble lunco:offset:u = -1"
    relay = prim("Scope", "R", wire("x", "/C.outputs:y"), "double inputs:bias = 0.25")
    file = stage(CLOCK + relay + program("G", "Gain.mo", wire("u", "/R.inputs:x", "/R.inputs:bias"), scaling))
    steps = list(walk(why(file, "/G.outputs:y", "--at", 2)))
    assert [(step["address"], step["origin"], *step["value"]) for step in steps] == [
        ("/G.outputs:y", "computed", 11.5),
        ("/G.inputs:u", "wire", 5.75),
        ("/R.inputs:bias", "constant", 0.25),
        ("/R.inputs:x", "wire", 2),
        ("/C.outputs:y", "state", 2),
    ]
    assert lines_of(steps[1]) == [wire("u", "/R.inputs:x", "/R.inputs:bias"), *scaling.split("\n")]
    assert lines_of(steps[2]) == ["double inputs:bias = 0.25"]
    text = cli("why", file, "/G.outputs:y", "--at", 2).out
    assert "= (0.25 + 2) × 3 − 1" in text and "computed by Gain.mo" in text and "relay" in text


def test_where_an_unwired_value_comes_from(stage, why):
    played = program("P", "Gain.mo", "double inputs:u.timeSamples = {0: 0, 24: 8}", "double inputs:k = 5")
    ball = body("Sphere", "B", "double inputs:force_x = 7")
    file = stage(CLOCK + played + program("G", "Gain.mo") + ball + gravity(2))

    def told(address, *more):
        root = why(file, address, "--at", 0.5, *more)
        return root["origin"], *root["value"]

    assert told("/P.inputs:u") == ("stimulus", 4) and told("/P.inputs:u", "--set", "/P.inputs:u=9") == ("held", 9)
    assert told("/P.inputs:k") == ("constant", 5) and told("/G.inputs:u") == ("default", 1)
    assert told("/B.inputs:force_x") == ("default", 0)  # a constant only declares a body's port
    assert told("/B.outputs:velocity_y") == ("state", pytest.approx(-1))
    assert "rigid solver" in why(file, "/B.outputs:velocity_y")["summary"]


def test_each_opinion_is_found_in_its_own_layer_and_variant(stage, cli, why):
    variants = """variantSet "size" = {
        "large" {
            double lunco:factor:u = 10
        }
        "small" (doc = "less") {
            double lunco:factor:u = 0.5
        }
        "borrowed" (references = @part.usda@</Part>) {
        }
    }"""
    gain = prim("over", "G", variants, meta='variants = {string size = "small"}\nprepend variantSets = "size"')
    files = {
        "stage.usda": usda(CLOCK + program("G", "Gain.mo", wire("u", "/C.outputs:y")), subLayers="[@sizes.usda@]"),
        "sizes.usda": usda(gain),
        "part.usda": usda(prim("Scope", "Part", "double lunco:factor:u = 7")),
        "more.usda": usda(prim("over", "G", "prepend " + wire("u", "/G.inputs:k"), "double lunco:factor:u")),
    }
    file = stage("", files)
    for choice, layer, factor in (("small", "sizes", 0.5), ("large", "sizes", 10), ("borrowed", "part", 7)):
        root = why(file, "/G.inputs:u", "--at", 1, "--layer", "more.usda", "--variant", f"size={choice}")
        assert root["value"] == [3 * factor] and lines_of(root)[-1] == f"double lunco:factor:u = {factor}"
        assert [(o["what"], o["layer"], o["variants"]) for o in root["opinions"]] == [
            ("wire", "more.usda", []),
            ("wire", "stage.usda", []),
            ("factor", f"{layer}.usda", [f"size={choice}"]),
        ]
    assert "variant /G{size=small} (not selected: borrowed, large)" in cli("why", file, "/G.inputs:u").out


def test_a_vector_whole_in_part_and_of_mixed_origin(stage, why):
    follower = prim(
        "Cube",
        "F",
        wire("translation", "/R.inputs:p", kind="double3"),
        "double3 lunco:factor:translation = (1, 10, 100)",
    )
    file = stage(follower + prim("Scope", "R", "double3 inputs:p = (1, 2, 3)"))
    assert why(file, "/F.inputs:translation")["value"] == [1, 20, 300]
    assert [(s["address"], *s["value"]) for s in walk(why(file, "/F.inputs:translation_z"))] == [
        ("/F.inputs:translation_z", 300),
        ("/R.inputs:p[2]", 3),
    ]
    mixed = why(file, "/F.inputs:translation", "--set", "/F.inputs:translation_y=5")
    assert [(c["origin"], *c["value"]) for c in mixed["causes"]] == [("wire", 1), ("held", 5), ("wire", 300)]


def test_a_slow_program_shows_the_inputs_of_its_last_step(stage, why):
    slow = program("G", "Gain.mo", wire("u", "/C.outputs:y"), "double lunco:program:communicationPeriod = 1")
    root = why(stage(CLOCK + slow), "/G.outputs:y", "--at", 2.75, "--dt", 0.25)
    assert [(step["tick"], *step["value"]) for step in walk(root)] == [(11, 4), (8, 2), (8, 2)]
    assert "it steps every 4 ticks, so this is held from tick 8" in root["notes"]


class Tardy(lunco.Participant):
    name = "/T"

    def declare(self, ports):
        specs = [lunco.PortSpec("u", lunco.Role.INPUT), lunco.PortSpec("y", lunco.Role.OUTPUT)]
        self.u = ports.declare(self.name, lunco.PortLayout(specs))

    def late(self):
        return {self.u + 1: [self.u]}

    def advance(self):
        return lunco.Routine(lambda frame: frame.slots.put(self.u + 1, frame.slots[self.u]))


def test_an_output_that_costs_a_tick_shows_the_input_of_the_tick_before(stage):
    file = stage(CLOCK + prim("Scope", "T", wire("u", "/C.outputs:y")))
    root = explain.trace_after(assemble(file, dt=0.5, participants=[lambda _: [Tardy()]]), "/T.outputs:y", 2).root
    assert (root.origin, root.tick, root.value) == ("late", 4, (1.5,)) and "costs a tick" in root.summary
    assert [(cause.tick, cause.value) for cause in root.causes] == [(3, (1.5,))]


UNITS = {
    "Out.mo": 'model Out output Real c(unit = "degC") = 20; output Real far(unit = "km") = 2; '
    'output Real near(unit = "cm") = 50; end Out;',
    "In.mo": 'model In input Real t(unit = "K"); input Real x(unit = "m"); output Real y = t + x; end In;',
}


def test_conversions_add_up_source_by_source(stage, cli, why):
    wires = wire("t", "/O.outputs:c"), wire("x", "/O.outputs:far", "/O.outputs:near")
    file = stage(program("O", "Out.mo") + program("I", "In.mo", *wires), UNITS)
    assert why(file, "/I.outputs:y")["value"] == [pytest.approx(293.15 + 2000.5)]
    text = cli("why", file, "/I.outputs:y").out
    assert "= 20 + 273.15" in text and "converts degC to K" in text and "= (2 × 1000) + (50 × 0.01)" in text
    assert cli("graph", file, "-o", "g.svg").status == 0 and "km→m, cm→m Σ" in Path("g.svg").read_text()


def test_a_delayed_wire_shows_the_tick_before_and_starts_from_its_value(stage, cli, why, runner):
    lines = wire("u", "/G.outputs:y"), "double lunco:offset:u = 1", "bool lunco:delay:u = true", "double inputs:u = 3"
    asked = stage(program("G", "Gain.mo", *lines)), "/G.outputs:y", "--dt", 1, "--runner", runner
    steps = list(walk(why(*asked, "--at", 2)))  # u is 3, 7, 15
    assert [(step["origin"], step["tick"], *step["value"]) for step in steps] == [
        ("computed", 2, 30),
        ("wire", 2, 15),
        ("cycle", 1, 14),
    ]
    assert lines_of(steps[1]) == list(lines[:3]) and "/G.outputs:y = 14 at tick 1" in cli("why", *asked, "--at", 2).out
    (start,) = why(*asked)["causes"]
    assert (start["origin"], start["value"], lines_of(start)[-1]) == ("constant", [3], lines[3])
    assert cli("graph", asked[0], "-o", "g.svg").status == 0 and "delayed by a tick" in Path("g.svg").read_text()


def test_an_algebraic_loop_is_marked_and_cut_where_it_closes(stage, cli, why):
    looped = program("G", "Gain.mo", wire("u", "/C.outputs:y", "/G.outputs:y"))  # y = 2 (t + y)
    file = stage(CLOCK + looped + program("H", "Gain.mo", wire("u", "/G.outputs:y")))
    steps = list(walk(why(file, "/H.inputs:u", "--at", 1)))
    assert [(step["origin"], step["looped"]) for step in steps] == [
        ("wire", False),
        ("computed", True),
        ("wire", True),
        ("state", False),
        ("cycle", True),
    ]
    assert [step["value"][0] for step in steps] == pytest.approx([-2, -2, -1, 1, -2])
    assert "part of an algebraic loop" in cli("why", file, "/G.outputs:y").out
    arrows = explain.make_diagram(assemble(file)).arrows
    assert [(arrow.source, arrow.sink) for arrow in arrows if arrow.looped] == [("/G.outputs:y", "/G.inputs:u")]


def test_a_wire_within_a_network_is_followed_as_an_equation(stage, why):
    gain = program("G", "Gain.mo", wire("u", "/N/C.outputs:y"), "double lunco:factor:u = 3")
    members = "rel collection:components:includes = </N>"
    root = why(
        stage(prim("Scope", "N", members, CLOCK, gain, apis=["CollectionAPI:components"])), "/N/G.outputs:y", "--at", 1
    )
    assert [(step["origin"], *step["value"]) for step in walk(root)][1:] == [("equation", 3), ("state", 1)]


def test_an_equation_of_a_slow_network_adds_up_between_its_steps(stage, why):
    period = "double lunco:program:communicationPeriod = 1"
    first = program("A", "Gain.mo", wire("u", "/C.outputs:y"), period)
    second = program("B", "Gain.mo", wire("u", "/N/A.inputs:u"), period)
    network = prim(
        "Scope", "N", "rel collection:components:includes = </N>", first, second, apis=["CollectionAPI:components"]
    )
    root = why(stage(CLOCK + network), "/N/B.inputs:u", "--at", 1.5, "--dt", 0.5)
    assert [(step["tick"], *step["value"]) for step in walk(root)] == [(3, 1), (2, 1), (2, 1)]


def test_repeats_and_long_chains_are_cut_short(stage, why):
    rungs = [prim("Scope", "R0", "double inputs:a = 1\ndouble inputs:b = 1")]
    for n in range(1, 400):  # 2^400 paths
        rungs.append(prim("Scope", f"R{n}", *(wire(s, f"/R{n - 1}.inputs:a", f"/R{n - 1}.inputs:b") for s in "ab")))
    file = stage("".join(rungs) + program("G", "Gain.mo", wire("u", "/R399.inputs:a", "/R399.inputs:b")))
    origins = [step["origin"] for step in walk(why(file, "/G.inputs:u"))]
    assert len(origins) < 1600 and {"repeat", "cut"} <= set(origins)


def test_a_run_that_a_model_ends_is_traced_at_its_end(stage, why):
    model = 'model E output Real y = time; equation when time > 0.9 then terminate("done"); end when; end E;'
    root = why(stage(program("E", "E.mo"), {"E.mo": model}), "/E.outputs:y", "--at", 5, "--dt", 0.5)
    assert root["tick"] == 2 and 0.9 <= root["value"][0] <= 1


def test_the_landers_strut_is_traced_to_the_solver(why):
    root = why(LANDER, "/Lander/LegPX_Strut.inputs:load_frac", "--at", 40)
    (force,) = root["causes"]
    assert force["value"][0] > 500 and force["address"] == "/Lander/LegPX_Spring.outputs:force"
    assert "LegPX_Spring.outputs:force" in lines_of(root)[0] and "rigid solver" in force["summary"]


def test_bad_input(stage, cli):
    outcome = cli("why", stage(CLOCK), "/C.outputs:why")
    assert outcome.status == 2 and "Nearest valid names: outputs:y" in outcome.err and not outcome.out
    assert cli("why", "stage.usda", "/C.outputs:y", "--at", "1e308").status == 2
    assert "/Nobody" in cli("why", stage(program("G", "Gain.mo", wire("u", "/Nobody.outputs:y"))), "/G.inputs:u").err


def test_a_delayed_string_starts_from_its_authored_value(stage, why):
    ends = wire("s", "/A.inputs:s", kind="string"), wire("outputs:s", "/B.inputs:s", kind="string")
    delayed = prim("Scope", "B", *ends, 'string inputs:s = "first"', "bool lunco:delay:s = true")
    file = stage(prim("Scope", "A", 'string inputs:s = "later"') + delayed)
    root = why(file, "/B.inputs:s")
    assert (root["origin"], root["value"]) == ("constant", ['"first"']) and '"first"' in lines_of(root)[-1]
