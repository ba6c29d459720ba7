"""Brings back the states of the groups whose sync mode asks for them, at every tick."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lunco.graph import Frame, PortLayout, PortRegistry, PortSpec, Role
from lunco.rigid.part import vector_port
from lunco.rigid.parts.contacts import COLLIDER
from lunco.rigid.parts.motion import BODY
from lunco.stage.arrays import Indices
from lunco.swarm.bodies import Group
from lunco.swarm.layout import STATE, Layout
from lunco.swarm.ports import CROWD
from lunco.swarm.service import Part, Service
from lunco.swarm.states import States, decode

if TYPE_CHECKING:
    from lunco.swarm.solver import Solver

_OUT = Role.OUTPUT
_SPECS = [
    *(BODY.entries[f"outputs:{name}"][0] for name in ("position", "quat", "velocity", "angvel", "speed")),
    PortSpec("asleep", _OUT, description="1 while its pose is held"),
    PortSpec("alive", _OUT, description="0 once it has been removed"),
    CROWD.entries["outputs:result_tick"][0],
]
#: Of a body prim, by sync mode.
PORTS = {
    "state": PortLayout(_SPECS),
    "full": PortLayout([*_SPECS, vector_port("custom", _OUT, "", "its four custom values", "xyzw")]),
}
_CUSTOMS = list(STATE).index("customs")


@dataclass(frozen=True, eq=False)
class _Batch:
    """A run of bodies that comes back in one copy from each buffer: a crowd, or all the prims."""

    layout: Layout
    span: range
    #: The groups in it that it speaks for, and whether any has the custom values.
    paths: Collection[str]
    full: bool
    #: The slots of their ports, and where each one's value is among the rows of `_Copy.table`.
    slots: Indices
    sources: Indices


@dataclass(frozen=True, eq=False)
class _Copy:
    batch: _Batch
    tick: int
    contents: Sequence[bytes]

    @functools.cached_property
    def states(self) -> States:
        from lunco.swarm.solver import rows_from

        rows = rows_from(self.contents)
        if not self.batch.full:
            rows["customs"] = np.zeros((len(self.batch.span), 4))
        return decode(self.batch.layout, rows, self.tick)

    def table(self) -> Any:
        own = self.states
        speed, ticks = np.linalg.norm(own.velocity, axis=1), np.full(len(own.alive), own.tick)
        motion = own.position, own.quat, own.velocity, own.angvel, speed
        return np.column_stack([*motion, own.asleep, own.alive, ticks, own.custom])


class Mirror(Service):
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._groups = {group.path: group for group in layout.groups if group.sync in PORTS}
        self._slots: dict[str, int] = {}

    def declare(self, ports: PortRegistry) -> None:
        for group in (each for each in self._layout.groups if not each.crowd):
            _withhold(ports, group)
            if group.sync in PORTS:
                self._slots[group.path] = ports.declare(group.path, PORTS[group.sync])

    def _batch(self, layout: Layout, span: range, paths: Collection[str], full: bool) -> _Batch:
        slots, sources, width = list[int](), list[int](), len(PORTS["full"].default)
        for path in (each for each in paths if each in self._slots):
            own, row = range(len(PORTS[self._groups[path].sync].default)), layout.firsts[layout.numbers[path]] - span[0]
            slots += (self._slots[path] + n for n in own)
            sources += (row * width + n for n in own)
        return _Batch(layout, span, paths, full, np.array(slots, np.int64), np.array(sources, np.int64))

    def start(self, solver: Solver, frame: Frame) -> None:
        layout, self._solver = self._layout, solver
        runs = [[path] for path, group in self._groups.items() if group.crowd] + [list(self._slots)]
        self._batches = [
            self._batch(layout, span, paths, any(self._groups[path].sync == "full" for path in paths))
            for paths in filter(None, runs)
            for span in [range(layout.span(paths[0]).start, layout.span(paths[-1]).stop)]
        ]
        self._latest: dict[str, _Copy] = {}
        #: After a spawn, what the survivors had, which the look at the newcomers must not replace.
        self._kept: Mapping[str, _Copy] = {}

    def look(self, encoder: Any, tick: int) -> tuple[object, Sequence[Part]]:
        parts = [
            (buffer, offset, size * (batch.full or number != _CUSTOMS))
            for batch in self._batches
            for number, (buffer, offset, size) in enumerate(self._solver.parts(batch.span))
        ]
        return self._batches, parts

    def receive(self, frame: Frame, tick: int, note: Sequence[_Batch], contents: Sequence[bytes]) -> None:
        for number, batch in enumerate(note):
            copy = _Copy(batch, tick, contents[number * len(STATE) :][: len(STATE)])
            self._latest |= dict.fromkeys(batch.paths, copy)
            if len(batch.slots):
                frame.slots[batch.slots] = copy.table().take(batch.sources)
        self._latest, self._kept = self._latest | dict(self._kept), {}

    def latest(self, path: str) -> States:
        """Without the mode `full`, `custom` has no columns."""
        copy = self._latest[path]
        span, first = copy.batch.layout.span(path), copy.batch.span.start
        columns = (getattr(copy.states, each.name) for each in fields(States)[1:])
        own = States(copy.tick, *(each[span.start - first : span.stop - first].copy() for each in columns))
        return own if self._groups[path].sync == "full" else replace(own, custom=own.custom[:, :0])

    def save(self) -> object:
        return dict(self._latest)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        latest = {id(copy): copy for copy in self._latest.values()}.values()
        own = [(copy.tick, rows) for copy in latest for rows in _rows(copy.batch, copy.contents, within)]
        return {"states read back": own} if own else {}

    def in_flight(self, note: Any, contents: Sequence[bytes], within: Callable[[str], bool]) -> object:
        shares = ((batch, contents[number * len(STATE) :][: len(STATE)]) for number, batch in enumerate(note))
        return [each for batch, share in shares for each in _rows(batch, share, within)]

    def restore(self, state: Any) -> None:
        self._latest = dict(state)

    def carry(self, previous: Self) -> None:
        self._kept = {path: copy for path, copy in previous._latest.items() if path in self._groups}

    def carry_note(self, previous: Self, note: Any, contents: Sequence[bytes]) -> tuple[object, Sequence[bytes]]:
        kept = ([path for path in batch.paths if path in self._groups] for batch in note)
        return [self._batch(b.layout, b.span, paths, b.full) for b, paths in zip(note, kept, strict=True)], contents


def _rows(batch: _Batch, contents: Sequence[bytes], within: Callable[[str], bool]) -> Iterator[tuple[str, object]]:
    """For a fingerprint: a copy as it came, or else its rows of each group that is asked for."""
    from lunco.swarm.fingerprint import own_rows
    from lunco.swarm.solver import rows_from

    for path in itertools.islice(filter(within, batch.paths), 1 if within("/") else None):
        span, first = batch.layout.span(path), batch.span.start
        own = range(span.start - first, span.stop - first)
        rows = {name: each for name, each in rows_from(contents).items() if batch.full or name != "customs"}
        yield path, contents if within("/") else own_rows(rows, own)


def _withhold(ports: PortRegistry, group: Group) -> None:
    """The ports that it would have on the CPU, or with another sync mode."""
    on_cpu = 'Author `token lunco:body:owner = "cpu"`'
    inputs = [name for name in BODY.entries if name.startswith("inputs:")]
    remedy = f"{on_cpu}, or act on it with a hook, a force field or `sim.bodies`."
    ports.withhold(group.path, inputs, "is no input of a body that the GPU owns", remedy)
    for path, names in ((group.kinds[0].collider, COLLIDER.entries), (group.path, BODY.entries.keys() - inputs)):
        ports.withhold(path, names, "is no output of a body that the GPU owns", f"{on_cpu}.")
    for mode in ("full", "state"):
        reason = f"does not come back from the GPU, since lunco:gpu:sync is {group.sync}"
        missing = PORTS[mode].entries.keys() - (PORTS[group.sync].entries if group.sync in PORTS else ())
        ports.withhold(group.path, missing, reason, f'Author `token lunco:gpu:sync = "{mode}"`.')
