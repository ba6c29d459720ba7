"""What the user's edits, which are values by address, mean for a twin and its run."""

from __future__ import annotations

from collections.abc import Mapping

from lunco.errors import InputError
from lunco.graph import Engine, Port, Role
from lunco.simulation import Twin
from lunco.simulation.twin import Runner
from lunco.simulation.values import Reading, checked_write
from lunco.viewer.run import Run


def is_driven(twin: Twin, port: Port) -> bool:
    """By a wire, by time samples, or by an equation of a network."""
    wiring = twin.wiring
    played = (slot for stimulus in wiring.stimuli for slot in stimulus.slots)
    linked = (slot for wire in wiring.equations for slot in wire.sink.slots)
    return bool(wiring.feeding(port)) or not set(port.slots).isdisjoint((*played, *linked))


def applicable(twin: Twin, edits: Mapping[str, Reading]) -> dict[str, tuple[Port, tuple[float, ...]]]:
    """The edits whose ports are still there, and still free."""
    found = {}
    for address, value in edits.items():
        try:
            if not is_driven(twin, (write := checked_write(twin.ports, address, value))[0]):
                found[address] = write
        except InputError:
            continue
    return found


def acting(twin: Twin, edits: Mapping[str, Reading]) -> dict[str, Reading]:
    """The edits that a run feels. The others are of looks, and hold at every tick."""
    return {a: edits[a] for a, (port, _) in applicable(twin, edits).items() if port.role is not Role.SINK}


def start_edited(twin: Twin, runner: Runner, edits: Mapping[str, Reading]) -> Run:
    """A run that has the edits from time 0, and is settled there."""
    run = Run(twin, runner)
    run.first_edits = acting(twin, edits)
    try:
        for address, value in run.first_edits.items():
            put(address, value, twin, run.engine)
        run.step(0)
    except BaseException:
        run.close()
        raise
    return run


def put(address: str, value: Reading | None, twin: Twin, engine: Engine) -> None:
    """Make an edit in a run, or with no value take it back."""
    if value is not None:
        engine.hold(*checked_write(twin.ports, address, value))
        return
    engine.release(port := twin.ports[address])
    for held, numbers in twin.held:
        if held.slots == port.slots and held.role is not Role.PARAMETER:
            engine.hold(held, numbers)
