"""Each fault that is planted in the lander fails for its own reason. test_wheel.py shows that it passes without."""

import json
from pathlib import Path

import pytest

from tests.helpers import LANDER, ROOT, prim, usda, wire

PHOTOMETRY = (ROOT / "fmus/LunCo/Propulsion/PlumePhotometry.mo").read_text()


@pytest.fixture
def verify(cli, small_pictures):
    """Verifies the lander with overrides below /Lander. Gives the status, what did not pass, and the text."""

    def run(*overrides, files=None):
        for name, text in {"fault.usda": usda(prim("over", "Lander", *overrides)), **(files or {})}.items():
            Path(name).write_text(text)
        done = cli("verify", LANDER, "--layer", "fault.usda", "-o", "out")
        checks = json.loads(Path("out/verdicts.json").read_text())["checks"]
        failed = {
            (c["subject"].removeprefix("/Lander/"), c["check"]): c["detail"] for c in checks if c["status"] == "FAIL"
        }
        return done.status, failed, done.out

    return run


def shader(*path):
    text = prim("over", "Shader", "uniform asset info:wgsl:sourceAsset = @own.wgsl@")
    for name in reversed(path):
        text = prim("over", name, text)
    return text


OWN_PHOTOMETRY = prim("over", "Photometry", "uniform asset info:sourceAsset = @Own.mo@")


def test_a_cut_wire(verify):
    status, failed, _ = verify(prim("over", "LegPX_Strut", "float inputs:load_frac.connect = None"))
    assert status == 1 and list(failed) == [("LegPX_Strut.inputs:load_frac", "wired")]


def test_a_wire_cut_upstream_of_one_flame(verify):
    status, failed, _ = verify(prim("over", "Nozzle3", "float inputs:intensity.connect = None"))
    assert status == 1 and set(failed) == {
        ("Nozzle3/Light.inputs:light_intensity", "wired"),
        ("Nozzle3/Light.inputs:light_radius", "pixels"),
        ("Photometry", "wired"),
    }
    assert "intensity reaches no light of /Lander/Nozzle3" in failed["Photometry", "wired"]


def test_a_shader_that_ignores_its_uniform(verify):
    deaf = (ROOT / "wgsl/strut.wgsl").read_text().replace("saturate(material.load_frac)", "fract(globals.time)")
    status, failed, _ = verify(shader("Looks", "Strut"), files={"own.wgsl": deaf})
    assert status == 1 and set(failed) == {
        (f"Leg{leg}_Strut.inputs:load_frac", "pixels") for leg in ("PX", "NX", "PZ", "NZ")
    }
    assert all("own.wgsl ignores load_frac" in detail for detail in failed.values())


def test_a_wrong_engine_count(verify):
    status, failed, _ = verify(prim("over", "Photometry", "int inputs:engine_count = 3"))
    assert (status, failed) == (
        1,
        {("Photometry", "engine_count"): "engine_count is 3, but /Lander declares 4 engines"},
    )


def test_a_model_that_glows_at_idle(verify):
    glowing = PHOTOMETRY.replace("intensity = efficacy", "intensity = 500 + efficacy")
    status, failed, _ = verify(OWN_PHOTOMETRY, files={"Own.mo": glowing})
    assert status == 1 and set(failed) == {("Photometry", "zero at idle"), ("Photometry", "dark at idle")}
    assert "intensity is 500" in failed["Photometry", "zero at idle"]


def test_a_shader_that_glows_at_idle(verify):
    plume = (ROOT / "wgsl/plume.wgsl").read_text()
    glowing = plume.replace("saturate(material.", "saturate(0.2 + material.")
    status, failed, _ = verify(shader("Nozzle1", "Looks", "Core"), files={"own.wgsl": glowing})
    assert status == 1 and list(failed) == [("Photometry", "dark at idle")]


def test_lights_that_do_not_reach_the_ground(verify):
    short = [prim("over", f"Nozzle{n}", prim("over", "Light", "float lunco:light:range = 0.6")) for n in range(1, 5)]
    status, failed, _ = verify(*short)
    assert status == 1 and list(failed) == [("Photometry", "ground brightens")]


def test_an_unbalanced_model_leaves_the_wiring_present_and_the_result_unverified(verify):
    unbalanced = PHOTOMETRY.replace("intensity = efficacy * momentum_flux * exit_speed / 2;", "")
    status, failed, text = verify(OWN_PHOTOMETRY, files={"Own.mo": unbalanced})
    assert (status, failed) == (3, {}) and "unbalanced" in text
    assert "wired PASS  sampled UNVERIFIED" in text and "wiring present, result UNVERIFIED" in text


def test_a_crash_landing_fails_its_requirements(verify):
    status, failed, text = verify(prim("over", "Engine", wire("feed", "/Lander/Guidance.outputs:landed", kind="float")))
    assert status == 1 and ("/Requirements/SoftTouchdown", "holds") in failed
    # The bells stay too cold to glow, which is no fault of their shader.
    assert {check for _, check in failed} == {"holds"} and text.count("but to no value of this run") == 4


def test_a_flame_that_is_stuck_on_beside_one_that_is_driven(verify):
    stuck = [
        f"float inputs:{name} = 1\nfloat inputs:{name}.connect = </Lander/Tank.outputs:feed>"
        for name in ("throttle", "length_fraction")
    ]
    status, failed, _ = verify(prim("over", "Nozzle1", prim("over", "Core", *stuck)))
    assert status == 1 and list(failed) == [("Photometry", "dark at idle")]
