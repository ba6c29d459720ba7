"""The shipped lander: its tick over the floor, its memory over a long run, and a fleet of it recorded."""

from __future__ import annotations

import copy
import functools
import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import lunco
from lunco.graph.profile import Profile
from lunco.rigid.world import World
from tools.benchmarks.timing import show

TICKS = 1200
_STATUS = Path("/proc/self/status")


def _in_turns(*works: Callable[[], object]) -> list[float]:
    """The least CPU time of each, over all threads."""

    def cpu_time(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return list(np.min([[cpu_time(work) for work in works] for _ in range(9)], axis=0))


def _bare_ticks(sim: lunco.Simulation) -> list[Callable[[], float]]:
    """For each tick: what takes it again from lunco's state, with its loads held, and times `mj_step`."""
    import mujoco

    world = next(each for each in sim._twin.participants if isinstance(each, World))
    model, data = world.built.model, world.built.data
    bare, ticks, errors = mujoco.MjData(model), [], []

    def again(model: object, state: dict[str, np.ndarray]) -> float:
        for name, value in state.items():
            setattr(bare, name, value)
        start = time.perf_counter()
        mujoco.mj_step(model, bare, world.scene.substeps)
        return time.perf_counter() - start

    for _ in range(TICKS):
        state = {name: getattr(data, name).copy() for name in ("qpos", "qvel", "qacc_warmstart")}
        sim.step()
        state |= {name: getattr(data, name).copy() for name in ("xfrc_applied", "qfrc_applied", "eq_active")}
        ticks.append(functools.partial(again, copy.copy(model), state))
        ticks[-1]()
        errors.append(np.abs(bare.qpos - data.qpos).max())
    assert np.median(errors) < 1e-4 and max(errors) < 0.02  # MuJoCo's own contacts give way at touchdown
    return ticks


def whole_tick() -> None:
    """The 20 s of the landing, beside its bare MuJoCo steps and the time that its models take.

    They take turns every half second of it, and the best of several times counts for each half second.
    """
    with lunco.open("lander") as sim:
        start, bare, turns = sim.snapshot(), _bare_ticks(sim), []
        for _ in range(15):
            sim.restore(start)
            times = []
            for first in range(0, TICKS, 30):
                began = time.perf_counter()
                sim.step(30)
                times.append([time.perf_counter() - began, sum(tick() for tick in bare[first : first + 30])])
            sim.restore(start)
            for row in times:
                sim._engine.time_with(profile := Profile())
                sim.step(30)
                profile.collect()
                row.append(sum(each.seconds for (owner, _), each in profile.spreads.items() if owner.startswith("/")))
            sim._engine.time_with(None)
            turns.append(times)
    ours, steps, models = np.min(turns, axis=0).sum(axis=0) / TICKS
    print(f"lander: a tick's mj_step calls take {steps:.3g} s, and its models {models:.3g} s")
    show("lander, a tick", ours, "those alone", steps + models)


def _resident_sizes() -> list[float]:
    """In MiB. The shipped battery would be empty after 3.8 of the 4.6 hours."""
    sizes = []
    with lunco.open("lander", values={"/Lander/Power/Battery.inputs:capacity": 40}) as sim:
        for ticks in (1000, 999_000):
            sim.step(ticks)
            sizes.append(int(_STATUS.read_text().partition("VmRSS:")[2].split()[0]) / 1024)
        assert sim.tick == 1_000_000 and sim.read("/Lander.outputs:speed") < 0.01
    return sizes


def million_ticks() -> None:
    """In a new process, since what other cases have freed could hide growth."""
    if not _STATUS.exists():
        print("endurance: skipped, since it needs Linux's /proc")
        return
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        first, last = pool.apply(_resident_sizes)
    print(f"endurance: {last:.1f} MiB after a million ticks, {first:.1f} MiB after 1,000, ratio {last / first:.4g}")


def recorded_fleet() -> None:
    """The landing of ten landers, with 1,000 of their scalar outputs recorded at each tick, and with none."""
    landers = [
        f'def Xform "L{n}" (references = @lunco://stages/lander.usda@)\n{{\n'
        f"double3 xformOp:translate = ({12 * (n % 4)}, {62.3 + n / 10}, {12 * (n // 4)})\n}}"
        for n in range(10)
    ]
    site = 'def Xform "Site" (references = @lunco://stages/components/site.usda@)\n{\n}'
    Path("fleet.usda").write_text("\n".join(['#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Y"\n)', site, *landers, ""]))
    with lunco.open("fleet.usda") as sim:
        start, first = sim.snapshot(), sim.read_ports()
        sim.step(TICKS)
        last = sim.read_ports()
        outputs = [address for address, value in last.items() if ".outputs:" in address and isinstance(value, float)]
        addresses = sorted(outputs, key=lambda address: last[address] == first[address])[:1000]  # those that move

        def alone() -> None:
            sim.restore(start)
            sim.step(TICKS)

        def recorded(name: str) -> None:
            sim.restore(start)
            with sim.record_to(name, addresses):
                sim.step(TICKS)

        names = "fleet.csv", "fleet.parquet"
        theirs, *ours = _in_turns(alone, *(functools.partial(recorded, name) for name in names))
    for name, seconds in zip(names, ours, strict=True):
        found = dict(lunco.read_recording(name))
        assert len(addresses) == 1000 and all(found[address][-1] == last[address] for address in addresses)
        show(f"fleet, a tick recorded to {name}", seconds / TICKS, "not recorded", theirs / TICKS)
