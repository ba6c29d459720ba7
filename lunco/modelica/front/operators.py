"""Modelica's operators on scalars, arrays and strings."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from lunco.modelica.expression import BOOLEAN, Expr, Num, op
from lunco.modelica.front.values import (
    Lacking,
    Problem,
    Text,
    Value,
    boolean,
    common_type,
    each,
    integer,
    number,
    scalar,
    shape_of,
    size_text,
    tabulate,
    total,
)

_RELATIONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "<>": "!="}


def apply(operator: str, operands: Sequence[Value]) -> Value:
    first, last = operands[0], operands[-1]
    if isinstance(first, Text) and isinstance(last, Text):
        if operator == "+":
            return Text(first.parts + last.parts)
        if operator in ("==", "<>") and all(isinstance(part, str) for part in first.parts + last.parts):
            return Num(float((str(first) == str(last)) == (operator == "==")), BOOLEAN)
    if operator in _RELATIONS:
        common_type(scalar(first), scalar(last))
        return op(_RELATIONS[operator], scalar(first), scalar(last))
    arrays = [bool(shape_of(operand)) for operand in operands]
    if operator == "*" and all(arrays):
        return _matrix_product(first, last)
    if operator == "^" and arrays[0] and isinstance(last, Num) and last.value >= 1:
        return functools.reduce(_matrix_product, [first] * int(last.value))
    mixed = operator in ("+", "-", "and", "or") and arrays[0] != arrays[-1]
    if mixed or (operator == "/" and arrays[-1]) or (operator == "^" and any(arrays)):
        sizes = " and ".join(size_text(shape_of(operand)) for operand in operands)
        raise Problem(f"`{operator}` cannot take {sizes}", f"Use `.{operator}` to work element by element.")
    name = operator.lstrip(".").replace("^", "pow")
    if name not in ("+", "-", "*", "/", "pow", "neg", "and", "or", "not"):
        raise Lacking(f"`{operator}` here")
    check = boolean if name in ("and", "or", "not") else number
    result: Value = each(lambda *parts: op(name, *map(check, parts)), *operands)
    return result


def _matrix_product(left: Value, right: Value) -> Value:
    a, b = np.asarray(left), np.asarray(right)
    if max(a.ndim, b.ndim) > 2 or a.shape[-1] != b.shape[0]:
        raise Problem(f"cannot multiply {size_text(a.shape)} by {size_text(b.shape)}")

    def entry(index: tuple[int, ...]) -> Expr:
        row, column = a[index[: a.ndim - 1]], b.T[index[a.ndim - 1 :]]
        return total("+", [op("*", number(x), number(y)) for x, y in zip(row, column, strict=True)], integer(0))

    result: Value = tabulate(a.shape[:-1] + b.shape[1:], entry)
    return result


def join(parts: Sequence[Value], axis: int, least: int = 0) -> Value:
    """`cat`, and `[a, b; c, d]`, whose parts are first given at least `least` dimensions."""
    arrays = [np.asarray(part, object) for part in parts]
    rank = max(least, *(array.ndim for array in arrays))
    try:
        return np.concatenate([a.reshape(a.shape + (1,) * (rank - a.ndim)) if least else a for a in arrays], axis)
    except ValueError:
        raise Problem("the sizes of these arrays do not allow them to be joined") from None
