"""Collision groups and filtered pairs."""

import itertools

import numpy as np
import pytest
from pxr import Usd, UsdPhysics

from tests.helpers import GROUND, at, body, gravity, prim, usda, warnings_of

SOLID = ["PhysicsCollisionAPI"]


def group(name, members, *lines, filtered=()):
    def paths(names):
        return f"[{', '.join(f'</{each}>' for each in names)}]"

    includes = f"rel collection:colliders:includes = {paths(members)}"
    return prim("PhysicsCollisionGroup", name, includes, f"rel physics:filteredGroups = {paths(filtered)}", *lines)


def touching(sim, names):
    sim.step()
    return [bool(sim.read(f"/{name}.outputs:contact")) for name in names]


def test_more_groups_than_bits_agree_with_usds_own_table(simulate):
    random, count = np.random.default_rng(3), 40
    pairs = list(itertools.islice(itertools.combinations(random.permutation(count), 2), 0, None, 9))
    text = gravity(1)
    for number, _ in enumerate(pairs):
        text += prim("Cube", f"S{number}", at((5 * number, 0, 0)), apis=SOLID)
        text += body("Sphere", f"B{number}", at((5 * number, 2, 0)))
    for own in range(count):
        members = [f"{side}{n}" for n, pair in enumerate(pairs) for side, g in zip("SB", pair, strict=True) if g == own]
        inverted = own % 9 == 1
        lines = [f"bool physics:invertFilteredGroups = {int(inverted)}"]
        # Only neighbours are merged: USD's table looks a merged group up wrongly if another lies between its parts.
        lines += [f'string physics:mergeGroup = "m{own // 9}"'] * (own % 9 in (2, 3))
        filtered = [f"G{other}" for other in random.choice(count, 25 if inverted else 6, replace=False)]
        text += group(f"G{own}", members, *lines, filtered=filtered)
    usd = Usd.Stage.CreateInMemory()
    usd.GetRootLayer().ImportFromString(usda(text))
    table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(usd)
    expected = [table.IsCollisionEnabled(*(usd.GetPrimAtPath(f"/G{g}").GetPath() for g in pair)) for pair in pairs]
    sim = simulate(text)
    assert touching(sim, [f"B{n}" for n in range(len(pairs))]) == expected and 10 < sum(expected) < len(pairs) - 10
    assert not sim.diagnostics


def dumbbell(*lines, apis=()):
    left = prim("Sphere", "L", at((-2, 0, 0)), *lines, apis=[*SOLID, *apis])
    return body("Xform", "B", at((0, 1, 0)), left, prim("Sphere", "R", at((2, 0, 0)), apis=SOLID))


@pytest.mark.parametrize(
    "prims",
    [
        dumbbell("rel physics:filteredPairs = </Ground>", apis=["PhysicsFilteredPairsAPI"]),
        dumbbell()
        + group("G", ["B"], "rel collection:colliders:excludes = </B/R>", filtered=["H"])
        + group("H", ["Ground"]),
        dumbbell() + group("G", ["B/L"], "bool physics:invertFilteredGroups = true"),
    ],
)
def test_one_collider_of_a_body_is_filtered(simulate, runner, prims):
    assert touching(simulate(gravity(1) + GROUND + prims, runner=runner), ["B/L", "B/R"]) == [False, True]


@pytest.mark.parametrize("root", [False, True])
def test_an_articulations_root_stands_for_all_its_bodies(simulate, root):
    apis = ["PhysicsFilteredPairsAPI", *["PhysicsArticulationRootAPI"] * root]
    first = body("Sphere", "A", at((0, 1, 0)), "rel physics:filteredPairs = </Ground>", apis=apis)
    ends = "rel physics:body0 = </A>\nrel physics:body1 = </B>\npoint3f physics:localPos0 = (3, 0, 0)"
    sim = simulate(
        gravity(1) + GROUND + first + body("Sphere", "B", at((3, 1, 0))) + prim("PhysicsRevoluteJoint", "J", ends)
    )
    assert touching(sim, "AB") == [False, not root]


def test_mistakes_in_groups_are_named(simulate, refused):
    assert "is no PhysicsCollisionGroup" in refused(GROUND + group("G", [], filtered=["Ground"]))
    assert "names /Grund, which is not on the stage" in warnings_of(simulate(GROUND + group("G", ["Grund"])))


@pytest.mark.parametrize(("place", "filtered", "touches"), [(1.5, False, True), (1.5, True, False), (2, False, False)])
def test_welded_bodies_two_joints_apart_touch_where_they_overlap(simulate, place, filtered, touches):
    def weld(first, second, reach):
        ends = f"rel physics:body0 = </{first}>", f"rel physics:body1 = </{second}>"
        return prim("PhysicsFixedJoint", first + second, *ends, f"point3f physics:localPos0 = ({reach}, 0, 0)")

    rule = ["rel physics:filteredPairs = </A>"] * filtered
    text = body("Cube", "A") + body("Cube", "B", at((9, 0, 0))) + weld("A", "B", 9) + weld("B", "C", place - 9)
    sim = simulate(gravity(0) + text + body("Cube", "C", at((place, 0, 0)), *rule, apis=["PhysicsFilteredPairsAPI"]))
    assert touching(sim, "ABC") == [touches, False, touches]
    assert sim.read("/C.outputs:contact_force") == 0 and sim.read("/C.outputs:position_x") == pytest.approx(place)
