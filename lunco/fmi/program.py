"""A program prim as a participant."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.fmi.description import Description, Feedthrough
from lunco.fmi.instance import Instance
from lunco.fmi.placement import Placement
from lunco.fmi.worker import Worker
from lunco.graph import INCLUDE, Frame, Participant, PortRegistry, Routine
from lunco.native import Struct, address_of, indices, load_library

_TYPES = ("Float64", "Int32", "Boolean")  # in the order of exchange.c
_OUT_OF_RANGE = 2  # with the value reference added


class Program(Participant):
    """An FMU with its ports on one prim or, for a network, on several.

    One that lunco `built` is called from the C kernel. An `isolated` one has a worker.
    """

    def __init__(
        self,
        name: str,
        description: Description,
        folder: Callable[[], Path],
        placements: Mapping[str, Placement],
        period: int,
        *,
        built: bool,
        isolated: bool = False,
        absorbed: Collection[str] = (),
    ) -> None:
        self.name, self.description, self.period = name, description, period
        self._folder, self._built, self._isolated = folder, built, isolated
        self.placements = placements
        #: Authored wires that are equations of its model.
        self.absorbed = absorbed
        self._instance: Instance | None = None
        self._initialized_for: list[float] | None = None
        self._handles = np.zeros(2 + 2 * len(_TYPES), np.int64)  # the Fmu struct of exchange.c
        self._inputs = self._having("input")

    def _having(self, causality: str) -> list[int]:
        return [i for i, variable in enumerate(self.description.variables) if variable.causality == causality]

    @property
    def instance(self) -> Instance:
        if self._instance is None:
            kind = cast(type[Instance], Worker) if self._isolated else Instance
            self._instance = kind(self.name, self._folder(), self.description)
        return self._instance

    def declare(self, ports: PortRegistry) -> None:
        self._slot_of = np.zeros(len(self.description.variables), np.int64)
        for prim, placement in self.placements.items():
            first = ports.declare(prim, placement.layout)
            self._slot_of[list(placement.variables)] = range(first, first + len(placement.variables))

    def shadowed(self, ports: PortRegistry) -> list[str]:
        """The model's inputs and outputs whose addresses another participant has taken."""
        return [
            address
            for prim, placement in self.placements.items()
            for name, number in zip(placement.layout.listed, placement.variables, strict=True)
            if self.description.variables[number].causality in ("input", "output", "parameter")
            and ports[address := f"{prim}.{name}"].slot != self._slot_of[number]
        ]

    def feedthrough(self) -> Mapping[int, Collection[int]]:
        delayed, slots = self.description.feedthrough is Feedthrough.DELAYED, self._slot_of.tolist()
        needs = self.description.needs.items()
        return {slots[output]: [] if delayed else [slots[number] for number in inputs] for output, inputs in needs}

    def _slots(self, variables: Sequence[int]) -> NDArray[np.int64]:
        return self._slot_of[indices(variables)]

    def start(self, frame: Frame) -> None:
        given = [*self._having("parameter"), *self._inputs]
        self.instance.start(given, frame.slots[self._slots(given)].tolist())
        self._initialized_for = None
        if self._built:
            fmu = self.instance.fmu
            functions = [f"fmi3{verb}{kind}" for verb in ("Set", "Get") for kind in _TYPES] + ["fmi3DoStep"]
            self._handles[:] = [fmu.component, *(address_of(getattr(fmu.dll, name)) for name in functions)]

    def initialize(self, frame: Frame) -> None:
        if (inputs := frame.slots[self._slots(self._inputs)].tolist()) != self._initialized_for:
            self._initialized_for = inputs
            self._exchange(self._inputs, [*self.description.needs, *self._having("calculatedParameter")])(frame)

    def begin(self, frame: Frame) -> None:
        self.instance.begin()
        self._exchange((), self._having("calculatedParameter"))(frame)

    def stopped(self) -> str:
        return self.instance.stopped()

    def _exchange(self, inputs: Sequence[int], outputs: Sequence[int]) -> Callable[[Frame], None]:
        taken, given = self._slots(inputs), self._slots(outputs)

        def run(frame: Frame) -> None:
            values = frame.slots[taken].tolist()
            frame.slots[given] = self.instance.settle(inputs, values, outputs, frame.time, self.period * frame.dt)

        return run

    def settle(self, inputs: Sequence[int], outputs: Sequence[int]) -> Routine:
        variable_at = {slot: number for number, slot in enumerate(self._slot_of.tolist())}
        taken, given = ([variable_at[slot] for slot in slots] for slots in (inputs, outputs))
        return Routine(self._exchange(taken, given), outputs, self._native("settle", taken, given), self._explain)

    def advance(self) -> Routine:
        taken = self._slots(self._inputs)

        def run(frame: Frame) -> None:
            # Our own FMUs get the step that ends exactly on the tick. Others may insist on equal steps.
            step = (frame.tick + self.period) * frame.dt - frame.time if self._built else self.period * frame.dt
            frame.stopping |= self.instance.step(self._inputs, frame.slots[taken].tolist(), frame.time, step)

        return Routine(run, (), self._native("advance", self._inputs, ()), self._explain)

    def _native(
        self, function: str, inputs: Sequence[int], outputs: Sequence[int]
    ) -> Callable[[], tuple[int, Struct]] | None:
        def bind() -> tuple[int, Struct]:
            known = self.description.variables
            groups: list[int | NDArray[np.generic]] = []
            for variables in (inputs, outputs):
                for kind in _TYPES:
                    group = [number for number in variables if known[number].type == kind]
                    references = np.array([known[number].reference for number in group], np.uint32)
                    groups += len(group), references, self._slots(group)
            library = load_library(Path(__file__).with_name("exchange.c"), (INCLUDE,))
            buffer = np.zeros(max(len(inputs), len(outputs)))
            return address_of(getattr(library, function)), Struct(self._handles, self.period, buffer, *groups)

        return bind if self._built else None

    def _explain(self, status: int) -> str:
        if status < _OUT_OF_RANGE:
            return self.instance.said("the FMU failed")
        name = next(each.name for each in self.description.variables if each.reference == status - _OUT_OF_RANGE)
        return f"{self.name}: the integer input {name} is out of range"

    def save(self) -> bytes:
        if not self.description.can_save:
            raise RunError(f"{self.name}: this FMU cannot save its state, so no snapshot can be taken")
        return self.instance.save()

    def restore(self, state: object) -> None:
        self.instance.restore(cast(bytes, state))

    def close(self) -> None:
        if self._instance is not None:
            self._instance.close()
            self._instance = None
