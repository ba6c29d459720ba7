"""One verification: run once, keeping a history, then judge."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from lunco.errors import InputError, RunError
from lunco.fmi import UnbuiltProgram
from lunco.gpu import NoAdapterError
from lunco.graph import Event, Role
from lunco.render.keyframes import Keyframes
from lunco.simulation import Simulation, Twin
from lunco.simulation.provenance.manifest import manifest
from lunco.simulation.twin import Runner
from lunco.verify.evidence import Evidence
from lunco.verify.history import History
from lunco.verify.plumes import judge_plumes, photometry_ports
from lunco.verify.requirements import judge_requirement
from lunco.verify.scenario import Scenario, load_scenario
from lunco.verify.studio import Studio
from lunco.verify.verdicts import Report, Status, Verdict
from lunco.verify.visuals import busiest_tick, driven_visuals, judge_visuals

#: Seconds to run a stage with no time range, unless its requirements or a scenario ask for more.
DEFAULT_SECONDS = 10.0
#: Gives a `with` block that is held around the run, as `Simulation.observe` does.
Watch = Callable[[Simulation], AbstractContextManager[object]]


def verify(
    twin: Twin, folder: Path, *, scenario: Path | None = None, until: float | None = None, runner: Runner = "auto"
) -> Report:
    """Pictures go to `folder`. A model that is well-formed but cannot run leaves all results unverified."""
    script = None
    if scenario and scenario.is_file():
        script = {"name": scenario.name, "sha256": hashlib.sha256(scenario.read_bytes()).hexdigest()}
    report = _report(twin, folder, scenario, until, runner)
    asked = {"scenario": script, "until": until, "runner": runner}
    return replace(report, manifest=manifest(twin) | {"verify": asked})


def judge(
    twin: Twin,
    *,
    scenario: Path | None = None,
    until: float | None = None,
    runner: Runner = "auto",
    watch: Watch = nullcontext,
) -> Report:
    """The verdicts of `verify` on the run, the scenario and the requirements. Nothing is drawn or written."""
    return _report(twin, None, scenario, until, runner, watch)


def _report(
    twin: Twin,
    folder: Path | None,
    scenario: Path | None,
    until: float | None,
    runner: Runner,
    watch: Watch = nullcontext,
) -> Report:
    unbuilt = [each for each in twin.participants if isinstance(each, UnbuiltProgram) and each.well_formed]
    excused = {error for program in unbuilt for error in program.errors}
    if errors := [d for d in twin.stage.diagnostics if d.severity == "error" and d not in excused]:
        raise InputError(*errors, *excused)
    play = load_scenario(scenario) if scenario else None
    lacking = _prepare_pictures(twin) if folder else "no pictures were asked for"

    history, finished, written = None, False, {slot for port, _ in twin.held for slot in port.slots}
    events: list[Event] = []
    stepped = 0
    verdicts = [
        Verdict("run", each.name, "compiled", Status.UNVERIFIED, f"{each.errors[0].place}: {each.errors[0].message}")
        for each in unbuilt
    ]
    if unbuilt:
        lacking = f"the model of {unbuilt[0].name} did not compile"
    else:
        followed = _followed(twin) if folder else (twin.ports[each.address].slot for each in twin.requirements)
        history = History(followed, twin.stage.dt, Keyframes(() if lacking else twin.sinks.device_states))
        ran, stepped = _run(twin, history, play, until, runner, written, events, watch)
        verdicts += ran
        finished = not any(verdict.check == "completes" and verdict.kind == "run" for verdict in verdicts)
        if not history.ticks:
            history.close()
            history, lacking = None, "the run gave no sample"

    studio = Studio(twin, history, folder) if history and folder and not lacking else None
    evidence = Evidence(twin, history, studio, lacking, frozenset(written))
    verdicts += (judge_requirement(evidence, each, finished=finished) for each in twin.requirements)
    visuals = driven_visuals(evidence) if folder else []
    if history and studio:
        studio.save_moment("start", 0, "Start")
        if visuals:
            studio.save_moment("peak", busiest_tick(evidence, history, visuals), "Furthest from idle")
        last = int(history.pictured[-1])  # after a fault, the device no longer holds the last whole tick
        if last == history.ticks - 1:
            studio.save_moment("end", last, "End")
        else:
            studio.save_moment(f"last kept {history.when(last)}", last, "Last kept before the fault")
    if folder:
        verdicts += (*judge_visuals(evidence, visuals), *judge_plumes(evidence))
    if history:
        history.close()
    seconds = (history.ticks - 1) * history.dt if history else 0.0
    figures = tuple(studio.saved.values() if studio else ())
    return Report(twin.stage.file, seconds, tuple(verdicts), figures, tuple(events), stepped=stepped)


def _prepare_pictures(twin: Twin) -> str:
    """Compile the shaders before the run. Says why there can be no pictures, if so."""
    try:
        return "" if twin.sinks.scene.gprims and twin.renderer else "the stage has nothing to draw"
    except NoAdapterError as error:
        return f"{error.diagnostics[0].message}. {error.diagnostics[0].remedy}"


def _followed(twin: Twin) -> Iterator[int]:
    """The slots that judging and drawing need tick by tick."""
    for wire in twin.wiring.connections:
        for port in (wire.sink, *wire.sources):
            yield from port.slots
    for address in twin.authored:
        if (authored := twin.ports.find(address)) and authored.role is Role.SINK:
            yield from authored.slots
    for ports in photometry_ports(twin).values():
        yield from (port.slot for port in ports)
    yield from twin.sinks.moving_slots()


def _run(
    twin: Twin,
    history: History,
    play: Callable[[Scenario], None] | None,
    until: float | None,
    runner: Runner,
    written: set[int],
    events: list[Event],
    watch: Watch,
) -> tuple[list[Verdict], int]:
    """With `Report.stepped`. Adds to `written` and `events`."""
    if until is None:
        until = twin.stage.duration
    if until is None:
        windows = [end for each in twin.requirements for end in (each.since, each.until) if np.isfinite(end)]
        until = max([0.0 if play else DEFAULT_SECONDS, *windows])
    if not len(twin.ports):
        return [], 0
    faults = []
    with closing(twin.start(runner)) as engine:
        sim = Simulation(twin, engine)
        scenario = Scenario(twin, sim)
        if keeping := history.keyframes.needed:
            engine.before_leaving = history.keyframes.offer
        try:
            with engine.observe(history.slots, history.append), watch(sim):
                if play:
                    play(scenario)
                if not sim.stopped:
                    sim.step(max(0, round(min(until / sim.dt, 1e18)) - sim.tick))
            if keeping:
                history.keyframes.keep(sim.tick)
        except RunError as error:
            faults.append(Verdict("run", twin.stage.file, "completes", Status.FAIL, str(error)))
        spoilt = ((each.name, each.spoilt()) for each in twin.participants if not faults)
        doubts = [Verdict("run", name, "is sound", Status.FAIL, why) for name, why in spoilt if why]
        events += sim.events
        history.rest = np.nan_to_num(engine.frame.slots)
    written |= scenario.written
    return [*faults, *doubts, *scenario.verdicts], scenario.stepped
