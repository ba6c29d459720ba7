"""What an FMU says about itself, as ports. Reading it loads no binary."""

from __future__ import annotations

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fmpy.model_description import read_model_description
from lxml import etree

from lunco.errors import refusal
from lunco.graph import PortSpec, Role

_ANNOTATION = "Annotations/Annotation[@type='lunco.feedthrough']"
_REALS = ("Real", "Float32", "Float64")
_NOT_NUMBERS = ("String", "Binary", "Clock")


class Feedthrough(enum.Enum):
    """How an output follows an input without time passing."""

    #: The FMU allows a get straight after a set. Those that lunco builds do.
    DIRECT = enum.auto()
    EVENT_MODE = enum.auto()
    #: Save the state, take a negligible step, read, and restore.
    ROLLBACK = enum.auto()
    #: It does not: the output follows one tick later.
    DELAYED = enum.auto()


@dataclass(frozen=True)
class Variable:
    """A scalar number of the FMU."""

    name: str
    reference: int
    #: As in the name of the FMI function that gets it.
    type: str
    causality: str
    #: Whether the standard lets a host read it in Initialization Mode.
    early: bool
    #: Its port, still under the FMU's name for it.
    spec: PortSpec


@dataclass(frozen=True, eq=False)
class Description:
    """Elsewhere a variable is named by its index in `variables`."""

    model_name: str
    version: int
    token: str
    identifier: str
    variables: tuple[Variable, ...]
    #: For each variable that the FMU computes during a run, the inputs that it depends on directly.
    needs: Mapping[int, tuple[int, ...]]
    feedthrough: Feedthrough
    can_save: bool
    once_per_process: bool
    #: Variables that are no ports: arrays, strings, binaries, clocks and structural parameters.
    skipped: tuple[str, ...]
    #: Parameters of a model that lunco built to which the model gives no value.
    unbound: frozenset[int]


def read_description(folder: Path) -> Description:
    file = folder / "modelDescription.xml"
    try:
        tree = etree.parse(str(file), etree.XMLParser(resolve_entities=False))
        if tree.docinfo.doctype:
            raise ValueError("it declares a document type")
        model = read_model_description(str(file), validate=False)
    except Exception as error:  # FMPy raises plain Exception
        raise refusal(f"has no readable modelDescription.xml: {error}", "Export the FMU again.") from None
    interface = model.coSimulation
    if model.fmiVersion.startswith("1") or interface is None:
        offered = "co-simulation" if interface else "model exchange" if model.modelExchange else "scheduled execution"
        raise refusal(f"is an FMI {model.fmiVersion} {offered} FMU", "Export it for FMI 2 or 3 co-simulation.")
    version = int(model.fmiVersion[0])
    annotation = tree.find(_ANNOTATION)
    numeric, skipped = [], []
    for raw in model.modelVariables:
        if raw.type in _NOT_NUMBERS or raw.dimensions or raw.causality == "structuralParameter":
            skipped.append(raw.name)
        elif raw.causality != "independent" and (annotation is None or "#" not in raw.name):
            numeric.append(raw)
    early = {unknown.variable.name for unknown in (*model.initialUnknowns, *model.outputs)}
    variables = tuple(_variable(raw, version, annotation is not None or raw.name in early) for raw in numeric)
    unbound = {each.get("valueReference") for each in tree.iterfind(_ANNOTATION + "/Unbound")}
    feedthrough = Feedthrough.DELAYED
    if annotation is not None:
        feedthrough = Feedthrough.DIRECT
    elif version == 3 and interface.hasEventMode:
        feedthrough = Feedthrough.EVENT_MODE
    elif interface.canGetAndSetFMUstate and interface.canHandleVariableCommunicationStepSize:
        feedthrough = Feedthrough.ROLLBACK
    return Description(
        model.modelName,
        version,
        model.guid,
        interface.modelIdentifier,
        variables,
        _needs(model, numeric, tree.iterfind(_ANNOTATION + "/Local")),
        feedthrough,
        bool(interface.canGetAndSetFMUstate and interface.canSerializeFMUstate),
        bool(interface.canBeInstantiatedOnlyOncePerProcess),
        tuple(skipped),
        frozenset(n for n, raw in enumerate(numeric) if str(raw.valueReference) in unbound),
    )


def _variable(raw: Any, version: int, early: bool) -> Variable:
    kind = raw.type if raw.type != "Enumeration" else "Integer" if version == 2 else "Int64"
    return Variable(raw.name, raw.valueReference, kind, raw.causality, early, _spec(raw))


def _spec(raw: Any) -> PortSpec:
    def declared(key: str, default: Any) -> Any:
        value = getattr(raw, key) or getattr(raw.declaredType, key, None)
        return default if value is None else {"true": 1, "false": 0}.get(value, value)

    roles = {"input": Role.INPUT, "parameter": Role.PARAMETER, "calculatedParameter": Role.PARAMETER}
    limits = (float(declared("min", -math.inf)), float(declared("max", math.inf)))
    return PortSpec(
        raw.name,
        roles.get(raw.causality, Role.OUTPUT),
        declared("unit", ""),
        raw.description or "",
        default=(float(declared("start", 0)),),
        computed=raw.causality == "calculatedParameter",
        integer=raw.type not in _REALS,
        limits=(0, 1) if raw.type == "Boolean" else limits,
    )


def _needs(model: Any, numeric: list[Any], annotated: Any) -> dict[int, tuple[int, ...]]:
    """Where an FMU declares nothing about a variable, it may depend on every input. A state depends on none."""
    index = {raw.name: number for number, raw in enumerate(numeric)}
    inputs = tuple(number for number, raw in enumerate(numeric) if raw.causality == "input")
    declared: dict[str, list[Any]] = {raw.derivative.name: [] for raw in numeric if raw.derivative is not None}
    declared |= {raw.name: [] for raw in numeric if raw.variability in ("constant", "fixed")}
    for unknown in (*model.derivatives, *model.outputs):
        if unknown.dependencies is not None:
            declared[unknown.variable.name] = unknown.dependencies
    by_reference = {str(raw.valueReference): raw for raw in model.modelVariables}
    for local in annotated:
        sources = [by_reference[reference] for reference in local.get("dependencies").split()]
        declared[by_reference[local.get("valueReference")].name] = sources
    return {
        number: tuple(index[s.name] for s in declared[raw.name] if s.causality == "input" and s.name in index)
        if raw.name in declared
        else inputs
        for number, raw in enumerate(numeric)
        if raw.causality in ("output", "local")
    }
