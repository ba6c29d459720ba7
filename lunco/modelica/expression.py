"""Scalar expressions. Every value is a double: Booleans are 0 or 1, and enumerations count from 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

REAL, INTEGER, BOOLEAN = "Real", "Integer", "Boolean"


@dataclass(frozen=True, slots=True)
class Num:
    value: float
    type: str = field(default=REAL, compare=False)


@dataclass(frozen=True, slots=True)
class Ref:
    """A variable, `time`, `der(x)` or `pre(x)`."""

    name: str
    type: str = field(default=REAL, compare=False)


@dataclass(frozen=True, slots=True)
class Op:
    """One of `FUNCTIONS`, or `if` (condition, value, value), `select` (position, values) or `function3:0`, which
    is output 0 of a function. `noEvent`, `initial`, `edge`, `sample` and `hold` concern events.
    """

    name: str
    args: tuple[Expr, ...]
    type: str = field(default=REAL, compare=False)


Expr = Num | Ref | Op

ZERO, ONE = Num(0.0), Num(1.0)
FALSE, TRUE = Num(0.0, BOOLEAN), Num(1.0, BOOLEAN)
TIME = Ref("time")

INEQUALITIES = ("<", "<=", ">", ">=")
_MATH = ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "log", "log10")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in (*_MATH, "sqrt", "pow", "floor", "ceil", "trunc")},
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    **dict(zip(INEQUALITIES, (operator.lt, operator.le, operator.gt, operator.ge), strict=True)),
    "==": operator.eq,
    "!=": operator.ne,
    "not": operator.not_,
    "abs": abs,
    "min": min,
    "max": max,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "sign": lambda a: (a > 0) - (a < 0),
    "integer": math.floor,
    "div": lambda a, b: math.trunc(a / b),
    "mod": lambda a, b: a - math.floor(a / b) * b,
    "rem": lambda a, b: a - math.trunc(a / b) * b,
    "same": float,
    "noEvent": float,
}
_LOGICAL = (*INEQUALITIES, "==", "!=", "and", "or", "not", "initial", "edge", "sample")
_KEEP_TYPE = ("+", "-", "*", "neg", "abs", "min", "max", "div", "mod", "rem", "noEvent", "if", "select")


def _type(name: str, args: tuple[Expr, ...]) -> str:
    if name in _KEEP_TYPE:
        types = {arg.type for arg in args[name in ("if", "select") :]}
        return REAL if REAL in types else min(types)
    return BOOLEAN if name in _LOGICAL else INTEGER if name in ("sign", "integer") else REAL


def op(name: str, *args: Expr, kind: str = "") -> Expr:
    """An operation, worked out if its arguments are numbers, and without sums of zero and products with one."""
    kind = kind or _type(name, args)
    if name in FUNCTIONS and len(values := [arg.value for arg in args if isinstance(arg, Num)]) == len(args):
        try:
            return Num(float(FUNCTIONS[name](*values)) + 0.0, kind)
        except (ArithmeticError, ValueError):
            return Op(name, args, kind)  # perhaps in a branch that is never taken
    match name, args:
        case "+" | "or", (Num(0.0), other) | (other, Num(0.0)):
            return other
        case ("-", (other, Num(0.0))) | ("*" | "and", (Num(1.0), other) | (other, Num(1.0))):
            return other
        case "/", (other, Num(1.0)) if other.type == REAL:
            return other
        case ("*" | "and", (Num(0.0) as fixed, _) | (_, Num(0.0) as fixed)) | (
            "or",
            (Num() as fixed, _) | (_, Num() as fixed),
        ):
            return Num(fixed.value, kind)
        case ("-", (Num(0.0), other)) | ("/", (other, Num(-1.0))):
            return op("neg", other)
        case "neg", (Op("neg", (other,)),):
            return other
        case "if", (Num(condition), yes, no):
            return yes if condition else no
        case "if", (_, yes, no) if yes == no:
            return yes
    return Op(name, args, kind)


def walk(expr: Expr) -> Iterator[Expr]:
    """The expression and everything in it."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Op):
            pending += reversed(node.args)


def names_in(*exprs: Expr) -> set[str]:
    return {node.name for expr in exprs for node in walk(expr) if isinstance(node, Ref)}


def has(expr: Expr, *operations: str) -> bool:
    return any(isinstance(node, Op) and node.name in operations for node in walk(expr))


def rewrite(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, innermost first."""
    if isinstance(expr, Op):
        args = [rewrite(arg, change) for arg in expr.args]
        if any(map(operator.is_not, args, expr.args)):
            expr = op(expr.name, *args, kind=expr.type)
    return change(expr)


def split_linear(expr: Expr, name: str) -> tuple[Expr, Expr] | None:
    """`a` and `b` free of `name` such that `expr = a × name + b`, or None if there are none."""
    if not isinstance(expr, Op):
        return (ONE, ZERO) if expr == Ref(name) else (ZERO, expr)
    parts = [part for arg in expr.args if (part := split_linear(arg, name))]
    if len(parts) < len(expr.args):
        return None
    slopes, rests = [slope for slope, _ in parts], [rest for _, rest in parts]
    match expr.name, slopes:
        case _ if all(slope == ZERO for slope in slopes):
            return ZERO, expr if all(map(operator.is_, rests, expr.args)) else op(expr.name, *rests, kind=expr.type)
        case "+" | "-" | "neg", _:
            return op(expr.name, *slopes), op(expr.name, *rests)
        case "*", (Num(0.0), slope):
            return op("*", rests[0], slope), op("*", *rests)
        case "*" | "/", (slope, Num(0.0)):
            return op(expr.name, slope, rests[1]), ZERO if rests[0] == ZERO else op(expr.name, *rests)
        case "if", (Num(0.0), yes, no):
            return op("if", rests[0], yes, no), op("if", *rests)
    return None
