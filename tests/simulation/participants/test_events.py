import dataclasses

import numpy as np
import pytest

import lunco
from tests.helpers import prim, wire

DT = 0.1
TRIGGER = "/E.inputs:trigger"
# Up on ticks 2-3, 6-10 and 13-16.
UP = [0, 0, 1, 1, 0, 0, 1, 0.5, 1, 1, 1, 0.49, 0, 1, 1, 1, 1, 0]
PULSES = "double inputs:trigger.timeSamples = {" + ", ".join(f"{k}: {up}" for k, up in enumerate(UP)) + "}"
CODES = {"timeCodesPerSecond": 10, "endTimeCode": len(UP)}


def event(*lines, name="E"):
    return prim("LunCoEvent", name, *lines)


def ticks(sim):
    return [each.tick for each in sim.events]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ((), [2, 6, 13]),
        (("bool lunco:event:latched = 1",), [2]),
        (("double lunco:event:qualificationTime = 0.3",), [9, 16]),
        (("float lunco:event:qualificationTime = 0.31",), [10]),
        (("double lunco:event:qualificationTime = 0.2", "bool lunco:event:latched = 1"), [8]),
        (("double lunco:event:qualificationTime = inf",), []),
    ],
)
@pytest.mark.parametrize("batch", [1, 18])
def test_qualification_and_latching(simulate, runner, lines, expected, batch):
    pulses = PULSES.replace(": 0.5", ": 0.51")  # a tick's time is not exactly its sample's
    sim = simulate(event(pulses, *lines), metadata=CODES, dt=DT, runner=runner)
    with sim.record("/E.outputs:count") as recording:
        for _ in range(len(UP) // batch):
            sim.step(batch)
    assert ticks(sim) == expected and not sim.diagnostics
    assert recording["/E.outputs:count"].tolist() == [sum(t <= k for t in expected) for k in range(len(UP) + 1)]
    assert sim.read("/E.outputs:active") == any("latched" in line for line in lines)


def test_an_event_is_frozen_and_ordered_by_prim(simulate):
    named = event(
        "double inputs:trigger = 0.5", 'token lunco:event:name = "go"', 'token lunco:event:severity = "error"'
    )
    sim = simulate(named + event(wire("inputs:trigger", "/E.outputs:active"), name="A"))
    assert sim.events == (lunco.Event(0, 0, "A", "/A", "", "info"), lunco.Event(0, 0, "go", "/E", "", "error"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        sim.events[0].tick = 1


def test_a_tick_counts_as_it_was_when_it_advanced(simulate, runner):
    sim = simulate(event(), runner=runner)
    for tick in (0, 3):
        sim.write(TRIGGER, 1)
        assert ticks(sim) == [tick] and sim.read("/E.outputs:count") == 1
        sim.release(TRIGGER)
        sim.step(3)
        assert not sim.events and sim.read("/E.outputs:count") == 0


def test_snapshots_go_back_and_forward(simulate, runner):
    sim = simulate(event(PULSES, "double lunco:event:qualificationTime = 0.2"), metadata=CODES, dt=DT, runner=runner)
    saved = []
    for _ in UP:
        saved.append(sim.snapshot())
        sim.step()
    for tick in (7, 15, 0, 8, 9):
        sim.restore(saved[tick])
        assert ticks(sim) == [t for t in (8, 15) if t <= tick]
        sim.step(len(UP) - tick)
        assert ticks(sim) == [8, 15] and sim.read("/E.outputs:count") == 2


class Blinkers(lunco.Participant):
    """The first `lit` of its alarms are up on odd ticks."""

    name, count, lit = "blinkers", 40_000, 3

    def declare(self, ports):
        self.first = ports.allocate([0.0] * self.count)

    def alarms(self):
        return [lunco.Alarm(self.first + k, "/B", f"{k:05}", other="/C") for k in reversed(range(self.count))]

    def advance(self):
        return lunco.Routine(lambda frame: np.copyto(frame.slots[self.first :][: self.lit], 1 - frame.tick % 2))


def test_many_alarms(simulate, runner):
    sim = simulate("", runner=runner, participants=[lambda _: [Blinkers()]])
    sim.step(601)
    assert [(each.tick, int(each.name), each.other) for each in sim.events] == [
        (tick, k, "/C") for tick in range(1, 602, 2) for k in range(Blinkers.lit)
    ]


def test_run_reports_events_on_stderr(stage, cli):
    outcome = cli("run", stage(event(PULSES, "bool lunco:event:latched = 1"), **CODES), "--dt", DT)
    assert outcome.err == "event at 0.2 s (tick 2): info: E: /E\n" and outcome.out.startswith("time,")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('token lunco:event:severity = "warn"', "warning"),
        ("double lunco:event:qualificationTime = -1", "Author 0 or more"),
        ("int lunco:event:name = 3", "lunco:event:name"),
        (wire("inputs:trigger", "/Nothing.outputs:y"), "no prim of the stage"),
    ],
)
def test_bad_events(refused, line, said):
    assert said in refused(event(line))
