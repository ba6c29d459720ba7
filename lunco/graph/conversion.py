"""Decides what a wire with no authored factor or offset does about the units at its ends."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lunco.graph.ports import PortSpec
from lunco.graph.units import BASES, Unit, parse_unit


@dataclass(frozen=True)
class Conversion:
    """`value × factor + offset` takes a value from the unit `sent` to the unit `taken`."""

    sent: str
    taken: str
    factor: float
    offset: float


@dataclass(frozen=True)
class Measure:
    """The unit that a number is in."""

    name: str
    #: None if the name is not understood.
    unit: Unit | None
    relative: bool = False
    #: It is a sum, and some of its terms have no unit.
    partial: bool = False


def measure_of(spec: PortSpec) -> Measure | None:
    """None if the port declares no unit."""
    given, parsed = spec.base_unit, parse_unit(spec.unit)
    if given and parsed and given.is_like(parsed.without_angle()):
        given = parsed  # some tools leave the radian out of rad/s, which would then pass for Hz
    if given and not (math.isfinite(given.offset) and 0 < abs(given.factor) < math.inf):
        given = parsed = None
    return Measure(spec.unit or _spelling(given), given or parsed, spec.relative) if spec.unit or given else None


def _spelling(unit: Unit | None) -> str:
    powers = zip(BASES, unit.exponents if unit else (), strict=False)
    return ".".join(base + (str(power) if power != 1 else "") for base, power in powers if power) or "1"


@dataclass
class Agreement:
    """How one number of a wire gets from its sources' units to its sink's."""

    #: For each source; None where the number is left as it is.
    conversions: list[Conversion | None]
    #: What the sink's number is then in.
    measure: Measure | None
    #: What to warn of, said of the sink.
    doubts: list[str] = field(default_factory=list)


def reconcile(sent: Sequence[Measure | None], taken: Measure | None, *, relay: bool = False) -> Agreement:
    """A sink with no unit takes on that of its sources, or base units if theirs differ."""
    known = [measure for measure in sent if measure]
    if not known:
        return Agreement([None] * len(sent), taken)
    target = taken or _common(known)
    if not taken:
        target = replace(target, partial=len(known) < len(sent) or any(measure.partial for measure in known))
    agreement = Agreement([_conversion(measure, target) if measure else None for measure in sent], target)
    doubts, converted = agreement.doubts, [each for each in agreement.conversions if each]
    for measure, conversion in zip(sent, agreement.conversions, strict=True):
        if measure and (why := _obstacle(measure, target)):
            meeting = f"is in {target.name} but receives" if taken else f"sums {target.name} and"
            doubts.append(f"{meeting} {measure.name}, which is not converted: {why}")
        elif measure and conversion and measure.partial:
            doubts.append(f"converts a sum from {measure.name} to {target.name}, though not all its terms have a unit")
    if converted and not (taken or relay):
        doubts.append(f"has no unit and its sources' units differ, so they are summed in {target.name}")
    if any(each.offset for each in converted) and sum(not (each and each.relative) for each in sent) > 1:
        doubts.append("sums values on scales with different zeros, and takes none of them for a difference")
    return agreement


def _common(known: Sequence[Measure]) -> Measure:
    first = next((measure for measure in known if not measure.relative), known[0])
    if not (first.unit and any(_conversion(measure, first) for measure in known)):
        return first
    base = Unit(first.unit.exponents)
    name = next((each.name for each in known if each.unit and each.unit.is_like(base)), _spelling(base))
    return Measure(name, base, first.relative)


def _obstacle(sent: Measure, taken: Measure) -> str:
    """Why there is no telling what a number in one unit is in the other, if there is none."""
    if sent.name == taken.name:
        return ""
    if not (sent.unit and taken.unit):
        return f"{taken.name if sent.unit else sent.name} is not a unit that lunco knows"
    if sent.unit.exponents == taken.unit.exponents:
        return ""
    if sent.unit.without_angle().exponents == taken.unit.without_angle().exponents:
        return "only one of them says whether it counts radians or turns"
    return "their dimensions differ"


def _conversion(sent: Measure, taken: Measure) -> Conversion | None:
    source, sink = sent.unit, taken.unit
    if not (source and sink) or source.exponents != sink.exponents:
        return None
    if sent.relative or taken.relative:
        source, sink = replace(source, offset=0.0), replace(sink, offset=0.0)
    if source.is_like(sink):
        return None
    factor, offset = source.factor / sink.factor, (source.offset - sink.offset) / sink.factor
    return Conversion(sent.name, taken.name, _tidy(factor), _tidy(offset))


def _tidy(value: float) -> float:
    """The short decimal that rounding has just missed, if there is one: 1.8 for 1 / (5 / 9)."""
    short = float(f"{value:.10g}")
    return short if math.isclose(short, value, rel_tol=1e-14) else value
