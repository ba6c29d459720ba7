"""Spherical, distance and D6 joints, in trees and out of them."""

import math

import numpy as np
import pytest

from lunco.rigid.joints import COORDINATES
from lunco.rigid.poses import rotation
from tests.helpers import at, body, gravity, prim, trace, warnings_of
from tests.rigid.test_joints import FINE, UPRIGHT, joint, period, weight

#: A joint that may break is held by the constraint solver, and any other by its tree.
EITHER_WAY = pytest.mark.parametrize("held", ["", "float physics:breakForce = 1e12"], ids=["tree", "solver"])
LOCKED = (1, -1)


def d6(*lines, kind="", bodies=(None, "/B"), name="J", limits=None, drives=None, apis=()):
    lines += tuple(f"rel physics:body{n} = <{path}>" for n, path in enumerate(bodies) if path)
    for axis, (low, high) in (limits or {}).items():
        lines += (f"float limit:{axis}:physics:low = {low}", f"float limit:{axis}:physics:high = {high}")
    for axis, drive in (drives or {}).items():
        lines += tuple(f"float drive:{axis}:physics:{key} = {value}" for key, value in drive.items())
    apis = [*apis, *(f"PhysicsLimitAPI:{a}" for a in limits or ()), *(f"PhysicsDriveAPI:{a}" for a in drives or ())]
    return prim(f"Physics{kind}Joint", name, *lines, apis=apis)


def outputs(sim, path, *names):
    return np.hstack([sim.read(f"{path}.outputs:{name}") for name in names])


@EITHER_WAY
def test_a_conical_pendulum_keeps_its_circle_and_its_tension(simulate, runner, held):
    tilt, length = math.radians(30), 2
    rate = math.sqrt(9.81 / (length * math.cos(tilt)))
    radius, spin = length * math.sin(tilt), math.degrees(rate)
    bob = weight(
        10,
        at((radius, -length * math.cos(tilt), 0), (0, 0, 30)),
        f"vector3f physics:angularVelocity = ({spin * math.sin(tilt)}, {spin * math.cos(tilt)}, 0)",
    )
    ball = joint("Spherical", UPRIGHT, "point3f physics:localPos1 = (0, 2, 0)", held)
    sim = simulate(gravity(9.81) + bob + ball, runner=runner)
    times, x, swing = trace(sim, ["/B.outputs:position_x", "/J.outputs:swing"], 3)
    assert x == pytest.approx(radius * np.cos(rate * times), abs=0.01) and not sim.diagnostics
    assert swing == pytest.approx(tilt, abs=0.005)
    assert math.hypot(*sim.read("/J.outputs:reaction_force")) == pytest.approx(98.1 / math.cos(tilt), rel=0.005)
    assert sim.read("/J.outputs:reaction_torque") == pytest.approx([0, 0, 0], abs=1e-6)


@EITHER_WAY
@pytest.mark.parametrize(
    ("cone", "torque", "expected"),
    [
        ((20, 50), (0, 0, 1), (0, 20)),  # towards Y
        ((20, 50), (0, -1, 0), (-50, 0)),
        ((30, 30), (0, 1, 1), (30 / math.sqrt(2),) * 2),
        ((-1, 40), (0, 1, 0), (40, 0)),
        ((0, 40), (0, 1, 1), (40, 0)),
    ],
)
def test_a_cone_stops_a_swing(simulate, held, cone, torque, expected):
    angles = (f"float physics:coneAngle{n}Limit = {angle}" for n, angle in enumerate(cone))
    damped = {axis: {"damping": 0.1} for axis in ("rotY", "rotZ")}
    sim = simulate(gravity(0) + weight() + d6(*angles, held, kind="Spherical", limits={"rotX": LOCKED}, drives=damped))
    sim.write("/B.inputs:torque", 20 * np.array(torque))
    sim.run(2)
    assert np.degrees(outputs(sim, "/J", "rotY", "rotZ")) == pytest.approx(expected, abs=1e-3)
    assert sim.read("/J.outputs:reaction_torque") == pytest.approx(-20 * np.array(torque), abs=1e-2)


def test_a_tumbling_body_stays_within_an_elliptic_cone_and_its_twist_limits(simulate):
    cone = "float physics:coneAngle0Limit = 25\nfloat physics:coneAngle1Limit = 60"
    bob = weight(10, at((1, 0, 0)), "vector3f physics:angularVelocity = (300, 200, 100)")
    ball = d6(cone, "point3f physics:localPos1 = (-1, 0, 0)", kind="Spherical", limits={"rotX": (-10, 35)})
    x, y, z = np.degrees(trace(simulate(gravity(9.81) + bob + ball), [f"/J.outputs:rot{a}" for a in "XYZ"], 4)[1:])
    assert np.hypot(y / 60, z / 25).max() == pytest.approx(1, abs=1e-3)
    assert x.max() == pytest.approx(35, abs=0.02) and x.min() > -10.02


@pytest.mark.parametrize(("low", "high", "end"), [(-1, 3, 3), (2, 2, 2), (1, -1, None), (3, 3, 3)])
def test_a_distance_joint_is_a_rope_a_rod_or_a_strut(simulate, low, high, end):
    link = joint("Distance", f"float physics:minDistance = {low}", f"float physics:maxDistance = {high}")
    sim = simulate(gravity(9.81) + weight(10, at((0, -2 if end else 2, 0))) + link)
    sim.run(1.5)
    assert outputs(sim, "/J", "distance", "force") == pytest.approx([end or 1, -98.1 if end else 98.1], rel=1e-5)
    assert sim.read("/J.outputs:reaction_force") == pytest.approx([0, 98.1, 0], rel=1e-5) and not sim.diagnostics


@EITHER_WAY
@pytest.mark.parametrize("axis", COORDINATES[:6])
def test_each_axis_of_a_d6_has_its_spring(simulate, held, axis):
    turning, offset = axis.startswith("rot"), [0.1 * (axis[-1] == each) for each in "XYZ"]
    start = at(rotate=np.degrees(offset)) if turning else at(offset)
    sim = simulate(gravity(0, FINE) + weight(10, start) + d6(held, drives={axis: {"stiffness": 4 if turning else 1e3}}))
    expected = math.tau * math.sqrt(2 / math.degrees(4) if turning else 10 / 1e3)
    times, x = trace(sim, [f"/J.outputs:{axis}"], 1.5)
    assert x[0] == pytest.approx(0.1) and period(times, x) == pytest.approx(expected, rel=1e-3)


@EITHER_WAY
@pytest.mark.parametrize("axis", ["transY", "rotZ"])
def test_strength_scales_a_drive_and_its_limit(simulate, runner, held, axis):
    gain, load = (1, "force_y") if axis == "transY" else (math.radians(1), "torque_z")
    drive = {"stiffness": 1000 * gain, "damping": 300 * gain, "maxForce": 100}
    sim = simulate(
        gravity(0) + weight() + d6(held, limits={axis: (-0.5 / gain, 0.5 / gain)}, drives={axis: drive}), runner=runner
    )
    sim.write(f"/B.inputs:{load}", 40)
    for strength, where, effort in [(1, 0.04, -40), (0.5, 0.08, -40), (0.25, 0.5, -25), (0, 0.5, 0)]:
        sim.write("/J.inputs:drive_strength", strength)
        sim.run(4)
        assert outputs(sim, "/J", axis, f"{axis}_{load[:-2]}") == pytest.approx([where, effort], rel=1e-4)


@EITHER_WAY
def test_a_ball_follows_targets_on_all_three_axes(simulate, held):
    sim = simulate(gravity(0) + weight() + joint("Spherical", held))
    for name, angle in zip("XYZ", (1, 0.6, 0.8), strict=True):
        sim.write(f"/J.inputs:rot{name}", angle)
    sim.run(3)
    swing, twist = (rotation((math.cos(0.5), *np.sin(0.5) * np.array(a))) for a in ((0, 0.6, 0.8), (1, 0, 0)))
    assert rotation(sim.read("/B.outputs:quat")) == pytest.approx(swing @ twist, abs=1e-5)


def mechanism(seed, *lines, root="A", metres=1.0, mirror=1):
    """Two free bodies on a random D6, in stage units of `metres`."""
    random = np.random.default_rng(seed)
    locked = {axis: LOCKED for axis in COORDINATES[:6] if random.random() < 0.4}
    drives = {
        axis: {"stiffness": 20 * scale, "targetPosition": random.uniform(-0.4, 0.4) * unit}
        for axis in COORDINATES[:6]
        for scale, unit in [(math.radians(1) / metres**2, math.degrees(1)) if "rot" in axis else (1, 1 / metres)]
        if axis not in locked
    }
    anchor, turn, scale = random.normal(size=3) / metres, tuple(random.normal(size=4).tolist()), np.array([2, 1, 0.5])
    bodies = (
        body(
            "Xform",
            name,
            f"float physics:mass = {mass}\nfloat3 physics:diagonalInertia = {tuple(n / metres**2 for n in (2, 3, 4))}",
            at((mirror * x / metres, 0, 0), scale=scale * (mirror, 1, 1)),
            apis=["PhysicsArticulationRootAPI"] * (name == root),
        )
        for name, mass, x in (("A", 3, 0), ("B", 5, 1))
    )
    frames = (
        f"point3f physics:localPos{n} = {tuple(((anchor - (n / metres, 0, 0)) / scale).tolist())}\n"
        f"quatf physics:localRot{n} = {turn}"
        for n in (0, 1)
    )
    return gravity(0, FINE) + "".join(bodies) + d6(*frames, *lines, bodies=("/A", "/B"), limits=locked, drives=drives)


@pytest.mark.parametrize("seed", range(8))
def test_a_joint_moves_the_same_from_either_side_out_of_a_tree_in_centimetres_and_mirrored(simulate, seed):
    def moved(*lines, metres=1.0, mirror=1, **options):
        text = mechanism(seed, *lines, metres=metres, mirror=mirror, **options)
        sim = simulate(text, metadata={"metersPerUnit": metres})
        sim.write("/B.inputs:force", (2 * mirror, 1, -1))
        sim.run(0.7)
        assert not sim.diagnostics
        places = np.array([sim.read(f"/{name}.outputs:position") for name in "AB"]) * (mirror, 1, 1)
        return (
            places,
            sim.read("/J.outputs:reaction_force") * np.array((mirror, 1, 1)),
            sim.read("/J.outputs:reaction_torque") * np.array((1, mirror, mirror)),
        )

    places, *loads = moved()
    for other, *others in (
        moved(root="B"),
        moved("float physics:breakForce = 1e9"),
        moved(metres=0.01),
        moved(mirror=-1),
    ):
        assert other == pytest.approx(places, abs=2e-3)
        assert np.array(others) == pytest.approx(np.array(loads), abs=0.05)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -2, 1), (-1, -1, -1)])
def test_a_mirrored_body_hinges_to_the_world(simulate, scale):
    sim = simulate(gravity(0) + weight(10, at(scale=scale)) + joint("Revolute", UPRIGHT))
    sim.write("/B.inputs:torque_y", 2)
    sim.run(1)
    assert sim.read("/J.outputs:angle") == pytest.approx(0.5) and not sim.diagnostics


@EITHER_WAY
@pytest.mark.parametrize("root", "AB")
def test_a_turned_and_moving_d6_starts_as_authored(simulate, held, root):
    poses = {"A": at((1, 2, 3), (10, 20, 30)), "B": at((2, 1, 5), (-40, 50, 5))}
    moving = "vector3f physics:velocity = (1, 2, 3)\nvector3f physics:angularVelocity = (40, -50, 60)"
    bodies = "".join(
        body(
            "Xform", name, "float physics:mass = 1", pose, moving, apis=["PhysicsArticulationRootAPI"] * (name == root)
        )
        for name, pose in poses.items()
    )
    joined = d6(
        held, "point3f physics:localPos1 = (1, 0, 2)", "quatf physics:localRot0 = (1, 2, 0, 1)", bodies=("/A", "/B")
    )
    alone, sim = simulate(gravity(0) + bodies), simulate(gravity(0) + bodies + joined)
    for path in ("/A", "/B"):
        state = path, "position", "velocity", "angvel", "yaw", "pitch", "roll"
        assert outputs(sim, *state) == pytest.approx(outputs(alone, *state))


@EITHER_WAY
def test_a_kinematic_body_carries_what_is_jointed_to_it(simulate, held):
    carrier = weight(1, "bool physics:kinematicEnabled = 1", name="A")
    sim = simulate(gravity(9.81) + carrier + weight() + joint("Revolute", held, bodies=("/A", "/B")))
    sim.write("/A.inputs:velocity_y", 2)
    sim.write("/J.inputs:angle", 1)
    sim.run(3)
    assert sim.read("/B.outputs:position_y") == pytest.approx(6, abs=1e-4)
    assert outputs(sim, "/J", "angle", "reaction_force_y") == pytest.approx([1, 98.1], rel=1e-4)


def test_a_joint_that_can_move_nothing_is_reported(simulate):
    assert "neither of its bodies" in warnings_of(
        simulate(weight(1, "bool physics:kinematicEnabled = 1") + joint("Fixed"))
    )
