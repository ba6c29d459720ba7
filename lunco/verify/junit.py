"""Verdicts as JUnit XML, in the part of it that Jenkins and GitLab both read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lunco.verify.verdicts import NOTHING, Report, Status, Verdict
from lunco.verify.wording import legible, margin_of

#: UNVERIFIED is not `skipped`, with which CI stays green.
_TAGS = {Status.FAIL: "failure", Status.UNVERIFIED: "error"}


def as_junit(reports: Mapping[str, Report]) -> str:
    """A suite for each level, and a case for each verdict. The only level may have no name."""
    root, everything = Element("testsuites", name="lunco verify"), []
    for level, report in reports.items():
        verdicts = report.verdicts or (Verdict("run", report.stage, "has checks", Status.UNVERIFIED, NOTHING),)
        everything += list(verdicts)
        # Jenkins splits a class name at its dots.
        name = legible(".".join(part.replace(".", "_") for part in (Path(report.stage).stem, level) if part))
        suite = SubElement(root, "testsuite", _counts(verdicts), name=name, skipped="0")
        seen = Counter[tuple[str, str]]()
        for verdict in verdicts:
            title = legible(verdict.subject if verdict.kind == "scenario" else f"{verdict.subject}: {verdict.check}")
            seen[verdict.kind, title] += 1  # GitLab shows only one case of a name
            title += f" ({count})" if (count := seen[verdict.kind, title]) > 1 else ""
            case = SubElement(suite, "testcase", classname=f"{name}.{verdict.kind}", name=title, time="0")
            margin = margin_of(verdict)
            text = legible(f"{verdict.status}: {verdict.detail}{margin and '; margin '}{margin}")
            if tag := _TAGS.get(verdict.status):
                SubElement(case, tag, type=verdict.status.value, message=text).text = text
            else:
                SubElement(case, "system-out").text = text
    root.attrib |= _counts(everything)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")


def _counts(verdicts: Sequence[Verdict]) -> dict[str, str]:
    found = Counter(verdict.status for verdict in verdicts)
    failures, errors = found[Status.FAIL], found[Status.UNVERIFIED]
    return {"tests": str(len(verdicts)), "failures": str(failures), "errors": str(errors), "time": "0"}
