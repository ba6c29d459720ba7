"""What the cases share."""

from __future__ import annotations

import time
from collections.abc import Callable

import lunco

REPEATS = 3


def timed(work: Callable[[], object]) -> float:
    """The best of a few runs, in seconds."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def tick_time(sim: lunco.Simulation, ticks: int) -> float:
    """Seconds, until the device is done."""
    from lunco import gpu

    start = time.perf_counter()
    sim.step(ticks)
    gpu.read(gpu.make_buffer(16), "u1")
    return (time.perf_counter() - start) / ticks


def show(case: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{case}: lunco {ours:.3g} s, {peer} {theirs:.3g} s, ratio {ours / theirs:.3g}")


def lacks_gpu(case: str) -> bool:
    """Names the adapter, or says that a case which needs a real GPU is skipped."""
    from lunco.gpu import get_device, is_software

    info, software = get_device().adapter.info, is_software()
    print(f"{case}: skipped, since {info['device']} is no GPU" if software else f"{case}: on {info['device']}")
    return software
