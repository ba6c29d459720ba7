import json
from pathlib import Path

import pytest

from tests.helpers import RED, at, material, prim, program, shaded, wire

CLOCK = program("C", "Clock.mo")


def requirement(source="/C.outputs:y", holds="always", **numbers):
    lines = [f"double lunco:{name.rstrip('_')} = {value}" for name, value in numbers.items()]
    return prim(
        "LunCoRequirement", "R", wire("value", source) if source else "", f'token lunco:holds = "{holds}"', *lines
    )


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"max": 2}, 0),
        ({"max": 1.99}, 1),
        ({"min": 0.01}, 1),
        ({"min": 0.5, "max": 1, "from_": 0.5, "until": 1}, 0),
        ({"min": 0.501, "from_": 0.5}, 1),
        ({"max": 0.999, "until": 1}, 1),
        ({"min": 2, "holds": "eventually"}, 0),
        ({"min": 2, "until": 1.9, "holds": "eventually"}, 1),
        ({"min": 3, "until": 5, "holds": "eventually"}, 3),
        ({"max": 9, "until": 5}, 3),
        ({"max": 1, "until": 5}, 1),
        ({"max": 9, "from_": 3}, 3),
        ({"max": 9, "source": None}, 3),
        ({}, 2),
        ({"maximum": 1, "min": 0}, 2),
        ({"min": 2, "max": 1}, 2),
        ({"max": 1, "holds": "often"}, 2),
    ],
)
def test_requirements_on_a_clock_that_runs_for_2_s(stage, cli, settings, status):
    assert cli("verify", stage(CLOCK + requirement(**settings), endTimeCode=48)).status == status


@pytest.mark.parametrize("prims", ["", CLOCK + prim("Cube", "Box")])
def test_nothing_to_check_is_not_a_pass(stage, cli, prims):
    done = cli("verify", stage(prims))
    assert done.status == 3 and "UNVERIFIED: nothing to check" in done.out


def test_a_fault_fails_and_leaves_the_rest_unverified(stage, cli):
    files = {"M.mo": "model M output Real y = log(0.505 - time); end M;"}
    done = cli("verify", stage(program("M", "M.mo") + requirement("/M.outputs:y", max=0), files), "--json")
    report = json.loads(done.out)
    assert (done.status, report["verdict"], [c["status"] for c in report["checks"]]) == (
        1,
        "FAIL",
        ["FAIL", "UNVERIFIED"],
    )


LAMP = (
    material("Look", "red.wgsl")
    + shaded("Lamp", wire("level", "/Relay.outputs:y"))
    + program("G", "Gain.mo", "double inputs:u = 0")
)
LAMP += prim("Scope", "Relay", wire("outputs:y", "/G.outputs:y"))


@pytest.fixture
def scenario(stage, cli):
    def run(*lines):
        text = "def scenario(sim):\n" + "".join(f"    {line}\n" for line in lines)
        return cli("verify", stage(LAMP, {"red.wgsl": RED, "s.py": text}), "--scenario", "s.py")

    return run


def test_a_scenario_stimulates_and_judges(scenario):
    lines = "sim.run(0.1)", "sim.write('/G.inputs:u', 0.25)", "print('chatter')"
    done = scenario(*lines, "sim.check('lit', sim.read('/Lamp.inputs:level') == 0.5)")
    assert done.status == 0 and "pixels PASS" in done.out and "chatter" not in done.out
    assert scenario(*lines, "sim.check('lit', sim.time > 1)").status == 1
    assert "s.py:5" in scenario(*lines, "assert sim.tick == 0").out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("sim.write('/Lamp.inputs:level', 1)", "cannot write /Lamp.inputs:level"),
        ("sim.write('/Lamp.inputs:scale_x', 2)", "render-side sink"),
        ("sim.write('/Relay.outputs:y', 1)", "render-side sink /Lamp.inputs:level"),
        ("1 / 0", "ZeroDivisionError"),
        ("x = = 1", "SyntaxError"),
    ],
)
def test_a_scenario_cannot_paint_and_its_errors_have_a_line(scenario, line, said):
    done = scenario(line)
    assert done.status == 2 and "s.py:2" in done.err and said in done.err and "Traceback" not in done.err


def facts(cli, *arguments):
    checks = json.loads(cli("verify", *arguments, "--json", "--until", 1).out)["checks"]
    return [check["status"][0] for check in checks]


def test_the_four_facts_are_separate(stage, cli):
    path, lit = stage(LAMP, {"red.wgsl": RED}), ("--set", "/G.inputs:u=0.5")
    assert facts(cli, path, *lit) == list("PPPP")
    assert facts(cli, path) == list("PPPU")  # it never leaves idle
    assert facts(cli, path, *lit, "--set", "/Lamp.inputs:level=0.3") == list("PPFU")
    assert facts(cli, stage(LAMP + prim("Cube", "Crate", at(scale=(1.2,) * 3)), {"red.wgsl": RED}), *lit) == list(
        "PPPU"
    )
    assert facts(cli, stage(LAMP, {"red.wgsl": RED.replace("material.level", "0.5")}), *lit) == list("PPPF")


def test_driven_lights_and_transforms_are_judged_by_pixels_too(stage, cli):
    lamp = prim(
        "SphereLight",
        "L",
        at((0, 3, 3)),
        "float inputs:intensity = 0",
        wire("light_intensity", "/C.outputs:y"),
        "double lunco:factor:light_intensity = 1e4",
    )
    assert facts(
        cli,
        stage(CLOCK + lamp + prim("Cube", "Box", wire("scale_y", "/C.outputs:y"), "double lunco:offset:scale_y = 1")),
    ) == list("P" * 8)


def test_pictures_of_an_earlier_report_do_not_linger(stage, cli):
    path = stage(LAMP, {"red.wgsl": RED})
    cli("verify", path, "--set", "/G.inputs:u=0.5", "-o", "out")
    Path("out/mine.png").touch()
    assert list(Path("out").glob("idle-live*"))
    cli("verify", path, "-o", "out")
    assert sorted(file.stem for file in Path("out").glob("*.png")) == ["end", "mine", "peak", "start"]


@pytest.mark.parametrize(
    ("prims", "options"),
    [
        (
            prim("Scope", "S", "double inputs:y = 0\ndouble inputs:y.connect = None", wire("outputs:y", "/S.inputs:y")),
            "",
        ),
        (prim("Scope", "S", wire("outputs:y", "/C.outputs:y")), "--set /S.outputs:y=0"),
        (program("S", "Gain.mo", wire("u", "/X.outputs:y")) + program("X", "x.rhai"), ""),
        (program("S", "Gain.mo", "double inputs:u.connect = None"), ""),
    ],
)
def test_a_requirement_that_rests_on_a_missing_wire_is_unverified(stage, cli, prims, options):
    assert cli("verify", stage(CLOCK + prims + requirement("/S.outputs:y", max=9)), *options.split()).status == 3


def test_a_look_that_repeats_is_not_taken_for_none(stage, cli):
    files = {"red.wgsl": RED.replace("material.level", "fract(material.level)")}
    lamp = material("Look", "red.wgsl") + shaded("Lamp", wire("level", "/C.outputs:y"))
    assert facts(cli, stage(CLOCK + lamp, files)) == list("PPPP")


def test_a_scenario_cannot_paint_through_a_wired_input(stage, cli):
    lamp = material("Look", "red.wgsl") + shaded("Lamp", wire("level", "/G.inputs:u"))
    files = {"red.wgsl": RED, "s.py": "def scenario(sim): sim.write('/G.inputs:u', 1)"}
    done = cli(
        "verify", stage(CLOCK + lamp + program("G", "Gain.mo", wire("u", "/C.outputs:y")), files), "--scenario", "s.py"
    )
    assert done.status == 2 and "render-side sink /Lamp.inputs:level" in done.err
