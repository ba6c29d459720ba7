"""A system as SSP sees it: a tree of elements, whose connectors each have at most one source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from lunco.errors import NOWHERE, Place
from lunco.fmi.placement import port_name
from lunco.graph.conversion import Measure, reconcile

#: The `type` of lunco's own annotations, and of libcosim's.
OWN, OSP = "lunco", "com.opensimulationplatform"
REALS = ("Real", "Float64", "Float32")
INTEGERS = ("Integer", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)))
TEXTS = ("String", "Binary")
PARAMETERS = ("parameter", "structuralParameter")
#: The `lunco:program:` attributes that an annotation carries.
SETTINGS: dict[str, type] = {
    **dict.fromkeys(("communicationPeriod", "startTime", "tolerance", "timeout"), float),
    "rollback": str,
    "isolated": bool,
}
#: SSP's `implementation` for each `lunco:program:interface`.
IMPLEMENTATIONS = {"coSimulation": "CoSimulation", "modelExchange": "ModelExchange"}

#: One item for a scalar. Booleans and enumerations are numbers.
Value = tuple[float | str | bytes, ...]


@dataclass(eq=False)
class Connector:
    """A connector of a system, an entry of a signal dictionary, or a variable of an FMU."""

    name: str
    kind: str
    #: Empty if it is left to what it is connected to.
    type: str = ""
    unit: Measure | None = None
    #: The values of an enumeration's items.
    items: Mapping[str, int] = field(default_factory=dict)
    array: bool = False
    #: An array's dimensions, if they are known.
    size: tuple[int, ...] = ()
    description: str = ""
    place: Place = NOWHERE
    #: Its name in USD, without `inputs:` or `outputs:`.
    port: str = ""
    #: Whether it is an FMU's.
    variable: bool = False
    #: Of a variable: the unit that its FMU declares, whether it is a difference, and whether it takes a value.
    declared_unit: Measure | None = None
    relative: bool = False
    settable: bool = True
    #: A variable's own start value, and the value that is bound to it.
    start: Value | None = None
    value: Value | None = None
    value_place: Place = NOWHERE
    #: Seconds and values, between which it is interpolated.
    samples: tuple[tuple[float, float], ...] = ()
    link: Link | None = None

    @property
    def receives(self) -> bool:
        """Whether its value comes from outside its element."""
        return self.kind in ("input", "inout", *PARAMETERS)


@dataclass(eq=False)
class Link:
    """A connection, kept on the connector that it drives."""

    source: Connector
    factor: float = 1.0
    offset: float = 0.0
    #: Whether units are converted before the factor and the offset apply.
    converts: bool = True
    delayed: bool = False
    place: Place = NOWHERE


@dataclass(eq=False)
class Element:
    """An FMU or, with none, a system."""

    name: str
    place: Place = NOWHERE
    description: str = ""
    #: The `.fmu`, or the folder of one that lunco built.
    fmu: Path | None = None
    #: All of an FMU's variables, by name and alias.
    variables: dict[str, Connector] = field(default_factory=dict)
    #: Those that the system description lists.
    connectors: dict[str, Connector] = field(default_factory=dict)
    children: list[Element] = field(default_factory=list)
    #: By the names of `lunco:program:` attributes.
    settings: dict[str, float | bool | str] = field(default_factory=dict)

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.children:
            yield from child.walk()

    def used(self) -> list[Connector]:
        """Its connectors, and the variables that are only given a value."""
        bound = (variable for variable in self.variables.values() if variable.value is not None)
        return list(dict.fromkeys((*self.connectors.values(), *bound)))


@dataclass
class Structure:
    """A root system and its default experiment."""

    root: Element
    tick_rate: float | None = None
    duration: float | None = None
    #: The root only wraps what were the root prims of a stage.
    wrapper: bool = False


def conversion(source: Measure | None, sink: Measure | None, *, relative: bool) -> tuple[float, float] | None:
    """The factor and offset from one unit to another, as on a wire, or None if there are none."""
    agreement = reconcile([source], sink and replace(sink, relative=relative))
    (found,) = agreement.conversions
    return None if agreement.doubts else (found.factor, found.offset) if found else (1.0, 0.0)


def prim_name(name: str) -> str:
    return port_name(name).replace(":", "_")


def file_names(root: Element) -> dict[Path, str]:
    """A name for each FMU, distinct also where the file system ignores case."""
    names, taken = dict[Path, str](), set[str]()
    for each in root.walk():
        if each.fmu and each.fmu not in names:
            stem = prim_name(each.name if each.fmu.is_dir() else each.fmu.stem)
            names[each.fmu] = stem + unique(stem.lower(), taken)[len(stem) :] + ".fmu"
    return names


def unique(name: str, taken: set[str]) -> str:
    """`name`, with a number if it is taken. It is taken afterwards."""
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    taken.add(found)
    return found
