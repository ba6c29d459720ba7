"""Which inputs and states each variable depends on with no time passing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from lunco.modelica.expression import Expr, Op, Ref, has, names_in
from lunco.modelica.model import FIXED, Assign, previous
from lunco.modelica.sort import Step
from lunco.modelica.system import System

Needs = dict[str, frozenset[str]]


def at_start(system: System) -> Needs:
    """On inputs and parameters."""
    return _spread([(names, names_in(*exprs)) for names, exprs in _parts(system.initial)], system.settable)


def running(system: System) -> Needs:
    """An event may take several passes, so an input also acts through `pre` and `reinit`."""
    inputs = [name for name, variable in system.variables.items() if variable.kind == "input"]
    parts = list(_parts(system.running))
    # A `when` on time alone acts in the first pass, where `pre` is still what it was before the event.
    timed = {"time", *(sample.active for sample in system.samples)}
    timed |= {name for name, variable in system.variables.items() if variable.kind in FIXED}
    for names, exprs in parts:
        if names_in(*exprs) <= timed:
            timed.update(spelling for name in names for spelling in (name, previous(name)))

    def read(expr: Expr) -> set[str]:
        if not isinstance(expr, Op):
            return {expr.name} if isinstance(expr, Ref) else set()
        found = [read(arg) for arg in expr.args]
        if expr.name == "if" and found[0] <= timed and has(expr.args[0], "edge"):
            found[1] = {name for name in found[1] if not name.startswith("pre(")}
        return set().union(*found)

    links = [(names, set().union(*map(read, exprs))) for names, exprs in parts]
    links += (((previous(name),), {name}) for name in system.remembered)
    links += (((each.state,), names_in(each.condition, each.value)) for each in system.model.reinits)
    return _spread(links, [*inputs, *system.states])


def _parts(steps: Iterable[Step]) -> Iterator[tuple[tuple[str, ...], tuple[Expr, ...]]]:
    for step in steps:
        yield ((step.name,), (step.value,)) if isinstance(step, Assign) else (step.names, step.expressions)


def _spread(links: list[tuple[tuple[str, ...], set[str]]], sources: Collection[str]) -> Needs:
    """Each link is some variables and the names that they are computed from."""
    found: Needs = {name: frozenset([name]) for name in sources}
    changed = True
    while changed:
        changed = False
        for names, used in links:
            reached = frozenset[str]().union(*(found.get(name, ()) for name in (*used, *names)))
            changed |= any(found.get(name) != reached for name in names)
            found |= dict.fromkeys(names, reached)
    return found
