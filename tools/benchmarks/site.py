"""The landing site with 250,000 grains, simulated and drawn at 1080p."""

from __future__ import annotations

import time

import lunco
from lunco import gpu
from lunco.render import view_from
from tools.benchmarks.timing import lacks_gpu, show, tick_time

SIZE, FRAMES, VARIANT = (1920, 1080), 20, "size=large"


def _frame_time(sim: lunco.Simulation, *, stepping: bool, without: str = "") -> float:
    """Seconds, until the picture is on the device."""
    sinks, mark = sim._twin.sinks, gpu.make_buffer(16)
    paths = [sinks.scene.nodes[gprim.node].path for gprim in sinks.scene.gprims]
    only = [n for n, path in enumerate(paths) if not path.startswith(without)] if without else None
    for frame in range(FRAMES + 1):
        if frame == 1:  # the first compiles
            gpu.read(mark, "u1")
            start = time.perf_counter()
        sim.step(int(stepping))
        slots = sim._engine.settled()
        sim._twin.renderer.paint(slots, sim.time, view_from(sinks, slots, None, SIZE[0] / SIZE[1]), SIZE, only)
    gpu.read(mark, "u1")
    return (time.perf_counter() - start) / FRAMES


def site() -> None:
    """During the burn, beside the time that a frame has at 60 a second."""
    if lacks_gpu("site"):
        return
    with lunco.open("landing_site", variants=[VARIANT]) as sim:
        sim.run(3)
        show("site, a tick and its frame", _frame_time(sim, stepping=True), "real time", sim.dt)
        print(f"    the tick {tick_time(sim, FRAMES):.3g} s, the frame {_frame_time(sim, stepping=False):.3g} s")
        bare = _frame_time(sim, stepping=False, without="/Site/Gravel")
        print(f"    the frame without the grains {bare:.3g} s")
