"""Verdicts on wires that are converted or delayed."""

import json

import pytest

from tests.fmi.foreign import foreign
from tests.helpers import RED, at, front_camera, material, prim, program, shaded, wire

FILES = {
    "red.wgsl": RED,
    "U.mo": """model U output Real cm(unit = "cm") = 50*time; output Real km(unit = "km") = time/1000;
               output Real percent(unit = "%") = 100 - 60*time; output Real bare = time/2; end U;""",
}
SOURCE = program("U", "U.mo")


def visuals(delayed):
    def driven(name, *outputs):
        return wire(name, *(f"/U.outputs:{each}" for each in outputs)) + f"\nbool lunco:delay:{name} = {int(delayed)}"

    return "".join(
        [
            SOURCE + front_camera() + material("Look", "red.wgsl"),
            shaded("Lamp", driven("level", "bare")),
            prim("Cube", "Box", at((3, 0, 0)), driven("translation_y", "cm", "km")),
            prim("DistantLight", "Sun", driven("light_color_g", "percent")),
        ]
    )


def reached(cli, *arguments):
    checks = json.loads(cli("verify", *arguments, "--json").out)["checks"]
    return [check["status"] for check in checks], [check["detail"] for check in checks[2::4]]


@pytest.mark.parametrize("delayed", [False, True])
def test_a_transform_a_uniform_and_a_light_get_what_their_wires_send(stage, cli, delayed):
    path, sent = stage(visuals(delayed), FILES), 1 - delayed / 60
    statuses, details = reached(cli, path, "--until", 1)
    assert statuses == ["PASS"] * 12
    assert details == [f"{value:.6g} at t = 1 s" for value in (1.5 * sent, sent / 2, 1 - 0.6 * sent)]
    statuses, _ = reached(cli, path, "--until", 1, "--set", "/Box.inputs:translation_y=0")
    assert statuses[2::4] == ["FAIL", "PASS", "PASS"]


def test_a_delayed_wire_that_never_sent_has_not_reached_its_sink(stage, cli):
    statuses, _ = reached(cli, stage(visuals(True), FILES), "--until", 0, "--set", "/Lamp.inputs:level=0.2")
    assert statuses[2::4] == ["UNVERIFIED"] * 3


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([wire("x", "/U.outputs:cm")], "at most 99 cm: worst 50 "),
        ([wire("x", "/U.outputs:cm", "/U.outputs:km")], "at most 99 m: worst 1.5 "),
        ([wire("x", "/U.outputs:cm"), "double lunco:factor:x = 0.1"], "at most 99: worst 5 "),
    ],
)
def test_a_requirement_names_the_unit_that_comes_through_a_relay(stage, cli, lines, said):
    requirement = prim("LunCoRequirement", "R", wire("value", "/Relay.inputs:x"), "double lunco:max = 99")
    assert said in cli("verify", stage(SOURCE + prim("Scope", "Relay", *lines) + requirement, FILES), "--until", 1).out


def test_a_requirement_may_have_a_delayed_wire(stage, cli):
    lines = wire("value", "/U.outputs:cm"), "bool lunco:delay:value = true", "double lunco:max = 49.5"
    done = cli("verify", stage(SOURCE + prim("LunCoRequirement", "R", *lines), FILES), "--until", 1)
    assert done.status == 0 and f"worst {50 * 59 / 60:.6g} at t = 1 s" in done.out


@pytest.mark.parametrize(("given", "status"), [('= "north"', 0), ("", 3)])
def test_a_constant_string_upstream_is_no_cut_wire(stage, cli, given, status):
    prims = prim("Scope", "Site", f"string inputs:name {given}")
    prims += foreign("events3", wire("String_in", "/Site.inputs:name", kind="string"), typed=True)
    prims += prim("LunCoRequirement", "R", wire("value", "/F.outputs:y"), "double lunco:max = 1")
    assert cli("verify", stage(prims), "--until", 0.1).status == status
