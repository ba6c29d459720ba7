"""A model's algorithm sections as equations, so that their events and dependencies are like any others.

Each assignment defines a new hidden variable, conditional on the branches that lead to it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lunco.modelica.expression import FALSE, REAL, TRUE, Expr, Num, Op, Ref, names_in, op, rewrite
from lunco.modelica.front.elaborate import Elaborator
from lunco.modelica.front.sections import Sections, fires
from lunco.modelica.front.statements import stores, translate_statements
from lunco.modelica.front.syntax import Branching, Call, Clause, For, Operation, Simple
from lunco.modelica.front.values import Problem, Value, at, boolean, map_leaves, scalar
from lunco.modelica.model import Assign, Equation, Function, expressions_in, previous, statements_in


def read_algorithm(clauses: Sequence[Clause], where: Elaborator, into: Sections, *, initial: bool) -> list[Equation]:
    # What it assigns must be known before it is read, so there is a first pass whose results are dropped.
    space = where.space
    kept = len(space.auxiliaries), len(space.equations)
    trial = _Run(Sections(), {}, initial)
    trial.run(clauses, where, TRUE)
    del space.auxiliaries[kept[0] :], space.equations[kept[1] :]
    into.discrete |= trial.into.discrete

    def opening(target: Ref) -> Expr:
        variable = space.variables[target.name]
        discrete = target.type != REAL or target.name in into.discrete or "discrete" in variable.prefixes
        if discrete and not initial:
            return Ref(previous(target.name), target.type)
        return variable.attribute("start") or Num(0.0, target.type)

    run = _Run(into, {target: opening(target) for target in trial.current}, initial)
    run.run(clauses, where, TRUE)
    equations = [Equation(target, value, where.place, gives=target.name) for target, value in run.current.items()]
    if initial:  # its hidden variables exist at time 0 only
        equations += space.equations[kept[1] :]
        del space.equations[kept[1] :]
    return equations


class _Run:
    def __init__(self, into: Sections, current: dict[Ref, Expr], initial: bool) -> None:
        self.into, self.current, self._initial = into, current, initial
        self._in_when = False
        #: Whether a `break` has ended the innermost loop.
        self._broken: Expr = FALSE

    def _read(self, expr: Expr) -> Expr:
        return rewrite(expr, lambda node: self.current.get(node, node) if isinstance(node, Ref) else node)

    def _keep(self, hint: str, value: Expr, where: Elaborator) -> Expr:
        return where.space.define(hint, value, where.place) if isinstance(value, Op) else value

    def _store(self, changes: Sequence[tuple[Ref, Expr, Expr]], where: Elaborator) -> None:
        """Each variable takes its value if its condition holds."""
        for target, condition, value in changes:
            variable = where.space.variables.get(target.name)
            if not variable or (not self._initial and "parameter" in variable.prefixes):
                raise Problem(f"{target.name} cannot be assigned to here")
            self.current[target] = self._keep(
                target.name, op("if", condition, value, self.current.get(target, target)), where
            )
            if self._in_when:
                self.into.discrete.add(target.name)

    def run(self, clauses: Sequence[Clause], where: Elaborator, guard: Expr) -> None:
        for clause in clauses:
            with at(clause.place):
                self._step(clause, where.at(clause.place), op("and", guard, op("not", self._broken)))

    def _step(self, clause: Clause, where: Elaborator, guard: Expr) -> None:
        match clause:
            case Simple(":=", (left, right)):
                changes = [
                    (variable, op("and", guard, self._read(condition)), self._read(value))
                    for target, value in where.sides(left, right)
                    for variable, condition in stores(target, value)
                ]
                self._store(changes, where)
            case Simple("call", (Call() as call,)):
                self.into.add_call(call, where, op("and", guard, op("initial")) if self._initial else guard, self._read)
            case Simple("break"):
                self._broken = self._keep("break", op("or", self._broken, guard), where)
            case For(_, Operation("range", bounds)) if any(where.space.varies(scalar(where.value(b))) for b in bounds):
                self._store(list(self._as_function(clause, where, guard)), where)
            case For(variable, values, body):
                outer = self._broken
                for value in where.items(values):
                    self.run(body, where.with_iterator(variable, value), guard)
                self._broken = outer
            case Branching("if" | "when" as kind, branches):
                outer_when, self._in_when = self._in_when, self._in_when or kind == "when"
                for term, body in branches:
                    if guard != FALSE:
                        condition = self._condition(kind, where.value(term), where)
                        if condition != FALSE:
                            self.run(body, where, op("and", guard, condition))
                        guard = op("and", guard, op("not", condition))
                self._in_when = outer_when
            case Branching("while"):
                self._store(list(self._as_function(clause, where, guard)), where)
            case _:
                raise Problem(f"`{clause.kind}` cannot stand here", "An algorithm assigns with `:=`.")

    def _condition(self, kind: str, value: Value, where: Elaborator) -> Expr:
        if kind == "when":
            return fires(map_leaves(self._read, value), where)
        return self._keep("if", self._read(boolean(value)), where)

    def _as_function(self, loop: Clause, where: Elaborator, guard: Expr) -> Iterator[tuple[Ref, Expr, Expr]]:
        """A loop of varying length cannot be unrolled. The language allows it no events, so a function runs it."""
        space, body = where.space, translate_statements([loop], where)
        written = sorted({s.name for s in statements_in(body) if isinstance(s, Assign) and s.name in space.variables})
        inputs = sorted({*written, *(name for name in names_in(*expressions_in(body)) if "#" not in name)})
        outputs = tuple(Ref(name, space.variables[name].type) for name in written)
        name = space.shared.function_name()
        space.shared.functions[name] = Function(tuple(inputs), outputs, body)
        arguments = tuple(self._read(Ref(each)) for each in inputs)
        for position, output in enumerate(outputs):
            yield output, guard, Op(f"{name}:{position}", arguments, output.type)
