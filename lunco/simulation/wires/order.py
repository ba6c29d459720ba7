"""Makes a stage's schedule, and says in the stage's terms what cycles it has."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.errors import Diagnostic
from lunco.graph import Loop, Participant, PortRegistry, Schedule, make_schedule
from lunco.simulation.wires.wiring import Wiring
from lunco.stage import Stage
from lunco.text import counted


def order(stage: Stage, ports: PortRegistry, participants: Sequence[Participant], wiring: Wiring) -> Schedule:
    schedule = make_schedule(participants, wiring.connections)

    def drawn(cycle: Sequence[int]) -> str:
        return " → ".join(map(ports.name_of, (*cycle, cycle[0])))

    for cycle in schedule.late_cycles:
        sink = wiring.into[cycle[0]].sink
        stage.diagnostics.error(
            stage.place(sink.address, wire=True),
            f"algebraic cycle that cannot be solved, because {sink.prim} cannot be evaluated again within a tick: "
            + drawn(cycle),
            f"Author `bool lunco:delay:{sink.address.partition(':')[2]} = true` on {sink.prim} to delay this wire by "
            "one tick, or export the FMU with Event Mode, model exchange or state saving.",
        )
    for loop in schedule.loops:
        cycle = loop.tears[0].cycle
        place = stage.place(wiring.into[cycle[0]].sink.address, wire=True)
        if _is_ring(loop, schedule):
            remedy = "Wire one of them from a port that has a value."
            stage.diagnostics.error(place, f"algebraic cycle that nothing gives a value: {drawn(cycle)}", remedy)
        else:
            more = f", and {counted(extra, 'more port')}" if (extra := len(loop.slots) - len(cycle)) else ""
            message = f"algebraic loop, solved at each tick for {counted(len(loop.tears), 'unknown')}: {drawn(cycle)}"
            stage.diagnostics.extend([Diagnostic("note", place, message + more)])
    return schedule


def _is_ring(loop: Loop, schedule: Schedule) -> bool:
    """Whether its ports only copy each other."""
    strands = map(schedule.strands.get, loop.slots)
    return all(each and (len(each.sources), each.factor, each.offset) == (1, 1, 0) for each in strands)
