import math
from pathlib import Path

import numpy as np
import pytest
from pxr import Usd

import lunco
from tests.fmi.foreign import foreign
from tests.helpers import GROUND, LANDER, at, body, gravity, prim, program, usda, wire
from tests.test_docs import blocks

G = 2.0


def asset(root, **metadata):
    return usda(root, defaultPrim='"Root"', **metadata)


def ball(name, *lines):
    return body("Sphere", name, "double radius = 0.5", *lines)


def hinge(name, arm, *lines):
    return prim("PhysicsRevoluteJoint", name, f"rel physics:body1 = <{arm}>", 'token physics:axis = "Z"', *lines)


PIVOT = "point3f physics:localPos0 = (0, 5, 0)", "point3f physics:localPos1 = (-2, 0, 0)"
PENDULUM = ball("Bob", at((2, 5, 0))) + hinge("Hinge", "/Bob", *PIVOT)
FLYER = body("Cube", "Flyer", at((-9, 30, 0), scale=(1, 0.5, 0.2)), "vector3f physics:angularVelocity = (90, 200, 9)")
COUNTER = prim(
    "Xform",
    "Root",
    program("Clock", "Clock.mo"),
    program("Sum", "Sum.mo", wire("u", "/Root/Gain.outputs:y")),
    program("Gain", "Gain.mo"),
    prim("LunCoEvent", "Full", wire("trigger", "/Root/Sum.outputs:y")),
)
FILES = {"ball.usda": asset(ball("Root")), "counter.usda": asset(COUNTER)}


def vector(sim, path, name):
    return np.array(sim.read(f"{path}.outputs:{name}"))


def history(sim, *, disturbed):
    """Every output and wired input, and the events, with or without things coming and going."""
    with sim.record() as recording:
        for number in range(3):
            sim.step(13)
            if disturbed:
                sim.spawn(f"/A{number}", "ball.usda", position=(20 + 2 * number, 50, 0))
                sim.spawn(f"/B{number}", "counter.usda")
            sim.step(9)
            if disturbed and number < 2:
                sim.despawn(f"/A{number}")
                sim.despawn(f"/B{number}")
        sim.step(20)
    events = [event for event in sim.events if event.name != "Full"]
    return recording.times.tolist(), {address: recording[address].tolist() for address in recording}, events


def test_bodies_go_on_to_the_bit(simulate, runner):
    runs = []
    for disturbed in (False, True):
        sim = simulate(gravity(G) + PENDULUM + FLYER, FILES, runner=runner)
        sim.write("/Flyer.inputs:force_x", 300)
        sim.write("/Flyer.inputs:mass", 77)
        sim.impulse("/Flyer", (1, 2, 3))
        runs.append(history(sim, disturbed=disturbed))
    assert runs[0] == runs[1] and abs(runs[0][1]["/Hinge.outputs:angle"][-1]) > 0.5


def test_bodies_in_contact_go_on(simulate):
    crate = body("Cube", "Crate", at((0, 1, 0)), "vector3f physics:velocity = (2, 0, 0)")
    plain, disturbed = (history(simulate(gravity(G) + GROUND + crate, FILES), disturbed=each)[1] for each in (0, 1))
    assert plain["/Crate.outputs:position_x"][-1] > 1
    for address in ("position_x", "velocity_x", "position_y"):
        assert disturbed[f"/Crate.outputs:{address}"] == pytest.approx(plain[f"/Crate.outputs:{address}"], abs=1e-6)


@pytest.mark.parametrize(("kind", "trusted"), [("plain2", False), ("exchange3", True), ("events3", False)])
def test_models_delays_loops_stimulus_and_events_go_on_to_the_bit(simulate, runner, kind, trusted):
    prims = [
        program("Ramp", "Gain.mo", "double inputs:u.timeSamples = {0: 0, 24: 1}"),
        foreign(kind, wire("u", "/Ramp.outputs:y")),
        program("Late", "Sum.mo", wire("u", "/F.outputs:x"), "bool lunco:delay:u = 1"),
        program("Slow", "Sum.mo", wire("u", "/Late.outputs:y"), "double lunco:program:communicationPeriod = 0.0833333"),
        program("Loop", "Gain.mo", wire("u", "/Loop.outputs:y", "/Slow.outputs:y"), "double inputs:k = 0.3"),
        prim("LunCoEvent", "Long", wire("trigger", "/Ramp.outputs:y"), "double lunco:event:qualificationTime = 0.5"),
        prim("LunCoEvent", "Once", "double inputs:trigger = 1"),
    ]
    plain, disturbed = (
        history(simulate("".join(prims), FILES, runner=runner, trust_fmus=trusted), disturbed=each) for each in (0, 1)
    )
    assert plain == disturbed and plain[1]["/Loop.outputs:y"][-1] > 0
    assert [(event.name, event.tick) for event in plain[2]] == [("Once", 0), ("Long", 45)]


@pytest.mark.parametrize("metres", [1, 0.01])
def test_a_spawned_body_flies_from_where_it_is_put(simulate, metres):
    holder = prim("Xform", "Holder", at((3, 1, 2), (10, 20, 30)))
    sim = simulate(
        gravity(G / metres) + holder,
        {"ball.usda": asset(ball("Root", at((7, 8, 9), (5, 6, 7), (2, 2, 2))), metersPerUnit=metres)},
        {"metersPerUnit": metres},
    )
    sim.run(0.5)
    turn = (math.cos(0.4), 0, math.sin(0.4), 0)
    sim.spawn("/Holder/Ball", Path("ball.usda"), position=(1, 2, 3), orientation=turn, velocity=(4, 5, 6))
    assert vector(sim, "/Holder/Ball", "position") == pytest.approx((1, 2, 3), abs=1e-12)
    assert vector(sim, "/Holder/Ball", "quat") == pytest.approx(turn, abs=1e-12)
    sim.run(1)
    assert vector(sim, "/Holder/Ball", "position") == pytest.approx((5, 7 - G / 2, 9), abs=2e-6)  # velocity is float32
    assert not sim.diagnostics


def test_a_spawned_body_strikes_a_bystander(simulate):
    sim = simulate(gravity(0) + ball("Target"), FILES)
    sim.step(7)
    sim.spawn("/Shot", "/Target", position=(-2, 0, 0), velocity=(4, 0, 0))
    sim.run(1)
    assert [vector(sim, path, "velocity")[0] for path in ("/Shot", "/Target")] == pytest.approx([2, 2], abs=1e-3)


def test_spawned_programs_start_at_that_tick(simulate, runner):
    sim = simulate("", FILES, dt=0.125, runner=runner)
    sim.run(1)
    sim.spawn("/C", "counter.usda", values={"Gain.inputs:k": 0.25, "/C/Sum.inputs:x0": 0.125})
    assert [sim.read(f"/C/{name}.outputs:y") for name in ("Clock", "Gain", "Sum")] == [1, 0.25, 0.125]
    saved = sim.snapshot()
    for _ in range(2):
        sim.restore(saved)
        sim.run(2)
        assert [sim.read(f"/C/{name}.outputs:y") for name in ("Clock", "Sum")] == pytest.approx([3, 0.625])
    assert [(event.prim, event.time) for event in sim.events] == [("/C/Full", pytest.approx(2.5, abs=0.13))]


@pytest.mark.parametrize("kind", ["plain2", "rollback2", "exchange3"])
def test_a_spawned_slow_fmu_starts_with_its_next_period(simulate, kind):
    slow = foreign(kind, "double inputs:u = 1", "double lunco:program:communicationPeriod = 0.5", name="Root")
    sim = simulate("", {"slow.usda": asset(slow)}, dt=0.125)
    sim.step(5)
    sim.spawn("/F", "slow.usda")
    sim.step(11)
    assert sim.read("/F.outputs:x") == pytest.approx(1)


def test_at_time_0_a_write_starts_everything_again(simulate):
    sim = simulate(gravity(G) + ball("Old") + ball("Gone", at((5, 0, 0))), FILES)
    sim.teleport("/Old", (0, 9, 0))
    sim.teleport("/Gone", (5, 9, 0))
    sim.spawn("/C", "counter.usda")
    sim.despawn("/Gone")
    sim.write("/C/Sum.inputs:x0", 3)
    sim.run(1)
    assert sim.read("/C/Sum.outputs:y") == pytest.approx(5) and sim.read("/Old.outputs:position_y") == pytest.approx(8)


def test_what_is_despawned_keeps_its_events_and_its_columns(simulate):
    sim = simulate(prim("LunCoEvent", "Z") + prim("LunCoEvent", "A"))
    with sim.record("*count") as recording:
        sim.step(2)
        sim.write("/Z.inputs:trigger", 1)
        sim.despawn("/Z")
        sim.write("/A.inputs:trigger", 1)
        now = sim.events
        sim.step(1)
    assert [(event.tick, event.prim) for event in now] == [(2, "/A"), (2, "/Z")] and sim.events == now
    assert np.array_equal(recording["/Z.outputs:count"], [0, 0, math.nan, math.nan], equal_nan=True)
    assert recording["/A.outputs:count"].tolist() == [0, 0, 1, 1]
    with pytest.raises(lunco.InputError, match="there is no port"):
        sim.read("/Z.outputs:count")


def test_a_copy_keeps_its_wires_and_outlives_its_original(simulate):
    sim = simulate(program("C", "Clock.mo") + program("G", "Gain.mo", wire("u", "/C.outputs:y")))
    sim.run(1)
    sim.spawn("/H", "/G", values={"inputs:k": 5})
    sim.spawn("/I", "/H")
    sim.despawn("/G")
    assert sim.read("/H.outputs:y") == pytest.approx(5)
    sim.despawn("/H")
    sim.spawn("/H", "/G")
    sim.run(1)
    assert [sim.read("/H.outputs:y"), sim.read("/I.outputs:y")] == pytest.approx([4, 4])


def test_a_trigger_counts_those_that_were_there_and_those_that_come(simulate):
    zone = prim("Cube", "Zone", "double size = 10", apis=["LunCoTriggerAPI"])
    sim = simulate(gravity(0) + zone + ball("M"), FILES)
    sim.step(3)
    sim.spawn("/A", "ball.usda", position=(3, 0, 0))
    sim.step(3)
    assert [sim.read(f"/Zone.outputs:{name}") for name in ("count", "entries")] == [2, 2]
    sim.despawn("/A")
    sim.step(3)
    assert [sim.read(f"/Zone.outputs:{name}") for name in ("count", "entries")] == [1, 2]
    assert [(event.tick, event.name, event.other) for event in sim.events] == [(0, "enter", "/M"), (3, "enter", "/A")]


def test_a_sleeper_sleeps_on_until_its_support_goes(simulate):
    scene = prim("PhysicsScene", "Physics", f"float physics:gravityMagnitude = {G}", apis=["LunCoSleepAPI"])
    sim = simulate(scene + GROUND + body("Cube", "Crate", at((0, 1, 0))), FILES)
    sim.run(1)
    resting = sim.read_ports("/Crate")
    sim.spawn("/A", "ball.usda", position=(9, 9, 0))
    sim.run(0.5)
    assert sim.read_ports("/Crate") == resting and resting["/Crate.outputs:asleep"] == 1
    assert sim.read("/Crate.outputs:contact_force") == pytest.approx(8000 * G, rel=1e-3)
    assert sim.read("/A.outputs:velocity_y") == pytest.approx(-G / 2)
    sim.despawn("/Ground")
    sim.run(0.5)
    assert sim.read("/Crate.outputs:velocity_y") == pytest.approx(-G / 2)


def test_a_spawned_weld_holds_and_a_broken_one_stays_broken(simulate):
    weld = "rel physics:body0 = </W>", "rel physics:body1 = </W/Load>", "float physics:breakForce = 30"
    load = ball("Load", "float physics:mass = 10")
    sim = simulate(gravity(G) + prim("Xform", "W", load, prim("PhysicsFixedJoint", "Weld", *weld)))
    sim.write("/W/Load.inputs:force_y", -20)
    sim.run(0.5)
    sim.release("/W/Load.inputs:force_y")
    speed = sim.read("/W/Load.outputs:speed")
    sim.spawn("/A", "/W", position=(5, 0, 0))
    sim.run(1)
    assert sim.read("/A/Weld.outputs:reaction_force_y") == pytest.approx(10 * G, rel=1e-4)
    assert sim.read("/W/Load.outputs:speed") == pytest.approx(speed + G)
    assert [(event.name, event.prim) for event in sim.events] == [("broken", "/W/Weld")]


class Odometer(lunco.Participant):
    name, ticks = "/Odometer", 0

    def declare(self, ports):
        self.slot = ports.declare(self.name, lunco.PortLayout([lunco.PortSpec("ticks", lunco.Role.OUTPUT)]))

    def advance(self):
        def run(frame):
            frame.slots[self.slot] = self.ticks = self.ticks + 1

        return lunco.Routine(run, [self.slot])

    def save(self):
        return self.ticks

    def restore(self, state):
        self.ticks = state


@pytest.mark.parametrize("period", [1, 4])
def test_the_callers_participants_go_on(simulate, monkeypatch, period):
    monkeypatch.setattr(Odometer, "period", period)
    sim = simulate(gravity(0), FILES, participants=[lambda _: [Odometer()]])
    with sim.record("/Odometer") as recording:
        sim.step(6)
        sim.spawn("/A", "ball.usda")
        sim.step(6)
    assert recording["/Odometer.outputs:ticks"].tolist() == [tick // period for tick in range(13)]
    same = [Odometer()]
    with pytest.raises(lunco.InputError, match="make a new one"):
        simulate(gravity(0), FILES, participants=[lambda _: same]).spawn("/A", "ball.usda")


BAD = {
    "wired.usda": asset(program("Root", "Gain.mo", wire("u", "/Root.outputs:z"))),
    "lump.usda": asset(prim("Cube", "Root", apis=["PhysicsCollisionAPI"])),
    "fails.usda": asset(program("Root", "Fails.mo")),
    "Fails.mo": "model Fails input Real u = 0; output Real y; equation y = 1/u; end Fails;",
    "broken.usda": "#usda 1.0\ndef {",
    "two.usda": usda(ball("A") + ball("B")),
}
REFUSED = [
    (lambda sim: sim.spawn("/Bob", "ball.usda"), "on the stage already"),
    (lambda sim: sim.spawn("Ball", "ball.usda"), "not a prim's path"),
    (lambda sim: sim.spawn("/No/Ball", "ball.usda"), "there is no prim /No"),
    (lambda sim: sim.spawn("/X", "missing.usda"), "cannot find"),
    (lambda sim: sim.spawn("/X", "/Bobb"), "/Bob"),
    (lambda sim: sim.spawn("/X", "broken.usda"), "syntax error"),
    (lambda sim: sim.spawn("/X", "two.usda"), "defaultPrim"),
    (lambda sim: sim.spawn("/X", "wired.usda"), "outputs:z"),
    (lambda sim: sim.spawn("/X", "fails.usda"), "/X"),
    (lambda sim: sim.spawn("/X", "ball.usda", position=(1, 2)), "3 finite numbers"),
    (lambda sim: sim.spawn("/X", "ball.usda", values={"inputs:forse": 1}), "there is no port"),
    (lambda sim: sim.spawn("/X", "ball.usda", values={"/Bob.inputs:mass": 1}), "no port of /X"),
    (lambda sim: sim.spawn("/X", "counter.usda", velocity=(1, 0, 0)), "no rigid body"),
    (lambda sim: sim.spawn("/Flyer/X", "lump.usda"), "/Flyer: would gain or lose a collider"),
    (lambda sim: sim.despawn("/Bob"), "/Hinge: is a joint on /Bob"),
    (lambda sim: sim.despawn("/Hinge"), "/Bob: stays"),
    (lambda sim: sim.despawn("/Flyer"), "/Sum.inputs:u: reads /Flyer.outputs:speed"),
    (lambda sim: sim.despawn("/Physics"), "gravity"),
    (lambda sim: sim.despawn("/"), "not a prim's path"),
]


def test_a_refusal_says_why_and_changes_nothing(simulate):
    prims = gravity(G) + PENDULUM + FLYER + program("Sum", "Sum.mo", wire("u", "/Flyer.outputs:speed"))
    plain, sim = simulate(prims, FILES | BAD), simulate(prims, FILES | BAD)
    saved = sim.snapshot()
    for attempt, said in REFUSED:
        plain.step(2), sim.step(2)
        with pytest.raises(lunco.LuncoError) as caught:
            attempt(sim)
        assert said in str(caught.value) and sim.read_ports() == plain.read_ports()
    sim.restore(saved)
    sim.spawn("/X", "ball.usda", position=(50, 0, 0))
    with pytest.raises(lunco.InputError, match="before a spawn"):
        sim.restore(saved)
    with pytest.raises(lunco.InputError, match="observer"), sim.observe([], lambda *_: sim.despawn("/X")):
        sim.step()


def test_the_callers_stage_is_not_modified(stage):
    usd = Usd.Stage.Open(stage(gravity(G) + FLYER, FILES))
    before = usd.ExportToString()
    with lunco.open(usd) as sim:
        sim.spawn("/Copy", "/Flyer", position=(0, 0, 0), velocity=(1, 0, 0))
        sim.despawn("/Flyer")
        assert sim.ports.prims() == ["/Copy"]
        assert usd.ExportToString() == before and not usd.GetRootLayer().dirty
        usd.GetPrimAtPath("/Flyer").GetAttribute("size").Set(3)
        with pytest.raises(lunco.InputError, match="has been edited"):
            sim.despawn("/Copy")


def test_the_lander_lands_the_same_beside_a_spawned_rock(stage):
    stage("", FILES)
    runs = []
    for disturbed in (False, True):
        with lunco.open(LANDER) as sim:
            sim.run(1)
            if disturbed:
                sim.spawn("/Thrown", "ball.usda", position=(500, 500, 0))
            sim.run(1)
            runs.append(sim.read_ports("/Lander*"))
    assert runs[0] == runs[1]


def test_the_manuals_example(stage):
    stage(gravity(G) + GROUND + body("Cube", "Crate", at((0, 2, 0))) + blocks("docs/running/events.md", "usda")[0])
    names = {}
    exec(blocks("docs/running/events.md", "python")[0], names)
    (event,) = names["sim"].events
    assert (event.name, event.time) == ("Touchdown", pytest.approx(math.sqrt(2 / G) + 0.25, abs=1.01 / 60))
