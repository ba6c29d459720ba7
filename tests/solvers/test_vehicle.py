"""Vehicles against closed forms."""

import math

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, ROOT, at, body, gravity, prim, program, trace, usda, warnings_of, wire
from tests.solvers.prims import BASE, INERTIA, MASS, RADIUS, SAG, SOLID, STIFFNESS, TRACK, WHEELS, G, car, given, ridge
from tests.test_docs import blocks

ROLLING_MASS = MASS + 4 * INERTIA / RADIUS**2


def flat(*lines, **settings):
    return gravity(G) + GROUND + car(*lines, **settings)


def hill(degrees, *lines, **settings):
    """Uphill is forward. Gravity is tilted in place of the ground."""
    down = (0, -math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    return gravity(G, f"vector3f physics:gravityDirection = {down}") + GROUND + car(*lines, **settings)


def moving(speed):
    return f"vector3f physics:velocity = (0, 0, {-speed})"


def out(sim, name):
    return sim.read(f"/Car{name}" if name.startswith("/") else f"/Car.outputs:{name}")


def test_it_sags_by_its_weight_and_stands_still(simulate):
    sim = simulate(flat(height=0.4))
    assert not warnings_of(sim) and out(sim, "/FL.outputs:grounded") == 0
    sim.run(4)
    for name in WHEELS:
        assert out(sim, f"/{name}.outputs:compression") == pytest.approx(SAG, rel=1e-6)
        assert out(sim, f"/{name}.outputs:load") == pytest.approx(MASS * G / 4, rel=1e-6)
    assert out(sim, "speed") < 1e-9


def test_an_undamped_spring_keeps_its_frequency_and_energy(simulate):
    sim = simulate(flat(height=RADIUS - SAG + 0.02, wheel_damping=0))
    times, heights = trace(sim, ["/Car.outputs:position_y"], 3)
    rate = math.sqrt(4 * STIFFNESS / MASS)  # the method is half a substep ahead
    assert heights - (RADIUS - SAG) == pytest.approx(0.02 * np.cos(rate * (times + 1 / 960)), abs=1e-4)


def test_the_bump_stop_takes_a_hard_landing(simulate):
    sim = simulate(flat(height=2, wheel_travel=0.1))
    _, compression = trace(sim, ["/Car/FL.outputs:compression"], 5)
    assert 0.1 < compression.max() < 0.17 and compression[-1] == pytest.approx(SAG, rel=1e-4)


@pytest.mark.parametrize(("gear", "torque", "gain"), [(1, 5, 16), (2, 5, 8), (3, 5, -12), (0, 5, 0), (1, -5, 25)])
def test_the_gearbox_loses_power_whichever_way_it_flows(simulate, gear, torque, gain):
    box = "double[] lunco:vehicle:gearRatios = [20, 10, -15]", "double lunco:vehicle:efficiency = 0.8"
    sim = simulate(flat(*box, given(gear=gear, motor_torque=torque), moving(6 if torque < 0 else 0)))
    sim.run(2)
    assert -out(sim, "acceleration_z") == pytest.approx(torque * gain / RADIUS / ROLLING_MASS, rel=5e-3, abs=1e-9)
    assert out(sim, "motor_speed") == pytest.approx([0, 20, 10, -15][gear] * out(sim, "/RL.outputs:spin"), rel=2e-3)


def test_slip_follows_the_tyre_curve(simulate):
    sim = simulate(flat(given(motor_torque=200), moving(10)))
    sim.run(1)
    grip = out(sim, "/RL.outputs:traction") / out(sim, "/RL.outputs:load")
    assert grip > 0.3 and out(sim, "/RL.outputs:slip") == pytest.approx(0.1 * grip, rel=0.02)


@pytest.mark.parametrize(
    ("brake", "deceleration"), [(0.05, 4 * 50 / RADIUS / ROLLING_MASS), (1, 0.8 * G)], ids=["rolling", "locked"]
)
def test_braking_distance(simulate, brake, deceleration):
    sim = simulate(flat(given(brake=brake), moving(15)))
    sim.run(6)
    assert -out(sim, "position_z") == pytest.approx(15**2 / (2 * deceleration), rel=0.01)
    assert out(sim, "speed") < 1e-6


def test_a_ground_material_limits_the_grip(simulate):
    ice = prim("Material", "Ice", "float physics:dynamicFriction = 0.1", apis=["PhysicsMaterialAPI"])
    rink = prim(
        "Plane",
        "Rink",
        'token axis = "Y"',
        "rel material:binding:physics = </Ice>",
        apis=[*SOLID, "MaterialBindingAPI"],
    )
    sim = simulate(gravity(G) + ice + rink + car(given(brake=1), moving(5)))
    sim.run(1)
    assert out(sim, "acceleration_z") == pytest.approx(0.1 * G, rel=1e-3)


def test_forces_stay_within_the_friction_circle(simulate):
    sim = simulate(flat(given(steer=1, motor_torque=300), moving(15)))
    _, load, ahead, aside = trace(sim, [f"/Car/FL.outputs:{name}" for name in ("load", "traction", "side_force")], 2)
    assert 0.8 < (np.hypot(ahead, aside) / load).max() <= 1 + 1e-12


@pytest.mark.parametrize("steer", [1, -1])
def test_a_slow_turn_has_ackermanns_radius(simulate, steer):
    sim = simulate(flat(given(steer=steer), moving(0.5)))
    sim.run(2)
    radius = BASE / math.tan(math.radians(30))
    assert out(sim, "forward_speed") / out(sim, "angvel_y") == pytest.approx(steer * radius, rel=2e-3)
    assert out(sim, "/FL.outputs:steer_angle") == pytest.approx(math.atan(BASE / (steer * radius - TRACK / 2)))


def test_the_brake_holds_it_on_a_slope_without_creep(simulate):
    sim = simulate(hill(30, given(brake=1)))
    sim.run(3)
    held = out(sim, "position_z")
    sim.run(10)
    assert abs(held) < 0.0125 and out(sim, "position_z") == pytest.approx(held, abs=1e-9)  # within the tread's bend


@pytest.mark.parametrize("margin", [-1, 1])
@pytest.mark.parametrize(
    ("torque", "steepest"), [(150, math.asin(150 / RADIUS / (MASS * G))), (600, math.atan(0.6))], ids=["torque", "grip"]
)
def test_the_steepest_slope(simulate, torque, steepest, margin):
    tyre = {"tyre_peakFriction": 0.6, "tyre_slidingFriction": 0.6}
    sim = simulate(hill(math.degrees(steepest) + margin, given(motor_torque=torque), **tyre))
    sim.run(3)
    assert out(sim, "forward_speed") * -margin > 0.2


def test_top_speed_with_the_shipped_motor(simulate):
    """Back EMF takes all of the voltage that the current for rolling resistance leaves."""
    library, ground = "lunco://fmus/LunCo/Electrical", "token connectors:n.connect = </Net/Ground.connectors:p>"
    motor = given(throttle=1, max_current=60), wire("speed", "/Car.outputs:motor_speed"), ground
    net = prim(
        "Scope",
        "Net",
        "rel collection:components:includes = </Net>",
        program("Ground", f"{library}/Ground.mo"),
        program("Cell", f"{library}/Battery.mo", given(capacity=1e9), ground),
        program("Motor", f"{library}/Motor.mo", *motor, "token connectors:p.connect = </Net/Cell.connectors:p>"),
        apis=["CollectionAPI:components"],
    )
    drive = "double[] lunco:vehicle:gearRatios = [40]", wire("motor_torque", "/Net/Motor.outputs:torque")
    sim = simulate(net + flat(*drive, tyre_rollingResistance=0.05))
    sim.run(8)
    current = 0.05 * MASS * G * RADIUS / 40 / 0.1
    assert sim.read("/Net/Motor.outputs:current") == pytest.approx(current, rel=1e-4)
    assert out(sim, "forward_speed") == pytest.approx((32 - 0.55 * current) / 0.1 / 40 * RADIUS, rel=1e-4)
    for throttle in (0.5, 0, -1):  # regenerating, and then at its current limit
        sim.write("/Net/Motor.inputs:throttle", throttle)
        sim.step(1)
        power, heat, torque = (sim.read(f"/Net/Motor.outputs:{name}") for name in ("power", "heat", "torque"))
        assert -6 <= torque < 0 and power == pytest.approx(heat + torque * out(sim, "motor_speed"), abs=1e-4)


def test_what_it_stands_on_takes_the_reaction(simulate):
    """A raft on a rail goes backward, and the two keep no momentum."""
    raft = body("Cube", "Raft", at((0, -0.1, 0), scale=(2, 0.1, 10)), "float physics:mass = 300")
    rail = prim(
        "PhysicsPrismaticJoint",
        "Rail",
        'token physics:axis = "Z"',
        "rel physics:body1 = </Raft>",
        "point3f physics:localPos0 = (0, -0.1, 0)",
    )
    sim = simulate(gravity(G) + raft + rail + car(given(motor_torque=50)))
    sim.run(2)
    assert out(sim, "velocity_z") < -1
    assert 300 * sim.read("/Raft.outputs:velocity_z") == pytest.approx(-MASS * out(sim, "velocity_z"), rel=1e-3)


@pytest.mark.parametrize("apis", [(), ("LunCoHeightfieldAPI",)], ids=["mesh", "heightfield"])
def test_it_coasts_over_a_ridge_and_gains_nothing(simulate, apis):
    sim = simulate(gravity(G) + ridge(*apis) + car(moving(3)))
    _, heights = trace(sim, ["/Car.outputs:position_y"], 5)
    assert heights.max() > RADIUS + 0.15 and out(sim, "position_z") < -8 and 2 < out(sim, "forward_speed") < 3
    assert heights[-1] == pytest.approx(RADIUS - SAG, abs=1e-3)


def test_it_drives_off_where_bodies_sleep(simulate):
    sim = simulate(prim("PhysicsScene", "Physics", apis=["LunCoSleepAPI"]) + GROUND + car())
    sim.run(2)
    sim.write("/Car.inputs:motor_torque", 100)
    sim.run(1)
    assert out(sim, "forward_speed") == pytest.approx(100 / RADIUS / ROLLING_MASS, rel=0.01)


def test_a_spawned_vehicle_leaves_the_others_as_they_were(simulate, stage):
    alone, joined = (simulate(flat(given(steer=0.5, motor_torque=200))) for _ in range(2))
    alone.run(2), joined.run(1)
    stage("", {"car.usda": usda(car(), defaultPrim='"Car"')})
    joined.spawn("/Another", "car.usda", position=(30, 1, 0))
    joined.run(1)
    assert out(joined, "position") == pytest.approx(out(alone, "position"), abs=1e-9)


def test_centimetres_and_z_up_move_the_same(simulate):
    inputs = given(steer=0.6, motor_torque=120, brake=0.01)
    metres = simulate(flat(inputs, height=0.3))
    twin = gravity(G * 100) + prim("Plane", "Ground", apis=SOLID) + car(inputs, height=0.3, unit=0.01, z_up=True)
    centimetres = simulate(twin, metadata={"metersPerUnit": 0.01, "upAxis": '"Z"'})
    metres.run(3), centimetres.run(3)
    x, y, z = out(metres, "position")
    assert abs(x) > 1 and out(centimetres, "position") == pytest.approx((x, -z, y), abs=1e-5)


def test_a_snapshot_gives_the_same_bits(simulate):
    sim = simulate(flat(given(steer=0.6, motor_torque=400)))
    sim.run(0.5)
    saved, ports = sim.snapshot(), ["/Car.outputs:position_x", "/Car/FL.outputs:spin_angle"]
    first = trace(sim, ports, 0.5)
    sim.restore(saved)
    assert np.array_equal(trace(sim, ports, 0.5)[:, -20:], first[:, -20:])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (flat(wheel_radius=None), "has no lunco:wheel:radius"),
        (flat(wheel_inertia=0), "Author a finite number, above 0"),
        (flat(tyre_peakSlip=1), "Author less than 1"),
        (flat(tyre_slidingFriction=2), "is above the peak friction"),
        (flat(wheel_stiffness=1e8), "Author `int lunco:substeps = "),
        (flat("double lunco:vehicle:efficiency = 90"), "Author 1 or less"),
        (flat("double[] lunco:vehicle:gearRatios = [0, 3]"), "Gear 0 is neutral"),
        (flat().replace("0.0, -1.0)", "0.0, 1.0)"), "cannot turn"),
        (flat('token lunco:vehicle:forwardAxis = "Y"'), "forwardAxis"),
        (flat("bool physics:kinematicEnabled = 1"), "is a kinematic vehicle"),
        (prim("Xform", "Spare", apis=["LunCoWheelAPI"]), "is a wheel with no vehicle"),
        (body("Cube", "Sled", apis=["LunCoVehicleAPI"]), "is a vehicle with no wheels"),
        (prim("Cube", "Sled", apis=["LunCoVehicleAPI"]), "is a vehicle, but no rigid body"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_bad_vehicles_are_refused(refused, text, expected):
    assert expected in refused(text)


def test_a_gear_that_it_lacks_stops_the_run(simulate):
    with pytest.raises(lunco.LuncoError, match=r"/Car\.inputs:gear is no whole number from 0 to 1"):
        simulate(flat(given(gear=2))).step(1)


def test_a_wire_to_a_brake_that_no_wheel_has_is_reported(simulate):
    sim = simulate(flat(wire("brake", "/Car.outputs:speed"), wheel_brakeTorque=0))
    assert "no wheel has lunco:wheel:brakeTorque" in warnings_of(sim)


def test_the_stages_ledger_notices_energy_from_nowhere(stage):
    layer = stage(prim("over", "Hill", prim("over", "Rover", "double lunco:vehicle:efficiency = 0.9")))
    with lunco.open(ROOT / "stages/physics/vehicle.usda", layers=[layer]) as sim:
        sim.run(5)
        assert sim.read("/Requirements/ChargeCoversTheClimb.inputs:value") > 1


def test_the_example_in_the_docs_drives(simulate):
    sim = simulate(gravity(G) + GROUND + blocks("docs/physics/vehicles.md", "usda")[0])
    sim.run(2)
    assert not warnings_of(sim) and sim.read("/Trike.outputs:forward_speed") > 1


@pytest.mark.parametrize(("height", "warnings"), [(RADIUS - SAG, 0), (0.02, 1)])
def test_a_wheel_that_starts_sunk_is_warned_of(simulate, caplog, height, warnings):
    simulate(flat(height=height, wheel_travel=2 * SAG)).step(1)
    assert caplog.text.count("past its travel") == warnings
