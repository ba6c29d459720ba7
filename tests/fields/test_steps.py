"""What the steps of a texture simulation do, and in what order."""

import numpy as np
import pytest

from lunco.fields import passes
from lunco.live_textures import FORMATS
from tests.fields.kit import AFFINE, COUNT, HERE, red, rule, simulation, step, texture, update
from tests.helpers import program, wire


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_swaps_after_each_pass(simulate, format):
    steps = simulation(update("Add", "T", "int lunco:step:repeat = 4"))
    source = rule(f"{HERE} + f32(run.pass_index) * parameters.unit", "struct Parameters { unit: f32 }")
    unit = 1 / 255 if "unorm" in format else 1 / 256
    body = texture("T", (37, 9), format) + steps
    sim = simulate(body, {"Add.wgsl": source}, values={"/Sim/Add.inputs:unit": unit})
    sim.step(3)
    expected = np.full((9, 37, FORMATS[format][0]), 3 * (0 + 1 + 2 + 3) * unit)
    np.testing.assert_allclose(sim.texture("/T").read(), expected, rtol=1e-6)
    assert sim.read("/Sim.outputs:step") == 3


def test_a_copy_seeds_on_reset_and_a_blinker_turns_across_the_edge(simulate):
    rules = "asset info:wgsl:sourceAsset = @lunco://stages/fields/life.wgsl@"
    steps = simulation(
        step("Copy", "Seed", "T", "rel lunco:step:source = </Start>", on_reset=True), step("Update", "Life", "T", rules)
    )
    sim = simulate(texture("T", (5, 5), "rgba8unorm") + texture("Start", (5, 5), "rgba8unorm") + steps)
    across = np.zeros((5, 5, 4))
    across[0, [4, 0, 1]] = 1
    sim.texture("/Start").write(across)
    sim.texture_simulation("/Sim").reset()
    for expected in (across, across.swapaxes(0, 1), across):
        np.testing.assert_array_equal(red(sim), expected[..., 0])
        sim.step()


@pytest.mark.parametrize("format", ["r32float", "r16float"])
def test_a_blur_spreads_a_texel_and_clamps_at_the_corner(simulate, format):
    total = " + ".join(f"load_clamp(previous, texel + vec2({x}, {y}))" for x in (-1, 0, 1) for y in (-1, 0, 1))
    sim = simulate(texture("T", (8, 6), format) + simulation(update("Blur", "T")), {"Blur.wgsl": rule(total)})
    start, expected = np.zeros((2, 6, 8))
    start[0, 0] = start[3, 5] = expected[2:5, 4:7] = 1
    expected[:2, :2] = [[4, 2], [2, 1]]
    sim.texture("/T").write(start)
    sim.step()
    np.testing.assert_array_equal(red(sim), expected)


def test_the_run_reaches_the_shader(simulate):
    shown = [
        "f32(run.pass_index), f32(run.step), run.dt, run.time",
        "run.texel_size",
        "point_of(texel), uv_of(texel)",
        "run.extent, f32(run.repeat), 0.0",
    ]
    source = rule(f"array({', '.join(f'vec4({each})' for each in shown)})[texel.x]")
    body = texture("T", (4, 2), "rgba32float", "double2 lunco:texture:extent = (800, 200)")
    body += simulation(update("Show", "T", "int lunco:step:repeat = 3"))
    sim = simulate(body, {"Show.wgsl": source}, {"metersPerUnit": 0.01}, dt=0.25)
    sim.step(6)
    expected = [[2, 5, 0.25, 1.25], [0.25, 0.5, 4, 2], [1, 0.5, 0.625, 0.25], [8, 2, 3, 0]]
    np.testing.assert_array_equal(sim.texture("/T").read()[0], expected)


@pytest.mark.parametrize(
    ("format", "sampler", "shift", "expected"),
    [
        ("r32float", "nearest_clamp", 0, [1, 2, 4, 8]),
        ("r16float", "linear_clamp", 0.125, [1.5, 3, 6, 8]),
        ("r16float", "linear_repeat", 0.125, [1.5, 3, 6, 4.5]),
    ],
)
def test_the_samplers(simulate, format, sampler, shift, expected):
    result = f"textureSampleLevel(given, {sampler}, uv_of(texel) + vec2({shift}, 0.0), 0.0)"
    body = texture("T", (4, 1)) + texture("S", (4, 1), format)
    body += simulation(update("Look", "T", "rel lunco:bind:given = </S>"))
    sim = simulate(body, {"Look.wgsl": rule(result, "var given: texture_2d<f32>;")})
    sim.texture("/S").write([[1, 2, 4, 8]])
    sim.step()
    np.testing.assert_array_equal(red(sim), [expected])


def test_steps_run_in_order_each_with_its_own_parameters(simulate):
    first = update("Z", "T", "float inputs:gain = 2\nfloat inputs:add = 1", file="Affine")
    second = update("A", "T", "float inputs:gain = 3", wire("add", "/Clock.outputs:y"), file="Affine")
    sim = simulate(texture("T") + program("Clock", "Clock.mo") + simulation(first, second), AFFINE, dt=1)
    expected = 0
    for time in range(4):
        sim.step()
        expected = (expected * 2 + 1) * 3 + time
        assert (red(sim) == expected).all()


def test_a_clear_step_clears_at_every_step_while_it_is_enabled(simulate):
    body = texture("T", (8, 8), "r32float", "double4 lunco:texture:clear = (5, 0, 0, 0)")
    sim = simulate(body + simulation(step("Clear", "Wipe", "T"), COUNT), AFFINE)
    sim.step(3)
    assert (red(sim) == 6).all()
    sim.write("/Sim/Wipe.inputs:enabled", 0)
    sim.step(3)
    assert (red(sim) == 9).all()


def test_32_bits_keep_a_small_change(simulate):
    body = texture("T", (8, 8), "rgba32float", "double4 lunco:texture:clear = (100, 100, 100, 100)")
    sim = simulate(body + simulation(COUNT), AFFINE, values={"/Sim/Count.inputs:add": 0.001})
    sim.step(100)
    np.testing.assert_allclose(sim.texture("/T").read(), 100.1, atol=100 * 2.0**-18)


@pytest.mark.parametrize(("value", "expected"), [("false", 0), ("true", 4), ("{0: true, 2: false}", 2)])
def test_enabled_may_be_a_bool(simulate, value, expected):
    line = f"bool inputs:enabled{'.timeSamples' * ('{' in value)} = {value}"
    counting = update("Count", "T", "float inputs:gain = 1\nfloat inputs:add = 1", line, file="Affine")
    sim = simulate(texture("T") + simulation(counting), AFFINE, {"timeCodesPerSecond": 60})
    sim.step(4)
    assert (red(sim) == expected).all() and not sim.diagnostics


def test_a_real_gpus_tiles_cover_an_odd_size(simulate, monkeypatch):
    monkeypatch.setattr(passes, "_TILE_OF_SOFTWARE", passes._TILE)
    sim = simulate(
        texture("T", (35, 19)) + simulation(update("A", "T")), {"A.wgsl": rule("f32(texel.x + 35 * texel.y)")}
    )
    sim.step(1)
    assert (sim.texture("/T").read().ravel() == np.arange(35 * 19)).all()
