"""GPU bodies against closed forms and the laws of conservation."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import lunco
from tests.helpers import GROUND, at, body, prim, trace
from tests.swarm.grains import BOUND, M, R, bed, crowd, pen, plane, scene, states, stuff, swarm_of

G = 1.62


def solver(name):
    return f'token lunco:gpu:solver = "{name}"'


def test_free_fall_is_exact_and_results_come_after_the_delay(simulate, runner):
    sim = simulate(scene(delay=2) + stuff() + crowd([(0, 10, 0)], velocity=(1, 2, 0)), runner=runner)
    _, ticks, heights = trace(sim, ["/Grains.outputs:result_tick", "/Grains.outputs:centroid_y"], 1)
    assert ticks.tolist() == [0, 0, *range(59)]
    # 480 sums of float32 velocities near 2 m/s.
    assert heights == pytest.approx(10 + 2 * ticks / 60 - G * (ticks / 60) ** 2 / 2, abs=3e-5)


def test_a_slow_body_moves_far_from_the_others(simulate):
    sim = simulate(scene(0) + stuff() + crowd([(0, 0, 0), (20_000, 0, 0)], velocity=[(0, 0, 0), (-2e-5, 1e-3, 0)]))
    sim.run(1)
    assert states(sim).position[1] == pytest.approx((20_000 - 2e-5, 1e-3, 0), abs=1e-6)


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_two_balls_on_the_ground_part_by_newtons_law(simulate, restitution):
    balls = crowd([(0, R, 0), (0.3, R, 0)], velocity=[(2, 0, 0), (0, 0, 0)])
    heavy = crowd([(0, R, 1)], name="Heavy", mass=3, velocity=(2, 0, 0)) + crowd([(0.3, R, 1)], name="Light")
    sim = simulate(scene() + stuff(0, restitution) + GROUND + balls + heavy)
    sim.run(0.3)
    e = restitution
    assert states(sim).velocity[:, 0] == pytest.approx([1 - e, 1 + e, (3 - e) / 2, 1.5 * (1 + e)], abs=1e-3)


@pytest.mark.parametrize("restitution", [0.5, 1])
def test_a_ball_rebounds_to_the_square_of_its_restitution(simulate, restitution):
    sim = simulate(scene(9.81) + stuff(0.5, restitution) + GROUND + crowd([(0, 1 + R, 0)]))
    _, height, energy = trace(sim, ["/Grains.outputs:lowest_y", "/Grains.outputs:kinetic_energy"], 0.7)
    assert (height + energy / M / 9.81)[-1] - R == pytest.approx(restitution**2, abs=1e-4) and height.min() > R - 1e-6


def slope(degrees):
    """The ground stays level, and gravity leans."""
    angle = math.radians(degrees)
    return scene(G, f"vector3f physics:gravityDirection = ({math.sin(angle)}, {-math.cos(angle)}, 0)") + GROUND, angle


@pytest.mark.parametrize(
    ("shape", "material", "degrees", "acceleration"),
    [
        ("sphere", {}, 20, lambda s, c: 5 / 7 * s),
        ("sphere", {"friction": 0.05}, 20, lambda s, c: s - 0.05 * c),
        ("sphere", {"rolling": 0.1}, 20, lambda s, c: 5 / 7 * (s - 0.1 * c)),
        ("sphere", {"rolling": 0.1}, 5, lambda s, c: 0),
        ("box", {"friction": 0.3, "static": 0.5}, 25, lambda s, c: 0),
        ("box", {"friction": 0.3}, 28, lambda s, c: s - 0.3 * c),
    ],
)
def test_on_a_slope(simulate, shape, material, degrees, acceleration):
    ground, angle = slope(degrees)
    sim = simulate(ground + stuff(**material) + crowd([(0, R, 0)], shape=shape))
    sim.run(1)
    expected = G * acceleration(math.sin(angle), math.cos(angle))
    assert states(sim).velocity[0] == pytest.approx((expected, 0, 0), rel=2e-3, abs=1e-4)
    assert states(sim).position[0, 0] == pytest.approx(expected / 2, rel=5e-3, abs=1e-4)


def test_a_box_that_has_broken_loose_feels_dynamic_friction(simulate):
    ground, angle = slope(28)
    sim = simulate(ground + stuff(0.3, static=0.5) + crowd([(0, R, 0)], shape="box"))
    _, momentum = trace(sim, ["/Grains.outputs:momentum_x"], 0.5)
    assert (momentum[-1] - momentum[15]) / 0.25 == pytest.approx(
        M * G * (math.sin(angle) - 0.3 * math.cos(angle)), rel=2e-3
    )


def test_a_stack_of_boxes_stands_on_a_slope_without_creeping(simulate):
    sim = simulate(slope(10)[0] + stuff() + crowd([(0, R * (1 + 2 * n), 0) for n in range(3)], shape="box"))
    sim.run(2.5)  # for its sway to die away
    before = states(sim).position
    sim.run(1)
    assert states(sim).position == pytest.approx(before, abs=2e-6) and np.abs(before[:, 0]).max() < 0.02 * R
    weight = 3 * M * G * np.array([math.sin(math.radians(10)), -math.cos(math.radians(10)), 0])
    assert sim.read("/Ground.outputs:reaction") == pytest.approx(weight, abs=3e-3 * 3 * M * G)


def test_a_brick_tumbles_by_eulers_equations(simulate):
    sides, spin = np.array([0.1, 0.2, 0.4]), np.array([0.3, 6.0, 0.2])
    lines = 'token lunco:body:owner = "gpu"', f"vector3f physics:angularVelocity = {tuple(np.degrees(spin).tolist())}"
    sim = simulate(scene(0) + body("Cube", "Brick", "double size = 1", at(scale=sides), *lines))
    sim.run(2)
    moments = (sides**2).sum() - sides**2
    own = solve_ivp(lambda _, w: np.cross(moments * w, w) / moments, (0, 2), spin, rtol=1e-10, atol=1e-12).y[:, -1]
    now = states(sim)
    turn = Rotation.from_quat(now.quat[0], scalar_first=True)
    assert own[1] < 0 and turn.apply(now.angvel[0], inverse=True) == pytest.approx(own, abs=0.01)
    assert turn.apply(moments * own) == pytest.approx(moments * spin, abs=2e-3)


def mixed_cloud(seed=0, speed=1.0):
    """Of all three shapes, flying into each other, with one sphere of 1,000 times the mass among them."""
    random, text = np.random.default_rng(seed), crowd([(0, -0.6, 0)], name="Boulder", scale=10)
    points = bed(4, 3, 0)[0] * 1.8
    for number, shape in enumerate(("sphere", "box", "capsule")):
        own = points[number::3]
        motion = {
            "velocity": speed * (random.normal(0, 0.3, own.shape) - 3 * own),
            "spin": random.normal(0, 5, own.shape),
        }
        quat = Rotation.random(len(own), rng=random).as_quat(scalar_first=True)
        text += crowd(own, name=shape.title(), shape=shape, quat=quat, **motion)
    return text


def totals(sim):
    """Momentum, and angular momentum about the origin."""
    layout, now = swarm_of(sim).layout, states(sim)
    mass, moments = layout.each("mass") * layout.scale**3, layout.each("inertia") * layout.scale[:, None] ** 5
    shapes = Rotation.from_quat(swarm_of(sim).solver.rows()["quats"])
    spins = shapes.apply(moments * shapes.apply(now.angvel, inverse=True))
    return mass @ now.velocity, mass @ np.cross(now.position, now.velocity) + spins.sum(axis=0)


@pytest.mark.parametrize("restitution", [0, 0.8])
def test_a_closed_system_keeps_its_momentum_and_makes_no_energy(simulate, restitution):
    sim = simulate(scene(0) + stuff(0.5, restitution, 0.05) + mixed_cloud())
    before = totals(sim)
    _, energy, touching = trace(sim, ["/Physics.outputs:kinetic_energy", "/Physics.outputs:touching"], 0.7)
    after = totals(sim)
    # The boulder's 1,000 kg are rounded to 1e-6 m/s; all the others carry 50 kg·m/s.
    assert after[0] == pytest.approx(before[0], abs=2e-3) and after[1] == pytest.approx(before[1], abs=5e-3)
    assert touching.max() > 8 and energy[-1] < 0.7 * energy[0] and energy.max() < energy[0] * (1 + 1e-5)
    assert sim.read("/Boulder.outputs:speed_max") > 5e-3


def test_the_same_bits_however_ticks_are_batched_and_after_a_restore(simulate):
    text = scene(delay=2) + stuff(0.5, 0.3) + mixed_cloud() + plane("Floor", (0, -1.1, 0))

    def bits(sim):
        return [rows.tobytes() for rows in swarm_of(sim).solver.rows().values()], sim.read_ports()

    whole, piecewise = simulate(text), simulate(text, runner="python")
    whole.step(24)
    piecewise.step(7)
    saved = piecewise.snapshot()
    for _ in range(17):
        piecewise.step()
    assert bits(piecewise) == bits(whole)
    piecewise.restore(saved)
    piecewise.step(17)
    assert bits(piecewise) == bits(whole) and whole.read("/Physics.outputs:touching") > 4


@pytest.mark.parametrize("friction", [0, 1])
def test_the_densest_packing_is_stable(simulate, friction):
    cells, side = np.argwhere(np.ones((7, 7, 7))), R * 2**0.5 * 0.99
    points, random = (cells[cells.sum(axis=1) % 2 == 0] - (3, 0, 3)) * side + (0, R, 0), np.random.default_rng(1)
    box = pen(6 * side + 2 * R) + plane("Lid", (0, 6 * side + 2 * R, 0), (180, 0, 0))
    sim = simulate(
        scene(0) + stuff(friction, 0, friction / 3) + box + crowd(points, velocity=random.normal(0, 0.02, points.shape))
    )
    sim.run(0.7)
    assert sim.read("/Grains.outputs:speed_max") < 1e-3


def test_nothing_tunnels_through_a_thin_plate_or_sinks_under_load(simulate):
    plate = prim(
        "Cube", "Plate", "double size = 1", at((0, -0.0005, 0), scale=(4, 0.001, 4)), apis=["PhysicsCollisionAPI"]
    )
    bullets = crowd([(0, 5, 0), (1, 7, 0)], velocity=(0, -300, 0))
    loaded = crowd([(-1, R, 0)], name="Under") + crowd([(-1, 3 * R, 0)], name="Weight", mass=20)
    sim = simulate(scene() + stuff() + plate + bullets + loaded)
    _, lowest = trace(sim, ["/Physics.outputs:lowest_y"], 0.3)
    assert lowest.min() > R - 1e-5 and sim.read("/Grains.outputs:highest_y") == pytest.approx(R, abs=1e-5)


def test_a_column_overlaps_as_its_springs_say(simulate):
    """The lowest pair bears nine weights on (1 - 0.27) × 0.5 × (m / 2) / h²."""
    sim = simulate(scene() + stuff() + GROUND + crowd(bed(1, 10, 0)[0]))
    sim.run(2)
    assert sim.read("/Grains.outputs:overlap") == pytest.approx(9 * G / 480**2 / (0.73 * 0.25) / R, rel=0.01)


def test_sleepers_keep_still_bear_their_load_and_wake_when_struck(simulate):
    pile = crowd(bed(2, 2, 0)[0] * (1.2, 1, 1.2)) + crowd([(0.06, 3, 0.06)], name="Hail")
    sim = simulate(scene(sleep=True) + stuff() + GROUND + pile)
    _, sleepers = trace(sim, ["/Grains.outputs:sleepers"], 1)
    before = states(sim)
    sim.run(0.5)
    assert not sleepers[:20].any() and sleepers[-1] == 8 and (states(sim).position[:8] == before.position[:8]).all()
    assert sim.read("/Ground.outputs:reaction_y") == pytest.approx(-8 * M * G, rel=1e-3)
    assert sim.read("/Grains.outputs:kinetic_energy") == 0 and not before.asleep[8]
    _, sleepers = trace(sim, ["/Grains.outputs:sleepers"], 0.4)
    assert sleepers.min() < 8


def test_a_deep_column_that_falls_asleep_as_it_sways_settles_and_stays_asleep(simulate):
    sim = simulate(scene(G, "double lunco:sleep:speed = 0.02", sleep=True) + stuff() + GROUND + crowd(bed(1, 22, 0)[0]))
    _, sleepers, reaction = trace(sim, ["/Grains.outputs:sleepers", "/Ground.outputs:reaction_y"], 6)
    assert (np.diff(sleepers) >= 0).all() and (sleepers[180:] == 22).all()
    assert reaction[300:] == pytest.approx(-22 * M * G, rel=1e-3)
    assert sim.read("/Grains.outputs:overlap") == pytest.approx(21 * G / 480**2 / (0.73 * 0.25) / R, rel=0.01)


def test_sleepers_fall_when_the_body_under_them_is_taken_away(simulate):
    under = crowd([(0, R, 0)], name="Under")
    sim = simulate(scene(sleep=True) + stuff() + GROUND + under + crowd(bed(1, 4, 0)[0][1:]))
    sim.run(1.5)
    assert states(sim).asleep.all()
    sim.bodies("/Under").teleport((1, R, 0))
    sim.run(0.25)
    assert sim.bodies("/Grains").state().velocity[:, 1] == pytest.approx(-G * 0.25, rel=0.02)


def test_a_body_that_starts_asleep_hangs_until_it_is_struck(simulate):
    lines = 'token lunco:body:owner = "gpu"', f"double radius = {R}", f"float physics:mass = {M}", BOUND
    hanging = body("Sphere", "Hanging", *lines, "bool physics:startsAsleep = 1", apis=["MaterialBindingAPI"])
    sim = simulate(scene() + stuff() + hanging + crowd([(0, 0.3, 0)]))
    sim.run(0.4)
    assert states(sim).asleep[1] and not states(sim).position[1].any()
    sim.run(0.4)
    assert not states(sim).asleep[1] and states(sim).position[1, 1] < -0.1


def test_the_solvers(simulate):
    """Simplified is full. Bodies with no collision fall through everything."""
    names = "full", "noCollision", "simplified"
    text = "".join(crowd([(n, R, 0), (n, 3 * R, 0)], solver(name), name=name.title()) for n, name in enumerate(names))
    sim = simulate(scene() + stuff() + GROUND + text)
    sim.run(0.5)
    full, ghosts, simplified = states(sim).position[:, 1].reshape(3, 2)
    assert full == pytest.approx([R, 3 * R], abs=1e-4) and (simplified == full).all()
    assert ghosts == pytest.approx(np.array([R, 3 * R]) - G / 8, abs=1e-5)


def test_zero_bodies(simulate):
    sim = simulate(scene(delay=2) + stuff() + GROUND + crowd(np.zeros((0, 3))))
    saved = sim.snapshot()
    sim.step(5)
    sim.restore(saved)
    sim.step(4)
    assert sim.read_ports("/Grains").keys() >= {"/Grains.outputs:centroid_x"} and sim.render((32, 32)).shape == (
        32,
        32,
        4,
    )
    assert [sim.read(f"/Grains.outputs:{name}") for name in ("count", "centroid_y", "result_tick")] == [0, 0, 2]


def test_what_the_solver_cannot_follow_is_reported(simulate, caplog):
    sim = simulate(scene(1e9) + stuff() + crowd([(0, 0, 0), (1, 0, 0)]))
    sim.step(2)
    assert [sim.read(f"/Physics.outputs:{name}") for name in ("escaped", "count")] == [2, 0]
    assert "out of range, and was removed" in caplog.text and "fast enough to pass through" in caplog.text
    sim = simulate(scene(0) + stuff() + crowd([(0, 0, 0), (0.105, 0, 0)], velocity=[(3000, 0, 0), (0, 0, 0)]))
    with pytest.raises(lunco.RunError, match=r"body \d of /Grains was struck at over 1,000 m/s"):
        sim.step()
