"""Decides which equation gives which unknown, and says what is wrong if that cannot be done."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from lunco.errors import Diagnostic, ModelError, Place
from lunco.modelica.expression import INEQUALITIES, Op, Ref
from lunco.modelica.model import Equation, cannot_run
from lunco.modelica.request import UnsupportedError
from lunco.text import counted

_MOST_NAMED = 12


def solvable(equation: Equation, discrete: Collection[str]) -> set[str]:
    """The names that an equation could give: not those in a condition, and a discrete one only alone."""
    found = {side.name for side in (equation.left, equation.right) if isinstance(side, Ref)}
    pending = [equation.left, equation.right]
    while pending:
        match pending.pop():
            case Ref(name) if name not in discrete:
                found.add(name)
            case Op("if" | "select", (_, *values)):
                pending += values
            case Op(name, args) if name not in ("hold", "==", "!=", *INEQUALITIES):
                pending += args
    return found


def match(candidates: Sequence[Sequence[str]]) -> dict[str, int]:
    """A largest matching, by augmenting paths. An earlier equation never loses its match to a later one."""
    giver: dict[str, int] = {}
    for root in range(len(candidates)):
        reached: dict[str, tuple[int, str | None]] = {}  # unknown -> the equation that wants it, and its own
        queue: list[tuple[int, str | None]] = [(root, None)]
        for equation, own in queue:
            fresh = [name for name in candidates[equation] if name not in reached]
            reached.update(dict.fromkeys(fresh, (equation, own)))
            free = next((name for name in fresh if name not in giver), None)
            if free is not None:
                while free is not None:
                    giver[free], free = reached[free]
                break
            queue += ((giver[name], name) for name in fresh)
    return giver


def mismatch(
    equations: Sequence[Equation],
    candidates: Sequence[Sequence[str]],
    unknowns: Sequence[str],
    giver: dict[str, int],
    states: Collection[str],
    place: Place,
    *,
    initial: bool,
) -> ModelError | None:
    """Names every variable and equation that could be the odd one out: the Dulmage-Mendelsohn parts."""
    gives = {number: name for name, number in giver.items()}
    loose = [name for name in unknowns if name not in giver]
    excess = [number for number in range(len(equations)) if number not in gives]
    if not loose and not excess:
        return None
    if initial:
        summary = "the initial equations do not fit the model"
    elif len(equations) == len(unknowns):
        summary = "the model is singular"
    else:
        shown = sum("#" not in name for name in unknowns)
        sizes = counted(len(equations) - len(unknowns) + shown, "equation"), counted(shown, "unknown")
        summary = "the model is unbalanced, with {} for {}".format(*sizes)
    parts, remedy = [summary], "Give each variable exactly one equation, or make it an input."
    if loose:
        users = defaultdict(list)
        for number, names in enumerate(candidates):
            for name in names:
                users[name].append(number)
        count, seen = len(loose), set(loose)
        for name in loose:
            loose += (fresh := {gives[number] for number in users[name] if number in gives} - seen)
            seen |= fresh
        shown_names = [name for name in unknowns if name in seen and "#" not in name]
        parts.append(f"{counted(count, 'equation')} missing, which leaves undetermined: {_some(shown_names)}")
    if excess:
        count, first, taken = len(excess), equations[excess[0]], set(excess)
        for number in excess:
            excess += (more := {giver[name] for name in candidates[number]} - taken)
            taken |= more
        lines = dict.fromkeys(str(equations[number].place) for number in sorted(taken) if number < len(equations))
        parts.append(f"{counted(count, 'equation')} in excess among: {_some(lines)}")
        tied = sorted({name for n in taken if n < len(equations) for name in equations[n].names if name in states})
        place = first.place
        if initial:
            remedy = "Remove an initial equation, or a `fixed = true`."
        elif tied and loose:
            parts.append(f"these constrain {_some(tied)}, whose derivatives are used, so the index is above 1")
            remedy = "Eliminate the dependent state, or make the coupling compliant."
            if len(equations) == len(unknowns):
                return UnsupportedError(Diagnostic("error", place, "; ".join(parts), remedy))
    return cannot_run(place, "; ".join(parts), remedy)


def _some(items: Iterable[str]) -> str:
    names = list(items)
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
