"""Friction, restitution and kinematic bodies, against closed forms."""

import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, gravity, prim, trace, warnings_of

G = 9.81


def surface(name="M", static=0.5, dynamic=None, restitution=0):
    values = {
        "staticFriction": static,
        "dynamicFriction": static if dynamic is None else dynamic,
        "restitution": restitution,
    }
    return prim(
        "Material",
        name,
        *(f"float physics:{key} = {value}" for key, value in values.items()),
        apis=["PhysicsMaterialAPI"],
    )


def solid(kind, name, *lines, material="M"):
    size = "double size = 0.2" if kind == "Cube" else "double radius = 0.1"
    return body(kind, name, size, f"rel material:binding:physics = </{material}>", *lines, apis=["MaterialBindingAPI"])


def slope(degrees):
    angle = math.radians(degrees)
    return gravity(G, f"vector3f physics:gravityDirection = ({math.sin(angle)}, {-math.cos(angle)}, 0)")


@pytest.mark.parametrize("kind", ["Sphere", "Cube"])
@pytest.mark.parametrize("restitution", [0, 0.5, 0.9])
def test_a_bounce_reaches_the_square_of_the_restitution(simulate, kind, restitution):
    sim = simulate(
        gravity(G) + GROUND + surface(restitution=restitution) + solid(kind, "B", at((0, 1.1, 0))), dt=1 / 480
    )
    times, height = trace(sim, ["/B.outputs:position_y"], 1.2)
    # An impact is found up to one substep, 9 mm of fall, late.
    assert height[times > 0.47].max() - 0.1 == pytest.approx(restitution**2, abs=0.01 if restitution else 1e-5)


def test_an_impact_keeps_momentum_and_obeys_newtons_law(simulate):
    first = solid("Sphere", "A", at((-0.5, 0, 0)), "float physics:mass = 1", "vector3f physics:velocity = (2, 0, 0)")
    sim = simulate(gravity(0) + surface(restitution=0.6) + first + solid("Sphere", "B", "float physics:mass = 3"))
    sim.run(0.5)
    assert [sim.read(f"/{name}.outputs:velocity_x") for name in "AB"] == pytest.approx([-0.4, 0.8], abs=1e-5)


def test_a_box_slides_to_coulombs_distance_without_lifting(simulate):
    box = solid("Cube", "B", at((0, 0.1, 0)), "vector3f physics:velocity = (5, 0, 0)")
    sim = simulate(gravity(G) + GROUND + surface(static=0.6, dynamic=0.4) + box)
    _, x, y = trace(sim, ["/B.outputs:position_x", "/B.outputs:position_y"], 2)
    assert x[-1] == pytest.approx(25 / (2 * 0.4 * G), abs=5 / 480) and np.ptp(y) < 1e-5


@pytest.mark.parametrize(("degrees", "slides"), [(30.5, False), (31.5, True)])
def test_static_friction_holds_up_to_its_angle_and_then_dynamic_friction_acts(simulate, degrees, slides):
    sim = simulate(slope(degrees) + GROUND + surface(static=0.6, dynamic=0.3) + solid("Cube", "B", at((0, 0.1, 0))))
    sim.run(2)
    angle = math.radians(degrees)  # atan(0.6) is 30.96°
    expected = G * (math.sin(angle) - 0.3 * math.cos(angle)) * slides
    assert sim.read("/B.outputs:acceleration_x") == pytest.approx(expected, abs=1e-3)
    assert slides or abs(sim.read("/B.outputs:position_x")) < 1e-6


def test_a_sliding_ball_ends_up_rolling_at_five_sevenths(simulate):
    sim = simulate(
        gravity(G) + GROUND + surface() + solid("Sphere", "B", at((0, 0.1, 0)), "vector3f physics:velocity = (7, 0, 0)")
    )
    sim.run(2)
    assert (sim.read("/B.outputs:velocity_x"), sim.read("/B.outputs:angvel_z")) == pytest.approx((5, -50), rel=1e-4)


def test_two_materials_meet_at_their_mean(simulate):
    floor = prim(
        "Plane",
        "G",
        'uniform token axis = "Y"',
        "rel material:binding:physics = </N>",
        apis=["PhysicsCollisionAPI", "MaterialBindingAPI"],
    )
    sim = simulate(slope(40) + floor + surface(static=0.1) + surface("N", 0.5) + solid("Cube", "B", at((0, 0.1, 0))))
    sim.run(1)
    assert sim.read("/B.outputs:acceleration_x") == pytest.approx(
        G * (math.sin(math.radians(40)) - 0.3 * math.cos(math.radians(40))), rel=1e-4
    )


def test_a_heavy_box_rests_on_a_light_one(simulate):
    light = solid("Cube", "A", at((0, 0.1, 0)), "float physics:mass = 1")
    sim = simulate(
        gravity(G) + GROUND + surface() + light + solid("Cube", "B", at((0, 0.3, 0)), "float physics:mass = 1000")
    )
    sim.run(3)
    assert sim.read("/B.outputs:position") == pytest.approx((0, 0.3, 0), abs=1e-5)
    assert sim.read("/Ground.outputs:contact_force") == pytest.approx(1001 * G, rel=1e-6)


def test_what_starts_overlapping_is_parted_and_not_thrown(simulate):
    sim = simulate(gravity(0) + surface() + solid("Sphere", "A") + solid("Sphere", "B", at((0.1, 0, 0))))
    sim.run(0.2)
    assert sim.read("/B.outputs:position_x") - sim.read("/A.outputs:position_x") == pytest.approx(0.2, abs=1e-4)
    assert sim.read("/B.outputs:speed") < 1e-3


KINEMATIC = "bool physics:kinematicEnabled = true"


def platform(*lines):
    slab = prim("Cube", "Slab", at((0, -0.5, 0), scale=(4, 0.5, 4)), apis=["PhysicsCollisionAPI"])
    return gravity(G) + surface() + body("Xform", "P", KINEMATIC, slab, *lines) + solid("Cube", "B", at((1, 0.1, 0)))


@pytest.mark.parametrize(
    "motion",
    [
        "vector3f physics:velocity = (0.5, 0, 0)",
        "double inputs:velocity_x.timeSamples = {0: 0.5}",
        "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 96: (2, 0, 0)}\n"
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    ],
)
def test_a_kinematic_platform_carries_its_rider(simulate, motion):
    sim = simulate(platform(motion) + GROUND.replace("{", "{\n" + at((0, -0.2, 0))))
    sim.run(2)
    assert sim.read("/P.outputs:position") == pytest.approx((1, 0, 0), abs=1e-12) and not warnings_of(sim)
    assert sim.read("/B.outputs:velocity") == pytest.approx((0.5, 0, 0), abs=1e-5)
    assert sim.read("/B.outputs:position_x") == pytest.approx(2 - 0.25 / (2 * 0.5 * G), abs=2e-3)  # it slips at first


def test_a_turntable_turns_its_rider(simulate):
    sim = simulate(platform())
    sim.write("/P.inputs:angvel_y", 0.5)
    sim.run(3)
    assert sim.read("/P.outputs:yaw") == pytest.approx(1.5, abs=1e-12)
    assert (sim.read("/B.outputs:angvel_y"), sim.read("/B.outputs:speed")) == pytest.approx((0.5, 0.5), rel=5e-3)


def test_a_pendulum_feels_its_kinematic_pivot_start(simulate):
    """The bob stays at rest at the first instant, so it swings as if it had been given the opposite velocity."""
    joint = prim(
        "PhysicsRevoluteJoint",
        "J",
        "rel physics:body0 = </P>\nrel physics:body1 = </B>",
        'uniform token physics:axis = "Z"',
        "point3f physics:localPos1 = (0, 1, 0)",
    )
    bob = body("Sphere", "B", "double radius = 0.001", at((0, -1, 0)))
    sim = simulate(gravity(G) + body("Xform", "P", KINEMATIC) + bob + joint, dt=1 / 480)
    sim.write("/P.inputs:velocity_x", 0.5)
    _, angle = trace(sim, ["/J.outputs:angle"], 1)
    assert -angle.min() == pytest.approx(math.acos(1 - 0.25 / (2 * G)), rel=1e-3)


@pytest.mark.parametrize(("kind", "friction", "turn"), [("Sphere", 0, 0), ("Cube", 0.5, 10), ("Cube", 1.5, 10)])
def test_elastic_impacts_make_no_energy(simulate, kind, friction, turn):
    thrown = solid(kind, "B", at((0, 0.5, 0), (turn, 2 * turn, 3 * turn)), "vector3f physics:velocity = (1, 0, 0)")
    sim = simulate(gravity(G) + GROUND + surface(static=friction, restitution=1) + thrown)
    gyration = sim.read("/B.outputs:inertia_xx") / sim.read("/B.outputs:mass")
    names = ("position_y", "speed", "angvel_x", "angvel_y", "angvel_z")
    _, height, speed, *spin = trace(sim, [f"/B.outputs:{name}" for name in names], 5)
    energy = G * height + speed**2 / 2 + gyration * np.square(spin).sum(axis=0) / 2
    if turn:  # a corner that has sunk by a substep's travel may be lifted out
        assert energy.max() < energy[0] + G * speed.max() / 480
    else:  # each of 9 impacts takes a first-order substep, which loses under (g·h)²·2
        assert energy.max() < energy[0] + 1e-9 and energy[-1] > energy[0] - 9 * 2 * (G / 480) ** 2


@pytest.mark.parametrize("load", ["float physics:mass = 1e9", f"{KINEMATIC}\nvector3f physics:velocity = (0, -0.1, 0)"])
def test_a_crushed_body_stops_the_run(simulate, load):
    pair = solid("Cube", "A", at((0, 0.1, 0))) + solid("Cube", "B", at((0, 0.3, 0)), load)
    with pytest.raises(lunco.RunError, match=r"the contact of .*/A.* gives way"):
        simulate(gravity(G) + GROUND + surface() + pair).run(0.5)


@pytest.mark.parametrize(("iterations", "warnings"), [(1, 1), (400, 0)])
def test_a_solve_that_runs_out_of_iterations_is_warned_of_once(simulate, monkeypatch, caplog, iterations, warnings):
    monkeypatch.setattr("lunco.rigid.model.ITERATIONS", iterations)
    box = solid("Cube", "B", at((0, 0.2, 0), rotate=(20, 30, 10)), "vector3f physics:velocity = (2, 0, 0)")
    simulate(gravity(G) + GROUND + surface() + box).run(0.2)
    assert caplog.text.count("did not converge") == warnings


@pytest.mark.parametrize(("count", "drop"), [(1, 0.05), (1, 0.0505), (11, 0.05), (11, 0.0505)])
def test_boxes_that_land_sliding_obey_coulombs_law_without_lifting(simulate, count, drop):
    thrown = "vector3f physics:velocity = (4, 0, 0)"
    boxes = "".join(solid("Cube", f"B{n}", at((0, 0.1 + drop, n)), thrown) for n in range(count))
    sim = simulate(gravity(G) + GROUND + surface() + boxes, dt=1 / 480)
    times, height, speed = trace(sim, ["/B0.outputs:position_y", "/B0.outputs:velocity_x"], 0.3)
    # The ground has borne all the weight's impulse so far, and the box has slid throughout.
    assert speed[-1] == pytest.approx(4 - 0.5 * G * times[-1], abs=1e-4)
    assert height[times > math.sqrt(2 * drop / G) + 1 / 480].max() < 0.1 + 1e-5


def test_a_pile_collapses_within_half_the_iterations(simulate, monkeypatch, caplog):
    monkeypatch.setattr("lunco.rigid.model.ITERATIONS", 200)
    grid = [(n % 3 * 0.21, 0.15 + n // 9 * 0.21, n // 3 % 3 * 0.21) for n in range(45)]
    places = grid + np.random.default_rng(1).random((45, 3)) * [0.01, 0, 0.01]
    balls = "".join(solid("Sphere", f"B{n}", at(tuple(place))) for n, place in enumerate(places.tolist()))
    sim = simulate(gravity(G) + GROUND + surface() + balls)
    sim.run(0.35)
    height, speed = (np.array([sim.read(f"/B{n}.outputs:{key}") for n in range(45)]) for key in ("position_y", "speed"))
    assert (G * height + speed**2 / 2).sum() < G * places[:, 1].sum() and height.min() > 0.1 - 1e-3
    assert "did not converge" not in caplog.text
