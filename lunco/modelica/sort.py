"""Decides which equation gives which unknown, and in what order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import networkx

from lunco.errors import Place
from lunco.modelica.expression import ZERO, Expr, Op, Ref, names_in, op, split_linear
from lunco.modelica.model import Equation, cannot_run, unsupported


@dataclass(frozen=True)
class Assignment:
    name: str
    value: Expr
    place: Place


def sort(
    equations: Sequence[Equation],
    unknowns: Sequence[str],
    discrete: Collection[str],
    place: Place,
    fallbacks: Sequence[Equation] = (),
) -> list[Assignment]:
    """Assignments in an order that can be run. `fallbacks` are used only for unknowns left without one."""
    everything = [*equations, *fallbacks]
    known = set(unknowns)
    candidates = [sorted(_solvable(equation, discrete) & known) for equation in everything]
    giver = _match(candidates)
    if undetermined := [name for name in unknowns if name not in giver]:
        message = f"the model is singular: no equation gives {', '.join(undetermined)}"
        remedy = "Add the missing equation. If two states constrain each other, eliminate one of them."
        raise cannot_run(place, message, remedy)
    if excess := set(range(len(equations))) - set(giver.values()):
        message = "this equation is in excess: its variables are all given by others"
        raise cannot_run(equations[min(excess)].place, message, "Remove it, or free one of its variables.")

    graph = networkx.DiGraph()
    graph.add_nodes_from(unknowns)
    graph.add_edges_from((used, name) for name in unknowns for used in sorted(everything[giver[name]].names & known))
    blocks = networkx.condensation(graph)
    assignments = []
    for block in networkx.topological_sort(blocks):
        name, *others = sorted(blocks.nodes[block]["members"])
        equation = everything[giver[name]]
        if others:
            raise unsupported(equation.place, f"algebraic loops ({', '.join([name, *others])})")
        assignments.append(Assignment(name, _isolate(equation, name), equation.place))
    return assignments


def _solvable(equation: Equation, discrete: Collection[str]) -> set[str]:
    """The names that an equation could give: not those in a condition, and a discrete one only alone."""
    found = {side.name for side in (equation.left, equation.right) if isinstance(side, Ref)}
    pending = [equation.left, equation.right]
    while pending:
        match pending.pop():
            case Ref(name) if name not in discrete:
                found.add(name)
            case Op("if", (_, yes, no)):
                pending += yes, no
            case Op(name, args) if name not in ("hold", "<", "<=", ">", ">=", "==", "!="):
                pending += args
    return found


def _match(candidates: Sequence[Sequence[str]]) -> dict[str, int]:
    """A largest matching by augmenting paths. An earlier equation never loses its match to a later one."""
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


def _isolate(equation: Equation, name: str) -> Expr:
    for side, other in ((equation.left, equation.right), (equation.right, equation.left)):
        if side == Ref(name) and name not in names_in(other):
            return other
    parts = split_linear(op("-", equation.left, equation.right), name)
    if parts is None or parts[0] == ZERO:
        raise unsupported(equation.place, f"nonlinear equations (this one must be solved for {name})")
    return op("/", op("neg", parts[1]), parts[0])
