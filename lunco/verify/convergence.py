"""Runs a twin again at half the step, and withdraws the verdicts that the step could have decided."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lunco.errors import Diagnostics, InputError
from lunco.fields.steps import Update
from lunco.fmi import Program
from lunco.shader import Kernel
from lunco.simulation import Requirement, Twin
from lunco.simulation.twin import Runner, compile_twin
from lunco.swarm.hooks.rules import Rules
from lunco.verify.richardson import SAFETY, Series, margin_error
from lunco.verify.run import judge
from lunco.verify.verdicts import Report, Status, Verdict

_JUDGED = ("requirement", "scenario")
_HALF = "at half the step"
#: So many ticks only let a write take effect, and are a delay like any other.
_FEW = 4


def halved(twin: Twin) -> Twin:
    """What is counted in ticks or in parts of one keeps its count, and so takes half the time."""
    stage = copy.copy(twin.recipe.base)
    stage.dt, stage.diagnostics = stage.dt / 2, Diagnostics()
    return compile_twin(stage, replace(twin.recipe, base=stage))


def with_convergence(
    twin: Twin, report: Report, scenario: Path | None = None, until: float | None = None, runner: Runner = "auto"
) -> Report:
    """`report` is that of `twin` with these options. Its requirements are given their errors."""
    if not any(each.kind in _JUDGED and each.status is not Status.UNVERIFIED for each in report.verdicts):
        return report
    if scenario and until is None and twin.stage.duration is None:
        until = report.seconds
    try:
        fine = judge(halved(twin), scenario=scenario, until=until, runner=runner)
    except InputError as error:
        found = error.diagnostics[0]
        refused = Verdict("run", report.stage, "starts", Status.FAIL, f"{found.place}: {found.message}")
        fine = replace(report, verdicts=(refused,))
    # A fault that only one of the runs has is itself a result that depends on the step.
    known = {(each.subject, each.check) for each in report.verdicts if each.kind == "run"}
    doubts = [
        replace(each, check=f"{each.check} {_HALF}", status=Status.UNVERIFIED, detail=f"{_HALF}, {each.detail}")
        for each in fine.verdicts
        if each.kind == "run" and (each.subject, each.check) not in known
    ]
    unscaled = list(_unscaled(twin))
    if scenario and _FEW < fine.stepped < 1.5 * report.stepped:
        unscaled.append((str(scenario), "it counts ticks, so it acts earlier. Use sim.run(seconds) or sim.time"))
    doubts += (
        Verdict("run", name, "scales with the step", Status.UNVERIFIED, f"does not scale with the step: {why}")
        for name, why in unscaled
    )
    requirements, own = {each.name: each for each in twin.requirements}, []
    for verdict in report.verdicts:
        if verdict.kind == "requirement":
            own.append(_estimated(requirements[verdict.subject], verdict, fine, twin.stage.dt))
        else:
            own.append(_compared(verdict, report, fine) if verdict.kind == "scenario" else verdict)
    method = {"dt": twin.stage.dt / 2, "order": 1, "safety": SAFETY}
    return replace(report, verdicts=(*doubts, *own), manifest={**report.manifest, "convergence": method})


def _withdrawn(verdict: Verdict, why: str) -> Verdict:
    return replace(verdict, status=Status.UNVERIFIED, detail=f"{verdict.detail}, but {why}")


def _estimated(requirement: Requirement, verdict: Verdict, fine: Report, dt: float) -> Verdict:
    if verdict.status is Status.UNVERIFIED or verdict.margin is None or verdict.series is None:
        return verdict
    other = fine.requirements.get(verdict.subject)
    if other is None or other.series is None or other.margin is None:
        return _withdrawn(verdict, f"{_HALF} there is no value to compare")
    if other.status is Status.UNVERIFIED:
        return _withdrawn(verdict, f"{_HALF} the run ended at t = {fine.seconds:.4g} s, inside its window")
    error = margin_error(requirement, Series(verdict.series, dt), Series(other.series, dt / 2))
    unit = f" {verdict.unit}".rstrip()
    margin, verdict = verdict.margin, replace(verdict, error=error)
    if abs(margin) < error or other.status is not verdict.status:
        margins = f"its margin, {margin:.4g}{unit} ({other.margin:.4g} {_HALF})"
        return _withdrawn(verdict, f"{margins}, is within its numerical error of {error:.2g}{unit}")
    return replace(verdict, detail=f"{verdict.detail}; numerical error {error:.2g}{unit}")


def _compared(verdict: Verdict, report: Report, fine: Report) -> Verdict:
    """A scenario's check has no margin, so the checks of its name must come out alike in both runs."""
    coarse, again = (
        {each.status for each in run.verdicts if (each.kind, each.subject) == (verdict.kind, verdict.subject)}
        for run in (report, fine)
    )
    if coarse == again:
        return verdict
    return _withdrawn(verdict, f"{_HALF} it {'fails' if Status.FAIL in again else 'passes' if again else 'is not met'}")


def _unscaled(twin: Twin) -> Iterator[tuple[str, str]]:
    """What can reach a port and is not refined by half the step, each with the reason."""
    for recipe in twin.fields.recipes.values() if twin.fields and twin.fields.courier.gauges else ():
        kernels = [step.kernel for step in recipe.steps if isinstance(step, Update) and not step.on_reset]
        if kernels and not any(map(_reads_the_clock, kernels)):
            yield recipe.path, "no update reads run.dt or run.time, so it runs twice as fast"
    for each in twin.participants:
        for hook in each.hooks if isinstance(each, Rules) else ():
            if "solve" in hook.kernel.entries and not _reads_the_clock(hook.kernel):
                yield hook.path, "it reads neither world.dt nor world.time, and acts twice as often"
        if isinstance(each, Program) and 0 < (fixed := each.hosting.interface.fixed_step) < 1e30:
            yield each.name, f"the FMU's own solver keeps its step of {fixed:g} s"


def _reads_the_clock(kernel: Kernel) -> bool:
    return bool(re.search(r"\.\s*(dt|time)\b", re.sub(r"//.*", "", kernel.own.text)))
