"""Settles what SSP leaves implicit, so that each connection becomes one wire with one factor and offset."""

from __future__ import annotations

from collections import defaultdict

from lunco.errors import Diagnostics
from lunco.ssp.system import PARAMETERS, TEXTS, Connector, Element, Link, conversion


def inherit_from_inside(system: Element) -> None:
    """A system's input takes its type and unit from what it drives. What is left, `resolve` takes from sources."""
    readers = _readers([each for element in (system, *system.children) for each in element.connectors.values()])
    for each in system.connectors.values():
        if each.receives:
            _inherit(each, readers[each])


def _readers(connectors: list[Connector]) -> dict[Connector, list[tuple[Connector, Link]]]:
    found = defaultdict(list)
    for sink in connectors:
        if sink.link:
            found[sink.link.source].append((sink, sink.link))
    return found


def resolve(root: Element, diagnostics: Diagnostics) -> None:
    """Afterwards a link `converts` only if it has no factor, and lunco would convert nothing on it either."""
    downstream = sorted((each for element in root.walk() for each in element.used()), key=lambda x: len(_chain(x)))
    readers = _readers(downstream)
    for each in downstream:
        if not each.variable and each.link:
            _inherit(each, [(each.link.source, each.link)])
    for each in downstream:
        if each.link:
            _fold(each, each.link, diagnostics)
    for each in downstream:
        if each.type in TEXTS and each.link and each.link.source.kind in PARAMETERS:
            each.value, each.link = each.link.source.value or each.value, None
    for each in reversed(downstream):
        if not each.variable and each.value is None and each.kind not in PARAMETERS:
            _hold(each, readers[each], diagnostics)


def _chain(sink: Connector) -> list[Connector]:
    """From a connector back to where its value comes from."""
    chain, last = {sink: None}, sink
    while last.link and last.link.source not in chain:
        chain[last := last.link.source] = None
        if last.variable:
            break
    return list(chain)


def _inherit(connector: Connector, neighbours: list[tuple[Connector, Link]]) -> None:
    if not connector.type and (typed := next((other for other, _ in neighbours if other.type), None)):
        connector.type, connector.array = typed.type, typed.array
    connector.size = connector.size or next((other.size for other, _ in neighbours if other.size), ())
    units = {other.unit if link.converts else None for other, link in neighbours}
    if not connector.unit and len(units) == 1:
        connector.unit = units.pop()
    connector.relative |= any(other.relative for other, _ in neighbours)


def _fold(sink: Connector, link: Link, diagnostics: Diagnostics) -> None:
    source = link.source
    if link.converts:
        scaling = conversion(source.unit, sink.unit, relative=source.relative or sink.relative)
        if scaling:
            link.factor, link.offset = scaling[0] * link.factor, scaling[1] * link.factor + link.offset
        elif source.unit and sink.unit:
            message = f"joins {source.unit.name} to {sink.unit.name}, which cannot be converted"
            diagnostics.warning(link.place, message, "The number is passed on as it is.")
    differs = conversion(_chain(sink)[-1].declared_unit, sink.declared_unit, relative=False) != (1, 0)
    link.converts = (link.factor, link.offset) == (1, 0) and not differs


def _hold(connector: Connector, readers: list[tuple[Connector, Link]], diagnostics: Diagnostics) -> None:
    """An open input leaves the variables behind it at their start values. A wire cannot, so the input takes theirs."""
    found = []
    for sink, link in readers:
        if (value := sink.value or sink.start) and link.factor:
            found.append(tuple(x if isinstance(x, str | bytes) else (x - link.offset) / link.factor for x in value))
    connector.start = found[0] if found else None
    if len(set(found)) > 1 and not _chain(connector)[-1].variable and _chain(connector)[-1].value is None:
        message = (
            f"has no value, and what it drives has several start values, so while it is open it is {found[0][0]!r}"
        )
        diagnostics.warning(connector.place, message, "Give it a value or a wire.")
