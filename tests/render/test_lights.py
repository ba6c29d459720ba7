"""Light against physics, in the picture before tone mapping."""

import math
from pathlib import Path

import numpy as np
import pytest

import lunco
from tests.helpers import at, front_camera, material, prim, shaded, warnings_of
from tests.render.lighting import (
    EXPOSURE,
    FILES,
    HALF,
    directions,
    grid,
    light,
    linear,
    lux,
    metered,
    write_grey,
    write_radiance,
)

WALL = metered() + front_camera(EXPOSURE)
X, Y = grid()
NORMALIZE = "bool inputs:normalize = true"


def point(lumens, x, y, height):
    """The lux on the wall, by the inverse square and the cosine."""
    return lumens / (4 * math.pi) * height / np.sqrt((X - x) ** 2 + (Y - y) ** 2 + height**2) ** 3


def test_a_sphere_by_the_inverse_square_and_within_its_range(simulate):
    lamp = NORMALIZE, at((1, -2, 3))
    assert lux(simulate(WALL + light("SphereLight", 1e5, *lamp), FILES)) == pytest.approx(
        point(1e5, 1, -2, 3), rel=HALF
    )
    window = np.clip(1 - (((X - 1) ** 2 + (Y + 2) ** 2 + 9) / 16) ** 2, 0, 1) ** 2
    short = simulate(WALL + light("SphereLight", 1e5, *lamp, "float lunco:light:range = 4"), FILES)
    assert lux(short) == pytest.approx(point(1e5, 1, -2, 3) * window, rel=HALF, abs=0.05)


def test_a_spot_has_its_cone_softness_and_focus(simulate):
    def spot(*lines):
        lamp = light(
            "SphereLight", 1e5, at((0, 0, 4)), "float inputs:shaping:cone:angle = 30", *lines, apis=["ShapingAPI"]
        )
        return simulate(WALL + lamp, FILES)

    angle, bare, sim = np.arctan(np.hypot(X, Y) / 4), point(1e5, 0, 0, 4), spot()
    assert lux(sim) == pytest.approx(bare * (angle < math.pi / 6), rel=HALF)
    sim.write("/L.inputs:light_cone_angle", 0.3)
    assert lux(sim) == pytest.approx(bare * (angle < 0.3), rel=HALF)
    inside = np.clip((30 - np.degrees(angle)) / 15, 0, 1)
    soft = spot("float inputs:shaping:cone:softness = 0.5", "float inputs:shaping:focus = 3")
    assert lux(soft) == pytest.approx(bare * inside**2 * (3 - 2 * inside) * np.cos(angle) ** 3, rel=HALF, abs=0.5)


def test_a_rect_against_the_closed_form(simulate):
    def corner(a, b):
        """The view factor from a point to a parallel rectangle with one corner above it, in units of the height."""
        p, q = np.hypot(1, a), np.hypot(1, b)
        return (a / p * np.arctan(b / p) + b / q * np.arctan(a / q)) / (2 * math.pi)

    def factor(width, height):
        sides = [(i, j) for i in (-1, 1) for j in (-1, 1)]
        return sum(i * j * corner((i * width / 2 - X) / 1.5, (j * height / 2 - Y) / 1.5) for i, j in sides)

    # Not normalised, so the intensity is the lumens of each square metre.
    sim = simulate(
        WALL + light("RectLight", 2e3, "float inputs:width = 3\nfloat inputs:height = 2", at((0, 0, 1.5))), FILES
    )
    assert sim.read("/L.inputs:light_intensity") == 12e3
    assert lux(sim) == pytest.approx(2e3 * factor(3, 2), rel=HALF)
    sim.write("/L.inputs:light_width", 0.5)
    assert lux(sim) == pytest.approx(12e3 * factor(0.5, 2), rel=HALF)
    sim.write("/L.inputs:light_width", 0)
    sim.write("/L.inputs:light_height", 0)
    assert lux(sim) == pytest.approx(12e3 / math.pi * 1.5**2 / (X**2 + Y**2 + 1.5**2) ** 2, rel=2 * HALF)


def test_a_rect_that_stands_through_the_wall_lights_one_side_with_its_upper_half(simulate):
    lamp = light("RectLight", 4e3, "float inputs:width = 2\nfloat inputs:height = 2", at((4, 0, 0), (0, 90, 0)))
    sim, gap = simulate(WALL + lamp, FILES), 4 - X[20]
    # The view factor to a perpendicular rectangle of sides 1 and 1, twice.
    factor = (np.arctan(1 / gap) - gap / np.hypot(1, gap) * np.arctan(1 / np.hypot(1, gap))) / math.pi
    assert lux(sim)[20] == pytest.approx(4e3 * factor, rel=HALF)
    sim.write("/L.inputs:translation_x", -4)
    assert not lux(sim).any()


def test_a_disk_against_the_closed_form(simulate):
    sim = simulate(WALL + light("DiskLight", 1e4, NORMALIZE, "float inputs:radius = 1", at((0, 0, 2))), FILES)
    total = 4 + X**2 + Y**2 + 1
    factor = (1 - (total - 2) / np.sqrt(total**2 - 4 * (X**2 + Y**2))) / 2
    assert lux(sim) == pytest.approx(1e4 / math.pi * factor, rel=HALF)


@pytest.mark.parametrize("reach", [0, 1.2])
@pytest.mark.parametrize(
    "camera",
    [front_camera(EXPOSURE), prim("Camera", "C", EXPOSURE, "float horizontalAperture = 40", at((0, 0, 10)))],
    ids=["orthographic", "perspective"],
)
def test_200_lights_add_up_and_cost_only_where_they_reach(simulate, camera, reach):
    places = np.random.default_rng(5).uniform((-4.5, -4.5, 0.5), (4.5, 4.5, 1), (200, 3))
    small = NORMALIZE, "float inputs:radius = 0.01", f"float lunco:light:range = {reach}"
    lamps = "".join(light("SphereLight", 500, *small, at(place), name=f"L{n}") for n, place in enumerate(places))
    expected = sum(
        point(500, x, y, z)
        * (np.clip(1 - (((X - x) ** 2 + (Y - y) ** 2 + z**2) / reach**2) ** 2, 0, 1) ** 2 if reach else 1)
        for x, y, z in places
    )
    picture = linear(simulate(metered() + camera + lamps, FILES), (41, 41))
    assert picture[..., 0] * 2**10 == pytest.approx(expected, rel=HALF, abs=0.05)
    # A light is listed over a square of twice its reach and a tile, out of the 9 m square that holds them.
    assert picture[..., 3].mean() <= (200 * ((2 * reach * 1.1 + 8 / 24) / 9) ** 2 if reach else 200)


def test_suns_and_even_domes_add_up(simulate):
    suns = light("DistantLight", 300, at(rotate=(60, 0, 0)), name="A") + light("DistantLight", 100, name="B")
    hidden = light("DistantLight", 900, 'token visibility = "invisible"', name="C")
    sim = simulate(WALL + suns + hidden + light("DomeLight", 50), FILES)
    assert lux(sim) == pytest.approx(150 + 100 + 50 * math.pi, rel=HALF)
    sim.write("/C.inputs:visible", 1)
    sim.write("/L.inputs:visible", 0)
    assert lux(sim) == pytest.approx(150 + 100 + 900, rel=HALF)


def sky(*lines, kind="DomeLight", intensity=1024):
    return light(kind, intensity, "asset inputs:texture:file = @sky.hdr@", *lines)


@pytest.mark.parametrize("packed", [False, True])
def test_a_panorama_lights_by_the_cosine(simulate, packed):
    """Luminance of 2 + d·(1, 0, 0) gives π (2 + ⅔ n·(1, 0, 0)) lux."""
    write_radiance("sky.hdr", 2 + np.dstack(directions(64)), packed=packed)
    ball = material("Look", "meter.wgsl") + shaded("B", "double radius = 4", kind="Sphere")
    picture, inside = linear(simulate(ball + sky() + front_camera(EXPOSURE), FILES), (41, 41)), np.hypot(X, Y) < 3.5
    normals = np.dstack([X, Y, np.sqrt(np.abs(16 - X**2 - Y**2))]) / 4
    # RGBE cuts a colour to 8 bits of its brightest part.
    assert picture[inside, :3] == pytest.approx(math.pi * (2 + 2 / 3 * normals[inside]), abs=math.pi * 4 / 256)


@pytest.mark.parametrize(
    ("dome", "up", "seen"),
    [
        (sky(), "Y", lambda x, y, z: (x, y, z)),
        (sky(at(rotate=(0, 90, 0))), "Y", lambda x, y, z: (-z, y, x)),
        (sky(kind="DomeLight_1"), "Z", lambda x, y, z: (x, z, -y)),
    ],
    ids=["plain", "turned", "z-up"],
)
def test_a_panorama_is_the_background(simulate, dome, up, seen):
    write_radiance("sky.hdr", 2 + np.dstack(directions(64)))
    camera = prim("Camera", "C", EXPOSURE, "float horizontalAperture = 100")
    rays = np.dstack(seen(X, Y, np.full_like(X, -4))) / np.sqrt(X**2 + Y**2 + 16)[..., np.newaxis]
    # 8 bits, and beside a pole half of one of the 64 rows.
    assert linear(simulate(dome + camera, metadata={"upAxis": f'"{up}"'}), (41, 41))[..., :3] == pytest.approx(
        2 + rays, abs=4 / 256 + math.pi / 128
    )


def test_an_even_dome_is_seen_only_if_it_asks_and_a_png_is_srgb(simulate):
    write_grey("grey.png", 188)
    for lines, expected in [
        ("", 0),
        ("bool lunco:light:background = true", 1),
        ("asset inputs:texture:file = @grey.png@", 0.5029),
        ("asset inputs:texture:file = @grey.png@\nbool lunco:dome:skybox = false", 0),
    ]:
        sim = simulate(light("DomeLight", 1024, lines) + front_camera(EXPOSURE))
        assert linear(sim, (4, 4))[..., :3] == pytest.approx(expected, rel=HALF)


SURFACE = """#import lunco::pbr_lit
//!@default ior 1.5
//!@default occlusion 1
struct Material { albedo: f32, roughness: f32, metallic: f32, ior: f32, occlusion: f32, clearcoat: f32 }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {
    var surface = pbr_surface(in.world_normal, vec3f(material.albedo), material.roughness, material.metallic, vec3f(0));
    surface.specular = specular_from_ior(material.ior);
    surface.occlusion = material.occlusion;
    surface.clearcoat = material.clearcoat;
    return lit_surface(in, true, surface);
}"""


def surface(simulate, lights):
    """Gives the colour, face on, of a surface with some settings."""
    sim = simulate(WALL + lights, {"meter.wgsl": SURFACE})

    def colour(**settings):
        for name, value in {
            "albedo": 0,
            "roughness": 0,
            "metallic": 0,
            "ior": 1.5,
            "occlusion": 1,
            "clearcoat": 0,
            **settings,
        }.items():
            sim.write(f"/Wall.inputs:{name}", value)
        return linear(sim, (3, 3))[1, 1, 0]

    return colour


def test_a_surface_mirrors_a_panorama_as_sharply_as_it_is_smooth(simulate):
    """The sky is a cap of 30° round the normal, of which a cosine lobe gathers sin² 30°."""
    write_radiance("sky.hdr", np.dstack([directions(128)[2] > math.sqrt(0.75)] * 3).astype(float))
    colour = surface(simulate, sky())
    metal = [colour(albedo=0.8, metallic=1, roughness=roughness) for roughness in (0, 0.3, 0.5, 0.7, 1)]
    assert (metal[0], metal[-1]) == pytest.approx((0.8, 0.8 / 4), rel=0.01) and (np.diff(metal) < 0).all()
    assert colour(ior=2) == pytest.approx(1 / 9, rel=HALF)
    assert colour(ior=2, occlusion=0.5) == pytest.approx(1 / 18, rel=HALF)
    assert colour(ior=1, clearcoat=1) == pytest.approx(0.04, rel=HALF)


def test_a_highlight_has_the_height_of_ggx_and_a_mirror_the_suns_luminance(simulate):
    colour = surface(simulate, light("DistantLight", 1024, "float inputs:angle = 0"))
    assert colour(roughness=0.5) == pytest.approx(0.04 / (4 * math.pi * 0.5**4), rel=HALF)
    colour = surface(simulate, light("DistantLight", 1024, "float inputs:angle = 20"))
    assert colour(albedo=1, metallic=1) == pytest.approx(1 / (math.pi * math.sin(math.radians(10)) ** 2), rel=2 * HALF)


def test_a_cameras_exposure_is_as_usd_defines(simulate):
    lens = "float exposure = 1", "float exposure:time = 0.01", "float exposure:iso = 200", "float exposure:fStop = 8"
    sim = simulate(metered() + light("DistantLight", 1000) + front_camera(*lens), FILES)
    assert linear(sim, (2, 2))[..., 0] == pytest.approx(1000 * 2 * 0.01 * 2 / 64, rel=HALF)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("SphereLight", "bool inputs:shadow:enable = true"),
        ("SphereLight", "asset inputs:shaping:ies:file = @lamp.ies@"),
        ("SphereLight", "float inputs:specular = 0"),
        ("SphereLight", "rel light:filters = </L>"),
        ("RectLight", "asset inputs:texture:file = @sky.exr@"),
        ("DomeLight", "asset inputs:texture:file = @sky.exr@"),
        ("DistantLight", "rel collection:shadowLink:excludes = </L>"),
        ("DistantLight", "color3f inputs:shadow:color = (1, 0, 0)"),
        ("DistantLight", "float inputs:shaping:cone:angle = 20"),
    ],
)
def test_what_has_no_effect_is_named(stage, cli, kind, line):
    lamp = light(kind, 1, line, "float inputs:diffuse = 1", apis=["ShapingAPI", "ShadowAPI"])
    said = cli("check", stage(lamp, {"sky.exr": ""})).err
    assert f"/L.{line.split()[1]}" in said and said.count("has no effect") == 1


@pytest.mark.parametrize(
    ("kind", "line", "warnings"),
    [
        ("DistantLight", "bool inputs:shadow:enable = false", 0),
        ("SphereLight", "float inputs:shaping:cone:angle = 20", 0),
        ("SphereLight", "bool inputs:shadow:enable = true", 1),
    ],
)
def test_shadows_and_shaping_are_known_without_their_schemas(stage, cli, kind, line, warnings):
    assert cli("check", stage(prim(kind, "L", line))).err.count("warning: ") == warnings


def test_bad_lights_are_refused(simulate, refused):
    assert "inputs:width" in refused(light("RectLight", 1, "float inputs:width = -1"))
    assert "cannot find @sky.hdr@, so the dome is even" in warnings_of(simulate(sky()))
    write_radiance("sky.hdr", np.ones((8, 16, 3)), packed=True)
    for broken in (Path("sky.hdr").read_bytes()[:-9], b"not a picture"):
        Path("sky.hdr").write_bytes(broken)
        with pytest.raises(lunco.InputError, match=r"(?s)sky\.hdr.*cannot be read"):
            simulate(sky()).render((4, 4))
