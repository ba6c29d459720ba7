"""Each kernel of the GPU solver against NumPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lunco import gpu
from lunco.placements import PLACEMENT
from lunco.swarm.layout import PAIRS, PAIRS_SHIFT
from lunco.swarm.places import Lattice
from lunco.swarm.solver import WIDTH
from tests.helpers import GROUND
from tests.swarm.grains import M, R, bed, crowd, scene, states, stuff, swarm_of
from tests.swarm.reference import Spheres

H = 1 / 480


def run(sim, *names):
    solver = swarm_of(sim).solver
    for name in names:
        solver.kernels[0][0].run(name, -(-solver.layout.count // WIDTH), solver.buffers)
    return solver


def cluster(seed, uneven):
    """Spheres that press, slide, roll, strike and part."""
    random, points = np.random.default_rng(seed), bed(3, 3, 0.02, seed)[0] * 0.975 + (0, 0.0003, 0)
    scale = random.uniform(0.98, 1.02, len(points)).astype(np.float32) if uneven else np.ones(len(points))
    motion = {"velocity": random.normal(0, 0.1, points.shape), "spin": random.normal(0, 2, points.shape)}
    return crowd(points, scale=scale, **motion), R * scale.astype(float), M * scale.astype(float) ** 3


@pytest.mark.parametrize("far", [0, 3000])
def test_the_grid_finds_every_near_pair_once(simulate, far):
    """Half of the cloud lies a whole turn of the low 32 bits away, where it must not be taken for near."""
    random = np.random.default_rng(1)
    points, scale = (
        random.uniform(-0.6, 0.6, (600, 3)).astype(np.float32),
        random.uniform(0.3, 1, 600).astype(np.float32),
    )
    points[:300, 0] += far and 256
    scale[:2] = 4, 6
    sim = simulate(scene(0) + stuff() + crowd(points + np.float32([0, far, 0]), scale=scale))
    layout = swarm_of(sim).layout
    gpu.write(swarm_of(sim).solver.buffers["grid"], np.full(1024, 7, np.uint32), 8)
    solver = run(sim, "fill_grid", "find_pairs")
    counts, pairs = (solver.rows()["notes"] & PAIRS) >> PAIRS_SHIFT, gpu.read(solver.buffers["pairs"], "4u4")
    found = sorted(tuple(sorted((i, int(pairs[600 * k + i, 0])))) for i in range(600) for k in range(counts[i]))
    x = states(sim).position
    gaps = np.linalg.norm(x[:, None] - x, axis=2) - R * (scale[:, None] + scale)
    assert found == list(map(tuple, np.argwhere(np.triu(gaps < layout.skin, 1)).tolist())) and len(found) > 100
    assert layout.oversized.tolist() == [0, 1] and sim.read("/Physics.outputs:oversized_bodies") == 2


@pytest.mark.parametrize("restitution", [0, 0.6])
def test_pairs_give_the_impulses_of_the_reference(simulate, restitution):
    text, radius, mass = cluster(2, uneven=True)
    sim = simulate(scene(0) + stuff(0.4, restitution, 0.1) + text)
    dv, dw = Spheres(states(sim), radius, mass, H, 0, 0.4, restitution, 0.1).pairs()
    solver = run(sim, "fill_grid", "find_pairs", "press_pairs")
    sums = gpu.read(solver.buffers["sums"], "i4", 8 * 27) / 2**20
    sums = sums.reshape(27, 8) if gpu.is_software() else sums.reshape(8, 27).T
    assert np.abs(dv).max() > 0.05
    assert sums[:, :3] == pytest.approx(dv, abs=1e-5) and sums[:, 4:7] == pytest.approx(dw * radius[:, None], abs=1e-5)


@pytest.mark.parametrize(("ground", "uneven"), [(False, True), (True, False)])
def test_two_ticks_follow_the_reference(simulate, ground, uneven):
    text, radius, mass = cluster(3, uneven)
    rolling = 0 if ground else 0.1
    sim = simulate(scene(1.62) + stuff(0.4, 0, rolling) + text + GROUND * ground)
    reference = Spheres(states(sim), radius, mass, H, 1.62, 0.4, 0, rolling)
    for _ in range(16):
        reference.substep(ground)
    sim.step(2)
    now = states(sim)
    # A position is rounded to 1e-7 m, which a spring turns into 3e-5 m/s a substep.
    assert now.position == pytest.approx(reference.x, abs=5e-6) and now.velocity == pytest.approx(reference.v, abs=5e-4)
    assert now.angvel == pytest.approx(reference.w, abs=5e-4 / R)
    assert sim.read("/Physics.outputs:grid_overflow") == 0


def test_a_body_with_more_neighbours_than_room_loses_none(simulate):
    """Forty are heaped into one another, so that each touches all the others."""
    points = np.random.default_rng(4).uniform(-0.025, 0.025, (40, 3))
    sim = simulate(scene(0, substeps=1) + stuff(0) + crowd(points), dt=H)
    dv, _ = Spheres(states(sim), np.full(40, R), np.full(40, M), H, friction=0).pairs()
    sim.step()
    assert states(sim).velocity == pytest.approx(dv, rel=1e-4, abs=1e-3)
    counted = [sim.read(f"/Physics.outputs:{name}") for name in ("grid_overflow", "fallback_tests")]
    assert counted == [40, 40 * 39 / 2 - 40 * 8]


def test_the_grid_is_cleared_before_a_stamp_comes_round_again(simulate):
    sim = simulate(scene(0, substeps=1) + stuff() + crowd([(0, 0, 0), (0, 1, 0)], velocity=(100, 0, 0)), dt=H)
    for _ in range(3):
        sim.step(45)
        stamp, _, *heads = gpu.read(swarm_of(sim).solver.buffers["grid"], np.uint32).tolist()
        ages = [((stamp >> 26) - (head >> 26)) % 64 for head in heads if head]
        assert stamp >> 26 == sim.tick % 64 and ages.count(0) == 2 and 0 < max(ages) < 32


def test_the_kernels_for_a_gpu_and_for_a_software_adapter_give_the_same_bits(simulate, monkeypatch):
    """Twelve close in on one, which keeps all their pairs since their numbers are odd. It has no room for four."""
    corners = Rotation.create_group("T").apply((0, 1, (1 + 5**0.5) / 2))
    corners /= np.linalg.norm(corners[0])
    points, velocity = np.zeros((2, 24, 3))
    points[1::2], points[2::2], velocity[1::2] = 2.01 * R * corners, 9 * R * corners[1:], -0.05 * corners
    shell = crowd(points + np.array([2, 1, 0]), name="A", velocity=velocity)

    def outcome():
        sim = simulate(scene() + stuff() + shell + cluster(5, uneven=False)[0] + GROUND)
        sim.step(2)
        assert 0 < sim.read("/Physics.outputs:rebuilds") < 8 and sim.read("/Physics.outputs:fallback_tests") == 4 * 8
        sim.step(8)
        return [rows.tobytes() for rows in swarm_of(sim).solver.rows().values()]

    first, software = outcome(), gpu.is_software()
    monkeypatch.setattr(gpu, "is_software", lambda: not software)
    assert outcome() == first


def test_light_and_heavy_bodies_side_by_side_press_with_their_weight(simulate, monkeypatch):
    """A subgroup adds up the light ones' impulses by itself. The tick is long enough to be submitted in two parts."""
    scale = np.tile([1, 0.02, 0.02, 0.03, 0.02], 20)
    points = np.column_stack([np.arange(100) * 3 * R, R * scale, np.zeros(100)])

    def weight():
        sim = simulate(scene(substeps=32) + stuff() + crowd(points, scale=scale) + GROUND)
        sim.step(2)
        return sim.read("/Ground.outputs:reaction_y")

    first = weight()
    assert first == pytest.approx(-1.62 * M * (scale**3).sum(), rel=1e-6)
    monkeypatch.setattr(gpu.get_device(), "_features", gpu.get_device().features - {"subgroup"})
    assert "subgroup" not in gpu.get_device().features and weight() == first


def test_the_tally_and_the_placements(simulate):
    random, count = np.random.default_rng(6), 2500
    points, scale = random.uniform(-50, 50, (count, 3)) + np.array([1e4, 0, 0]), random.uniform(0.5, 2, count)
    turns = Rotation.random(count, rng=random)
    motion = {"velocity": random.normal(1, 1, (count, 3)), "spin": random.normal(0, 5, (count, 3))}
    boxes = crowd(points, shape="capsule", scale=scale, quat=turns.as_quat(scalar_first=True), **motion)
    sim = simulate(scene() + stuff() + boxes + crowd([(0, 0, 0)], name="Other"))
    points, mass = points.astype(np.float32).astype(float), M * scale**3
    along, across = swarm_of(sim).layout.groups[0].kinds[0].inertia[::-2]
    spin = turns.apply(motion["spin"], inverse=True)
    energy = mass @ (motion["velocity"] ** 2).sum(axis=1) / 2 + scale**5 @ (spin**2 @ (along, across, across)) / 2
    expected = {
        "count": count,
        "mass": mass.sum(),
        "centroid": mass @ points / mass.sum(),
        "momentum": mass @ motion["velocity"],
        "kinetic_energy": energy,
        "speed_max": np.linalg.norm(motion["velocity"], axis=1).max(),
        "lowest": points.min(axis=0),
        "highest": points.max(axis=0),
    }
    for name, value in expected.items():
        assert sim.read(f"/Grains.outputs:{name}") == pytest.approx(value, rel=2e-6, abs=2e-5), name
    assert sim.read("/Physics.outputs:count") == count + 1

    eye = np.array([1e4 + 0.1, 3, -7])
    rows = gpu.read(swarm_of(sim).place(eye), PLACEMENT, count)
    assert rows["position"] == pytest.approx(points - eye, abs=1e-5) and rows["shown"].all()
    assert (Rotation.from_quat(rows["quat"]) * turns.inv()).magnitude().max() < 1e-6
    assert rows["scale"] == pytest.approx(np.repeat(scale[:, None], 3, axis=1), rel=1e-6)


def test_places_hold_whole_quanta_to_the_edge():
    lattice = Lattice(np.array([5.0, -3, 1e6]), 2.0**-20)
    quanta = np.random.default_rng(7).integers(-(2**41) + 2, 2**41 - 2, (1000, 3))
    positions = lattice.origin + quanta * lattice.quantum
    assert (lattice.decode(lattice.encode(positions)) == positions).all()
