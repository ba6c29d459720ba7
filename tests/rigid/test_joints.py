import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, gravity, prim, trace, warnings_of

FINE = "int lunco:substeps = 64"


def joint(kind, *lines, bodies=(None, "/B"), name="J", **drive):
    side = {"Revolute": "angular", "Prismatic": "linear"}.get(kind)
    lines += tuple(f"rel physics:body{n} = <{path}>" for n, path in enumerate(bodies) if path)
    lines += tuple(
        f'uniform token drive:{side}:physics:type = "{value}"'
        if key == "type"
        else f"float drive:{side}:physics:{key} = {value}"
        for key, value in drive.items()
    )
    return prim(f"Physics{kind}Joint", name, *lines, apis=[f"PhysicsDriveAPI:{side}"] if drive else [])


def weight(mass=10, *lines, name="B"):
    return body("Xform", name, f"float physics:mass = {mass}", "float3 physics:diagonalInertia = (2, 2, 2)", *lines)


def period(times, values):
    rising = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    crossings = times[rising] - values[rising] / (values[rising + 1] - values[rising]) * (times[1] - times[0])
    return np.diff(crossings).mean()


UPRIGHT = 'uniform token physics:axis = "Y"'


def test_a_pendulum_has_its_period(simulate):
    swing = math.radians(2)
    bob = weight(10, at((2 * math.sin(swing), -2 * math.cos(swing), 0), (0, 0, 2)))
    hinge = joint("Revolute", 'uniform token physics:axis = "Z"', "point3f physics:localPos1 = (0, 2, 0)")
    sim = simulate(gravity(9.81) + bob + hinge)
    times, angle = trace(sim, ["/J.outputs:angle"], 12)
    assert angle[0] == pytest.approx(swing) and not sim.diagnostics
    expected = math.tau * math.sqrt((2 + 10 * 4) / (10 * 9.81 * 2)) * (1 + swing**2 / 16)
    assert period(times, angle) == pytest.approx(expected, rel=1e-5)


def test_angular_gains_are_per_degree(simulate):
    sim = simulate(gravity(0, FINE) + weight(10, at(rotate=(10, 0, 0))) + joint("Revolute", stiffness=1))
    assert period(*trace(sim, ["/J.outputs:angle"], 5)) == pytest.approx(
        math.tau * math.sqrt(2 / math.degrees(1)), rel=1e-4
    )


@pytest.mark.parametrize(("bodies", "sign"), [((None, "/B"), 1), (("/B", None), -1)])
def test_a_spring_settles_with_the_weight_as_its_force(simulate, runner, bodies, sign):
    spring = joint("Prismatic", UPRIGHT, bodies=bodies, stiffness=4000, damping=400)
    sim = simulate(gravity(9.81) + weight() + spring, runner=runner)
    sim.run(2)
    assert sim.read("/J.outputs:force") == pytest.approx(sign * 98.1)
    assert sim.read("/J.outputs:displacement") == pytest.approx(sign * -98.1 / 4000)
    assert sim.read("/B.outputs:position_y") == pytest.approx(-98.1 / 4000)


@pytest.mark.parametrize("limit", ["inf", 150])
def test_the_force_port_is_the_force_that_moves_the_body(simulate, runner, limit):
    spring = joint("Prismatic", UPRIGHT, stiffness=1e5, damping=3000, targetPosition=0.02, maxForce=limit)
    sim = simulate(gravity(9.81, "int lunco:substeps = 1") + weight() + spring, runner=runner)
    _, force, acceleration = trace(sim, ["/J.outputs:force", "/B.outputs:acceleration_y"], 1)
    assert force[1:] == pytest.approx(10 * (acceleration[1:] + 9.81), abs=1e-6)
    assert abs(force).max() == (2000 if limit == "inf" else 150)


def test_the_peak_port_sees_between_ticks(simulate, runner):
    moving = weight(10, "vector3f physics:velocity = (0, -1, 0)")
    sim = simulate(
        gravity(0, "int lunco:substeps = 1000") + moving + joint("Prismatic", UPRIGHT, stiffness=4e5), runner=runner
    )
    sim.step()
    assert sim.read("/J.outputs:force_peak") == pytest.approx(math.sqrt(4e5 * 10), rel=5e-3)
    assert abs(sim.read("/J.outputs:force")) < 500


def test_limits_hold(simulate):
    slide = joint("Prismatic", UPRIGHT, "float physics:lowerLimit = -0.5")
    hinge = joint("Revolute", "float physics:upperLimit = 30", bodies=(None, "/C"), name="H")
    sim = simulate(gravity(9.81) + weight() + weight(name="C") + slide + hinge)
    sim.write("/C.inputs:torque_x", 5)
    sim.run(2)
    assert sim.read("/J.outputs:displacement") == pytest.approx(-0.5, abs=1e-5)
    assert sim.read("/H.outputs:angle") == pytest.approx(math.pi / 6, abs=1e-5)


def test_a_written_target_is_followed_by_a_3_hz_servo_until_released(simulate, runner):
    sim = simulate(gravity(0, FINE) + weight() + joint("Revolute"), runner=runner)
    sim.write("/J.inputs:angle", 1.2)
    times, angle = trace(sim, ["/J.outputs:angle"], 0.5)
    slow, fast = (math.tau * 3 * (-2 + sign * math.sqrt(3)) for sign in (1, -1))
    step = 1 - (fast * np.exp(slow * times) - slow * np.exp(fast * times)) / (fast - slow)
    assert angle == pytest.approx(1.2 * step, abs=2e-3)
    sim.release("/J.inputs:angle")
    coasting = sim.read("/J.outputs:velocity")
    sim.run(0.2)
    assert sim.read("/J.outputs:velocity") == pytest.approx(coasting)


@pytest.mark.parametrize(
    ("drive", "written", "port", "expected"),
    [
        ({"targetPosition": -1.5}, None, "displacement", -1.5 - 9.81 / (math.tau * 3) ** 2),
        ({"stiffness": 1000, "damping": 200}, 0.5, "displacement", 0.5 - 0.0981),
        ({"stiffness": 100, "damping": 20, "type": "acceleration"}, None, "displacement", -0.0981),
        ({"damping": 200, "targetVelocity": 2}, None, "velocity", 2 - 98.1 / 200),
    ],
)
def test_drives(simulate, drive, written, port, expected):
    sim = simulate(gravity(9.81) + weight() + joint("Prismatic", UPRIGHT, **drive))
    if written:
        sim.write("/J.inputs:drive_target", written)
    sim.run(5)
    assert sim.read(f"/J.outputs:{port}") == pytest.approx(expected)


def test_a_fixed_joint_makes_one_body_of_two(simulate):
    weld = joint("Fixed", "point3f physics:localPos0 = (4, 0, 0)", bodies=("/A", "/B"))
    sim = simulate(gravity(0) + weight(30, name="A") + weight(10, at((4, 0, 0))) + weld)
    sim.write("/A.inputs:torque_z", 2 + 2 + 30 * 1**2 + 10 * 3**2)
    sim.run(1)
    assert sim.read("/B.outputs:angvel_z") == pytest.approx(1, rel=1e-3)
    assert math.dist(sim.read("/A.outputs:position"), sim.read("/B.outputs:position")) == pytest.approx(4)


def test_frames_that_do_not_meet_are_reported(simulate):
    assert "3 m and 0° apart" in warnings_of(simulate(gravity(0) + weight(1, at((3, 0, 0))) + joint("Fixed")))


@pytest.mark.parametrize(
    ("joints", "said"),
    [
        (joint("Distance", "float physics:minDistance = 2", "float physics:maxDistance = 1"), "allows no distance"),
        (joint("Revolute", stiffness="inf"), "is infinite"),
        (joint("Fixed", "float physics:breakForce = -1"), "Author 0 or more"),
        (joint("Fixed", bodies=("/B", "/Bb")), "names /Bb, which is not on the stage"),
        (joint("Revolute", "float physics:lowerLimit = 2", "float physics:upperLimit = 1"), "above the upper limit"),
    ],
)
def test_refusals(refused, joints, said):
    assert said in refused(weight() + joints)


def test_a_gentle_spring_keeps_its_energy(simulate):
    sim = simulate(gravity(0) + weight(10, at((0.5, 0, 0))) + joint("Prismatic", stiffness=1000))
    times, x = trace(sim, ["/J.outputs:displacement"], 20)
    assert x == pytest.approx(0.5 * np.cos(10 * times), abs=1e-6)


def test_a_joint_to_a_group_leaves_the_colliders_in_it_solid(simulate):
    slider = joint("Prismatic", UPRIGHT, bodies=("/World", "/B"))
    sim = simulate(gravity(9.81) + prim("Xform", "World", GROUND) + body("Sphere", "B", at((0, 2, 0))) + slider)
    sim.run(2)
    assert sim.read("/B.outputs:position_y") == pytest.approx(1, abs=1e-4)


def test_a_slider_may_touch_the_ground_but_not_sink_into_it(simulate, runner):
    def pushed(height):
        block = body("Cube", "B", "double size = 0.7\nfloat physics:mass = 1", at((0, height, 0)))
        sim = simulate(
            gravity(1) + GROUND + block + joint("Prismatic", f"double3 physics:localPos0 = (0, {height}, 0)"),
            runner=runner,
        )
        sim.write("/B.inputs:force_x", 10)
        sim.run(1)
        return sim.read("/B.outputs:velocity_x")

    assert pushed(0.35) == pytest.approx(10)
    with pytest.raises(lunco.RunError, match="/Ground and /B overlap in a direction that no joint lets them move"):
        pushed(0.349)


@pytest.mark.parametrize("bodies", [("/A", "/B"), ("/B", "/A")])
def test_an_authored_velocity_carries_what_is_jointed_to_it(simulate, bodies):
    moving = weight(1, "vector3f physics:velocity = (0, -10, 0)", name="A")
    assert simulate(gravity(0) + moving + weight() + joint("Fixed", bodies=bodies)).read("/B.outputs:velocity_y") == -10
    sideways = weight(10, "vector3f physics:velocity = (0, 0, 3)")
    assert "is not what /J allows" in warnings_of(
        simulate(gravity(0) + moving + sideways + joint("Fixed", bodies=bodies))
    )
