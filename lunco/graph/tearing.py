"""Finds the cycles among slots, and the few wires at which to cut them."""

from __future__ import annotations

import graphlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lunco.graph.connection import SimConnection
from lunco.graph.ports import Role

if TYPE_CHECKING:
    from networkx import DiGraph

#: For each slot that is computed, the slots that it is computed from.
Needs = Mapping[int, Collection[int]]


@dataclass(frozen=True)
class Tear:
    """A wired slot whose value is guessed, so that the rest of its loop can be computed in order."""

    slot: int
    #: It carries whole numbers or truth values, so it has no slope.
    discrete: bool
    #: A shortest cycle from it, in the direction that values flow.
    cycle: tuple[int, ...]


def _tangles(needs: Needs) -> list[DiGraph[int]]:
    """The largest sets of slots that all depend on each other."""
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError:
        import networkx  # slow to import, and most stages have no cycle

        return _cyclic_parts(networkx.DiGraph((source, slot) for slot in needs for source in needs[slot]))
    return []


def _cyclic_parts(graph: DiGraph[int]) -> list[DiGraph[int]]:
    import networkx

    parts = networkx.strongly_connected_components(graph)
    return [graph.subgraph(part).copy() for part in parts if len(part) > 1 or graph.has_edge(*part, *part)]


def _cycle(graph: DiGraph[int], first: int, onward: Collection[int]) -> tuple[int, ...]:
    """A shortest one that goes from `first` to one of `onward`."""
    import networkx

    return (first, *min((networkx.shortest_path(graph, slot, first) for slot in onward), key=len)[:-1])


def find_loops(needs: Needs, wires: Mapping[int, SimConnection]) -> Iterator[tuple[frozenset[int], tuple[Tear, ...]]]:
    """The slots of each loop, and its tears. `wires` are by sink slot, and their order alone breaks ties."""
    rank = {slot: number for number, slot in enumerate(wires)}
    for tangle in sorted(_tangles(needs), key=lambda part: min(rank[slot] for slot in part if slot in rank)):
        graph = type(tangle)()  # of its wires alone
        for slot in (slot for slot in tangle if slot in wires):
            for source in tangle.pred[slot]:
                graph.add_edges_from((each, slot) for each in ([source] if source in wires else tangle.pred[source]))
        discrete = {slot for slot in graph if _is_discrete(wires[slot], slot, tangle)}
        # Newton's method must not see a step, so a discrete value is torn wherever it is made from a real one.
        torn = {slot for slot in discrete if not discrete.issuperset(graph.pred[slot])}
        graph.remove_nodes_from(torn)
        torn |= _cut(graph, wires, rank)
        tears = (Tear(s, s in discrete, _cycle(tangle, s, tangle[s])) for s in sorted(torn, key=rank.__getitem__))
        yield frozenset(tangle), tuple(tears)


def _is_discrete(wire: SimConnection, slot: int, loop: Collection[int]) -> bool:
    inside = [source for source in wire.sources if source.slot + slot - wire.sink.slot in loop]
    return wire.sink.spec.integer or all(source.spec.integer for source in inside)


def _cut(graph: DiGraph[int], wires: Mapping[int, SimConnection], rank: Mapping[int, int]) -> set[int]:
    """Wires without which there is no cycle, none of them spare: the busiest, or those with an authored guess."""
    chosen = []
    for part in (pending := _cyclic_parts(graph)):
        merits = (
            (wires[s].seeded, len(part.pred[s]) * len(part[s]), wires[s].sink.role is not Role.RELAY, -rank[s], s)
            for s in part
        )
        chosen.append(merit := max(merits))
        part.remove_node(merit[-1])
        pending += _cyclic_parts(part)
    cut = {merit[-1] for merit in chosen}
    for *_, slot in sorted(chosen):
        if not _cyclic_parts(graph.subgraph({slot} | (set(graph) - cut))):
            cut.remove(slot)
    return cut


def late_cycles(needs: Needs, late: Needs) -> Iterator[tuple[int, ...]]:
    """Cycles through an input and a `late` output, which are their first two slots. Those inputs break them all."""
    whole = {**needs, **{slot: [*needs.get(slot, ()), *inputs] for slot, inputs in late.items()}}
    for tangle in (pending := _tangles(whole) if late else []):
        if edges := [(source, slot) for source, slot in tangle.edges if source in late.get(slot, ())]:
            source, slot = min(edges)
            yield _cycle(tangle, source, [slot])
            tangle.remove_node(source)
            pending += _cyclic_parts(tangle)
