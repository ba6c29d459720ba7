"""States that come back at every tick, and the query proxies that follow them."""

import numpy as np
import pytest

import lunco
from tests.helpers import GROUND, at, body, prim, wire
from tests.swarm.grains import bits, crowd, rock, scene, stuff, watch

PROXY = "bool lunco:gpu:queryProxy = true"
PLACE_ON = 'token lunco:gpu:placeOn = "Low"'
FALLING = at((0, 9, 0)), "vector3f physics:velocity = (3, 0, 0)"


def flight(tick):
    return pytest.approx((3 * tick / 60, 9 - 0.81 * (tick / 60) ** 2, 0), abs=2e-5)


def test_ports_and_the_latest_states_are_those_of_the_delay_ago(simulate):
    rocks = rock(at((9, 0, 0)), name="A", sync="state") + rock(at((7, 0, 0)), name="B")
    rocks += rock(*FALLING, "vector3f physics:angularVelocity = (0, 0, 90)", name="C", sync="full")
    grains = crowd([(0, 0, 5), (0, 0, 7)], 'token lunco:gpu:sync = "state"')
    sim = simulate(
        scene(delay=3)
        + stuff()
        + rocks
        + grains
        + prim("LunCoEvent", "Meter", wire("trigger", "/C.outputs:position_y"))
    )
    handles, history = [sim.bodies(path) for path in ("/C", "/Grains")], []
    handles[0].set_custom((1, 2, 3, 4), tick=1)
    for tick in range(7):
        history.append([each.state() for each in handles])
        then = max(0, tick - 3)
        assert sim.read("/C.outputs:result_tick") == handles[1].latest().tick == then
        assert sim.read("/C.outputs:position") == flight(then)
        assert sim.read("/Meter.inputs:trigger") == sim.read("/C.outputs:position_y")
        assert sim.read("/C.outputs:custom") == ((1, 2, 3, 4) if then > 1 else (0, 0, 0, 0))
        assert np.array_equal(handles[1].latest().position, history[then][1].position)
        sim.step()
    assert bits(handles[0].latest()) == bits(history[4][0])
    assert handles[1].latest().custom.shape == (2, 0)
    assert sim.read("/A.outputs:position_x") == pytest.approx(9)
    assert sim.read("/C.outputs:speed") == pytest.approx(np.hypot(3, 1.62 * 4 / 60))
    assert sim.read("/C.outputs:quat") == pytest.approx((np.cos(np.pi / 60), 0, 0, np.sin(np.pi / 60)), abs=1e-6)
    saved, latest = sim.snapshot(), bits(handles[1].latest())
    sim.step(5)
    sim.restore(saved)
    assert bits(handles[1].latest()) == latest


def test_ports_that_a_gpu_body_lacks_say_why(simulate):
    sim = simulate(scene() + rock() + rock(at((5, 0, 0)), name="Synced", sync="state"))
    for address, remedy in {
        "/Rock.outputs:position_y": 'lunco:gpu:sync = "state"',
        "/Synced.outputs:custom_x": 'lunco:gpu:sync = "full"',
        "/Synced.outputs:yaw": 'owner = "cpu"',
        "/Synced.outputs:contact": 'owner = "cpu"',
        "/Synced.inputs:force_x": "sim.bodies",
    }.items():
        with pytest.raises(lunco.InputError, match=remedy):
            sim.read(address)


def test_rays_meet_a_proxy_at_the_delayed_pose_and_gpu_bodies_do_not(simulate):
    sim = simulate(scene(delay=2) + GROUND + rock(*FALLING, PROXY, sync="state"))
    for tick in range(8):
        x, y, _ = position = sim.read("/Rock.outputs:position")
        assert position == flight(max(0, tick - 2))
        hit = sim.raycast((x, 20, 0), (0, -1, 0))
        assert (hit.prim, hit.position[1]) == ("/Rock/proxy", pytest.approx(y + 0.5, abs=1e-9))
        sim.step()
    assert sim.raycast((x, 20, 0), (0, -1, 0), ignore=["/Rock"]).prim == "/Ground"
    saved, before = sim.snapshot(), sim.raycast((x, 20, 0), (0, -1, 0))
    sim.bodies("/Rock").remove()
    sim.step(3)
    assert sim.raycast((x, 20, 0), (0, -1, 0)).prim == "/Ground"
    sim.restore(saved)
    assert sim.raycast((x, 20, 0), (0, -1, 0)) == before
    sim.spawn("/Second", "/Rock", position=(0, 4, 7))
    assert sim.raycast((x, 20, 0), (0, -1, 0)) == before
    sim.step()
    assert sim.raycast((0, 20, 7), (0, -1, 0)).position[1] == pytest.approx(4.5)


def test_a_ray_sensor_sees_a_proxy(simulate):
    eye = prim("Xform", "Eye", 'token lunco:raycast:axis = "-Y"', apis=["LunCoRaycastAPI"])
    sinking = rock(PROXY, at((0, -5, 0)), "vector3f physics:velocity = (0, -3, 0)", sync="state")
    sim = simulate(scene(0, delay=2) + eye + sinking)
    sim.step(6)
    assert sim.read("/Eye.outputs:ray_distance") == pytest.approx(4.5 + 3 * 4 / 60, abs=2e-5)
    assert not sim.diagnostics


def test_a_cpu_body_lands_on_a_proxy(simulate):
    ghost = rock(PROXY, 'token lunco:gpu:solver = "noCollision"', "double lunco:gpu:gravityScale = 0", sync="state")
    sim = simulate(scene(delay=2) + ghost + body("Sphere", "Ball", "double radius = 0.25", at((0, 2.8, 0))))
    sim.teleport("/Rock", (0, 2, 0))
    sim.step(40)
    assert sim.read("/Ball.outputs:position_y") == pytest.approx(2.75, abs=1e-3)
    assert sim.touching("/Ball") == ["/Rock/proxy"]


def test_an_event_places_a_proxy_when_it_arrives(simulate):
    shape = prim("Sphere", "Shape", "double radius = 0.5", at((0, 0, 2)), apis=["PhysicsCollisionAPI"])
    low = watch("Low", "positionX", "double inputs:min = 0.22", "rel lunco:gpu:bodies = </Rock>")
    sim = simulate(scene(delay=2) + low + rock(*FALLING, PROXY, PLACE_ON, shape, kind="Xform", size=""))
    for tick in range(10):
        then = 5 if tick >= 7 else 0
        hit = sim.raycast((3 * then / 60, 20, 2), (0, -1, 0))
        assert np.subtract(hit.position, (0, 0.5, 2)) == flight(then)
        sim.step()


def test_a_proxy_that_cannot_be_placed_is_refused(refused):
    assert "has nothing to place it" in refused(scene() + rock(PROXY))
    assert "no hook or watch gives" in refused(scene() + rock(PROXY, PLACE_ON) + watch("Low", "speed", payload="spin"))
    assert "not a crowd" in refused(scene() + stuff() + crowd([(0, 0, 0)], PROXY))
