import math

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from lunco import InputError
from tests.helpers import at, prim, shaded, warnings_of
from tests.render.shapes import FILES, Shot, array, looks, mesh
from tests.render.test_meshes import ROOF, curve, roof, subset

PLAIN = shaded("Box", "double size = 1", look="Colour")
ROW = [(-3, 0, 0), (-1, 0, 0), (1, 0, 0), (3, 0, 0)]


def instancer(name, prototypes, positions, *lines, kinds=None):
    return prim(
        "PointInstancer",
        name,
        f"rel prototypes = [{', '.join(f'<{path}>' for path in prototypes)}]",
        array("point3f[] positions", positions),
        array("int[] protoIndices", [0] * len(positions) if kinds is None else kinds),
        *lines,
    )


def test_native_instances_share_geometry_and_look_as_plain_ones_do(shoot):
    model = 'class Xform "Model" {\n' + roof("Normal", subset("Right", [1], "float primvars:gain = 0.5")) + "}\n"

    def pair(flag):
        meta = f"references = </Model>\ninstanceable = {flag}"
        return shoot(
            model + "".join(prim("Xform", f"A{y + 2}", at((0, y, 0), (0, 9 * y, 0)), meta=meta) for y in (-2, 2))
        )

    plain, instanced = pair("false"), pair("true")
    assert (plain.linear() == instanced.linear()).all() and list(instanced.at(1, 2)) == [0, 0.5, 0]
    assert [len({gprim.geometry for gprim in shot.sinks.scene.gprims}) for shot in (plain, instanced)] == [4, 2]


def test_nested_instancers_look_as_the_same_prims_placed_one_by_one(shoot):
    """USD flattens each level. Some instances are mirrored, and the prototypes are hierarchies."""
    part = shaded("Part", mesh(*ROOF), at((0.2, 0, 0), (0, 20, 0), (0.2, 0.3, 0.2)), kind="Mesh", look="Normal")
    leaf = prim("Xform", "Leaf", at((0, 0.1, 0), (0, 0, 30)), part)
    inner = instancer("In", ["/Out/Kit/Tree/In/Leaf"], [(0, 0, 0), (0, 1, 0)], at((0.3, 0, 0), (10, 0, 0)), leaf)
    kit = prim("over", "Kit", prim("Xform", "Tree", at(rotate=(0, 0, 15)), inner))
    turns = "quatf[] orientationsf = [(1, 0, 0, 0), (0.8, 0, 0, 0.6), (0.8, 0, 0.36, 0.48)]"
    scales = array("float3[] scales", [(1, 1, 1), (-1, 1.5, 1), (1, 1, 2)])
    nested = shoot(instancer("Out", ["/Out/Kit/Tree"], ROW[:3], turns, scales, at((0.5, 0, 0), (0, 0, 20)), kit))
    usd, copies = Usd.Stage.Open("stage.usda"), []
    usd.Reload()
    outer, inner = (UsdGeom.PointInstancer(usd.GetPrimAtPath(path)) for path in ("/Out", "/Out/Kit/Tree/In"))
    for tree in outer.ComputeInstanceTransformsAtTime(0, 0):
        for leaf in inner.ComputeInstanceTransformsAtTime(0, 0):
            matrix = leaf * inner.GetLocalTransformation() * tree * outer.GetLocalTransformation()
            ops = f'matrix4d xformOp:transform = {matrix}\nuniform token[] xformOpOrder = ["xformOp:transform"]'
            copies.append(prim("Xform", f"C{len(copies)}", ops, part))
    flat = shoot("".join(copies))
    assert flat.linear().any(axis=2).sum() > 1500
    assert (np.abs(nested.linear() - flat.linear()) > 2e-3).any(axis=2).sum() <= 2
    assert [(draw.n_instances, draw.mirrored) for draw in nested.draws()] == [(4, False), (2, True)]
    for x, y in np.mgrid[-3:3:0.4, -2:2:0.4].reshape(2, -1).T:
        one, other = nested.pick(x, y), flat.pick(x, y)
        assert bool(one) == bool(other)
        assert not one or (one.instance, *one.point) == pytest.approx((int(other.path[2]) // 2, *other.point))


def test_instances_have_their_colours_and_can_be_hidden(shoot):
    colours = array("color3f[] primvars:displayColor", [(n / 4, 0, 0) for n in (1, 2, 3, 4)], "vertex")
    hidden = "int64[] ids = [10, 11, 12, 13]\nint64[] invisibleIds = [11]"
    blue = shaded("Blue", "double size = 1\ncolor3f[] primvars:displayColor = [(0, 0, 1)]", look="Colour")
    body = instancer("I", ["/I/Box", "/I/Blue"], ROW, colours, hidden, PLAIN, blue, kinds=[0, 0, 0, 1])
    shot = shoot(body)
    assert [list(shot.at(x)) for x in (-3, -1, 0, 1, 3)] == [[0.25, 0, 0], [0] * 3, [0] * 3, [0.75, 0, 0], [0, 0, 1]]
    assert (shot.pick(1).path, shot.pick(1).instance, shot.pick(-1)) == ("/I", 2, None)
    assert not shot.write("/I/Blue.inputs:visible", 0).at(3).any() and shot.at(1).any()
    assert shot.write("/I/Box.inputs:translation_y", 2).at(1, 2).any() and not shot.at(1).any()
    assert not shot.write("/I.inputs:visible", 0).linear().any()
    inactive = shoot(body.replace('"I" (', '"I" (\ninactiveIds = [12]'))
    assert inactive.at(-3).any() and not inactive.at(1).any()


def test_translucent_instances_blend_from_back_to_front(shoot):
    paint = array("color3f[] primvars:displayColor", [(1, 0, 0), (0, 1, 0)], "vertex")
    paint += "\n" + array("float[] primvars:displayOpacity", [0.5, 0.5], "vertex")
    assert list(shoot(instancer("I", ["/I/Box"], [(0, 0, 2), (0, 0, 0)], paint, PLAIN)).at(0)) == [0.5, 0.25, 0]


def test_a_prototype_elsewhere_is_drawn_in_place_too_with_one_set_of_ports(shoot):
    shot = shoot(shaded("Box", "double size = 1", look="Gain") + instancer("I", ["/Box"], ROW))
    assert [shot.write("/Box.inputs:gain", 0.5).at(x)[1] for x in (0, 2, 3)] == [0.5, 0, 0.5]


def test_instances_are_precise_far_from_the_origin(shoot):
    far = 1.7e6
    body = instancer("I", ["/I/Box"], [(far, 1, 0), (-far, 0, 0)], shaded("Box", look="White"), at((1e9, 0, 0)))
    shot = shoot(body, position=(1e9 + far, 0, 10))
    for shift in (0.01, 0.04, 0.07):
        shot.write("/Camera.inputs:translation_x", 1e9 + far + shift)
        assert shot.covered() == pytest.approx((4, -shift, 1), abs=0.006)


def test_the_automatic_view_holds_the_instances(simulate):
    body = instancer("I", ["/I/Box"], [(50, 0, 0), (56, 4, 0)], shaded("Box", look="White"))
    white = Shot(simulate(looks(body), FILES)).linear()[..., 0] > 0
    assert white[:100].sum() > 500 < white[100:].sum() and white.sum() == white[1:-1, 1:-1].sum()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (instancer("I", ["/Gone"], ROW), "/I.prototypes: names /Gone, which is not on the stage"),
        (instancer("I", ["/I/B"], ROW, prim("Cube", "B"), kinds=[0, 0, 0, 1]), "names prototype 1, but there is 1"),
        (instancer("I", ["/I/B"], ROW, prim("Cube", "B"), kinds=[0]), "has 4 values, but protoIndices has 1"),
        (instancer("I", ["/I/B"], ROW, prim("Cube", "B"), "float3[] scales = [(1, 1, 1)]"), "/I.scales: has 1 value"),
        (prim("Xform", "X", instancer("I", ["/X"], ROW)), "/X/I: is in its own prototype"),
    ],
)
def test_a_faulty_instancer_is_refused(refused, body, expected):
    assert expected in refused(body)


def test_a_light_in_a_prototype_is_reported(simulate):
    sim = simulate(instancer("I", ["/I/L"], ROW, prim("SphereLight", "L")))
    assert "/I/L: is not instanced" in warnings_of(sim) and not sim._twin.sinks.scene.lights


def test_gprims_that_look_alike_share_a_draw_call_until_one_differs(shoot):
    boxes = (
        shaded(f"B{n:02}", "double size = 0.5\nfloat primvars:gain = 1", at((n % 7 - 3, n // 7 - 3, 0)), look="Gain")
        for n in range(49)
    )
    shot = shoot("".join(boxes))
    assert [draw.n_instances for draw in shot.draws()] == [49]
    shot.write("/B24.inputs:gain", 0.5).write("/B25.inputs:scale_x", -1).write("/B26.inputs:visible", 0)
    assert sorted(draw.n_instances for draw in shot.draws()) == [1, 1, 46]
    assert [shot.at(x)[1] for x in (-1, 0, 1, 2, 3)] == [1, 0.5, 1, 0, 1]


ELSEWHERE = at((5, -7, 1), (10, 20, 30))


def test_slots_shape_a_mesh_and_tear_it(shoot):
    points = np.array(ROOF[0]) * [1, 1, 0.75] + [1e7, 1, 0]
    stale = array("normal3f[] normals", [(0, 1, 0)] * 2, "uniform")
    shot = shoot(
        roof("Normal", ELSEWHERE, stale, subset("Left", [0], look="White")),
        position=(1e7, 0, 10),
        driven=[*points.flat, 1, 1],
        deformed={"/M": 0},
        torn={"/M": 18},
    )
    assert shot.sinks.moving_slots() == list(range(20))
    assert shot.normal(1, 1) == pytest.approx((0.6, 0, 0.8), abs=2e-3)
    assert shot.pick(-1, 1).point - [1e7, 0, 0] == pytest.approx((-1, 1, 0.75))
    shot.slots[19] = 0
    assert shot.covered() == pytest.approx((4, -1, 1), abs=0.01) and not shot.pick(1, 1)
    shot.slots[1:18:3] -= 2
    assert shot.covered() == pytest.approx((4, -1, -1), abs=0.01)
    assert shot.draws()[0].bounds[:, 1].mean() == pytest.approx(-1, abs=1e-6)


@pytest.mark.parametrize(
    ("body", "area"),
    [
        (curve([(0, 0, 0), (0, 0, 1)], ELSEWHERE), 4 * 0.4),
        (
            shaded(
                "C",
                array("point3f[] points", ROW[:2]),
                "float[] widths = [2, 2]",
                ELSEWHERE,
                kind="Points",
                look="White",
            ),
            2 * math.pi,
        ),
        (instancer("C", ["/C/B"], ROW[:2], at((5, 6, 7), (0, 0, 90), (1, 0.5, 1)), shaded("B", look="White")), 4),
    ],
)
def test_slots_place_curves_points_and_instances(shoot, body, area):
    shot = shoot(body, driven=[(-2, 1, 0), (2, 1, 0)], deformed={"/C": 0})
    assert shot.covered() == pytest.approx((area, 0, 1), rel=0.02, abs=0.01)
    shot.slots[:6] += [0.5, -2, 0] * 2
    assert shot.covered() == pytest.approx((area, 0.5, -1), rel=0.02, abs=0.01)
    assert shot.pick(2.4, -1).path == "/C" and shot.sinks.moving_slots() == list(range(6))


def test_only_what_has_points_can_be_shaped(shoot):
    with pytest.raises(InputError, match="/Box cannot be drawn from a simulation"):
        shoot(PLAIN, driven=[0] * 24, deformed={"/Box": 0})
