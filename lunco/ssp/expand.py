"""Expands a program prim that names an SSP system, in memory."""

from __future__ import annotations

from pathlib import Path

from pxr import Sdf, Usd

from lunco.errors import Place
from lunco.fmi.loader import SOURCE
from lunco.ssp.author import Author
from lunco.ssp.read import SUFFIXES, read_structure
from lunco.ssp.resolve import resolve
from lunco.stage import Stage, applied_schemas


def is_system(stage: Stage, prim: Usd.Prim) -> bool:
    """Whether this is a program prim that names an `.ssp` or `.ssd`."""
    if "LunCoProgramAPI" not in applied_schemas(prim):
        return False
    asset, how = (prim.GetAttribute(name) for name in (SOURCE, "info:implementationSource"))
    value = asset.Get(stage.start) if asset else None
    named = isinstance(value, Sdf.AssetPath) and Path(value.path).suffix.lower() in SUFFIXES
    return named and (not how or how.Get() in (None, "sourceAsset"))


def expand_systems(stage: Stage) -> None:
    """Put each system's elements beneath its prim, and its connectors on it."""
    done: set[Sdf.Path] = set()
    while paths := [prim.GetPath() for prim in stage.prims if is_system(stage, prim) and prim.GetPath() not in done]:
        layers = {}
        for path in paths:
            done.add(path)
            with stage.reading(prim := stage.usd.GetPrimAtPath(path)):
                layers[path] = _expand(stage, prim, Sdf.Path(f"/_ssp{len(done)}"))
        stage.underlay(layers)


def _expand(stage: Stage, prim: Usd.Prim, root: Sdf.Path) -> tuple[Sdf.Layer, dict[str, Place]]:
    file, variant = stage.file_at(prim, SOURCE), stage.value(prim, f"{SOURCE}:subIdentifier")
    assert file
    structure = read_structure(file, stage.diagnostics, str(variant or ""))
    resolve(structure.root, stage.diagnostics)
    layer = Sdf.Layer.CreateAnonymous("system.usda")
    layer.timeCodesPerSecond, layer.defaultPrim = stage.rate, root.name
    author = Author(layer, str, lambda time: stage.start + time * stage.rate, stage.diagnostics)
    author.write(structure.root, root)
    # What the prim says of itself as a program goes for each of its FMUs.
    own = [each for each in prim.GetAuthoredAttributes() if each.GetName().startswith("lunco:program:")]
    for spec in (pending := [layer.GetPrimAtPath(root)]):
        pending += spec.nameChildren
        for attribute in own if SOURCE in spec.attributes else ():
            if (value := attribute.Get(stage.start)) is not None:
                if attribute.GetName() in spec.attributes:
                    spec.RemoveProperty(spec.attributes[attribute.GetName()])
                copy = Sdf.AttributeSpec(spec, attribute.GetName(), attribute.GetTypeName())
                copy.default, author.places[str(copy.path)] = value, stage.place(str(attribute.GetPath()))
    step = 1 / structure.tick_rate if structure.tick_rate else stage.dt
    if stage.dt > step * (1 + 1e-9):
        message = f"the system asks for a step of {step:.6g} s, but the stage's tick is {stage.dt:.6g} s"
        stage.warn(prim, message, f"Run it with --dt {step:.6g}, or author lunco:tickRate.")
    return layer, author.places
