"""`Simulation.bodies`, on either solver."""

import numpy as np
import pytest

import lunco
from lunco import gpu
from lunco.placements import PLACEMENT
from lunco.simulation import assemble
from lunco.swarm.participant import Swarm
from tests.helpers import body
from tests.swarm.grains import crowd, scene, stuff


@pytest.mark.parametrize("owner", ["gpu", "cpu"])
def test_state_is_of_now_whatever_the_delay(simulate, owner):
    grains = crowd([(0, 0, 0), (1, 0, 0)], velocity=(0, 0, 2)).replace('"gpu"', f'"{owner}"')
    sim = simulate(scene(0, delay=2) + stuff() + grains)
    sim.step(3)
    states = sim.bodies("/Grains").state()
    assert (len(sim.bodies("/Grains")), states.tick) == (2, 3)
    assert states.position == pytest.approx(np.array([(0, 0, 0.1), (1, 0, 0.1)]), abs=1e-6)
    assert states.velocity == pytest.approx(np.array([(0, 0, 2)] * 2))


def test_a_handle_is_refused_for_a_cpu_body_and_for_what_is_gone(simulate):
    sim = simulate(scene(0) + stuff() + crowd([(0, 0, 0)]) + body("Sphere", "Ball"))
    with pytest.raises(lunco.InputError, match="the CPU owns"):
        sim.bodies("/Ball")
    grains = sim.bodies("/Grains")
    sim.despawn("/Grains")
    with pytest.raises(lunco.InputError, match="no crowd or GPU body /Grains"):
        grains.state()


def test_bodies_that_never_started_are_placed_where_they_are_authored(stage):
    twin = assemble(stage(scene(0) + stuff() + crowd([(0, 0, 0), (1, 2, 3)])))
    (swarm,) = (each for each in twin.participants if isinstance(each, Swarm))
    rows = gpu.read(swarm.place(np.array([1.0, 0, 0])), PLACEMENT)
    assert rows["shown"].all() and rows["position"] == pytest.approx(np.array([(-1, 0, 0), (0, 2, 3)]), abs=1e-6)
    assert not swarm.spoilt()


def test_a_blow_that_is_still_in_flight_fails_verify(stage, cli):
    pair = crowd([(0, 0, 0), (0.1, 0, 0)], 'token visibility = "invisible"', velocity=[(3000, 0, 0), (-3000, 0, 0)])
    done = cli("verify", stage(scene(0, delay=2) + stuff() + pair), "--until", 1 / 60)
    assert done.status == 1 and "was struck at over 1,000 m/s" in done.out


def test_the_scene_has_every_port_of_a_crowd(simulate, cli):
    sim = simulate(scene(0) + stuff() + crowd([(0, 0, 0), (2, 4, 6)]))
    assert sim.read("/Physics.outputs:centroid") == pytest.approx((1, 2, 3))
    assert "/Physics.outputs:centroid_x" in cli("ports", "stage.usda").out
