"""Commands for GPU bodies, against Newton's laws and the CPU's solver."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lunco
from tests.helpers import GROUND, at, body, prim
from tests.swarm.grains import SOLID, M, R, bits, crowd, scene, stuff

DT, INERTIA = 1 / 60, 0.4 * M * R**2
ROW = [(n, 0, 0) for n in range(4)]
#: m. Each substep rounds a position to a quantum of 2⁻²³ m.
NEAR = 2e-6


def close(found, expected, tolerance=NEAR):
    np.testing.assert_allclose(found, np.broadcast_to(expected, np.shape(found)), rtol=1e-6, atol=tolerance)


@pytest.fixture
def sim(simulate):
    return simulate(scene(0, delay=2) + stuff() + crowd(ROW))


@pytest.mark.parametrize("which", [1, -3, slice(1, 2), [1], np.array([1], np.uint8), [False, True, False, False]])
def test_a_command_changes_only_the_bodies_that_it_names_and_shows_at_once(sim, which):
    grains = sim.bodies("/Grains")
    grains.teleport((5, 6, 7), velocity=(0, 3, 0), which=which)
    close(grains.state().position, [ROW[0], (5, 6, 7), *ROW[2:]])
    sim.step(2)
    close(grains.state().position, [ROW[0], (5, 6.1, 7), *ROW[2:]])


@pytest.mark.parametrize("batches", [[6], [1] * 6, [3, 3]])
def test_commands_apply_before_their_tick_in_the_order_given(sim, batches):
    grains = sim.bodies("/Grains")
    grains.impulse((0, 9, 0), tick=3)
    grains.set_velocity((0, 1, 0), tick=3)
    grains.impulse([(0, M, 0), (0, 2 * M, 0), (0, 4 * M, 0)], which=[0, 1, 0], tick=3)
    grains.set_custom((1, 2, 3, 4), which=2, tick=5)
    grains.remove(which=3, tick=4)
    grains.impulse((0, 9, 0), which=3, tick=4)
    for ticks in batches:
        sim.step(ticks)
    now = grains.state()
    close(now.position[:, 1], np.array([6 * 3, 3 * 3, 3, 1]) * DT)
    assert now.alive.tolist() == [True, True, True, False]
    assert now.custom.tolist() == [[0] * 4, [0] * 4, [1, 2, 3, 4], [0] * 4]


def offset_brick(owner):
    """Its collider is turned, and lies away from its origin."""
    brick = prim("Cube", "Brick", at((0.3, 0.1, -0.2), (20, 30, 40), (0.1, 0.2, 0.3)), apis=SOLID)
    lines = f'token lunco:body:owner = "{owner}"', "float physics:mass = 3", at((1, 2, 3), (50, 10, 0)), brick
    return scene(0) + body("Xform", "Rock", *lines)


def test_teleports_and_impulses_of_a_prim_do_what_they_do_on_the_cpu(simulate):
    cpu, gpu = (simulate(offset_brick(owner)) for owner in ("cpu", "gpu"))
    for command in (
        lambda sim: sim.impulse("/Rock", (1, 2, 3), (1.5, 2, 2), angular=(0.1, 0, 0.2)),
        lambda sim: sim.teleport("/Rock", quat=(1, 2, 3, 4)),
        lambda sim: sim.teleport("/Rock", angvel=(3, 2, 1)),
        lambda sim: sim.teleport("/Rock", (-4, 5, 6), velocity=(1, 0, 2)),
        lambda sim: sim.impulse("/Rock", (3, 0, 1)),
    ):
        command(cpu), command(gpu)
        now = gpu.bodies("/Rock").state()
        for name in ("position", "velocity", "angvel"):
            close(getattr(now, name)[0], cpu.read(f"/Rock.outputs:{name}"), 2e-5)  # float32, at up to 20 rad/s
        close(abs(now.quat[0] @ cpu.read("/Rock.outputs:quat")), 1)


def test_a_crowd_on_the_cpu_takes_teleports_and_impulses_alike(simulate):
    grains = crowd(ROW, scale=[1, 2, 1, 3]).replace(
        "float physics:mass", at((0.2, 0, 0.1), (0, 40, 0)) + "\nfloat physics:mass"
    )
    found = []
    for owner in ("gpu", "cpu"):
        own = simulate(scene(0) + stuff() + grains.replace('"gpu"', f'"{owner}"')).bodies("/Grains")
        own.teleport([(0, 5, 0), (0, 7, 0)], (1, 1, 0, 1), angvel=(0, 2, 1), which=[1, 3])
        own.impulse((0, 0.01, 0), (1, 5, 0), which=slice(1, 3))
        found.append(own.state())
    for name in ("position", "quat", "velocity", "angvel"):
        close(*(getattr(each, name) for each in found), 2e-5)
    with pytest.raises(lunco.InputError, match="runs on the CPU"):
        own.impulse((1, 0, 0), tick=3)


def test_a_force_acts_all_through_one_tick(sim):
    grains = sim.bodies("/Grains")
    grains.force((0, 20, 0), (0, 0, 0.1), which=[0, 0, 1], tick=1)
    grains.force((0, 20, 0), which=1, tick=1)
    sim.step(2)
    now, turning = grains.state(), np.array([0.2, 0.1, 0, 0]) / INERTIA
    close(now.position[:, 1], np.array([40, 40, 0, 0]) / M * DT**2 / 2)
    close(Rotation.from_quat(now.quat, scalar_first=True).as_rotvec()[:, 2], turning * DT**2 / 2)
    sim.step(2)
    close(grains.state().velocity[:, 1], np.array([40, 40, 0, 0]) / M * DT)
    close(grains.state().angvel[:, 2], turning * DT)


def test_the_ground_takes_a_force_and_commands_wake_sleepers(simulate):
    sim = simulate(scene(sleep=True) + stuff() + GROUND + crowd([(n, R, 0) for n in range(3)]))
    grains = sim.bodies("/Grains")
    sim.step(25)
    assert grains.state().asleep.all()
    grains.force((0, -10, 0), which=0)
    grains.impulse((0, M, 0), which=1)
    sim.step()
    assert grains.state().asleep.tolist() == [False, False, True]
    assert sim.read("/Ground.outputs:reaction_y") == pytest.approx(-10 - 2 * M * 1.62, rel=1e-3)
    close(grains.state().position[:, 1], [R, R + DT - 1.62 * DT**2 / 2, R], 1e-5)


def test_what_is_teleported_collides_and_what_is_removed_does_not(sim):
    grains = sim.bodies("/Grains")
    sim.step()
    grains.teleport([(1 - 2.1 * R, 0, 0), (3 - 2.1 * R, 0, 0)], velocity=(1, 0, 0), which=[0, 2])
    grains.remove(which=3)
    sim.step(5)
    close(grains.state().velocity[:3, 0], [0.5, 0.5, 1], 1e-3)
    assert sim.read("/Grains.outputs:count") == 3


def test_a_cpu_body_feels_at_once_what_is_teleported_at_it(simulate, caplog):
    ball = body("Sphere", "Ball", f"double radius = {R}", f"float physics:mass = {M}", at((0, 50, 0)))
    sim = simulate(scene(0, delay=2) + stuff() + crowd(ROW) + ball)
    sim.bodies("/Grains").teleport((-2.1 * R, 50, 0), velocity=(1, 0, 0), which=0, tick=3)
    sim.step(4)
    speeds = sim.read("/Ball.outputs:velocity_x"), sim.bodies("/Grains").state().velocity[0, 0]
    assert speeds[0] > 0.4
    assert sum(speeds) == pytest.approx(1)
    assert not caplog.text


def test_commands_of_time_0_survive_a_write(simulate):
    sim = simulate(scene(0) + stuff() + crowd(ROW) + body("Sphere", "Ball", at((0, 50, 0))))
    grains = sim.bodies("/Grains")
    grains.impulse((0, M, 0))
    grains.force((0, 0, 60 * M))
    grains.impulse((M, 0, 0), tick=1)
    sim.spawn("/Other", "/Ball", position=(0, 90, 0))
    sim.write("/Ball.inputs:force_x", 1)
    close(grains.state().velocity, (0, 1, 0))
    sim.step(2)
    close(grains.state().velocity, (1, 1, 1))


def test_a_hundred_thousand_commands_in_one_call_all_count(sim):
    sim.bodies("/Grains").impulse((0, 2.0**-17 * M, 0), which=np.repeat([2, 0], [90_000, 10_000]))
    assert (sim.bodies("/Grains").state().velocity[:, 1] * 2**17).tolist() == [10_000, 0, 90_000, 0]


def test_a_request_is_ready_after_the_delay_and_keeps_its_place_among_commands(sim):
    grains = sim.bodies("/Grains")
    grains.set_velocity((0, 3, 0))
    early = grains.request(tick=2)
    grains.teleport((9, 9, 9), which=2, tick=2)
    late = grains.request(which=[2, 1], tick=2)
    sim.step(3)
    assert not late.ready
    with pytest.raises(lunco.InputError, match="of tick 2 arrives at tick 4, and this is tick 3"):
        late.result()
    sim.step()
    assert (late.ready, late.result().tick) == (True, 2)
    close(early.result().position, np.add(ROW, (0, 0.1, 0)))
    close(late.result().position, [(9, 9, 9), (1, 0.1, 0)])
    nothing = grains.request(which=[])
    sim.step(2)
    assert nothing.result().position.shape == (0, 3)


def test_a_snapshot_holds_commands_and_requests_and_looking_changes_nothing(sim):
    grains = sim.bodies("/Grains")
    grains.set_velocity([(6, 0.1, 0), (0, 0, 0), (0, 0, 0), (-6, 0, 0.1)])
    sim.step(2)
    grains.force((1, 2, 3))
    grains.impulse((0.1, 0, 0), tick=4)
    requests, saved = [grains.request(), grains.request(tick=6)], sim.snapshot()
    sim.step(12)
    expected, end = [bits(grains.state()), *(bits(each.result()) for each in requests)], sim.snapshot()

    sim.restore(saved)
    grains.remove(tick=3)
    undone = grains.request()
    sim.step(12)
    assert not requests[1].result().alive.any()
    sim.restore(end)
    assert bits(requests[1].result()) == expected[2]
    with pytest.raises(lunco.InputError, match="a restore has undone"):
        undone.result()

    sim.restore(saved)
    assert not requests[0].ready
    for _ in range(12):
        grains.state(), sim.step()
    assert [bits(grains.state()), *(bits(each.result()) for each in requests)] == expected


def test_bad_commands_are_refused_and_change_nothing(sim):
    grains = sim.bodies("/Grains")
    sim.step(2)
    before = bits(grains.state())
    for command, message in [
        (lambda: grains.remove(tick=1), "present tick, which is 2"),
        (lambda: grains.remove(tick=2.5), "whole number"),
        *((lambda w=w: grains.remove(which=w), "does not name bodies") for w in (4, -5, 1.0, True, [[0]], "a")),
        (lambda: grains.remove(which=slice(0, 2, 0)), "does not name bodies"),
        (lambda: grains.teleport([(0, 0, 0)] * 3), r"shape \(3, 3\)"),
        (lambda: grains.teleport(quat=(0, 0, 0, 0)), "no rotation"),
        (lambda: grains.teleport((1e9, 0, 0), tick=5), "out of the range"),
        (lambda: grains.force((np.nan, 0, 0)), "cannot hold nan"),
        (lambda: grains.impulse((1e39, 0, 0)), r"cannot hold 1e\+39"),
        (lambda: grains.set_custom("four"), "not an array"),
        (grains.latest, "lunco:gpu:sync is events"),
    ]:
        with pytest.raises(lunco.InputError, match=message):
            command()
    assert bits(grains.state()) == before
    with pytest.raises(lunco.InputError, match="an observer cannot"), sim.observe([], lambda *_: grains.remove()):
        sim.step()
