import random
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from lxml import etree
from pxr import Usd

import lunco
from tests.helpers import LANDER, prim, program, trace, wire

SCHEMA = etree.XMLSchema(file=str(Path(fmpy.__file__).parent / "ssp/schema/SystemStructureDescription.xsd"))
#: A built FMU's step is the difference of two times, and a foreign one's is dt. They differ by up to 1e-16 s, which
#: over 30 ticks, with rates and gains under 100 together, is below this.
ROUNDING = 1e-12


def require_valid(file):
    """The schema, and the standard's rules for connections, which the schema does not hold."""
    with zipfile.ZipFile(file) as archive:
        root = etree.fromstring(archive.read("SystemStructure.ssd"))
        assert {each.get("source") for each in root.iter("{*}Component")} == set(archive.namelist()[1:])
    SCHEMA.assertValid(root)
    for system in root.iter("{*}System"):
        owners = {None: system} | {each.get("name"): each for each in system.iterfind("{*}Elements/*")}
        kinds = {
            (name, each.get("name")): each.get("kind")
            for name, owner in owners.items()
            for each in owner.iterfind("{*}Connectors/*")
        }
        driven = []
        for each in system.iterfind("{*}Connections/*"):
            start, end = ((each.get(f"{side}Element"), each.get(f"{side}Connector")) for side in ("start", "end"))
            assert kinds[start] in (("output", "calculatedParameter") if start[0] else ("input",))
            assert kinds[end] == ("input" if end[0] else "output")
            driven.append(end)
        assert len(set(driven)) == len(driven)
    return root


@pytest.fixture
def round_trip(cli, imported):
    """Requires the same numbers at each tick, and gives what the export said. `moved` has the addresses that change."""

    def run(file, addresses, values=None, moved=None, tolerance=ROUNDING):
        settings = [word for item in (values or {}).items() for word in ("--set", "{}={}".format(*item))]
        outcome = cli("ssp", "export", file, "-o", "out.ssp", *settings)
        assert outcome.status == 0, outcome.err
        require_valid("out.ssp")
        with lunco.open(file, values=values, trust_fmus=True) as sim:
            before = trace(sim, addresses, 0.5)
        after = trace(imported("out.ssp"), [(moved or {}).get(each, each) for each in addresses], 0.5)
        np.testing.assert_allclose(after, before, rtol=0, atol=tolerance)
        assert np.ptp(before[1:], axis=1).any()
        return outcome.err

    return run


def test_values_factors_units_types_and_vectors(stage, round_trip):
    a = program("A", "Rig.mo", "int inputs:n = 3", "double[] inputs:v = [1, 2]", wire("metres", "/L.outputs:y"))
    wires = [
        wire("kelvin", "/A.outputs:celsius"),
        wire("v", "/A.outputs:w", kind="double2"),
        wire("metres", "/A.outputs:km"),
    ]
    scalings = "double lunco:factor:gear = 2", "double lunco:factor:go = -1", "double lunco:offset:go = 1"
    whole = wire("gear", "/A.outputs:count"), wire("go", "/A.outputs:ready"), wire("v_1", "/A.inputs:metres")
    b = program("B", "Rig.fmu", *wires, *whole, *scalings, "double lunco:factor:metres = 1")
    file = stage(
        a + b + program("L", "Lag.mo", wire("u", "/A.inputs:n")), customLayerData='{double "lunco:tickRate" = 49}'
    )
    ports = [f"/B.inputs:{name}" for name in ("kelvin", "metres", "gear", "go")] + ["/B.outputs:w_1", "/B.outputs:w_2"]
    assert round_trip(file, ports, {"/L.inputs:x0": 4, "/A.inputs:on": 0}) == ""


def test_a_value_that_is_set_outranks_its_wire(stage, round_trip):
    file = stage(program("A", "Lag.mo", wire("u", "/B.outputs:y")) + program("B", "Lag.mo"))
    round_trip(file, ["/A.outputs:y"], {"/A.inputs:u": 3})


@pytest.mark.parametrize(
    "played",
    [
        "double inputs:u.timeSamples = {2: 1, 8: 4, 10: -1}",
        "int inputs:u.timeSamples = {2: 1, 8: 4}",
        "double inputs:u.spline = {2: 1; post curve (2, 0), 10: 4; pre (2, 0)}",
    ],
)
def test_stimulus_is_kept_and_reported(stage, round_trip, simulate, played):
    file = stage(prim("Scope", "S", played, program("A", "Lag.mo", wire("u", "/S.inputs:u"))), startTimeCode=1)
    assert "/S.inputs:u" in round_trip(file, ["/S/A.outputs:y"], tolerance=1e-9)  # time codes are rounded to 1e-9
    with lunco.open(file) as sim:
        sim.run(0.25)
        expected = sim.read("/S.inputs:u")
    sim = simulate(program("P", "out.ssp"), metadata={"startTimeCode": 7, "timeCodesPerSecond": 100}, trust_fmus=True)
    sim.run(0.25)
    assert sim.read("/P/A.inputs:u") == pytest.approx(expected, abs=1e-9)


def test_texts_arrays_and_start_values(stage, cli):
    given = {"label": '"<a> & b"', "blob": "[0, 255]", "mode": "3", "n": "3", "x": "4", "row": "[1, 2]"}
    kinds = "string", "uchar[]", "int", "int", "double", "double[]"
    lines = [f"{kind} inputs:{name} = {text}" for kind, (name, text) in zip(kinds, given.items(), strict=True)]
    wires = wire("heard", "/A.outputs:said", kind="string"), wire("a", "/A.outputs:b", kind="double[]")
    b = program("B", "Typed.fmu", "int inputs:n = 3", *wires, "double lunco:factor:a = 2")
    file = stage(program("A", "Typed.fmu", *lines) + prim("Scope", "S", b))
    assert cli("ssp", "export", file, "-o", "a.ssp", "--set", "/S/B.inputs:label=other").status == 0
    assert b'version="2.0"' in zipfile.ZipFile("a.ssp").read("SystemStructure.ssd")
    assert cli("ssp", "import", "a.ssp", "-o", "a.usda").status == cli("check", "a.usda").status == 0
    usd = Usd.Stage.Open("a.usda")
    found = [usd.GetAttributeAtPath(f"/A.inputs:{name}").Get() for name in given]
    assert found == ["<a> & b", [0, 255], 3, 3, 4, [1, 2]]
    assert [usd.GetAttributeAtPath(f"/S/B.{name}").Get() for name in ("inputs:label", "lunco:factor:a")] == ["other", 2]
    for sink, source in (("heard", "said"), ("a", "b")):
        (relay,) = usd.GetAttributeAtPath(f"/S/B.inputs:{sink}").GetConnections()
        assert usd.GetAttributeAtPath(relay).GetConnections() == [f"/A.outputs:{source}"]


def test_a_network_is_one_component(stage, round_trip):
    members = program("L", "Lag.mo", "double inputs:x0 = 2", wire("u", "/N/K.outputs:y"))
    members += program("K", "Scale.mo", "double inputs:k = -3", wire("u", "/N/L.outputs:y"))
    network = prim(
        "Scope", "N", "rel collection:components:includes = </N>", members, apis=["CollectionAPI:components"]
    )
    assert "one FMU" in round_trip(stage(network), ["/N/L.outputs:y"], moved={"/N/L.outputs:y": "/N.outputs:L:y"})


def test_the_landers_bodies_become_connectors(cli):
    outcome = cli("ssp", "export", LANDER, "-o", "a.ssp")
    kinds = {each.get("kind") for each in require_valid("a.ssp").iterfind("{*}System/{*}Connectors/*")}
    assert (
        kinds == {"input", "output"}
        and "open inputs of the system" in outcome.err
        and "/Lander.outputs:" in outcome.err
    )
    assert cli("ssp", "export", LANDER, "-o", "b.ssp").status == 0
    assert Path("a.ssp").read_bytes() == Path("b.ssp").read_bytes()


def test_refusals_leave_the_file(cli, stage):
    assert cli("ssp", "export", stage(program("A", "Lag.mo")), "-o", "a.ssp").status == 0
    before = Path("a.ssp").read_bytes()
    cases = {"": "nothing to export", program("P", "a.ssp"): "is the source of /P", program("A", "Gone.mo"): "Gone.mo"}
    for body, message in cases.items():
        outcome = cli("ssp", "export", stage(body), "-o", "a.ssp")
        assert outcome.status == 2 and message in outcome.err
    assert Path("a.ssp").read_bytes() == before and not list(Path().glob(".exporting*"))


def random_stage(seed):
    """Programs and relays at random depths. A wire comes from a state or from further up the list, or is delayed."""
    draw, lines = random.Random(seed), {}
    scopes = ["", "/X", "/X/Y", "/Z"]
    lags = [f"{draw.choice(scopes)}/Lag{n}" for n in range(2)]
    sources, sinks = [f"{path}.outputs:y" for path in lags], []
    for n in range(6):
        if draw.random() < 0.5:
            sinks.append((f"{draw.choice(scopes)}/Scale{n}", "inputs:u", list(sources)))
            sources += [f"{sinks[-1][0]}.outputs:y", f"{sinks[-1][0]}.inputs:u"]
        else:
            sinks.append((draw.choice(scopes[1:]), f"{draw.choice(['inputs', 'outputs'])}:r{n}", list(sources)))
            sources.append("{}.{}".format(*sinks[-1]))
    sinks += [(path, "inputs:u", sources) for path in lags] + [("/Scale9", "inputs:u", None)]
    for path, name, earlier in sinks:
        own, short = lines.setdefault(path, []), name.partition(":")[2]
        chosen = draw.sample(earlier, draw.randint(1, 2)) if earlier else sources
        delayed = draw.random() < 0.2
        own += [wire(name, *chosen), f"double lunco:factor:{short} = {draw.uniform(-1, 1)}"]
        own += [f"double lunco:offset:{short} = {draw.random()}"] * (draw.random() < 0.5)
        own += [f"bool lunco:delay:{short} = true", f"double {name} = {draw.random()}"] * delayed
        own += [f"double inputs:x0 = {draw.random()}"] * ("Lag" in path)
        own += ["double lunco:program:communicationPeriod = 0.05"] * ("Lag" in path and draw.random() < 0.5)

    def text(path):
        below = [text(each) for each in dict.fromkeys((*lines, *scopes)) if each and each.rpartition("/")[0] == path]
        name, body = path.rpartition("/")[2], [*lines.get(path, ()), *below]
        if path in scopes:
            return prim("Scope", name, *body) if path else "".join(body)
        return program(name, name[:-1] + draw.choice([".mo", ".fmu"]), *body)

    return text(""), [*sources, "/Scale9.outputs:y"]


@pytest.mark.parametrize("seed", range(8))
def test_a_round_trip_keeps_the_trajectory_and_a_second_changes_no_bit(stage, round_trip, seed):
    body, addresses = random_stage(seed)
    round_trip(stage(body), addresses)
    round_trip("imported0.usda", addresses, tolerance=0)
