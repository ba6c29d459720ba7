"""The solvers that work beside the rigid one, inside its substeps.

Each is a package here. Its `__init__` has `KINDS`, the types and API schemas that call for it, and imports no solver.
It may also have `FLAGS`, attributes that call for it where they are true.
Its module `read` has `read_parts(stage, scene, prims)`, and is imported only for a stage that has such prims.
"""

from __future__ import annotations

import importlib
import pkgutil
from typing import TYPE_CHECKING

from pxr import Usd

from lunco.stage import Stage, applied_schemas

if TYPE_CHECKING:
    from lunco.rigid.part import Part
    from lunco.rigid.scene import Scene


def find_solvers(stage: Stage) -> dict[str, list[Usd.Prim]]:
    """The prims that call for each solver that the stage needs, by its package."""
    packages = sorted(found.name for found in pkgutil.iter_modules(__path__, f"{__name__}.") if found.ispkg)
    package_of = {kind: name for name in packages for kind in importlib.import_module(name).KINDS}
    flags = {flag: name for name in packages for flag in getattr(importlib.import_module(name), "FLAGS", ())}
    prims: dict[str, list[Usd.Prim]] = {name: [] for name in packages}
    for prim in stage.prims:
        for name in {package_of[kind] for kind in (prim.GetTypeName(), *applied_schemas(prim)) if kind in package_of}:
            prims[name].append(prim)
        for name in (name for flag, name in flags.items() if prim.HasAttribute(flag) and prim.GetAttribute(flag).Get()):
            prims[name] += [prim] * (prim not in prims[name][-1:])
    return {name: found for name, found in prims.items() if found}


def read_solvers(stage: Stage, scene: Scene, found: dict[str, list[Usd.Prim]]) -> list[Part]:
    readers = ((importlib.import_module(f"{name}.read").read_parts, prims) for name, prims in found.items())
    return [part for read, prims in readers for part in read(stage, scene, prims)]
