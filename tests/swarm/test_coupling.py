"""GPU bodies against the rigid solver's bodies, colliders and fields."""

import signal

import numpy as np
import pytest

import lunco
from lunco.rigid.poses import rotation
from lunco.swarm.lockstep import Lockstep
from lunco.swarm.solver import Solver
from tests.helpers import GROUND, ROOT, at, body, prim, trace, usda, wire
from tests.swarm.grains import M, R, crowd, scene, states, stuff, swarm_of

G = 1.62
KINEMATIC = "bool physics:kinematicEnabled = true"


def slab(position, size, mass, *lines, name="Slab", rotate=(0, 0, 0), apis=()):
    shape = "double size = 1", at(position, rotate, size), f"float physics:mass = {mass}"
    return body("Cube", name, *shape, *lines, apis=["PhysicsMassAPI", *apis])


def layer(side, height=R, spacing=2.1 * R):
    steps = (np.arange(side) - (side - 1) / 2) * spacing
    return np.array([(x, height, z) for x in steps for z in steps])


def vector(sim, port, path="/Slab"):
    return np.array(sim.read(f"{path}.outputs:{port}"))


def totals(sim, mass, size):
    """Momentum, angular momentum about the origin, and energy, of the grains and the slab."""
    grains, turn = states(sim), rotation(tuple(vector(sim, "quat")))
    inertia = turn @ np.diag(mass / 12 * (np.dot(size, size) - np.square(size))) @ turn.T
    position, velocity, spin = (vector(sim, name) for name in ("position", "velocity", "angvel"))
    own = 0.4 * M * R * R
    angular = (M * np.cross(grains.position, grains.velocity) + own * grains.angvel).sum(axis=0)
    energy = M * np.square(grains.velocity).sum() + own * np.square(grains.angvel).sum()
    return (
        M * grains.velocity.sum(axis=0) + mass * velocity,
        angular + mass * np.cross(position, velocity) + inertia @ spin,
        (energy + mass * velocity @ velocity + spin @ inertia @ spin) / 2,
    )


@pytest.mark.parametrize(("mass", "restitution"), [(0.05, 0), (0.05, 1), (200, 0.5), (3, 1)])
def test_a_closed_system_keeps_its_momenta_and_gains_no_energy(simulate, mass, restitution):
    size, grains = (1, 0.1, 1), layer(3, 0.2) + np.array([0.25, 0, 0.1])
    sim = simulate(
        scene(0) + stuff(0.5, restitution) + slab((0, 0, 0), size, mass) + crowd(grains, velocity=(0.3, -2, 0))
    )
    momentum, angular, energy = totals(sim, mass, size)
    for _ in range(4):
        sim.step(3)
        now = totals(sim, mass, size)
        assert now[0] == pytest.approx(momentum, abs=1e-5 * np.linalg.norm(momentum))
        # The first-order step turns the slab's own angular momentum by the square of its turn in a substep.
        assert now[1] == pytest.approx(angular, abs=2e-3 * np.linalg.norm(angular))
        assert now[2] <= energy * (1 + 1e-5)
    assert vector(sim, "velocity")[1] < -min(0.5, 9 / mass)


@pytest.mark.parametrize(("mass", "restitution"), [(0.1, 0.8), (50, 0.8), (2, 0)])
def test_a_blow_off_centre_follows_newtons_law(simulate, mass, restitution):
    arm, inertia = 0.3, mass * (1 + 0.01) / 12
    grains = crowd([(arm, 0.1 + 2.1 / 480 * (restitution > 0), 0), (9, 9, 9)], velocity=[(0, -1, 0), (0, 0, 0)])
    sim = simulate(scene(0) + stuff(0, restitution) + slab((0, 0, 0), (1, 0.1, 1), mass) + grains)
    sim.step(1)
    impulse = (1 + restitution) / (1 / M + 1 / mass + arm**2 / inertia)
    # Without a bounce they stay in touch while the slab turns by 0.03 rad.
    close = 1e-4 if restitution else 0.01
    assert vector(sim, "velocity")[1] == pytest.approx(-impulse / mass, rel=close)
    assert vector(sim, "angvel")[2] == pytest.approx(-impulse * arm / inertia, rel=close)


@pytest.mark.parametrize("how", ["falls", "starts in touch", "is teleported"])
def test_a_light_pad_that_lands_flat_on_many_grains_is_stopped_and_not_thrown(simulate, how):
    height = 2 * R + 0.05 + {"falls": 0.07, "starts in touch": 0, "is teleported": 0.3}[how]
    pad = slab((0, height, 0), (1, 0.1, 1), 0.5, "vector3f physics:velocity = (0, -3, 0)")
    sim = simulate(scene() + stuff() + GROUND + pad + crowd(layer(8)))
    if how == "is teleported":
        sim.step(1)
        sim.teleport("/Slab", (0, 2 * R + 0.05, 0))
    _, heights, speeds = trace(sim, ["/Slab.outputs:position_y", "/Slab.outputs:velocity_y"], 0.07)
    # A corner's contact takes a quarter of its share of the speed. That is a damping ratio of 1/2, which returns 0.3.
    assert speeds.max() < 0.3 * 3
    assert heights.min() > 2 * R + 0.05 - 2 * 3 * sim.dt / 8


@pytest.mark.parametrize("sleep", [False, True])
def test_a_tray_reads_the_weight_and_the_moment_of_its_grains(simulate, sleep):
    tray = slab((0, 0.05, 0), (1, 0.1, 1), 5)
    grains = crowd(layer(3, 0.1 + R) + np.array([0.2, 0, -0.1]))
    sim = simulate(scene(sleep=sleep) + stuff(rolling=0.1) + GROUND + tray + grains)
    sim.step(40)
    weight = 9 * M * G
    assert sim.read("/Grains.outputs:sleepers") == 9 * sleep
    assert vector(sim, "reaction") == pytest.approx([0, -weight, 0], abs=1e-3 * weight)
    assert vector(sim, "reaction_torque") == pytest.approx([-0.1 * weight, 0, -0.2 * weight], abs=1e-3 * weight)
    assert sim.read("/Ground.outputs:contact_force") == pytest.approx(weight + 5 * G, rel=1e-3)


@pytest.mark.parametrize(("friction", "slides"), [(0.6, False), (0.1, True)])
def test_friction_holds_a_pad_on_a_sloping_bed_without_creep(simulate, friction, slides):
    slope = 0.25
    tilted = scene(G, f"vector3f physics:gravityDirection = ({slope}, -1, 0)")
    pad = slab((0, 2 * R + 0.05, 0), (0.6, 0.1, 0.6), 20)
    sim = simulate(tilted + stuff(friction, rolling=1) + GROUND + pad + crowd(layer(4)))
    sim.step(10)
    before = vector(sim, "position")[0]
    sim.step(5)
    if slides:
        assert vector(sim, "velocity")[0] == pytest.approx(G * (slope - friction) / np.hypot(1, slope) * sim.time, 0.03)
    else:
        assert vector(sim, "position")[0] == pytest.approx(before, abs=1e-6)
        assert vector(sim, "reaction")[0] == pytest.approx(-20 * G * slope / np.hypot(1, slope), rel=0.01)


@pytest.mark.parametrize("how", ["sampled", "wired"])
def test_a_plough_pushes_grains_at_its_speed_from_its_first_substep(simulate, how):
    path = "double3 xformOp:translate.timeSamples = {0: (0, 0.1, 0), 24: (3, 0.1, 0)}"
    driver = prim("Scope", "Driver", "double outputs:speed = 3")
    moved = path if how == "sampled" else wire("velocity_x", "/Driver.outputs:speed")
    plough = slab((0, 0.1, 0), (0.1, 0.2, 1), 1, KINEMATIC, moved)
    sim = simulate(scene() + stuff(0) + GROUND + driver + plough + crowd([(0.1, R, 0), (0.1, R, 0.2)]))
    sim.step(1)
    assert sim.read("/Slab.outputs:reaction_x") * sim.dt == pytest.approx(-2 * M * 3, rel=1e-4)
    sim.step(9)
    assert states(sim).velocity[:, 0] == pytest.approx([3, 3], rel=1e-4)
    assert states(sim).position[:, 0] == pytest.approx([3 * sim.time + 0.1] * 2, abs=1e-4)


def test_a_ball_on_a_turntable_circles_at_two_sevenths_of_its_rate(simulate):
    table = slab((0, -0.05, 0), (4, 0.1, 4), 1, KINEMATIC)
    sim = simulate(scene(9.81) + stuff(1) + table + crowd([(0.3, R, 0), (-0.3, R, 0)]))
    sim.write("/Slab.inputs:angvel_y", 2)
    sim.step(6)
    first = states(sim).velocity[0]
    sim.step(30)
    second = states(sim).velocity[0]
    assert np.arctan2(np.cross(first, second)[1], first @ second) == pytest.approx(2 / 7 * 2 * 30 * sim.dt, rel=0.01)


def test_a_heightfield_on_a_lift_carries_grains_and_reads_their_weight(simulate):
    grid = [(x, 0, z) for x in (-1, 0, 1) for z in (-1, 0, 1)]
    mesh = f"point3f[] points = {grid}", "int[] faceVertexCounts = [4]", "int[] faceVertexIndices = [0, 2, 8, 6]"
    ground = body(
        "Mesh",
        "Slab",
        *mesh,
        KINEMATIC,
        "double inputs:velocity_y.timeSamples = {0: 0.5}",
        apis=["LunCoHeightfieldAPI"],
    )
    sim = simulate(scene() + stuff() + ground + crowd(layer(2) + np.array([0.3, 0, 0])))
    sim.step(5)
    assert states(sim).position[:, 1] == pytest.approx([R + 0.5 * sim.time] * 4, abs=1e-5)
    assert vector(sim, "reaction_torque")[2] == pytest.approx(-0.3 * 4 * M * G, rel=0.01)


def test_a_spawn_does_not_jolt_a_pad_that_rests_on_grains(simulate):
    text = scene(delay=2) + stuff() + GROUND + slab((0, 2 * R + 0.05, 0), (0.6, 0.1, 0.6), 2) + crowd(layer(4))
    sim = simulate(text, {"other.usda": usda(slab((0, 0, 0), (1, 1, 1), 1), defaultPrim='"Slab"')})
    sim.step(6)
    sim.spawn("/Another", "other.usda", position=(5, 5, 5))
    _, forces = trace(sim, ["/Slab.outputs:reaction_y"], 0.1)
    assert forces == pytest.approx([2 * G] * len(forces), rel=0.01)


def test_a_collider_that_is_teleported_into_grains_eases_them_out(simulate):
    sim = simulate(scene(0) + stuff() + slab((0, -9, 0), (1, 0.1, 1), 1, KINEMATIC) + crowd(layer(2, 0.08)))
    sim.step(3)
    sim.teleport("/Slab", (0, 0, 0))
    sim.step(1)
    assert states(sim).velocity[:, 1] == pytest.approx([2 * R] * 4, rel=1e-4)


def test_a_sleeping_body_wakes_when_it_is_struck(simulate):
    sleeper = slab((0, 0, 0), (1, 0.1, 1), 3, "bool physics:startsAsleep = true")
    grains = crowd([(0, 0.18, 0), (9, 9, 9)], velocity=[(0, -2, 0), (0, 0, 0)])
    sim = simulate(scene(0) + stuff() + sleeper + grains)
    sim.step(2)
    assert not vector(sim, "velocity").any()
    sim.step(2)
    assert totals(sim, 3, (1, 0.1, 1))[0] == pytest.approx([0, -2 * M, 0], abs=1e-6)
    assert vector(sim, "velocity")[1] == pytest.approx(-2 * M / (M + 3), rel=1e-3)


@pytest.mark.parametrize("by", ["pair", "group"])
def test_filters_part_a_body_from_one_crowd_and_not_from_another(simulate, by):
    def group(name, member, *lines):
        return prim("PhysicsCollisionGroup", name, f"rel collection:colliders:includes = <{member}>", *lines)

    pair = "rel physics:filteredPairs = </Ghosts>" if by == "pair" else ""
    text = slab((0, 0, 0), (1, 0.1, 1), 2, pair, apis=["PhysicsFilteredPairsAPI"])
    if by == "group":
        text += group("A", "/Slab", "rel physics:filteredGroups = </B>") + group("B", "/Ghosts")
    text += crowd([(0, 0.12, 0)], velocity=(0, -3, 0)) + crowd([(0.3, 0.12, 0)], name="Ghosts", velocity=(0, -3, 0))
    sim = simulate(scene(0) + stuff() + text)
    sim.step(6)
    assert sim.read("/Ghosts.outputs:momentum_y") == -3
    assert sim.read("/Slab.outputs:velocity_y") == pytest.approx(-1, rel=1e-5)


@pytest.mark.parametrize("delay", [0, 3])
def test_the_reaction_acts_at_once_and_its_ports_come_after_the_delay(simulate, delay):
    grains = crowd(layer(2, 0.2), velocity=(0, -2, 0))
    sim = simulate(scene(0, delay=delay) + stuff() + slab((0, 0, 0), (1, 0.1, 1), 4) + grains)
    _, speeds, forces = trace(sim, ["/Slab.outputs:velocity_y", "/Slab.outputs:reaction_y"], 0.2)
    assert speeds[-1] == pytest.approx(-1, rel=0.02)
    assert forces[1 + delay :] == pytest.approx(4 * np.diff(speeds)[: len(speeds) - 1 - delay] / sim.dt, abs=1e-6)


def test_without_the_reaction_a_body_is_as_if_it_were_kinematic(simulate):
    settings = scene(0, "bool lunco:gpu:reaction = false")
    sim = simulate(settings + stuff(0, 1) + slab((0, 0, 0), (1, 0.1, 1), 1) + crowd(layer(2, 0.2), velocity=(0, -2, 0)))
    _, forces = trace(sim, ["/Slab.outputs:reaction_y"], 0.2)
    assert not vector(sim, "velocity").any()
    assert forces.sum() * sim.dt == pytest.approx(-4 * M * 4, rel=1e-5)


def falling(height=1.6):
    pad = slab((0.02, height, 0), (0.4, 0.1, 0.4), 5, "vector3f physics:velocity = (0, -4, 0)", rotate=(4, 0, 7))
    return scene(delay=2) + stuff() + GROUND + pad + crowd(layer(4))


def bits(sim):
    return [vector(sim, name).tobytes() for name in ("position", "quat", "reaction")] + [
        each.tobytes() for each in swarm_of(sim).solver.rows().values()
    ]


def test_the_bits_are_the_same_with_either_runner_any_batching_and_after_a_restore(simulate):
    sim, other = simulate(falling(), runner="c"), simulate(falling(), runner="python")
    sim.step(26)
    saved = []
    for ticks in (1, 2, 18, 2, 3):
        saved.append((other.tick, other.snapshot()))
        other.step(ticks)
    assert vector(sim, "velocity")[1] > -1
    assert bits(other) == bits(sim)
    for tick, snapshot in saved[::-2]:
        other.restore(snapshot)
        other.step(26 - tick)
        assert bits(other) == bits(sim)


def test_there_is_no_lockstep_while_they_are_far_apart_and_that_changes_nothing(simulate, monkeypatch, caplog):
    sim, engaged = simulate(falling()), []
    for _ in range(26):
        sim.step(1)
        engaged.append(swarm_of(sim).service(Lockstep).engaged)
    assert engaged == sorted(engaged) and 5 < sum(engaged) < 23
    monkeypatch.setattr(Lockstep, "_may_meet", lambda self: True)
    other = simulate(falling())
    other.step(26)
    assert bits(other)[:3] == bits(sim)[:3]
    assert "unforeseen" not in caplog.text


def test_an_unforeseen_blow_comes_late_but_whole_and_is_reported(simulate, monkeypatch, caplog):
    monkeypatch.setattr(Lockstep, "_may_meet", lambda self: False)
    grains = crowd(layer(2, 0.2), velocity=(0, -2, 0))
    sim = simulate(scene(0, delay=2) + stuff(0, 1) + slab((0, 0, 0), (1, 0.1, 1), 100) + grains)
    sim.step(9)
    assert vector(sim, "velocity")[1] < -0.1
    assert totals(sim, 100, (1, 0.1, 1))[0] == pytest.approx([0, -8, 0], abs=1e-5)
    assert "struck /Slab unforeseen" in caplog.text


def test_an_error_in_lockstep_ends_the_run(simulate, runner, monkeypatch):
    def fail(*_):
        raise lunco.RunError("the device is lost")

    sim = simulate(falling(0.2), runner=runner)
    sim.step(1)
    monkeypatch.setattr(Solver, "substep", fail)
    for _ in range(2):
        with pytest.raises(lunco.RunError, match="the device is lost, at tick 1"):
            sim.step(1)


def test_ctrl_c_is_never_lost_on_the_way_from_the_rigid_solver(simulate, capfd):
    sim = simulate(falling(0.2))
    exchange = swarm_of(sim).exchange
    exchange._meet = lambda _: True  # so that nearly all of the time is spent in C
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    world, frame = sim._twin.participants[0], sim._engine.frame
    try:
        for _ in range(10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 1e-3)
                for _ in range(5000):
                    if status := world._call("advance", frame):
                        world._explain(status)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
    assert not capfd.readouterr().err


def test_fields_move_a_gpu_body_as_they_move_a_cpu_body(simulate):
    def field(kind, name, place, pattern, *lines, per="force", size=(1, 1, 1)):
        aim = "" if pattern == "radial" else "vector3d lunco:field:direction = (1, 2, 0.5)"
        choices = f'token lunco:field:pattern = "{pattern}"', f'token lunco:field:type = "{per}"', aim
        strength = wire("strength", "/Driver.outputs:strength")
        return prim(kind, name, at(place, (20, 30, 40), size), *choices, strength, *lines, apis=["LunCoForceFieldAPI"])

    def well(kind, name, place, priority, *lines):
        rank = f"double lunco:gravity:priority = {priority}"
        return prim(kind, name, at(place, (0, 20, 50)), rank, *lines, apis=["LunCoGravityAPI"])

    even = "vector3d lunco:gravity:acceleration = (1, 0, 2)"
    volumes = [
        field("Cube", "Box", (0, 0, 0), "uniform", size=(1, 0.4, 2)),
        field("Sphere", "Ball", (4, 0, 0), "radial", "double lunco:field:range = 1.2", size=(1, 2, 0.6)),
        field("Cylinder", "Drum", (8, 0, 0), "vortex", 'token axis = "X"', per="acceleration", size=(0.5, 1, 1)),
        field("Xform", "Wind", (0, 0, 0), "uniform", "double lunco:factor:strength = 0.1", per="acceleration"),
        well("Cube", "Low", (12, 0, 0), 0, even),
        well(
            "Sphere", "High", (12.5, 0, 0), 1, "double lunco:gravity:parameter = 1", "double lunco:gravity:radius = 0.6"
        ),
        well("Cylinder", "Also", (12, 0.5, 0), 1, even, "double inputs:gravity_scale = -2"),
        body(
            "Xform",
            "Carrier",
            *(
                at((16, 0, 0)),
                KINEMATIC,
                "double inputs:velocity_x.timeSamples = {0: 1}",
                "double inputs:angvel_z.timeSamples = {0: 2}",
            ),
            field("Cube", "Fan", (0.2, 0, 0), "vortex"),
            well("Sphere", "Pull", (0, 0.2, 0), 0, even),
        ),
    ]
    rng = np.random.default_rng(1)
    places = np.repeat([(x, 0, 0) for x in (0, 4, 8, 12, 16)], 10, axis=0) + rng.uniform(-0.9, 0.9, (50, 3))
    free = 'token lunco:gpu:solver = "noCollision"'
    text = scene() + stuff() + prim("Scope", "Driver", "double outputs:strength = 5") + "".join(volumes)
    on_gpu = simulate(text + crowd(places, free, mass=2))
    apart = prim(
        "PhysicsCollisionGroup",
        "All",
        "rel collection:colliders:includes = </Grains>",
        "rel physics:filteredGroups = </All>",
    )
    on_cpu = simulate(text + apart + crowd(places, mass=2).replace('"gpu"', '"cpu"'))
    on_gpu.step(20), on_cpu.step(20)
    expected = np.array([vector(on_cpu, "velocity", f"/Grains/instance_{n}") for n in range(50)])
    assert vector(on_gpu, "angvel", "/Carrier")[2] == pytest.approx(2)
    assert len(np.unique(expected.round(2), axis=0)) > 20
    assert states(on_gpu).velocity == pytest.approx(expected, abs=1e-4)


def lander(drive="", speed=1.5):
    """The hull's mass and the legs of stages/lander.usda, with seven grains under each pad."""
    feet, leg = [(2.1, 0, 0), (-2.1, 0, 0), (0, 0, 2.1), (0, 0, -2.1)], ROOT / "stages/components/leg.usda"
    ring = [(0, R, 0), *((0.15 * np.cos(turn), R, 0.15 * np.sin(turn)) for turn in np.arange(6) * np.pi / 3)]
    moving = f"vector3f physics:velocity = (0, {-speed}, 0)"
    mass = "float physics:mass = 2060", "float3 physics:diagonalInertia = (1700, 2000, 1700)"
    text = body("Xform", "Hull", at((0, 2.42, 0)), moving, *mass, apis=["PhysicsMassAPI"])
    for n, (x, _, z) in enumerate(feet):
        text += prim("Xform", f"Foot{n}", at((x, 0.12, z)), moving, meta=f"references = @{leg}@</Foot>")
        ends = (
            "rel physics:body0 = </Hull>",
            f"rel physics:body1 = </Foot{n}>",
            f"point3f physics:localPos0 = ({x}, -2.3, {z})",
        )
        text += prim("PhysicsPrismaticJoint", f"Leg{n}", *ends, drive, meta=f"references = @{leg}@</Spring>")
    return scene() + stuff(rolling=0.1) + GROUND + text + crowd([np.add(foot, each) for foot in feet for each in ring])


def test_a_lander_with_light_pads_lands_on_grains_and_they_bear_its_weight(simulate):
    sim = simulate(lander(speed=1))
    ports = [f"/Foot{n}.outputs:reaction_y" for n in range(4)]
    _, heights, *forces = trace(sim, ["/Foot0.outputs:position_y", *ports], 0.6)
    weight, force = (2060 + 4 * 0.4) * G, np.sum(forces, axis=0)
    # A quarter of the overlap is taken up in a substep h, against the inertia m + h c / 2 + h² k / 4.
    h = sim.dt / 8
    bed = (0.4 + h * 2600 / 2 + h * h * 14000 / 4) / (4 * h * h)
    assert 2 * R - heights[-1] == pytest.approx(force[-1] / 4 / bed, rel=0.05)
    on_rock = simulate(lander(speed=1).replace('"gpu"', '"cpu"').replace("double lunco:gpu:rolling", "double x"))
    _, speeds = trace(on_rock, ["/Hull.outputs:velocity_y"], 0.6)
    # The bed is in series with the leg, and gives 8% as much.
    assert force[9:] == pytest.approx(weight + 2060 * np.diff(speeds)[8:] / sim.dt, abs=0.08 * force.max())


def test_a_leg_that_saturates_brakes_with_its_limit_and_does_not_chatter(simulate):
    sim = simulate(lander("float drive:linear:physics:maxForce = 200", speed=1))
    _, speeds, forces = trace(sim, ["/Foot0.outputs:velocity_y", "/Foot0.outputs:reaction_y"], 0.2)
    assert forces[-4:] == pytest.approx([200 + 0.4 * G] * 4, rel=0.01)
    assert np.abs(speeds[-4:]).max() < 0.01


def check(cli, stage, text):
    done = cli("check", stage(scene() + stuff() + text))
    return done.out + done.err


@pytest.mark.parametrize(
    ("kind", "schema", "words"),
    [
        ("Cube", "LunCoWaterAPI", "does not float in"),
        ("Cube", "LunCoTriggerAPI", "is not counted by"),
        ("Xform", "LunCoRaycastAPI", "is not seen by"),
    ],
)
def test_what_gpu_bodies_miss_is_named_unless_a_filter_parts_them(cli, stage, kind, schema, words):
    grains = crowd(layer(2))
    assert f"is on the GPU, where it {words} /Other" in check(cli, stage, grains + prim(kind, "Other", apis=[schema]))
    parted = prim(kind, "Other", "rel physics:filteredPairs = </Grains>", apis=[schema, "PhysicsFilteredPairsAPI"])
    assert "warning:" not in check(cli, stage, grains + parted)


def test_a_wire_from_a_contact_port_is_told_that_it_misses_gpu_bodies(cli, stage):
    text = GROUND + prim(
        "LunCoRequirement", "Light", wire("value", "/Ground.outputs:contact_force"), "double lunco:max = 1"
    )
    assert "does not count GPU bodies; /Ground.outputs:reaction" in check(cli, stage, text + crowd(layer(2)))
    assert "GPU bodies" not in check(cli, stage, text + crowd(layer(2)).replace('"gpu"', '"cpu"'))
