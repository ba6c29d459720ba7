import math

import numpy as np
import pytest

from tests.helpers import RED, at, body, front_camera, gravity, material, prim, program, shaded, srgb, wire

#: Has neither a binding nor an import, and gives three numbers for a vec4.
STRUT = """//!@ui      base_color  color "Strut colour"
//!@default base_color  0.55,0.57,0.60
//!@ui      load_frac   0 1   "Load fraction (driven)"
//!@default load_frac   0.0
struct Material {
    base_color: vec4<f32>,
    load_frac:  f32,
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let hot = vec3<f32>(1.0, 0.15, 0.05);
    return vec4<f32>(mix(material.base_color.rgb, hot, material.load_frac), 1.0);
}
"""
FLAT = """//!@default tint 1,0,0
struct Material { tint: vec4f }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f { return material.tint; }"""
FILES = {"strut.wgsl": STRUT, "flat.wgsl": FLAT, "red.wgsl": RED}
UNLIT = material("Look", "flat.wgsl")


def pixel(picture, x, y=0.0):
    """At a point in metres, in a square picture of `front_camera()`."""
    side = len(picture)
    return picture[int((0.5 - y / 8) * side), int((0.5 + x / 8) * side), :3].astype(float)


def covered(sim):
    """The area in m² that red covers, and its centre."""
    sim.render((400, 400))
    red = sim._twin.renderer.target.linear()[..., 0].astype(float)
    metres = (np.arange(400) + 0.5) / 50 - 4
    total = red.sum() or 1
    return red.sum() / 50**2, red.sum(axis=0) @ metres / total, -red.sum(axis=1) @ metres / total


def test_each_gprim_has_its_own_uniforms_in_one_buffer_and_pipeline(simulate):
    driven = shaded("A", at((-2, 0, 0)), wire("load_frac", "/C.outputs:y"))
    sim = simulate(
        material("Look", "strut.wgsl")
        + driven
        + shaded("B", at((2, 0, 0)))
        + program("C", "Clock.mo")
        + front_camera(),
        FILES,
    )
    sim.run(0.5)
    picture, base = sim.render((64, 64)), np.array([0.55, 0.57, 0.6])
    assert picture.shape == (64, 64, 4) and picture.dtype == np.uint8 and (picture[..., 3] == 255).all()
    assert pixel(picture, -2) == pytest.approx(srgb((base + np.array([1, 0.15, 0.05])) / 2), abs=1)
    assert pixel(picture, 2) == pytest.approx(srgb(base), abs=1)
    assert sim.read("/B.inputs:base_color") == (*base, 1)
    (materials,) = sim._twin.renderer.materials.values()
    assert len(materials.pipelines) == 1 and len(materials.offsets) == 2


def test_the_precedence_of_a_uniforms_values(simulate):
    names = ["wired", "on_gprim", "primvar", "on_shader", "by_interface", "annotated"]
    shader = (
        "".join(f"//!@default {name} 1\n" for name in names)
        + "//!@default display_color 1,1,1\n//!@engine display_color\n"
    )
    shader += RED.replace(
        "level: f32", "".join(f"{name}: f32, " for name in names) + "display_color: vec3f, level: f32"
    )
    inputs = [f"float inputs:{name} = 2" for name in ("wired", "onGprim", "primvar", "onShader", "byInterface")]
    look = material("Look", "s.wgsl", *inputs, wire("byInterface", "/Look.inputs:outer", kind="float"))
    look = look.replace("token outputs:surface", "float inputs:outer = 6\ntoken outputs:surface")
    own = [
        f"float {name}"
        for name in ("inputs:wired = 4", "inputs:onGprim = 4", "primvars:on_gprim = 3", "primvars:primvar = 3")
    ]
    box = shaded(
        "B", *own, wire("wired", "/G.outputs:y", kind="float"), "color3f[] primvars:displayColor = [(0.1, 0.2, 0.3)]"
    )
    sim = simulate(look + box + program("G", "Gain.mo", "double inputs:u = 2.5"), {"s.wgsl": shader})
    values = [sim.read(f"/B.inputs:{name}") for name in (*names, "display_color", "level")]
    assert values == [5, 4, 3, 2, 6, 1, (0.1, 0.2, 0.3), 0]


@pytest.mark.parametrize("exposure", [-12, 5])
def test_an_unlit_red_is_plain_red_under_any_camera(simulate, exposure):
    sim = simulate(UNLIT + shaded("B") + front_camera(f"float exposure = {exposure}"), FILES)
    assert list(pixel(sim.render((16, 16)), 0)) == [255, 0, 0]


def test_brighter_than_white_stays_ordered(simulate):
    sim, greens = simulate(UNLIT + shaded("B") + front_camera(), FILES), []
    for scale in (1, 4, 16, 1e6):
        sim.write("/B.inputs:tint", (scale, 0.2 * scale, 0))
        greens.append(pixel(sim.render((16, 16)), 0)[1])
    assert (np.diff(greens) > 0).all()


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", (0, 0.8, 0)),
        ("float[] primvars:displayOpacity = [0.5]", (0.75, 0.2, 0)),
        ("bool lunco:surface:additive = true", (1, 0.2, 0)),
    ],
)
def test_opaque_blended_and_additive(simulate, setting, expected):
    front = shaded("A", at((0, 0, 3)), "float4 inputs:tint = (0, 0.8, 0, 0.25)", setting)
    sim = simulate(UNLIT + front + shaded("B") + front_camera(), FILES)
    assert pixel(sim.render((16, 16)), 0) == pytest.approx(srgb(expected), abs=1)


L_SHAPE = """int[] faceVertexCounts = [6]
int[] faceVertexIndices = [0, 1, 2, 3, 4, 5]
point3f[] points = [(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)]
"""
ROUND = 'double radius = 1\ndouble height = 3\nuniform token axis = "{}"'


@pytest.mark.parametrize(
    ("kind", "lines", "expected"),
    [
        ("Cube", at((1, 0, 0), scale=(-1, 2, 1)), (8, 1, 0)),
        ("Sphere", "double radius = 2", (4 * math.pi, 0, 0)),
        ("Cylinder", ROUND.format("Z"), (math.pi, 0, 0)),
        ("Cylinder", ROUND.format("X"), (6, 0, 0)),
        ("Cone", ROUND.format("X"), (3, -0.5, 0)),
        ("Cone", ROUND.format("Y"), (3, 0, -0.5)),
        ("Capsule", ROUND.format("Y"), (6 + math.pi, 0, 0)),
        ("Plane", "double width = 20\ndouble length = 2", (16, 0, 0)),
        (
            "Plane",
            'double width = 20\ndouble length = 2\nuniform token axis = "Y"\n' + at(rotate=(90, 0, 0)),
            (16, 0, 0),
        ),
        ("Mesh", L_SHAPE, (3, 5 / 6, 5 / 6)),
        ("Mesh", L_SHAPE + 'uniform token orientation = "leftHanded"', (0, 0, 0)),
        (
            "Mesh",
            L_SHAPE + 'uniform token orientation = "leftHanded"\nuniform bool doubleSided = true',
            (3, 5 / 6, 5 / 6),
        ),
        ("Mesh", "", (0, 0, 0)),
        ("Cube", 'token visibility = "invisible"', (0, 0, 0)),
        ("Cube", 'uniform token purpose = "guide"', (0, 0, 0)),
    ],
)
def test_silhouettes(simulate, kind, lines, expected):
    sim = simulate(UNLIT + shaded("S", lines, kind=kind) + front_camera(), FILES)
    assert covered(sim) == pytest.approx(expected, rel=0.006, abs=0.005)


def test_a_perspective_camera_has_its_focal_length(simulate):
    camera = prim("Camera", "Camera", "float focalLength = 50\nfloat horizontalAperture = 40", at((0, 0, 11)))
    assert covered(simulate(UNLIT + shaded("S", at((1, 1, 0))) + camera, FILES)) == pytest.approx((4, 1, 1), abs=0.01)


def test_transforms_are_sinks_below_a_body_far_from_the_origin(simulate):
    child = shaded("S", at((1, 0, 0)), wire("scale_x", "/C.outputs:y"), wire("translation_y", "/C.outputs:y"))
    carrier = body(
        "Xform", "B", "float physics:mass = 1", "vector3f physics:velocity = (-2, 0, 0)", at((1.7e9, 0, 0)), child
    )
    sim = simulate(
        gravity(0) + UNLIT + carrier + program("C", "Clock.mo") + front_camera(position=(1.7e9, 0, 10)), FILES
    )
    sim.run(1.5)
    assert covered(sim) == pytest.approx((6, -2, 1.5), abs=0.01)


@pytest.mark.parametrize("size", [(90, 30), (30, 90)])
def test_with_no_camera_the_view_holds_the_subject_and_not_the_ground(simulate, size):
    ground = prim(
        "Plane", "Ground", 'uniform token axis = "Y"', "double width = 900\ndouble length = 900", at((0, -9, 0))
    )
    red = simulate(UNLIT + shaded("S", at((50, 0, 7))) + ground, FILES).render(size)[..., 0] > 0
    assert red.sum() > 200 and red.sum() == red[1:-1, 1:-1].sum()


WALL = prim("Plane", "Wall", "double width = 20\ndouble length = 20", "color3f[] primvars:displayColor = [(0.6, 0, 0)]")


def diffuse_lux(sim, x=0.0):
    """The illuminance that the wall shows. Its green has no albedo, so it holds the specular part alone."""
    sim.render((201, 201))
    red, green, *_ = sim._twin.renderer.target.linear()[100, round(100 + x / 8 * 201)].astype(float)
    return (red - green) * math.pi / 0.6 * 2**10


def test_a_distant_light_gives_its_lux_by_the_cosine(simulate):
    sun = prim(
        "DistantLight", "Sun", "float inputs:intensity = 500", "float inputs:exposure = 1", at(rotate=(0, 60, 0))
    )
    sim = simulate(WALL + sun + front_camera("float exposure = -10"))
    assert diffuse_lux(sim) == pytest.approx(500, rel=2e-3)
    assert sim.read("/Sun.outputs:sun_azimuth") == pytest.approx(math.pi / 3)
    sim.write("/Sun.inputs:sun_elevation", math.pi / 3)
    assert diffuse_lux(sim) == pytest.approx(250, rel=2e-3)


def test_a_sphere_light_gives_its_lumens_by_the_inverse_square(simulate):
    lamp = prim("SphereLight", "L", "float inputs:intensity = 4e5", "float inputs:radius = 0.25", at((0, 0, 2)))
    sim = simulate(WALL + lamp + front_camera("float exposure = -10"))
    assert diffuse_lux(sim) == pytest.approx(1e5 / (4 * math.pi * 4), rel=2e-3)
    sim.write("/L.inputs:light_intensity", 5e4)
    sim.write("/L.inputs:translation_z", 3)
    assert diffuse_lux(sim, 50 * 8 / 201) == pytest.approx(
        5e4 / (4 * math.pi) * 3 / math.hypot(3, 50 * 8 / 201) ** 3, rel=2e-3
    )
    sim.write("/L.inputs:light_color_r", 0)
    assert pixel(sim.render((16, 16)), 0)[0] == 0


def test_a_preview_surface_under_a_dome(simulate):
    inputs = 'uniform token info:id = "UsdPreviewSurface"\ncolor3f inputs:diffuseColor = (0, 0.4, 0)'
    inputs += "\ncolor3f inputs:emissiveColor = (0, 0, 0.2)"
    look = prim(
        "Material",
        "Look",
        wire("outputs:surface", "/Look/S.outputs:surface", kind="token"),
        prim("Shader", "S", inputs),
    )
    sim = simulate(look + shaded("B") + prim("DomeLight", "Sky") + front_camera())
    assert pixel(sim.render((16, 16)), 0) == pytest.approx(srgb([0, 0.4, 0.2]), abs=1)


def test_an_empty_stage_is_black(simulate):
    assert not simulate("").render((8, 8))[..., :3].any()
