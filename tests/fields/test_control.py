"""Reset, pause, ownership, and what becomes of textures in a snapshot, a spawn or a reload."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from lunco.simulation import assemble
from lunco.viewer.live import Live
from tests.fields.kit import AFFINE, COUNT, HERE, red, rule, simulation, step, texture, update
from tests.helpers import prim, program, usda, wire

SEED = update("Seed", "T", "float inputs:add = 10", file="Affine", on_reset=True)
COUNTER = texture("T") + simulation(SEED, COUNT)
#: The same as a component, whose seed is an input.
PART = prim("Xform", "Part", "float inputs:seed = 10", COUNTER.replace("</", "</Part/")).replace(
    "float inputs:add = 10", wire("add", "/Part.inputs:seed", kind="float")
)
FILES = {**AFFINE, "part.usda": usda(PART, defaultPrim='"Part"')}


def state(sim, root=""):
    (value,) = np.unique(red(sim, f"{root}/T"))
    return value, sim.read(f"{root}/Sim.outputs:step")


def test_a_reset_clears_what_is_listed_or_written_and_leaves_what_is_only_read(simulate):
    names = ["T", "Listed", "Cleared", "Copied", "Source", "Apart"]
    idle = "bool inputs:enabled = false"
    steps = step("Clear", "C", "Cleared", idle), step("Copy", "D", "Copied", "rel lunco:step:source = </Source>")
    body = "".join(texture(name, (2, 2), "r32float", "double4 lunco:texture:clear = (1, 0, 0, 0)") for name in names)
    sim = simulate(body + simulation(SEED, COUNT, *steps, lines=["rel lunco:simulation:textures = </Listed>"]), AFFINE)
    sim.step(2)
    for name in names:
        sim.texture(f"/{name}").write(np.full((2, 2), 7))
    sim.texture_simulation("/Sim").reset()
    assert [red(sim, f"/{name}")[0, 0] for name in names] == [10, 1, 1, 1, 7, 7]
    assert (sim.texture_simulation("/Sim").steps, sim.tick) == (0, 2)


def test_the_ports_pause_it_and_reset_it_on_a_rising_edge(simulate, runner):
    sim = simulate(COUNTER, AFFINE, runner=runner)
    for paused, reset, expected in [(0, 0, 3), (1, 0, 3), (1, 1, 0), (0, 1, 3), (0, 0, 6), (0, 1, 3)]:
        sim.write("/Sim.inputs:paused", paused)
        sim.write("/Sim.inputs:reset", reset)
        sim.step(3)
        assert state(sim) == (10 + expected, expected)


@pytest.mark.parametrize("ticks", [0, 2])
def test_python_pauses_steps_writes_and_resets_also_at_time_0(simulate, ticks):
    sim = simulate(COUNTER, AFFINE)
    sim.step(ticks)
    run = sim.texture_simulation("/Sim")
    run.step()
    run.paused = True
    run.step()
    assert run.paused and state(sim) == (12 + ticks, 2 + ticks)
    sim.texture("/T").write(np.full((8, 8), 50))
    sim.write("/Sim/Seed.inputs:add", 20)
    assert state(sim) == (50, 2 + ticks)
    run.reset()
    assert state(sim) == (20, 0)
    sim.step(3)
    assert state(sim) == (20, 0)


def test_a_seed_follows_a_write_at_time_0(simulate):
    sim = simulate(COUNTER, AFFINE)
    assert state(sim) == (10, 0)
    sim.write("/Sim/Seed.inputs:add", 20)
    assert state(sim) == (20, 0)


def test_two_references_are_independent_runs(simulate):
    sim = simulate("".join(prim("Xform", name, meta="references = @part.usda@") for name in "AB"), FILES)
    sim.write("/B.inputs:seed", 100)
    sim.step(2)
    sim.texture_simulation("/A/Sim").reset()
    sim.texture_simulation("/B/Sim").paused = True
    sim.step(3)
    assert (state(sim, "/A"), state(sim, "/B")) == ((13, 3), (102, 2)) and not sim.diagnostics


def test_neither_batching_nor_the_runner_nor_a_restore_changes_a_bit(simulate):
    stir = "fract(load_wrap(previous, texel + 1) * 1.7 + random(texel, run.step) * parameters.clock)"
    stirring = update("Stir", "T", "int lunco:step:repeat = 3", wire("clock", "/Clock.outputs:y"))
    pulse = "double inputs:reset.timeSamples = {3: 0, 4: 1, 12: 1, 13: 0}"
    body = texture("T") + program("Clock", "Clock.mo") + simulation(stirring, lines=[pulse])
    files, ends = {"Stir.wgsl": rule(stir, "struct Parameters { clock: f32 }")}, []
    for runner, batches in [("c", [20]), ("python", [1] * 20), ("c", [7, 13])]:
        sim = simulate(body, files, {"timeCodesPerSecond": 60}, runner=runner)
        for ticks in batches:
            saved = sim.snapshot()
            sim.step(ticks)
            last = red(sim)
        ends.append(last)
        sim.restore(saved)
        sim.step(ticks)
        ends.append(red(sim))
        assert sim.read("/Sim.outputs:step") == 16
    assert len(np.unique(ends[0])) == 64 and all(np.array_equal(end, ends[0]) for end in ends)


@pytest.mark.parametrize("ticks", [0, 3])
def test_a_spawned_simulation_is_seeded_through_its_wires_and_the_others_go_on(simulate, ticks):
    sim = simulate(COUNTER, FILES)
    sim.step(ticks)
    sim.texture_simulation("/Sim").step()
    sim.spawn("/New", "part.usda", values={"inputs:seed": 70})
    assert (state(sim), state(sim, "/New")) == ((11 + ticks, 1 + ticks), (70, 0))
    sim.write("/Sim.inputs:paused", 0)
    sim.step(2)
    assert state(sim, "/New") == (72, 2)
    sim.despawn("/New")
    sim.step()
    assert state(sim) == (14 + ticks, 4 + ticks)


def test_a_saved_update_takes_over_and_a_broken_one_is_reported_once(stage):
    path = stage(texture("T") + simulation(update("Add", "T")), {"Add.wgsl": rule(f"{HERE} + 1.0")})
    live, clock = Live(lambda values: assemble(path, values=values)), itertools.count(0, 10)
    fields = live.twin.fields
    for added, errors, expected in [("+ 1.0", 0, 1), ("+ 10.0", 0, 11), ("+ nothing", 1, 21), ("+ 100.0", 0, 121)]:
        Path("Add.wgsl").write_text(rule(f"{HERE} {added}"))
        for _ in range(3):
            live.update(next(clock))
        live.step()
        assert len(live.errors) == errors and (fields.textures["/T"].read() == expected).all()
        assert all("Add.wgsl:3: /Sim/Add" in str(error) for error in live.errors)
    live.close()
