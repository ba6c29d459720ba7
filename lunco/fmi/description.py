"""What an FMU says about itself, as ports. Reading it loads no binary."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lunco.errors import refusal
from lunco.fmi.archive import read_xml
from lunco.fmi.variables import Declaration, Variable, read_declarations, read_units, start_port

_FILE = "modelDescription.xml"
_ANNOTATION = "Annotations/Annotation[@type='lunco.feedthrough']"
_KINDS = {
    "CoSimulation": "co-simulation",
    "ModelExchange": "model exchange",
    "ScheduledExecution": "scheduled execution",
}
_EXPORT = "Export it for FMI 2 or 3, as co-simulation or model exchange."


@dataclass(frozen=True)
class Interface:
    """The capabilities of co-simulation or of model exchange."""

    #: The name of its binary.
    identifier: str
    has_event_mode: bool
    variable_steps: bool
    can_roll_back: bool
    can_serialize: bool
    once_per_process: bool
    #: Seconds in the FMU's own fixed step, or 0.
    fixed_step: float


@dataclass(frozen=True, eq=False)
class Description:
    """Elsewhere a variable is named by its index in `variables`."""

    model_name: str
    version: int
    token: str
    tool: str
    #: Whether it has lunco's annotation, which allows a get straight after a set.
    own: bool
    cosimulation: Interface | None
    exchange: Interface | None
    variables: tuple[Variable, ...]
    #: For each variable that the FMU computes during a run, the inputs that it depends on directly.
    needs: Mapping[int, tuple[int, ...]]
    #: The variables that the standard lets a host read in Initialization Mode.
    early: frozenset[int]
    #: Those with no value: a model's unbound parameters, and arrays whose start values fit another size.
    unbound: frozenset[int]
    #: Output clocks and clocked variables, which are no ports.
    skipped: tuple[str, ...]
    #: The start values of strings and binaries.
    texts: tuple[bytes, ...]
    n_states: int
    n_indicators: int
    #: From its default experiment. 0 if that says nothing.
    start_time: float
    tolerance: float

    @property
    def identifiers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.identifier for each in (self.cosimulation, self.exchange) if each))

    @property
    def identifier(self) -> str:
        return self.identifiers[0]


def read_description(folder: Path, structure: Mapping[str, float] | None = None) -> Description:
    """`structure` has values for structural parameters, by name. With it they are final."""
    if not (folder / _FILE).is_file():
        raise refusal(f"is no FMU: it has no {_FILE} at its top", "Export the FMU again.")
    root = read_xml(folder / _FILE, _FILE).getroot()
    version = root.get("fmiVersion", "")
    if not re.fullmatch(r"2\.0[.\d]*|3\.\d[.\d]*", version):
        kind = "co-simulation" if root.find("Implementation") is not None else "model exchange"
        offered = ", ".join(text for tag, text in _KINDS.items() if root.find(tag) is not None) or kind
        platforms = ", ".join(sorted(path.name for path in folder.glob("binaries/*"))) or "no platform"
        raise refusal(f"is an FMI {version or '(no version)'} FMU, with {offered} for {platforms}", _EXPORT)
    if root.find("CoSimulation") is None and root.find("ModelExchange") is None:
        offered = "only scheduled execution" if root.find("ScheduledExecution") is not None else "no interface"
        raise refusal(f"is an FMI {version} FMU with {offered}", _EXPORT)
    try:
        return _Reader(root, int(version[0]), structure).description()
    except (ValueError, OverflowError) as error:
        raise refusal(f"has a faulty {_FILE}: {error}", "Export the FMU again.") from None


def _interface(element: Any) -> Interface | None:
    if element is None:
        return None
    able = {name.lower() for name, value in element.attrib.items() if value.strip() in ("true", "1")}
    if not re.fullmatch(r"\w[\w.-]*", identifier := element.get("modelIdentifier", "")):
        raise ValueError(f"'{identifier}' is no modelIdentifier")
    return Interface(
        identifier,
        "haseventmode" in able,
        "canhandlevariablecommunicationstepsize" in able,
        "cangetandsetfmustate" in able,
        "canserializefmustate" in able,
        "canbeinstantiatedonlyonceperprocess" in able,
        float(element.get("fixedInternalStepSize", 0)),
    )


class _Reader:
    def __init__(self, root: Any, version: int, structure: Mapping[str, float] | None) -> None:
        self._root, self._version, self._structure = root, version, structure
        self._own = root.find(_ANNOTATION) is not None
        self._declared = {each.key: each for each in read_declarations(root, version)}
        self._sizes = {
            key: (structure or {}).get(each.name, float(each.get("start", "-1")))
            for key, each in self._declared.items()
            if each.type == "UInt64" and each.element.find("Dimension") is None
        }
        self._variables: list[Variable] = []
        self._numbers: dict[str, range] = {}

    def _listed(self, two: str, three: str) -> Iterator[tuple[str, Any]]:
        """The entries of a part of `ModelStructure`, each with its variable's key."""
        path, key = (f"{two}/Unknown", "index") if self._version == 2 else (three, "valueReference")
        for element in self._root.iterfind(f"ModelStructure/{path}"):
            if (found := element.get(key, "").strip()) not in self._declared:
                raise ValueError(f"line {element.sourceline} names no variable")
            yield found, element

    def _count(self, two: str, three: str) -> int:
        return sum(math.prod(self._declared[key].shape(self._sizes)) for key, _ in self._listed(two, three))

    def _of(self, keys: Sequence[str]) -> list[int]:
        return [number for key in keys for number in self._numbers.get(key, ())]

    def _add(self, declaration: Declaration, variables: Sequence[Variable]) -> None:
        if declaration.causality == "structuralParameter" and self._structure is not None:
            variables = [replace(each, spec=replace(each.spec, computed=True)) for each in variables]
        self._numbers[declaration.key] = range(len(self._variables), len(self._variables) + len(variables))
        self._variables += variables

    def description(self) -> Description:
        root, declared, units = self._root, self._declared.values(), read_units(self._root)
        if clocks := [each.name for each in declared if each.type == "Clock" and each.causality == "input"]:
            raise refusal(f"has input clocks, which lunco does not tick: {', '.join(clocks)}", "Export it without.")
        skipped = dict.fromkeys(each.name for each in declared if each.type == "Clock" or each.get("clocks"))
        for each in declared:
            if not (each.name in skipped or each.causality == "independent" or (self._own and "#" in each.name)):
                self._add(each, list(each.variables(each.shape(self._sizes), units)))
        starts = self._of([each.key for each in declared if each.takes_start and not self._own])
        unbound = [each.get("valueReference") for each in root.iterfind(_ANNOTATION + "/Unbound")]
        unbound += [
            key for key, own in self._numbers.items() if len(self._declared[key].starts()) not in (0, 1, len(own))
        ]
        early = [key for part in ("Outputs", "InitialUnknowns") for key, _ in self._listed(part, "Output")]
        experiment: Any = next(root.iterfind("DefaultExperiment"), {})
        if not 0 <= (indicators := int(root.get("numberOfEventIndicators", 0))) < 2**31:
            raise ValueError(f"numberOfEventIndicators is {indicators}")
        if math.isnan(tolerance := float(experiment.get("tolerance", 0))):
            raise ValueError("its tolerance is not a number")
        return Description(
            model_name=root.get("modelName", ""),
            version=self._version,
            token=root.get("guid" if self._version == 2 else "instantiationToken", ""),
            tool=root.get("generationTool", ""),
            own=self._own,
            cosimulation=_interface(root.find("CoSimulation")),
            exchange=_interface(root.find("ModelExchange")),
            variables=(*self._variables, *(start_port(self._variables[number]) for number in starts)),
            needs=self._needs(),
            early=frozenset(self._of(early if self._version == 2 else list(self._numbers))),
            unbound=frozenset(self._of(unbound)),
            skipped=tuple(skipped),
            texts=tuple(text for each in declared for text in each.starts() if isinstance(text, bytes)),
            n_states=self._count("Derivatives", "ContinuousStateDerivative"),
            n_indicators=indicators or self._count("None", "EventIndicator"),
            start_time=float(experiment.get("startTime", 0)),
            tolerance=tolerance,
        )

    def _needs(self) -> dict[int, tuple[int, ...]]:
        """Where an FMU declares nothing about a variable, it may depend on every input. A state depends on none."""
        variables = self._variables
        inputs = tuple(number for number, each in enumerate(variables) if each.causality == "input")
        rates = dict(self._listed("Derivatives", "ContinuousStateDerivative"))
        sources: dict[str, list[str]] = {self._declared[key].get("derivative").strip(): [] for key in rates}
        sources |= {key: [] for key, each in self._declared.items() if each.variability == "tunable"}
        annotated = {each.get("valueReference"): each for each in self._root.iterfind(_ANNOTATION + "/Local")}
        for key, element in (rates | dict(self._listed("Outputs", "Output")) | annotated).items():
            if element.get("dependencies") is not None:
                sources[key] = element.get("dependencies").split()
                if unknown := [each for each in sources[key] if each not in self._declared]:
                    raise ValueError(f"line {element.sourceline} depends on {unknown[0]}, which is no variable")
        needs = {}
        for key, numbers in self._numbers.items():
            named = tuple(n for n in self._of(sources.get(key, ())) if variables[n].causality == "input")
            for number in numbers:
                if variables[number].varies and variables[number].causality not in ("input", "parameter"):
                    needs[number] = named if key in sources else inputs
        return needs
