"""Fields, probes, triggers and sleep."""

import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, gravity, prim, trace, warnings_of


def ball(name="B", position=(0, 0, 0), velocity=(0, 0, 0), *lines):
    motion = at(position), f"vector3f physics:velocity = {velocity}"
    return body("Sphere", name, "double radius = 0.1", "float physics:mass = 2", *motion, *lines)


def well(*lines, kind="Xform", name="W"):
    return prim(kind, name, *lines, apis=["LunCoGravityAPI"])


def test_an_ellipse_has_keplers_period_and_keeps_its_energy(simulate):
    mu, speed = 100, 8  # at a radius of 1
    axis = 1 / (2 - speed**2 / mu)
    period = math.tau * math.sqrt(axis**3 / mu)
    prims = gravity(9.81, "int lunco:substeps = 20") + well(f"double lunco:gravity:parameter = {mu}")
    sim = simulate(prims + ball("B", (1, 0, 0), (0, 0, speed)), dt=period / 100)
    _, x, z, v = trace(sim, ["/B.outputs:position_x", "/B.outputs:position_z", "/B.outputs:speed"], 10 * period)
    assert (x[-1], z[-1]) == pytest.approx((1, 0), abs=1e-3)
    assert v**2 / 2 - mu / np.hypot(x, z) == pytest.approx(-mu / (2 * axis), rel=1e-4)


def test_a_fall_into_a_point_mass_stops_the_run(simulate):
    with pytest.raises(lunco.RunError, match="/B has come nearer to a point of gravity"):
        simulate(gravity(0) + well("double lunco:gravity:parameter = 100") + ball("B", (1, 0, 0))).run(1)


def test_the_highest_priority_rules_and_a_probe_feels_it(simulate):
    room = well(
        "double size = 20", "vector3d lunco:gravity:acceleration = (0, -1, 0)", at(rotate=(0, 0, 90)), kind="Cube"
    )
    void = well("double lunco:gravity:priority = 1", at((5, 0, 0)), kind="Sphere", name="V")
    probe = prim("Xform", "P", apis=["LunCoEnvironmentProbeAPI"])
    places = {"Room": (0, 0, 0), "Void": (5, 0, 0), "Out": (50, 0, 0)}
    sim = simulate(
        gravity(9.81) + room + void + "".join(ball(name, place, (0, 0, 0), probe) for name, place in places.items())
    )
    sim.write("/W.inputs:gravity_scale", 2)
    sim.run(0.5)
    for name, expected in {"Room": (2, 0, 0), "Void": (0, 0, 0), "Out": (0, -9.81, 0)}.items():
        assert sim.read(f"/{name}.outputs:acceleration") == pytest.approx(expected, abs=1e-9)
        assert sim.read(f"/{name}/P.outputs:gravity") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["vector3d lunco:field:direction = (0, 0, 5)"], (0, 0, 3)),
        (['token lunco:field:pattern = "radial"', 'token lunco:field:type = "acceleration"'], (6, 0, 0)),
        (
            [
                'token lunco:field:pattern = "vortex"',
                "vector3d lunco:field:direction = (0, 1, 0)",
                "double lunco:field:range = 4",
            ],
            (0, 0, -2.25),
        ),
    ],
)
def test_force_fields(simulate, lines, expected):
    field = prim(
        "Cylinder", "F", "double radius = 2", "double inputs:strength = 6", *lines, apis=["LunCoForceFieldAPI"]
    )
    sim = simulate(gravity(0) + field + ball("B", (1, 0, 0)) + ball("Out", (0, 0, 1.1)), dt=1e-4)
    sim.step()
    assert sim.read("/B.outputs:acceleration") == pytest.approx(expected, abs=1e-6) and not sim.read(
        "/Out.outputs:speed"
    )


@pytest.mark.parametrize("up", ["Y", "Z"])
def test_a_probe_sees_the_sun_and_the_earth_in_its_own_axes(simulate, up):
    probe = prim(
        "Xform", "P", "rel lunco:probe:earth = </Earth>", at(rotate=(0, 0, 90)), apis=["LunCoEnvironmentProbeAPI"]
    )
    prims = probe + prim("Xform", "Earth", at((0, 4e8, 0))) + prim("DistantLight", "Sun", at(rotate=(0, 30, 0)))
    sim = simulate(gravity(1.62) + prims, metadata={"upAxis": f'"{up}"'})
    assert sim.read("/P.outputs:sun_mount") == pytest.approx((0, -0.5, 0.75**0.5))
    assert (
        sim.read("/P.outputs:earth_mount") == pytest.approx((1, 0, 0)) and sim.read("/P.outputs:gravity_accel") == 1.62
    )


@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Cylinder"])
def test_a_trigger_counts_what_passes_and_touches_nothing(simulate, kind):
    bodies = ball("B", (-2.005, 0, 0), (1, 0, 0)) + ball("Fast", (-20, 0.5, 0), (500, 0, 0))
    sim = simulate(gravity(0) + prim(kind, "T", apis=["LunCoTriggerAPI"]) + bodies)
    assert sim.raycast((0, 5, 0), (0, -1, 0)) is None
    times, occupied = trace(sim, ["/T.outputs:occupied"], 4)
    inside = times[(occupied > 0) & (times > 0.5)]
    assert (inside[0], inside[-1]) == pytest.approx((0.905, 3.105), abs=sim.dt)
    assert sim.read("/T.outputs:entries") == 2 and sim.read("/B.outputs:velocity") == (1, 0, 0)


SLEEPY = prim("PhysicsScene", "Physics", "float physics:gravityMagnitude = 10", apis=["LunCoSleepAPI"]) + GROUND


def test_a_sleeping_stack_keeps_its_contact_forces_and_wakes_when_pushed(simulate):
    boxes = (body("Cube", f"B{n}", "double size = 1", "float physics:mass = 2", at((0, 0.5 + n, 0))) for n in range(2))
    sim = simulate(SLEEPY + "".join(boxes))
    _, force, peak, asleep = trace(
        sim, ["/Ground.outputs:contact_force", "/Ground.outputs:contact_force_peak", "/B1.outputs:asleep"], 0.5
    )
    assert asleep[-1] and force[2:] == pytest.approx(40, rel=1e-3) and peak[2:] == pytest.approx(40, rel=1e-3)
    assert sim.touching("/B0") == ["/B1", "/Ground"]
    saved, runs = sim.snapshot(), []
    for _ in range(2):
        sim.restore(saved)
        sim.step(3)
        sim.impulse("/B1", (2, 0, 0))
        runs.append(trace(sim, ["/B1.outputs:position_x", "/B0.outputs:asleep"], 1))
    assert np.array_equal(*runs) and not runs[0][2, 2] and runs[0][2, -1]
    assert runs[0][1, -1] == pytest.approx(1 / (2 * 0.5 * 10), abs=1 / 480)


def test_a_body_that_starts_asleep_hangs_until_it_is_hit(simulate):
    sim = simulate(
        gravity(10) + ball("B", (0, 0, 0), (0, 0, 0), "bool physics:startsAsleep = true") + ball("Hammer", (0, 1.45, 0))
    )
    sim.run(0.45)
    assert sim.read("/B.outputs:position") == (0, 0, 0) and sim.read("/B.outputs:asleep") and not warnings_of(sim)
    sim.run(0.55)
    assert sim.read("/B.outputs:velocity_y") == pytest.approx(-2.5 - 5, abs=0.03)


def test_a_sleeping_body_wakes_when_its_mass_changes(simulate):
    sim = simulate(SLEEPY + ball("B", (0, 0.1, 0)))
    sim.run(0.2)
    assert sim.read("/B.outputs:asleep")
    sim.write("/B.inputs:mass", 5)
    sim.run(0.2)
    assert sim.read("/B.outputs:asleep") and sim.read("/B.outputs:contact_force") == pytest.approx(50, rel=1e-3)


def test_nothing_falls_asleep_as_it_falls_towards_an_asteroid(simulate):
    sim = simulate(SLEEPY.replace("= 10", "= 0.01") + ball("B", (0, 1, 0)))
    sim.run(1)
    assert sim.read("/B.outputs:velocity_y") == pytest.approx(-0.01)
