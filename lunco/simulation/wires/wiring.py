"""Matches what a stage authors against the ports that participants declare."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pxr import Sdf, Usd

from lunco.errors import InputError, refusal
from lunco.graph import Port, PortLayout, PortRegistry, PortSpec, Role, SimConnection, Stimulus
from lunco.simulation.wires.converting import convert_units
from lunco.stage import AuthoredPort, Stage, applied_schemas
from lunco.stage.foreign import WIRES
from lunco.text import suggest

_MOST_SEARCHES = 20
#: What a relay of each type carries, if not numbers.
_CONTENTS: dict[str, Literal["string", "binary"]] = {
    "string": "string",
    "token": "string",
    "asset": "string",
    "uchar[]": "binary",
}


@dataclass
class Wiring:
    connections: list[SimConnection] = field(default_factory=list)
    stimuli: list[Stimulus] = field(default_factory=list)
    #: The connection into each wired slot.
    into: dict[int, SimConnection] = field(default_factory=dict)
    #: The wires that have become equations of a network. The graph does not move them.
    equations: list[SimConnection] = field(default_factory=list)

    def add(self, wire: SimConnection) -> None:
        self.connections.append(wire)
        self.into |= dict.fromkeys(wire.sink.slots[: wire.sources[0].width], wire)

    def feeding(self, port: Port) -> list[SimConnection]:
        """The wires into a port, or into any of its components."""
        return list({id(wire): wire for slot in port.slots if (wire := self.into.get(slot))}.values())


def link(
    stage: Stage,
    authored: Mapping[str, AuthoredPort],
    ports: PortRegistry,
    *,
    programs: Collection[str],
    skipped: Collection[str],
    absorbed: Collection[str],
) -> Wiring:
    """Declare relays, apply constants and make wires.

    `skipped` prims are those that lunco does not run. `absorbed` wires have become equations of a network.
    """
    linker = _Linker(stage, authored, ports, programs, skipped)
    addresses = sorted(authored.keys() - set(absorbed))
    for phase in (linker.declare_relay, linker.give_value, linker.connect):
        for address in addresses:
            try:
                phase(authored[address])
            except InputError as error:
                stage.diagnostics.extend(error.diagnostics, stage.place(address, wire=phase == linker.connect))
                linker.reported.add(address)
    wires = linker.wiring.connections
    equations = [
        SimConnection(sink, sources, item.factor or (1.0,), item.offset or (0.0,))
        for item in map(authored.__getitem__, sorted(absorbed))
        if (sink := ports.find(item.address)) and (sources := tuple(filter(None, map(ports.find, item.sources))))
    ]
    converted = convert_units(stage, authored, ports, [*wires, *equations])
    wiring = Wiring(stimuli=linker.wiring.stimuli, equations=converted[len(wires) :])
    for wire in converted[: len(wires)]:
        wiring.add(wire)
    return wiring


class _Linker:
    def __init__(
        self,
        stage: Stage,
        authored: Mapping[str, AuthoredPort],
        ports: PortRegistry,
        programs: Collection[str],
        skipped: Collection[str],
    ) -> None:
        self._stage, self._ports = stage, ports
        self._programs, self._skipped = programs, skipped
        #: The prims that are wired from each set of sources.
        self._wired: dict[tuple[str, ...], list[str]] = {}
        for port in authored.values():
            self._wired.setdefault(port.sources, []).append(port.prim)
        self._read = {source for sources in self._wired for source in sources}
        self._stimulated: set[int] = set()
        self._searches = 0
        self.wiring = Wiring()
        #: Addresses with an error of their own, which what reads them need not repeat.
        self.reported: set[str] = set()

    def _warn(self, item: AuthoredPort, message: str, remedy: str) -> None:
        self._stage.diagnostics.warning(self._stage.place(item.address, wire=bool(item.sources)), message, remedy)

    def _leave_out(self, item: AuthoredPort, message: str, remedy: str) -> None:
        place = self._stage.place(item.address, wire=True)
        self._stage.diagnostics.not_run(WIRES, item.address, place, message, remedy)

    def _advice(self, item: AuthoredPort) -> str:
        return self._ports.advice(item.address) if self._ports.of(item.prim) else "The prim has no such ports."

    def declare_relay(self, item: AuthoredPort) -> None:
        """An attribute that is no participant's port gets slots if something passes through it."""
        if item.prim in self._stage.refused or self._ports.find(item.address):
            return
        outward, read = item.name.startswith("outputs:"), item.address in self._read
        if item.prim in self._skipped:
            if item.sources:
                self._leave_out(item, "this wire goes to something that lunco does not run", "It is left out.")
            return
        if (withheld := self._ports.withheld(item.address)) and (item.sources or item.signal):
            raise refusal(*withheld)
        publishes = any(port.role is Role.OUTPUT for port in self._ports.of(item.prim))
        if outward and not item.sources and (item.prim in self._programs or (read and publishes)):
            raise refusal("nothing on this prim publishes this output", self._advice(item))
        if not (read or (outward and item.sources) or self._is_boundary(item)):
            if item.sources:
                raise refusal("this input is wired, but nothing consumes or forwards it", self._advice(item))
            if item.prim in self._programs and item.type_name:
                raise refusal("the model has no such input or parameter", self._advice(item))
            if not outward and item.width and self._ports.of(item.prim):
                self._warn(item, "has no effect: nothing reads it", self._advice(item))
            return
        content = _CONTENTS.get(item.type_name)
        if not (width := 1 if content else item.width):
            raise refusal(
                f"a {item.type_name or 'missing attribute'} cannot carry a wire", "Author a float or a vector."
            )
        if item.value is None and item.strings is None and not item.sources:
            if outward:
                raise refusal("this output is read, but has neither a value nor a wire", "Author one of them.")
            self._warn(item, "is read, but has neither a value nor a wire, so it is 0", "Author one of them.")
        spec = PortSpec(
            item.name.partition(":")[2],
            Role.RELAY,
            default=(0.0,) * width,
            outward=outward,
            content=content or "number",
        )
        self._ports.declare(item.prim, PortLayout([spec]))

    def _is_boundary(self, item: AuthoredPort) -> bool:
        """Whether it is an input of a network's root, whose sources a member names too, in place of this input."""
        if not (item.sources and self._applies(item.prim, "CollectionAPI:components")):
            return False
        members = Usd.CollectionAPI(self._stage.usd.GetPrimAtPath(item.prim), "components").ComputeMembershipQuery()
        return any(prim != item.prim and members.IsPathIncluded(Sdf.Path(prim)) for prim in self._wired[item.sources])

    def give_value(self, item: AuthoredPort) -> None:
        port = self._ports.find(item.address)
        if item.cut and item.prim not in self._stage.refused:
            remedy = "Connect it, or remove its factor, offset and delay." if port else self._advice(item)
            self._warn(
                item,
                "its wire is cut: it has a factor, an offset, a delay or a blocked connection, but no source",
                remedy,
            )
        if port is None or not item.type_name:
            return
        if port.spec.content != "number":
            self._give_text(item, port)
            return
        if item.width == 0:
            raise refusal(f"is a {item.type_name}, but the port takes numbers", "Author it as a float or a vector.")
        if item.value is None or item.name.startswith("outputs:") != (port.role is Role.RELAY and port.spec.outward):
            return  # a value on a participant's output only declares it
        if item.sources and port.role is not Role.SINK:
            return  # the wire outranks it; on a sink it is still the idle value
        value = port.fit(item.value)
        if item.signal and not item.sources:
            if port.role is Role.PARAMETER:
                raise refusal("is a parameter, so it cannot vary with time", "Declare it `input` in the model.")
            if port.role is not Role.SINK:
                if not self._stimulated.isdisjoint(port.slots):
                    raise refusal("has time samples twice", "Sample the whole vector or its components, not both.")
                self._stimulated.update(port.slots)
                self.wiring.stimuli.append(Stimulus(port.slots, item.signal))
                return
            self._warn(item, "keeps its value at time 0: a visual is not animated", "Wire it from a model or a joint.")
        if port.role is not Role.COMMAND:
            self._ports.set_initial(port.slot, value)
        elif value != self._ports.initial(port):
            remedy = "Author it as a time sample, wire it, or give it with --set."
            self._warn(item, "has no effect: a constant on a body or joint only declares the port", remedy)

    def _give_text(self, item: AuthoredPort, port: Port) -> None:
        if (content := port.spec.content) != _CONTENTS.get(item.type_name.replace("string[]", "string")):
            remedy = f"Author it as a {'string' if content == 'string' else 'uchar[]'}."
            raise refusal(f"is a {item.type_name}, but the port takes a {content}", remedy)
        if item.signal:
            raise refusal("is a binary, and cannot have time samples", "Write it from Python.")
        if port.role is not Role.OUTPUT and (item.strings, item.value) != (None, None):
            texts = [each.encode() for each in item.strings or ()] or [bytes(map(int, item.value or ()))]
            self._ports.set_initial(port.slot, [self._ports.texts.add(t, lasting=True) for t in port.fit_texts(texts)])

    def connect(self, item: AuthoredPort) -> None:
        sink = self._ports.find(item.address)
        sources = tuple(filter(None, [self._source(item, address) for address in item.sources]))
        if sink is None or item.address in self.reported or not item.sources:
            return
        if sink.role is Role.PARAMETER:
            raise refusal("is a parameter, and a wire cannot drive one", "Declare it `input` in the model.")
        if item.name.startswith("outputs:") and sink.role is not Role.RELAY:
            raise refusal("is published by its prim, so it takes no wire", "Wire one of the prim's inputs.")
        if not sources:
            return
        width = sources[0].width
        widths = (sink.width, 3) if sink.spec.colour else (sink.width,)
        for source in sources:
            if source.spec.content != sink.spec.content:
                message = f"takes a {sink.spec.content}, but {source.address} is a {source.spec.content}"
                raise refusal(message, "Wire like to like.")
            if source.width not in widths or source.width != width:
                raise refusal(
                    f"has width {sink.width}, but {source.address} has width {source.width}",
                    "Wire like to like. One component of a vector is a port too, such as position_x.",
                )
        numeric = sink.spec.content == "number"
        if not numeric and (item.scaled or len(sources) > 1):
            raise refusal(f"a {sink.spec.content} cannot be scaled or summed", "Give it one source, and no factor.")
        if numeric and item.width not in (*widths, None):
            raise refusal(f"is a {item.type_name}, but the port has width {sink.width}", "Correct its type.")
        if {len(item.factor or (1,)), len(item.offset or (0,))} - {1, width}:
            raise refusal("has a factor or offset of another width", "Author one number, or one for each component.")
        others = [wire.sink.address for wire in self.wiring.feeding(sink)]
        if others or not self._stimulated.isdisjoint(sink.slots):
            remedy = "Drive the whole vector or its components, not both."
            raise refusal(f"is also driven through {others[0] if others else 'time samples'}", remedy)
        if width < sink.width:
            self._ports.set_initial(sink.slot + width, [1.0])
        seed = self._seed(item, sink) if numeric else None
        memory = self._ports.allocate((seed or self._ports.initial(sink))[:width]) if item.delayed else None
        factor, offset = item.factor or (1.0,), item.offset or (0.0,)
        seeded = seed is not None if numeric else (item.strings, item.value) != (None, None)
        self.wiring.add(SimConnection(sink, sources, factor, offset, memory=memory, seeded=seeded))

    def _seed(self, item: AuthoredPort, sink: Port) -> tuple[float, ...] | None:
        """The value that is authored beside a wire. Only a delay needs it to be one that the port can take."""
        try:
            seed = None if item.value is None else sink.fit(item.value)
        except InputError:
            if item.delayed:
                raise
            return None
        if seed and sink.role in (Role.INPUT, Role.RELAY):
            self._ports.set_initial(sink.slot, seed)
        return seed

    def _source(self, item: AuthoredPort, address: str) -> Port | None:
        """None for a source that is left out, or whose own error is already reported."""
        prim, port = address.partition(".")[0], self._ports.find(address)
        if port and port.role is Role.SINK:
            remedy = "Wire from the port that drives it."
            raise refusal(f"its source {address} is a uniform, light or transform, and those only receive", remedy)
        if not (port and port.role in (Role.OUTPUT, Role.RELAY)) and (lack := self._not_simulated(address)):
            self._leave_out(item, f"its source {address} {lack[0]}, so the wire is left out", lack[1])
            return None
        if port or prim in self._stage.refused or address in self.reported:
            return port
        if prim in self._skipped:
            self._leave_out(item, f"its source {address} is not run", "The wire is left out.")
            return None
        if withheld := self._ports.withheld(address):
            raise refusal(f"its source {address} {withheld[0]}", withheld[1])
        if (found := self._stage.usd.GetPrimAtPath(prim)) and not found.IsActive():
            raise refusal(f"its source {address} is on a prim that is not active", "Activate it, or remove the wire.")
        if found:
            raise refusal(f"its source {address} is not a port", self._source_advice(address))
        raise refusal(f"its source {address} is on no prim of the stage", self._source_advice(address))

    def _not_simulated(self, address: str) -> tuple[str, str] | None:
        """The reason and the remedy, for a port that only the Rust simulator's game, radio or ephemeris publishes."""
        prim, _, name = address.partition(".")
        if name == "outputs:piloted" and self._ports.find(f"{prim}.inputs:piloted"):
            return "says whether a player has the vehicle, and lunco has no players", "Give it a value with --set."
        if name.startswith("outputs:link_") and self._applies(prim, "LunCoLinkAPI"):
            return "describes a radio link, and lunco does not run those", "Give it a value with --set."
        return self._ports.withheld(address) if name.startswith("outputs:earth_mount") else None

    def _applies(self, path: str, schema: str) -> bool:
        return bool(prim := self._stage.usd.GetPrimAtPath(path)) and schema in applied_schemas(prim)

    def _source_advice(self, address: str) -> str:
        prim, _, name = address.partition(".")
        here = [port.address.partition(".")[2] for port in self._ports.of(prim) if port.role is not Role.SINK]
        if here:
            return suggest(name, here)
        self._searches += 1  # each goes through the whole stage
        elsewhere = (port.address for port in self._ports if port.role in (Role.OUTPUT, Role.RELAY))
        listing = "`lunco ports` lists the ports."
        return suggest(address, elsewhere, listing) if self._searches <= _MOST_SEARCHES else listing
