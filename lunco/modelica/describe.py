"""Writes a system's `modelDescription.xml`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lunco.modelica.model import Variable, derivative
from lunco.modelica.system import System, dependencies

#: The annotation that says that a get may follow a set, and lists what each local variable depends on.
ANNOTATION = "lunco.feedthrough"

_TYPES = {"Real": "Float64", "Integer": "Int32", "Boolean": "Boolean"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def describe(system: System, token: str) -> bytes:
    model = system.model
    index = {name: str(number) for number, name in enumerate(system.names)}
    root = _element(None, "fmiModelDescription", fmiVersion="3.0", modelName=model.name)
    root.attrib |= {"instantiationToken": token, "generationTool": "lunco", "variableNamingConvention": "flat"}
    _element(
        root,
        "CoSimulation",
        modelIdentifier="model",
        canGetAndSetFMUState="true",
        canSerializeFMUState="true",
        canHandleVariableCommunicationStepSize="true",
    )
    if units := sorted({variable.unit for variable in model.variables if variable.type == "Real"} - {""}):
        definitions = _element(root, "UnitDefinitions")
        for unit in units:
            _element(definitions, "Unit", name=unit)

    variables = _element(root, "ModelVariables")
    _element(variables, "Float64", name="time", valueReference="0", causality="independent")
    for variable in model.variables:
        _variable(variables, system, variable, index[variable.name])
    rates = [derivative(state) for state in system.states]
    for state, rate in zip(system.states, rates, strict=True):
        _element(variables, "Float64", name=rate, valueReference=index[rate], derivative=index[state])

    inputs = [variable.name for variable in model.variables if variable.kind == "input"]
    outputs = [variable.name for variable in model.variables if variable.kind == "output"]
    running = dependencies(system.continuous, [*inputs, *system.states])
    starting = dependencies(system.initial, list(system.settable))

    def unknowns(parent: Element, tag: str, names: Iterable[str], found: dict[str, frozenset[str]]) -> None:
        for name in sorted(names, key=lambda name: int(index[name])):
            needs = " ".join(sorted((index[source] for source in found[name]), key=int))
            SubElement(parent, tag, valueReference=index[name], dependencies=needs)

    calculated = [v.name for v in model.variables if v.kind == "parameter" and v.name not in system.settable]
    structure = _element(root, "ModelStructure")
    unknowns(structure, "Output", outputs, running)
    unknowns(structure, "ContinuousStateDerivative", rates, running)
    unknowns(structure, "InitialUnknown", {*outputs, *calculated, *system.states, *rates}, starting)
    annotation = _element(_element(root, "Annotations"), "Annotation", type=ANNOTATION)
    unknowns(annotation, "Local", running.keys() - {*inputs, *outputs}, running)
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _variable(parent: Element, system: System, variable: Variable, reference: str) -> None:
    real, start = variable.type == "Real", system.settable.get(variable.name)
    causality, variability = str(variable.kind), "continuous" if real else "discrete"
    if variable.kind == "parameter":
        causality, variability = "calculatedParameter" if start is None else "parameter", "fixed"
    elif variable.kind == "constant":
        causality, variability = "local", "fixed"

    def number(value: float | None) -> str:
        if value is None or not (real or math.isfinite(value)):
            return ""
        if variable.type == "Boolean":
            return "true" if value else "false"
        return repr(value).replace("inf", "INF") if real else str(int(value))

    _element(
        parent,
        _TYPES[variable.type],
        name=variable.name,
        valueReference=reference,
        description=variable.description,
        causality=causality,
        variability=variability,
        unit=variable.unit if real else "",
        min=number(system.constant(variable.minimum)),
        max=number(system.constant(variable.maximum)),
        start=number(start),
    )


def _element(parent: Element | None, tag: str, **attributes: str) -> Element:
    """An element with those of the attributes that are not empty."""
    kept = {key: _NOT_XML.sub(" ", value) for key, value in attributes.items() if value}
    return Element(tag, kept) if parent is None else SubElement(parent, tag, kept)
