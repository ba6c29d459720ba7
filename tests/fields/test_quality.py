"""Quality levels: verifying each, and switching during a run."""

import json
from pathlib import Path

import pytest

import lunco
from tests.fields.kit import AFFINE, COUNT, red, simulation, texture
from tests.helpers import prim, program, wire


def levels(extra=""):
    sets = f"""variantSet "quality" = {{
        "high" {{\n{prim("over", "Sim", prim("over", "Count", "int lunco:step:repeat = 4", extra))}}}
        "low" {{\n{prim("over", "T", "double lunco:texture:scale = 0.5")}}}
    }}"""
    inside = (texture("T") + simulation(COUNT)).replace("</", "</W/")
    return prim("Xform", "W", sets, inside, meta='variants = { string quality = "high" }\nvariantSets = "quality"')


def test_a_switch_resets_the_simulations_and_the_rest_goes_on(simulate):
    sim = simulate(levels() + program("Sum", "Sum.mo", "double inputs:u = 60"), AFFINE)
    sim.write("/W/Sim/Count.inputs:add", 10)
    sim.step(3)
    for level, side, passes in [("low", 4, 1), ("high", 8, 4)]:
        sim.set_quality(level)
        assert sim.read("/W/Sim.outputs:step") == 0 and not red(sim, "/W/T").any()
        sim.spawn(f"/{level}", "/Sum")
        sim.step(2)
        assert red(sim, "/W/T").tolist() == [[20 * passes] * side] * side
    assert sim.read("/Sum.outputs:y") == pytest.approx(7)


@pytest.mark.parametrize(
    ("extra", "level", "said"),
    [("", "lo", "no quality level 'lo'"), ("bool inputs:enabled = 1", "low", "authors inputs:enabled cannot be")],
)
def test_a_refused_switch_changes_nothing(simulate, extra, level, said):
    sim = simulate(levels(extra), AFFINE)
    sim.step()
    with pytest.raises(lunco.InputError, match=said):
        sim.set_quality(level)
    sim.step()
    assert (red(sim, "/W/T") == 8).all()


def test_verify_gives_a_verdict_and_pictures_for_each_level(stage, cli):
    steps = prim("LunCoRequirement", "Runs", wire("value", "/W/Sim.outputs:step"), "double lunco:min = 0")
    # Doubling overflows within 40 steps only with four passes in each.
    path = stage(levels() + steps + prim("Cube", "Box"), AFFINE)
    options = "--variant", "quality=*", "--set", "/W/Sim/Count.inputs:gain=2", "--until", "40/60", "-o", "out"
    done = cli("verify", path, *options, "--json")
    report = json.loads(done.out)
    assert (done.status, report["verdict"]) == (1, "FAIL") and report == json.loads(
        Path("out/verdicts.json").read_text()
    )
    assert {level: each["verdict"] for level, each in report["levels"].items()} == {"high": "FAIL", "low": "PASS"}
    for level, each in report["levels"].items():
        assert sorted(map(Path, each["pictures"])) == sorted(Path("out", level).glob("*.png")) != []
    assert cli("verify", path, *options).out.endswith("\nFAIL: high FAIL, low PASS\n")


def test_only_verify_takes_a_wildcard(stage, cli):
    done = cli("run", stage(levels(), AFFINE), "--variant", "quality=*")
    assert done.status == 2 and "only `lunco verify`" in done.err and "Choose one of high, low." in done.err


def test_a_value_outside_the_variants_is_known_to_overrule_them(simulate):
    sim = simulate(levels().replace("float inputs:add", "int lunco:step:repeat = 2\nfloat inputs:add"), AFFINE)
    assert [each.message for each in sim.diagnostics] == ["overrules the quality level"]


def test_no_result_of_the_old_size_arrives_after_a_switch(simulate):
    totals = prim("LunCoTextureTotals", "All", "rel lunco:probe:texture = </W/T>", "int lunco:probe:delay = 2")
    sim, means = simulate(levels() + totals, AFFINE), []
    sim.step(5)
    sim.set_quality("low")
    for _ in range(5):
        means.append(sim.read("/All.outputs:mean"))
        sim.step()
    assert means == [0, 0, 0, 1, 2]
