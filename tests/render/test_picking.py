import pytest

from lunco.render import view_from
from lunco.render.picking import pick
from tests.helpers import at, front_camera, prim


def picked(sim, x, y):
    """At a point in metres, in a picture of `front_camera()`."""
    sinks, slots = sim._twin.sinks, sim._twin.ports.initial_slots()
    view = view_from(sinks, slots, None, 2)
    return pick(sinks, slots, view, (80, 40), 40 + 10 * x, 20 - 10 * y)


def test_the_nearest_solid_thing_is_picked(simulate):
    glow = prim("Cube", "Glow", at((1, 0, 5), scale=(3, 1, 1)), "bool lunco:surface:additive = true")
    sim = simulate(prim("Cube", "A", at((1, 1, 0))) + prim("Cube", "B", at((0, 0, -3))) + glow + front_camera())
    for (x, y), path, z in [((0.5, 0.25), "/A", 1), ((-0.5, 0.25), "/B", -2), ((3, 0), "/Glow", 6)]:
        hit = picked(sim, x, y)
        assert hit.path == path and hit.point == pytest.approx((x, y, z))
    assert picked(sim, -3, 0) is None
