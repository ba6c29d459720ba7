"""Writes a system's `modelDescription.xml`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lunco.graph.units import BASES, parse_unit
from lunco.modelica import dependencies
from lunco.modelica.expression import BOOLEAN, REAL
from lunco.modelica.model import Variable, derivative
from lunco.modelica.system import System

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SAVES = {"canGetAndSetFMUState": "true", "canSerializeFMUState": "true"}


def identifier_of(class_name: str) -> str:
    """The name of the FMU's binary."""
    return re.sub(r"\W", "_", class_name.rpartition(".")[2], flags=re.ASCII)[:64]


def describe(system: System, token: str) -> bytes:
    model, index = system.model, {name: str(number) for number, name in enumerate(system.public)}
    shown = [variable for variable in model.variables if variable.name in index]
    root = _element(None, "fmiModelDescription", fmiVersion="3.0", modelName=model.name, instantiationToken=token)
    root.set("generationTool", "lunco")
    common = {"modelIdentifier": identifier_of(model.name), **_SAVES}
    _element(root, "ModelExchange", **common, needsCompletedIntegratorStep="true")
    _element(root, "CoSimulation", **common, canHandleVariableCommunicationStepSize="true")
    _units(root, sorted({variable.unit for variable in shown if variable.type == REAL} - {""}))
    categories = _element(root, "LogCategories")
    for category in ("logEvents", "logStatusWarning", "logStatusError"):
        _element(categories, "Category", name=category)

    variables = _element(root, "ModelVariables")
    _element(variables, "Float64", name="time", valueReference="0", causality="independent")
    for variable in shown:
        _variable(variables, system, variable, index[variable.name])
    rates = [derivative(state) for state in system.states]
    for state, rate in zip(system.states, rates, strict=True):
        _element(variables, "Float64", name=rate, valueReference=index[rate], derivative=index[state])
    for name in system.indicators:
        _element(variables, "Float64", name=name, valueReference=index[name])

    def unknowns(parent: Element, tag: str, names: Iterable[str], found: dependencies.Needs) -> None:
        for name in sorted(names, key=lambda name: int(index[name])):
            needs = " ".join(sorted((index[source] for source in found.get(name, ())), key=int))
            SubElement(parent, tag, valueReference=index[name], dependencies=needs)

    running = dependencies.running(system)
    outputs = [variable.name for variable in shown if variable.kind == "output"]
    calculated = [v.name for v in shown if v.kind == "parameter" and v.name not in system.settable]
    structure = _element(root, "ModelStructure")
    unknowns(structure, "Output", outputs, running)
    unknowns(structure, "ContinuousStateDerivative", rates, running)
    unknowns(
        structure, "InitialUnknown", {*outputs, *calculated, *system.states, *rates}, dependencies.at_start(system)
    )
    for name in system.indicators:
        _element(structure, "EventIndicator", valueReference=index[name])

    # This says that a get may follow a set, what locals depend on, and which parameters have no value.
    annotation = _element(_element(root, "Annotations"), "Annotation", type="lunco.feedthrough")
    unknowns(annotation, "Local", [*(v.name for v in shown if v.kind == "local"), *rates], running)
    for variable in shown:
        if variable.kind == "parameter" and variable.fixed and not variable.binding:
            _element(annotation, "Unbound", valueReference=index[variable.name])
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _units(root: Element, names: list[str]) -> None:
    definitions = _element(root, "UnitDefinitions") if names else None
    for name in names:
        element = _element(definitions, "Unit", name=name)
        if unit := parse_unit(name):
            exponents = {base: str(power) for base, power in zip(BASES, unit.exponents, strict=True) if power}
            _element(element, "BaseUnit", **exponents, factor=repr(unit.factor), offset=repr(unit.offset))


def _variable(parent: Element, system: System, variable: Variable, reference: str) -> None:
    real, start = variable.type == REAL, system.settable.get(variable.name)
    causality, variability = str(variable.kind), "continuous" if variable.continuous else "discrete"
    if variable.kind == "parameter":
        causality, variability = "calculatedParameter" if start is None else "parameter", "fixed"
    elif variable.kind in ("constant", "hidden"):
        causality, variability = "local", "fixed" if variable.kind == "constant" else variability

    def number(value: float | None) -> str:
        if value is None or not (real or abs(value) < 2**31) or math.isnan(value):
            return ""
        if variable.type == BOOLEAN:
            return "true" if value else "false"
        return repr(value).replace("inf", "INF") if real else str(int(value))

    _element(
        parent,
        "Float64" if real else "Boolean" if variable.type == BOOLEAN else "Int32",
        name=variable.name,
        valueReference=reference,
        description=variable.description or (variable.type if variable.type.startswith("enumeration") else ""),
        causality=causality,
        variability=variability,
        unit=variable.unit if real else "",
        min=number(system.constant(variable.minimum)),
        max=number(system.constant(variable.maximum)),
        start=number(start),
        reinit="true" if any(reinit.state == variable.name for reinit in system.model.reinits) else "",
    )


def _element(parent: Element | None, tag: str, **attributes: str) -> Element:
    """An element with those of the attributes that are not empty."""
    kept = {key: _NOT_XML.sub(" ", value) for key, value in attributes.items() if value}
    return Element(tag, kept) if parent is None else SubElement(parent, tag, kept)
