import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation

from lunco import rigid
from lunco.gpu.compute import own_program
from lunco.rigid.polyhedra import hull, ring
from lunco.stage import compose
from lunco.swarm.bodies import SHAPES
from lunco.swarm.colliders import MET
from tests.swarm.geometry import (
    DRIVER,
    SECONDS,
    UPRIGHT,
    Body,
    collider,
    distance,
    meet,
    obstacles,
    parting,
    random_body,
    terrain,
    touch,
)

#: m. A face is preferred within 0.001 of a body's thickness, which is at most 0.2 m, and a gap may be off by two such.
SLACK = 4e-4
#: m. A few roundings of float32 at the 2 m of these scenes.
ROUNDING = 2e-6
UP = (0, 0, 1)
BALL, CUBE = Body("sphere", (0.1, 0.1, 0.1)), Body("box", (0.1, 0.1, 0.1))
LOG = Body("capsule", (0.1, 0.1, 0.3), turn=Rotation.from_euler("y", 90, degrees=True))
SURFACES = pytest.mark.parametrize("surface", ["heightfield", "mesh"])


def turn(axes, *degrees):
    return Rotation.from_euler(axes, np.squeeze(degrees), degrees=True)


def at(body, *position, turned=UPRIGHT):
    return replace(body, position=position, turn=turned * body.turn)


def assert_points(manifold, expected, within=ROUNDING):
    """In any order."""
    apart = np.linalg.norm(manifold.points[:, np.newaxis] - np.array(expected), axis=2)
    assert len(manifold.points) == len(expected) and apart.min(axis=0).max() < within, manifold


@pytest.mark.parametrize(("first", "second"), list(itertools.product(SHAPES, repeat=2)))
def test_bodies_meet_at_their_true_distance(first, second):
    rng, reach = np.random.default_rng(1), 0.15
    pairs = [(at(random_body(rng, first), *rng.normal(0, 0.22, 3)), random_body(rng, second)) for _ in range(150)]
    gaps = []
    for (a, b), found in zip(pairs, meet(pairs, reach), strict=True):
        skins = a.skin + b.skin
        gaps.append(gap := distance(a.core, b.core) - skins)
        if found is None:
            assert gap > reach - SLACK
            continue
        assert found.gaps.min() == pytest.approx(gap, abs=SLACK)
        assert parting(a.core, b.core, found.normal) - skins == pytest.approx(gap, abs=SLACK)
        assert found.gaps.max() < reach
        # Each point lies over the second's core. Two points merge within twice the slack, and capsules side by side
        # may miss by 3% of their radii.
        under = found.points - np.outer(found.gaps + b.skin, found.normal)
        assert np.abs(b.distance(under) + b.skin).max() < 2 * SLACK + 0.03 * skins * (first == second == "capsule")
    assert np.histogram(gaps, [-1, -0.1, 0, reach, 9])[0].min() >= 5


def test_aligned_and_coincident_bodies_meet():
    turns = [UPRIGHT, turn("x", 90), turn("z", 45), turn("y", 1e-4)]
    places = [(0, 0, 0), (0, 0, 0.2), (0.2, 0, 0), (0.2, 0.2, 0), (0.2, 0.2, 0.2), (0.1, 0, 0), (0.25, 0.25, 0.25)]
    bodies = [BALL, CUBE, LOG]
    pairs = [(at(a, *p, turned=t), b) for a, b, p, t in itertools.product(bodies, bodies, places, turns)]
    for (a, b), found in zip(pairs, meet(pairs, 1), strict=True):
        gap = distance(a.core, b.core) - a.skin - b.skin
        assert found.gaps.min() == pytest.approx(gap, abs=SLACK), (a, b)
        assert parting(a.core, b.core, found.normal) - a.skin - b.skin == pytest.approx(gap, abs=SLACK), (a, b)


@pytest.mark.parametrize("twist", [0, 20, 45, 90])
@pytest.mark.parametrize("under", [CUBE, Body("box", (2, 2, 0.1)), Body("box", (0.03, 0.05, 0.1))])
def test_a_resting_box_keeps_its_four_points_as_it_shifts(under, twist):
    rng = np.random.default_rng(2)
    rest = at(CUBE, 0, 0, 0.2, turned=turn("z", twist))
    shifted = [
        at(rest, *(rest.position + rng.normal(0, 1e-6, 3)), turned=Rotation.from_rotvec(rng.normal(0, 1e-5, 3)))
        for _ in range(40)
    ]
    first, *others = meet([(each, under) for each in (rest, *shifted)], 0.01)
    assert len(first.points) == 4
    # The largest four corners of a regular octagon span 71% of it, and that octagon is 83% of the square.
    assert ConvexHull(first.points[:, :2]).volume > 0.58 * 4 * min(0.01, under.size[0] * under.size[1])
    for found in others:
        assert_points(found, first.points, SLACK)
        assert found.normal == pytest.approx(UP, abs=1e-4)
        assert np.abs(found.gaps).max() < 2e-5


def test_lines_touch_at_both_ends_and_crossings_once():
    on_edge = at(CUBE, 0, 0, 0, turned=turn("x", 45))
    pairs = [
        (at(LOG, 0, 0, 0.199), Body("box", (1, 1, 0.1))),
        (at(LOG, 0, 0, 0.199), CUBE),
        (at(CUBE, 0, 0, 0.199), LOG),
        (at(LOG, 0.2, 0, 0.199), LOG),
        (at(LOG, 0, 0, 0.199, turned=turn("z", 60)), LOG),
        (at(CUBE, 0, 0, 0.199 + 0.2 * (2**0.5 - 1), turned=turn("y", 45)), on_edge),
    ]
    ends = [(-0.3, 0.3), (-0.1, 0.1), (-0.1, 0.1), (-0.1, 0.3), (0,), (0,)]
    # The corners of the two boxes are 0.1 m from touching.
    manifolds = [*meet(pairs[:-1], 0.5), *meet(pairs[-1:], 0.09)]
    for (_, under), found, xs in zip(pairs, manifolds, ends, strict=True):
        assert_points(found, [(x, 0, under.core[:, 2].max() + under.skin - 0.001) for x in xs])
        assert found.gaps == pytest.approx(-0.001, abs=ROUNDING)
        assert found.normal == pytest.approx(UP, abs=1e-5)


@pytest.mark.parametrize("slope", [0.002, 0.004, 0.005, 0.02])
def test_an_edge_that_tips_over_a_brink_keeps_its_far_end_while_that_overlaps(slope):
    tipped = Rotation.from_euler("y", slope)
    brink, along = np.array([0.1, 0, 0.096]), tipped.apply((1, 0, 0))
    centre = brink + tipped.apply((-0.05, 0, 0.1 * 2**0.5))
    (found,) = meet([(at(CUBE, *centre, turned=tipped * turn("x", 45)), CUBE)], 1e-4)
    assert_points(found, [brink, brink - 0.15 * along], SLACK)
    assert np.sort(found.gaps) == pytest.approx([-0.004, -0.004 + 0.15 * slope], abs=1e-5)


def test_boxes_touch_at_every_corner_of_an_overlap_that_has_up_to_four():
    rng, sides = np.random.default_rng(5), np.vstack([np.eye(3)[:2], -np.eye(3)[:2]])
    places, twists = rng.uniform((0.14, -0.1), (0.17, 0.1), (60, 2)), rng.uniform(15, 75, 60)
    boxes = [at(CUBE, x, y, 0.196, turned=turn("z", twist)) for (x, y), twist in zip(places, twists, strict=True)]
    checked = 0
    for box, place, found in zip(boxes, places, meet([(box, CUBE) for box in boxes], 1e-4), strict=True):
        normals = np.vstack([sides, box.turn.apply(sides)])[:, :2]
        offsets = -0.1 - np.append(np.zeros(4), normals[4:] @ place)
        corners = HalfspaceIntersection(np.column_stack([normals, offsets]), place / 2).intersections
        if len(corners) <= 4:
            assert_points(found, [(x, y, 0.096) for x, y in corners], SLACK)
            checked += 1
    assert checked > 20


def convex(shape, rng):
    """A collider, points whose hull is its core, its skin, and by how much that hull falls short."""
    placed = {"position": rng.normal(0, 0.5, 3), "turn": Rotation.random(rng=rng)}
    if shape in SHAPES:
        body = replace(random_body(rng, shape), **placed)
        return collider(shape.replace("sphere", "ellipsoid"), body.size, **placed), body.core, body.skin, 0
    size, faces, short = (0.3, 0.3, 0.2), (), 0.3 * (1 - np.cos(np.pi / 128))
    if shape == "hull":
        (points, faces), short = hull(rng.uniform(-0.3, 0.3, (30, 3))), 0
    elif shape == "ellipsoid":
        size, short = (0.3, 0.2, 0.15), 0.3 * (1 - np.cos(np.pi / 48) ** 2)
        points = size * np.vstack([ring(np.sin(each), np.cos(each), 48) for each in np.linspace(0, np.pi, 25)])
    else:
        points = np.vstack([ring(0.3, -0.2, 128), ring(0.3, 0.2, 128) if shape == "cylinder" else (0, 0, 0.2)])
    made = collider(shape, size, points=points if shape == "hull" else (), faces=faces, **placed)
    return made, placed["turn"].apply(points) + placed["position"], 0, short


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [*SHAPES, "cylinder", "cone", "ellipsoid", "hull"])
def test_bodies_touch_convex_colliders_at_their_true_distance(kind, shape):
    rng, reach = np.random.default_rng(3), 0.1
    made, core, skin, short = convex(kind, rng)
    bodies = [at(random_body(rng, shape), *(made.pose[:3, 3] + rng.normal(0, 0.25, 3))) for _ in range(40)]
    bodies.append(at(bodies[0], *made.pose[:3, 3]))
    for body, manifolds in zip(bodies, touch(bodies, [made], reach), strict=True):
        gap, within = distance(body.core, core) - body.skin - skin, SLACK + short
        if not manifolds:
            assert gap > reach - within
            continue
        (found,) = manifolds
        along = parting(body.core, core, found.normal) - body.skin - skin
        assert found.gaps.min() == pytest.approx(along, abs=within)
        # Deeper than this, a way out need only be the shortest among those near it.
        assert along == pytest.approx(gap, abs=within if gap > -0.25 * min(body.size) else -0.3 * gap)


def flat_tops():
    plate = hull(np.array(list(itertools.product((-2, 2), (-2, 2), (-1, 1))), float))
    return {
        "plane": collider("plane"),
        "box": collider("box", (2, 2, 1), (0, 0, -1)),
        "cylinder": collider("cylinder", (2, 2, 1), (0, 0, -1)),
        "cone": collider("cone", (2, 2, 1), (0, 0, -1), turn("x", 180)),
        "hull": collider("hull", position=(0, 0, -1), points=plate[0], faces=plate[1]),
        "heightfield": terrain("heightfield", lambda x, y: 0 * x, 41, 33),
        "mesh": terrain("mesh", lambda x, y: 0 * x, 41, 33),
    }


@pytest.mark.parametrize("kind", ["plane", "box", "cylinder", "cone", "hull", "heightfield", "mesh"])
@pytest.mark.parametrize("body", [BALL, CUBE, LOG], ids=SHAPES)
@pytest.mark.parametrize("gap", [-0.04, -0.001, 0, 0.02])
def test_a_flat_top_gives_one_manifold_wherever_a_body_lies(kind, body, gap):
    rng, tilt = np.random.default_rng(4), turn("xz", 25, 70)
    places = [*itertools.product((0, 0.1, 0.25), repeat=2), *rng.uniform(-1, 1, (12, 2))]
    twists = [0] * 9 + list(rng.uniform(0, 360, 12))
    level = [at(body, x, y, 0.1 + gap, turned=turn("z", twist)) for (x, y), twist in zip(places, twists, strict=True)]
    bodies = [at(each, *tilt.apply(each.position), turned=tilt) for each in level]
    ground = flat_tops()[kind]
    ground.pose[:3] = tilt.as_matrix() @ ground.pose[:3]
    for each, (found,) in zip(level, touch(bodies, [ground], 0.05), strict=True):
        lowest = each.core[each.core[:, 2] < each.core[:, 2].min() + 1e-9] - (0, 0, each.skin)
        assert_points(found, tilt.apply(lowest), SLACK)
        assert found.gaps == pytest.approx(gap, abs=2e-5)
        assert found.normal == pytest.approx(tilt.apply(UP), abs=1e-4)


@SURFACES
def test_a_corner_that_is_pressed_into_an_inner_edge_is_pushed_straight_up(surface):
    rng = np.random.default_rng(5)
    bodies = [at(CUBE, 0, 0, 0, turned=Rotation.random(rng=rng)) for _ in range(40)]
    bodies = [at(each, *(-each.core[each.core[:, 2].argmin()] - (0, 0, 0.005))) for each in bodies]
    for (found,) in touch(bodies, [flat_tops()[surface]], 0.01):
        assert found.normal == pytest.approx(UP, abs=1e-5)
        assert found.gaps.min() == pytest.approx(-0.005, abs=ROUNDING)


@SURFACES
def test_a_sphere_on_a_dome_has_one_contact(surface):
    rng, dome = np.random.default_rng(6), terrain(surface, lambda x, y: -0.2 * (x * x + y * y))
    places = [*rng.uniform(-1.2, 1.2, (60, 2)), *itertools.product((0, 0.25, 0.5), (0, 1 / 3))]
    bodies = [at(BALL, x, y, 0.09 - 0.2 * (x * x + y * y)) for x, y in places]
    for body, (found,) in zip(bodies, touch(bodies, [dome], 0.3), strict=True):
        assert found.gaps[0] == pytest.approx(distance(body.core, dome.points) - 0.1, abs=ROUNDING)
        assert found.gaps[0] == pytest.approx(parting(body.core, dome.points, found.normal) - 0.1, abs=2e-5)


@SURFACES
@pytest.mark.parametrize(("body", "height", "count"), [(BALL, 0.125, 1), (CUBE, 0.175, 2), (LOG, 0.35, 1)], ids=SHAPES)
def test_a_valley_holds_a_body_from_both_sides(surface, body, height, count):
    bodies = [at(body, 0, y, height - 0.001) for y in (0, 0.1, 1 / 3, 0.77)]
    for found in touch(bodies, [terrain(surface, lambda x, y: 0.75 * abs(x))], 0.01):
        assert np.array(sorted(tuple(each.normal) for each in found)) == pytest.approx(
            np.array([(-0.6, 0, 0.8), (0.6, 0, 0.8)]), abs=1e-5
        )
        for each in found:
            assert each.gaps[each.gaps < 0] == pytest.approx([-0.0008] * count, abs=ROUNDING)


@pytest.mark.parametrize("kind", ["heightfield", "mesh", "cylinder"])
def test_boxes_and_capsules_rest_on_a_ridge(kind):
    roller = collider("cylinder", (0.5, 0.5, 2), (0, 0, -0.5), turn("zx", 17, 90))
    ridge = roller if kind == "cylinder" else terrain(kind, lambda x, y: -0.5 * abs(x))
    bodies = [at(CUBE, 0.02, 0.3, 0.099), at(LOG, 0, 0.3, 0.099, turned=turn("z", 90)), at(LOG, 0.1, 0.3, 0.099)]
    for (found,), ys in zip(touch(bodies, [ridge], 0.03), [(0.2, 0.4), (0, 0.6), (0.3,)], strict=True):
        touching = replace(found, points=found.points[found.gaps < 0])
        assert_points(touching, [(0, y, -0.001) for y in ys], SLACK)
        assert found.normal == pytest.approx(UP, abs=1e-3)


@SURFACES
@pytest.mark.parametrize("shape", SHAPES)
def test_rough_ground_is_met_where_it_is_nearest(surface, shape):
    rng = np.random.default_rng(7)
    ground = terrain(surface, lambda x, y: rng.uniform(-0.08, 0.08, len(x)))
    triangles = ground.points[ground.faces]

    def gap_of(body):
        near = np.linalg.norm(triangles.mean(axis=1) - body.position, axis=1) < np.linalg.norm(body.size) + 0.45
        core = body.core
        return min(distance(core, each) for each in triangles[near]) - body.skin

    bodies, gaps = [], []
    for _ in range(12):
        body = at(random_body(rng, shape), *rng.uniform(-1.2, 1.2, 2), 0)
        body = at(body, *body.position[:2], 0.08 + body.skin - body.core[:, 2].min())
        for _ in range(2):
            body = at(body, *body.position[:2], body.position[2] - gap_of(body))
        bodies.append(body)
        gaps.append(gap_of(body))
    for body, gap, found in zip(bodies, gaps, touch(bodies, [ground], 0.02), strict=True):
        # A box's normal is its core's, so its gap is measured a little askew.
        assert gap - SLACK < min(each.gaps.min() for each in found) < (2 if shape == "box" else 1) * gap + SLACK, body


@pytest.mark.parametrize("body", [BALL, CUBE, LOG], ids=SHAPES)
def test_what_is_under_a_heightfield_comes_out_upwards(body):
    bodies = [at(body, 0, 0.3, -0.01), at(body, 0, 0.3, -30), at(body, 2.6, 0, -1)]
    *buried, beside = touch(bodies, [terrain("heightfield", lambda x, y: 0.75 * x)], 0.01)
    for each, (found,) in zip(bodies, buried, strict=False):
        assert found.normal == pytest.approx((-0.6, 0, 0.8), abs=1e-4)
        assert found.gaps.min() == pytest.approx((each.core @ (-0.6, 0, 0.8)).min() - each.skin, rel=1e-4)
    assert not beside
    assert touch(bodies, [terrain("mesh", lambda x, y: 0.75 * x)], 0.01) == [[], [], []]


@SURFACES
@pytest.mark.parametrize("body", [BALL, CUBE, LOG], ids=SHAPES)
def test_a_fast_body_sees_the_ramp_ahead_and_is_not_tripped_by_its_foot(surface, body):
    ((floor, ramp),) = touch([at(body, -1, 0.1, 0.1)], [terrain(surface, lambda x, y: 0.75 * np.maximum(x, 0))], 1.5)
    assert floor.normal == pytest.approx(UP, abs=1e-6)
    assert ramp.normal == pytest.approx((-0.6, 0, 0.8), abs=1e-5)
    gap = (at(body, -1, 0.1, 0.1).core @ (-0.6, 0, 0.8)).min() - body.skin
    assert gap - ROUNDING < ramp.gaps.min() < gap + 0.05 + ROUNDING


def test_no_move_that_its_contacts_allow_takes_a_fast_sphere_through_rough_ground():
    rng, reach = np.random.default_rng(9), 0.8
    ground = terrain("mesh", lambda x, y: rng.uniform(-0.08, 0.08, len(x)))
    triangles = ground.points[ground.faces]
    inverses = np.linalg.inv(np.insert(triangles[..., :2], 2, 1, axis=2))
    bodies = [at(BALL, *rng.uniform(-1, 1, 2), 0.2) for _ in range(24)]
    for body, found in zip(bodies, touch(bodies, [ground], reach), strict=True):
        moves = Rotation.random(100, rng=rng).apply((0, 0, reach))
        allowed = np.all([moves @ each.normal >= -each.gaps[0] for each in found], axis=0)
        ends = body.position + moves[allowed]
        weights = np.insert(ends[:, :2], 2, 1, axis=1) @ inverses
        heights = np.einsum("tek,tk->te", weights, triangles[..., 2])
        assert allowed.any() and (ends[:, 2] > heights)[weights.min(axis=2) >= 0].all()


def test_a_stages_heightfield_has_the_rigid_solvers_triangles(stage, tmp_path):
    heights = np.random.default_rng(10).uniform(0, 0.5, (3, 4))
    points = ", ".join(f"({x}, {heights[z, x]}, {2 * z})" for x in range(4) for z in range(3))
    apis = '["PhysicsCollisionAPI", "LunCoHeightfieldAPI"]'
    text = f'def Mesh "Field" (prepend apiSchemas = {apis}) {{\npoint3f[] points = [{points}]\n}}'
    (field,) = rigid.read_scene(compose(tmp_path / stage(text))).colliders
    triangles = (field.points @ field.pose[:3, :3].T + field.pose[:3, 3])[field.faces]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    bodies = [at(BALL, *each) for each in triangles.mean(axis=1) + 0.09 * normals]
    for normal, (found,) in zip(normals, touch(bodies, [field], 0.01), strict=True):
        assert found.normal == pytest.approx(normal, abs=1e-5)
        assert found.gaps == pytest.approx(-0.01, abs=ROUNDING)


@pytest.mark.parametrize("count", [0, 1, 2, 8, 9, 16, 300])
def test_each_collider_in_reach_is_found_once(count):
    rng = np.random.default_rng(8)
    rocks = [at(random_body(rng, SHAPES[n % 3]), *rng.uniform(-1, 1, 3) * count ** (1 / 3) / 3) for n in range(count)]
    colliders = [
        collider(rock.shape.replace("sphere", "ellipsoid"), rock.size, rock.position, rock.turn, friction=n + 1)
        for n, rock in enumerate(rocks)
    ]
    places = rng.uniform(-1, 1, (100, 3)) * count ** (1 / 3) / 3
    near = np.reshape([rock.distance(places) < 0.15 for rock in rocks], (count, 100))
    near[4::5] = False
    found = touch([at(BALL, *each) for each in places], colliders, 0.05, stops=stops_most)
    assert [sorted(each.friction - 1 for each in some) for some in found] == [list(np.flatnonzero(n)) for n in near.T]
    assert near.any() or not count


def stops_most(each):
    return 2 if each.material.static_friction % 5 == 0 else 3


def test_moving_colliders_go_with_their_owners_and_reach_further():
    still = (0, 0, 0)
    owners = [((5, 0, 0), turn("z", 90), still, still), ((0, 5, 0), UPRIGHT, (0, 0, 0.5 / SECONDS), still)]
    owners.append(((0, -5, 0), UPRIGHT, still, (0, -0.3 / SECONDS, 0)))
    colliders = [collider("box", (0.2, 0.1, 0.1), (x, 0, 0), body=owner) for x in (1, 2) for owner in (1, 2, 3)]
    places = [(5, 2.29, 0), (5, 1, 0.6), (1, 5, 0.6), (1, 5, 0.8), (2, -5, 0.6)]
    found = touch(
        [at(BALL, *each) for each in places], [*colliders, collider("plane", position=(0, 0, -1))], 0.01, owners
    )
    assert [[each.owner for each in some] for some in found] == [[1], [], [2], [], [3]]
    assert [some[0].gaps[0] for some in found[::2]] == pytest.approx([-0.01, 0.4, 0.4], abs=ROUNDING)
    assert found[0][0].normal == pytest.approx((0, 1, 0), abs=1e-6)


@pytest.mark.parametrize("spheres", [True, False])
def test_each_shape_compiles_by_itself(spheres):
    for shape in MET:
        own_program(DRIVER, ROUND=spheres, **obstacles([terrain(shape, np.add, 2, 2)]).symbols)
