"""USD-native co-simulation. Start with `lunco.open`.

To run a stage: `open` gives a `Simulation`, which has `Event`s, `SimConnection`s and a `PortRegistry`.
To read a run: `Simulation.record` and `read_recording` give a `Recording`.
To add a model in Python: a `Participant` declares a `PortLayout` of `PortSpec`s, each with a `Role`. Its `Routine`s
work on a `Frame`, and its `Alarm`s give events.
Errors derive from `LuncoError`: `InputError` for bad input, and `RunError` for a fault.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from lunco.errors import InputError, LuncoError, RunError

if TYPE_CHECKING:
    from lunco.graph import (
        Alarm,
        Event,
        Frame,
        Participant,
        PortLayout,
        PortRegistry,
        PortSpec,
        Role,
        Routine,
        SimConnection,
    )
    from lunco.simulation import Recording, Simulation, open, read_recording

__all__ = [
    "Alarm",
    "Event",
    "Frame",
    "InputError",
    "LuncoError",
    "Participant",
    "PortLayout",
    "PortRegistry",
    "PortSpec",
    "Recording",
    "Role",
    "Routine",
    "RunError",
    "SimConnection",
    "Simulation",
    "open",
    "read_recording",
]


def __getattr__(name: str) -> Any:
    """USD, NumPy and the solvers are imported at first use, so that `import lunco` costs nothing."""
    if name not in __all__:
        raise AttributeError(f"module 'lunco' has no attribute '{name}'")
    package = "simulation" if name in ("Recording", "Simulation", "open", "read_recording") else "graph"
    return getattr(importlib.import_module(f"lunco.{package}"), name)


def __dir__() -> list[str]:
    return __all__
