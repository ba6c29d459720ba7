"""What a placer moves looks as the same things do when they are authored there."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lunco
from lunco.render import view_from
from lunco.render.picking import pick
from tests.helpers import at, front_camera, prim
from tests.render.placers import puppet
from tests.render.shapes import FILES, array, looks, mesh

SIZE = (120, 120)
FAR = pytest.mark.parametrize("origin", [(0, 0, 0), (1e5, -1e5, 1e5)], ids=["near", "far"])
SUN = prim("DistantLight", "Sun", "float inputs:intensity = 1000", at(rotate=(-25, 30, 0)))
WHITE = "rel material:binding = </White>"
BALL = prim("Sphere", "Ball", "double radius = 0.3")


def setting(origin=(0, 0, 0)):
    wall = prim("Plane", "Wall", "double width = 8\ndouble length = 8", at(np.add(origin, (0, 0, -2))))
    return SUN + wall + front_camera(position=np.add(origin, (0, 0, 10)))


def instancer(*lines, prototypes=("Ball",), name="I"):
    targets = ", ".join(f"<{each}>" for each in prototypes)
    return prim("PointInstancer", name, f"rel prototypes = [{targets}]", *lines)


def instances(kinds, positions, turns=None, scales=None):
    lines = [array("int[] protoIndices", kinds), array("point3f[] positions", positions)]
    lines += [array("quatf[] orientationsf", turns.as_quat()[:, [3, 0, 1, 2]])] if turns else []
    return "\n".join(lines + ([] if scales is None else [array("float3[] scales", scales)]))


def balls(count):
    return {"/I": (0, np.zeros(count, int))}


def assert_alike(first, second):
    """Rounding to float32 may move an edge across one of a pixel's samples."""
    assert np.ptp(first[..., :3]) > 100
    assert (np.abs(first.astype(int) - second).max(axis=2) > 2).mean() <= 0.002


def assert_drawn_alike(sim, expected):
    """Shadow maps lay their texels from the authored places, and these differ."""
    sim._twin.renderer._shadows._anchor = expected._twin.renderer._shadows._anchor
    assert_alike(sim.render(SIZE), expected.render(SIZE))


def picked(sim, x, y):
    sinks, slots = sim._twin.sinks, sim._engine.settled()
    return pick(sinks, slots, view_from(sinks, slots, None, 1), (8, 8), 4 + x, 4 - y)


def last_draws(sim, size=SIZE):
    batches, found = sim._twin.renderer.batches, []
    prepare = batches.prepare
    batches.prepare = lambda *given: found.append(prepare(*given)) or found[-1]
    sim.render(size)
    del batches.prepare
    return list(found[0])


@FAR
def test_an_emitter_looks_as_authored_instances_do(simulate, origin):
    draw, count = np.random.default_rng(1), 24
    kinds, turns = draw.integers(3, size=count), Rotation.random(count, random_state=2)
    positions, scales = draw.uniform(-1, 1, (count, 3)) * (3, 3, 1), draw.uniform(0.6, 1.6, (count, 3))
    scales[::4, 0] *= -1
    shown = np.arange(count) % 5 > 0
    pair = instancer(prim("Cube", "Box", "double size = 0.3"), instances([0, 0], [(0, 0, 0), (0.5, 0, 0)]),
                     prototypes=["Box"], name="Pair")  # fmt: skip
    cone = prim("Cone", "Cone", "rel material:binding = </Normal>", at((0.3, 0, 0), (20, 0, 0), (0.3, 0.4, 0.2)))
    common = BALL, pair, cone, array("color3f[] primvars:displayColor", draw.random((count, 3)), "vertex")
    names = "Ball", "Pair", "Cone"
    authored = instancer(*common, at(origin), instances(kinds, positions, turns, scales),
                         array("int64[] invisibleIds", np.flatnonzero(~shown)), prototypes=names)  # fmt: skip
    expected = simulate(looks(authored + setting(origin)), FILES)
    rows = np.vstack([(0, 0, 0), positions]) + origin, Rotation.concatenate([Rotation.identity(), turns])
    given = puppet(*rows, np.vstack([(1, 1, 1), scales]), np.append(1, shown), instancers={"/I": (1, kinds)})
    emitter = instancer(*common, at((5, 0, 0), (0, 40, 0)), prototypes=names)
    sim = simulate(looks(emitter + setting(origin)), FILES, participants=given)
    assert_drawn_alike(sim, expected)
    for x, y, _ in positions[:8]:
        hit, wanted = picked(sim, x, y), picked(expected, x, y)
        assert (hit.path, hit.instance) == (wanted.path, wanted.instance)
        assert hit.point == pytest.approx(wanted.point, abs=1e-5)


def test_translucent_instances_are_blended_from_far_to_near(simulate):
    draw, count = np.random.default_rng(3), 37
    positions = np.column_stack([draw.uniform(-0.2, 0.2, (count, 2)), draw.permutation(count) / 5])
    common = prim("Plane", "Ball", "rel material:binding = </Colour>"), "float[] primvars:displayOpacity = [0.3]"
    common += (array("color3f[] primvars:displayColor", draw.random((count, 3)), "vertex"),)
    expected = simulate(looks(instancer(*common, instances([0] * count, positions)) + front_camera()), FILES)
    given = puppet(positions, instancers=balls(count))
    sim = simulate(looks(instancer(*common) + front_camera()), FILES, participants=given)
    assert_drawn_alike(sim, expected)


@pytest.mark.parametrize(("pixels", "triangles"), [(1.5, 8), (5, 24), (8, 48), (12, 224)])
def test_a_dense_crowd_has_coarse_meshes_that_cover_as_much(simulate, pixels, triangles):
    grid = np.mgrid[-4:5, -4:5, 0:1].reshape(3, -1).T * 0.85
    radius, side = pixels * 8 / 256, 256
    ball = prim("Sphere", "Ball", f"double radius = {radius}", WHITE)
    given = puppet([*grid, (50, 0, 0)], Rotation.random(82, random_state=4), instancers=balls(82))
    sim = simulate(looks(instancer(ball) + front_camera()), FILES, participants=given)
    seen = [(each.n_instances, each.mesh.n_vertices // 3) for each in last_draws(sim, (side, side)) if each.seen]
    assert seen == [(81, triangles)]
    # By Cauchy, a convex body's mean shadow is a quarter of its surface. The turns are a sample of 81.
    assert sim._twin.renderer.target.linear()[..., 0].sum(dtype=float) == pytest.approx(81 * math.pi * pixels**2, 0.03)


@pytest.mark.parametrize("kind", ["Sphere", "Capsule"])
def test_outlines_cast_the_shadows_of_what_is_out_of_view(simulate, kind):
    positions = np.mgrid[-4:5, -4:5, 0:1].reshape(3, -1).T * 0.8 + (12, 0, 10)
    turns, shape = Rotation.random(81, random_state=5), prim(kind, "Ball", "double radius = 0.2\ndouble height = 0.3")
    scene = setting().replace(SUN, prim("DistantLight", "Sun", "float inputs:intensity = 1000", at(rotate=(0, 45, 0))))
    expected = simulate(instancer(shape, instances([0] * 81, positions, turns)) + scene).render((480, 480))
    sim = simulate(instancer(shape) + scene, participants=puppet(positions, turns, instancers=balls(81)))
    dark, wanted = (each[..., 0] < expected[..., 0].max() * 0.73 for each in (sim.render((480, 480)), expected))
    # A polygon of 16 sides is within 1.3% of the radius, and a map's texel is about 3% of it.
    assert wanted.mean() > 0.2 and (dark != wanted).sum() < 0.06 * wanted.sum()


def carrier(name, pose, *lines):
    parts = prim("Cube", "Box", "double size = 0.3"), prim("Cone", "Tip", at((0.2, 0, 0), scale=(0.1, 0.1, 0.1)))
    return prim("Xform", name, pose, *parts, *lines)


@FAR
def test_what_is_below_a_body_follows_its_row_in_shared_draw_calls(simulate, origin):
    draw, count, stretch = np.random.default_rng(6), 40, (1, 2, 1.5)
    positions, angles = draw.uniform(-1, 1, (count, 3)) * (3, 3, 1) + origin, draw.uniform(-90, 90, (count, 3))
    lamp = prim("SphereLight", "Lamp", "float inputs:intensity = 9000", "bool inputs:normalize = 1", at((0, 0, 1)))
    lamps = ["", lamp, *[""] * count]
    authored = [carrier(f"B{n}", at(positions[n], angles[n], stretch), lamps[n]) for n in range(1, count)]
    start = np.eye(4)
    start[:3, :3], start[:3, 3] = Rotation.from_euler("x", 30, degrees=True).as_matrix(), (1, 2, 3)
    resting = [carrier(f"B{n}", at((1, 2, 3), (30, 0, 0), stretch), lamps[n]) for n in range(count)]
    turns, bodies = Rotation.from_euler("xyz", angles, degrees=True), {f"/B{n}": (n, start) for n in range(count)}
    given = puppet(positions, turns, shown=np.arange(count) > 0, bodies=bodies)
    sim = simulate("".join(resting) + setting(origin), participants=given)
    expected = simulate("".join(authored) + setting(origin))
    assert_drawn_alike(sim, expected)
    assert len(last_draws(sim)) == 3
    x, y, _ = positions[7] - origin
    assert picked(sim, x, y).path == picked(expected, x, y).path != "/Wall"
    with pytest.raises(lunco.InputError, match="would move /B3, which a solver on the GPU places"):
        sim.write("/B3.inputs:translation_x", 1)
    sim.write("/B3/Tip.inputs:translation_x", 1)


@pytest.mark.parametrize(
    ("scheme", "origin"), [("", (1e5, -1e5, 1e5)), ("none", (0, 0, 0)), ("catmullClark", (0, 0, 0))]
)
def test_a_mesh_takes_its_points_and_normals_from_the_rows(simulate, scheme, origin):
    flat = np.mgrid[0:5, 0:5, 0:1].reshape(3, -1).T - (2.0, 2.0, 0)
    faces = [[n, n + 5, n + 6, n + 1] for n in range(19) if n % 5 < 4]
    bent = flat + np.random.default_rng(7).uniform(-0.3, 0.3, flat.shape)
    patch = prim("GeomSubset", "Patch", "int[] indices = [1, 5, 6]", "rel material:binding = </Normal>")

    def cloth(points, pose):
        return looks(prim("Mesh", "Cloth", mesh(points, faces, scheme), pose, patch) + setting(origin))

    expected = simulate(cloth(bent, at(origin)), FILES)
    given = puppet(np.vstack([(9, 9, 9), bent + origin]), meshes={"/Cloth": 1})
    sim = simulate(cloth(flat, at((3, 1, 0), (10, 20, 30), (2, 2, 2))), FILES, participants=given)
    assert_drawn_alike(sim, expected)
    assert picked(sim, 1.2, 0.7).point == pytest.approx(picked(expected, 1.2, 0.7).point, abs=1e-5)


def test_only_a_mesh_can_take_points(refused):
    assert "/Ball cannot be drawn from a simulation" in refused(
        BALL, participants=puppet([(0, 0, 0)], meshes={"/Ball": 0})
    )


@pytest.mark.parametrize("crowd", [True, False])
def test_one_thrown_far_away_spoils_neither_framing_nor_shadows(simulate, crowd):
    positions = [*np.random.default_rng(8).uniform(-2, 2, (39, 3)), (4e5, 3e5, 9e5)]
    cube = "double size = 0.6"
    things = instancer(prim("Cube", "Ball", cube)) if crowd else "".join(prim("Cube", f"B{n}", cube) for n in range(40))
    placed = {"instancers": balls(40)} if crowd else {"bodies": {f"/B{n}": (n, np.eye(4)) for n in range(40)}}
    thrown, gone = (
        simulate(things + SUN, participants=puppet(positions, shown=np.arange(40) < n, **placed)).render(SIZE)
        for n in (40, 39)
    )
    assert (gone[..., 0] > 0).mean() > 0.05
    assert_alike(thrown, gone)


def test_an_automatic_view_finds_a_crowd_where_it_is_now(simulate):
    positions, shown = np.random.default_rng(9).uniform(-2, 2, (9000, 3)), np.arange(9000) % 300 == 7
    given = puppet(positions, shown=shown, velocity=(6e6, 0, 0), instancers=balls(9000))
    sim = simulate(instancer(BALL, "bool primvars:doNotCastShadows = 1") + SUN, participants=given)
    before = sim.render(SIZE)
    sim.step(1)
    assert (before[..., 0] > 0).mean() > 0.03
    assert_alike(sim.render(SIZE), before)


def test_nothing_shown_is_an_empty_picture(simulate):
    for count in (0, 3):
        given = puppet(np.full((count, 3), np.nan), instancers=balls(count))
        assert not simulate(instancer(BALL) + SUN, participants=given).render(SIZE)[..., :3].any()


def test_pictures_are_of_the_present_after_a_restore_a_spawn_and_closing(simulate):
    given = puppet([(0, 0, 0)], velocity=(60, 0, 0), instancers=balls(1))
    sim = simulate(looks(instancer(prim("Cube", "Ball", WHITE)) + front_camera()), FILES, participants=given)

    def x():
        return np.average(np.arange(80) + 0.5, weights=sim.render((80, 80))[40, :, 0]) / 10 - 4

    sim.step(1)
    saved = sim.snapshot()
    sim.step(1)
    assert x() == pytest.approx(2, abs=0.05)
    sim.restore(saved)
    assert x() == pytest.approx(1, abs=0.05)
    sim.spawn("/Other", "/Camera")
    sim.step(2)
    assert x() == pytest.approx(3, abs=0.05)
    sim.close()
    assert x() == pytest.approx(3, abs=0.05)
