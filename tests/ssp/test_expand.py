import re
from pathlib import Path

import pytest
from pxr import Usd

import lunco
from tests.helpers import prim, program, usda, warnings_of, wire
from tests.ssp.systems import binding, component, connection, connector, ssd, ssp, system, value, xml
from tests.test_docs import blocks


@pytest.fixture(autouse=True)
def plant(_models):
    """y = 3 × g × u"""
    root = system(
        "Plant",
        component("A", "Scale.fmu", parameters="k"),
        component("B", "Scale.fmu", binding(value("k", 3))),
        connectors=[connector("u", "input"), connector("g", "parameter"), connector("y", "output")],
        bindings=[binding(value("g", 2))],
        connections=[connection(*ends) for ends in (("u", "A/u"), ("g", "A/k"), ("A/y", "B/u"), ("B/y", "y"))],
    )
    other = ssd(system("Other", component("Only", "Scale.fmu")), name="Other.ssd")
    ssp(root, files=[other])


def test_its_connectors_are_the_prims_ports(simulate):
    first = program("P", "plant.ssp", wire("u", "/C.outputs:y"))
    second = program("Q", "plant.ssp", wire("u", "/P.outputs:y"), "float inputs:g = 5")
    sim = simulate(program("C", "Clock.mo") + first + second)
    sim.run(1)
    assert [sim.read("/P.outputs:y"), sim.read("/Q.outputs:y")] == [6, 90]
    assert warnings_of(sim) == ""
    with pytest.raises(lunco.InputError, match="when the stage is opened"):
        sim.write("/Q.inputs:g", 1)


@pytest.mark.parametrize("meta", ["", "instanceable = true"])
def test_the_users_opinions_are_stronger_through_references_and_instances(simulate, meta):
    part = prim("Scope", "Part", program("P", "plant.ssp", prim("over", "B", "double inputs:k = 10")))
    uses = prim("Scope", "One", meta=f"references = @part.usda@</Part>\n{meta}")
    sim = simulate(
        uses + uses.replace("One", "Two"), {"part.usda": usda(part)}, values={"/Two/P.inputs:g": 4}, trust_fmus=True
    )
    assert [sim.read("/One/P.outputs:y"), sim.read("/Two/P.outputs:y"), warnings_of(sim)] == [20, 40, ""]


def test_the_callers_stage_is_not_modified(stage):
    usd = Usd.Stage.Open(stage(program("P", "plant.ssp", prim("over", "B", "double inputs:k = 10"))))
    before = [layer.ExportToString() for layer in usd.GetUsedLayers()], set(Path().iterdir())
    with lunco.open(usd, trust_fmus=True) as sim:
        assert (sim.read("/P.outputs:y"), warnings_of(sim)) == (20, "")
    assert ([layer.ExportToString() for layer in usd.GetUsedLayers()], set(Path().iterdir())) == before
    assert not usd.GetPrimAtPath("/P/A")


def test_the_manuals_example(simulate):
    assert simulate(blocks("docs/models/ssp.md", "usda")[0], trust_fmus=True).read("/Plant.outputs:y") == 10


def test_a_variant_and_the_prims_period(simulate):
    lines = 'token info:sourceAsset:subIdentifier = "Other.ssd"', "double lunco:program:communicationPeriod = 0.5"
    driven = prim("over", "Only", wire("u", "/C.outputs:y"))
    sim = simulate(program("C", "Clock.mo") + program("P", "plant.ssp", *lines, driven), trust_fmus=True)
    sim.run(0.75)
    assert sim.read("/P/Only.outputs:y") == 1


def test_errors_name_the_line_in_the_archive(refused, cli, stage):
    rig = component("R", "Rig.fmu", binding(value("go", "true", "Boolean")), inputs="", outputs="")
    ssp(system("S", rig, component("A", "Gone.fmu")), name="gone.ssp")
    line = 1 + Path("SystemStructure.ssd").read_text().partition("Gone")[0].count("\n")
    said = refused(program("P", "gone.ssp", "double inputs:u = 1") + program("Q", "plant.ssp", "double inputs:gg = 1"))
    assert f"gone.ssp/SystemStructure.ssd:{line}: Component A: cannot find its source Gone.fmu" in said
    assert "/Q.inputs:gg: the model has no such input" in said and said.count("error:") == 2
    traced = cli("why", stage(program("P", "plant.ssp")), "/P.outputs:y", "--trust-fmus").out
    assert re.search(r"plant.ssp/SystemStructure.ssd:\d+", traced)


def test_a_tick_that_is_too_long_is_reported(simulate):
    step = xml("Algorithm", xml("FixedStepAlgorithm", baseStepSize=0.001))
    notes = xml("ssd:Annotations", xml("ssc:Annotation", step, type="com.opensimulationplatform"))
    ssp(system("S", component("A", "Scale.fmu")), xml("ssd:DefaultExperiment", notes))
    assert "Run it with --dt 0.001" in warnings_of(simulate(program("P", "plant.ssp"), trust_fmus=True))


def test_why_and_graph_follow_a_parameter_into_the_system(stage, cli):
    file = stage(program("P", "plant.ssp"))
    said = cli("why", file, "/P/A.inputs:k", "--set", "/P.inputs:g=5").out
    assert "/P/A.inputs:k = 5" in said and "wire in plant.ssp/SystemStructure.ssd:" in said
    assert "└─ /P.inputs:g = 5" in said and "held by --set" in said
    assert "computed by Scale.fmu\n" in cli("why", file, "/P.outputs:y").out
    assert cli("graph", file, "/P/A", "-o", "g.dot").status == 0
    assert Path("g.dot").read_text().count('-> "/P/A"') == 2  # u and k


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "Author lunco:factor:length = 1000.0."),
        ("double lunco:factor:length = 1000\nbool lunco:delay:length = true", "cannot be delayed"),
        ("double lunco:factor:length = 1000", None),
    ],
)
def test_a_wire_between_parameters_drops_neither_a_unit_nor_a_delay(stage, cli, line, said):
    files = {"Far.mo": 'model Far parameter Real d(unit = "km") = 1; output Real y = d; end Far;'}
    prims = program("F", "Far.mo", "uniform double inputs:d = 2")
    prims += prim("Scope", "Relay", wire("d", "/F.inputs:d", kind="uniform double"))
    prims += program("R", "Rig.fmu", wire("length", "/Relay.inputs:d", kind="uniform double"), line)
    done = cli("why", stage(prims, files), "/R.inputs:length")
    if said:
        assert done.status == 2 and said in done.err
    else:
        assert "/R.inputs:length = 2000 m" in done.out and "= 2 × 1000" in done.out and "factor in" in done.out


def test_the_users_value_outranks_the_wire_from_a_systems_parameter(simulate):
    sim = simulate(program("P", "plant.ssp", "double inputs:u = 1", prim("over", "A", "double inputs:k = 10")))
    assert (sim.read("/P.outputs:y"), sim.read("/P.inputs:g"), warnings_of(sim)) == (30, 2, "")
