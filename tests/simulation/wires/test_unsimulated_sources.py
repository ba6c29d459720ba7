import pytest

from tests.helpers import gravity, prim, program, shaded, warnings_of, wire

MODEL = {"M.mo": "model M input Real piloted = 0, earth = 0.25; output Real y = piloted + earth; end M;"}
PROBE = gravity(1) + prim("Xform", "P", apis=["LunCoEnvironmentProbeAPI"])


def test_wires_from_a_player_and_from_an_unknown_earth_are_left_out(simulate):
    wires = wire("piloted", "/M.outputs:piloted"), wire("earth", "/P.outputs:earth_mount_x")
    sim = simulate(PROBE + program("M", "M.mo", *wires), MODEL)
    assert "has no players" in warnings_of(sim) and "lunco:probe:earth" in warnings_of(sim)
    sim.write("/M.inputs:piloted", 1)
    assert sim.read("/M.outputs:y") == pytest.approx(1.25)


def test_a_wire_from_a_missing_sun_is_an_error_that_says_why(refused):
    assert "needs a sun" in refused(PROBE + prim("Scope", "R", wire("outputs:x", "/P.outputs:sun_mount_x")))


def test_a_radio_link_an_inline_script_and_a_lost_material_stop_nothing(simulate):
    radio = prim("Xform", "Radio", apis=["LunCoLinkAPI"])
    script = prim("Scope", "Tree", 'uniform string info:sourceCode = "<root/>"', apis=["LunCoProgramAPI"])
    model = program("M", "M.mo", wire("earth", "/Radio.outputs:link_range_m"))
    sim = simulate(radio + script + model + shaded("Box", look="Gone"), MODEL)
    assert all(said in warnings_of(sim) for said in ("/Radio.outputs:link_range_m", "/Tree", "names /Gone"))
    assert sim.read("/M.outputs:y") == 0.25
