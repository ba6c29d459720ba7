"""Gathers a stage's programs, and the wires between them, into a tree of elements."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pxr import Usd

from lunco.errors import Diagnostic, InputError, Place, refusal
from lunco.fmi import Program
from lunco.graph import Port, PortRegistry, Role, SimConnection
from lunco.graph.connection import Strand
from lunco.graph.conversion import measure_of
from lunco.ssp.components import Components
from lunco.ssp.read import tick_rate
from lunco.ssp.system import TEXTS, Connector, Element, Link, Structure, Value, unique
from lunco.ssp.tree import Tree
from lunco.stage import AuthoredPort, Stage

_MOST_SAMPLES = 1_000_000
_TYPES = {"number": "Real", "string": "String", "binary": "Binary"}


@dataclass(frozen=True)
class Graph:
    """What an export needs of an assembled stage."""

    stage: Stage
    ports: PortRegistry
    authored: Mapping[str, AuthoredPort]
    wires: Sequence[SimConnection]
    programs: Sequence[Program]
    #: The caller's values.
    held: Sequence[tuple[Port, Sequence[float]]]


def gather(graph: Graph, scratch: Path) -> Structure:
    """What SSP cannot say is reported in the stage's diagnostics. `scratch` must outlive the result."""
    if not graph.programs:
        raise refusal("has no program, so there is nothing to export", "Add one.", Place(graph.stage.file))
    return _Gatherer(graph, scratch).structure()


class _Gatherer:
    """Works slot by slot, since an SSP connection carries one variable."""

    def __init__(self, graph: Graph, scratch: Path) -> None:
        self._graph, self._stage, self._ports = graph, graph.stage, graph.ports
        self._components = Components(graph.stage, graph.ports, graph.programs, scratch)
        held = {slot: x for port, values in graph.held for slot, x in zip(port.slots, values, strict=True)}
        self._values = dict(enumerate(graph.ports.initial_slots().tolist())) | held
        self._strands = {s.sink: (s, wire) for wire in graph.wires for s in wire.strands() if s.sink not in held}
        self._given, self._signals = set(held), dict[int, tuple[AuthoredPort, int]]()
        for address, item in graph.authored.items():
            if (item.value, item.strings) != (None, None) and (port := graph.ports.find(address)):
                self._given.update(port.slots)
                if item.signal and not item.sources:
                    self._signals |= {slot: (item, n) for n, slot in enumerate(port.slots) if slot not in held}
        self._relays = self._find_relays()
        #: The connector that has the value of a slot.
        self._sources: dict[int, Connector] = {}
        self._changes: dict[str, list[str]] = defaultdict(list)

    def _find_relays(self) -> dict[int, Port]:
        """Those that lead to or from a program. A system's parameter is a relay too."""
        ours = self._components.variable_at
        relays = {
            slot: port
            for port in self._ports
            if port.role is Role.RELAY or (port.role is Role.PARAMETER and port.spec.computed and port.slot not in ours)
            for slot in port.slots
        }
        sources, readers = defaultdict(list), defaultdict(list)
        for strand, _ in self._strands.values():
            for source in strand.sources:
                sources[strand.sink].append(source)
                readers[source].append(strand.sink)
        found = dict.fromkeys(ours)
        for neighbours in (readers, sources):
            for slot in (pending := list(found)):
                fresh = [other for other in dict.fromkeys(neighbours[slot]) if other in relays and other not in found]
                found |= dict.fromkeys(fresh)
                pending += fresh
        return {slot: relays[slot] for slot in sorted(found) if slot in relays}

    def structure(self) -> Structure:
        stage, components = self._stage, self._components
        top = self._grow()
        tree, read = self._tree, {source for strand, _ in self._strands.values() for source in strand.sources}
        self._sources |= {slot: each for slot, each in components.variable_at.items() if slot not in components.taking}
        sinks = {}
        for slot, port in self._relays.items():
            name = port.spec.name + (f"[{slot - port.slot + 1}]" if port.width > 1 else "")
            relay = Connector(name, "output" if port.spec.outward else "input", _TYPES[port.spec.content])
            sinks[slot] = self._sources[slot] = tree.connector(tree.system(port.prim), relay)
        arrays: dict[Connector, list[int]] = defaultdict(list)
        for slot in components.taking:
            variable = components.variable_at[slot]
            if variable.array:
                arrays[variable].append(slot)
            elif slot in read:  # an input is no source in SSP, so its value passes a point that is
                sinks[slot], self._sources[slot] = tree.passage(
                    variable, variable.type if variable.type in TEXTS else "Real"
                )
                if variable.kind == "input":
                    tree.join(variable, Link(self._sources[slot]))
                elif slot in self._given:
                    variable.value = self._value(variable, slot)
            else:
                sinks[slot] = variable
        for slot, sink in sinks.items():
            self._drive(slot, sink, own=bool(top) and sink in tree.root.connectors.values() and sink.receives)
        for variable, slots in arrays.items():
            self._drive_array(variable, slots)
        self._publish(sinks.keys() | components.taking)
        for message, addresses in self._changes.items():
            names = ", ".join(dict.fromkeys(addresses))
            stage.diagnostics.extend([Diagnostic("warning", Place(stage.file), f"{message}: {names}")])
        return Structure(tree.root, tick_rate(stage.dt), stage.duration, wrapper=not top)

    def _grow(self) -> str:
        """Make the systems and components. Gives the path of the prim that is the root system, if one can be."""
        elements, prims = self._components.elements, {port.prim for port in self._relays.values()}
        prims |= {"/".join(path.split("/")[:n]) for path in (*elements, *prims) for n in range(2, path.count("/") + 1)}
        tops = {path for path in (*elements, *prims) if path.count("/") == 1}
        top = min(tops) if len(tops) == 1 and tops <= prims else ""
        read = {source for strand, _ in self._strands.values() for source in strand.sources}
        for slot, port in self._relays.items():  # nothing drives the root's inputs, or reads its outputs
            if port.prim == top and slot in (read if port.spec.outward else self._strands):
                top = ""
        stem = "Stage" if self._stage.file.startswith("(") else Path(self._stage.file).stem
        self._tree = Tree(Element(top[1:] or unique(stem, {path[1:] for path in tops})), top)
        for path in sorted(prims):
            self._tree.system(path)
        for path, element in elements.items():
            self._tree.add(self._tree.system(path if path in prims else path.rpartition("/")[0]), element)
            if path in prims:
                self._changes["these programs are inside a system of their own name"].append(path)
        return top

    def _drive(self, slot: int, sink: Connector, *, own: bool) -> None:
        """`own` says that the sink is an input of the root system."""
        if slot in self._strands:
            strand, wire = self._strands[slot]
            source, scale = self._sum(strand, sink) if len(strand.sources) > 1 else self._term(strand, 0)
            if sink.type == "Real" and not sink.variable and (scale * strand.factor, strand.offset) == (1, 0):
                sink.type = source.type if source.type in ("Boolean", "Integer", "Int32") else "Real"
            self._tree.join(sink, Link(source, scale * strand.factor, strand.offset, delayed=wire.delayed))
            if wire.delayed:
                self._changes["only lunco keeps the delay on"].append(wire.sink.address)
            if wire.seeded or wire.delayed:
                sink.value = self._value(sink, slot)
        elif slot in self._signals:
            played = sink if own else self._input(slot, "inputs of the system, with samples that only lunco plays")
            played.value, played.samples = (self._values[slot],), self._samples(*self._signals[slot])
            if own:
                self._changes["only lunco plays the samples of"].append(self._signals[slot][0].address)
            else:
                self._tree.join(sink, Link(played))
        elif slot in self._given or not sink.variable:
            sink.value = self._value(sink, slot)

    def _term(self, strand: Strand, index: int) -> tuple[Connector, float]:
        slot = strand.sources[index]
        if (variable := self._components.variable_at.get(slot)) and variable.array:
            raise self._unsupported(strand.sink, f"takes part of the array {self._ports.name_of(slot)}")
        if slot not in self._sources:
            self._sources[slot] = self._input(slot, "open inputs of the system, since no program makes them")
        return self._sources[slot], strand.scales[index]

    def _sum(self, strand: Strand, sink: Connector) -> tuple[Connector, float]:
        adder = self._tree.add(self._tree.written_in(sink), self._components.adder(len(strand.sources)))
        for index in range(len(strand.sources)):
            self._tree.join(adder.variables[f"u{index + 1}"], Link(*self._term(strand, index)))
        return adder.variables["y"], 1.0

    def _input(self, slot: int, change: str) -> Connector:
        port = self._ports[self._ports.name_of(slot)]
        self._changes[f"these become {change}"].append(port.address)
        index = f"[{slot - port.slot + 1}]" if port.width > 1 else ""
        unit = measure_of(port.spec)
        name = f"{port.prim.rpartition('/')[2]}_{port.spec.name}{index}"
        connector = Connector(name, "input", _TYPES[port.spec.content], unit, description=port.address)
        connector.value = self._value(connector, slot)
        return self._tree.connector(self._tree.root, connector)

    def _samples(self, item: AuthoredPort, index: int) -> tuple[tuple[float, float], ...]:
        """Its own samples if straight lines join them, and else its value at each tick."""
        stage, attribute = self._stage, self._stage.usd.GetAttributeAtPath(item.address)
        if item.column:
            times, linear = np.array([item.column[1]]), False
        else:
            codes = attribute.GetTimeSamples() or list(attribute.GetSpline().GetKnots().keys())
            times = (np.array(codes) - stage.start) / stage.rate
            linear = stage.usd.GetInterpolationType() == Usd.InterpolationTypeLinear and not attribute.HasSpline()
        if not (linear and np.asarray(attribute.Get(stage.start)).dtype.kind == "f"):
            if (ticks := math.ceil(max(times[-1], stage.duration or 0) / stage.dt) + 1) > _MOST_SAMPLES:
                place = item.column[0] if item.column else stage.place(item.address)
                raise refusal(f"would take {ticks} samples", "Export with a longer tick: --dt.", place)
            times = np.arange(ticks) * stage.dt
        assert item.signal
        values = item.signal(times)[:, index]
        kept = np.ones(len(times), bool)
        kept[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])
        return tuple(zip(times[kept].tolist(), values[kept].tolist(), strict=True))

    def _drive_array(self, sink: Connector, slots: list[int]) -> None:
        wired = [self._strands[slot] for slot in slots if slot in self._strands]
        if not self._signals.keys().isdisjoint(slots):
            raise self._unsupported(slots[0], "is an array with samples")
        if any(slot in self._given for slot in slots):
            sink.value = self._value(sink, *slots)
        if wired:
            strand, wire = wired[0]
            source = self._sources.get(strand.sources[0])
            source = source if source and source.array else None
            whole = [(slot,) for slot, each in self._sources.items() if each is source]
            alike = len({(each.factor, each.offset, each.scales) for each, _ in wired}) == 1
            if not (source and alike and len(wired) == len(slots) and [each.sources for each, _ in wired] == whole):
                raise self._unsupported(slots[0], "is an array that is not driven whole, straight from one other")
            self._tree.join(sink, Link(source, strand.scales[0] * strand.factor, strand.offset, delayed=wire.delayed))

    def _value(self, connector: Connector, *slots: int) -> Value:
        numbers = tuple(self._values[slot] for slot in slots)
        if connector.type not in TEXTS:
            return numbers
        texts = tuple(self._ports.texts[handle] for handle in numbers)
        return tuple(text.decode(errors="surrogateescape") for text in texts) if connector.type == "String" else texts

    def _publish(self, inside: Collection[int]) -> None:
        """What the rest of the stage reads becomes an output of the system."""
        published = set()
        for strand, wire in self._strands.values():
            for slot in () if strand.sink in inside else strand.sources:
                if (source := self._sources.get(slot)) and (slot in inside or source.variable):
                    self._changes["these are not exported, so what drives them is an output of the system"].append(
                        wire.sink.address
                    )
                    if source not in published:
                        published.add(source)
                        self._tree.forward(source, self._tree.root, "output")

    def _unsupported(self, slot: int, what: str) -> InputError:
        place = self._stage.place(self._ports.name_of(slot), wire=True)
        return refusal(f"{what}, which cannot be exported", "Wire whole arrays from one program to another.", place)
