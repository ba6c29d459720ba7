"""Raycasts, touching, teleports and impulses."""

import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, gravity, prim, program, trace, warnings_of, wire

BOX = body("Cube", "B", "double size = 1", "float physics:mass = 6", at((0, 0.5, 0)))
PENDULUM = body("Sphere", "P", "double radius = 0.001", "float physics:mass = 2", at((5, 2, 0))) + prim(
    "PhysicsRevoluteJoint",
    "J",
    "rel physics:body1 = </P>",
    'uniform token physics:axis = "Z"',
    "point3f physics:localPos0 = (5, 3, 0)",
    "point3f physics:localPos1 = (0, 1, 0)",
)


def test_queries_see_the_present_and_change_nothing(simulate):
    asked, plain = (simulate(gravity(10) + GROUND + BOX + body("Sphere", "S", at((0.2, 3, 0)))) for _ in range(2))
    saved = asked.snapshot()
    hit = asked.raycast((0.2, 9, 0), (0, -2, 0))
    assert (hit.prim, hit.distance, hit.position, hit.normal) == ("/S", 5, (0.2, 4, 0), (0, 1, 0))
    assert asked.raycast((0.2, 9, 0), (0, -1, 0), 4.9) is None and not asked.touching("/S")
    assert asked.raycast((0, 9, 0), (0, -1, 0), ignore=["/S"]).prim == "/B"
    for _ in range(40):
        asked.step()
        found = asked.touching("/B"), asked.raycast((0.2, 9, 0), (0, -1, 0))
    plain.step(40)
    assert asked.read_ports() == plain.read_ports() and found[0] == ["/Ground", "/S"]
    assert found[1].distance == pytest.approx(6) and asked.touching("/B", "/S") == ["/S"]
    asked.restore(saved)
    assert asked.raycast((0.2, 9, 0), (0, -1, 0)) == hit


@pytest.mark.parametrize("ticks", [0, 5])
def test_a_teleport_shows_at_once_down_the_wires_and_outlives_a_write(simulate, ticks):
    box = BOX.replace("{", "{\npoint3f physics:centerOfMass = (0.2, 0, 0)")
    sim = simulate(gravity(0) + box + program("G", "Gain.mo", wire("u", "/B.outputs:position_x")))
    sim.step(ticks)
    turn = (math.cos(0.4), 0, math.sin(0.4), 0)
    sim.teleport("/B", (3, 4, 5), turn, velocity=(1, 0, 0), angvel=(0, 0, 2))
    sim.write("/B.inputs:force_x", 0)
    found = [sim.read(f"/B.outputs:{name}") for name in ("position", "quat", "velocity", "angvel")]
    assert np.concatenate(found) == pytest.approx([3, 4, 5, *turn, 1, 0, 0, 0, 0, 2]) and sim.read(
        "/G.outputs:y"
    ) == pytest.approx(6)
    sim.teleport("/B", (0, 0, 0))
    assert sim.read("/B.outputs:velocity") == pytest.approx((1, 0, 0)) and sim.read("/B.outputs:yaw") == pytest.approx(
        0.8
    )


def test_an_impulse_changes_momentum_also_through_a_joint(simulate):
    sim = simulate(gravity(10) + BOX + PENDULUM)
    sim.impulse("/B", (3, 0, 0), at=(0, 1, 0), angular=(0, 2, 0))  # its inertia is 1
    assert (*sim.read("/B.outputs:velocity"), *sim.read("/B.outputs:angvel")) == pytest.approx((0.5, 0, 0, 0, 2, -1.5))
    sim.impulse("/P", (4, 7, 0))
    _, angle = trace(sim, ["/J.outputs:angle"], 1)
    assert angle.max() == pytest.approx(math.acos(1 - 4 / 20), rel=1e-3)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda sim: sim.teleport("/P", (0, 0, 0)), "is held by a joint"),
        (lambda sim: sim.teleport("/B", (1, 2, 3), (0, 0, 0, 0)), "not all 0"),
        (lambda sim: sim.impulse("/Ground", (1, 0, 0)), "there is no body /Ground"),
        (lambda sim: sim.impulse("/B", (math.nan, 0, 0)), "3 finite numbers"),
        (lambda sim: sim.raycast((0, 0, 0), (1, 0, 0), ignore=3), "no body or collider at or below 3"),
        (lambda sim: sim.touching("/Grund"), "/Ground"),
    ],
)
def test_a_refused_command_changes_nothing(simulate, call, said):
    sim = simulate(gravity(10) + GROUND + BOX + PENDULUM)
    before = sim.read_ports()
    with pytest.raises(lunco.InputError, match=said):
        call(sim)
    assert sim.read_ports() == before


def test_a_teleport_that_the_next_tick_would_undo_is_refused(simulate):
    sim = simulate(gravity(10) + body("Cube", "K", "bool physics:kinematicEnabled = true"))
    with pytest.raises(lunco.InputError, match=r"Write /K\.inputs:velocity"):
        sim.teleport("/K", (1, 2, 3), velocity=(1, 0, 0))
    sim.write("/K.inputs:quat", (1, 0, 0, 0))
    sim.teleport("/K", (1, 2, 3))
    sim.step()
    assert sim.read("/K.outputs:position") == (1, 2, 3)
    sim.write("/K.inputs:position_x", 1)
    with pytest.raises(lunco.InputError, match=r"Write /K\.inputs:position"):
        sim.teleport("/K", (4, 5, 6))


def test_a_body_too_small_for_the_solver_is_refused(refused):
    assert "/B" in (said := refused(gravity(10) + body("Cube", "B", "double size = 1e-4"))) and "too small" in said


@pytest.mark.parametrize("ticks", [0, 2])
@pytest.mark.parametrize("wired", [False, True])
def test_an_impulse_meets_the_mass_that_was_given(simulate, ticks, wired):
    box = BOX.replace("{", "{\n" + wire("mass", "/G.outputs:y") * wired)
    sim = simulate(gravity(0) + box + program("G", "Gain.mo"))
    sim.step(ticks)
    sim.write("/G.inputs:u" if wired else "/B.inputs:mass", 2 if wired else 4)
    sim.write("/B.inputs:inertia_yy", 0.5)
    sim.impulse("/B", (4, 0, 0), angular=(0, 1, 0))
    sim.write("/B.inputs:force_x", 0)
    sim.step()
    assert [sim.read(f"/B.outputs:{name}") for name in ("velocity_x", "angvel_y", "mass")] == pytest.approx([1, 2, 4])


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("bool physics:kinematicEnabled = true\nfloat physxRigidBody:linearDamping = 3", "linearDamping"),
        ("bool physics:startsAsleep = true\nvector3f physics:velocity = (1, 0, 0)", "startsAsleep"),
    ],
)
def test_a_setting_that_another_overrules_is_reported(simulate, line, name):
    assert name in warnings_of(simulate(gravity(10) + body("Cube", "B", line)))
