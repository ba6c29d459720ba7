"""Plays the columns of the caller's tables into ports, in place of their wires and time samples."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lunco.errors import InputError, Place, refusal
from lunco.graph import Port, PortRegistry, Role, Stimulus
from lunco.graph.conversion import Measure, measure_of, reconcile
from lunco.graph.units import Unit, parse_unit
from lunco.simulation.wires.wiring import Wiring
from lunco.stage import AuthoredPort, Stage
from lunco.stage.authored import is_whole
from lunco.tables.measured import Array, Column, Measured
from lunco.text import counted, noting_files, suggest

_ELEMENT = re.compile(r"(.+)\[([0-9]{1,9})\]")
_SKIP = "Start its heading with # to leave it out."


@dataclass(frozen=True)
class Track:
    """What a table gives one port."""

    address: str
    column: Column
    #: The times and the values of each of the port's numbers, and whether it is held between them.
    samples: Sequence[tuple[Array, Array, bool]]

    def __call__(self, times: Array) -> Array:
        # A tick that falls on a row may be a last digit before it.
        return np.column_stack(
            [
                values[np.maximum(np.searchsorted(at, times + 1e-9, "right") - 1, 0)]
                if held
                else np.interp(times, at, values)
                for at, values, held in self.samples
            ]
        )

    @property
    def end(self) -> float:
        return max(float(at[-1]) for at, _, _ in self.samples)


def read_tables(stage: Stage, files: Sequence[Path]) -> list[Measured]:
    tables = []
    for file in files:
        try:
            with noting_files(stage.assets.files):
                tables.append(Measured(file))
        except InputError as error:
            stage.diagnostics.extend(error.diagnostics)
    return tables


def addresses_in(tables: Sequence[Measured]) -> list[str]:
    return [each.name.partition("[")[0] for table in tables for each in table.columns if each.name.startswith("/")]


def find_tracks(stage: Stage, tables: Sequence[Measured], ports: PortRegistry, wiring: Wiring) -> list[Track]:
    tracks: list[Track] = []
    for table in tables:
        try:
            tracks += _Matcher(stage, table, ports, wiring).tracks()
        except InputError as error:
            stage.diagnostics.extend(error.diagnostics)
    return tracks


def play(
    stage: Stage,
    tracks: Sequence[Track],
    ports: PortRegistry,
    wiring: Wiring,
    authored: dict[str, AuthoredPort],
    held: Sequence[Port],
) -> None:
    """Changes `wiring` and `authored`. A later track outranks an earlier one. One whose port is gone is left out."""
    found = [(track, port) for track in tracks if (port := ports.find(track.address))]
    if not found:
        return
    taken = {slot: track for track, port in found for slot in port.slots}
    fixed = {slot for port in held for slot in port.slots}
    playing = []
    for track, port in found:
        if later := [taken[slot] for slot in port.slots if taken[slot] is not track]:
            if len(later) < port.width:
                stage.diagnostics.error(later[0].column.place, f"is only a part of {port.address}", "Give all of it.")
            stage.diagnostics.warning(track.column.place, f"is not played: {later[0].column.place} outranks it")
        else:
            playing.append((track, port))
        if not fixed.isdisjoint(port.slots):
            stage.diagnostics.warning(track.column.place, f"is outranked by the value that is set for {port.address}")
    for address, item in list(authored.items()):
        port = ports.find(address) if item.sources or item.signal else None
        if port and (over := [taken[slot] for slot in port.slots if slot in taken]):
            place, what = over[0].column.place, f"the {'wire into' if item.sources else 'time samples of'} {address}"
            if len(over) < port.width:
                stage.diagnostics.error(place, f"would replace only a part of {what}", "Give a column for each part.")
            stage.diagnostics.warning(place, f"replaces {what}")
            authored[address] = replace(item, sources=(), signal=None, factor=None, offset=None, delayed=False)
    wiring.connections = [wire for wire in wiring.connections if taken.keys().isdisjoint(wire.sink.slots)]
    wiring.into = {slot: wire for slot, wire in wiring.into.items() if taken.keys().isdisjoint(wire.sink.slots)}
    wiring.stimuli = [each for each in wiring.stimuli if taken.keys().isdisjoint(each.slots)]
    for track, port in playing:
        wiring.stimuli.append(Stimulus(port.slots, track))
        first, column = tuple(track(np.zeros(1))[0].tolist()), (track.column.place, track.end)
        authored[port.address] = AuthoredPort(
            port.address, "double[]", port.width, first, track, (), None, None, cut=False, column=column
        )
    if stage.duration is None and (end := max(track.end for track, _ in found)) > 0:
        stage.duration = end


class _Matcher:
    """Finds the ports of one table's columns, and gives them its numbers in their own units."""

    def __init__(self, stage: Stage, table: Measured, ports: PortRegistry, wiring: Wiring) -> None:
        self._stage, self._table, self._ports, self._wiring = stage, table, ports, wiring
        self._prims = ports.prims()

    def tracks(self) -> list[Track]:
        if not (matched := list(self._matches())):
            return []
        chosen = [column for _, columns in matched for column in columns]
        times, values = self._table.read(chosen)
        if times[0] > self._stage.dt:
            message = f"starts at {times[0]:g} s, so its first values are held from 0 until then"
            self._stage.diagnostics.warning(replace(self._table.place(self._table.columns[0], 0), subject=""), message)
        numbers = dict(zip(chosen, values, strict=True))
        return [
            Track(
                port.address,
                columns[0],
                [
                    self._samples(Port(port.address, replace(spec, default=(0.0,)), slot), each, times, numbers[each])
                    for each, slot, spec in zip(columns, port.slots, self._ports.specs_of(port), strict=True)
                ],
            )
            for port, columns in matched
        ]

    def _matches(self) -> Iterator[tuple[Port, list[Column]]]:
        groups: dict[str, list[tuple[int, Column]]] = {}
        for column in self._table.columns:
            element = _ELEMENT.fullmatch(column.name)
            groups.setdefault(element[1] if element else column.name, []).append(
                (int(element[2]) if element else -1, column)
            )
        outputs: list[Column] = []
        taken: dict[int, Column] = {}
        failures = 0
        for name, group in groups.items():
            first = group[0][1]
            try:
                if port := self._port(name):
                    columns = self._in_order(port, group)
                    if other := next((taken[slot] for slot in port.slots if slot in taken), None):
                        raise refusal(f"gives {port.address}, as {other.place.subject} does", _SKIP)
                    taken |= dict.fromkeys(port.slots, first)
                    yield port, columns
                else:
                    outputs += (column for _, column in group)
            except InputError as error:
                self._stage.diagnostics.extend(error.diagnostics, first.place)
                if (failures := failures + 1) == 20:  # each search for a near name goes through the whole stage
                    return
        if outputs:
            more = f", as are {counted(len(outputs) - 1, 'further column')}" if len(outputs) > 1 else ""
            self._stage.diagnostics.warning(outputs[0].place, f"is an output{more}, and outputs are not played")
        if not (taken or failures or self._stage.refused):
            place = Place(str(self._table.file))
            raise refusal("has no column for an input", "`lunco ports` lists the inputs.", place)

    def _port(self, name: str) -> Port | None:
        """None for an output."""
        prim, _, own = name.rpartition(".")
        names = [own] if own.startswith(("inputs:", "outputs:")) else [f"inputs:{own}", f"outputs:{own}"]
        prims = [prim] if prim.startswith("/") else [p for p in self._prims if not prim or p.endswith(f"/{prim}")]
        found = [port for path in prims for each in names if (port := self._ports.find(f"{path}.{each}"))]
        inputs = [port for port in found if ".inputs:" in port.address and port.role is not Role.OUTPUT]
        if len(inputs) > 1:
            listed = ", ".join(port.address for port in inputs[:5]) + ", …" * (len(inputs) > 5)
            raise refusal(f"may be any of {listed}", "Head it with the full address.")
        if not found:
            if withheld := self._ports.withheld(name):
                raise refusal(*withheld)
            if self._stage.refused:  # it may be of a prim that has an error of its own
                raise InputError
            short = (port.spec.name for port in self._ports if port.role is not Role.OUTPUT)
            near = self._ports.advice(name) if prim.startswith("/") else suggest(own, short)
            raise refusal("names no port", f"{near} {_SKIP}".strip())
        if inputs and inputs[0].role is Role.PARAMETER:
            raise refusal(f"{inputs[0].address} is a parameter, so it cannot vary with time", f"Use --set. {_SKIP}")
        if inputs and inputs[0].spec.content != "number":
            raise refusal(f"{inputs[0].address} takes a {inputs[0].spec.content}, and a table gives numbers", _SKIP)
        return inputs[0] if inputs else None

    def _in_order(self, port: Port, group: Sequence[tuple[int, Column]]) -> list[Column]:
        ordered = sorted(group, key=lambda each: each[0])
        if (indices := [index for index, _ in ordered]) == ([-1] if port.width == 1 else list(range(port.width))):
            return [column for _, column in ordered]
        if len(set(indices)) < len(indices):
            raise refusal("shares its heading with another column", _SKIP)
        if port.width == 1:
            raise refusal(f"{port.address} is one number", "Give it one column, with no index.")
        remedy = f"Give it the columns [0] to [{port.width - 1}], or name one component as `lunco ports` does."
        raise refusal(f"{port.address} has {port.width} numbers", remedy)

    def _samples(self, port: Port, column: Column, times: Array, values: Array) -> tuple[Array, Array, bool]:
        if not len(rows := np.flatnonzero(~np.isnan(values))):
            raise refusal("has no value", _SKIP, column.place)
        consumers = self._consumers(port)
        factor, offset = self._conversion(consumers, column)
        with np.errstate(over="ignore"):
            values = values[rows] * factor + offset
        whole = any(each.spec.integer for each in consumers) or self._is_whole_relay(port)
        checked = replace(port, spec=replace(port.spec, integer=whole, colour=False))
        for index in sorted({values.argmin(), values.argmax(), (values != values.round()).argmax()}):
            try:
                checked.fit([float(values[index])])
            except InputError as error:
                found = error.diagnostics[0]
                place = self._table.place(column, rows[index])
                raise refusal(f"{port.address} {found.message}", found.remedy, place) from None
        return times[rows], values, whole

    def _is_whole_relay(self, port: Port) -> bool:
        attribute = port.role is Role.RELAY and self._stage.usd.GetAttributeAtPath(port.address)
        return is_whole(attribute.GetTypeName()) if attribute else False

    def _consumers(self, port: Port) -> list[Port]:
        """A relay has no unit, so the ports to which it passes its number unchanged stand for it."""
        if port.role is not Role.RELAY:
            return [port]
        found: dict[int, Port] = {}
        for slot in (pending := [port.slot]):
            for wire in self._wiring.connections:
                for strand, spec in zip(wire.strands(), self._ports.specs_of(wire.sink), strict=False):
                    if strand[1:] == ((slot,), 1.0, 0.0, (1.0,)) and strand.sink not in found:
                        found[strand.sink] = Port(wire.sink.address, spec, strand.sink)
                        pending.append(strand.sink)
        return [each for each in found.values() if each.role is not Role.RELAY] or [port]

    def _conversion(self, consumers: Sequence[Port], column: Column) -> tuple[float, float]:
        if not column.unit:
            return 1.0, 0.0
        given, bare = Measure(column.unit, parse_unit(column.unit)), "Remove the unit to play the numbers as they are."
        wanted: Mapping[str, Measure] = {m.name: m for port in consumers if (m := measure_of(port.spec))}
        if not wanted:
            message = f"is in {column.unit}, but {consumers[0].address} declares no unit"
            if not (given.unit and given.unit.is_like(Unit(given.unit.exponents))):
                raise refusal(f"{message} to convert it to", f"Declare one in the model. {bare}", column.place)
            if any(given.unit.exponents):
                self._stage.diagnostics.warning(column.place, f"{message}, so it gets the numbers as they are")
            return 1.0, 0.0
        agreements = [reconcile([given], measure) for measure in wanted.values()]
        if doubts := [doubt for each in agreements for doubt in each.doubts]:
            raise refusal(f"its port {doubts[0]}", f"Correct the unit. {bare}", column.place)
        found = {(each.factor, each.offset) if each else (1.0, 0.0) for a in agreements for each in a.conversions}
        if len(found) > 1:
            raise refusal(f"goes on to ports in {' and '.join(wanted)}", "Give each a column.", column.place)
        return found.pop()
