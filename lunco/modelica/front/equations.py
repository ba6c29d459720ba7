"""Equation sections as scalar equations. `if` and `when` become conditional expressions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lunco.modelica.expression import TRUE, ZERO, Expr, Num, Ref, has, op
from lunco.modelica.front.elaborate import Elaborator
from lunco.modelica.front.sections import Sections, fires
from lunco.modelica.front.syntax import Branching, Call, Clause, For, Name, Simple
from lunco.modelica.front.values import Lacking, Problem, at, boolean
from lunco.modelica.model import Equation, is_variable, previous


def read_equations(clauses: Sequence[Clause], where: Elaborator, into: Sections, guard: Expr = TRUE) -> list[Equation]:
    """The equations are returned. Connections and calls go `into` the sections, to act while `guard` holds."""
    found: list[Equation] = []
    for clause in clauses:
        with at(clause.place):
            found += _read(clause, where.at(clause.place), into, guard)
    return found


def _read(clause: Clause, where: Elaborator, into: Sections, guard: Expr) -> Iterator[Equation]:
    match clause:
        case Simple("=", (left, right)):
            yield from (Equation(a, b, clause.place) for a, b in where.sides(left, right))
        case Simple("connect", (Name() as first, Name() as second)):
            if guard != TRUE:
                raise Problem("a connection cannot depend on a condition that varies")
            into.connections.connect(first, second, where)
        case Simple("call", (Call() as call,)):
            into.add_call(call, where, guard)
        case For(variable, values, body):
            for value in where.items(values):
                yield from read_equations(body, where.with_iterator(variable, value), into, guard)
        case Branching("if", ((term, body), *rest)):
            condition = boolean(where.value(term))
            others = [Branching("if", tuple(rest), clause.place)] if rest else []
            # Branches may differ in structure, so a condition on parameters is decided now.
            if (choice := where.decide(condition)) is not None:
                yield from read_equations(body if choice else others, where, into, guard)
            else:
                yes = read_equations(body, where, into, op("and", guard, condition))
                no = read_equations(others, where, into, op("and", guard, op("not", condition)))
                yield from _merge(condition, yes, no)
        case Branching("when", _):
            yield from _when(clause, where, into, guard)
        case _:
            raise Problem(f"`{clause.kind}` cannot stand among equations", "An equation has `=`.")


def _merge(condition: Expr, yes: list[Equation], no: list[Equation]) -> Iterator[Equation]:
    """Equations with the same left side are paired first, so that they stay explicit."""
    if len(yes) != len(no):
        if has(condition, "cardinality"):
            raise Lacking("equations that depend on `cardinality`")
        raise Problem(f"the branches of this `if` have {len(yes)} and {len(no)} equations", "Give each as many.")
    unpaired, left_over = [], list(no)
    for first in yes:
        second = next((e for e in left_over if e.left == first.left and not isinstance(e.left, Num)), None)
        if second:
            left_over.remove(second)
            yield replace(first, right=op("if", condition, first.right, second.right))
        else:
            unpaired.append(first)
    for first, second in zip(unpaired, left_over, strict=True):
        residuals = (op("-", equation.left, equation.right) for equation in (first, second))
        yield Equation(ZERO, op("if", condition, *residuals), first.place)


def _when(clause: Branching, where: Elaborator, into: Sections, guard: Expr) -> Iterator[Equation]:
    if guard != TRUE:
        raise Problem("`when` cannot stand inside another `when`, or an `if` that varies")
    branches: list[tuple[Expr, dict[Ref, Equation]]] = []
    for term, body in clause.branches:
        fired = fires(where.value(term), where)
        equations = read_equations(body, where, into, op("and", guard, fired))
        guard = op("and", guard, op("not", fired))
        assigned = {e.left: e for e in equations if isinstance(e.left, Ref) and is_variable(e.left)}
        if len(assigned) < len(equations):
            raise Problem("in a `when`, each equation has a variable of its own alone on the left")
        if branches and assigned.keys() != branches[0][1].keys():
            raise Problem("each branch of a `when` must give the same variables")
        branches.append((fired, assigned))
    for variable, first in branches[0][1].items():
        value: Expr = Ref(previous(variable.name), variable.type)
        for fired, assigned in reversed(branches):
            value = op("if", fired, assigned[variable].right, value)
        into.discrete.add(variable.name)
        yield Equation(variable, value, first.place, gives=variable.name)
