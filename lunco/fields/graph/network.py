"""Reads what a graph authors: its nodes in their order, their connections, and the types and values of attributes."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from pxr import Sdf, Usd

from lunco.errors import InputError, refusal
from lunco.fields.graph.kinds import wgsl_type
from lunco.stage import Stage
from lunco.stage.authored import connections_of
from lunco.text import suggest

GRAPH = "NodeGraph"
_MOST_PRIMS, _DEEPEST = 2048, 16
_LARGEST = float(np.finfo(np.float32).max)


def require_bounded(stage: Stage, graph: Usd.Prim) -> None:
    prims = list(islice(Usd.PrimRange(graph, Usd.TraverseInstanceProxies()), 1, _MOST_PRIMS + 2))
    if len(prims) > _MOST_PRIMS:
        raise stage.refusal(graph, f"has over {_MOST_PRIMS:,} nodes", "Use a loop, a function or two steps.")
    for prim in prims:
        if prim.GetPath().pathElementCount - graph.GetPath().pathElementCount > _DEEPEST:
            raise stage.refusal(prim, f"lies over {_DEEPEST} levels below its graph", "Nest it less deeply.")


def members(graph: Usd.Prim) -> Iterator[Usd.Prim]:
    """Its nodes and subgraphs, but not theirs. Other prims only group them."""
    for child in graph.GetFilteredChildren(Usd.TraverseInstanceProxies()):
        yield from [child] if child.GetTypeName() in ("Shader", GRAPH) else members(child)


def side(prim: Usd.Prim, namespace: str) -> dict[str, Usd.Property]:
    """Its `inputs` or its `outputs`, by the rest of their names."""
    return {each.GetName().partition(":")[2]: each for each in prim.GetAuthoredPropertiesInNamespace(namespace)}


def spelt(width: int) -> str:
    return "float" if width == 1 else f"float{width}"


def width_of(stage: Stage, item: Usd.Property) -> int:
    if not isinstance(item, Usd.Attribute):
        raise stage.refusal(item, "is a relationship", "Author `.connect` on a float.")
    blank = np.asarray(item.GetTypeName().defaultValue)
    if item.GetTypeName().isArray or blank.dtype.kind not in "biuf" or blank.ndim > 1:
        remedy = "Author a float, or a vector of up to four."
        raise stage.refusal(item, f"is a {item.GetTypeName()}, which a graph cannot carry", remedy)
    return int(blank.size)


def literal(stage: Stage, attribute: Usd.Attribute, width: int) -> str | None:
    """Its value as WGSL, if it has one."""
    if (found := stage.vector(attribute.GetPrim(), attribute.GetName(), width)) is None:
        return None
    if max(map(abs, found)) > _LARGEST:
        raise stage.refusal(attribute, "is too large for a 32-bit float", "Author a finite value, below 3.4e38.")
    return f"{wgsl_type(width)}({', '.join(map(repr, found))})"


def wire_error(stage: Stage, item: Usd.Property, message: str, remedy: str) -> InputError:
    return refusal(message, remedy, stage.place(str(item.GetPath()), wire=True))


def source_of(stage: Stage, attribute: Usd.Attribute) -> Sdf.Path | None:
    if len(sources := connections_of(stage, attribute)) > 1:
        raise wire_error(stage, attribute, f"has {len(sources)} sources", "Connect one. An ND_add node sums two.")
    return Sdf.Path(sources[0]) if sources else None


def stray(stage: Stage, attribute: Usd.Attribute, source: Sdf.Path, graph: Usd.Prim) -> InputError:
    """For a connection whose source is neither a node of its graph nor that graph."""
    if not stage.usd.GetPrimAtPath(source.GetPrimPath()):
        remedy = suggest(source.GetPrimPath().name, (each.GetName() for each in members(graph)))
        return wire_error(stage, attribute, f"its source {source} is on no prim of the stage", remedy)
    if source.HasPrefix(graph.GetPath()):
        remedy = "Connect to an output of a node, or of the subgraph that holds it."
        return wire_error(stage, attribute, f"its source {source} is on no node of {graph.GetPath()} itself", remedy)
    remedy = f"Give {graph.GetPath()} an input, wire that from there, and connect this to that input."
    return wire_error(stage, attribute, f"its source {source} is outside its graph", remedy)


def needed(stage: Stage, graph: Usd.Prim, nodes: Mapping[Sdf.Path, Usd.Prim]) -> list[Sdf.Path]:
    """Those of `nodes` on which the graph's outputs depend, each after its sources."""

    def sources(prim: Usd.Prim, namespace: str) -> list[Sdf.Path]:
        wired = (each for each in side(prim, namespace).values() if isinstance(each, Usd.Attribute))
        return [path.GetPrimPath() for each in wired for path in each.GetConnections() if path.GetPrimPath() in nodes]

    before, waiting = dict[Sdf.Path, list[Sdf.Path]](), sources(graph, "outputs")
    while waiting:
        if (path := waiting.pop()) not in before:
            before[path] = sources(nodes[path], "inputs")
            waiting += before[path]
    try:
        return list(graphlib.TopologicalSorter(before).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1]
        remedy = "Break it. A loop's accumulator, or lunco_previous, carries a value round."
        message = f"is in a cycle: {' → '.join(path.name for path in cycle)}"
        raise stage.refusal(nodes[cycle[0]], message, remedy) from None
