"""Finds the opinions behind a composed attribute: their layers, lines and variants."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pxr import Pcp, Sdf, Usd

from lunco.explain.trace import Opinion, Selection
from lunco.stage import Stage


def of_value(stage: Stage, what: str, address: str) -> list[Opinion]:
    """The strongest opinion that gives an attribute a value, if there is one."""
    for spec in _stack(stage, address):
        if any(map(spec.HasInfo, ("default", "timeSamples", "spline"))):
            return [_opinion(stage, what, address, spec, wire=False)]
    return []


def of_wire(stage: Stage, address: str) -> list[Opinion]:
    """Every opinion that edits an attribute's connections, down to the first that states them in full."""
    found = []
    for spec in _stack(stage, address):
        if spec.HasInfo("connectionPaths"):
            found.append(_opinion(stage, "wire", address, spec, wire=True))
            if spec.GetInfo("connectionPaths").isExplicit:
                break
    return found


def selections(stage: Stage, prims: Iterable[str]) -> Iterator[Selection]:
    """The variant sets of these prims and their ancestors."""
    for path in sorted({prefix for prim in prims for prefix in Sdf.Path(prim).GetPrefixes()}):
        prim = stage.usd.GetPrimAtPath(path)
        for name in prim.GetVariantSets().GetNames() if prim else ():
            choice, choices = prim.GetVariantSet(name).GetVariantSelection(), prim.GetVariantSet(name).GetVariantNames()
            yield Selection(str(path), name, choice, tuple(other for other in choices if other != choice))


def _stack(stage: Stage, address: str) -> list[Sdf.PropertySpec]:
    attribute = stage.usd.GetAttributeAtPath(address)
    return list(attribute.GetPropertyStack(Usd.TimeCode.Default())) if attribute else []


def _opinion(stage: Stage, what: str, address: str, spec: Sdf.PropertySpec, *, wire: bool) -> Opinion:
    place = stage.place_of(spec, wire=wire)
    index = stage.usd.GetPrimAtPath(address.partition(".")[0]).ComputeExpandedPrimIndex()
    arcs = " ".join(_arcs_to(index.rootNode, spec)) or str(spec.path)
    return Opinion(what, place.file, place.line, tuple(dict.fromkeys(re.findall(r"\{(.*?)\}", arcs))))


def _arcs_to(node: Pcp.NodeRef, spec: Sdf.PropertySpec) -> list[str]:
    """The paths that composition goes through to reach a spec, since a variant may hold only a reference."""
    if node.path == spec.owner.path and spec.layer in node.layerStack.layers:
        return [str(node.path)]
    for child in node.children:
        if below := _arcs_to(child, spec):
            return [str(node.path), *below]
    return []
