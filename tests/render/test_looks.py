"""The shipped shader library, against closed forms and published colours."""

import math

import numpy as np
import pytest

from tests.helpers import ROOT, at, front_camera, hdr, material, prim, shaded

#: IEC 61966-2-1.
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
HALF = 2.0**-10  # the step of the HDR buffer
LOOKS = sorted(file.stem for file in (ROOT / "wgsl").glob("*.wgsl") if "@fragment" in file.read_text())
MODULES = sorted(file.stem for file in (ROOT / "wgsl").glob("*.wgsl") if file.stem not in LOOKS)
EXPOSED = "float exposure = 0"


def look(name, *lines):
    return material("Look", f"lunco://wgsl/{name}.wgsl", *lines)


def sun(*rotation):
    """Of π lux, so that with `EXPOSED` a picture holds radiance factors."""
    return prim("DistantLight", "Sun", f"float inputs:intensity = {math.pi}", at(rotate=rotation))


@pytest.fixture
def evaluate(simulate):
    """A WGSL vec3 expression of the pixel's column x and row y, as an array."""

    def draw(module, expression, size):
        shader = f"""#import lunco::{module}
        @fragment fn fragment(in: VertexOutput) -> @location(0) vec4f {{
            let x = floor(in.position.x);
            let y = floor(in.position.y);
            return vec4f({expression}, 1.0);
        }}"""
        return hdr(
            simulate(material("Look", "e.wgsl") + shaded("Box") + front_camera(width=1), {"e.wgsl": shader}), size
        )

    return draw


@pytest.mark.parametrize("name", LOOKS)
def test_each_look_draws_and_has_a_control_for_every_field(simulate, name):
    sim = simulate(look(name) + shaded("Ball", kind="Sphere") + sun(-30, 30, 0) + front_camera(width=3))
    assert np.isfinite(hdr(sim, (16, 16))).all() and sim.diagnostics == ()
    fields = sim._twin.sinks.scene.gprims[0].look.shader.fields
    assert fields and [field.name for field in fields if not field.label] == []


@pytest.mark.parametrize("name", MODULES)
def test_each_module_stands_alone(evaluate, name):
    assert evaluate(name, "vec3f(x)", (2, 1))[0, :, 0].tolist() == [0, 1]


def test_hashes_are_uniform_and_independent(evaluate):
    dice = evaluate("noise", "cell_hash4(vec3i(i32(x) - 64, i32(y) - 64, 0)).xyw", (128, 128))
    series = np.vstack([dice.reshape(-1, 3).T, *(np.roll(dice[..., 0], 1, axis).ravel() for axis in (0, 1))])
    sigma = 1 / 128
    assert series.mean(axis=1) == pytest.approx(0.5, abs=4 * sigma / math.sqrt(12))
    assert np.corrcoef(series) == pytest.approx(np.eye(5), abs=4 * sigma)


@pytest.mark.parametrize("noise", ["gnoise({})", "fbm({}, 3, 0.0)"])
def test_a_noises_gradient_is_its_derivative(evaluate, noise):
    point, way = "vec3f(x, y, x - y) * 0.137 - 2.0", "vec3f(0.6, -0.48, 0.64)"
    here, ahead, behind = (noise.format(f"{point} + {step} * {way}") for step in (0.0, 0.001, -0.001))
    both = evaluate("noise", f"vec3f(dot({here}.xyz, {way}), ({ahead}.w - {behind}.w) / 0.002, 0.0)", (32, 32))
    assert both[..., 0].std() > 0.2 and both[..., 0] == pytest.approx(both[..., 1], abs=0.02)


def test_noise_finer_than_a_pixel_is_left_out(evaluate):
    coarse, fine = (f"fbm(vec3f(x, y, 0) * {s}, 6, pixel_width(vec3f(x, y, 0) * {s})).w" for s in (0.11, 0.51))
    both = evaluate("noise", f"vec3f({coarse}, {fine}, 0.0)", (32, 32))
    assert both[..., 0].std() > 0.05 and not both[..., 1].any()


def test_cellular_noise_is_a_distance(evaluate):
    found = "cellular(vec3f(x / 32.0 - 2.0, y * 0.37, y * 0.21))"
    nearest, second, _ = evaluate("noise", f"vec3f({found}.nearest, {found}.second, 0.0)", (128, 16)).T
    assert (nearest >= 0).all() and (nearest <= second).all()
    assert np.abs(np.diff(nearest, axis=0)).max() == pytest.approx(1 / 32, abs=2 * HALF)


def lightness(colours):
    """CIE 1976 L*, which the ramps were not made in."""
    return 116 * np.cbrt(colours @ TO_XYZ[1]) - 16


@pytest.mark.parametrize("name", ["ember", "ocean"])
def test_a_ramp_brightens_evenly_inside_srgb_and_holds_its_ends(evaluate, name):
    colours = evaluate("ramps", f"ramp_{name}((x - 1.0) / 16.0)", (19, 1))[0]
    assert (colours >= 0).all() and (colours <= 1).all()
    assert (colours[0] == colours[1]).all() and (colours[-1] == colours[-2]).all()
    steps = np.diff(lightness(colours[1:-1]))
    assert steps.sum() > 70 and steps == pytest.approx(steps.mean(), rel=0.25)


def test_the_diverging_ramp_is_grey_in_the_middle_and_balanced(evaluate):
    colours = evaluate("ramps", "ramp_diverging(x / 16.0)", (17, 1))[0]
    assert (colours >= 0).all() and colours[8] == pytest.approx([0.92**3] * 3, rel=HALF)
    assert (colours[0].argmax(), colours[-1].argmax()) == (2, 0) and (np.diff(lightness(colours[:9])) > 0).all()
    assert lightness(colours) == pytest.approx(lightness(colours[::-1]), abs=3)


def test_blackbody_follows_the_planckian_locus(evaluate):
    locus = {1000: (0.6528, 0.3444), 2856: (0.4476, 0.4074), 6500: (0.3135, 0.3237), 10000: (0.2807, 0.2884)}
    light = f"blackbody(vec4f{tuple(locus)}[u32(x)])"
    xyz = evaluate("ramps", f"{light} / {light}.r", (4, 1))[0] @ TO_XYZ.T
    assert xyz[:, :2] / xyz.sum(axis=1, keepdims=True) == pytest.approx(np.array([*locus.values()]), abs=0.002)


def test_blackbody_at_the_freezing_point_of_platinum_is_the_old_candela(evaluate):
    """60 cd/cm², to the percent within which the two definitions agree."""
    assert evaluate("ramps", "blackbody(2042.0) / 1e4", (1, 1))[0, 0] @ TO_XYZ[1] == pytest.approx(60, rel=0.02)


def test_a_heat_map_shows_a_value_plus_a_share_for_each_vertex(simulate, evaluate):
    strip = shaded(
        "Strip",
        "int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]",
        "point3f[] points = [(-4, -4, 0), (4, -4, 0), (4, 4, 0), (-4, 4, 0)]",
        'color3f[] primvars:displayColor = [(0, 0, 0), (1, 0, 0), (1, 0, 0), (0, 0, 0)] (interpolation = "vertex")',
        *(f"float inputs:{name}" for name in ("low = 200", "high = 400", "per_vertex = 100", "shading = 0")),
        kind="Mesh",
    )
    sim = simulate(look("heat_map") + strip + front_camera())
    sim.write("/Strip.inputs:value", 250)
    expected = evaluate("ramps", "ramp_ember(0.25 + (x + 0.5) / 16.0)", (8, 1))
    assert hdr(sim, (8, 1)) == pytest.approx(expected, rel=4 * HALF)


SMOOTH = [f"float inputs:{name} = 0" for name in ("relief", "craters", "pebbles")]
SOIL = [*SMOOTH, "color3f inputs:albedo = (0.2, 0.2, 0.2)", "bool primvars:doNotCastShadows = true"]


def test_the_full_moon_is_as_bright_at_its_limb_as_at_its_centre(simulate):
    moon = shaded("Moon", *SOIL, kind="Sphere")
    picture = hdr(simulate(look("regolith") + moon + sun(0, 0, 0) + front_camera(EXPOSED, width=2)), (21, 21))
    assert picture[10, 1:-1] == pytest.approx(0.2, rel=0.01)


@pytest.mark.parametrize("tan_half_phase", [0, 0.06, 0.54])
def test_the_opposition_surge_has_hapkes_shape(simulate, tan_half_phase):
    light = sun(0, 2 * math.degrees(math.atan(tan_half_phase)), 0)
    sim = simulate(look("regolith") + shaded("Soil", *SOIL) + light + front_camera(EXPOSED, width=1))
    peaked = hdr(sim, (2, 2))
    sim.write("/Soil.inputs:surge", 0)
    assert peaked / hdr(sim, (2, 2)) == pytest.approx((1 + 0.8 / (1 + tan_half_phase / 0.06)) / 1.8, rel=4 * HALF)


@pytest.mark.parametrize("name", ["regolith", "foil"])
def test_a_pattern_is_the_same_1700_km_from_the_origin(simulate, name):
    def picture(far):
        wall = shaded("Wall", at((far, far, 0), scale=(4, 4, 1)))
        return hdr(
            simulate(look(name) + wall + sun(0, 50, 0) + front_camera(width=4, position=(far, far, 9))), (64, 64)
        )

    near = picture(0)
    assert near.std() > 0.03 * near.mean() and picture(1.2e6) == pytest.approx(near, rel=0.01)


def test_foil_does_not_show_the_triangles_under_it(simulate):
    def picture(indices):
        sheet = shaded(
            "Sheet",
            f"int[] faceVertexCounts = [3, 3]\nint[] faceVertexIndices = {indices}",
            "point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]",
            kind="Mesh",
        )
        return hdr(simulate(look("foil") + sheet + sun(0, 50, 0) + front_camera(width=1)), (64, 64))

    assert picture([0, 1, 2, 0, 2, 3]) == pytest.approx(picture([0, 1, 3, 1, 2, 3]), rel=0.01)


def jet(*lines, scale=(1, 4, 1), rotate=(0, 0, 0)):
    """White, steady and of one width: its density is (1 - r²)³ (1 - y / length)²."""
    numbers = ("glow = 1", "end_width = 1", "flicker = 0", "throttle = 1", "length_fraction = 1")
    return look("plume") + shaded(
        "Jet",
        'uniform token axis = "Y"\ndouble radius = 1\ndouble height = 1',
        "bool lunco:surface:additive = true\nuniform bool doubleSided = true",
        "color3f inputs:color = (1, 1, 1)\ncolor3f inputs:core_color = (1, 1, 1)",
        *(f"float inputs:{number}" for number in numbers),
        at(rotate=rotate, scale=scale),
        *lines,
        kind="Cylinder",
    )


@pytest.mark.parametrize("depth", [1, 3])
def test_from_the_side_a_plume_is_as_bright_as_the_path_through_it_is_long(simulate, depth):
    row = hdr(simulate(jet(scale=(1, 4, depth)) + front_camera(width=2)), (21, 1))[0, :, 0]
    miss = (np.arange(21) - 10) / 10.5
    assert row == pytest.approx(depth * 32 / 35 * (1 - miss**2) ** 3.5 / 4, abs=0.002 * depth)


@pytest.mark.parametrize(
    ("eye", "line", "expected"),
    [
        (10, "", 4 / 3),
        (0, "", 4 / 3 * 7 / 8),  # from its middle
        (10, "float4 inputs:ground = (0, 0, 1, 0)", 4 / 3 / 8),
    ],
)
def test_along_its_axis_a_plume_shows_the_gas_between_the_eye_and_the_ground(simulate, eye, line, expected):
    camera = front_camera("float2 clippingRange = (0.1, 100)", width=0.01, position=(0, 0, eye))
    assert hdr(simulate(jet(line, rotate=(90, 0, 0)) + camera), (1, 1)) == pytest.approx(expected, rel=0.005)


def test_a_plume_follows_its_ports(simulate):
    sim = simulate(jet(rotate=(90, 0, 0)) + front_camera(width=0.01))
    for throttle, length in [(0.25, 1), (1, 0.5), (0, 1), (1, 0)]:
        sim.write("/Jet.inputs:throttle", throttle)
        sim.write("/Jet.inputs:length_fraction", length)
        assert hdr(sim, (1, 1)) == pytest.approx(math.sqrt(throttle) * 4 * length / 3, rel=0.005)


@pytest.mark.parametrize(("z", "seen"), [(0.8, False), (-0.8, True)])
def test_a_solid_inside_the_envelope_hides_the_gas_behind_it(simulate, z, seen):
    wall = prim("Cube", "Wall", at((0, 0, z), scale=(1, 1, 0.01)))
    assert hdr(simulate(jet() + wall + front_camera(width=0.01)), (1, 1)).any() == seen
