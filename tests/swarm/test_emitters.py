"""Emitters that let their bodies out at a rate."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.helpers import at, body, prim, wire
from tests.swarm.grains import R, bits, scene


def emitter(*lines, count=40, size=(1, 0.11, 1), speed=9, root=""):
    settings = f"int lunco:emitter:count = {count}", f"double3 lunco:emitter:size = {size}"
    launch = f"vector3d lunco:emitter:velocity = (0, {speed}, 0)", f"rel prototypes = <{root}/Jet/Grain>"
    grain = body("Sphere", "Grain", f"double radius = {R}")
    return prim("PointInstancer", "Jet", *settings, *launch, *lines, grain, apis=["LunCoEmitterAPI"])


def test_bodies_come_out_in_order_at_the_wired_rate_through_a_restore_and_a_spawn(simulate, caplog):
    knob = prim("Scope", "Knob", "double inputs:rate = 24")
    sim = simulate(scene(0, delay=2) + knob + emitter(wire("rate", "/Knob.inputs:rate")))
    jet = sim.bodies("/Jet")
    for tick in range(1, 7):
        sim.step()
        assert jet.state().alive.tolist() == [n < 24 * tick // 60 for n in range(40)]
        assert sim.read("/Jet.outputs:left") == 40 - 24 * tick // 60
    assert jet.state().position[:2, 1] == pytest.approx([9 * 4 / 60, 9 * 2 / 60], abs=0.005 + 1e-5)  # its jitter
    saved = sim.snapshot()
    sim.step(3)
    expected = bits(jet.state())
    sim.restore(saved)
    sim.step(3)
    assert bits(jet.state()) == expected

    sim.restore(saved)
    sim.spawn("/Other", "/Knob")
    sim.write("/Knob.inputs:rate", 96)
    sim.step()
    assert jet.state().alive.sum() == 4  # 2.4 + 1.6
    sim.write("/Knob.inputs:rate", 1e300)
    sim.step(3)
    assert [sim.read(f"/Jet.outputs:{name}") for name in ("left", "count", "clashes")] == [0, 40, 0]
    assert not caplog.text


@pytest.mark.parametrize("reaction", [0, 1])
def test_a_carrier_adds_its_pose_and_its_motion(simulate, reaction):
    motion = "vector3f physics:velocity = (2, 0, 1)", "vector3f physics:angularVelocity = (30, 60, 90)"
    nozzle = "double inputs:rate = 0", "double lunco:emitter:jitter = 0", at((0, 2, 0))
    jet = emitter(*nozzle, count=1, size=(0.11,) * 3, root="/Ship")
    sim = simulate(
        scene(0, f"bool lunco:gpu:reaction = {reaction}") + body("Sphere", "Ship", at((5, 6, 7)), *motion, jet)
    )
    sim.step(10)
    position, quat, velocity, spin = (
        sim.read(f"/Ship.outputs:{n}") for n in ("position", "quat", "velocity", "angvel")
    )
    up = Rotation.from_quat(quat, scalar_first=True).apply((0, 1, 0))
    sim.write("/Ship/Jet.inputs:rate", 60)
    sim.step()
    now, expected = sim.bodies("/Ship/Jet").state(), velocity + np.cross(spin, 2 * up) + 9 * up
    assert now.velocity[0] == pytest.approx(expected, abs=1e-5)
    assert now.position[0] == pytest.approx(position + 2 * up + expected / 60, abs=1e-5)
    assert now.angvel[0] == pytest.approx(spin, abs=1e-6)


def test_a_rate_too_high_for_the_sites_is_limited_counted_and_warned_of(simulate, caplog):
    sim = simulate(scene(0) + emitter("double inputs:rate = 600", size=(0.22, 0.11, 0.11), speed=1))
    sim.step()
    assert [sim.read(f"/Jet.outputs:{name}") for name in ("count", "clashes")] == [2, 0]
    assert "/Jet lets out only 120 bodies a second" in caplog.text
    sim.step()
    assert [sim.read(f"/Jet.outputs:{name}") for name in ("count", "clashes")] == [4, 2]
    assert "had not left its site" in caplog.text
