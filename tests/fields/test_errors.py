"""Each mistake is reported once, and names its step."""

import json

import pytest

import lunco
from lunco import gpu
from lunco.errors import NOWHERE, Diagnostic
from tests.fields.graph_kit import node, running
from tests.fields.kit import AFFINE, COUNT, HERE, rule, simulation, step, texture, update
from tests.helpers import warnings_of

TEXTURES = (
    texture("T") + texture("Single", double=False) + texture("Small", (4, 4)) + texture("Half", format="r16float")
)
HELPERS = """var soft: texture_2d<f32>;
fn tap(at: array<f32, 2>, source: texture_2d<f32>, how: sampler) -> vec4f {
    return textureSampleLevel(source, how, vec2(at[0], at[1]), 0.0);
}
fn smoothly(source: texture_2d<f32>) -> vec4f { return tap(array<f32, 2>(0.5, 0.5), source, linear_clamp); }"""
SOFT = "rel lunco:bind:soft = </Half>"
NINE = "".join(f"var t{n}: texture_2d<f32>;\n" for n in range(8)), [f"rel lunco:bind:t{n} = </Half>" for n in range(8)]


@pytest.mark.parametrize(
    ("wrong", "source", "said"),
    [
        (step("Update", "S", "T"), "", "has no update"),
        (update("S", "T"), "fn other() {}", "has no update"),
        (update("S", "T"), "fn update() {}", "cannot be called"),
        (update("S", "T"), rule("unknown"), "WGSL error"),
        (update("S", ""), rule("1.0"), "has no target"),
        (step("Clear", "S", ""), "", "has no target"),
        (step("Clear", "S", "Sim"), "", "no LunCoTexture"),
        (update("S", "Single"), rule(HERE), "single buffer"),
        (update("S", "Single", "rel lunco:bind:soft = </Single>"), rule("1.0", HELPERS), "single buffer"),
        (step("Copy", "S", "T"), "", "has no source"),
        (step("Copy", "S", "T", "rel lunco:step:source = </Small>"), "", "cannot copy a 4×4 r32float"),
        (step("Copy", "S", "T", "rel lunco:step:source = </Half>"), "", "cannot copy a 8×8 r16float"),
        (update("S", "T"), rule("textureSampleLevel(previous, linear_repeat, vec2(0.0), 0.0)"), "cannot filter /T"),
        (update("S", "T"), rule("textureGather(0, previous, linear_repeat, vec2(0.0))"), "cannot filter /T"),
        (update("S", "T", SOFT), rule("smoothly(previous)", HELPERS), "S.wgsl:7: /Sim/S: linear_clamp cannot filter"),
        (update("S", "T", *NINE[1]), rule(HERE, NINE[0]), "reads 9 textures"),
        (step("Camera", "S", "T"), "", "has no camera"),
        (step("Camera", "S", "T", "rel lunco:step:camera = </Gone>"), "", "not on the stage"),
        (step("Camera", "S", ""), "", "has no target"),
        (update("S", "T", "int lunco:step:repeat = 257"), rule("1.0"), "from 1 to 256"),
        (update("S", "T", "int repeat = 2"), rule("1.0"), "Name it lunco:step:repeat"),
        (step("Clear", "S", "T", "bool enabled = false"), "", "Name it inputs:enabled"),
        (update("S", "T", "float gain = 2", file="Affine"), "", "Name it inputs:gain"),
    ],
    ids=lambda value: value[:24] if "\n" not in value else "text",
)
def test_an_error_comes_once_and_names_its_step(refused, wrong, source, said):
    text = refused(TEXTURES + simulation(wrong, COUNT), {"S.wgsl": source, **AFFINE})
    assert text.count("error: ") - text.count("WGSL error: ") == 1 and "/Sim/S" in text and said in text


def test_one_function_may_filter_one_texture_and_not_another(simulate):
    source = rule("smoothly(soft) + tap(array(0.5, 0.5), previous, nearest_clamp) + 1.0", HELPERS)
    sim = simulate(TEXTURES + simulation(update("S", "T", SOFT)), {"S.wgsl": source})
    sim.step(2)
    assert (sim.texture("/T").read() == 2).all()


@pytest.mark.parametrize(
    ("idle", "line", "said"),
    [
        (
            step("Clear", "S", "T", "int lunco:step:repeat = 2"),
            "",
            "/Sim/S.lunco:step:repeat: lunco:step:repeat has no",
        ),
        (update("S", "T", "float inputs:gian = 2", file="Affine"), "", "/Sim/S.inputs:gian"),
        (
            COUNT,
            "double inputs:reset.timeSamples = {6.2: 0, 6.5: 1, 6.8: 0}",
            "/Sim.inputs:reset: has a pulse at 0.108",
        ),
        (
            update("S", "T", "int lunco:step:repeat.timeSamples = {0: 1, 5: 4}", file="Affine"),
            "",
            "lunco:step:repeat keeps its value at time 0",
        ),
        (COUNT, 'token lunco:body:owner = "gpu"', "PhysicsRigidBodyAPI or PointInstancer"),
    ],
    ids=["repeat", "misspelt", "pulse", "sampled", "misplaced"],
)
def test_what_has_no_effect_is_warned_of_once(simulate, idle, line, said):
    sim = simulate(texture("T") + simulation(idle, lines=[line]), AFFINE, {"timeCodesPerSecond": 60})
    assert len(sim.diagnostics) == 1 and said in warnings_of(sim)


@pytest.mark.parametrize(
    ("size", "reading", "warned"),
    [
        ((4, 4), "load_clamp(other, texel + vec2(1, 0))", True),
        ((8, 16), "textureLoad(other, texel, 0)", True),
        ((4, 4), {}, True),
        ((4, 4), {"coordinate": (1, 1)}, False),
        ((4, 4), "load_clamp(other, texel / 2)", False),
        ((9, 8), "load_clamp(other, texel)", False),
        ((8, 1), "load_clamp(other, texel)", False),
    ],
)
def test_the_targets_texel_in_a_texture_of_another_size_is_warned_of(stage, cli, size, reading, warned):
    bind = "rel lunco:bind:other = </Other>"
    if isinstance(reading, str):
        own, files = simulation(update("S", "T", bind)), {"S.wgsl": rule(reading, "var other: texture_2d<f32>;")}
    else:
        own, files = running("L", node("L", "load_texel", texture="other", **reading), step_lines=[bind]), {}
    done = cli("check", stage(texture("T") + texture("Other", size) + own, files))
    assert done.status == 0
    assert (f"loads /Other ({size[0]}×{size[1]}) at the texel of /T (8×8)" in done.err) if warned else not done.err


def test_a_short_pulse_across_a_tick_resets(simulate):
    line = "double inputs:reset.timeSamples = {5.8: 0, 5.9: 1, 6.1: 1, 6.2: 0}"
    sim = simulate(texture("T") + simulation(COUNT, lines=[line]), AFFINE, {"timeCodesPerSecond": 60})
    sim.step(10)
    assert sim.read("/Sim.outputs:step") == 4 and not sim.diagnostics


def test_without_an_adapter_a_stage_can_be_checked_but_not_run(stage, cli, monkeypatch):
    def missing():
        raise gpu.NoAdapterError(Diagnostic("error", NOWHERE, "no GPU adapter was found", "Install a driver."))

    monkeypatch.setattr(gpu, "get_device", missing)
    path = stage(texture("T") + simulation(COUNT, step("Clear", "C", "T")), AFFINE)
    assert cli("check", path).status == 0
    with pytest.raises(lunco.InputError, match=r"stage.usda:\d+: /T: needs the GPU, but no GPU adapter") as caught:
        lunco.open(path)
    assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize(
    ("format", "value", "said"),
    [
        ("r32float", "sqrt(-1.0 - run.time)", "is not a number at texel (5, 2), with 1 texel"),
        ("r16float", "70000.0", "has overflowed r16float at texel (5, 2)"),
        ("rgba16float", "-70000.0", "has overflowed rgba16float at texel (5, 2)"),
        ("rgba16float", "60000.0", ""),
    ],
)
def test_verify_fails_on_a_spoilt_texture(stage, cli, format, value, said):
    source = rule(f"select(0.0, {value}, all(texel == vec2(5, 2)))")
    path = stage(texture("T", format=format) + simulation(update("S", "T")), {"S.wgsl": source})
    done = cli("verify", path, "--until", 0.05, "--json")
    assert done.status == (1 if said else 3)
    assert all(f"/T {said}" in check["detail"] for check in json.loads(done.out)["checks"])
