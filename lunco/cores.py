"""How many things this process can do at once."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ROOT = Path("/")
#: The tape's thread wakes each helper in turn, and each spins for a moment, so more would seldom pay.
_MOST_THREADS = 8


def usable_cores() -> int:
    """Those that it may run on, or fewer under a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_quotas()])


def default_threads() -> int:
    """For heavy models."""
    return min(usable_cores(), _MOST_THREADS)


def _quotas() -> Iterator[int]:
    """In cores, of its Linux control group and of those above it, in versions 1 and 2."""
    try:
        groups = os.fsdecode((_ROOT / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in groups if line.count(":") >= 2):
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (_ROOT / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no quota is "max", or -1
                quota, period = (int(word) for name in names for word in (folder / name).read_bytes().split())
                if quota > 0:
                    yield math.ceil(quota / period)
