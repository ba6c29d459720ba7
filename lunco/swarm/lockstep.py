"""Steps GPU bodies together with the CPU bodies that take their reaction."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lunco.graph import Frame
from lunco.rigid.exchange import Exchange
from lunco.rigid.poses import Array
from lunco.swarm.layout import Layout
from lunco.swarm.report import Report
from lunco.swarm.service import Part, Service
from lunco.swarm.surroundings import Surroundings

if TYPE_CHECKING:
    from lunco.gpu import Readback
    from lunco.swarm.solver import Solver

#: m/s² that bodies are allowed in the time since they were last seen.
_HASTE = 200.0


class Lockstep(Service):
    """In a tick in which the two may meet, the rigid solver waits for the device at each substep.

    In any other the GPU follows it. What strikes a CPU body nonetheless has its impulse passed on with the result.
    """

    def __init__(self, layout: Layout, around: Surroundings, report: Report) -> None:
        self._layout, self._around, self._report = layout, around, report
        self.exchange = Exchange(around.scene, around.moving, around.reacting, self._meet)
        self.reacts = np.array([path in around.reacting for path in around.moving], bool)
        #: Puts some substeps of the tick into an encoder. `Swarm` sets it.
        self.encode: Callable[[Any, range], object]
        #: Whether the tick that the rigid solver has last begun is in lockstep.
        self.engaged = False
        self._emits = any(group.collides and group.rate is not None for group in layout.groups)
        radii = (layout.each("radius") * layout.scale)[layout.collides]
        self._reaches = around.reaches[self.reacts] + radii.max(initial=0)
        self._warned = False

    def start(self, solver: Solver, frame: Frame) -> None:
        from lunco.gpu import Readback, get_device

        self._device = get_device()
        self._solver, self._frame, self.engaged = solver, frame, False
        self._readback: Readback[None] = Readback()
        #: The tick of the latest result, and its top speed and box.
        self._seen: tuple[int, float, Array | None] = -1, 0.0, None
        self._owed: dict[str, Array] = {}
        #: The last tick in which a command has moved bodies. No result up to that tick shows where they are.
        self.commanded = -1

    def _may_meet(self) -> bool:
        tick, speed, box = self._seen
        if (unknown := self._emits or self.commanded >= tick) or box is None:
            return unknown
        motions, time = self.exchange.motions[0], (self._frame.tick + 1 - tick) * self._frame.dt
        speeds, spins = (np.linalg.norm(motions[name], axis=1) for name in ("velocity", "spin"))
        margin = 2 * time * (speed + (speeds + spins * self._around.reaches).max()) + _HASTE * time**2 / 2
        places = motions["position"][self.reacts]
        return bool((np.linalg.norm(places - places.clip(*box), axis=1) < self._reaches + margin).any())

    def _meet(self, substep: int) -> bool:
        exchange = self.exchange
        if not substep:
            counted, self.engaged = self.engaged and not exchange.disturbed[0], self._may_meet()
            exchange.disturbed[0], self._totals = 0, (0, 0)
            if self.engaged and not counted:
                self._count()
                return False
        if self.engaged:
            encoder = self._device.create_command_encoder()
            self.encode(encoder, range(substep, substep + 1))
            before, self._totals = self._totals, self._reactions(encoder)
            exchange.impulses[:], exchange.contacts[:] = self._totals[0] - before[0], self._totals[1] - before[1]
        else:
            exchange.impulses[:] = exchange.contacts[:] = 0
        if self._owed:
            exchange.impulses += [self._owed.get(path, np.zeros(6)) for path in self._around.moving]
            self._owed = {}
        return True

    def _reactions(self, encoder: Any) -> tuple[Any, Any]:
        """Submits it, and waits for the impulses and the contacts of the tick so far."""
        buffer, count = self._solver.buffers["reactions"], len(self.reacts)
        self._readback.send(encoder, None, [(buffer, 0, buffer.size)])
        impulses, contacts = self._solver.reactions(self._readback.receive()[1][0])
        return impulses[:count], contacts[:count]

    def _count(self) -> None:
        """Contacts are counted a substep before they act. Where none has gone before, one is taken and undone."""
        solver, saved = self._solver, self._solver.save()
        encoder = self._device.create_command_encoder()
        encoder.clear_buffer(solver.buffers["reactions"])
        solver.show_owners(0, self.exchange.motions[:1], self.reacts)
        computing = encoder.begin_compute_pass()
        solver.substep(computing)
        computing.end()
        np.maximum(self.exchange.contacts, self._reactions(encoder)[1], out=self.exchange.contacts)
        solver.restore(saved)

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        return self.engaged, ()

    def receive(self, frame: Frame, tick: int, note: bool, contents: Sequence[bytes]) -> None:
        if not self._around.reacting:
            return
        if tick > self._seen[0]:
            self._seen = tick, *self._report.extent()
        for path, impulse in () if note else self._report.impulses.items():
            if path in self._around.reacting and impulse.any():
                self._owed = self._owed | {path: impulse + self._owed.get(path, 0)}
                if not self._warned:
                    self._warned = True
                    logging.getLogger("lunco").warning(
                        "warning: a GPU body struck %s unforeseen at t = %.6g s, so that takes the impulse late"
                        "\n    It was put there, or gained speed at over %g m/s2. Let it start nearer.",
                        *(path, tick * frame.dt, _HASTE),
                    )

    def save(self) -> object:
        return self.engaged, self._seen, self._owed, self.commanded

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        owed = {path: impulse for path, impulse in self._owed.items() if within(path)}
        return {"lockstep": self.save()} if within("/") else {"impulses owed": owed} if owed else {}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        return [note] if within("/") else None

    def restore(self, state: Any) -> None:
        self.engaged, self._seen, self._owed, self.commanded = state

    def carry(self, previous: Self) -> None:
        self._owed, self._warned, self.commanded = previous._owed, previous._warned, previous.commanded
