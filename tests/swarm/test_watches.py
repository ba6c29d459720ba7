"""Watch rules, against the times at which bodies in free flight cross their bounds."""

import numpy as np
import pytest

from lunco import gpu
from tests.helpers import GROUND, at, body, prim, warnings_of
from tests.swarm.grains import R, crowd, hook, scene, stuff, watch
from tests.swarm.test_hooks import DT, EVENTS, FILES, FREE, row, space

#: Thrown up at 10 m/s under 20 m/s², it is at 10 t (1 - t): from 1.5 to 2.2 m in ticks 12 to 19, and 41 to 48.
THROWN = crowd([(0, 0, 0)], FREE, velocity=(0, 10, 0))
BAND = "double inputs:min = 1.5", "double inputs:max = 2.2"
MODES = {"onEnter": [12, 41], "onExit": [20, 49], "whileTrue": [*range(12, 20), *range(41, 49)], "once": [12]}
ALL_MODES = "".join(watch(mode, "positionY", *BAND, mode=mode) for mode in MODES)


def fired(sim, path="/Grains"):
    return {mode: sim.bodies(path).events(mode).tick.tolist() for mode in MODES}


def test_the_four_modes_in_one_dispatch(simulate, monkeypatch):
    sim = simulate(space(THROWN, ALL_MODES, g=20, delay=2))
    kernels, dispatch = [], gpu.Program.dispatch
    monkeypatch.setattr(gpu.Program, "dispatch", lambda *given: kernels.append(given[2]) or dispatch(*given))
    sim.step(13)
    assert (sim.read("/once.outputs:count"), kernels.count("watch")) == (0, 13)
    sim.step()
    assert sim.bodies("/Grains").events().name.tolist() == ["onEnter", "once", "whileTrue"]
    sim.step(46)
    assert fired(sim) == MODES
    assert [sim.read(f"/{mode}.outputs:count") for mode in MODES] == [2, 2, 16, 1]


def test_latches_outlast_snapshots_and_spawns(simulate):
    sim = simulate(space(THROWN, ALL_MODES, g=20, delay=2))
    sim.step(13)
    saved = sim.snapshot()
    sim.step(20)
    sim.restore(saved)
    sim.spawn("/Ahead", "/Grains")
    sim.step(30)
    assert fired(sim, "/Ahead")["onExit"] == [13 + 20]
    sim.despawn("/Ahead")
    sim.step(17)
    assert fired(sim) == MODES and sim.read("/once.outputs:count") == 2


def test_each_quantity_and_payload(simulate):
    x, y, z = np.array([1, 2, 3]) + DT * np.array([4, 6, 12])
    values = {
        "positionX": x,
        "positionY": y,
        "positionZ": z,
        "distance": np.linalg.norm([x, y, z - 10]),
        "customX": 0.25,
    }
    values |= {
        "velocityX": 4,
        "velocityY": 6,
        "velocityZ": 12,
        "speed": 14,
        "spinX": -1,
        "spinY": -4,
        "spinZ": 8,
        "spin": 9,
    }
    bounds = {q: (f"double inputs:min = {v - 1e-4}", f"double inputs:max = {v + 1e-4}") for q, v in values.items()}
    rules = [watch(quantity, quantity, *bounds[quantity], at((0, 0, 10))) for quantity in values]
    payloads = {"none": [0] * 4, "position": [x, y, z, np.linalg.norm([x, y, z])], "velocity": [4, 6, 12, 14]}
    payloads |= {"spin": [-1, -4, 8, 9], "contact": [0] * 4, "custom": [0.25, 0, 0, 0]}
    rules += (watch(f"P{kind}", "speed", "double inputs:min = 1", payload=kind, event="paid") for kind in payloads)
    grains = crowd([(9, 9, 9), (1, 2, 3)], FREE, velocity=[(0, 0, 0), (4, 6, 12)], spin=[(0, 0, 0), (-1, -4, 8)])
    sim = simulate(space(grains, *rules, hook("Hook", EVENTS, "float inputs:add = 0.25")), FILES)
    sim.step()
    found = sim.bodies("/Grains").events()
    assert found.name[found.index == 0].tolist() == ["customX"]
    assert found.name[found.index == 1].tolist() == sorted([*values, *["paid"] * 6])
    paid = sim.bodies("/Grains").events("paid")
    assert paid.source.tolist() == sorted(f"/P{kind}" for kind in payloads)
    assert paid.payload[np.argsort(paid.payload_kind)] == pytest.approx(np.array([*payloads.values()]), 1e-6)


def test_touching_and_sleeping(simulate):
    rules = watch("Down", "touching", payload="contact"), watch("Asleep", "asleep", payload="contact")
    sim = simulate(scene(sleep=True) + stuff() + GROUND + crowd([(0, R + 0.81 * (5.5 * DT) ** 2, 0)]) + "".join(rules))
    sim.step(60)
    found = sim.bodies("/Grains").events()
    assert found.name.tolist() == ["Down", "Asleep"] and found.tick[0] == 6 and found.tick[1] >= 6 + 19
    assert found.payload[:, :2].tolist() == [[1, 0], [1, 1]] and found.payload[1, 2] == 20


def test_bounds_are_ports_and_are_fine_far_from_the_origin(simulate):
    sim = simulate(space(crowd([(1e6, 0, 0)], FREE, velocity=(0.06, 0, 0)), watch("Past", "positionX")))
    sim.write("/Past.inputs:min", 1e6 + 0.0045)
    sim.step(8)
    assert sim.bodies("/Grains").events().tick.tolist() == [5]


def test_what_is_not_watched_is_reported(simulate, refused):
    silent = crowd(row(2), FREE, 'token lunco:gpu:sync = "none"')
    carried = body("Cube", "Rover", watch("Near", "distance"))
    rule = watch(
        "All",
        "speed",
        "rel lunco:gpu:bodies = [</Grains>, </Nothing>]",
        "double inputs:min = 2",
        "double inputs:max = 1",
    )
    sim = simulate(space(silent, rule, prim("Scope", "Nothing"), carried))
    sim.step(2)
    assert sim.read("/Rover/Near.outputs:count") == 0
    for said in ("its lunco:gpu:sync is none", "/Nothing, which has no GPU body", "Wire inputs:centre", "never holds"):
        assert said in warnings_of(sim)
    assert "speed" in refused(space(THROWN, watch("W", "sped")))
    assert "has no lunco:watch:quantity" in refused(space(THROWN, prim("LunCoWatch", "W")))
