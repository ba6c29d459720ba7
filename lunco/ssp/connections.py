"""Connections: which way each goes, and what it does to the value."""

from __future__ import annotations

from collections.abc import Mapping

from lunco.ssp.bindings import table, transformation
from lunco.ssp.document import Document, Node, annotated, tag
from lunco.ssp.system import OWN, PARAMETERS, TEXTS, Connector, Element, Link
from lunco.text import suggest

#: For each name that an element has for a connector: the connector, and the kind that the element gives it.
Ends = Mapping[str, tuple[Connector, str]]

_EITHER = ("inout", "unspecified")


def ends_of(element: Element) -> Ends:
    return {name: (each, each.kind) for name, each in element.connectors.items()}


def connect(document: Document, node: Node, system: Element, elements: Mapping[str | None, Ends]) -> None:
    """`elements` has the system's own connectors under None."""
    ends = []
    for side in ("start", "end"):
        owner, name = node.get(f"{side}Element"), document.text(node, f"{side}Connector")
        if owner not in elements:
            advice = suggest(owner, filter(None, elements))
            raise document.refusal(node, f"{system.name} has no element '{owner}'", advice)
        if name not in elements[owner]:
            raise document.refusal(
                node, f"{owner or system.name} has no connector '{name}'", suggest(name, elements[owner], "Add it.")
            )
        if node.get(f"{side}Indices"):
            raise document.refusal(node, f"{side}Indices is not supported", "Connect whole arrays.")
        connector, kind = elements[owner][name]
        if connector.type == "Clock":
            raise document.refusal(node, f"{name} is a clock, and clocks are not supported", "Remove the connection.")
        sends = 0 if kind in _EITHER else 1 if (kind in ("input", *PARAMETERS)) == (owner is None) else -1
        ends.append((sends, connector, owner))
    if ends[0][0] == ends[1][0] != 0:
        raise document.refusal(node, f"joins two connectors that both {'send' if ends[0][0] > 0 else 'receive'}")
    (_, source, owner), (_, sink, _) = sorted(ends, key=lambda end: -end[0])  # start and end give no direction
    if sink.link:
        message = f"{sink.name} is already driven, from line {sink.link.place.line}"
        raise document.refusal(node, message, "SSP allows one connection into a connector.")
    if sink.kind in PARAMETERS and not (owner is None and source.kind in PARAMETERS):
        message = f"the parameter {sink.name} is driven by {source.name}, which is not a parameter of the system"
        raise document.refusal(node, message, "Bind a value to it in place of the connection.")
    if source.type and sink.type and source.type != sink.type and {source.type, sink.type} & {*TEXTS}:
        raise document.refusal(node, f"joins a {source.type} to a {sink.type}")
    if source.array != sink.array and source.type and sink.type:
        raise document.refusal(node, "joins an array to a scalar")
    sink.link = Link(
        source,
        *_scaling(document, node, source, sink),
        converts=not document.flag(node, "suppressUnitConversion"),
        delayed=bool(annotated(node, OWN, "Delay")),
        place=document.place(node),
    )


def _scaling(document: Document, node: Node, source: Connector, sink: Connector) -> tuple[float, float]:
    """A wire has a factor and an offset. So a mapping must be a straight line over all its source's values."""
    if (change := transformation(document, node, source.type if source.type == sink.type else "")) is None:
        return 1.0, 0.0
    if tag(change) == "LinearTransformation":
        return document.number(change, "factor", 1.0), document.number(change, "offset", 0.0)
    entries, points = table(document, change), []
    if tag(change) == "EnumerationMappingTransformation":
        targets = {value: entries.get(name, name) for name, value in source.items.items()}
        if unknown := sorted({*entries} - {*source.items}) or sorted({*targets.values()} - {*sink.items}):
            raise document.refusal(change, f"an end of the connection has no item {', '.join(unknown)}")
        points = [(value, sink.items[name]) for value, name in targets.items()]
    elif all(key == value for key, value in entries.items()):
        return 1.0, 0.0
    else:
        domain = (0, 1) if tag(change) == "BooleanMappingTransformation" else source.items.values()
        points = [(value, int(entries.get(value, value))) for value in domain]
    if points:
        (x0, y0), (x1, y1) = min(points), max(points)
        if all((y - y0) * (x1 - x0) == (y1 - y0) * (x - x0) for x, y in points):
            factor = (y1 - y0) / (x1 - x0) if x1 != x0 else 0.0
            return factor, y0 - factor * x0
    remedy = "Put a model between the two that does the mapping."
    raise document.refusal(change, "is not supported: on a connection, a mapping must be a straight line", remedy)
