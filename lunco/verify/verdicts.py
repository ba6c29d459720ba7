"""Verdicts, and the report as text and as JSON."""

from __future__ import annotations

import enum
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lunco.graph import Event
from lunco.text import counted
from lunco.verify.history import Array

#: The version of `verdicts.json`.
FORMAT = 1
NOTHING = "nothing to check: the stage has no requirement and no driven visual, and no scenario called sim.check"


class Status(enum.StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    #: There is no evidence either way.
    UNVERIFIED = "UNVERIFIED"


def worst(statuses: Iterable[Status]) -> Status:
    """Nothing to check is never PASS."""
    found = set(statuses)
    return Status.FAIL if Status.FAIL in found else Status.PASS if found == {Status.PASS} else Status.UNVERIFIED


#: A status and its evidence, before it is given a subject.
Finding = tuple[Status, str]


def judged(holds: bool, evidence: str, complaint: str) -> Finding:
    return (Status.PASS, evidence) if holds else (Status.FAIL, complaint)


@dataclass(frozen=True)
class Verdict:
    #: run, requirement, scenario, visual or plume.
    kind: str
    subject: str
    check: str
    status: Status
    detail: str
    #: A requirement's deciding value, and its time: the worst in the window, or the best if one tick is enough.
    #: None where no value was judged.
    worst: float | None = None
    worst_time: float | None = None
    #: How far `worst` lies inside the nearer bound, in `unit`. Zero passes, and less does not.
    margin: float | None = None
    #: An estimate of the margin's numerical error, if one was made.
    error: float | None = None
    unit: str = ""
    #: A requirement's value at every tick of the run, from tick 0.
    series: Array | None = field(default=None, compare=False, repr=False)

    def as_dict(self) -> dict[str, object]:
        names = ["kind", "subject", "check", "status", "detail"]
        if self.kind == "requirement":
            names += ["worst", "worst_time", "margin", "error", "unit"]
        fields = {name: getattr(self, name) for name in names}
        return {name: None if isinstance(v, float) and not math.isfinite(v) else v for name, v in fields.items()}


@dataclass(frozen=True)
class Figure:
    """A picture file: one panel for each caption, side by side."""

    path: Path
    #: That of the verdicts that it bears on, or empty for the whole run.
    subject: str
    time: float
    captions: tuple[str, ...]


def tally(verdicts: Iterable[Verdict]) -> str:
    """`7 passed, 1 failed`."""
    counts = Counter(verdict.status for verdict in verdicts)
    return ", ".join(f"{counts[status]} {word}" for status, word in _WORDS.items() if counts[status])


@dataclass(frozen=True)
class Report:
    stage: str
    seconds: float
    verdicts: tuple[Verdict, ...]
    figures: tuple[Figure, ...]
    events: tuple[Event, ...] = ()
    manifest: Mapping[str, Any] = field(default_factory=dict)
    #: The ticks that a scenario has asked for by their number.
    stepped: int = 0

    @property
    def pictures(self) -> tuple[Path, ...]:
        return tuple(figure.path for figure in self.figures)

    @property
    def requirements(self) -> dict[str, Verdict]:
        """By the path of their prim."""
        return {verdict.subject: verdict for verdict in self.verdicts if verdict.kind == "requirement"}

    @property
    def status(self) -> Status:
        return worst(verdict.status for verdict in self.verdicts)

    def as_json(self) -> str:
        fields = {
            "format": FORMAT,
            "stage": self.stage,
            "verdict": self.status,
            "time": self.seconds,
            "checks": [verdict.as_dict() for verdict in self.verdicts],
            "pictures": [str(path) for path in self.pictures],
            "manifest": self.manifest,
        }
        return json.dumps(fields, indent=2)

    def as_text(self, page: Path | None = None) -> str:
        lines = []
        width = max((len(verdict.status) for verdict in self.verdicts), default=0)
        for kind, verdicts in itertools.groupby(self.verdicts, lambda verdict: verdict.kind):
            groups = [(subject, list(own)) for subject, own in itertools.groupby(verdicts, lambda v: v.subject)]
            column = max(len(subject) for subject, _ in groups)
            lines.append(HEADINGS[kind])
            for subject, own in groups:
                summary = own[0].detail if len(own) == 1 else ""
                if kind == "visual":
                    summary = "  ".join(f"{verdict.check} {verdict.status}" for verdict in own)
                lines.append(f"  {worst(v.status for v in own):{width}}  {subject:{column}}  {summary}".rstrip())
                if kind == "visual":  # one reason is enough for facts that share it
                    reasons = {v.detail: v for v in reversed(own) if v.status is not Status.PASS}
                    lines += (f"  {'':{width}}    {v.check}: {v.detail}" for v in own if reasons.get(v.detail) is v)
                elif len(own) > 1:
                    lines += (f"  {'':{width}}    {v.status:{width}}  {v.check}: {v.detail}" for v in own)
            lines.append("")
        if self.pictures:
            lines.append(f"{counted(len(self.pictures), 'picture')} in {self.pictures[0].parent}")
        if page:
            lines.append(f"report in {page}")
        return "\n".join([*lines, f"{self.status}: {tally(self.verdicts) or NOTHING}"])


@dataclass(frozen=True)
class Levels:
    """A report for each variant of one set, such as each level of quality."""

    reports: Mapping[str, Report]

    @property
    def stage(self) -> str:
        return next(iter(self.reports.values())).stage

    @property
    def status(self) -> Status:
        return worst(report.status for report in self.reports.values())

    def as_json(self) -> str:
        levels = {level: json.loads(report.as_json()) for level, report in self.reports.items()}
        return json.dumps({"format": FORMAT, "stage": self.stage, "verdict": self.status, "levels": levels}, indent=2)

    def as_text(self, page: Path | None = None) -> str:
        parts = [f"== {level} ==\n{report.as_text()}" for level, report in self.reports.items()]
        summary = ", ".join(f"{level} {report.status}" for level, report in self.reports.items())
        if page:
            parts.append(f"report in {page}")
        return "\n\n".join([*parts, f"{self.status}: {summary}"])


HEADINGS = {
    "run": "Run",
    "requirement": "Requirements",
    "scenario": "Scenario",
    "visual": "Driven visuals",
    "plume": "Plumes",
}
_WORDS = {Status.PASS: "passed", Status.FAIL: "failed", Status.UNVERIFIED: "without evidence"}
