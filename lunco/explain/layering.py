"""Puts the nodes of a directed graph into columns, so that most edges point right and are short."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping

import networkx


def pieces(nodes: Iterable[str], edges: Iterable[tuple[str, str]]) -> list[list[str]]:
    """The sets of nodes that edges hold together, largest first."""
    graph = networkx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return sorted(map(sorted, networkx.connected_components(graph)), key=lambda piece: (-len(piece), piece))


def columns(
    nodes: Iterable[str], weights: Mapping[tuple[str, str], float], undirected: Iterable[tuple[str, str]]
) -> dict[str, int]:
    """No edge stays within a column, unless it joins a node to itself. A cycle turns back at its light edges."""
    graph = networkx.DiGraph()
    graph.add_nodes_from(sorted(nodes))
    graph.add_weighted_edges_from((*edge, weight) for edge, weight in sorted(weights.items()) if edge[0] != edge[1])
    for first, second in sorted(undirected):
        if first != second:
            graph.add_weighted_edges_from(
                (*edge, 0) for edge in ((first, second), (second, first)) if not graph.has_edge(*edge)
            )
    knots = networkx.condensation(graph)
    members = networkx.get_node_attributes(knots, "members")
    order = [node for knot in networkx.topological_sort(knots) for node in _untie(graph, members[knot])]
    rank = {node: number for number, node in enumerate(order)}
    near = {node: {*graph.pred[node], *graph.succ[node]} for node in order}
    before = {node: [other for other in near[node] if rank[other] < rank[node]] for node in order}
    column: dict[str, int] = {}
    for node in order:
        column[node] = max((column[other] + 1 for other in before[node]), default=0)
    for node in reversed(order):  # a node with more edges out than in moves up to its users
        after = near[node].difference(before[node])
        if len(after) > len(before[node]):
            column[node] = min(column[other] for other in after) - 1
    return column


def _untie(graph: networkx.DiGraph, knot: set[str]) -> list[str]:
    """Order a strongly connected set: next comes the node on which the least weight still arrives."""
    arriving = {node: sum(e["weight"] for other, e in graph.pred[node].items() if other in knot) for node in knot}
    # Among equals: one that is fed from outside, else the first to be reached.
    fed = {node: any(other not in knot for other in graph.pred[node]) for node in knot}
    queue = [(arriving[node], not fed[node], len(knot), node) for node in knot]
    heapq.heapify(queue)
    order: list[str] = []
    while queue:
        node = heapq.heappop(queue)[-1]
        if arriving.pop(node, None) is None:
            continue
        order.append(node)
        for other, edge in graph.succ[node].items():
            if other in arriving:
                arriving[other] -= edge["weight"]
                heapq.heappush(queue, (arriving[other], not fed[other], len(order), other))
    return order
