import numpy as np
import pytest

import lunco
from tests.helpers import RED, at, body, gravity, material, prim, program, shaded, trace, warnings_of, wire

GAINS = program("A", "Gain.mo", "double inputs:u = 1.5") + program("B", "Gain.mo", "double inputs:u = 2")


def test_sources_are_summed_and_the_offset_is_added_once(simulate, runner):
    scaling = "float lunco:factor:u = 0.1\nfloat lunco:offset:u = 5"
    sim = simulate(GAINS + program("C", "Gain.mo", wire("u", "/A.outputs:y", "/B.outputs:y"), scaling), runner=runner)
    assert sim.read("/C.inputs:u") == (3 + 4) * 0.1 + 5


def test_forwarding_costs_no_tick_and_scales_once(simulate, runner):
    relay = prim("Scope", "R", wire("x", "/Z.outputs:y"), wire("outputs:x", "/R.inputs:x"), "double lunco:factor:x = 3")
    sim = simulate(program("A", "Gain.mo", wire("u", "/R.outputs:x")) + relay + program("Z", "Clock.mo"), runner=runner)
    times, y = trace(sim, ["/A.outputs:y"], 0.2)
    assert y == pytest.approx(6 * times) and not sim.diagnostics


def test_an_input_as_a_source_reads_the_commanded_side(simulate):
    assert simulate(GAINS + program("C", "Gain.mo", wire("u", "/A.inputs:u"))).read("/C.outputs:y") == 3


def test_vectors_connect_whole(simulate, runner):
    mover = body("Sphere", "Ball", at((1, 2, 3)), "vector3f physics:velocity = (4, 5, 6)")
    marker = prim(
        "Xform",
        "M",
        wire("translation", "/Ball.outputs:position", kind="double3"),
        "double lunco:factor:translation = 2",
    )
    sim = simulate(gravity(0) + mover + marker, runner=runner)
    sim.run(1)
    assert sim.read("/M.inputs:translation") == pytest.approx((10, 14, 18))
    assert sim.read("/M.inputs:translation_y") == pytest.approx(14)


def test_a_write_holds_over_a_wire_until_released(simulate, runner):
    sim = simulate(program("G", "Gain.mo", wire("u", "/C.outputs:y")) + program("C", "Clock.mo") + GAINS, runner=runner)
    sim.run(0.5)
    for address in ("/G.inputs:u", "/A.inputs:u"):
        sim.write(address, 7)
    assert sim.read("/G.outputs:y") == 14
    sim.run(0.5)
    assert (sim.read("/G.outputs:y"), sim.read("/A.outputs:y")) == (14, 14)
    for address in ("/G.inputs:u", "/A.inputs:u"):
        sim.release(address)
    assert (sim.read("/G.outputs:y"), sim.read("/A.outputs:y")) == (2, 3)


def test_parameters_are_written_at_time_0_only(simulate):
    sim = simulate(program("S", "Sum.mo"), values={"/S.inputs:x0": 2})
    assert sim.read("/S.outputs:y") == 2
    sim.write("/S.inputs:x0", 5)
    sim.step()
    assert sim.read("/S.outputs:y") == 5
    with pytest.raises(lunco.InputError, match="is a parameter, and the run has started"):
        sim.write("/S.inputs:x0", 6)


@pytest.mark.parametrize(
    ("address", "value", "said"),
    [
        ("/A.outputs:y", 1, "is an output"),
        ("/A.inputs:uu", 1, "Nearest valid names: inputs:u"),
        ("/AA.inputs:u", 1, "Nearest valid names: /A.inputs:u"),
        ("/A.inputs:u", float("nan"), "finite"),
        ("/A.inputs:u", "1", "is not a number"),
        ("/A.inputs:u", [1, 2], "takes one number, not 2"),
    ],
)
def test_bad_writes(simulate, address, value, said):
    with pytest.raises(lunco.InputError, match=said):
        simulate(GAINS).write(address, value)


def test_time_samples_start_at_the_stages_first_time_code(simulate, runner):
    inputs = program("G", "Gain.mo", "double inputs:u.timeSamples = {100: 0, 124: 6, 400: 6, 412: 0}")
    steps = program("H", "Gain.mo", "int inputs:u.timeSamples = {100: 1, 112: 4}")
    sim = simulate(inputs + steps, metadata={"startTimeCode": 100, "endTimeCode": 460}, runner=runner)
    times, ramp, held = trace(sim, ["/G.inputs:u", "/H.inputs:u"], None)
    assert times[-1] == 15
    assert ramp == pytest.approx(np.interp(times, [0, 1, 12.5, 13], [0, 6, 6, 0]))
    assert list(held) == [1] * 30 + [4] * 871


def test_a_spline_is_stimulus(simulate):
    spline = "double inputs:u.spline = {\n0: 0; post linear,\n24: 3; post held,\n48: 9,\n}"
    times, u = trace(simulate(program("G", "Gain.mo", spline)), ["/G.inputs:u"], 2.5)
    assert u == pytest.approx(np.where(times < 2, np.minimum(3 * times, 3), 9))


LOOK = material("Look", "red.wgsl") + shaded("Box")


@pytest.mark.parametrize(
    ("prims", "said"),
    [
        (program("C", "Gain.mo", wire("u", "/Nowhere.outputs:y")), "is on no prim of the stage"),
        (program("C", "Gain.mo", wire("uu", "/A.outputs:y")), "nothing consumes or forwards it"),
        (program("C", "Gain.mo", "double inputs:kk = 1"), "no such input or parameter"),
        (program("C", "Gain.mo", "double outputs:z"), "nothing on this prim publishes"),
        (program("C", "Gain.mo", wire("k", "/A.outputs:y")), "a wire cannot drive one"),
        (program("C", "Gain.mo", wire("outputs:y", "/A.outputs:y")), "takes no wire"),
        (program("C", "Gain.mo", 'string inputs:u = "1"'), "is a string, but the port takes numbers"),
        (program("C", "Gain.mo", "double3 inputs:u = (1, 2, 3)"), "takes one number, not 3"),
        (program("C", "Gain.mo", "double inputs:u = nan"), "is not a number"),
        (program("C", "Gain.mo", "double inputs:k.timeSamples = {0: 1, 1: 2}"), "cannot vary with time"),
        (program("C", "Gain.mo", wire("u", "/A.outputs:y"), 'string lunco:factor:u = "2"'), "is a string"),
        (program("C", "Gain.mo", wire("u", "/Box.inputs:level")), "those only receive"),
        (
            program("C", "Gain.mo", wire("u", "/R.outputs:y")) + prim("Scope", "R", "double outputs:y"),
            "neither a value",
        ),
        (prim("Xform", "X", wire("translation", "/A.outputs:y", kind="double3")), "has width 3"),
        (prim("SphereLight", "L", wire("intensity", "/A.outputs:y", kind="float")), "inputs:light_intensity"),
        (prim("Xform", "X", at(), wire("xformOp:translate", "/A.outputs:y", kind="double3")), "inputs:translation_x"),
        (program("C", "Gain.mo", wire("input:u", "/A.outputs:y")), "is wired, but is no port"),
        (prim("Cube", "X", 'string size = "2"'), "Author it as a double"),
        (prim("Mesh", "X", "float[] points = [1, 2]"), "Author it as a point3f[]"),
        (body("Cube", "Body", wire("translation_x", "/A.outputs:y")), "would move /Body"),
        (prim("Xform", "X", wire("scale_x", "/A.outputs:y"), body("Cube", "Body")), "would move /X/Body"),
        (material("Own", "red.wgsl", wire("level", "/A.outputs:y")) + shaded("S", look="Own"), "on each gprim"),
    ],
)
def test_broken_wires_are_errors_with_a_place(refused, prims, said):
    text = refused(GAINS + LOOK + prims, {"red.wgsl": RED})
    assert said in text and text.startswith("error: stage.usda:") and text.count("error:") == 1


def test_a_vector_and_its_component_cannot_both_be_driven(refused):
    both = prim("Xform", "X", wire("scale", "/Ball.outputs:position", kind="double3"), wire("scale_y", "/A.outputs:y"))
    assert "is also driven through /X.inputs:scale" in refused(GAINS + body("Sphere", "Ball") + both)


@pytest.mark.parametrize(
    ("prims", "said"),
    [
        (shaded("S", wire("level", "/A.outputs:y"), "float lunco:factor:level = -1"), "joint's axis is backwards"),
        (shaded("S", "float lunco:factor:level = 2"), "its wire is cut"),
        (shaded("S", "float inputs:levl = 2"), "nothing reads it"),
        (shaded("S", "float inputs:level.timeSamples = {0: 0, 9: 1}"), "a visual is not animated"),
        (program("R", "a.rhai", wire("u", "/A.outputs:y")), "does not run"),
        (program("R", "a.py") + program("C", "Gain.mo", wire("u", "/R.outputs:y")), "/R.outputs:y is not run"),
        (prim("Scope", "U", wire("u", "/A.outputs:y"), apis=["LunCoUiSchemaAPI"]), "does not run"),
        (prim("Scope", "S", "uniform asset info:sourceAsset = @Gain.mo@"), "the prim is not a program"),
        (prim("Scope", "S", apis=["LunCoProgrammAPI"]), "Nearest valid names: LunCoProgramAPI"),
        (body("Cube", "Body", "float inputs:force_y = 5") + gravity(0), "a constant on a body or joint"),
        (body("Cube", "Body", wire("force_y", "/Body.outputs:speed")) + gravity(0), "is in N but receives m/s"),
        (prim("Xform", "X", at(), "double3 xformOp:translate.timeSamples = {0: (0,0,0), 1: (1,0,0)}"), "is not played"),
        (prim("over", "AA", "double inputs:u = 1"), "this `over` has no effect"),
        (prim("NurbsCurves", "Curve"), "NurbsCurves is not supported"),
    ],
)
def test_what_has_no_effect_is_reported(simulate, prims, said):
    assert said in warnings_of(simulate(GAINS + LOOK + prims, {"red.wgsl": RED}))


def test_read_ports_lists_what_is_not_authored(simulate):
    sim = simulate(GAINS + LOOK, {"red.wgsl": RED})
    assert sim.read_ports("/A") == {"/A.inputs:k": 2, "/A.inputs:u": 1.5, "/A.outputs:y": 3}
    assert {"/Box.inputs:level", "/Box.inputs:scale_z"} <= sim.read_ports("/B*").keys()
    with pytest.raises(lunco.InputError, match="Nearest valid names: /Box"):
        sim.read_ports("/Bx")


def test_short_runs_add_up(simulate):
    sim = simulate(GAINS)
    for _ in range(200):
        sim.run(0.005)
    assert sim.tick == 60


def test_an_integer_input_waits_for_the_initial_value_that_feeds_it(simulate, runner):
    files = {
        "P.mo": "model P input Real u; output Real x; initial equation x = 10/u; equation der(x) = 0; end P;",
        "Q.mo": "model Q input Integer n; end Q;",
    }
    first = program("Z", "P.mo", wire("u", "/A.outputs:y")) + program("Y", "P.mo", wire("u", "/Z.outputs:x"))
    sim = simulate(GAINS + first + program("Q", "Q.mo", wire("n", "/Y.outputs:x")), files, runner=runner)
    assert sim.read("/Q.inputs:n") == pytest.approx(3)


def test_a_held_sum_leaves_the_next_sum_its_own_sources(simulate, runner):
    sums = program("C", "Gain.mo", wire("u", "/A.outputs:y", "/A.inputs:u"))
    sums += program("D", "Gain.mo", wire("u", "/B.outputs:y", "/A.outputs:y"))
    sim = simulate(GAINS + sums, runner=runner)
    sim.write("/C.inputs:u", 9)
    sim.step()
    assert (sim.read("/C.inputs:u"), sim.read("/D.inputs:u")) == (9, 4 + 3)


def test_later_writes_are_checked_and_held_like_the_first(simulate):
    sim = simulate(program("G", "Gain.mo", wire("u", "/Z.outputs:y")) + program("Z", "Clock.mo"))
    sim.write("/G.inputs:u", 1.0)
    sim.release("/G.inputs:u")
    sim.step()
    sim.write("/G.inputs:u", 2.5)
    for value in (np.inf, -np.inf, np.nan):
        with pytest.raises(lunco.InputError, match="finite"):
            sim.write("/G.inputs:u", value)
    assert sim.read("/G.outputs:y") == 5
    sim.spawn("/A", "/Z")  # which moves the slots
    sim.write("/G.inputs:u", 4.0)
    assert sim.read("/G.outputs:y") == 8
    sim.close()
    with pytest.raises(lunco.RunError, match="closed"):
        sim.write("/G.inputs:u", 1.0)
