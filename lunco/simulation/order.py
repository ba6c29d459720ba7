"""Makes a stage's schedule, and says in the stage's terms why there is none."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.graph import CycleError, Participant, PortRegistry, Schedule, make_schedule
from lunco.simulation.wiring import Wiring
from lunco.stage import Stage


def order(stage: Stage, ports: PortRegistry, participants: Sequence[Participant], wiring: Wiring) -> Schedule:
    try:
        return make_schedule(participants, wiring.connections)
    except CycleError as cycle:
        wire = next((wiring.into[slot] for slot in cycle.slots if slot in wiring.into), None)
        stage.diagnostics.error(
            stage.place(wire.sink.address if wire else "/", wire=True),
            "algebraic cycle: " + " → ".join(map(ports.name_of, (*cycle.slots, cycle.slots[0]))),
            "Such cycles are not solved. Put a state in it, such as a first-order lag, or merge its models.",
        )
        return Schedule()
