import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lunco import Simulation, gpu
from lunco.placements import PLACEMENT, Placer
from lunco.simulation.twin import assemble
from tests.helpers import GROUND, at, body, front_camera, gravity, prim, warnings_of

BALL = body("Sphere", "A", "double radius = 0.1")
SHAPE = prim("Cube", "S", "double size = 0.2", at((0.1, 0, 0), (0, 0, 30), (1, 2, 1)), apis=["PhysicsCollisionAPI"])
BALL_MASS = 4 / 3 * math.pi


def crowd(*lines, shape=BALL, apis=(), meta=""):
    return prim(
        "PointInstancer", "C", "rel prototypes = </C/P/A>", *lines, prim("over", "P", shape), apis=apis, meta=meta
    )


def placed(*positions):
    return f"int[] protoIndices = {[0] * len(positions)}\npoint3f[] positions = {list(positions)}"


def rain(count=12, *lines):
    settings = f"int lunco:emitter:count = {count}\ndouble3 lunco:emitter:size = (0.7, 900, 0.7)"
    return crowd(settings, at((0, 450.1, 0)), "double lunco:emitter:spinSpread = 300", *lines, apis=["LunCoEmitterAPI"])


def vector(sim, name, path="/C"):
    return np.array([sim.read(f"{path}.outputs:{name}_{axis}") for axis in "xyz"])


def test_the_ports_sum_up_a_crowd_in_flight(simulate, runner):
    lines = """float3[] scales = [(1, 1, 1), (2, 2, 2), (1, 1, 1)]
    vector3f[] velocities = [(3, 0, 0), (0, 0, -1), (0, 0, 0)]
    vector3f[] angularVelocities = [(0, 180, 0), (0, 0, 0), (0, 0, 0)]"""
    text = crowd(placed((0, 0, 0), (0, 9, 0), (50, 50, 50)), lines, meta="inactiveIds = [2]")
    sim = simulate(gravity(2) + text, runner=runner)
    assert (sim.read("/C.outputs:result_tick"), sim.read("/C.outputs:centroid_y")) == pytest.approx((0, 8))
    sim.run(1)
    expected = {
        "on_gpu": 0,
        "count": 2,
        "touching": 0,
        "overlap": 0,
        "result_tick": 60,
        "mass": 9 * BALL_MASS,
        "speed_max": math.sqrt(13),
        "kinetic_energy": BALL_MASS * (13 + 8 * 5 + 0.4 * 0.01 * math.pi**2) / 2,
    }
    assert {name: sim.read(f"/C.outputs:{name}") for name in expected} == pytest.approx(expected)
    assert vector(sim, "momentum") == pytest.approx(BALL_MASS * np.array([3, -18, -8]))
    assert vector(sim, "centroid") == pytest.approx((3 / 9, 7, -8 / 9))
    assert (*vector(sim, "lowest"), *vector(sim, "highest")) == pytest.approx((0, -1, -1, 3, 8, 0))
    assert not warnings_of(sim)


def test_an_instance_tumbles_like_the_prim_that_it_stands_for(simulate):
    lines = "quatf[] orientationsf = [(0.8, 0, 0, 0.6)]\nfloat3[] scales = [(2, 2, 2)]"
    second = prim("Cylinder", "T", "double radius = 0.1\ndouble height = 0.5", apis=["PhysicsCollisionAPI"])
    shape = body("Xform", "A", at((0, 0.3, 0), (90, 0, 0)), SHAPE, second)
    twin = prim("Xform", "Twin", at((0, 1, 5), (0, 0, math.degrees(2 * math.atan2(0.6, 0.8))), (2, 2, 2)), shape)
    sim = simulate(gravity(9) + GROUND + twin + crowd(placed((0, 1, 0)), lines, shape=shape))
    sim.run(0.6)
    assert "which has 2 colliders" in sim.read("/C.outputs:owner_reason")
    assert vector(sim, "angvel", "/Twin/A").any()  # it has struck the ground
    assert vector(sim, "angvel", "/C/instance_0") == pytest.approx(vector(sim, "angvel", "/Twin/A"), abs=1e-4)
    assert sim.read("/C.outputs:mass") == pytest.approx(sim.read("/Twin/A.outputs:mass"))
    moved = vector(sim, "position", "/Twin/A") - (0, 0, 5)
    assert vector(sim, "position", "/C/instance_0") == pytest.approx(moved, abs=1e-4)


def test_a_crowd_comes_to_rest_on_the_ground_and_sleeps(simulate):
    scene = prim("PhysicsScene", "Physics", "float physics:gravityMagnitude = 9", apis=["LunCoSleepAPI"])
    sim = simulate(scene + GROUND + crowd(placed((0, 0.2, 0), (1, 0.3, 0), (2, 90, 0))))
    sim.run(1)
    assert [sim.read(f"/C.outputs:{name}") for name in ("count", "touching", "sleepers")] == [3, 2, 2]
    assert sim.read("/C.outputs:lowest_y") == pytest.approx(0.1, abs=1e-4)
    assert sim.read("/Ground.outputs:contact_force") == pytest.approx(2 * 9 * BALL_MASS, rel=1e-3)


def test_overlap_is_a_share_of_the_thinner_radius(simulate):
    sim = simulate(gravity(0) + crowd(placed((0, 0, 0), (0.28, 0, 0)), "float3[] scales = [(1, 1, 1), (2, 2, 2)]"))
    sim.step(1)
    assert sim.read("/C.outputs:overlap") == pytest.approx(0.02 / 0.1, rel=1e-3)


def test_a_crowd_lists_as_many_ports_whatever_its_size(stage, cli):
    counts = [cli("ports", stage(gravity(1) + rain(count))).out.count("\n") for count in (0, 30)]
    assert counts[0] == counts[1] > 20


def test_a_spawn_and_a_snapshot_keep_a_crowds_state(simulate):
    text = gravity(9) + GROUND + rain() + body("Sphere", "Rock", at((20, 50, 0)))
    plain, changed = simulate(text), simulate(text)
    plain.run(0.3), changed.run(0.3)
    changed.spawn("/Other", "/Rock", position=(40, 50, 0))
    changed.despawn("/Rock")
    assert changed.read_ports("/C") == plain.read_ports("/C")
    saved = changed.snapshot()
    plain.run(0.5), changed.run(0.5)
    after = changed.read_ports("/C")
    assert vector(changed, "centroid") == pytest.approx(vector(plain, "centroid"), abs=1e-6)
    changed.restore(saved)
    changed.run(0.5)
    assert changed.read_ports("/C") == after
    changed.spawn("/D", "/C", position=(9, 460, 0))
    changed.despawn("/C")
    assert changed.read("/D.outputs:count") == 12


def test_the_renderer_is_given_each_instances_own_frame(stage):
    cube = body("Cube", "A", at((0.3, 0, 0), (90, 0, 0)))
    lines = """float3[] scales = [(1, 1, 1), (1, 2, 3)]
    quatf[] orientationsf = [(1, 0, 0, 0), (0.8, 0, 0.6, 0)]
    vector3f[] angularVelocities = [(0, 0, 0), (0, 90, 0)]"""
    twin = assemble(
        stage(gravity(2) + crowd(placed((0, 0, 0), (9, 0, 0)), lines, shape=cube, meta="inactiveIds = [0]"))
    )
    (placer,) = (each for each in twin.participants if isinstance(each, Placer))
    with Simulation(twin, twin.start()) as sim:
        sim.run(1)
        rows = gpu.read(placer.place(np.array([5.0, 0, 0])), PLACEMENT, 2)
    before = Rotation.from_quat((0, 0.6, 0, 0.8))
    after, arm = Rotation.from_euler("y", 90, True) * before, before.apply((0.3, 0, 0))
    centre = np.array([4, -1, 0]) + arm + np.cross((0, math.pi / 2, 0), arm)
    assert rows["shown"].tolist() == [0, 1]
    assert (*rows["position"][1], *rows["scale"][1]) == pytest.approx(
        (*centre - after.apply((0.3, 0, 0)), 1, 2, 3), abs=1e-5
    )
    assert Rotation.from_quat(rows["quat"][1]).approx_equal(after, atol=1e-5)


def test_a_crowd_is_drawn_like_the_prim_that_it_stands_for(simulate):
    setting = gravity(2) + front_camera(width=4) + prim("DistantLight", "Sun", "float inputs:intensity = 1000")
    spinning = body("Xform", "A", at((0, 0.3, 0), (90, 0, 0)), "vector3f physics:angularVelocity = (20, 50, 0)", SHAPE)
    many = crowd(placed((1, 0.5, 0)), "float3[] scales = [(3, 3, 3)]", shape=spinning)
    pictures = []
    for text in (many, prim("Xform", "One", at((1, 0.5, 0), scale=(3, 3, 3)), spinning)):
        sim = simulate(setting + text)
        sim.run(1)
        pictures.append(sim.render(size=(80, 80)).astype(int))
    assert (pictures[1][..., 0] > 60).mean() > 0.02
    assert (abs(pictures[0] - pictures[1]).max(axis=2) > 2).mean() <= 0.002  # rounding may move an edge


def group(member):
    lines = f"rel collection:colliders:includes = [<{member}>, </Ground>]\nrel physics:filteredGroups = </G>"
    return prim("PhysicsCollisionGroup", "G", lines)


@pytest.mark.parametrize("named", ["/C", "/C/P/A"])
@pytest.mark.parametrize("way", ["group", "pair"])
def test_filters_name_the_instancer_or_a_prototype(simulate, way, named):
    pair = f'rel physics:filteredPairs = <{named}>\nuniform token axis = "Y"'
    paired = prim("Plane", "Ground", pair, apis=["PhysicsCollisionAPI", "PhysicsFilteredPairsAPI"])
    sim = simulate(gravity(2) + crowd(placed((0, 0.2, 0))) + (GROUND + group(named) if way == "group" else paired))
    sim.run(1)
    assert sim.read("/C.outputs:centroid_y") == pytest.approx(-0.8, abs=0.01)


def test_triggers_fields_and_rays_meet_instances(simulate):
    trigger = prim("Cube", "T", "rel lunco:trigger:bodies = </C>", apis=["LunCoTriggerAPI"])
    lines = "vector3d lunco:field:direction = (1, 0, 0)\ndouble inputs:strength = 3"
    field = prim("Xform", "F", lines, apis=["LunCoForceFieldAPI"])
    sim = simulate(gravity(0) + trigger + field + crowd(placed((0, 0, 0), (0, 5, 0))))
    assert sim.raycast((0, 9, 0), (0, -1, 0)).prim == "/C/instance_1"
    sim.run(0.5)
    assert (sim.read("/T.outputs:count"), sim.read("/C.outputs:momentum_x")) == pytest.approx((1, 3))


def test_too_large_a_crowd_for_the_cpu_is_refused(refused):
    said = refused(gravity(1) + rain(5001, 'token lunco:body:owner = "cpu"'))
    assert "falls to the CPU (lunco:body:owner is cpu), whose crowds would then have 5,001 bodies" in said


def test_what_a_hidden_prototype_asks_in_vain_is_reported(stage):
    shape = body("Sphere", "A", "bool physics:startsAsleep = 1")
    (found,) = assemble(stage(gravity(1) + crowd(placed((0, 0, 0)), shape=shape))).stage.diagnostics
    assert found.message == "the solver does not use physics:startsAsleep"
