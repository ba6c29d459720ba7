"""Reads an `.ssp` or `.ssd` into a tree of elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from lunco.errors import Diagnostics, InputError, Place, refusal
from lunco.ssp.bindings import TYPES, bind
from lunco.ssp.connections import Ends, connect, ends_of
from lunco.ssp.document import DEFAULT_SSD, Document, Location, Node, annotated, below, first, tag
from lunco.ssp.fmu import Model
from lunco.ssp.resolve import inherit_from_inside
from lunco.ssp.system import IMPLEMENTATIONS, OSP, OWN, PARAMETERS, SETTINGS, Connector, Element, Structure
from lunco.text import suggest

SUFFIXES = (".ssp", ".ssd")
_FMU, _SSD, _SSP = (f"application/x-{each}" for each in ("fmu-sharedlibrary", "ssp-definition", "ssp-package"))
_KINDS = ("input", "output", *PARAMETERS, "calculatedParameter", "constant", "local", "inout", "unspecified")
_MOST_ELEMENTS, _DEEPEST, _MOST_ITEMS = 10_000, 50, 1_000_000

Dictionaries = Mapping[str, Element]


def read_structure(file: Path, diagnostics: Diagnostics, variant: str = "") -> Structure:
    """`variant` names another `.ssd` of an archive. Warnings go to `diagnostics`."""
    if file.suffix.lower() not in SUFFIXES or not file.is_file():
        problem = "is not an SSP file" if file.exists() else "no such file"
        raise refusal(problem, "Give the path of an .ssp or .ssd file.", Place(str(file)))
    reader, location = _Reader(diagnostics), Location.of(file)
    if file.suffix.lower() == ".ssp":
        location = location.inside(variant or DEFAULT_SSD)
    elif variant:
        raise refusal(f"is no archive, so it has no {variant}", "Name that file itself.", Place(str(file)))
    document, node = reader.open(location)
    structure = Structure(reader.system(document, node, {}), wrapper=bool(annotated(document.root, OWN, "Wrapper")))
    _read_experiment(document, structure, reader.hints)
    return structure


def _read_experiment(document: Document, structure: Structure, hints: Mapping[Element, float]) -> None:
    step = min(hints.values(), default=None)
    for node in below(document.root, "DefaultExperiment"):
        start = document.number(node, "startTime", 0.0)
        if "stopTime" in node.attrib:
            structure.duration = document.number(node, "stopTime", above=start - 1e-300) - start or None
        for element in structure.root.walk():
            if element.fmu and start:
                element.settings.setdefault("startTime", start)
        for algorithm in annotated(node, OSP, "Algorithm/*"):
            if tag(algorithm) == "FixedStepAlgorithm":
                step = document.number(algorithm, "baseStepSize", above=1e-12)
            else:
                document.warn(algorithm, "is not used: lunco has a fixed tick", "Choose the tick with --dt.")
        for tick in annotated(node, OWN, "Tick"):
            structure.tick_rate = document.number(tick, "rate", above=1e-12)
    if step:
        structure.tick_rate = structure.tick_rate or tick_rate(step)
        for element, hint in hints.items():  # libcosim steps a model every whole number of base steps
            if (steps := round(hint / step)) > 1:
                element.settings.setdefault("communicationPeriod", float(f"{steps * step:.15g}"))


def tick_rate(dt: float) -> float:
    """The rate, as short as it can be written, whose reciprocal is `dt`."""
    return next((rate for digits in range(1, 17) if 1 / (rate := float(f"{1 / dt:.{digits}g}")) == dt), 1 / dt)


class _Reader:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._documents: dict[Path, Document] = {}
        self._models: dict[Path, tuple[Location, Model]] = {}
        self._open: list[Node] = []
        self._count = 0
        #: libcosim's step size for a component.
        self.hints: dict[Element, float] = {}

    def open(self, location: Location) -> tuple[Document, Node]:
        """A description and its root system."""
        if location.file not in self._documents:
            self._documents[location.file] = Document.read(location, "SystemStructureDescription", self._diagnostics)
        document = self._documents[location.file]
        if (node := first(document.root, "System")) is None:
            raise document.refusal(document.root, "has no System", "Export it again.")
        return document, node

    @contextmanager
    def _entering(self, document: Document, node: Node) -> Iterator[Element]:
        self._count += 1
        if node in self._open:
            raise document.refusal(node, "contains itself", "Remove the component that names it.")
        if self._count > _MOST_ELEMENTS or len(self._open) > 2 * _DEEPEST:
            message = f"the system has over {_MOST_ELEMENTS} elements, or is nested over {_DEEPEST} deep"
            raise document.refusal(node, message, "Split it.")
        self._open.append(node)
        yield Element(document.text(node, "name"), document.place(node), node.get("description", ""))
        self._open.pop()

    def system(self, document: Document, node: Node, outer: Dictionaries) -> Element:
        with self._entering(document, node) as system:
            system.connectors = _connectors(document, below(node, "Connectors/Connector"))
            own = [_dictionary(document, each) for each in below(node, "SignalDictionaries/SignalDictionary")]
            dictionaries = {**outer, **{each.name: each for each in own}}
            elements: dict[str | None, Ends] = {None: ends_of(system)}
            for child in below(node, "Elements/*"):
                if (name := document.text(child, "name")) in elements:
                    raise document.refusal(child, f"{system.name} has two elements of this name", "Rename one.")
                if tag(child) == "SignalDictionaryReference":
                    elements[name] = _reference(document, child, dictionaries)
                else:
                    read = self.system if tag(child) == "System" else self._component
                    system.children.append(read(document, child, dictionaries))
                    elements[name] = ends_of(system.children[-1])
            for connection in below(node, "Connections/Connection"):
                connect(document, connection, system, elements)
            inherit_from_inside(system)
            bind(document, node, system, lambda: None)
            system.children += own
        return system

    def _component(self, document: Document, node: Node, dictionaries: Dictionaries) -> Element:
        with self._entering(document, node) as element:
            uri = document.text(node, "source")
            path, _, fragment = uri.partition("#")
            implied = {".ssd": _SSD, ".ssp": _SSP}.get(Path(path).suffix.lower(), _FMU if path else _SSD)
            mime = document.choice(node, "type", implied, (_FMU, _SSD, _SSP))
            if mime == _FMU:
                base = self._fmu(document, node, element)
            else:
                inner, root = self._nested(document, node, mime, unquote(fragment))
                base, system = inner.location, self.system(inner, root, dictionaries)
                element.connectors, element.children = system.connectors, system.children
                element.description = element.description or system.description
                _match(document, node, element, system.connectors.get)
            bind(document, node, element, lambda: base)
        return element

    def _nested(self, document: Document, node: Node, mime: str, fragment: str) -> tuple[Document, Node]:
        if mime == _SSP:
            return self.open(document.source(node).inside(fragment or DEFAULT_SSD))
        inner = document if node.get("source").startswith("#") else self.open(document.source(node))[0]
        systems = (each for each in inner.root.iter("{*}System") if not fragment or each.get("id") == fragment)
        if (found := next(systems, None)) is None:
            raise document.refusal(node, f"no System has the id '{fragment}'")
        return inner, found

    def _fmu(self, document: Document, node: Node, element: Element) -> Location:
        source = document.source(node)
        if source.file not in self._models:
            location = source.inside("modelDescription.xml")
            try:
                self._models[source.file] = location, Model(location)
            except InputError as error:
                found = error.diagnostics[0]
                raise document.refusal(node, f"{node.get('source')} {found.message}", found.remedy) from None
        location, model = self._models[source.file]
        element.fmu, element.variables = source.file, model.variables()
        _match(document, node, element, element.variables.get)
        wanted = document.choice(node, "implementation", "any", ("any", *model.implementations))
        if wanted != "any":
            element.settings["interface"] = next(key for key, name in IMPLEMENTATIONS.items() if name == wanted)
        for own in annotated(node, OWN, "Program"):
            for key in own.attrib:
                if key not in SETTINGS:
                    raise document.refusal(own, f"has no setting `{key}`", suggest(key, SETTINGS))
                readers: dict[type, Callable[[Node, str], float | str]] = {bool: document.flag, str: document.text}
                element.settings[key] = readers.get(SETTINGS[key], document.number)(own, key)
        for hint in annotated(node, OSP, "StepSizeHint"):
            self.hints[element] = document.number(hint, "value", above=1e-12)
        return location


def _match(document: Document, node: Node, element: Element, find: Callable[[str], Connector | None]) -> None:
    """Check a component's connectors against what its source has. A unit that they state outranks the source's."""
    for name, listed in _connectors(document, below(node, "Connectors/Connector")).items():
        if not (found := find(name)):
            advice = suggest(name, element.variables or element.connectors)
            raise refusal(f"{node.get('source')} has no such variable or connector", advice, listed.place)
        if listed.kind not in ("inout", "unspecified") and listed.receives != found.receives:
            raise refusal(f"is of kind {listed.kind}, but its source says {found.kind}", "Correct it.", listed.place)
        if listed.unit and found.unit and listed.unit.name != found.unit.name:
            message = f"is taken to be in {listed.unit.name}, though its source says {found.unit.name}"
            document.diagnostics.warning(listed.place, message, "Make the two agree.")
        found.unit, found.items = listed.unit or found.unit, found.items or listed.items
        found.description, found.place = listed.description or found.description, listed.place
        found.size, element.connectors[name] = listed.size or found.size, found


def _connectors(document: Document, nodes: list[Node], kind: str | None = None) -> dict[str, Connector]:
    found: dict[str, Connector] = {}
    for node in nodes:
        if (name := document.text(node, "name")) in found:
            raise document.refusal(node, "is listed twice", "Keep one.")
        found[name] = connector = Connector(name, document.choice(node, "kind", kind, _KINDS))
        connector.description, connector.place = node.get("description", ""), document.place(node)
        connector.array = bool(dimensions := below(node, "Dimension"))
        if all("size" in each.attrib for each in dimensions):
            connector.size = tuple(int(document.number(each, "size", above=-1)) for each in dimensions)
        if math.prod(connector.size) > _MOST_ITEMS:
            raise document.refusal(node, f"has over {_MOST_ITEMS} elements", "Split it.")
        if (typed := first(node, *TYPES, "Clock")) is not None:
            connector.type, connector.unit = tag(typed), document.unit(typed.get("unit"))
            connector.items = document.items(typed.get("name"))
        samples = annotated(node, OWN, "Samples/Sample")
        connector.samples = tuple((document.number(each, "time"), document.number(each, "value")) for each in samples)
    return found


def _dictionary(document: Document, node: Node) -> Element:
    """As a system whose inputs are the entries."""
    entries = document.part(node, "SignalDictionary", "application/x-ssp-signal-dictionary")
    connectors = _connectors(entries, below(entries.root, "DictionaryEntry"), "inout")
    return Element(document.text(node, "name"), document.place(node), "A signal dictionary.", connectors=connectors)


def _reference(document: Document, node: Node, dictionaries: Dictionaries) -> Ends:
    if (name := document.text(node, "dictionary")) not in dictionaries:
        raise document.refusal(node, f"there is no signal dictionary '{name}'", suggest(name, dictionaries, "Add it."))
    entries, ends = dictionaries[name].connectors, {}
    for key, listed in _connectors(document, below(node, "Connectors/Connector")).items():
        if key not in entries:
            raise refusal(f"{name} has no such entry", suggest(key, entries), listed.place)
        if listed.unit and entries[key].unit and listed.unit.unit != entries[key].unit.unit:  # type: ignore[union-attr]
            raise refusal(f"has another unit than its entry in {name}", "Make the two agree.", listed.place)
        entries[key].unit = entries[key].unit or listed.unit
        ends[key] = entries[key], listed.kind
    bind(document, node, Element(node.get("name"), connectors=entries), lambda: None)
    return ends
