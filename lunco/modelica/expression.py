"""Scalar expressions. Every value is a double: Booleans are 0 or 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Num:
    value: float


@dataclass(frozen=True, slots=True)
class Ref:
    """A variable, `time`, or a derivative such as `der(x)`."""

    name: str


@dataclass(frozen=True, slots=True)
class Op:
    """An operator or built-in function. `if` takes a condition and two values."""

    name: str
    args: tuple[Expr, ...]


Expr = Num | Ref | Op

ZERO, ONE = Num(0.0), Num(1.0)
TIME = Ref("time")


def op(name: str, *args: Expr) -> Expr:
    """An operation, without the sums of zero and products with one that rearranging an equation leaves."""
    match name, args:
        case "+", (Num(0.0), other) | (other, Num(0.0)):
            return other
        case ("-", (other, Num(0.0))) | ("*", (Num(1.0), other) | (other, Num(1.0))) | ("/", (other, Num(1.0))):
            return other
        case ("-", (Num(0.0), other)) | ("/", (other, Num(-1.0))):
            return op("neg", other)
        case "neg", (Num(value),):
            return Num(0.0 - value)
        case "neg", (Op("neg", (other,)),):
            return other
        case "if", (Num(condition), yes, no):
            return yes if condition else no
        case "if", (_, yes, no) if yes == no:
            return yes
    return Op(name, args)


def walk(expr: Expr) -> Iterator[Expr]:
    """The expression and everything in it."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Op):
            pending += reversed(node.args)


def names_in(*exprs: Expr) -> set[str]:
    return {node.name for expr in exprs for node in walk(expr) if isinstance(node, Ref)}


def rewrite(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, innermost first."""
    if isinstance(expr, Op):
        expr = op(expr.name, *(rewrite(arg, change) for arg in expr.args))
    return change(expr)


def split_linear(expr: Expr, name: str) -> tuple[Expr, Expr] | None:
    """`a` and `b` free of `name` such that `expr = a × name + b`, or None if there are none."""
    if not isinstance(expr, Op):
        return (ONE, ZERO) if expr == Ref(name) else (ZERO, expr)
    if name not in names_in(expr):
        return ZERO, expr
    parts = [part for arg in expr.args if (part := split_linear(arg, name))]
    if len(parts) < len(expr.args):
        return None
    slopes, rests = zip(*parts, strict=True)
    match expr.name, slopes:
        case "+" | "-" | "neg", _:
            return op(expr.name, *slopes), op(expr.name, *rests)
        case "*", (Num(0.0), slope):
            return _product(rests[0], slope), _product(*rests)
        case "*", (slope, Num(0.0)):
            return _product(slope, rests[1]), _product(*rests)
        case "/", (slope, Num(0.0)):
            return op("/", slope, rests[1]), ZERO if rests[0] == ZERO else op("/", *rests)
        case "if", (Num(0.0), yes, no):
            return op("if", rests[0], yes, no), op("if", *rests)
    return None


def _product(left: Expr, right: Expr) -> Expr:
    return ZERO if ZERO in (left, right) else op("*", left, right)
