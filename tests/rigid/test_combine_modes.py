"""How two materials meet."""

import pytest

from tests.helpers import at, body, gravity, prim

#: The ground's mode, the body's, and what they make of the ground's 0.8 and the body's 0.4.
CASES = [
    ("average", "average", 0.6),
    ("average", "min", 0.4),
    ("multiply", "min", 0.32),
    ("multiply", "max", 0.8),
]


def surfaced(name, kind, number, mode):
    lines = [f"float physics:{each} = {number}" for each in kind[1:]]
    lines += [f'token physxMaterial:{kind[0]}CombineMode = "{mode}"']
    return prim("Material", name, *lines, apis=["PhysicsMaterialAPI"])


def pairs(kind, shape, *lines):
    text = ""
    for n, (below, above, _) in enumerate(CASES):
        text += surfaced(f"Below{n}", kind, 0.8, below) + surfaced(f"Above{n}", kind, 0.4, above)
        bound = [f"rel material:binding:physics = </{side}{n}>" for side in ("Below", "Above")]
        place = at((0, -1, 9 * n), scale=(9, 1, 2))
        text += prim("Cube", f"G{n}", place, bound[0], apis=["PhysicsCollisionAPI", "MaterialBindingAPI"])
        text += body(shape, f"B{n}", at((0, 1, 9 * n)), bound[1], *lines, apis=["MaterialBindingAPI"])
    return text


def test_the_later_mode_sets_how_a_box_slows(simulate):
    sim = simulate(gravity(1) + pairs(("friction", "staticFriction"), "Cube", "vector3f physics:velocity = (2, 0, 0)"))
    sim.run(0.5)
    speeds = [sim.read(f"/B{n}.outputs:velocity_x") for n in range(len(CASES))]
    assert speeds == pytest.approx([2 - 0.5 * friction for *_, friction in CASES], abs=2e-3)
    assert not sim.diagnostics


def test_the_later_mode_sets_how_a_ball_rebounds(simulate):
    falling = "vector3f physics:velocity = (0, -1, 0)"
    sim = simulate(gravity(0) + pairs(("restitution", "restitution"), "Sphere", falling))
    sim.step(3)
    speeds = [sim.read(f"/B{n}.outputs:velocity_y") for n in range(len(CASES))]
    assert speeds == pytest.approx([share for *_, share in CASES], abs=2e-3)


def test_an_unknown_mode_is_refused(refused):
    assert "multiply" in refused(gravity(1) + surfaced("M", ("friction", "staticFriction"), 1, "multiplied"))
