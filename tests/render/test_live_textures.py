from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lunco.errors import InputError
from lunco.live_textures import FORMATS
from lunco.render import view_from
from lunco.render.keyframes import Keyframes
from lunco.simulation.twin import assemble
from lunco.viewer.live import Live
from tests.fields.kit import HERE, rule, simulation, step, texture, update
from tests.helpers import at, hdr, material, prim, warnings_of
from tests.render.live import SAMPLED, fill, fragment, screen
from tests.render.networks import CAMERA, glowing, link, node, quad

NEAREST, REPEAT = 'token lunco:texture:filter = "nearest"', 'token lunco:texture:wrap = "repeat"'
CORNERS = np.array([[0.2, 0.4], [0.6, 1.0]])
COUNTING = screen("r32float") + simulation(update("Count", "T")), SAMPLED | {"Count.wgsl": rule(f"{HERE}.r + 1.0")}


@pytest.mark.parametrize("format", FORMATS)
def test_row_0_is_at_the_top_in_every_format(simulate, format):
    sim, channels = simulate(screen(format, NEAREST), SAMPLED), FORMATS[format][0]
    texels = np.stack([CORNERS, CORNERS.T, 1 - CORNERS, CORNERS], axis=2)
    fill(sim, texels[..., :channels])
    texels[..., channels:] = 0
    assert hdr(sim, (4, 4)) == pytest.approx(texels[..., :3].repeat(2, 0).repeat(2, 1), abs=1e-3)
    assert sim.diagnostics == ()


@pytest.mark.parametrize(
    ("lines", "shader", "expected"),
    [
        ([], [], [0, 0.25, 0.75, 1, 1, 1, 1, 1]),
        ([REPEAT], [], [0.25, 0.25, 0.75, 0.75] * 2),
        ([NEAREST, REPEAT], [], [0, 0, 1, 1] * 2),
        ([NEAREST], ['token inputs:own = "mirror"'], [0, 0, 1, 1, 1, 1, 0, 0]),
    ],
)
def test_a_sampler_has_its_textures_filter_and_wrap(simulate, lines, shader, expected):
    sim = simulate(screen("r16float", *lines, size=(2, 1), shader=shader, u=(0, 2)), SAMPLED)
    fill(sim, [[0, 1]])
    assert hdr(sim, (8, 8))[4, :, 0] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("read", "period"), [("load_bilinear", None), ("load_bilinear_repeat", 1)])
def test_bilinear_reads_of_32_bit_floats(simulate, read, period):
    files = {"look.wgsl": fragment(f"{read}(map, in.uv)", "#import lunco::texels\nvar map: texture_2d<f32>;")}
    sim, texels = simulate(screen("r32float", size=(3, 3), u=(-1, 2)), files), np.random.default_rng(0).random((3, 3))
    fill(sim, texels)
    middles, pixels = (np.arange(3) + 0.5) / 3, (np.arange(24) + 0.5) / 24
    rows = np.array([np.interp(3 * pixels - 1, middles, row, period=period) for row in texels])
    expected = np.array([np.interp(pixels, middles, column, period=period) for column in rows.T]).T
    assert hdr(sim, (24, 24))[..., 0] == pytest.approx(expected, abs=1e-3)


def test_the_field_look_maps_its_range(simulate):
    lines = "float inputs:low = 250\nfloat inputs:high = 350\nint inputs:ramp = 3\nint inputs:channel = 1"
    look = material("Look", "lunco://wgsl/field.wgsl", "rel lunco:bind:field = </T>", lines)
    sim = simulate(texture("T", (2, 1), "rg32float") + look + quad() + CAMERA)
    fill(sim, [[[0, 270], [0, 370]]])
    assert hdr(sim, (4, 4))[0, :, 0] == pytest.approx([0.2, 0.45, 0.95, 1], abs=1e-3)
    sim.write("/Quad.inputs:smoothing", 0)
    assert hdr(sim, (4, 4))[0, :, 0] == pytest.approx([0.2, 0.2, 1, 1], abs=1e-3)


def test_a_uv_texture_takes_one_in_place_of_its_file(simulate):
    tex = node("Tex", "UsdUVTexture", "rel lunco:bind:file = </T>", link("float2", "st", "Uv.result"))
    sim = simulate(texture("T", (2, 2), "r32float", REPEAT) + glowing(tex) + quad(u=(0, 2)) + CAMERA)
    fill(sim, CORNERS)
    assert hdr(sim, (8, 8))[::4, ::2, 0] == pytest.approx(np.tile(CORNERS, 2), abs=1e-3)
    assert sim.diagnostics == ()


def test_a_gprim_binds_its_own_even_of_another_format(simulate):
    other = quad("rel lunco:bind:map = </U>", at((1, 0, 1))).replace('"Quad"', '"Other"')
    body = screen("r8unorm", "double4 lunco:texture:clear = (0.2, 0, 0, 0)") + other
    sim = simulate(body + texture("U", (1, 1), "r32float", "double4 lunco:texture:clear = (7, 0, 0, 0)"), SAMPLED)
    assert hdr(sim, (2, 2))[0, :, 0] == pytest.approx([0.2, 7], abs=1e-3)
    assert sim.diagnostics == ()


def test_pictures_show_the_present_half_and_keyframes_their_own_tick(simulate):
    sim = simulate(*COUNTING)
    keyframes = Keyframes(sim._twin.sinks.device_states)
    for tick in range(4):
        assert (hdr(sim, (2, 2))[..., 0] == tick).all()
        keyframes.keep(tick)
        sim.step()
    with keyframes.showing(1):
        assert (hdr(sim, (2, 2))[..., 0] == 1).all()
    assert (hdr(sim, (2, 2))[..., 0] == 4).all() and (sim.texture("/T").read() == 4).all()


@pytest.mark.parametrize(
    ("steps", "tick"), [((), 3), ((step("Camera", "See", "U", "rel lunco:step:camera = </Camera>"),), 0)]
)
def test_a_saved_look_shows_the_run_and_restarts_it_only_if_a_camera_step_sees_it(stage, steps, tick):
    file = stage(screen("r32float") + texture("U") + simulation(update("Count", "T"), *steps), COUNTING[1])
    with closing(Live(lambda values: assemble(file, values=values))) as live:
        live.step(3)
        Path("look.wgsl").write_text(SAMPLED["look.wgsl"].replace("in.uv)", "in.uv) + 10.0"))
        for now in range(3):
            live.update(now)
        twin, slots = live.twin, live.slots()
        picture = twin.renderer.paint(slots, 0, view_from(twin.sinks, slots, None, 1), (2, 2)).linear()
        assert live.tick == tick and (picture[..., 0] == tick + 10).all()


def test_verify_pictures_an_earlier_tick_with_its_own_texels(stage, cli):
    files = COUNTING[1] | {"Count.wgsl": rule(f"{HERE}.r + 0.25")}
    cli("verify", stage(COUNTING[0], files), "--until", 4 / 60, "-o", "out")
    assert [Image.open(f"out/{name}.png").getpixel((640, 360))[0] for name in ("start", "end")] == [0, 255]


def test_a_sampler_that_filters_cannot_read_32_bit_floats(refused):
    head = "var map: texture_2d<f32>;\nvar image: texture_2d<f32>;\nvar own: sampler;"
    files = {"look.wgsl": fragment("textureSample(image, own, in.uv) * textureSample(map, own, in.uv)", head)}
    assert "/T, which is r32float and cannot be filtered" in refused(screen("r32float"), files)


def test_nor_can_it_by_way_of_a_function(simulate):
    head = """var image: texture_2d<f32>; var map: texture_2d<f32>; var own: sampler;
    fn corner(s: sampler, t: texture_2d<f32>) -> vec4f { return textureSample(t, s, vec2f(0.0)); }"""
    sim = simulate(
        screen("r32float"), {"look.wgsl": fragment("textureSample(image, own, in.uv) * corner(own, map)", head)}
    )
    with pytest.raises(InputError, match="/T, which is r32float and cannot be filtered"):
        sim.render((2, 2))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("rel lunco:bind:mop = </T>", "names no texture of look.wgsl"),
        ("rel lunco:bind:map = </Camera>", "which is no LunCoTexture"),
        ('string lunco:bind:map = "/T"', "is an attribute"),
    ],
)
def test_a_wrong_bind_is_refused(refused, line, said):
    assert said in refused(texture("T") + material("Look", "look.wgsl", line) + quad() + CAMERA, SAMPLED)


def test_a_bind_that_nothing_reads_is_reported(simulate):
    sim = simulate(texture("T") + prim("Cube", "Box", "rel lunco:bind:map = </T>"))
    assert "lunco:bind:map has no effect" in warnings_of(sim)
