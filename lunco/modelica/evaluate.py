"""Works out values during translation: sizes, conditions on parameters, and start values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from lunco.modelica.expression import FUNCTIONS, Expr, Num, Ref
from lunco.modelica.model import Assertion, Assign, Function, If, Jump, Statement, While

_MOST_TURNS = 100_000  # of a loop; a longer one is left to run time


class Undefined(Exception):
    """The expression has no value now. The message says why."""


def evaluate(expr: Expr, lookup: Callable[[str], float], functions: Mapping[str, Function]) -> float:
    if isinstance(expr, Num):
        return expr.value
    if isinstance(expr, Ref):
        return lookup(expr.name)
    if expr.name in ("if", "select"):
        choice = evaluate(expr.args[0], lookup, functions)
        position = int(choice) if expr.name == "select" else 1 if choice else 2
        if not 1 <= position < len(expr.args):
            raise Undefined("a subscript is out of range")
        return evaluate(expr.args[position], lookup, functions)
    arguments = [evaluate(arg, lookup, functions) for arg in expr.args]
    name, _, output = expr.name.partition(":")
    if name in functions:
        function = functions[name]
        values = dict(zip(function.inputs, arguments, strict=True))
        _run(function.body, values, functions)
        return evaluate(function.outputs[int(output)], lambda local: values.get(local, 0.0), functions)
    if name not in FUNCTIONS:
        raise Undefined(f"it uses {name}")
    try:
        return float(FUNCTIONS[name](*arguments))
    except (ArithmeticError, ValueError) as error:
        raise Undefined(f"{name}: {error}") from None


def _run(body: Sequence[Statement], values: dict[str, float], functions: Mapping[str, Function]) -> str:
    """Gives the jump that ended it, if one did."""

    def value(expr: Expr) -> float:
        return evaluate(expr, lambda name: values.get(name, 0.0), functions)

    for statement in body:
        jump, turns = "", 0
        match statement:
            case Assign(name, expr):
                values[name] = value(expr)
            case If(condition, yes, no):
                jump = _run(yes if value(condition) else no, values, functions)
            case While(condition, inner):
                while value(condition) and not (jump := _run(inner, values, functions)):
                    if (turns := turns + 1) > _MOST_TURNS:
                        raise Undefined("a loop runs too long")
                jump = jump.replace("break", "")
            case Jump(kind):
                jump = kind
            case Assertion(condition) if not value(condition):
                raise Undefined("an assertion fails")
        if jump:
            return jump
    return ""
