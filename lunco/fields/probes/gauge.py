"""What probes and totals share: results that reach their ports a fixed number of ticks late."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from lunco.fields.steps import Draw, Step, Update
from lunco.fields.textures import Texture, make_encoder, submit
from lunco.graph import Frame, Participant, PortLayout, PortRegistry, PortSpec, Role

if TYPE_CHECKING:
    from lunco.gpu.readback import Part, Readback

Array = NDArray[np.float64]

_TAGS = PortLayout(
    [
        PortSpec("step", Role.OUTPUT, description="the simulation's step that the outputs describe", integer=True),
        PortSpec("result_tick", Role.OUTPUT, description="the tick that the outputs describe", integer=True),
    ]
)


class Follower(Protocol):
    def __call__(self, slots: Array) -> Array:
        """From settled slots, a prim's 4×4 in the world. While the prim stays where it is, that is the same object."""

    @property
    def removed(self) -> bool:
        """Whether the GPU body that carries the prim had been removed at the last call."""


@dataclass(frozen=True)
class Setup:
    path: str
    texture: Texture
    #: The simulation whose steps are counted, or "" if none writes the texture.
    simulation: str
    delay: int
    #: One for each channel.
    units: Sequence[str]
    #: The steps that write the texture, or write what those read, however far back; each with its simulation.
    upstream: Mapping[Step, str]

    @property
    def controls(self) -> list[str]:
        """The prims whose inputs act on the texels: graphs, steps and simulations."""
        graphs = (step.owner for step in self.upstream if isinstance(step, Update))
        paths = [*graphs, *(step.path for step in self.upstream), *self.upstream.values(), self.simulation]
        return list(dict.fromkeys(filter(None, paths)))

    @property
    def drawn(self) -> bool:
        """Whether a camera step acts on the texels."""
        return any(isinstance(step, Draw) for step in self.upstream)


class Result(NamedTuple):
    tick: int
    step: float
    #: What its gauge noted when it asked.
    note: Any
    content: bytes


class Gauge(Participant):
    """It has no routine of its own: a `Courier` serves all gauges in the submission of the tick's steps."""

    #: Its own outputs.
    layout: PortLayout

    def __init__(self, setup: Setup, courier: Courier) -> None:
        self.setup, self._courier = setup, courier
        # It comes after the simulations, so that at time 0 they have been reset.
        self.name = f"texture simulations: {setup.path}"
        #: What has come back from the device, but is not due.
        self.waiting: deque[Result] = deque()
        #: What the ports show, and whether that is still what the texture began with.
        self.shown, self.initial = Result(0, 0, None, b""), True
        #: Whether it goes on from before a spawn.
        self.carried = False
        courier.add(self)

    def declare(self, ports: PortRegistry) -> None:
        setup = self.setup
        self._first = ports.declare(setup.path, self.layout)
        ports.declare(setup.path, _TAGS)
        self.slots = range(self._first, len(ports))
        self._counter = ports[f"{setup.simulation}.outputs:step"].slot if setup.simulation else None

    def attach(self, follow: Callable[[str], Follower]) -> None:
        """`follow` takes a prim's path. It is given before the run."""
        self._plane = follow(self.setup.texture.spec.path)

    @abstractmethod
    def look(self, encoder: Any, frame: Frame) -> tuple[Any, Part]:
        """Encodes its work. Gives a note, and what is to be copied back."""

    @abstractmethod
    def outputs(self, frame: Frame) -> Sequence[float]:
        """Those of `layout`, from what is `shown`. It follows a `look` at the same slots."""

    def count(self, frame: Frame) -> float:
        return 0.0 if self._counter is None else frame.slots[self._counter]

    def publish(self, frame: Frame, tick: int) -> None:
        while self.waiting and self.waiting[0].tick <= tick - self.setup.delay:
            self.shown, self.initial = self.waiting.popleft(), False
        frame.slots[self._first : self.slots.stop] = *self.outputs(frame), self.shown.step, self.shown.tick

    def initialize(self, frame: Frame) -> None:
        self._courier.fetch(self, frame)
        self.shown, self.initial = self.waiting.pop(), True
        self.waiting.clear()
        self.publish(frame, frame.tick)

    def save(self) -> object:
        self._courier.land()
        return tuple(self.waiting), self.shown, self.initial

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        if not within(self.setup.path):
            return {}
        self._courier.land()
        results = [each._replace(content=self.meant(each)) for each in (self.shown, *self.waiting)]
        return {"result": (results[0], self.initial), "results in flight": results[1:]}

    def meant(self, result: Result) -> bytes:
        """Its content without padding."""
        return result.content

    def restore(self, state: object) -> None:
        self._courier.land()
        waiting, self.shown, self.initial = cast(tuple[Sequence[Result], Result, bool], state)
        self.waiting = deque(waiting)

    def carry(self, previous: Self, frame: Frame) -> None:
        super().carry(previous, frame)
        self.carried = True


class Courier:
    """Makes one readback a tick, however many gauges there are."""

    def __init__(self) -> None:
        self.gauges: list[Gauge] = []
        self._shortest = 0

    def add(self, gauge: Gauge) -> None:
        self._shortest = min(self._shortest, gauge.setup.delay) if self.gauges else gauge.setup.delay
        self.gauges.append(gauge)

    @functools.cached_property
    def _flying(self) -> Readback[tuple[int, list[tuple[Gauge, float, Any]]]]:
        from lunco.gpu import Readback

        return Readback()

    def end_tick(self, encoder: Any, frame: Frame) -> None:
        """Submits the encoder with the tick's steps, and waits for whatever is due at the next tick."""
        if not self.gauges:
            submit(encoder)
            return
        tick = frame.tick + 1
        self._send(encoder, self.gauges, frame, tick)
        self.land(self._shortest)
        for gauge in self.gauges:
            gauge.publish(frame, tick)

    def resume(self, frame: Frame) -> None:
        """After a spawn, once its simulations have been reset, its gauges look again."""
        for gauge in (gauge for gauge in self.gauges if not gauge.carried):
            gauge.initialize(frame)

    def fetch(self, gauge: Gauge, frame: Frame) -> None:
        """A result of the present tick, at once."""
        self._send(make_encoder(), [gauge], frame, frame.tick)
        self.land()

    def _send(self, encoder: Any, gauges: Sequence[Gauge], frame: Frame, tick: int) -> None:
        notes, parts = [], []
        for gauge in gauges:
            note, part = gauge.look(encoder, frame)
            notes.append((gauge, gauge.count(frame), note))
            parts.append(part)
        self._flying.send(encoder, (tick, notes), parts)

    def land(self, leaving: int = 0) -> None:
        """Waits for all but so many of the latest readbacks."""
        while len(self._flying) > leaving:
            (tick, notes), contents = self._flying.receive()
            for (gauge, step, note), content in zip(notes, contents, strict=True):
                gauge.waiting.append(Result(tick, step, note, content))


def layout_of(wholes: Sequence[tuple[PortSpec, Sequence[str]]], *others: PortSpec) -> PortLayout:
    """Ports with a number for each channel, in these units. `value_x` is also `value_r`, and so on."""
    specs: list[PortSpec] = []
    groups = []
    for whole, units in wholes:
        parts = [
            replace(whole, name=f"{whole.name}_{axis}", unit=unit, aliases=(f"{whole.property_name}_{colour}",))
            for axis, colour, unit in zip("xyzw", "rgba", units, strict=False)
        ]
        joined = replace(whole, unit=units[0] if len(set(units)) == 1 else "", default=(0.0,) * len(units))
        groups.append((joined if len(units) > 1 else parts[0], len(specs)))
        specs += parts if len(units) > 1 else [joined]
    return PortLayout([*specs, *others], groups)
