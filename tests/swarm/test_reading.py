import math

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import lunco
from lunco.stage import compose, read_authored_ports
from lunco.swarm.ownership import decide
from tests.helpers import at, body, gravity, prim, wire

GPU = 'token lunco:body:owner = "gpu"'
BALL = body("Sphere", "A", "double radius = 0.1")
BRICK = body("Cube", "B", "double size = 0.1", at(scale=(1, 2, 1.5)))


def crowd(*lines, shapes=(BALL,), names="A", holder="over", apis=(), meta=""):
    listed = ", ".join(f"</C/P/{name}>" for name in names)
    held = "\n".join([f'{holder} "P"', "{", *shapes, "}"])
    return prim("PointInstancer", "C", GPU, f"rel prototypes = [{listed}]", *lines, held, apis=apis, meta=meta)


def instances(count):
    return f"int[] protoIndices = {[0] * count}\npoint3f[] positions = {[(n, 0, 0) for n in range(count)]}"


def emitter(*lines, count=100, size=(2, 2, 2), **options):
    settings = f"int lunco:emitter:count = {count}\ndouble3 lunco:emitter:size = {size}"
    return crowd(settings, *lines, apis=["LunCoEmitterAPI"], **options)


def turns(quats):
    return Rotation.from_quat(np.roll(quats, -1, axis=-1))


@pytest.fixture
def read(stage, tmp_path):
    def group(text, **metadata):
        opened = compose(tmp_path / stage(gravity(1) + text, **metadata))
        found = decide(opened, read_authored_ports(opened), probe=False)
        opened.diagnostics.raise_errors()
        return found.groups[0]

    return group


def test_a_prim_is_known_by_the_frame_of_its_collider(read):
    shape = prim("Cube", "Shape", at((1, 0, 0), (0, 90, 0), (1, 2, 3)), apis=["PhysicsCollisionAPI"])
    motion = "vector3f physics:velocity = (1, 0, 0)\nvector3f physics:angularVelocity = (0, 180, 0)"
    settings = "float physics:mass = 12\ndouble lunco:gpu:gravityScale = 0.5\nfloat physxRigidBody:linearDamping = 2"
    group = read(body("Xform", "Rock", GPU, at((0, 5, 0), (0, 0, 90), (2, 2, 2)), motion, settings, shape))
    (kind,) = group.kinds
    assert (group.crowd, kind.shape, kind.collider, kind.gravity_scale) == (False, "box", "/Rock/Shape", 0.5)
    assert (*kind.size, kind.mass, *kind.damping) == pytest.approx((2, 4, 6, 12, 2, 0))
    assert kind.inertia == pytest.approx(12 / 3 * np.array([16 + 36, 4 + 36, 4 + 16]))
    assert (*kind.offset, *group.position[0]) == pytest.approx((2, 0, 0, 0, 7, 0))
    assert turns(kind.turn).approx_equal(Rotation.from_euler("y", 90, True))
    assert turns(group.quat[0]).approx_equal(Rotation.from_euler("yz", (90, 90), True))
    assert (*group.velocity[0], *group.spin[0]) == pytest.approx((0, 1, 0, -math.pi, 0, 0))


@pytest.mark.parametrize("holder", ["over", "class", "def Scope"])
def test_instances_stand_and_move_as_usd_says(read, holder):
    shape = prim("Cube", "Shape", at((10, 0, 5), (90, 0, 0), (1, 2, 3)), apis=["PhysicsCollisionAPI"])
    offset = body("Xform", "B", at((0, 7, 0), (0, 0, 90)), "float physics:density = 0.002", shape)
    lines = """int[] protoIndices = [1, 0, 1, 1]
    point3f[] positions.timeSamples = {0: [(1, 2, 3), (40, 0, 0), (0, 50, 0), (0, 0, 60)]}
    quatf[] orientationsf.timeSamples = {0: [(0.5, 0.5, 0.5, 0.5), (1, 0, 0, 0), (0.6, 0, 0.8, 0), (0, 0, 0, 1)]}
    float3[] scales = [(2, 2, 2), (3, 3, 3), (1, 2, 4), (2, 4, 8)]
    vector3f[] velocities.timeSamples = {0: [(10, 0, 0), (0, 20, 0), (0, 0, 30), (1, 1, 1)]}
    vector3f[] angularVelocities.timeSamples = {0: [(0, 90, 0), (0, 0, 0), (45, 0, 10), (0, 0, 0)]}
    int64[] ids = [7, 8, 9, 10]"""
    place, off = at((100, 0, 0), (10, 20, 30), (1.5, 1.5, 1.5)), "inactiveIds = [9]"
    text = crowd(lines, place, shapes=(BALL, offset), names="AB", holder=holder, meta=off)
    group = read(text, metersPerUnit=0.01, upAxis='"Z"')

    usd = Usd.Stage.Open("stage.usda")
    instancer, cache = UsdGeom.PointInstancer(usd.GetPrimAtPath("/C")), UsdGeom.XformCache()
    inner = [np.eye(4), np.array(cache.GetLocalTransformation(usd.GetPrimAtPath("/C/P/B/Shape"))[0])]

    def shapes(seconds):
        found = instancer.ComputeInstanceTransformsAtTime(
            24 * seconds, 0, instancer.IncludeProtoXform, instancer.IgnoreMask
        )
        outer = np.array(cache.GetLocalToWorldTransform(instancer.GetPrim()))
        return np.array([inner[n] @ np.array(each) @ outer for n, each in zip([1, 0, 1, 1], found, strict=True)]) / 100

    now, later = shapes(0), shapes(1e-4)
    kinds = [group.kinds[n] for n in group.kind]
    sizes = np.array([kind.size for kind in kinds]) * group.scale[:, None]
    assert group.position == pytest.approx(now[:, 3, :3], abs=1e-6)
    assert group.velocity == pytest.approx((later - now)[:, 3, :3] / 1e-4, abs=2e-3)  # single precision over 0.1 ms
    axes = turns(group.quat).as_matrix().transpose(0, 2, 1) * sizes[..., None]
    assert axes == pytest.approx(now[:, :3, :3] * np.array([1, 0.1, 1, 1])[:, None, None], abs=1e-6)
    assert group.spin[0] == pytest.approx(Rotation.from_euler("xyz", (10, 20, 30), True).apply((0, math.pi / 2, 0)))
    masses = [kind.mass for kind in kinds] * group.scale**3
    assert masses == pytest.approx(sizes.prod(axis=1) * [16000, 4000 / 3 * math.pi, 16000, 16000])
    assert np.array(kinds[3].stretch) * group.scale[3] == pytest.approx((3, 6, 12))
    assert (len(group.kinds), [kind.prototype for kind in kinds]) == (3, [1, 0, 1, 1])
    assert group.alive.tolist() == [True, True, False, True]


def test_an_authored_mass_follows_the_volume(read):
    heavy = body("Cube", "A", "float physics:mass = 5")
    group = read(crowd(instances(2), "float3[] scales = [(2, 2, 2), (1, 2, 3)]", shapes=[heavy]))
    assert [group.kinds[n].mass for n in group.kind] * group.scale**3 == pytest.approx([40, 30])


def test_a_prototypes_settings_are_stronger_and_in_stage_units(read):
    own = body("Sphere", "B", "double lunco:gpu:attraction = 8e6")
    lines = 'token lunco:gpu:solver = "space"\ndouble lunco:gpu:attraction = 2e6'
    group = read(crowd(lines, shapes=(BALL, own), names="AB"), metersPerUnit=0.01)
    assert (len(group), group.solver) == (0, "space")
    assert [kind.attraction for kind in group.kinds] == pytest.approx([2, 8])


@pytest.mark.parametrize("up", "YZ")
@pytest.mark.parametrize("shape", ["box", "cylinder", "sphere"])
def test_emitted_bodies_lie_apart_in_the_volume_from_the_bottom_up(read, shape, up):
    aside = body("Sphere", "A", "double radius = 0.1", at((0.3, 0, 0)))
    lines = f'token lunco:emitter:shape = "{shape}"\ndouble2 lunco:emitter:scaleRange = (0.8, 1)'
    text = emitter(lines, "double lunco:emitter:spacing = 0.3", count=600, size=(6, 4, 5), shapes=[aside])
    group, height = read(text, upAxis=f'"{up}"'), "XYZ".index(up)
    assert len(group) == 600
    assert cKDTree(group.position).query(group.position, 2)[0][:, 1].min() >= 0.2
    skin = (group.position[:, None] + 0.1 * Rotation.random(200, 1).apply((1, 0, 0))) / (3, 2, 2.5)
    around = {"box": [], "cylinder": [0, 3 - height], "sphere": [0, 1, 2]}[shape]
    assert max(abs(skin).max(), (skin[..., around] ** 2).sum(axis=-1).max()) <= 1
    assert group.position[:, height].max() < 0  # the lower half holds them all
    assert np.median(np.linalg.norm(np.diff(group.position, axis=0), axis=1)) < 0.6


def test_an_emitter_draws_what_it_is_asked_for(read):
    lines = """vector3d lunco:emitter:velocity = (3, 0, 0)
    double lunco:emitter:velocitySpread = 0.5
    double lunco:emitter:spinSpread = 90
    double2 lunco:emitter:scaleRange = (0.5, 1.5)
    double[] lunco:emitter:weights = [3, 1]"""
    options = {"count": 20000, "size": (20, 20, 20), "shapes": (BALL, BRICK), "names": "AB"}
    group = read(emitter(lines, at(rotate=(0, 0, 90)), **options))
    error = 4 / math.sqrt(20000)  # of a mean, in standard deviations
    assert group.kind.mean() == pytest.approx(0.25, abs=error / 2)
    for values, middle, most in ((group.velocity, (0, 3, 0), 0.5), (group.spin, 0, math.pi / 2), (group.scale, 1, 0.5)):
        assert abs(values - middle).max() <= most + 1e-12
        assert (values - middle).mean(axis=0) == pytest.approx(0, abs=error * most)
        assert values.std(axis=0) == pytest.approx(most / math.sqrt(3), rel=error)
    assert group.quat.T @ group.quat / 20000 == pytest.approx(np.eye(4) / 4, abs=error / 4)
    assert (read(emitter(lines, at(rotate=(0, 0, 90)), **options)).position == group.position).all()
    assert (read(emitter(lines, "int lunco:emitter:seed = 1", **options)).scale != group.scale).all()


def test_a_tight_emitter_holds_the_lattice_and_no_more(read):
    lines = "double lunco:emitter:spacing = 0.2\nbool lunco:emitter:randomOrientation = 0"
    group = read(emitter(lines, count=60, size=(1, 0.6, 0.8)))
    lattice = (np.argwhere(np.ones((5, 3, 4))) - (2, 1, 1.5)) * 0.2
    assert cKDTree(group.position).query(lattice)[0].max() < 1e-9
    assert (group.quat == (1, 0, 0, 0)).all()
    with pytest.raises(lunco.InputError, match="is 61, but the volume holds 60 sites"):
        read(emitter(lines, count=61, size=(1, 0.6, 0.8)))


def test_a_few_bodies_spread_over_a_vast_floor(read):
    group = read(emitter(count=400, size=(1e5, 1e5, 1e5)))
    assert np.ptp(group.position, axis=0) == pytest.approx((1e5, 0, 1e5), rel=0.05, abs=0.03)


def test_an_emitter_with_a_rate_cycles_through_its_sites_in_its_carriers_frame(read):
    lines = "double lunco:emitter:spacing = 0.2", wire("rate", "/Ship.outputs:speed"), at((0, -3, 0))
    nozzle = emitter(*lines, count=50, size=(0.8, 0.2, 1)).replace("</C", "</Ship/C")
    group = read(body("Cube", "Ship", at((9, 9, 9), (90, 0, 0)), nozzle))
    assert (group.rate, group.carrier, group.alive.any()) == (0, "/Ship", False)
    assert group.position[:20].mean(axis=0) == pytest.approx((0, -3, 0), abs=1e-9)
    assert len(np.unique(group.position[:20].round(6), axis=0)) == 20
    assert group.position[20:40] == pytest.approx(group.position[:20])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            crowd("int[] protoIndices = [0, 0]\npoint3f[] positions = [(0, 0, 0)]"),
            "has 1 value, but protoIndices has 2",
        ),
        (crowd("int[] protoIndices = [1]\npoint3f[] positions = [(0, 0, 0)]"), "names prototype 1"),
        (crowd(instances(1), "int64[] ids = [1, 2]"), "has 2 values"),
        (crowd(instances(1), "vector3f[] velocities = [(0, nan, 0)]"), "value 0 is not finite"),
        (crowd(instances(1), "quath[] orientations = [(0, 0, 0, 0)]"), "no rotation"),
        (crowd(instances(1), "float3[] scales = [(1, -1, 1)]"), "value 0 is not above 0"),
        (crowd(instances(1), "float3[] scales = [(1, 2, 1)]"), "/C/P/A, which has a collider that is no sphere"),
        (crowd(instances(1025), f"float3[] scales = {[(1, 2, n + 1) for n in range(1025)]}"), "in 1,025 ways"),
        (crowd(instances(1), at(scale=(1, 2, 1))), "scaled unevenly"),
        (crowd(shapes=(BALL, prim("Cube", "B")), names="AB"), "/C/P/B has no rigid bodies"),
        (crowd(shapes=[body("Cube", "A", apis=["LunCoRaycastAPI"])]), "LunCoRaycastAPI is not supported in a"),
        (crowd(shapes=[body("Cube", "A", "bool physics:kinematicEnabled = 1")]), "a kinematic body is not"),
        (emitter(instances(1)), "is authored on an emitter"),
        (emitter(count=8_000_001), "from 0 to 8,000,000"),
        (emitter(size=(1, 0, 1)), "sides above 0"),
        (emitter("double inputs:rate = 1", size=(1, 0.1, 1)), "holds 0 sites"),
        (emitter("double inputs:rate = -1"), "0 or more"),
        (emitter("double lunco:emitter:spacing = 0.19"), "0.2 or more, or bodies would overlap"),
        (emitter("double lunco:emitter:jitter = 2"), "0 to 1"),
        (emitter("double[] lunco:emitter:weights = [0]"), "not 0 for all"),
        (emitter("double2 lunco:emitter:scaleRange = (2, 1)"), "the least scale"),
        (crowd(apis=["LunCoEmitterAPI"]), "has no lunco:emitter:count"),
        (prim("Xform", "E", apis=["LunCoEmitterAPI"]), "is no PointInstancer"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_refused(read, text, said):
    with pytest.raises(lunco.InputError) as caught:
        read(text)
    assert said in str(caught.value)
    assert "stage.usda:" in str(caught.value)
