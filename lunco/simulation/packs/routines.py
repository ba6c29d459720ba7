"""lunco's own C, as the libraries that a pack carries."""

from __future__ import annotations

import functools
import importlib
import os
import pkgutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL
from pathlib import Path
from typing import Any

from lunco.fmi.mailbox import host_library
from lunco.graph.crew import crew_library
from lunco.graph.profile import clock_library
from lunco.graph.tape import kernel
from lunco.native import digest
from lunco.simulation.participants.allocation import allocation_library
from lunco.simulation.participants.events import trigger_library
from lunco.simulation.provenance.manifest import versions

_PACKAGE = Path(__file__).parents[2]


@functools.cache
def fingerprint() -> str:
    """A hash of their sources, and of the libraries whose headers they include."""
    sources = sorted(file for file in _PACKAGE.rglob("*.[ch]") if not file.is_relative_to(_PACKAGE / "modelica"))
    return digest(*(file.read_bytes() for file in sources), *(versions().get(x, "") for x in ("mujoco-core", "fmpy")))


def build_routines(*, rigid: bool) -> list[Path]:
    """Each library, in a folder that is named by its key. With `rigid`, those of every solver, since a later
    layer or spawn may need one that the stage does not.
    """
    loaders: list[Callable[[], CDLL]] = [kernel, crew_library, clock_library, host_library]
    loaders += [trigger_library, allocation_library]
    if rigid:
        from lunco.rigid.world import load_hooks

        loaders += [functools.partial(load_hooks, code) for code in rigid_sources()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda load: Path(load()._name), loaders))


def rigid_sources() -> list[Path]:
    from lunco.rigid.part import Part

    for package in ("rigid", "solvers"):
        for module in pkgutil.walk_packages([str(_PACKAGE / package)], f"lunco.{package}."):
            importlib.import_module(module.name)
    importlib.import_module("lunco.swarm.on_cpu")
    codes = {part.code for part in _kinds_of(Part) if part.code and part.code.is_relative_to(_PACKAGE)}
    return sorted({_PACKAGE / "rigid" / "world.c", *codes})


def _kinds_of(kind: type[Any]) -> Iterator[Any]:
    for each in kind.__subclasses__():
        yield from (each, *_kinds_of(each))
