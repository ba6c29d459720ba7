"""An FMU's variables as the connectors that a system may name."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from lunco.errors import Diagnostics
from lunco.fmi.archive import read_xml
from lunco.fmi.description import read_description
from lunco.fmi.placement import place, port_name
from lunco.ssp.document import Document, Location, Node, below, parse_item, tag
from lunco.ssp.system import IMPLEMENTATIONS, TEXTS, Connector, Value


class Model:
    """Read once, however many components name the FMU. `location` is that of its `modelDescription.xml`."""

    def __init__(self, location: Location) -> None:
        self._ports = place(read_description(location.file.parent), "").layout.entries
        root = read_xml(location.file, location.shown).getroot()
        self._document = Document(location, root, Diagnostics())
        self._types = {each.get("name"): _typed(each) for each in below(root, "TypeDefinitions/*")}
        self.implementations = [name for name in IMPLEMENTATIONS.values() if below(root, name)]
        self._variables = [
            (self._variable(node), [alias.get("name") for alias in below(node, "Alias")])
            for node in below(root, "ModelVariables/*")
        ]

    def variables(self) -> dict[str, Connector]:
        """New ones for one component, by name and alias."""
        found: dict[str, Connector] = {}
        for variable, aliases in self._variables:
            found |= dict.fromkeys((variable.name, *aliases), replace(variable))
        return found

    def _variable(self, node: Node) -> Connector:
        name, typed, causality = node.get("name"), _typed(node), node.get("causality", "local")
        declared = self._types.get(typed.get("declaredType"))
        attributes = {**({} if declared is None else declared.attrib), **typed.attrib}
        unit, entry = self._document.unit(attributes.get("unit")), self._ports.get(f"outputs:{name}")
        has_start = "start" in typed.attrib or bool(below(typed, "Start"))
        return Connector(
            name,
            causality,
            tag(typed),
            unit,
            self._document.items(declared),
            array=bool(below(node, "Dimension")),
            size=tuple(self._size(each) for each in below(node, "Dimension")),
            port=entry[0].name if entry else port_name(name),
            variable=True,
            declared_unit=unit,
            relative=attributes.get("relativeQuantity") in ("true", "1"),
            settable=causality == "input" or (has_start and node.get("variability") != "constant"),
            start=_start(typed),
        )

    def _size(self, dimension: Node) -> int:
        """That of the FMU's own start values."""
        if "start" not in dimension.attrib:
            sized = (
                x
                for x in dimension.getparent().getparent()
                if x.get("valueReference") == dimension.get("valueReference")
            )
            dimension = next(sized, dimension)
        return int(self._document.number(dimension, "start", 0.0))


def _typed(node: Node) -> Node:
    """FMI 2 gives the type as a child."""
    return node[0] if tag(node) in ("ScalarVariable", "SimpleType") and len(node) else node


def _start(typed: Node) -> Value | None:
    kind, text = tag(typed), typed.get("start")
    words = [each.get("value", "") for each in below(typed, "Start")]
    words += [] if text is None else [text] if kind in TEXTS else text.split()
    with suppress(ValueError):
        return tuple(parse_item(word, kind) for word in words) or None
    return None
