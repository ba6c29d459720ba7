"""Bodies, joints and rovers as the Rust LunCo authors them."""

import numpy as np
import pytest

from tests.helpers import GROUND, MODELS, at, body, gravity, prim, program, warnings_of, wire

MARK = prim("Xform", "Avatar", apis=["LunCoAvatarAPI"])
G, CHASSIS, WHEEL, RADIUS, SPRING = 2, 200, 10, 0.3, 8000
CORNERS = [(x, -0.5, z) for x in (-1, 1) for z in (-1.5, 1.5)]


def wheel(number, strut=0.6):
    numbers = {
        "physxVehicleWheel:radius": RADIUS,
        "physxVehicleWheel:mass": WHEEL,
        "physxVehicleWheel:moi": 0.45,
        "physxVehicleSuspension:springStrength": SPRING,
        "physxVehicleSuspension:springDamperRate": 1500,
        "lunco:suspension:restLength": strut,
        "physics:dynamicFriction": 0.9,
    }
    lines = [f"float {name} = {value}" for name, value in numbers.items()]
    lines += ['uniform token axis = "X"', f"double radius = {RADIUS}", "double height = 0.2", at(CORNERS[number])]
    apis = ["PhysicsRigidBodyAPI", "PhysxVehicleWheelAPI", "PhysxVehicleSuspensionAPI", "LunCoWheelAPI"]
    return prim("Cylinder", f"W{number}", *lines, wire("drive", "/Rover.outputs:drive_left"), apis=apis)


def rover(*lines, wheels=None):
    own = f"float physics:mass = {CHASSIS}", "float3 physics:diagonalInertia = (90, 90, 90)", at((0, 0.8, 0))
    parts = *(wheels or map(wheel, range(4))), "float outputs:drive_left = 0", *lines
    return gravity(G) + GROUND + MARK + body("Xform", "Rover", *own, *parts, apis=["PhysxVehicleContextAPI"])


def hinge(name, first, second, *lines, apis=()):
    ends = f"rel physics:body0 = <{first}>", f"rel physics:body1 = <{second}>"
    return prim("PhysicsRevoluteJoint", name, *ends, *lines, apis=apis)


def test_ray_wheels_carry_the_chassis_and_themselves_and_can_be_driven(simulate):
    sim = simulate(rover())
    sim.run(1.5)
    mass = CHASSIS + 4 * WHEEL
    assert sim.read("/Rover.outputs:position_y") == pytest.approx(0.8 - mass * G / (4 * SPRING), abs=1e-5)
    drop = 0.5 * 4 * WHEEL / mass
    assert sim.read("/Rover.outputs:com_y") == pytest.approx(-drop)
    assert sim.read("/Rover.outputs:inertia_zz") == pytest.approx(90 + 4 * WHEEL * (1 + 0.5**2) - mass * drop**2)
    sim.write("/Rover.inputs:motor_torque", 30)
    sim.run(1)
    rolling = 30 / RADIUS / (mass + 4 * 0.45 / RADIUS**2)
    assert sim.read("/Rover.outputs:forward_speed") == pytest.approx(rolling, rel=0.03)
    assert "motors, gearboxes and steering are not run" in warnings_of(sim)


def test_hinged_wheels_are_solid_and_roll_freely(simulate):
    hinges = [hinge(f"H{n}", "/Rover", f"/Rover/W{n}", apis=["PhysicsDriveAPI:angular"]) for n in range(4)]
    sim = simulate(rover(*hinges), values={"/Rover.inputs:force_z": 52})
    sim.run(1)
    assert sim.read("/Rover.outputs:position_y") == pytest.approx(0.8, abs=1e-4)
    speed = 52 / (CHASSIS + 4 * 1.5 * WHEEL)  # a disc that rolls weighs half as much again
    assert sim.read("/Rover.outputs:velocity_z") == pytest.approx(speed, rel=0.01)
    assert sim.read("/Rover/H0.outputs:velocity") == pytest.approx(speed / RADIUS, rel=0.01)


def test_commands_and_channels_reach_models_and_links_are_no_wires(simulate):
    law = program("Law", "Gain.mo", wire("u", "/Rover.inputs:throttle"))
    load = program("Load", "Gain.mo", wire("u", "/Rover.outputs:drive_right"))
    gearbox = prim("Xform", "Gearbox", wire("torque", "/Rover/Motor.outputs:torque"), apis=["LunCoGearboxAPI"])
    motor = prim("Xform", "Motor", wire("demand", "/Rover.outputs:drive_left"), apis=["LunCoMotorAPI"])
    channel = "float outputs:drive_right = 0\n" + wire("outputs:drive_right", "/Rover/Law.outputs:y", kind="float")
    text = rover(law, load, gearbox, motor, channel)
    assert simulate(text, MODELS, values={"/Rover.inputs:throttle": 0.25}).read("/Rover/Load.outputs:y") == 1


def test_a_ray_wheel_with_no_travel_is_refused(refused):
    assert "/Rover/W0: has no travel" in (said := refused(rover(wheels=[wheel(0, strut=0)])))
    assert said.count("error") == 1


def test_a_rover_that_starts_sunk_in_its_terrain_is_lifted_by_its_springs_alone(simulate):
    terrain = prim("Cube", "Ground", at((0, -0.5, 0), scale=(9, 1, 9)), apis=["LunCoTerrainAPI"])  # 0.5 m too high
    sim = simulate(rover().replace(GROUND, terrain))
    assert sim.read("/Rover/W0.outputs:load") == pytest.approx(0.5 * SPRING)


@pytest.mark.parametrize(("marked", "moves"), [(True, True), (True, False), (False, True)])
def test_a_joint_with_no_anchor_is_at_the_second_body_only_for_the_rust_lunco(simulate, marked, moves):
    head = body("Sphere", "Head", at((0, 3, 0)))
    mount = prim("Xform", "Mount", at((1, 0, 0), rotate=(0, 0, 90), scale=(2, 2, 2)), head)
    base = (
        body("Xform", "Base", "bool physics:kinematicEnabled = true", mount) if moves else prim("Xform", "Base", mount)
    )
    sim = simulate(gravity(0) + MARK * marked + base + hinge("J", "/Base/Mount", "/Base/Mount/Head"))
    sim.step()
    assert np.allclose(sim.read("/Base/Mount/Head.outputs:position"), (1 - 6 * marked, 0, 0), atol=1e-5)
    assert ("body1's origin" if marked else "snapped together") in warnings_of(sim)


def test_a_body_that_is_off_rides_along(simulate):
    rider = body("Cube", "Rider", "bool physics:rigidBodyEnabled = false", "float physics:mass = 3", at((0, 2, 0)))
    sim = simulate(gravity(G) + MARK + body("Xform", "Cart", rider))
    assert sim.read("/Cart.outputs:mass") == 3 and sim.read("/Cart.outputs:com_y") == pytest.approx(2)
