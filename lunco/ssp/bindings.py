"""Parameter bindings: values from SSV, through the names and transformations of SSM, onto connectors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from lunco.ssp.document import Document, Location, Node, below, first, tag
from lunco.ssp.system import INTEGERS, REALS, TEXTS, Connector, Element, Value, conversion
from lunco.text import counted, suggest

TYPES = (*REALS, *INTEGERS, *TEXTS, "Boolean", "Enumeration")
#: The types that each transformation is for.
_TRANSFORMATIONS = {
    "LinearTransformation": REALS,
    "BooleanMappingTransformation": ("Boolean",),
    "IntegerMappingTransformation": (*INTEGERS, "Enumeration"),
    "EnumerationMappingTransformation": ("Enumeration",),
}


def transformation(document: Document, parent: Node, kind: str) -> Node | None:
    """That of a connection or a mapping entry, which must suit a value of type `kind`."""
    node = first(parent, *_TRANSFORMATIONS)
    if node is not None and kind and kind not in _TRANSFORMATIONS[tag(node)]:
        raise document.refusal(node, f"does not apply to a value of type {kind}", "Remove it.")
    return node


def table(document: Document, node: Node) -> dict[Any, Any]:
    """The entries of a mapping transformation. Those of an enumeration are names."""
    kind = tag(node).removesuffix("MappingTransformation").replace("Enumeration", "String")
    pairs = [
        [document.item(entry, document.text(entry, key), kind) for key in ("source", "target")]
        for entry in below(node, "MapEntry")
    ]
    if len(found := dict(map(tuple, pairs))) < len(pairs):
        raise document.refusal(node, "maps one value twice", "Keep one entry for each.")
    return found


def bind(document: Document, node: Node, element: Element, component: Callable[[], Location | None]) -> None:
    """Apply an element's bindings in order. Call it after its children's, which these outrank.

    `component` gives the base of URIs that start at the component's source.
    """

    def base(of: Node) -> Location | None:
        if document.choice(of, "sourceBase", "SSD", ("SSD", "component")) == "SSD":
            return None
        if not (found := component()):
            raise document.refusal(of, 'has sourceBase="component", but is on no component', "Remove it.")
        return found

    for binding in below(node, "ParameterBindings/ParameterBinding"):
        values = document.part(
            binding, "ParameterValues/ParameterSet", "application/x-ssp-parameter-set", base(binding)
        )
        prefix = binding.get("prefix", "")
        given = {prefix + values.text(each, "name"): each for each in below(values.root, "Parameters/Parameter")}
        mapping, entries = document, [(name, name, None) for name in given]
        if (mapped := first(binding, "ParameterMapping")) is not None:
            mapping = document.part(mapped, "ParameterMapping", "application/x-ssp-parameter-mapping", base(mapped))
            listed = below(mapping.root, "MappingEntry")
            entries = [(mapping.text(each, "source"), mapping.text(each, "target"), each) for each in listed]
        unmatched, seen = [], set()
        for source, name, entry in entries:
            if name in seen:
                raise mapping.refusal(entry, f"maps a second parameter to {name}", "Keep one of them.")
            seen.add(name)
            if source not in given:
                continue  # one mapping may serve several parameter sets
            targets = list(_named(element, name))
            unmatched += [] if targets else [name]
            for target in targets:
                if target.settable:
                    target.value = _value(values, given[source], target, mapping, entry)
                    target.value_place = values.place(given[source])
                else:
                    values.warn(given[source], f"is not applied: {name} takes no value", "Set what it follows from.")
        if unmatched:
            message = f"{element.name} has nothing for {counted(len(unmatched), 'value')}: {', '.join(unmatched[:20])}"
            document.warn(binding, message + ", …" * (len(unmatched) > 20), "They are not applied. Check the names.")


def _named(element: Element, name: str) -> Iterator[Connector]:
    """All that have this hierarchical name. Names may hold dots, so there can be several."""
    if found := element.variables.get(name) or element.connectors.get(name):
        yield found
    for child in element.children:
        if name.startswith(child.name + "."):
            yield from _named(child, name[len(child.name) + 1 :])


def _value(values: Document, parameter: Node, target: Connector, mapping: Document, entry: Node | None) -> Value:
    if (typed := first(parameter, *TYPES)) is None:
        raise values.refusal(parameter, "has no value", 'Give it one, such as <ssv:Real value="1"/>.')
    kind = tag(typed)
    target.type = target.type or kind
    if kind != target.type and not {kind, target.type} <= {*REALS, *INTEGERS, "Enumeration"}:
        raise values.refusal(parameter, f"is of type {kind}, but {target.name} is of type {target.type}")
    words = [values.text(each, "value") for each in below(typed, "Value")] or [values.text(typed, "value")]
    words = words if kind in (*TEXTS, "Enumeration") else words[0].split()
    if len(words) != 1 and not target.array:
        raise values.refusal(parameter, f"has {counted(len(words), 'value')}, but {target.name} takes one")
    items: list[Any] = [word if kind == "Enumeration" else values.item(parameter, word, kind) for word in words]

    if entry is None or not mapping.flag(entry, "suppressUnitConversion"):
        unit = values.unit(typed.get("unit"))
        target.unit = target.unit or (None if target.variable else unit)
        if (scaling := conversion(unit, target.unit, relative=target.relative)) is None:
            assert unit and target.unit
            raise values.refusal(parameter, f"is in {unit.name}, which does not convert to {target.unit.name}")
        items = items if scaling == (1, 0) else [item * scaling[0] + scaling[1] for item in items]
    change = None if entry is None else transformation(mapping, entry, kind)
    how = "" if change is None else tag(change)
    own = values.items(typed.get("name"))
    if how == "LinearTransformation":
        items = [item * mapping.number(change, "factor", 1.0) + mapping.number(change, "offset", 0.0) for item in items]
    elif how:
        if how == "IntegerMappingTransformation" and kind == "Enumeration":
            items = [_number(values, parameter, item, own or dict(target.items)) for item in items]
        entries = table(mapping, change)
        items = [entries.get(item, item) for item in items]
    if kind == "Enumeration":
        target.items = target.items or own
        items = [_number(values, parameter, x, dict(target.items)) if isinstance(x, str) else x for x in items]
    if target.type not in TEXTS and tuple(items) != target.start:
        for item in items:
            if not math.isfinite(item) or (target.type not in REALS and item != round(item)):
                raise values.refusal(parameter, f"{target.name} is of type {target.type}, and cannot be {item:g}")
    return tuple(items)


def _number(values: Document, parameter: Node, name: str, items: dict[str, int]) -> int:
    if name not in items:
        raise values.refusal(parameter, f"the enumeration has no item '{name}'", suggest(name, items, "Define it."))
    return items[name]
