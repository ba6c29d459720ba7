"""Statements as they run inside a function: in order, with real loops, and with no events."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lunco.errors import InputError
from lunco.modelica.expression import FALSE, INTEGER, REAL, TRUE, Expr, Num, Op, Ref, op
from lunco.modelica.front.syntax import Branching, Call, Clause, For, Name, Operation, Simple
from lunco.modelica.front.values import Problem, Text, assignable, at, boolean, integer, leaves, number, scalar
from lunco.modelica.model import Assertion, Assign, If, Jump, Statement, While, is_variable

if TYPE_CHECKING:
    from lunco.modelica.front.elaborate import Elaborator

_MOST_UNROLLED = 1000  # turns of nested loops


def assigned_in(clauses: Sequence[Clause]) -> Iterator[str]:
    """The first identifiers of all that is assigned to."""
    for clause in clauses:
        if isinstance(clause, Simple):
            left = clause.terms[0] if clause.kind == ":=" else None
            targets = left.operands if isinstance(left, Operation) else (left,)
            yield from (target.parts[0][0] for target in targets if isinstance(target, Name))
        else:
            for body in [clause.body] if isinstance(clause, For) else [body for _, body in clause.branches]:
                yield from assigned_in(body)


def stores(target: Expr, value: Expr, condition: Expr = TRUE) -> Iterator[tuple[Ref, Expr]]:
    """The variables that assigning to `target` may change, each with the condition that it does."""
    if isinstance(target, Op) and target.name == "select":
        for position, option in enumerate(target.args[1:], 1):
            chosen = op(
                "==", op("select", target.args[0], *map(integer, range(1, len(target.args)))), integer(position)
            )
            yield from stores(option, value, op("and", condition, chosen))
    elif isinstance(target, Ref) and is_variable(target):
        assignable(target.type, value)
        yield target, condition
    else:
        raise Problem("only a variable can be assigned to")


def read_assertion(call: Call, where: Elaborator) -> Assertion | None:
    """An `assert` or a `terminate`. None for another call."""
    if str(call.name) not in ("assert", "terminate"):
        return None
    keys = ("condition", "message", "level") if str(call.name) == "assert" else ("message",)
    given = {key: where.value(term) for key, term in (*zip(keys, call.arguments, strict=False), *call.named)}
    if not isinstance(message := given.get("message"), Text) or (len(keys) > 1 and "condition" not in given):
        raise Problem(f"{call.name} does not take these arguments")
    parts = (f"{Path(where.place.file).name}:{where.place.line}: ", *message.parts)
    if len(keys) == 1:
        return Assertion(FALSE, parts, "terminate")
    warns = "level" in given and where.space.constant(scalar(given["level"])) == 1
    return Assertion(boolean(given["condition"]), parts, "warning" if warns else "error")


def translate_statements(clauses: Sequence[Clause], where: Elaborator, turns: int = 1) -> tuple[Statement, ...]:
    """`turns` is how often the enclosing loops have repeated these statements."""
    found: list[Statement] = []
    for clause in clauses:
        with at(clause.place):
            found += _translate(clause, where.at(clause.place), turns)
    return tuple(found)


def _translate(clause: Clause, where: Elaborator, turns: int) -> Iterator[Statement]:
    match clause:
        case Simple(":=", (left, right)):
            sides = where.sides(left, right)
            if len(sides) > 1:  # all are worked out before any is stored
                saved = [Ref(where.space.fresh("value"), value.type) for _, value in sides]
                yield from (Assign(name.name, value) for name, (_, value) in zip(saved, sides, strict=True))
                sides = [(target, name) for name, (target, _) in zip(saved, sides, strict=True)]
            for target, value in sides:
                for variable, condition in stores(target, value):
                    yield Assign(variable.name, op("if", condition, value, variable))
        case Simple("break" | "return" as kind):
            yield Jump(kind)
        case Simple("call", (Call() as call,)):
            if assertion := read_assertion(call, where):
                yield assertion
            else:  # called for its asserts
                name = where.space.fresh("ignored")
                yield from (Assign(name, value) for result in where.call(call) for value in leaves(result))
        case Branching("if", ((term, body), *rest)):
            condition = boolean(where.value(term))
            others = [Branching("if", tuple(rest), clause.place)] if rest else []
            choice = bool(condition.value) if isinstance(condition, Num) else None
            if choice is None:
                try:
                    yield If(condition, *(translate_statements(branch, where, turns) for branch in (body, others)))
                    return
                except InputError:  # perhaps in a branch that these sizes never reach
                    if (choice := where.decide(condition)) is None:
                        raise
            yield from translate_statements(body if choice else others, where, turns)
        case Branching("while", ((term, body),)):
            yield While(boolean(where.value(term)), translate_statements(body, where, turns))
        case For():
            yield from _loop(clause, where, turns)
        case _:
            raise Problem(f"`{clause.kind}` cannot stand here", "An algorithm assigns with `:=`.")


def _loop(loop: For, where: Elaborator, turns: int) -> Iterator[Statement]:
    """Unrolled if it is short and fixed, so that its variable can size and slice arrays."""
    if isinstance(loop.values, Operation) and loop.values.operator == "range":
        first, step, last = (scalar(where.value(bound)) for bound in loop.values.operands)
        count = op("/", op("-", last, first), step)
        if where.space.varies(count) or where.space.constant(count) * turns > _MOST_UNROLLED:
            kind = REAL if REAL in (number(first).type, step.type, last.type) else INTEGER
            start, stride, limit, turn, value = (Ref(where.space.fresh(loop.variable), kind) for _ in range(5))
            yield from (
                Assign(n.name, v)
                for n, v in zip((start, stride, limit, turn), (first, step, count, Num(0)), strict=True)
            )
            opening = (
                Assign(value.name, op("+", start, op("*", turn, stride))),
                Assign(turn.name, op("+", turn, Num(1))),
            )
            body = translate_statements(loop.body, where.with_iterator(loop.variable, value), turns)
            yield While(op("<=", turn, op("+", limit, Num(1e-10))), (*opening, *body))
            return
    items = where.items(loop.values)
    bodies = (
        translate_statements(loop.body, where.with_iterator(loop.variable, item), turns * len(items)) for item in items
    )
    yield While(TRUE, (*(statement for body in bodies for statement in body), Jump("break")))
