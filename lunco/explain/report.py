"""Writes a trace as text or as JSON."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator

from lunco.errors import Place
from lunco.explain.trace import Arithmetic, Opinion, Origin, Step, Trace
from lunco.explain.values import scaling, show

_NOT_FOLLOWED = (Origin.REPEAT, Origin.CYCLE, Origin.CUT)


def as_json(trace: Trace) -> str:
    return json.dumps(dataclasses.asdict(trace), indent=2)


def as_text(trace: Trace) -> str:
    lines = [f"at t = {trace.time:.6g} s (tick {trace.root.tick})", *_lines(trace.root, trace.root.tick, "", "")]
    for each in trace.selections:
        others = f" (not selected: {', '.join(each.others)})" if each.others else ""
        lines.append(f"variant {each.prim}{{{each.name}={each.choice}}}{others}")
    return "\n".join(lines)


def _lines(step: Step, now: int, first: str, rest: str) -> Iterator[str]:
    """`first` starts the step's own line, and `rest` those below it."""
    head = f"{first}{step.address} = {show(step.value, step.unit)}"
    head += f" at tick {step.tick}" if step.tick != now else ""
    if step.origin in _NOT_FOLLOWED:
        yield f"{head}  ({step.summary})"
        return
    yield head
    formula = _formula(step.arithmetic) if step.arithmetic else ""
    summary = "" if step.summary == "wire" else step.summary  # its opinions say so
    for line in filter(None, (formula and f"= {formula}", summary, *step.notes, *map(_authored, step.opinions))):
        yield f"{rest}{'│' if step.causes else ' '}  {line}"
    for number, cause in enumerate(step.causes, 1):
        branch, trunk = ("└─ ", "   ") if number == len(step.causes) else ("├─ ", "│  ")
        yield from _lines(cause, now, rest + branch, rest + trunk)


def _formula(wire: Arithmetic) -> str:
    """Empty for a wire that only copies."""
    conversions = [scaling(term.factor, term.offset) for term in wire.terms]
    terms = [f"{show(term.value)} {each}".rstrip() for term, each in zip(wire.terms, conversions, strict=True)]
    outer = scaling(wire.factor, wire.offset)
    if len(terms) == 1:
        return f"{terms[0]} {outer}".rstrip() if outer or conversions[0] else ""
    total = " + ".join(f"({t})" if each or t[0] == "-" else t for t, each in zip(terms, conversions, strict=True))
    return f"({total}) {outer}" if outer else total


def _authored(opinion: Opinion) -> str:
    variants = f", in variant {', '.join(opinion.variants)}" if opinion.variants else ""
    return f"{opinion.what} in {Place(opinion.layer, opinion.line)}{variants}"
