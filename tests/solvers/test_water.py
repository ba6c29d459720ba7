"""Water, against hydrostatics and linear wave theory."""

import math
import re

import numpy as np
import pytest

import lunco
from tests.helpers import ROOT, at, front_camera, gravity, prim, trace, warnings_of, wire
from tests.solvers.prims import G, floater, raft, sea


def probe(position):
    return prim("Xform", "P", at(position), apis=["LunCoWaterProbeAPI"])


def period(times, values):
    rises = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return np.diff(times[rises] - values[rises] * (times[1] - times[0]) / (values[rises + 1] - values[rises])).mean()


#: A prism 1 m long on an L of three unit squares, of which two lie side by side from y = -1 to 0.
CORNERS = [(x, y, z) for z in (0, 1) for x, y in ((0, -1), (2, -1), (2, 0), (1, 0), (1, 1), (0, 1))]
SIDES = [i for n in range(6) for i in (n, (n + 1) % 6, (n + 1) % 6 + 6, n + 6)]
ELL = f"""point3f[] points = {CORNERS}
int[] faceVertexCounts = [6, 6, 4, 4, 4, 4, 4, 4]
int[] faceVertexIndices = {[5, 4, 3, 2, 1, 0, *range(6, 12), *SIDES]}"""
ROUND = 'double radius = 1\ndouble height = 2\nuniform token axis = "Y"'


@pytest.mark.parametrize(
    ("kind", "lines", "volume", "centre"),
    [
        ("Cube", at(rotate=(0, 0, 45)), 4, -math.sqrt(2) / 3),
        ("Sphere", at((0, 0.5, 0)), math.pi * 0.25 * 2.5 / 3, -0.175),
        ("Sphere", at(scale=(2, 1, 0.5)), 2 / 3 * math.pi, -3 / 8),
        ("Cylinder", ROUND + "\n" + at(rotate=(90, 0, 0)), math.pi, -4 / (3 * math.pi)),
        ("Capsule", ROUND, 5 / 3 * math.pi, -(0.5 + 2 / 3 * 11 / 8) * 3 / 5),
        ("Cone", ROUND, 7 / 12 * math.pi, -17 / 28),
        ("Mesh", ELL + "\n" + at((0, -0.5, 0)), 2.5, -0.85),
    ],
    ids=["box", "cap", "ellipsoid", "cylinder", "capsule", "cone", "concave"],
)
def test_each_shape_displaces_its_volume(simulate, kind, lines, volume, centre):
    sim = simulate(sea(density=1025) + floater(kind, 500, lines))
    assert sim.read("/B.outputs:submerged_volume") == pytest.approx(volume, rel=2e-3)
    assert sim.read("/B.outputs:buoyancy_center_y") == pytest.approx(centre, abs=2e-3)
    force = [0, 1025 * G * sim.read("/B.outputs:submerged_volume"), 0]
    assert sim.read("/B.outputs:buoyancy") == pytest.approx(force, abs=1e-2)


@pytest.mark.parametrize("g", [G, 1.62])
def test_undamped_it_heaves_at_its_natural_period_and_keeps_its_amplitude(simulate, g):
    times, y = trace(simulate(sea(g=g, drag=0, damping=0) + raft(0.05)), ["/B.outputs:position_y"], 20)
    assert period(times, y) == pytest.approx(math.tau * math.sqrt(0.2 / g), rel=1e-4)
    assert y[times > 15].max() == pytest.approx(0.05, rel=2e-3)


def test_it_rights_itself_and_rolls_as_its_metacentre_says(simulate):
    sim = simulate(sea() + raft(roll=50))
    sim.run(15)
    assert [sim.read("/B.outputs:roll"), sim.read("/B.outputs:position_y")] == pytest.approx([0, 0], abs=1e-3)
    times, roll = trace(simulate(sea(drag=0, damping=0) + raft(roll=0.5)), ["/B.outputs:roll"], 5)
    assert period(times, roll) == pytest.approx(math.tau * math.sqrt(1.16 / 12 / (G * (1 / 2.4 - 0.1))), rel=1e-3)


@pytest.mark.parametrize("density", [2, 3000])
def test_a_light_or_a_heavy_body_reaches_its_terminal_speed(simulate, density):
    sim = simulate(sea(damping=0) + floater("Cube", density, "double size = 0.1", at((0, -20, 0))))
    sim.run(2)
    speed = math.sqrt(2 * G * 0.1 * abs(density / 1000 - 1))
    assert sim.read("/B.outputs:velocity_y") == pytest.approx(math.copysign(speed, 1000 - density), rel=1e-4)


@pytest.mark.parametrize(("g", "depth", "current"), [(G, 1000, 0), (G, 1, 0), (1.62, 2, 0.5)])
def test_waves_obey_the_dispersion_relation(simulate, g, depth, current):
    waves = sea(at((0, 2, 0)), g=g, depth=depth, wavelengths=[10], amplitudes=[0.1], headings=[90], phases=[30])
    sim = simulate(waves + probe((7, 1.5, -3)))
    sim.write("/Sea.inputs:current_z", -current)
    sim.write("/Sea.inputs:amplitude", 0.2)
    sim.step(1)
    times, height = trace(sim, ["/P.outputs:surface_height"], 3)
    k = math.tau / 10
    rate = math.sqrt(g * k * math.tanh(k * depth)) + k * current
    assert height == pytest.approx(2 + 0.2 * np.cos(3 * k - rate * times + math.pi / 6), abs=1e-6)


def test_a_small_body_follows_the_orbit_of_the_water(simulate):
    sim = simulate(
        sea(wavelengths=[40], amplitudes=[0.2], damping=3) + floater("Cube", 1000, at((0, -5, 0), scale=[0.1] * 3))
    )
    sim.run(4)
    _, x, y = trace(sim, ["/B.outputs:velocity_x", "/B.outputs:velocity_y"], 5)
    k = math.tau / 40  # linear theory is good to about k a = 3%
    assert np.hypot(x, y) == pytest.approx(0.2 * math.sqrt(G * k) * math.exp(-5 * k), rel=0.05)


def test_a_current_carries_it_until_it_falls_off_the_edge(simulate):
    sim = simulate(sea("double3 inputs:current = (1, 0, 0)", size=20) + raft())
    sim.run(9)
    assert sim.read("/B.outputs:velocity") == pytest.approx([1, 0, 0], abs=1e-3)
    sim.run(3)
    assert sim.read("/B.outputs:submerged_volume") == 0 and sim.read("/B.outputs:velocity_y") < -5


def test_the_drawn_surface_is_the_one_that_is_felt(simulate):
    waves = sea("uniform bool doubleSided = true", size=16, wavelengths=[8], amplitudes=[0.5], headings=[90])
    view = front_camera(width=4, position=(0, 0, 20))
    sim = simulate(waves + probe((0, 0, 0)) + view + prim("DomeLight", "Sky"))
    for amplitude in (0.5, 0.25):  # seen along their heading, the waves fill a band of twice their amplitude
        sim.write("/Sea.inputs:amplitude", amplitude)
        sim.step(1)
        column = sim.render(size=(100, 100), camera="/Camera")[:, 50, :3].astype(int)
        assert (abs(column - column[0]).max(axis=1) > 3).sum() == pytest.approx(50 * amplitude, abs=2)


def test_a_snapshot_gives_the_same_bits(simulate):
    sim = simulate(sea("double3 inputs:current = (1, 0, 0.3)", wavelengths=[9], amplitudes=[0.3]) + raft(roll=20))
    sim.run(0.3)
    saved, ports = sim.snapshot(), ["/B.outputs:position_x", "/B.outputs:roll", "/B.outputs:water_drag_y"]
    first = trace(sim, ports, 0.3)
    sim.restore(saved)
    assert np.array_equal(trace(sim, ports, 0.3), first)


def test_a_spawn_keeps_the_waves_where_the_current_has_carried_them(simulate):
    prims = sea("double3 inputs:current = (1, 0, 0)", wavelengths=[9], amplitudes=[0.3]) + raft(roll=20)
    one, two = simulate(prims), simulate(prims)
    one.run(0.5), two.run(0.5)
    two.spawn("/A", "/B", position=(5, 0, 0))
    one.run(0.5), two.run(0.5)
    assert two.read("/B.outputs:position") == pytest.approx(one.read("/B.outputs:position"), abs=1e-9)
    assert two.read("/A.outputs:submerged_volume") > 0


def test_a_twin_in_centimetres_with_z_up_moves_the_same(simulate):
    def run(unit, turn, **metadata):
        waves = {"wavelengths": [9 * unit], "amplitudes": [0.3 * unit], "headings": [30], "depth": 2 * unit}
        water = sea(at(turn(0, unit, 0)), g=G * unit, size=50 * unit, density=1025 / unit**3, **waves)
        scale = np.abs(turn(1, 0.4, 0.7))
        crate = floater("Cube", 500 / unit**3, f"double size = {unit}", at(turn(unit, unit, 2 * unit), scale=scale))
        sim = simulate(water + crate, metadata=metadata)
        sim.run(2)
        return sim.read("/B.outputs:position")

    x, y, z = run(1, lambda *point: point)
    assert run(100, lambda x, y, z: (x, -z, y), metersPerUnit=0.01, upAxis='"Z"') == pytest.approx([x, -z, y], abs=1e-5)


def test_the_stage_fails_in_brine(cli, stage):
    text = (ROOT / "stages/physics/water.usda").read_text().replace("@studio", "@lunco://stages/physics/studio")
    text = text.replace("depth = 3", "depth = 3\ndouble lunco:water:density = 1025")
    done = cli("verify", stage("", {"stage.usda": text}), "--until", 4)
    assert done.status == 1 and re.search("FAIL +/Requirements/Draught", done.out)


@pytest.mark.parametrize(
    ("prims", "message"),
    [
        (sea(g=0), "needs gravity"),
        (sea(size=0), "has no size"),
        (sea(depth=-1), "lunco:water:depth: is -1"),
        (sea(at(rotate=(5, 0, 0))), "not level"),
        (sea(wavelengths=[4, 5], amplitudes=[0.1]), "each of the 2 wavelengths"),
        (sea(wavelengths=[4], amplitudes=[0.3]), "so steep that it breaks"),
        (sea("point3f[] points = [(0, 0, 0)]"), "Mesh with no points"),
        (gravity(G) + probe((0, 0, 0)), "no water"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_refusals(refused, prims, message):
    assert message in refused(prims)


def test_an_open_mesh_is_reported(simulate):
    sheet = """point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]"""
    assert "/B: has no inside, so water does not act on it" in warnings_of(simulate(sea() + floater("Mesh", 1, sheet)))


def test_a_wire_that_breaks_the_waves_stops_the_run(simulate):
    waves = sea(wire("amplitude", "/B.outputs:position_y"), wavelengths=[20], amplitudes=[0.1])
    with pytest.raises(lunco.RunError, match=r"/Sea.inputs:amplitude must be from 0 to 1.42 m"):
        simulate(waves + raft(5)).step(2)
