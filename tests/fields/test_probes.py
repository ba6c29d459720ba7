"""Probes and totals: what they read, where, and when."""

import numpy as np
import pytest

import lunco
from lunco.live_textures import FORMATS
from tests.fields.kit import HERE, rule, simulation, step, texture, update
from tests.helpers import MODELS, ROOT, at, body, gravity, prim, program, wire

TOTALS = ("sum", "mean", "minimum", "maximum")


def gauge(kind, name, *lines, delay=None):
    late = "" if delay is None else f"int lunco:probe:delay = {delay}"
    return prim(f"LunCoTexture{kind}", name, "rel lunco:probe:texture = </T>", late, *lines)


def probe(*lines, name="P", window=24, delay=None):
    return gauge("Probe", name, f"int lunco:probe:window = {window}", *lines, delay=delay)


def totals(*lines, delay=None):
    return gauge("Totals", "All", *lines, delay=delay)


def extent(width, height):
    return f"double2 lunco:texture:extent = ({width}, {height})"


def bilinear(texels, column, row):
    """Centres are at halves, and the edge texels go on for ever."""
    across = np.apply_along_axis(lambda line: np.interp(column, np.arange(len(line)) + 0.5, line), 1, texels)
    return np.apply_along_axis(lambda line: np.interp(row, np.arange(len(line)) + 0.5, line), 0, across)


#: Each texel holds 100 and the steps so far.
COUNTING = texture("T") + simulation(update("Seed", "T", on_reset=True), update("Add", "T"))
COUNT = {"Seed.wgsl": rule("100.0"), "Add.wgsl": rule(f"{HERE} + 1.0")}
#: Each texel holds its own place in the texture's plane.
CHART = {"Chart.wgsl": rule("point_of(texel), 0.0, 0.0")}


def chart(*lines):
    own = texture("T", (64, 32), "rg32float", extent(8, 4), *lines)
    return own + simulation(update("Chart", "T", on_reset=True))


def outputs(sim, path, *names):
    return [sim.read(f"{path}.outputs:{name}") for name in names]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_agrees_with_numpy(simulate, format):
    own = texture("T", (150, 131), format, extent(3, 2), at((10, 20, 0), scale=(2, 1, 1)))
    sim = simulate(own + probe(at((10.77, 19.6, 5)), delay=0) + totals(delay=0))
    sim.step(1)
    random = np.random.default_rng(1)
    sim.texture("/T").write(random.uniform(0.1 if "unorm" in format else -0.5, 0.9, (131, 150, FORMATS[format][0])))
    sim.step(1)
    texels = sim.texture("/T").read().astype(float)

    def expected(x, y):
        return bilinear(texels, (x - 7) / 6 * 150, (21 - y) / 2 * 131)

    np.testing.assert_allclose(sim.read("/P.outputs:value"), expected(10.77, 19.6), atol=1e-7)
    for x, y in random.uniform(-0.15, 0.15, (5, 2)) + np.array([10.77, 19.6]):
        np.testing.assert_allclose(sim.probe("/P").sample(x, y), expected(x, y), atol=1e-7)
    for name, reduce in zip(TOTALS, (np.sum, np.mean, np.min, np.max), strict=True):
        np.testing.assert_allclose(sim.read(f"/All.outputs:{name}"), reduce(texels, axis=(0, 1)), rtol=3e-7)
    np.testing.assert_allclose(sim.read("/All.outputs:integral"), texels.mean(axis=(0, 1)) * 12, rtol=3e-7)


@pytest.mark.parametrize("delays", [range(17), range(5, 17)])
def test_windows_land_in_order_after_their_delay_tagged_with_their_step(simulate, delays):
    sim = simulate(COUNTING + totals(delay=7) + "".join(probe(name=f"P{n}", delay=n) for n in delays), COUNT)
    for tick in range(20):
        for delay in delays:
            step = max(0, tick - delay)
            found = outputs(sim, f"/P{delay}", "value", "valid", "step", "result_tick")
            assert found == [100 + step, step > 0, step, step]
            assert (sim.probe(f"/P{delay}").sample(0, 0) is None) == (step == 0)
        assert outputs(sim, "/All", "sum", "step") == [64 * (100 + max(0, tick - 7)), max(0, tick - 7)]
        sim.step(1)


@pytest.mark.parametrize(("scene", "delay"), [("", 2), (gravity(0, "int lunco:gpu:delay = 5"), 5)])
def test_the_delay_is_the_scenes(simulate, scene, delay):
    sim = simulate(COUNTING + scene + probe() + totals(), COUNT)
    sim.step(9)
    assert sim.read("/P.outputs:step") == sim.read("/All.outputs:step") == 9 - delay


def test_a_pause_a_reset_and_a_write_show_after_what_is_in_flight(simulate):
    sim, seen = simulate(COUNTING + probe(), COUNT), []
    run = sim.texture_simulation("/Sim")
    deeds = {
        3: lambda: setattr(run, "paused", True),
        4: lambda: sim.texture("/T").write(np.full((8, 8), 7)),
        5: lambda: setattr(run, "paused", False),
        6: run.reset,
    }
    for tick in range(10):
        deeds.get(tick, lambda: None)()
        seen.append(outputs(sim, "/P", "result_tick", "step", "value"))
        sim.step(1)
    assert seen[4:] == [[2, 2, 102], [3, 3, 103], [4, 3, 103], [5, 3, 7], [6, 4, 8], [7, 1, 101]]


def test_totals_at_time_zero_follow_wired_parameters(simulate):
    seed = update("Seed", "T", wire("level", "/Gain.outputs:y", kind="float"), on_reset=True)
    models = program("Gain", "Gain.mo") + program("Sum", "Gain.mo", wire("u", "/All.outputs:sum"))
    files = MODELS | {"Seed.wgsl": rule("parameters.level", "struct Parameters { level: f32 }")}
    sim = simulate(texture("T") + simulation(seed) + totals() + models, files)
    assert sim.read("/Sum.outputs:y") == 2 * 64 * 2
    sim.write("/Gain.inputs:u", -3)
    assert outputs(sim, "/All", *TOTALS) == [-6 * 64, -6, -6, -6]


def test_a_large_sum_loses_no_digits_and_repeats_its_bits(simulate):
    own = texture("T", (4096, 4096), double=False) + simulation(update("Seed", "T", on_reset=True))
    sim = simulate(
        own + totals(delay=0), {"Seed.wgsl": rule("300.1 + f32((texel.x * 7 + texel.y * 13) % 1001) / 999.0")}
    )
    first, texels = outputs(sim, "/All", *TOTALS), sim.texture("/T").read()
    assert first[0] == pytest.approx(texels.sum(dtype=float), rel=1e-7)
    assert first[2:] == [texels.min(), texels.max()]
    sim.step(1)
    assert outputs(sim, "/All", *TOTALS) == first


def test_one_nan_is_not_hidden_and_stops_the_run(simulate):
    bad = rule("select(1.0, bitcast<f32>(0x7fc00000u + run.step), all(texel == vec2(141, 5)))")
    sim = simulate(texture("T", (200, 9)) + simulation(update("Bad", "T")) + totals(), {"Bad.wgsl": bad})
    with pytest.raises(lunco.RunError, match=r"/All.outputs:sum is not finite \(nan\) at tick 3"):
        sim.step(5)
    assert np.isnan(outputs(sim, "/All", *TOTALS)).all()


def test_it_follows_driven_transforms_over_a_turned_and_scaled_texture(simulate):
    # The texture's x is the world's -z, at twice the size, and its y is the world's -x.
    arm = prim("Xform", "Arm", at((1, 5, 0)), prim("Scope", "Tip", probe(at((0.5, 0, 0)), delay=0)))
    sim = simulate(chart(at((0, 3, 0), (-90, 90, 0), (2, 1, 1))) + arm, CHART)
    assert sim.read("/Arm/Tip/P.outputs:value") == pytest.approx((0, -1.5))
    for address, value, expected in (
        ("/Arm.inputs:rotation_y", np.pi / 2, (0.25, -1)),
        ("/Arm.inputs:translation_z", -2, (1.25, -1)),
        ("/Arm/Tip/P.inputs:translation_x", 1, (1.5, -1)),
        ("/T.inputs:translation_x", 1.5, (1.5, 0.5)),
        ("/T.inputs:scale_x", 1, (3, 0.5)),
    ):
        sim.write(address, value)
        sim.step(1)
        assert sim.read("/Arm/Tip/P.outputs:value") == pytest.approx(expected, abs=1e-6)
    assert sim.probe("/Arm/Tip/P").sample(1.2, -40, -2.9) == pytest.approx((2.9, 0.3), abs=1e-6)
    with pytest.raises(lunco.InputError, match="edge-on"):
        sim.probe("/Arm/Tip/P").sample(0, 0)


@pytest.mark.parametrize("solver", ["", 'token lunco:body:owner = "gpu"'])
def test_it_follows_a_body_that_moves_and_spins(simulate, solver):
    motion = "vector3f physics:velocity = (3, 1, 0)\nvector3f physics:angularVelocity = (0, 0, 90)"
    ball = body("Sphere", "Ball", at((-2, 0, 0), scale=(0.5,) * 3), motion, solver, probe(at((1, 0, 0))))
    sim = simulate(chart() + gravity(0) + ball, CHART)
    sim.step(21)
    time = 20 * sim.dt
    expected = -2 + 3 * time + 0.5 * np.cos(time * np.pi / 2), time + 0.5 * np.sin(time * np.pi / 2)
    assert sim.read("/Ball/P.outputs:value") == pytest.approx(expected, abs=1e-4)
    assert sim.read("/Ball/P.outputs:valid") == 1


@pytest.mark.parametrize("carried", ["probe", "texture"])
def test_on_a_removed_body_it_keeps_its_value_and_is_not_valid(simulate, caplog, carried):
    moving = 'vector3f physics:velocity = (3, 0, 0)\ntoken lunco:body:owner = "gpu"'
    if carried == "probe":
        own, path = chart() + body("Sphere", "Ball", moving, probe()), "/Ball/P"
    else:
        plate = chart().replace("</", "</Ball/")
        own, path = body("Sphere", "Ball", moving, plate) + probe().replace("</", "</Ball/"), "/P"
    sim = simulate(own + gravity(0), CHART)
    sim.step(11)
    last = pytest.approx(0.5 if carried == "probe" else -0.5, abs=1e-4)
    assert outputs(sim, path, "value_x", "valid") == [last, 1]
    saved = sim.snapshot()
    sim.bodies("/Ball").remove()
    for _ in range(4):
        sim.step(1)
        assert outputs(sim, path, "value_x", "valid") == [last, 0]
    assert sim.probe(path).sample(0.5, 0) is None
    assert caplog.text.count("on a removed body") == 1
    sim.restore(saved)
    assert sim.probe(path).sample(0.5, 0) is not None
    sim.step(1)
    assert outputs(sim, path, "valid") == [1]


#: /Sim/Fill writes /Source, which /Sim/Copy copies to /T. Nothing reads /Idle.
RELAYED = {"Fill.wgsl": rule("parameters.level", "struct Parameters { level: f32 }")}


def relayed(fill="", idle="", control=""):
    copy = step("Copy", "Copy", "T", "rel lunco:step:source = </Source>")
    steps = update("Fill", "Source", fill), copy, update("Other", "Idle", idle, file="Fill")
    return texture("T") + texture("Source") + texture("Idle") + simulation(*steps, lines=[control])


def test_why_names_the_texture_its_tick_and_the_steps_behind_it(stage, cli):
    said = cli("why", stage(relayed() + probe(delay=3), RELAYED), "/P.outputs:value", "--at", "10/60").out
    assert "from the texture /T as it was at tick 7" in said
    assert "come from /Sim/Copy, /Sim/Fill\n" in said and "/Sim/Other" not in said


CUT = "float inputs:level.connect = None"


@pytest.mark.parametrize(
    ("own", "cut"),
    [
        (relayed(fill=CUT) + probe(), "/Sim/Fill.inputs:level"),
        (relayed(control=CUT.replace("level", "paused")) + probe(), "/Sim.inputs:paused"),
        (relayed() + probe(CUT.replace("level", "translation_x")), "/P.inputs:translation_x"),
        (relayed(idle=CUT) + probe(), ""),
    ],
    ids=["parameter", "pause", "place", "elsewhere"],
)
def test_a_requirement_on_a_probe_is_unverified_behind_a_cut_wire(stage, cli, own, cut):
    cool = prim("LunCoRequirement", "Cool", wire("value", "/P.outputs:value"), "double lunco:max = 1")
    said = cli("verify", stage(own + cool, RELAYED), "--until", 0.1).out
    line = next(line for line in said.splitlines() if "/Cool" in line)
    assert line.split()[0] == ("UNVERIFIED" if cut else "PASS") and cut in line


def test_outside_its_window_or_texture_it_reads_the_edge_and_warns_once(simulate, caplog):
    sim = simulate(chart() + probe(window=4), CHART)
    sim.step(3)
    edge = 1.5 / 8
    assert sim.probe("/P").sample(3, -3) == pytest.approx((edge, -edge))
    sim.write("/P.inputs:translation_x", 2)
    for x, valid in (edge, 0), (edge, 0), (2, 1):
        sim.step(1)
        assert outputs(sim, "/P", "value_x", "valid") == [pytest.approx(x), valid]
    for x, valid in (4, 1), (4.01, 0):
        sim.write("/P.inputs:translation_x", x)
        sim.step(4)
        assert outputs(sim, "/P", "value_r", "valid") == [4 - 0.5 / 8, valid]
    assert caplog.text.count("/P has left its window") == caplog.text.count("/P is off its texture") == 1


#: A ball in a flow of -k x, with a drag of c (flow - velocity), is a damped oscillator.
FLOW = (
    chart('string lunco:texture:unit = "m"')
    + gravity(0)
    + body(
        "Sphere",
        "Ball",
        at((2, 0, 0)),
        "float physics:mass = 1",
        wire("force_x", "/Ball/P.outputs:value_x"),
        "double lunco:factor:force_x = -4",
        probe(),
    )
)


def test_a_field_pushes_a_body_through_wires(simulate):
    sim = simulate(FLOW, CHART)
    sim.step(60)
    x, before, speed = 2.0, 2.0, 0.0  # the force is held for a tick, and is of the place a tick before
    for _ in range(60):
        x, before, speed = x + speed * sim.dt - 2 * before * sim.dt**2, x, speed - 4 * before * sim.dt
    assert sim.read("/Ball.outputs:velocity_x") == pytest.approx(speed, rel=0.01)
    assert sim.read("/Ball.outputs:position_x") == pytest.approx(x, abs=0.03)


def test_batches_runners_snapshots_and_spawns_change_no_bit(simulate):
    own = FLOW.replace('"onReset"', '"everyStep"') + totals(delay=5) + probe(name="Spare", delay=1)
    files = {"Chart.wgsl": rule("point_of(texel) + sin(run.time * 9.0), 0.0, 0.0")}

    def state(sim):
        return sim.read_ports("/Ball/P"), sim.read_ports("/All"), sim.probe("/Ball/P").sample(2, 0.1).tolist()

    whole, parts = simulate(own, files), simulate(own, files, runner="python")
    whole.step(12)
    parts.step(9)
    saved = parts.snapshot()
    for ticks in (7, 1):
        parts.step(ticks)
        parts.restore(saved)
    parts.step(1)
    parts.spawn("/Late", "/Spare", position=(1, -1, 0))
    now = np.sin(9 * 9 * parts.dt)
    assert outputs(parts, "/Late", "value_y", "valid", "result_tick") == [pytest.approx(now - 1, abs=1e-5), 0, 10]
    parts.step(2)
    assert state(parts) == state(whole)


def test_units_convert_on_wires(simulate):
    model = 'model M input Real t(unit = "degC") = 0; input Real e(unit = "kJ") = 0; end M;'
    own = texture(
        "T",
        (4, 4),
        "rg32float",
        extent(2, 3),
        "double4 lunco:texture:clear = (300, 500, 0, 0)",
        'string lunco:texture:unit = "K, J/m2"',
    )
    user = program("M", "M.mo", wire("t", "/P.outputs:value_x"), wire("e", "/All.outputs:integral_y"))
    sim = simulate(own + probe() + totals() + user, {"M.mo": model})
    assert [sim.read("/M.inputs:t"), sim.read("/M.inputs:e")] == pytest.approx([26.85, 3])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (prim("LunCoTextureProbe", "P"), "has no texture"),
        (prim("LunCoTextureTotals", "P", "rel lunco:probe:texture = </P>"), "which is no LunCoTexture"),
        (probe("int delay = 5"), "Name it lunco:probe:delay"),
        (probe(window=3), "from 4 to 128"),
        (totals(delay=17), "from 0 to 16"),
        (probe('string lunco:probe:unit = "K, m"'), "has 2 units, and r32float has 1 channel"),
        (prim("PointInstancer", "Many", probe()), "has no one place"),
    ],
)
def test_mistakes_are_named(refused, wrong, message):
    assert message in refused(texture("T") + wrong)


def test_transforms_pass_through_textures_to_what_is_below(simulate):
    own = chart(at((1, 2, 3), (0, 0, 90)), prim("Xform", "Mark", at((1, 0, 0)), probe(at((0, 0.5, 0)))))
    sim = simulate(own, CHART)
    sim.spawn("/T/Late", "/T/Mark/P", position=(0, 4, 3))
    sim.step(3)
    assert sim.read("/T/Mark/P.outputs:value") == pytest.approx((1, 0.5))
    assert sim.read("/T/Late.outputs:value") == pytest.approx((2, 1))


def test_totals_show_a_write_at_time_zero(simulate):
    sim = simulate(COUNTING + totals(), COUNT)
    sim.texture("/T").write(np.arange(64).reshape(8, 8))
    assert outputs(sim, "/All", *TOTALS) == [2016, 31.5, 0, 63]


def test_a_gauge_that_is_spawned_with_its_simulation_starts_from_the_reset(simulate):
    whole = prim("Xform", "A", (COUNTING + totals()).replace("</", "</A/"))
    sim = simulate(whole, COUNT)
    sim.step(4)
    sim.spawn("/B", "/A")
    assert outputs(sim, "/B/All", "mean", "step", "result_tick") == [100, 0, 4]
    sim.step(3)
    assert [sim.read(f"/{name}/All.outputs:mean") for name in "AB"] == [105, 101]


@pytest.mark.parametrize("quality", ["low", "high"])
def test_the_radiator_follows_the_sum_of_its_heaters_images(quality):
    """The stage's own reference is a cosine series. This is the heat kernel, mirrored in the plate's edges."""
    ports = ["/Heater.outputs:power", "/Plate/Sensor.outputs:value_r"]
    with lunco.open(ROOT / "stages/fields/radiator.usda", variants=[f"quality={quality}"]) as sim:
        rows = []
        for _ in range(160):
            rows.append(list(map(sim.read, ports)))
            sim.step(1)
    power, rise = np.transpose(rows)
    age = (np.arange(160) + 0.5) * 0.1
    width = 2 * 0.012**2 + 4 * 0.0167 / 243 * age
    n = np.arange(-3, 4)[:, np.newaxis]
    across = sum(np.exp(-((-0.01 - x + 0.36 * n) ** 2) / width).sum(axis=0) for x in (-0.03, -0.15))
    down = np.exp(-((0.01 + 0.12 * n) ** 2) / width).sum(axis=0)
    exact = np.convolve(power, across * down / (np.pi * width) * np.exp(-10 / 243 * age) * 0.1 / 243)
    np.testing.assert_allclose(rise[20:], exact[17:157], rtol=0.01)
    assert np.diff(power).min() == -4


def test_the_radiator_fails_with_a_wrong_capacity(cli):
    command = "verify", ROOT / "stages/fields/radiator.usda", "--variant", "quality=medium"
    wrong = cli(*command, "--until", 3, "--set", "/Plate/Thermal/Conduct.inputs:capacity=243.5")
    assert wrong.status == 1
    assert "FAIL" in next(line for line in wrong.out.splitlines() if "EnergyIsKept" in line)
