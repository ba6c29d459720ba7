"""Ports: names at load, slots of one float64 array afterwards."""

from __future__ import annotations

import bisect
import enum
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lunco.errors import refusal
from lunco.graph.texts import Texts
from lunco.graph.units import Unit
from lunco.text import counted, suggest


class Role(enum.Enum):
    """What may be done with a port."""

    #: Published by a participant. It can only be read.
    OUTPUT = "output"
    #: Consumed by a participant. Takes a wire, a constant, stimulus or a write.
    INPUT = "input"
    #: An input of a body or joint. Like INPUT, but an authored constant only declares it.
    COMMAND = "command"
    #: Fixed once the run has started. Takes a constant, but no wire.
    PARAMETER = "parameter"
    #: A uniform, light or transform. Like INPUT, but never the source of a wire.
    SINK = "sink"
    #: An authored attribute that only passes a value on.
    RELAY = "relay"


@dataclass(frozen=True)
class PortSpec:
    """A port as a participant declares it."""

    #: Without `inputs:` or `outputs:`.
    name: str
    role: Role
    unit: str = ""
    description: str = ""
    #: Its value until something sets it. The length is the port's width.
    default: tuple[float, ...] = (0.0,)
    #: A suffix for each number. `position` with "xyz" also gives the ports `position_x` and so on.
    components: Sequence[str] = ()
    #: Whether listings show the components in place of the whole.
    split: bool = False
    #: Whether three numbers may set a port of four, whose last number is then 1.
    colour: bool = False
    integer: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)
    #: Further names, with their `inputs:` or `outputs:`, that find the port.
    aliases: tuple[str, ...] = ()
    #: A parameter that its model works out, so that no value can be given to it once the stage is open.
    computed: bool = False
    #: A relay that is authored under `outputs:`.
    outward: bool = False
    #: What `unit` is in base units, where its owner says so. Otherwise `unit` is parsed.
    base_unit: Unit | None = None
    #: It is a difference, such as a temperature rise, so a unit's offset does not apply.
    relative: bool = False
    #: A parameter that may be written during a run.
    tunable: bool = False
    #: The slots of a string or a binary hold handles into `PortRegistry.texts`.
    content: Literal["number", "string", "binary"] = "number"

    @property
    def property_name(self) -> str:
        return f"{'outputs' if self.role is Role.OUTPUT or self.outward else 'inputs'}:{self.name}"


class PortLayout:
    """Ports laid out in consecutive slots. Prims of one kind share a layout, so a prim costs little."""

    def __init__(self, specs: Iterable[PortSpec], groups: Iterable[tuple[PortSpec, int]] = ()) -> None:
        """`groups` are further ports over slots that `specs` lay out, each with its offset. They are not listed."""
        self.entries: dict[str, tuple[PortSpec, int]] = {}
        self.listed: list[str] = []
        self.default: list[float] = []
        unlisted = {name: (spec, offset) for spec, offset in groups for name in (spec.property_name, *spec.aliases)}
        for spec in specs:
            offset = len(self.default)
            parts = [
                replace(spec, name=f"{spec.name}_{letter}", default=(value,), components=(), colour=False, aliases=())
                for letter, value in zip(spec.components, spec.default, strict=False)
            ]
            whole = {spec.property_name: (spec, offset)}
            split = {part.property_name: (part, offset + index) for index, part in enumerate(parts)}
            self.entries |= split if spec.split else whole
            self.listed += split if spec.split else whole
            unlisted |= whole | split | dict.fromkeys(spec.aliases, (spec, offset))
            self.default += spec.default
        self.entries = unlisted | self.entries

    def offset(self, name: str) -> int:
        """The first slot of `inputs:x` or `outputs:x`, counted from the layout's start."""
        return self.entries[name][1]


@dataclass(frozen=True)
class Port:
    """A port of one prim."""

    #: Its USD property path.
    address: str
    spec: PortSpec
    slot: int

    @property
    def prim(self) -> str:
        return self.address.partition(".")[0]

    @property
    def role(self) -> Role:
        return self.spec.role

    @property
    def width(self) -> int:
        return len(self.spec.default)

    @property
    def slots(self) -> range:
        return range(self.slot, self.slot + self.width)

    def fit(self, values: Sequence[float]) -> tuple[float, ...]:
        """`values` as this port takes them, or an `InputError` that says why it does not."""
        spec, values = self.spec, tuple(values)
        if spec.content != "number":
            raise refusal(f"takes a {spec.content}, not a number", "Correct the value's type.")
        if spec.colour and len(values) == self.width - 1:
            values = (*values, 1.0)
        if len(values) != self.width:
            raise refusal(f"takes {_numbers(self.width)}, not {len(values)}", "Correct the value's type.")
        low, high = spec.limits
        for value in values:
            if not math.isfinite(value):
                raise refusal(f"cannot be {value}", "Give a finite number.")
            if spec.integer and value != round(value):
                raise refusal(f"is an integer, and cannot be {value:g}", "Give a whole number.")
            if not low <= value <= high:
                raise refusal(f"cannot be {value:g}", f"Give a value from {low:g} to {high:g}.")
        return values

    def fit_texts(self, texts: Sequence[bytes]) -> tuple[bytes, ...]:
        """Like `fit`, for a string or a binary."""
        if len(texts) != self.width:
            raise refusal(f"takes {counted(self.width, self.spec.content)}, not {len(texts)}", "Correct the value.")
        if self.spec.content == "string" and any(b"\0" in text for text in texts):
            raise refusal("cannot hold a zero byte", "Remove it, or use a binary.")
        return tuple(texts)


def _numbers(count: int) -> str:
    return "one number" if count == 1 else f"{count} numbers"


class PortRegistry:
    """Every port of a simulation by address. If two on a prim share a name, the first declared has it."""

    def __init__(self) -> None:
        self.texts = Texts()
        self._initial: list[float] = []
        self._blocks: dict[str, list[tuple[PortLayout, int]]] = {}
        self._starts: list[tuple[int, str]] = []
        self._owners: list[tuple[int, str]] = [(0, "")]
        #: The length of each run of slots that `allocate` has given, by its first slot.
        self.lengths: dict[int, int] = {}
        #: Prims whose ports are found by their addresses, but left out of listings.
        self.unlisted: set[str] = set()
        self._refusals: dict[str, dict[str, tuple[str, str]]] = {}

    def __len__(self) -> int:
        """The number of slots."""
        return len(self._initial)

    def declare(self, prim: str, layout: PortLayout, values: Mapping[str, Sequence[float]] | None = None) -> int:
        """Give a prim the ports of `layout`, some with their own starting `values`. Returns the first slot."""
        base = self.allocate(layout.default)
        self._blocks.setdefault(prim, []).append((layout, base))
        self._starts.append((base, prim))
        for name, value in (values or {}).items():
            self.set_initial(base + layout.offset(name), value)
        return base

    def allocate(self, values: Sequence[float]) -> int:
        """Slots that no port names. Returns the first."""
        self.lengths[len(self._initial)] = len(values)
        self._initial += values
        return len(self._initial) - len(values)

    def turn_to(self, owner: str) -> None:
        """The slots from here on are of the participant with this name."""
        self._owners.append((len(self), owner))

    def owner_of(self, slot: int) -> str:
        """Empty for what is no participant's, such as a relay."""
        return self._owners[bisect.bisect_right(self._owners, slot, key=lambda owner: owner[0]) - 1][1]

    def withhold(self, prim: str, names: Iterable[str], reason: str, remedy: str) -> None:
        """Record why a prim lacks ports that a user may expect, for the error that asking for them gives."""
        self._refusals.setdefault(prim, {}).update(dict.fromkeys(names, (reason, remedy)))

    def withheld(self, address: str) -> tuple[str, str] | None:
        """The reason and the remedy, if this port was withheld."""
        prim, _, name = address.partition(".")
        return self._refusals.get(prim, {}).get(name)

    def set_initial(self, slot: int, values: Sequence[float]) -> None:
        self._initial[slot : slot + len(values)] = values

    def initial(self, port: Port) -> tuple[float, ...]:
        """A port's value with no wire, stimulus or write."""
        return tuple(self._initial[port.slot : port.slot + port.width])

    def initial_slots(self) -> NDArray[np.float64]:
        return np.array(self._initial, np.float64)

    def find(self, address: str) -> Port | None:
        prim, _, name = address.partition(".")
        for layout, base in self._blocks.get(prim, ()):
            if entry := layout.entries.get(name):
                return Port(address, entry[0], base + entry[1])
        return None

    def __getitem__(self, address: str) -> Port:
        """The port at an address, or an `InputError` with the nearest valid names."""
        if port := self.find(address := str(address)):
            return port
        if withheld := self.withheld(address):
            raise refusal(f"{address} {withheld[0]}", withheld[1])
        raise refusal(f"there is no port {address}", self.advice(address))

    def advice(self, address: str) -> str:
        """The valid addresses nearest to one that is not."""
        prim, _, name = address.partition(".")
        if prim not in self._blocks:
            having = [other for other in self._blocks if self.find(f"{other}.{name}")]
            if having or not name:
                return suggest(address, (f"{other}.{name or 'inputs:…'}" for other in having or self._blocks))
            return f"{prim} has no ports. " + suggest(prim, self._blocks)
        return suggest(name, (other for layout, _ in self._blocks[prim] for other in layout.listed))

    def blocks(self) -> Iterator[tuple[str, PortLayout, int]]:
        """What has been declared: each prim, layout and first slot."""
        return ((prim, layout, base) for prim, blocks in self._blocks.items() for layout, base in blocks)

    def prims(self) -> list[str]:
        return sorted(self._blocks.keys() - self.unlisted)

    def of(self, prim: str) -> list[Port]:
        """A prim's ports, each once."""
        ports: dict[str, Port] = {}
        for layout, base in self._blocks.get(prim, ()):
            for name in layout.listed:
                spec, offset = layout.entries[name]
                ports.setdefault(name, Port(f"{prim}.{name}", spec, base + offset))
        return list(ports.values())

    def specs_of(self, port: Port) -> list[PortSpec]:
        """What is declared of each number of a port. The elements of an array may differ."""
        if port.width == 1:
            return [port.spec]
        listed = {each.slot: each.spec for each in self.of(port.prim) if each.width == 1}
        return [listed.get(slot, port.spec) for slot in port.slots]

    def __iter__(self) -> Iterator[Port]:
        return (port for prim in self.prims() for port in self.of(prim))

    def name_of(self, slot: int) -> str:
        """The address of the port that holds a slot."""
        _, prim = self._starts[bisect.bisect_right(self._starts, slot, key=lambda start: start[0]) - 1]
        for layout, base in self._blocks[prim]:
            for name in layout.listed:
                spec, offset = layout.entries[name]
                if 0 <= slot - base - offset < len(spec.default):
                    return f"{prim}.{name}"
        return prim
