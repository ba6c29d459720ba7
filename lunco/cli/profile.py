"""`lunco run --profile`."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from lunco.graph.profile import PASSES, WAITS, Profile, Spread
from lunco.text import counted

if TYPE_CHECKING:
    from lunco.simulation import Simulation


@contextmanager
def profiled(sim: Simulation) -> Iterator[None]:
    """Time the block's ticks, and print where their time went on stderr, also after a fault or Ctrl-C."""
    profile, notes = Profile(), []
    with ExitStack() as stack:
        if (gpu := sys.modules.get("lunco.gpu")) and gpu.get_device.cache_info().currsize:
            from lunco.gpu.meter import metered

            stack.enter_context(metered(profile))
            if "timestamp-query" not in gpu.get_device().features:
                notes.append("This GPU has no timestamps, so its passes are not timed.")
        sim._engine.time_with(profile)
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - start
            profile.collect()
            print(*_lines(profile, seconds, sim.dt), *notes, sep="\n", file=sys.stderr)


def _lines(profile: Profile, seconds: float, dt: float) -> Iterator[str]:
    ticks, spreads = profile.ticks, profile.spreads
    if not ticks:
        yield "profile: no tick was completed"
        return

    def line(name: str, spread: Spread) -> str:
        figures = spread.quantile(0.5, ticks), spread.quantile(0.95, ticks), spread.seconds / ticks
        return "".join(f"{_duration(each):>10}" for each in figures) + f"{spread.seconds / seconds:8.1%}  {name}"

    yield f"profile: {counted(ticks, 'tick')} in {_duration(seconds)}, for {ticks * dt:g} s of simulated time"
    yield f"{'median':>10}{'95%':>10}{'mean':>10}{'share':>8}"
    yield line("whole tick", profile.whole)
    for owner in sorted((owner for owner, kind in spreads if not kind), key=lambda each: -spreads[each, ""].seconds):
        yield line(f"  {owner}", spreads[owner, ""])
        yield from (line(f"    {kind}", spreads[owner, kind]) for kind in (WAITS, PASSES) if (owner, kind) in spreads)
    if profile.overlap.seconds:
        yield line("  less what threads did at the same time", profile.overlap)
    rest = max(0.0, seconds - profile.whole.seconds)
    yield f"{_duration(rest / ticks):>30}{rest / seconds:8.1%}  between ticks: writing the recording, and profiling"


def _duration(seconds: float) -> str:
    unit, size = next((each for each in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= each[1]), ("ns", 1e-9))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"
