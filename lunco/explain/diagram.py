"""What a picture of the port graph shows, without its geometry: a box for each prim, an arrow for each source."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from lunco.errors import refusal
from lunco.explain.relations import Relations
from lunco.explain.values import scaling
from lunco.fmi import Program
from lunco.graph import Port, Role, SimConnection
from lunco.rigid.world import World
from lunco.simulation import Requirement, Twin
from lunco.stage import connections_of
from lunco.text import is_within, suggest


class Kind(enum.Enum):
    """What a prim is. If its wired ports are of several kinds, the first here counts."""

    RIGID = "rigid solver"
    PROGRAM = "program"
    NETWORK = "network member"
    OTHER = "other participant"
    REQUIREMENT = "requirement"
    VISUAL = "visual"
    RELAY = "relay"


@dataclass(frozen=True)
class Row:
    """A wired port, or a network's connector."""

    address: str
    #: Its name and unit.
    text: str
    side: Literal["in", "connector", "out"]
    #: What its wire does: the sum, factor, offset, conversion and delay.
    label: str = ""


@dataclass(frozen=True)
class Box:
    prim: str
    kind: Kind
    #: Its model's file, or else its type.
    title: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Arrow:
    """From one row to another, by address."""

    source: str
    sink: str
    #: It joins two connectors, so it has no direction.
    physical: bool = False
    #: Its value is that of the tick before.
    delayed: bool = False
    #: It is part of an algebraic loop.
    looped: bool = False
    #: Something follows its sink within the tick.
    immediate: bool = False

    @property
    def prims(self) -> tuple[str, str]:
        return self.source.partition(".")[0], self.sink.partition(".")[0]


@dataclass(frozen=True)
class Diagram:
    title: str
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]


def make_diagram(twin: Twin, prim: str | None = None) -> Diagram:
    """Every wire and every join of a network; with `prim`, those with an end at or below it."""
    paths = {str(each.GetPath()) for each in twin.stage.prims}
    root = (prim or "").rstrip("/")
    if root and root not in paths:
        raise refusal(f"there is no prim {prim}", suggest(root, paths))

    def wanted(arrow: Arrow) -> bool:
        return any(is_within(path, root) for path in arrow.prims)

    relations = Relations(twin)
    followed = {slot for inputs in relations.direct.values() for slot in inputs}
    late = {slot for inputs in relations.late.values() for slot in inputs}
    arrows = list(filter(wanted, _joins(relations)))
    rows = {end: Row(end, end.partition(":")[2], "connector") for each in arrows for end in (each.source, each.sink)}
    ports: dict[str, Port] = {}
    labels: dict[str, str] = {}
    wires = (*twin.wiring.connections, *twin.wiring.equations, *relations.passed)
    named = {wire.sink.slots: wire.sink for wire in wires}  # a port may be authored under several names
    for wire in wires:
        sink = wire.sink
        for source in (named.setdefault(source.slots, source) for source in wire.sources):
            loops = (map(relations.loops.get, ends) for ends in zip(source.slots, sink.slots, strict=False))
            arrow = Arrow(
                source.address,
                sink.address,
                delayed=wire.delayed,
                looped=not wire.delayed and any(first is not None and first == second for first, second in loops),
                immediate=sink.role is Role.RELAY or not followed.isdisjoint(sink.slots),
            )
            if wanted(arrow):
                arrows.append(arrow)
                ports |= {source.address: source, sink.address: sink}
                labels[sink.address] = _label(wire, costs_a_step=not late.isdisjoint(sink.slots))
    kinds: dict[str, set[Kind]] = defaultdict(set)
    for address, port in ports.items():
        side, _, name = address.partition(".")[2].partition(":")
        text = name if port.spec.unit in ("", "1") else f"{name} [{port.spec.unit}]"
        rows[address] = Row(address, text, "out" if side == "outputs" else "in", labels.get(address, ""))
        kinds[port.prim].add(_kind(relations, port))
    by_prim: dict[str, list[Row]] = defaultdict(list)
    for address in sorted(rows, key=lambda address: (("in", "connector", "out").index(rows[address].side), address)):
        by_prim[address.partition(".")[0]].append(rows[address])
    boxes = (_box(relations, path, kinds[path] or {Kind.NETWORK}, by_prim[path]) for path in sorted(by_prim))
    return Diagram(" ".join(filter(None, (twin.stage.file, root))), tuple(boxes), tuple(arrows))


def _joins(relations: Relations) -> Iterator[Arrow]:
    stage = relations.twin.stage
    for path, program in sorted(relations.programs.items()):
        for attribute in stage.usd.GetPrimAtPath(path).GetAuthoredAttributes() if program.name != path else ():
            if attribute.GetName().startswith("connectors:"):
                for target in connections_of(stage, attribute):
                    yield Arrow(target, str(attribute.GetPath()), physical=True)


def _label(wire: SimConnection, *, costs_a_step: bool) -> str:
    parts = [
        ", ".join(dict.fromkeys(f"{each.sent}→{each.taken}" for each in wire.conversions.values())),
        "Σ" if len(wire.sources) > 1 else "",
        scaling(wire.factor, wire.offset, digits=5),
        "delay" if wire.delayed else "",
        "acts late" if costs_a_step else "",
    ]
    return " ".join(filter(None, parts))


def _kind(relations: Relations, port: Port) -> Kind:
    owner = relations.owner(port)
    if isinstance(owner, Program):
        return Kind.PROGRAM if owner.name == port.prim else Kind.NETWORK
    if isinstance(owner, World | Requirement):
        return Kind.RIGID if isinstance(owner, World) else Kind.REQUIREMENT
    return Kind.RELAY if port.role is Role.RELAY else Kind.VISUAL if owner is relations.twin.sinks else Kind.OTHER


def _box(relations: Relations, path: str, kinds: set[Kind], rows: Sequence[Row]) -> Box:
    prim = relations.twin.stage.usd.GetPrimAtPath(path)
    title = str(prim.GetTypeName()) if prim else ""
    if program := relations.programs.get(path):
        title = PurePosixPath(relations.source_of(program, path)).name
        title += f", every {program.period} ticks" if program.period > 1 else ""
    return Box(path, next(kind for kind in Kind if kind in kinds), title, tuple(rows))
