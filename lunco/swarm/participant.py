"""GPU bodies as a participant."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from lunco.graph import Frame, Participant, PortRegistry, Routine
from lunco.native import indices
from lunco.placements import Placed, Placer
from lunco.rigid.part import Part
from lunco.rigid.poses import Array, inverse, rotation
from lunco.swarm.bodies import Group
from lunco.swarm.layout import Layout
from lunco.swarm.lockstep import Lockstep
from lunco.swarm.service import Service
from lunco.swarm.surroundings import Surroundings
from lunco.swarm.unmet import Uncounted

if TYPE_CHECKING:
    from lunco.gpu import Readback
    from lunco.swarm.solver import Solver

S = TypeVar("S", bound=Service)
#: Of a readback: its tick, and each service's own note and number of parts.
Note = tuple[int, list[tuple[object, int]]]
#: From so many substeps, the GPU starts on a quarter of them while the rest are encoded.
_LONG = 32


class Swarm(Participant, Placer):
    """Its outputs describe the state of some ticks ago. It opens the device when it starts.

    In `Lockstep`, the rigid solver calls it at each substep. Otherwise it follows that solver,
    a tick at a time, and never waits for the device but for a result that is due.
    """

    #: After the rigid solver's, so that its turn is too.
    name = "swarm"

    def __init__(self, layout: Layout, around: Surroundings, services: Sequence[Service]) -> None:
        self.layout, self._around, self._services = layout, around, services
        self._started = False
        self._lockstep = self.service(Lockstep)
        self._lockstep.encode, self.exchange = self._encode, self._lockstep.exchange
        #: For the rigid solver.
        self.parts: list[Part] = [Uncounted(around), *([self.exchange] if around.moving else [])]
        self.placed = Placed(
            {g.path: (layout.span(g.path).start, _prototypes(g)) for g in layout.crowds},
            {g.path: (layout.span(g.path).start, _authored_pose(g)) for g in layout.groups if not g.crowd},
        )

    def service(self, kind: type[S]) -> S:
        return next(each for each in self._services if isinstance(each, kind))

    def declare(self, ports: PortRegistry) -> None:
        first = len(ports)
        for service in self._services:
            service.declare(ports)
        self._slots = range(first, len(ports))
        self._strengths = indices(ports[address].slot for address in self._around.strengths)

    @functools.cached_property
    def solver(self) -> Solver:
        from lunco.swarm.solver import Solver

        return Solver(self.layout, self._around)

    def place(self, origin: Array) -> Any:
        if not self._started:
            self.solver.load(self.layout.initial_rows())
        return self.solver.place(origin)

    def start(self, frame: Frame) -> None:
        self.solver.load(self.layout.initial_rows(), frame.tick)
        self._open(frame)
        self._look_now(frame)
        self._reach(frame.tick)

    def _reach(self, tick: int) -> None:
        for service in self._services:
            service.reach(tick)

    def _open(self, frame: Frame) -> None:
        from lunco.gpu import Readback

        self._frame, self._started = frame, True
        self._flying: Readback[Note] = Readback()
        self._at_once: Readback[Any] = Readback()
        for service in self._services:
            service.start(self.solver, frame)

    def _look_now(self, frame: Frame) -> None:
        self._send(self._at_once, _encoder(), frame.tick)
        self._deliver(self._at_once, frame)

    def _send(self, readback: Readback[Note], encoder: Any, tick: int) -> None:
        wanted = [service.look(encoder, tick) for service in self._services]
        note = tick, [(own, len(parts)) for own, parts in wanted]
        readback.send(encoder, note, [part for _, parts in wanted for part in parts])

    def _deliver(self, readback: Readback[Note], frame: Frame) -> None:
        for service, tick, note, contents in self._shares(*readback.receive()):
            service.receive(frame, tick, note, contents)

    def _shares(self, note: Note, contents: list[bytes]) -> Iterator[tuple[Service, int, object, list[bytes]]]:
        for service, (own, count) in zip(self._services, note[1], strict=True):
            yield service, note[0], own, contents[:count]
            contents = contents[count:]

    def _encode(self, encoder: Any, substeps: range, *, ending: bool = False) -> Any:
        """Gives the encoder to go on with. That is another, once the first part of a long tick has been submitted."""
        frame, solver, beginning = self._frame, self.solver, 0 in substeps
        if beginning:
            solver.begin_tick(encoder, frame.slots[self._strengths])
        if self._around.moving and substeps:
            motions = self.exchange.motions[substeps.start : substeps.stop]
            solver.show_owners(substeps.start, motions, self._lockstep.reacts)
        computing = encoder.begin_compute_pass()
        for service in self._services if beginning else ():
            service.before(computing, frame)
        for substep in substeps:
            if len(substeps) >= _LONG and substep == len(substeps) // 4:
                computing.end()
                encoder = _encoder(after=encoder)
                computing = encoder.begin_compute_pass()
            for service in self._services:
                service.during(computing)
            solver.substep(computing)
        for service in self._services if ending else ():
            service.after(computing, frame)
        computing.end()
        return encoder

    def advance(self) -> Routine:
        def run(frame: Frame) -> None:
            substeps = range(0 if self._lockstep.engaged else self.layout.settings.substeps)
            self._send(self._flying, self._encode(_encoder(), substeps, ending=True), frame.tick + 1)
            while len(self._flying) > self.layout.settings.delay:
                self._deliver(self._flying, frame)
            self._reach(frame.tick + 1)

        return Routine(run, self._slots)

    def spoilt(self) -> str:
        """What is still in flight counts too, since the run may end before it arrives."""
        if known := " ".join(filter(None, (service.spoilt() for service in self._services))):
            return known
        shares = (share for parcel in (self._flying.save() if self._started else ()) for share in self._shares(*parcel))
        return next(filter(None, (service.foresee(tick, note, parts) for service, tick, note, parts in shares)), "")

    def save(self) -> object:
        return self.solver.save(), self._flying.save(), [each.save() for each in self._services]

    def restore(self, state: object) -> None:
        buffers, flying, states = cast(tuple[Any, ...], state)
        self.solver.restore(buffers)
        self._flying.restore(flying)
        for service, own in zip(self._services, states, strict=True):
            service.restore(own)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        from lunco.swarm.fingerprint import fingerprint

        found = fingerprint(self.solver, within)
        for service in self._services:
            found |= service.fingerprint(within)
        shares = (share for parcel in self._flying.save() for share in self._shares(*parcel))
        flying = [(tick, own) for each, tick, note, parts in shares if (own := each.in_flight(note, parts, within))]
        return found | ({"results in flight": flying} if flying else {})

    def carry(self, previous: Swarm, frame: Frame) -> None:
        from lunco.swarm.carry import carried_rows

        before, now = previous._around, self._around
        self.solver.load(carried_rows(previous.solver, self.layout, before, now), frame.tick)
        self._open(frame)
        pairs = list(zip(self._services, previous._services, strict=True))
        for service, earlier in pairs:
            service.carry(earlier)
        self._look_now(frame)  # for the newcomers' ports; the engine keeps the others as they were
        self._flying.restore([_carried(pairs, *parcel) for parcel in previous._flying.save()])


def _carried(pairs: Sequence[tuple[Service, Service]], note: Note, contents: list[bytes]) -> tuple[Note, list[bytes]]:
    notes, kept = [], list[bytes]()
    for (service, earlier), (own, count) in zip(pairs, note[1], strict=True):
        own, parts = service.carry_note(earlier, own, contents[:count])
        notes.append((own, len(parts)))
        kept, contents = [*kept, *parts], contents[count:]
    return (note[0], notes), kept


def _encoder(after: Any = None) -> Any:
    """A new one. `after` is submitted first."""
    from lunco.gpu import get_device

    if after:
        get_device().queue.submit([after.finish()])
    return get_device().create_command_encoder()


def _prototypes(group: Group) -> Any:
    return indices(kind.prototype for kind in group.kinds)[group.kind]


def _authored_pose(group: Group) -> Array:
    """Of a body's own frame."""

    def pose(position: Any, quat: Any) -> Array:
        return np.block([[rotation(tuple(quat)), np.reshape(position, (3, 1))], [np.eye(4)[3]]])

    return pose(group.position[0], group.quat[0]) @ inverse(pose(group.kinds[0].offset, group.kinds[0].turn))
