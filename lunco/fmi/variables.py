"""The variables of a `modelDescription.xml`, one for each scalar or element of an array."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lunco.graph import PortSpec, Role
from lunco.graph.texts import handle_of
from lunco.graph.units import BASES, Unit

#: In the order of `enum Type` in mailbox.h.
TYPES = (
    *("Float64", "Float32"),
    *(f"{sign}Int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "U")),
    *("Boolean", "String", "Binary"),
)
_FMI2_TYPES = {"Real": "Float64", "Integer": "Int32", "Enumeration": "Int32"}
_PARAMETERS = ("parameter", "calculatedParameter", "structuralParameter", "start")
_CAUSALITIES = ("input", "output", "local", "independent", "parameter", "calculatedParameter", "structuralParameter")
_MOST_ELEMENTS = 1_000_000


@dataclass(frozen=True)
class Variable:
    name: str
    reference: int
    #: One of `TYPES`.
    type: str
    #: The standard's, or "start" for the port that gives a computed variable its start value.
    causality: str
    #: Whether it can change during a run.
    varies: bool
    #: Its port, still under the FMU's names for it.
    spec: PortSpec
    #: The elements of the array that it is the first of: 1 for a scalar, 0 for any later element.
    count: int = 1


class Declaration:
    """One entry of `ModelVariables`, with FMI 2 and FMI 3 looking alike. Bad values raise `ValueError`."""

    def __init__(self, element: Any, types: Mapping[str, Any], version: int) -> None:
        self.element, self._version = element, version
        typed = element if version == 3 else next((c for c in element if c.tag != "Annotations"), element)
        declared = types.get(typed.get("declaredType"))
        self._attributes = {**(declared.attrib if declared is not None else {}), **element.attrib, **typed.attrib}
        self.name: str = element.get("name", "")
        self.type: str = _FMI2_TYPES.get(typed.tag, typed.tag) if version == 2 else typed.tag
        self.type = "Int64" if self.type == "Enumeration" else self.type
        self.causality = self.get("causality", "local")
        self.variability = self.get("variability", "fixed" if self.causality in _PARAMETERS else "continuous")
        #: What others refer to it by: a value reference, or in FMI 2 its position, which is set from outside.
        self.key = self.get("valueReference").strip()
        if not (self.name and self.key.isdigit() and int(self.key) < 2**32 and self.type in (*TYPES, "Clock")):
            raise ValueError(f"line {element.sourceline} is no variable with a name, a type and a value reference")
        if self.causality not in _CAUSALITIES:
            raise ValueError(f"{self.name} has the unknown causality '{self.causality}'")
        self._reference = int(self.key)

    def get(self, name: str, default: str = "") -> str:
        return str(self._attributes.get(name, default))

    @property
    def takes_start(self) -> bool:
        """Whether the FMU computes it from a start value that a host may set."""
        computed = self.causality in ("local", "output") and self.variability != "constant"
        return computed and self.get("initial") in ("exact", "approx")

    def starts(self) -> list[float] | list[bytes]:
        if self.type not in ("String", "Binary"):
            return [float({"true": "1", "false": "0"}.get(word, word)) for word in self.get("start").split()]
        texts = [each.get("value", "") for each in self.element.iterfind("Start")] or [self.get("start")]
        return [text.encode() if self.type == "String" else bytes.fromhex(text) for text in texts]

    def shape(self, sizes: Mapping[str, float]) -> list[int]:
        """`sizes` has the values of the variables that a dimension may name, by key."""
        shape = [
            int(each.get("start") or sizes.get(each.get("valueReference"), -1))
            for each in self.element.iterfind("Dimension")
        ]
        if min(shape, default=0) < 0 or math.prod(shape) > _MOST_ELEMENTS:
            raise ValueError(f"{self.name} has the size {shape}; an array may have 0 to {_MOST_ELEMENTS:,} elements")
        return shape

    def variables(self, shape: Sequence[int], units: Mapping[str, Unit]) -> Iterator[Variable]:
        """Elements count from 1, row by row. Start values that do not fit the shape are left at 0."""
        count, spec = math.prod(shape), self._spec(units)
        starts = [handle_of(each) if isinstance(each, bytes) else each for each in self.starts()]
        starts = starts if len(starts) == count else (starts if len(starts) == 1 else [0.0]) * count
        aliases = [each.get("name", "") for each in self.element.iterfind("Alias")]
        varies = self.variability not in ("constant", "fixed") and self.causality != "structuralParameter"
        places = itertools.product(*(range(1, size + 1) for size in shape))
        for position, (place, start) in enumerate(zip(places, starts, strict=True)):
            suffix = f"[{','.join(map(str, place))}]" if place else ""
            own = replace(spec, name=self.name + suffix, default=(start,), aliases=tuple(a + suffix for a in aliases))
            yield Variable(own.name, self._reference, self.type, self.causality, varies, own, 0 if position else count)

    def _spec(self, units: Mapping[str, Unit]) -> PortSpec:
        limits = float(self.get("min", "-inf")), float(self.get("max", "inf"))
        if "Int" in self.type:
            bits = int(self.type.partition("Int")[2]) - (not self.type.startswith("U"))
            least, most = 0 if self.type.startswith("U") else -(2**bits), math.nextafter(2**bits, 0) // 1
            limits = max(limits[0], least), min(limits[1], most)
        return PortSpec(
            self.name,
            Role.PARAMETER
            if self.causality in _PARAMETERS
            else Role.INPUT
            if self.causality == "input"
            else Role.OUTPUT,
            self.get("unit"),
            self.element.get("description", ""),
            computed=self.causality == "calculatedParameter",
            tunable=self.causality == "parameter" and self.variability == "tunable",
            integer="Int" in self.type or self.type == "Boolean",
            limits=(0, 1) if self.type == "Boolean" else limits,
            content="string" if self.type == "String" else "binary" if self.type == "Binary" else "number",
            base_unit=units.get(self.get("unit")),
            relative=self.get("relativeQuantity") in ("true", "1"),
        )


def start_port(variable: Variable) -> Variable:
    spec = replace(variable.spec, role=Role.PARAMETER, description=f"The start value of {variable.name}")
    return replace(variable, causality="start", varies=False, spec=spec)


def read_declarations(root: Any, version: int) -> list[Declaration]:
    types = {
        each.get("name"): each if version == 3 else each[0]
        for each in root.iterfind("TypeDefinitions/*")
        if version == 3 or len(each)
    }
    declarations = [Declaration(each, types, version) for each in root.iterfind("ModelVariables/*")]
    for position, declaration in enumerate(declarations if version == 2 else (), 1):
        declaration.key = str(position)
    for what, field in (("name", "name"), ("value reference", "key")):
        counts = Counter(getattr(each, field) for each in declarations)
        if repeated := [value for value, count in counts.items() if count > 1]:
            raise ValueError(f"several variables have the {what} {repeated[0]}")
    return declarations


def read_units(root: Any) -> dict[str, Unit]:
    return {
        base.getparent().get("name"): Unit(
            tuple(int(base.get(name, 0)) for name in BASES), float(base.get("factor", 1)), float(base.get("offset", 0))
        )
        for base in root.iterfind("UnitDefinitions/Unit/BaseUnit")
        if float(base.get("factor", 1))
    }
