"""Shadows against geometry. The ground is the plane z = 0, with z up."""

import math

import numpy as np
import pytest

from tests.helpers import at, front_camera, material, prim, shaded
from tests.render.lighting import EXPOSURE, FILES, HALF, grid, light, lux, metered
from tests.render.networks import link, png, quad, surface, texture
from tests.render.shapes import Shot, mesh

SIDE = 200
X, Y = grid(SIDE)
PIXEL = 8 / SIDE
Z_UP = {"upAxis": '"Z"'}


def sun(elevation, *lines, azimuth=180, angle=0, name="Sun"):
    """From `azimuth` degrees round from +x. It gives the ground 1,000 lx."""
    turn = at(rotate=(0, 90 - elevation, azimuth))
    intensity = 1000 / math.sin(math.radians(elevation))
    return light("DistantLight", intensity, f"float inputs:angle = {angle}", turn, *lines, name=name)


def post(*lines, place=(-3.5, 0), height=1.0, width=1.0):
    return prim("Cube", "Post", at((*place, height / 2), scale=(width / 2, width / 2, height / 2)), *lines)


def from_above(simulate, *prims):
    return lux(simulate(metered() + front_camera(EXPOSURE) + "".join(prims), FILES, Z_UP), (SIDE, SIDE)) / 1000


@pytest.mark.parametrize("elevation", [10, 30, 60])
def test_a_shadow_starts_at_the_foot_and_is_as_long_as_the_suns_elevation_says(simulate, elevation):
    lit, length = from_above(simulate, sun(elevation), post()), 1 / math.tan(math.radians(elevation))
    behind = X[0] > -3
    assert (1 - lit[SIDE // 2, behind]).sum() * PIXEL == pytest.approx(length, abs=PIXEL)
    assert (1 - lit[:, np.searchsorted(X[0], -3 + length / 2)]).sum() * PIXEL == pytest.approx(1, abs=PIXEL)
    assert lit[SIDE // 2, behind][0] == 0
    assert lit[np.abs(Y) > 0.6] == pytest.approx(1, rel=HALF)


@pytest.mark.parametrize(
    ("on_sun", "on_post"),
    [
        ("bool inputs:shadow:enable = false", ""),
        ("", "bool primvars:doNotCastShadows = true"),
        ("", "float[] primvars:displayOpacity = [0.9]"),
        ("", "bool lunco:surface:additive = true"),
        ("", 'token visibility = "invisible"'),
    ],
)
def test_what_casts_none(simulate, on_sun, on_post):
    assert from_above(simulate, sun(30, on_sun), post(on_post))[X > -2.9] == pytest.approx(1, rel=HALF)


def test_instances_cast_shadows(simulate):
    places = "int[] protoIndices = [0, 0]\npoint3f[] positions = [(0, -2, 0), (0, 2, 0)]\nrel prototypes = </Many/Post>"
    lit = from_above(simulate, sun(45), prim("PointInstancer", "Many", places, post()))
    assert (1 - lit[X > -3]).sum() * PIXEL**2 == pytest.approx(2, abs=4 * PIXEL)


def test_each_sun_casts_its_own_and_so_does_what_is_out_of_view(simulate):
    tower = post(place=(-50, 0), height=40)
    other = prim("Cube", "Other", at((0, -50, 20), scale=(0.5, 0.5, 20)))
    lit = from_above(simulate, sun(30), sun(20, azimuth=270, name="Second"), tower, other)
    clear = (np.abs(np.abs(X) - 0.5) > 0.2) & (np.abs(np.abs(Y) - 0.5) > 0.2)
    assert lit[clear] == pytest.approx((1.0 * (np.abs(X) > 0.5) + (np.abs(Y) > 0.5))[clear], abs=2 * HALF)


def test_a_penumbra_is_as_wide_as_the_suns_angle_says(simulate):
    """Across an edge's shadow the light grows as a disk is uncovered, whose spread is half its radius."""
    roof = prim("Cube", "Roof", at((-10, 0, 20), scale=(10, 10, 0.01)))
    lit = from_above(simulate, sun(90, angle=0.53), roof)[SIDE // 2]
    edges, rise = X[0, 1:] - PIXEL / 2, np.diff(lit)
    assert rise @ edges == pytest.approx(0, abs=PIXEL / 2)
    # Sampling by pixels adds a variance of a twelfth of one, and the map's filter a sixth of a texel.
    sigma = math.hypot(20 * math.tan(math.radians(0.265)) / 2, PIXEL / math.sqrt(12))
    assert math.sqrt(rise @ edges**2) == pytest.approx(sigma, rel=0.15)


def walker(x=0.0, y=0.0, height=2.0):
    """Looks level along +x, 90° wide."""
    lens = "float horizontalAperture = 100\nfloat2 clippingRange = (0.1, 100000)"
    return prim("Camera", "Camera", EXPOSURE, lens, at((x, y, height), (90, 0, -90)))


@pytest.mark.parametrize("elevation", [1, 12, 80])
def test_nothing_shadows_itself(simulate, elevation):
    lit = lux(simulate(metered(side=2e4) + sun(elevation, azimuth=130, angle=0.53) + walker(), FILES, Z_UP), (128, 128))
    assert lit[64:] == pytest.approx(1000, rel=HALF)
    ball = (
        material("Look", "meter.wgsl") + shaded("Ball", "double radius = 1.5", at((4, 0, 2)), kind="Sphere") + walker()
    )
    shadowed, bare = (
        lux(simulate(ball + sun(elevation, line, azimuth=130), FILES, Z_UP), (128, 128))
        for line in ("", "bool inputs:shadow:enable = false")
    )
    assert shadowed == pytest.approx(bare, abs=bare.max() / 100)


def test_a_shadow_runs_from_the_cameras_feet_to_the_horizon(simulate):
    """A wall along the view, 3 m to the left and 3 m × tan 5° high, shades the left half of the ground."""
    height = 3 * math.tan(math.radians(5))
    wall = prim("Cube", "Fence", at((0, 3.5, height / 2), scale=(1e4, 0.5, height / 2)))
    near = lux(simulate(metered(side=2e4) + wall + sun(5, azimuth=90) + walker(), FILES, Z_UP), (256, 256))
    assert not near[160:, 110:120].any() and near[160:, 136:] == pytest.approx(1000, rel=HALF)
    # From 100 m up, the rows from 130 to 140 show the ground from 5 km to 1 km away.
    ridge = prim("Cube", "Ridge", at((0, 9000, 0), scale=(1e4, 1, 9000 * math.tan(math.radians(5)))))
    far = lux(simulate(metered(side=2e4) + ridge + sun(5, azimuth=90) + walker(height=100), FILES, Z_UP), (256, 256))
    assert not far[130:, 80:120].any() and far[130:, 136:] == pytest.approx(1000, rel=HALF)


def test_edges_stay_still_as_the_camera_moves(simulate):
    sim = simulate(metered(side=200) + front_camera(EXPOSURE) + sun(25, azimuth=200) + post(), FILES, Z_UP)
    before = lux(sim, (SIDE, SIDE))
    sim.write("/Camera.inputs:translation_y", 3 * PIXEL)
    assert lux(sim, (SIDE, SIDE))[3:] == pytest.approx(before[:-3], abs=1000 / 255)
    assert ((before > 100) & (before < 900))[X > -2].sum() > 20


@pytest.mark.parametrize("instanced", [False, True])
def test_the_sun_shines_through_a_cut_out(simulate, instanced):
    """A sheet 3 m up has lost its half towards +y. The sun at 45° moves its shadow 3 m along x."""
    png([[[255, 255]]] * 32 + [[[255, 0]]] * 32, "t.png")
    cut = surface(link("float", "opacity", "Tex.a"), "float inputs:opacityThreshold = 0.5", nodes=texture())
    sheet = quad(at((-2, 0, 3)), v=(1, 0))
    if instanced:
        lines = "rel prototypes = </Crowd/Quad>", "int[] protoIndices = [0]", "point3f[] positions = [(0, 0, 0)]"
        sheet = prim("PointInstancer", "Crowd", *lines, sheet)
    lit = from_above(simulate, sun(45), (cut + sheet).replace("Look", "Cut"), post(place=(-3.5, -3)))
    across = (np.abs(X - 1) < 0.9) & (np.abs(Y) < 0.9)
    assert lit[across & (Y < -0.1)].max() == 0 and lit[across & (Y > 0.1)] == pytest.approx(1, rel=HALF)
    assert lit[(np.abs(X + 2.5) < 0.4) & (np.abs(Y + 3) < 0.4)].max() == 0


def test_a_deformed_mesh_casts_its_shadow_from_where_it_is(simulate):
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
    sheet = prim("Mesh", "Sheet", mesh(square, [(0, 1, 2, 3)]), at((0, 50, 1)))
    sim = simulate(metered() + front_camera(EXPOSURE) + sun(45) + sheet, FILES, Z_UP)
    shot = Shot(sim, square + np.array([-2, 0, 3]), deformed={"/Sheet": 0})
    assert shot.at(1, 0)[0] == 0 < shot.at(1, 2)[0]
