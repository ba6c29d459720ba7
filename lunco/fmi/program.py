"""A program prim as a participant."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from lunco.errors import Place, RunError, refusal
from lunco.fmi.description import Description
from lunco.fmi.fingerprint import why_unhashed
from lunco.fmi.hosting import Feedthrough, Hosting
from lunco.fmi.instance import Instance, Saved
from lunco.fmi.placement import Placement
from lunco.graph import Frame, Participant, PortRegistry, Routine

_HOW = {
    Feedthrough.DIRECT: "co-simulation",
    Feedthrough.EVENT_MODE: "co-simulation with Event Mode",
    Feedthrough.MODEL_EXCHANGE: "model exchange under CVODE",
    Feedthrough.ROLLBACK: "co-simulation with rollback",
    Feedthrough.DELAYED: "co-simulation",
}


class Program(Participant):
    """An FMU with its ports on one prim or, for a network, on several."""

    def __init__(
        self,
        name: str,
        description: Description,
        folder: Callable[[], Path],
        placements: Mapping[str, Placement],
        hosting: Hosting,
        *,
        file: Path | None = None,
        absorbed: Collection[str] = (),
        authored: Collection[int] = (),
    ) -> None:
        self.name, self.description, self.hosting, self.period = name, description, hosting, hosting.period
        self.folder, self.placements = folder, placements
        #: The `.fmu` that the prim names, unless it names Modelica.
        self.file = file
        #: Authored wires that are equations of its model.
        self.absorbed = absorbed
        self._authored = authored
        variables, needs = description.variables, description.needs
        self._inputs = [number for number, each in enumerate(variables) if each.causality == "input"]
        computed = ("calculatedParameter", "local", "output")
        self._fixed = [n for n, each in enumerate(variables) if each.causality in computed and n not in needs]
        self._initialized_for: list[float] | None = None
        self._named = False

    @property
    def how(self) -> str:
        """The interface that was chosen, and where it runs."""
        where = "a worker" if self.hosting.isolated else "this process"
        return f"FMI {self.description.version} {_HOW[self.hosting.feedthrough]}, in {where}"

    def declare(self, ports: PortRegistry) -> None:
        description = self.description
        self._slot_of = np.zeros(len(description.variables), np.int64)
        for prim, placement in self.placements.items():
            first = ports.declare(prim, placement.layout)
            self._slot_of[list(placement.variables)] = range(first, first + len(placement.variables))
        for text in description.texts:
            ports.texts.add(text, lasting=True)
        # Events may act only on a full set of inputs. A slot that needs them all makes the schedule bring one.
        has_events = self.hosting.feedthrough in (Feedthrough.EVENT_MODE, Feedthrough.MODEL_EXCHANGE)
        self._event_slot = ports.allocate([0.0]) if has_events and any(description.needs.values()) else None
        self._instance = Instance(
            self.name, description, self.hosting, self.folder, self._slot_of, ports.texts, self._authored
        )

    def shadowed(self, ports: PortRegistry) -> list[str]:
        """The model's inputs and outputs whose addresses another participant has taken."""
        return [
            address
            for prim, placement in self.placements.items()
            for name, number in zip(placement.layout.listed, placement.variables, strict=True)
            if self.description.variables[number].causality in ("input", "output", "parameter")
            and ports[address := f"{prim}.{name}"].slot != self._slot_of[number]
        ]

    def _declared_needs(self) -> dict[int, Collection[int]]:
        slots, needs = self._slot_of.tolist(), self.description.needs
        return {slots[output]: [slots[number] for number in inputs] for output, inputs in needs.items()}

    def feedthrough(self) -> Mapping[int, Collection[int]]:
        needs = self._declared_needs()
        if self._event_slot is not None:
            needs[self._event_slot] = self._slot_of[self._inputs].tolist()
        return dict.fromkeys(needs, ()) if self.hosting.feedthrough is Feedthrough.DELAYED else needs

    def late(self) -> Mapping[int, Collection[int]]:
        needs = self._declared_needs() if self.hosting.feedthrough is Feedthrough.DELAYED else {}
        return {output: inputs for output, inputs in needs.items() if inputs}

    def start(self, frame: Frame) -> None:
        self._instance.start(frame, self.period * frame.dt / self.hosting.substeps)
        self._initialized_for = None

    def initialize(self, frame: Frame) -> None:
        if (inputs := frame.slots[self._slot_of[self._inputs]].tolist()) != self._initialized_for:
            self._initialized_for = inputs
            self._exchange(frame, self._inputs, [*self.description.needs, *self._fixed])

    def begin(self, frame: Frame) -> None:
        self._instance.begin(frame)
        self._instance.check_parameters(frame)
        self._exchange(frame, (), self._fixed)

    def _exchange(self, frame: Frame, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        if status := self._instance.settle(inputs, outputs, ()).run(frame):
            raise RunError(self._instance.explain(status))

    def settle(self, inputs: Sequence[int], outputs: Sequence[int]) -> Routine:
        variables = self.description.variables
        number_at = {slot: number for number, slot in enumerate(self._slot_of.tolist())}
        taken, given = ([number_at[slot] for slot in slots if slot != self._event_slot] for slots in (inputs, outputs))
        # Other tools' locals may well be infinite. One that is wired on stops the run at its wire.
        checked = [number for number in given if self.description.own or variables[number].causality == "output"]
        return self._instance.settle(taken, given, self._slot_of[checked].tolist())

    def recover(self) -> bool:
        return self._instance.can_go_on()

    def advance(self) -> Routine:
        # A foreign FMU's step is deferred in this process too, so that trusting it changes nothing.
        built_here = self.description.own and not (self.file or self.hosting.isolated)
        return self._instance.advance(deferred=bool(self.description.needs) and not built_here)

    def stopped(self) -> str:
        return self._instance.stopped()

    def save(self) -> Saved:
        saved = self._instance.save()
        if not (self.hosting.can_snapshot or self._named):
            self._named = True
            how = "so a restore makes it anew and replays its inputs, which takes as long as running it did"
            logging.getLogger("lunco").warning("note: %s: this FMU cannot save its state, %s", self.name, how)
        return saved

    def restore(self, state: object) -> None:
        self._instance.restore(cast(Saved, state))

    @functools.cached_property
    def unhashed(self) -> str:
        """Why its serialised state is not hashed, if it is not. It must have started."""
        return why_unhashed(self._instance, self.description, self.hosting)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        """Every variable that can be read is in a slot already."""
        if not within(self.name):
            return {}
        hidden = {} if self.unhashed else {"serialised state": self._instance.serialised()}
        return {"clock": self._instance.progress(), **hidden}

    def share(self, previous: Program) -> bool:
        """The running FMU goes on, so it need not be able to save its state."""
        same = self.description.token == previous.description.token and self.hosting == previous.hosting
        if (
            not same
            or len(self._slot_of) != len(previous._slot_of)
            or list(self.placements) != list(previous.placements)
        ):
            remedy = "Spawn and despawn whole networks, and leave a running model's files as they are."
            raise refusal("is running, and would become another model", remedy, Place(subject=self.name))
        self._instance = previous._instance.moved(self._slot_of)
        self._named = previous._named
        return True

    def close(self) -> None:
        self._instance.close()
