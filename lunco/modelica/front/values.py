"""What an expression comes to: a scalar, a text, or an array or record of those."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.modelica.expression import BOOLEAN, INTEGER, REAL, Expr, Num, Op, Ref, op
from lunco.modelica.model import unsupported

Array = NDArray[Any]
_MOST_ELEMENTS = 1_000_000


@dataclass(frozen=True)
class Text:
    """A string, with the numbers that are to be printed in it."""

    parts: tuple[str | Expr, ...]

    def __str__(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))


@dataclass(frozen=True)
class Record:
    fields: dict[str, Value]


Value = Expr | Text | Record | Array


class Problem(Exception):
    """The model breaks a rule of the language. `at` gives it a place."""


class Lacking(Problem):
    """The model is valid, but uses what lunco lacks."""


class NotConstant(Lacking):
    """A value is needed during translation, but is not known then."""


@contextmanager
def at(place: Place) -> Iterator[None]:
    try:
        yield
    except Lacking as problem:
        raise unsupported(place, str(problem)) from None
    except Problem as problem:
        raise refusal(problem.args[0], problem.args[1] if problem.args[1:] else "Correct the model.", place) from None


def shape_of(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, np.ndarray) else ()


def flat(value: Any) -> list[Any]:
    """The elements of an array, or the value alone."""
    return list(value.flat) if isinstance(value, np.ndarray) else [value]


def size_text(shape: Sequence[int]) -> str:
    return f"an array of size {list(shape)}" if shape else "a scalar"


def tabulate(shape: Sequence[int], item: Callable[[tuple[int, ...]], Any]) -> Any:
    """An array of `item(index)`, or the one item if there are no dimensions. Items that are arrays add theirs."""
    if np.prod(shape, dtype=float) > _MOST_ELEMENTS:
        raise Lacking(f"arrays of over {_MOST_ELEMENTS:,} elements")
    items = [item(index) for index in itertools.product(*map(range, shape))]
    if not shape:
        return items[0]
    inner = {shape_of(each) for each in items}
    if len(inner) > 1:
        raise Problem("the elements of this array differ in size")
    result = np.empty((len(items), *next(iter(inner), ())), object)
    for number, each in enumerate(items):
        result[number] = each
    return result.reshape((*shape, *result.shape[1:]))


def stack(items: Sequence[Any]) -> Array:
    return np.asarray(tabulate([len(items)], lambda index: items[index[0]]))


def each(function: Callable[..., Any], *values: Any) -> Any:
    """Apply element by element. Scalars go with any array."""
    shapes = {shape_of(value) for value in values} - {()}
    if len(shapes) > 1:
        raise Problem(f"the sizes {' and '.join(str(list(shape)) for shape in sorted(shapes))} do not agree")
    return tabulate(next(iter(shapes), ()), lambda index: function(*(v[index] if shape_of(v) else v for v in values)))


def leaves(value: Value) -> Iterator[Expr]:
    """The numbers in a value, in order."""
    if isinstance(value, np.ndarray | Record):
        for part in value.flat if isinstance(value, np.ndarray) else value.fields.values():
            yield from leaves(part)
    elif not isinstance(value, Text):
        yield value


def map_leaves(function: Callable[..., Expr], *values: Value) -> Value:
    """Apply to the corresponding numbers of values that must have one structure."""
    first, *others = values
    for other in others:
        if shape_of(first) != shape_of(other):
            raise Problem(f"{size_text(shape_of(first))} meets {size_text(shape_of(other))}")
    if isinstance(first, np.ndarray):
        return np.asarray(each(lambda *parts: map_leaves(function, *parts), *values))
    if isinstance(first, Record):
        records = [v for v in values if isinstance(v, Record) and v.fields.keys() == first.fields.keys()]
        if len(records) < len(values):
            raise Problem("a record meets something with other fields")
        return Record({key: map_leaves(function, *(r.fields[key] for r in records)) for key in first.fields})
    if all(isinstance(value, Text) and value == first for value in values):
        return first
    return function(*map(scalar, values))


def pairs(left: Value, right: Value) -> list[tuple[Expr, Expr]]:
    """The numbers that an equation or assignment matches up."""
    found: list[tuple[Expr, Expr]] = []

    def note(a: Expr, b: Expr) -> Expr:
        common_type(a, b)
        found.append((a, b))
        return a

    map_leaves(note, left, right)
    return found


def scalar(value: Value, *types: str) -> Expr:
    """The value, which must be one number, and of one of `types` if any are given."""
    if isinstance(value, Text):
        raise Lacking("strings anywhere but in messages and parameters")
    if isinstance(value, Record):
        raise Lacking("operators on records")
    if not isinstance(value, Num | Ref | Op):
        raise Problem(f"a scalar is needed here, not {size_text(shape_of(value))}")
    if types and value.type not in types:
        raise Problem(f"{' or '.join(types)} is needed here, not {value.type}")
    return value


def number(value: Value) -> Expr:
    return scalar(value, REAL, INTEGER)


def boolean(value: Value) -> Expr:
    return scalar(value, BOOLEAN)


def common_type(a: Expr, b: Expr) -> None:
    if a.type != b.type and {a.type, b.type} != {REAL, INTEGER}:
        raise Problem(f"the types {a.type} and {b.type} do not agree")


def assignable(target: str, value: Expr) -> Expr:
    """The value, if a variable of type `target` can take it."""
    return number(value) if target == REAL else scalar(value, target)


def total(operator: str, items: Sequence[Expr], empty: Expr) -> Expr:
    """A sum, product, minimum or the like, as a balanced tree so that long ones stay shallow."""
    if len(items) < 2:
        return items[0] if items else empty
    half = (len(items) + 1) // 2
    return op(operator, total(operator, items[:half], empty), total(operator, items[half:], empty))


def integer(value: int) -> Num:
    return Num(float(value), INTEGER)
