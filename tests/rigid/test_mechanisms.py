"""Loops, reactions, breaking, gears, legs and damping."""

import contextlib
import math
import re

import numpy as np
import pytest
from scipy.integrate import quad

import lunco
from lunco.rigid.poses import rotation
from tests.helpers import GROUND, ROOT, at, body, gravity, prim, trace, warnings_of
from tests.rigid.test_joint_kinds import EITHER_WAY, d6, outputs
from tests.rigid.test_joints import FINE, UPRIGHT, joint, period, weight

ROOTED = ["PhysicsArticulationRootAPI"]
ABOUT_Z = 'uniform token physics:axis = "Z"'


def pin(name, first, second, *lines, kind="Revolute", **drive):
    """Each end is a body, or None, and the x and y of the pin in it."""
    places = (f"point3f physics:localPos{n} = ({x}, {y}, 0)" for n, (_, x, y) in enumerate((first, second)))
    axis = ABOUT_Z * (kind == "Revolute")
    return joint(kind, axis, *places, *lines, bodies=(first[0], second[0]), name=name, **drive)


@pytest.mark.parametrize("cut", "JKLM")
def test_a_parallelogram_swings_as_a_pendulum_wherever_it_is_cut(simulate, cut):
    swing = math.radians(50)
    x, y = math.sin(swing), -math.cos(swing)
    bars = weight(1, at((x, y, 0), (0, 0, 50)), name="A") + weight(1, at((3 + x, y, 0), (0, 0, 50)), name="C")
    ends = {
        "J": ((None, 0, 0), ("/A", 0, 1)),
        "K": (("/A", 0, -1), ("/B", 0, 0)),
        "L": (("/B", 3, 0), ("/C", 0, -1)),
        "M": ((None, 3, 0), ("/C", 0, 1)),
    }
    pins = (pin(name, *ends[name], f"bool physics:excludeFromArticulation = {int(name == cut)}") for name in ends)
    sim = simulate(gravity(9.81) + bars + weight(10, at((2 * x, 2 * y, 0))) + "".join(pins))
    times, angle, other, tilt = trace(sim, ["/J.outputs:angle", "/M.outputs:angle", "/B.outputs:roll"], 12)
    rate = math.sqrt(9.81 * (2 * 1 + 10 * 2) / (2 * (2 + 1) + 10 * 4))
    exact = 4 / rate * quad(lambda u: (1 - (math.sin(swing / 2) * math.sin(u)) ** 2) ** -0.5, 0, math.pi / 2)[0]
    assert period(times, angle) == pytest.approx(exact, rel=1e-3) and not sim.diagnostics
    assert other == pytest.approx(angle, abs=1e-4) and abs(tilt).max() < 1e-4


def test_the_joints_of_a_loop_share_a_load_as_statics_says(simulate):
    beam = weight(40, at((1, 0, 0)))
    rope = pin("K", (None, 4, 2), ("/B", 3, 0), "float physics:maxDistance = 2", kind="Distance")
    sim = simulate(gravity(10) + beam + pin("J", (None, 0, 0), ("/B", -1, 0)) + rope)
    sim.run(0.5)
    assert [sim.read(f"/{name}.outputs:reaction_force_y") for name in "JK"] == pytest.approx([300, 100], rel=1e-5)


@EITHER_WAY
@pytest.mark.parametrize("sign", [1, -1])
def test_a_cantilever_reports_its_force_and_moment_on_body1(simulate, runner, held, sign):
    ends = ((None, 0, 0), ("/B", -2, 0))[::sign]
    sim = simulate(gravity(10) + weight(10, at((2, 0, 0))) + pin("J", *ends, held, kind="Fixed"), runner=runner)
    sim.step()
    expected = sign * np.array([0, 100, 0, 0, 0, 200])
    assert outputs(sim, "/J", "reaction_force", "reaction_torque") == pytest.approx(expected, abs=1e-3)


@EITHER_WAY
def test_a_swinging_chain_under_a_thousand_times_a_links_mass_does_not_stretch(simulate, held):
    text = gravity(9.81)
    for n in range(10):
        mass = 1000 if n == 9 else 1
        inertia = f"float3 physics:diagonalInertia = {(mass * 0.01,) * 3}"
        x, y = (0.3 * (n + 0.5) * f(0.3) for f in (math.sin, lambda a: -math.cos(a)))
        text += body(
            "Xform",
            f"L{n}",
            f"float physics:mass = {mass}",
            inertia,
            at((x, y, 0), (0, 0, math.degrees(0.3))),
            apis=ROOTED * (not n),
        )
        text += pin(
            f"J{n}", (f"/L{n - 1}", 0, -0.15) if n else (None, 0, 0), (f"/L{n}", 0, 0.15), held, kind="Spherical"
        )
    _, x, y = trace(simulate(text), ["/L9.outputs:position_x", "/L9.outputs:position_y"], 2)
    assert np.hypot(x, y) == pytest.approx(2.85, abs=1e-3)
    assert x.min() == pytest.approx(-x[0], rel=0.01)


@EITHER_WAY
def test_a_hinge_counts_whole_turns(simulate, held):
    sim = simulate(
        gravity(0) + weight(10, "vector3f physics:angularVelocity = (0, 0, 720)") + joint("Revolute", ABOUT_Z, held)
    )
    sim.run(2)
    assert outputs(sim, "/J", "angle", "velocity") == pytest.approx([8 * math.pi, 4 * math.pi])


@pytest.mark.parametrize(("rating", "limit"), [("breakForce", 100), ("breakTorque", 200)])
@pytest.mark.parametrize("share", [0.999, 1.001])
def test_a_joint_holds_below_its_rating_and_breaks_above(simulate, runner, rating, limit, share):
    weld = pin("J", (None, 0, 0), ("/B", -2, 0), f"float physics:{rating} = {limit / share}", kind="Fixed")
    sim = simulate(gravity(10) + weight(10, at((2, 0, 0))) + weld, runner=runner)
    sim.run(1)
    assert sim.read("/J.outputs:broken") == (share > 1) == len(sim.events)
    assert sim.read("/B.outputs:velocity") == pytest.approx([0, -10 * (share > 1), 0], abs=1e-6)
    assert sim.read("/J.outputs:reaction_force_y") == pytest.approx(100 * (share < 1))


def test_a_whirled_body_leaves_at_its_rating_with_its_momentum_and_a_snapshot_mends_it(simulate):
    hinge = pin(
        "J",
        (None, 0, 0),
        ("/B", -1, 0),
        "float physics:breakForce = 90",
        "float physics:upperLimit = 400",
        damping=100,
        targetVelocity=600,
        maxForce=12,
    )
    sim = simulate(gravity(0) + weight(10, at((1, 0, 0))) + hinge)
    sim.run(1)
    whole, ports = sim.snapshot(), ["/B.outputs:speed", "/B.outputs:angvel_z", "/J.outputs:broken", "/J.outputs:torque"]
    first = _, speed, spin, broken, torque = trace(sim, ports, 4)
    leaving = (9**2 - 1) ** 0.25  # 10 kg × hypot(ω², 1 rad/s²) × 1 m = 90 N
    for series in (speed, spin):
        assert series[broken == 1] == pytest.approx(leaving, rel=2e-3) and np.ptp(series[broken == 1]) < 1e-9
    assert torque[-1] == 0 and torque[1] == pytest.approx(12)
    sim.restore(whole)
    assert np.array_equal(trace(sim, ports, 4), first)


def test_only_the_weakest_link_breaks(simulate):
    welds = (
        joint("Fixed", f"float physics:breakForce = {rating}", bodies=ends, name=name)
        for name, ends, rating in (("J", (None, "/A"), 150), ("K", ("/A", "/B"), 20))
    )
    sim = simulate(gravity(10) + weight(name="A") + weight() + "".join(welds))
    sim.run(0.1)
    assert [sim.read(f"/{name}.outputs:broken") for name in "JK"] == [0, 1]


def test_a_held_body_is_teleported_only_once_it_has_broken_free(simulate):
    sim = simulate(gravity(10) + weight() + joint("Fixed", "float physics:breakForce = 150"))
    with pytest.raises(lunco.InputError, match="held by a joint"):
        sim.teleport("/B", position=(0, 5, 0))
    sim.write("/B.inputs:force_y", -100)
    sim.step()
    sim.teleport("/B", position=(0, 5, 0))
    assert sim.read("/B.outputs:position_y") == 5


def test_a_loop_that_is_forced_open_stops_the_run(simulate):
    carrier = weight(1, "bool physics:kinematicEnabled = 1\nvector3f physics:velocity = (1, 0, 0)", name="A")
    sim = simulate(gravity(0) + carrier + weight() + joint("Fixed") + joint("Fixed", bodies=("/A", "/B"), name="K"))
    with pytest.raises(lunco.RunError, match="/K was pulled apart"):
        sim.run(1)


def test_a_negative_strength_stops_the_run(simulate):
    sim = simulate(gravity(0) + weight() + joint("Revolute"))
    sim.write("/J.inputs:drive_strength", -1)
    with pytest.raises(lunco.RunError, match="/J was given a drive_strength that is negative"):
        sim.step()


def geared(*lines, hinge="", **drive):
    hinges = joint("Revolute", bodies=(None, "/A")) + joint("Revolute", hinge, name="K")
    lines += (
        "rel physxGearJoint:hinge0 = </J>\nrel physxGearJoint:hinge1 = </K>\nfloat physxGearJoint:gearRatio = -3",
    )
    lines += tuple(f"float drive:angular:physics:{key} = {value}" for key, value in drive.items())
    gear = prim("PhysxPhysicsGearJoint", "G", *lines, apis=["PhysicsDriveAPI:angular"] * bool(drive))
    return gravity(0) + weight(name="A") + weight() + hinges + gear


def test_a_gear_reflects_inertia_by_its_ratio_squared(simulate, runner):
    sim = simulate(geared(), runner=runner)
    sim.write("/B.inputs:torque_x", 2 + 2 * 3**2)
    sim.run(1)
    assert [sim.read(f"/{name}.outputs:velocity") for name in "JK"] == pytest.approx([-3, 1], rel=1e-5)
    assert sim.read("/G.outputs:torque") == pytest.approx(-6, rel=1e-5) and not sim.diagnostics


def test_a_gear_with_a_drive_winds_up(simulate):
    sim = simulate(geared(stiffness=2, damping=0.2))
    sim.write("/A.inputs:torque_x", 10)
    sim.write("/B.inputs:torque_x", 30)
    sim.run(5)
    assert sim.read("/G.outputs:angle") == pytest.approx(math.radians(10 / 2))


def test_gears_that_cannot_work_are_refused(refused):
    assert "cannot turn /K, which may break" in refused(geared(hinge="float physics:breakForce = 1"))
    assert "no revolute joint of its own as hinge1" in refused(geared(hinge="bool physics:jointEnabled = 0"))


def leg(*lines, apis=("LunCoPrismaticSuspensionAPI",), **values):
    lines += tuple(f"float lunco:prismaticSuspension:{key} = {value}" for key, value in values.items())
    return d6(UPRIGHT, *lines, kind="Prismatic", apis=apis)


@EITHER_WAY
@pytest.mark.parametrize("speed", [0.1, 2])
def test_a_leg_is_crushed_by_the_energy_that_its_spring_cannot_hold(simulate, runner, held, speed):
    falling = weight(1000, f"vector3f physics:velocity = (0, {-speed}, 0)")
    sim = simulate(gravity(0, FINE) + falling + leg(held, stiffness=1e6, yieldForce=1e4), runner=runner)
    start = sim.snapshot()
    first = _, force, crushed = trace(sim, ["/J.outputs:force_peak", "/J.outputs:crushed"], 0.3)
    assert force.max() == pytest.approx(min(1e4, speed * math.sqrt(1e6 * 1000)), rel=0.01)
    assert crushed.min() == pytest.approx(-max(0, 500 * speed**2 - 1e4**2 / 2e6) / 1e4, rel=0.005)
    sim.restore(start)
    assert np.array_equal(trace(sim, ["/J.outputs:force_peak", "/J.outputs:crushed"], 0.3), first)


@EITHER_WAY
def test_a_legs_damper_adds_to_its_yield_force_up_to_the_most(simulate, held):
    falling = weight(1000, "vector3f physics:velocity = (0, -3, 0)")
    spring = leg(held, stiffness=1.8e6, damping=9e4, yieldForce=2e4, maxForce=4.2e4)
    sim = simulate(gravity(1.62) + falling + spring)
    _, force = trace(sim, ["/J.outputs:force"], 2)
    assert force.max() == pytest.approx(4.2e4) and force[-1] == pytest.approx(1620)
    assert sim.read("/J.outputs:displacement") - sim.read("/J.outputs:crushed") == pytest.approx(-1620 / 1.8e6)


def test_a_legs_attributes_without_its_schema_are_reported(simulate):
    assert "Apply LunCoPrismaticSuspensionAPI" in warnings_of(simulate(weight() + leg(apis=(), stiffness=1)))


@EITHER_WAY
@pytest.mark.parametrize("kind", ["Revolute", "Spherical", "Prismatic"])
def test_damping_takes_relative_motion_away_at_its_rate(simulate, held, kind):
    name, port = ("velocity", "velocity_x") if kind == "Prismatic" else ("angularVelocity", "angvel_x")
    rates = "float lunco:jointDamping:angular = 2.5\nfloat lunco:jointDamping:linear = 2.5"
    bodies = weight(10, f"vector3f physics:{name} = (0, 0, 0)", name="A")
    bodies += weight(10, f"vector3f physics:{name} = (90, 0, 0)")
    sim = simulate(
        gravity(0) + bodies + d6(held, rates, kind=kind, bodies=("/A", "/B"), apis=["LunCoJointDampingAPI", *ROOTED])
    )
    times, first, second = trace(sim, [f"/A.outputs:{port}", f"/B.outputs:{port}"], 1)
    assert second - first == pytest.approx(second[0] * np.exp(-2.5 * times), rel=0.01)
    assert second + first == pytest.approx(second[0])


@pytest.mark.parametrize(
    ("name", "joint_path", "change", "failing"),
    [
        ("joints", "FourBar/Wrist", "bool physics:jointEnabled = 0", "LoopStaysClosed"),
        ("breakable", "Weak/Joint", "float physics:breakForce = 199", "WeakBreaksAboveIt"),
    ],
)
def test_the_stages_fail_without_what_they_show(cli, stage, name, joint_path, change, failing):
    outer, inner = joint_path.split("/")
    layer = stage(prim("over", outer, prim("over", inner, change)))
    done = cli("verify", ROOT / f"stages/physics/{name}.usda", "--layer", layer)
    assert f"FAIL  /Requirements/{failing}" in done.out and done.status == 1


def test_a_spawn_keeps_what_is_broken_crushed_or_held_and_brings_joints_of_its_own(simulate):
    def hung(path, rating):
        weld = joint("Fixed", f"float physics:breakForce = {rating}", bodies=(path, f"{path}/B"))
        return prim("Xform", path[1:], weight(), weld)

    crushed = weight(1000, "vector3f physics:velocity = (0, -2, 0)") + leg(stiffness=1e6, damping=1e4, yieldForce=2e4)
    ports = [
        "/J.outputs:crushed",
        "/Weak/J.outputs:broken",
        "/Weak/B.outputs:position_y",
        "/Strong/B.outputs:position_y",
    ]
    calm, sim = (simulate(gravity(10) + crushed + hung("/Weak", 50) + hung("/Strong", 150)) for _ in range(2))
    for each in (calm, sim):
        each.run(0.5)
    sim.spawn("/Another", "/Strong", position=(5, 0, 0))
    assert trace(sim, ports, 0.5) == pytest.approx(trace(calm, ports, 0.5), abs=1e-9)
    assert sim.read("/Another/J.outputs:reaction_force_y") == pytest.approx(100) and len(sim.events) == 1


def flung_chain(spin, apis=()):
    link = 'uniform token axis = "X"\ndouble radius = 0.05\ndouble height = 0.2\nfloat physics:mass = 1'
    cone = "float physics:coneAngle0Limit = 20\nfloat physics:coneAngle1Limit = 20"
    text = gravity(9.81) + GROUND
    for n in range(8):
        flung = f"vector3f physics:angularVelocity = (0, {spin}, {spin / 2})" * (not n)
        text += body("Capsule", f"L{n}", link, at((0.3 * n, 1, 0)), flung, apis=apis * (not n))
        text += pin(f"J{n}", (f"/L{n - 1}", 0.15, 0), (f"/L{n}", -0.15, 0), cone, kind="Spherical") * (n > 0)
    return text


@pytest.mark.parametrize(("spin", "warnings"), [(10, 0), (200, 1)])
def test_in_an_articulation_a_link_that_gains_energy_is_named_once(simulate, caplog, spin, warnings):
    sim = simulate(flung_chain(spin, ROOTED))
    with contextlib.suppress(*[lunco.RunError] * warnings):
        sim.run(1.5)
    assert len(re.findall(r"/L\d turns too fast for its ball joints", caplog.text)) == warnings


def test_a_thin_chain_that_is_flung_to_the_ground_and_rolls_gains_no_energy(simulate):
    sim = simulate(flung_chain(200))

    def energy(path):
        spin = rotation(sim.read(f"{path}.outputs:quat")).T @ sim.read(f"{path}.outputs:angvel")
        speed, height, *inertia = outputs(sim, path, "speed", "position_y", "inertia")
        return speed**2 / 2 + 9.81 * height + spin**2 @ inertia / 2

    sim.run(0.75)
    energies = []
    for _ in range(8):
        sim.step(6)
        energies.append(sum(energy(f"/L{n}") for n in range(8)))
    assert np.diff(energies).max() < 0
