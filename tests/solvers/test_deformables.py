"""Ropes, cloth and soft blocks against closed forms."""

import math

import numpy as np
import pytest
from pxr import UsdPhysics

import lunco
from tests.helpers import ROOT
from tests.solvers.deformables import TYPES, G, Scene

approx = pytest.approx


def out(sim, port):
    return np.asarray(sim.read("/" + port.replace(".", ".outputs:")))


def hoist(mass=100, velocity=(0, 0, 0), **options):
    scene = Scene(**options)
    scene.rope((0, 2, 0), (0, 1, 0), 11, 0.01, stiffness=1e6)
    scene.solid("/Load", (0, 0.99, 0), (0.02, 0.02, 0.02), mass, velocity)
    scene.attach("/Rope/Top", [0])
    scene.attach("/Rope/Hook", [10], "/Load")
    return scene


def strip(mass, **values):
    """100 N would double its length, were it linear."""
    scene = Scene()
    scene.cloth((-0.1, 2, 0), (0.2, 0, 0), (0, -1, 0), (2, 4), 0.004, poissonsRatio=0, damping=0.1, **values)
    scene.solid("/Load", (0, 0.95, 0), (0.2, 0.1, 0.1), mass)
    scene.attach("/Cloth/Top", [0, 1])
    scene.attach("/Cloth/Hook", [6, 7], "/Load")
    return scene


def cushion(load, count=2, **values):
    """20 kN/m."""
    scene = Scene()
    block = scene.block((-0.1, 0, -0.1), (0.1, 0.2, 0.1), count, 0.02, damping=0.03, **values)
    scene.solid("/Load", (0, 0.225, 0), (0.3, 0.05, 0.3), load)
    scene.solid("/Floor", (0, -0.5, 0), (9, 1, 9))
    return scene, block


def test_a_rope_ten_thousand_times_lighter_than_its_load_swings_as_a_pendulum():
    with lunco.open(hoist(velocity=(0.1, 0, 0)).usd) as sim:
        rate = math.sqrt(G / 1.011)
        for _ in range(8):
            sim.run(0.25)
            assert out(sim, "Load.position_x") == approx(0.1 / rate * math.sin(rate * sim.time), abs=1e-3)
        assert out(sim, "Rope.tension") == approx(100 * G, rel=0.005)
        assert out(sim, "Rope.strain") == approx(100 * G / 1e6, rel=0.01)
        assert out(sim, "Rope.added_inertia") == approx(2 * 10 * 100 * G / 0.1 / 480**2 - 0.01, rel=0.01)


def test_a_rope_hangs_over_a_collider():
    scene = Scene()
    rope = scene.rope((-1, 1.106, 0), (1, 1.106, 0), 21, 0.2, drag=3)
    scene.rub(rope, 0.8)
    scene.solid("/Beam", (0, 1, 0), (0.4, 0.2, 0.4))
    with lunco.open(scene.usd) as sim:
        sim.run(4)
        assert 1.1 < out(sim, "Rope.highest") < 1.15
        assert out(sim, "Rope.lowest") == approx(1.1 - 0.8, abs=0.05)  # half a link


def test_a_rope_does_not_push():
    with lunco.open(hoist(1, (0, 2, 0)).usd) as sim:
        sim.run(0.2)
        assert out(sim, "Load.velocity_y") == approx(2 - G * 0.2, abs=0.03)  # the rope is 1% of the mass
        assert out(sim, "Rope.tension") < 0.2  # its own weight is 0.1 N


def test_a_kinematic_body_lifts_a_load_by_a_rope():
    scene = hoist(5)
    crane = scene.solid("/Crane", (0, 2.1, 0), (0.2, 0.2, 0.2), 1)
    UsdPhysics.RigidBodyAPI(crane).CreateKinematicEnabledAttr(True)
    scene.attach("/Rope/Top", [0], "/Crane")
    with lunco.open(scene.usd) as sim:
        sim.write("/Crane.inputs:velocity_y", 0.1)
        sim.run(1)
        assert out(sim, "Load.position_y") == approx(1.09, abs=2e-4)
        assert out(sim, "Rope/Top.force_y") == approx(-5.01 * G, rel=1e-3)


def test_a_rope_tows_and_keeps_momentum():
    scene = Scene(gravity=0)
    scene.rope((0, 0, 0), (1, 0, 0), 6, 0.1, length=1.2)
    scene.solid("/Tug", (1.1, 0, 0), (0.2, 0.2, 0.2), 3, (1, 0, 0))
    scene.solid("/Barge", (-0.1, 0, 0), (0.2, 0.2, 0.2), 2)
    scene.attach("/Rope/Stern", [0], "/Barge")
    scene.attach("/Rope/Bow", [5], "/Tug")
    with lunco.open(scene.usd) as sim:
        sim.run(0.1)
        assert out(sim, "Barge.speed") < 1e-6  # still slack
        sim.run(0.3)
        before = out(sim, "Rope.center_x")
        sim.step()
        rope = 0.1 * (out(sim, "Rope.center_x") - before) / sim.dt
        assert out(sim, "Barge.velocity_x") > 0.55  # at least the common speed, 3 / 5.1
        assert 3 * out(sim, "Tug.velocity_x") + 2 * out(sim, "Barge.velocity_x") + rope == approx(3, rel=0.005)


def test_cloth_stretches_as_its_modulus_says():
    with lunco.open(strip(1).usd) as sim:
        sim.run(2)
        stretch = 1 + out(sim, "Cloth.strain")
        assert 100 * stretch * (stretch**2 - 1) / 2 == approx(G, rel=0.01)
        assert out(sim, "Cloth/Top.force") == approx([0, -1.004 * G, 0], abs=0.02)


def test_cloth_falls_at_its_terminal_speed_and_freely_in_a_vacuum():
    scene = Scene()
    scene.cloth((0, 2, 0), (1, 0, 0), (0, 0, 1), (3, 3), 0.2)
    with lunco.open(scene.usd) as sim:
        sim.run(1)
        terminal = math.sqrt(2 * 0.2 * G / (1.225 * 1.2))
        assert out(sim, "Cloth.speed") == approx(terminal, rel=1e-3)
        sim.write("/Cloth.inputs:air_density", 0)
        sim.run(0.5)
        assert out(sim, "Cloth.speed") == approx(terminal + G / 2, rel=1e-3)
        sim.write("/Cloth.inputs:air_density", 1000)
        with pytest.raises(lunco.LuncoError, match="/Cloth is too light for its wind"):
            sim.step()


def test_cloth_catches_a_body():
    scene = Scene()
    scene.cloth((-0.5, 1, -0.5), (1, 0, 0), (0, 0, 1), (5, 5), 0.5, youngsModulus=2e7, damping=0.05)
    scene.attach("/Cloth/Hems", [*range(5), *range(20, 25)])
    scene.solid("/Load", (0.02, 1.1, 0.03), (0.1, 0.1, 0.1), 2)
    with lunco.open(scene.usd) as sim:
        sim.run(2)
        assert out(sim, "Cloth/Hems.force_y") == approx(-2.5 * G, rel=0.02)


def test_a_body_falls_through_the_hole_that_it_tears():
    scene = Scene()
    scene.cloth((-0.5, 1, -0.5), (1, 0, 0), (0, 0, 1), (6, 6), 0.2, tearStrain=0.05)
    scene.attach("/Cloth/Hems", [*range(6), *range(30, 36)])
    scene.solid("/Load", (0, 1.1, 0), (0.1, 0.1, 0.1), 50)
    with lunco.open(scene.usd) as sim:
        sim.write("/Cloth.inputs:air_density", 0)  # or the scraps that it carries would slow it
        sim.run(0.8)
        before = out(sim, "Load.velocity_y")
        sim.run(0.2)
        assert out(sim, "Cloth.torn") > 0 and before < -0.7 * G
        assert out(sim, "Load.velocity_y") - before == approx(-0.2 * G, rel=1e-3)


def test_tearing_raises_an_event_and_a_snapshot_mends_it():
    with lunco.open(strip(1, tearStrain=0.05).usd) as sim:
        sim.step(2)
        saved = sim.snapshot()
        assert out(sim, "Cloth.torn") == 0
        sim.run(1)
        first = out(sim, "Cloth.points").tolist()
        assert out(sim, "Cloth.torn") == 3 - out(sim, "Cloth.faces").sum() > 0
        assert out(sim, "Load.velocity_y") < -0.8 * G
        assert [(event.prim, event.name) for event in sim.events] == [("/Cloth", "torn")]
        sim.restore(saved)
        sim.run(1)
        assert out(sim, "Cloth.points").tolist() == first


@pytest.mark.parametrize("count", [2, 3])
def test_a_block_has_its_modulus_and_poissons_ratio(count):
    scene, block = cushion(4, count)
    scene.rub(block, 0)
    with lunco.open(scene.usd) as sim:
        sim.run(0.5)
        strain = 4.01 * G / (1e5 * 0.04)
        assert out(sim, "Block.compression") == approx(0.2 * strain, rel=0.015)
        assert 1 - out(sim, "Block.volume") / 0.008 == approx((1 - 2 * 0.3) * strain, rel=0.03)


def test_a_crushed_block_stops_the_run():
    scene = Scene(gravity=0)
    scene.block((0, 0, 0), (0.2, 0.2, 0.2), 2, 1)
    ram = scene.solid("/Ram", (0.1, 0.3, 0.1), (0.2, 0.2, 0.2), 1e6, (0, -1, 0))
    UsdPhysics.CollisionAPI(ram).CreateCollisionEnabledAttr(False)
    scene.attach("/Block/Base", [0, 1, 4, 5])
    scene.attach("/Block/Lid", [2, 3, 6, 7], "/Ram")
    with lunco.open(scene.usd) as sim, pytest.raises(lunco.LuncoError, match="/Block is crushed"):
        sim.run(0.5)


@pytest.mark.parametrize(("friction", "acceleration"), [(0.1, G * (0.28 - 0.1 * 0.96)), (0.5, 0)])
def test_a_block_slides_or_holds_on_a_slope(friction, acceleration):
    scene = Scene()
    UsdPhysics.Scene.Get(scene.usd, "/Physics").CreateGravityDirectionAttr((0.28, -0.96, 0))
    scene.block((-0.1, 0, -0.1), (0.1, 0.1, 0.1), 2, 1)
    scene.rub(scene.solid("/Floor", (0, -0.5, 0), (9, 1, 9)), friction)
    with lunco.open(scene.usd) as sim:
        sim.run(1)
        assert out(sim, "Block.center_x") == approx(acceleration / 2, rel=0.02, abs=1e-3)


@pytest.mark.parametrize("filtered", [False, True])
def test_a_block_rests_on_a_mesh_unless_they_are_filtered(filtered):
    scene = Scene()
    block = scene.block((-0.1, 0, -0.1), (0.1, 0.1, 0.1), 2, 1)
    floor = scene.mesh("/Floor", [0, 1, 2, 3])
    floor.CreatePointsAttr([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)])
    UsdPhysics.CollisionAPI.Apply(floor.GetPrim())
    if filtered:
        UsdPhysics.FilteredPairsAPI.Apply(block).CreateFilteredPairsRel().AddTarget("/Floor")
    with lunco.open(scene.usd) as sim:
        sim.run(0.5)
        assert out(sim, "Block.lowest") == approx(-G / 8 * filtered, rel=0.01, abs=1e-3)
        assert out(sim, "Floor.contact_force") == approx(0 if filtered else G, rel=0.02)


def test_a_joint_bears_the_deformables_that_lie_on_its_body():
    scene = Scene()
    scene.solid("/Shelf", (0, -0.05, 0), (2, 0.1, 2), 1)
    hinge = UsdPhysics.RevoluteJoint.Define(scene.usd, "/Hinge")
    hinge.CreateAxisAttr("Y"), hinge.CreateLocalPos0Attr((0, -0.05, 0))
    hinge.CreateBody1Rel().AddTarget("/Shelf")
    scene.block((0.2, 0, -0.1), (0.4, 0.2, 0.1), 3, 5)
    scene.rope((-0.5, 0.005, -0.5), (-0.5, 0.005, 0.5), 5, 1)
    with lunco.open(scene.usd) as sim:
        sim.run(0.5)
        assert out(sim, "Hinge.reaction_force_y") == approx(7 * G, rel=1e-3)
        assert out(sim, "Hinge.reaction_torque_z") == approx((5 * 0.3 - 0.5) * G, rel=0.005)
        assert sim.touching("/Shelf") == ["/Block", "/Rope"]


def mixed(**options):
    scene = hoist(1, (0.5, 0, 0.2), **options)
    scene.cloth((1, 2, 0), (0.5, 0, 0), (0, -0.2, 0.5), (3, 3), 0.1, youngsModulus=2e5, thickness=0.001)
    scene.attach("/Cloth/Hem", range(3))
    scene.block((3, 0, 0), (3.2, 0.2, 0.2), 2, 5, youngsModulus=2e4, poissonsRatio=0)
    scene.solid("/Floor", (0, -0.5, 0), (9, 1, 9))
    return scene


def test_centimetres_with_z_up_move_as_metres_with_y_up():
    other = mixed(metres=0.01, z_up=True)
    with lunco.open(mixed().usd) as one, lunco.open(other.usd) as two:
        one.run(0.5), two.run(0.5)
        for prim in ("Rope", "Cloth", "Block"):
            points = out(two, f"{prim}.points").reshape(-1, 3) @ other.turn
            assert points == approx(out(one, f"{prim}.points").reshape(-1, 3), abs=1e-4)
        for port in ("Rope.tension", "Rope.sag", "Cloth.lowest", "Block.compression"):
            assert out(two, port) == approx(out(one, port), rel=0.01)


def test_a_spawn_leaves_torn_cloth_and_a_taut_rope_as_they_were():
    scene = strip(1, tearStrain=0.05)
    scene.rope((1, 2, 0), (1.3, 1, 0), 5, 1)
    scene.attach("/Rope/Top", [0])
    with lunco.open(scene.usd) as one, lunco.open(scene.usd) as two:
        one.run(0.3), two.run(0.3)
        two.spawn("/Another", "/Rope", position=(5, 0, 0))
        one.run(0.3), two.run(0.3)
        assert out(one, "Cloth.torn") > 0
        for port in ("Cloth.faces", "Cloth.points", "Rope.points", "Load.position"):
            assert out(two, port) == approx(out(one, port), abs=1e-5)


def test_a_snapshot_gives_the_same_bits():
    with lunco.open(mixed().usd) as sim:
        sim.run(0.1)
        saved, runs = sim.snapshot(), []
        for _ in range(2):
            sim.run(0.2)
            runs.append([out(sim, f"{prim}.points").tolist() for prim in ("Rope", "Cloth", "Block")])
            sim.restore(saved)
        assert runs[0] == runs[1]


@pytest.mark.parametrize(
    ("address", "kind", "value", "message"),
    [
        ("/Rope.type", TYPES.Token, "cubic", "not one open, linear curve"),
        ("/Rope.widths", TYPES.FloatArray, [0.3], "no further apart than it is wide"),
        ("/Rope.lunco:rope:stiffness", TYPES.Double, 0, "above 0"),
        ("/Rope/Top.lunco:attachment:points", TYPES.IntArray, [11], "from 0 to 10"),
        ("/Rope/Top.lunco:attachment:points", TYPES.IntArray, [10], "attached twice"),
        ("/Cloth.faceVertexCounts", TYPES.IntArray, [8, 8], "triangles and quads"),
        ("/Cloth.lunco:cloth:clearance", TYPES.Double, 0.2, "neighbouring faces collide"),
        ("/Block.lunco:softBlock:poissonsRatio", TYPES.Double, 0.5, "0 to 0.45"),
        ("/Block.points", TYPES.Point3fArray, [(0, 0, 0), (1, 1, 1)], "is not a box"),
    ],
)
def test_bad_input_is_refused(address, kind, value, message):
    usd, (path, name) = mixed().usd, address.split(".")
    usd.GetPrimAtPath(path).CreateAttribute(name, kind).Set(value)
    with pytest.raises(lunco.LuncoError, match=message):
        lunco.open(usd)


@pytest.mark.parametrize(
    ("stage", "prim", "change", "requirement"),
    [
        ("rope", "Line", "double lunco:rope:length = 2.45", "Sag"),
        ("soft_block", "Soft", "double lunco:softBlock:youngsModulus = 33000", "SoftGives"),
        ("cloth", "Strip", "double lunco:cloth:tearStrain = 9", "TearsAboveIt"),
    ],
)
def test_the_stages_can_fail(cli, tmp_path, stage, prim, change, requirement):
    layer = tmp_path / "change.usda"
    layer.write_text(f'#usda 1.0\nover "{prim}"\n{{\n{change}\n}}\n')
    done = cli("verify", ROOT / f"stages/physics/{stage}.usda", "--layer", layer)
    assert done.status == 1 and any("FAIL" in line and requirement in line for line in done.out.splitlines())
