"""Cloth and soft blocks on the GPU: against the same method in NumPy, closed forms and the CPU's solver."""

import numpy as np
import pytest
from pxr import UsdGeom, UsdPhysics

import lunco
from lunco import gpu
from lunco.placements import PLACEMENT
from lunco.simulation.twin import assemble
from lunco.swarm.soft.participant import SoftParticipant
from lunco.swarm.soft.rows import MEASURE, NODE, RANGE, STEP, STRESS, joined, origin_of, split
from lunco.swarm.soft.solver import Solver
from tests.helpers import prim, trace, warnings_of
from tests.processes import python
from tests.solvers.deformables import TYPES, Scene, box
from tests.solvers.prims import G
from tests.swarm.soft_reference import Reference

DT, UP = 1 / 60, np.array([0.0, 1.0, 0.0])


def author(made, name, value, kind=TYPES.Double):
    made.CreateAttribute(name, kind).Set(value)
    return made


def owned(made, owner="gpu"):
    return author(made, "lunco:body:owner", owner, TYPES.Token)


def world(gravity=G, delay=0, substeps=None, **options):
    scene = Scene(gravity, **options)
    for name, value in (("lunco:gpu:delay", delay), ("lunco:substeps", substeps)):
        if value is not None:
            author(scene.usd.GetPrimAtPath("/Physics"), name, value, TYPES.Int)
    return scene


def ground(scene, friction=None):
    plane = UsdGeom.Plane.Define(scene.usd, "/Ground")
    plane.CreateAxisAttr("Y")
    UsdPhysics.CollisionAPI.Apply(plane.GetPrim())
    if friction is not None:
        scene.rub(plane.GetPrim(), friction)


def flap(scene, owner="gpu", height=1.0, **values):
    """Level, and pinned at two corners."""
    cloth = scene.cloth((0, height, 0), (0.4, 0, 0), (0, 0, 0.3), (4, 3), 0.1, **{"youngsModulus": 5e4, **values})
    scene.attach("/Cloth/Pins", [0, 3])
    return author(owned(cloth, owner), "inputs:air_density", 0)


def cube(scene, owner="gpu", height=0.0, count=3, **values):
    """0.3 m, of 1000 kg/m³."""
    return owned(scene.block((0, height, 0), (0.3, height + 0.3, 0.3), count, 27, **values), owner)


def participant(twin):
    return next(each for each in twin.participants if isinstance(each, SoftParticipant))


def nodes_of(solver):
    return gpu.read(solver.buffers["nodes"], NODE).copy()


def tick(solver):
    gpu.get_device().queue.submit([solver.tick().finish()])


def points(sim, path):
    return np.reshape(sim.read(f"{path}.outputs:points"), (-1, 3))


@pytest.mark.parametrize("make", [flap, cube])
def test_each_kernel_matches_numpy(make):
    scene, h, random = world(), 1e-3, np.random.default_rng(1)
    make(scene, height=0.004, drag=3)
    ground(scene, 0.3)
    body = participant(assemble(scene.usd)).body
    solver, reference = Solver(body, 1, h), Reference(body, h, [(UP, 0, 0.3)])
    elements, size, free = body.lattice.elements, reference.size, reference.w > 0
    reference.x += 0.008 * random.standard_normal(reference.x.shape)
    reference.v, reference.pull = random.standard_normal((2, *reference.x.shape)) * free
    rows = nodes_of(solver)
    rows["steps"], rows["rest"] = split(reference.x - origin_of(body))
    rows["velocity"], rows["pull"] = reference.v, reference.pull
    gpu.write(solver.buffers["nodes"], rows)

    def compare(program, entry, group):
        encoder = gpu.get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        computing.set_bind_group(0, group)
        program.dispatch(computing, entry, 1)
        computing.end()
        gpu.get_device().queue.submit([encoder.finish()])
        rows = nodes_of(solver)
        # A gap is good to 2e-7 m, which is 2e-4 m/s in a substep. Strain is good to 1e-6, on forces of E l².
        assert joined(rows) + origin_of(body) == pytest.approx(reference.x, abs=1e-6)
        assert rows["velocity"] == pytest.approx(reference.v, abs=5e-4)
        assert rows["hold"] == pytest.approx(reference.hold, abs=5e-4)
        assert rows["pull"] == pytest.approx(reference.pull, abs=1e-3 * np.abs(reference.pull).max())

    for _ in range(2):  # the second has stresses to start from
        reference.predict()
        compare(solver._moving, "move_nodes", solver._first)
        assert reference.hold.any()
        for colour, (group, _) in enumerate(solver._colours):
            reference.solve(colour)
            compare(solver._straining, "solve", group)
        reference.finish()
        compare(solver._moving, "move_nodes", solver._last)
    stresses = gpu.read(solver.buffers["stresses"], STRESS)["own"][:, :size, :size]
    principal = np.linalg.eigvalsh(reference.stress)  # an element's own axes may point either way
    assert np.linalg.eigvalsh(stresses) == pytest.approx(principal, abs=1e-3 * np.abs(principal).max())

    gpu.write(solver.buffers["measures"], np.full(2 * len(elements), np.nan, np.float32))
    compare(solver._straining, "measure", solver._colours[0][0])
    measures, now, was = (
        gpu.read(solver.buffers["measures"], MEASURE),
        reference.x[elements],
        body.lattice.positions[elements],
    )
    if size == 2:
        strains = (np.linalg.svd(now.transpose(0, 2, 1) @ reference.slopes)[1][:, 0] - 1).clip(0)
    else:
        ends = np.triu_indices(4, 1)
        after, before = (np.linalg.norm(x[:, ends[0]] - x[:, ends[1]], axis=2) for x in (now, was))
        strains = np.abs(after / before - 1).max(axis=1)
        assert measures["volume"] == pytest.approx(np.linalg.det(now[:, 1:] - now[:, :1]) / 6, rel=1e-4)
    assert measures["strain"] == pytest.approx(strains, abs=2e-5)

    eye = np.array([3.0, -2.0, 0.123])
    placed = gpu.read(solver.place(eye), PLACEMENT)
    assert placed["position"] == pytest.approx(reference.x[body.lattice.shown] - eye, abs=2e-6)
    assert (placed["shown"] == 1).all()


@pytest.mark.parametrize(("make", "count"), [(flap, {}), (cube, {"count": 2})])
def test_a_run_matches_numpy(make, count):
    scene = world()
    path = str(make(scene, height=0.03, **count).GetPath())
    ground(scene, 0.4)
    own = participant(assemble(scene.usd))
    reference = Reference(own.body, DT / own.substeps, [(UP, 0, 0.4)])
    reference.run(10 * own.substeps)
    with lunco.open(scene.usd) as sim:
        sim.run(10 * DT)
        assert reference.x[:, 1].min() < 0.01
        assert points(sim, path) == pytest.approx(reference.x[own.body.lattice.shown], abs=1e-5)


@pytest.mark.parametrize(("make", "colours"), [(flap, 4), (cube, 8)])
def test_patches_of_one_colour_share_no_node(make, colours):
    make(scene := world())
    body = participant(assemble(scene.usd)).body
    patches = [np.unique(each) for each in np.split(body.lattice.elements, body.patches[1:-1])]
    assert body.colours.max() + 1 == colours
    for colour in range(colours):
        assert np.bincount(np.concatenate([patches[n] for n in np.flatnonzero(body.colours == colour)])).max() == 1


@pytest.mark.parametrize("options", [{}, {"metres": 0.01, "z_up": True}])
def test_a_hanging_strip_stretches_by_the_closed_form(options):
    """m g L / 2 E A, less 1.5 ε of it for St Venant-Kirchhoff's stiffening, with ε two thirds of that at the top."""
    scene, mass, young = world(**options), 0.005, 1e5
    owned(scene.cloth((0, 1, 0), (0.2, 0, 0), (0, -1, 0), (3, 7), mass, youngsModulus=young, poissonsRatio=0, drag=20))
    scene.attach("/Cloth/Top", [0, 1, 2])
    top = mass * G / (young * 0.2 * 0.0005)
    with lunco.open(scene.usd) as sim:
        sim.run(0.8)
        heights = points(sim, "/Cloth") @ scene.turn @ UP
        assert -heights[-3:].mean() == pytest.approx(top / 2 * (1 - top), rel=2e-3)
        assert sim.read("/Cloth/Top.outputs:force") @ scene.turn == pytest.approx(-mass * G * UP, abs=1e-3 * mass * G)
        assert not sim.diagnostics


def test_a_block_sinks_under_its_weight_by_the_closed_form():
    """Density × g L² / 2 E. The mean of nine columns is not that of the area, which 2% allows for."""
    cube(scene := world(), youngsModulus=4e5, poissonsRatio=0)
    ground(scene)
    with lunco.open(scene.usd) as sim:
        sim.run(0.4)
        assert sim.read("/Block.outputs:compression") == pytest.approx(1000 * G * 0.3**2 / 8e5, rel=0.02)
        assert sim.read("/Block.outputs:lowest") == pytest.approx(5e-5, abs=1e-6)


def test_vibration_converges_to_that_of_a_damped_spring():
    """One triangle, whose tip is a mass on a spring and a dashpot. The method is of the first order."""
    errors, (mass, young, damping) = [], (1.5, 1e6, 0.004)
    omega = np.sqrt(young * 0.0005 * (0.4 * 0.5 / 2) / 0.5**2 / (mass / 3))
    decay = damping * omega**2 / 2
    ringing = np.sqrt(omega**2 - decay**2)
    for substeps in (8, 32):
        scene = world(0.01, substeps=substeps)
        cloth = scene.cloth((0, 0, 0), (1, 0, 0), (0, 1, 0), (2, 2), mass, poissonsRatio=0, damping=damping)
        mesh = UsdGeom.Mesh(owned(cloth))
        mesh.CreatePointsAttr([(-0.2, 0, 0), (0.2, 0, 0), (0, -0.5, 0)])
        mesh.CreateFaceVertexCountsAttr([3])
        mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
        scene.attach("/Cloth/Top", [0, 1])
        with lunco.open(scene.usd) as sim:
            t, lowest = trace(sim, ["/Cloth.outputs:lowest"], 0.4)
        exact = 1 - np.exp(-decay * t) * (np.cos(ringing * t) + decay / ringing * np.sin(ringing * t))
        errors.append(np.abs((-0.5 - lowest) * omega**2 / 0.01 - exact).max())
    # A substep h adds h to the damping time, which takes h ω² t / 2 of the swing.
    assert errors[0] < DT / 8 * omega**2 * 0.4 / 2
    assert errors[1] < errors[0] / 3


@pytest.mark.parametrize(("gravity", "away"), [(G, 0), (1e-6, 1e7)])
def test_free_fall_even_when_far_and_slow(gravity, away):
    """After n steps of h, semi-implicit Euler has fallen g h² n (n + 1) / 2."""
    scene = world(gravity)
    UsdGeom.Xformable(cube(scene, count=2)).AddTranslateOp().Set((away, away, 0))
    with lunco.open(scene.usd) as sim:
        before = sim.read("/Block.outputs:center_y")
        sim.run(0.5)
        assert before - sim.read("/Block.outputs:center_y") == pytest.approx(
            gravity * 0.5**2 / 2 * 241 / 240, rel=2e-5, abs=4e-9
        )
        assert sim.read("/Block.outputs:speed") == pytest.approx(gravity * 0.5, rel=2e-5, abs=1e-6)


def test_momentum_is_kept_and_energy_is_not_made():
    cube(scene := world(0), damping=0)
    own = participant(assemble(scene.usd))
    solver, masses = Solver(own.body, own.substeps, DT), own.body.lattice.masses[:, None]
    before = nodes_of(solver)
    before["velocity"] = np.random.default_rng(2).standard_normal((27, 3)) + np.cross((0, 3, 4), joined(before))
    gpu.write(solver.buffers["nodes"], before)
    for _ in range(15):
        tick(solver)

    def totals(rows):
        momenta = masses * rows["velocity"]
        return momenta.sum(axis=0), np.cross(joined(rows), momenta).sum(axis=0), np.vdot(momenta, rows["velocity"])

    was, now = totals(before), totals(nodes_of(solver))
    assert now[0] == pytest.approx(was[0], abs=1e-4)
    assert now[1] == pytest.approx(was[1], abs=1e-4)
    assert now[2] < was[2]


@pytest.mark.parametrize("friction", [0.2, 0.8])
def test_it_slides_or_sticks_on_a_slope(friction):
    scene, slope = world(), np.radians(30)
    UsdPhysics.Scene.Get(scene.usd, "/Physics").CreateGravityDirectionAttr((np.sin(slope), -np.cos(slope), 0))
    scene.rub(owned(scene.cloth((0, 0.005, 0), (0.4, 0, 0), (0, 0, 0.4), (2, 2), 0.1)), friction + 0.1)
    ground(scene, friction - 0.1)
    with lunco.open(scene.usd) as sim:
        sim.run(0.25)
        speed = max(0, G * 0.25 * (np.sin(slope) - friction * np.cos(slope)))
        assert sim.read("/Cloth.outputs:speed") == pytest.approx(speed, abs=5e-4)


def test_cloth_that_starts_in_the_ground_comes_out_without_a_leap():
    scene = world()
    owned(scene.cloth((0, 0, 0), (0.4, 0, 0), (0, 0, 0.4), (2, 2), 0.1))
    ground(scene)
    with lunco.open(scene.usd) as sim:
        _, highest = trace(sim, ["/Cloth.outputs:highest"], 0.1)
    assert highest[-1] == pytest.approx(0.005, abs=1e-6)
    assert highest.max() < 0.005 + 1e-6


@pytest.mark.parametrize("kind", ["Cloth", "Block"])
def test_at_rest_it_agrees_with_the_cpu_at_a_large_strain(kind):
    found = {}
    for owner in ("gpu", "auto"):
        scene = world()
        if kind == "Cloth":
            cloth = scene.cloth((0, 1, 0), (0.2, 0, 0), (0, -0.4, 0), (3, 4), 0.1, youngsModulus=3e4, drag=30)
            author(owned(cloth, owner), "inputs:air_density", 0)
            scene.attach("/Cloth/Pins", [0, 1, 2])
        else:
            cube(scene, owner, youngsModulus=3e4, drag=20)
            scene.attach("/Block/Pins", np.flatnonzero(box((0, 0, 0), (1, 1, 1), 3)[0][:, 0] == 0).tolist())
        names = [".outputs:points", ".outputs:strain", ".outputs:center", ".outputs:mass"]
        names += [".outputs:compression", ".outputs:volume"] * (kind == "Block")
        with lunco.open(scene.usd) as sim:
            sim.run(1.2)
            found[owner] = np.hstack([sim.read(f"/{kind}{name}") for name in names])
            assert sim.read(f"/{kind}.outputs:strain") > 0.1
            assert sim.read(f"/{kind}/Pins.outputs:load") == pytest.approx(
                G * sim.read(f"/{kind}.outputs:mass"), rel=1e-3
            )
        assert any(isinstance(each, SoftParticipant) for each in assemble(scene.usd).participants) == (owner == "gpu")
    assert found["gpu"] == pytest.approx(found["auto"], abs=1e-4)


def test_results_come_a_fixed_number_of_ticks_late():
    traces = {}
    for delay in (0, None, 5):
        flap(scene := world(delay=delay))
        with lunco.open(scene.usd) as sim:
            traces[delay] = trace(sim, ["/Cloth.outputs:result_tick", "/Cloth.outputs:lowest"], 8 * DT)[1:]
    assert traces[0][0].tolist() == list(range(9))
    assert traces[0][1][0] == 1 > traces[0][1][1]
    for delay, ticks in ((None, 2), (5, 5)):
        assert np.array_equal(traces[delay], traces[0][:, (np.arange(9) - ticks).clip(0)])


def test_the_same_bits_after_batches_snapshots_restarts_and_spawns():
    flap(scene := world(delay=2), height=0.05)
    ground(scene)
    with lunco.open(scene.usd) as sim:
        sim.run(10 * DT)
        expected = points(sim, "/Cloth").copy()
    with lunco.open(scene.usd, runner="python") as sim:
        first = sim.snapshot()
        sim.run(4 * DT)
        middle = sim.snapshot()
        for _ in range(2):
            for _ in range(6):
                sim.run(DT)
            assert np.array_equal(points(sim, "/Cloth"), expected)
            sim.restore(middle)
        sim.restore(first)
        sim.write("/Cloth.inputs:air_density", 0)
        sim.run(3 * DT)
        sim.spawn("/Copy", "/Cloth", position=(2, 0, 0))
        assert sim.read("/Copy.outputs:result_tick") == 3
        sim.run(4 * DT)
        assert sim.read("/Copy.outputs:lowest") < sim.read("/Copy.outputs:highest")
        sim.despawn("/Copy")
        sim.run(3 * DT)
        assert np.array_equal(points(sim, "/Cloth"), expected)


@pytest.mark.parametrize(
    ("field", "value", "said"),
    [("velocity", np.nan, "has a state that is not finite"), ("steps", 1.1 * RANGE / STEP, "has gone more")],
)
def test_a_lost_state_stops_the_run(field, value, said):
    cube(scene := world(), count=2)
    twin = assemble(scene.usd)
    engine = twin.start()
    engine.settled()
    rows = nodes_of(solver := participant(twin)._solver)
    rows[field] += np.array(value).astype(rows[field].dtype)
    gpu.write(solver.buffers["nodes"], rows)
    with pytest.raises(lunco.RunError, match=f"/Block {said}"):
        engine.step(1)
    engine.close()


def test_a_fault_that_is_still_in_flight_spoils_the_run():
    cube(scene := world(), count=2)
    physics = next(prim for prim in scene.usd.Traverse() if prim.GetTypeName() == "PhysicsScene")
    physics.CreateAttribute("lunco:gpu:delay", TYPES.Int).Set(2)
    block = participant(twin := assemble(scene.usd))
    before = gpu.read(block.place(np.zeros(3)), np.uint8)  # it has not started
    engine = twin.start()
    engine.settled()
    assert np.array_equal(gpu.read(block.place(np.zeros(3)), np.uint8), before)
    engine.step(1)
    assert not block.spoilt()
    rows = nodes_of(block._solver)
    rows["velocity"] = np.nan
    gpu.write(block._solver.buffers["nodes"], rows)
    engine.step(1)
    assert "in tick 2, /Block has a state that is not finite" in block.spoilt()
    engine.close()


def test_a_crushed_block_and_air_stop_the_run():
    cube(scene := world(), count=2, youngsModulus=100)
    ground(scene)
    with lunco.open(scene.usd) as sim, pytest.raises(lunco.RunError, match="/Block is crushed"):
        sim.run(1)
    flap(scene := world())
    with lunco.open(scene.usd) as sim:
        sim.write("/Cloth.inputs:air_density", 1)
        with pytest.raises(lunco.RunError, match="air_density is not 0"):
            sim.run(DT)


@pytest.mark.parametrize(
    ("name", "value", "kind", "said"),
    [
        ("/Cloth.lunco:cloth:tearStrain", 0.1, TYPES.Double, "does not tear"),
        ("/Cloth.lunco:cloth:dragCoefficient", 1, TYPES.Double, "meets no air"),
        ("/Cloth.inputs:wind_x", 2, TYPES.Double, "meets no air"),
        ("/Cloth.inputs:air_density", 1.2, TYPES.Double, "meets no air"),
        ("/Cloth.lunco:cloth:youngsModulus", 1e12, TYPES.Double, "substeps"),
        ("/Cloth.lunco:body:owner", "gup", TYPES.Token, "is 'gup'"),
        ("/Physics.lunco:gpu:delay", 17, TYPES.Int, "from 0 to 16"),
    ],
)
def test_refusals(name, value, kind, said):
    flap(scene := world())
    path, attribute = name.split(".")
    author(scene.usd.GetPrimAtPath(path), attribute, value, kind)
    with pytest.raises(lunco.InputError, match=said) as caught:
        lunco.open(scene.usd)
    assert len([each for each in caught.value.diagnostics if each.severity == "error"]) == 1


def test_only_the_world_and_static_colliders_hold_it():
    flap(scene := world())
    scene.solid("/Bar", (0, 2, 0), (1, 0.1, 0.1))
    scene.attach("/Cloth/Hem", [1], "/Bar")
    assemble(scene.usd).stage.diagnostics.raise_errors()
    UsdPhysics.RigidBodyAPI.Apply(scene.usd.GetPrimAtPath("/Bar"))
    with pytest.raises(lunco.InputError, match="names /Bar, but no body can hold"):
        lunco.open(scene.usd)


def test_what_it_does_not_meet_is_named_unless_it_is_filtered(simulate):
    cloth = flap(scene := world())
    cube(scene, "cpu", height=3, count=2)
    scene.solid("/Crate", (0, 5, 0), (1, 1, 1), mass=1)
    ground(scene)
    field = prim(
        "Sphere",
        "Pull",
        'token lunco:field:type = "acceleration"',
        "vector3d lunco:field:direction = (1, 0, 0)",
        apis=["LunCoForceFieldAPI"],
    )
    said = warnings_of(simulate(scene.text() + field))
    assert "/Cloth: is on the GPU, where it passes through /Block, /Crate" in said
    assert "/Cloth: is on the GPU, where it is not moved by /Pull" in said
    UsdPhysics.FilteredPairsAPI.Apply(cloth).CreateFilteredPairsRel().SetTargets(["/Block", "/Crate", "/Ground"])
    twin = assemble(scene.usd)
    assert not list(twin.stage.diagnostics)
    assert not participant(twin).body.colliders


def test_checking_opens_no_device_and_running_needs_one(stage):
    flap(scene := world())
    script = f"""if True:
        import sys, lunco
        from lunco.simulation.twin import assemble
        assemble({stage(scene.text())!r}).stage.diagnostics.raise_errors()
        assert "wgpu" not in sys.modules
        import wgpu.backends.wgpu_native
        def none(**_): raise RuntimeError
        wgpu.backends.wgpu_native.gpu.request_adapter_sync = none
        try: lunco.open("stage.usda").run(1)
        except lunco.InputError as error: print(error)
    """
    done = python("-c", script)
    assert "no GPU adapter was found" in done.stdout, done.stderr


def test_points_rest_on_a_ball_and_a_box_far_from_the_origin():
    scene, away = world(), 1e5
    cloth = owned(scene.cloth((-0.2, 0.52, -0.2), (0.4, 0, 0), (0, 0, 0.4), (5, 5), 0.1, youngsModulus=1e5, drag=10))
    UsdGeom.Xformable(cloth).AddTranslateOp().Set((away, 0, 0))
    ball = UsdGeom.Sphere.Define(scene.usd, "/Ball")
    ball.CreateRadiusAttr(0.5)
    ball.AddTranslateOp().Set((away, 0, 0))
    UsdPhysics.CollisionAPI.Apply(ball.GetPrim())
    scene.solid("/Shelf", (away + 0.25, 0.4, 0), (0.2, 0.2, 1))
    with lunco.open(scene.usd) as sim:
        sim.run(0.5)
        found = (points(sim, "/Cloth") - (away, 0, 0)).reshape(5, 5, 3)
    assert np.linalg.norm(found, axis=2).min() == pytest.approx(0.505, abs=1e-5)
    assert found[:, -1, 1] == pytest.approx(0.505, abs=1e-5)
    assert found[:, 0, 1].max() < 0.49
