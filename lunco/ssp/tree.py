"""Builds a tree of systems in which any connector can drive any other, though SSP joins only neighbours."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from lunco.ssp.system import REALS, Connector, Element, Link, prim_name, unique


class Tree:
    """`root` stands for the prim at `path`, which is empty if it stands for the whole stage."""

    def __init__(self, root: Element, path: str) -> None:
        self.root = root
        self._systems = {path: root}
        self._parent: dict[Element, Element] = {}
        self._owner: dict[Connector, Element] = {}
        self._reached: dict[tuple[Connector, Element], Connector] = {}
        self._names: dict[Element, set[str]] = defaultdict(set)

    def system(self, path: str) -> Element:
        if path not in self._systems:
            above, _, name = path.rpartition("/")
            self._systems[path] = self.add(self.system(above), Element(name))
        return self._systems[path]

    def add(self, system: Element, element: Element) -> Element:
        element.name = unique(element.name, self._names[system])
        system.children.append(element)
        self._parent[element] = system
        self._owner |= dict.fromkeys(element.variables.values(), element)
        return element

    def connector(self, system: Element, connector: Connector) -> Connector:
        """Give a system a connector, under another name if need be."""
        connector.name = unique(connector.name, set(system.connectors))
        system.connectors[connector.name], self._owner[connector] = connector, system
        return connector

    def written_in(self, connector: Connector) -> Element:
        """The system whose connections may drive it."""
        owner = self._owner[connector]
        return self._parent[owner] if connector.receives else owner

    def _read_in(self, connector: Connector) -> Element:
        owner = self._owner[connector]
        return owner if connector.receives else self._parent[owner]

    def join(self, sink: Connector, link: Link) -> None:
        """The link's factor and offset are the whole conversion."""
        system = self.written_in(sink)
        if (link.factor, link.offset) != (1, 0) and link.source.type == sink.type and sink.type not in REALS:
            inward, outward = self.passage(sink, "Real")  # SSP scales only reals
            self.join(inward, Link(link.source))
            link = replace(link, source=outward)
        source = self.reach(link.source, system)
        sink.link = replace(link, source=source, converts=sink.type not in REALS or _alike(source, sink))
        self._list(sink)

    def passage(self, beside: Connector, kind: str) -> tuple[Connector, Connector]:
        """The two ends of a new system that only passes a value of this type on, on the way to `beside`."""
        owner = self._owner[beside]
        system = self._parent[owner] if beside.variable else self.written_in(beside)
        element = self.add(system, Element(prim_name(f"{owner.name}_{beside.name}")))
        shape: dict[str, Any] = {"array": beside.array, "size": beside.size}
        ends = [self.connector(element, Connector(*each, kind, **shape)) for each in (("u", "input"), ("y", "output"))]
        self.join(ends[1], Link(ends[0]))
        return ends[0], ends[1]

    def reach(self, source: Connector, system: Element) -> Connector:
        """A connector with the value of `source` that the system's connections may read."""
        self._list(source)
        if (inner := self._read_in(source)) is system:
            return source
        if (source, system) not in self._reached:
            while inner is not self.root and self._parent[inner] is not system:
                inner = self._parent[inner]
            through, kind = (system, "input") if inner is self.root else (inner, "output")
            self._reached[source, system] = self.forward(source, through, kind)
        return self._reached[source, system]

    def forward(self, source: Connector, system: Element, kind: str) -> Connector:
        """A new connector of the system, driven by `source`."""
        owner = self._owner[source]
        name = source.name if owner is self.root else f"{owner.name}_{source.name}"
        kept = source.type if source.type != "Enumeration" else "Integer"
        new = self.connector(system, Connector(name, kind, kept, source.unit, array=source.array, size=source.size))
        self.join(new, Link(source))
        return new

    def _list(self, connector: Connector) -> None:
        self._owner[connector].connectors[connector.name] = connector


def _alike(source: Connector, sink: Connector) -> bool:
    """Whether no tool would convert between them. One may work out a system connector's unit if it states none."""
    return source.unit == sink.unit and bool(source.unit or (source.variable and sink.variable))
