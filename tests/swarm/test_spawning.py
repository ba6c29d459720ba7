"""GPU bodies through spawns and despawns, against the same run without them."""

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, prim, usda
from tests.swarm.grains import BOUND, M, R, bits, crowd, rock, scene, stuff, watch

SYNCED = 'token lunco:gpu:sync = "full"'
FAR = [(9 + n, R, 9) for n in range(3)]


def asset(name, positions, **options):
    """A crowd in a file of its own. Its name decides where it stands among the others."""
    return {f"{name}.usda": usda(crowd(positions, SYNCED, name=name, **options).replace(BOUND, ""))}


def pyramid():
    """On a slope. Only friction, and resistance to rolling, keep the lower three from parting."""
    angles, spread = np.radians([0, 120, 240]), 1.3 * R
    base = np.column_stack([spread * np.cos(angles), [R] * 3, spread * np.sin(angles)])
    top = [(0, R + np.sqrt(4 * R**2 - spread**2), 0)]
    slope = scene(1.62, "vector3f physics:gravityDirection = (0.1, -1, 0)", delay=2)
    return slope + stuff(0.9, rolling=0.3) + GROUND + crowd(base, name="Base") + crowd(top, name="Top")


def test_a_pile_on_a_slope_keeps_what_its_contacts_remember(simulate):
    """An odd number of bodies between the two crowds changes which body of a pair keeps it."""
    files = asset("Middle", FAR) | asset("Ahead", np.add(FAR, (0, 0, 1)))
    plain, changed = simulate(pyramid(), files), simulate(pyramid(), files)
    plain.step(30), changed.step(30)
    for change in ("spawn", "despawn"):
        for name in ("Middle", "Ahead"):
            getattr(changed, change)(f"/{name}", *[f"{name}.usda"] * (change == "spawn"))
            plain.step(), changed.step()
            for path in ("/Base", "/Top"):
                found, expected = (sim.bodies(path).state().position for sim in (changed, plain))
                assert found == pytest.approx(expected, abs=4 * 2.0**-23)  # a quantum of rounding for each change
    assert changed.bodies("/Top").state().position[0, 1] > 2.4 * R


def test_survivors_keep_their_state_and_what_is_in_flight(simulate):
    text = scene(delay=3, sleep=True) + stuff() + GROUND + crowd([(0, R, 0), (1, R, 0), (2, R, 0)], SYNCED)
    runs = [simulate(text + rock(at((0, 9, 5)), sync="full"), asset("Ahead", FAR)) for _ in range(2)]
    requests = []
    for sim in runs:
        sim.step(24)
        grains = sim.bodies("/Grains")
        grains.set_custom((1, 2, 3, 4), which=1)
        grains.teleport((1, 3, 0), velocity=(1, 2, 3), angvel=(3, 2, 1), which=1)
        grains.remove(which=2)
        sim.step()
        grains.force((1, 0, 0), which=1)
        grains.impulse((0, 1, 0), which=1, tick=27)
        requests.append([grains.request(), grains.request(tick=26)])

    def seen(sim):
        handles = sim.bodies("/Grains"), sim.bodies("/Rock")
        return [bits(look()) for each in handles for look in (each.state, each.latest)], sim.read_ports(
            "/[GR][ro][ac]*"
        )

    for change in (lambda sim: sim.spawn("/Ahead", "Ahead.usda"), lambda sim: sim.despawn("/Ahead")):
        change(runs[1])
        for _ in range(2):
            assert seen(runs[1]) == seen(runs[0])
            assert [each.ready for each in requests[1]] == [each.ready for each in requests[0]]
            runs[0].step(), runs[1].step()
    assert runs[1].bodies("/Grains").state().asleep.tolist() == [True, False, False]
    assert [bits(each.result()) for each in requests[1]] == [bits(each.result()) for each in requests[0]]


def test_a_cpu_body_goes_on_resting_on_grains(simulate):
    legs = crowd([(x, R, z) for x in (-0.1, 0.1) for z in (-0.1, 0.1)])
    lid = body("Cube", "Lid", f"float physics:mass = {2 * M}", at((0, 2 * R + 0.02, 0), scale=(0.2, 0.02, 0.2)))
    slope = scene(1.62, "vector3f physics:gravityDirection = (0.05, -1, 0)")
    text = slope + stuff(0.9, rolling=0.3) + GROUND + legs + lid
    plain, changed = simulate(text, asset("Ahead", FAR)), simulate(text)
    plain.step(20), changed.step(20)
    noise = 0.25 * M * 480**2 * 2.0**-23  # N, for a quantum of overlap. The grip bears 0.16 N
    for change in (
        lambda: changed.spawn("/Ahead", "Ahead.usda"),
        lambda: changed.spawn("/Another", "/Lid", position=(-9, 5, 0)),
        lambda: changed.despawn("/Another"),
    ):
        change()
        plain.step(), changed.step()
        assert changed.read("/Lid.outputs:reaction") == pytest.approx(plain.read("/Lid.outputs:reaction"), abs=noise)
    assert changed.read("/Lid.outputs:reaction_y") == pytest.approx(2 * M * 1.62, rel=0.02)


@pytest.mark.parametrize("ball", ["", body("Sphere", "Ball", at((0, 50, 0)))], ids=["alone", "beside a CPU body"])
def test_the_first_group_arrives_and_the_last_leaves(simulate, ball):
    files = asset("Fine", [(0, 9, 0), (1, 9, 0)], scale=0.25) | {"ball.usda": usda(body("Sphere", "Ball"))}
    sim = simulate(scene(delay=2, substeps=0) + GROUND + ball, files)
    sim.step(3)
    sim.spawn("/Fine", "Fine.usda")
    assert sim.read("/Physics.outputs:substeps") == (8 if ball else 16)
    assert ("need 16 substeps" in str(sim.diagnostics)) == bool(ball)
    sim.step(3)
    sim.spawn("/Late", "ball.usda", position=(9, 9, 9))
    sim.step(3)
    assert sim.read("/Fine.outputs:result_tick") == 7
    flying, never = sim.bodies("/Fine").request(), sim.bodies("/Fine").request(tick=10)
    sim.despawn("/Fine")
    assert not flying.ready
    sim.step(3)
    assert flying.result().position[:, 1] == pytest.approx(9 - 0.81 * 0.1**2, abs=1e-5)
    assert sim.read("/Late.outputs:velocity_y") == pytest.approx(-1.62 * 0.1)
    with pytest.raises(lunco.InputError, match="had been despawned"):
        never.result()


def test_a_path_that_is_used_again_starts_afresh(simulate):
    fast = watch("Fast", "speed", "double inputs:min = 1", mode="whileTrue")
    sim = simulate(scene(0, delay=3) + stuff() + crowd([(0, 0, 0)]) + fast, asset("Again", FAR))
    sim.spawn("/Again", "Again.usda")
    again = sim.bodies("/Again")
    again.set_velocity((0, 5, 0))
    again.set_custom((1, 1, 1, 1))
    again.remove(tick=6)
    sim.step(5)
    assert len(again.events()) == 6
    sim.despawn("/Again")
    sim.spawn("/Again", "Again.usda")
    for tick in range(5, 10):
        assert sim.read("/Again.outputs:result_tick") == again.latest().tick == max(5, tick - 3)
        assert (sim.read("/Again.outputs:speed_max"), sim.read("/Again.outputs:count")) == (0, 3)
        assert not (again.latest().velocity.any() or again.state().custom.any() or len(again.events()))
        sim.step()


def test_what_cannot_be_carried_is_refused_and_the_run_goes_on(simulate):
    sim = simulate(scene(0) + stuff() + crowd([(0, 0, 0)]) + prim("Scope", "Spare"), asset("Dust", FAR, scale=1e-3))
    sim.bodies("/Grains").teleport((1e5, 0, 0), velocity=(0, 6, 0))
    with pytest.raises(lunco.InputError, match="body 0 of /Grains beyond"):
        sim.spawn("/Dust", "Dust.usda")
    with pytest.raises(lunco.InputError, match="gravity"):
        sim.despawn("/Physics")
    sim.step()
    assert sim.bodies("/Grains").state().position[0] == pytest.approx((1e5, 0.1, 0), abs=1e-6)
