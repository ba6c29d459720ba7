"""UsdPreviewSurface against its specification, in the HDR buffer."""

import math

import numpy as np
import pytest

from tests.helpers import at, prim, warnings_of
from tests.render.networks import CAMERA, glowing, hdr, link, node, png, quad, reader, surface, texture

BLACK, ROUGH = "color3f inputs:diffuseColor = (0, 0, 0)", "float inputs:roughness = 1"
MATT = "color3f inputs:diffuseColor = (1, 1, 1)", "float inputs:ior = 1"
SPECULAR = "int inputs:useSpecularWorkflow = 1"


def sun(turn=(0, 0, 0)):
    """A white Lambertian surface that faces it has luminance 1."""
    return prim("DistantLight", "Sun", f"float inputs:intensity = {math.pi}", "float inputs:angle = 0", at(rotate=turn))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # Face on to both light and eye, GGX of roughness r reflects F0 / (4 r⁴) of what white does.
        ([], [0.18 + 0.04 / 0.25] * 3),
        ([BLACK, ROUGH, "float inputs:ior = 3"], [0.25 / 4] * 3),
        (["color3f inputs:diffuseColor = (0.8, 0.4, 0)", ROUGH, "float inputs:metallic = 1"], [0.2, 0.1, 0]),
        ([BLACK, ROUGH, "color3f inputs:specularColor = (0.8, 0.4, 0)"], [0.01] * 3),
        (
            [SPECULAR, ROUGH, "color3f inputs:specularColor = (0.8, 0.4, 0)", "float inputs:metallic = 1"],
            [0.38, 0.28, 0.18],
        ),
        ([SPECULAR, BLACK, "float inputs:clearcoat = 0.5", "float inputs:clearcoatRoughness = 0.5"], [0.08] * 3),
        ([SPECULAR, BLACK, "color3f inputs:emissiveColor = (3, 0.5, 0)"], [3, 0.5, 0]),
    ],
)
def test_reflectance_face_on(simulate, lines, expected):
    sim = simulate(surface(*lines) + quad() + sun() + CAMERA)
    assert hdr(sim)[0, 0] == pytest.approx(expected, rel=0.003, abs=1e-4) and not warnings_of(sim)


@pytest.mark.parametrize(
    "name", ["metallic", "roughness", "clearcoat", "clearcoatRoughness", "opacity", "ior", "occlusion", "specularColor"]
)
def test_a_texture_does_what_its_value_does(simulate, name):
    png([[[153]]])
    kind, value = ("color3f", "(0.6, 0.6, 0.6)") if name == "specularColor" else ("float", 0.6)
    others = ["float inputs:clearcoat = 1", "float inputs:clearcoatRoughness = 0.3", SPECULAR * (kind == "color3f")]
    others = [line for line in others if f":{name} " not in line]
    rest = quad() + sun() + prim("DomeLight", "Sky", "float inputs:intensity = 1") + CAMERA
    plain, constant, mapped = (
        hdr(simulate(surface(line, *others, nodes=texture()) + rest))[0, 0, 0]
        for line in ("", f"{kind} inputs:{name} = {value}", link(kind, name, "Tex.r"))
    )
    assert mapped == pytest.approx(constant, rel=0.003) and plain != pytest.approx(constant, rel=0.02)


def test_occlusion_dims_the_sky(simulate):
    sky = prim("DomeLight", "Sky", "float inputs:intensity = 1")
    sim = simulate(surface(*MATT, "float inputs:occlusion = 0.25") + quad() + sky + CAMERA)
    assert hdr(sim) == pytest.approx(0.25, rel=0.003)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], [0.25 * 0.8 + 0.01, 0.01, 0.01 + 0.75]),
        (['token inputs:opacityMode = "presence"'], [0.25 * 0.81, 0.0025, 0.0025 + 0.75]),
        (["float inputs:opacityThreshold = 0.25"], [0.81, 0.01, 0.01]),
        (["float inputs:opacityThreshold = 0.26"], [0, 0, 1]),
    ],
)
def test_opacity_over_a_blue_glow(simulate, lines, expected):
    glow = surface(SPECULAR, BLACK, "color3f inputs:emissiveColor = (0, 0, 1)") + quad(at((0, 0, -1)))
    behind = glow.replace("Look", "Glow").replace("Quad", "Behind")
    glass = surface("color3f inputs:diffuseColor = (0.8, 0, 0)", ROUGH, "float inputs:opacity = 0.25", *lines)
    assert hdr(simulate(glass + quad() + behind + sun() + CAMERA))[0, 0] == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("u", "v", "scale", "signs"),
    [
        ((0, 1), (0, 1), 1, (1, 1)),
        ((1, 0), (0, 1), 1, (-1, 1)),
        ((0, 1), (1, 0), 1, (1, -1)),
        ((0, 1), (0, 1), -1, (-1, 1)),
    ],
)
def test_a_normal_map_tilts_towards_u_and_v_even_when_mirrored(simulate, u, v, scale, signs):
    png([[[204, 166, 218]]])
    unpack = "float4 inputs:scale = (2, 2, 2, 1)", "float4 inputs:bias = (-1, -1, -1, 0)"
    nodes = texture('token inputs:sourceColorSpace = "raw"', *unpack)
    look = surface(*MATT, link("normal3f", "normal", "Tex.rgb"), nodes=nodes)
    sim = simulate(look + quad(at(scale=(scale, 1, 1)), u=u, v=v) + sun((-20, 30, 0)) + CAMERA)
    normal = (np.array([204, 166, 218]) / 127.5 - 1) * (*signs, 1)
    up, right = np.radians([20, 30])
    light = np.cos(up) * np.sin(right), np.sin(up), np.cos(up) * np.cos(right)
    assert hdr(sim, 8)[4, 4] == pytest.approx([normal @ light / np.linalg.norm(normal)] * 3, rel=0.003)


def test_a_reader_gives_vertex_colours_or_its_fallback(simulate):
    look = glowing(reader("R", "float3", "displayColor", "float3 inputs:fallback = (0, 0, 0.5)"), "R.result")
    colours = (
        'color3f[] primvars:displayColor = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)] (interpolation = "vertex")'
    )
    assert hdr(simulate(look + quad(colours) + CAMERA))[1, 1] == pytest.approx([0.75, 0.25, 0], abs=0.001)
    assert hdr(simulate(look + quad() + CAMERA))[1, 1].tolist() == [0, 0, 0.5]


def test_a_reader_gives_an_instances_colour(simulate):
    look = glowing(reader("R", "float3", "displayColor"), "R.result")
    lines = "rel prototypes = </Many/Quad>", "int[] protoIndices = [0]", "point3f[] positions = [(0, 0, 0)]"
    colours = 'color3f[] primvars:displayColor = [(0.25, 1, 0)] (interpolation = "vertex")'
    sim = simulate(look + prim("PointInstancer", "Many", *lines, colours, quad()) + CAMERA)
    assert hdr(sim)[0, 0].tolist() == [0.25, 1, 0]


MATERIALX = prim(
    "Material", "Look", "token outputs:mtlx:surface.connect = </Look/S.outputs:out>", node("S", "ND_standard_surface")
)
TWO_SETS = texture() + texture(name="B", st="Uv2.result") + reader("Uv2", "float2", "st2")
ST2 = 'texCoord2f[] primvars:st2 = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")'


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (surface("float inputs:displacement = 0.1") + quad(), 0, "displacement is not supported"),
        (MATERIALX + quad(), 0, "MaterialX is not supported"),
        (
            glowing(node("N", "ND_noise3d_color3"), "N.out") + quad(),
            0,
            "ND_noise3d_color3 (MaterialX) is not supported",
        ),
        (surface("float inputs:roughnes = 0.1") + quad(), 0, "names: roughness"),
        (glowing(texture()) + quad().replace("texCoord2f[]", "#"), 0, "has no primvars:st"),
        (
            surface(link("float", "ior", "Tex.r"), link("float", "metallic", "B.r"), nodes=TWO_SETS) + quad(ST2),
            0,
            "several uv sets",
        ),
        (glowing(texture('token inputs:wrapS = "repaet"')) + quad(), 2, "names: repeat"),
        (glowing(texture(), "Tex.red") + quad(), 2, "has no output red"),
        (glowing("", "Nothing.rgb") + quad(), 2, "does not exist"),
        (glowing(reader("R", "float", "heat"), "R.result") + quad(), 2, "Use a UsdPrimvarReader_float3"),
        (
            glowing(texture(st="T.result") + node("T", "UsdTransform2d", link("float2", "in", "T.result"))) + quad(),
            2,
            "cycle",
        ),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_check_names_what_cannot_be_drawn_without_a_device(stage, cli, monkeypatch, text, status, said):
    monkeypatch.setattr("lunco.render.renderer.Renderer", None)
    png([[[0]]])
    done = cli("check", stage(text))
    assert done.status == status and said in done.err
