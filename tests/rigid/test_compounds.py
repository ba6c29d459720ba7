import pytest

from tests.helpers import GROUND, at, body, gravity, prim, warnings_of, wire


def test_a_body_totals_the_contacts_of_its_colliders(simulate):
    feet = [
        prim("Cube", name, at(place), apis=["PhysicsCollisionAPI"])
        for name, place in (("Left", (-2, 0, 0)), ("Right", (2, 0, 0)), ("Top", (0, 3, 0)))
    ]
    stool = body("Xform", "B", "float physics:mass = 30", at((0, 1.05, 0)), *feet, apis=["PhysicsMassAPI"])
    sim = simulate(gravity(2) + GROUND + stool)
    sim.run(0.1)
    assert sim.read("/B.outputs:contact") == sim.read("/B.outputs:contact_force") == 0
    sim.run(2)
    assert sim.read("/B.outputs:contact") == 1 and sim.read("/B/Top.outputs:contact") == 0
    forces = [sim.read(f"/{port}") for port in ("B.outputs:contact_force", "B.outputs:contact_force_peak")]
    assert forces == pytest.approx([60, 60], rel=1e-3)
    assert sim.read("/B/Left.outputs:contact_force") == pytest.approx(30, rel=1e-3)


def test_a_wire_from_a_body_that_can_touch_nothing_is_warned_of(simulate):
    strut = prim("Cube", "Strut", "bool physics:collisionEnabled = false", apis=["PhysicsCollisionAPI"])
    leg = body("Xform", "Leg", "float physics:mass = 1", strut, apis=["PhysicsMassAPI"])
    sim = simulate(gravity(2) + leg + prim("Scope", "R", wire("outputs:down", "/Leg.outputs:contact")))
    assert "reads /Leg.outputs:contact, which stays 0" in warnings_of(sim)
