"""What a run is asked to do, and what it tells: a `Begun`, a `Tick` for each tick from 0, and an `End`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lunco.errors import Diagnostic


@dataclass(frozen=True)
class Way:
    """One way to run a stage."""

    name: str
    runner: Literal["c", "python"]
    #: The ticks in each step, in turn and then from the first again. The whole state is hashed between steps.
    batches: tuple[int, ...] = (1,)
    #: Whether a picture is drawn between steps.
    renders: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    #: Whether heavy models are stepped on several threads.
    threaded: bool = False
    #: From this tick on it takes single steps, and draws no more.
    narrow_from: int | None = None


@dataclass(frozen=True)
class Job:
    stage: str
    #: For `assemble`.
    options: Mapping[str, Any]
    ticks: int
    #: Whether the run's own messages are shown.
    verbose: bool = False


@dataclass(frozen=True)
class Begun:
    runner: str
    renders: bool
    #: What it was asked to do and could not, with the reason.
    missing: tuple[str, ...]
    #: For each FMU: why only its variables are hashed, or nothing.
    fmus: Mapping[str, str]


@dataclass(frozen=True)
class Tick:
    #: None in a tick that a fault has cut short.
    slots: bytes | None
    #: None within a batch.
    digests: dict[tuple[str, str], bytes] | None = None
    #: The strings and binaries in the slots, by their handles.
    texts: Mapping[float, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class End:
    #: "stopped" is by a model's wish, "unable" is for want of a compiler or an adapter, and "refused" is bad input.
    kind: Literal["done", "stopped", "fault", "crash", "unable", "refused"]
    text: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
