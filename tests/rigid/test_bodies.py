import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lunco
from tests.helpers import GROUND, at, body, gravity, prim, trace, warnings_of

SUBSTEP = 1 / 480


def test_free_fall_is_lunar_with_no_scene_and_says_so(simulate, runner):
    sim = simulate(body("Sphere", "B", at((0, 100, 0))), runner=runner)
    assert "has no PhysicsScene, so gravity is lunar" in warnings_of(sim)
    assert sim.read("/B.outputs:acceleration_valid") == 0
    sim.run(2)
    assert sim.read("/B.outputs:velocity_y") == pytest.approx(-3.24)
    assert sim.read("/B.outputs:acceleration_y") == pytest.approx(-1.62)
    assert sim.read("/B.outputs:position_y") == pytest.approx(100 - 1.62 * 2**2 / 2, abs=1e-9)


def test_centimetres_grams_and_z_up(simulate):
    cube = body(
        "Cube",
        "B",
        "double size = 100",
        at((0, 0, 500)),
        "float physics:density = 2",
        "vector3f physics:velocity = (100, 0, 0)",
    )
    sim = simulate(gravity(981) + cube, metadata={"metersPerUnit": 0.01, "kilogramsPerUnit": 0.001, "upAxis": '"Z"'})
    assert sim.read("/B.outputs:mass") == pytest.approx(2000) and sim.read("/B.outputs:position") == (0, 0, 5)
    sim.run(1)
    assert sim.read("/B.outputs:velocity") == pytest.approx((1, 0, -9.81))


INSIDE = {
    "Cube": lambda x, y, z: (abs(x) < 1) & (abs(y) < 1) & (abs(z) < 1),
    "Sphere": lambda x, y, z: x**2 + y**2 + z**2 < 0.5**2,
    "Cylinder": lambda x, y, z: (y**2 + z**2 < 0.5**2) & (abs(x) < 0.5),
    "Capsule": lambda x, y, z: y**2 + z**2 + np.maximum(abs(x) - 0.5, 0) ** 2 < 0.5**2,
    "Cone": lambda x, y, z: (np.hypot(y, z) < (0.5 - x) / 2) & (abs(x) < 0.5),
}


@pytest.mark.parametrize("shape", INSIDE)
def test_mass_properties_agree_with_a_sum_over_voxels(simulate, shape):
    edge = np.linspace(-1, 1, 200, endpoint=False) + 1 / 200
    grid = np.meshgrid(edge, edge, edge, sparse=True, indexing="ij")
    points = edge[np.argwhere(INSIDE[shape](*grid))] @ Rotation.from_euler("z", 30, degrees=True).as_matrix().T
    mass, spread = 1000 * len(points) * 0.01**3, points.var(axis=0)
    size = 'double radius = 0.5\ndouble height = 1\nuniform token axis = "X"'
    part = prim(shape, "Part", size, at((3, 0, 0), (0, 0, 30)), apis=["PhysicsCollisionAPI"])
    sim = simulate(gravity(0) + body("Xform", "B", part))
    assert sim.read("/B.outputs:mass") == pytest.approx(mass, rel=3e-3)
    assert sim.read("/B.outputs:com") == pytest.approx(points.mean(axis=0) + np.array([3, 0, 0]), abs=2e-3)
    assert sim.read("/B.outputs:inertia") == pytest.approx(mass * (spread.sum() - spread), rel=6e-3)


@pytest.mark.parametrize(
    ("shape", "height"), [("Cube", 1), ("Sphere", 0.5), ("Cylinder", 0.4), ("Cone", 0.4), ("Capsule", 0.9)]
)
def test_each_shape_rests_on_the_ground_with_its_weight(simulate, runner, shape, height):
    size = 'double radius = 0.5\ndouble height = 0.8\nuniform token axis = "Y"\nfloat physics:mass = 100'
    sim = simulate(gravity(1.62) + GROUND + body(shape, "B", size, at((0, height + 0.04, 0))), runner=runner)
    _, touching, force, peak = trace(sim, [f"/B.outputs:contact{end}" for end in ("", "_force", "_force_peak")], 1)
    assert (touching[0], touching[-1]) == (0, 1) and (peak >= force).all() and peak.max() > force.max()
    assert force[-1] == pytest.approx(162, rel=1e-4)
    assert sim.read("/B.outputs:position_y") == pytest.approx(height, abs=1e-4)


def test_friction_stops_a_box_where_coulomb_says(simulate):
    rough = prim("Material", "Rough", "float physics:dynamicFriction = 0.8", apis=["PhysicsMaterialAPI"])
    box = body(
        "Cube",
        "B",
        at((0, 0.1, 0), scale=(1, 0.1, 1)),
        "vector3f physics:velocity = (3, 0, 0)",
        "rel material:binding:physics = </Rough>",
        apis=["MaterialBindingAPI"],
    )
    sim = simulate(gravity(9.81) + GROUND + rough + box)
    sim.run(1)
    assert sim.read("/B.outputs:position_x") == pytest.approx(3**2 / (2 * 0.8 * 9.81), rel=0.02)


BLOCK = "float physics:mass = 4\nfloat3 physics:diagonalInertia = (2, 2, 2)"


def test_forces_torques_and_mass_are_inputs(simulate, runner):
    sim = simulate(gravity(0) + body("Xform", "B", BLOCK, at(rotate=(0, 90, 0))), runner=runner)
    for name, value in {"force_y": 8, "force_local_x": 4, "torque_z": 0}.items():
        sim.write(f"/B.inputs:{name}", value)
    sim.run(1)
    assert sim.read("/B.outputs:velocity") == pytest.approx((0, 2, -1))
    for name, value in {"force_local_x": 0, "mass": 8, "torque_y": 3, "inertia": (6, 6, 6)}.items():
        sim.write(f"/B.inputs:{name}", value)
    assert sim.read("/B.outputs:mass") == 4  # an output describes the last completed step
    sim.run(1)
    assert sim.read("/B.outputs:velocity") == pytest.approx((0, 3, -1))
    assert sim.read("/B.outputs:angvel") == pytest.approx((0, 0.5, 0))


def test_an_actuator_is_clamped_and_turns_its_body_about_the_centre_of_mass(simulate, runner):
    settings = "vector3d lunco:forceActuator:direction = (1, 0, 0)\ndouble lunco:forceActuator:maxForce = 2"
    thruster = prim(
        "Xform",
        "T",
        settings,
        "float inputs:force_command = 50",
        at((3, 0, 0), (0, 0, 90)),
        apis=["LunCoForceActuatorAPI"],
    )
    wheel = prim(
        "Xform",
        "W",
        "vector3d lunco:torqueActuator:axis = (0, 0, 2)",
        "float inputs:torque_command = -1",
        apis=["LunCoTorqueActuatorAPI"],
    )
    sim = simulate(gravity(0) + body("Xform", "B", BLOCK, thruster, wheel), runner=runner)
    sim.write("/B.inputs:com_x", 1)
    sim.run(1)
    assert sim.read("/B.outputs:angvel_z") == pytest.approx((2 * (3 - 1) - 1) / 2)
    sim.write("/B/T.inputs:force_command", -50)
    sim.run(1)
    assert sim.read("/B.outputs:angvel_z") == pytest.approx(1)


def test_a_force_in_body_axes_turns_with_the_body(simulate, runner):
    sim = simulate(
        gravity(0) + body("Xform", "B", BLOCK, "vector3f physics:angularVelocity = (0, 0, 180)"), runner=runner
    )
    sim.write("/B.inputs:force_local_x", 4)
    sim.run(1)
    assert sim.read("/B.outputs:velocity") == pytest.approx((0, 2 / math.pi, 0), abs=1.01 * SUBSTEP)


@pytest.mark.parametrize(("up", "order"), [("Y", "YXZ"), ("Z", "ZXY")])
def test_yaw_pitch_and_roll(simulate, runner, up, order):
    x, y, z, w = Rotation.from_euler(order, [0.7, -0.4, 1.1 if up == "Y" else -1.1]).as_quat()
    pose = f'quatd xformOp:orient = ({w}, {x}, {y}, {z})\nuniform token[] xformOpOrder = ["xformOp:orient"]'
    sim = simulate(gravity(0) + body("Sphere", "B", pose), metadata={"upAxis": f'"{up}"'}, runner=runner)
    sim.step()
    assert [sim.read(f"/B.outputs:{name}") for name in ("yaw", "pitch", "roll")] == pytest.approx([0.7, -0.4, 1.1])


def test_a_ray_ignores_its_own_body_and_a_miss_zeroes_it(simulate, runner):
    ray = prim(
        "Xform",
        "R",
        "double3 lunco:raycast:offset = (0, 0.5, 0)",
        "double lunco:raycast:maxDistance = 5",
        apis=["LunCoRaycastAPI"],
    )
    ball = body("Sphere", "B", at((0, 3, 0), (0, 0, 30)), "vector3f physics:velocity = (0, 2, 0)", ray)
    sim = simulate(gravity(0) + GROUND + ball, runner=runner)
    for seconds in (0, 0.5):
        sim.run(seconds)
        assert sim.read("/B/R.outputs:ray_distance") == pytest.approx(3 / math.cos(math.pi / 6) + 0.5 + 2 * seconds)
        assert sim.read("/B/R.outputs:ray_hit_position") == pytest.approx((math.sqrt(3), 0, 0))
        assert sim.read("/B/R.outputs:ray_hit_normal") == pytest.approx((0, 1, 0))
    sim.run(0.5)
    ports = {address: value for address, value in sim.read_ports("/B/R").items() if value}
    assert ports == {"/B/R.outputs:ray_sample_time": 1, "/B/R.inputs:visible": 1}


def test_a_kinematic_body_goes_where_its_input_says(simulate, runner):
    moved = body(
        "Cube", "K", "bool physics:kinematicEnabled = true", "double inputs:position_x.timeSamples = {0: 0, 24: 3}"
    )
    sim = simulate(gravity(9.81) + moved, runner=runner)
    sim.run(0.5)
    assert sim.read("/K.outputs:position") == pytest.approx((3 * (0.5 - 1 / 60), 0, 0))
    assert sim.read("/K.outputs:velocity_x") == pytest.approx(3) and not sim.diagnostics


def test_filtered_pairs_pass_through(simulate):
    ghost = body(
        "Sphere", "G", at((0, 1, 0)), "rel physics:filteredPairs = </Ground>", apis=["PhysicsFilteredPairsAPI"]
    )
    sim = simulate(gravity(9.81) + GROUND + ghost + body("Sphere", "S", at((5, 1, 0))))
    sim.run(1)
    assert sim.read("/G.outputs:position_y") < -3 and sim.read("/S.outputs:position_y") > 0.99


@pytest.mark.parametrize(
    ("name", "value", "said"), [("force_x", 1e300, "unstable at /B"), ("mass", 0, "/B was given a mass")]
)
def test_a_solver_fault_names_the_body_and_never_resets(simulate, runner, name, value, said):
    sim = simulate(gravity(0) + body("Sphere", "B"), runner=runner)
    sim.step(5)
    sim.write(f"/B.inputs:{name}", value)
    with pytest.raises(lunco.RunError, match=said + ".*at tick 5"):
        sim.step()
    assert not list(Path().glob("*.TXT"))


@pytest.mark.parametrize(
    ("prims", "said"),
    [
        (body("Points", "B"), "Points colliders are not supported"),
        (
            prim("PointInstancer", "I", "rel prototypes = </I/B>", prim("Cube", "B", apis=["PhysicsCollisionAPI"])),
            "PointInstancer are not supported",
        ),
        (body("Cube", "B", "float physics:mass = -1"), "Author 0 or more"),
        (body("Cube", "B", "float3 physics:diagonalInertia = (1, 1, 5)"), "not the inertia of any solid"),
        (prim("Xform", "T", apis=["LunCoForceActuatorAPI"]), "no body to act on"),
    ],
)
def test_refusals(refused, prims, said):
    assert said in refused(prims)


def test_physics_attributes_without_effect_are_reported(simulate):
    bouncy = prim("Material", "M", "float physics:restitution = 0.5")
    text = warnings_of(simulate(gravity(1) + bouncy + body("Cube", "B", "float physxRigidBody:maxContactImpulse = 1")))
    assert "physics:restitution" in text and "physxRigidBody:maxContactImpulse" in text


def test_a_tumbling_body_keeps_its_momentum_and_its_centre_of_mass_stays(simulate, runner):
    mass = (
        "float physics:mass = 4\nfloat3 physics:diagonalInertia = (1, 2, 2.5)\npoint3f physics:centerOfMass = (1, 0, 0)"
    )
    sim = simulate(
        gravity(0) + body("Xform", "B", mass, "vector3f physics:angularVelocity = (90, 200, 45)"), runner=runner
    )
    sim.run(10)
    turn = Rotation.from_quat(sim.read("/B.outputs:quat"), scalar_first=True)
    momentum = turn.apply(turn.inv().apply(sim.read("/B.outputs:angvel")) * [1, 2, 2.5])
    assert momentum == pytest.approx(np.radians([90, 400, 112.5]), rel=1e-4)
    assert sim.read("/B.outputs:position") + turn.apply([1, 0, 0]) == pytest.approx([1, 0, 0], abs=1e-6)


@pytest.mark.parametrize(("scale", "centre"), [((-1, 1, 1), 0.5), ((1, 1, -1), -0.5)])
def test_a_mirrored_cone_points_where_it_is_drawn(simulate, scale, centre):
    cone = prim("Cone", "C", 'uniform token axis = "X"', at(scale=scale), apis=["PhysicsCollisionAPI"])
    assert simulate(gravity(0) + body("Xform", "B", cone)).read("/B.outputs:com_x") == pytest.approx(centre)


@pytest.mark.parametrize("rate", [0.5, 1e5])
def test_damping_decays_velocity_and_spin_exponentially(simulate, runner, rate):
    damping = f"float physxRigidBody:linearDamping = {rate}\nfloat physxRigidBody:angularDamping = {2 * rate}"
    moving = "vector3f physics:velocity = (3, 0, 0)\nvector3f physics:angularVelocity = (180, 0, 0)"
    sim = simulate(gravity(0) + body("Cube", "B", damping, moving, at(scale=(1, 2, 3))), runner=runner)
    sim.run(2)
    assert sim.read("/B.outputs:velocity_x") == pytest.approx(3 * math.exp(-2 * rate))
    assert sim.read("/B.outputs:angvel_x") == pytest.approx(math.pi * math.exp(-4 * rate)) and not sim.diagnostics
