"""Reads the runs side by side, a tick at a time, and stops at the first difference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from lunco.determinism.blame import blame, differ
from lunco.determinism.messages import Begun, End, Job, Tick, Way
from lunco.determinism.process import Process
from lunco.determinism.report import Difference, Incident, Report
from lunco.errors import InputError
from lunco.graph.hashing import digest_of
from lunco.simulation import Twin

#: The first is the one that the others are compared with.
WAYS: tuple[Way, ...] = (
    Way("reference", "c", environment={"PYTHONHASHSEED": "1"}),
    Way("python", "python", environment={"PYTHONHASHSEED": "2", "MALLOC_PERTURB_": "165", "TZ": "XYZ-11"}),
    Way(
        "batched",
        "c",
        (7, 61, 512, 2, 1000),
        environment={"PYTHONHASHSEED": "3", "LP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        threaded=True,
    ),
    Way("rendered", "c", (1, 4, 19, 97), renders=True, environment={"PYTHONHASHSEED": "4", "LP_NUM_THREADS": "3"}),
)


def compare(twin: Twin, job: Job, runner: str = "auto", progress: Callable[[int], None] = lambda _: None) -> Report:
    """`twin` is the job's stage, which is not run here. With a `runner`, the other one is not compared."""
    ways = WAYS
    if runner != "auto":
        ways = tuple(replace(way, runner="c" if runner == "c" else "python") for way in ways)
    report = _Comparison(twin, job, ways, progress).run()
    if runner != "auto":
        report.not_compared.append(f"the {'Python runner' if runner == 'c' else 'C kernel'}: --runner is {runner}")
    if (found := report.difference) and found.earliest < found.tick:
        narrow = next(replace(way, narrow_from=found.earliest - 1) for way in ways if way.name == found.runs[1])
        again = _Comparison(twin, replace(job, ticks=found.tick), (ways[0], narrow), progress).run()
        if again.difference and again.difference.earliest == again.difference.tick:
            report.difference, report.ticks, report.hash = again.difference, again.ticks, again.hash
    return report


def _described(way: Way, begun: Begun) -> str:
    steps = "a tick at a time" if way.batches == (1,) else f"batches of {min(way.batches)} to {max(way.batches)} ticks"
    runner = "C kernel" if begun.runner == "c" else "Python runner"
    return f"{runner}, {steps}{', with pictures between them' * begun.renders}"


def _outcome(message: Begun | Tick | End) -> str:
    if not isinstance(message, End):
        return "goes on"
    return {"done": "reaches the end", "fault": "fault: ", "unable": "cannot run: "}.get(
        message.kind, ""
    ) + message.text


class _Comparison:
    def __init__(self, twin: Twin, job: Job, ways: Sequence[Way], progress: Callable[[int], None]) -> None:
        self._twin, self._job, self._ways, self._progress = twin, job, ways, progress
        self._report = Report(job.stage, twin.stage.dt)
        #: For each run, the last tick at which its whole state was the reference's.
        self._agreed = [-1] * len(ways)

    def run(self) -> Report:
        with ExitStack() as stack:
            processes = [Process(self._job, way, stack) for way in self._ways]
            tick = -1  # the runs first tell that they have begun
            while self._take(tick, [each.next() for each in processes]):
                self._progress(tick := tick + 1)
        return self._report

    def _take(self, tick: int, messages: Sequence[Begun | Tick | End]) -> bool:
        """Whether to go on."""
        report = self._report
        if any(isinstance(each, End) for each in messages):
            self._end(tick, messages)
            return False
        for way, begun in zip(self._ways, messages, strict=True):
            if isinstance(begun, Begun):
                report.runs[way.name] = _described(way, begun)
                report.not_compared += (each for each in begun.missing if each not in report.not_compared)
                report.fmus = {name: report.fmus.get(name) or why for name, why in begun.fmus.items()}
        if not (ticks := [each for each in messages if isinstance(each, Tick)]):
            return True
        if others := [number for number, each in enumerate(ticks) if differ(ticks[0], each)]:
            other = max(others, key=self._agreed.__getitem__)
            found = blame(self._twin, tick, self._names(other), ticks[0], ticks[other])
            report.difference = replace(found, earliest=self._agreed[other] + 1)
            return False
        self._agreed = [tick if each.digests else last for each, last in zip(ticks, self._agreed, strict=True)]
        if ticks[0].digests:
            report.ticks, report.hash = tick, digest_of(ticks[0].digests).hex()
        return True

    def _names(self, other: int) -> tuple[str, str]:
        return self._ways[0].name, self._ways[other].name

    def _end(self, tick: int, messages: Sequence[Begun | Tick | End]) -> None:
        """One run at least has nothing to tell of this tick."""
        report, last = self._report, tick - 1 if tick > 0 else None
        ends = {way.name: each for way, each in zip(self._ways, messages, strict=True) if isinstance(each, End)}
        for name, end in ends.items():
            if end.kind == "refused":
                raise InputError(*end.diagnostics)
            if end.kind == "crash":
                report.crash = Incident(last, end.text, name)
                return
            if end.kind == "unable":
                report.not_compared.append(f"any run: {end.text}")
                return
        kinds = [each.kind if isinstance(each, End) else "" for each in messages]
        if others := [number for number, kind in enumerate(kinds) if kind != kinds[0]]:
            values = _outcome(messages[0]), _outcome(messages[others[0]])
            report.difference = Difference(last or 0, last or 0, self._names(others[0]), "", values=values)
        elif kinds[0] == "fault":
            report.fault = Incident(last, ends[self._ways[0].name].text)
        elif kinds[0] == "stopped":
            report.stopped = Incident(last, ends[self._ways[0].name].text)
