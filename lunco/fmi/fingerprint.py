"""Finds out whether an FMU's serialised state is fit to be hashed."""

from __future__ import annotations

import os
from contextlib import closing

from lunco.errors import RunError
from lunco.fmi.description import Description
from lunco.fmi.hosting import PREFIX, Hosting
from lunco.fmi.instance import Instance

#: With these, glibc and macOS give other addresses, and other bytes in memory that was never written.
_HEAPS = (
    (("MALLOC_PERTURB_", "85"),),
    (("MALLOC_PERTURB_", "170"), ("MALLOC_MMAP_THRESHOLD_", "0"), ("MallocPreScribble", "1")),
)


def why_unhashed(instance: Instance, description: Description, hosting: Hosting) -> str:
    """Empty if it is fit. Another tool's FMU is tried in two further processes, so that the run's own is left alone."""
    if not hosting.hash_state:
        return f"{PREFIX}hashState is off"
    if not (hosting.interface.can_roll_back and hosting.interface.can_serialize):
        return "it cannot serialise its state"
    if description.own:
        return ""
    if not hosting.can_snapshot:
        return f"{PREFIX}rollback is never"
    if os.name != "posix":
        return "its serialised state can be tried only in a worker process"
    states = set()
    try:
        for heap in _HEAPS:
            with closing(instance.double(heap)) as other:
                states.add(other.serialised())
                other.restore(other.save())
                states.add(other.serialised())
    except RunError as error:
        return f"a trial of saving its state failed: {error}"
    return "" if len(states) == 1 else "its serialised state holds pointers, padding or a random seed"
