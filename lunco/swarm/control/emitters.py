"""Lets the bodies of emitters out at their rates."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.graph import Frame, PortRegistry
from lunco.rigid.exchange import Exchange
from lunco.swarm.bodies import Group
from lunco.swarm.control.orders import ORDER, Orders
from lunco.swarm.crowd import product, turned
from lunco.swarm.layout import Layout
from lunco.swarm.ports import EMITTER
from lunco.swarm.service import Part, Service

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

_RATE, _LEFT, _CLASHES = map(EMITTER.offset, ("inputs:rate", "outputs:left", "outputs:clashes"))
_ROUNDING = 1e-9  # of a body, so that 6 a second lets one out in the tenth tick of 1/60 s
_MORE_SITES = "Lower its rate, or raise lunco:emitter:size or lunco:emitter:velocity."


class Emitters(Service):
    #: The swarm's, which has the carriers' motion.
    exchange: Exchange

    def __init__(self, layout: Layout, moving: Sequence[str]) -> None:
        self._layout, self._moving = layout, moving
        self._groups = [group for group in layout.groups if group.rate is not None]
        self._warned: set[tuple[str, str]] = set()

    def declare(self, ports: PortRegistry) -> None:
        self._slots = {
            group.path: ports.declare(
                group.path, EMITTER, {"inputs:rate": [group.rate or 0.0], "outputs:left": [len(group)]}
            )
            for group in self._groups
        }

    def start(self, solver: Solver, frame: Frame) -> None:
        from lunco import gpu

        #: The part of a body that each has yet to let out.
        self._owed = dict.fromkeys(self._slots, 0.0)
        if self._groups:
            self._clashes = gpu.make_buffer(4 * len(self._groups))
            self._orders, self._counted = Orders(solver, "let_out", self._clashes), False

    def before(self, computing: Any, frame: Frame) -> None:
        from lunco import gpu

        batches = [
            self._rows(number, due) for number, each in enumerate(self._groups) if (due := self._due(each, frame))
        ]
        self._counted = bool(batches)
        if batches:
            gpu.write(self._clashes, np.zeros(len(self._groups), np.uint32))
            self._orders.load(np.concatenate(batches))
            self._orders.dispatch(computing)

    def _due(self, group: Group, frame: Frame) -> range:
        """Takes the bodies that come out in this tick."""
        slot, path = self._slots[group.path], group.path
        rate, left = float(frame.slots[slot + _RATE]), int(frame.slots[slot + _LEFT])
        if rate < 0:
            self._warn(path, "has a negative rate, which counts as 0", "Limit what is wired to it.", frame.time)
        owed = min(self._owed[path] + max(rate, 0) * frame.dt, left)
        count = int(owed + _ROUNDING)
        self._owed[path] = owed - count
        if group.collides and count > group.sites:
            message = f"lets out only {group.sites / frame.dt:.6g} bodies a second, one at each site in a tick"
            self._warn(path, message, "Lower its rate, or raise lunco:emitter:size.", frame.time)
            count = group.sites
        frame.slots[slot + _LEFT] = left - count
        return range(len(group) - left, len(group) - left + count)

    def _rows(self, number: int, due: range) -> NDArray[np.void]:
        group, lattice = self._groups[number], self._layout.lattice
        position, quat, velocity, spin = (
            each[due.start : due.stop] for each in (group.position, group.quat, group.velocity, group.spin)
        )
        if group.carrier:
            carrier = self.exchange.motions[0, self._moving.index(group.carrier)]
            arm, velocity, spin = (turned(carrier["quat"], each) for each in (position, velocity, spin))
            position, quat = carrier["position"] + arm, product(carrier["quat"], quat)
            velocity, spin = velocity + carrier["velocity"] + np.cross(carrier["spin"], arm), spin + carrier["spin"]
            if not lattice.holds(position).all():
                raise RunError(f"{group.path} has been carried {lattice.reach:.3g} m, out of the range of GPU bodies")
        rows, own = np.zeros(len(due), ORDER), np.arange(due.start, due.stop)
        rows["body"], rows["emitter"] = self._layout.span(group.path).start + own, number
        if group.collides:
            rows["earlier"] = np.where(own < group.sites, 0, rows["body"].astype(np.int64) - group.sites + 1)
        rows["place"], rows["quat"] = lattice.encode(position), np.roll(quat, -1, axis=1)
        rows["linear"][:, :3], rows["angular"][:, :3] = velocity, spin
        return rows

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        if not (self._groups and self._counted):
            return (), ()
        return list(self._slots), [(self._clashes, 0, 4 * len(self._groups))]

    def receive(self, frame: Frame, tick: int, note: Sequence[str], contents: Sequence[bytes]) -> None:
        for path, count in zip(note, np.frombuffer(b"".join(contents), np.uint32).tolist(), strict=True):
            if path and count:
                frame.slots[self._slots[path] + _CLASHES] += count
                self._warn(path, "has let a body out into one that had not left its site", _MORE_SITES, tick * frame.dt)

    def _warn(self, path: str, message: str, remedy: str, time: float) -> None:
        if (path, message) not in self._warned:
            self._warned.add((path, message))
            logging.getLogger("lunco").warning("warning: %s %s, at t = %.6g s\n    %s", path, message, time, remedy)

    def save(self) -> object:
        return dict(self._owed)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        return {f"emitter {path}": owed for path, owed in self._owed.items() if within(path)}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        counts = zip(note, np.frombuffer(b"".join(contents), np.uint32), strict=True)
        return {path: count for path, count in counts if path and count and within(path)}

    def restore(self, state: Any) -> None:
        self._owed = dict(state)

    def carry(self, previous: Self) -> None:
        self._owed = {path: previous._owed.get(path, 0.0) for path in self._slots}
        self._warned = {each for each in previous._warned if each[0] in self._slots}

    def carry_note(self, previous: Self, note: Any, contents: Sequence[bytes]) -> tuple[object, Sequence[bytes]]:
        return [path if path in self._slots else "" for path in note], contents
