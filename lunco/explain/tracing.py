"""Follows a value back through wires and models, reading each cause at the tick on which it acted."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place
from lunco.explain import opinions
from lunco.explain.relations import Relations
from lunco.explain.trace import Arithmetic, Opinion, Origin, Step, Term, Trace
from lunco.fields.probes import Gauge
from lunco.fmi import Program
from lunco.graph import Port, Role, SimConnection
from lunco.simulation import Simulation, Twin
from lunco.simulation.twin import Runner
from lunco.simulation.values import reading
from lunco.stage import AuthoredPort
from lunco.text import show_text

_DEEPEST = 100

#: Gives the settled slots at a tick.
History = Callable[[int], NDArray[np.float64]]


def trace_after(twin: Twin, address: str, seconds: float, runner: Runner = "auto") -> Trace:
    """Run the twin for `seconds`, or until a model ends the run, and trace a port then."""
    twin.stage.diagnostics.raise_errors()
    last = round(min(seconds / twin.stage.dt, 2.0**62))
    while True:
        # The shape of a trace does not depend on values, so a dry one says which ticks to keep.
        kept: dict[int, NDArray[np.float64]] = {}
        trace_at(twin, address, last, functools.partial(_note, kept, twin.ports.initial_slots()))
        with Simulation(twin, engine := twin.start(runner)) as sim:
            for tick in sorted(kept):
                sim.step(tick - sim.tick)
                kept[tick] = engine.settled().copy()
                for text in twin.ports.texts.held_in(kept[tick]).values():
                    twin.ports.texts.add(text, lasting=True)
                if sim.stopped:
                    break
        if sim.tick == last:
            return trace_at(twin, address, last, kept.__getitem__)
        last = sim.tick


def _note(kept: dict[int, NDArray[np.float64]], slots: NDArray[np.float64], tick: int) -> NDArray[np.float64]:
    return kept.setdefault(tick, slots)


def trace_at(twin: Twin, address: str, tick: int, history: History) -> Trace:
    """`history` is asked for earlier ticks where a wire is delayed, or a program is slow or late."""
    tracer, dt = _Tracer(twin, history), twin.stage.dt
    root = tracer.step(twin.ports[address], tick)
    return Trace(tick * dt, dt, root, tuple(opinions.selections(twin.stage, tracer.prims)))


class _Tracer:
    def __init__(self, twin: Twin, history: History) -> None:
        self._twin, self._stage, self._history = twin, twin.stage, history
        self._relations = Relations(twin)
        self._held = {slot for port, _ in twin.held for slot in port.slots}
        self._played = {slot for stimulus in twin.wiring.stimuli for slot in stimulus.slots}
        self._authored: dict[int, AuthoredPort] = {}
        # Of two values for one slot, the later counts.
        for address, item in sorted(twin.authored.items(), key=lambda each: (bool(each[1].column), each[0])):
            port = twin.ports.find(address)
            if port and (item.value or item.strings) and (port.role is Role.RELAY or item.name.startswith("inputs:")):
                self._authored |= dict.fromkeys(port.slots, item)
        self._explained: set[tuple[range, int]] = set()
        self._open: dict[range, int] = {}  # the steps from the root to here, with their ticks
        self.prims: set[str] = set()

    def step(self, port: Port, tick: int) -> Step:
        found = reading(self._twin.ports, port, self._history(tick))
        each: tuple[float | str | bytes, ...] = found if isinstance(found, tuple) else (found,)
        value = tuple(part if isinstance(part, float) else show_text(part) for part in each)
        looped = any(slot in self._relations.loops for slot in port.slots)
        step = Step(port.address, tick, value, port.spec.unit, Origin.REPEAT, "see above", looped=looped)
        if (later := self._open.get(port.slots)) is not None:
            return replace(step, origin=Origin.CYCLE, summary="and so on back" if later > tick else "closes a cycle")
        if (port.slots, tick) in self._explained:
            return step
        if len(self._open) >= _DEEPEST:
            return replace(step, origin=Origin.CUT, summary="too deep to go on here: ask why of this port")
        self.prims.add(port.prim)
        self._explained.add((port.slots, tick))
        self._open[port.slots] = tick
        step = self._explain(port, step)
        del self._open[port.slots]
        if looped and step.origin is not Origin.PARTS:
            return replace(step, notes=(*step.notes, "part of an algebraic loop, whose ports are solved together"))
        return step

    def _explain(self, port: Port, step: Step) -> Step:
        if len({self._cause(slot) for slot in port.slots}) > 1:
            causes = self._steps(port.slots, step.tick)
            return replace(step, origin=Origin.PARTS, summary="its numbers have different origins", causes=causes)
        wire, item = self._relations.into.get(port.slot), self._authored.get(port.slot)
        if port.slot in self._held:
            outranked = opinions.of_wire(self._stage, wire.sink.address) if wire else []
            unused = tuple(replace(each, what="it outranks the wire") for each in outranked)
            return replace(step, origin=Origin.HELD, summary="held by --set", opinions=unused)
        if wire:
            return self._wire(port, wire, step)
        if port.role is Role.OUTPUT:
            return self._output(port, step)
        if item and item.column:
            place = item.column[0]
            heading = Opinion(place.subject, str(Place(place.file)), place.line, ())
            return replace(step, origin=Origin.STIMULUS, summary="stimulus from a table", opinions=(heading,))
        given = tuple(opinions.of_value(self._stage, "value", item.address)) if item else ()
        if port.slot in self._played:
            return replace(step, origin=Origin.STIMULUS, summary="stimulus: it varies with time", opinions=given)
        if item and port.role is not Role.COMMAND:
            summary = "a constant parameter" if port.role is Role.PARAMETER else "a constant"
            return replace(step, origin=Origin.CONSTANT, summary=summary, opinions=given)
        ignored = tuple(replace(each, what="only declared by the value") for each in given)
        return replace(step, origin=Origin.DEFAULT, summary=self._default(port), opinions=ignored)

    def _cause(self, slot: int) -> object:
        """Equal for slots that can be explained together."""
        if slot in self._held:
            return Origin.HELD
        return id(self._relations.into.get(slot) or self._authored.get(slot))

    def _steps(self, slots: Collection[int], tick: int) -> tuple[Step, ...]:
        return tuple(self.step(self._relations.port_at(slot), tick) for slot in sorted(slots))

    def _default(self, port: Port) -> str:
        owner = self._relations.owner(port)
        if port.spec.computed:
            return f"computed from parameters by {self._maker(port)}"
        if owner is self._twin.sinks:
            return "not wired, so it is as the prim's material, light or transform has it"
        return "nothing sets it" if port.role is Role.RELAY else f"nothing sets it: a default of {self._maker(port)}"

    def _wire(self, port: Port, wire: SimConnection, step: Step) -> Step:
        item, start = self._relations.authored[wire.sink.address], port.slot - wire.sink.slot
        found = opinions.of_wire(self._stage, item.address)
        for what, given in (("factor", item.factor), ("offset", item.offset), ("delay", item.delayed)):
            if given:
                found += opinions.of_value(self._stage, what, f"{item.prim}.lunco:{what}:{item.name.partition(':')[2]}")
        if wire.delayed and not step.tick:
            found += opinions.of_value(self._stage, "value", item.address) if wire.seeded else []
            origin = Origin.CONSTANT if wire.seeded else Origin.DEFAULT
            summary = f"its wire is delayed by a tick, so it starts from its {'value' if wire.seeded else 'default'}"
            return replace(step, origin=origin, summary=summary, opinions=tuple(found))
        sources = [s if s.width == port.width else self._relations.port_at(s.slot + start) for s in wire.sources]
        network = self._relations.programs[port.prim] if port.role is Role.OUTPUT else None
        tick = step.tick - (step.tick % network.period if network else wire.delayed)
        causes = tuple(self.step(source, tick) for source in sources)
        terms: list[Term] = []
        notes: list[str] = []
        for source, cause in zip(sources, causes, strict=True):
            conversions = [wire.conversions.get(slot) for slot in source.slots]
            factor = _brief([each.factor if each else 1.0 for each in conversions])
            terms.append(Term(cause.value, factor, _brief([each.offset if each else 0.0 for each in conversions])))
            notes += (f"converts {each.sent} to {each.taken}" for each in conversions if each)
        if wire.delayed:
            notes.append("delayed by a tick")
        if wire in self._relations.passed:
            notes.append("followed once, when the stage was opened")
        origin, summary = Origin.WIRE, "relay" if port.role is Role.RELAY else "wire"
        if network:
            origin, summary = Origin.EQUATION, f"an equation of the network {network.name}"
        factor, offset = (
            _brief(each[start : start + port.width] if len(each) > 1 else each) for each in (wire.factor, wire.offset)
        )
        return replace(
            step,
            origin=origin,
            summary=summary,
            notes=tuple(dict.fromkeys(notes)),
            opinions=tuple(found),
            arithmetic=Arithmetic(tuple(terms), factor, offset, wire.delayed),
            causes=causes,
        )

    def _output(self, port: Port, step: Step) -> Step:
        relations, owner, maker = self._relations, self._relations.owner(port), self._maker(port)
        period = owner.period if owner else 1
        settled, found = step.tick - step.tick % period, []
        notes: list[str] = []
        if isinstance(owner, Program):
            found = opinions.of_value(self._stage, "model named", f"{port.prim}.info:sourceAsset")
            notes.append(owner.how)
        if period > 1:
            since = f", so this is held from tick {settled}" if settled < step.tick else ""
            notes.append(f"it steps every {period} ticks{since}")
            found += opinions.of_value(self._stage, "period", f"{port.prim}.lunco:program:communicationPeriod")
        direct, late = (
            set(itertools.chain.from_iterable(needs.get(slot, ()) for slot in port.slots))
            for needs in (relations.direct, relations.late)
        )
        causes = self._steps(direct, settled)
        if late:
            cost = "a tick" if period == 1 else f"{period} ticks"
            origin, summary = Origin.LATE, f"computed by {maker}, which costs {cost}: it follows inputs after a step"
            causes += self._steps(late, max(0, settled - period))
        elif direct:
            origin, summary = Origin.COMPUTED, f"computed by {maker}"
        elif isinstance(owner, Program):
            origin, summary = Origin.STATE, f"from the state of {maker}: no input acts on it within a tick"
        elif isinstance(owner, Gauge):
            origin, setup = Origin.STATE, owner.setup
            tick = int(self._history(step.tick)[self._twin.ports[f"{port.prim}.outputs:result_tick"].slot])
            summary = f"from the texture {setup.texture.spec.path} as it was at tick {tick}"
            if setup.upstream:
                notes.append(f"its texels come from {', '.join(each.path for each in setup.upstream)}")
                notes.append(f"inputs act on them through {', '.join(setup.controls)}")
            else:
                notes.append("no step writes it")
        else:
            when = "after its last step" if settled else "at the start"
            origin, summary = Origin.STATE, f"from the state of {maker} {when}"
        if linked := [wire.sink for wire in self._twin.wiring.equations if wire.sink.prim == port.prim]:
            notes.append("it is solved together with the equations into its prim, which are below")
            causes += tuple(self.step(sink, step.tick) for sink in linked)
        return replace(step, origin=origin, summary=summary, notes=tuple(notes), opinions=tuple(found), causes=causes)

    def _maker(self, port: Port) -> str:
        owner = self._relations.owner(port)
        if isinstance(owner, Program):
            source = self._relations.source_of(owner, port.prim)
            return source if owner.name == port.prim else f"{source} in the network {owner.name}"
        return "its participant" if owner is None or owner.name == port.prim else f"the {owner.name}"


def _brief(numbers: Sequence[float]) -> tuple[float, ...]:
    """One number, if it serves for all."""
    return tuple(numbers[:1] if len(set(numbers)) == 1 else numbers)
