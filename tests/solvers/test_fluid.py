"""The particle fluid, against hydrostatics, sloshing theory and the balance of momentum."""

import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, ROOT, at, body, gravity, prim, trace, warnings_of
from tests.solvers.prims import SOLID, G, fluid, walls


def basin(x, z):
    """The same inside, as one open mesh that faces inward."""
    points = [(a * x / 2, y, b * z / 2) for y in (0, 1) for a, b in ((-1, -1), (-1, 1), (1, 1), (1, -1))]
    corners = [0, 1, 2, 3, *(i for n in range(4) for i in (n, n + 4, (n + 1) % 4 + 4, (n + 1) % 4))]
    faces = f"int[] faceVertexCounts = {[4] * 5}\nint[] faceVertexIndices = {corners}"
    return prim("Mesh", "Basin", f"point3f[] points = {points}", faces, apis=SOLID)


def solid(kind, mass, *lines):
    return body(kind, "B", f"float physics:mass = {mass}", *lines, apis=["PhysicsMassAPI"])


@pytest.mark.parametrize("tank", [walls, basin])
def test_it_settles_to_the_depth_that_its_volume_gives(simulate, tank):
    sim = simulate(gravity(G) + tank(0.4, 0.3) + fluid((0.3, 0.4, 0.3), (-0.05, 0.2, 0), viscosity=0.02))
    sim.run(2.5)
    assert sim.read("/F.outputs:count") == 288
    assert sim.read("/F.outputs:level") == pytest.approx(0.3, abs=0.025)  # half a spacing
    assert sim.read("/F.outputs:centroid") == pytest.approx([0, 0.15, 0], abs=0.005)
    assert sim.read("/F.outputs:force") == pytest.approx([0, -36 * G, 0], abs=0.01 * 36 * G)
    assert sim.read("/F.outputs:density_error") == pytest.approx(G * 0.3 / 12**2, rel=0.5)


def test_it_sloshes_at_the_period_of_its_tank(simulate):
    sim = simulate(
        gravity(G) + walls(1, 0.2) + fluid((1, 0.4, 0.2), None, "vector3d lunco:fluid:velocity = (0.4, 0, 0)")
    )
    times, x = trace(sim, ["/F.outputs:centroid_x"], 1.6)
    crossings = times[1:][np.diff(np.sign(x)) != 0]
    period = math.tau / math.sqrt(G * math.pi * math.tanh(0.4 * math.pi))
    assert crossings[crossings > 0.2][1] == pytest.approx(period, rel=0.05)


def test_a_pushed_tank_tilts_its_surface_and_carries_its_mass(simulate):
    tank = body("Xform", "T", "float physics:mass = 40", walls(0.6, 0.2), apis=["PhysicsMassAPI"])
    rail = prim("PhysicsPrismaticJoint", "Rail", "rel physics:body1 = </T>")
    sim = simulate(gravity(G) + tank + rail + fluid((0.6, 0.3, 0.2), viscosity=0.02))
    sim.write("/T.inputs:force_x", 76 * 3)
    sim.run(3)
    assert 40 * sim.read("/T.outputs:velocity_x") + 36 * sim.read("/F.outputs:velocity_x") == pytest.approx(76 * 9)
    shift = sim.read("/F.outputs:centroid_x") - sim.read("/T.outputs:position_x")
    assert shift == pytest.approx(-3 / G * 0.6**2 / (12 * 0.3), abs=0.005)  # that of a tilt of one spacing
    assert sim.read("/F.outputs:volume") == pytest.approx(0.036, rel=0.02)


def test_a_kinematic_tank_lifts_it(simulate):
    lines = "bool physics:kinematicEnabled = true", "vector3f physics:velocity = (0.3, 0.5, 0)"
    sim = simulate(gravity(G) + body("Xform", "T", *lines, walls(0.3, 0.3)) + fluid((0.3, 0.2, 0.3), viscosity=0.02))
    sim.run(2)
    assert sim.read("/F.outputs:centroid") == pytest.approx([0.6, 1.1, 0], abs=0.005)


@pytest.mark.parametrize("density", [400, 700])
def test_a_box_floats_at_its_draught(simulate, density):
    box = solid("Cube", density * 0.4 * 0.2 * 0.4, "double size = 1", at((0, 0.41, 0), scale=(0.4, 0.2, 0.4)))
    sim = simulate(gravity(G) + walls(0.7, 0.7) + box + fluid((0.7, 0.3, 0.7), viscosity=0.01))
    sim.run(2.5)
    draught = 0.2 * density / 1000
    level = 0.3 + draught * 0.4**2 / 0.7**2
    assert sim.read("/B.outputs:position_y") == pytest.approx(level - draught + 0.1, abs=0.025)  # half a spacing


def test_a_dense_ball_sinks_to_a_heightfield(simulate):
    points = [(x, 0.05, z) for z in (-1, 0, 1) for x in (-1, 0, 1)]
    ground = prim("Mesh", "Bed", f"point3f[] points = {points}", apis=[*SOLID, "LunCoHeightfieldAPI"])
    ball = solid("Sphere", 12, "double radius = 0.1", at((0.01, 0.46, 0)))
    sim = simulate(gravity(G) + walls(0.4, 0.4) + ground + ball + fluid((0.4, 0.3, 0.4), (0, 0.2, 0)))
    sim.run(2)
    assert sim.read("/B.outputs:position_y") == pytest.approx(0.15, abs=0.05)  # a layer may stay below it
    assert sim.read("/F.outputs:level") == pytest.approx(0.35 + 4 / 3 * math.pi * 0.1**3 / 0.16, abs=0.025)


@pytest.mark.parametrize("kind", ["Sphere", "Cube", "Capsule", "Cylinder", "Cone"])
def test_a_splash_hands_momentum_to_each_shape(simulate, kind):
    target = solid(
        kind,
        8,
        "point3f physics:centerOfMass = (0, 0, 0)",
        at((0.5, 0, 0), (20, 30, 40), [0.3 if kind == "Capsule" else 0.15] * 3),
    )
    sim = simulate(gravity(0) + target + fluid((0.2, 0.2, 0.2), (0, 0, 0), "vector3d lunco:fluid:velocity = (2, 0, 0)"))
    sim.run(0.6)
    lost = 2 - sim.read("/F.outputs:velocity_x")
    assert lost > 0.3 and sim.read("/F.outputs:kinetic_energy") < 16
    assert sim.read("/B.outputs:velocity_x") == pytest.approx(lost, abs=1e-9)


def test_an_ignored_collider_lets_it_fall(simulate):
    sim = simulate(gravity(G) + GROUND + fluid((0.1, 0.1, 0.1), None, "rel lunco:fluid:ignored = </Ground>"))
    sim.run(1)
    assert sim.read("/F.outputs:velocity_y") == pytest.approx(-G)


def test_the_stage_fails_if_its_tank_leaks(cli, stage):
    text = (ROOT / "stages/physics/fluid.usda").read_text().replace("@studio", "@lunco://stages/physics/studio")
    leaking = text.replace("spacing = 0.04", "spacing = 0.12\nrel lunco:fluid:ignored = </Tank/Left>")
    done = cli("verify", stage("", {"stage.usda": leaking}))
    assert done.status == 1 and "FAIL  /Requirements/Level" in done.out


def test_a_snapshot_gives_the_same_bits(simulate):
    sim = simulate(gravity(G) + walls(0.6, 0.2) + fluid((0.2, 0.4, 0.2), (0.1, 0.3, 0)))
    sim.run(0.3)
    saved, ports = sim.snapshot(), [f"/F.outputs:{name}" for name in ("kinetic_energy", "level", "force_y")]
    first = trace(sim, ports, 0.3)
    sim.restore(saved)
    assert np.array_equal(trace(sim, ports, 0.3), first)


def test_a_spawn_leaves_it_as_it_was(simulate):
    prims = gravity(G) + walls(0.6, 0.2) + fluid((0.2, 0.4, 0.2)) + solid("Sphere", 1, at((5, 0, 0)))
    one, two = simulate(prims), simulate(prims)
    one.run(0.2), two.run(0.2)
    two.spawn("/A", "/B", position=(-5, 0, 0))
    one.run(0.2), two.run(0.2)
    assert two.read_ports("/F") == one.read_ports("/F")


def test_a_twin_in_centimetres_with_z_up_moves_the_same(simulate):
    def run(unit, size, position, axis, **metadata):
        values = {
            "spacing": 0.05 * unit,
            "density": 800 / unit**3,
            "viscosity": 0.01 * unit**2,
            "soundSpeed": 10 * unit,
        }
        ground = GROUND.replace('"Y"', axis)
        sim = simulate(gravity(G * unit) + ground + fluid(size, position, **values), metadata=metadata)
        return trace(sim, ["/F.outputs:level", "/F.outputs:kinetic_energy"], 0.25)

    twin = run(100, (20, 15, 30), (0, 0, 20), '"Z"', metersPerUnit=0.01, upAxis='"Z"')
    assert twin == pytest.approx(run(1, (0.2, 0.3, 0.15), (0, 0.2, 0), '"Y"'), rel=1e-4)


@pytest.mark.parametrize(
    ("prims", "message"),
    [
        (fluid((1, 0, 1)), "has no size"),
        (fluid((1, 1, 1), spacing=0.001), "1,000,000,000 particles"),
        (fluid((0.1, 2, 0.1)), "int lunco:substeps = 14"),
        (fluid((0.1, 0.4, 0.1), soundSpeed=2), "compressed by 98%"),
        (fluid((0.1, 0.1, 0.1), viscosity=1), "needs shorter substeps"),
        (body("Cube", "B", fluid((0.1, 0.1, 0.1))), "below the body /B"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_refusals(refused, prims, message):
    assert message in refused(gravity(G) + prims)


@pytest.mark.parametrize(
    ("prims", "message"),
    [
        (fluid((0.2, 0.2, 0.2), (0, 0, 0)), "/F starts inside or behind /Ground"),
        (fluid((0.05, 0.05, 0.05), None, "vector3d lunco:fluid:velocity = (0, -30, 0)"), "/F was driven into /Ground"),
        (fluid((0.2, 0.2, 0.2), None, "vector3d lunco:fluid:velocity = (0, -11, 0)"), "/F is crushed"),
        (fluid((0.4, 0.1, 0.4)) + solid("Cube", 0.01, at((0, 0.21, 0), scale=[0.1] * 3)), "/B is too light"),
    ],
    ids=["inside", "fast", "crushed", "light"],
)
def test_what_it_cannot_solve_stops_the_run(simulate, prims, message):
    with pytest.raises(lunco.RunError, match=message):
        simulate(gravity(G) + GROUND + prims).run(0.5)


def test_two_fluids_other_gravity_and_a_size_that_does_not_fit_are_reported(simulate):
    room = prim("Cube", "Room", apis=["LunCoGravityAPI"])
    text = warnings_of(simulate(gravity(G) + room + fluid((0.1, 0.1, 0.1)) + fluid((0.1, 0.1, 0.125), name="G")))
    assert "/G: passes through /F" in text and "/G: fills only 80%" in text and "not that of /Room" in text
