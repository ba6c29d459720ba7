"""Meshes, heightfields, outlines and stretched shapes, against closed forms."""

import math

import numpy as np
import pytest
from pxr import Gf, Usd, UsdPhysics
from scipy.spatial.transform import Rotation

from tests.helpers import GROUND, at, body, gravity, prim, trace, usda, warnings_of

G = 9.81
SOLID = ["PhysicsCollisionAPI"]


def mesh(points, faces=()):
    return f"""point3f[] points = {[tuple(map(float, point)) for point in points]}
    int[] faceVertexCounts = {[len(face) for face in faces]}
    int[] faceVertexIndices = {[int(corner) for face in faces for corner in face]}"""


def terrain(height, cells, half=2):
    """Quads that face up."""
    edge, row = np.linspace(-half, half, cells + 1), cells + 1
    corners = [i * row + j for i in range(cells) for j in range(cells)]
    return mesh([(x, height(x, z), z) for x in edge for z in edge], [(c, c + 1, c + row + 1, c + row) for c in corners])


def extruded(outline):
    """From z = 0 to 1."""
    n = len(outline)
    sides = [(i, (i + 1) % n, (i + 1) % n + n, i + n) for i in range(n)]
    return mesh([(x, y, z) for z in (0, 1) for x, y in outline], [range(n - 1, -1, -1), range(n, 2 * n), *sides])


#: An arch: a block of 3 × 2 without the unit square in the middle of its foot.
ARCH = extruded([(0, 0), (1, 0), (1, 1), (2, 1), (2, 0), (3, 0), (3, 2), (0, 2)])
ICE = prim("Material", "Ice", "float physics:dynamicFriction = 0", apis=["PhysicsMaterialAPI"])
ON_ICE = "rel material:binding:physics = </Ice>"


def approximated(kind, name, *lines):
    return body("Mesh", name, f'token physics:approximation = "{kind}"', *lines, apis=["PhysicsMeshCollisionAPI"])


def probe(name, position):
    return prim("Xform", name, at(position), apis=["LunCoRaycastAPI"])


def mass_properties(sim, path="/B"):
    return np.hstack([sim.read(f"{path}.outputs:{name}") for name in ("mass", "com", "inertia")])


@pytest.mark.parametrize("apis", [[], ["LunCoHeightfieldAPI"]])
def test_a_ball_comes_to_rest_inside_a_bowl(simulate, runner, apis):
    bowl = prim("Mesh", "Bowl", terrain(lambda x, z: max(abs(x), 1) / 2 + max(abs(z), 1) / 2, 4), apis=SOLID + apis)
    slow = "float physxRigidBody:linearDamping = 2\nfloat physics:mass = 2"
    ball = body("Sphere", "B", "double radius = 0.2", slow, at((1.5, 1.6, 0.3)))
    sim = simulate(gravity(G) + bowl + ball + probe("R", (-1.5, 5, 1.25)), runner=runner)
    sim.run(3)
    assert sim.read("/B.outputs:position_y") == pytest.approx(1.2, abs=1e-4)
    assert sim.read("/Bowl.outputs:contact_force") == pytest.approx(2 * G, rel=1e-3)
    assert sim.read("/R.outputs:ray_distance") == pytest.approx(5 - 1.375, abs=1e-6)
    assert sim.read("/R.outputs:ray_hit_normal") == pytest.approx(np.array([1, 2, -1]) / 6**0.5, abs=1e-6)


@pytest.mark.parametrize("apis", [[], ["LunCoHeightfieldAPI"]])
@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Cylinder", "Capsule"])
@pytest.mark.parametrize("speed", [0.05, 3])
def test_nothing_catches_on_a_seam(simulate, kind, speed, apis):
    floor = prim("Mesh", "Floor", terrain(lambda x, z: 0, 8), ON_ICE, apis=[*SOLID, *apis, "MaterialBindingAPI"])
    size = 'double size = 0.2\ndouble radius = 0.1\ndouble height = 0.2\nuniform token axis = "X"'
    start = -0.03 - 0.1 * (kind == "Cube") if speed < 1 else -1.5
    slider = body(kind, "B", size, at((start, 0.1, 0.05)), f"vector3f physics:velocity = ({speed}, 0, {speed / 7})")
    sim = simulate(gravity(G) + ICE + floor + slider)
    _, velocity, height = trace(sim, ["/B.outputs:velocity_x", "/B.outputs:position_y"], 1)
    assert velocity == pytest.approx(speed, rel=1e-3) and height == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("kind", ["Sphere", "Mesh"])
def test_nothing_catches_on_a_seam_as_it_lands(simulate, kind):
    floor = prim("Mesh", "Floor", terrain(lambda x, z: 0, 40), ON_ICE, apis=[*SOLID, "MaterialBindingAPI"])
    moving = "vector3f physics:velocity = (2, -2, 0)"
    sim = simulate(gravity(G) + ICE + floor + body(kind, "B", ARCH, moving, at((-1, 0.3, 0.02), scale=(0.1,) * 3)))
    sim.run(0.5)
    assert sim.read("/B.outputs:velocity") == pytest.approx((2, 0, 0), abs=1e-3)


@pytest.mark.parametrize(("half", "slope"), [(2, 0.3), (200, 0)])
def test_no_ray_slips_through_a_seam(simulate, half, slope):
    places = [(x * half / 8, z * half / 8) for x in range(-3, 4) for z in range(-3, 4)]
    rays = "".join(probe(f"R{number}", (x, 5, z)) for number, (x, z) in enumerate(places))
    sim = simulate(prim("Mesh", "Floor", terrain(lambda x, z: slope * x, 8, half), apis=SOLID) + rays)
    for number, (x, _) in enumerate(places):
        found = [sim.read(f"/R{number}.outputs:ray_{name}") for name in ("distance", "hit_normal_y")]
        assert found == pytest.approx([5 - slope * x, 1 / math.hypot(1, slope)], abs=1e-5)


def test_a_ball_bounces_in_a_room_as_its_material_says(simulate):
    rubber = prim("Material", "M", "float physics:restitution = 0.5", apis=["PhysicsMaterialAPI"])
    inward = extruded([(-1, 0), (-1, 3), (1, 3), (1, 0)])
    room = prim("Mesh", "Room", inward, "rel material:binding:physics = </M>", apis=[*SOLID, "MaterialBindingAPI"])
    sim = simulate(gravity(G) + rubber + room + body("Sphere", "B", "double radius = 0.1", at((0, 1.1, 0.5))))
    times, height = trace(sim, ["/B.outputs:position_y"], 1)
    assert height[times > 0.47].max() == pytest.approx(0.35, abs=0.01)  # a substep is 9 mm of its fall


def test_a_snapshot_among_meshes_gives_the_same_bits(simulate, runner):
    hills = prim("Mesh", "Hills", terrain(lambda x, z: math.sin(x) / 4, 8, half=6), apis=SOLID)
    sim = simulate(gravity(G) + hills + body("Mesh", "B", ARCH, at((0, 0.6, 0), (20, 0, 0))), runner=runner)
    sim.run(0.3)
    saved, ends = sim.snapshot(), []
    for _ in range(2):
        sim.run(0.2)
        sim.write("/B.inputs:com_x", 0.5)
        sim.run(0.2)
        ends.append(sim.read_ports("/B"))
        sim.restore(saved)
    assert ends[0] == ends[1]


def test_a_sheared_plane_lies_where_it_is_drawn(simulate):
    plane = prim("Plane", "P", 'uniform token axis = "Y"', at(rotate=(0, 0, 45)), apis=SOLID)
    sim = simulate(prim("Xform", "Wide", at(scale=(-2, 1, 1)), plane) + probe("R", (2, 5, 0)))
    assert sim.read("/R.outputs:ray_distance") == pytest.approx(6)


def test_a_flat_quad_that_is_kinematic_lifts_a_box(simulate):
    rising = "bool physics:kinematicEnabled = true\ndouble inputs:velocity_y.timeSamples = {0: 0.2}"
    box = body("Cube", "B", "double size = 0.2", at((0, 0.3, 0)))
    sim = simulate(gravity(G) + body("Mesh", "Lift", terrain(lambda x, z: 0, 1), rising) + box)
    sim.run(1)
    assert sim.read("/B.outputs:position_y") == pytest.approx(0.3, abs=1e-4) and not sim.diagnostics


@pytest.mark.parametrize(("kind", "height"), [("none", 0), ("convexDecomposition", 0), ("convexHull", 0.5)])
def test_an_arch_straddles_what_its_hull_would_sit_on(simulate, kind, height):
    floor = prim("Mesh", "Floor", terrain(lambda x, z: 0, 2, half=5), apis=SOLID)
    block = prim("Cube", "Block", at((1.5, 0, 0.5), scale=(0.4, 0.5, 1)), apis=SOLID)
    sim = simulate(gravity(G) + floor + block + approximated(kind, "B", ARCH, at((0, 0.6, 0))))
    sim.run(1)
    assert sim.read("/B.outputs:position") == pytest.approx((0, height, 0), abs=2e-3)
    assert ("the exact shape stands in" in warnings_of(sim)) == (kind == "convexDecomposition")


def test_a_mesh_collides_where_it_is_after_its_centre_of_mass_has_moved(simulate):
    floor = prim("Mesh", "Floor", terrain(lambda x, z: 0, 8, half=5), apis=SOLID)
    sim = simulate(gravity(G) + floor + body("Mesh", "B", ARCH, at((0, 0.1, 0))))
    sim.write("/B.inputs:com_y", 4)
    sim.run(0.5)
    assert sim.read("/B.outputs:position") == pytest.approx((0, 0, 0), abs=1e-4)


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_closed_mesh_weighs_what_it_encloses(simulate, mirror):
    part = prim("Mesh", "Part", ARCH, at(scale=(mirror, 1, 1)), apis=SOLID)
    sim = simulate(gravity(0) + body("Xform", "B", part))
    x, y, z = (6 * 9 - 1) / 12, (6 * 4 - 1) / 12 + 6 * 0.1**2 - 0.6**2, 5 / 12  # a block less a block
    assert mass_properties(sim) == pytest.approx(
        [5e3, 1.5 * mirror, 1.1, 0.5, *(1e3 * np.array([y + z, x + z, x + y]))]
    )


@pytest.mark.parametrize(
    ("kind", "volume"), [("convexHull", 6), ("boundingCube", 6), ("boundingSphere", 4 / 3 * math.pi * 3.5**1.5)]
)
def test_an_approximation_gives_the_mass(simulate, kind, volume):
    sim = simulate(gravity(0) + approximated(kind, "B", ARCH))
    assert mass_properties(sim)[:4] == pytest.approx([1000 * volume, 1.5, 1, 0.5])


def test_an_open_mesh_with_no_mass_says_what_it_weighs(simulate):
    sim = simulate(gravity(0) + body("Mesh", "B", terrain(lambda x, z: abs(x), 2)))
    assert "weighs as its hull does: 16000 kg" in warnings_of(sim)


@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Cylinder", "Cone", "Capsule"])
def test_a_sheared_and_mirrored_shape_has_the_mass_of_its_image(simulate, kind):
    plain = mass_properties(simulate(gravity(0) + body(kind, "B")))
    linear = np.diag([-2, 1, 0.5]) @ Rotation.from_euler("xyz", [20, 40, 0], degrees=True).as_matrix()
    spread = np.diag(linear @ np.diag(plain[4:].sum() / 2 - plain[4:]) @ linear.T)
    part = prim("Xform", "Squash", at(scale=(-2, 1, 0.5)), prim(kind, "Part", at(rotate=(20, 40, 0)), apis=SOLID))
    found = mass_properties(simulate(gravity(0) + body("Xform", "B", part)))
    assert found == pytest.approx([plain[0], *linear @ plain[1:4], *spread.sum() - spread], abs=1e-6)


def test_an_oval_cylinder_rests_on_its_flatter_side(simulate):
    sim = simulate(gravity(G) + GROUND + body("Cylinder", "B", at((0, 0.55, 0), scale=(2, 0.5, 1))))
    sim.run(0.5)
    assert sim.read("/B.outputs:position_y") == pytest.approx(0.5, abs=1e-4)


def test_tapered_shapes_have_their_volumes(simulate):
    radii = "double radiusBottom = 1\ndouble radiusTop = 0.5\ndouble height = 1"
    sim = simulate(gravity(0) + body("Cylinder_1", "B", radii) + body("Capsule_1", "C", radii, at((9, 0, 0))))
    assert mass_properties(sim)[:4] == pytest.approx([1000 * math.pi * 1.75 / 3, 0, 0, 2.75 / 7 - 0.5], abs=1e-6)
    caps = 1.5**2 * (3 - 1.5) + 0.25**2 * (1.5 - 0.25)  # the side touches both balls at a latitude of 30°
    assert sim.read("/C.outputs:mass") == pytest.approx(1000 * math.pi / 3 * (caps + 0.75 * 0.75 * 1.75), rel=1e-6)


@pytest.mark.parametrize(("wrap", "held"), [("periodic", True), ("nonperiodic", False)])
def test_an_outline_holds_a_ball_only_where_it_has_a_segment(simulate, wrap, held):
    curve = f"""uniform token type = "linear"\nuniform token wrap = "{wrap}"\nfloat[] widths = [0.2]
    int[] curveVertexCounts = [3]\npoint3f[] points = [(2, 0, 0), (0, 3, 0), (-2, 0, 0)]"""
    ball = body("Sphere", "B", "double radius = 0.3", at((0, 1, 0)))
    sim = simulate(gravity(G) + prim("BasisCurves", "Pen", curve, apis=SOLID) + ball)
    sim.run(1)
    assert sim.read("/B.outputs:position_y") == pytest.approx(0.4 if held else 1 - G / 2, abs=1e-4 if held else 0.02)
    assert sim.read("/Pen.outputs:mass") == pytest.approx(1000 * math.pi * 0.01 * (2 * 13**0.5 + 4 * held))


def test_a_heightfield_in_centimetres_and_z_up_is_where_its_triangles_are(simulate):
    heights = np.random.default_rng(1).uniform(0, 50, (3, 4))
    points = [(100 * x, 200 * y, heights[y, x]) for x in range(4) for y in range(3)]
    field = prim("Mesh", "Field", mesh(points), apis=[*SOLID, "LunCoHeightfieldAPI"])
    ray = prim("Xform", "R", at((175, 250, 100)), 'token lunco:raycast:axis = "-Z"', apis=["LunCoRaycastAPI"])
    sim = simulate(field + ray, metadata={"metersPerUnit": 0.01, "upAxis": '"Z"'})
    expected = 0.25 * heights[1, 1] + 0.5 * heights[1, 2] + 0.25 * heights[2, 2]
    assert sim.read("/R.outputs:ray_hit_position_z") == pytest.approx(expected / 100, abs=1e-6)


HEAVY = "float physics:mass = 700"
OWN = "point3f physics:centerOfMass = (0.5, 0, 0.25)\nfloat3 physics:diagonalInertia = (300, 400, 500)"


CENTRE = "point3f physics:centerOfMass = (1, -1, 0.5)"


@pytest.mark.parametrize("on_body", ["", "float physics:density = 30", "float physics:mass = 12", CENTRE])
@pytest.mark.parametrize("on_part", ["", "float physics:density = 20", HEAVY, f"{HEAVY}\n{OWN}", CENTRE])
def test_mass_follows_usds_own_rules(simulate, on_body, on_part):
    places = {"First": (1, 2, 0), "Second": (-3, 0, 1)}
    parts = [
        prim("Cube", name, at(place), on_part * (name == "First"), apis=[*SOLID, "PhysicsMassAPI"])
        for name, place in places.items()
    ]
    text = gravity(0) + body("Xform", "B", on_body, *parts, apis=["PhysicsMassAPI"])

    def describe(collider):
        cube = UsdPhysics.RigidBodyAPI.MassInformation()
        cube.volume, cube.inertia, cube.centerOfMass = 8, Gf.Matrix3f(8 * 2 / 3), Gf.Vec3f(0)
        cube.localPos, cube.localRot = Gf.Vec3f(places[collider.GetName()]), Gf.Quatf(1)
        return cube

    usd = Usd.Stage.CreateInMemory()
    usd.GetRootLayer().ImportFromString(usda(text))
    mass, moments, centre, _ = UsdPhysics.RigidBodyAPI(usd.GetPrimAtPath("/B")).ComputeMassProperties(describe)
    found = mass_properties(simulate(text))
    assert [*found[:4], found[4:].sum()] == pytest.approx([mass, *centre, sum(moments)], rel=1e-5)


def test_instanced_and_plain_scenes_match(simulate):
    def run(instanceable):
        model = prim("Xform", "Model", body("Mesh", "B", ARCH, at((0, 1, 0), (10, 0, 20)))).replace("def", "class", 1)
        copy = prim("Xform", "Copy", at((1, 0, 0)), meta=f"references = </Model>\ninstanceable = {instanceable}")
        sim = simulate(gravity(G) + GROUND + model + copy)
        sim.run(1)
        return sim.read_ports("/Copy/B")

    assert run("true") == run("false") and run("true")["/Copy/B.outputs:position_y"] > -1


def test_a_subsets_physics_material_is_reported(simulate):
    subset = prim("GeomSubset", "Patch", "int[] indices = [0]", ON_ICE, apis=["MaterialBindingAPI"])
    sim = simulate(ICE + prim("Mesh", "Floor", terrain(lambda x, z: 0, 2), subset, apis=SOLID))
    assert "does not use a subset's physics material" in warnings_of(sim)


TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 0, 1)]


@pytest.mark.parametrize(
    ("prims", "said"),
    [
        (body("Mesh", "B"), "no size"),
        (body("Mesh", "B", mesh(TRIANGLE)), "no faces"),
        (body("Mesh", "B", mesh(TRIANGLE, [(0, 1, 3)])), "faces that are not valid"),
        (approximated("convexHull", "B", mesh(TRIANGLE[:2])), "lie on a line"),
        (approximated("sdf", "B", ARCH), "is 'sdf'"),
        (body("Mesh", "B", mesh(TRIANGLE), apis=["LunCoHeightfieldAPI"]), "no grid"),
        (body("Mesh", "B", mesh(TRIANGLE[:2]), apis=["LunCoHeightfieldAPI"]), "no grid"),
        (body("Mesh", "B", terrain(lambda x, z: 0, 1), apis=["LunCoHeightfieldAPI"]), "on a dynamic body"),
        (body("BasisCurves", "B", mesh(TRIANGLE)), "needs one width"),
        (body("BasisCurves", "B", mesh(TRIANGLE), "float[] widths = [1]"), "cubic curves are not supported"),
    ],
)
def test_refusals(refused, prims, said):
    assert said in refused(prims)
