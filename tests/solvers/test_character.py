"""Characters against what their settings promise."""

import math

import numpy as np
import pytest

from tests.helpers import GROUND, ROOT, at, body, gravity, prim, trace, warnings_of
from tests.solvers.prims import HALF, HERO_MASS, HERO_RADIUS, SOLID, G, hero, ridge


def block(name, start, height, length=20):
    return prim("Cube", name, at((start + length / 2, height / 2, 0), scale=(length / 2, height / 2, 20)), apis=SOLID)


def ramp(degrees):
    """It rises along x from x = 1."""
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return prim("Cube", "Ramp", at((1 + s, -c, 0), (0, 0, degrees), (20, 1, 20)), apis=SOLID)


@pytest.fixture
def world(simulate):
    return lambda *prims, g=G: simulate(gravity(g) + GROUND + "".join(prims))


def out(sim, name):
    return sim.read(f"/Hero.outputs:{name}")


def follow(sim, seconds, *names):
    return trace(sim, [f"/Hero.outputs:{name}" for name in names], seconds)[1:]


def test_it_walks_at_the_commanded_velocity(world):
    sim = world(hero(walk_x=1.2, walk_z=-1.6))
    assert not warnings_of(sim) and out(sim, "grounded") == 1
    sim.run(2)
    assert out(sim, "velocity") == pytest.approx((1.2, 0, -1.6), abs=1e-6)
    walked = 2 * 2 - 2**2 / (2 * 10)  # less what accelerating cost
    assert out(sim, "position") == pytest.approx((0.6 * walked, HALF, -0.8 * walked), abs=3e-3)


def test_it_turns_and_walks_where_it_faces(world):
    sim = world(hero(walk_local_z=-1, turn=0.5))
    sim.run(2)
    assert (out(sim, "yaw"), out(sim, "pitch"), out(sim, "angvel_y")) == pytest.approx((1, 0, 0.5), abs=1e-9)
    assert out(sim, "velocity") == pytest.approx((-math.sin(1), 0, -math.cos(1)), abs=2e-3)


def test_it_slides_along_a_wall_and_stops_in_a_corner(world):
    end = prim("Cube", "End", at((0, 1, 5), scale=(9, 1, 1)), apis=SOLID)
    sim = world(hero(walk_x=2, walk_z=1), block("Wall", 1, 3), end)
    sim.run(2)
    assert out(sim, "velocity") == pytest.approx((0, 0, 1), abs=1e-6)
    sim.run(3)
    assert out(sim, "position") == pytest.approx((1 - HERO_RADIUS, HALF, 4 - HERO_RADIUS), abs=1e-3)


@pytest.mark.parametrize("g", [1.62, G])
@pytest.mark.parametrize("speed", [0.5, 5])
@pytest.mark.parametrize("limit", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("excess", [0, 0.005])
def test_it_takes_steps_up_to_its_limit(world, g, speed, limit, excess):
    walker = hero(f"double lunco:character:stepHeight = {limit}", walk_x=speed)
    sim = world(walker, block("Step", 1.5, limit + excess, 40), g=g)
    x, y, grounded = follow(sim, 5, "position_x", "position_y", "grounded")
    top = HALF + (0 if excess else limit)
    assert (x[-1] > 1.5) == (not excess) and y[-1] == pytest.approx(top, abs=1e-3)
    assert y.max() < top + 0.01 and grounded.all()


def test_it_climbs_stairs_and_comes_down(world):
    sim = world(hero(walk_x=1.5), *(block(f"S{n}", 1 + 0.28 * n, 0.18 * (n + 1)) for n in range(8)))
    sim.run(4)
    assert out(sim, "position_y") == pytest.approx(HALF + 8 * 0.18, abs=1e-3)
    sim.write("/Hero.inputs:walk_x", -1.5)
    sim.run(5)
    assert out(sim, "position_y") == pytest.approx(HALF, abs=1e-3)


def test_it_walks_up_and_down_and_stands_on_a_slope_under_its_limit(world):
    sim, rise = world(hero(), ramp(44)), math.tan(math.radians(44))
    for speed, seconds in ((1, 4), (0, 1), (-1, 1)):
        sim.write("/Hero.inputs:walk_x", speed)
        assert follow(sim, seconds, "grounded").all()
        assert out(sim, "velocity") == pytest.approx((speed, speed * rise, 0), abs=1e-5)


@pytest.mark.parametrize("g", [1.62, G])
def test_a_slope_over_its_limit_stops_it_and_sheds_it(world, g):
    assert follow(world(hero(walk_x=4), ramp(46), g=g), 3, "position_y").max() < HALF + 1e-3
    sim = world(hero(feet=(2, 1.5, 0), walk_x=4), ramp(46), g=g)
    sim.run(6)
    assert out(sim, "position_y") == pytest.approx(HALF, abs=1e-3)


def test_it_falls_freely_and_lands(world):
    sim = world(hero(feet=(0, 5, 0), jump=0))
    sim.run(0.5)
    assert (out(sim, "velocity_y"), out(sim, "grounded")) == pytest.approx((-G / 2, 0))
    sim.run(1.5)
    assert (out(sim, "position_y"), out(sim, "grounded")) == pytest.approx((HALF, 1), abs=1e-4)


def test_it_walks_off_a_ledge_no_faster_than_it_falls(world):
    sim = world(hero(feet=(0, 2, 0), walk_x=3), block("Ledge", -18, 2))
    falling, y, grounded = follow(sim, 3, "velocity_y", "position_y", "grounded")
    assert np.diff(falling[y > HALF + 0.01]).min() > -1.001 * G / 60
    assert not grounded.all() and y[-1] == pytest.approx(HALF, abs=1e-4)


def test_a_hard_landing_does_not_bounce(world):
    y, grounded = follow(world(hero(feet=(0, 20, 0))), 4, "position_y", "grounded")
    landed = grounded.argmax()
    assert grounded[landed:].all() and y[landed:].max() < HALF + 1e-3 and y.min() > HALF - 20 / 480


def test_a_jump_is_ballistic_and_needs_ground(world):
    y, grounded = follow(world(hero("double lunco:character:jumpSpeed = 4", jump=1)), 3, "position_y", "grounded")
    assert y.max() - HALF == pytest.approx(4**2 / (2 * G), abs=4 / 480) and grounded.mean() < 0.1


@pytest.mark.parametrize("apis", [(), ("LunCoHeightfieldAPI",)], ids=["mesh", "heightfield"])
def test_it_crosses_a_ridge(simulate, apis):
    sim = simulate(gravity(G) + ridge(*apis) + hero(walk_z=-1.5))
    y, grounded = follow(sim, 7, "position_y", "grounded")
    assert y.max() == pytest.approx(HALF + 0.5, abs=5e-3) and grounded[1:].all()
    assert out(sim, "position") == pytest.approx((0, HALF, -10.5 + 1.5**2 / 20), abs=0.05)  # each bend costs a little
    assert y[-1] == pytest.approx(HALF, abs=1e-3)


def test_it_stays_awake_where_bodies_sleep(simulate):
    sim = simulate(prim("PhysicsScene", "Physics", apis=["LunCoSleepAPI"]) + GROUND + hero())
    assert follow(sim, 2, "grounded").all()
    sim.write("/Hero.inputs:walk_x", 1)
    sim.run(1)
    assert out(sim, "velocity_x") == pytest.approx(1)


def deck(*lines):
    return body("Cube", "Deck", at((0, 0.9, 0), scale=(4, 0.1, 4)), "bool physics:kinematicEnabled = 1", *lines)


def test_it_rides_a_platform_that_starts_and_reverses(world):
    sim = world(hero(feet=(0, 1, 0)), deck())
    for velocity in ((2, 0.5, 1), (-2, 0.5, 0), (0, 0, 0)):
        sim.write("/Deck.inputs:velocity", velocity)
        sim.run(1)
        offset = np.subtract(out(sim, "position"), sim.read("/Deck.outputs:position"))
        assert offset == pytest.approx((0, HALF + 0.1, 0), abs=2.3 / 480)  # it learns of a change a substep late
        assert out(sim, "ground_velocity") == pytest.approx(velocity, abs=1e-6)


def test_it_rides_a_turntable_and_turns_with_it(world):
    sim = world(hero(feet=(2, 1, 0)), deck())
    sim.step(1)
    sim.write("/Deck.inputs:angvel_y", 1)
    sim.run(10)
    assert out(sim, "position") == pytest.approx((2 * math.cos(10), 1 + HALF, -2 * math.sin(10)), abs=0.01)
    assert out(sim, "yaw") == pytest.approx(sim.read("/Deck.outputs:yaw"), abs=1.01 / 480)


@pytest.mark.parametrize("mass", [10, 100])
def test_it_pushes_light_props_only(world, mass):
    crate = body("Cube", "Crate", at((1.5, 0.4, 0), scale=(0.6, 0.4, 0.6)), f"float physics:mass = {mass}")
    sim = world(hero(walk_x=1), crate)
    sim.run(3)
    assert sim.read("/Crate.outputs:velocity_x") == pytest.approx(float(mass < HERO_MASS), abs=5e-3)
    assert sim.read("/Crate.outputs:position_x") - out(sim, "position_x") == pytest.approx(0.9, abs=2e-3)


def test_loose_ground_takes_its_weight_and_its_stride(world):
    ice = prim("Material", "Ice", "float physics:dynamicFriction = 0", apis=["PhysicsMaterialAPI"])
    lines = at((0, 0.1, 0), scale=(5, 0.1, 1)), "float physics:mass = 35", "rel material:binding:physics = </Ice>"
    sim = world(hero(feet=(0, 0.2, 0), walk_x=1.5), ice, body("Cube", "Raft", *lines, apis=["MaterialBindingAPI"]))
    sim.run(1)
    assert (out(sim, "velocity_x"), sim.read("/Raft.outputs:velocity_x")) == pytest.approx((0.5, -1), abs=1e-3)
    assert sim.read("/Ground.outputs:contact_force") == pytest.approx(105 * G, rel=1e-3)


def test_centimetres_and_z_up_move_the_same(world, simulate):
    metres = world(hero(walk_x=1, walk_z=0.5), block("Step", 1, 0.25))
    step = prim("Cube", "Step", at((1100, 0, 12.5), scale=(1000, 2000, 12.5)), apis=SOLID)
    twin = gravity(100 * G) + prim("Plane", "Ground", apis=SOLID) + hero(axis="Z", unit=0.01, walk_x=1, walk_y=-0.5)
    centimetres = simulate(twin + step, metadata={"metersPerUnit": 0.01, "upAxis": '"Z"'})
    metres.run(2), centimetres.run(2)
    x, y, z = out(metres, "position")
    assert y > HALF + 0.24 and out(centimetres, "position") == pytest.approx((x, -z, y), abs=1e-5)


def test_a_snapshot_on_a_step_gives_the_same_bits(world):
    sim = world(hero(walk_x=1), block("Step", 1, 0.25))
    sim.run(0.9)
    saved, first = sim.snapshot(), follow(sim, 1, "position_x", "position_y")
    sim.restore(saved)
    assert np.array_equal(follow(sim, 1, "position_x", "position_y")[:, -50:], first[:, -50:])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (hero(axis="Z"), "capsule is not upright"),
        (hero("bool physics:kinematicEnabled = 1"), "is not free to move"),
        (hero("double lunco:character:stepHeight = 1"), "Author less than 0.9"),
        (hero("double lunco:character:maxSlope = 90"), "Author less than 85"),
        (body("Cube", "Hero", apis=["LunCoCharacterAPI"]), "shape is not one capsule"),
        (prim("Capsule", "Hero", apis=["LunCoCharacterAPI"]), "is a character, but no rigid body"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_bad_characters_are_refused(refused, text, expected):
    assert expected in refused(text)


def test_the_stage_fails_if_the_character_takes_no_steps(cli, stage):
    layer = stage(prim("over", "Walker", "double lunco:character:stepHeight = 0"))
    done = cli("verify", ROOT / "stages/physics/character.usda", "--layer", layer)
    assert done.status == 1 and "FAIL  /Requirements/TakesTheSteps" in done.out
