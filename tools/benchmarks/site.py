"""The landing site with 250,000 grains, simulated and drawn at 1080p."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

import lunco
from lunco import gpu
from lunco.render import view_from
from lunco.render.target import Target
from tools.benchmarks.timing import lacks_gpu, show

SIZE, VARIANT = (1920, 1080), "size=large"
FRAMES = 60


def _paint(sim: lunco.Simulation) -> Target:
    slots, twin = sim._engine.settled(), sim._twin
    return twin.renderer.paint(slots, sim.time, view_from(twin.sinks, slots, None, SIZE[0] / SIZE[1]), SIZE)


def _each(work: Callable[[], object]) -> float:
    """The mean seconds of a second's worth, until the device is done."""
    mark = gpu.make_buffer(16)
    gpu.read(mark, "u1")
    start = time.perf_counter()
    for _ in range(FRAMES):
        work()
    gpu.read(mark, "u1")
    return (time.perf_counter() - start) / FRAMES


def site() -> None:
    """Each second of the landing, beside the time that a frame has at 60 a second. The pictures stay on the device."""
    if lacks_gpu("site"):
        return
    with lunco.open("landing_site", variants=[VARIANT]) as sim:
        sim.step()
        _paint(sim)  # compiles
        start = sim.snapshot()
        seconds = [_each(lambda: (sim.step(), _paint(sim))) for _ in range(8)]
        show("site, a tick and its frame in the slowest second", max(seconds), "real time", sim.dt)
        print("    in each second:", ", ".join(f"{1e3 * each:.1f}" for each in seconds), "ms")
        sim.restore(start)
        sim.run(2)
        print(f"    in the third, the tick alone {_each(sim.step):.3g} s")
        rasteriser = sim._twin.renderer.rasteriser
        ours, picture = _each(lambda: _paint(sim)), _paint(sim).read()
        if not rasteriser.compute:
            print(f"    and the frame alone {ours:.3g} s")
            return
        rasteriser.compute = None
        differing = (np.abs(picture.astype(int) - _paint(sim).read()).max(axis=2) > 16).mean()
        assert differing < 0.01, "the two rasterisers draw different pictures"
        show("site, the frame alone", ours, "the raster hardware", _each(lambda: _paint(sim)))
        print(f"    {differing:.2%} of the pixels differ by over 16 levels")
