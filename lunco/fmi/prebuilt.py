"""FMUs that were built elsewhere, and a record of those that a stage has asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Order:
    """What an FMU is built from: Modelica files or an `.fmu` with sources, and all else that decides it."""

    files: tuple[Path, ...]
    terms: str = ""


@dataclass(frozen=True)
class Build:
    #: Gives the unpacked FMU, compiling it if need be.
    folder: Callable[[], Path]
    #: Every file that went into it.
    read: frozenset[Path]


@dataclass(frozen=True)
class Builds:
    #: These stand in for compiling. They are foreign code, whatever their descriptions say.
    ready: Mapping[Order, Build] = field(default_factory=dict)
    asked: dict[Order, Build] = field(default_factory=dict)
