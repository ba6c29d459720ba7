"""Orders matched equations into assignments, and loops of those that must be solved together."""

from __future__ import annotations

import graphlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from lunco.errors import Place, refusal
from lunco.modelica.expression import REAL, ZERO, Expr, Num, Op, Ref, names_in, op, rewrite, split_linear, walk
from lunco.modelica.model import Assign, Equation, cannot_run

_DEEPEST = 6  # products in a row within a loop; rounding errors grow with each


@dataclass(frozen=True)
class Loop:
    """Newton's method finds the `torn` variables for which, after the `inner` assignments, the residuals vanish.

    The discrete `switches` and the relations are then updated, and if any changes it is solved again.
    """

    torn: tuple[str, ...]
    inner: tuple[Assign, ...]
    residuals: tuple[Expr, ...]
    switches: tuple[Assign, ...]
    linear: bool
    place: Place

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.torn, *(step.name for step in (*self.inner, *self.switches)))

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.residuals, *(step.value for step in (*self.inner, *self.switches)))

    @property
    def holds(self) -> list[Expr]:
        """The relations in it whose value depends on its solution."""
        found = (
            node for expr in self.expressions for node in walk(expr) if isinstance(node, Op) and node.name == "hold"
        )
        return [hold for hold in found if not names_in(hold).isdisjoint(self.names)]


Step = Assign | Loop


def sort(
    givers: Mapping[str, Equation], discrete: Collection[str], starts: Mapping[str, Expr], first: Collection[str]
) -> Iterator[Step]:
    """`starts` are the authored start values, which make good guesses. `first` are done as early as possible."""
    needs = {name: [used for used in sorted(each.names - {name}) if used in givers] for name, each in givers.items()}
    with suppress(graphlib.CycleError):  # with no loop, nothing is guessed, and any order will do
        values = {name: _isolate(givers[name], name) for name in graphlib.TopologicalSorter(needs).static_order()}
        if len(steps := [Assign(name, value) for name, value in values.items() if value]) == len(values):
            yield from steps
            return
    import networkx  # slow to import

    graph = networkx.DiGraph()
    graph.add_nodes_from(givers)
    graph.add_edges_from((used, name) for name in needs for used in needs[name])
    for name in (name for name in starts if name in givers):  # a guess decides which of several solutions is found
        for used in sorted(names_in(starts[name]) & givers.keys()):
            if not networkx.has_path(graph, name, used):
                graph.add_edge(used, name)
    blocks = networkx.condensation(graph)
    members = {block: sorted(blocks.nodes[block]["members"]) for block in blocks}
    for block in networkx.lexicographical_topological_sort(blocks, lambda block: members[block][0] not in first):
        name, *others = members[block]
        if not others and (value := _isolate(givers[name], name)):
            yield Assign(name, value)
        else:
            yield _tear({name: givers[name] for name in members[block]}, discrete, starts)


def _isolate(equation: Equation, name: str) -> Expr | None:
    for side, other in ((equation.left, equation.right), (equation.right, equation.left)):
        if side == Ref(name) and name not in names_in(other):
            return _typed(side, other, equation.place)
    parts = split_linear(op("-", equation.left, equation.right), name)
    if parts and parts[0] == ZERO:
        message = f"the model is singular: {name} cancels out of this equation, and is left undetermined"
        raise cannot_run(equation.place, message, "Correct the equation.")
    return op("/", op("neg", parts[1]), parts[0]) if parts else None


def _typed(variable: Expr, value: Expr, place: Place) -> Expr:
    if variable.type not in (REAL, value.type):
        assert isinstance(variable, Ref)
        raise refusal(f"the {variable.type} {variable.name} is given a {value.type}", "Convert it: integer(x).", place)
    return value


def _frozen(equation: Equation) -> Expr:
    """Its residual as Newton's method sees it, with held relations as constants."""
    residual = op("-", equation.left, equation.right)
    return rewrite(residual, lambda node: Ref("held") if isinstance(node, Op) and node.name == "hold" else node)


def _tear(givers: Mapping[str, Equation], discrete: Collection[str], starts: Mapping[str, Expr]) -> Loop:
    """Guess few variables, and assign the rest from equations that cannot divide by zero."""
    place = next(iter(givers.values())).place
    switches = [
        Assign(name, _typed(*((e.left, e.right) if e.left == Ref(name) else (e.right, e.left)), e.place))
        for name, e in givers.items()
        if name in discrete
    ]
    equations = [equation for name, equation in givers.items() if name not in discrete]
    unknown = dict.fromkeys(name for name in givers if name not in discrete)
    frozen = list(map(_frozen, equations))
    needs = [names_in(residual) & unknown.keys() for residual in frozen]
    users = defaultdict(list)
    for number, names in enumerate(needs):
        for name in names:
            users[name].append(number)
    linear = all(_degree(residual, unknown) <= 1 for residual in frozen)
    waiting = {number: set(names) for number, names in enumerate(needs)}
    depth: dict[str, int] = {}
    torn, inner = [], []

    def assignment(number: int) -> Assign | None:
        (name,) = waiting[number]
        parts = split_linear(frozen[number], name)
        reach = max((depth[other] for other in needs[number] - {name}), default=0) + _scales(frozen[number])
        if not parts or not isinstance(parts[0], Num) or not parts[0].value or reach > _DEEPEST:
            return None
        value = _isolate(equations[number], name)
        depth[name] = reach
        return Assign(name, value) if value else None

    while unknown:
        # Prefer a variable that has a start value, then one that others wait for alone.
        unlocks = Counter(name for names in waiting.values() if len(names) == 2 for name in names)
        stuck = {name for names in waiting.values() if len(names) == 1 for name in names}
        guess = max(
            unknown, key=lambda name: (not linear and name in starts, name in stuck, unlocks[name], len(users[name]))
        )
        torn.append(guess)
        depth[guess], known = 0, [guess]
        for name in known:
            del unknown[name]
            for number in users[name]:
                if number in waiting:
                    waiting[number].discard(name)
                    if len(waiting[number]) == 1 and waiting[number].isdisjoint(known) and (step := assignment(number)):
                        del waiting[number]
                        inner.append(step)
                        known.append(step.name)
    residuals = tuple(op("-", equations[number].left, equations[number].right) for number in waiting)
    return Loop(tuple(torn), tuple(inner), residuals, tuple(switches), linear, place)


def _scales(expr: Expr) -> bool:
    return isinstance(expr, Op) and (expr.name not in ("+", "-", "neg") or any(map(_scales, expr.args)))


def _degree(expr: Expr, names: Collection[str]) -> int:
    """0 if constant in the names, 1 if linear in them, and more otherwise."""
    if not isinstance(expr, Op):
        return isinstance(expr, Ref) and expr.name in names
    degrees = [_degree(arg, names) for arg in expr.args]
    if expr.name == "*":
        return sum(degrees)
    plain = expr.name in ("+", "-", "neg") or (expr.name in ("/", "if") and not degrees[expr.name == "/"])
    return max(degrees, default=0) * (1 if plain else 2)
