"""Expected values follow from the models' equations and the rules of SSP 2.0."""

import math
import re
import zipfile
from pathlib import Path

import pytest
from pxr import Usd

from tests.ssp.systems import (
    as_file,
    binding,
    component,
    connection,
    connector,
    entry,
    linear,
    mapped,
    rig,
    ssd,
    ssp,
    system,
    value,
    values,
    xml,
)

SCALE = "Scale.fmu"


def test_nested_systems_forward_within_the_tick(imported):
    inner = system(
        "stage 1",
        component("A", SCALE),
        connectors=[connector("in.put[1]", "input"), connector("out", "output")],
        connections=[connection("in.put[1]", "A/u"), connection("out", "A/y", linear(3, 1))],  # written backwards
    )
    wires = [connection("L/y", "stage 1/in.put[1]"), connection("stage 1/out", "y")]
    sim = imported(
        ssp(system("S", component("L", "Lag.fmu"), inner, connectors=[connector("y", "output")], connections=wires))
    )
    assert sim.read("/S.outputs:y") == 7
    sim.run(1)
    assert sim.read("/S/stage_1.inputs:in:put_1") == pytest.approx(math.exp(-1), abs=1e-5)
    assert sim.read("/S.outputs:y") == 6 * sim.read("/S/L.outputs:y") + 1


@pytest.mark.parametrize("source", ["inner.ssd", "inner.ssp", "inner.ssp#inner.ssd", "#template"])
def test_a_component_may_be_a_system_and_its_bindings_come_last(imported, source):
    inner = system(
        "Inner",
        component("A", SCALE),
        connectors=[connector("u", "input"), connector("y", "output")],
        bindings=[binding(value("A.k", 3), value("u", 5))],
        connections=[connection("u", "A/u"), connection("A/y", "y")],
        id="template",
    )
    ssp(inner, name="inner.ssp", files=[ssd(inner, name="inner.ssd")])
    uses = component("One", source), component("Two", source, binding(value("A.k", 4)))
    sim = imported(ssp(system("S", inner, *uses), files=["inner.ssd", "inner.ssp"]))
    assert [sim.read(f"/S/{name}.outputs:y") for name in ("One", "Two")] == [15, 20]


def test_later_and_higher_bindings_win(imported):
    Path("my values.ssv").write_text(as_file(values(value("k", 7))))
    a = component("A", SCALE, binding(value("k", 3)), xml("ssd:ParameterBinding", source="my%20values.ssv"))
    inner = system("I", component("B", SCALE, binding(value("k", 3))), bindings=[binding(value("B.k", 4))])
    outer = [binding(value("k", 5), prefix="I.B.")]
    sim = imported(ssd(system("S", a, inner, component("I.B", SCALE), bindings=outer)))
    assert [sim.read(f"/S/{name}.outputs:y") for name in ("A", "I/B", "I_B")] == [7, 5, 5]


def test_a_mapping_renames_converts_and_then_transforms(imported):
    entries = [
        entry("p.span", "A.length", linear(2, 1)),
        entry("p.span", "B.length", linear(2, 1), suppressUnitConversion="true"),
        entry("p.count", "A.n", mapped("Integer", _3=8)),
        entry("p.flag", "A.on", mapped("Boolean", true="false")),
    ]
    Path("m.ssm").write_text(as_file(xml("ssm:ParameterMapping", *entries, version="2.0")))
    units = xml("ssv:Units", xml("ssc:Unit", xml("ssc:BaseUnit", m=1, factor=0.25), name="hand"))
    given = value("span", 6, unit="hand"), value("count", 3, "Integer"), value("flag", "true", "Boolean")
    inline = xml("ssd:ParameterValues", values(*given, value("B.n", 9, "Integer"), inside=units))
    bound = xml("ssd:ParameterBinding", inline, xml("ssd:ParameterMapping", source="m.ssm"), prefix="p.")
    sim = imported(ssd(system("S", rig("A"), rig("B"), bindings=[bound])))
    names = "A.inputs:length", "B.inputs:length", "A.outputs:count", "A.outputs:ready", "B.outputs:count"
    assert [sim.read(f"/S/{name}") for name in names] == [4, 13, 8, 0, 1]


def test_values_inside_an_fmu(imported):
    with zipfile.ZipFile(SCALE, "a") as archive:
        archive.writestr("resources/p.ssv", as_file(values(value("k", 9))))
    bound = xml("ssd:ParameterBinding", source="resources/p.ssv", sourceBase="component")
    assert imported(ssp(system("S", component("A", SCALE, bound)))).read("/S/A.outputs:y") == 9


def test_every_type_and_the_experiment(cli):
    given = [
        value("label", "a &quot;b&quot;&#10;@c@", "String"),
        value("blob", "00fF", "Binary"),
        value("mode", "high", "Enumeration"),
        value("big", 2**64 - 1, "UInt64"),
        value("row", "1.5 2", "Float64"),
        value("place", 4),
    ]

    def osp(tag, text):
        return xml(
            "ssd:Annotations", xml("ssc:Annotation", xml(tag, *text[0], **text[1]), type="com.opensimulationplatform")
        )

    hint = osp("StepSizeHint", ([], {"value": 0.031}))
    a = component(
        "A", "Typed.fmu", binding(*given), inputs="", outputs="state", inside=hint, implementation="ModelExchange"
    )
    b = component("B", "Typed.fmu", inputs="mode", outputs="")
    turned = connection("A/state", "B/mode", mapped("Enumeration", off="high", high="off"))
    step = osp("Algorithm", ([xml("FixedStepAlgorithm", baseStepSize=0.01)], {}))
    experiment = xml("ssd:DefaultExperiment", step, startTime=2, stopTime=5)
    assert cli("ssp", "import", ssp(system("S", a, b, connections=[turned]), experiment), "-o", "s.usda").status == 0
    stage = Usd.Stage.Open("s.usda")
    found = {each.GetName(): each.Get() for each in stage.GetPrimAtPath("/S/A").GetAuthoredAttributes()}
    assert found["inputs:label"] == 'a "b"\n@c@'
    assert [list(found["inputs:blob"]), list(found["inputs:row"])] == [[0, 255], [1.5, 2]]
    assert [found[f"inputs:{name}"] for name in ("mode", "big", "x")] == [3, 2**64 - 1, 4]
    settings = [found[f"lunco:program:{name}"] for name in ("interface", "startTime", "communicationPeriod")]
    assert settings == ["modelExchange", 2, 0.03]
    assert [stage.GetAttributeAtPath(f"/S/B.lunco:{key}:mode").Get() for key in ("factor", "offset")] == [-1, 4]
    assert stage.GetRootLayer().customLayerData == {"lunco:tickRate": 100}
    assert stage.GetEndTimeCode() / stage.GetTimeCodesPerSecond() == 3


@pytest.mark.parametrize(
    ("wire", "port", "expected"),
    [
        (connection("A/celsius", "B/kelvin"), "kelvin", 293.15),
        (connection("A/celsius", "B/kelvin", linear(2, 1)), "kelvin", 2 * 293.15 + 1),
        (connection("A/celsius", "B/kelvin", linear(2, 1), suppressUnitConversion="true"), "kelvin", 41),
        (connection("A/km", "B/metres", suppressUnitConversion="true"), "metres", 2),
        (connection("A/ready", "B/go", mapped("Boolean", true="false", false="true")), "go", 0),
        (connection("A/km", "B/v[1]"), "v_1_", 2),
    ],
    ids=range(6),
)
def test_units_convert_before_a_transformation(imported, wire, port, expected):
    sim = imported(ssd(system("S", rig("A"), rig("B"), connections=[wire])))
    assert sim.read(f"/S/B.inputs:{port}") == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("unit", "outer", "expected"),
    [(None, {}, 2001), ("cm", {}, 2000.01), (None, {"suppressUnitConversion": "true"}, 3)],
)
def test_a_systems_connector_has_its_own_unit_or_that_of_the_inside(imported, unit, outer, expected):
    inner = system(
        "I", rig("B"), connectors=[connector("u", "input", unit=unit)], connections=[connection("u", "B/metres")]
    )
    sim = imported(ssd(system("S", rig("A"), inner, connections=[connection("A/km", "I/u", linear(1, 1), **outer)])))
    assert sim.read("/S/I/B.inputs:metres") == pytest.approx(expected, rel=1e-15)


def test_an_open_input_leaves_the_start_value_and_an_unread_one_may_be_wired(imported):
    connectors = [connector("t", "input", unit="degC"), connector("spare", "input")]
    inner = system("I", rig("B"), connectors=connectors, connections=[connection("t", "B/kelvin")])
    sim = imported(ssd(system("S", rig("A"), inner, connections=[connection("A/km", "I/spare")])))
    assert sim.read("/S/I/B.inputs:kelvin") == pytest.approx(300, rel=1e-15)
    assert sim.read("/S/I.inputs:spare") == 2


@pytest.mark.parametrize(("bound", "given", "expected"), [(None, None, 5), (3, None, 7), (3, 4, 9), (None, 4, 9)])
def test_a_systems_parameter_reaches_its_components(imported, bound, given, expected):
    own = [connector("g", "parameter")]
    a = component("A", SCALE, binding(value("k", 5)), parameters="k")
    inner = system("I", a, connectors=own, connections=[connection("g", "A/k", linear(2, 1))])
    bindings = [binding(value("g", bound))] if bound else []
    root = system("S", inner, connectors=own, bindings=bindings, connections=[connection("g", "I/g")])
    assert imported(ssd(root), values={"/S.inputs:g": given} if given else {}).read("/S/I/A.outputs:y") == expected


def test_a_value_with_no_unit_is_in_that_of_the_variable_whatever_it_outranks(imported):
    a = component("A", "Rig.fmu", inputs="", outputs="", parameters="length")
    bindings = [binding(value("g", 2, unit="km")), binding(value("g", 5))]
    own = [connector("g", "parameter")]
    root = system("S", a, connectors=own, bindings=bindings, connections=[connection("g", "A/length")])
    assert imported(ssd(root)).read("/S/A.inputs:length") == 5


def test_a_signal_dictionary_joins_levels(imported):
    def reference(kind):
        return xml(
            "ssd:SignalDictionaryReference", xml("ssd:Connectors", connector("d", kind)), name="R", dictionary="Bus"
        )

    entries = xml(
        "ssb:SignalDictionary", xml("ssb:DictionaryEntry", xml("ssc:Real", unit="cm"), name="d"), version="1.0"
    )
    bus = xml("ssd:SignalDictionaries", xml("ssd:SignalDictionary", entries, name="Bus"))
    inner = system("I", rig("B"), reference("inout"), connections=[connection("B/metres", "R/d")])
    sim = imported(
        ssd(system("S", rig("A"), reference("input"), inner, connections=[connection("A/km", "R/d")], inside=bus))
    )
    assert [sim.read("/S/Bus.inputs:d"), sim.read("/S/I/B.inputs:metres")] == [200_000, 2000]


def wired(*connections):
    return system("S", rig("A"), rig("B"), connections=connections)


REFUSED = {
    "nothing is fetched": system("S", component("A", "urn:models:a")),
    "is not a relative path": system("S", component("A", "/Scale.fmu")),
    "leads out of the system's folder": system("S", component("A", "%2e%2e/Scale.fmu")),
    "cannot find its source": system("S", component("A", "Gone.fmu")),
    "has no `source`": system("S", component("A", None)),
    "contains itself": system("S", component("A", "SystemStructure.ssd")),
    'type="text/x-modelica" is not supported': system("S", component("A", SCALE, type="text/x-modelica")),
    'implementation="ScheduledExecution"': system("S", component("A", SCALE, implementation="ScheduledExecution")),
    "no such variable or connector": system("S", component("A", SCALE, inputs="uu")),
    "its source says output": system("S", component("A", SCALE, inputs="y", outputs="")),
    "two elements of this name": system("S", rig("A"), rig("A")),
    "has no connector 'kelvim'\n    Nearest valid names: kelvin": wired(connection("A/km", "B/kelvim")),
    "both send": wired(connection("A/km", "B/km")),
    "already driven": wired(connection("A/km", "B/metres"), connection("B/km", "B/metres")),
    "startIndices is not supported": wired(connection("A/km", "B/metres", startIndices="0")),
    "must be a straight line": wired(connection("A/count", "B/gear", mapped("Integer", _1=5))),
    "`factor` cannot be nan": wired(connection("A/km", "B/metres", linear("NaN"))),
    "'x' is not a value of type Real": system("S", rig("A", binding(value("length", "x")))),
    "is in s, which does not convert to m": system("S", rig("A", binding(value("length", 1, unit="s")))),
    "cannot be 1.5": system("S", rig("A", binding(value("n", 1.5)))),
    "out of the range of n": system("S", rig("A", binding(value("n", 2**40, "Int64")))),
    "is of type String": system("S", rig("A", binding(value("length", 1, "String")))),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_give_the_line_and_leave_nothing(cli, message):
    file = ssp(REFUSED[message])
    before = set(Path().iterdir())
    outcome = cli("ssp", "import", file, "-o", "s.usda")
    assert (outcome.status, set(Path().iterdir())) == (2, before)
    assert message in outcome.err and re.match(r"error: plant.ssp/SystemStructure.ssd:\d+: ", outcome.err)


def test_a_system_that_multiplies_itself_is_refused(cli):
    levels = [system("L0", id="l0")]
    for n in range(1, 30):
        uses = (component(name, f"#l{n - 1}", inputs="", outputs="") for name in "AB")
        levels.append(system(f"L{n}", *uses, id=f"l{n}"))
    assert "over 10000 elements" in cli("ssp", "import", ssd(system("S", *levels)), "-o", "s.usda").err


def test_what_is_not_applied_is_named(cli):
    root = system(
        "S",
        rig("A", binding(value("lenght", 2), value("km", 1))),
        rig("B"),
        connections=[connection("A/km", "B/kelvin")],
    )
    said = cli("ssp", "import", ssd(root), "-o", "s.usda").err
    assert "nothing for 1 value: lenght" in said and "km takes no value" in said and "joins km to K" in said


@pytest.mark.parametrize("existing", ["s.usda", "s_fmus"])
def test_nothing_is_overwritten(cli, existing):
    Path(existing).write_text("mine")
    outcome = cli("ssp", "import", ssp(system("S", rig("A"))), "-o", "s.usda")
    assert outcome.status == 2 and f"{existing}: exists already" in outcome.err
    assert [path.read_text() for path in Path().glob("s[._]*")] == ["mine"]
