"""Writes a tree of elements as an `.ssp`."""

from __future__ import annotations

import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from lxml import etree

from lunco.errors import Place, refusal
from lunco.fmi.loader import SOURCE
from lunco.graph.units import BASES, Unit
from lunco.native import SEAL
from lunco.ssp.document import DEFAULT_SSD, Node
from lunco.ssp.gather import Graph, gather
from lunco.ssp.system import (
    IMPLEMENTATIONS,
    INTEGERS,
    OSP,
    OWN,
    REALS,
    TEXTS,
    Connector,
    Element,
    Structure,
    file_names,
    unique,
)

_NAMESPACES = {
    "ssd": "http://ssp-standard.org/SSP1/SystemStructureDescription",
    "ssc": "http://ssp-standard.org/SSP1/SystemStructureCommon",
    "ssv": "http://ssp-standard.org/SSP1/SystemStructureParameterValues",
    "osp": "http://opensimulationplatform.com/SSP/OSPAnnotations",
    "lunco": "urn:lunco:ssp",
}
_FIRST_KINDS = ("input", "output", "parameter", "calculatedParameter")
_FIRST_TYPES = {**dict.fromkeys(REALS, "Real"), **dict.fromkeys(INTEGERS, "Integer")}


def export_system(graph: Graph, output: Path) -> Structure:
    """The file is replaced whole or not at all."""
    stage = graph.stage
    for prim in stage.prims:
        asset = stage.asset(prim, SOURCE) if prim.HasAttribute(SOURCE) else None
        if asset and output.exists() and (named := stage.assets.find(*asset)) and output.samefile(named):
            raise refusal(f"is the source of {prim.GetPath()}", "Name another file.", Place(str(output)))
    with tempfile.TemporaryDirectory(prefix=".exporting-", dir=output.parent) as scratch:
        structure = gather(graph, Path(scratch))
        names = file_names(structure.root)
        with zipfile.ZipFile(draft := Path(scratch) / "draft.ssp", "w") as archive:
            with _entry(archive, DEFAULT_SSD) as entry:
                entry.write(_Writer(structure, names).text())
            for fmu, name in names.items():
                packed = _pack(fmu, Path(scratch) / "built.fmu") if fmu.is_dir() else fmu
                with packed.open("rb") as source, _entry(archive, f"resources/{name}") as entry:
                    shutil.copyfileobj(source, entry)
        draft.replace(output)
    return structure


def _entry(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """With no date, so that one stage gives one archive."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr, entry.compress_type = 0o644 << 16, zipfile.ZIP_DEFLATED
    return archive.open(entry, "w")


def _pack(folder: Path, file: Path) -> Path:
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path != folder / SEAL:
                with _entry(archive, path.relative_to(folder).as_posix()) as entry:
                    entry.write(path.read_bytes())
    return file


def _add(parent: Node, path: str, **attributes: object) -> Node:
    """New elements, each inside the last. Those of the attributes that are not None go on the innermost."""
    for name in path.split("/"):
        prefix, _, local = name.partition(":")
        parent = etree.SubElement(parent, f"{{{_NAMESPACES[prefix]}}}{local}")
    parent.attrib.update({key: _spell(value) for key, value in attributes.items() if value is not None})
    return parent


def _spell(value: object) -> str:
    if isinstance(value, bool | bytes):
        return value.hex() if isinstance(value, bytes) else str(value).lower()
    if found := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", str(value)):
        raise refusal(f"XML cannot hold the character {found[0]!r} of {value!r}", "Remove it.")
    return str(value)


class _Writer:
    def __init__(self, structure: Structure, names: Mapping[Path, str]) -> None:
        self._structure, self._names = structure, names
        self._owner = {each: element for element in structure.root.walk() for each in element.used()}
        self._units: dict[tuple[str, Unit], str] = {}
        # More tools read 1.0, so it is written unless the system needs 2.0.
        self._first = all(
            not each.array and (each.kind in _FIRST_KINDS or each.name not in element.connectors) and _fits(each)
            for each, element in self._owner.items()
        )
        self._version = "1.0" if self._first else "2.0"

    def text(self) -> bytes:
        structure = self._structure
        root = etree.Element(f"{{{_NAMESPACES['ssd']}}}SystemStructureDescription", nsmap=_NAMESPACES)
        root.attrib.update({"version": self._version, "name": _spell(structure.root.name), "generationTool": "lunco"})
        self._element(root, structure.root)
        units = _add(root, "ssd:Units") if self._units else None
        for (_, unit), name in self._units.items():
            exponents = {base: power or None for base, power in zip(BASES, unit.exponents, strict=True)}
            _add(
                _add(units, "ssc:Unit", name=name), "ssc:BaseUnit", **exponents, factor=unit.factor, offset=unit.offset
            )
        experiment = _add(root, "ssd:DefaultExperiment", startTime=0, stopTime=structure.duration)
        if rate := structure.tick_rate:
            self._annotate(experiment, OSP, "osp:Algorithm/osp:FixedStepAlgorithm", baseStepSize=1 / rate)
            self._annotate(experiment, OWN, "lunco:Tick", rate=rate)
        if structure.wrapper:
            self._annotate(root, OWN, "lunco:Wrapper")
        return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))

    def _annotate(self, node: Node, kind: str, path: str, **attributes: object) -> Node:
        if (group := node.find("{*}Annotations")) is None:
            group = _add(node, "ssd:Annotations")
        return _add(_add(group, "ssc:Annotation", type=kind), path, **attributes)

    def _element(self, parent: Node, element: Element) -> None:
        node = _add(
            parent,
            "ssd:Component" if element.fmu else "ssd:System",
            name=element.name,
            description=element.description or None,
            source=f"resources/{self._names[element.fmu]}" if element.fmu else None,
            implementation=IMPLEMENTATIONS.get(str(element.settings.get("interface"))),
        )
        connectors = _add(node, "ssd:Connectors") if element.connectors else None
        for each in element.connectors.values():
            self._connector(connectors, each)
        if bound := [each for each in element.used() if each.value is not None]:
            path = "ssd:ParameterBindings/ssd:ParameterBinding/ssd:ParameterValues/ssv:ParameterSet"
            parameters = _add(_add(node, path, version=self._version, name=element.name), "ssv:Parameters")
            for each in bound:
                self._parameter(parameters, each)
        children = _add(node, "ssd:Elements") if element.children else None
        for child in element.children:
            self._element(children, child)
        sinks = [each for child in element.children for each in child.connectors.values() if each.receives]
        sinks += [each for each in element.connectors.values() if not each.receives]
        connections = _add(node, "ssd:Connections") if any(each.link for each in sinks) else None
        for each in sinks:
            self._connection(connections, element, each)
        if settings := {key: value for key, value in element.settings.items() if key != "interface"}:
            self._annotate(node, OWN, "lunco:Program", **settings)
        if period := settings.get("communicationPeriod"):
            self._annotate(node, OSP, "osp:StepSizeHint", value=period)

    def _type(self, each: Connector) -> str:
        return _FIRST_TYPES.get(each.type, each.type) if self._first else each.type

    def _connector(self, parent: Node, each: Connector) -> None:
        node = _add(parent, "ssd:Connector", name=each.name, kind=each.kind, description=each.description or None)
        unit = None
        if each.unit and each.unit.unit and each.type in REALS:
            if (key := (each.unit.name, each.unit.unit)) not in self._units:  # two FMUs may differ on a name
                self._units[key] = unique(each.unit.name, set(self._units.values()))
            unit = self._units[key]
        if each.type not in ("Enumeration", "Clock"):  # the FMU defines those
            _add(node, f"ssc:{self._type(each)}", unit=unit)
        for size in each.size if each.array else ():
            _add(node, "ssc:Dimension", size=size)
        samples = self._annotate(node, OWN, "lunco:Samples") if each.samples else None
        for time, value in each.samples:
            _add(samples, "lunco:Sample", time=time, value=value)

    def _parameter(self, parent: Node, each: Connector) -> None:
        node, kind, items = _add(parent, "ssv:Parameter", name=each.name), self._type(each), list(each.value or ())
        if kind == "Boolean":
            items = [float(item) >= 0.5 for item in items]
        elif kind in (*INTEGERS, "Enumeration"):
            items = [round(float(item)) for item in items]
        names: dict[object, str] = {number: name for name, number in each.items.items()}
        if kind == "Enumeration" and not each.array and items[0] in names:
            items = [names[items[0]]]
        elif kind == "Enumeration":
            kind = "Integer"
        listed = each.array and kind in TEXTS
        typed = _add(node, f"ssv:{kind}", value=None if listed else " ".join(map(_spell, items)))
        for item in items if listed else ():
            _add(typed, "ssv:Value", value=item)
        for size in (each.size if math.prod(each.size) == len(items) else (len(items),)) if each.array else ():
            _add(node, "ssc:Dimension", size=size)

    def _connection(self, parent: Node, system: Element, sink: Connector) -> None:
        if not (link := sink.link):
            return
        start, end = (None if (x := self._owner[each]) is system else x.name for each in (link.source, sink))
        node = _add(
            parent,
            "ssd:Connection",
            startElement=start,
            startConnector=link.source.name,
            endElement=end,
            endConnector=sink.name,
            suppressUnitConversion=None if link.converts else True,
        )
        if (link.factor, link.offset) != (1, 0):
            _add(node, "ssc:LinearTransformation", factor=link.factor, offset=link.offset)
        if link.delayed:
            self._annotate(node, OWN, "lunco:Delay")


def _fits(each: Connector) -> bool:
    """Whether SSP 1.0 can hold its value."""
    return each.type not in INTEGERS or all(abs(float(item)) < 2**31 for item in each.value or ())
