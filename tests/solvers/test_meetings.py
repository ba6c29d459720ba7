"""Where one solver meets another: the forces are right, or the pair is reported."""

import pytest

from tests.helpers import GROUND, at, body, gravity, prim, trace, warnings_of
from tests.solvers.deformables import Scene
from tests.solvers.prims import HERO_MASS, MASS, SOLID, G, car, fluid, hero, raft, sea, walls

EARTH = gravity(G)
WELL = prim("Xform", "Well", f"vector3d lunco:gravity:acceleration = (0, {-G}, 0)", apis=["LunCoGravityAPI"])
DROP = fluid((0.1, 0.1, 0.1), (9, 9, 9))
SEA = sea().removeprefix(EARTH)


def rope():
    scene = Scene()
    scene.rope((-3, 0, 0), (-0.5, 0, 0), 4, 0.1)
    return scene


def field(kind):
    lines = "vector3d lunco:field:direction = (1, 0, 0)", f'token lunco:field:type = "{kind}"'
    return prim("Xform", "Fan", *lines, apis=["LunCoForceFieldAPI"])


def parted(first, second):
    lines = (
        f'over "{first}" (append apiSchemas = ["PhysicsFilteredPairsAPI"])',
        f"rel physics:filteredPairs = </{second}>",
    )
    return "{} {{\n{}\n}}\n".format(*lines)


@pytest.fixture
def filtered(simulate):
    def open_stage(text, first, second):
        files = {"base.usda": f"#usda 1.0\n{text}"}
        return simulate(parted(first, second), files, {"subLayers": "[@base.usda@]"})

    return open_stage


@pytest.mark.parametrize(
    ("others", "first", "what", "second"),
    [
        (SEA, "Sea", "does not act on", "Rope"),
        (DROP, "F", "does not act on", "Rope"),
        (SEA + DROP, "F", "passes through", "Sea"),
        (car(), "Car", "has wheels that pass through", "Rope"),
        (field("force"), "Rope", "is not moved by", "Fan"),
        (DROP + field("acceleration"), "F", "is not moved by", "Fan"),
        (prim("Cube", "Gate", apis=["LunCoTriggerAPI"]), "Rope", "is not counted by", "Gate"),
        (hero() + WELL, "Hero", "creeps down slopes in the gravity of", "Well"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_what_does_not_meet_is_reported_unless_filtered(simulate, filtered, others, first, what, second):
    text, message = rope().text() + others, f"/{first}: {what} /{second}"
    assert message in warnings_of(simulate(text))
    assert message not in warnings_of(filtered(text, first, second))


def test_a_field_that_moves_a_rope_is_not_reported(simulate):
    assert not warnings_of(simulate(rope().text() + field("acceleration")))


def test_filters_that_water_and_wheels_ignore_are_reported(filtered):
    assert "/Sea: acts on /B, whatever" in warnings_of(filtered(sea() + raft(), "Sea", "B"))
    assert "/Car: has wheels that stand on /Ground" in warnings_of(filtered(EARTH + GROUND + car(), "Car", "Ground"))


@pytest.mark.parametrize("z", [1, 3])
def test_a_trailer_is_reported_only_in_a_wheels_way(simulate, z):
    trailer = body("Cube", "Trailer", at((0, 0.3, z), scale=(1, 0.1, 0.3)))
    ends = "rel physics:body0 = </Car>", "rel physics:body1 = </Trailer>"
    sim = simulate(
        EARTH + GROUND + car() + trailer + prim("PhysicsDistanceJoint", "Bar", *ends, "float physics:maxDistance = 4")
    )
    assert ("has wheels that stand on /Trailer" in warnings_of(sim)) == (z == 1)


def test_a_fluid_falls_through_a_filtered_collider(filtered):
    sim = filtered(EARTH + GROUND + fluid((0.1, 0.1, 0.1)), "F", "Ground")
    sim.run(0.5)
    assert sim.read("/F.outputs:velocity_y") == pytest.approx(-G * 0.5)


def test_the_ground_feels_wheels(simulate):
    sim = simulate(EARTH + GROUND + car())
    sim.run(0.5)
    assert sim.read("/Ground.outputs:contact") == 1
    assert sim.read("/Ground.outputs:contact_force") == pytest.approx(MASS * G, rel=1e-6)


def test_a_floor_feels_a_fluid(simulate):
    """Once it is still, the walls' friction carries none of its 8 kg."""
    sim = simulate(EARTH + walls(0.2, 0.2) + fluid((0.2, 0.2, 0.2)))
    sim.run(2)
    assert trace(sim, ["/W0.outputs:contact_force"], 0.5)[1].mean() == pytest.approx(8 * G, rel=0.01)


def test_a_rope_holds_a_raft_against_the_drag_of_a_current(simulate):
    scene = rope()
    scene.attach("/Rope/Post", [0])
    scene.attach("/Rope/Cleat", [3], "/B")
    sim = simulate(scene.text() + sea("double3 inputs:current = (1, 0, 0)").removeprefix(EARTH) + raft())
    sim.run(6)
    drag = sim.read("/B.outputs:water_drag_x")
    assert drag > 200  # the linear part alone: 1/s × 200 kg × 1 m/s
    assert sim.read("/Rope/Post.outputs:force_x") == pytest.approx(drag, rel=0.01)


def test_tyres_are_checked_in_the_gravity_of_a_volume(refused):
    assert "too stiff for" in refused(gravity(0) + WELL + GROUND + car(tyre_relaxationLength=0.0002))


@pytest.mark.parametrize("kind", ["rug", "mattress"])
def test_a_character_walks_on_a_deformable(simulate, kind):
    scene = Scene()
    if kind == "rug":
        scene.cloth((-1, -0.006, -1), (2, 0, 0), (0, 0, 2), (5, 5), 1)
    else:
        scene.block((-1, -0.3, -1), (1, 0, 1), 3, 50, youngsModulus=1e6)
    floor = prim("Plane", "Floor", 'token axis = "Y"', at((0, -0.011 if kind == "rug" else -0.3, 0)), apis=SOLID)
    sim = simulate(scene.text() + floor + hero(walk_x=0.5))
    sim.run(1)
    assert sim.read("/Hero.outputs:position_x") == pytest.approx(0.5 - 0.5**2 / (2 * 10), abs=0.01)


def test_a_trampolines_frame_carries_a_character(simulate):
    scene = Scene()
    scene.cloth((-1, 0, -1), (2, 0, 0), (0, 0, 2), (5, 5), 2, youngsModulus=1e8)
    scene.attach("/Cloth/Frame", [n for n in range(25) if {n % 5, n // 5} & {0, 4}])
    sim = simulate(scene.text() + hero(feet=(0.1, 0.01, 0.05)))
    sim.run(3)
    force = trace(sim, ["/Cloth/Frame.outputs:force_y"], 1)[1].mean()
    assert force == pytest.approx(-(HERO_MASS + 2) * G, rel=0.02)
    assert "not the push of its legs, on /Cloth" in warnings_of(sim)


@pytest.mark.parametrize(
    "text",
    [sea(drag="inf"), sea(size=1e300), EARTH + car(wheel_stiffness=1e300), EARTH + fluid((1, 1, 1), spacing=1e-300)],
    ids=["drag", "size", "stiffness", "spacing"],
)
def test_extreme_numbers_are_refused(refused, text):
    assert "Author" in refused(text)


@pytest.mark.filterwarnings("error")
def test_undamped_cloth_loads_quietly(simulate):
    scene = Scene()
    scene.cloth((0, 0, 0), (1, 0, 0), (0, 0, 1), (2, 2), 1, damping=0)
    assert not warnings_of(simulate(scene.text()))
