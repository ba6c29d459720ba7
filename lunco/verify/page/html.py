"""Fills the templates. Every value that goes into one is escaped."""

from __future__ import annotations

import base64
import functools
import hashlib
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from lunco.explain import as_svg, make_diagram
from lunco.simulation import Twin
from lunco.simulation.participants.events import SEVERITIES
from lunco.text import counted
from lunco.verify.page.content import describe, embedded, flattened, problems, sections
from lunco.verify.verdicts import NOTHING, Levels, Report, tally
from lunco.verify.wording import legible, margin_of, quantity

PAGE = "report.html"
_HERE = Path(__file__).parent
_MOST_EVENTS = 200
_MOST_ARROWS = 400  # a larger graph is slow to lay out, and cannot be read on a page


def report_page(report: Report, twin: Twin, command: Sequence[str], level: str = "") -> str:
    describe(found := sections(report), report, twin)
    events = report.events
    gravest = sorted(range(len(events)), key=lambda n: -SEVERITIES.index(events[n].severity))[:_MOST_EVENTS]
    diagram = make_diagram(twin)
    return _fill(
        "report.html",
        report,
        command,
        level=level,
        doc=twin.stage.usd.GetPseudoRoot().GetDocumentation(),
        dt=twin.stage.dt,
        sections=found,
        problems=problems(found),
        events=[events[n] for n in sorted(gravest)],
        diagnostics=list(twin.stage.diagnostics),
        arrows=len(diagram.arrows),
        graph=Markup(as_svg(diagram)) if 0 < len(diagram.arrows) <= _MOST_ARROWS else "",
    )


def index_page(levels: Levels, command: Sequence[str]) -> str:
    found = {level: problems(sections(report)) for level, report in levels.reports.items()}
    judged = {level: report.requirements for level, report in levels.reports.items()}
    names = list(dict.fromkeys(name for each in judged.values() for name in each))
    return _fill("index.html", levels, command, level="", problems=found, judged=judged, requirements=names)


def _fill(template: str, report: Report | Levels, command: Sequence[str], **values: object) -> str:
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    values |= {"report": report, "name": Path(report.stage).name, "command": shlex.join(command), "made": made}
    return legible(_environment().get_template(template).render(values))


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    style = (_HERE / "style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    environment.globals |= {"style": Markup(style), "policy": Markup(policy), "NOTHING": NOTHING, "PAGE": PAGE}
    environment.globals |= {each.__name__: each for each in (counted, embedded, flattened, margin_of, quantity, tally)}
    environment.filters["segment"] = functools.partial(quote, safe="")
    return environment
