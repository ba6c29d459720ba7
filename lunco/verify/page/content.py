"""What the page says of each thing that was judged."""

from __future__ import annotations

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from lunco.explain.values import scaling
from lunco.simulation import Requirement, Twin
from lunco.verify.evidence import chain
from lunco.verify.page.chart import Chart, charts
from lunco.verify.verdicts import HEADINGS, Figure, Report, Status, Verdict, worst
from lunco.verify.wording import digits_apart, quantity

_URGENCY = (Status.FAIL, Status.UNVERIFIED, Status.PASS)
_WIDEST = 960  # pixels; the PNG file has them all


@dataclass(frozen=True)
class Claim:
    """A requirement in words and plots."""

    bounds: str
    window: str
    always: bool
    #: The deciding value, or empty.
    value: str
    charts: list[Chart]


@dataclass
class Subject:
    name: str
    anchor: str
    verdicts: list[Verdict] = field(default_factory=list)
    doc: str = ""
    #: Each hop upstream.
    chain: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    claim: Claim | None = None

    @property
    def status(self) -> Status:
        return worst(verdict.status for verdict in self.verdicts)

    @property
    def reason(self) -> Verdict:
        """The first of its worst verdicts."""
        return min(self.verdicts, key=lambda verdict: _URGENCY.index(verdict.status))


@dataclass(frozen=True)
class Section:
    kind: str
    heading: str
    subjects: list[Subject]

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for subject in self.subjects for verdict in subject.verdicts]

    @property
    def status(self) -> Status:
        return self.subjects[0].status


def sections(report: Report) -> list[Section]:
    """Failures come first, then what lacks evidence: among the sections and within each."""
    kinds: dict[str, dict[object, Subject]] = defaultdict(dict)
    for number, verdict in enumerate(report.verdicts):
        key = number if verdict.kind == "scenario" else verdict.subject  # two checks may share a name
        kinds[verdict.kind].setdefault(key, Subject(verdict.subject, f"check-{number}")).verdicts.append(verdict)
    found = [
        Section(kind, heading, sorted(kinds[kind].values(), key=_urgency))
        for kind, heading in HEADINGS.items()
        if kind in kinds
    ]
    return sorted(found, key=_urgency)


def problems(found: Sequence[Section]) -> list[Subject]:
    return sorted((each for one in found for each in one.subjects if each.status is not Status.PASS), key=_urgency)


def _urgency(judged: Subject | Section) -> int:
    return _URGENCY.index(judged.status)


def describe(found: Sequence[Section], report: Report, twin: Twin) -> None:
    """Give each subject what the stage says of it, and its pictures."""
    requirements = {each.name: each for each in twin.requirements}
    figures = defaultdict(list)
    for figure in report.figures:
        figures[figure.subject].append(figure)
    for section in found:
        for subject in section.subjects:
            if section.kind in ("visual", "plume"):
                subject.figures = figures[subject.name]
            if section.kind == "visual":
                subject.chain = list(_hops(twin, subject.name))
            elif section.kind == "requirement":
                requirement, prim = requirements[subject.name], twin.stage.usd.GetPrimAtPath(subject.name)
                subject.doc = prim.GetDocumentation() if prim.HasAuthoredDocumentation() else ""
                subject.chain = list(_hops(twin, requirement.address))
                subject.claim = _claim(requirement, subject.reason, twin.stage.dt)


def _hops(twin: Twin, address: str) -> Iterator[str]:
    last = address
    for each in chain(twin, address):
        if (authored := twin.authored.get(each)) and authored.sources:
            port = twin.ports.find(each)
            wires = twin.wiring.feeding(port) if port else ()
            notes = [scaling(wire.factor, wire.offset, digits=6) for wire in wires]
            notes += (f"{one.sent} to {one.taken}" for wire in wires for one in wire.conversions.values())
            notes += ("a tick late" for wire in wires if wire.delayed)
            notes += [f"into {each}"] * (each != last)  # where the chain has forked
            last, note = " + ".join(authored.sources), ", ".join(dict.fromkeys(filter(None, notes)))
            yield f"{last} ({note})" if note else last


def _claim(requirement: Requirement, verdict: Verdict, dt: float) -> Claim:
    limits = {"at least": requirement.least, "at most": requirement.most}
    limits = {words: limit for words, limit in limits.items() if math.isfinite(limit)}
    bounds = " and ".join(f"{words} {quantity(limit, verdict.unit, 15)}" for words, limit in limits.items())
    since, until = requirement.since, requirement.until
    window = f"from {since:g} s to {until:g} s" if math.isfinite(until) else f"from {since:g} s to the end"
    value = ""
    if verdict.worst is not None:
        value = quantity(
            verdict.worst, verdict.unit, digits_apart(verdict.worst, limits.values()) if verdict.margin else 15
        )
    window = "the whole run" if (since, until) == (0, math.inf) else window
    return Claim(bounds, window, requirement.always, value, charts(requirement, verdict, dt))


def embedded(figure: Figure) -> dict[str, object]:
    """The attributes of its `img`."""
    with Image.open(figure.path) as image:
        image.thumbnail((_WIDEST, _WIDEST))
        image.save(file := io.BytesIO(), "JPEG", quality=82, subsampling=0)
        source = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
        return {"src": source, "width": image.width, "height": image.height, "alt": " beside ".join(figure.captions)}


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """A row for each leaf of the manifest."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from flattened(each, f"{name} {key}".lstrip())
    elif isinstance(value, list | tuple):
        if value:
            yield name, ", ".join(map(str, value))
    elif value is not None:
        yield name, str(value)
