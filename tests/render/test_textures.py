"""UsdUVTexture and UsdTransform2d against the UsdPreviewSurface specification, in the HDR buffer."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pxr import UsdUtils

import lunco
from lunco.render import textures
from lunco.text import noting_files
from tests.helpers import material, prim, warnings_of
from tests.render.networks import CAMERA, decoded, glowing, hdr, link, node, png, quad, reader, surface, texture

#: Half a level of 8-bit sRGB near white is 0.0045, and a device may decode that far off.
CLOSE = {"abs": 0.0045}
RAW = 'token inputs:sourceColorSpace = "raw"'
SRGB = 'token inputs:sourceColorSpace = "sRGB"'
CORNERS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [128, 64, 10]]])
REPEAT = 'token inputs:wrapS = "repeat"\ntoken inputs:wrapT = "repeat"'


def test_an_image_stands_upright_and_is_decoded_from_srgb(simulate):
    png(CORNERS)
    sim = simulate(glowing(texture()) + quad() + CAMERA)
    assert hdr(sim) == pytest.approx(decoded(CORNERS / 255), **CLOSE) and not warnings_of(sim)


@pytest.mark.parametrize(
    ("texel", "depth", "setting", "chunks", "expected"),
    [
        ([128, 64, 200], 8, RAW, [], [128 / 255, 64 / 255, 200 / 255, 1]),
        ([128, 64, 200, 100], 8, "", [], [*decoded([128 / 255, 64 / 255, 200 / 255]), 100 / 255]),
        ([128, 128, 128], 8, "", [(b"gAMA", struct.pack(">I", 100000))], [128 / 255] * 3 + [1]),
        ([128], 8, "", [], [128 / 255] * 3 + [1]),
        ([128], 8, "", [(b"sRGB", b"\0")], [decoded(128 / 255)] * 3 + [1]),
        ([128, 51], 8, SRGB, [], [decoded(128 / 255)] * 3 + [0.2]),
        ([32768] * 3, 16, SRGB, [], [decoded(0.5)] * 3 + [1]),
    ],
)
def test_colour_spaces_and_channels(simulate, texel, depth, setting, chunks, expected):
    png([[texel]], depth=depth, chunks=chunks)
    rgb, alpha = (hdr(simulate(glowing(texture(setting), f"Tex.{c}") + quad() + CAMERA))[0, 0] for c in ("rgb", "a"))
    assert [*rgb, alpha[0]] == pytest.approx(expected, **CLOSE)


@pytest.mark.parametrize("texel", [[300], [300, 9], [300, 77, 40000], [300, 77, 40000, 9]])
def test_sixteen_bits_keep_their_low_byte(simulate, texel):
    png([[texel]], depth=16)
    expected = np.array(texel[:3] if len(texel) > 2 else texel[:1] * 3) / 65535
    assert hdr(simulate(glowing(texture()) + quad() + CAMERA))[0, 0] == pytest.approx(expected, rel=2**-9)


def test_scale_and_bias_come_before_the_channel(simulate):
    png([[[0, 51, 0]]])
    lines = RAW, "float4 inputs:scale = (1, 3, 1, 1)", "float4 inputs:bias = (0, 2, 0, 0)"
    assert hdr(simulate(glowing(texture(*lines), "Tex.g") + quad() + CAMERA)) == pytest.approx(2.6, **CLOSE)


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [
        ("repeat", [0.2, 1, 0.2, 1, 0.2, 1]),
        ("mirror", [1, 0.2, 0.2, 1, 1, 0.2]),
        ("clamp", [0.2, 0.2, 0.2, 1, 1, 1]),
        ("black", [0, 0, 0.2, 1, 0, 0]),
        ("useMetadata", [0, 0, 0.2, 1, 0, 0]),
    ],
)
def test_wrap_modes(simulate, wrap, expected):
    png([[[51], [255]]])
    sim = simulate(glowing(texture(f'token inputs:wrapS = "{wrap}"')) + quad(u=(-1, 2)) + CAMERA)
    assert hdr(sim, 6)[3, :, 0] == pytest.approx(expected, **CLOSE)


def test_transforms_scale_then_turn_anticlockwise_then_move(simulate):
    """The image's texels are their own coordinates."""
    centres = (np.arange(64) + 0.5) / 64 * 65535
    png(np.dstack([*np.meshgrid(centres, centres[::-1]), np.zeros((64, 64))]), depth=16)
    moves = "float2 inputs:scale = (0.5, 0.25)", "float inputs:rotation = 90", "float2 inputs:translation = (0.5, 0.1)"
    first = node("First", "UsdTransform2d", link("float2", "in", "Uv.result"), *moves)
    second = node("Second", "UsdTransform2d", link("float2", "in", "First.result"), "float2 inputs:scale = (2, 1)")
    picture = hdr(simulate(glowing(texture(st="Second.result") + first + second) + quad() + CAMERA), 64)
    u, v = 16.5 / 64, 1 - 8.5 / 64
    assert picture[8, 16, :2] == pytest.approx([2 * (0.5 - 0.25 * v), 0.1 + 0.5 * u], abs=0.002)


def test_a_distant_chequer_keeps_its_luminance(simulate):
    png(np.indices((64, 64)).sum(axis=0)[..., np.newaxis].repeat(3, axis=2) % 2 * 255)
    assert hdr(simulate(glowing(texture(REPEAT)) + quad() + CAMERA), 4) == pytest.approx(0.5, **CLOSE)


def test_stripes_survive_being_squeezed_along_their_length(simulate):
    """Squeezed eight times along v. An isotropic filter would take a level at which they are grey."""
    png(np.tile(np.arange(64) // 4 % 2 * 255, (64, 1))[..., np.newaxis])
    row = hdr(simulate(glowing(texture(REPEAT)) + quad(v=(0, 8)) + CAMERA), 64)[32, :, 0]
    assert row[1::8].max() < 0.1 and row[5::8].min() > 0.9


def damage(kind):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    noise.save("t.png", kind)
    Path("t.png").write_bytes(Path("t.png").read_bytes()[:1500])


@pytest.mark.parametrize(
    ("make", "file", "said"),
    [
        (lambda: None, "t.png", "cannot find @t.png@"),
        (lambda: Path("t.png").write_text("text"), "t.png", "t.png is no PNG"),
        (lambda: damage("PNG"), "t.png", "t.png is damaged"),
        (lambda: damage("JPEG"), "t.png", "t.png is damaged"),
        (lambda: None, "t.<UDIM>.png", "UDIM tiles are not supported"),
    ],
)
def test_an_unreadable_image_is_reported_and_gives_its_fallback(simulate, make, file, said):
    make()
    sim = simulate(glowing(texture("float4 inputs:fallback = (0.25, 2, 0, 1)", file=file)) + quad(u=(2, 3)) + CAMERA)
    assert said in warnings_of(sim) and "/Look/Tex.inputs:file" in warnings_of(sim)
    assert hdr(sim)[0, 0].tolist() == [0.25, 2, 0]


def test_an_oversized_image_is_reduced(simulate):
    png(np.repeat([[[51], [255]]], 10000, axis=1))
    sim = simulate(glowing(texture()) + quad() + CAMERA)
    assert "is 20000x1" in warnings_of(sim) and hdr(sim, 16)[8, ::15, 0] == pytest.approx([0.2, 1], **CLOSE)


def test_an_image_is_watched_and_uploaded_once(simulate, monkeypatch):
    png(CORNERS)
    uploads, real = [], textures.mipmaps
    monkeypatch.setattr(textures, "mipmaps", lambda each: uploads.append(each.file) or real(each))
    first = surface(link("color3f", "diffuseColor", "Tex.rgb"), link("float", "roughness", "Tex.g"), nodes=texture())
    second = (glowing(texture(REPEAT)) + quad()).replace("Look", "Other").replace("Quad", "Second")
    with noting_files() as files:
        hdr(simulate(first + quad() + second + CAMERA))
    assert [file for file in uploads if file] == [Path("t.png").resolve()] and Path("t.png").resolve() in files


def test_an_image_inside_a_usdz(stage):
    png(CORNERS)
    assert UsdUtils.CreateNewUsdzPackage(str(stage(glowing(texture()) + quad() + CAMERA)), "packed.usdz")
    Path("t.png").unlink()
    with lunco.open("packed.usdz") as sim:
        assert hdr(sim) == pytest.approx(decoded(CORNERS / 255), **CLOSE)


def test_values_and_outputs_pass_through_interfaces(simulate):
    png([[[51] * 3]])
    inner = texture(
        RAW,
        "asset inputs:file.connect = </Look/Graph.inputs:image>",
        "float4 inputs:scale.connect = </Look.inputs:gain>",
        file="",
        st="Graph/Uv.result",
    ) + reader("Uv", "float2", "wrong", "string inputs:varname.connect = </Look.inputs:uvs>")
    graph = prim(
        "NodeGraph",
        "Graph",
        "asset inputs:image.connect = </Look.inputs:image>",
        "color3f outputs:out.connect = </Look/Graph/Tex.outputs:rgb>",
        inner,
    )
    interface = 'asset inputs:image = @t.png@\nfloat4 inputs:gain = (1, 2, 3, 1)\nstring inputs:uvs = "map1"\n'
    sim = simulate(glowing(interface + graph, "Graph.out") + quad(primvar="map1") + CAMERA)
    assert hdr(sim)[0, 0] == pytest.approx([0.2, 0.4, 0.6], **CLOSE) and not warnings_of(sim)
    assert sim._twin.sinks.scene.gprims[0].look.uv_set == "map1"


SAMPLING = """@group(#{MATERIAL_BIND_GROUP}) @binding(7) var NAME: texture_2d<f32>;
var tiling: sampler;
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f { return textureSample(NAME, tiling, in.uv); }"""


@pytest.mark.parametrize(
    ("name", "lines", "expected"),
    [
        ("albedo_map", "asset inputs:albedoMap = @t.png@", decoded(CORNERS / 255)),
        ("albedo_map", 'asset inputs:albedo_map = @t.png@ (colorSpace = "raw")', CORNERS / 255),
        ("normal_map", 'asset inputs:normal_map = @t.png@\ntoken inputs:tiling = "mirror"', CORNERS[:, ::-1] / 255),
        ("albedo_map", "", np.ones((2, 2, 3))),
        ("normal_map", "", np.full((2, 2, 3), [0.5, 0.5, 1])),
    ],
)
def test_a_wgsl_material_samples_its_assets_or_a_stand_in(simulate, name, lines, expected):
    png(CORNERS)
    sim = simulate(
        material("Look", "s.wgsl", lines) + quad(u=(1, 2)) + CAMERA, {"s.wgsl": SAMPLING.replace("NAME", name)}
    )
    assert hdr(sim) == pytest.approx(expected, **CLOSE) and not warnings_of(sim)


def test_coordinates_from_a_uniform_leave_no_seam_between_triangles(simulate):
    png(np.indices((16, 16)).sum(axis=0)[..., np.newaxis] % 2 * 255)
    shader = "struct Material { tiles: f32 }\n" + SAMPLING.replace("in.uv", "in.uv * material.tiles")
    look = material("Look", "s.wgsl", "asset inputs:NAME = @t.png@", "float inputs:tiles = 0.5")
    picture = hdr(simulate(look + quad() + CAMERA, {"s.wgsl": shader}), 8)
    assert picture[..., 0] == pytest.approx(np.indices((8, 8)).sum(axis=0) % 2, **CLOSE)
